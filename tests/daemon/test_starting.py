"""Starting from stored stations: no wait for relearning, and no station that stops the others."""

import json
import signal
import sqlite3
import time
from contextlib import closing

import pytest

from edgeagent.forecast.settings import Settings
from edgeagent.readings import format_time
from edgeagent.steps import Step, step_of
from edgeagent.store.writer import Writer
from tests import feeds
from tests.cli.commands import edgeagent
from tests.daemon.test_live import FORECASTS, TOPIC, Rig
from tests.feeds import HOUR, START
from tests.mosquitto import Client, Daemon, wait_for


def store_history(folder, hours, *stations):
    """Steps up to START, and no checkpoint, as after an upgrade that changed the models."""
    steps = [
        Step(step_of(at), values, dict.fromkeys(values, 1))
        for at, values in feeds.air(hours, start=START - hours * HOUR)
    ]
    with Writer(folder) as store:
        for station in stations:
            store.put_station(station, Settings())
            store.put_steps(station, steps)
        store.commit()


def checkpoints(daemon):
    with closing(sqlite3.connect(daemon.state / "state.db")) as connection:
        return connection.execute("SELECT count(*) FROM checkpoints").fetchone()[0]


def test_forecasts_go_on_while_the_history_is_learned_and_a_stop_does_not_wait(tmp_path, broker):
    rig = Rig(tmp_path, broker)
    store_history(rig.daemon.state, 40_000, "porch")
    with rig:
        assert feeds.sane(rig.report(START + 600, 17))
        rig.daemon.stop()
    assert "learned again" not in rig.daemon.log
    assert checkpoints(rig.daemon) == 0  # the stand-in must not pass for what was learned


def test_the_learned_model_takes_over_and_is_kept(tmp_path, broker):
    rig = Rig(tmp_path, broker)
    store_history(rig.daemon.state, 300, "porch")
    with rig:
        rig.client.wait_json(FORECASTS, lambda message: message["skill"]["steps"] > 200)
        rig.daemon.stop()
        rig.daemon.start()
        rig.daemon.stop()
    assert rig.daemon.log.count("learning its models") == rig.daemon.log.count("learned again") == 1
    out = tmp_path / "porch.onnx"
    edgeagent("export", "--station", "porch", "--state-dir", rig.daemon.state, "--out", out)
    assert out.read_bytes() == (rig.daemon.state / "models/porch.onnx").read_bytes()


def test_a_replay_that_is_learning_again_stops_at_a_signal(tmp_path, broker):
    daemon = Daemon(tmp_path, broker, "--clock", "replay")
    store_history(daemon.state, 40_000, "porch")
    with Client(broker):
        daemon.start(wait=False)
        try:
            wait_for(lambda: "as edgeagent-" in broker.log.read_text())
            daemon.stop()
        finally:
            daemon.kill()
    assert "learned again" not in daemon.log


def test_a_station_that_cannot_be_restored_costs_no_other_and_keeps_its_history(tmp_path, broker):
    rig = Rig(tmp_path, broker)
    store_history(rig.daemon.state, 5, "attic", "porch")
    with Writer(rig.daemon.state) as store:
        store.put_steps("attic", [Step(step_of(START), {}, {"pm25": 1})])  # a count without its sum
        store.commit()
    with rig:
        rig.client.publish("sensors/attic/air", {"pm25": 3})
        assert feeds.sane(rig.report(START + 600, 17))
        rig.daemon.process.terminate()
        assert rig.daemon.process.wait() == 0
    assert "attic cannot be restored" in rig.daemon.log
    assert feeds.stored(rig.daemon, "attic")[START].sums == {}
    result = edgeagent("status", "--json", "--state-dir", rig.daemon.state)
    assert [one["station"] for one in json.loads(result.stdout)["stations"]] == ["porch"]
    assert "attic" in result.stderr


def test_a_backlog_lands_in_the_hour_in_which_it_arrived(tmp_path, broker):
    rig = Rig(tmp_path, broker)
    # The hour ends as the daemon takes the first message of the backlog.
    turn = (
        "from edgeagent.daemon.intake import Intake; receive = Intake.receive;"
        "Intake.receive = lambda self, message, *rest: (receive(self, message, *rest),"
        f"message.topic == {TOPIC!r} and b'20' in message.payload "
        f"and (time.sleep(0.06), wall.__setitem__(0, {START + HOUR + 5.0})))[0]; main()"
    )
    rig.daemon.command[2] = rig.daemon.command[2].replace("main()", turn)
    with rig:
        rig.report(START + 3500, 10)
        rig.daemon.process.send_signal(signal.SIGSTOP)
        rig.client.publish_all([(TOPIC, {"pm25": 20})] * 9, qos=0)
        rig.client.publish("sensors/last/air", "?")
        time.sleep(0.5)  # Nagle's algorithm may hold the last of them back from the daemon's socket
        rig.daemon.process.send_signal(signal.SIGCONT)
        assert rig.client.wait_json(FORECASTS, lambda m: m["origin"] == format_time(START))["current"] == 19
        rig.daemon.stop()
        assert rig.counts() == {START: 10}


@pytest.mark.parametrize(
    "config",
    [
        '[stations."Grundschule Süd"]\ndevices = ["porch"]',
        '[stations.porch]\nname = "Grundschule Süd"',
        '[[mapping]]\ntopic = "sensors/+/air"\nstation = "Grundschule Süd"\nquantity = "pm25"\npath = "pm25"',
    ],
)
def test_a_name_in_the_config_is_the_one_shown(tmp_path, broker, config):
    with Rig(tmp_path, broker, config=config) as rig:
        rig.client.publish(TOPIC, {"pm25": 5})
        assert rig.client.wait_json("homeassistant/device/+/config")["device"]["name"].startswith(
            "Grundschule Süd"
        )
        rig.daemon.stop()
    assert edgeagent("status", "--state-dir", rig.daemon.state).stdout.startswith("Grundschule Süd")

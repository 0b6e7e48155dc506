"""Notices through the real daemon, Mosquitto and Apprise, to a receiver on loopback."""

import sqlite3
from contextlib import closing

import pytest

from edgeagent.readings import format_time
from tests.cli.commands import edgeagent
from tests.feeds import HOUR, START, WallClock
from tests.mosquitto import Client, Daemon, wait_for
from tests.receiver import Receiver

PORCH = "sensors/porch/air"


@pytest.fixture
def receiver():
    with Receiver() as running:
        yield running


def feed(wall, client, pm25):
    """For long enough that the forecast follows."""
    wall.set(wall.now + 310)
    client.publish_all([(PORCH, {"pm25": pm25 + turn / 10}) for turn in range(3)])
    client.wait_json("edgeagent/porch/forecast", lambda message: message["issued"] == format_time(wall.now))


def test_an_episode_is_told_once_across_restarts_and_a_failure(tmp_path, broker, receiver):
    wall, config = WallClock(tmp_path, START + 60), f'[notify]\nurls = ["{receiver.url("hush")}"]'
    with (
        Daemon(tmp_path, broker, config=config, launcher=wall.launcher) as daemon,
        Client(broker, "#") as client,
    ):
        feed(wall, client, 5)
        feed(wall, client, 80)
        assert receiver.wait(1)["message"].startswith("porch: Unhealthy now.")
        daemon.stop()
        daemon.start()
        receiver.status = 500
        feed(wall, client, 400)
        daemon.wait_log("cannot send a notice to notify.urls[1] (JSON): it answers with HTTP status 500")
        status = edgeagent("status", "--state-dir", daemon.state, "--config", daemon.config)
        assert "HTTP status 500" in status.stderr
        daemon.kill()
        receiver.status = 200
        daemon.start()
        receiver.wait(2)
        feed(wall, client, 4)
        receiver.wait(3)
        daemon.stop()
    assert receiver.titles("hush") == ["Bad air", "The air has got worse", "The bad air is over"]
    assert "hush" not in daemon.log + status.stdout + status.stderr
    edgeagent("remove", "porch", "--yes", "--state-dir", daemon.state, "--broker", broker.url)
    with closing(sqlite3.connect(daemon.state / "state.db")) as state:
        assert state.execute("SELECT name FROM facts WHERE name LIKE '%porch%'").fetchall() == []


def test_each_recipient_has_their_own_choices_and_language(tmp_path, broker, receiver):
    wall = WallClock(tmp_path, START + 60)
    config = f"""
        language = "de"
        [notify]
        sensors = false
        [notify.recipients.parent]
        urls = ["{receiver.url("parent")}"]
        [notify.recipients.operator]
        urls = ["{receiver.url("operator")}"]
        air = false
        sensors = true
        language = "pl"
    """
    with (
        Daemon(tmp_path, broker, config=config, launcher=wall.launcher) as daemon,
        Client(broker, "#") as client,
    ):
        feed(wall, client, 80)
        receiver.wait(1)
        assert client.json("edgeagent/porch/outlook")[-1]["summary"].startswith("Luft jetzt: Ungesund.")
        wall.set(START + 5 * HOUR)
        assert receiver.wait(2)["message"].startswith("porch: Czujnik nic nie wysyła.")
        assert client.json("edgeagent/porch/health")[-1]["reason"].startswith("der Sensor sendet nichts")
        assert "the sensor is silent" in daemon.log
        assert (
            "the sensor is silent"
            in edgeagent("status", "--state-dir", daemon.state, "--config", daemon.config).stdout
        )
    assert receiver.titles("parent") == ["Schlechte Luft"]
    assert receiver.titles("operator") == ["Czujnik nie może ostrzegać"]


def test_an_import_sends_none_and_neither_does_a_sensor_that_was_unheard_while_the_agent_was_off(
    tmp_path, broker, receiver
):
    wall, config = WallClock(tmp_path, START + 60), f'[notify]\nurls = ["{receiver.url()}"]'
    rows = "".join(f"{format_time(START - hour * HOUR)},{200 + hour}\n" for hour in range(30, 0, -1))
    (tmp_path / "shed.csv").write_text(f"time,pm25\n{rows}")
    with (
        Daemon(tmp_path, broker, config=config, launcher=wall.launcher) as daemon,
        Client(broker, "#") as client,
    ):
        edgeagent("import", tmp_path / "shed.csv", "--station", "shed", "--state-dir", daemon.state)
        feed(wall, client, 5)
        daemon.stop()
        wall.set(START + 9 * HOUR)
        daemon.start()
        client.wait_json("edgeagent/porch/health", lambda health: health["state"] == "stale")
        client.publish("sensors/yard/air", {"pm25": 80})
        notice = receiver.wait(1)["message"]
    assert notice.startswith("yard:") and "shed" not in notice and "porch" not in notice


def test_a_sensor_that_has_stayed_near_zero_outdoors_is_reported_and_gives_no_all_clear(
    tmp_path, broker, receiver
):
    wall, config = WallClock(tmp_path, START + 60), f'[notify]\nurls = ["{receiver.url()}"]'
    air = {hour: (15 if hour > 80 else 0.4) + hour % 5 / 10 for hour in range(200, 0, -1)}
    rows = "".join(f"{format_time(START - hour * HOUR)},{pm25}\n" for hour, pm25 in air.items())
    (tmp_path / "porch.csv").write_text(f"time,pm25\n{rows}")
    edgeagent("import", tmp_path / "porch.csv", "--station", "porch", "--state-dir", tmp_path / "state")
    with Daemon(tmp_path, broker, config=config, launcher=wall.launcher) as daemon, Client(broker) as client:
        feed(wall, client, 0.5)
        assert "near zero" in receiver.wait(1)["message"]
        assert {outlook["caution"] for outlook in client.json("edgeagent/porch/outlook")} == {None}
        assert "may be faulty" in edgeagent("status", "--state-dir", daemon.state).stdout
        feed(wall, client, 5)
        client.wait_json("edgeagent/porch/outlook", lambda outlook: outlook["caution"] == 0)


def test_a_replay_sends_none(tmp_path, broker, receiver):
    config = f'[notify]\nurls = ["{receiver.url()}"]'
    with (
        Daemon(tmp_path, broker, "--clock", "replay", config=config) as daemon,
        Client(broker, "#") as client,
    ):
        client.publish_all(
            [(PORCH, {"time": format_time(START + h * HOUR), "pm25": 80 + h}) for h in range(4)]
        )
        wait_for(lambda: client.json("edgeagent/porch/outlook"))
        daemon.stop()
    assert "notices go to" not in daemon.log and not receiver.tries


@pytest.mark.parametrize(
    "urls", ['["hush://hush/hush"]', '"ntfys://hush/hush"', '["tgram://hush"]', '["hush"]']
)
@pytest.mark.parametrize("command", [["run"], ["notify", "--test"], ["doctor", "--seconds", "0"]])
def test_a_bad_address_is_refused_and_never_repeated(tmp_path, broker, urls, command):
    config = tmp_path / "config.toml"
    config.write_text(f'broker = "{broker.url}"\nstate_dir = "state"\n[notify]\nurls = {urls}')
    done = edgeagent(*command, "--config", config)
    assert done.exit_code and "notify.urls" in done.stdout + done.stderr
    assert "hush" not in done.stdout + done.stderr


def test_a_sample_is_sent_on_request_only(tmp_path, broker, receiver):
    config = tmp_path / "config.toml"
    urls = f'["{receiver.url("hush")}", "ntfy://{receiver.host}/hush?mode=private"]'
    config.write_text(
        f'broker = "{broker.url}"\nstate_dir = "state"\nlanguage = "zh"\n[notify]\nurls = {urls}'
    )
    said = edgeagent("doctor", "--seconds", "0", "--config", config).stdout
    said += edgeagent("notify", "--config", config).stdout
    assert "notify.urls[2] (ntfy) is a valid address" in said and not receiver.tries
    said += edgeagent("notify", "--test", "--config", config).stdout
    assert [notice["title"] for _, notice in receiver.posts] == ["来自 edgeagent 的测试"] * 2
    assert "http" not in str(receiver.posts)
    receiver.status = 403
    said += edgeagent("notify", "--test", "--config", config).stderr
    assert "HTTP status 403" in said and "hush" not in said

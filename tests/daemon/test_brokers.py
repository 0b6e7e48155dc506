"""The daemon beside brokers with limits, a changing ACL, other agents and an old queue."""

import contextlib
import json
import signal
import time
import urllib.error
import urllib.request

import pytest

from edgeagent.config.schema import Config
from edgeagent.daemon.publishing.shortening import Shortener
from tests import feeds
from tests.daemon.test_live import FORECASTS, HEALTH, STATUS, TOPIC, Rig
from tests.feeds import HOUR, START
from tests.homes import retained_on
from tests.mosquitto import Client, Daemon, Mosquitto, free_port, wait_for, without_mqtt5

DEVICE = "homeassistant/device/edgeagent_porch/config"
SENSOR = ("sensor", "")


def reached(broker, version):
    return without_mqtt5(broker) if version == "3.1.1" else contextlib.nullcontext(broker.url)


def healthy(port):
    try:
        with urllib.request.urlopen(f"http://127.0.0.1:{port}/healthz"):
            return True
    except urllib.error.HTTPError as error:
        error.close()
        return False


@pytest.mark.parametrize("version", ["5", "3.1.1"])
def test_a_small_packet_limit_gets_the_forecast_and_the_device(tmp_path, version):
    with (
        Mosquitto(tmp_path, "max_packet_size 4096") as broker,
        reached(broker, version) as url,
        Client(broker, "#") as client,
        Daemon(tmp_path, url) as daemon,
    ):
        client.publish(TOPIC, {"pm25": 12})
        assert len(client.wait_json(FORECASTS)["forecast"]) == 24
        entities = client.wait_json(DEVICE)["cmps"]
        assert entities["sensor_health"]["def_ent_id"] == "sensor.porch_sensor_health"
        daemon.stop()
    assert daemon.log.count("lost the broker") <= (0 if version == "5" else 4)


def test_what_a_short_form_leaves_out_is_logged_once(tmp_path, caplog):
    shorten = Shortener(Config(state_dir=tmp_path))
    device = json.dumps({"components": {key: {"platform": "sensor"} for key in "abc"}}).encode()
    forecast = json.dumps({"forecast": [1], "extended": [2] * 50}).encode()
    for _ in range(2):
        assert shorten(DEVICE, device, 50) == b'{"cmps":{"a":{"p":"sensor"},"b":{"p":"sensor"}}}'
        assert shorten(FORECASTS, forecast, 50) == b'{"forecast":[1],"extended":[]}'
    assert [shorten(FORECASTS, forecast, 5), shorten(HEALTH, b"online", 5)] == [forecast, b"online"]
    assert [record.args for record in caplog.records] == [(DEVICE, "c"), (FORECASTS, "extended")]


@pytest.mark.parametrize("version", ["5", "3.1.1"])
def test_everything_comes_back_once_the_acl_is_corrected(tmp_path, version):
    acl, port = tmp_path / "acl", free_port()
    acl.write_text("topic read #\nuser sensor\ntopic #\n")
    with (
        Mosquitto(tmp_path, f"acl_file {acl}") as broker,
        reached(broker, version) as url,
        Client(broker, "#", login=SENSOR) as client,
        Daemon(tmp_path, url, "--http", f"127.0.0.1:{port}") as daemon,
    ):
        client.publish(TOPIC, {"pm25": 12})
        wait_for((daemon.state / "models/porch.onnx").exists)
        if version == "5":
            wait_for(lambda: not healthy(port))
        acl.write_text("topic #\nuser sensor\ntopic #\n")
        broker.reload()
        wait_for(lambda: all(map(client.payloads, (FORECASTS, HEALTH, DEVICE, "edgeagent/porch/alert"))))
        wait_for(lambda: client.payloads(STATUS)[-1:] == [b"online"] and healthy(port))
        assert daemon.log.count("connected to") == 1


def test_a_rival_is_named_and_its_topics_are_taken_back(tmp_path, broker):
    def owned_by(agent):
        return f"/_agent/{agent}/".encode() in b"".join(client.payloads(DEVICE)[-1:])

    with Client(broker, "#") as client, Daemon(tmp_path / "a", broker, config='agent_id = "home"') as daemon:
        client.publish(TOPIC, {"pm25": 12})
        wait_for(lambda: owned_by("home"))
        with Daemon(tmp_path / "b", broker, config='agent_id = "trial"') as rival:
            client.publish(TOPIC, {"pm25": 13})
            wait_for(lambda: owned_by("trial"))
            daemon.wait_log("another agent, 'trial'")
            rival.wait_log("another agent, 'home'")
            rival.stop()
        wait_for(lambda: owned_by("home"))

        client.publish("edgeagent/_agent/home/status", "offline", retain=True)  # as a twin's late will does
        wait_for(
            lambda: client.payloads("edgeagent/_agent/home/status") == [b"online", b"offline", b"online"]
        )
        assert b"/_agent/home/" in retained_on(broker)[DEVICE]


@pytest.mark.parametrize(("absence", "version"), [("stopped", "5"), ("killed", "3.1.1"), ("frozen", "5")])
def test_an_old_queue_does_not_pass_for_the_present(tmp_path, broker, absence, version):
    with reached(broker, version) as url, Rig(tmp_path, broker) as rig:
        rig.daemon.command += ["--broker", url]
        rig.daemon.stop()
        rig.daemon.start()
        rig.report(START + 600, 10)
        rig.close(START)
        frozen = absence == "frozen"
        if frozen:
            rig.daemon.process.send_signal(signal.SIGSTOP)
            time.sleep(2.1)  # any less is a clock that was set
        else:
            rig.daemon.stop() if absence == "stopped" else rig.daemon.kill()
        rig.client.publish_all(
            [(TOPIC, {"pm25": 300})] * 70 + feeds.plain([(START + 2 * HOUR, {"pm25": 20})])
        )
        rig.wall.set(START + 4 * HOUR + 600)
        rig.daemon.process.send_signal(signal.SIGCONT) if frozen else rig.daemon.start()
        rig.daemon.wait_log("connected to", 3)
        rig.report(START + 4 * HOUR + 600, 30)
        rig.daemon.stop()
    means = {at: step.means().get("pm25") for at, step in feeds.stored(rig.daemon).items()}
    assert {at: mean for at, mean in means.items() if mean} == {
        START: 10,
        START + 2 * HOUR: 20,
        START + 4 * HOUR: 30,
    }

"""The broker holds the only copy of a backlog until the agent has saved it."""

import contextlib
import re
import signal
import time

import pytest
import yaml

from edgeagent.readings import format_time
from edgeagent.store.writer import Writer
from tests import feeds
from tests.daemon.test_live import FORECASTS, TOPIC
from tests.manual.pages import ROOT
from tests.mosquitto import PATIENCE, Client, Daemon, Mosquitto, wait_for, without_mqtt5


def readings(count):
    """From the last 50 minutes."""
    first = time.time() - 3000
    return [
        (TOPIC, {"time": format_time(first + n * 2400 / count), "pm25": 5 + n / 100}) for n in range(count)
    ]


def saved(daemon):
    return sum(step.counts["pm25"] for step in feeds.stored(daemon).values())


def absent_for(daemon, seconds):
    with daemon:
        daemon.stop()
    with Writer(daemon.state) as store:
        store.put_fact("heard", str(time.time() - seconds))
        store.commit()


@pytest.mark.parametrize("blow", [signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize(("version", "absence"), [(5, 60), (5, 3000), (3, 60), (3, 3000)])
def test_a_stop_or_a_kill_amid_a_backlog_loses_none_of_it(tmp_path, version, absence, blow):
    with Mosquitto(tmp_path, "log_type all") as broker, contextlib.ExitStack() as stack:
        daemon = Daemon(tmp_path, stack.enter_context(without_mqtt5(broker)) if version == 3 else broker)
        absent_for(daemon, absence)
        with Client(broker, "none") as sensor:
            sensor.publish_all(readings(600))
        for sign in ("Sending PUBLISH to edgeagent-", "Received PUBACK from edgeagent-"):
            before = broker.log.read_text().count(sign)
            daemon.start(wait=False)
            wait_for(lambda: broker.log.read_text().count(sign) > before + 10 or saved(daemon) == 600)  # noqa: B023
            daemon.process.send_signal(blow)
            daemon.process.wait(PATIENCE)
        with daemon:
            wait_for(lambda: saved(daemon) >= 600, lambda: f"more than {saved(daemon)} readings")
            daemon.stop()
    assert saved(daemon) == 600


def test_a_clean_stop_amid_a_backlog_counts_nothing_twice_under_mqtt_3(tmp_path):
    with Mosquitto(tmp_path, "max_queued_messages 9000") as broker, without_mqtt5(broker) as url:
        daemon = Daemon(tmp_path, url)
        absent_for(daemon, 60)
        with Client(broker, "none") as sensor:
            sensor.publish_all((TOPIC, {"pm25": 10 + n % 17}) for n in range(6000))
        for _ in range(4):
            with daemon:
                daemon.stop()
        with daemon:
            wait_for(lambda: saved(daemon) >= 6000)
            daemon.stop()
    assert (saved(daemon), "no time was left" in daemon.log) == (6000, False)


def test_a_busy_topic_that_waits_for_its_attributes_does_not_stall_the_backlog(tmp_path, broker):
    daemon = Daemon(tmp_path, broker, config='topics = ["homeassistant/sensor/#"]')
    absent_for(daemon, 3000)
    with Client(broker, "none") as home, contextlib.ExitStack() as stack:

        def report():
            home.publish("homeassistant/sensor/porch_temperature/state", "21.5")
            time.sleep(0.2)
            return daemon.log.count("connected to") > before

        before = daemon.log.count("connected to")
        report()
        daemon.start(wait=False)
        stack.callback(daemon.kill)
        assert any(report() for _ in range(150))


def test_old_readings_that_come_while_it_runs_are_not_acknowledged_unsaved(tmp_path, broker):
    with Daemon(tmp_path, broker) as daemon, Client(broker) as client:
        client.publish(TOPIC, {"pm25": 5})
        client.wait_json(FORECASTS)
        client.publish_all((TOPIC, {"time": format_time(time.time() - 200), "pm25": n}) for n in range(6, 11))
        client.publish(TOPIC, "{")
        client.wait_json("edgeagent/porch/health", lambda health: health["dropped"])
        daemon.kill()
        daemon.start()
        wait_for(lambda: saved(daemon) >= 5)


def test_the_broker_of_compose_keeps_a_long_backlog(tmp_path):
    script = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]["mosquitto"]["command"][-1]
    limits = re.findall(r"'(max_\w+ \d+)'", script)
    assert any(line.startswith("max_packet_size") for line in limits)
    with Mosquitto(tmp_path, *limits) as broker:
        absent_for(daemon := Daemon(tmp_path, broker), 3000)
        with Client(broker, "none") as sensor:
            sensor.publish_all(readings(2400))
        with daemon:
            daemon.stop()
    assert saved(daemon) == 2400

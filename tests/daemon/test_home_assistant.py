"""The daemon under a stand-in Supervisor, with Mosquitto."""

import time
from http.client import HTTPConnection
from urllib.request import urlopen

import pytest

from tests import feeds
from tests.feeds import HOUR, START, WallClock
from tests.mosquitto import PATIENCE, Client, Daemon, free_port, wait_for
from tests.supervisor import TOKEN, Supervisor

HASTY = (
    "-c",
    "from edgeagent.cli import main; from edgeagent.sources.home_assistant import poller;"
    "from edgeagent.config import supervisor;"
    "from edgeagent.daemon.home import follower;"
    "poller.POLL_SECONDS = supervisor._RETRY_SECONDS = 0.1; follower._GONE_SECONDS = 3; main()",
)


def app(folder, supervisor, *flags, token=TOKEN, broker=None, config=""):
    env = {"SUPERVISOR_TOKEN": token}
    return Daemon(
        folder, broker, "--supervisor", supervisor.url, *flags, config=config, env=env, launcher=HASTY
    )


def status_for(port, source):
    connection = HTTPConnection("127.0.0.1", port, source_address=(source, 0))
    connection.request("GET", "/")
    return connection.getresponse().status


def stations(client):
    return {forecast["station"] for forecast in client.json("edgeagent/+/forecast")}


def test_with_no_setting_an_entity_gets_a_forecast_from_its_history(tmp_path, broker):
    with Supervisor() as home, Client(broker, "#") as client:
        home.core_is_up = False
        home.set("sensor.hall_pm2_5", 0.012, unit="mg/m³")
        home.set("sensor.hall_temperature", 68, "temperature", "°F")
        home.add_device("Front hall", *home.states, area="Downstairs")
        home.recorded["sensor.hall_pm2_5"] = [
            (time.time() - h * HOUR, (8 + h % 5) / 1000) for h in range(72, 0, -1)
        ]
        config = f'[weather]\nsource = "met-norway"\ncontact = "me@example.org"\nurl = "{home.url}"'
        daemon = app(tmp_path, home, "--http", f"127.0.0.1:{(port := free_port())}", config=config)
        daemon.start(wait=False)
        try:
            daemon.wait_log("Start the Mosquitto broker app")
            with urlopen(f"http://127.0.0.1:{port}/") as page:
                assert b"waiting for an MQTT broker" in page.read()
            assert status_for(port, "127.0.0.2") == 403
            home.mqtt = {"host": "127.0.0.1", "port": broker.port, "ssl": False}
            daemon.wait_log("connected to")
            client.publish("sensors/porch/air", {"pm25": 5})
            client.wait_json("edgeagent/porch/forecast")  # without the core
            daemon.wait_log("cannot read from Home Assistant")

            home.core_is_up, home.config["language"] = True, "de-CH"
            client.wait_json("edgeagent/porch/outlook", lambda m: m["summary"].startswith("Luft jetzt: Gut."))
            learned = client.wait_json("edgeagent/hall/forecast", lambda m: m["skill"]["steps"] > 0)
            assert learned["status"] == "ok" and 8 <= learned["current"] <= 12
            device = client.wait_json("homeassistant/device/edgeagent_hall/config")["device"]
            assert (device["name"], device["suggested_area"]) == ("Front hall forecast", "Downstairs")
            daemon.wait_log("Asia/Kolkata")
            wait_for(lambda: any("lat=52.52&lon=13.41" in target for target in home.refused))
            assert (status_for(port, "127.0.0.1"), status_for(port, "127.0.0.2")) == (200, 403)
            daemon.stop()
            steps = feeds.stored(daemon, "hall")
            assert len(steps) >= 73
            assert {"pm25": 12, "temperature": pytest.approx(20)} in [step.means() for step in steps.values()]

            # Its name and the zone outlast a start at which the core is down.
            home.core_is_up = False
            client.messages.clear()
            daemon.start()
            assert client.wait_json("homeassistant/device/edgeagent_hall/config")["device"] == device
            daemon.wait_log("Asia/Kolkata", 2)
            daemon.stop()
        finally:
            daemon.kill()
    assert TOKEN not in daemon.log


def test_a_sensor_that_is_heard_both_ways_is_one_station(tmp_path, broker):
    def polled():
        before = home.asked.count("/core/api/states")
        wait_for(lambda: home.asked.count("/core/api/states") > before + 8)

    env = {"EDGEAGENT_HOME_ASSISTANT_TOKEN": TOKEN}
    with Supervisor() as home, Client(broker) as client:
        config = f'[home_assistant]\nurl = "{home.url}/core"'
        with Daemon(tmp_path, broker, config=config, env=env, launcher=HASTY) as daemon:
            home.set("sensor.living_room_pm25", 7)
            client.wait_json("edgeagent/living_room/forecast")
            client.publish("zigbee2mqtt/Living Room", {"pm25": 9})
            daemon.wait_log("is station living_room")

            client.publish("sensors/Porch/air", {"pm25": 20})
            client.wait_json("edgeagent/Porch/forecast")
            home.recorded["sensor.porch_pm2_5"] = [(time.time() - 3 * HOUR, 30)]
            home.set("sensor.porch_pm2_5", 20)
            daemon.wait_log("station Porch: added 3 hours")

            # Home Assistant has these two from MQTT, under names that say nothing. We can read only one.
            home.add_device("Tasmota", "sensor.renamed_pm25", "sensor.secret_pm25", integration="mqtt")
            for value in (11, 12, 13, 14):
                client.publish("sensors/shed/air", {"pm25": value})
                home.set("sensor.renamed_pm25", value)
                home.set("sensor.secret_pm25", value + 30)
                home.set("sensor.porch_pm2_5", value)
                polled()
            daemon.wait_log("'renamed@home-assistant' is station shed")
            client.wait_json("edgeagent/secret/forecast")
            daemon.stop()
        assert stations(client) == {"living_room", "Porch", "shed", "secret"}
    assert {step.means()["pm25"] for step in feeds.stored(daemon, "Porch").values()} == {20, 30}


def test_an_entity_counts_only_while_it_has_a_value_and_mqtt_does_not(tmp_path, broker):
    def health_becomes(state):
        def reached():
            wall.set(wall.now + 1)
            return [health["state"] for health in client.json("edgeagent/hall/health")][-1:] == [state]

        wait_for(reached, lambda: daemon.log)

    def shown():
        wall.set(wall.now + 5)  # a revision may have come just before the new state
        return client.json("edgeagent/hall/forecast")[-1]["current"] == 11

    wall = WallClock(tmp_path, START)
    launcher = ("-c", HASTY[1].removesuffix("main()") + wall.launcher[1])
    with Supervisor() as home, Client(broker) as client:
        home.set("sensor.hall_pm2_5", 7)
        config = f'[home_assistant]\nurl = "{home.url}/core"\ntoken = "{TOKEN}"'
        with Daemon(tmp_path, broker, config=config, launcher=launcher) as daemon:
            health_becomes("ok")
            home.set("sensor.hall_pm2_5", "unavailable")
            health_becomes("stale")
            home.set("sensor.hall_pm2_5", 7)
            health_becomes("ok")
            home.core_is_up = False
            health_becomes("stale")

            client.publish("sensors/hall/air", {"pm25": 9})
            health_becomes("ok")
            home.core_is_up = True
            daemon.wait_log("answers now")
            polled = len(home.asked)
            wait_for(lambda: home.asked[polled:].count("/core/api/states") > 3)  # so that 11 is a change
            wall.set(wall.now + 900)
            home.set("sensor.hall_pm2_5", 11)
            wait_for(shown, lambda: daemon.log)
            daemon.stop()


def test_a_refused_or_missing_token_ends_the_start_and_a_given_broker_wins(tmp_path, broker):
    with Supervisor({"host": "127.0.0.1", "port": 1}) as home:
        for token, cause in (("", "needs the variable"), ("wrong", "refuses the token")):
            daemon = app(tmp_path, home, token=token)
            daemon.start(wait=False)
            assert daemon.process.wait(PATIENCE) == 2
            assert cause in daemon.log and "Traceback" not in daemon.log
        config = 'timezone = "Europe/Lisbon"\n[home_assistant]\nsensors = false'
        home.set("sensor.hall_pm2_5", 5)
        with app(tmp_path, home, broker=broker, config=config) as daemon:
            wait_for(lambda: "/core/api/config" in home.asked)
            daemon.stop()
        assert "/services/mqtt" not in home.asked and "hall" not in daemon.log and "Kolkata" not in daemon.log

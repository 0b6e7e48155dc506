"""The app's part of `make check-home-assistant`: a stand-in Supervisor in front of the real core."""

import json
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from edgeagent.sources.home_assistant.client import Client as Api
from edgeagent.sources.weather.view import EVERY_STATION
from edgeagent.store.reader import Reader
from tests import feeds
from tests.mosquitto import Client, Daemon, Mosquitto, free_port, wait_for
from tests.real_home_assistant.ingress import SUPERVISOR, check_ingress, make_network
from tests.supervisor import TOKEN, Supervisor

FORECAST = "sensor.living_room_pm25_1h"


@contextmanager
def real_core(interpreter, folder, broker):
    """Its address and a token."""
    script = {"folder": str(folder), "port": free_port(), "broker": broker.port, "supervisor": SUPERVISOR}
    command = [interpreter, "-P", Path(__file__).with_name("core.py")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as core:
        print(json.dumps(script), file=core.stdin, flush=True)
        token = core.stdout.readline().strip()
        assert token, "Home Assistant did not start"
        yield f"http://127.0.0.1:{script['port']}", token


def check_app(folder, broker, core):
    api = Api(*core)

    def states():
        return {one["entity_id"]: one["state"] for one in api.ask("/api/states", list)}

    def render(expression):
        return api.ask("/api/template", object, {"template": "{{ " + expression + " | tojson }}"})

    with (
        Supervisor({"host": "127.0.0.1", "port": broker.port}, real_core=core) as supervisor,
        Client(broker) as client,
        Daemon(folder, None, "--supervisor", supervisor.url, env={"SUPERVISOR_TOKEN": TOKEN}) as daemon,
    ):
        wait_for(lambda: states().get(FORECAST, "unknown")[0].isdigit(), lambda: daemon.log)
        assert render(f"device_name('{FORECAST}')") == "Living room forecast"
        assert render(f"area_name('{FORECAST}')") == "Ground floor"
        print(f"ok   with no option, a sensor that is not on MQTT has {FORECAST}: {states()[FORECAST]}")

        client.wait_json(
            "edgeagent/living_room/forecast", lambda m: m["status"] == "ok" and m["skill"]["steps"]
        )
        daemon.wait_log("Asia/Kolkata")
        print("ok   it learns from the recorder, and takes the zone")

        # Over MQTT, Home Assistant hears a sensor that the agent hears too. Its owner has renamed it.
        twin = {"name": "PM2.5", "default_entity_id": "sensor.outside_pm2_5", "unique_id": "twin"}
        twin |= {"device_class": "pm25", "unit_of_measurement": "\u03bcg/m³"}
        twin |= {"state_topic": "zigbee2mqtt/Porch", "value_template": "{{ value_json.pm25 }}"}
        client.publish(
            "homeassistant/sensor/0x1/pm25/config", twin | {"device": {"name": "Porch", "identifiers": "1"}}
        )
        wait_for(lambda: "sensor.outside_pm2_5" in states())
        client.publish("zigbee2mqtt/Porch", {"pm25": 21}, retain=True)  # it may not have subscribed yet
        wait_for(lambda: states()["sensor.outside_pm2_5"] == "21" and "sensor.porch_pm25_1h" in states())
        for pm25 in (22, 23):
            polls = supervisor.asked.count("/core/api/states")
            client.publish("zigbee2mqtt/Porch", {"pm25": pm25})
            wait_for(lambda polls=polls: supervisor.asked.count("/core/api/states") > polls + 1)
        daemon.stop()
        assert "device 'outside@home-assistant' is station Porch" in daemon.log
        assert {m["station"] for m in client.json("edgeagent/+/forecast")} == {"living_room", "Porch"}
        print("ok   a sensor that is on MQTT too is one station, and the agent's own entities are not read")

        steps = [step.means() for step in feeds.stored(daemon, "living_room").values()]
        assert len(steps) >= 9 * 24 and all(19 < step["temperature"] < 21 for step in steps), steps
        print(f"ok   {len(steps)} hours are stored, with the device's °F as °C")
        with Reader(daemon.state) as store:
            assert store.first_weather(EVERY_STATION), daemon.log
        print("ok   it has the weather entity's forecast")


def check_token(folder, broker, core):
    env = {"EDGEAGENT_HOME_ASSISTANT_URL": core[0], "EDGEAGENT_HOME_ASSISTANT_TOKEN": core[1]}
    with Client(broker) as client, Daemon(folder, broker, "--prefix", "edgeagent/second", env=env) as daemon:
        client.wait_json("edgeagent/second/living_room/forecast", lambda m: m["status"] == "ok")
        daemon.stop()
        assert core[1] not in daemon.log
        print("ok   outside the app, a URL and a token do the same")


def main(interpreter):
    make_network()
    with (
        tempfile.TemporaryDirectory() as name,
        Mosquitto(folder := Path(name)) as broker,
        real_core(interpreter, folder, broker) as core,
    ):
        check_app(folder / "app", broker, core)
        check_token(folder / "token", broker, core)
        check_ingress(folder / "ingress", core)


if __name__ == "__main__":
    main(sys.argv[1])

"""The outlook through the real daemon and Mosquitto, on simulated air."""

import json

from edgeagent import Forecaster
from edgeagent.readings import format_time
from tests.advice.test_promises import smoggy
from tests.cli.commands import edgeagent
from tests.feeds import HOUR, START, WallClock
from tests.homes import latest, states
from tests.mosquitto import Client, Daemon, wait_for

PORCH, OUTLOOK = "sensors/porch/air", "edgeagent/porch/outlook"


def said(client, **wanted):
    """The latest outlook, once that has these values."""

    def matching():
        return [each for each in client.json(OUTLOOK)[-1:] if wanted.items() <= each.items()]

    return wait_for(matching, lambda: f"{wanted} in {client.json(OUTLOOK)}")[0]


def test_dust_and_announced_smoke_do_not_wait_for_the_next_revision(tmp_path, broker):
    wall = WallClock(tmp_path, START + 60)
    config = 'advice_for = "sensitive"'
    with Daemon(tmp_path, broker, config=config, launcher=wall.launcher), Client(broker, "#") as client:
        client.publish(PORCH, {"pm25": 4, "pm10": 10})
        said(client, level="clear", category="good")

        wall.set(START + 120)
        client.publish_all([(PORCH, {"pm10": 400}), (PORCH, {"pm10": 410})])
        dust = said(client, category="very_unhealthy", pollutant="pm10", caution=4, level="clear")
        assert dust["advice"].startswith("Stay in clean indoor air")

        wall.set(START + 180)
        rows = [
            {"time": format_time(START + hour * HOUR), "pm25": 150 if hour > 9 else 8} for hour in range(24)
        ]
        client.publish("edgeagent/_weather", {"issued": format_time(START + 170), "forecast": rows})
        assert said(client, level="watch")["regional"]["start"] == format_time(START + 10 * HOUR)


def test_damp_air_clears_no_dust_and_a_failed_sensor_hides_no_ozone(tmp_path, broker):
    wall = WallClock(tmp_path, START + 60)
    with Daemon(tmp_path, broker, launcher=wall.launcher), Client(broker, "#") as client:
        for turn, humidity in enumerate((87, 92, 87, 93)):
            wall.set(START + 60 + 310 * turn)
            client.publish(PORCH, {"pm25": 8 + turn / 10, "pm10": 600, "humidity": humidity})
            client.wait_json("edgeagent/porch/forecast", lambda m: m["issued"] == format_time(wall.now))
        assert {each["category"] for each in client.json(OUTLOOK)} == {"hazardous"}

        wall.set(START + 5 * HOUR)
        said(client, level="unknown", caution=None)
        client.publish(PORCH, {"o3": 260})
        ozone = said(client, level="unknown", pollutant="o3", caution=4)
        assert ozone["summary"] == "Very unhealthy now, because of ozone. PM2.5 is not known."
        wait_for(lambda: states(latest(client)).get("sensor.porch_caution") == "4")


def test_the_topic_status_and_python_agree_also_across_a_restart(tmp_path, broker):
    rows = [{"time": format_time(time)} | values for time, values in smoggy(230)]
    with Daemon(tmp_path, broker, "--clock", "replay") as daemon, Client(broker, "#") as client:
        for first, end in ((0, 201), (201, 204), (204, 230)):
            client.publish_all([(PORCH, row) for row in rows[first:end]])
            origin = rows[end - 2]["time"]
            client.wait_json("edgeagent/porch/forecast", lambda message, at=origin: message["origin"] == at)
            table = {name: [row[name] for row in rows[: end - 1]] for name in ("time", "pm25")}
            outlook = Forecaster().learn(table).forecast().outlook
            said(client, **outlook)
            daemon.stop()
            (station,) = json.loads(edgeagent("status", "--json", "--state-dir", daemon.state).stdout)[
                "stations"
            ]
            assert station["outlook"] == outlook
            daemon.start()

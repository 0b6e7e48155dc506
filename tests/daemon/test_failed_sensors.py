"""A sensor that has failed never passes for clean air, and is not blamed for what is not its fault."""

import time

import pytest

from edgeagent.forecast.settings import Settings
from edgeagent.readings import Reading, format_time
from edgeagent.station.live import LiveStation
from tests import feeds
from tests.cli.commands import edgeagent
from tests.daemon.test_live import FORECASTS, HEALTH, TOPIC, Rig
from tests.daemon.test_redating import send
from tests.feeds import HOUR, START
from tests.mosquitto import Client, Daemon, free_port, wait_for
from tests.outlets.web.test_routes import fetch

OUTLOOK = "edgeagent/porch/outlook"
TOWN = """
stations.room.outdoor = "porch"
stations.porch = {latitude = 50.0, longitude = 8.0}
stations.gate = {latitude = 50.01, longitude = 8.0}
"""


def import_hours(rig, last):
    rows = [f"{format_time(at)},{values['pm25'] / 5}" for at, values in feeds.air(60, start=last - 59 * HOUR)]
    (path := rig.daemon.state.with_name("porch.csv")).write_text("\n".join(["time,pm25", *rows]))
    assert edgeagent("import", path, "--state-dir", rig.daemon.state).exit_code == 0


@pytest.mark.parametrize("then", [[], [-1, -1, -1]], ids=["silence", "error codes"])
def test_an_imports_hourly_rows_do_not_make_it_wait_hours_for_a_quick_sensor(tmp_path, broker, then):
    address = f"127.0.0.1:{free_port()}"
    rig = Rig(tmp_path, broker, "--http", address)
    import_hours(rig, START - HOUR)
    with rig:
        rig.report(START + 600, 4)
        rig.wall.set(START + 660)
        send(rig, 4.5, *then)
        rig.wall.set(START + 660 + 20 * 60)
        page = fetch(f"http://{address}", "/")[1]
        assert ("20 min ago" in page, "Good at " in page, "Good now" in page) == (True, True, False)
        rig.wall.set(START + 660 + 31 * 60)
        wait_for(lambda: rig.client.json(OUTLOOK)[-1]["level"] == "unknown")
        assert rig.client.json(HEALTH)[-1]["state"] == "stale"


def test_an_old_reading_is_not_called_now(tmp_path, broker):
    rig = Rig(tmp_path, broker)
    import_hours(rig, START - 3 * HOUR)
    with rig:
        assert rig.client.wait_json(OUTLOOK)["summary"].startswith("Good at ")


def test_a_reading_that_comes_late_is_as_old_as_its_own_time(tmp_path, broker):
    address = f"127.0.0.1:{free_port()}"
    rig = Rig(tmp_path, broker, "--http", address)
    for id, age in (("porch", HOUR // 2), ("dead", 5 * HOUR)):
        reading = {"pm25": 7.9, "time": format_time(START + 600 - age)}
        rig.client.publish(f"sensors/{id}/air", reading, retain=True)
    with rig:
        rig.client.wait_json(FORECASTS)
        page = fetch(f"http://{address}", "/stations/porch")[1]
        assert ("30 min ago" in page, "Good now" in page) == (True, False)
        health = rig.client.wait_json("edgeagent/dead/health", lambda health: health["state"] == "stale")
        assert health["since"] == format_time(START + 600 - 5 * HOUR)


def test_a_backlog_does_not_make_it_impatient_with_a_sensor_that_uploads_hourly():
    station = LiveStation("porch", Settings())
    station.clock.start(START)
    for n in range(1, 97):
        at, waited = START + 300 * n, "queued" if n > 36 else None
        arrived = START + 8 * HOUR if waited else at + -at % HOUR
        station.add(Reading("porch", at, {"pm25": 5 + n % 3}), arrived, waited)
    station.tick(START + 9 * HOUR - 60)
    assert station.health().state == "ok"


def test_a_new_sensor_whose_clock_is_hours_slow_works_and_is_not_called_now(tmp_path, broker):
    with Rig(tmp_path, broker) as rig:
        rig.client.publish(TOPIC, {"pm25": 7.9, "time": format_time(START + 600 - 5 * HOUR)})
        assert rig.client.wait_json(OUTLOOK)["summary"].startswith("Good at ")
        assert rig.client.wait_json(HEALTH)["state"] == "ok"


@pytest.mark.parametrize("last", [[5], [5, -1, -1, -1], [5, 2600, 2600, 2600]])
def test_the_brokers_outage_is_not_blamed_on_the_sensor_but_an_earlier_silence_is(tmp_path, broker, last):
    address = f"127.0.0.1:{free_port()}"
    with Rig(tmp_path, broker, "--http", address) as rig:
        rig.client.publish("sensors/dead/air", {"pm25": 3})
        rig.client.wait_json("edgeagent/dead/forecast")
        rig.report(START + 3 * HOUR, 4)
        rig.wall.set(START + 3 * HOUR + 60)
        rig.client.publish_all(
            [*((TOPIC, {"pm25": pm25}) for pm25 in last), ("sensors/end/air", {"pm25": 1})]
        )
        rig.client.wait_json("edgeagent/end/forecast")
        broker.stop()
        rig.daemon.wait_log("lost the broker")
        rig.wall.set(START + 4 * HOUR)
        rig.daemon.wait_log("porch: stale")
        porch, dead = (fetch(f"http://{address}", f"/stations/{id}")[1] for id in ("porch", "dead"))
        assert ("No connection" in porch, "Sensor problem" in porch, "not working" in porch) == (
            True,
            False,
            False,
        )
        assert "check its power" in dead.lower()
        broker.start()
        with Client(broker) as client:
            assert client.wait_json(HEALTH)["warnings"][0]["code"] == "no_broker"
            rig.wall.set(START + 5 * HOUR)
            client.wait_json(HEALTH, lambda health: "check its power" in health["reason"])


@pytest.mark.parametrize("limit", [999.9, 2600])
@pytest.mark.parametrize(
    ("way", "gate", "alert"),
    [([], 6, b"OFF"), ([60, 400], 6, b"ON"), ([], 380, b"ON")],
    ids=["at once", "climbing", "neighbours agree"],
)
def test_smoke_beyond_the_sensors_range(tmp_path, broker, way, gate, alert, limit):
    with Daemon(tmp_path, broker, config=TOWN), Client(broker) as client:
        client.publish_all((f"sensors/{id}/air", {"pm25": 7}) for id in ("porch", "room"))
        client.wait_json("edgeagent/room/ventilation", lambda airing: airing["advice"] == "open")
        client.publish("sensors/gate/air", {"pm25": gate})
        client.publish_all((TOPIC, {"pm25": pm25}) for pm25 in [*way, *[limit] * 3])
        assert client.wait_json(FORECASTS, lambda m: m["status"] == "sensor_fault")["forecast"] == []
        airing = client.wait_json("edgeagent/room/ventilation", lambda one: "hazardous" in one["reason"])
        outlook = client.wait_json(OUTLOOK, lambda one: "hazardous" in one["summary"])
        assert (airing["advice"], "faulty" in outlook["summary"]) == ("keep_closed", True)
        assert outlook["level"] == ("bad" if alert == b"ON" else "unknown")
        assert client.payloads("edgeagent/porch/alert")[-1] == alert


def test_a_purpleair_is_corrected_unasked(tmp_path, broker):
    config = "[stations.raw]\nepa_correction = false\n[stations.own]\nscale = 0.5"
    message = {
        "DateTime": format_time(time.time()),
        "pm2_5_atm": 40,
        "pm2_5_atm_b": 40,
        "current_humidity": 55,
    }
    with Daemon(tmp_path, broker, config=config), Client(broker) as client:
        client.publish_all((f"purpleair/{id}", message) for id in ("porch", "raw", "own"))
        client.publish("sensors/plain/air", {"pm25": 40, "humidity": 55})
        current = [
            client.wait_json(f"edgeagent/{id}/forecast")["current"] for id in ("porch", "raw", "own", "plain")
        ]
        assert current == [27.21, 40, 20, 40]
        assert client.wait_json(OUTLOOK)["level"] != "bad"

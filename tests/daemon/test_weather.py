"""The weather's way into the daemon, by message and by call."""

import csv
import json
import os
import re
import subprocess
import sys
import time
from urllib.request import urlopen

import pytest

from edgeagent.readings import format_time
from edgeagent.store.reader import Reader
from edgeagent.store.writer import Writer
from firmware_sim import Device, simulate, simulate_air
from tests import feeds
from tests.mosquitto import Client, Daemon, free_port, wait_for
from tests.sources.weather.stand_ins import Services

HOUR = feeds.HOUR


def forecast(issued, start, **values):
    rows = [{"time": format_time(start + hour * HOUR), **values} for hour in range(50)]
    return {"forecast": rows} | ({"issued": format_time(issued)} if issued else {})


def issues(daemon, owner=""):
    with Reader(daemon.state) as store:
        return store.weather(owner, 0, 2**40)


def test_bad_weather_is_counted_and_named_and_the_good_is_kept_once(tmp_path, broker):
    now, http = time.time() // HOUR * HOUR, f"127.0.0.1:{free_port()}"
    with Client(broker) as client:
        client.publish("edgeagent/_weather", forecast(None, now, pm25=3), retain=True)
        with Daemon(tmp_path, broker, "--topic", "#", "--http", http) as daemon:
            client.publish("sensors/porch/air", {"pm25": 9})
            client.wait_json("edgeagent/porch/health")
            messages = [
                b'{"forecast": [{"ti',
                forecast(now - 80 * HOUR, now - 80 * HOUR, rain=1),
                forecast(now + 80 * HOUR, now + 80 * HOUR, rain=1),
                forecast(now - 9 * HOUR + 60, now, rain=1, wind_speed="calm"),
                forecast(now - 9 * HOUR + 120, now, humidity=50),
            ]
            client.publish_all(("edgeagent/_weather/porch", message) for message in messages)
            counts = {f"weather_{cause}": 1 for cause in ("malformed", "late", "future", "partial")}
            client.wait_json("edgeagent/porch/health", lambda health: health["dropped"] == counts)
            with urlopen(f"http://{http}/metrics") as metrics:
                assert b'cause="weather_late"} 1' in metrics.read()
            assert "incomplete: wind_speed" in daemon.log
            daemon.stop()
            before = [issue.issued for issue in issues(daemon)]
            daemon.start()
            client.publish("sensors/shed/air", {"pm25": 9})
            client.wait_json("edgeagent/shed/health")
            daemon.stop()
    assert [issue.issued for issue in issues(daemon)] == before != []
    assert [issue.quantities for issue in issues(daemon, "porch")] == [["rain"], ["humidity", "rain"]]
    with Reader(daemon.state) as store:
        assert store.stations() == ["porch", "shed"]


def test_nearby_stations_share_a_call_and_a_restart_makes_none(tmp_path, broker):
    with Services() as services:
        config = f"""
            latitude = 52.520008
            longitude = 13.404954
            weather = {{source = "met-norway", contact = "me@example.org", url = "{services.url}"}}
            stations.near = {{latitude = 52.531, longitude = 13.388}}
            stations.far = {{latitude = 48.137, longitude = 11.575}}
        """
        with Client(broker) as client, Daemon(tmp_path, broker, config=config) as daemon:
            wait_for(lambda: issues(daemon, "@48.14,11.57") and issues(daemon, "@52.52,13.4"))
            client.publish("sensors/near/air", {"pm25": 9})
            assert client.wait_json("edgeagent/near/forecast")["weather"]["source"] == "met-norway"
            daemon.stop()
            daemon.start()
            daemon.stop()
    status = " ".join(edgeagent("status", "near", "--state-dir", daemon.state).split())
    assert re.search(r"weather The weather (raises|lowers|makes little).* MET Norway", status)
    assert [call.query for call in services.calls] == [
        {"lat": "52.52", "lon": "13.4"},
        {"lat": "48.14", "lon": "11.57"},
    ]


def edgeagent(*arguments, **variables):
    command = [sys.executable, "-m", "edgeagent", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | variables)
    assert done.returncode == 0, done.stderr
    return done.stdout


def write_csv(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return path


def test_the_replay_equals_the_backtest_from_an_import_on_across_a_kill_and_a_lost_checkpoint(
    tmp_path, broker
):
    messages = simulate([Device("porch", interval=HOUR)], start=feeds.START, hours=400, weather=True)
    messages = [(m.topic, json.loads(m.payload)) for m in messages]

    def files(folder, part):
        folder.mkdir()
        issues = [body for _, body in part if "issued" in body]
        rows = [{"issued": issue["issued"], **row} for issue in issues for row in issue["forecast"]]
        air = write_csv(folder / "porch.csv", [body for _, body in part if "pm25" in body])
        return air, "--weather", write_csv(folder / "weather.csv", rows)

    edgeagent("backtest", *files(tmp_path / "all", messages), "--forecasts", tmp_path / "out.csv")
    with (tmp_path / "out.csv").open() as file:
        expected = {(row["origin"], int(row["horizon"])): row for row in csv.DictReader(file)}
    imported = edgeagent(
        "import", *files(tmp_path / "first", messages[:281]), "--state-dir", tmp_path / "state"
    )
    assert "41 weather forecasts added" in imported

    def reached(hour):
        origin = format_time(feeds.START + hour * HOUR)
        return client.wait_json("edgeagent/porch/forecast", lambda forecast: forecast["origin"] == origin)

    with Client(broker) as client, Daemon(tmp_path, broker, "--clock", "replay") as daemon:
        client.publish_all(messages[281:380])
        reached(270)
        daemon.kill()
        daemon.start()
        reached(320)
        daemon.stop()
        with Writer(daemon.state) as store:
            store.put_checkpoint("porch", None)
            store.commit()
        daemon.start()
        client.publish_all(sorted(messages[380:], key=lambda message: "issued" not in message[1]))
        last = reached(398)
        forecasts = feeds.by_origin(client.json("edgeagent/porch/forecast"))
    assert (last["weather"]["source"], last["weather"]["share"] > 0) == ("mqtt", True)
    assert len(forecasts) >= 159
    for origin, forecast in forecasts.items():
        for horizon, point in enumerate(forecast["forecast"], 1):
            for key in ("low", "pm25", "high"):
                assert point[key] == pytest.approx(float(expected[origin, horizon][key]), abs=1e-6)


def test_history_gets_its_past_weather_from_the_archive_for_the_daemon_and_the_backtest(tmp_path, broker):
    air = simulate_air("porch", (time.time() // HOUR - 700) * HOUR, hours=700, region=0)
    history = write_csv(tmp_path / "porch.csv", [{"time": format_time(t), "pm25": v["pm25"]} for t, v in air])
    edgeagent("import", history, "--state-dir", tmp_path / "state")
    with Services() as services, Client(broker) as client:
        table = edgeagent(
            "backtest", history, "--fetch-weather", "52.5,13.4", EDGEAGENT_WEATHER_URL=services.url
        )
        assert "Open-Meteo.com" in " ".join(table.split())
        assert all("_previous_day" in name for name in services.calls[0].query["hourly"].split(","))

        config = (
            f'latitude = 52.5\nlongitude = 13.4\nweather = {{source = "open-meteo", url = "{services.url}"}}'
        )
        with Daemon(tmp_path, broker, config=config) as daemon:
            client.wait_json(
                "edgeagent/porch/forecast", lambda m: m["weather"] and m["weather"]["share"] > 0.2
            )
            daemon.stop()
    assert "Open-Meteo.com" in edgeagent("status", "--state-dir", daemon.state)

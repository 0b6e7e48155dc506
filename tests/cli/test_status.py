import json
import os

import click
import msgspec
from click.testing import CliRunner

from edgeagent.advice.outlook import Outlook
from edgeagent.cli import main
from edgeagent.cli.status_view import render_station, render_table
from edgeagent.forecast.message import Forecast
from edgeagent.outlets.web.source import Latest
from edgeagent.readings import format_time
from edgeagent.station.series.health import Health, Notice
from edgeagent.store.reader import SavedStatus
from edgeagent.store.writer import Writer
from edgeagent.words.terminal_chart import bars
from tests.feeds import WallClock
from tests.homes import forecast, home
from tests.mosquitto import Client, Daemon, wait_for

START = 1_772_323_200  # 2026-03-01T00:00:00Z


def status(state, *flags):
    return CliRunner().invoke(main, ["status", "--state-dir", str(state), "--config", os.devnull, *flags])


def test_it_shows_what_the_daemon_published_while_it_runs_and_after(tmp_path, broker):
    with Daemon(tmp_path, broker, "--clock", "replay") as daemon, Client(broker) as client:
        assert "No stations yet" in status(daemon.state).stdout
        for hour in range(73):
            time = format_time(START + 3600 * hour)
            client.publish("sensors/pinned/air", {"time": time, "pm25": 999.9 if hour > 65 else 5 + hour % 3})
            client.publish(
                "sensors/porch/air", {"time": time, "pm25": 10 + hour % 24, "humidity": 50 + hour % 5}
            )
        last = client.wait_json(
            "edgeagent/porch/forecast", lambda one: one["origin"] == "2026-03-03T23:00:00Z"
        )
        shown = wait_for(lambda: json.loads(status(daemon.state, "--json").stdout))
        pinned, porch = shown["stations"]
        assert (shown["running"], pinned["status"], porch["forecast"]) == (True, "sensor_fault", last)
        assert porch["last_reading"] == {
            "time": "2026-03-04T00:00:00Z",
            "values": {"pm25": 10, "humidity": 52},
        }
        daemon.stop()
    result = status(daemon.state)
    assert "not running" in result.stderr
    assert result.stdout.startswith("pinned  sensor fault: PM2.5 is pinned")
    porch = result.stdout.split("\n\n")[1]
    for fact in ("pm25 10 µg/m³", "█│", f"skill    {last['skill']['mae_ratio']:.2f}", " old"):
        assert fact in porch


def test_it_shows_a_warning_and_a_reading_that_were_not_yet_due_to_be_saved(tmp_path, broker):
    wall = WallClock(tmp_path, START + 600)
    with Daemon(tmp_path, broker, launcher=wall.launcher) as daemon, Client(broker) as client:
        client.publish("purpleair/hill", {"SensorId": "1", "pm2_5_atm": 10, "pm2_5_atm_b": 11})
        client.wait_json("edgeagent/hill/forecast")
        client.publish("purpleair/hill", {"SensorId": "1", "pm2_5_atm": 0, "pm2_5_atm_b": 80})
        health = client.wait_json("edgeagent/hill/health", lambda one: one["reason"])

        def shown():
            (hill,) = json.loads(status(daemon.state, "--json").stdout)["stations"]
            return hill["health"], hill["last_reading"]["values"]

        wait_for(lambda: shown() == (health, {"pm25": 80}))


def test_an_imported_station_is_shown_before_any_daemon_has_run(tmp_path):
    rows = (f"{format_time(START + 3600 * hour)},{10 + hour % 24}\n" for hour in range(72))
    (tmp_path / "yard.csv").write_text("time,pm25\n" + "".join(rows))
    flags = ["--state-dir", str(tmp_path / "state"), "--config", os.devnull]
    assert CliRunner().invoke(main, ["import", str(tmp_path / "yard.csv"), *flags]).exit_code == 0
    (yard,) = json.loads(status(tmp_path / "state", "--json").stdout)["stations"]
    assert (yard["station"], len(yard["forecast"]["forecast"])) == ("yard", 24)
    assert "than persistence" in status(tmp_path / "state").stdout


def test_a_folder_without_state_names_the_fix(tmp_path):
    result = status(tmp_path)
    assert result.exit_code == 1
    assert "--state-dir" in result.stderr


def test_bars_rise_through_the_rows_and_leave_gaps_blank():
    lines = bars([0, 5, float("nan"), 7.5, 10], 10, "us-epa", rows=2)
    assert [click.unstyle(line) for line in lines] == ["   ▄█", "▁█ ██"]


def test_many_stations_get_a_line_each_unless_they_are_named(tmp_path):
    rows = (
        f"{format_time(START + 3600 * hour)},s{n},{10 * n + hour}\n" for hour in range(3) for n in range(6)
    )
    (tmp_path / "all.csv").write_text("time,station,pm25\n" + "".join(rows))
    flags = ["--state-dir", str(tmp_path), "--config", os.devnull]
    assert CliRunner().invoke(main, ["import", str(tmp_path / "all.csv"), *flags]).exit_code == 0
    _, *lines = status(tmp_path).stdout.splitlines()
    assert [line.split()[0] for line in lines] == ["s5", "s4", "s3", "s2", "s1", "s0"]
    assert lines[0].split()[1:4] == ["warming", "up", "52"]
    assert status(tmp_path, "s1").stdout.count("values ") == 1
    assert status(tmp_path, "--long").stdout.count("values ") == 6


def test_a_devices_name_in_a_warning_cannot_drive_the_terminal(tmp_path):
    health = Health("ok", None, {}).warned(*(Notice("disagrees", f"\x1b[2J{name} reads 9") for name in "ab"))
    with Writer(tmp_path) as store:
        text = render_station(
            store, Latest("porch", health, None), SavedStatus(saved_at=0, health=health), "porch"
        )
    assert text.count(r"\x1b[2J") == 2


def views(folder, issued, outlook=None):
    """The table's line and the station in full, from a forecast as it is stored."""
    assistant, health = home(), Health("ok", None, {})
    assistant.update(issued)
    station = Latest(
        "porch", health, Forecast.decode(issued.encode()), outlook or assistant.outlooks["porch"]
    )
    record = SavedStatus(saved_at=0, health=health)
    with Writer(folder) as store:
        texts = render_table(store, [(station, record)], str), render_station(store, station, record, "porch")
    return [" ".join(click.unstyle(text).split()) for text in texts]


def test_dust_is_never_clear_and_the_index_does_not_deny_it(tmp_path):
    table, full = views(tmp_path, forecast(current=5, medians=[5] * 48, pm10=400))
    assert "bad very unhealthy (PM10)" in table
    assert "because of dust (PM10). advice Children" in full
    assert "air very unhealthy (PM10). The US AQI is 28, but it is an average of PM2.5 alone" in full


def test_air_over_the_limit_has_no_mild_word_in_the_days_or_the_hours(tmp_path):
    table, full = views(tmp_path, forecast(current=45, medians=[45] * 48, scale="cn-hj633"))
    assert "bad over the limit" in table
    assert all(part in full for part in ("today peak", "tomorrow peak", "by day least bad 45.0"))
    assert "good" not in full


def test_an_outlook_that_an_earlier_release_stored_is_shown(tmp_path):
    stored = b'{"level": "clear", "summary": "Words of old.", "episode": null, "best": null, "windows": {}}'
    issued = forecast(current=120, medians=[120] * 24, threshold=150)
    table, full = views(tmp_path, issued, msgspec.json.decode(stored, type=Outlook))
    assert "bad unhealthy" in table
    assert "outlook bad. Words of old." in full

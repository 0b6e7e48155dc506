"""Whose PM2.5 it is, and so which correction it takes, from a message or a file to the history and back."""

import csv
import json

import pytest

from edgeagent.correction import epa_corrected
from edgeagent.forecast.settings import Settings
from edgeagent.readings import CF1, UNMARKED, Marks
from edgeagent.sources.sensors.decoder import Decoder
from tests.cli.commands import edgeagent

PURPLEAIR = Marks(purpleair=True)


def decoded(topic, message):
    (reading,) = Decoder().decode(topic, json.dumps(message).encode()).readings
    return reading


@pytest.mark.parametrize(("cf1", "expected"), [(150, 80.04), (590.5, 346.29), (1000, 816.44)])
def test_the_formula_for_cf1(cf1, expected):
    assert epa_corrected(cf1, 50, cf1=True) == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize(
    ("topic", "message", "marks"),
    [
        ("purpleair/a", {"pm2_5_atm": 100, "pm2_5_cf_1": 150}, PURPLEAIR),
        ("any/a", {"pm2_5_cf_1": 150, "pm2_5_cf_1_b": 150, "p25aqic": ""}, Marks(purpleair=True, cf1=True)),
        ("sensors/a/air", {"pm25_cf1": 150}, CF1),
        ("sensors/a/air", {"pm25_cf1": 150, "pm25_atm": 100}, UNMARKED),
        ("adafruit/a", {"pm25 standard": 150}, CF1),
        ("enviro/a", {"readings": {"pm2_5": 150}}, CF1),
        ("msh/2/json/c/!1", {"type": "telemetry", "from": 1, "payload": {"pm25": 150}}, CF1),
    ],
)
def test_a_message_says_which_value_it_is(topic, message, marks):
    reading = decoded(topic, message)
    assert reading.marks == marks
    corrected = Settings(epa_correction=True).correct(reading.values["pm25"], 50, None, reading.marks)
    assert corrected == pytest.approx(80.04)


@pytest.mark.parametrize(
    ("sent", "values"), [(-0.4, {"pm25": 0}), (-2.8, {"pm25": 0}), (-1, {}), (-2, {}), (-20.5, {})]
)
def test_a_value_just_under_zero_is_clean_air_and_an_error_code_is_not(sent, values):
    assert decoded("sensors/a/air", {"pm25_corrected": sent}).values == values


@pytest.mark.parametrize(
    ("header", "measured", "pm25"),
    [
        ("time_stamp,humidity,pm2.5_atm", 100, 80.04),
        ("time_stamp,humidity,pm2.5_cf_1", 150, 80.04),
        ("time_stamp,pressure,pm2.5_cf_1", 150, 80.04),
        ("created_at,Humidity_%,PM2.5_CF1_ug/m3,UptimeMinutes", 150, 80.04),
        ("UTCDateTime,current_humidity,pm2_5_atm,current_temp_f", 100, 80.04),
        ("time_stamp,humidity,pm2.5_alt", 100, 100),
        ("time,humidity,pm2_5_atm", 100, 100),
    ],
)
def test_a_purpleairs_export_is_corrected_once_whichever_way_it_goes(tmp_path, header, measured, pm25):
    row = f"2026-03-04T10:00:00Z,50,{measured}" + ",60" * (header.count(",") - 2)
    (path := tmp_path / "porch.csv").write_text(f"{header}\n{row}\n")
    for number, words in enumerate(
        [["history", "porch"], ["history", "porch", "--raw"], None, ["history", "porch"]]
    ):
        state = "--state-dir", tmp_path / str(number)
        edgeagent("import", path, *state)
        (hour,) = csv.DictReader(edgeagent("history", "porch", *state).stdout.splitlines())
        assert float(hour["pm25"]) == pytest.approx(pm25)
        path.write_text((edgeagent(*words, *state) if words else edgeagent("convert", path)).stdout)


def test_importing_again_marks_the_hours_that_were_stored_without(tmp_path):
    for header in ("time,humidity,pm25", "time_stamp,humidity,pm2.5_atm"):
        (tmp_path / "porch.csv").write_text(f"{header}\n2026-03-04T10:00:00Z,50,100\n")
        edgeagent("import", tmp_path / "porch.csv", "--state-dir", tmp_path / "state")
    assert ",80.04," in edgeagent("history", "porch", "--state-dir", tmp_path / "state").stdout

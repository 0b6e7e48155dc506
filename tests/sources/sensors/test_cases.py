"""Inputs after public reports, each with its reason and right result in `cases/cases.jsonl`."""

import csv
import json
import statistics
from pathlib import Path

import pytest
from click.testing import CliRunner

from edgeagent.cli import main
from edgeagent.sources.sensors.decoder import Decoder
from tests.sources.sensors.messages import read, send
from tests.sources.sensors.test_payloads import decode

FOLDER = Path(__file__).with_name("cases")
CASES = [json.loads(line) for line in (FOLDER / "cases.jsonl").read_text(encoding="utf-8").splitlines()]


def cases(wanted):
    chosen = [case for case in CASES if wanted(case)]
    return pytest.mark.parametrize("case", chosen, ids=lambda case: case["name"])


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), input="", catch_exceptions=False)


@cases(lambda case: case["kind"] == "messages")
def test_messages(case):
    printed, expect = decode("\n".join(map(json.dumps, case["messages"])))[-1], case["expect"]
    if "values" not in expect:
        assert not printed["readings"]
        assert ("battery" if "no_pm25" in expect else "index") in printed["reason"]
        return
    [reading] = printed["readings"]
    assert (reading["station"], reading["time"]) == (expect["station"], expect["time"])
    assert reading["values"] == pytest.approx(expect["values"], abs=0.1)


@cases(lambda case: "first" in case["expect"])
def test_files(case):
    output = run("convert", FOLDER / case["file"], *case["options"]).stdout
    rows = [row for row in csv.DictReader(output.splitlines()) if row["pm25"]]
    mean = pytest.approx(statistics.fmean(float(row["pm25"]) for row in rows), abs=0.01)
    assert case["expect"] == {"pm25_readings": len(rows), "first": rows[0]["time"], "mean_pm25": mean}


@cases(lambda case: "refused" in case["expect"])
def test_refusals(case):
    result = run(*(["convert"] if case["kind"] == "file" else ["decode", "--config"]), FOLDER / case["file"])
    assert result.exit_code == 2
    assert case["expect"]["refused"] in result.stderr.lower()


@cases(lambda case: "accepted" in case["expect"])
def test_configs(case):
    assert run("decode", "--config", FOLDER / case["file"]).exit_code == 0


@pytest.mark.parametrize("line", ["\u200bthreshold = 5", "prefix = \u201cair\u201d"])
def test_a_line_of_the_config_with_a_pasted_character_is_named(tmp_path, line):
    (tmp_path / "config.toml").write_text(f"# air\n{line}\n", encoding="utf-8")
    said = run("decode", "--config", tmp_path / "config.toml").stderr
    assert "line 2" in said
    assert "pasted" in said


@pytest.mark.parametrize(
    ("described", "topic", "wrap"),
    [
        ("+/+/BTtoMQTT/0A11", "home/gateway/BTtoMQTT/0A11", lambda values: values),
        ("zigbee2mqtt/hall", "zigbee2mqtt/hall", lambda values: values | {"linkquality": 9}),
    ],
)
def test_a_discoverys_unit_holds_behind_a_gateway(described, topic, wrap):
    config = {"stat_t": described, "unit_of_meas": "°F", "val_tpl": "{{ value_json.temperature }}"}
    send(decoder := Decoder(), "homeassistant/sensor/hall/config", config)
    [(_, values)] = read(topic, wrap({"pm25": 7, "temperature": 41}), decoder)
    assert values == {"pm25": 7, "temperature": 5}


def test_import_refuses_daily_means(tmp_path):
    (tmp_path / "days.csv").write_text("date,pm25\n2025-03-14,1\n2025-03-15,2\n2025-03-16,3\n")
    result = run("import", tmp_path / "days.csv", "--state-dir", tmp_path / "state")
    assert (result.exit_code, "daily" in result.stderr) == (1, True)
    assert not (tmp_path / "state").exists()

import copy
import csv
import doctest
import json
import os
import pickle
import subprocess
import sys
import zlib
from itertools import pairwise
from pathlib import Path

import msgspec
import numpy as np
import onnxruntime
import pandas as pd
import pytest

import edgeagent
from edgeagent import Forecaster
from edgeagent.forecast import checkpoint
from tests.cli.commands import edgeagent as command
from tests.disks import size_limit
from tests.released.product import HOUR, START, iso, reading

PAGE = Path(__file__).parents[2] / "docs/python.md"


def air(hours, every=1200):
    return pd.DataFrame(reading(at) for at in range(START, START + hours * HOUR, every))


def numbers(forecast):
    return np.stack([forecast.pm25, forecast.low, forecast.high], axis=1)


def backtest(table, folder, config=""):
    """By origin, the rows of the forecasts file."""
    table.to_csv(folder / "porch.csv", index=False)
    (folder / "config.toml").write_text(config)
    command(
        "backtest",
        folder / "porch.csv",
        "--forecasts",
        folder / "out.csv",
        "--config",
        folder / "config.toml",
    )
    origins = {}
    for row in csv.DictReader((folder / "out.csv").read_text().splitlines()):
        origins.setdefault(row["origin"], []).append(row)
    return origins


def assert_as_in(origins, forecast):
    rows = origins[iso(forecast.origin.timestamp())]
    assert numbers(forecast).tolist() == [
        [float(row[key]) for key in ("pm25", "low", "high")] for row in rows
    ]
    assert str(forecast.risk["within_24"] or "") == rows[-1]["risk"]


def test_a_sensor_that_has_stayed_near_zero_gives_numbers_but_no_all_clear():
    table = air(200, every=HOUR)
    table.loc[100:, "pm25"] = [0.4 + hour % 5 / 10 for hour in range(100)]
    forecast = Forecaster().learn(table).forecast()
    assert (forecast.outlook["level"], forecast.outlook["caution"]) == ("unknown", None)
    assert forecast.pm25[0] < 3


def test_the_outlook_goes_by_the_settings_and_outlasts_a_save(tmp_path):
    table = air(60).assign(o3=260)
    forecaster = Forecaster(advice_for="sensitive").learn(table[:100]).learn(table[100:])
    outlook = forecaster.forecast().outlook
    assert (outlook["pollutant"], outlook["advice_for"], outlook["caution"]) == ("o3", "sensitive", 4)
    forecaster.save(tmp_path / "porch.state")
    assert Forecaster.load(tmp_path / "porch.state").forecast().outlook == outlook
    assert Forecaster(advice_for="sensitive").learn(table).forecast().outlook == outlook
    with pytest.raises(ValueError, match="advice_for"):
        Forecaster(advice_for="children")


def test_it_forecasts_as_the_backtest_does_however_the_rows_are_cut(tmp_path):
    table, forecaster = air(260), Forecaster(threshold=25, epa_correction=True, model={"ridge": 40})
    origins = backtest(table, tmp_path, "threshold = 25\nepa_correction = true\n[model]\nridge = 40")
    cuts = [0, 1, 3, 4, 5, 6, 100, 300, 301, 303, 650, 780]
    for start, end in pairwise(cuts):
        forecast = forecaster.learn(table[start:end]).forecast()
        if end % 3 == 0:  # the hour is whole
            assert_as_in(origins, forecast)
        forecaster.save(tmp_path / "porch.state")
        forecaster = Forecaster.load(tmp_path / "porch.state")
    assert [time.timestamp() for time in forecast.time] == [START + HOUR * h for h in range(260, 284)]


@pytest.mark.parametrize("ending", [[np.nan] * 5, [1000.0] * 12], ids=["no PM2.5", "a pinned sensor"])
def test_a_bad_ending_gives_the_backtests_last_forecast_unless_it_may_be_smoke(tmp_path, ending):
    table = air(40 + len(ending), HOUR)
    table.loc[40:, "pm25"] = ending
    origins, forecaster = backtest(table, tmp_path), Forecaster().learn(table[:40])
    for row in range(40, len(table)):
        forecaster.learn(table[row : row + 1])
    forecast = forecaster.forecast()
    assert iso(forecast.origin.timestamp()) == max(origins)
    assert forecast.status == ("sensor_fault" if ending[0] > 0 else "ok")
    if forecast.status == "ok":
        assert_as_in(origins, forecast)
    else:
        assert np.isnan(numbers(forecast)).all()


def test_rows_that_were_learned_before_are_skipped(caplog):
    table = air(40)
    twice = Forecaster().learn(table[:100]).learn(table[:0]).learn(table)
    assert np.array_equal(numbers(twice.forecast()), numbers(Forecaster().learn(table).forecast()))
    assert "left out 78 rows" in caplog.text


def test_a_shorter_forecast_is_the_start_of_the_day_and_the_callers_own():
    forecaster = Forecaster().learn(air(3))
    day, frame = forecaster.forecast(), forecaster.forecast(np.int64(6)).to_pandas()
    assert np.array_equal(frame.to_numpy(), np.column_stack((numbers(day), day.hourly_risk))[:6])
    assert list(frame.index) == day.time[:6]
    day.pm25[:] = -1
    assert forecaster.forecast().pm25.min() > 0
    for hours in (0, 1000):
        with pytest.raises(ValueError, match="hours must be from 1"):
            forecaster.forecast(hours)


def test_there_is_nothing_to_give_before_any_pm25(tmp_path):
    Forecaster().learn({"time": [iso(START)], "pm25": [None]}).save(tmp_path / "empty")
    forecaster = Forecaster.load(tmp_path / "empty")
    for call in (forecaster.forecast, lambda: forecaster.export(tmp_path / "porch.onnx")):
        with pytest.raises(ValueError, match="no usable PM2"):
            call()


def test_keywords_have_the_configs_checks_but_not_its_variables(monkeypatch):
    monkeypatch.setenv("EDGEAGENT_THRESHOLD", "5")
    assert Forecaster().learn(air(1)).forecast().risk["threshold"] == 35
    forecast = Forecaster(threshold=np.float32(20), model="persistence").learn(air(1, HOUR)).forecast()
    assert (forecast.risk["threshold"], set(forecast.pm25)) == (20, {24})
    with pytest.raises(ValueError, match=r"(?s)threshold: -1 .* above 0.*aqi_scale: .*did you mean ridge"):
        Forecaster(threshold=-1, aqi_scale="eu", model={"rigde": 1})


def test_the_export_is_the_commands(tmp_path):
    table = air(60)
    table.to_csv(tmp_path / "porch.csv", index=False)
    command("export", "--from", tmp_path / "porch.csv", "--out", tmp_path / "command.onnx")
    Forecaster().learn(table).export(str(tmp_path / "porch.onnx"))
    assert (tmp_path / "porch.onnx").read_bytes() == (tmp_path / "command.onnx").read_bytes()
    session = onnxruntime.InferenceSession(tmp_path / "porch.onnx")
    assert session.get_modelmeta().custom_metadata_map["station"] == "porch"


def test_other_models_learn_the_saved_history_again(tmp_path, monkeypatch):
    forecaster = Forecaster().learn(air(80))
    forecaster.save(tmp_path / "porch.state")
    expected = numbers(forecaster.forecast())
    monkeypatch.setattr(checkpoint, "MODEL_VERSION", checkpoint.MODEL_VERSION + 1)
    assert np.allclose(numbers(Forecaster.load(tmp_path / "porch.state").forecast()), expected, atol=0.01)


def test_format_1_opens_and_carries_on():
    """The file holds the first 89 rows, so its last hour is open. Never remake it."""
    table = air(32)
    saved = Forecaster.load(Path(__file__).with_name("format-1.state")).learn(table[89:]).forecast()
    fresh = Forecaster(threshold=25, epa_correction=True).learn(table).forecast()
    assert (saved.origin, saved.risk) == (fresh.origin, pytest.approx(fresh.risk, abs=0.002))
    assert np.allclose(numbers(saved), numbers(fresh), atol=0.02)


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda data: b"", "not a saved forecaster"),
        (lambda data: data[:-1], "damaged"),
        (lambda data: data[:500] + bytes([data[500] ^ 1]) + data[501:], "damaged"),
        (lambda data: data[:23] + zlib.compress(msgspec.msgpack.encode([1])), "damaged"),
        (lambda data: data.replace(b"forecaster 1", b"forecaster 99"), "newer edgeagent"),
    ],
)
def test_a_spoiled_file_is_refused(tmp_path, spoil, words):
    (tmp_path / "bad").write_bytes(spoil(Path(__file__).with_name("format-1.state").read_bytes()))
    with pytest.raises(ValueError, match=words):
        Forecaster.load(tmp_path / "bad")


@pytest.mark.parametrize("write", [Forecaster.save, Forecaster.export])
def test_a_failed_write_keeps_the_old_file(tmp_path, write):
    forecaster, path = Forecaster().learn(air(2)), tmp_path / "porch"
    path.write_text("good")
    with pytest.raises(OSError, match="unchanged"), size_limit(100):
        write(forecaster, path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["good"]


HOST = """
import json, os, sys
before = dict(os.environ)
import edgeagent
light = "numpy" not in sys.modules

import threadpoolctl
from edgeagent.station.station import Station
def threads(): return [pool["num_threads"] for pool in threadpoolctl.threadpool_info()]
own, inside, finish = threads(), [], Station.finish
Station.finish = lambda *given: inside.extend(threads()) or finish(*given)
edgeagent.Forecaster().learn({"time": ["2026-01-01T00:00Z"], "pm25": [5]}).forecast()
frames = sorted({"pandas", "polars"} & set(sys.modules))
print(json.dumps([light, inside, threads() == own, dict(os.environ) == before, frames]))
"""


def test_its_host_is_left_as_it_was():
    env = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    seen = json.loads(subprocess.check_output([sys.executable, "-c", HOST], env=env))
    assert seen == [True, [1], True, True, []]


def test_the_guide_runs_and_lists_the_public_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = PAGE.read_text(encoding="utf-8")
    examples = doctest.DocTestParser().get_doctest(text.replace("```", ""), {}, PAGE.name, str(PAGE), 0)
    failed, attempted = doctest.DocTestRunner().run(examples)
    assert attempted
    assert not failed
    assert all(f"`edgeagent.{getattr(edgeagent, name).__name__}`" in text for name in edgeagent.__all__)


def test_a_forecast_and_a_copy_change_nothing_that_is_learned():
    table = pd.DataFrame(air(130, every=1800))
    stepwise, unbroken = Forecaster(), Forecaster().learn(table)
    for at in range(len(table)):
        stepwise.learn(table[at : at + 1]).forecast()
        if at == 200:
            copy.copy(stepwise).learn(table[201:].assign(pm25=300))
            stepwise = pickle.loads(pickle.dumps(stepwise))
    assert stepwise.forecast(48).to_pandas().equals(unbroken.forecast(48).to_pandas())
    assert stepwise.__getstate__().steps.keys() == unbroken.__getstate__().steps.keys()
    assert stepwise.__getstate__().checkpoint == unbroken.__getstate__().checkpoint


def test_a_forecast_that_a_pinned_sensor_has_withdrawn_stays_withdrawn_after_a_load(tmp_path):
    pinned = {"time": [iso(START + 30 * HOUR + 60 * n) for n in range(5)], "pm25": [999.9] * 5}
    forecaster = Forecaster().learn(air(30)).learn(pinned)
    forecaster.save(tmp_path / "porch")
    for each in (forecaster, Forecaster.load(tmp_path / "porch")):
        assert np.isnan(each.forecast().pm25).all()

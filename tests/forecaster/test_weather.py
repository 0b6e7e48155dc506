import csv

import numpy as np
import onnxruntime
import pandas as pd
import polars as pl
import pytest

from edgeagent import Forecaster
from tests.cli.commands import edgeagent
from tests.weather_feeds import forecast_table, readings_table, town, write_csv

HOURS = 120
AIR, WEATHER = pd.DataFrame(readings_table(town(HOURS))), pd.DataFrame(forecast_table(HOURS))


@pytest.fixture(scope="module")
def taught():
    return Forecaster().learn(AIR, weather=WEATHER)


def same(one, other):
    pd.testing.assert_frame_equal(one.forecast(48).to_pandas(), other.forecast(48).to_pandas())


def test_both_days_equal_the_backtests(taught, tmp_path):
    air, weather = (
        write_csv(tmp_path / name, table.to_dict("list"))
        for name, table in (("a.csv", AIR), ("w.csv", WEATHER))
    )
    edgeagent("backtest", air, "--weather", weather, "--horizons", "48", "--forecasts", tmp_path / "out.csv")
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))[-48:]
    forecast = taught.forecast(48)
    for name in ("pm25", "low", "high"):
        assert getattr(forecast, name).tolist() == [float(row[name]) for row in rows]
    assert forecast.weather["share"] > 0
    assert np.abs(forecast.pm25 - Forecaster().learn(AIR).forecast(48).pm25).max() > 0.1


def test_weather_may_come_in_pieces_or_afterwards_and_is_saved(taught, tmp_path):
    early = WEATHER["issued"] <= AIR["time"][60]
    Forecaster().learn(AIR[:60], weather=WEATHER[early]).save(tmp_path / "saved")
    same(Forecaster.load(tmp_path / "saved").learn(AIR[60:], weather=WEATHER[~early]), taught)
    same(Forecaster().learn(AIR).learn(weather=WEATHER), taught)


def test_every_kind_of_table_gives_the_same_weather():
    few = WEATHER[:180]
    dated = few.assign(issued=pd.to_datetime(few["issued"]), time=pd.to_datetime(few["time"]))
    kinds = (
        few,
        dated.set_index(["issued", "time"]),
        pl.DataFrame(few.to_dict("list")),
        few.assign(station="a"),
    )
    first, *others = (Forecaster().learn(AIR[:18], weather=kind) for kind in kinds)
    assert first.forecast().weather["issued"] == few["issued"].max()
    for other in others:
        same(other, first)
        assert other.forecast().weather == first.forecast().weather


@pytest.mark.parametrize(
    ("weather", "cause"),
    [
        (WEATHER.drop(columns=["time", "issued"]), "no time column"),
        (WEATHER[["issued", "time"]], "no weather among"),
        (WEATHER[:4].assign(station=list("abab")), "several stations"),
    ],
)
def test_wrong_weather_is_named_and_nothing_is_learned(weather, cause):
    forecaster = Forecaster()
    with pytest.raises(ValueError, match=cause):
        forecaster.learn(AIR[:5], weather=weather)
    with pytest.raises(ValueError, match="no usable PM2"):
        forecaster.forecast()


def test_an_export_takes_the_weather_only_when_asked(taught, tmp_path):
    for asked in (False, True):
        taught.export(tmp_path / "a.onnx", horizons=48, weather_inputs=asked)
        session = onnxruntime.InferenceSession(tmp_path / "a.onnx")
        assert [each.name for each in session.get_inputs()] == ["history", "origin", "weather"][: 2 + asked]
        assert session.get_outputs()[0].shape == ["batch", 48]
    Forecaster().learn(AIR[:5]).export(tmp_path / "new.onnx", weather_inputs=True)
    assert onnxruntime.InferenceSession(tmp_path / "new.onnx").get_inputs()[-1].name == "weather"

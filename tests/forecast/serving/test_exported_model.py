"""The exported file, driven by bare onnxruntime as its documentation says."""

from typing import get_args

import numpy as np
import onnx
import onnxruntime
import pytest

from edgeagent.forecast.ring import TAIL_COLUMNS, row_of
from edgeagent.forecast.serving.export import Form, assemble, check_onnx, to_onnx
from edgeagent.forecast.serving.session import FreezeError
from edgeagent.forecast.settings import ModelName
from firmware_sim.air import simulate_air
from tests.feeds import HOUR, START, air
from tests.station.stations import Driven, with_model
from tests.weather_feeds import forecast_table, town, weather


def own_history(driven, columns, *, gaps=False):
    rows = {start: row_of(step, driven.settings.correct) for start, step in driven.steps.items()}
    history = []
    for start in range(driven.last.origin - 1000 * HOUR, driven.last.origin + 1, HOUR):
        row = rows.get(start, {})
        row = dict.fromkeys(TAIL_COLUMNS, row.get("pm25")) | row
        history.append([row.get(column) for column in columns])
    history = np.array(history, dtype=float)
    for column in () if gaps else history.T:
        known = np.isfinite(column)
        column[:] = column[np.maximum.accumulate(np.where(known, np.arange(len(known)), known.argmax()))]
    return history[None, -672:].astype(np.float32)


def run(model, history, origin, **more):
    session = onnxruntime.InferenceSession(model)
    feed = {"history": history, "origin": np.full(len(history), origin, np.int64), **more}
    return dict(zip([output.name for output in session.get_outputs()], session.run(None, feed), strict=True))


@pytest.fixture(scope="module")
def rich():
    """Sub-hour readings of many quantities, with a hole, a late covariate and a dead one."""
    rows = []
    for time, values in simulate_air(1, START, interval=900, hours=800):
        hour = (time - START) // HOUR
        values = dict(values) | {"wind_direction": hour * 37 % 360, "wind_speed": hour % 5, "no2": hour % 50}
        absent = {"wind_speed"} if hour < 300 else {"humidity"} if hour > 700 else set()
        if not 780 < hour < 790:
            rows.append((time, {name: value for name, value in values.items() if name not in absent}))
    driven = Driven().feed(rows).finish()
    frozen = driven.station.frozen()
    return driven, to_onnx(frozen, "porch"), own_history(driven, frozen.columns), list(frozen.columns)


def test_it_gives_the_agents_forecast_from_the_stations_history(rich):
    driven, model, history, _ = rich
    outputs = run(model, history, driven.last.origin)
    for column, name in enumerate(("low", "pm25", "high")):
        np.testing.assert_allclose(outputs[name][0], driven.last.points[:, column], atol=0.02)


@pytest.mark.parametrize("name", get_args(ModelName))
def test_every_model_exports_what_it_publishes(name):
    driven = Driven(settings=with_model(name=name)).feed(air(130)).finish()
    frozen = driven.station.frozen()
    outputs = run(to_onnx(frozen, "porch"), own_history(driven, frozen.columns), driven.last.origin)
    assert list(outputs) == (["pm25", "low", "high"] if name == "blend" else ["pm25"])
    np.testing.assert_allclose(outputs["pm25"][0], driven.last.points[:, 1], atol=0.02)
    assert (np.ptp([driven.last.points[:, 1], driven.last.extended[:, 1]]) == 0) == (name == "persistence")


def test_it_gives_both_days_and_takes_the_weather_on_request():
    at = weather(forecast_table(150))
    driven = Driven(weather=at).feed(town(150)).finish()
    frozen, last = driven.station.frozen(), driven.last
    history, both_days = own_history(driven, frozen.columns), last.hours
    unaided = run(to_onnx(frozen, "porch", Form(48)), history, last.origin)["pm25"][0]
    np.testing.assert_allclose(unaided, last.unaided, atol=0.02)
    assert np.abs(unaided - both_days[:, 1]).max() > 0.5

    views = np.stack([at(last.origin // HOUR).values.T] * 2)
    views[1] = np.nan
    outputs = run(to_onnx(frozen, "porch", Form(48, True)), history.repeat(2, 0), last.origin, weather=views)
    for column, name in enumerate(("low", "pm25", "high")):
        np.testing.assert_allclose(outputs[name][0], both_days[:, column], atol=0.02)
    np.testing.assert_allclose(outputs["pm25"][1], unaided, atol=0.02)


def test_its_form_is_the_documented_one(rich):
    model = onnx.load_from_string(rich[1])
    assert (model.ir_version, [(o.domain, o.version) for o in model.opset_import]) == (8, [("", 17)])
    shapes = {
        i.name: [d.dim_param or d.dim_value for d in i.type.tensor_type.shape.dim] for i in model.graph.input
    }
    assert shapes == {"history": ["batch", 672, len(rich[3])], "origin": ["batch"]}
    metadata = {entry.key: entry.value for entry in model.metadata_props}
    assert metadata.keys() == {
        "columns",
        "step_seconds",
        "model",
        "station",
        "trained_until",
        "edgeagent_version",
    }
    assert metadata["columns"].split(",")[0] == "pm25"
    assert len(rich[1]) < 600_000
    onnx.checker.check_model(model, full_check=True)


def test_a_covariate_whose_latest_value_is_nan_is_absent(rich):
    driven, model, history, columns = rich
    for name in ("temperature", "no2", "wind_direction"):
        batch = history.repeat(4, axis=0)
        at = columns.index(name)
        batch[1, -1, at], batch[2, :, at], batch[3, :, at] = np.nan, np.nan, 0
        present, *absent = run(model, batch, driven.last.origin)["pm25"]
        np.testing.assert_allclose(absent[:2], [absent[0]] * 2, atol=1e-3)
        assert np.isfinite(absent).all()
        assert np.abs(present - absent[0]).max() > 1e-3


def test_it_carries_gaps_forward_as_the_agent_does(rich):
    driven, model, _, columns = rich
    history = own_history(driven, columns, gaps=True)
    assert np.isnan(history[0, :, 0]).any()
    forecast = run(model, history, driven.last.origin)["pm25"][0]
    np.testing.assert_allclose(forecast, driven.last.points[:, 1], atol=0.02)


@pytest.mark.parametrize(
    ("name", "first", "end"),
    [
        ("pm25", 600, 601),
        ("pm25", 669, 672),
        ("pm25", 1, 671),
        ("pm25", 0, 671),
        ("no2", 660, 661),
        ("no2", 0, 650),
    ],
)
def test_nan_gives_what_a_filled_gap_gives(rich, name, first, end):
    driven, model, history, columns = rich
    batch, at = history.repeat(2, axis=0), columns.index(name)
    batch[0, first:end, at] = np.nan
    batch[1, first:end, at] = history[0, first - 1 if first else end, at]
    for with_gap, filled in run(model, batch, driven.last.origin).values():
        np.testing.assert_allclose(with_gap, filled, atol=1e-3, equal_nan=False)


def test_without_any_pm25_it_gives_no_number(rich):
    driven, model, history, _ = rich
    history = history.copy()
    history[:, :, 0] = np.nan
    assert np.isnan(list(run(model, history, driven.last.origin).values())).all()


def test_a_file_that_disagrees_with_numpy_is_refused(rich):
    frozen = rich[0].station.frozen()
    with pytest.raises(FreezeError, match="differ"):
        check_onnx(assemble(frozen.only("persistence"), "porch"), frozen)

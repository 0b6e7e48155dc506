"""The three models that serve: the predictor, the correction by neighbours, and the revision by weather.

Each takes the station's frozen weights as further inputs. `graphs` holds them as ONNX.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from edgeagent.forecast.ring import WINDOW
from edgeagent.forecast.serving import neighbours as near
from edgeagent.forecast.serving.correction import Correction
from edgeagent.forecast.serving.factory_weather import REGRESSIONS, Fit
from edgeagent.forecast.serving.features import Layout
from edgeagent.forecast.serving.predictor import Weights, predict
from edgeagent.forecast.serving.trace import Tensor
from edgeagent.forecast.serving.weather import WeatherWeights, with_weather
from edgeagent.forecast.serving.weather_features import SERIES
from edgeagent.readings import ALL_HORIZONS, HORIZONS
from edgeagent.sources.weather.issue import WEATHER
from edgeagent.sources.weather.view import HOURS
from edgeagent.steps import NEIGHBOURS
from edgeagent_export.graph import Shape

Inputs = dict[str, tuple[type, Shape]]


def _floats(**shapes: Shape) -> Inputs:
    return {name: (np.float32, shape) for name, shape in shapes.items()}


LAYOUT_INPUTS: Inputs = {name: (np.int64, (f"{name}_count",)) for name in Layout._fields}
WEIGHT_INPUTS = _floats(
    direct=("inputs", "targets"),
    hidden=("inputs", "nodes"),
    bias=(1, "nodes"),
    readout=("nodes", "targets"),
    intercept=(1, "targets"),
    on_factory=("members", 1),
    shares=("members", ALL_HORIZONS),
    widths=(3, ALL_HORIZONS),
)


class Stage(NamedTuple):
    """A function of arrays or symbols, with its arguments and results in order."""

    function: Callable[..., Sequence[Tensor]]
    inputs: Inputs
    outputs: Mapping[str, Shape]


def _predictor(window: Tensor, origin: Tensor, *rest: Tensor) -> Sequence[Tensor]:
    split = len(Layout._fields)
    return predict(window, origin, Layout(*rest[:split]), Weights(*rest[split:]))


def _neighbours(*inputs: Tensor) -> Sequence[Tensor]:
    points, situation, origin, own, values, usual, *rest = inputs
    return near.with_neighbours(points, situation, origin, own, values, usual, Correction(*rest))


def _weather(*inputs: Tensor) -> Sequence[Tensor]:
    points, situation, origin, values, usual, coefficients, merits, *rest = inputs
    weights = WeatherWeights(usual, Fit(coefficients, merits), Correction(*rest))
    return with_weather(points, situation, origin, values, weights)


_POINTS, _SITUATION = ("batch", 3, ALL_HORIZONS), ("batch", 16, 1)
_ORIGIN: Inputs = {"origin": (np.int64, ("batch",))}
_FORECAST = _floats(points=_POINTS, situation=_SITUATION) | _ORIGIN
_CORRECTION = _floats(readouts=("readouts", "columns"), share=(1, ALL_HORIZONS), stretch=(3, ALL_HORIZONS))
_CORRECTED: dict[str, Shape] = {"corrected": _POINTS, "seen": ("batch", "values", ALL_HORIZONS)}
_HOURS_AROUND = _floats(own=("batch", 1, near.HOURS), neighbours=("batch", NEIGHBOURS, near.HOURS))

_USUAL = (SERIES + 1, 2)
_FIT = _floats(usual=_USUAL, coefficients=("nodes", REGRESSIONS), merits=(1, 2 * REGRESSIONS))

STAGES = {
    "predictor": Stage(
        _predictor,
        _floats(window=("batch", "columns", WINDOW)) | _ORIGIN | LAYOUT_INPUTS | WEIGHT_INPUTS,
        {
            "points": _POINTS,
            "medians": ("batch", "members", HORIZONS),
            "seen": ("batch", "values"),
            "situation": _SITUATION,
        },
    ),
    "neighbours": Stage(
        _neighbours, _FORECAST | _HOURS_AROUND | _floats(usual=(NEIGHBOURS, 1)) | _CORRECTION, _CORRECTED
    ),
    "weather": Stage(
        _weather,
        _FORECAST | _floats(weather=("batch", len(WEATHER), HOURS)) | _FIT | _CORRECTION,
        _CORRECTED | {"rows": ("batch", 2, "row"), "own": ("batch", *_USUAL)},
    ),
}

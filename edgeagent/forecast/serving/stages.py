"""The three models that serve: the predictor, then the corrections by neighbours and by weather.

Each takes a batch of stations, and their frozen weights as further inputs: one matrix for each station.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from edgeagent.forecast.ring import WINDOW
from edgeagent.forecast.serving import neighbours as near
from edgeagent.forecast.serving.correction import Correction
from edgeagent.forecast.serving.features import Layout
from edgeagent.forecast.serving.predictor import Weights, predict
from edgeagent.forecast.serving.trace import Tensor, trace
from edgeagent.forecast.serving.weather import SERIES, WeatherWeights, with_weather
from edgeagent.readings import ALL_HORIZONS, HORIZONS
from edgeagent.sources.weather.issue import WEATHER
from edgeagent.sources.weather.view import HOURS
from edgeagent.steps import NEIGHBOURS
from edgeagent_export.graph import Shape

WEIGHT_SHAPES: Mapping[str, Shape] = {
    "direct": ("inputs", "targets"),
    "hidden": ("inputs", "nodes"),
    "bias": (1, "nodes"),
    "readout": ("nodes", "targets"),
    "intercept": (1, "targets"),
    "on_factory": ("members", 1),
    "shares": ("members", ALL_HORIZONS),
    "widths": (3, ALL_HORIZONS),
}


class Stage(NamedTuple):
    """A function of arrays or symbols, with its arguments and results in order."""

    function: Callable[..., Sequence[Tensor]]
    inputs: Mapping[str, tuple[type, Shape]]
    outputs: Mapping[str, Shape]


def _predictor(window: Tensor, origin: Tensor, *rest: Tensor) -> Sequence[Tensor]:
    split = len(Layout._fields)
    return predict(window, origin, Layout(*rest[:split]), Weights(*rest[split:]))


def _neighbours(*inputs: Tensor) -> Sequence[Tensor]:
    points, situation, origin, own, values, usual, *rest = inputs
    return near.with_neighbours(points, situation, origin, own, values, usual, Correction(*rest))


def _weather(*inputs: Tensor) -> Sequence[Tensor]:
    points, situation, origin, values, usual, *rest = inputs
    return with_weather(points, situation, origin, values, WeatherWeights(usual, Correction(*rest)))


def _floats(**shapes: Shape) -> dict[str, tuple[type, Shape]]:
    return {name: (np.float32, ("batch", *shape)) for name, shape in shapes.items()}


_POINTS, _SITUATION = (3, ALL_HORIZONS), (5, 1)
_ORIGIN: dict[str, tuple[type, Shape]] = {"origin": (np.int64, ("batch",))}
_FORECAST = _floats(points=_POINTS, situation=_SITUATION) | _ORIGIN
_CORRECTION = _floats(readouts=("readouts", "columns"), share=(1, ALL_HORIZONS), stretch=_POINTS)
_CORRECTED: dict[str, Shape] = {"corrected": ("batch", *_POINTS), "seen": ("batch", "values", ALL_HORIZONS)}

STAGES = {
    "predictor": Stage(
        _predictor,
        {
            **_floats(window=("columns", WINDOW)),
            **_ORIGIN,
            **{name: (np.int64, (f"{name}_count",)) for name in Layout._fields},
            **_floats(**WEIGHT_SHAPES),
        },
        {
            "points": ("batch", *_POINTS),
            "medians": ("batch", "members", HORIZONS),
            "seen": ("batch", "values"),
            "situation": ("batch", *_SITUATION),
        },
    ),
    "neighbours": Stage(
        _neighbours,
        _FORECAST
        | _floats(own=(1, near.HOURS), neighbours=(NEIGHBOURS, near.HOURS), usual=(NEIGHBOURS, 1))
        | _CORRECTION,
        _CORRECTED,
    ),
    "weather": Stage(
        _weather,
        _FORECAST | _floats(weather=(len(WEATHER), HOURS), usual=(SERIES, 2)) | _CORRECTION,
        _CORRECTED | {"own": ("batch", SERIES, 2)},
    ),
}


def serving_models() -> dict[str, bytes]:
    """Each stage as an ONNX model."""
    from edgeagent_export.model import serialize  # imports onnx, which only the worker should hold

    return {name: serialize(trace(*stage)) for name, stage in STAGES.items()}

"""A weather forecast as the inputs of a correction.

Each series is taken against its usual value of the last weeks. Air has a memory, so an hour is described by
the weather around it and by the weather that leads up to it. The same is given for the origin, since the
air measured there already shows the weather that it had.
"""

from typing import NamedTuple

import numpy as np

from edgeagent.forecast.serving.correction import (
    CONTEXT,
    MODULATIONS,
    NODES,
    Correction,
    Inputs,
    correct,
    random_nodes,
)
from edgeagent.forecast.serving.features import Floats
from edgeagent.forecast.serving.trace import Tensor
from edgeagent.readings import ALL_HORIZONS
from edgeagent.sources.weather.issue import AHEAD, BEHIND, WEATHER

_PLAIN = {"temperature": 4.0, "humidity": 16.0, "pressure": 4.0}
"""By quantity: a change that matters."""
_SKEWED = {"wind_speed": (1, 0.35), "rain": (0.5, 0.3), "boundary_layer": (50, 1.0), "pm25": (5, 0.4)}
"""By quantity: what is added before the logarithm is taken, and a change of that which matters."""
_WIND = ((1, 0, 1.1), (1, 90, 1.1), (2, 0, 1.7), (2, 90, 1.7))
"""Waves of the wind's direction: turns, phase and a change that matters. Two turns can follow a street."""
_NAMES = [*_PLAIN, *_SKEWED]
SERIES = len(_NAMES) + len(_WIND)
_LEADING = SERIES - 2

_HOURS = np.arange(-BEHIND, AHEAD + 1)
_HORIZONS = np.arange(1, ALL_HORIZONS + 1)


def _floats(values: object) -> Floats:
    return np.array(values, np.float32)


def _around(hours: Tensor, before: float, after: float) -> Floats:
    """[hour, horizon]: a mean around each of `hours`, which fades by these half-lives."""
    distance = hours - _HOURS[:, None]
    weights = 0.5 ** np.minimum(np.abs(distance) / np.where(distance > 0, before, after).clip(0.01), 21)
    weights[weights < 1e-6] = 0
    return _floats(weights / weights.sum(axis=0))


_ORIGIN = np.zeros(ALL_HORIZONS)
_FILTERS = [
    *(_around(_HORIZONS, *half_lives) for half_lives in ((0, 0), (0, 4), (3, 0), (10, 0))),
    *(_around(_ORIGIN, *half_lives) for half_lives in ((1, 1), (10, 0))),
]
_PATHS = np.hstack(_FILTERS)
_NEAR = _around(_HORIZONS, 3, 1)
_SIZES = 1.3 * np.hstack([_NEAR, _around(_ORIGIN, 3, 1)])
_OWN_HOUR = _around(_HORIZONS, 1, 1)
_FILL = _floats(1 / ((_HOURS[:, None] - _HOURS) ** 2 + 1e-3))
_COVERED = _floats(np.abs(_HOURS[:, None] - _HORIZONS) <= 3)
_MEAN = np.full((len(_HOURS), 1), 1 / len(_HOURS), np.float32)

_ROWS = {name: np.array([row]) for row, name in enumerate(WEATHER)}
_PLAIN_ROWS, _SKEWED_ROWS = (np.concatenate([_ROWS[name] for name in names]) for names in (_PLAIN, _SKEWED))
_CENTRES = _floats([[1000 * (name == "pressure")] for name in _PLAIN])  # keeps float32's digits for changes
_ADDED = _floats([[added] for added, _ in _SKEWED.values()])
_TURNS, _PHASES = _floats(np.radians(_WIND)).T[:2, :, None]
_UNITS = _floats([[*_PLAIN.values(), *(unit for *_, unit in (*_SKEWED.values(), *_WIND))]]).T
# A source may give the pressure at the ground or at sea level, so that is only ever set against itself.
_REMEMBERED = _floats([[name != "pressure"] for name in _NAMES] + [[True]] * len(_WIND))
_REGIONAL = np.array([_NAMES.index("pm25")])
_ANY = np.ones((1, SERIES), np.float32)
_ZERO, _ONE = _floats(0), _floats(1)

MAIN = SERIES * len(_FILTERS) + 1
COLUMNS = MAIN + CONTEXT + NODES + (2 + MODULATIONS) * _LEADING
_NODES = random_nodes(MAIN)


class WeatherWeights(NamedTuple):
    """What a station has learned of the weather."""

    usual: Floats
    """[series, (sum, count)] of the means of recent forecasts."""
    correction: Correction


def with_weather(
    points: Tensor, situation: Tensor, origin: Tensor, weather: Tensor, weights: WeatherWeights
) -> tuple[Tensor, Tensor, Tensor]:
    """The results of `correct`, and what this forecast adds to `usual`.

    `weather` is [batch, quantity, hour], as in a `WeatherView`. Its gaps are filled from the hours nearby.
    """
    batch = points.shape[0]
    series = _series(weather)
    missing = np.isnan(series)
    known = np.where(missing, _ZERO, _ONE)
    series = np.where(missing, _ZERO, series) @ _FILL / (known @ _FILL + 1e-12)
    present = np.maximum.reduce(known, axis=2, keepdims=True)

    own = np.concatenate([series @ _MEAN, present], axis=2)
    usual = own + weights.usual
    anomalies = ((series - usual[:, :, :1] / (usual[:, :, 1:] + 1e-12)) / _UNITS * present).clip(-4, 4)

    regional, has_regional = (part.take(_REGIONAL, axis=1) for part in (series, present))
    disagreement = (regional @ _OWN_HOUR - np.log(points[:, 1:2] + _SKEWED["pm25"][0])) * has_regional
    leading = anomalies[:, :_LEADING]
    inputs = Inputs(
        main=np.concatenate([(anomalies @ _PATHS).reshape(batch, -1, ALL_HORIZONS), disagreement], axis=1),
        further=((np.abs(leading) - 0.8 * present[:, :_LEADING]) @ _SIZES).reshape(batch, -1, ALL_HORIZONS),
        modulated=leading @ _NEAR,
        reach=np.minimum(_ANY @ known @ _COVERED, 1),
    )
    return *correct(points, situation, origin, inputs, _NODES, weights.correction), own * _REMEMBERED


def _series(weather: Tensor) -> Tensor:
    """[batch, SERIES, hour]. A direction without a speed counts as a light wind."""
    speed, direction = (weather.take(_ROWS[name], axis=1) for name in ("wind_speed", "wind_direction"))
    wind = np.sin(direction * _TURNS + _PHASES) * np.sqrt(np.where(np.isnan(speed), 3, speed))
    plain, skewed = weather.take(_PLAIN_ROWS, axis=1) - _CENTRES, weather.take(_SKEWED_ROWS, axis=1) + _ADDED
    return np.concatenate([plain, np.log(skewed), wind], axis=1)

"""What a forecast sees: a pure function of the last 672 steps and the time.

PM2.5 is read as `z = ln(pm25 + offset)`, less its latest value. The offset follows the site's own level,
so a room at 1 µg/m³ and a city at 100 look alike, and what was learned on one carries over.

Everything here also runs on the symbols of `trace`, which is how an exported model gets its features.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgeagent.forecast.trace import Tensor
from edgeagent.readings import STEP_SECONDS
from edgeagent.series.ring import TAIL_COLUMNS, WINDOW

Floats = NDArray[np.float32]

PM25_FEATURES = 142
"""They come first, and are all that the factory model sees. The sub-hour features follow them."""

_DAYS = WINDOW // 24
_COVARIATE_STEPS = 336
_SKEWED = {"pm10", "pm1", "no2", "o3", "so2", "co", "co2", "rain"}


def _fading(steps: int, *half_lives: float) -> Floats:
    """[step, half-life]: exponentially weighted means."""
    weights = 0.5 ** (np.arange(steps)[::-1, None] / np.array(half_lives))
    return np.asarray(weights / weights.sum(axis=0), np.float32)


def _span(steps: int, newest: int, oldest: int) -> Floats:
    """[step, 1]: the plain mean of the steps from `oldest` to `newest` ago."""
    weights = np.zeros((steps, 1), np.float32)
    weights[steps - 1 - oldest : steps - newest] = 1 / (oldest - newest + 1)
    return weights


def _covariate_filters() -> Floats:
    """The level against the long run, changes over some lags, and two recent means against the long run."""
    n = _COVARIATE_STEPS
    long_run = _fading(n, 200)
    changes = [-_span(n, lag, lag) for lag in (1, 3, 6, 12, 24)]
    return np.hstack([-long_run, *changes, _fading(n, 8) - long_run, _span(n, 0, 23) - long_run])


def _calendar() -> Floats:
    """[hour of the week, feature]: harmonics of the day and of the week."""
    angles = 2 * np.pi * np.arange(168)[:, None] / 168 * np.array([7, 14, 1, 2, 6, 8])
    scales = np.array([0.4, 0.4, 0.15, 0.15, 0.1, 0.1])
    return np.asarray(np.hstack([np.sin(angles) * scales, np.cos(angles) * scales]), np.float32)


_LEVEL = _fading(WINDOW, 300)
_MEANS = np.hstack([_fading(WINDOW, 2, 6, 24, 96, 500), *(_span(WINDOW, d, d + 23) for d in (0, 24, 48))])
_SLOW = _fading(WINDOW, 12, 72, 400)
_VOLATILITY = _fading(WINDOW - 1, 3, 24, 300)
_LAGGED = _fading(WINDOW - 24, 24, 300)
_DAY_MEAN = np.full((24, 1), 1 / 24, np.float32)
_USUAL_DAY = _fading(_DAYS, 20).T
_SAME_WEEKDAY = np.asarray([np.arange(_DAYS) % 7 == 0], np.float32) / 4
_DAY_SHAPES = np.vstack([3 * _USUAL_DAY, 2 * _fading(_DAYS, 3).T, 1.5 * _SAME_WEEKDAY])
_TWO_HOURS = np.eye(12, dtype=np.float32).repeat(2, axis=0) / 2
_COVARIATE_FILTERS = _covariate_filters()
_COVARIATE_LONG_RUN = _fading(_COVARIATE_STEPS, 200)
_LAST_DAY = _span(_COVARIATE_STEPS, 0, 23)
_CALENDAR = _calendar()


class Features(NamedTuple):
    """A change `d` of z stands for `scale * exp(d) - offset` in µg/m³."""

    values: Tensor
    """[batch, feature]"""
    scale: Tensor
    """[batch, 1]: the latest PM2.5 plus the offset."""
    offset: Tensor
    """[batch, 1]"""


def pm25_features(pm25: Tensor) -> Features:
    """From [batch, WINDOW]. They need no time zone and no scale, so they carry over between sites."""
    batch = pm25.shape[0]
    level = np.log(pm25 + 0.3) @ _LEVEL
    offset = 0.5 * np.exp(level) + 0.2
    shifted = pm25 + offset
    scale = shifted[:, -1:]
    ratio = shifted / scale
    z = np.log(ratio)

    # The window ends at the origin, so hour j of each of its days is the hour of horizon j + 1.
    days = z.reshape(batch, _DAYS, 24)
    shape = np.tanh(days - days @ _DAY_MEAN)
    restless_hours = _USUAL_DAY @ np.abs(shape) @ _TWO_HOURS

    # How far the air moves in 1, 2, 5, 12 and 24 steps shows its noise, its memory and its daily cycle.
    change = np.abs(z[:, 1:] - z[:, :-1])
    later = z[:, 24:]
    moves = [np.abs(later - z[:, 24 - lag : -lag]) @ _LAGGED for lag in (2, 5, 12, 24)]
    moves += [change @ _VOLATILITY, (change * change) @ _VOLATILITY]

    # These two means lean towards the spikes and towards the floor.
    leaning = [ratio @ _SLOW, (1 / (ratio * ratio)) @ _SLOW]
    extremes = [
        extreme.reduce(z[:, -steps:], axis=1, keepdims=True)
        for steps in (6, 24, 168)
        for extreme in (np.minimum, np.maximum)
    ]
    parts = [
        z[:, -27:-1],
        z[:, -49:-47],
        z @ _MEANS,
        0.5 * np.log(np.concatenate([*leaning, *moves, scale / offset], axis=1) + 0.02),
        np.tanh(4 * z) @ _SLOW * 0.5,  # the rank of the latest value
        *extremes,
        np.minimum(100 * change, 1) @ _VOLATILITY - 1,  # the share of the window that is padding or gap
        0.2 * level - 0.6,
        (_DAY_SHAPES[:2] @ shape).reshape(batch, 48),
        (_DAY_SHAPES[2:] @ shape @ _TWO_HOURS).reshape(batch, 12),
        2 * restless_hours.reshape(batch, 12) - 0.4,
    ]
    return Features(_clip(np.concatenate(parts, axis=1)), scale, offset)


def features(window: Tensor, columns: Sequence[str], origin: Tensor) -> Features:
    """From [batch, column, WINDOW] and Unix seconds [batch]. A later column only appends features."""
    batch = window.shape[0]
    values, scale, offset = pm25_features(window[:, :1].reshape(batch, WINDOW))
    latest = window[:, :, -1:].reshape(batch, -1)
    tails = np.take(latest, np.array([columns.index(c) if c in columns else 0 for c in TAIL_COLUMNS]), axis=1)
    tails = np.where(np.greater(tails, -1), np.log((tails + offset) / scale), 0)  # NaN is absent
    hour = np.remainder(np.floor_divide(origin, np.int64(STEP_SECONDS)), np.int64(168))
    parts = [values, 4 * _clip(tails), np.take(_CALENDAR, hour, axis=0)]
    if series := _covariate_series(window[:, :, -_COVARIATE_STEPS:], columns):
        parts.append(_covariate_features(np.concatenate(series, axis=1)).reshape(batch, -1))
    return Features(np.concatenate(parts, axis=1), scale, offset)


def _covariate_series(window: Tensor, columns: Sequence[str]) -> list[Tensor]:
    series = []
    for position, name in enumerate(columns):
        if name.startswith("pm25"):
            continue
        column = window[:, position : position + 1]
        if name == "wind_direction":
            angle, speed = column * (np.pi / 180), 1
            if "wind_speed" in columns:
                at = columns.index("wind_speed")
                speed = np.where(np.greater(window[:, at : at + 1], 0), window[:, at : at + 1] + 0.2, 0.2)
            series += [speed * np.sin(angle), speed * np.cos(angle)]
        else:
            series.append(np.log(column + 3) if name in _SKEWED else column)
    return series


def _covariate_features(series: Tensor) -> Tensor:
    """In units of each series' own spread. One that is NaN, or has not moved for a day, gives zeros."""
    change = series - series[:, :, -1:]
    square = change * change
    filtered = change @ _COVARIATE_FILTERS
    mean = filtered[:, :, :1]
    spread = np.sqrt(np.abs(square @ _COVARIATE_LONG_RUN - mean * mean)) + 0.01
    alive = np.greater(square @ _LAST_DAY * spread, 1e-11)
    return np.where(alive, 0.35 * _clip(filtered / spread), 0)


def _clip(values: Tensor) -> Tensor:
    return np.minimum(np.maximum(values, -4), 4)

"""What a forecast sees: a pure function of the last 672 steps and the time.

PM2.5 is read as `z = ln(pm25 + offset)`, less its latest value. The offset follows the site's own level,
so a room at 1 µg/m³ and a city at 100 look alike, and what was learned on one carries over.

Everything here also runs on the symbols of `trace`, which is how an exported model gets its features.
On a single window each operation costs more than its arithmetic, so scales are folded into the matrices.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgeagent.forecast.trace import Tensor, rows_at
from edgeagent.readings import STEP_SECONDS
from edgeagent.series.ring import TAIL_COLUMNS, WINDOW

Floats = NDArray[np.float32]

PM25_FEATURES = 123
"""They come first, and are all that the factory model sees. The sub-hour features follow them."""

_DAYS = WINDOW // 24
_RECENT = 336
_GAIN = 0.4
_SKEWED = {"pm25", "pm10", "pm1", "no2", "o3", "so2", "co", "co2", "rain"}


def _fading(steps: int, *half_lives: float) -> Floats:
    """[step, half-life]: exponentially weighted means."""
    weights = 0.5 ** (np.arange(steps)[::-1, None] / np.array(half_lives))
    weights[weights < 1e-7] = 0  # denormal products are slow on many processors
    return np.asarray(weights / weights.sum(axis=0), np.float32)


def _span(steps: int, newest: int, oldest: int) -> Floats:
    """[step, 1]: the plain mean of the steps from `oldest` to `newest` ago."""
    weights = np.zeros((steps, 1), np.float32)
    weights[steps - 1 - oldest : steps - newest] = 1 / (oldest - newest + 1)
    return weights


def _covariate_filters() -> Floats:
    """The level against the long run, changes over some lags, and two recent means against the long run."""
    n = _RECENT
    long_run = _fading(n, 200)
    changes = [-_span(n, lag, lag) for lag in (1, 3, 6, 12, 24)]
    filters = np.hstack([-long_run, *changes, _fading(n, 8) - long_run, _span(n, 0, 23) - long_run])
    return np.asarray(_GAIN * filters, np.float32)


def _calendar() -> Floats:
    """[hour of the week, feature]: harmonics of the day and of the week."""
    angles = 2 * np.pi * np.arange(168)[:, None] / 168 * np.array([7, 14, 1, 2, 6, 8])
    scales = np.array([0.6, 0.6, 0.2, 0.2, 0.15, 0.15])
    return np.asarray(np.hstack([np.sin(angles) * scales, np.cos(angles) * scales]), np.float32)


_LEVEL = 0.65 * _fading(WINDOW, 300)
_MEANS = np.hstack([_fading(WINDOW, 2, 6, 24, 96, 500), *(_span(WINDOW, d, d + 23) for d in (0, 24, 48))])
_SLOW = _fading(WINDOW, 12, 72, 400)
_RANK = _SLOW / 2
_EARLIER = np.arange(WINDOW - _RECENT, WINDOW) - np.array([[1], [2], [5], [12], [24]])
_MOVES = _fading(_RECENT, 3, 24, 200)
_DAY_MEAN = np.full((24, 1), 1 / 24, np.float32)
_DAY_SHAPES = np.vstack([3 * _fading(_DAYS, 20).T, 2 * _fading(_DAYS, 3).T])
_USUAL_DAY = 2 * _fading(_DAYS, 20).T
_TWO_HOURS = np.eye(12, dtype=np.float32).repeat(2, axis=0) / 2
_COVARIATE_FILTERS = _covariate_filters()
_COVARIATE_SQUARES = np.hstack([_fading(_RECENT, 200), 1e7 * _span(_RECENT, 0, 23)])
_CALENDAR = _calendar()
_EAST_AND_NORTH = np.array([[0], [np.pi / 2]], np.float32)
_FIRST, _LAST = np.array(0), np.array(WINDOW - 1)
_HOUR, _WEEK = np.array(STEP_SECONDS), np.array(168)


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
    parts, scale, offset = _pm25_parts(pm25)
    return Features(np.concatenate(parts, axis=1).clip(-4, 4), scale, offset)


class Layout(NamedTuple):
    """Where a station's columns are. It is data, so that one graph serves every station."""

    tails: Tensor
    skewed: Tensor
    wind: Tensor
    covariates: Tensor
    """Positions among: the columns, the logarithms of the skewed ones, and the wind's east and north."""


@lru_cache(maxsize=256)
def layout_of(columns: tuple[str, ...]) -> Layout:
    """PM2.5 stands in for an absent column, and counts as the first covariate, so that no part is empty."""
    skewed = [name for name in columns if name in _SKEWED]
    east = len(columns) + len(skewed)
    covariates = []
    for position, name in enumerate(columns):
        if name == "wind_direction":
            covariates += [east, east + 1]
        elif name not in TAIL_COLUMNS:
            covariates.append(len(columns) + skewed.index(name) if name in skewed else position)
    tails, logs, wind = (
        np.array([columns.index(name) if name in columns else 0 for name in names])
        for names in (TAIL_COLUMNS, skewed, ["wind_direction"])
    )
    return Layout(tails, logs, wind, np.array(covariates))


def feature_count(columns: tuple[str, ...]) -> int:
    """The width of `features` for these columns."""
    per_covariate = _COVARIATE_FILTERS.shape[1]
    covariates = len(layout_of(columns).covariates)
    return int(PM25_FEATURES + len(TAIL_COLUMNS) + _CALENDAR.shape[1] + per_covariate * covariates)


def features(window: Tensor, origin: Tensor, layout: Layout) -> Features:
    """From [batch, column, WINDOW] and Unix seconds [batch]. A later column only appends features."""
    batch = window.shape[0]
    parts, scale, offset = _pm25_parts(window.take(_FIRST, axis=1))
    tails = window.take(_LAST, axis=2).take(layout.tails, axis=1)
    parts += [
        4 * np.log((tails + offset) / scale),
        rows_at(_CALENDAR, origin // _HOUR % _WEEK),
        _covariate_features(window[:, :, -_RECENT:], layout).reshape(batch, -1),
    ]
    return Features(np.concatenate(parts, axis=1).clip(-4, 4), scale, offset)


def without_absent(window: Tensor) -> Tensor:
    """Make each column that has a recent NaN a constant, the latest PM2.5, whose features are all zero."""
    absent = np.isnan(np.add.reduce(window[:, :, -_RECENT:], axis=2, keepdims=True))
    return np.where(absent, window[:, :1, -1:], window)


def _pm25_parts(pm25: Tensor) -> tuple[list[Tensor], Tensor, Tensor]:
    batch = pm25.shape[0]
    root = np.sqrt(np.abs(pm25)) @ _LEVEL
    offset = root * root + 0.3
    shifted = pm25 + offset
    scale = shifted[:, -1:]
    ratio = shifted / scale
    z = np.log(ratio)

    # The window ends at the origin, so hour j of each of its days is the hour of horizon j + 1.
    days = z.reshape(batch, _DAYS, 24)
    shape = np.tanh(days - days @ _DAY_MEAN)

    # How far the air moves in 1, 2, 5, 12 and 24 steps shows its noise, its memory and its daily cycle.
    moves = np.abs(z.take(_EARLIER, axis=1) - z[:, -_RECENT:].reshape(batch, 1, _RECENT))
    moving = np.minimum(100 * moves[:, :1], 1) @ _MOVES  # under 1 where the window is padding or gap

    sizes = [
        ratio @ _SLOW,  # leans towards the spikes
        np.reciprocal(ratio * ratio) @ _SLOW,  # leans towards the floor
        (moves @ _MOVES).reshape(batch, -1),
        moving.reshape(batch, -1),
        scale / offset,
        root,
    ]
    parts = [
        z[:, -27:-1],
        z @ _MEANS,
        0.5 * np.log(np.concatenate(sizes, axis=1) + 0.02),
        np.tanh(4 * z) @ _RANK,  # where the latest value ranks
        (_DAY_SHAPES @ shape).reshape(batch, -1),
        (_USUAL_DAY @ np.abs(shape)).reshape(batch, -1) @ _TWO_HOURS,  # the restless hours of the day
    ]
    return parts, scale, offset


def _covariate_features(window: Tensor, layout: Layout) -> Tensor:
    """In units of each series' own spread. One that has not moved for a day gives zeros."""
    logarithms = np.log(np.abs(window.take(layout.skewed, axis=1)) + 3)
    wind = np.sin(window.take(layout.wind, axis=1) * (np.pi / 180) + _EAST_AND_NORTH)
    series = np.concatenate([window, logarithms, wind], axis=1).take(layout.covariates, axis=1)
    change = series - series[:, :, -1:]
    filtered = change @ _COVARIATE_FILTERS
    squares = (change * change) @ _COVARIATE_SQUARES
    mean = filtered[:, :, :1] * (1 / _GAIN)
    spread = np.sqrt(np.abs(squares[:, :, :1] - mean * mean)) + 0.01
    return np.tanh(filtered / spread) * np.minimum(squares[:, :, 1:], 1)

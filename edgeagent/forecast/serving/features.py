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

from edgeagent.forecast.ring import TAIL_COLUMNS, WINDOW
from edgeagent.forecast.serving.trace import Tensor, rows_at
from edgeagent.readings import STEP_SECONDS

Floats = NDArray[np.float32]

PM25_FEATURES = 123
PRECEDENTS = WINDOW // 24 - 1
PAST = (0, -4, -9, -16)
"""The hours, counted from the origin, whose PM2.5 is set against their weather."""

_DAYS = WINDOW // 24
_RECENT = 336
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


def _past() -> Floats:
    """[step, mean]: means around the `PAST` hours, wider for the older ones, and the last step but one."""
    weights = 0.5 ** (np.abs(np.arange(-23, 1)[:, None] - [*PAST, -1]) / [0.5, 1, 2, 3, 0.1])
    weights[weights < 1e-3] = 0
    return np.asarray(weights / weights.sum(axis=0), np.float32)


def _covariate_filters() -> Floats:
    """The level against the long run, changes over some lags, and two recent means against the long run."""
    n = _RECENT
    changes = [-_span(n, lag, lag) for lag in (1, 3, 12)]
    filters = np.hstack([-_LONG_RUN, *changes, _fading(n, 8) - _LONG_RUN, _span(n, 0, 23) - _LONG_RUN])
    return np.asarray(0.45 * filters, np.float32)


def _harmonics(*per_week: int) -> Floats:
    """[hour of the week, (sines, cosines)]"""
    angles = 2 * np.pi * np.arange(168)[:, None] / 168 * np.array(per_week)
    return np.asarray(np.hstack([np.sin(angles), np.cos(angles)]), np.float32)


_LEVEL = 0.65 * _fading(WINDOW, 300)
_MEANS = np.hstack([_fading(WINDOW, 2, 6, 24, 96, 500), *(_span(WINDOW, d, d + 23) for d in (0, 24, 48))])
_PAST = _past()
_SLOW = _fading(WINDOW, 12, 72, 400)
_RANK = _SLOW / 2
_LAGS = (1, 2, 5, 12, 24)
_MOVES = _fading(_RECENT, 3, 24, 200)
_DAY_MEAN = np.full((24, 1), 1 / 24, np.float32)
_DAY_SHAPES = np.vstack([3 * _fading(_DAYS, 20).T, 2 * _fading(_DAYS, 3).T])
_USUAL_DAY = 2 * _fading(_DAYS, 20).T
_TWO_HOURS = np.eye(12, dtype=np.float32).repeat(2, axis=0) / 2
_MOVING = 100 * _MOVES
_TWO_DAYS = np.arange(PRECEDENTS)[:, None] + np.arange(2)
_LONG_RUN = _fading(_RECENT, 200)
_LAST_DAY = 1e7 * _span(_RECENT, 0, 23)
_COVARIATE_FILTERS = _covariate_filters()
# How fast the air returns to its means depends on the hour. So the day's harmonics come once as they are,
# and once times each of three means.
_DAILY = 0.6 * _harmonics(7, 14)
_CALENDAR = np.hstack([_DAILY, 0.2 * _harmonics(1, 2, 6, 8), _DAILY, _DAILY, _DAILY])
_TIMES_MEANS = np.pad(
    np.eye(_MEANS.shape[1], dtype=np.float32)[:, [1, 2, 4]].repeat(4, axis=1), ((0, 0), (12, 0))
)
_TIMES_ONE = 1 - _TIMES_MEANS.sum(axis=0)
_EAST_AND_NORTH = np.array([[0], [np.pi / 2]], np.float32)
_HOUR, _WEEK = np.array(STEP_SECONDS), np.array(168)


class Situation(NamedTuple):
    """Where PM2.5 stands, in parts of [batch, ..., 1]. A change `d` of z gives `scale * exp(d) - offset`."""

    scale: Tensor
    """The latest PM2.5 plus the offset."""
    offset: Tensor
    peak: Tensor
    """The highest hour."""
    means: Tensor
    """Of z, over hours to weeks."""
    past: Tensor
    """z around the `PAST` hours, and an hour before the origin."""

    def pack(self) -> Tensor:
        """As one array, which a stage can hand to the next."""
        return np.concatenate(self, axis=1)

    @classmethod
    def unpack(cls, packed: Tensor) -> "Situation":
        split = 3 + _MEANS.shape[1]
        return cls(packed[:, :1], packed[:, 1:2], packed[:, 2:3], packed[:, 3:split], packed[:, split:])

    def changes(self, points: Tensor) -> Tensor:
        """z, of [batch, row, horizon] in µg/m³."""
        return np.log((points + self.offset) / self.scale)


class Features(NamedTuple):
    """What PM2.5 alone shows."""

    values: Tensor
    """[batch, PM25_FEATURES]"""
    precedents: Tensor
    """[batch, PRECEDENTS, 48]: z over the 24 steps up to this hour on each past day, and the 24 after."""
    situation: Situation


def situation_of(pm25: Tensor) -> tuple[Situation, Tensor]:
    """From [batch, WINDOW], with its z."""
    root = np.sqrt(np.abs(pm25)) @ _LEVEL
    offset = root * root + 0.3
    scale = pm25[:, -1:] + offset
    z = np.log((pm25 + offset) / scale)
    parts = scale, offset, np.maximum.reduce(pm25, axis=1, keepdims=True), z @ _MEANS, z[:, -24:] @ _PAST
    return Situation._make(part.reshape(pm25.shape[0], -1, 1) for part in parts), z


def pm25_features(pm25: Tensor) -> Features:
    """From [batch, WINDOW]. They need no time zone and no scale, so they carry over between sites."""
    batch = pm25.shape[0]
    situation, z = situation_of(pm25)
    ratio = np.exp(z)

    # The window ends at the origin, so hour j of each of its days is the hour of horizon j + 1.
    days = z.reshape(batch, _DAYS, 24)
    shape = np.tanh(days - days @ _DAY_MEAN)

    # How far the air moves in 1, 2, 5, 12 and 24 steps shows its noise, its memory and its daily cycle.
    row = z.reshape(batch, 1, WINDOW)
    earlier = np.concatenate([row[:, :, -_RECENT - lag : -lag] for lag in _LAGS], axis=1)
    moves = np.abs(earlier - row[:, :, -_RECENT:])
    moving = np.minimum(moves[:, :1], 0.01) @ _MOVING  # under 1 where the window is padding or gap

    sizes = [
        ratio @ _SLOW,  # leans towards the spikes
        np.reciprocal(ratio * ratio) @ _SLOW,  # leans towards the floor
        (moves @ _MOVES).reshape(batch, -1),
        moving.reshape(batch, -1),
        (situation.scale / situation.offset).reshape(batch, 1),
        np.sqrt(situation.offset).reshape(batch, 1),
    ]
    parts = [
        z[:, -27:-1],
        situation.means.reshape(batch, -1),
        0.5 * np.log(np.concatenate(sizes, axis=1) + 0.02),
        np.tanh(4 * z) @ _RANK,  # where the latest value ranks
        (_DAY_SHAPES @ shape).reshape(batch, -1),
        (_USUAL_DAY @ np.abs(shape)).reshape(batch, -1) @ _TWO_HOURS,  # the restless hours of the day
    ]
    precedents = days.take(_TWO_DAYS, axis=1).reshape(batch, PRECEDENTS, 48)
    return Features(np.concatenate(parts, axis=1).clip(-4, 4), precedents, situation)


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


def site_feature_count(columns: tuple[str, ...]) -> int:
    """The joint width of `site_features` for these columns."""
    covariates = len(layout_of(columns).covariates)
    return int(len(TAIL_COLUMNS) + _CALENDAR.shape[1] + _COVARIATE_FILTERS.shape[1] * covariates)


def site_features(window: Tensor, origin: Tensor, layout: Layout, situation: Situation) -> tuple[Tensor, ...]:
    """What only a site's own learners can interpret: the hour's last minutes, the calendar, the covariates.

    From [batch, column, WINDOW] and Unix seconds [batch]. A later column only appends features.
    """
    batch = window.shape[0]
    tails, means = window[:, :, -1:].take(layout.tails, axis=1), situation.means.reshape(batch, -1)
    return (
        situation.changes(tails).reshape(batch, -1).clip(-1, 1),
        rows_at(_CALENDAR, hour_of_week(origin)) * (means @ _TIMES_MEANS + _TIMES_ONE),
        _covariate_features(window[:, :, -_RECENT:], layout).reshape(batch, -1),
    )


def hour_of_week(origin: Tensor) -> Tensor:
    """From Unix seconds, counted from an arbitrary hour."""
    return origin // _HOUR % _WEEK


def _covariate_features(window: Tensor, layout: Layout) -> Tensor:
    """In units of each series' own spread. One that has not moved for a day gives zeros."""
    logarithms = np.log(np.abs(window.take(layout.skewed, axis=1)) + 3)
    wind = np.sin(window.take(layout.wind, axis=1) * (np.pi / 180) + _EAST_AND_NORTH)
    series = np.concatenate([window, logarithms, wind], axis=1).take(layout.covariates, axis=1)
    change = series - series[:, :, -1:]
    squares, mean = change * change, change @ _LONG_RUN
    spread = np.sqrt((squares @ _LONG_RUN - mean * mean).clip(4e-4, np.inf))
    return np.tanh(change @ _COVARIATE_FILTERS / spread) * np.minimum(squares @ _LAST_DAY, 1)

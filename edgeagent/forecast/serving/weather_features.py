"""A weather forecast as the factory model sees it.

Each series is taken against its usual value of the last weeks. Air has a memory, so an hour is described by
the weather around it and by the weather that leads up to it. The same is given for some past hours, since
the air that was measured then shows what their weather did.
"""

from typing import NamedTuple

import numpy as np

from edgeagent.forecast.serving.features import PAST, Floats, hour_of_week
from edgeagent.forecast.serving.trace import Tensor, rows_at
from edgeagent.readings import ALL_HORIZONS
from edgeagent.sources.weather.issue import AHEAD, BEHIND, WEATHER

USUAL_HALF_LIFE_STEPS = 200

_PLAIN = {"temperature": 4.0, "humidity": 16.0, "pressure": 4.0}
"""By quantity: a change that matters."""
_SKEWED = {"wind_speed": (1, 0.35), "rain": (0.5, 0.3), "boundary_layer": (50, 1.0), "pm25": (5, 0.4)}
"""By quantity: what is added before the logarithm is taken, and a change of that which matters."""
_WIND = ((2, 0, 1.7), (2, 90, 1.7), (1, 0, 1.1), (1, 90, 1.1), (1, 0, 1), (1, 90, 1))
"""Waves of the wind's direction: turns, phase and a change that matters. Two turns can follow a street.
All but the last two, its bare east and north, grow with the speed."""
_NAMES = [*_PLAIN, *_SKEWED]
SERIES = len(_NAMES) + len(_WIND)
_SHARED = _NAMES.index("boundary_layer")
"""The series before this mean much the same everywhere. No training series has the next two, and what
a direction brings is a matter of the site."""

_FILTERS = ((0.7, 0.7), (0, 3), (2.5, 0), (7, 0), (30, 0))
"""Means around an hour: their half-lives before and after it."""
_SITE_FILTERS = (0, 4, 3)
_WEEKLY = (7, 14, 21, 1, 2, 6, 8)
"""The calendar's waves, in turns a week."""

PATHS = _SHARED * len(_FILTERS)
"""The features that come first: each shared series through each filter."""
UNIVERSAL = PATHS + 3 * len(_FILTERS) - 2 + _SHARED + 1
"""Those, the wind's bearing and the flags of what is present. They feed the encoder."""
_SITE_SERIES = SERIES - 2 - _SHARED
SITE_FEATURES = _SITE_SERIES * len(_SITE_FILTERS)
_CALENDAR_FROM = UNIVERSAL + SITE_FEATURES
FEATURES = _CALENDAR_FROM + 2 * len(_WEEKLY) + 1
SETTING = slice(_CALENDAR_FROM - 2, _CALENDAR_FROM + 2)
"""Among the features: where the wind has come from, and the time of day."""
LEADING = np.r_[2 : PATHS : len(_FILTERS), UNIVERSAL + np.array([0, 1, _SITE_SERIES - 2, _SITE_SERIES - 1])]
"""Among the features: one for each quantity, and two for the wind's direction."""

_VIEW = np.arange(-BEHIND, AHEAD + 1)
_HORIZONS = np.arange(1, ALL_HORIZONS + 1)


def _floats(values: object) -> Floats:
    return np.array(values, np.float32)


def _around(hours: Tensor, before: float, after: float) -> Floats:
    """[hour in view, hour]. None looks further back than it could from the origin."""
    distance = hours - _VIEW[:, None]
    weights = 0.5 ** np.minimum(np.abs(distance) / np.where(distance > 0, before, after).clip(0.01), 21)
    weights[(weights < 1e-3) | (distance > BEHIND)] = 0
    return _floats((weights / weights.sum(axis=0)).astype(np.float16))  # which halves the graph


class Hours(NamedTuple):
    """The hours to describe, counted from the origin, and their filters."""

    offsets: Tensor
    filters: Floats

    @classmethod
    def at(cls, *offsets: int) -> "Hours":
        return cls(np.array(offsets), np.hstack([_around(np.array(offsets), *each) for each in _FILTERS]))


EVERY_HOUR = Hours.at(*PAST, *_HORIZONS)

_FILL = _floats(1 / ((_VIEW[:, None] - _VIEW) ** 2 + 1e-3))
_COVERED = _floats(np.abs(_VIEW[:, None] - _HORIZONS) <= 3)
_MEAN = np.full((len(_VIEW), 1), 1 / len(_VIEW), np.float32)
_ROWS = {name: np.array([row]) for row, name in enumerate(WEATHER)}
_PLAIN_ROWS, _SKEWED_ROWS = (np.concatenate([_ROWS[name] for name in names]) for names in (_PLAIN, _SKEWED))
_CENTRES = _floats([[1000 * (name == "pressure")] for name in _PLAIN])  # keeps float32's digits for changes
_ADDED = _floats([[added] for added, _ in _SKEWED.values()])
_TURNS, _PHASES = _floats(np.radians(_WIND)).T[:2, :, None]
_UNITS = _floats([[*_PLAIN.values(), *(unit for *_, unit in (*_SKEWED.values(), *_WIND))]]).T
# A source may give the pressure at the ground or at sea level, so that is only ever set against itself.
_REMEMBERED = _floats([[name != "pressure"] for name in (*_NAMES, *_WIND, "the station's PM2.5")])
_REGIONAL = np.array([_NAMES.index("pm25")])
_FLAGGED = np.array([*range(_SHARED), SERIES - 1])
_SITE = np.array([row * len(_FILTERS) + each for each in _SITE_FILTERS for row in range(_SHARED, SERIES - 2)])
_ANGLES = 2 * np.pi * np.arange(168)[:, None] / 168 * np.repeat(_WEEKLY, 2)
_CALENDAR = _floats(np.c_[np.sin(_ANGLES + np.resize([0, np.pi / 2], _ANGLES.shape)), np.ones(168)])
_ZERO, _ONE, _WEEK = _floats(0), _floats(1), np.array(168)


class Series(NamedTuple):
    """A view of the weather, with its gaps filled from the hours nearby."""

    values: Tensor
    """[batch, SERIES, hour in view], 0 for a series that is absent."""
    present: Tensor
    """[batch, SERIES, 1]"""
    reach: Tensor
    """[batch, 1, horizon]: 1 within three hours of any weather, and else 0."""
    own: Tensor
    """[batch, (series..., the station's level), (mean, count)]"""

    def remembered(self) -> Tensor:
        """What it adds to the sums behind the usual values."""
        return self.own * _REMEMBERED

    def regional_over(self, medians: Tensor) -> Tensor:
        """[batch, 1, horizon]: how far a regional model's PM2.5 lies above these, as a logarithm."""
        model, present = (part.take(_REGIONAL, axis=1) for part in (self.values, self.present))
        return (model[:, :, BEHIND + 1 :] - np.log(medians + _SKEWED["pm25"][0])) * present

    def usual(self, sums: Tensor) -> Tensor:
        """[batch, (series..., the station's level), 1], given the sums of earlier views."""
        both = self.own + sums
        return both[:, :, :1] / (both[:, :, 1:] + 1e-12)


def series_of(weather: Tensor, level: Tensor) -> Series:
    """From [batch, quantity, hour] as in a `WeatherView`, and the station's own z as [batch, 1, 1]."""
    speed, direction = (weather.take(_ROWS[name], axis=1) for name in ("wind_speed", "wind_direction"))
    waves, strength = np.sin(direction * _TURNS + _PHASES), np.sqrt(np.where(np.isnan(speed), 3, speed))
    plain, skewed = weather.take(_PLAIN_ROWS, axis=1) - _CENTRES, weather.take(_SKEWED_ROWS, axis=1) + _ADDED
    values = np.concatenate([plain, np.log(skewed), waves[:, :-2] * strength, waves[:, -2:]], axis=1)

    missing = np.isnan(values)
    known = np.where(missing, _ZERO, _ONE)
    values = np.where(missing, _ZERO, values) @ _FILL / (known @ _FILL + 1e-12)
    present = np.maximum.reduce(known, axis=2, keepdims=True)
    reach = np.minimum(known.sum(axis=1, keepdims=True) @ _COVERED, 1)
    means = np.concatenate([values @ _MEAN, level], axis=1)
    counts = np.concatenate([present, np.maximum.reduce(present, axis=1, keepdims=True)], axis=1)
    return Series(values, present, reach, np.concatenate([means * counts, counts], axis=2))


def weather_features(series: Series, usual: Tensor, origin: Tensor, hours: Hours = EVERY_HOUR) -> Tensor:
    """[batch, hour, FEATURES], in sizes of about 1. `usual` is `Series.usual`, and `origin` Unix seconds."""
    batch, count, each = origin.shape[0], len(hours.offsets), len(_FILTERS)
    usual = usual[:, :SERIES] * series.present
    paths = (((series.values - usual) / _UNITS).clip(-4, 4) @ hours.filters).reshape(batch, -1, count)

    # What the wind's direction says at any site: how steady it is, how usual, and whether it has turned.
    turn = paths[:, -2 * each :].reshape(batch, 2, each, count)
    prevailing = usual[:, -2:].reshape(batch, 2, 1, 1)
    wind, blows = turn + prevailing, series.present[:, -1:]
    bearing = [
        2 * (wind * wind).sum(axis=1) - 1.2 * blows,
        2 * (turn * prevailing).sum(axis=1),
        (wind[:, :, :1] * wind[:, :, 2:]).sum(axis=1) - 0.5 * blows,
    ]
    flags = series.present.take(_FLAGGED, axis=1) * np.ones(count, np.float32)
    weather = np.concatenate([paths[:, :PATHS], *bearing, flags, paths.take(_SITE, axis=1)], axis=1)
    calendar = rows_at(_CALENDAR, (hour_of_week(origin).reshape(batch, 1) + hours.offsets % _WEEK) % _WEEK)
    return np.concatenate([weather.mT, calendar], axis=2)

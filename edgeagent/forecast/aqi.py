"""National air-quality indices, for PM2.5 alone: now, and at the forecast's peak.

| scale    | standard                       | average                 | index                 |
| us-epa   | US EPA AQI, from May 2024      | NowCast over 12 hours   | 0 up, past 500        |
| eu-eaqi  | European index, revised 2024   | the hour                | the band, from 1 to 6 |
| cn-hj633 | China's HJ 633-2026, real time | the hour                | 0 to 500              |
| in-naqi  | India's National AQI           | the mean of 24 hours    | 0 to 500              |

A new station shows an index at once, so an average takes whichever of its hours are known, provided
that one of the latest three is. That is short of the standards' completeness rules: NowCast asks for
two of the latest three hours, and India for 16 of the 24.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from edgeagent.forecast.bands import BANDS, TOPS, Scale
from edgeagent.readings import STEP_SECONDS, format_time

_Hours = NDArray[np.floating]


class Aqi(msgspec.Struct, frozen=True):
    """A station's index. `category` is that of `now`; `peak_time` starts the peak average's last hour."""

    scale: Scale
    now: int | None
    category: str | None
    peak: int | None
    peak_time: str | None
    chances: dict[str, float] | None = None
    """For each band but the first: the probability that some hour of the next 24 reaches it."""


class _Standard(NamedTuple):
    averages: Callable[[_Hours], _Hours]
    """From 24 past hours and those ahead, the average that ends now and at each hour ahead."""
    index_of: Callable[[float], int]
    band_tops: tuple[int, ...]
    """The highest index of each band but the worst."""


_AGES = np.arange(24)[:, None]
# Column k lists, newest first, the positions of the 24 hours that end k hours from now.
_WINDOWS = 23 + np.arange(25) - _AGES
_NOWCAST_WINDOWS = _WINDOWS[:12]
_NOWCAST_AGES = _AGES[:12].astype(float)
_TINY = 1e-12


def _hourly(hours: _Hours) -> _Hours:
    return hours[23:]


def _weighted_means(windows: _Hours, weights: _Hours) -> _Hours:
    total = np.add.reduce(np.fmax(windows, 0.0) * weights)
    means: _Hours = total / np.fmax(np.add.reduce(weights), _TINY)
    return means


def _daily_means(hours: _Hours) -> _Hours:
    windows = hours[_WINDOWS[:, : len(hours) - 23]]
    return _weighted_means(windows, np.isfinite(windows))


def _nowcasts(hours: _Hours) -> _Hours:
    windows = hours[_NOWCAST_WINDOWS[:, : len(hours) - 23]]
    decay = np.fmax(np.fmin.reduce(windows) / np.fmax.reduce(windows, initial=_TINY), 0.5)
    return _weighted_means(windows, decay**_NOWCAST_AGES * np.isfinite(windows))


def _interpolate(
    concentration: float, breakpoints: tuple[float, ...], indices: tuple[int, ...], gap: float
) -> float:
    """Follow a breakpoint table, and its last slope beyond it.

    In a table with a `gap`, each row starts that much above the last one's concentration, and one
    above its index.
    """
    row = bisect_left(breakpoints, concentration, 1, len(breakpoints) - 1)
    low, low_index = breakpoints[row - 1], indices[row - 1]
    if gap and row > 1:
        low, low_index = low + gap, low_index + 1
    return low_index + (indices[row] - low_index) * (concentration - low) / (breakpoints[row] - low)


def _us_index(concentration: float) -> int:
    truncated = math.floor(concentration * 10 + 1e-9) / 10
    breakpoints = (0, *TOPS["us-epa"]["pm25"], 325.4)
    return int(_interpolate(truncated, breakpoints, (0, 50, 100, 150, 200, 300, 500), 0.1) + 0.5)


def _european_index(concentration: float) -> int:
    return 1 + bisect_left(TOPS["eu-eaqi"]["pm25"], concentration)


def _chinese_index(concentration: float) -> int:
    breakpoints = (0, *TOPS["cn-hj633"]["pm25"], 350, 500)
    index = _interpolate(concentration, breakpoints, (0, 50, 100, 150, 200, 300, 400, 500), 0)
    return min(math.ceil(index - 1e-9), 500)


def _indian_index(concentration: float) -> int:
    # The standard leaves the worst band open. 380 continues the slope of the band before it.
    breakpoints = (0, *TOPS["in-naqi"]["pm25"], 380)
    index = _interpolate(int(concentration + 0.5), breakpoints, (0, 50, 100, 200, 300, 400, 500), 1)
    return min(int(index + 0.5), 500)


_STANDARDS: dict[Scale, _Standard] = {
    "us-epa": _Standard(_nowcasts, _us_index, (50, 100, 150, 200, 300)),
    "eu-eaqi": _Standard(_hourly, _european_index, (1, 2, 3, 4, 5)),
    "cn-hj633": _Standard(_hourly, _chinese_index, (50, 100, 150, 200, 300)),
    "in-naqi": _Standard(_daily_means, _indian_index, (50, 100, 200, 300, 400)),
}


def assess(
    scale: Scale, past: _Hours, ahead: _Hours, first_time: float, chances: Sequence[float] = ()
) -> Aqi:
    """Rate the air now, and at the worst hour ahead.

    `past` holds the last 24 hourly means, oldest first, with NaN for gaps. `ahead` holds the 0 to 24
    finite forecasts that follow, the first for the hour that starts at `first_time`, in Unix seconds.
    """
    standard = _STANDARDS[scale]
    # Rounding keeps arithmetic noise from moving a value off a breakpoint, or a flat forecast's peak.
    averages = np.rint(standard.averages(np.concatenate((past, ahead), dtype=float)) * 1e4)
    now = category = peak = peak_time = None
    if not (math.isnan(averages[0]) or all(map(math.isnan, past[-3:].tolist()))):
        now = standard.index_of(averages.item(0) / 1e4)
        category = BANDS[scale][bisect_left(standard.band_tops, now)].name
    if len(ahead):
        hour = int(averages[1:].argmax())
        peak = standard.index_of(averages.item(hour + 1) / 1e4)
        peak_time = format_time(first_time + hour * STEP_SECONDS)
    by_band = {band.name: round(chance, 3) for band, chance in zip(BANDS[scale][1:], chances, strict=False)}
    return Aqi(scale, now, category, peak, peak_time, by_band or None)

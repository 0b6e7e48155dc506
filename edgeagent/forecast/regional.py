"""Smoke or dust that the weather forecast's regional model announces.

A station's learners have never met such an event, and trust that model only as far as it has earned. So the
announcement is passed on as it is. The model is set against its own past, never against the sensor: one
that is always too high then announces nothing.
"""

from statistics import median_low
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgeagent.forecast.serving.features import Floats
from edgeagent.sources.weather.issue import BEHIND
from edgeagent.sources.weather.view import WeatherView

_DAYS = 14
_FAR_ABOVE = 2.0
_UNSETTLED_HOURS = 12
"""The latest hours may be the start of the event itself, which the sensor can meet later than the model."""
_PEAK_OVER_LOW = 2.0
"""Until a day of its past is known, the model's usual daily peak is taken to be this times its low hours."""
_REACH = 0.6
"""The share of an announced value that the interval's upper end reaches at least."""


class RegionalPast(NamedTuple):
    """What the model gave for the hours of the last two weeks."""

    last: int
    pm25: NDArray[np.float16]
    """[hour], up to the step `last`. NaN where it gave nothing."""


class Announcement(NamedTuple):
    pm25: Floats
    """[horizon]: the model's value where that is over the threshold and far above its usual, and else 0."""
    source: str

    def widened(self, points: Floats) -> Floats:
        """[(low, median, high), horizon], with room for what is announced."""
        return np.vstack((points[:2], np.maximum(points[2], _REACH * self.pm25)))


def remembered(past: RegionalPast | None, view: WeatherView | None, origin: int) -> RegionalPast | None:
    """The past up to `origin`, with what a view from there shows of it."""
    if view is None or np.isnan(view.of("pm25")).all():
        return past
    hours = np.full(24 * _DAYS, np.nan, np.float16)
    if past and origin >= past.last:
        kept = past.pm25[origin - past.last :]
        hours[: len(kept)] = kept
    shown = view.of("pm25")[: BEHIND + 1]
    np.copyto(hours[-len(shown) :], shown, where=~np.isnan(shown))
    return RegionalPast(origin, hours)


def announcement(
    past: RegionalPast | None, view: WeatherView | None, origin: int, threshold: float
) -> Announcement | None:
    if view is None or not (view.of("pm25")[BEHIND + 1 :] > threshold).any():
        return None
    past, model = remembered(past, view, origin), view.of("pm25")
    assert past is not None
    usual = _usual_peak(past.pm25[:-_UNSETTLED_HOURS]) or _PEAK_OVER_LOW * _low(model)
    ahead = model[BEHIND + 1 :]
    announced = ahead > max(threshold, _FAR_ABOVE * usual)
    return Announcement(np.where(announced, ahead, 0), view.source) if announced.any() else None


def _low(hours: Floats) -> float:
    """The first value stands for the air before an event that fills the rest of the view."""
    known = hours[~np.isnan(hours)]
    return min(known.item(0), float(np.quantile(known, 0.2)))


def _usual_peak(hours: NDArray[np.float16]) -> float | None:
    """The middle one of the days' peaks, so that the last event does not hide the next."""
    known = hours[~np.isnan(hours)][::-1].tolist()
    peaks = [max(known[first : first + 24]) for first in range(0, len(known) - 11, 24)]
    return median_low(peaks) if peaks else None

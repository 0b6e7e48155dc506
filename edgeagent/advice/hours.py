"""The hours to plan a day by: the cleanest two, and each calendar day's worst."""

import math
import time
from collections.abc import Iterable
from itertools import pairwise
from statistics import fmean

import msgspec
import numpy as np

from edgeagent.advice.levels import Bounds
from edgeagent.forecast.bands import band_of
from edgeagent.forecast.message import Forecast
from edgeagent.models.gram import Array
from edgeagent.readings import STEP_SECONDS

_DAY_SECONDS = 86_400
_MORNING, _EVENING = 7 * 3600, 21 * 3600
_AS_GOOD, _AS_GOOD_PM25 = 1.12, 1.0
"""Hours that were named stay so, until others are cleaner by more than this."""
_STANDS_OUT = Bounds(0.2, 0.12)
_STEADY = 1.25
"""A day's peak stays as it was given while the forecast's is within this factor of it."""
_PEAK_SHARPNESS = 3.8
"""It was fitted so that half of the days pass their peak."""
_LONGEST_DAY = 25


class Cleanest(msgspec.Struct, frozen=True):
    """Two hours, and the mean PM2.5 that is forecast for them."""

    start: str
    end: str
    pm25: float


class Daytime(Cleanest, frozen=True):
    """The cleanest two hours between 07:00 and 21:00."""

    stands_out: bool
    """They are clearly cleaner than the whole first day."""


class Day(msgspec.Struct, frozen=True):
    """The highest hourly PM2.5 of a local day, as measured or as expected."""

    peak: float
    category: str
    time: str
    """The start of that hour, or of the likeliest one."""


def cleanest(forecast: Forecast, passed: int = 0) -> Cleanest | None:
    """The best two consecutive hours of the first day, but for the hours that have `passed`."""
    means = _pair_means(forecast)
    first = min(range(passed, len(means)), key=means.__getitem__, default=None)
    return None if first is None else Cleanest(*_two_hours(forecast, first, means))


def cleanest_by_day(forecast: Forecast, before: Daytime | None) -> Daytime | None:
    daytime, means = daytime_hours(forecast), _pair_means(forecast)
    if not (firsts := [hour for hour in daytime if hour + 1 in daytime]):
        return None
    first, said = min(firsts, key=means.__getitem__), forecast.hour_of(before.start) if before else -1
    if said in firsts and means[said] <= _AS_GOOD * means[first] + _AS_GOOD_PM25:
        first = said
    gain = 1 - (means[first] + _AS_GOOD_PM25) / (fmean(means) + _AS_GOOD_PM25)
    stands_out = _STANDS_OUT.holds(gain, was=bool(before and before.stands_out))
    return Daytime(*_two_hours(forecast, first, means), stands_out)


def daytime_hours(forecast: Forecast) -> list[int]:
    """Those of the first day that lie wholly between 07:00 and 21:00."""
    starts = (_on_the_wall(forecast.start_of(hour)) % _DAY_SECONDS for hour in range(len(forecast.points)))
    return [hour for hour, start in enumerate(starts) if _MORNING <= start <= _EVENING - STEP_SECONDS]


def hours_of_day(forecast: Forecast, hour: int) -> list[int]:
    """The forecast's hours that start on the same local day as this one."""
    date = _date(forecast.start_of(hour))
    return [other for other in range(len(forecast.hours)) if _date(forecast.start_of(other)) == date]


def today_and_tomorrow(
    forecast: Forecast, before: Iterable[Day | None], *, clear: bool
) -> tuple[Day | None, Day | None]:
    """Today's peak counts the present and the hours that are over, so that it does not sink as they go by.

    Under a `clear` outlook no peak is forecast over the threshold: few of those that would be come true.
    """
    past = forecast.measured()[-_LONGEST_DAY:].tolist()
    today = _date(forecast.issued if forecast.provisional else forecast.start_of(0))
    dates = {hour: _date(forecast.start_of(hour)) for hour in range(-len(past), len(forecast.hourly_risk))}
    dates[0] = today
    said = {dates.get(forecast.hour_of(day.time)): day.peak for day in before if day}
    known = {hour: pm25 for hour, pm25 in enumerate(past, -len(past)) if not math.isnan(pm25)}
    known[0] = forecast.present["pm25"]
    points, most = forecast.hours, forecast.risk.threshold if clear else math.inf

    def day_of(date: int) -> Day | None:
        if not (ahead := [hour for hour, own in dates.items() if own == date and hour >= 0]):
            return None
        own = points[ahead[0] : ahead[-1] + 1]
        top = int(own[:, 1].argmax())
        expected, line = min(_expected_peak(own), most), own.item(top, 1)
        measured, hour = max(((known[at], at) for at in known if dates[at] == date), default=(0.0, 0))
        earlier = said.get(date, math.nan)
        if max(line, expected / _STEADY) <= earlier <= min(expected * _STEADY, most):
            expected = earlier
        peak, hour = max((round(measured, 1), hour), (round(expected, 1), ahead[top]))
        return Day(peak, band_of(peak, forecast.aqi.scale).name, forecast.time_of(hour))

    return day_of(today), day_of(today + 1)


def _expected_peak(points: Array) -> float:
    """The value that the highest of these hours passes half the time.

    It lies above the highest median, which four days in five pass: any of the hours may turn out high.
    """
    _, medians, highs = np.log1p(points.T)
    top, spread = medians.max().item(), (highs - medians).mean().item() / _PEAK_SHARPNESS + 0.001
    return math.expm1(top + spread * math.log(np.exp((medians - top) / spread).sum()))


def _pair_means(forecast: Forecast) -> list[float]:
    """By the first hour of the two."""
    return [(one + other) / 2 for one, other in pairwise(forecast.points[:, 1].tolist())]


def _two_hours(forecast: Forecast, first: int, means: list[float]) -> tuple[str, str, float]:
    return forecast.time_of(first), forecast.time_of(first + 2), round(means[first], 1)


def _on_the_wall(seconds: float) -> int:
    """Unix seconds as the local clock shows them."""
    return int(seconds) + time.localtime(seconds).tm_gmtoff


def _date(seconds: float) -> int:
    return _on_the_wall(seconds) // _DAY_SECONDS

"""The hours to plan a day by: the cleanest two, and each calendar day's worst."""

import math
from collections.abc import Iterable
from datetime import datetime, time, timedelta
from itertools import pairwise
from statistics import fmean

import msgspec
import numpy as np

from edgeagent.advice.levels import Bounds
from edgeagent.forecast.bands import TOPS, band_of
from edgeagent.forecast.message import Forecast
from edgeagent.models.gram import Array
from edgeagent.readings import HORIZONS, STEP_SECONDS

_MORNING, _EVENING = time(7), time(21)
_AS_GOOD, _AS_GOOD_PM25 = 1.12, 1.0
"""Hours that were named stay so, until others are cleaner by more than this."""
_STANDS_OUT = Bounds(0.2, 0.12)
_STEADY = 1.25
"""A day's peak stays as it was given while the forecast's is within this factor of it."""
_UNLIKELY = 0.4
_PEAK_SHARPNESS = 3.8
"""It was fitted so that half of the days pass their peak."""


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
    first = min(firsts, key=means.__getitem__)
    said = forecast.hour_of(before.start) if before else -1
    if said in firsts and means[said] <= _AS_GOOD * means[first] + _AS_GOOD_PM25:
        first = said
    gain = 1 - (means[first] + _AS_GOOD_PM25) / (fmean(means) + _AS_GOOD_PM25)
    stands_out = _STANDS_OUT.holds(gain, was=bool(before and before.stands_out))
    return Daytime(*_two_hours(forecast, first, means), stands_out)


def daytime_hours(forecast: Forecast) -> list[int]:
    """Those of the first day that lie wholly between 07:00 and 21:00."""
    hours: list[int] = []
    for day in (0, 1):
        morning, evening = (_hour_at(forecast, day, clock) for clock in (_MORNING, _EVENING))
        hours += range(max(math.ceil(morning), 0), min(math.floor(evening), len(forecast.points)))
    return hours


def hours_of_day(forecast: Forecast, day: int) -> range:
    """The hours that start today, or so many days later. Today's reach back, and hold the one now running."""
    first, end = (math.ceil(_hour_at(forecast, each, time())) for each in (day, day + 1))
    return range(first if day else min(first, 0), min(end, len(forecast.hourly_risk)))


def day_peak(
    forecast: Forecast,
    day: int,
    before: Iterable[Day | None],
    floors: Iterable[tuple[int, float]],
    *,
    clear: bool,
) -> Day | None:
    """Today's counts the present and the hours that are over, so that it does not sink as they go by.

    `floors` are hours, each with the least peak that the outlook's other claims leave to its day.
    """
    hours = hours_of_day(forecast, day)
    first = max(hours.start, 0)
    if not len(points := forecast.hours[first : hours.stop]):
        return None
    top = int(forecast.to_plan_by[first : hours.stop].argmax())
    least = max([points[:, 1].max().item(), *(floor for hour, floor in floors if hour in hours)])
    most = max(least, _ceiling(forecast, first + top, clear=clear))
    expected = min(max(_expected_peak(points), least), most)
    # The peak that was given before is kept while it is close enough.
    least, most = max(least, expected / _STEADY), min(expected * _STEADY, most)
    said = (each.peak for each in before if each and forecast.hour_of(each.time) in hours)
    peaks = [(next((peak for peak in said if least <= peak <= most), expected), first + top)]
    if day == 0:
        past = forecast.measured()[hours.start :].tolist() if hours.start else []
        peaks += [(pm25, hour) for hour, pm25 in enumerate(past, -len(past)) if not math.isnan(pm25)]
        peaks.append((forecast.present["pm25"], 0))
    peak, hour = max(peaks)
    return Day(round(peak, 1), band_of(peak, forecast.aqi.scale).name, forecast.time_of(hour))


def _ceiling(forecast: Forecast, hour: int, *, clear: bool) -> float:
    """The lowest limit that the level, or the calibrated chances, call unlikely to be passed then."""
    threshold, limits = forecast.risk.threshold, [math.inf]
    if hour < HORIZONS:
        chances = zip(TOPS[forecast.aqi.scale]["pm25"], (forecast.aqi.chances or {}).values(), strict=False)
        limits += [top for top, chance in chances if chance < _UNLIKELY]
    lowest = min(limits)
    # A band that begins just over the threshold leaves no room between the two.
    return min(lowest, threshold) if clear or lowest < 1.05 * threshold else lowest


def _expected_peak(points: Array) -> float:
    """The value that the highest of these hours passes half the time.

    It lies above the highest median, which four days in five pass: any of the hours may turn out high.
    """
    _, medians, highs = np.log1p(points.T)
    top = medians.max().item()
    spread = (highs - medians).mean().item() / _PEAK_SHARPNESS + 0.001
    return math.expm1(top + spread * math.log(np.exp((medians - top) / spread).sum()))


def _pair_means(forecast: Forecast) -> list[float]:
    """By the first hour of the two."""
    return [(one + other) / 2 for one, other in pairwise(forecast.to_plan_by[:HORIZONS].tolist())]


def _two_hours(forecast: Forecast, first: int, means: list[float]) -> tuple[str, str, float]:
    return forecast.time_of(first), forecast.time_of(first + 2), round(means[first], 1)


def _hour_at(forecast: Forecast, day: int, clock: time) -> float:
    """How many hours after the forecast's start the local clock shows this, today or so many days later."""
    today = datetime.fromtimestamp(forecast.issued if forecast.provisional else forecast.start_of(0))  # noqa: DTZ006
    then = datetime.combine(today + timedelta(days=day), clock)
    return (then.timestamp() - forecast.start_of(0)) / STEP_SECONDS

"""When bad air should ease or end. As in `ahead`, a promise stands until it has clearly become doubtful."""

import math

import msgspec
import numpy as np

from edgeagent.advice.ahead import Episode, peak_if_bad, rises_again
from edgeagent.advice.levels import Bounds
from edgeagent.forecast.message import Forecast
from edgeagent.forecast.risk import hourly_risk
from edgeagent.forecast.serving.features import Floats
from edgeagent.forecast.track_record import EASED
from edgeagent.readings import HORIZONS

_ENDS = Bounds(0.82, 0.72)
_EASES = Bounds(0.78, 0.74)
_SURE = 0.9
"""Relief is promised down to the lowest round value that has this probability."""
_FAR_ABOVE = Bounds(6.0, 3.0)
"""Of PM2.5 over the station's usual level of four weeks."""
_CLEANEST_USUAL = 2.0
_PEAK_OVER_USUAL = 4.0
"""Where every night is smoky the median is low, so the usual level is at least the usual peak over this."""


class Better(msgspec.Struct, frozen=True):
    """PM2.5 should be at most `below` in the hour from `time`."""

    time: str
    below: int
    returns: bool
    """The forecast rises above that again."""


def present_episode(forecast: Forecast, before: Episode | None, *, promising: bool) -> Episode:
    """The bad air that is here. It has an end only if `promising`, and one is sure enough within a day."""
    threshold, end = forecast.risk.threshold, None
    if promising:
        chances = _chances_under(forecast, threshold, forecast.factors.staying_bad)[:HORIZONS]
        promised = _standing(forecast, before.end if before else None, chances, _ENDS)
        end = promised or _first_run(chances, _ENDS).start
    peak = max(peak_if_bad(forecast, range(end or len(forecast.hours))), round(forecast.present["pm25"], 1))
    returns = bool(end and rises_again(forecast, end, threshold, was=bool(before and before.returns)))
    return Episode(forecast.time_of(0), forecast.time_of(end) if end else None, peak, 1.0, True, returns)


def better(forecast: Forecast, before: Better | None) -> Better | None:
    """The bottom of the next fall that is both deep and sure enough."""
    most = _round_below(EASED * min(forecast.present["pm25"], forecast.current or math.inf))
    if most < 1:
        return None

    def chances(limit: int) -> list[float]:
        return _chances_under(forecast, limit, forecast.factors.staying_high)

    def promise(hour: int, below: int) -> Better:
        returns = rises_again(forecast, hour, below, was=bool(before and before.returns))
        return Better(forecast.time_of(hour), below, returns)

    kept = min(before.below, most) if before else most
    if before and (hour := _standing(forecast, before.time, chances(kept), _EASES)):
        return promise(hour, kept)
    if not (run := _first_run(chances(most), _EASES)):
        return None
    hour = run.start + int(forecast.hours[run, 2].argmin())
    below = most
    while (lower := _round_below(below - 1)) >= 1 and chances(lower)[hour] >= _SURE:
        below = lower
    return promise(hour, below)


def far_above_usual(forecast: Forecast, *, was: bool) -> bool:
    """Whether the air is like nothing that the station has learned from, as in the smoke of a wildfire.

    The forecast then always leans back towards the usual, and mostly too soon.
    """
    past = forecast.measured()
    days = past[len(past) % 24 :].reshape(-1, 24)
    usual = max(_median(past) + _CLEANEST_USUAL, _median(np.fmax.reduce(days, axis=1)) / _PEAK_OVER_USUAL)
    return _FAR_ABOVE.holds(forecast.present["pm25"] / usual, was=was)


def _median(pm25: Floats) -> float:
    """Of those that were measured. Without any, nothing is far above it."""
    known = np.sort(pm25[~np.isnan(pm25)])
    return known.item(len(known) // 2) if len(known) else math.inf


def _chances_under(forecast: Forecast, limit: float, factor: float) -> list[float]:
    """For each hour: the probability that it is at or under the limit, by one of the station's `Factors`."""
    risks = hourly_risk(forecast.hours.T, limit)
    chances: list[float] = ((1 - risks) / (1 - risks + factor * risks)).tolist()
    return chances


def _standing(forecast: Forecast, time: str | None, chances: list[float], bounds: Bounds) -> int | None:
    """The hour that was promised, if it has not begun and is still sure enough."""
    hour = forecast.hour_of(time) if time else 0
    return hour if 0 < hour < len(chances) and chances[hour] >= bounds.off else None


def _first_run(chances: list[float], bounds: Bounds) -> range:
    """The first hours after the one now running that are sure enough. Without any, it is `range(0)`."""
    sure = [hour for hour, chance in enumerate(chances) if hour and chance >= bounds.on]
    run = [hour for place, hour in enumerate(sure) if hour == sure[0] + place]
    return range(run[0], run[-1] + 1) if run else range(0)


def _round_below(pm25: float) -> int:
    step = 1 if pm25 < 20 else 5 if pm25 < 100 else 10
    return int(pm25 // step * step)

"""What is said of the hours ahead: bad air, a worse band, relief, and what the regional model announces.

Each claim is made from one probability up, and then stands as it was made down to a lower one, so that its
words do not change with every forecast. `before` is always the claim of the last outlook.
"""

import math

import msgspec
import numpy as np

from edgeagent.advice.levels import Bounds
from edgeagent.forecast.bands import BANDS, TOPS, Band, band_named
from edgeagent.forecast.message import Forecast
from edgeagent.forecast.risk import hourly_risk
from edgeagent.forecast.serving.features import Floats
from edgeagent.forecast.stretches import chance_within, next_stretch
from edgeagent.forecast.track_record import EASED
from edgeagent.readings import HORIZONS

_LIKELY = Bounds(0.68, 0.56)
_IN_THE_LINE = Bounds(0.55, 0.5)
"""Of an hour's risk, which is a half where the median meets the limit."""
_LEAST_RISK = 0.3
"""Bad air is not called likely in hours with less."""
_AS_GOOD = 0.85
_WITHOUT_THE_LINE = Bounds(0.75, 0.62)
_TURNS, _STILL_TURNS = 0.8, 0.62
_TURNING_HOURS = (4, 8, 12, 16)
_ENDS = Bounds(0.82, 0.72)
_EASES = Bounds(0.78, 0.74)
_SURE = 0.9
"""Relief is promised down to the lowest round value that has this probability."""
_RETURNS = Bounds(1.0, 0.85)
"""Of the later hours' highest median, as a share of the limit."""
_FAR_ABOVE = Bounds(6.0, 3.0)
"""Of PM2.5 over the station's usual level of four weeks."""
_CLEANEST_USUAL = 2.0
_PEAK_OVER_USUAL = 4.0
"""Where every night is smoky the median is low, so the usual level is at least the usual peak over this."""


class Episode(msgspec.Struct, frozen=True):
    """A stretch of bad air, present or in sight."""

    start: str
    end: str | None
    """While the air is bad, an hour that should be under the threshold. None where none can be named."""
    peak: float
    """The highest hourly PM2.5 to expect if it does come."""
    probability: float
    """That some hour of it is over the threshold."""
    likely: bool = False
    returns: bool = False
    """The forecast has more bad air after its end."""


class Worse(msgspec.Struct, frozen=True):
    """Some hour from `start` up to `end` is likely to reach a band that is worse than the present one."""

    category: str
    start: str
    end: str
    probability: float


class Better(msgspec.Struct, frozen=True):
    """PM2.5 should be at most `below` in the hour from `time`."""

    time: str
    below: int
    returns: bool
    """The forecast rises above that again."""


class Regional(msgspec.Struct, frozen=True):
    """What the weather forecast's regional model announces. It is quoted, not vouched for."""

    start: str
    peak: float
    source: str


def coming_episode(forecast: Forecast, before: Episode | None) -> Episode:
    """The next stretch in which bad air is most to be expected."""
    risks, threshold = forecast.hourly_risk.tolist(), forecast.risk.threshold

    def chance(hours: range) -> float:
        return chance_within(risks, hours, forecast.risk.within_24 or 0.0, forecast.factors.onset)

    named = forecast.hours_of(before.start, before.end) if before else range(0)
    hours = next_stretch(risks, named)
    own, was = risks[hours.start : hours.stop], bool(before and before.likely)
    likely = min(own) >= _LEAST_RISK and _is_likely(chance(hours), own, was=was)
    # The ends of a stretch that is only possible are vague, and not worth new words.
    if (
        not likely
        and max(hours, key=risks.__getitem__) in named
        and chance(named) >= _AS_GOOD * chance(hours)
    ):
        hours = named
    return Episode(
        forecast.time_of(hours.start),
        forecast.time_of(hours.stop) if hours.stop < len(risks) else None,
        _peak_if_bad(forecast, hours),
        chance(hours),
        likely,
        _returns(forecast, hours.stop, threshold, was=bool(before and before.returns)),
    )


def present_episode(forecast: Forecast, before: Episode | None, *, promising: bool) -> Episode:
    """The bad air that is here. It has an end only if `promising`, and one is sure enough within a day."""
    threshold, end = forecast.risk.threshold, None
    if promising:
        chances = _chances_under(forecast, threshold, forecast.factors.staying_bad)[:HORIZONS]
        end = (
            _standing(forecast, before.end if before else None, chances, _ENDS)
            or _first_run(chances, _ENDS).start
        )
    peak = max(_peak_if_bad(forecast, range(end or len(forecast.hours))), round(forecast.present["pm25"], 1))
    returns = bool(end and _returns(forecast, end, threshold, was=bool(before and before.returns)))
    return Episode(forecast.time_of(0), forecast.time_of(end) if end else None, peak, 1.0, True, returns)


def worse(forecast: Forecast, present: Band, before: Worse | None) -> Worse | None:
    """The worst band above the present one that is likely within a day, and when the air turns so."""
    scale = forecast.aqi.scale
    for band in BANDS[scale][: present.rank : -1]:
        within_24 = (forecast.aqi.chances or {}).get(band.name, 0.0)
        if within_24 < _LIKELY.off:
            continue
        said = before if before and before.category == band.name else None
        risks = hourly_risk(forecast.hours.T, TOPS[scale]["pm25"][band.rank - 1]).tolist()
        hours = _turning(risks, within_24, forecast.hours_of(said.start, said.end) if said else range(0))
        chance = min(chance_within(risks, hours, within_24), within_24)
        if hours.start < HORIZONS and _is_likely(chance, risks[hours.start : hours.stop], was=bool(said)):
            return Worse(band.name, forecast.time_of(hours.start), forecast.time_of(hours.stop), chance)
    return None


def _turning(risks: list[float], within_24: float, named: range) -> range:
    """The hours that were `named`, or else from the next stretch's start until the turn is sure enough."""

    def holds(hours: range, least: float) -> bool:
        return bool(hours) and chance_within(risks, hours, within_24) >= least

    if holds(named, _STILL_TURNS) and max(risks[: named.start][:-1], default=0) < _IN_THE_LINE.on:
        return named
    stretch = next_stretch(risks)
    stops = {stretch.stop, *(min(stretch.start + length, len(risks)) for length in _TURNING_HOURS)}
    tried = (range(stretch.start, stop) for stop in sorted(stops))
    return next((hours for hours in tried if holds(hours, _TURNS)), stretch)


def better(forecast: Forecast, before: Better | None) -> Better | None:
    """The bottom of the next fall that is both deep and sure enough."""
    most = _round_below(EASED * min(forecast.present["pm25"], forecast.current or math.inf))
    if most < 1:
        return None

    def chances(limit: int) -> list[float]:
        return _chances_under(forecast, limit, forecast.factors.staying_high)

    def promise(hour: int, below: int) -> Better:
        returns = _returns(forecast, hour, below, was=bool(before and before.returns))
        return Better(forecast.time_of(hour), below, returns)

    kept = min(before.below, most) if before else most
    if before and (hour := _standing(forecast, before.time, chances(kept), _EASES)):
        return promise(hour, kept)
    if not (run := _first_run(chances(most), _EASES)):
        return None
    hour, below = run.start + int(forecast.hours[run, 2].argmin()), most
    while (lower := _round_below(below - 1)) >= 1 and chances(lower)[hour] >= _SURE:
        below = lower
    return promise(hour, below)


def floors(forecast: Forecast, episode: Episode | None, worse: Worse | None) -> list[tuple[int, float]]:
    """For what is called likely: its likeliest hour, and the PM2.5 that the peak of that day must show."""
    scale, stretches = forecast.aqi.scale, []
    if episode and episode.likely:
        stretches.append((forecast.hours_of(episode.start, episode.end), forecast.risk.threshold))
    if worse:
        top = TOPS[scale]["pm25"][band_named(worse.category, scale).rank - 1]
        stretches.append((forecast.hours_of(worse.start, worse.end), top))
    return [(hours[int(forecast.hours[hours, 1].argmax())], limit + 0.1) for hours, limit in stretches]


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


def regional(forecast: Forecast) -> Regional | None:
    if forecast.announcement is None:
        return None
    pm25, source = forecast.announcement
    return Regional(forecast.time_of(int(np.flatnonzero(pm25)[0])), round(pm25.max().item(), 1), source)


def _chances_under(forecast: Forecast, limit: float, factor: float) -> list[float]:
    """For each hour: the probability that it is at or under the limit, by one of the station's `Factors`."""
    risks = hourly_risk(forecast.hours.T, limit)
    chances: list[float] = ((1 - risks) / (1 - risks + factor * risks)).tolist()
    return chances


def _is_likely(chance: float, risks: list[float], *, was: bool) -> bool:
    """Hours that the chart's line leaves under the limit must make a stronger case together."""
    bounds = _LIKELY if _IN_THE_LINE.holds(max(risks), was=was) else _WITHOUT_THE_LINE
    return bounds.holds(chance, was=was)


def _returns(forecast: Forecast, hour: int, limit: float, *, was: bool) -> bool:
    return _RETURNS.holds(forecast.to_plan_by[hour + 1 :].max(initial=0) / limit, was=was)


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


def _peak_if_bad(forecast: Forecast, hours: range) -> float:
    # The middle of the outcomes above the threshold is the quantile 1 - risk / 2, and `high` is that at 0.9.
    _, medians, highs = forecast.hours[hours.start : hours.stop].T
    risks = forecast.hourly_risk[hours.start : hours.stop]
    if_bad = medians + (highs - medians) * np.minimum((1 - risks) / 0.8, 1)
    return round(float(if_bad.max(initial=forecast.risk.threshold)), 1)

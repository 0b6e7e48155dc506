"""What is said of the hours ahead: bad air, a worse band, and what the regional model announces.

Each claim is made from one probability up, and then stands as it was made down to a lower one, so that its
words do not change with every forecast. `before` is always the claim of the last outlook.
"""

from collections.abc import Callable

import msgspec
import numpy as np

from edgeagent.advice.levels import Bounds
from edgeagent.forecast.bands import BANDS, TOPS, Band, band_named
from edgeagent.forecast.message import Forecast
from edgeagent.forecast.risk import hourly_risk
from edgeagent.forecast.stretches import next_stretch, stretch_chances
from edgeagent.readings import HORIZONS

_LIKELY = Bounds(0.7, 0.6)
_LIKELY_WITH_LOW_MEDIANS = Bounds(0.78, 0.68)
"""The stricter bounds for hours whose medians all stay under the limit."""
_MEDIAN_IS_OVER = Bounds(0.55, 0.5)
"""Of an hour's risk, which is a half where the median meets the limit."""
_LEAST_RISK = 0.3
"""Bad air is not called likely in hours with less."""
_AS_GOOD, _SLACK_HOURS = 0.85, 6
"""Hours called possible are kept with this share of the best hours' chance, if at most this much longer."""
_TURNS, _STILL_TURNS = 0.8, 0.68
"""The chance that hours need to be named for a worse band, and to stay named."""
_TURNING_HOURS = (4, 8, 12, 16)
"""The lengths that are tried for the hours in which the air turns worse."""
_RETURNS = Bounds(1.0, 0.85)
"""Of the later hours' highest median, as a share of the limit."""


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


class Regional(msgspec.Struct, frozen=True):
    """What the weather forecast's regional model announces. It is quoted, not vouched for."""

    start: str
    peak: float
    source: str


def coming_episode(forecast: Forecast, before: Episode | None) -> Episode:
    """The next stretch in which bad air is most to be expected."""
    risks, threshold = forecast.hourly_risk.tolist(), forecast.risk.threshold
    chance = stretch_chances(risks, forecast.risk.within_24 or 0.0, forecast.factors.onset)
    named = forecast.hours_of(before.start, before.end) if before else range(0)
    hours = next_stretch(risks, named)
    own, was = risks[hours.start : hours.stop], bool(before and before.likely)
    likely = min(own) >= _LEAST_RISK and _is_likely(chance(hours), own, was=was)
    # The ends of a stretch that is only possible are vague, and not worth new words.
    still_fits = max(hours, key=risks.__getitem__) in named and len(named) <= len(hours) + _SLACK_HOURS
    if not likely and still_fits and chance(named) >= _AS_GOOD * chance(hours):
        hours = named
    return Episode(
        forecast.time_of(hours.start),
        forecast.time_of(hours.stop) if hours.stop < len(risks) else None,
        peak_if_bad(forecast, hours),
        chance(hours),
        likely,
        rises_again(forecast, hours.stop, threshold, was=bool(before and before.returns)),
    )


def worse(forecast: Forecast, present: Band, before: Worse | None) -> Worse | None:
    """The worst band above the present one that is likely within a day, and when the air turns so."""
    scale = forecast.aqi.scale
    for band in BANDS[scale][: present.rank : -1]:
        within_24 = (forecast.aqi.chances or {}).get(band.name, 0.0)
        if within_24 < _LIKELY.off:
            continue
        said = before if before and before.category == band.name else None
        risks = hourly_risk(forecast.hours.T, TOPS[scale]["pm25"][band.rank - 1]).tolist()
        chance_of = stretch_chances(risks, within_24)
        hours = _turning(risks, chance_of, forecast.hours_of(said.start, said.end) if said else range(0))
        chance = min(chance_of(hours), within_24)
        if _is_likely(chance, risks[hours.start : hours.stop], was=bool(said)):
            return Worse(band.name, forecast.time_of(hours.start), forecast.time_of(hours.stop), chance)
    return None


def _turning(risks: list[float], chance_of: Callable[[range], float], named: range) -> range:
    """The hours that were `named`, or else from the next stretch's start until the turn is sure enough."""
    comes_sooner = max(risks[: named.start][:-1], default=0) >= _MEDIAN_IS_OVER.on
    if named and chance_of(named) >= _STILL_TURNS and not comes_sooner:
        return named
    stretch = next_stretch(risks[:HORIZONS])
    stops = {stretch.stop, *(min(stretch.start + length, len(risks)) for length in _TURNING_HOURS)}
    tried = (range(stretch.start, stop) for stop in sorted(stops))
    return next((hours for hours in tried if chance_of(hours) >= _TURNS), stretch)


def floors(forecast: Forecast, episode: Episode | None, worse: Worse | None) -> list[tuple[int, float]]:
    """For what is called likely: its likeliest hour, and the PM2.5 that the peak of that day must show."""
    scale, stretches = forecast.aqi.scale, []
    if episode and episode.likely:
        stretches.append((forecast.hours_of(episode.start, episode.end), forecast.risk.threshold))
    if worse:
        top = TOPS[scale]["pm25"][band_named(worse.category, scale).rank - 1]
        stretches.append((forecast.hours_of(worse.start, worse.end), top))
    return [(hours[int(forecast.hours[hours, 1].argmax())], limit + 0.1) for hours, limit in stretches]


def regional(forecast: Forecast) -> Regional | None:
    if forecast.announcement is None:
        return None
    pm25, source = forecast.announcement
    return Regional(forecast.time_of(int(np.flatnonzero(pm25)[0])), round(pm25.max().item(), 1), source)


def _is_likely(chance: float, risks: list[float], *, was: bool) -> bool:
    """A claim that the chart's median does not show needs a higher chance."""
    bounds = _LIKELY if _MEDIAN_IS_OVER.holds(max(risks), was=was) else _LIKELY_WITH_LOW_MEDIANS
    return bounds.holds(chance, was=was)


def rises_again(forecast: Forecast, hour: int, limit: float, *, was: bool) -> bool:
    """Whether the forecast passes the limit after this hour."""
    return _RETURNS.holds(forecast.to_plan_by[hour + 1 :].max(initial=0) / limit, was=was)


def peak_if_bad(forecast: Forecast, hours: range) -> float:
    """The highest PM2.5 to expect in these hours, given that it does pass the threshold."""
    # The middle of the outcomes above the threshold is the quantile 1 - risk / 2, and `high` is that at 0.9.
    _, medians, highs = forecast.hours[hours.start : hours.stop].T
    risks = forecast.hourly_risk[hours.start : hours.stop]
    if_bad = medians + (highs - medians) * np.minimum((1 - risks) / 0.8, 1)
    return round(float(if_bad.max(initial=forecast.risk.threshold)), 1)

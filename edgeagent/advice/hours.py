"""The stretches of a forecast that matter: the next episode of bad air, and the cleanest two hours."""

from itertools import pairwise

import msgspec

from edgeagent.forecast.message import Forecast
from edgeagent.readings import format_time

_LIKELY = 0.5
_SHARE_OF_TOP = 0.6
_LULL_HOURS = 2
"""An episode goes on through a dip this short."""


class Episode(msgspec.Struct, frozen=True):
    """A stretch of bad air, present or in sight."""

    start: str
    end: str | None
    """None where it outlasts the forecast."""
    peak: float
    """The highest hourly PM2.5 to expect if it does come."""
    probability: float


class Cleanest(msgspec.Struct, frozen=True):
    """Two hours, and the mean PM2.5 that is forecast for them."""

    start: str
    end: str
    pm25: float


def next_episode(forecast: Forecast, chance: float, present: float | None = None) -> Episode:
    """The first run of hours in which bad air is likely, or else nearly as likely as in the worst hour.

    `present` is the PM2.5 of air that is bad already. Its episode starts with the hour now running.
    """
    risk = forecast.hourly_risk.tolist()
    least = min(_LIKELY, _SHARE_OF_TOP * max(risk)) if present is None else _LIKELY
    run = [] if present is None else [0]
    for hour, own in enumerate(risk):
        if own >= least and (not run or hour - run[-1] <= _LULL_HOURS + 1):
            run.append(hour)
    first, end = _span(forecast, run[0], run[-1] + 1)
    # The middle of the outcomes above the threshold is the quantile 1 - risk / 2, and `high` is that at 0.9.
    _, medians, highs = forecast.hours.T.tolist()
    if_bad = (medians[at] + (highs[at] - medians[at]) * min((1 - risk[at]) / 0.8, 1) for at in run)
    peak = round(max(*if_bad, forecast.risk.threshold, present or 0), 1)
    return Episode(first, end if run[-1] + 1 < len(risk) else None, peak, round(chance, 3))


def cleanest(forecast: Forecast, passed: int = 0) -> Cleanest | None:
    """The best two consecutive hours of the first day, but for the hours that have `passed`."""
    means = [(one + other) / 2 for one, other in pairwise(forecast.points[passed:, 1].tolist())]
    if not means:
        return None
    first = passed + means.index(min(means))
    return Cleanest(*_span(forecast, first, first + 2), round(min(means), 1))


def _span(forecast: Forecast, first: int, end: int) -> tuple[str, str]:
    return format_time(forecast.start_of(first)), format_time(forecast.start_of(end))

"""The stretches of a forecast that matter: the next episode of bad air, and the cleanest two hours."""

from itertools import pairwise
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from edgeagent.readings import HORIZONS, STEP_SECONDS, format_time

_LIKELY = 0.5
_SHARE_OF_TOP = 0.6
_LULL_HOURS = 2
"""An episode goes on through a dip this short."""


class Hours(NamedTuple):
    """A forecast of any length, from the hour now running on."""

    start: int
    """Unix seconds."""
    points: NDArray[np.float64]
    """[hour, (low, median, high)]"""
    risk: NDArray[np.float64]
    """[hour]: the probability of exceeding the threshold."""

    def time(self, hour: int) -> str:
        """When the hour with this index starts."""
        return format_time(self.start + hour * STEP_SECONDS)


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


def next_episode(hours: Hours, threshold: float, chance: float, present: float | None = None) -> Episode:
    """The first run of hours in which bad air is likely, or else nearly as likely as in the worst hour.

    `present` is the PM2.5 of air that is bad already. Its episode starts with the hour now running.
    """
    risk = hours.risk.tolist()
    least = min(_LIKELY, _SHARE_OF_TOP * max(risk)) if present is None else _LIKELY
    run = [] if present is None else [0]
    for hour, own in enumerate(risk):
        if own >= least and (not run or hour - run[-1] <= _LULL_HOURS + 1):
            run.append(hour)
    first, end = run[0], run[-1] + 1
    # The middle of the outcomes above the threshold is the quantile 1 - risk / 2, and `high` is that at 0.9.
    _, medians, highs = hours.points.T.tolist()
    if_bad = (medians[at] + (highs[at] - medians[at]) * min((1 - risk[at]) / 0.8, 1) for at in run)
    peak = round(max(*if_bad, threshold, present or 0), 1)
    return Episode(hours.time(first), hours.time(end) if end < len(risk) else None, peak, round(chance, 3))


def cleanest(start: int, medians: NDArray[np.float64]) -> Cleanest | None:
    """The best two consecutive hours within a day, from the medians of the hours from `start` on."""
    means = [(one + other) / 2 for one, other in pairwise(medians[:HORIZONS].tolist())]
    if not means:
        return None
    first = start + means.index(min(means)) * STEP_SECONDS
    return Cleanest(format_time(first), format_time(first + 2 * STEP_SECONDS), round(min(means), 1))

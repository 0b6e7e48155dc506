"""A station's hours beside its neighbours', and what a few days of them show."""

import math
import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edgeagent.remarks import Remark, remark

FLOOR = 3.0
"""Added before a logarithm, in µg/m³: sound sensors differ by this much in clean air."""

Day = dict[int, tuple[float, float]]
"""By step: the station's own PM2.5, and its neighbours'."""

_LEAST_MOVEMENT = 0.12


class Level(NamedTuple):
    """One day's medians, which an evening's bonfire does not move."""

    gap: float
    """The logarithm of the station's PM2.5 over its neighbours'."""
    air: float
    """The neighbours' PM2.5, with the floor."""


class Motion(NamedTuple):
    """How a station rose and fell over some days."""

    correlation: float
    """With its neighbours."""
    smoothness: float
    """Its correlation with its own hour before. Real air has much, and random numbers have none."""
    theirs: float
    """The deviation of the logarithm of the neighbours' PM2.5."""
    own: float


def consensus(own: float, others: Sequence[float], *, lenient: bool = False) -> float:
    """The median. Of two in the middle the nearer counts, so a station is off only where most say so.

    If `lenient`, the nearest of them all counts.
    """
    ordered = sorted(others)
    middle = ordered if lenient else (ordered[(len(ordered) - 1) // 2], ordered[len(ordered) // 2])
    return min(middle, key=lambda other: abs(math.log((other + FLOOR) / (own + FLOOR))))


def level_of(day: Day) -> Level:
    own, others = np.array(list(day.values())).T + FLOOR
    return Level(float(np.median(np.log(own / others))), float(np.median(others)))


def motion_of(days: Sequence[Day]) -> Motion | None:
    """None where the neighbours moved too little for a station to follow."""
    steps = np.array([index for day in days for index in day])
    own, others = np.log(np.array([pair for day in days for pair in day.values()]).T + FLOOR)
    theirs, swing = float(others.std()), float(own.std())
    if theirs < _LEAST_MOVEMENT:
        return None
    if swing < 0.1 * theirs:
        return Motion(0.0, 0.0, theirs, swing)
    changes = np.diff(own)[np.diff(steps) == 1]
    smoothness = 1 - np.mean(changes**2) / (2 * own.var()) if len(changes) else 1.0
    return Motion(float(np.corrcoef(own, others)[0, 1]), float(smoothness), theirs, swing)


def describe(days: Sequence[Day], *, follows: bool, since: float) -> Remark:
    """How the station disagrees."""
    own, others = np.array([pair for day in days for pair in day.values()]).T
    day = time.strftime("%Y-%m-%d", time.gmtime(since))
    low, typical, high = np.percentile(own, (10, 50, 90)).tolist()
    if not follows:
        is_flat = high - low <= max(FLOOR, 0.1 * typical)
        return remark("flat", pm25=round(typical), day=day) if is_flat else remark("astray", day=day)
    ratio, excess = max(typical, 0.01) / max(float(np.median(others)), 0.5), float(np.median(own - others))
    if ratio <= 1:
        return remark("below", percent=_rounded(100 * ratio), day=day)
    if np.median(abs(own - excess - others)) < np.median(abs(own - ratio * others)):
        return remark("above", excess=_rounded(excess), day=day)
    return remark("multiple", factor=round(ratio, 0 if ratio > 2.5 else 1), day=day)


def _rounded(value: float) -> int:
    return round(value) if value < 10 else 5 * round(value / 5)

"""A station's hours beside its neighbours', and what a few days of them show."""

import math
import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

FLOOR = 3.0
"""Added before a logarithm, in µg/m³: sound sensors differ by this much in clean air."""

Day = dict[int, tuple[float, float]]
"""By step: the station's own PM2.5, and its neighbours'."""

_LEAST_MOVEMENT = 0.12
_CHECK = "check its fan and its inlet"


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


def consensus(own: float, others: Sequence[float]) -> float:
    """The median. Of two in the middle the nearer counts, so a station is off only where most say so."""
    ordered = sorted(others)
    middle = ordered[(len(ordered) - 1) // 2], ordered[len(ordered) // 2]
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


def describe(days: Sequence[Day], *, follows: bool, since: float) -> str:
    """What is wrong, and what to do."""
    own, others = np.array([pair for day in days for pair in day.values()]).T
    date = time.gmtime(since)
    when = f"since {date.tm_mday} {time.strftime('%B', date)}"
    low, typical, high = np.percentile(own, (10, 50, 90))
    if not follows:
        if high - low <= max(FLOOR, 0.1 * typical):
            how = f"has stayed near {typical:.0f} µg/m³ {when}, whatever its neighbours read"
            return f"the sensor {how}: {_CHECK}"
        return f"the sensor has not followed its neighbours' ups and downs {when}: check or replace it"
    ratio, excess = max(typical, 0.01) / max(np.median(others), 0.5), np.median(own - others)
    if ratio > 1 and np.median(abs(own - excess - others)) < np.median(abs(own - ratio * others)):
        how = f"{_rounded(excess)} µg/m³ above"
    elif ratio > 1:
        how = f"{ratio:.0f} times" if ratio > 2.5 else f"{round(ratio, 1):g} times"
    else:
        how = f"{_rounded(100 * ratio)}% of"
    advice = "look for a source beside it, else clean or replace it" if ratio > 1 else _CHECK
    return f"the sensor has read about {how} its neighbours {when}: {advice}"


def _rounded(value: float) -> int:
    return round(value) if value < 10 else 5 * round(value / 5)

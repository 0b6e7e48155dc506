"""One station's sound hours in a period, and their figures."""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgeagent.readings import STEP_SECONDS
from edgeagent.reports.period.limits import LEAST_HOURS, LIMITS, Dust
from edgeagent.store.hours import Hour

Values = NDArray[np.float64]
"""One for each hour or day, with NaN where there is none."""
Read = Callable[[str, int, int], Iterable[Hour]]
"""A station's hours from one step up to another."""

_HINDSIGHT_STEPS = 14 * 24
"""A disagreement is found some days after it began, so the hours after a period can put its last in doubt."""


class Series(NamedTuple):
    pm25: Values
    pm10: Values
    faulty: NDArray[np.bool_]
    """The hours that were left out since the sensor was pinned or frozen."""
    doubted: NDArray[np.bool_]
    """Those left out since it disagreed with others."""


class Figures(NamedTuple):
    hours: int
    valid_days: int
    mean: float | None
    days_over: dict[str, int]
    """By the name of each limit that has a daily value."""


def series_of(read: Read, station: str, since: int, until: int) -> Series:
    size = until - since
    pm25, pm10 = [math.nan] * size, [math.nan] * size
    faulty, doubted = np.zeros(size, bool), np.zeros(size, bool)
    for hour in read(station, since, until + _HINDSIGHT_STEPS):
        at = hour.time // STEP_SECONDS - since
        if hour.doubted_since is not None:
            doubted[max(hour.doubted_since - since, 0) : at + 1] = True
        if at < size:
            pm25[at], pm10[at] = hour.values.get("pm25", math.nan), hour.values.get("pm10", math.nan)
            if hour.faulty:
                faulty[at] = True
    fine, coarse = np.where(faulty | doubted, np.nan, [pm25, pm10])
    return Series(fine, coarse, faulty, doubted & np.isfinite(pm25))


def mean_of(values: Values) -> float | None:
    known = values[np.isfinite(values)]
    return float(known.mean()) if len(known) else None


def means_by(groups: NDArray[np.int64], values: Values, least: int = 1, *, size: int = 0) -> Values:
    """Each group's mean, or NaN where it has fewer than `least` values. There are `size` groups or more."""
    counts = np.bincount(groups, np.isfinite(values), size)
    sums = np.bincount(groups, np.nan_to_num(values), size)
    return np.asarray(sums / np.where(counts >= least, counts, np.nan))


def daily(values: Values, edges: NDArray[np.int64]) -> Values:
    """The valid days' means."""
    return means_by(np.repeat(np.arange(len(edges) - 1), np.diff(edges)), values, LEAST_HOURS)


def figures_of(values: Values, edges: NDArray[np.int64], dust: Dust) -> Figures:
    days = daily(values, edges)
    over = {name: int((days > limit.day).sum()) for name, limit in LIMITS[dust].items() if limit.day}
    return Figures(int(np.isfinite(values).sum()), int(np.isfinite(days).sum()), mean_of(values), over)


def runs(marked: NDArray[np.bool_], bridged: int = 0) -> list[tuple[int, int]]:
    """The first index of each run, and the one after its last. Gaps up to `bridged` long do not end one."""
    found = np.flatnonzero(marked)
    parts = np.split(found, np.flatnonzero(np.diff(found) > bridged + 1) + 1)
    return [(int(part[0]), int(part[-1]) + 1) for part in parts if len(part)]

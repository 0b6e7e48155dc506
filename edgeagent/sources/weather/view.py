"""What was known of the weather when a step closed.

A view depends only on the issues made by then, and not on the order in which they came. That is what lets
the daemon, a restart and a backtest agree.
"""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterable, Mapping
from functools import reduce
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgeagent.readings import STEP_SECONDS
from edgeagent.sources.weather.issue import AHEAD, BEHIND, REACH, WEATHER, Issue, merged, overlay

HOURS = BEHIND + 1 + AHEAD
EVERY_STATION = ""
"""In place of a station's id."""

_issued = attrgetter("issued")


class WeatherView(NamedTuple):
    """For each hour and quantity, the newest value issued by the close of an origin step."""

    values: NDArray[np.float32]
    """[quantity, hour]: rows as in `WEATHER`, and `HOURS` columns with the origin at `BEHIND`.

    NaN where unknown. Stations share it, so it is read-only.
    """
    issued: int
    """When the newest issue was made, in Unix seconds."""
    source: str
    """That issue's."""

    def of(self, quantity: str) -> NDArray[np.float32]:
        """[hour]"""
        row: NDArray[np.float32] = self.values[list(WEATHER).index(quantity)]
        return row


class Viewer:
    """Makes views of issues that are kept elsewhere, and holds only their sum, in 8 kB.

    `between(after, until)` gives those issued in that span of Unix seconds, oldest first. While origins
    rise, each issue is asked for once.
    """

    def __init__(self, between: Callable[[float, float], Iterable[Issue]]) -> None:
        self._between = between
        self._first, self._until = 0, math.inf
        self._unseen = math.inf
        """When the oldest issue was made that has been added since."""
        self._grid = np.empty((len(WEATHER), 0), np.float32)
        self._newest = 0, ""

    def at(self, origin: int, until: float | None = None) -> WeatherView | None:
        """The view from step `origin`, or None if nothing was known of the hours after it.

        It has what was issued `until` then: by default, until the step closed.
        """
        first = origin - BEHIND
        until = (origin + 1) * STEP_SECONDS if until is None else until
        if (first, until) != (self._first, self._until) or self._unseen <= until:
            self._move(first, until)
        values = self._grid[:, :HOURS]
        return None if np.isnan(values[:, BEHIND + 1 :]).all() else WeatherView(values, *self._newest)

    def notice(self, issue: Issue) -> None:
        """Call this when an issue is added, since it may belong among those already seen."""
        self._unseen = min(self._unseen, issue.issued)

    def _move(self, first: int, until: float) -> None:
        grid = np.full((len(WEATHER), HOURS + REACH), np.nan, np.float32)
        after: float = (first - REACH) * STEP_SECONDS
        if self._first <= first and self._until <= until:
            kept = self._grid[:, first - self._first :]
            grid[:, : kept.shape[1]] = kept
            after = max(after, min(self._until, self._unseen - 1))
        for issue in self._between(after, until):
            overlay(grid, first, issue)
            self._newest = issue.issued, issue.source
        grid.flags.writeable = False
        self._first, self._until, self._unseen, self._grid = first, until, math.inf, grid


class Weather(Viewer):
    """Views of some issues in memory. Those of one time are parts of one, of which the later counts."""

    def __init__(self, issues: Iterable[Issue]) -> None:
        super().__init__(self._issued_between)
        by_time = groupby(sorted(issues, key=_issued), _issued)
        self.issues = [reduce(merged, parts) for _, parts in by_time]
        """Oldest first, one for each time of issue."""

    def _issued_between(self, after: float, until: float) -> list[Issue]:
        start, end = (bisect_right(self.issues, moment, key=_issued) for moment in (after, until))
        return self.issues[start:end]


class WeatherByStation(NamedTuple):
    """What a weather file or table holds."""

    issues: Mapping[str, list[Issue]]
    """By station id, or `EVERY_STATION`."""
    hindsight: bool
    """It did not say when its rows were issued, so each counts as known two days ahead."""
    notes: list[str]
    """For the user: what was used, and what was dropped and why."""

    def of(self, station: str) -> Weather | None:
        """The weather of the station with this id. Its own issues count over shared ones of the same time."""
        issues = [*self.issues.get(EVERY_STATION, ()), *self.issues.get(station, ())]
        return Weather(issues) if issues else None

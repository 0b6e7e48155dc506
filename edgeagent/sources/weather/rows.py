"""Rows of weather, from a file or from columns in memory, grouped into issues."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from edgeagent.ids import station_id
from edgeagent.readings import STEP_SECONDS, format_time
from edgeagent.sources.files.tables import say
from edgeagent.sources.files.tables.notes import OptionError
from edgeagent.sources.weather.issue import AHEAD, BEHIND, REACH, WEATHER, Issue, make_issue
from edgeagent.sources.weather.view import WeatherByStation

HINDSIGHT = "hindsight"
"""The source of rows that do not say when they were issued."""

_DAY = 24 * STEP_SECONDS


def weather_from_columns(
    time: ArrayLike,
    values: Mapping[str, ArrayLike],
    issued: ArrayLike | None = None,
    station: Sequence[str] | None = None,
    source: str = "table",
) -> WeatherByStation:
    """Group columns of one length. Times are Unix seconds, and values are by quantity, in its unit.

    NaN is missing, other names in `values` are ignored, and an empty station means all of them.
    Raises OptionError if no row is of use.
    """
    times = np.asarray(time, float)
    missing = np.full(len(times), math.nan)
    numbers = np.array([values.get(quantity, missing) for quantity in WEATHER], float)
    if issued is None:
        source, issue_times = HINDSIGHT, times // _DAY * _DAY - AHEAD * STEP_SECONDS
    else:
        issue_times = np.ceil(np.asarray(issued, float))
    names = [""] * len(times) if station is None else station
    ids = {name: name and station_id(name) for name in set(names)}
    groups: dict[tuple[str, float], list[int]] = {}
    for row in np.flatnonzero(np.isfinite(times + issue_times)).tolist():
        groups.setdefault((ids[names[row]], issue_times[row]), []).append(row)

    issues: dict[str, list[Issue]] = {}
    for (id, moment), rows in sorted(groups.items()):
        if issue := make_issue(moment, times[rows], numbers[:, rows], source):
            issues.setdefault(id, []).append(issue)
    if not issues:
        raise OptionError(say.NO_FORECAST(behind=BEHIND, reach=REACH, quantities=", ".join(WEATHER)))
    return WeatherByStation(issues, issued is None, _summary(issues, int(np.isfinite(numbers).sum())))


def _summary(by_station: Mapping[str, list[Issue]], given: int) -> list[str]:
    issues = [issue for own in by_station.values() for issue in own]
    counts = np.sum([np.isfinite(issue.values).sum(axis=1) for issue in issues], axis=0)
    first, last = min(issue.first for issue in issues), max(issue.end for issue in issues) - 1
    quantities = ", ".join(quantity for quantity, count in zip(WEATHER, counts, strict=True) if count)
    start, end = format_time(first * STEP_SECONDS), format_time(last * STEP_SECONDS)
    notes = [say.WEATHER(quantities=quantities, first=start, last=end)]
    if unused := given - int(counts.sum()):
        notes.append(say.WEATHER_LEFT_OUT(count=unused, behind=BEHIND, reach=REACH))
    return [note.sentence() for note in notes]

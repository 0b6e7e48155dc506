"""A station's past: any stretch of it for the API, and the day, week, month or year that its page shows."""

import io
import math
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgeagent.outlets.web.source import History
from edgeagent.outlets.web.visible import Visible
from edgeagent.readings import QUANTITIES, STEP_SECONDS, format_time
from edgeagent.reports.period.series import means_by
from edgeagent.steps import step_of
from edgeagent.store.hours import write_hours

SPAN_DAYS = {"day": 1, "week": 7, "month": 30, "year": 365}


class Past(NamedTuple):
    """PM2.5 by hour, or for a year by local day, with NaN where there is none."""

    span: str
    edges: NDArray[np.int64]
    """The start of each row, and the end of the last, in Unix seconds."""
    pm25: NDArray[np.float64]
    extremes: NDArray[np.float64] | None = None
    """[day, (lowest hour, highest hour)]"""


def as_csv(source: Visible, station: str, past: Past) -> str:
    """The rows that have a value. Hours are written as `edgeagent history` does, so that they read back."""
    if past.extremes is None:
        hours = source.hours(station, step_of(past.edges[0]), step_of(past.edges[-1]))
        pm25 = [
            hour._replace(values={"pm25": hour.values["pm25"]}) for hour in hours if "pm25" in hour.values
        ]
        final = any(hour.lacks_raw for hour in pm25)
        out = io.StringIO()
        write_hours(out, [station], lambda _: pm25, with_raw=final, named=False)
        return out.getvalue() if pm25 else "time,pm25\n"
    days = np.column_stack((past.edges[:-1], past.pm25, past.extremes))[np.isfinite(past.pm25)].tolist()
    rows = [f"{_day(start)},{mean:.2f},{low:.2f},{high:.2f}\n" for start, mean, low, high in days]
    return "".join(["date,pm25,lowest_hour,highest_hour\n", *rows])


def look_back(source: Visible, station: str, origin: int, span: str) -> Past:
    """Up to the last closed step, which starts at `origin`."""
    end = origin + STEP_SECONDS
    if span != "year":
        edges = np.arange(end - SPAN_DAYS[span] * 86_400, end + 1, STEP_SECONDS)
    else:
        days = [_day(origin) - timedelta(back) for back in reversed(range(SPAN_DAYS[span]))]
        edges = np.array([*(int(datetime.combine(day, time()).timestamp()) for day in days), end])
    times, values = source.history(station, math.ceil(edges[0] / STEP_SECONDS), step_of(end))
    hourly = np.round(values[:, list(QUANTITIES).index("pm25")].astype(float), 2)
    rows, size = np.searchsorted(edges, times, side="right") - 1, len(edges) - 1
    means = means_by(rows, hourly, size=size)
    extremes = np.full((2, size), np.nan)
    np.fmin.at(extremes[0], rows, hourly)
    np.fmax.at(extremes[1], rows, hourly)
    return Past(span, edges, means, extremes.T if span == "year" else None)


def as_data(history: History) -> Iterator[dict[str, Any]]:
    """Each step, with the quantities that it has. `pm25` is always there, and may be None."""
    measured = np.flatnonzero(np.isfinite(history.values).any(axis=0))
    names = [list(QUANTITIES)[column] for column in measured]
    rows = history.values[:, measured].astype(float).round(3)
    for start, row in zip(history.times, rows, strict=True):
        step: dict[str, Any] = {"time": format_time(int(start)), "pm25": None}
        for name, value in zip(names, row.tolist(), strict=True):
            if math.isfinite(value):
                step[name] = value
        yield step


def _day(seconds: float) -> date:
    return datetime.fromtimestamp(seconds).date()  # noqa: DTZ006

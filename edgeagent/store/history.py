"""A station's stored steps as people read them: corrected, within a span, by the hour or the day."""

import csv
import math
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from itertools import groupby
from statistics import fmean
from typing import IO, NamedTuple

from msgspec.structs import replace

from edgeagent.readings import QUANTITIES, STEP_SECONDS, UNMARKED, Marks, format_time
from edgeagent.sensors.files.clean_csv import guard_formula
from edgeagent.sensors.tables.headers import MARKS_HEADER, RAW_HEADER
from edgeagent.series.correction import Correction
from edgeagent.series.step import SETTLING_STEPS, Step, step_of
from edgeagent.store.reader import Reader


class Hour(NamedTuple):
    """The means of a step, or of a day's steps."""

    time: int
    """Its start, in Unix seconds."""
    values: dict[str, float]
    raw: float | None
    """The PM2.5 as measured, where that is known."""
    faulty: bool = False
    """Its PM2.5 came from a sensor at fault, and is left out."""
    hours: int | None = None
    """For a day, how many of its hours had PM2.5."""
    marks: Marks = UNMARKED

    @property
    def lacks_raw(self) -> bool:
        """Whether only a PM2.5 that may be corrected is known."""
        return self.raw is None and "pm25" in self.values


def bounds(start: str | None, end: str | None) -> tuple[int, int]:
    """The indices of the steps that begin at `start` or later, and before `end`. Raises ValueError.

    Each is an ISO date or time, local unless it gives a zone. A date as `end` counts whole.
    """
    since = _span("from", start)[0] if start else -sys.maxsize
    last, until = _span("to", end) if end else (sys.maxsize, sys.maxsize)
    if last < since and until <= since:
        raise ValueError("from is later than to: exchange them.")
    return since, until


def hour_of(step: Step, correct: Correction | None, *, growing: bool = False) -> Hour:
    """Without `correct`, the PM2.5 is as it was stored. With `growing`, readings may still come."""
    means = step.means()
    faulty = step.faulty and means.pop("pm25", None) is not None
    measured = means.get("pm25") if step.raw else None
    if measured is not None and correct:
        means["pm25"] = step.corrected(measured, correct)
    marks = UNMARKED if measured is None else step.marks
    if growing and step.detail is not None:
        marks = replace(marks, so_far=step.size())
    return Hour(step.index * STEP_SECONDS, means, measured, faulty, marks=marks)


def read_hours(store: Reader, station: str, since: int, until: int, *, raw: bool = False) -> Iterator[Hour]:
    """The steps within these `bounds`. With `raw`, nothing is corrected."""
    correct = None if raw else store.settings(station).correct
    status, settled = store.status(station), step_of(time.time()) - SETTLING_STEPS
    running = store.in_use() and status is not None and status.received_at is not None
    for step in store.steps(station, since, until):
        yield hour_of(step, correct, growing=running or step.index >= settled)


def daily(hours: Iterable[Hour]) -> Iterator[Hour]:
    """The means of each local day, in which every hour counts alike."""
    for day, group in groupby(hours, lambda hour: time.localtime(hour.time)[:3]):
        own, total = list(group), Step(0)
        for hour in own:
            total.add(hour.values, 0)
        count, raws = total.counts.get("pm25", 0), [hour.raw for hour in own if hour.raw is not None]
        raw = fmean(raws) if raws and len(raws) == count else None
        yield Hour(int(time.mktime((*day, 0, 0, 0, 0, 0, -1))), total.means(), raw, hours=count)


def write_hours(
    out: IO[str],
    stations: Sequence[str],
    hours_of: Callable[[str], Iterable[Hour]],
    *,
    with_raw: bool,
    named: bool = True,
) -> bool:
    """Write CSV that reads back to the same hours, and say whether any PM2.5 in it is corrected.

    Each station is read twice, so that none is held in memory.
    """
    present, days, corrected, marked = set[str](), False, False, False
    for station in stations:
        for hour in hours_of(station):
            present.update(hour.values)
            days = hour.hours is not None
            corrected |= hour.raw not in (None, hour.values.get("pm25"))
            marked |= hour.marks != UNMARKED
    columns = {
        "time": True,
        "station": named,
        **{quantity: quantity in present for quantity in QUANTITIES},
        RAW_HEADER: (with_raw or corrected) and "pm25" in present,
        "hours": days,
        MARKS_HEADER: marked,
    }
    header = [name for name, wanted in columns.items() if wanted]
    writer = csv.DictWriter(out, header, extrasaction="ignore", lineterminator="\n")
    writer.writeheader()
    for station in stations:
        for hour in hours_of(station):
            if hour.values:
                numbers = hour.values | {RAW_HEADER: hour.raw, "hours": hour.hours}
                cells = {name: f"{number:.10g}" for name, number in numbers.items() if number is not None}
                start = _local(hour.time) if days else format_time(hour.time)
                texts = {"time": start, "station": guard_formula(station), MARKS_HEADER: str(hour.marks)}
                writer.writerow(cells | texts)
    return corrected


def _local(seconds: int) -> str:
    return datetime.fromtimestamp(seconds).astimezone().isoformat().replace("+00:00", "Z")


def _span(name: str, text: str) -> tuple[int, int]:
    """The first step from a date's start, and from its end. A time has no length."""
    try:
        # A query turns the + of an offset into a space.
        moment = datetime.fromisoformat(text[:11] + text[11:].replace(" ", "+"))
        end = moment + timedelta(days=len(text) <= len("2026-03-04"))
        return math.ceil(moment.timestamp() / STEP_SECONDS), math.ceil(end.timestamp() / STEP_SECONDS)
    except (ValueError, OverflowError):
        raise ValueError(f"{name} must be a date or a time, such as 2026-03-04T10:00:00Z.") from None

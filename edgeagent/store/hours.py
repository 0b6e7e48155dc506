"""A step as people read it, and the CSV of such hours that `import` reads back."""

import csv
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import IO, NamedTuple

from msgspec.structs import replace

from edgeagent.correction import Correction
from edgeagent.readings import QUANTITIES, STEP_SECONDS, UNMARKED, Marks, format_time
from edgeagent.sources.files.clean_csv import guard_formula
from edgeagent.sources.files.tables.headers import MARKS_HEADER, RAW_HEADER
from edgeagent.steps import Step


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
    doubted_since: int | None = None
    """As in `Step`."""

    @property
    def lacks_raw(self) -> bool:
        """Whether only a PM2.5 that may be corrected is known."""
        return self.raw is None and "pm25" in self.values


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
    return Hour(step.index * STEP_SECONDS, means, measured, faulty, None, marks, step.doubted_since)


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

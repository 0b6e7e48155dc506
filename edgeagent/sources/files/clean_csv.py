"""Readings as clean CSV, which reads back to the same readings."""

import csv
import heapq
import re
from collections.abc import Collection, Sequence
from functools import lru_cache
from itertools import chain
from operator import attrgetter
from typing import IO

from edgeagent.readings import QUANTITIES, UNMARKED, Reading, format_time
from edgeagent.sources.files.tables.headers import MARKS_HEADER, RAW_HEADER

_REMEMBERED = 16_384
# A name that already looks guarded is guarded again, so that undoing it is never a guess.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def guard_formula(name: str) -> str:
    """Put an apostrophe before a name that a spreadsheet would run as a formula."""
    return f"'{name}" if _FORMULA.match(name) else name


def unguard_formula(cell: str) -> str:
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell


def write_readings(stations: Collection[Sequence[Reading]], out: IO[str]) -> None:
    """Write `time,station,` and the quantities present, a row for each reading. Stations are merged by time.

    If any reading is corrected, `pm25_raw` holds the PM2.5 of the uncorrected ones. If any has marks, they
    are in a last column.
    """
    present: set[str] = set()
    corrected = marked = False
    for reading in chain.from_iterable(stations):
        present.update(reading.values)
        corrected |= reading.corrected
        marked |= reading.marks != UNMARKED
    quantities = [quantity for quantity in QUANTITIES if quantity in present]
    name, number = lru_cache(_REMEMBERED)(guard_formula), lru_cache(_REMEMBERED)(_number)
    writer = csv.writer(out, lineterminator="\n")
    header = ["time", "station", *quantities]
    if corrected:
        header.append(RAW_HEADER)
    if marked:
        header.append(MARKS_HEADER)
    writer.writerow(header)
    for reading in heapq.merge(*stations, key=attrgetter("time")):
        values = map(number, map(reading.values.get, quantities))
        row = [format_time(reading.time), name(reading.station), *values]
        if corrected:
            row.append("" if reading.corrected else number(reading.values.get("pm25")))
        if marked:
            row.append(str(reading.marks))
        writer.writerow(row)


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:.10g}"

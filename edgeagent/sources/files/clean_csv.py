"""Readings as clean CSV, which reads back to the same readings."""

import csv
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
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


def write_readings(readings: Sequence[Reading], out: IO[str]) -> None:
    """Write `time,station,` and the quantities present, one row for each reading, in the order given.

    If any reading is corrected, a further column has the PM2.5 of the others. A last one has any marks.
    """
    present = {quantity for reading in readings for quantity in reading.values}
    quantities = [quantity for quantity in QUANTITIES if quantity in present]
    writer = csv.writer(out, lineterminator="\n")
    header, rows = ["time", "station", *quantities], _rows(readings, quantities)
    if "pm25" in present and any(reading.corrected for reading in readings):
        raw = (None if reading.corrected else reading.values.get("pm25") for reading in readings)
        header.append(RAW_HEADER)
        rows = ((*row, _number(value)) for row, value in zip(rows, raw, strict=True))
    if any(reading.marks != UNMARKED for reading in readings):
        header.append(MARKS_HEADER)
        rows = ((*row, str(reading.marks)) for row, reading in zip(rows, readings, strict=True))
    writer.writerow(header)
    writer.writerows(rows)


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:.10g}"


def _rows(readings: Iterable[Reading], quantities: list[str]) -> Iterable[tuple[str, ...]]:
    name = lru_cache(_REMEMBERED)(guard_formula)
    number = lru_cache(_REMEMBERED)(_number)
    for reading in readings:
        time = "" if reading.time is None else format_time(reading.time)
        yield time, name(reading.station or ""), *map(number, map(reading.values.get, quantities))

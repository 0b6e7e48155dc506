"""A weather file, read with the same tolerance as a file of readings."""

import copy
import math
import os
import re
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray

from edgeagent.errors import EdgeagentError, UsageError
from edgeagent.sources.files import FileOptions
from edgeagent.sources.files.stations import usual_names
from edgeagent.sources.files.tables.columns import Allowance, Table
from edgeagent.sources.files.tables.headers import Layout
from edgeagent.sources.files.tables.notes import Notes, listed
from edgeagent.sources.files.tables.numbers import decimal_mark, read_values
from edgeagent.sources.files.tables.splitting import read_tables
from edgeagent.sources.files.tables.times import Times
from edgeagent.sources.weather.issue import WEATHER
from edgeagent.sources.weather.rows import weather_from_columns
from edgeagent.sources.weather.view import WeatherByStation

_ADVICE = f"A weather file has the columns issued, time and any of {', '.join(WEATHER)}"
# A file of readings is mended with options that a weather file does not take.
_OTHER_ADVICE = re.compile(r"(; name the|\. Write times|; choose one|, which --unit).*")

_Column = NDArray[np.float64]


def read_weather(path: str | os.PathLike[str], options: FileOptions) -> WeatherByStation:
    """Read CSV with `time`, some quantities and, optionally, `issued` and `station`.

    The options' zone, date order, decimal mark and encoding apply. Their columns and units describe the
    readings, and do not. Raises EdgeagentError.
    """
    options, notes = msgspec.structs.replace(options, columns={}, units={}, station=None), Notes()
    try:
        read = weather_from_tables(
            read_tables(Path(path), options, Allowance(), notes), options, notes, "file"
        )
    except EdgeagentError as error:
        cause = _OTHER_ADVICE.sub("", str(error)).replace("a PM2.5 column", "a quantity")
        raise type(error)(f"{path}: {cause}. {_ADVICE}") from error
    return read._replace(notes=[f"{Path(path).name}: {line}" for line in notes.lines()] + read.notes)


def weather_from_tables(
    tables: Sequence[Table], options: FileOptions, notes: Notes, source: str
) -> WeatherByStation:
    """From cells of text. Raises EdgeagentError."""
    parts = [_columns(table, options, notes) for table in tables]
    columns = {
        name: np.concatenate([part.get(name, part["time"] * math.nan) for part in parts])
        for name in {name for part in parts for name in part}
    }
    stations = [name for table in tables for name in _stations(table)]
    return weather_from_columns(columns.get("time", ()), columns, columns.get("issued"), stations, source)


def _stations(table: Table) -> list[str]:
    at = next(iter(table.layout.places), None)
    return [""] * len(table.lines) if at is None else usual_names(table.columns[at])


def _columns(table: Table, options: FileOptions, notes: Notes) -> dict[str, _Column]:
    layout, issued = table.layout, table.layout.issued
    columns = {"time": _times(table, [at for at in layout.times if at != issued], issued, options, notes)}
    if issued is not None:
        columns["issued"] = _times(table, [issued], None, options, notes)
    found = _quantities(layout)
    mark = {"point": ".", "comma": ",", None: None}[options.decimal]
    mark = mark or decimal_mark({cell for at, _ in found.values() for cell in table.columns[at]})
    if mark is None and table.delimiter == ",":
        mark = "."
    for quantity, (at, unit) in found.items():
        cells = table.columns[at]
        read = read_values(cells, quantity, table.unit_of(at, quantity, unit), mark)
        columns[quantity] = read.values
        for row in np.flatnonzero(np.isnan(read.values)).tolist() if read.causes else ():
            if cause := read.causes.get(cells[row]):
                notes.drop(1, f"{quantity} value", cause, table.lines[row], cells[row])
    timing = (issued, *layout.times, *layout.time_parts, *layout.minutes, layout.zone, layout.half_day)
    used = {*timing, *layout.places[:1], *(at for at, _ in found.values())}
    if unused := listed(cell for at, cell in enumerate(layout.header) if at not in used):
        notes.remark(f"not used: {unused}")
    return columns


def _quantities(layout: Layout) -> dict[str, tuple[int, str | None]]:
    """Each quantity's column and unit."""
    best_last = sorted(layout.measures.items(), key=lambda item: (item[1].rank, item[0]), reverse=True)
    found = {meaning.quantity: (at, meaning.unit) for at, meaning in best_last if meaning.quantity in WEATHER}
    if layout.boundary_layer is not None:
        found["boundary_layer"] = layout.boundary_layer, None
    if not found:
        raise UsageError(f"no weather among {listed(layout.header)}")
    return found


def _times(
    table: Table, columns: list[int], issued: int | None, options: FileOptions, notes: Notes
) -> _Column:
    """Each row's time by these columns, or NaN. An hour that the clock repeats is placed within its issue."""
    if not columns and not table.layout.time_parts:
        raise UsageError(f"no time column among {listed(table.layout.header)}")
    narrowed = copy.copy(table)
    narrowed.layout = table.layout._replace(times=columns)
    times = Times(narrowed, options, notes)
    seconds = np.full(len(table.lines), math.nan)
    issues: dict[str, list[int]] = {}
    for row in times.rows.tolist():
        issues.setdefault("" if issued is None else table.columns[issued][row], []).append(row)
    for rows in issues.values():
        seconds[rows] = times.of(np.array(rows), (columns or table.layout.time_parts)[0])
    return seconds

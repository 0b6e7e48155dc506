"""A weather file, read with the same tolerance as a file of readings."""

import math
import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import msgspec
import numpy as np

from edgeagent.errors import EdgeagentError, UsageError
from edgeagent.sources.files import FileOptions
from edgeagent.sources.files.stations import clean_name, slips
from edgeagent.sources.files.tables import say
from edgeagent.sources.files.tables.columns import Allowance, Table
from edgeagent.sources.files.tables.containers import files_in
from edgeagent.sources.files.tables.headers import Layout
from edgeagent.sources.files.tables.notes import FileError, Notes, OptionError
from edgeagent.sources.files.tables.numbers import Numbers, Values
from edgeagent.sources.files.tables.splitting import read_tables
from edgeagent.sources.files.tables.times import Times
from edgeagent.sources.weather.issue import WEATHER
from edgeagent.sources.weather.rows import weather_from_columns
from edgeagent.sources.weather.view import WeatherByStation
from edgeagent.sources.wording import Note


def read_weather(path: str | os.PathLike[str], options: FileOptions) -> WeatherByStation:
    """Read CSV with `time`, some quantities and, optionally, `issued` and `station`.

    The options' zone, date order, decimal mark and encoding apply. Their columns and units describe the
    readings, and do not. Raises EdgeagentError.
    """
    options, notes = msgspec.structs.replace(options, columns={}, units={}, station=None), Notes()
    try:
        allowance = Allowance()
        tables = [
            one for file in files_in(Path(path)) for one in read_tables(file, options, allowance, notes)
        ]
        read = weather_from_tables(tables, "file")
    except FileError as error:
        cause = error.note
        if cause.code is say.NO_PM25_HEADER:
            cause = Note(say.NO_WEATHER, cause.values)
        refusal = say.WEATHER_FILE(cause=cause, quantities=", ".join(WEATHER)).about(path)
        kind = UsageError if isinstance(error, UsageError) else EdgeagentError
        raise kind(refusal.sentence(on_columns=False)) from error
    told = [note.about(Path(path).name).sentence(on_columns=False) for note in notes.all()]
    return read._replace(notes=told + read.notes)


def weather_from_tables(tables: Sequence[Table], source: str) -> WeatherByStation:
    """From cells of text. Raises FileError."""
    parts = [_columns(table) for table in tables]
    columns = {
        name: np.concatenate([part.get(name, part["time"] * math.nan) for part in parts])
        for name in {name for part in parts for name in part}
    }
    stations = [name for table in tables for name in _stations(table)]
    return weather_from_columns(columns.get("time", ()), columns, columns.get("issued"), stations, source)


def _stations(table: Table) -> list[str]:
    """Each row's station, in its usual spelling. Forecasts repeat their times, so only rows count."""
    if not table.layout.places:
        return [""] * len(table.lines)
    cells = table.columns[table.layout.places[0]]
    names = list(map(cache(clean_name), cells))
    rows: dict[str, list[int]] = {}
    for row, name in enumerate(names):
        rows.setdefault(name, []).append(row)
    usual = slips(rows, lambda name: np.array(rows[name]))
    return [usual.get(name, name) for name in names]


def _columns(table: Table) -> dict[str, Values]:
    layout, issued = table.layout, table.layout.issued
    columns = {"time": _times(table, [at for at in layout.times if at != issued], issued)}
    if issued is not None:
        columns["issued"] = _times(table, [issued], None)
    found = _quantities(layout)
    own = [at for at, _ in found.values()]
    numbers = Numbers(table, own)
    for quantity, (at, unit) in found.items():
        columns[quantity] = numbers.read(at, np.arange(len(table.lines)), quantity, unit)
    timing = (issued, *layout.times, *layout.time_parts, *layout.minutes, layout.zone, layout.half_day)
    table.note_unused({*timing, *layout.places[:1], *own, *map(layout.units.get, own)})
    return columns


def _quantities(layout: Layout) -> dict[str, tuple[int, str | None]]:
    """Each quantity's column and unit."""
    best_last = sorted(layout.measures.items(), key=lambda item: (item[1].rank, item[0]), reverse=True)
    found = {meaning.quantity: (at, meaning.unit) for at, meaning in best_last if meaning.quantity in WEATHER}
    if layout.boundary_layer is not None:
        found["boundary_layer"] = layout.boundary_layer, None
    if not found:
        raise OptionError(say.NO_WEATHER(headers=layout.header))
    return found


def _times(table: Table, columns: list[int], issued: int | None) -> Values:
    """Each row's time by these columns, or NaN. An hour that the clock repeats is placed within its issue."""
    if not columns and not table.layout.time_parts:
        raise OptionError(say.NO_WEATHER_TIME(headers=table.layout.header))
    times = Times(table, columns)
    seconds = np.full(len(table.lines), math.nan)
    issues: dict[str, list[int]] = {}
    for row in times.rows.tolist():
        issues.setdefault("" if issued is None else table.columns[issued][row], []).append(row)
    for rows in issues.values():
        seconds[rows] = times.of(np.array(rows), (columns or table.layout.time_parts)[0])
    return seconds

"""A table in memory to readings or weather. Its cells are read as a file's are, so the two agree."""

import logging
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from edgeagent.readings import Reading
from edgeagent.sources.files import FileOptions
from edgeagent.sources.files.merged import Merged
from edgeagent.sources.files.stations import Series, group_by_station
from edgeagent.sources.files.table_reader import TableReader
from edgeagent.sources.files.tables.columns import Allowance, Origin, Table
from edgeagent.sources.files.tables.headers import read_header
from edgeagent.sources.files.tables.notes import FileError, Notes
from edgeagent.sources.files.tables.shapes import lay_out
from edgeagent.sources.weather.file import weather_from_tables
from edgeagent.sources.weather.issue import Issue
from edgeagent.sources.weather.view import EVERY_STATION
from edgeagent.sources.wording import Note, listed

_MISSING = {"None", "nan", "NaN", "NaT", "<NA>", "--"}
"""How Python, NumPy and pandas print a missing value."""

_log = logging.getLogger("edgeagent")

Columns = list[tuple[str, Any]]


def read_table(table: object) -> list[Reading]:
    """One station's readings, in time order. Raises TypeError or ValueError."""
    notes = Notes()
    try:
        series = _series(_timed_columns(table, "table"), notes)
    except FileError as error:
        raise ValueError(_without_flags(error.note)) from None
    stations = group_by_station(series, notes) or {"": series}
    if len(stations) > 1:
        raise ValueError(
            f"the table holds several stations ({listed(stations)}): give each its own forecaster"
        )
    (series,) = stations.values()
    _tell(notes)
    return list(Merged("", series)) if series else []


def read_weather_table(table: object) -> list[Issue]:
    """One station's weather forecasts. Raises TypeError or ValueError."""
    notes = Notes()
    try:
        cells = _cells(_timed_columns(table, "weather"), FileOptions(), notes)
        if not cells.lines:
            return []
        weather = weather_from_tables([cells], "table")
    except FileError as error:
        raise ValueError(f"the weather: {_without_flags(error.note)}") from None
    if len(stations := sorted(weather.issues.keys() - {EVERY_STATION})) > 1:
        raise ValueError(f"the weather is for several stations ({listed(stations)}): give only one's rows")
    _tell(notes)
    for line in weather.notes:
        _log.info(line)
    if weather.hindsight:
        _log.warning("the weather has no `issued` column, so each hour counts as known two days ahead")
    return [issue for id in (EVERY_STATION, *stations) for issue in weather.issues.get(id, ())]


def _tell(notes: Notes) -> None:
    for level, told in ((logging.INFO, notes.remarks), (logging.WARNING, notes.losses)):
        for note in told() if _log.isEnabledFor(level) else ():
            _log.log(level, _without_flags(note))


def _without_flags(note: Note) -> str:
    return note.sentence(on_format=False, on_columns=False)


def _timed_columns(table: object, noun: str) -> Columns:
    columns = _columns(table)
    names = [name for name, _ in columns]
    if not _has_time(names):
        raise ValueError(f"the {noun} has no time column; it has {listed(names) or 'no columns'}")
    return columns


def _columns(table: Any) -> Columns:
    """Frames are known by what they offer, so that neither library is imported."""
    if isinstance(table, Mapping):
        return [(str(name), cells) for name, cells in table.items()]
    if hasattr(table, "get_columns"):  # polars
        return [(column.name, column) for column in table.get_columns()]
    if not (hasattr(table, "reset_index") and hasattr(table, "columns")):
        raise TypeError(
            "a table is a mapping of column names to sequences, or a pandas or polars DataFrame, "
            f"not {type(table).__name__}"
        )
    index = table.index
    columns = [(str(name), cells) for name, cells in table.items()]
    names = [name for name, _ in columns]
    for level in map(index.get_level_values, range(index.nlevels)):
        name = None if level.name is None else str(level.name)
        dated = level.dtype.kind == "M" and name != "issued"
        if dated or (name is None and level.dtype.kind == "O" and not _has_time(names)):
            name = "time"
        if name is not None and name not in names:
            columns.append((name, level))
            names.append(name)
    return columns


def _has_time(names: list[str]) -> bool:
    return bool(names) and read_header(names, {}).has_time()


def _series(columns: Columns, notes: Notes) -> list[Series]:
    names = [name for name, _ in columns]
    options = FileOptions(columns={"time": "time"} if "time" in names else {})
    layout = read_header(names, options.columns)
    is_long = layout.value is not None and layout.labels
    if not is_long and all(meaning.quantity != "pm25" for meaning in layout.measures.values()):
        raise ValueError(f"the table has no pm25 column; it has {listed(names)}")
    table = _cells(columns, options, notes)
    return list(TableReader(lay_out(table)).series("table")) if table.lines else []


def _cells(columns: Columns, options: FileOptions, notes: Notes) -> Table:
    layout = read_header([name for name, _ in columns], options.columns)
    table = Table(layout, Origin(options, notes, Allowance()))
    table.columns = {at: _texts(*columns[at]) for at in table.columns}
    lengths = {columns[at][0]: len(cells) for at, cells in table.columns.items()}
    if len(set(lengths.values())) > 1:
        raise ValueError(f"the table's columns differ in length: {lengths}")
    table.lines.extend(range(1, max(lengths.values()) + 1))
    return table


def _texts(name: str, cells: Any) -> list[str]:
    if (
        isinstance(cells, str | bytes | Mapping)
        or not isinstance(cells, Iterable)
        or getattr(cells, "ndim", 1) != 1
    ):
        raise TypeError(f"column {name!r} must be a flat sequence, not this {type(cells).__name__}")
    texts = (str(cell.astype("M8[s]") if isinstance(cell, np.datetime64) else cell) for cell in cells)
    return ["" if text in _MISSING else text for text in texts]

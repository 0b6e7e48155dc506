"""Files to stations and their readings."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from edgeagent.errors import EdgeagentError, UsageError
from edgeagent.readings import QUANTITIES, STEP_SECONDS, Reading, format_time
from edgeagent.sources.files.merged import Merged
from edgeagent.sources.files.stations import Series, clean_name, clean_sensor, group_by_station, overlap
from edgeagent.sources.files.table_reader import TableReader
from edgeagent.sources.files.tables.columns import Allowance
from edgeagent.sources.files.tables.headers import find
from edgeagent.sources.files.tables.notes import Notes, counted, listed, quoted
from edgeagent.sources.files.tables.options import FileOptions
from edgeagent.sources.files.tables.shapes import lay_out
from edgeagent.sources.files.tables.splitting import read_tables

MAX_FILE_NOTES = 200

_SUFFIX = re.compile(r"(?<=.)(\.(csv|tsv|tab|txt|dat|log))?(\.gz)?$", re.IGNORECASE)
_DAILY_SAMPLE = 10_000


class _Names(NamedTuple):
    """What the user could name, in all files."""

    headers: list[str]
    labels: list[str]
    """Those of long tables' rows."""
    candidates: list[str]
    """The headers of wide tables, but for the time's."""


class History(msgspec.Struct, frozen=True):
    """What some files hold."""

    stations: Mapping[str, Sequence[Reading]]
    """Each station that has PM2.5, in order of name, and its readings in time order.

    Times are whole seconds. One second has several readings only where a quantity has several values.
    """
    notes: list[str]
    """For the user: which columns were used, and what was dropped and why."""
    assumed_utc: bool = False
    """Some times have no zone, and none was given."""


def read_history(paths: Iterable[str | os.PathLike[str]], options: FileOptions) -> History:
    """Read files, in any order, into at least one station.

    Raises UsageError where an option would settle the matter, and otherwise EdgeagentError.
    """
    allowance = Allowance()
    series: list[Series] = []
    names = _Names([], [], [])
    files: dict[Path, Notes] = {}
    for path in map(Path, paths):
        try:
            series += _read_file(path, options, allowance, names, files.setdefault(path, Notes()))
        except EdgeagentError as error:
            raise type(error)(f"{path}: {error}") from error
    _check_names(options, names)
    if not any(each.quantity == "pm25" for each in series):
        raise _no_pm25(files, names, options)
    overall = Notes()
    for quantity in sorted(options.units.keys() - {each.quantity for each in series}):
        overall.remark(f"--unit {quantity} has no effect, as no {quantity} was read")
    if options.station is None:
        grouped = group_by_station(series, overall)
    else:
        grouped = {options.station: _one_station(series, options.station, overall)}
    stations = {name: _readings(name, grouped[name], overall) for name in sorted(grouped)}
    assumed_utc = any(notes.assumed_utc for notes in files.values())
    return History(stations, _file_notes(files) + overall.lines(), assumed_utc)


def _read_file(
    path: Path, options: FileOptions, allowance: Allowance, names: _Names, notes: Notes
) -> list[Series]:
    """A file's series. Adds to `names`."""
    stem = clean_name(_SUFFIX.sub("", path.name, count=1)) or "station"
    series = []
    for found in read_tables(path, options, allowance, notes):
        table = lay_out(found, options, notes)
        reader = TableReader(table, options, notes)
        series += [each._replace(sensor=clean_sensor(each.sensor, stem)) for each in reader.series()]
        layout = table.layout
        names.headers.extend(layout.header)
        names.labels.extend(reader.labels())
        if layout.value is None:
            names.candidates.extend(cell for at, cell in enumerate(layout.header) if at not in layout.times)
    daily = [each.quantity == "pm25" and _is_daily(each.times) for each in series]
    if not any(daily):
        return series
    if not options.hourly:
        notes.remark(
            "warning: the PM2.5 is daily, and each day passes for a single hour: export hourly values"
        )
        return series
    series = [each for each, is_daily in zip(series, daily, strict=True) if not is_daily]
    if not any(each.quantity == "pm25" for each in series):
        raise EdgeagentError("the PM2.5 is daily, and each day would pass for one hour: export hourly values")
    notes.remark(f"left out {counted(sum(daily), 'sensor')} with daily PM2.5: export hourly values")
    return series


def _is_daily(times: NDArray[np.float64]) -> bool:
    """Whether nearly all values lie whole days apart, give or take a change of the clock."""
    hours = np.diff(np.unique(times[:_DAILY_SAMPLE])) / STEP_SECONDS
    return len(hours) > 1 and float(np.mean((hours >= 23) & np.isin(hours % 24, (23, 0, 1)))) >= 0.9


def _check_names(options: FileOptions, names: _Names) -> None:
    """Refuse a `--column` that names nothing. Only a quantity may be named by a long table's label."""
    for role, wanted in options.columns.items():
        known = names.labels + names.headers if role in QUANTITIES else names.headers
        if known and find(known, wanted) is None:
            raise UsageError(
                f"--column {role}: nothing is called {quoted(wanted)}; there are {listed(known)}"
            )
        if role in ("quantity", "value") and names.headers and not names.labels:
            raise UsageError(
                f"--column {role} is for a table with one value a row, and these rows do not name their "
                "quantity: give --column quantity=HEADER and --column value=HEADER, or --column pm25=HEADER"
            )


def _no_pm25(files: dict[Path, Notes], names: _Names, options: FileOptions) -> EdgeagentError:
    where = str(next(iter(files))) if len(files) == 1 else counted(len(files), "file")
    losses = [loss for notes in files.values() for loss in notes.losses()]
    if not names.headers:
        return EdgeagentError(
            "; ".join([f"{where}: no PM2.5 readings, as no rows follow the header", *losses[:3]])
        )
    # A long table's column of values is never offered: it holds every quantity.
    problem = f"{where}: no PM2.5 readings among {listed(names.labels + names.candidates)}"
    hint = "if one of these is PM2.5, name it with --column pm25=NAME"
    if names.labels and find(names.headers, options.columns.get("pm25", "")) is not None:
        hint += ", or if they are stations, name their column with --column station=HEADER"
    elif len(names.candidates) > 1:
        hint += ", or if each is a station's PM2.5, give --station-columns"
    return UsageError("; ".join([problem, *losses[:5], hint]))


def _one_station(series: list[Series], name: str, notes: Notes) -> list[Series]:
    """The series to read as `name`: its own or the only station's, and those of files that name none."""
    grouped = group_by_station((each for each in series if not each.sensor.file), notes)
    named = [name] if name in grouped else list(grouped)
    # Stations that follow one another in time are one, renamed. Those that overlap are not.
    if overlap(np.concatenate([each.times for each in grouped[other]]) for other in named):
        raise UsageError(
            f"the files hold several stations: {listed(named)}; give --station one of these names"
        )
    return [each for other in named for each in grouped[other]] + [
        each for each in series if each.sensor.file
    ]


def _readings(name: str, series: list[Series], notes: Notes) -> Merged:
    readings = Merged(name, series)
    first, last = (format_time(readings[at].time or 0) for at in (0, -1))
    summary = (
        f"station {quoted(name)}: {counted(readings.pm25_count, 'PM2.5 reading')} from {first} to {last}"
    )
    notes.remark(
        summary + (f"; dropped {counted(readings.repeats, 'duplicate')}" if readings.repeats else "")
    )
    if len(clashes := readings.clashes):
        notes.remark(
            f"station {quoted(name)}: kept {counted(len(clashes), 'PM2.5 reading')} with another's time "
            f"but not its value, the first at {format_time(int(clashes[0]))}. If the file mixes "
            "sensors, give --column station=HEADER; if its clock was put back, give --timezone"
        )
    return readings


def _file_notes(files: dict[Path, Notes]) -> list[str]:
    """Each note once, so that a year of daily files does not say the same 365 times."""
    sources: dict[str, list[Path]] = {}
    for path, notes in files.items():
        for line in notes.lines():
            sources.setdefault(line, []).append(path)
    lines = [
        f"{first.name}{f' and {len(others)} more' if others else ''}: {line}"
        for line, (first, *others) in sources.items()
    ]
    if len(lines) > MAX_FILE_NOTES:
        lines[MAX_FILE_NOTES:] = [f"and {len(lines) - MAX_FILE_NOTES:,} more such notes"]
    return lines

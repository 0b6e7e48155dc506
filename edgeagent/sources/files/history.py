"""Files to stations and their readings."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from edgeagent.readings import QUANTITIES, STEP_SECONDS, Reading, format_time
from edgeagent.sources.files.merged import Merged
from edgeagent.sources.files.scales import in_one_scale
from edgeagent.sources.files.stations import Series, clean_name, group_by_station, overlap
from edgeagent.sources.files.table_reader import TableReader
from edgeagent.sources.files.tables import say
from edgeagent.sources.files.tables.columns import Allowance
from edgeagent.sources.files.tables.containers import File, files_in, is_workbook, stem_of
from edgeagent.sources.files.tables.headers import find
from edgeagent.sources.files.tables.notes import FileError, Notes, OptionError, at_most
from edgeagent.sources.files.tables.options import FileOptions
from edgeagent.sources.files.tables.shapes import lay_out
from edgeagent.sources.files.tables.splitting import read_tables
from edgeagent.sources.wording import Note

MAX_FILE_NOTES = 200

_DAILY_SAMPLE = 10_000


class _Names(NamedTuple):
    """The names in all files that the user could give to `--column`."""

    headers: list[str]
    labels: list[str]
    """What the rows of long tables are called."""
    candidates: list[str]
    """The headers of wide tables, without the time columns."""
    quantities: list[str]
    """The candidates that are known to name a quantity."""


class History(msgspec.Struct, frozen=True):
    """What some files hold."""

    stations: Mapping[str, Sequence[Reading]]
    """Each station that has PM2.5, in order of name, and its readings in time order.

    Times are whole seconds. One second has several readings only where a quantity has several values.
    """
    notes: list[Note]
    """For the user: which columns were used, and what was dropped and why."""
    assumed_utc: bool = False
    """Some times have no zone, and none was given."""


def read_history(paths: Iterable[str | os.PathLike[str]], options: FileOptions) -> History:
    """Read files, in any order, into at least one station.

    Raises OptionError where an option would settle the matter, and otherwise FileError.
    """
    allowance = Allowance()
    series: list[Series] = []
    names = _Names([], [], [], [])
    files: dict[File, Notes] = {}
    for path in map(Path, paths):
        file: File = path
        try:
            for file in files_in(path):
                series += _read_file(file, options, allowance, names, files.setdefault(file, Notes()))
        except FileError as error:
            raise type(error)(error.note.about(str(file))) from error
    _check_names(options, names)
    if not any(each.quantity == "pm25" for each in series):
        raise _no_pm25(files, names, options)
    overall = Notes()
    series = in_one_scale(series, overall)
    for quantity in sorted(options.units.keys() - {each.quantity for each in series}):
        overall.add(say.IDLE_UNIT(quantity=quantity))
    if options.station is None:
        grouped = group_by_station(series, overall)
    else:
        grouped = {options.station: _one_station(series, options.station, overall)}
    stations = {name: _readings(name, grouped[name], overall) for name in sorted(grouped)}
    assumed_utc = any(say.NO_ZONE() in notes for notes in files.values())
    return History(stations, _file_notes(files) + overall.all(), assumed_utc)


def _read_file(
    path: File, options: FileOptions, allowance: Allowance, names: _Names, notes: Notes
) -> list[Series]:
    """A file's series. Adds to `names`."""
    stem = clean_name(stem_of(path)) or "station"
    series: list[Series] = []
    for found in read_tables(path, options, allowance, notes):
        if options.required and find(found.layout.header, options.required) is None:
            continue
        table = lay_out(found)
        reader = TableReader(table)
        series += reader.series(clean_name(found.origin.sheet) or stem)
        layout = table.layout
        names.headers.extend(layout.header)
        names.labels.extend(reader.labels())
        if layout.value is None:
            names.candidates.extend(cell for at, cell in enumerate(layout.header) if at not in layout.times)
            names.quantities.extend(layout.header[at] for at in layout.measures)
    if is_workbook(path):
        series = _by_sheet_or_as_one(series, stem)
    return _screen_daily(series, options, notes)


def _screen_daily(series: list[Series], options: FileOptions, notes: Notes) -> list[Series]:
    """Warn of daily PM2.5, or leave it out if only hourly values are wanted."""
    daily = [each.quantity == "pm25" and _is_daily(each.times) for each in series]
    if not any(daily):
        return series
    if not options.hourly:
        notes.add(say.DAILY_KEPT())
        return series
    series = [each for each, is_daily in zip(series, daily, strict=True) if not is_daily]
    if not any(each.quantity == "pm25" for each in series):
        raise FileError(say.DAILY())
    notes.add(say.DAILY_LEFT_OUT(count=sum(daily)))
    return series


def _by_sheet_or_as_one(series: list[Series], name: str) -> list[Series]:
    """Sheets with PM2.5 of the same times are a station each. Others, such as months, make up one."""
    sheets: dict[str, list[NDArray[np.float64]]] = {}
    for each in series:
        if each.quantity == "pm25" and each.sensor.file:
            sheets.setdefault(each.sensor.file, []).append(each.times)
    if overlap(map(np.concatenate, sheets.values())):
        return series
    return [each._replace(sensor=each.sensor._replace(file=each.sensor.file and name)) for each in series]


def _is_daily(times: NDArray[np.float64]) -> bool:
    """Whether nearly all values lie whole days apart, give or take a change of the clock."""
    hours = np.diff(np.unique(times[:_DAILY_SAMPLE])) / STEP_SECONDS
    return len(hours) > 1 and float(np.mean((hours >= 23) & np.isin(hours % 24, (23, 0, 1)))) >= 0.9


def _check_names(options: FileOptions, names: _Names) -> None:
    """Refuse a `--column` that names nothing. Only a quantity may be named by a long table's label."""
    for role, wanted in options.columns.items():
        known = names.labels + names.headers if role in QUANTITIES else names.headers
        if known and find(known, wanted) is None:
            raise OptionError(say.NOTHING_CALLED(role=role, wanted=wanted, names=known))
        if role in ("quantity", "value") and names.headers and not names.labels:
            raise OptionError(say.NOT_LONG(role=role))


def _no_pm25(files: dict[File, Notes], names: _Names, options: FileOptions) -> FileError:
    where = str(next(iter(files))) if len(files) == 1 else say.FILES(count=len(files))
    losses = [loss for notes in files.values() for loss in notes.losses()]
    if not names.headers:
        return FileError(say.SEVERAL(notes=[say.NO_READINGS(), *losses[:3]]).about(where))
    # A long table's column of values is never offered: it holds every quantity.
    problem, otherwise = say.NO_PM25(names=names.labels + names.candidates), []
    if names.labels and find(names.headers, options.columns.get("pm25", "")) is not None:
        otherwise.append(say.OR_NAME_STATIONS())
    elif len(names.candidates) > 1 and not names.quantities:
        otherwise.append(say.OR_STATION_COLUMNS())
    advice = say.NAME_PM25(otherwise=otherwise)
    return OptionError(say.SEVERAL(notes=[problem, *losses[:5], advice]).about(where))


def _one_station(series: list[Series], name: str, notes: Notes) -> list[Series]:
    """The series to read as `name`: its own or the only station's, and those of files that name none."""
    grouped = group_by_station((each for each in series if not each.sensor.file), notes)
    named = [name] if name in grouped else list(grouped)
    # Stations that follow one another in time are one, renamed. Those that overlap are not.
    if overlap(np.concatenate([each.times for each in grouped[other]]) for other in named):
        raise OptionError(say.SEVERAL_STATIONS(names=named))
    unnamed = [each for each in series if each.sensor.file]
    return [each for other in named for each in grouped[other]] + unnamed


def _readings(name: str, series: list[Series], notes: Notes) -> Merged:
    readings = Merged(name, series)
    first, last = (format_time(readings[at].time or 0) for at in (0, -1))
    summary = [say.STATION(name=name, count=readings.pm25_count, first=first, last=last)]
    if readings.repeats:
        summary.append(say.DUPLICATES(count=readings.repeats))
    notes.add(say.SEVERAL(notes=summary))
    if len(clashes := readings.clashes):
        notes.add(say.CLASHES(name=name, count=len(clashes), first=format_time(int(clashes[0]))))
    return readings


def _file_notes(files: dict[File, Notes]) -> list[Note]:
    """Each note once, so that a year of daily files does not say the same 365 times."""
    sources: dict[Note, list[str]] = {}
    for path, notes in files.items():
        for note in notes.all():
            sources.setdefault(note, []).append(path.name)
    told = [
        note.about(say.FILE_AND_MORE(first=first, count=len(others)) if others else first)
        for note, (first, *others) in sources.items()
    ]
    return at_most(MAX_FILE_NOTES, told)

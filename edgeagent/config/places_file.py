"""The places file, and whether the stations' coordinates make sense together."""

import re
import statistics
from collections.abc import Iterator, Mapping
from itertools import chain
from pathlib import Path

import msgspec

from edgeagent.config.matching import heading, hide_fed, names_of
from edgeagent.config.schema import Config, Listed
from edgeagent.errors import UsageError
from edgeagent.ids import loose_name, shown_name, station_id
from edgeagent.places import Position, kilometres, why_impossible
from edgeagent.sources.files.stations import clean_name
from edgeagent.sources.files.tables.columns import Allowance
from edgeagent.sources.files.tables.notes import FileError
from edgeagent.sources.files.tables.text import Text, open_texts
from edgeagent.sources.sensors.coordinates import LATITUDES, LONGITUDES, read_degrees
from edgeagent.sources.sensors.privacy import looks_like_marks, names_mark, read_marks, self_evident
from edgeagent.sources.wording import listed, quoted

MAX_CHARACTERS = 20_000_000

_MAX_PROBLEMS = 20
_FAR_KM, _NEAR_KM = 500, 100
_NO_ROW = re.compile(r"#|```|~~~|[\s:=+-]*\Z")
"""A comment, a Markdown fence, or an empty or ruled line."""
_REQUIRED = {"station", "latitude", "longitude"}
_NAMES = ("name", "stationname", "displayname", "sitename")
_OTHER_IDS = ("stationcode", "siteid", "sitecode", "site", "chipid", "serial", *_NAMES)
_HEADERS = {
    "station": ("station", "stationid", "id", "sensorid", "sensor", "deviceid", "device", *_OTHER_IDS),
    "latitude": LATITUDES,
    "longitude": LONGITUDES,
    "name": _NAMES,
}


def with_places(config: Config) -> Config:
    """Give the stations what the places file says of them, where their tables do not. Raises UsageError."""
    stations = dict(config.stations)
    rows = read_places(config.places) if config.places else {}
    tables = _tables_of(rows, config)
    for id in sorted(rows, key=lambda id: tables[id] != id):  # a station's own row counts before its device's
        row, table = rows[id], tables[id]
        if table != id and loose_name(row.heading) != loose_name(heading(table, stations[table])):
            row = msgspec.structs.replace(row, name=None)
        own = stations.get(table, row)
        given = {key: value for key, value in msgspec.structs.asdict(own).items() if value is not None}
        stations[table] = msgspec.structs.replace(row, **given)
    hide_fed(stations, rows)
    positions = {id: own.position for id, own in stations.items() if own.position}
    _refuse(list(_swapped(positions, config.position)))
    return msgspec.structs.replace(config, stations=stations)


def _tables_of(rows: Mapping[str, Listed], config: Config) -> dict[str, str]:
    """For each row, the id of the table that has its name as its own, its former one or a device's."""
    named = [(name, id) for id, own in config.stations.items() for name in names_of(id, own)]
    exact = {station_id(name): id for name, id in named}
    alike = {loose_name(name): id for name, id in named if station_id(name) not in rows}
    return {id: exact.get(id) or alike.get(loose_name(row.heading), id) for id, row in rows.items()}


def read_places(path: Path) -> dict[str, Listed]:
    """Each row by its station's id. Raises UsageError, with a line for each wrong row."""
    try:
        with open_texts(path, "utf-8-sig", Allowance()) as texts:
            _, first = next(texts, ("", Text(iter([]))))
            rows = list(_rows(first))
    except FileError as error:
        cause = error.note.sentence(on_format=False)
        raise UsageError(f"cannot read the places file {path}: {cause}") from None
    except ValueError as error:
        raise UsageError(f"{path}: {error}") from None
    stations: dict[str, Listed] = {}
    problems = [f"{path}: {problem}" for problem in _unknown_marks([others for _, _, others in rows])]
    for line, cells, others in rows:
        try:
            row = _station(cells, others)
            if stations.setdefault(station_id(cells["station"]), row) != row:
                raise ValueError("an earlier row says otherwise of this station: keep one")
        except ValueError as error:
            problems.append(f"{path}: line {line}, station {quoted(cells.get('station', ''))}: {error}")
    _refuse(problems)
    return stations


def _refuse(problems: list[str]) -> None:
    if len(problems) > _MAX_PROBLEMS:
        problems[_MAX_PROBLEMS:] = [f"and {len(problems) - _MAX_PROBLEMS:,} more"]
    if problems:
        raise UsageError("\n".join(problems))


def _columns(header: list[str]) -> dict[str, int]:
    """Where each known column is. A unit in brackets is no part of a header."""
    words = [re.sub(r"[(\[].*|[\W_]", "", cell.lower()) for cell in header]
    found = {key: [words.index(name) for name in names if name in words] for key, names in _HEADERS.items()}
    return {key: places[0] for key, places in found.items() if places}


def _rows(file: Text) -> Iterator[tuple[int, dict[str, str], list[tuple[str, str]]]]:
    """Each row's line, and its cells that are not empty: by known column, and else with their header."""
    start = next((start for start in file.starts() if _columns(start.cells).keys() >= _REQUIRED), None)
    if start is None:
        best = max(
            file.starts(), key=lambda start: len(_columns(start.cells).keys() & _REQUIRED), default=None
        )
        if best and (found := _columns(best.cells)):
            missing = " and ".join(sorted(_REQUIRED - found.keys()))
            raise ValueError(
                f"line {best.line} has the columns {listed(best.cells)}: call one of them {missing}"
            )
        raise ValueError("no row names the columns station, latitude and longitude: add it as the first line")
    header, columns, characters = start.cells, _columns(start.cells), 0
    width = max(at for at, cell in enumerate(header) if cell.strip()) + 1
    # Unlike in a history file, a bad row is never skipped: it could be the one that marks a home as private.
    for line, row in file.rows(start, most_delimiters=1):
        characters += len(joined := " ".join(row))
        if characters > MAX_CHARACTERS:
            raise ValueError(f"it has more than {MAX_CHARACTERS:,} characters")
        if _NO_ROW.match(joined) or _columns(row) == columns:
            continue
        if "".join(row[width:]).strip():
            advice = f"put quotes around a cell with a {start.delimiter!r}"
            raise ValueError(f"line {line} has more cells than the header: {advice}")
        if row[-1].endswith("\n") and start.delimiter in row[-1]:
            raise ValueError(f"line {line} opens a quote that is never closed")
        texts = [clean_name(re.sub(r"[\t\n]+", " ", cell)) for cell in row]
        cells = {key: texts[at] for key, at in columns.items() if at < len(row) and texts[at]}
        others = [
            (name.strip(), text)
            for at, (name, text) in enumerate(zip(header, texts, strict=False))
            if text and at not in columns.values() and not name.strip().startswith("#")
        ]
        yield line, cells, others


def _unknown_marks(rows: list[list[tuple[str, str]]]) -> Iterator[str]:
    """A column that may say who can see a station is refused, since a guess could put a home on the map."""
    columns: dict[str, set[str]] = {}
    for header, text in chain.from_iterable(rows):
        columns.setdefault(header, set()).add(text)
    for header, texts in columns.items():
        if not names_mark(header) and looks_like_marks(header, texts):
            yield (
                f"the column {quoted(header)} looks like a mark, and is not understood: call it public, "
                "private or indoor, or put a # before its name to have it ignored"
            )


def _station(cells: dict[str, str], others: list[tuple[str, str]]) -> Listed:
    if not (station := cells.get("station")):
        raise ValueError("name the station")
    latitude = longitude = None
    if "latitude" in cells or "longitude" in cells:
        latitude, longitude = _degrees(cells, "latitude", "NS"), _degrees(cells, "longitude", "EW")
        if problem := why_impossible(latitude, longitude):
            raise ValueError(problem)
    shown = shown_name(station_id(station), station)
    marks = read_marks((header, text) for header, text in others if names_mark(header) or self_evident(text))
    return Listed(
        heading=station,
        name=cells.get("name", "")[:200] or (None if shown == station_id(station) else shown),
        latitude=latitude,
        longitude=longitude,
        indoor=marks.indoor,
        public=marks.public,
    )


def _degrees(cells: dict[str, str], key: str, compass: str) -> float:
    if key not in cells:
        raise ValueError(f"the {key} is missing: give both coordinates, or neither")
    if (degrees := read_degrees(cells[key], compass)) is not None:
        return degrees
    if read_degrees(cells[key], "EW" if compass == "NS" else "NS") is not None:
        raise ValueError(f"latitude and longitude look swapped, since the {key} is {quoted(cells[key])}")
    raise ValueError(f"{quoted(cells[key])} is no {key}: give degrees, such as 50.0614")


def _swapped(positions: Mapping[str, Position], home: Position | None) -> Iterator[str]:
    """Swapped coordinates are often possible ones. They show by being far off, and near once exchanged."""
    if home is None and len(positions) < 3:
        return
    middle = home or (
        statistics.median(north for north, _ in positions.values()),
        statistics.median(east for _, east in positions.values()),
    )
    for id, (north, east) in positions.items():
        away = kilometres((north, east), middle)
        if away > _FAR_KM and kilometres((east, north), middle) < _NEAR_KM:
            yield (
                f"station {id}: latitude {north:.10g} and longitude {east:.10g} look swapped, since that is "
                f"{away:,.0f} km from {'the agent' if home else 'the others'}: exchange them"
            )

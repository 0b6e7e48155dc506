"""A table's series: for each sensor in it, the best column of each quantity, read and timed."""

import math
import re
from collections.abc import Iterator
from functools import cached_property
from itertools import chain

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from edgeagent.errors import UsageError
from edgeagent.places import Place, Position
from edgeagent.readings import QUANTITIES, STEP_SECONDS, UNMARKED, Marks
from edgeagent.sources.files.choice import Source, choose, is_pair
from edgeagent.sources.files.owners import sources_by_sensor
from edgeagent.sources.files.stations import Series
from edgeagent.sources.files.tables.columns import Rows, Table
from edgeagent.sources.files.tables.headers import key
from edgeagent.sources.files.tables.labels import Labels
from edgeagent.sources.files.tables.notes import Notes, counted, listed, quoted
from edgeagent.sources.files.tables.numbers import decimal_mark, read_values
from edgeagent.sources.files.tables.options import FileOptions
from edgeagent.sources.files.tables.times import Times
from edgeagent.sources.sensors.channels import Channels
from edgeagent.sources.sensors.coordinates import read_position
from edgeagent.sources.sensors.privacy import marks_among, read_marks
from edgeagent.sources.sensors.units import SAME, conversion

# The last is a `sensor_type` of Sensor.Community, whose P1 and P2 are particle counts.
_REJECTED = {"invalid", "missing", "suspect", "rejected", "error", "fault", "ppd42ns"}
_DENIALS = {"false", "no", "n", "f", "0"}
_DAY_LONG = re.compile(r"24 ?-?h|1440|day|daily|month|year", re.IGNORECASE)
# Monitoring networks add how it was measured: `ug/m3 LC`, `ugm-3 (Ref.eq)`.
_METHOD = re.compile(r" (LC|\([^()]*\))$")

_Values = NDArray[np.float64]


class TableReader:
    """Reads one table."""

    def __init__(self, table: Table, options: FileOptions, notes: Notes) -> None:
        self._table, self._layout, self._options, self._notes = table, table.layout, options, notes
        self._labels = Labels(table, options.columns)

    def labels(self) -> list[str]:
        """What a long table's rows are called, the most telling names first."""
        meanings = self._labels.meanings
        return [label for label, _ in meanings.values()] + [text for texts in meanings for text in texts]

    def series(self) -> Iterator[Series]:
        if not self._layout.has_values():
            cause = f"no quantity among {listed(self._layout.header)}"
            self._notes.drop(len(self._table.lines), "row", cause, self._table.lines[0])
            return
        times = Times(self._table, self._options, self._notes)
        used: dict[str, list[str]] = {quantity: [] for quantity in QUANTITIES}
        times.move_to_starts(self._options.stamped, self._notes)
        layout, rows = self._layout, self._hourly(self._valid(times.rows))
        owned, naming = sources_by_sensor(self._table, self._labels, times, rows, self._notes)
        read = {*times.columns, *naming, *self._labels.naming, *layout.where}
        read |= {*layout.privacy, layout.verdict, layout.duration, layout.marks}
        for sensor, sources in owned.items():
            chosen = choose(self._table, sources, self._notes)
            if "pm25" in chosen:
                chosen["pm25"] += self._corrected(chosen["pm25"][0])
            columns = [source.column for own in chosen.values() for source in own]
            read |= {*columns, *map(layout.units.get, columns)}
            for source, values, labels in self._read(chosen, times):
                if source.meaning.quantity == "pm25":
                    times.require_time_of_day(source.rows, source.column)
                known = ~np.isnan(values)
                if known.any():
                    used[source.meaning.quantity] += labels
                    moments = times.of(source.rows, source.column)
                    held = self._held(source, moments, known)
                    quantity, corrected = source.meaning.quantity, source.column == self._layout.corrected
                    place = self._place(source.rows, moments) if quantity == "pm25" else None
                    marked = self._marked(source, moments)
                    if not known.all():
                        moments, values = moments[known], values[known]
                    yield Series(sensor, quantity, moments, values, held, corrected, place, marked)
        if origins := [f"{quantity} from {listed(labels)}" for quantity, labels in used.items() if labels]:
            self._notes.remark("; ".join(origins))
        if unused := listed(cell for at, cell in enumerate(layout.header) if at not in read):
            self._notes.remark(f"not used: {unused}")

    def _place(self, rows: Rows, moments: _Values) -> Place | None:
        """By the latest rows that give a position and each mark."""
        if None in self._layout.where and not self._layout.privacy:
            return None
        latest_first = rows[np.argsort(-moments, kind="stable")]
        position, said = self._position(latest_first), []
        for at in self._layout.privacy:
            header, cells = self._layout.header[at], self._table.cells(at, latest_first)
            texts = marks_among(header, [text for text in dict.fromkeys(cells) if text.strip()])
            try:
                read_marks(texts)
                said += texts[:1]
            except ValueError as error:
                if position:
                    raise UsageError(f"{error}. A guess could put a home on the map") from None
                self._notes.remark(f"{quoted(header)} is not read as a mark, since {error}")
        place = replace(read_marks(said), position=position)
        if place.public is False:
            self._notes.remark("the file marks a station as private, so the page shows it only with its key")
        return place if position or place.hidden else None

    def _position(self, rows: Rows) -> Position | None:
        """By the first of these rows that gives one."""
        columns = ([] if at is None else self._table.cells(at, rows) for at in self._layout.where)
        for cells in dict.fromkeys(zip(*columns, strict=False)):
            try:
                if position := read_position(*cells):
                    return position
            except ValueError as error:
                self._notes.remark(f"warning: the place is left out, as {error}")
                break
        return None

    def _marked(self, source: Source, moments: _Values) -> dict[Marks, _Values]:
        """By the rows' own marks, else by those of the PM2.5's header."""
        if self._layout.marks is None:
            is_marked = source.meaning.quantity == "pm25" and source.meaning.marks != UNMARKED
            return {source.meaning.marks: moments} if is_marked else {}
        positions: dict[Marks, list[int]] = {}
        for at, cell in enumerate(self._table.cells(self._layout.marks, source.rows)):
            if cell:
                positions.setdefault(Marks.read(cell), []).append(at)
        return {marks: moments[own] for marks, own in positions.items()}

    def _corrected(self, measured: Source) -> list[Source]:
        """The corrected PM2.5 of the rows that lack a measured one, unless the user chose a column."""
        if self._layout.corrected is None or measured.meaning.chosen:
            return []
        empty = [not cell.strip() for cell in self._table.cells(measured.column, measured.rows)]
        return [Source("pm25", measured.meaning, self._layout.corrected, measured.rows[empty])]

    def _held(self, source: Source, moments: _Values, known: NDArray[np.bool_]) -> _Values:
        """The times of the PM2.5 values that stand until the next: Home Assistant records only changes.

        Its older rows are hourly means, on the hour, and between those a gap is real.
        """
        if source.meaning.quantity != "pm25" or "lastchanged" not in map(key, self._layout.header):
            return np.empty(0)
        order = np.argsort(moments, kind="stable")
        moments, known = moments[order], known[order]
        stays_available = np.append(known[1:], True)
        held: _Values = moments[known & stays_available & (moments % STEP_SECONDS > 0)]
        if len(held):
            self._notes.remark("the rows are changes, so a PM2.5 value is held until the next, for a while")
        return held

    def _hourly(self, rows: Rows) -> Rows:
        """The rows without the daily means that networks list among their hourly ones."""
        if self._layout.duration is None:
            return rows
        groups = self._table.groups([self._layout.duration], rows)
        daily = {name: members for (name,), members in groups.items() if _DAY_LONG.search(name)}
        if len(daily) in (0, len(groups)):
            return rows
        for name, members in daily.items():
            self._notes.drop(
                len(members), "row", f"a mean over {quoted(name)}", self._table.lines[members[0]]
            )
        return np.setdiff1d(rows, np.concatenate(list(daily.values())))

    def _valid(self, rows: Rows) -> Rows:
        """The rows that the file's own quality check does not reject."""
        if self._layout.verdict is None:
            return rows
        header = self._layout.header[self._layout.verdict]
        keep = np.zeros(len(self._table.lines), bool)
        for (verdict,), members in self._table.groups([self._layout.verdict], rows).items():
            denied = "valid" in key(header) and (key(verdict) in _DENIALS or verdict.startswith("-"))
            if denied or key(verdict) in _REJECTED:
                cause = f"{quoted(header)} is {quoted(verdict)}"
                self._notes.drop(len(members), "row", cause, self._table.lines[members[0]])
            else:
                keep[members] = True
        return np.flatnonzero(keep)

    def _read(
        self, chosen: dict[str, list[Source]], times: Times
    ) -> Iterator[tuple[Source, _Values, list[str]]]:
        """Each source with its values and labels. Two channels come as one."""
        dead = None
        for quantity, sources in chosen.items():
            if not is_pair(sources):
                yield from ((source, self._values(source), [source.label]) for source in sources)
                continue
            first, second = sorted(sources, key=lambda source: source.meaning.channel)
            a, b = self._values(first), self._values(second)
            if quantity == "pm25":
                dead = self._dead_channels(a, b, times.of(first.rows, first.column))
            if quantity.startswith("pm") and dead is not None:
                a[dead == "A"] = b[dead == "B"] = math.nan
            mean = (np.fmin(a, b) + np.fmax(a, b)) / 2  # or the one that has a value
            yield first, mean.round(6), [first.label, second.label]

    def _dead_channels(self, a: _Values, b: _Values, moments: _Values) -> NDArray[np.str_]:
        dead = np.full(len(a), "")
        order = np.argsort(moments, kind="stable")
        order = order[~np.isnan(a + b)[order]]
        dead[order] = [each or "" for each in map(Channels().dead, a[order].tolist(), b[order].tolist())]
        for channel in "AB":
            if count := int(np.sum(dead == channel)):
                self._notes.remark(
                    f"left out channel {channel} in {counted(count, 'row')}, as failed or dirty"
                )
        return dead

    @cached_property
    def _marks(self) -> dict[int, str | None]:
        """For each column of values, the decimal mark that the user, it, or else the others show."""
        columns = [
            at
            for at in (*self._layout.measures, self._layout.value, self._layout.corrected)
            if at is not None
        ]
        if self._options.decimal:
            return dict.fromkeys(columns, "." if self._options.decimal == "point" else ",")
        distinct = {at: set(self._table.columns[at]) for at in columns}
        if self._table.delimiter == "," and not any("," in cell for cell in chain(*distinct.values())):
            return dict.fromkeys(columns, ".")
        own = {at: decimal_mark(cells) for at, cells in distinct.items()}
        shown = set(own.values()) - {None}
        common = shown.pop() if len(shown) == 1 else None
        return {at: mark or common for at, mark in own.items()}

    def _values(self, source: Source) -> _Values:
        table, quantity = self._table, source.meaning.quantity
        forced = self._options.units.get(quantity)
        usual = forced or table.unit_of(source.column, quantity, source.meaning.unit)
        unit_column = None if forced else self._layout.units.get(source.column)
        values = np.empty(0 if unit_column is None else len(source.rows))
        for stated, rows in table.groups([] if unit_column is None else [unit_column], source.rows).items():
            cells = table.cells(source.column, rows)
            unit = _METHOD.sub("", "".join(stated)) or usual
            read = read_values(cells, quantity, unit, self._marks[source.column])
            if unit_column is None:
                values = read.values
            else:
                values[np.searchsorted(source.rows, rows)] = read.values
            if read.evident_unit:
                self._notes.remark(
                    f"read {quantity} as {read.evident_unit}, going by its values; "
                    f"--unit {quantity}=UNIT overrides that"
                )
            elif unit and conversion(quantity, unit) not in (None, SAME):
                self._notes.remark(f"converted {quantity} from {quoted(unit)}")
            for at in np.flatnonzero(np.isnan(read.values)).tolist() if read.causes else ():
                if cause := read.causes.get(cells[at]):
                    line = table.lines[rows[at]]
                    self._notes.drop(1, f"{quantity} value", cause, line, cells[at])
        return values

"""A table's series: for each sensor in it, the best column of each quantity, read and timed."""

import math
import re
from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from edgeagent.places import Place, Position, why_impossible
from edgeagent.readings import QUANTITIES, STEP_SECONDS, UNMARKED, Marks
from edgeagent.sources.files.choice import Source, choose, is_pair
from edgeagent.sources.files.owners import sources_by_sensor
from edgeagent.sources.files.stations import Sensor, Series, Trait, clean_sensor
from edgeagent.sources.files.tables import say
from edgeagent.sources.files.tables.columns import Rows, Table
from edgeagent.sources.files.tables.labels import Labels
from edgeagent.sources.files.tables.meanings import key
from edgeagent.sources.files.tables.notes import OptionError
from edgeagent.sources.files.tables.numbers import Numbers, Values
from edgeagent.sources.files.tables.times import Times
from edgeagent.sources.sensors.channels import Channels
from edgeagent.sources.sensors.coordinates import read_position
from edgeagent.sources.sensors.privacy import marks_among, read_marks

# The last is a `sensor_type` of Sensor.Community, whose P1 and P2 are particle counts.
_REJECTED = {"invalid", "missing", "suspect", "rejected", "error", "fault", "ppd42ns"}
_DENIALS = {"false", "no", "n", "f", "0"}
_DAY_LONG = re.compile(r"24 ?-?h|1440|day|daily|month|year", re.IGNORECASE)


class TableReader:
    def __init__(self, table: Table) -> None:
        self._table, self._layout, self._notes = table, table.layout, table.notes
        self._labels = Labels(table)
        columns = (*self._layout.measures, self._layout.value, self._layout.corrected)
        self._numbers = Numbers(table, [at for at in columns if at is not None])

    def labels(self) -> list[str]:
        """What a long table's rows are called, the most telling names first."""
        meanings = self._labels.meanings
        return [label for label, _ in meanings.values()] + [text for texts in meanings for text in texts]

    def series(self, file: str) -> Iterator[Series]:
        """`file` names a sensor that nothing else names."""
        table, layout, notes = self._table, self._layout, self._notes
        if not layout.has_values():
            notes.drop(len(table.lines), say.NO_QUANTITY(headers=layout.header), table.lines[0])
            return
        times = Times(table, layout.times)
        times.move_to_starts()
        rows = self._hourly(self._valid(times.rows))
        owned, naming = sources_by_sensor(table, self._labels, times, rows)
        used = {*times.columns, *naming, *self._labels.naming, *layout.where}
        used |= {*layout.privacy, layout.verdict, layout.duration, layout.marks}
        origins: dict[str, list[str]] = {quantity: [] for quantity in QUANTITIES}
        for sensor, sources in owned.items():
            chosen = choose(table, sources)
            if "pm25" in chosen:
                chosen["pm25"] += self._corrected(chosen["pm25"][0])
            columns = [source.column for own in chosen.values() for source in own]
            used |= {*columns, *map(layout.units.get, columns)}
            owner = clean_sensor(sensor, file)
            for source, values, labels in self._read(chosen, times):
                if source.meaning.quantity == "pm25":
                    times.require_time_of_day(source.rows, source.column)
                if not np.isnan(values).all():
                    origins[source.meaning.quantity] += labels
                    yield self._series(owner, source, times.of(source.rows, source.column), values)
        if read := [say.READ_FROM(role=quantity, headers=own) for quantity, own in origins.items() if own]:
            notes.add(say.SEVERAL(notes=read))
        table.note_unused(used)

    def _series(self, sensor: Sensor, source: Source, moments: Values, values: Values) -> Series:
        quantity, known = source.meaning.quantity, ~np.isnan(values)
        traits, place = self._marked(source, moments), None
        if quantity == "pm25":
            traits |= self._held(moments, known)
            place = self._place(source.rows, moments)
        if not known.all():
            moments, values = moments[known], values[known]
        corrected = source.column == self._layout.corrected
        guessed = self._numbers.guessed.get((source.column, int(source.rows[0])))
        return Series(sensor, quantity, moments, values, corrected, place, traits, guessed)

    def _place(self, rows: Rows, moments: Values) -> Place | None:
        """The position and the privacy marks, each from the latest row that gives it."""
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
                    raise OptionError(say.UNSAFE_MARK(cause=str(error))) from None
                self._notes.add(say.UNREAD_MARK(header=header, cause=str(error)))
        place = replace(read_marks(said), position=position)
        if place.public is False:
            self._notes.add(say.PRIVATE())
        return place if position or place.hidden else None

    def _position(self, rows: Rows) -> Position | None:
        """The position in the first of these rows that has one."""
        columns = ([] if at is None else self._table.cells(at, rows) for at in self._layout.where)
        for cells in dict.fromkeys(zip(*columns, strict=False)):
            if position := read_position(*cells):
                if cause := why_impossible(*position):
                    self._notes.add(say.IMPOSSIBLE_PLACE(cause=cause))
                return None if cause else position
        return None

    def _marked(self, source: Source, moments: Values) -> dict[Trait, Values]:
        """The times that have each set of marks, from the `marks` column or else from the PM2.5's header."""
        if self._layout.marks is None:
            is_marked = source.meaning.quantity == "pm25" and source.meaning.marks != UNMARKED
            return {("marks", source.meaning.marks): moments} if is_marked else {}
        positions: dict[Marks, list[int]] = {}
        for at, cell in enumerate(self._table.cells(self._layout.marks, source.rows)):
            if cell:
                positions.setdefault(Marks.read(cell), []).append(at)
        return {("marks", marks): moments[own] for marks, own in positions.items()}

    def _corrected(self, measured: Source) -> list[Source]:
        """The corrected PM2.5 of the rows that lack a measured one, unless the user chose a column."""
        if self._layout.corrected is None or measured.meaning.chosen:
            return []
        empty = [not cell.strip() for cell in self._table.cells(measured.column, measured.rows)]
        return [Source("pm25", measured.meaning, self._layout.corrected, measured.rows[empty])]

    def _held(self, moments: Values, known: NDArray[np.bool_]) -> dict[Trait, Values]:
        """The times of the PM2.5 values that hold until the next: Home Assistant records only changes.

        Its older rows are hourly means, on the hour, and between those a gap is real.
        """
        if "lastchanged" not in self._layout.keys:
            return {}
        order = np.argsort(moments, kind="stable")
        moments, known = moments[order], known[order]
        stays_available = np.append(known[1:], True)
        held = moments[known & stays_available & (moments % STEP_SECONDS > 0)]
        if len(held):
            self._notes.add(say.HELD())
        return {("on_change", True): held}

    def _hourly(self, rows: Rows) -> Rows:
        """The rows without the daily means that networks list among their hourly ones."""
        if self._layout.duration is None:
            return rows
        groups = self._table.groups([self._layout.duration], rows)
        daily = {name: members for (name,), members in groups.items() if _DAY_LONG.search(name)}
        if len(daily) in (0, len(groups)):
            return rows
        for name, members in daily.items():
            self._notes.drop(len(members), say.LONG_MEAN(cell=name), self._table.lines[members[0]])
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
                cause = say.REJECTED(header=header, cell=verdict)
                self._notes.drop(len(members), cause, self._table.lines[members[0]])
            else:
                keep[members] = True
        return np.flatnonzero(keep)

    def _read(
        self, chosen: dict[str, list[Source]], times: Times
    ) -> Iterator[tuple[Source, Values, list[str]]]:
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

    def _dead_channels(self, a: Values, b: Values, moments: Values) -> NDArray[np.str_]:
        dead = np.full(len(a), "")
        order = np.argsort(moments, kind="stable")
        order = order[~np.isnan(a + b)[order]]
        dead[order] = [each or "" for each in map(Channels().dead, a[order].tolist(), b[order].tolist())]
        for channel in "AB":
            if count := int(np.sum(dead == channel)):
                self._notes.add(say.DEAD_CHANNEL(channel=channel, count=count))
        return dead

    def _values(self, source: Source) -> Values:
        return self._numbers.read(source.column, source.rows, source.meaning.quantity, source.meaning.unit)

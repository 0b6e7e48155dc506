"""A table's series: for each sensor in it, the best column of each quantity, read and timed."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgeagent.errors import UsageError
from edgeagent.readings import QUANTITIES
from edgeagent.sensors.files.headers import Meaning, find, key, meaning_of
from edgeagent.sensors.files.notes import Notes, counted, listed, quoted
from edgeagent.sensors.files.numbers import decimal_mark, read_values
from edgeagent.sensors.files.options import FileOptions
from edgeagent.sensors.files.stations import Sensor, Series
from edgeagent.sensors.files.tables import Rows, Table
from edgeagent.sensors.files.times import Times
from edgeagent.sensors.units import conversion

MAX_SERIES = 50_000

_REJECTED = {"invalid", "missing", "suspect", "bad", "rejected", "error", "fault"}
_DENIALS = {"false", "no", "n", "f", "0"}
# Home Assistant writes each entity to InfluxDB as one such field, beside others for its attributes.
_PLAIN_FIELDS = {"value", "state", "mean", "meanvalue", ""}
_CAUSES = {"not_a_number": "not a number", "sentinel": "a code for no value", "out_of_range": "out of range"}
_DIGIT = re.compile(r"\d")


class _Source(NamedTuple):
    """Cells that may be one sensor's values of one quantity."""

    label: str
    meaning: Meaning
    column: int
    rows: Rows


class TableReader:
    """Reads one table."""

    def __init__(self, table: Table, options: FileOptions, notes: Notes) -> None:
        self._table, self._layout, self._options, self._notes = table, table.layout, options, notes
        self._marks: dict[int, str | None] = {}
        self._present: dict[str | None, bool] = {}
        self.labels: list[str] = list(table.layout.header)
        """The table's headers and, once it is read, the names that its rows give their values."""

    def series(self) -> Iterator[Series]:
        if not self._layout.has_values():
            return
        times = Times(self._table, self._options, self._notes)
        candidates: dict[tuple[Sensor, str], list[_Source]] = {}
        for sensor, source in self._sources(self._valid(times.rows)):
            candidates.setdefault((sensor, source.meaning.quantity), []).append(source)
            if len(candidates) > MAX_SERIES:
                raise UsageError(f"more than {MAX_SERIES:,} series; is --column station=HEADER needed?")
        used: dict[str, dict[str, None]] = {}
        for (sensor, quantity), sources in candidates.items():
            channels: dict[str, list[NDArray[np.float64]]] = {}
            for source in self._choose(quantity, sources):
                used.setdefault(quantity, {})[source.label] = None
                values = self._values(source)
                if source.meaning.channel:
                    channels.setdefault(source.meaning.channel, []).append(values)
                    if len(channels) == 1:
                        continue
                    values = self._join_channels(quantity, channels["a"][0], channels["b"][0])
                known = ~np.isnan(values)
                if known.any():
                    moments = times.of(source.rows, self._table.cells(source.column, source.rows))
                    yield Series(sensor, quantity, moments[known], values[known])
        origins = [f"{quantity} from {listed(used[quantity])}" for quantity in QUANTITIES if quantity in used]
        if origins:
            self._notes.remark("; ".join(origins))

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

    def _sources(self, rows: Rows) -> Iterator[tuple[Sensor, _Source]]:
        layout, table = self._layout, self._table
        # In a long table, a column such as `sensor` or `entity_id` may name the quantity instead.
        devices = [
            at for at in layout.devices if at not in layout.labels or not self._names_quantities(at, rows)
        ]
        device = next((at for at in devices if any(map(str.strip, table.columns[at]))), None)
        identity = [at for at in (layout.place, device) if at is not None]
        if identity:
            self._notes.remark(f"station from {listed(layout.header[at] for at in identity)}")
        skipped: dict[str, int] = {}
        meanings: dict[tuple[str, ...], tuple[str, Meaning | None]] = {}
        for texts, members in table.groups(identity, rows).items():
            cells: dict[int | None, str] = dict(zip(identity, texts, strict=True))
            sensor = Sensor(cells.get(layout.place, ""), cells.get(device, ""))
            for at, meaning in layout.measures.items():
                yield sensor, _Source(layout.header[at], meaning, at, members)
            if layout.value is None:
                continue
            for labels, labelled in table.groups(layout.labels, members).items():
                if labels not in meanings:
                    meanings[labels] = self._meaning(labels)
                    self.labels.append(meanings[labels][0])
                label, found = meanings[labels]
                if found is None:
                    skipped[label] = skipped.get(label, 0) + len(labelled)
                else:
                    owner = sensor._replace(entity=found.device, chosen=found.rank < 0)
                    if found.rank < 0 and found.quantity == "pm25":
                        owner = owner._replace(entity=found.device or _entity_name(label))
                    yield owner, _Source(label, found._replace(device=""), layout.value, labelled)
        if skipped:
            self._notes.remark(
                f"skipped {counted(sum(skipped.values()), 'row')} of {listed(skipped) or 'nothing'}"
            )

    def _names_quantities(self, at: int, rows: Rows) -> bool:
        """Whether a column that could name the device or the quantity is needed for the quantity."""
        position = self._layout.labels.index(at)
        return any(
            (found := self._meaning(labels))[1] is not None and found[0] == labels[position]
            for labels in self._table.groups(self._layout.labels, rows)
        )

    def _meaning(self, labels: tuple[str, ...]) -> tuple[str, Meaning | None]:
        """Which of a long table's labels names a row's quantity, and what it says."""
        is_field = key(self._layout.header[self._layout.labels[0]]) == "field"
        if is_field and key(labels[0]) not in _PLAIN_FIELDS:
            labels = labels[:1]
        elif is_field:
            labels = labels[1:] or labels
        found = [(label, meaning_of(label)) for label in labels]
        for quantity, wanted in self._options.columns.items():
            if quantity in QUANTITIES and (at := find(labels, wanted)) is not None:
                label, own = found[at]
                meaning = own if own and own.quantity == quantity else Meaning(quantity)
                found = [(label, meaning._replace(rank=-1))]
                break
        for label, candidate in found:
            if candidate and (candidate.rank < 0 or not self._is_replaced(candidate.quantity)):
                # Home Assistant names the InfluxDB measurement after the unit.
                units = (text for text in labels if text and conversion(candidate.quantity, text))
                return label, candidate._replace(unit=candidate.unit or next(units, None))
        return labels[0], None

    def _is_replaced(self, quantity: str) -> bool:
        """Whether the user chose a label of this table for a quantity, so that its others are not read."""
        wanted = self._options.columns.get(quantity)
        if wanted not in self._present:
            self._present[wanted] = wanted is not None and any(
                find(list(set(self._table.columns[at])), wanted) is not None for at in self._layout.labels
            )
        return self._present[wanted]

    def _choose(self, quantity: str, sources: list[_Source]) -> list[_Source]:
        """The sources to read: those under the best label, or a pair of channels."""
        chosen = [source for source in sources if source.meaning.rank < 0]
        if len(sources) > 1:
            sources = chosen or [s for s in sources if self._has_digits(s)] or sources[:1]
        sources = [s for s in sources if not s.meaning.device] or sources
        if quantity != "pm25" or len({source.meaning.device for source in sources}) == 1:
            best = min(source.meaning.rank for source in sources)
            sources = [source for source in sources if source.meaning.rank == best]
            sources = [source for source in sources if not source.meaning.channel] or sources
        if sorted(source.meaning.channel for source in sources) == ["a", "b"]:
            return sources
        if len({(source.label, source.column) for source in sources}) == 1 or self._are_copies(sources):
            same = [s for s in sources if (s.label, s.column) == (sources[0].label, sources[0].column)]
            return [source._replace(meaning=source.meaning._replace(channel="")) for source in same]
        labels = listed(source.label for source in sources)
        fix = f"choose with --column {quantity}=HEADER"
        if len({source.label for source in sources}) == 1:
            labels, fix = f"several are called {labels}", f"rename one, and {fix}"
        if quantity == "pm25":
            raise UsageError(f"the PM2.5 column is ambiguous: {labels}; {fix}")
        self._notes.remark(f"left out {quantity}, whose column is ambiguous: {labels}; {fix}")
        return []

    def _has_digits(self, source: _Source) -> bool:
        return any(map(_DIGIT.search, self._table.cells(source.column, source.rows)))

    def _are_copies(self, sources: list[_Source]) -> bool:
        first, *others = sources
        cells = self._table.cells(first.column, first.rows)
        return all(s.rows is first.rows and self._table.cells(s.column, s.rows) == cells for s in others)

    def _mark(self, column: int) -> str | None:
        """The decimal mark that the user, the column or else the whole table shows."""
        if self._options.decimal:
            return "." if self._options.decimal == "point" else ","
        if not self._marks:
            value = [] if self._layout.value is None else [self._layout.value]
            distinct = {at: set(self._table.columns[at]) for at in [*self._layout.measures, *value]}
            own = {at: decimal_mark(cells) for at, cells in distinct.items()}
            shown = set(own.values()) - {None}
            if (
                not shown
                and self._table.delimiter == ","
                and not any("," in c for c in chain(*distinct.values()))
            ):
                shown = {"."}
            self._marks = {
                at: mark or (next(iter(shown)) if len(shown) == 1 else None) for at, mark in own.items()
            }
        return self._marks[column]

    def _values(self, source: _Source) -> NDArray[np.float64]:
        table, quantity = self._table, source.meaning.quantity
        forced = self._options.units.get(quantity)
        below = "".join(table.unit_row[source.column : source.column + 1]).strip(" ()[]")
        usual = forced or (below if below and conversion(quantity, below) else source.meaning.unit)
        unit_column = (
            [] if forced or source.column not in self._layout.units else [self._layout.units[source.column]]
        )
        values = np.empty(len(source.rows))
        for stated, rows in table.groups(unit_column, source.rows).items():
            cells = table.cells(source.column, rows)
            unit = "".join(stated) or usual
            read = read_values(cells, quantity, unit, self._mark(source.column))
            values[np.searchsorted(source.rows, rows)] = read.values
            if read.evident_unit:
                self._notes.remark(
                    f"read {quantity} as {read.evident_unit}, going by its values; "
                    f"--unit {quantity}=UNIT overrides that"
                )
            elif unit and conversion(quantity, unit) not in (None, conversion(quantity, None)):
                self._notes.remark(f"converted {quantity} from {quoted(unit)}")
            for at in np.flatnonzero(np.isnan(read.values)).tolist() if read.causes else ():
                if cause := read.causes.get(cells[at]):
                    line = table.lines[rows[at]]
                    self._notes.drop(1, f"{quantity} value", _CAUSES.get(cause, cause), line, cells[at])
        return values

    def _join_channels(
        self, quantity: str, a: NDArray[np.float64], b: NDArray[np.float64]
    ) -> NDArray[np.float64]:
        """The mean of a PurpleAir's two channels, or the one that works."""
        mean = np.where(np.isnan(a), b, np.where(np.isnan(b), a, (a + b) / 2))
        if not quantity.startswith("pm"):
            return np.round(mean, 6)
        apart = np.abs(a - b) >= np.maximum(5, 0.7 * mean)
        if apart.any():
            self._notes.remark(
                f"the two {quantity} channels disagree in {counted(int(apart.sum()), 'row')}: "
                "took the higher where the other is dead, and otherwise the lower"
            )
        lower, higher = np.fmin(a, b), np.fmax(a, b)
        return np.round(np.where(apart, np.where(lower < 1, higher, lower), mean), 6)


def _entity_name(label: str) -> str:
    return label.removeprefix("sensor.") if label.startswith("sensor.") else ""

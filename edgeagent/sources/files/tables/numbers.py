"""The spellings of a number, to values in their quantity's unit.

Whether 1,234 is above a thousand is decided by the cells around it, and never guessed.
"""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from edgeagent.readings import ALL_QUANTITIES
from edgeagent.sources.files.tables import say
from edgeagent.sources.files.tables.columns import Rows, Table
from edgeagent.sources.files.tables.meanings import unit_in
from edgeagent.sources.files.tables.notes import OptionError
from edgeagent.sources.sensors.units import BEARINGS, INDEX, SAME, conversion, measure
from edgeagent.sources.wording import Note

_CELL = re.compile(r"([+-]?(?:\d{1,3}(?:[ ']\d{3})+[.,]?\d*|[.,]?\d[\d.,]*)(?:[eE][+-]?\d+)?) ?(\D.*)?", re.A)
_SIMPLE = re.compile(r"-?[0-9]+\.?[0-9]*")
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_SPELLINGS = {
    ".": re.compile(r"[+-]?(?:[1-9]\d{0,2}(?:[, ']\d{3})+|\d*)(?:\.\d*)?(?:[eE][+-]?\d+)?"),
    ",": re.compile(r"[+-]?(?:[1-9]\d{0,2}(?:[. ']\d{3})+|\d*)(?:,\d*)?(?:[eE][+-]?\d+)?"),
}
_TO_PLAIN = {".": str.maketrans("", "", ", '"), ",": str.maketrans(",", ".", ". '")}
_MAX_LENGTH = 80
# Monitoring networks add how it was measured: `ug/m3 LC`, `ugm-3 (Ref.eq)`.
_METHOD = re.compile(r" (LC|\([^()]*\))$")

# Where nothing names the unit: spans of values that the quantity's own unit cannot explain.
_EVIDENT_UNITS = {
    "temperature": (("°F", 50, 140), ("K", 200, 345)),
    "pressure": (("inHg", 12, 34), ("kPa", 40, 115), ("Pa", 40_000, 115_000)),
}


Values = NDArray[np.float64]
"""NaN where a cell is empty or was dropped."""


class Numbers:
    """Reads some columns of a table, and notes what it converts and drops."""

    def __init__(self, table: Table, columns: list[int]) -> None:
        self._table, self._notes = table, table.notes
        self._marks = _decimal_marks(table, columns)
        self.guessed: dict[tuple[int, int], str] = {}
        """By column and first row, where no unit is stated: the one that the values show, if any."""

    def read(self, column: int, rows: Rows, quantity: str, named_unit: str | None) -> Values:
        """The values of some rows, which are in order. `named_unit` is that of their header or label."""
        forced = self._table.options.units.get(quantity)
        usual = forced or self._unit_of(column, quantity, named_unit)
        unit_column = self._table.layout.units.get(column)
        if forced or unit_column is None:
            return self._in_unit(column, rows, quantity, usual)
        values = np.empty(len(rows))
        for (stated,), own in self._table.groups([unit_column], rows).items():
            unit = _METHOD.sub("", stated) or usual
            values[np.searchsorted(rows, own)] = self._in_unit(column, own, quantity, unit)
        return values

    def _unit_of(self, column: int, quantity: str, named: str | None) -> str | None:
        """A column's unit: that in the row under its header, else the one `named`, else the header's."""
        layout, unit_row = self._table.layout, self._table.unit_row
        below = unit_row[column].strip(" ()[]") if column < len(unit_row) else ""
        if below and (conversion(quantity, below) or INDEX.search(below)):
            return below
        return named or (None if column in layout.measures else unit_in(layout.header[column], quantity))

    def _in_unit(self, column: int, rows: Rows, quantity: str, unit: str | None) -> Values:
        """Read cells in `unit`, unless they give their own. Each distinct text is read once."""
        cells = self._table.cells(column, rows)
        values = dict.fromkeys(cells, math.nan)
        mark = self._marks[column] or _mark_by_range([_split(cell)[0] for cell in values], quantity, unit)
        numbers = {cell: found for cell in values if (found := _number(cell, mark))}
        if unit and conversion(quantity, unit) not in (None, SAME):
            self._notes.add(say.CONVERTED(quantity=quantity, unit=unit))
        elif not unit and (bare := [number for number, own in numbers.values() if not own]):
            unit = _evident_unit(quantity, bare)
            self.guessed[column, int(rows[0])] = unit
            if unit:
                self._notes.add(say.EVIDENT_UNIT(quantity=quantity, unit=unit))
        causes = {}
        for cell in values:
            number, own_unit = numbers.get(cell, (math.nan, ""))
            if quantity == "wind_direction" and cell.strip().upper() in BEARINGS:
                values[cell] = BEARINGS[cell.strip().upper()]
            elif not isinstance(result := _measured(quantity, number, own_unit, unit or ""), Note):
                values[cell] = result + 0.0  # never -0
            elif cell.strip():
                causes[cell] = result
        read = np.fromiter(map(values.__getitem__, cells), float, len(cells))
        for at in np.flatnonzero(np.isnan(read)).tolist() if causes else ():
            if cause := causes.get(cells[at]):
                self._notes.drop(1, cause, self._table.lines[rows[at]], cells[at], quantity)
        return read


def _measured(quantity: str, number: float, own_unit: str, unit: str) -> float | Note:
    """A cell's value in the quantity's unit, or why it has none."""
    if convert := conversion(quantity, own_unit or unit):
        value = measure(quantity, number, convert)
        return say.NO_MEASUREMENT[value]() if isinstance(value, str) else value
    if INDEX.search(own_unit or unit):
        return say.AN_INDEX()
    if own_unit:
        return say.NO_MEASUREMENT["not_a_number"]()
    return say.UNKNOWN_UNIT(unit=unit, quantity=quantity)


def _split(cell: str) -> tuple[str, str]:
    """A cell's digits, or nothing if it has none, and the unit after them."""
    text = cell if cell.isascii() else unicodedata.normalize("NFKC", cell).replace("\u2212", "-")
    text = text.strip()
    if text.endswith((")", "-")):  # negative, in a spreadsheet's accounting formats
        text = "-" + (text[1:-1] if text.startswith("(") else text[:-1])
    found = _CELL.fullmatch(text) if len(text) <= _MAX_LENGTH else None
    return (found[1], found[2] or "") if found else ("", "")


def _marks(digits: str) -> list[str]:
    """The decimal marks with which `digits` is a number."""
    return [mark for mark, spelling in _SPELLINGS.items() if digits and spelling.fullmatch(digits)]


def _number(cell: str, mark: str) -> tuple[float, str] | None:
    """A cell's number and its own unit. `mark` counts only if the cell could have either."""
    if mark == "." and _SIMPLE.fullmatch(cell):
        return float(cell), ""
    digits, unit = _split(cell)
    marks = _marks(digits)
    if not marks:
        return None
    plain = digits.translate(_TO_PLAIN[mark if mark in marks else marks[0]])
    return float(plain), unit


def _shown_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark that some distinct cells show, if nearly all that show one agree."""
    shown = Counter(marks[0] for cell in cells if len(marks := _marks(_split(cell)[0])) == 1)
    return next((mark for mark, count in shown.items() if count > 0.9 * shown.total()), None)


def _decimal_marks(table: Table, columns: list[int]) -> dict[int, str | None]:
    """Each column's decimal mark: the user's, else the one that it shows, else that of the other columns."""
    if decimal := table.options.decimal:
        return dict.fromkeys(columns, "." if decimal == "point" else ",")
    distinct = {at: set(table.columns[at]) for at in columns}
    if table.origin.delimiter == "," and not any("," in cell for cell in chain(*distinct.values())):
        return dict.fromkeys(columns, ".")
    own = {at: _shown_mark(cells) for at, cells in distinct.items()}
    shown = set(own.values()) - {None}
    common = shown.pop() if len(shown) == 1 else None
    return {at: mark or common for at, mark in own.items()}


def _evident_unit(quantity: str, numbers: list[float]) -> str:
    """The unit that only the size of the numbers shows. A year in °F shows it by its warmest quarter."""
    if quantity not in _EVIDENT_UNITS:
        return ""
    size = sorted(numbers)[max(len(numbers) // 2, 3 * (len(numbers) - 1) // 4)]
    return next((unit for unit, low, high in _EVIDENT_UNITS[quantity] if low < size < high), "")


def _mark_by_range(spellings: list[str], quantity: str, unit: str | None) -> str:
    """For a column that shows no mark: the one that leaves more values possible, as for 1,013 hPa."""
    unsure = [found for digits in spellings if (found := _EITHER.fullmatch(digits))]
    if not unsure:
        return "."
    _, lowest, highest = ALL_QUANTITIES[quantity]
    scale, offset = conversion(quantity, unit) or SAME
    possible = {
        mark: sum(lowest <= float(found[0].translate(plain)) * scale + offset <= highest for found in unsure)
        for mark, plain in _TO_PLAIN.items()
    }
    if possible["."] == possible[","]:
        raise OptionError(say.AMBIGUOUS_DECIMAL(quantity=quantity, cell=unsure[0][0]))
    return max(possible, key=possible.__getitem__)

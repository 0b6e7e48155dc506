"""The spellings of a number, to values in their quantity's unit.

Whether 1,234 is above a thousand is decided by the cells around it, and never guessed.
"""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgeagent.errors import UsageError
from edgeagent.readings import ALL_QUANTITIES
from edgeagent.sources.files.tables.notes import quoted
from edgeagent.sources.sensors.units import BEARINGS, DROPPED, INDEX, SAME, conversion, measure

_CELL = re.compile(r"([+-]?(?:\d{1,3}(?:[ ']\d{3})+[.,]?\d*|[.,]?\d[\d.,]*)(?:[eE][+-]?\d+)?) ?(\D.*)?", re.A)
_SIMPLE = re.compile(r"-?[0-9]+\.?[0-9]*")
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_SPELLINGS = {
    ".": re.compile(r"[+-]?(?:[1-9]\d{0,2}(?:[, ']\d{3})+|\d*)(?:\.\d*)?(?:[eE][+-]?\d+)?"),
    ",": re.compile(r"[+-]?(?:[1-9]\d{0,2}(?:[. ']\d{3})+|\d*)(?:,\d*)?(?:[eE][+-]?\d+)?"),
}
_TO_PLAIN = {".": str.maketrans("", "", ", '"), ",": str.maketrans(",", ".", ". '")}
_MAX_LENGTH = 80

# Where nothing names the unit: spans of the median that the quantity's own unit cannot explain.
_EVIDENT_UNITS = {
    "temperature": (("°F", 50, 140), ("K", 200, 345)),
    "pressure": (("inHg", 12, 34), ("kPa", 40, 115), ("Pa", 40_000, 115_000)),
}


class Values(NamedTuple):
    """A column's cells, read."""

    values: NDArray[np.float64]
    """NaN where a cell is empty or was dropped."""
    causes: dict[str, str]
    """Why each dropped text was dropped."""
    evident_unit: str | None
    """The unit that the values were taken to be in, if only their size showed it."""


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
    return (float(digits.translate(_TO_PLAIN[mark if mark in marks else marks[0]])), unit) if marks else None


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark that some distinct cells show, if nearly all that show one agree."""
    shown = Counter(marks[0] for cell in cells if len(marks := _marks(_split(cell)[0])) == 1)
    return next((mark for mark, count in shown.items() if count > 0.9 * shown.total()), None)


def read_values(cells: Sequence[str], quantity: str, unit: str | None, mark: str | None) -> Values:
    """Read cells in `unit`, unless they give their own. `mark` settles those that could have either mark."""
    values = dict.fromkeys(cells, math.nan)
    mark = mark or _mark_by_range([_split(cell)[0] for cell in values], quantity, unit)
    numbers = {cell: found for cell in values if (found := _number(cell, mark))}
    evident = None if unit else _evident_unit(quantity, [n for n, own in numbers.values() if not own])
    conversion_from = cache(lambda own: conversion(quantity, own or unit or evident))
    causes = {}
    for cell in values:
        number, own = numbers.get(cell, (math.nan, ""))
        result: float | str = "not_a_number"
        if quantity == "wind_direction" and cell.strip().upper() in BEARINGS:
            result = BEARINGS[cell.strip().upper()]
        elif convert := conversion_from(own):
            result = measure(quantity, number, convert)
        elif INDEX.search(own or unit or ""):
            result = "an index, not a concentration"
        elif not own:
            result = f"unknown unit {quoted(str(unit))}, which --unit {quantity}=UNIT overrides"
        if not isinstance(result, str):
            values[cell] = result + 0.0  # never -0
        elif cell.strip():
            causes[cell] = DROPPED.get(result, result)
    return Values(np.fromiter(map(values.__getitem__, cells), float, len(cells)), causes, evident)


def _evident_unit(quantity: str, numbers: list[float]) -> str | None:
    if quantity not in _EVIDENT_UNITS or not numbers:
        return None
    median = sorted(numbers)[len(numbers) // 2]
    return next((unit for unit, low, high in _EVIDENT_UNITS[quantity] if low < median < high), None)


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
        raise UsageError(
            f"the decimal mark of {quantity} is ambiguous: {quoted(unsure[0][0])} may be below or above "
            "a thousand; say which with --decimal point or --decimal comma"
        )
    return max(possible, key=possible.__getitem__)

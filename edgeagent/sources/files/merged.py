"""A station's series as one sequence of readings, which are made only as they are asked for."""

import copy
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import compress
from typing import Self, overload

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from edgeagent.places import combined
from edgeagent.readings import QUANTITIES, Reading
from edgeagent.sources.files.stations import Series, Trait
from edgeagent.sources.files.tables.columns import MAX_CELLS

_SLOTS = MAX_CELLS  # no second can have more values
_BATCH = 1024


class Merged(Sequence[Reading]):
    """In time order, without repeats. One second has several readings only where a quantity has several."""

    def __init__(self, name: str, series: list[Series]) -> None:
        series = _measured_first(series)
        self._name = name
        placed = (each for each in series if each.place and len(each.times))
        latest_first = sorted(placed, key=lambda each: -each.times.max())
        self._place = reduce(combined, (each.place for each in latest_first), None)
        self._traits: dict[Trait, NDArray[np.float64]] = {}
        for trait in dict.fromkeys(trait for each in series for trait in each.traits):
            self._traits[trait] = np.unique(np.concatenate([each.traits.get(trait, []) for each in series]))
        self._slots: NDArray[np.int64] = np.empty(0, np.int64)
        self._columns: dict[str, tuple[NDArray[np.int64], NDArray[np.float64]]] = {}
        for quantity in QUANTITIES:
            if own := [each for each in series if each.quantity == quantity]:
                slots, values = _distinct(own)
                if not np.array_equal(slots, self._slots):
                    self._slots = np.union1d(self._slots, slots) if self._columns else slots
                if len(slots) == len(self._slots):
                    slots = self._slots  # equal arrays share their memory
                self._columns[quantity] = slots, values
        pm25 = self._columns["pm25"][0] if "pm25" in self._columns else self._slots[:0]
        self.pm25_count = len(pm25)
        self.repeats = sum(len(each.times) for each in series if each.quantity == "pm25") - len(pm25)
        """How many PM2.5 values were left out as copies."""
        self.clashes = pm25[pm25 % _SLOTS > 0] // _SLOTS
        """The time of each PM2.5 value that shares its second with a different one."""

    def __len__(self) -> int:
        return len(self._slots)

    @overload
    def __getitem__(self, at: int) -> Reading: ...
    @overload
    def __getitem__(self, at: slice) -> Self: ...
    def __getitem__(self, at: int | slice) -> Reading | Self:
        if not isinstance(at, slice):
            return self._readings(self._slots[[at]])[0]
        part = copy.copy(self)
        part._slots = self._slots[at]
        return part

    def __iter__(self) -> Iterator[Reading]:
        for start in range(0, len(self), _BATCH):
            yield from self._readings(self._slots[start : start + _BATCH])

    def _readings(self, slots: NDArray[np.int64]) -> list[Reading]:
        rows: list[dict[str, float]] = [{} for _ in range(len(slots))]
        for quantity, (filled, values) in self._columns.items():
            at, has = _found(filled, slots)
            for row, value in zip(compress(rows, has.tolist()), values[at[has]].tolist(), strict=True):
                row[quantity] = value
        times = (slots // _SLOTS).astype(float)
        readings = [
            Reading(self._name, time, row, place=self._place)
            for time, row in zip(times.tolist(), rows, strict=True)
        ]
        for (field, value), own in self._traits.items():
            for position in np.flatnonzero(_found(own, times)[1]).tolist():
                readings[position] = replace(readings[position], **{field: value})
        return readings


def _found(
    ordered: NDArray[np.number], wanted: NDArray[np.number]
) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """Where each wanted number would be among the ordered ones, and whether it is there."""
    at = np.searchsorted(ordered, wanted)
    if not len(ordered):
        return at, np.zeros(len(wanted), bool)
    return at, ordered.take(at, mode="clip") == wanted


def _measured_first(series: list[Series]) -> list[Series]:
    """The series, with corrected PM2.5 marked so, and only at times that lack a measured one."""
    measured = [each.times for each in series if each.quantity == "pm25" and not each.corrected]
    kept = [each for each in series if not each.corrected]
    for each in series:
        if each.corrected:
            alone = ~np.isin(each.times, np.concatenate([[], *measured]))
            traits = {**each.traits, ("corrected", True): each.times[alone]}
            kept.append(each._replace(times=each.times[alone], values=each.values[alone], traits=traits))
    return kept


def _distinct(series: list[Series]) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """One quantity's values in time order, without repeats, and a slot for each.

    A slot is the time, scaled, plus the value's rank within its second.
    """
    times = np.concatenate([each.times for each in series], dtype=np.int64, casting="unsafe")
    values = series[0].values if len(series) == 1 else np.concatenate([each.values for each in series])
    if np.all(times[1:] > times[:-1]):
        times *= _SLOTS
        return times, values
    order = np.lexsort((values, times))
    times, values = times[order], values[order]
    new = np.concatenate(([True], (np.diff(times) != 0) | (np.diff(values) != 0)))
    times, values = times[new], values[new]
    return times * _SLOTS + np.arange(len(times)) - np.searchsorted(times, times), values

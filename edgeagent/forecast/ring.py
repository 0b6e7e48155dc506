"""A station's recent steps as one array, with the gaps carried forward."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from edgeagent.correction import Correction
from edgeagent.steps import SETTLING_STEPS, Step

WINDOW = 672
"""The steps that one forecast sees: four weeks."""

TAIL_COLUMNS = ("pm25_last", "pm25_10min", "pm25_30min")


def row_of(step: Step, correct: Correction) -> dict[str, float]:
    """A step's usable values by column."""
    row = step.means()
    if step.faulty:
        row.pop("pm25", None)
    elif "pm25" in row:
        row["pm25"] = step.corrected(row["pm25"], correct)
        for column, pm25 in zip(TAIL_COLUMNS, step.closing_tail() or (), strict=False):
            row[column] = step.corrected(pm25, correct)
    return row


class Ring(NamedTuple):
    """Never changed in place, so a provisional forecast can build on one.

    The past of a column that appears late is its first value, and the start is padded likewise. That is
    how callers of an exported model prepare their input, so both see the same window.
    """

    columns: tuple[str, ...]
    """`pm25`, then the others as they appeared."""
    values: NDArray[np.float32]
    """[column, step]"""
    known: NDArray[np.bool_]
    """[step]: whether PM2.5 was measured, not carried."""
    first: int
    """The index of the station's first step with PM2.5."""
    last: int
    capacity: int

    @classmethod
    def starting(cls, index: int, row: dict[str, float], capacity: int) -> Self:
        """A ring whose only step is `row`, which has PM2.5."""
        padding = WINDOW + SETTLING_STEPS + 1
        values = np.full((1, padding), row["pm25"], np.float32)
        return cls(("pm25",), values, np.zeros(padding, bool), index, index - 1, capacity).put(index, row)

    def until(self, index: int) -> Self:
        """End at `index`, by carrying the last step forward or by cutting steps off."""
        extra = index - self.last
        if extra == 0:
            return self
        if extra < 0:
            return self._replace(values=self.values[:, :extra], known=self.known[:extra], last=index)
        extra = min(extra, self.capacity)
        return self._append(self.values[:, -1:].repeat(extra, axis=1), np.zeros(extra, bool), index)

    def put(self, index: int, row: dict[str, float]) -> Self:
        """End at `index`, with `row` as that step."""
        ring = self.until(index - 1)
        pm25 = row.get("pm25")
        if pm25 is not None and index <= ring.first:
            padding = ring._column(row, self.values[:, -1]).repeat(len(ring.known), axis=1)
            ring = ring._replace(values=padding, first=index)
        if unseen := row.keys() - ring.columns:
            new = sorted(unseen)
            pasts = [
                ring.values[0] if name in TAIL_COLUMNS else np.full_like(ring.values[0], row[name])
                for name in new
            ]
            ring = ring._replace(columns=(*ring.columns, *new), values=np.vstack([ring.values, *pasts]))
        return ring._append(ring._column(row, ring.values[:, -1]), np.array([pm25 is not None]), index)

    def position(self, index: int) -> int:
        """Where a step stands in `values` and `known`."""
        return index - self.last + len(self.known) - 1

    def latest_pm25(self, steps: int) -> NDArray[np.float32]:
        """That of up to so many steps at the end, with NaN where it was not measured."""
        return np.where(self.known[-steps:], self.values[0, -steps:], np.nan)

    def measured(self, first: int, end: int) -> list[int]:
        """The steps from `first` up to `end` that have PM2.5, and a whole window in the ring."""
        first = max(first, WINDOW - 1 - self.position(0))
        known = self.known[self.position(first) : self.position(max(first, end))].tolist()
        return [first + offset for offset, has_value in enumerate(known) if has_value]

    def same_at(self, other: "Ring", index: int) -> bool:
        """Whether both rings hold the same step."""
        here, there = self.position(index), other.position(index)
        return self.known[here] == other.known[there] and np.array_equal(
            self.values[:, here], other.values[:, there]
        )

    def _column(self, row: dict[str, float], before: NDArray[np.float32]) -> NDArray[np.float32]:
        if TAIL_COLUMNS[0] in self.columns and "pm25" in row and TAIL_COLUMNS[0] not in row:
            row = row | dict.fromkeys(TAIL_COLUMNS, row["pm25"])
        return np.array([*map(row.get, self.columns, before.tolist())], np.float32)[:, None]

    def _append(self, values: NDArray[np.float32], known: NDArray[np.bool_], last: int) -> Self:
        drop = max(0, len(self.known) + len(known) - self.capacity)
        values = np.concatenate((self.values[:, drop:], values), axis=1)
        known = np.concatenate((self.known[drop:], known))
        return type(self)(self.columns, values, known, self.first, last, self.capacity)

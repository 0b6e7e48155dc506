"""The one linear program that constraints need: how deep inside all of them can a point lie?"""

from typing import NamedTuple

import numpy as np

from edgeagent.models.gram import Array

TOLERANCE = 1e-9


class Deepest(NamedTuple):
    point: Array
    depth: float
    """The least slack at `point`. Below zero, no point meets all the inequalities."""
    multipliers: Array
    """Above zero for the inequalities that together keep the depth from being greater."""


def deepest_point(normals: Array, limits: Array) -> Deepest:
    """Maximise `depth` subject to `normals @ point + depth <= limits`, which must bound it.

    The origin is feasible at the depth `limits.min()`, so the simplex method needs no first phase.
    Bland's rule keeps it from cycling, which the ties of order constraints would invite.
    """
    count, size = normals.shape
    # Variables, all >= 0: the point's positive and negative parts, the gain in depth, the slacks.
    free = np.arange(2 * size + 1)
    basic = len(free) + np.arange(count)
    table = np.zeros((count + 1, len(free) + 1))
    table[:-1] = np.column_stack([normals, -normals, np.ones(count), limits - limits.min()])
    table[-1, -2] = -1
    while (improving := np.flatnonzero(table[-1, :-1] < -TOLERANCE)).size:
        column = improving[free[improving].argmin()]
        blocking = np.flatnonzero(table[:-1, column] > TOLERANCE)
        ratios = table[blocking, -1] / table[blocking, column]
        tied = blocking[ratios <= ratios.min() + 1e-13]
        row = tied[basic[tied].argmin()]
        _exchange(table, row, column)
        basic[row], free[column] = free[column], basic[row]
    values, prices = np.zeros((2, len(free) + count))
    values[basic], prices[free] = table[:-1, -1], table[-1, :-1]
    point = values[:size] - values[size : 2 * size]
    return Deepest(point, float((limits - normals @ point).min()), prices[len(free) :])


def _exchange(table: Array, row: int, column: int) -> None:
    """Swap the roles of a basic and a free variable."""
    pivot = table[row, column]
    pivot_row, pivot_column = table[row] / pivot, table[:, column].copy()
    table -= np.outer(pivot_column, pivot_row)
    table[row] = pivot_row
    table[:, column] = -pivot_column / pivot
    table[row, column] = 1 / pivot

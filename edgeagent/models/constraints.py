"""What is known of a probability table before any data: named linear inequalities on its entries."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from edgeagent.models.checks import as_matrix, check_count, check_number
from edgeagent.models.gram import Array
from edgeagent.models.simplex import TOLERANCE

Entry = tuple[int, int]
"""The row (a configuration of the parents) and the state of one table entry."""


@dataclass(frozen=True)
class Constraint:
    """`low <= sum(coefficient * table[entry] for entry, coefficient in terms.items()) <= high`."""

    name: str
    terms: Mapping[Entry, float]
    low: float = -math.inf
    high: float = math.inf

    def __post_init__(self) -> None:
        if not self.terms:
            raise ValueError(f"constraint {self.name!r} has no terms")
        for entry, coefficient in self.terms.items():
            if not isinstance(entry, tuple) or len(entry) != 2:
                raise ValueError(f"an entry of constraint {self.name!r} must be (row, state), not {entry!r}")
            for index in entry:
                check_count(f"a row or state of constraint {self.name!r}", index, least=0)
            check_number(f"a coefficient of constraint {self.name!r}", coefficient)
        if self.low != -math.inf:
            check_number(f"the low bound of constraint {self.name!r}", self.low)
        if self.high != math.inf:
            check_number(f"the high bound of constraint {self.name!r}", self.high)

    @classmethod
    def ordered(cls, name: str, smaller: Entry, larger: Entry) -> "Constraint":
        """One entry is at most another."""
        if smaller == larger:
            raise ValueError(f"constraint {name!r} compares the entry {smaller} with itself")
        return cls(name, {smaller: 1.0, larger: -1.0}, high=0.0)

    @classmethod
    def between(cls, name: str, entry: Entry, low: float = -math.inf, high: float = math.inf) -> "Constraint":
        """One entry lies between bounds, of which either may be left out."""
        return cls(name, {entry: 1.0}, low, high)

    def holds(self, table: ArrayLike) -> bool:
        """Tell whether a [rows, states] table meets the constraint, rounding aside."""
        values = as_matrix("table", table)
        return bool((Inequalities.of(values.shape, [self]).slack(values) >= -TOLERANCE).all())


class ContradictionError(ValueError):
    """No table meets the constraints. `names` holds those that conflict, and leaves out the rest."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = tuple(dict.fromkeys(names))
        super().__init__(self.names)

    def __str__(self) -> str:
        return f"no probability table meets these constraints together: {', '.join(map(repr, self.names))}"


class Inequalities(NamedTuple):
    """Constraints as `sum(normals[i] * table) <= limits[i]`, one for each finite bound."""

    normals: Array
    """[inequalities, rows, states]"""
    limits: Array
    names: list[str]

    @classmethod
    def of(cls, shape: tuple[int, ...], constraints: Iterable[Constraint]) -> "Inequalities":
        normals, limits, names = [], [], []
        for constraint in constraints:
            normal = np.zeros(shape)
            for entry, coefficient in constraint.terms.items():
                if entry[0] >= shape[0] or entry[1] >= shape[1]:
                    raise ValueError(
                        f"constraint {constraint.name!r} names the entry {entry}, "
                        f"but the table has {shape[0]} rows and {shape[1]} states"
                    )
                normal[entry] = coefficient
            size = np.abs(normal).max() or 1.0
            for sign, bound in ((1, constraint.high), (-1, constraint.low)):
                if math.isfinite(bound):
                    normals.append(sign * normal / size)
                    limits.append(sign * bound / size)
                    names.append(constraint.name)
        return cls(np.reshape(normals, (-1, *shape)), np.array(limits), names)

    def slack(self, tables: Array) -> Array:
        """Map [..., rows, states] to [..., inequalities]; below zero is a violation."""
        return np.asarray(self.limits - np.tensordot(tables, self.normals, axes=((-2, -1), (1, 2))))

"""Ridge regression kept as its normal equations: the fixed-size state of every online learner."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


class Gram:
    """The weighted sums A'A (`gram`) and A'Y (`cross`) over the rows seen so far.

    The ridge is added only when solving, so it never fades and the weights stay bounded.
    """

    def __init__(self, columns: int, targets: int) -> None:
        self.gram = np.zeros((columns, columns))
        self.cross = np.zeros((columns, targets))

    @classmethod
    def of(cls, rows: Array, targets: Array) -> "Gram":
        """Start from rows of weight one, at half the cost of `add`: NumPy sees that A'A is symmetric."""
        sums = cls(0, 0)
        sums.gram, sums.cross = rows.T @ rows, rows.T @ targets
        return sums

    def add(self, rows: Array, targets: Array, weights: Array | float = 1.0) -> None:
        """Add rows, each with its weight. A negative weight takes a row out again."""
        weighted = rows.T * weights
        self.gram += weighted @ rows
        self.cross += weighted @ targets

    def fade(self, factor: float) -> None:
        """Multiply the weight of every row so far by `factor`."""
        self.gram *= factor
        self.cross *= factor

    def widen(self, columns: int) -> None:
        """Append columns that were zero in every row so far."""
        self.gram = np.pad(self.gram, (0, columns))
        self.cross = np.pad(self.cross, ((0, columns), (0, 0)))

    def solve(self, ridge: float) -> Array:
        """Return the ridge weights. Raises `numpy.linalg.LinAlgError` where they are not finite."""
        system = self.gram.copy()
        system.flat[:: len(system) + 1] += ridge
        # NumPy has no triangular solve, so one LU is cheaper than Cholesky and two general solves.
        weights = np.linalg.solve(system, self.cross)
        if not np.isfinite(weights).all():
            raise np.linalg.LinAlgError("the normal equations have no finite solution")
        return np.asarray(weights, dtype=np.float64)

"""The online learners that the Gram form is compared with. Nothing else in the product imports them.

They follow Bao and Guo's paper and its baselines. Prefer `OBLS`, `FFOBLS` and `SWOBLS` for real work.
"""

from dataclasses import dataclass

import numpy as np

from edgeagent.models.bls import BroadRegressor
from edgeagent.models.checks import check_count, check_number
from edgeagent.models.gram import Array, Gram
from edgeagent.models.nodes import Nodes
from edgeagent.models.online import OnlineRegressor, Rows

__all__ = ["FOSELM", "OSELM", "GrevilleOBLS", "InverseFFOBLS", "InverseOBLS", "InverseSWOBLS"]


@dataclass(kw_only=True, eq=False)
class _Recursive(OnlineRegressor):
    """Keeps P = (A'A + cI)^-1 current by the matrix inversion lemma."""

    def _start(self, rows: Rows) -> Array:
        sums = Gram.of(*rows)
        self._inverse = np.asarray(np.linalg.inv(sums.gram + self.ridge * np.eye(len(sums.gram))))
        return sums.solve(self.ridge)

    def _update(self, rows: Rows) -> Array:
        return self._correct(rows, np.ones(len(rows.columns)))

    def _correct(self, rows: Rows, diagonal: Array) -> Array:
        """Take rows in (a positive entry of `diagonal`) or out (a negative one)."""
        spread = self._inverse @ rows.columns.T
        gain = np.linalg.solve((np.diag(diagonal) + rows.columns @ spread).T, spread.T).T
        self._inverse = self._inverse - gain @ (rows.columns @ self._inverse)
        return self.weights_ + gain @ (rows.targets - rows.columns @ self.weights_)


@dataclass(kw_only=True, eq=False)
class _Windowed(_Recursive):
    window: int = 400

    def _check_settings(self) -> None:
        super()._check_settings()
        check_count("window", self.window)

    def _start(self, rows: Rows) -> Array:
        self._kept = rows.last(self.window)
        return super()._start(self._kept)

    def _update(self, rows: Rows) -> Array:
        entering = rows.last(self.window)
        leaving, self._kept = self._kept.slide(entering, self.window)
        signs = np.repeat([1.0, -1.0], [len(entering.columns), len(leaving.columns)])
        return self._correct(entering.then(leaving), signs)


@dataclass(kw_only=True, eq=False)
class InverseOBLS(BroadRegressor, _Recursive):
    """`OBLS` by the paper's recursion on the inverse matrix."""


@dataclass(kw_only=True, eq=False)
class InverseFFOBLS(InverseOBLS):
    """The paper's FF-OBLS, with `forgetting` applied once per block.

    Its ridge fades with the rows, so the inverse grows without bound in the directions that no
    input excites. On a long stream it diverges.
    """

    forgetting: float = 0.986

    def _check_settings(self) -> None:
        super()._check_settings()
        check_number("forgetting", self.forgetting, above=0, most=1)

    def _update(self, rows: Rows) -> Array:
        weights = self._correct(rows, np.full(len(rows.columns), self.forgetting))
        self._inverse = self._inverse / self.forgetting
        return weights


@dataclass(kw_only=True, eq=False)
class InverseSWOBLS(BroadRegressor, _Windowed):
    """`SWOBLS` by the paper's recursion. The rounding that an outlier causes stays for good."""


@dataclass(kw_only=True, eq=False)
class GrevilleOBLS(BroadRegressor, OnlineRegressor):
    """`OBLS` by Greville's update of the pseudo-inverse. Time and memory grow with every row."""

    def _start(self, rows: Rows) -> Array:
        # The ridge enters as extra rows, whose columns of the pseudo-inverse must be kept too.
        penalty = np.sqrt(self.ridge) * np.eye(rows.columns.shape[1])
        self._pseudo_inverse: Array = np.linalg.pinv(np.vstack([rows.columns, penalty]))
        return self._pseudo_inverse[:, : len(rows.targets)] @ rows.targets

    def _update(self, rows: Rows) -> Array:
        mix = rows.columns @ self._pseudo_inverse
        gain = np.linalg.solve(np.eye(len(mix)) + mix @ mix.T, mix @ self._pseudo_inverse.T).T
        self._pseudo_inverse = np.hstack([self._pseudo_inverse - gain @ mix, gain])
        return self.weights_ + gain @ (rows.targets - rows.columns @ self.weights_)


@dataclass(kw_only=True, eq=False)
class OSELM(_Recursive):
    """The online sequential extreme learning machine (Liang et al., IEEE TNN 17(6), 2006)."""

    nodes: int = 30

    def _check_settings(self) -> None:
        super()._check_settings()
        check_count("nodes", self.nodes)

    def _draw(self, inputs: int, rng: np.random.Generator) -> Nodes:
        return Nodes.sigmoids(rng.uniform(-1, 1, (inputs, self.nodes)), rng.uniform(-1, 1, self.nodes))


@dataclass(kw_only=True, eq=False)
class FOSELM(OSELM, _Windowed):
    """`OSELM` on the last `window` rows (Zhao et al., Neurocomputing 87, 2012)."""

"""Online BLS (Bao and Guo) in Gram form: remember everything, fade old rows, or keep a window.

After every block the read-out is the exact ridge solution over the rows that count. The paper's
recursions on the inverse matrix are in `comparison`; with forgetting they are unstable.
"""

from abc import abstractmethod
from copy import deepcopy
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from edgeagent.models.bls import BroadRegressor, RandomLayerRegressor
from edgeagent.models.checks import check_count, check_number
from edgeagent.models.estimator import Block
from edgeagent.models.gram import Array, Gram
from edgeagent.models.network import Network
from edgeagent.models.nodes import Nodes


class Rows(NamedTuple):
    """Weighted node outputs and their targets, oldest first."""

    columns: Array
    targets: Array

    def last(self, count: int) -> "Rows":
        """Return a copy of the newest rows, which keeps no older row in memory."""
        return Rows(self.columns[-count:].copy(), self.targets[-count:].copy())

    def then(self, later: "Rows") -> "Rows":
        return Rows(np.vstack([self.columns, later.columns]), np.vstack([self.targets, later.targets]))

    def slide(self, entering: "Rows", window: int) -> tuple["Rows", "Rows"]:
        """Append rows, and return those that leave a window of this length and those that stay."""
        columns, targets = self.then(entering)
        return Rows(columns[:-window], targets[:-window]), Rows(columns[-window:], targets[-window:])


@dataclass(kw_only=True, eq=False)
class OnlineRegressor(RandomLayerRegressor):
    """A read-out that follows a stream of blocks."""

    def partial_fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn one more block of rows, oldest first. The first block fixes the nodes and the scaling.

        Raises `ValueError`, and changes nothing, if the block is unusable.
        """
        if not self.__sklearn_is_fitted__():
            return self.fit(X, y, sample_weight)
        with self._learning(), self._solving():
            block = self._scale(self._as_later_block(X, y, sample_weight))
            self._adopt(self._read_out(self._nodes, self._update(_rows(self._nodes, block))))
        return self

    def _fit(self, block: Block, rng: np.random.Generator) -> Network:
        nodes = self._draw(block.x.shape[1], rng)
        return self._read_out(nodes, self._start(_rows(nodes, block)))

    @abstractmethod
    def _draw(self, inputs: int, rng: np.random.Generator) -> Nodes: ...

    @abstractmethod
    def _start(self, rows: Rows) -> Array:
        """Set the state from the first block, and return the read-out."""

    @abstractmethod
    def _update(self, rows: Rows) -> Array:
        """Replace the state by one that has seen a later block, and return the read-out."""


def _rows(nodes: Nodes, block: Block) -> Rows:
    return Rows(block.weigh(nodes.columns(block.x)), block.weigh(block.y))


@dataclass(kw_only=True, eq=False)
class OBLS(BroadRegressor, OnlineRegressor):
    """Online BLS that remembers every row: it equals `BLS` on all of them, in fixed memory."""

    def _start(self, rows: Rows) -> Array:
        self._sums = Gram(rows.columns.shape[1], rows.targets.shape[1])
        return self._update(rows)

    def _update(self, rows: Rows) -> Array:
        self._sums = deepcopy(self._sums)
        self._add(rows)
        return self._sums.solve(self.ridge)

    def _add(self, rows: Rows) -> None:
        self._sums.add(*rows)


@dataclass(kw_only=True, eq=False)
class FFOBLS(OBLS):
    """Online BLS whose rows fade by the factor `forgetting` with each later row.

    The result does not depend on how the stream is cut into blocks. With `per_block` the factor is
    applied once per call instead, as in the paper. The ridge never fades.
    """

    forgetting: float = 0.9998
    per_block: bool = False

    def _check_settings(self) -> None:
        super()._check_settings()
        check_number("forgetting", self.forgetting, above=0, most=1)

    def _add(self, rows: Rows) -> None:
        steps = 1 if self.per_block else len(rows.columns)
        self._sums.fade(self.forgetting**steps)
        self._sums.add(rows.columns, rows.targets, self.forgetting ** np.arange(steps - 1.0, -1, -1))


@dataclass(kw_only=True, eq=False)
class SWOBLS(OBLS):
    """Online BLS on the last `window` rows, which it keeps in memory."""

    window: int = 2000

    def _check_settings(self) -> None:
        super()._check_settings()
        check_count("window", self.window)

    def _start(self, rows: Rows) -> Array:
        self._rebuild(rows)
        return self._sums.solve(self.ridge)

    def _add(self, rows: Rows) -> None:
        leaving, staying = self._kept.slide(rows, self.window)
        self._subtracted += len(leaving.columns)
        # Subtraction leaves rounding in proportion to what is taken out. So sum afresh once the
        # window has turned over, and at once when an outlier leaves.
        outlier = any(
            ((gone**2).sum(0) > 100 * np.einsum("ij,ij->j", kept, kept)).any()
            for gone, kept in zip(leaving, staying, strict=True)
        )
        if outlier or self._subtracted >= self.window:
            self._rebuild(staying)
        else:
            self._kept: Rows = staying
            self._sums.add(*rows)
            self._sums.add(leaving.columns, leaving.targets, -1.0)

    def _rebuild(self, rows: Rows) -> None:
        self._kept = rows.last(self.window)
        self._sums = Gram.of(*self._kept)
        self._subtracted: int = 0

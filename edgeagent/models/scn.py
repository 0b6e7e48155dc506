"""The stochastic configuration network SC-III (Wang and Li, IEEE Transactions on Cybernetics, 2017).

Node number L is admitted only if its column h meets the supervisory inequality

    |E'h|² / (h'h + ridge) >= (1 - r - u) |E|²,  u = (1 - r) / (L + 1),

which makes the loss |E|² shrink by the factor r + u at least. With many targets both sides are summed
over them. Every r is tried on one pool before the scale grows, and both start again for each node:
trying the large scales first admits saturated nodes with huge output weights.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from edgeagent.models.checks import as_numbers, check_count, check_number
from edgeagent.models.estimator import Block, Regressor
from edgeagent.models.gram import Array
from edgeagent.models.incremental_qr import IncrementalQR
from edgeagent.models.network import Network
from edgeagent.models.nodes import Nodes, sigmoid

CONTRACTIONS = 1 - 10.0 ** -np.arange(1, 7)
"""The values of r, strictest first."""
LEAST_SPREAD = 1e-3
"""A node whose output has a smaller standard deviation is saturated."""


class _Node(NamedTuple):
    parameters: Array
    """The input weights, then the bias."""
    contraction: float


@dataclass(kw_only=True, eq=False)
class SCN(Regressor):
    """One sigmoid layer, grown node by node from pools of `candidates` uniform on +-each of `scales`.

    Growth sees all but the last `validation` share of the rows. The size with the least error on
    that share is kept, and its read-out is then fitted to all the rows. `direct_link` starts from a
    linear read-out of the inputs and a constant, and the size may then be zero. `ridge` penalises
    every output weight.

    `stop_reason_` tells why growth ended: "max_nodes", "tolerance" (the training RMSE of the scaled
    targets), "patience" (that many nodes without a better validation error) or "no_candidate".
    `loss_curve_` and `validation_curve_` hold the mean squared error from zero nodes on, the first
    with the ridge penalty. `contractions_` holds the r that admitted each node; `n_nodes_` were kept.
    """

    max_nodes: int = 100
    candidates: int = 200
    scales: Sequence[float] = tuple(range(1, 21))
    tolerance: float = 0.01
    ridge: float = 0.0
    direct_link: bool = False
    validation: float = 0.2
    patience: int | None = None

    def _check_settings(self) -> None:
        super()._check_settings()
        check_count("max_nodes", self.max_nodes)
        check_count("candidates", self.candidates)
        scales = as_numbers("scales", self.scales)
        if scales.ndim != 1 or not scales.size or scales.min() <= 0:
            raise ValueError(f"scales must be a sequence of numbers above 0, not {self.scales!r}")
        check_number("tolerance", self.tolerance, least=0)
        check_number("ridge", self.ridge, least=0)
        check_number("validation", self.validation, least=0, below=1)
        if self.patience is not None:
            check_count("patience", self.patience)

    def _fit(self, block: Block, rng: np.random.Generator) -> Network:
        counted = block.weights > 0
        if not counted.all():
            block = Block(*(array[counted] for array in block))
        held_out = int(self.validation * len(block.x))
        ones = np.ones((len(block.x), 1))
        link = block.weigh(np.hstack([block.x, ones])) if self.direct_link else ones[:, :0]
        start = partial(IncrementalQR, link, block.weigh(block.y), ridge=self.ridge)
        fit = start(capacity=self.max_nodes, held_out=held_out)
        grown = self._grow(fit, block, rng)
        if held_out:
            least = 0 if self.direct_link or not grown else 1
            size = least + int(self.validation_curve_[least:].argmin())
            fit = start(capacity=size, held_out=0)
            grown = [node for node in grown[:size] if fit.add(_column(block, node.parameters))]
        self.n_nodes_ = len(grown)
        parameters = np.reshape([node.parameters for node in grown], (-1, block.x.shape[1] + 1)).T
        nodes = Nodes.sigmoids(parameters[:-1], parameters[-1], direct_link=self.direct_link)
        return nodes.network(fit.weights())

    def _grow(self, fit: IncrementalQR, block: Block, rng: np.random.Generator) -> list[_Node]:
        training, held_out = (
            part.sum() * block.y.shape[1] for part in np.split(block.weights, [len(fit.residual)])
        )
        grown: list[_Node] = []
        losses, held_out_losses = [], []
        self.stop_reason_ = ""
        while not self.stop_reason_:
            losses.append(fit.loss / training)
            if held_out:
                held_out_losses.append(fit.held_out_loss / held_out)
            if np.linalg.norm(fit.residual) <= self.tolerance * np.sqrt(training):
                self.stop_reason_ = "tolerance"
            elif fit.size == self.max_nodes:
                self.stop_reason_ = "max_nodes"
            elif held_out and self.patience and fit.size - np.argmin(held_out_losses) >= self.patience:
                self.stop_reason_ = "patience"
            elif node := self._admit(fit, block, rng):
                grown.append(node)
            else:
                self.stop_reason_ = "no_candidate"
        self.loss_curve_ = np.array(losses)
        self.validation_curve_: Array = np.array(held_out_losses)
        self.contractions_ = np.array([node.contraction for node in grown])
        return grown

    def _admit(self, fit: IncrementalQR, block: Block, rng: np.random.Generator) -> _Node | None:
        """Add the best admissible candidate of the smallest scale that has one."""
        rows = len(fit.residual)
        x, weights = block.x[:rows], block.weights[:rows]
        residual = fit.residual * np.sqrt(weights)[:, None]
        needed = (1 - CONTRACTIONS) * (fit.size + 1) / (fit.size + 2) * fit.loss
        for scale in sorted(self.scales):
            pool = rng.uniform(-scale, scale, (x.shape[1] + 1, self.candidates))
            outputs = sigmoid(x @ pool[:-1] + pool[-1])
            squares = weights @ outputs**2
            variance = squares / weights.sum() - (weights @ outputs / weights.sum()) ** 2
            gains = ((residual.T @ outputs) ** 2).sum(0) / (squares + self.ridge)
            gains[variance < LEAST_SPREAD**2] = -np.inf
            # The largest gain has the largest margin at every r, so one ranking serves them all.
            for candidate in np.argsort(-gains, kind="stable"):
                met = gains[candidate] >= needed
                if not met.any():
                    break
                if fit.add(_column(block, pool[:, candidate])):
                    return _Node(pool[:, candidate].copy(), float(CONTRACTIONS[met.argmax()]))
        return None


def _column(block: Block, parameters: Array) -> Array:
    return sigmoid(block.x @ parameters[:-1] + parameters[-1]) * np.sqrt(block.weights)

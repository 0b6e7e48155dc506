"""The broad learning system (Chen and Liu, IEEE TNNLS 29(1), 2018): random nodes and a ridge read-out."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from edgeagent.models.checks import as_matrix, check_choice, check_count, check_number
from edgeagent.models.estimator import Block, Regressor
from edgeagent.models.gram import Array, Gram
from edgeagent.models.network import Network
from edgeagent.models.nodes import Nodes


@dataclass(kw_only=True, eq=False)
class RandomLayerRegressor(Regressor):
    """A ridge read-out, `weights_` [columns, targets], of nodes that are drawn once and never change."""

    ridge: float = 0.01

    def columns(self, X: ArrayLike) -> Array:
        """Return the nodes' outputs [rows, columns], which `weights_` maps to the scaled targets."""
        self._check_fitted()
        x = as_matrix("X", X, self.n_features_in_)
        return self._nodes.columns(x if self._scalers is None else self._scalers[0].apply(x))

    def _check_settings(self) -> None:
        super()._check_settings()
        # Feature nodes span no more than the inputs do, so A'A alone is singular.
        check_number("ridge", self.ridge, above=0)

    def _read_out(self, nodes: Nodes, weights: Array) -> Network:
        self._nodes: Nodes = nodes
        self.weights_ = weights
        return nodes.network(weights)


@dataclass(kw_only=True, eq=False)
class BroadRegressor(RandomLayerRegressor):
    """The nodes of the BLS family, with the settings that `BLS` describes."""

    feature_groups: int | None = 4
    group_size: int = 7
    enhancement_nodes: int = 61
    enhancement_scale: float = 1.0
    activation: str = "tanh"

    def _check_settings(self) -> None:
        super()._check_settings()
        if self.feature_groups is not None:
            check_count("feature_groups", self.feature_groups)
            check_count("group_size", self.group_size)
        check_count("enhancement_nodes", self.enhancement_nodes, least=0)
        check_number("enhancement_scale", self.enhancement_scale, above=0)
        check_choice("activation", self.activation, ("tanh", "sigmoid"))

    def _draw(self, inputs: int, rng: np.random.Generator) -> Nodes:
        features = inputs if self.feature_groups is None else self.feature_groups * self.group_size
        hidden = rng.uniform(-1, 1, (features, self.enhancement_nodes))
        hidden *= self.enhancement_scale / np.sqrt(features)
        bias = rng.uniform(-1, 1, self.enhancement_nodes)
        if self.feature_groups is None:
            return Nodes(None, np.zeros(0), hidden, bias, self.activation)
        linear = rng.uniform(-1, 1, (inputs, features)) / np.sqrt(inputs)
        linear_bias = rng.uniform(-1, 1, features)
        return Nodes(linear, linear_bias, linear @ hidden, linear_bias @ hidden + bias, self.activation)


@dataclass(kw_only=True, eq=False)
class BLS(BroadRegressor):
    """A broad learning system, fitted in one solve.

    `feature_groups` groups of `group_size` random linear feature nodes feed `enhancement_nodes`
    nodes with the given `activation`, and the read-out sees both kinds. With `feature_groups=None`
    the feature nodes are the inputs themselves and a constant. Enhancement weights are uniform on
    +-`enhancement_scale` / sqrt(feature nodes).
    """

    def _fit(self, block: Block, rng: np.random.Generator) -> Network:
        nodes = self._draw(block.x.shape[1], rng)
        sums = Gram.of(block.weigh(nodes.columns(block.x)), block.weigh(block.y))
        return self._read_out(nodes, sums.solve(self.ridge))

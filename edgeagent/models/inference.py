"""Exact inference by variable elimination."""

import math
from collections.abc import Mapping, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from edgeagent.models.gram import Array


class Factor(NamedTuple):
    """A function of some nodes' states, with one axis for each node."""

    nodes: tuple[str, ...]
    values: Array

    def given(self, evidence: Mapping[str, int]) -> "Factor":
        """Fix the observed nodes, which removes their axes."""
        index = tuple(evidence.get(node, slice(None)) for node in self.nodes)
        return Factor(tuple(node for node in self.nodes if node not in evidence), self.values[index])

    def times(self, other: "Factor") -> "Factor":
        """Multiply, up to a constant that keeps a long product from underflowing."""
        nodes = tuple(dict.fromkeys(self.nodes + other.nodes))
        values = self._spread(nodes) * other._spread(nodes)
        return Factor(nodes, values / (values.max() or 1.0))

    def summed_over(self, node: str) -> "Factor":
        rest = tuple(other for other in self.nodes if other != node)
        return Factor(rest, self.values.sum(axis=self.nodes.index(node)))

    def _spread(self, nodes: tuple[str, ...]) -> Array:
        """Return the values with one axis for each of `nodes`, of length one where it is not ours."""
        axes = (*self.nodes, *(node for node in nodes if node not in self.nodes))
        padded = np.expand_dims(self.values, tuple(range(len(self.nodes), len(nodes))))
        return padded.transpose([axes.index(node) for node in nodes])


def marginal(factors: Sequence[Factor], node: str, states: Mapping[str, int]) -> Array:
    """Sum every other node out of the factors' product. The result is not normalised."""

    def cost(candidate: str) -> int:
        neighbours = {other for factor in factors if candidate in factor.nodes for other in factor.nodes}
        return math.prod(states[other] for other in neighbours)

    while hidden := sorted({other for factor in factors for other in factor.nodes} - {node}):
        cheapest = min(hidden, key=cost)
        product = reduce(Factor.times, [factor for factor in factors if cheapest in factor.nodes])
        rest = [factor for factor in factors if cheapest not in factor.nodes]
        factors = [*rest, product.summed_over(cheapest)]
    return reduce(Factor.times, factors).values

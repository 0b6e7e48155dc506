"""The fixed hidden layer that turns inputs into the columns of a linear read-out."""

from typing import NamedTuple

import numpy as np

from edgeagent.models.gram import Array
from edgeagent.models.network import Network


def sigmoid(values: Array) -> Array:
    """The logistic function, in a form that cannot overflow."""
    return 0.5 + 0.5 * np.tanh(0.5 * values)


class Nodes(NamedTuple):
    """The columns `[x @ linear + linear_bias | act(x @ hidden + bias)]`.

    A BLS feeds its enhancement nodes from linear feature nodes, so `hidden` is the product of both
    maps. Where `linear` is None, the linear columns are the inputs themselves and a constant.
    """

    linear: Array | None
    linear_bias: Array
    hidden: Array
    bias: Array
    activation: str

    @classmethod
    def sigmoids(cls, hidden: Array, bias: Array, *, direct_link: bool = False) -> "Nodes":
        """One sigmoid layer, alone or beside the inputs and a constant."""
        return cls(None if direct_link else np.zeros((len(hidden), 0)), np.zeros(0), hidden, bias, "sigmoid")

    def columns(self, x: Array) -> Array:
        """Map [rows, inputs] to [rows, columns]."""
        linear = [x, np.ones((len(x), 1))] if self.linear is None else [x @ self.linear + self.linear_bias]
        sums = x @ self.hidden + self.bias
        return np.hstack([*linear, sigmoid(sums) if self.activation == "sigmoid" else np.tanh(sums)])

    def network(self, weights: Array) -> Network:
        """Fold the read-out `weights` [columns, targets] and this layer into one network."""
        first, readout = np.split(weights, [len(weights) - len(self.bias)])
        if self.linear is None:
            direct, offset = first[:-1], first[-1]
        else:
            direct, offset = self.linear @ first, self.linear_bias @ first
        if self.activation == "sigmoid":
            return Network(direct, self.hidden / 2, self.bias / 2, readout / 2, offset + readout.sum(0) / 2)
        return Network(direct, self.hidden, self.bias, readout, offset)

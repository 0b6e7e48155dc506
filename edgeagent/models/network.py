"""The one shape that every fitted regressor folds into."""

from typing import NamedTuple

import numpy as np

from edgeagent.models.gram import Array


class Network(NamedTuple):
    """`y = x @ direct + tanh(x @ hidden + bias) @ readout + offset`.

    Scalers and linear feature nodes fold into these arrays, and a sigmoid is `(1 + tanh(x / 2)) / 2`.
    """

    direct: Array
    """[inputs, targets]"""
    hidden: Array
    """[inputs, nodes]"""
    bias: Array
    """[nodes]"""
    readout: Array
    """[nodes, targets]"""
    offset: Array
    """[targets]"""

    def predict(self, x: Array) -> Array:
        """Map [rows, inputs] to [rows, targets]."""
        return x @ self.direct + np.tanh(x @ self.hidden + self.bias) @ self.readout + self.offset

"""Min-max scaling that is fixed by the first training rows and then folded into the network."""

from typing import NamedTuple

import numpy as np

from edgeagent.models.gram import Array
from edgeagent.models.network import Network


class Scaler(NamedTuple):
    """Maps each column by `(value - low) / span`."""

    low: Array
    span: Array

    @classmethod
    def of(cls, rows: Array) -> "Scaler":
        """Map `rows` onto [0, 1]. A column that is constant, rounding aside, is only shifted."""
        low = rows.min(axis=0)
        span = rows.max(axis=0) - low
        return cls(low, np.where(span > 1e-14 * np.abs(low), span, 1.0))

    def apply(self, rows: Array) -> Array:
        return (rows - self.low) / self.span


def unscaled(network: Network, inputs: Scaler, targets: Scaler) -> Network:
    """Turn a network between scaled values into the same network between raw ones."""
    direct = network.direct / inputs.span[:, None] * targets.span
    hidden = network.hidden / inputs.span[:, None]
    return Network(
        direct=direct,
        hidden=hidden,
        bias=network.bias - inputs.low @ hidden,
        readout=network.readout * targets.span,
        offset=network.offset * targets.span + targets.low - inputs.low @ direct,
    )

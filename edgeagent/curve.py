"""A learned calibration, in the form in which each step keeps the one that was in force for it.

It is a small broad network from measured PM2.5 and humidity to the logarithm of the reference over the
sensor. Its nodes and its packing are a stored format: never change them.
"""

import math
import struct
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple, Self

from edgeagent.readings import QUANTITIES

FLOOR = 3.0
"""Added before a logarithm, in µg/m³, so that the noise of clean air weighs little."""

# Two weights and a bias each, drawn at random once.
_NODES = (
    (1.23, 0.28, -0.06),
    (0.69, 1.57, 0.72),
    (1.31, -0.68, -0.55),
    (0.67, -0.11, 0.93),
    (-0.07, 0.29, -0.81),
    (0.10, 1.02, 0.24),
    (0.53, 0.09, -0.97),
    (0.31, -0.23, 0.41),
)
COLUMNS = 3 + len(_NODES)
_PACKED = struct.Struct(f"<{5 + COLUMNS}f")

Inputs = tuple[float, float]


def inputs_of(pm25: float, humidity: float | None) -> Inputs:
    """Both near 0 in ordinary air. An unknown humidity counts as ordinary."""
    return math.log(pm25 + FLOOR) - 3, 0.0 if humidity is None else (humidity - 60) / 25


def columns_of(inputs: Inputs) -> list[float]:
    """The constant is large, so that the ridge hardly holds a plain factor back."""
    level, damp = inputs
    return [3.0, level, damp, *(0.5 * math.tanh(a * level + b * damp + bias) for a, b, bias in _NODES)]


class Curve(NamedTuple):
    """Outside the range that taught it, the ratio at the edge holds, so smoke still reads as smoke."""

    weights: Sequence[float]
    lowest: Inputs
    highest: Inputs
    share: float
    """How much of what the weights say is applied. The rest is the measured value's."""

    @classmethod
    @lru_cache(64)
    def unpack(cls, packed: bytes) -> Self:
        share, low, dry, high, damp, *weights = _PACKED.unpack(packed)
        return cls(weights, (low, dry), (high, damp), share)

    def pack(self) -> bytes:
        return _PACKED.pack(self.share, *self.lowest, *self.highest, *self.weights)

    def log_ratio(self, inputs: Inputs) -> float:
        level, damp = map(min, map(max, inputs, self.lowest), self.highest)
        return sum(
            weight * column for weight, column in zip(self.weights, columns_of((level, damp)), strict=True)
        )

    def apply(self, pm25: float, humidity: float | None) -> float:
        """Calibrated PM2.5 from the measured one."""
        ratio = math.exp(self.share * self.log_ratio(inputs_of(pm25, humidity)))
        return min(max(0.0, (pm25 + FLOOR) * ratio - FLOOR), QUANTITIES["pm25"].highest)

"""What the learners learn from: what a forecast saw, and how far the factory model then missed."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from edgeagent.forecast.ring import Ring
from edgeagent.forecast.serving.features import Floats
from edgeagent.models.gram import Array
from edgeagent.readings import HORIZONS
from edgeagent.steps import SETTLING_STEPS

DELAY = HORIZONS + SETTLING_STEPS
"""A sample's last target has settled when this many more steps have closed."""

_AHEAD = np.arange(1, HORIZONS + 1)
_SEEN_PARTS = np.cumsum([1, 1, HORIZONS, HORIZONS])


def stake_at(level: Array) -> Array:
    """The weight of an error of z, which costs more µg/m³ in worse air. `level` is `pm25 / offset + 1`."""
    return np.asarray(np.clip(0.45 * level, 0.1, 10) ** 0.7)


class Samples(NamedTuple):
    """Finished samples, oldest first.

    They are rounded to float16 before anything learns from them. So a window of them is small, and SW-OBLS
    takes out exactly what it put in.
    """

    origins: NDArray[np.int64]
    table: NDArray[np.float16]
    """[sample, (weight, targets..., inputs...)]"""

    @classmethod
    def none(cls) -> Self:
        """No samples yet."""
        return cls(np.zeros(0, np.int64), np.zeros((0, 1 + HORIZONS), np.float16))

    @classmethod
    def finish(cls, ring: Ring, seen: dict[int, Floats]) -> Self:
        """Give their outcomes to the origins in `seen`, whose values are `predict`'s second result."""
        origins, rows = np.array(list(seen)), np.zeros((len(seen), max(map(len, seen.values()))))
        for row, values in zip(rows, seen.values(), strict=True):
            row[: len(values)] = values
        scale, offset, median, width, inputs = np.split(rows, _SEEN_PARTS, axis=1)
        ahead = origins[:, None] + ring.position(0) + _AHEAD
        known = ring.known[ahead]
        residual = np.log((ring.values[0, ahead] + offset) / scale) - median
        # Squashing the residual turns least squares towards the median: a spike counts like any large miss.
        # An outcome in a gap counts as no miss.
        targets = 0.4 * np.tanh(4 * residual / width) * known
        weights = stake_at((scale / offset * np.exp(median)).mean(axis=1)) * known.mean(axis=1)
        return cls(origins, np.column_stack((weights, targets, inputs)).astype(np.float16))

    def then(self, later: "Samples") -> "Samples":
        """Both, in order. An input that appeared later was zero before."""
        table = np.zeros((len(self.table) + len(later.table), max(self.width, later.width)), np.float16)
        table[: len(self.table), : self.width] = self.table
        table[len(self.table) :, : later.width] = later.table
        return Samples(np.concatenate((self.origins, later.origins)), table)

    def pick(self, which: slice | NDArray[np.int64]) -> "Samples":
        """Some of the samples."""
        return Samples(self.origins[which], self.table[which])

    def arrays(self) -> tuple[Array, Array, Array]:
        """The inputs, the targets and the weights."""
        table = self.table.astype(np.float64)
        return table[:, 1 + HORIZONS :], table[:, 1 : 1 + HORIZONS], table[:, 0]

    @property
    def width(self) -> int:
        return int(self.table.shape[1])

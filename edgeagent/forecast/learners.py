"""The online learners: one hidden layer, and a Gram matrix for each kind of memory.

They take the finished samples in blocks, a day's at most. SW-OBLS keeps no rows: it makes each leaving
sample again from the ring.
"""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from edgeagent.forecast.samples import DELAY, samples, usable_origins
from edgeagent.forecast.settings import HORIZONS, ModelSettings
from edgeagent.models import Network
from edgeagent.models.gram import Array, Gram
from edgeagent.series.ring import Ring

_NODES = 24
_MOST_INPUTS = 320
_CONSTANT = 0.3
_NODE_SCALE = 0.5
_FIXED = 1 + _NODES
"""The constant and the nodes come first, so that a new covariate only appends columns."""

# Rounding leaves a trace of each row that has left the window. Summing it afresh once a year removes that.
_RESUM_STEPS = 8760


@cache
def _layer() -> tuple[Array, Array]:
    # RandomState's stream is frozen, so stored sums still fit these nodes after NumPy is upgraded.
    rng = np.random.RandomState(0)
    return rng.normal(0, 0.2, (_MOST_INPUTS, _NODES)), rng.uniform(-1, 1, _NODES)


def online_names(settings: ModelSettings) -> tuple[str, ...]:
    """FF-OBLS and SW-OBLS, and OBLS where it is the model that is asked for."""
    return ("ff-obls", "sw-obls", *(["obls"] if settings.name == "obls" else []))


@dataclass
class OnlineLearners:
    """Each learner's sums, by name."""

    sums: dict[str, Gram]
    next_origin: int
    """Every sample before it has been learned."""

    @classmethod
    def untrained(cls, settings: ModelSettings, first: int) -> Self:
        """Learners for a station whose first step is `first`."""
        return cls({name: Gram(_FIXED, HORIZONS) for name in online_names(settings)}, first)

    def learn(self, ring: Ring, settings: ModelSettings) -> None:
        """Take the samples that have finished since the last call."""
        first, end = self.next_origin, ring.last - DELAY + 1
        if end <= first:
            return
        self.next_origin = end
        window = settings.window_steps
        entering = usable_origins(ring, first, end)
        if (first - ring.first) // _RESUM_STEPS < (end - ring.first) // _RESUM_STEPS and first > ring.first:
            self.sums["sw-obls"].fade(0)
            others, sign = usable_origins(ring, end - window, first), 1
        else:
            others, sign = usable_origins(ring, first - window, end - window), -1
        count = len(entering)
        if not count + len(others):
            return
        inputs, targets, weights = samples(ring, np.concatenate((entering, others)))
        hidden, bias = _layer()
        nodes = _NODE_SCALE * np.tanh(inputs @ hidden[: inputs.shape[1]] + bias)
        rows = np.hstack((np.full((len(inputs), 1), _CONSTANT), nodes, inputs))
        weights[count:] *= sign
        keep = 0.5 ** (1 / settings.half_life_steps)
        for name, sums in self.sums.items():
            if missing := rows.shape[1] - len(sums.gram):
                sums.widen(missing)
            if name == "sw-obls":
                sums.add(rows, targets, weights)
            else:
                factor = keep if name == "ff-obls" else 1.0
                sums.fade(factor**count)
                sums.add(rows[:count], targets[:count], weights[:count] * factor ** np.arange(count)[::-1])

    def networks(self, ridge: float) -> dict[str, Network]:
        """Solve for each learner's weights."""
        hidden, bias = _layer()
        networks = {}
        for name, sums in self.sums.items():
            constant, readout, direct = np.split(sums.solve(ridge), [1, _FIXED])
            networks[name] = Network(
                direct, hidden[: len(direct)], bias, _NODE_SCALE * readout, _CONSTANT * constant[0]
            )
        return networks

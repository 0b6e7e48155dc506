"""The online learners: one hidden layer, and a Gram matrix for each kind of memory.

They take the finished samples in blocks, a day's at most.
"""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from edgeagent.forecast.samples import Samples
from edgeagent.forecast.settings import ModelSettings
from edgeagent.models import Network
from edgeagent.models.gram import Array, Gram
from edgeagent.readings import HORIZONS

_NODES = 24
_MOST_INPUTS = 320
_CONSTANT = 0.3
_NODE_SCALE = 0.5
_FIXED = 1 + _NODES
"""The constant and the nodes come first, so that a new covariate only appends columns."""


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
    window: Samples
    """The samples that SW-OBLS holds. The refits use them too."""

    @classmethod
    def untrained(cls, settings: ModelSettings) -> Self:
        """The learners of a new station."""
        return cls({name: Gram(_FIXED, HORIZONS) for name in online_names(settings)}, Samples.none())

    def learn(self, new: Samples, end: int, settings: ModelSettings) -> None:
        """Take new samples, and move the window on to the origins just before `end`."""
        both = self.window.then(new)
        leaving, entering = int(both.origins.searchsorted(end - settings.window_steps)), len(new.origins)
        self.window = both.pick(slice(leaving, None))
        if not leaving + entering:
            return
        count = len(both.origins)
        entering_then_leaving = np.r_[count - entering : count, :leaving]
        inputs, targets, weights = both.pick(entering_then_leaving).arrays()
        hidden, bias = _layer()
        nodes = _NODE_SCALE * np.tanh(inputs @ hidden[: inputs.shape[1]] + bias)
        rows = np.hstack((np.full((len(inputs), 1), _CONSTANT), nodes, inputs))
        weights[entering:] *= -1
        for name, sums in self.sums.items():
            if missing := rows.shape[1] - len(sums.gram):
                sums.widen(missing)
            if name == "sw-obls":
                # Every input is bounded, so a row that leaves can leave only float64's rounding behind.
                sums.add(rows, targets, weights)
            else:
                keep = 0.5 ** (1 / settings.half_life_steps) if name == "ff-obls" else 1.0
                sums.fade(keep**entering)
                faded = weights[:entering] * keep ** np.arange(entering)[::-1]
                sums.add(rows[:entering], targets[:entering], faded)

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

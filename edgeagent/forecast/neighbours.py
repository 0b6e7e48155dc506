"""What a station has learned of its neighbours: what is usual, and how its air follows theirs."""

import math
from dataclasses import dataclass, field
from functools import cache
from typing import Self

import numpy as np

from edgeagent.forecast.corrector import Corrector
from edgeagent.forecast.serving.correction import Correction
from edgeagent.forecast.serving.features import Floats
from edgeagent.forecast.serving.neighbours import COLUMNS, FLOOR, HOURS, NeighbourView
from edgeagent.models.gram import Array
from edgeagent.steps import NEIGHBOURS

_RIDGE = 800.0
_USUAL_HALF_LIFE_STEPS = 100
_KEPT_STEPS = 48
"""A neighbour that has been missing for longer gives up its row to a new one."""


@dataclass
class NeighbourLearner:
    """A station has one from its first step with a neighbour on. Their coming and going resets nothing."""

    corrector: Corrector
    last: int
    """The step at which `values` end."""
    ids: list[str] = field(default_factory=lambda: [""] * NEIGHBOURS)
    heard: list[int] = field(default_factory=lambda: [0] * NEIGHBOURS)
    values: Floats = field(default_factory=lambda: np.full((NEIGHBOURS, HOURS), np.nan, np.float32))
    usual: Array = field(default_factory=lambda: np.zeros((NEIGHBOURS, 2)))
    """[row, (sum, count)] of the logarithms of the ratios."""

    @classmethod
    def untrained(cls, index: int) -> Self:
        return cls(Corrector.untrained(index, COLUMNS, share=0.3, firmness=1), index)

    def see(self, index: int, own: float | None, neighbours: dict[str, float]) -> None:
        """Take the next closed step's PM2.5."""
        passed = min(index - self.last, HOURS)
        self.last, newest = index, [math.nan] * NEIGHBOURS
        usual = (self.usual * 0.5 ** (1 / _USUAL_HALF_LIFE_STEPS)).tolist()
        for id in sorted(neighbours, key=lambda id: id not in self.ids):
            if (row := self._row(id)) is None:
                continue
            if self.ids[row] != id:
                self.ids[row], usual[row] = id, [0.0, 0.0]
            newest[row], self.heard[row] = neighbours[id], index
            if own is not None:
                usual[row][0] += math.log((neighbours[id] + FLOOR) / (own + FLOOR))
                usual[row][1] += 1
        values = np.full((NEIGHBOURS, HOURS), np.nan, np.float32)
        values[:, : HOURS - passed], values[:, -1] = self.values[:, passed:], newest
        self.values, self.usual = values, np.array(usual)

    def view(self) -> NeighbourView:
        """From the latest step."""
        usual = np.exp(self.usual[:, :1] / (self.usual[:, 1:] + 1e-9))
        return NeighbourView(tuple(self.ids), self.values, usual.astype(np.float32))

    def solve(self) -> Correction:
        """The weights to serve."""
        return self.corrector.solve(_RIDGE)

    def _row(self, id: str) -> int | None:
        """The neighbour's own row, or else one that it may take over. None where all are taken."""
        if id in self.ids:
            return self.ids.index(id)
        row = self.heard.index(min(self.heard))
        is_taken = self.ids[row] and self.last - self.heard[row] <= _KEPT_STEPS
        return None if is_taken else row


@cache
def untrained_correction() -> Correction:
    """It changes no forecast."""
    return NeighbourLearner.untrained(0).solve()

"""What a station has learned of the weather: what is usual, and how its air answers."""

from dataclasses import dataclass, field
from functools import cache
from typing import Self

import numpy as np

from edgeagent.forecast.corrector import Corrector
from edgeagent.forecast.serving.runtime import Served
from edgeagent.forecast.serving.weather import COLUMNS, SERIES, WeatherWeights
from edgeagent.models.gram import Array

_USUAL_HALF_LIFE_STEPS = 200


@dataclass
class WeatherLearner:
    """A station has one from its first weather forecast on."""

    corrector: Corrector
    last: int
    """The latest origin in `usual`."""
    usual: Array = field(default_factory=lambda: np.zeros((SERIES, 2)))

    @classmethod
    def untrained(cls, origin: int) -> Self:
        """The learner of a station whose first weather came at `origin`."""
        return cls(Corrector.untrained(origin, COLUMNS), origin)

    def note(self, origin: int, served: Served) -> None:
        """Keep what will be learned from a forecast that was made with the weather."""
        if served.weather is not None:
            seen, usual = served.weather
            self.corrector.note(origin, served.offset, served.unaided, served.points, seen)
            self.usual = self.usual * 0.5 ** (max(0, origin - self.last) / _USUAL_HALF_LIFE_STEPS) + usual
            self.last = max(origin, self.last)

    def solve(self) -> WeatherWeights:
        """The weights to serve."""
        return WeatherWeights(self.usual.astype(np.float32), self.corrector.solve())


@cache
def untrained_weights() -> WeatherWeights:
    """They change no forecast."""
    return WeatherLearner.untrained(0).solve()

"""What a station has learned of the weather: what is usual, and how its air responds."""

from dataclasses import dataclass, field
from functools import cache
from typing import Self

import numpy as np
from numpy.typing import NDArray

from edgeagent.forecast.corrector import Corrector
from edgeagent.forecast.ring import Ring
from edgeagent.forecast.serving.factory import shipped_layers
from edgeagent.forecast.serving.factory_weather import HALF_LIFE_STEPS, WINDOW_STEPS, Fit, solve
from edgeagent.forecast.serving.runtime import Served
from edgeagent.forecast.serving.weather import WeatherWeights, correction_columns
from edgeagent.forecast.serving.weather_features import SERIES, USUAL_HALF_LIFE_STEPS
from edgeagent.models.gram import Array

Rows = NDArray[np.float16]
"""[hour, (level, change), (columns..., target)]"""

_RIDGE = 500.0
_FIRMNESS = 10.0
"""The factory model's revision is applied in full from the start, and takes some days of misses to undo."""
_APPRENTICE_HOURS = 700
"""After so many, half of the read-out counts. Earlier it mostly fits the few days that it knows."""


@dataclass
class Regressions:
    """FF-OBLS and SW-OBLS on the factory model's feature nodes. An hour is one row for each."""

    faded: Array
    """FF-OBLS's Gram matrices, for the level and for its change."""
    window: Rows
    """SW-OBLS's rows. Summing so few afresh is as quick as taking the old ones out."""
    origins: NDArray[np.int64]
    hours: float = 0.0
    """In `faded`."""
    waiting: dict[int, Rows] = field(default_factory=dict)
    """By origin, since the last lesson."""

    @classmethod
    def untrained(cls) -> Self:
        size = shipped_layers()["prior"].shape[1] + 1
        return cls(np.zeros((2, size, size)), np.zeros((0, 2, size), np.float16), np.zeros(0, np.int64))

    def learn(self, ring: Ring) -> None:
        """The sums fade with the rows, so a gap loses nothing of FF-OBLS's."""
        origins = [o for o in self.waiting if (at := ring.position(o)) >= 0 and ring.known[at]]
        new = np.concatenate([self.window[:0], *(self.waiting[origin] for origin in origins)])
        self.waiting = {}
        keep = 0.5 ** (len(new) / HALF_LIFE_STEPS)
        self.faded, self.hours = keep * self.faded + _grams(new), keep * self.hours + len(new)
        every = np.array([*self.origins, *origins], np.int64)
        recent = every > ring.last - WINDOW_STEPS
        self.origins, self.window = every[recent], np.concatenate((self.window, new))[recent]

    def solve(self) -> Fit:
        sums = np.concatenate((self.faded, _grams(self.window)))
        hours = np.repeat([self.hours, len(self.window)], 2)[:, None]
        return Fit._make(part.astype(np.float32) for part in solve(shipped_layers(), sums, hours))


def _grams(rows: Rows) -> Array:
    by_kind = rows.transpose(1, 0, 2).astype(np.float64, order="C")
    return np.asarray(by_kind.mT @ by_kind)


@dataclass
class WeatherLearner:
    """A station has one from its first weather forecast on."""

    regressions: Regressions
    corrector: Corrector
    last: int
    """The latest origin in `usual`."""
    usual: Array = field(default_factory=lambda: np.zeros((SERIES + 1, 2)))

    @classmethod
    def untrained(cls, origin: int) -> Self:
        """The learner of a station whose first weather came at `origin`."""
        corrector = Corrector.untrained(origin, correction_columns(), share=1, firmness=_FIRMNESS)
        return cls(Regressions.untrained(), corrector, origin)

    def note(self, origin: int, served: Served) -> None:
        """Keep what will be learned from a forecast that was made with the weather."""
        seen, rows, usual = served.weather
        self.corrector.note(origin, served.offset, served.unaided, served.points, seen[0])
        self.regressions.waiting[origin] = rows.astype(np.float16)
        self.usual = self.usual * 0.5 ** (max(0, origin - self.last) / USUAL_HALF_LIFE_STEPS) + usual[0]
        self.last = max(origin, self.last)

    def learn(self, ring: Ring) -> None:
        self.regressions.learn(ring)
        self.corrector.learn(ring)

    def solve(self) -> WeatherWeights:
        """The weights to serve."""
        correction = self.corrector.solve(_RIDGE)
        maturity = (self.regressions.hours / _APPRENTICE_HOURS) ** 2
        correction = correction._replace(readouts=correction.readouts * (maturity / (maturity + 1)))
        return WeatherWeights(self.usual.astype(np.float32), self.regressions.solve(), correction)


@cache
def untrained_weights() -> WeatherWeights:
    """With these the factory model revises a forecast by what holds everywhere."""
    return WeatherLearner.untrained(0).solve()

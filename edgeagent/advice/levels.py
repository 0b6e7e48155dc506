"""How likely bad air must be before the outlook says so. The daemon and the backtest share these bounds."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Level = Literal["clear", "watch", "warning", "bad", "unknown"]
Sensitivity = Literal["low", "normal", "high"]


class Bounds(NamedTuple):
    """A word is given from one chance up, and taken back below a lower one, so that it does not flap."""

    on: float
    off: float

    def verdict(self, chance: float | None) -> bool | None:
        """None leaves things as they are."""
        if chance is not None and (chance >= self.on or chance < self.off):
            return chance >= self.on
        return None

    def holds(self, chance: float, *, was: bool) -> bool:
        return bool(chance >= (self.off if was else self.on))

    def follow(self, chances: ArrayLike) -> NDArray[np.bool_]:
        """Whether the word stands after each of a series of chances. NaN changes nothing."""
        chances = np.asarray(chances)
        turns = np.arange(1, len(chances) + 1)
        last_given = np.maximum.accumulate(turns * (chances >= self.on))
        last_taken_back = np.maximum.accumulate(turns * (chances < self.off))
        return np.asarray(last_given > last_taken_back)


LIKELY = Bounds(0.6, 0.4)
"""For `warning`, and for the alert."""
POSSIBLE: dict[Sensitivity, Bounds] = {
    "low": Bounds(0.5, 0.3),
    "normal": Bounds(0.4, 0.22),
    "high": Bounds(0.25, 0.14),
}
"""For `watch`."""


def chance_in_sight(within_24: ArrayLike, hourly_risk: NDArray[np.floating]) -> NDArray[np.float64]:
    """The chance of bad air at some time in a forecast, or in each of many.

    Past the first day only single hours have a risk, and the likeliest of them is a floor.
    """
    return np.asarray(np.maximum(within_24, hourly_risk.max(axis=-1)))

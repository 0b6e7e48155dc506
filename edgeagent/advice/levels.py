"""How likely bad air must be before the outlook says so. The daemon and the backtest share these bounds."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edgeagent.forecast.bands import Band, Scale, band_of

Level = Literal["clear", "watch", "warning", "bad", "unknown"]
Sensitivity = Literal["low", "normal", "high"]


class Bounds(NamedTuple):
    """Hysteresis: a level or claim goes on at the value `on`, and goes off again only below `off`."""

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
        """Whether it is on after each of a series of chances. NaN changes nothing."""
        chances = np.asarray(chances)
        turns = np.arange(1, len(chances) + 1)
        last_on = np.maximum.accumulate(turns * (chances >= self.on))
        last_off = np.maximum.accumulate(turns * (chances < self.off))
        return np.asarray(last_on > last_off)


LIKELY = Bounds(0.6, 0.4)
"""For `warning`, and for the alert."""
POSSIBLE: dict[Sensitivity, Bounds] = {
    "low": Bounds(0.5, 0.3),
    "normal": Bounds(0.4, 0.22),
    "high": Bounds(0.25, 0.14),
}
"""For `watch`."""


def band_of_bad_air(threshold: float, scale: Scale) -> Band:
    """The band just over the threshold. Naming it, or a milder one, says no more than "bad air" does."""
    return band_of(1.1 * threshold, scale)


def chance_in_sight(within_24: ArrayLike, hourly_risk: NDArray[np.floating]) -> NDArray[np.float64]:
    """The chance of bad air at some time in a forecast, or in each of many.

    Past the first day only single hours have a risk, and the likeliest of them is a floor.
    """
    return np.asarray(np.maximum(within_24, hourly_risk.max(axis=-1)))

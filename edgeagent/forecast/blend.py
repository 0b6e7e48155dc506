"""The members' shares and the interval's width, learned from how the issued forecasts turned out."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from edgeagent.forecast.scorecard import Due
from edgeagent.forecast.serving.features import Floats
from edgeagent.models.gram import Array
from edgeagent.readings import ALL_HORIZONS, HORIZONS

_FIRST_SHARES = {"ff-obls": 0.56, "factory": 0.27, "persistence": 0.02}
_OTHER_SHARE = 0.05
_APPRENTICE_STEPS = 500
"""At this age a learner has half of its first share. Earlier it mostly fits the few days that it knows."""
_SHARE_RATE = 0.6 / 24
_SHARE_MEMORY = 0.99 ** (1 / 24)
_ERROR_MEMORY = 0.5 ** (1 / 500)
_WIDTH_RATE = 0.002
_MISS = 0.1


def _pooling() -> Array:
    """[horizon, horizon]: what is seen at one horizon also counts for its neighbours."""
    position = np.log(np.arange(1.0, HORIZONS + 1))
    closeness = np.exp(-2 * (position[:, None] - position) ** 2)
    return np.asarray(closeness / closeness.sum(axis=0))


_POOLING = _pooling()
_LEARNED_AT = np.minimum(np.arange(ALL_HORIZONS), HORIZONS - 1)
"""The second day takes the shares and widths of the first day's last hour."""
# Each side is widened for its own misses and for half of the total, so that coverage holds even where one
# side cannot miss, as in a room at zero.
_SIDES = np.array([[1.5, 0.5], [0.5, 1.5]])


@dataclass
class Blend:
    """Exponentiated gradient descent on the blend's absolute error, for each horizon.

    Unlike weighting each member by its own error, this finds mixtures that beat every member, and
    it moves to persistence within a day or two when an episode is unlike anything learned.
    """

    first_shares: Array
    """[member, 1]"""
    trust: Array
    """[member, horizon]: the logarithm of a share over the first one."""
    log_widths: Array = field(default_factory=lambda: np.zeros((2, HORIZONS)))
    error: Array = field(default_factory=lambda: np.zeros((2, HORIZONS)))
    """The fading sum and count of absolute errors."""

    @classmethod
    def untrained(cls, members: tuple[str, ...]) -> Self:
        """The blend of a new station."""
        shares = np.array([[_FIRST_SHARES.get(member, _OTHER_SHARE)] for member in members])
        return cls(shares, np.zeros((len(members), HORIZONS)))

    def learn(self, due: Due) -> None:
        """Take the outcomes of a few steps."""
        outcomes, scored, steps = due.outcomes, due.scored, len(due.outcomes)
        rows = due.rows[:, 3:]  # the forecasts as they were before the neighbours and the weather
        low, median, high, members = rows[:, 0], rows[:, 1], rows[:, 2], rows[:, 3:]
        miss = (median - outcomes) * scored
        self.error = self.error * _ERROR_MEMORY**steps + [np.abs(miss).sum(axis=0), scored.sum(axis=0)]
        usual_miss = self.error[0] / (self.error[1] + 1e-9) + 0.02
        gradient = (np.sign(miss)[:, None] * (members - median[:, None])).sum(axis=0) / usual_miss
        step = np.clip(_SHARE_RATE * gradient, -2, 2) @ _POOLING
        self.trust = np.clip(self.trust * _SHARE_MEMORY**steps - step, -5, 5)
        misses = ((np.array([outcomes < low, outcomes > high]) - _MISS) * scored).sum(axis=1)
        self.log_widths = np.clip(self.log_widths + _WIDTH_RATE * _SIDES @ misses @ _POOLING, -1.5, 1.5)

    def shares(self, steps: int) -> Floats:
        """[member, horizon], adding up to 1 at each horizon, for a station that has seen `steps` steps."""
        shares = self.first_shares * np.exp(self.trust)
        maturity = (steps / _APPRENTICE_STEPS) ** 2
        shares[:-2] *= (maturity + 0.01) / (maturity + 1)  # all but the factory model and persistence
        return np.asarray(shares / shares.sum(axis=0), np.float32).take(_LEARNED_AT, axis=1)

    def widths(self) -> Floats:
        """As `Weights.widths`."""
        return np.asarray([[-1, 0], [0, 0], [0, 1]] @ np.exp(self.log_widths[:, _LEARNED_AT]), np.float32)

"""Issued forecasts, kept until their outcomes close, and the skill that those show."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgeagent.forecast.message import Skill
from edgeagent.forecast.ring import Ring
from edgeagent.forecast.serving.features import Floats
from edgeagent.models.gram import Array
from edgeagent.readings import HORIZONS

SKILL_STEPS = 720
RECENT_STEPS = 168
LOGGED_HORIZONS = (1, 6, 24)

_HORIZON = np.arange(HORIZONS)
_LOGGED = np.array(LOGGED_HORIZONS) - 1
_NO_SKILL = Skill(None, None, 0)


class Due(NamedTuple):
    """Closed steps, each with what had been forecast for it at every horizon."""

    outcomes: Floats
    """[step, 1]"""
    scored: NDArray[np.bool_]
    """[step, horizon]: where there is both a forecast and an outcome."""
    rows: Floats
    """[step, (the points, `Served.alone`, members...), horizon]. Persistence is last."""


@dataclass
class Scorecard:
    """Steps are scored in batches, a day's at most."""

    last: int
    """The last step that has been scored."""
    issued: dict[int, Floats] = field(default_factory=dict)
    """As a step of `Due.rows`, by origin, until its last horizon is scored."""
    batches: list[tuple[int, Array]] = field(default_factory=list)
    """The latest SKILL_STEPS: steps, and sums of [(our error, persistence's, covered, scored), horizon]."""
    skill: Skill = _NO_SKILL
    log: Floats = field(
        default_factory=lambda: np.full((RECENT_STEPS, len(LOGGED_HORIZONS), 3), np.nan, np.float32)
    )
    """As `Summary.issued`, ending at `last`."""

    def score(self, ring: Ring) -> Due | None:
        """Score the steps that have closed since the last call."""
        due = self._due(ring)
        self.log = self._log_with(due, ring)
        self.last = ring.last
        self.issued = {origin: rows for origin, rows in self.issued.items() if origin + HORIZONS > ring.last}
        if due is None or not due.scored.any():
            return None
        miss = due.rows - due.outcomes[:, None]
        parts = np.abs([miss[:, 1], miss[:, -1], miss[:, 0] * miss[:, 2] <= 0, due.scored]) * due.scored
        self.batches.append((int(due.scored.any(axis=1).sum()), parts.sum(axis=1, dtype=np.float64)))
        while (steps := sum(count for count, _ in self.batches)) > SKILL_STEPS:
            del self.batches[0]
        error, baseline, covered, count = self._sums().sum(axis=1).tolist()
        ratio = round(error / baseline, 3) if baseline > 1e-3 * count else None
        self.skill = Skill(ratio, round(covered / count, 3), steps)
        return due

    def skill_by_horizon(self) -> Array:
        """Our error over persistence's, NaN where persistence has made none."""
        error, baseline, _, count = self._sums()
        return np.asarray(error / np.where(baseline > 1e-3 * count, baseline, np.nan))

    def recent(self, ring: Ring) -> Floats:
        """The log up to the end of the ring."""
        return self._log_with(self._due(ring), ring)

    def _sums(self) -> Array:
        return sum((sums for _, sums in self.batches), np.zeros((4, HORIZONS)))

    def _due(self, ring: Ring) -> Due | None:
        steps = ring.last - self.last
        origins = [origin for origin in self.issued if origin < ring.last]
        if not steps or not origins:
            return None
        first = self.last + 1 - HORIZONS
        table = np.full((steps + HORIZONS, *self.issued[origins[0]].shape), -1, np.float32)
        table[np.array(origins) - first] = [self.issued[origin] for origin in origins]
        made_at = np.arange(steps)[:, None] + HORIZONS - 1 - _HORIZON
        rows = table[made_at, :, _HORIZON].transpose(0, 2, 1)
        return Due(ring.values[0, -steps:, None], (rows[:, 1] >= 0) & ring.known[-steps:, None], rows)

    def _log_with(self, due: Due | None, ring: Ring) -> Floats:
        new = np.full_like(self.log[: ring.last - self.last], np.nan)
        if due is not None:
            points = due.rows[:, :3, _LOGGED].transpose(0, 2, 1)
            new = np.where(points >= 0, points, new)
        return np.concatenate((self.log, new))[-RECENT_STEPS:]

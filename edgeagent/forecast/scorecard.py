"""Issued forecasts, kept until their outcomes close, and the skill that those show."""

from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from edgeagent.forecast.features import Floats
from edgeagent.forecast.message import Skill
from edgeagent.forecast.settings import HORIZONS
from edgeagent.forecast.summary import LOGGED_HORIZONS, RECENT_STEPS
from edgeagent.models.gram import Array

SKILL_DAYS = 30

_HORIZON = np.arange(HORIZONS)
_SLOTS = (np.arange(HORIZONS)[:, None] + 1 + _HORIZON) % HORIZONS
_LOGGED = np.array(LOGGED_HORIZONS) - 1


class Due(NamedTuple):
    """Closed steps, each with what had been forecast for it at every horizon."""

    outcomes: Floats
    """[step, 1]"""
    issued: Floats
    """[step, horizon]: 1 where there was a forecast."""
    rows: Floats
    """[step, (low, median, high, members...), horizon]"""


@dataclass
class Scorecard:
    """Persistence is the last member. Skill is over the last 30 days that had an outcome."""

    waiting: Floats
    """[target step % 24, (low, median, high, members..., 1 if issued), horizon]"""
    unlearned: list[tuple[float, Floats]] = field(default_factory=list)
    """Emptied by `take_due` at least once a day."""
    days: Array = field(default_factory=lambda: np.zeros((SKILL_DAYS, 4, HORIZONS)))
    """[day, (our error, persistence's, covered, scored), horizon]"""
    scored: int = 0
    log: Floats = field(
        default_factory=lambda: np.full((RECENT_STEPS, 3, len(LOGGED_HORIZONS)), np.nan, np.float32)
    )
    """[step % RECENT_STEPS, (low, median, high), logged horizon]"""

    @classmethod
    def empty(cls, members: int) -> Self:
        """The scorecard of a new station."""
        return cls(np.zeros((HORIZONS, 3 + members + 1, HORIZONS), np.float32))

    def issue(self, origin: int, points: Floats, members: Floats) -> None:
        """Keep a forecast until its outcomes close."""
        rows = np.ones(self.waiting.shape[1:], np.float32)
        rows[:3], rows[3:-1] = points, members
        self.waiting[_SLOTS[origin % HORIZONS], :, _HORIZON] = rows.T

    def close(self, index: int, outcome: float | None) -> None:
        """Score what was forecast for a step, or discard it where the step has no PM2.5."""
        rows = self.waiting[index % HORIZONS].copy()
        self.waiting[index % HORIZONS] = 0
        issued = rows[-1]
        self.log[index % RECENT_STEPS] = np.where(issued[_LOGGED], rows[:3, _LOGGED], np.nan)
        if outcome is None or not issued.any():
            return
        self.unlearned.append((outcome, rows))
        day = self.days[self.scored // 24 % SKILL_DAYS]
        if self.scored % 24 == 0:
            day[:] = 0
        self.scored += 1
        miss = rows - outcome
        day += np.abs([miss[1], miss[-2], miss[0] * miss[2] <= 0, issued]) * issued

    def take_due(self) -> Due | None:
        """The steps scored since the last call."""
        unlearned, self.unlearned = self.unlearned, []
        if not unlearned:
            return None
        outcomes, rows = (np.array(part, np.float32) for part in zip(*unlearned, strict=True))
        return Due(outcomes[:, None], rows[:, -1], rows[:, :-1])

    def skill(self) -> Skill:
        """Over all horizons."""
        error, baseline, covered, count = self.days.sum(axis=0).sum(axis=1).tolist()
        forgotten = max(0, (self.scored - 1) // 24 + 1 - SKILL_DAYS) * 24
        return Skill(
            round(error / baseline, 3) if baseline > 1e-3 * count else None,
            round(covered / count, 3) if count else None,
            self.scored - forgotten,
        )

    def skill_by_horizon(self) -> Array:
        """Our error over persistence's, NaN where persistence has made none."""
        error, baseline, _, count = self.days.sum(axis=0)
        return np.asarray(error / np.where(baseline > 1e-3 * count, baseline, np.nan))

    def recent(self, origin: int) -> Floats:
        """[RECENT_STEPS, logged horizon, (low, median, high)] for the steps that end at `origin`."""
        return np.roll(self.log, -(origin + 1), axis=0).transpose(0, 2, 1)

"""The risk of bad air, from a Bayesian network that the station learns with row-wise VWPL.

    margin within 6 ──> exceeds within 6 ──> exceeds within 24 <── margin from 7 to 24
                               ^──────── volatility ────────^

A margin says how far the forecast's peak is past the threshold, in widths of its own interval. Air that
exceeds within 6 steps has done so within 24, so that row of the second table is 1, and the second risk
is never below the first. A margin between two bands is soft evidence for both.
"""

from dataclasses import dataclass, field
from functools import cache

import numpy as np

from edgeagent.forecast.features import Floats
from edgeagent.forecast.settings import HORIZONS
from edgeagent.models import Constraint, constrained_prior, vwpl
from edgeagent.models.gram import Array

SPANS = (6, HORIZONS)

# A band's margin, and the least and most risk that it can mean. At -1 the 90% quantile touches the
# threshold, so one step alone has a risk of 0.1; at 0 the median does.
_BANDS = (
    (-5.0, 0.0, 0.002),
    (-3.5, 0.0, 0.015),
    (-2.5, 0.0, 0.05),
    (-1.8, 0.01, 0.12),
    (-1.3, 0.04, 0.25),
    (-0.9, 0.12, 0.45),
    (-0.5, 0.25, 0.65),
    (-0.2, 0.4, 0.8),
    (0.1, 0.55, 0.92),
    (0.5, 0.75, 0.99),
    (1.0, 0.9, 1.0),
    (2.0, 0.99, 1.0),
)
_MARGINS = np.array([band[0] for band in _BANDS])
_POSITIONS = np.arange(float(len(_BANDS)))
_VOLATILE = 0.6
"""The interval's mean width, as a logarithm, above which the air counts as volatile."""
_ROWS = 2 * len(_BANDS)
SAMPLE_THRESHOLD = 40.0 * _ROWS
"""VWPL's M. Neighbouring hours share most of their outcome, so a row needs 40 to weigh as the prior does."""


@cache
def prior() -> Array:
    """[(volatility, band), (stays below, exceeds)]: the mean of the tables that meet the constraints."""
    constraints = []
    for band, (margin, least, most) in enumerate(_BANDS):
        constraints.append(Constraint.between(f"the risk at a margin of {margin}", (band, 1), least, most))
        if band:
            constraints.append(Constraint.ordered(f"risk rises up to {margin}", (band - 1, 1), (band, 1)))
    return np.tile(constrained_prior((len(_BANDS), 2), constraints), (2, 1))


def evidence(points: Floats, threshold: float) -> list[float]:
    """The table row for each span. A fraction stands between two rows."""
    low, median, high = np.log(points / threshold * 0.9 + 0.1)
    margins = median / (np.where(median < 0, high - median, median - low) + 0.01)
    first = len(_BANDS) * bool((high - low).sum() > _VOLATILE * HORIZONS)
    peaks = np.maximum.reduceat(margins, [0, SPANS[0]])
    return list((first + np.interp(peaks, _MARGINS, _POSITIONS)).tolist())


@dataclass
class RiskNetwork:
    """The two learned tables, and the evidence whose outcome is still to come."""

    counts: Array = field(default_factory=lambda: np.zeros((2, _ROWS, 2)))
    tables: Array = field(default_factory=lambda: np.array([prior(), prior()]))
    """[span, row, (stays below, exceeds)]. The second is given no exceedance within 6 steps."""
    waiting: dict[int, list[float]] = field(default_factory=dict)
    """By origin, for a day."""
    outcomes: dict[int, bool] = field(default_factory=dict)
    """By step, for a day."""

    def risk(self, rows: list[float]) -> tuple[float, float]:
        """The probability of exceeding within 6 and within 24 steps."""
        early, late = (
            sum(share * table.item(row, 1) for row, share in _shares(position))
            for table, position in zip(self.tables, rows, strict=True)
        )
        return early, early + (1 - early) * late

    def close(self, index: int, exceeded: bool | None) -> None:
        """Count the evidence whose span ends with this step. None is a step without PM2.5."""
        if exceeded is not None:
            self.outcomes[index] = exceeded
        for span, steps in enumerate(SPANS):
            if rows := self.waiting.get(index - steps):
                seen = [*map(self.outcomes.get, range(index - steps + 1, index + 1))]
                if seen.count(None) <= steps * 0.7 and not (span and any(seen[: SPANS[0]])):
                    for row, share in _shares(rows[span]):
                        self.counts[span, row, int(any(seen))] += share
        self.waiting.pop(index - HORIZONS, None)
        self.outcomes.pop(index - HORIZONS, None)

    def refresh(self) -> None:
        """Estimate the tables from the counts so far."""
        self.tables = np.array([vwpl(counts, prior(), threshold=SAMPLE_THRESHOLD) for counts in self.counts])


def _shares(position: float) -> tuple[tuple[int, float], tuple[int, float]]:
    row = min(int(position), _ROWS - 2)
    return (row, row + 1 - position), (row + 1, position - row)

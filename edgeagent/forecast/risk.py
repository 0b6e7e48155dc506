"""The risk of bad air, from a Bayesian network that the station learns with row-wise VWPL.

    margin within 6 ──> exceeds within 6 ──> exceeds within 24 <── margin from 7 to 24
                               ^──────── volatility ────────^

A margin says how far the forecast's peak is past the threshold, in widths of its own interval. Air that
exceeds within 6 steps has done so within 24, so that row of the second table is 1, and the second risk
is never below the first. A margin between two bands is soft evidence for both.
"""

from bisect import bisect
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import numpy as np

from edgeagent.forecast.ring import Ring
from edgeagent.forecast.serving.features import Floats
from edgeagent.models import Constraint, constrained_prior, vwpl
from edgeagent.models.gram import Array
from edgeagent.readings import ALL_HORIZONS, HORIZONS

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
_MARGINS = [band[0] for band in _BANDS]
_VOLATILE = 0.6
"""The interval's mean width, as a logarithm, above which the air counts as volatile."""
_STEEPNESS = 1.1
"""An hour's risk follows a logistic curve through 0.1, 0.5 and 0.9 at margins of -1, 0 and 1."""
_SPAN_HOURS = np.diff([0, *SPANS, ALL_HORIZONS])
_ROWS = 2 * len(_BANDS)
SAMPLE_THRESHOLD = 40.0 * _ROWS
"""VWPL's M. Neighbouring hours share most of their outcome, so a row needs 40 to weigh as the prior does."""


class Evidence(NamedTuple):
    """What the risks are made from."""

    rows: list[float]
    """The table row for each span. A fraction stands between two rows."""
    margins: Floats
    """[horizon]"""

    @property
    def hourly(self) -> Array:
        """[horizon]: the probability that this hour exceeds the threshold, by its interval alone."""
        return np.asarray(0.5 + 0.5 * np.tanh(_STEEPNESS * self.margins, dtype=np.float64))

    def hourly_within(self, risks: tuple[float, float]) -> Array:
        """No hour is more likely to exceed than the span that holds it."""
        return np.asarray(np.minimum(self.hourly, np.array([*risks, 1]).repeat(_SPAN_HOURS)))


@cache
def prior() -> Array:
    """[(volatility, band), (stays below, exceeds)]: the mean of the tables that meet the constraints."""
    constraints = []
    for band, (margin, least, most) in enumerate(_BANDS):
        constraints.append(Constraint.between(f"the risk at a margin of {margin}", (band, 1), least, most))
        if band:
            constraints.append(Constraint.ordered(f"risk rises up to {margin}", (band - 1, 1), (band, 1)))
    return np.tile(constrained_prior((len(_BANDS), 2), constraints), (2, 1))


def evidence(points: Floats, threshold: float) -> Evidence:
    """What [(low, median, high), horizon] says of the threshold."""
    lows, medians, highs = np.log(points * (0.9 / threshold) + 0.1)
    margins = medians / (np.where(medians < 0, highs - medians, medians - lows) + 0.01)
    first = len(_BANDS) * (sum((highs - lows).tolist()[:HORIZONS]) > _VOLATILE * HORIZONS)
    listed = margins.tolist()
    spans = listed[: SPANS[0]], listed[SPANS[0] : HORIZONS]
    return Evidence([first + _band(max(span, default=_MARGINS[0])) for span in spans], margins)


def _band(margin: float) -> float:
    upper = bisect(_MARGINS, margin, 1, len(_MARGINS) - 1)
    share = (margin - _MARGINS[upper - 1]) / (_MARGINS[upper] - _MARGINS[upper - 1])
    return upper - 1 + min(max(share, 0.0), 1.0)


@dataclass
class RiskNetwork:
    """The two learned tables, and the evidence whose outcome is still to come."""

    last: int
    """The last step whose outcome has been counted."""
    threshold: float
    counts: Array = field(default_factory=lambda: np.zeros((2, _ROWS, 2)))
    tables: Array = field(default_factory=lambda: np.array([prior(), prior()]))
    """[span, row, (stays below, exceeds)]. The second is given no exceedance within 6 steps."""
    waiting: dict[int, list[float]] = field(default_factory=dict)
    """By origin, for two days at most."""

    def risk(self, rows: list[float]) -> tuple[float, float]:
        """The probability of exceeding within 6 and within 24 steps."""
        early, late = self._exceeds(0, rows[0]), self._exceeds(1, rows[1])
        return early, early + (1 - early) * late

    def learn(self, ring: Ring) -> None:
        """Count the evidence whose span has closed since the last call, and estimate the tables again."""
        first, self.last = self.last + 1, ring.last
        if not self.waiting:
            return
        oldest = min(self.waiting)
        known = ring.known[ring.position(oldest) + 1 :]
        over = (known & (ring.values[0, ring.position(oldest) + 1 :] > self.threshold)).tolist()
        measured = known.tolist()
        counts = self.counts.tolist()
        for span, steps in enumerate(SPANS):
            for origin in range(max(first - steps, oldest), ring.last - steps + 1):
                rows, at = self.waiting.get(origin), origin - oldest
                if rows is None or (span and True in over[at : at + SPANS[0]]):
                    continue
                if measured[at : at + steps].count(True) >= 0.3 * steps:
                    row, share = _between_rows(rows[span])
                    exceeded = True in over[at : at + steps]
                    counts[span][row][exceeded] += 1 - share
                    counts[span][row + 1][exceeded] += share
        self.counts = np.array(counts)
        self.waiting = {
            origin: rows for origin, rows in self.waiting.items() if origin + HORIZONS > ring.last
        }
        self.tables = np.array([vwpl(counts, prior(), threshold=SAMPLE_THRESHOLD) for counts in self.counts])

    def _exceeds(self, span: int, position: float) -> float:
        row, share = _between_rows(position)
        return (1 - share) * self.tables.item(span, row, 1) + share * self.tables.item(span, row + 1, 1)


def _between_rows(position: float) -> tuple[int, float]:
    """The lower of two rows, and the upper one's share."""
    row = min(int(position), _ROWS - 2)
    return row, position - row

"""The risk of bad air, from a Bayesian network that the station learns with row-wise VWPL.

    margin within 6 ──> exceeds within 6 ──> exceeds within 24 <── margin from 7 to 24
                               ^──────── volatility ────────^

A margin says how far the forecast's peak is past a limit, in widths of its own interval. The peak is a
soft one, so that many hours near the limit count for more than one. Air that exceeds within 6 steps has done
so within 24, so that row of the second table is 1, and the second risk is never below the first. A margin
between two bands is soft evidence for both.

The network has its own tables for each of a station's limits: the threshold, and the top of each of the
index's bands. Forecasts err differently in clean and in bad air, so one table would fit none. But some bands
are seldom near, so what all of them have taught is the prior of each.
"""

from dataclasses import dataclass, field
from functools import cache
from typing import Self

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
    (-5.0, 0.0, 0.001),
    (-3.5, 0.0, 0.007),
    (-2.5, 0.0, 0.025),
    (-1.8, 0.01, 0.07),
    (-1.3, 0.03, 0.17),
    (-0.9, 0.1, 0.33),
    (-0.5, 0.2, 0.56),
    (-0.2, 0.38, 0.76),
    (0.1, 0.55, 0.92),
    (0.5, 0.75, 0.99),
    (1.0, 0.9, 1.0),
    (2.0, 0.99, 1.0),
)
_MARGINS, _POSITIONS = np.array(_BANDS)[:, 0], np.arange(len(_BANDS), dtype=float)
_VOLATILE = 0.6
"""The interval's mean width, as a logarithm, above which the air counts as volatile."""
_STEEPNESS = 1.1
"""An hour's risk follows a logistic curve through 0.1, 0.5 and 0.9 at margins of -1, 0 and 1."""
_SPAN_HOURS = np.diff([0, *SPANS, ALL_HORIZONS])
_ROWS = 2 * len(_BANDS)
_SHARPNESS = 5
_USUAL_PEAKS = np.log(_SPAN_HOURS[:2]) / 2
"""A soft peak equals the hard one where the square root of a span's hours stand that high."""
SAMPLE_THRESHOLD = 80.0 * _ROWS
"""VWPL's M. Neighbouring hours share most of their outcome, so a row needs 80 to weigh as the prior does."""
_BANDS_HALF_LIFE_STEPS = 60 * 24
"""Which bands are in play changes with the season."""


@cache
def prior() -> Array:
    """[(volatility, band), (stays below, exceeds)]: the mean of the tables that meet the constraints."""
    constraints = []
    for band, (margin, least, most) in enumerate(_BANDS):
        constraints.append(Constraint.between(f"the risk at a margin of {margin}", (band, 1), least, most))
        if band:
            constraints.append(Constraint.ordered(f"risk rises up to {margin}", (band - 1, 1), (band, 1)))
    return np.tile(constrained_prior((len(_BANDS), 2), constraints), (2, 1))


def hourly_risk(points: Floats | Array, limit: float) -> Array:
    """The probability that each hour of [(low, median, high), horizon] exceeds the limit, by its interval."""
    return np.asarray(0.5 + 0.5 * np.tanh(_STEEPNESS * _margins(*_against(points, limit)), dtype=np.float64))


def odds(chance: float) -> float:
    """The odds of a probability, kept finite and above 0."""
    return (chance + 0.001) / (1.001 - chance)


def held_within(hourly: Array, within_6: float, within_24: float) -> Array:
    """No hour is more likely to exceed than the span that holds it."""
    return np.asarray(np.minimum(hourly, np.array([within_6, within_24, 1]).repeat(_SPAN_HOURS)))


def _against(points: Floats | Array, limit: float | Floats) -> Floats:
    """The points as logarithms, which are 0 at the limit and stay finite in clean air."""
    return np.asarray(np.log(points * (0.9 / limit) + 0.1))


def _margins(lows: Floats, medians: Floats, highs: Floats) -> Floats:
    return np.asarray(medians / (np.where(medians < 0, highs - medians, medians - lows) + 0.01))


@dataclass
class RiskNetwork:
    """The learned tables, and the evidence whose outcome is still to come."""

    last: int
    """The last step whose outcome has been counted."""
    limits: tuple[float, ...]
    """The threshold, and then the bands' tops in rising order."""
    counts: Array
    tables: Array
    """[limit, span, row, (stays below, exceeds)]. The second span's is given no exceedance within 6 steps."""
    waiting: dict[int, Floats] = field(default_factory=dict)
    """The evidence by origin, for two days at most."""

    @classmethod
    def untrained(cls, last: int, limits: tuple[float, ...]) -> Self:
        tables = np.tile(prior(), (len(limits), len(SPANS), 1, 1))
        return cls(last, limits, np.zeros_like(tables), tables)

    def evidence(self, points: Floats) -> Floats:
        """[limit, span]: the table row that the points show. A fraction stands between two rows."""
        lows, medians, highs = _against(points[:, None, :HORIZONS], _column(self.limits))
        weights = np.exp(_SHARPNESS * _margins(lows, medians, highs).clip(-9, 9))
        peaks = (np.log(np.add.reduceat(weights, (0, SPANS[0]), axis=1)) - _USUAL_PEAKS) / _SHARPNESS
        volatile = np.add.reduce(highs - lows, axis=1, keepdims=True) > _VOLATILE * HORIZONS
        return np.asarray(np.interp(peaks, _MARGINS, _POSITIONS) + len(_BANDS) * volatile, np.float32)

    def risks(self, evidence: Floats, limit: int = 0) -> tuple[float, float]:
        """The probability of exceeding the limit with this index within 6, and within 24 steps."""
        early = self._exceeds(limit, 0, evidence.item(limit, 0))
        return early, early + (1 - early) * self._exceeds(limit, 1, evidence.item(limit, 1))

    def as_it_stands(self) -> "RiskNetwork":
        """A snapshot of today's risks. It can share the tables, since learning only ever replaces them."""
        return RiskNetwork(self.last, self.limits, self.counts, self.tables)

    def chances(self, evidence: Floats) -> list[float]:
        """For each band's top, its risk within 24 steps. None contradicts another, or the threshold's."""
        threshold, anchor = self.limits[0], self.risks(evidence)[1]
        chances = [1.0]
        for limit, top in enumerate(self.limits[1:], 1):
            own = min(self.risks(evidence, limit)[1], chances[-1])
            chances.append(max(own, anchor) if top < threshold else min(own, anchor))
        return chances[1:]

    def learn(self, ring: Ring) -> None:
        """Count the evidence whose span has closed since the last call, and estimate the tables again."""
        first, self.last = self.last + 1, ring.last
        if not self.waiting:
            return
        for span, steps in enumerate(SPANS):
            if origins := [origin for origin in self.waiting if first <= origin + steps <= ring.last]:
                self._count(span, origins, ring)
        self.waiting = {
            origin: rows for origin, rows in self.waiting.items() if origin + HORIZONS > ring.last
        }
        self.counts[1:] *= 0.5 ** ((ring.last + 1 - first) / _BANDS_HALF_LIFE_STEPS)
        of_threshold = _estimate(self.counts[:1], prior())
        of_all_bands = _estimate(self.counts[1:].sum(axis=0), prior())
        self.tables = np.concatenate((of_threshold, _estimate(self.counts[1:], of_all_bands)))
        # A band that begins at about the threshold must not be given another chance than that.
        self.tables[np.isclose(self.limits, self.limits[0], rtol=0.05)] = of_threshold

    def _count(self, span: int, origins: list[int], ring: Ring) -> None:
        hours = np.array(origins)[:, None] + ring.position(0) + np.arange(1, SPANS[span] + 1)
        known = ring.known[hours]
        over = (ring.values[0, hours] * known)[:, None] > _column(self.limits)
        counted = known.mean(axis=1, keepdims=True) >= 0.3
        weights = counted & ~(over[..., : span * SPANS[0]].any(axis=2))
        positions = np.array([self.waiting[origin][:, span] for origin in origins], float)
        rows = np.minimum(positions.astype(int), _ROWS - 2)
        limits, exceeded = np.arange(len(self.limits)), over.any(axis=2).astype(int)
        for row, share in ((rows, rows + 1 - positions), (rows + 1, positions - rows)):
            np.add.at(self.counts[:, span], (limits, row, exceeded), weights * share)

    def _exceeds(self, limit: int, span: int, position: float) -> float:
        row = min(int(position), _ROWS - 2)
        lower, upper = self.tables.item(limit, span, row, 1), self.tables.item(limit, span, row + 1, 1)
        return lower + (position - row) * (upper - lower)


def _estimate(counts: Array, known: Array) -> Array:
    """VWPL on a stack of tables."""
    rows, priors = counts.reshape(-1, 2), np.broadcast_to(known, counts.shape).reshape(-1, 2)
    return vwpl(rows, priors, threshold=SAMPLE_THRESHOLD * len(rows) / _ROWS).reshape(counts.shape)


@cache
def _column(limits: tuple[float, ...]) -> Floats:
    return np.array(limits, np.float32)[:, None]

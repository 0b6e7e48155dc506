"""Learns to correct a forecast by outside inputs, with FF-OBLS, and what share of that correction to apply.

A row is one horizon of one forecast, kept as it was issued until its hour has settled. So the share and the
interval are learned from forecasts that could not have seen their outcomes.
"""

from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from edgeagent.forecast.ring import Ring
from edgeagent.forecast.samples import stake_at
from edgeagent.forecast.serving.correction import BANDS, MEMBERSHIP, Correction
from edgeagent.forecast.serving.features import Floats
from edgeagent.models.gram import Array, Gram
from edgeagent.steps import SETTLING_STEPS

_BANDS = len(BANDS) - 1
_FACTS, _WEIGHT = 9, 5
"""How many `Rows.facts` there are, and which is the weight."""
_ROWS_PER_BAND = 2
"""A forecast's neighbouring horizons teach nearly the same, so a few stand for all, in turn."""
_HALF_LIFE_STEPS = 8760
_SHARE_HALF_LIVES = np.array([1000, 96])[:, None, None]
"""A share rises over weeks and falls within days: it may exceed the short-term estimate by `_SHARE_LEAD`."""
_SHARE_LEAD = 0.1
_USUAL_MISS = 0.35
_STRETCH_RATE = 0.002
_POOLING = 0.3 ** np.abs(np.arange(_BANDS)[:, None] - np.arange(_BANDS))
"""[band, band]: what is seen in one band also counts for the next."""


class Rows(NamedTuple):
    """Horizons of issued forecasts."""

    origins: NDArray[np.int64]
    horizons: NDArray[np.int64]
    facts: Floats
    """[row, (offset, the median before, low, median, high, weight, width, proposal, shift)]"""
    columns: NDArray[np.float16]

    def pick(self, which: NDArray[np.bool_]) -> "Rows":
        return Rows(self.origins[which], self.horizons[which], self.facts[which], self.columns[which])


class Lesson(NamedTuple):
    """Rows whose outcome is known. Residuals are in widths of the interval."""

    bands: NDArray[np.intp]
    columns: Array
    weights: Array
    proposal: Array
    """The part of `shift` that came with the forecast, and not from the read-out."""
    shift: Array
    residual: Array
    """Of the forecast before its correction."""
    miss: Array
    """Of the forecast that was issued."""
    outside: Array
    """[row, (below, above)]: whether the outcome left the interval, less the 0.1 that should."""

    def targets(self) -> Array:
        """[row, (shift, spread)]. The shift takes one Newton step from where the learner stood."""
        aim = self.shift + _pull(self.residual - self.shift)
        return np.column_stack((aim - self.proposal, _spread(self.miss)))


@dataclass
class Corrector:
    """What a station has learned of one group of inputs."""

    last: int
    """The step up to which the evidence has faded."""
    waiting: list[Rows]
    """What the last lesson left, and then each forecast's since."""
    grams: Floats
    """[band, the upper triangle of A'A]. Beside the ridge, float32's rounding is nothing."""
    crosses: Array
    """[band, column, (shift, spread)]"""
    presumed: Array
    """[(long, short), 1, 2]: `evidence` that never fades, and gives the first share."""
    evidence: Array = field(default_factory=lambda: np.zeros((2, _BANDS, 2)))
    """[(long, short), band, (shift × outcome, shift²)]: their ratio is the best share in hindsight."""
    stretch: Array = field(default_factory=lambda: np.zeros((_BANDS, 2)))
    """[band, (low, high)]"""

    @classmethod
    def untrained(cls, index: int, columns: int, share: float, firmness: float) -> Self:
        """The corrector of a station that first has these inputs at step `index`.

        It starts with `share`, as if it had seen about `firmness` days of evidence for that.
        """
        steps = np.zeros(0, np.int64)
        waiting = Rows(steps, steps, np.zeros((0, _FACTS), np.float32), np.zeros((0, columns), np.float16))
        grams = np.zeros((_BANDS, _upper(columns).sum()), np.float32)
        presumed = firmness * np.array([[[share, 1]], [[1, 1]]])
        return cls(index, [waiting], grams, np.zeros((_BANDS, columns, 2)), presumed)

    def note(self, origin: int, offset: float, before: Floats, after: Floats, seen: Floats) -> None:
        """Keep some horizons of a forecast: its points before and after `correct`, and what that saw."""
        at = _positions(origin % 168)
        kept = np.concatenate((before[:2], after, seen)).T[at]
        kept[:, 0] = offset  # in place of the low point, which is not needed
        facts, columns = kept[:, :_FACTS].copy(), kept[:, _FACTS:].astype(np.float16)
        self.waiting.append(Rows(np.array([origin] * len(at)), at + 1, facts, columns))

    def awaits(self, origin: int) -> bool:
        """Whether it has kept some horizons of the forecast from this step."""
        return any(origin in rows.origins for rows in self.waiting)

    def learn(self, ring: Ring) -> None:
        """Take in the rows whose hour has settled. The sums fade with the rows, so a gap loses nothing."""
        self.evidence *= 0.5 ** ((ring.last - self.last) / _SHARE_HALF_LIVES)
        self.last = ring.last
        lesson = self.take_lesson(ring)
        targets = lesson.targets()
        shared = lesson.residual - lesson.miss + _pull(lesson.miss)
        upper = _upper(lesson.columns.shape[1])
        for band in np.unique(lesson.bands):
            own = lesson.bands == band
            root, shift = np.sqrt(lesson.weights[own])[:, None], lesson.shift[own]
            new = Gram.of(root * lesson.columns[own], root * targets[own])
            keep = np.float32(0.5 ** (own.sum() / _ROWS_PER_BAND / _HALF_LIFE_STEPS))
            self.grams[band] = keep * self.grams[band] + new.gram[upper]
            self.crosses[band] = keep * self.crosses[band] + new.cross
            self.evidence[:, band] += lesson.weights[own] * shift @ np.column_stack((shared[own], shift))
            self.stretch[band] += _STRETCH_RATE * lesson.outside[own].sum(axis=0)
        self.stretch = self.stretch.clip(-1, 1)

    def take_lesson(self, ring: Ring) -> Lesson:
        """Remove the rows whose hour has settled, and give them their outcomes."""
        waiting = Rows(*map(np.concatenate, zip(*self.waiting, strict=True)))
        due = waiting.origins + waiting.horizons <= ring.last - SETTLING_STEPS
        rows, self.waiting = waiting.pick(due), [waiting.pick(~due)]
        at = rows.origins + rows.horizons + ring.position(0)
        usable = (at >= 0) & ring.known[at.clip(0)] & (rows.facts[:, _WEIGHT] > 0)
        rows, outcomes = rows.pick(usable), ring.values[0, at[usable]]
        offset, before, low, median, high, weight, width, proposal, shift = rows.facts.T.astype(np.float64)
        residual, miss = np.log((outcomes + offset) / (np.array([before, median]) + offset)) / width
        return Lesson(
            np.searchsorted(BANDS, rows.horizons) - 1,
            rows.columns.astype(np.float64),
            weight * stake_at(before / offset + 1) / _ROWS_PER_BAND,
            proposal,
            shift,
            residual,
            miss,
            np.column_stack((outcomes < low, outcomes > high)) - 0.1,
        )

    def solve(self, ridge: float) -> Correction:
        """The weights to serve. Raises `numpy.linalg.LinAlgError` where they are not finite."""
        used = np.abs(self.crosses).sum(axis=(0, 2)) > 0  # most stations lack some of the quantities
        upper, readouts = _upper(len(used)), np.zeros((2, _BANDS, len(used)), np.float32)
        sums, square = Gram(0, 0), np.zeros(upper.shape)
        for band, pooling in enumerate(_POOLING):
            square[upper] = square.T[upper] = pooling @ self.grams
            sums.gram, sums.cross = square[used][:, used], np.tensordot(pooling, self.crosses, 1)[used]
            readouts[:, band, used] = sums.solve(ridge).T
        evidence = _POOLING @ self.evidence + self.presumed
        long, short = evidence[..., 0] / evidence[..., 1]
        shares = np.minimum(long, short + _SHARE_LEAD).clip(0, 1)
        return Correction(
            readouts.reshape(2 * _BANDS, -1),
            np.asarray(shares @ MEMBERSHIP, np.float32)[None],
            np.asarray(np.insert(self.stretch.T, 1, 0, axis=0) @ MEMBERSHIP, np.float32),
        )


def _pull(miss: Array) -> Array:
    """Small misses count in full and large ones alike, which aims at the median."""
    return np.asarray(1.4 * _USUAL_MISS * np.tanh(miss / _USUAL_MISS))


def _spread(miss: Array) -> Array:
    """Above 0 for a miss that is larger than the interval led one to expect."""
    return np.asarray(np.tanh(np.abs(miss) / 0.45) - 0.52)


@cache
def _upper(columns: int) -> NDArray[np.bool_]:
    return np.triu(np.ones((columns, columns), bool))


@cache
def _positions(turn: int) -> NDArray[np.int64]:
    """The horizons to keep, from 0. The golden ratio spreads them evenly over the hours of the day."""
    starts, lengths = np.array(BANDS[:-1])[:, None], np.diff(BANDS)[:, None]
    fractions = (turn * 0.618034 % 1 + np.arange(_ROWS_PER_BAND)) / _ROWS_PER_BAND
    return np.asarray(starts + fractions * lengths, np.int64).ravel()

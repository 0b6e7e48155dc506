"""Learns a sensor's calibration from the hours that it shares with its reference.

FF-OBLS learns what lasts. SW-OBLS learns how the last three days differ from that, and counts half, so only
the first remains once the reference has gone. Their correction applies only as far as it has proved right.

An hour is learned from once it has settled, so no curve knows the reference of its own step or a later one.
Each step keeps its reference and its curve: nothing else is stored, and the curve outlasts the hours that
taught it.

A monitor fails too, and a curve that it had taught then would hide bad air. So an hour is learned from only
if its reference is plausible, and not while most of the recent ones were not.
"""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from edgeagent.curve import COLUMNS, FLOOR, Curve, Inputs, columns_of, inputs_of
from edgeagent.models.gram import Gram
from edgeagent.readings import STEP_SECONDS
from edgeagent.station.series.health import Notice
from edgeagent.steps import SETTLING_STEPS, Step

LEAST_PAIRS = 24
"""The hours beside the reference that a first curve needs."""

_FADE = 0.5 ** (1 / 2000)
_SHARE_FADE = 0.5 ** (1 / 336)
_WINDOW_STEPS = 72
_REACH_STEPS = SETTLING_STEPS + _WINDOW_STEPS
_RIDGE = 1.0
_USUAL_MISS = 0.5
"""As a logarithm. An hour that is further off weighs less, since one spike says little of a sensor."""
_MOST_LOWERED = 0.1
"""As a logarithm: how far three days alone can lower the worst air, since they may be a failing monitor's."""
_SAME_REFERENCE = 0.01

_LEAST_REFERENCE = 0.5
"""A failed monitor reads 0, and even a true 0 says nothing of a ratio."""
_MOST_BELOW, _MOST_ABOVE = 5.0, 50.0
"""By what factor a reference may lie below or above the sensor.

The second is wide: a worn sensor can read a twentieth, and raising its values cannot hide bad air.
"""
_BELOW_CURVE, _ABOVE_CURVE = 2.5, 5.0
"""Likewise for the calibrated value, once there is one. A failed monitor often drifts about a low value."""
_RECENT_PAIRS, _FAILED_PAIRS, _SOUND_PAIRS = 12, 6, 11
_STUCK_REPEATS = 3
"""A sound monitor that gives whole numbers often repeats one."""


def is_plausible(pm25: float, reference: float) -> bool:
    """Whether both can be measurements of the same air."""
    if abs(reference - pm25) <= FLOOR:
        return True
    return max(_LEAST_REFERENCE, (pm25 - FLOOR) / _MOST_BELOW) <= reference <= _MOST_ABOVE * pm25 + FLOOR


def _is_near(expected: float, reference: float) -> bool:
    return (expected + 1) / _BELOW_CURVE <= reference + 1 <= (expected + FLOOR) * _ABOVE_CURVE


class _Pair(NamedTuple):
    step: int
    columns: list[float]
    target: float
    weight: float


class Calibrator:
    """Give it the steps in order: each to `stamp` when it begins, and to `learn` when it has settled."""

    def __init__(self) -> None:
        self._sums = Gram(COLUMNS, 1)
        self._window: deque[_Pair] = deque(maxlen=_WINDOW_STEPS)
        self._lowest: Inputs = (math.inf, math.inf)
        self._highest: Inputs = (-math.inf, -math.inf)
        self._said = self._borne_out = 0.0
        self._latest: Step | None = None
        """The last step that has a curve."""
        self._seen = 0
        self._last_pair = -math.inf, math.nan
        """The index and the reference of the last step that had one."""
        self._repeats = 0
        self._failures: deque[bool] = deque(maxlen=_RECENT_PAIRS)
        self.doubted_since: int | None = None
        """The step since which the reference has been failing."""

    def warning(self) -> Notice | None:
        """It ends when the reference is sound again, or has been away for days."""
        if self.doubted_since is None or self._seen - self._last_pair[0] > _REACH_STEPS:
            return None
        return Notice.of("bad_reference", self.doubted_since * STEP_SECONDS)

    def recall(self, settled: Iterable[Step]) -> None:
        """Take stored steps back."""
        for step in settled:
            self.notice(step)
            self.learn(step)

    def notice(self, step: Step) -> None:
        """Take a step that has its curve already."""
        if step.curve and (self._latest is None or step.index >= self._latest.index):
            self._latest = step

    def stamp(self, step: Step) -> None:
        """Give a step the curve that is in force."""
        latest, window = self._latest, self._window
        if len(window) >= LEAST_PAIRS and not (latest and latest.index - window[-1].step > _REACH_STEPS):
            step.curve = self._solve(step.index).pack()
        else:
            step.curve = latest.curve if latest else None
        self.notice(step)

    def learn(self, step: Step) -> None:
        self._seen = step.index
        if step.reference is None or step.faulty or not step.raw or "pm25" not in step.counts:
            return
        pm25 = step.means()["pm25"]
        inputs, target = inputs_of(pm25, step.humidity()), math.log((step.reference + FLOOR) / (pm25 + FLOOR))
        said = Curve.unpack(step.curve).log_ratio(inputs) if step.curve else 0.0
        is_near = not step.curve or _is_near((pm25 + FLOOR) * math.exp(said) - FLOOR, step.reference)
        if step.index <= self._last_pair[0] or not self._vet(step.index, pm25, step.reference, is_near):
            return
        pair = _Pair(
            step.index, columns_of(inputs), target, _USUAL_MISS / max(abs(target - said), _USUAL_MISS)
        )
        self._window.append(pair)
        self._sums.fade(_FADE)
        self._sums.add(np.array([pair.columns]), np.array([[target]]), pair.weight)
        self._said = _SHARE_FADE * self._said + pair.weight * said * said
        self._borne_out = _SHARE_FADE * self._borne_out + pair.weight * said * target
        self._lowest = min(self._lowest[0], inputs[0]), min(self._lowest[1], inputs[1])
        self._highest = max(self._highest[0], inputs[0]), max(self._highest[1], inputs[1])

    def _vet(self, index: int, pm25: float, reference: float, is_near: bool) -> bool:
        """Follow the reference's soundness, and say whether this hour may be learned from."""
        self._repeats = self._repeats + 1 if reference == self._last_pair[1] else 0
        stuck, self._last_pair = self._repeats >= _STUCK_REPEATS, (index, reference)
        failed = abs(reference - pm25) > FLOOR and (stuck or not (is_near and is_plausible(pm25, reference)))
        self._failures.append(failed)
        if self._failures.count(False) >= _SOUND_PAIRS:
            self.doubted_since = None
        elif self.doubted_since is None and sum(self._failures) >= _FAILED_PAIRS:
            self.doubted_since = index
        return not (failed or self._repeats or reference < _LEAST_REFERENCE or self.doubted_since)

    def _solve(self, index: int) -> Curve:
        weights = self._sums.solve(_RIDGE)
        if recent := [pair for pair in self._window if pair.step >= index - _REACH_STEPS]:
            _, columns, targets, trust = map(np.array, zip(*recent, strict=True))
            misses = Gram(COLUMNS, 1)
            misses.add(columns, targets[:, None] - columns @ weights, trust)
            lately = misses.solve(_RIDGE) / 2
            lowered = -float(np.dot(columns_of((self._highest[0], 0.0)), lately[:, 0]))
            weights = weights + lately * _MOST_LOWERED / max(lowered, _MOST_LOWERED)
        share = min(max(self._borne_out / self._said, 0.0), 1.0) if self._said else 1.0
        return Curve(weights[:, 0].tolist(), self._lowest, self._highest, share)


def recalibrate(
    history: Iterable[Step], references: Mapping[int, float], since: float = math.inf, wrong: range = range(0)
) -> Iterator[Step]:
    """Give stored steps these references and the curves that follow, and yield those that this changes.

    The `wrong` steps lose their reference. A step keeps its curve unless it is later than a reference that is
    new, wrong or failing, or than the step `since`.
    """
    calibrator, unsettled = Calibrator(), deque[Step]()
    for step in history:
        while unsettled and unsettled[0].index < step.index - SETTLING_STEPS:
            calibrator.learn(unsettled.popleft())
        unsettled.append(step)
        before = step.reference, step.curve
        if step.index in wrong:
            step.reference = None
        if wrong and step.index >= wrong.start:
            since = min(since, wrong.start)
        if calibrator.doubted_since:
            since = min(since, calibrator.doubted_since)
        if step.curve is None or step.index - SETTLING_STEPS > since:
            calibrator.stamp(step)
        calibrator.notice(step)
        reference = references.get(step.index)
        if reference is not None and (
            step.reference is None or abs(reference - step.reference) > _SAME_REFERENCE
        ):
            step.reference, since = reference, min(since, step.index)
        if (step.reference, step.curve) != before:
            yield step

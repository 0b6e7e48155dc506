"""Whether a station agrees with its neighbours, judged a day at a time.

A sound station has a usual gap to its neighbours, and rises and falls with them. It disagrees once it has
left that gap on one side for about three days, or has stopped following them. Days in disagreement never
become usual. A disagreement ends after some days on which the fault would have shown, but did not.
"""

import math
from statistics import median

import msgspec

from edgeagent.readings import STEP_SECONDS
from edgeagent.station.network.days import FLOOR, Day, Level, Motion, describe, level_of, motion_of
from edgeagent.station.series.health import Problem

LEAST_HOURS = 8
"""A day with fewer beside the neighbours is not judged."""

_RECENT_DAYS = 4
_USUAL_DAYS, _USUAL_MOTIONS, _FIRST_DAYS = 90, 30, 7
_UNPROVEN_DAYS = 15
"""The latest days may be the start of a drift, so they are not yet usual."""
_WIDEST_USUAL_GAP = math.log(2)
_FIRST_LIMIT, _LEAST_LIMIT, _WIDEST_LIMIT = 1.0, math.log(1.6), 0.9
_NARROWEST_LIMIT = 0.25
_EXCESS = 35.0
"""So many µg/m³ too much are a fault even in bad air, where they make a small ratio."""
_ALLOWED, _MOST_A_DAY, _ALARM = 0.8, 1.3, 1.2
"""In limits. What a day is off beyond the allowed part adds up, and three days reach the alarm."""
_WILD_SWING = 0.55
_AGREEING, _CLEARING_DAYS = 0.6, 3
_EQUAL_GAP, _EQUAL_DAYS = 0.15, 14


class Fault(msgspec.Struct):
    """A disagreement that holds."""

    since: int
    """The day on which it began, counted from 1970."""
    problem: Problem = msgspec.field(default="", name="text")
    follows: bool = True
    excess: float | None = None
    """In µg/m³, where the station reads too high."""
    agreed: float = 0.0
    """The days since that speak for the station."""
    equal: int = 0
    """The days running on which it read just what its neighbours did."""


class Standing(msgspec.Struct):
    """A stored format: add fields, never change them."""

    today: Day = {}
    recent: list[Day] = []
    gaps: list[float] = []
    motions: list[tuple[float, float]] = []
    """The correlation and smoothness of sound days."""
    above: float = 0.0
    below: float = 0.0
    leaning_since: int = 0
    fault: Fault | None = None

    def note(self, index: int, pair: tuple[float, float] | None) -> None:
        """Take a step's own PM2.5 and the neighbours', if both are known. A day is judged as it ends."""
        if self.today and next(iter(self.today)) // 24 != index // 24:
            self._end_day()
        if pair is not None:
            self.today[index] = pair
        if index % 24 == 23:
            self._end_day()

    def _end_day(self) -> None:
        day, self.today = self.today, {}
        if len(day) < LEAST_HOURS:
            return
        self.recent = [*self.recent, day][-_RECENT_DAYS:]
        level = level_of(day)
        motion = motion_of(self.recent) if len(self.recent) == _RECENT_DAYS else None
        departure, off = self._departure(level)
        if not (self.above or self.below):
            self.leaning_since = min(day) // 24
        step = max(-_MOST_A_DAY, min(off, _MOST_A_DAY))
        self.above = max(0.0, min(self.above + step - _ALLOWED, _ALARM))
        self.below = max(0.0, min(self.below - step - _ALLOWED, _ALARM))

        leaning, lost = max(self.above, self.below) == _ALARM, motion is not None and self._is_lost(motion)
        if leaning or lost:
            first_day = self.leaning_since if leaning else min(self.recent[0]) // 24
            fault = self.fault = self.fault or Fault(first_day)
            fault.follows = not lost and (fault.follows or (motion is not None and motion.correlation > 0.5))
            fault.excess = level.air * math.expm1(departure) if off > 0 else None
            fault.agreed = 0.0
            fault.problem = describe(
                self.recent[-3:], follows=fault.follows, since=24 * STEP_SECONDS * fault.since
            )
        if self.fault:
            self._review(self.fault, level, motion, agrees=abs(off) < _AGREEING and not lost)
        if not self.fault:
            self.gaps = [*self.gaps, level.gap][-_USUAL_DAYS:]
            if motion:
                self.motions = [*self.motions, (motion.correlation, motion.smoothness)][-_USUAL_MOTIONS:]

    def _departure(self, level: Level) -> tuple[float, float]:
        """How far a day is from the usual gap: as a logarithm, and in limits."""
        if len(self.gaps) < _FIRST_DAYS:
            return level.gap, level.gap / _FIRST_LIMIT
        proven = self.gaps[: max(_FIRST_DAYS, len(self.gaps) - _UNPROVEN_DAYS)]
        usual = median(proven)
        deviation = 1.48 * median(abs(gap - usual) for gap in proven)
        departure = level.gap - max(-_WIDEST_USUAL_GAP, min(usual, _WIDEST_USUAL_GAP))
        if departure > 0:
            shown = math.log1p(_EXCESS / level.air)
        else:  # in clean air even a sensor at a tenth is close to the others
            shown = 0.65 * math.log(level.air / (FLOOR + 0.1 * (level.air - FLOOR)))
        limit = min(max(_LEAST_LIMIT, 3 * deviation), _WIDEST_LIMIT, max(shown, _NARROWEST_LIMIT))
        return departure, departure / limit

    def _is_lost(self, motion: Motion) -> bool:
        """Sound stations part ways on calm days too, but their hours still hang together."""
        if len(self.motions) < _FIRST_DAYS:
            return motion.correlation < 0.15 and motion.smoothness < 0.1
        correlation, smoothness = map(median, zip(*self.motions, strict=True))
        # A monitor that always followed loosely looks like noise in a calm week, unless its swing is odd.
        is_plain = correlation > 0.7 or not 0.5 * motion.theirs < motion.own < _WILD_SWING
        strays = motion.correlation < (0.25 if is_plain else 0.03)
        jitters = motion.smoothness < min(0.3, max(0.05, smoothness - 0.5))
        misses_a_swing = motion.correlation < 0.1 and correlation > 0.85 and motion.theirs > 0.4
        return (strays and jitters) or misses_a_swing

    def _review(self, fault: Fault, level: Level, motion: Motion | None, *, agrees: bool) -> None:
        follows = motion is None or motion.correlation > 0.3
        hidden = (motion is None and not fault.follows) or (fault.excess or math.inf) < 0.5 * level.air
        if agrees and follows:
            fault.agreed += 0.2 if hidden else 1
        else:
            fault.agreed = max(0, fault.agreed - 1)
        fault.equal = fault.equal + 1 if abs(level.gap) < _EQUAL_GAP and follows and motion else 0
        if fault.equal == _EQUAL_DAYS:  # a new sensor, which lacks the old one's bias
            self.gaps = []
        if fault.agreed >= _CLEARING_DAYS or fault.equal == _EQUAL_DAYS:
            self.fault, self.above, self.below = None, 0.0, 0.0

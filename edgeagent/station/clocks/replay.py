"""The replay clock: the time is that of the latest reading.

One wrong stamp must not move the clock for good. So the first reading, and one that leaps far ahead, wait
until the next confirms them.
"""

from edgeagent.readings import Reading
from edgeagent.station.clocks.clock import Clock, Dated, Waited
from edgeagent.steps import SETTLING_STEPS, step_of

_LEAP_STEPS = 30 * 24
_YEAR_9000 = 221_845_392_000


def _step(reading: Reading) -> int:
    return step_of(reading.time or 0)


class ReplayClock(Clock):
    _rival: Reading | None = None
    """A second reading, too old to follow the first. The third decides which of them is wrong."""

    def date(self, reading: Reading, arrived: float, waited: Waited) -> list[Dated]:
        if reading.time is None or not 0 <= reading.time < _YEAR_9000:
            self.refuse("no_time", arrived)
            return []
        reached = self._timeline.state.open
        return self._begin(reading) if reached is None else self._follow(reading, reached)

    @staticmethod
    def can_date(reading: Reading, arrived: float) -> bool:
        return reading.time is not None

    def leftover(self) -> list[Dated]:
        leap = self._swap_leap(None)
        return [] if leap is None else [self._accept(leap)]

    def _begin(self, reading: Reading) -> list[Dated]:
        timeline, first, rival = self._timeline, self._timeline.state.leap, self._rival
        if first is None:
            if reading.values.keys().isdisjoint(("pm25", "co2")):  # nothing else begins a history
                return [self._accept(reading)]
            self._swap_leap(reading)
            return []
        if reading in (first, rival):
            timeline.drop("duplicate")
            return []
        is_late = _step(reading) < _step(first) - SETTLING_STEPS
        if is_late and rival is None:
            self._rival = reading
            return []
        self._swap_leap(None)
        self._rival, self.now = None, 0.0  # a wrongly dated reading without PM2.5 may have moved it
        if rival is not None:
            timeline.drop("future" if is_late else "too_late")
        if is_late and rival is not None:
            return self._begin(rival) + self._begin(reading)
        return [self._accept(first), *self._follow(reading, _step(first))]

    def _follow(self, reading: Reading, reached: int) -> list[Dated]:
        timeline, far = self._timeline, _step(reading) > reached + _LEAP_STEPS
        if leap := self._swap_leap(None):
            if leap == reading:
                timeline.drop("duplicate")
            elif far and _step(reading) > _step(leap) - _LEAP_STEPS:
                return [self._accept(leap), *self._follow(reading, _step(leap))]
            else:
                timeline.drop("future")
        if far:
            self._swap_leap(reading)
            return []
        return [self._accept(reading)]

    def _swap_leap(self, reading: Reading | None) -> Reading | None:
        """Let this reading wait for the next to confirm it, and return the one that was waiting."""
        state = self._timeline.state
        before, state.leap = state.leap, reading
        return before

    def _accept(self, reading: Reading) -> Dated:
        time = reading.time or 0.0
        if time > self.now:
            self.now, self._timeline.state.overtaken = time, 0.0
        return Dated(reading, time, self.now)

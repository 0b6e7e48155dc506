"""The replay clock: the readings' own times close the steps, and each step with PM2.5 gets one forecast."""

from edgeagent.forecast.message import Forecast
from edgeagent.readings import STEP_SECONDS, Reading
from edgeagent.station.clocks.clock import Clock, Waited
from edgeagent.steps import SETTLING_STEPS, step_of

_LEAP_STEPS = 30 * 24
_YEAR_9000 = 221_845_392_000


class ReplayClock(Clock):
    repeatable = True

    _rival: Reading | None = None
    """A second reading, too old to follow the first. The third decides which of them is wrong."""

    def add(self, reading: Reading, arrived: float, waited: Waited) -> list[Forecast]:
        """One wrong stamp must not move the clock for good, so the first, and a leap, wait for another."""
        timeline, time = self._timeline, reading.time
        if time is None or not 0 <= time < _YEAR_9000:
            self.refuse("no_time")
            return []
        if timeline.open is None:
            return self._begin(reading, time, arrived, waited)
        far = step_of(time) > timeline.open + _LEAP_STEPS
        leap = timeline.swap_leap(None)
        if leap is not None and leap.time is not None:
            if leap == reading:
                timeline.drop("duplicate")
            elif far and step_of(time) > step_of(leap.time) - _LEAP_STEPS:
                timeline.on_leaving(step_of(time))  # whoever comes first, the leap is too late for the others
                return [*self._accept(leap, leap.time), *self.add(reading, arrived, waited)]
            else:
                timeline.drop("future")
        if far:
            timeline.swap_leap(reading)
            return []
        return self._accept(reading, time)

    def finish(self) -> list[Forecast]:
        leap = self._timeline.swap_leap(None)
        forecasts = [] if leap is None or leap.time is None else self._accept(leap, leap.time)
        if (index := self._timeline.open) is not None:
            forecasts += self._close_until(index + 1, (index + 1) * STEP_SECONDS)
        return forecasts

    def repeat(self) -> list[Forecast]:
        memory = self._trainer.memory
        step = None if memory is None else self._timeline.steps.get(memory.ring.last)
        if step is None or "pm25" not in step.counts:
            return []
        return self._issue([self._builder.closed(step, None, max(self.now, (step.index + 1) * STEP_SECONDS))])

    def _begin(self, reading: Reading, time: float, arrived: float, waited: Waited) -> list[Forecast]:
        timeline, first, rival = self._timeline, self._timeline.state.leap, self._rival
        if first is None or first.time is None:
            if "pm25" not in reading.values:
                return self._accept(reading, time)
            timeline.swap_leap(reading)
            return []
        if reading in (first, rival):
            timeline.drop("duplicate")
            return []
        is_late = step_of(time) < step_of(first.time) - SETTLING_STEPS
        if is_late and rival is None:
            self._rival = reading
            return []
        timeline.swap_leap(None)
        self._rival, self.now = None, 0.0  # nor may a wrong stamp without PM2.5 have set it
        if rival is not None:
            timeline.drop("future" if is_late else "too_late")
        timeline.on_leaving(step_of(time))
        forecasts = self.add(rival, arrived, waited) if is_late and rival else self._accept(first, first.time)
        return forecasts + self.add(reading, arrived, waited)

    def _accept(self, reading: Reading, time: float) -> list[Forecast]:
        if time > self.now:
            self.now, self._timeline.state.overtaken = time, 0.0
        return self._take(reading, time)[0]

    def _close_until(self, index: int, issued: float | None = None) -> list[Forecast]:
        forecasts = []
        for step, prediction in self._closing(index):
            if "pm25" in step.counts:
                forecasts.append(self._builder.closed(step, prediction, issued or self.now))
        return self._issue(forecasts)

"""A station on the live clock: it forecasts as each hour begins, and revises that as readings come."""

import math

from edgeagent.forecast.message import Forecast
from edgeagent.readings import STEP_SECONDS
from edgeagent.station.clocks.clock import Dated
from edgeagent.station.clocks.live import LiveClock
from edgeagent.station.station import Station
from edgeagent.steps import step_of

PROVISIONAL_SECONDS = 300
_JUMP_SECONDS = 5
"""The least time between revisions, when the air has jumped."""
_REVIEW_SECONDS = 60
"""Time alone begins and ends some warnings, such as that of fog."""


class LiveStation(Station):
    clock_type = LiveClock

    _fresh = False
    """PM2.5 has arrived that no forecast shows yet."""
    _jumped = False
    """The air has jumped, and no revision shows it yet."""
    _revised_at: float | None = None

    def due(self) -> float:
        index, state, now = self.timeline.open, self.timeline.state, self.clock.now
        if index is None:
            return now + _REVIEW_SECONDS
        times = [(index + 1) * STEP_SECONDS, now + _REVIEW_SECONDS]
        if self._fault_due(now):
            times.append(now)
        elif state.monitor.believed(now):
            times += [self._revision_time(now), state.monitor.overdue_after(), self.present.held_at()]
            if state.monitor.on_change and not state.monitor.offline:
                times.append(state.jumps.held_at())
        return min(times)

    def tick(self, now: float) -> list[Forecast]:
        """Close steps, revise the forecast, and notice a sensor that has failed."""
        self.clock.now, index, state = now, self.timeline.open, self.timeline.state
        if index is None:
            return []
        forecasts = self.close_until(step_of(now), now) if step_of(now) > index else []
        if state.monitor.on_change and not state.monitor.offline:
            self._jumped |= state.jumps.hold(now)
        self._jumped |= self.present.hold(now)
        if not state.monitor.believed(now):
            self._fresh = self._jumped = False
            if self._fault_due(now):
                forecasts.append(self._builder.fault(now))
        elif now >= self._revision_time(now):
            self._fresh, self._jumped, self._revised_at = False, False, now
            if revision := self._builder.provisional(now):
                forecasts.append(revision)
        return self._issue(forecasts)

    def close_until(self, index: int, now: float) -> list[Forecast]:
        """However many steps close, only the hour that now begins gets a forecast."""
        origin, prediction = index - 1, None
        for closed, made in self._closing(index):
            prediction = made if closed.index == origin else None
            if "pm25" in closed.counts:
                self.timeline.forget_absent()
        self._fresh = False
        if step_of(self.timeline.state.jumps.jumped) == origin:
            self._revised_at = None  # the hour's mean hides the jump, so the next reading need not wait
        hourly = self._builder.hourly(self.timeline.steps.get(origin), prediction, now)
        # Once nothing remains of the last good forecast, each hour would only repeat that.
        spent = self.forecast is not None and not len(self.forecast.points)
        return self._issue([hourly] if hourly is not None and (len(hourly.points) or not spent) else [])

    def repeat(self) -> list[Forecast]:
        timeline, now = self.timeline, self.clock.now
        if timeline.open is None:
            return []
        if step_of(now) > timeline.open:
            self.close_until(step_of(now), now)
        else:
            self.forecast = self._builder.hourly(timeline.steps.get(timeline.open - 1), None, now)
        running = timeline.steps.get(timeline.open)
        self._fresh, self._revised_at = running is not None and "pm25" in running.counts, None
        self.tick(now)
        self._revised_at = None  # that only repeated what was known, so the next reading need not wait
        return [] if self.forecast is None else [self.forecast]

    def hear_regional(self, highest: float) -> None:
        """Smoke that is announced, or called off, does not wait for the next reading."""
        was_announced = bool(self.forecast and self.forecast.announcement)
        self._jumped |= highest > self.settings.threshold or was_announced

    def latest_pm25(self) -> float | None:
        return self.timeline.latest_pm25()

    def last_heard(self) -> float | None:
        return self.timeline.state.monitor.measured

    def _count(self, dated: Dated) -> bool:
        self._jumped |= self.present.hear(dated.reading, dated.time)
        if not super()._count(dated):
            return False
        self._fresh, state, reading = True, self.timeline.state, dated.reading
        if state.monitor.stuck():
            state.jumps.forget()
        elif not state.monitor.topped_out():
            self._jumped |= state.jumps.hear(reading.values["pm25"], dated.time, on_change=reading.on_change)
        return True

    def _fault_due(self, now: float) -> bool:
        """Whether the sensor has failed in a way that the latest forecast does not say."""
        monitor = self.timeline.state.monitor
        if monitor.heard is None or monitor.believed(now):
            return False
        return self.forecast is None or self.forecast.status != monitor.judge(now).state

    def _revision_time(self, now: float) -> float:
        """When the readings so far call for a revision."""
        state = self.timeline.state
        if state.monitor.topped_out():
            return math.inf
        if self.forecast is None or self.forecast.current is None:
            return now if self._fresh else math.inf
        waited = math.inf if self._revised_at is None else abs(now - self._revised_at)
        if self._jumped:
            return now + _JUMP_SECONDS - waited
        if not self._fresh:
            return math.inf
        usual = now + PROVISIONAL_SECONDS - waited
        return max(usual, state.jumps.wait_until) if state.jumps.undecided(now) else usual

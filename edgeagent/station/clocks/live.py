"""The live clock: the wall clock closes the steps, and new readings revise the forecast in between."""

import math

from edgeagent.forecast.message import Forecast
from edgeagent.readings import STEP_SECONDS, Reading
from edgeagent.station.clocks.clock import Clock, Waited
from edgeagent.station.series.timeline import CLOCK_SLACK_SECONDS, OLDEST_SECONDS, own_time
from edgeagent.steps import step_of

PROVISIONAL_SECONDS = 300
_JUMP_SECONDS = 5
"""The least time between revisions, when the air has jumped."""


class LiveClock(Clock):
    repeatable = False

    _fresh = False
    """PM2.5 has arrived that no forecast shows yet."""
    _jumped = False
    """The air has jumped, and no revision shows it yet."""
    _revised_at: float | None = None

    def start(self, now: float) -> None:
        self.now = now
        self._timeline.meet_clock(now)

    def add(self, reading: Reading, arrived: float, waited: Waited) -> list[Forecast]:
        time = own_time(reading, arrived)
        if time is None and waited:
            self._timeline.drop(waited)
            return []
        if time is not None and time < arrived - OLDEST_SECONDS:
            self.now = arrived
            self.refuse("too_late")
            return []
        self.now = arrived
        time = min(time or arrived, arrived)
        # Its wait at the broker says nothing of the sensor's pace, nor that the sensor still works.
        state = self._timeline.state
        sent = max(time, state.monitor.heard or time) if waited else None
        cadence = state.monitor.cadence if state.monitor.live else None
        forecasts, fresh = self._take(reading, time, sent)
        if fresh:
            self._fresh = True
            if waited:
                state.monitor.cadence = cadence
            if state.monitor.stuck():
                state.jumps.forget()
            elif not state.monitor.topped_out():
                self._jumped |= state.jumps.hear(reading.values["pm25"], time, on_change=reading.on_change)
        return forecasts

    def tick(self, now: float) -> list[Forecast]:
        """Close steps, revise the forecast, and notice a sensor that has failed."""
        self.now, monitor = now, self._timeline.state.monitor
        if self._timeline.open is None:
            return []
        forecasts = self._close_until(step_of(now)) if step_of(now) > self._timeline.open else []
        if monitor.on_change and not monitor.offline:
            self._jumped |= self._timeline.state.jumps.hold(now)
        if not monitor.believed(now):
            self._fresh = self._jumped = False
            if monitor.heard is not None and (self.latest and self.latest.status) != monitor.judge(now).state:
                forecasts.append(self._builder.fault(now))
        elif self._revision_due(now) and not monitor.topped_out():
            self._fresh, self._jumped, self._revised_at = False, False, now
            if revision := self._builder.provisional(now):
                forecasts.append(revision)
        return self._issue(forecasts)

    def repeat(self) -> list[Forecast]:
        timeline = self._timeline
        if timeline.open is None:
            return []
        if step_of(self.now) > timeline.open:
            self._close_until(step_of(self.now))
        else:
            self.latest = self._builder.hourly(timeline.steps.get(timeline.open - 1), None, self.now)
        running = timeline.steps.get(timeline.open)
        self._fresh, self._revised_at = running is not None and "pm25" in running.counts, None
        self.tick(self.now)
        self._revised_at = None  # that only repeated what was known, so the next reading need not wait
        return [] if self.latest is None else [self.latest]

    def displaced(self, now: float) -> bool:
        """Whether the clock went back, or forward over stored steps, or has caught up with them."""
        index = self._timeline.open
        if self._timeline.protected and now >= self._timeline.protected_until:
            return True
        if index is None:
            return False
        if now < index * STEP_SECONDS - CLOCK_SLACK_SECONDS:
            return True
        return step_of(now) > index + 1 and any(index <= i <= step_of(now) for i in self._timeline.protected)

    def offline(self, now: float, device: tuple[str, str]) -> None:
        self._timeline.release(now, device)

    def _revision_due(self, now: float) -> bool:
        waited = math.inf if self._revised_at is None else abs(now - self._revised_at)
        if self.latest is None or self.latest.current is None:
            return self._fresh
        if self._jumped:
            return waited >= _JUMP_SECONDS
        return self._fresh and waited >= PROVISIONAL_SECONDS and not self._timeline.state.jumps.undecided(now)

    def _close_until(self, index: int) -> list[Forecast]:
        """However many steps close, only the hour that now begins gets a forecast."""
        origin, prediction = index - 1, None
        for closed, made in self._closing(index):
            prediction = made if closed.index == origin else None
            if "pm25" in closed.counts:
                self._timeline.forget_absent()
        self._fresh = False
        if step_of(self._timeline.state.jumps.jumped) == origin:
            self._revised_at = None  # the hour's mean hides the jump, so the next reading need not wait
        hourly = self._builder.hourly(self._timeline.steps.get(origin), prediction, self.now)
        # Once nothing remains of the last good forecast, each hour would only repeat that.
        spent = self.latest is not None and not len(self.latest.points)
        return self._issue([hourly] if hourly is not None and (len(hourly.points) or not spent) else [])

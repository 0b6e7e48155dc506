"""The one way from readings to steps. A gauge has steps and a sensor's health, and no models.

An import and another shard's station need no more. A `Station` is a gauge that also forecasts.
"""

from collections.abc import Sequence
from functools import partial
from itertools import repeat
from operator import eq, lt

from edgeagent.forecast.message import Forecast
from edgeagent.forecast.settings import Settings
from edgeagent.places import Place
from edgeagent.readings import STEP_SECONDS, Reading
from edgeagent.station.clocks.clock import Clock, Dated, Waited
from edgeagent.station.clocks.replay import ReplayClock
from edgeagent.station.series.monitor import LOWEST_CEILING
from edgeagent.station.series.state import TimelineState
from edgeagent.station.series.timeline import Timeline
from edgeagent.steps import Step, step_of


class Gauge:
    """The methods that close steps return the forecasts that a `Station` makes of them, oldest first."""

    def __init__(
        self,
        id: str,
        settings: Settings,
        clock: type[Clock] = ReplayClock,
        state: TimelineState | None = None,
    ) -> None:
        self.id, self.settings = id, settings
        calibrated = bool(settings.reference)
        self.timeline = Timeline(state or TimelineState(), settings.correct, calibrated=calibrated)
        self.clock = clock(self.timeline)

    @property
    def place(self) -> Place:
        """Safe to ask from any thread."""
        return self.settings.place.completed(self.timeline.state.place)

    def add(self, reading: Reading, arrived: float = 0.0, waited: Waited = None) -> list[Forecast]:
        """Take a reading. One that is part of a network takes it through `Network.add`."""
        return self.count(self.clock.date(reading, arrived, waited))

    def count(self, readings: Sequence[Dated]) -> list[Forecast]:
        """Count what the clock has dated, each after closing the steps before it."""
        timeline, forecasts = self.timeline, []
        for dated in readings:
            timeline.note_flaws(dated.reading, dated.now)
            if timeline.state.open is None and not self._begins_with(dated.reading):
                continue
            index = step_of(dated.now)
            if index > timeline.begin(index):
                forecasts += self.close_until(index, dated.now)
            self._count(dated)
        return forecasts

    def count_ordinary(self, hour: Sequence[Reading]) -> bool:
        """Count an hour's inner readings at once, if no rule of `Timeline.add` can apply to any of them.

        Otherwise it does nothing, and returns False. Add the first reading before, and the last one after.
        The inner ones leave no fingerprint, so no copy of them may come later.
        """
        times, rows = [reading.time or 0 for reading in hour], [reading.values for reading in hour]
        step = self.timeline.steps.get(step_of(times[0]))
        if step is None or not self._is_calm(step, hour[0]):
            return False
        quantities = rows[0].keys()
        in_order = all(map(lt, times, times[1:]))
        alike = all(map(eq, map(dict.keys, rows), repeat(quantities)))
        plain = hour == list(map(partial(Reading, hour[0].station, marks=step.marks), times, rows))
        if not (in_order and alike and plain):
            return False
        times, rows = times[1:-1], rows[1:-1]
        columns = {quantity: [row[quantity] for row in rows] for quantity in quantities}
        if max(columns["pm25"]) >= LOWEST_CEILING:
            return False
        monitor = self.timeline.state.monitor
        for humidity, time in zip(columns.get("humidity", ()), times, strict=False):
            monitor.hear_humidity(humidity, time)
        for pm25, time in zip(columns["pm25"], times, strict=True):
            monitor.hear(pm25, time, time)
        step.add_all(columns, [int(time % STEP_SECONDS) // 60 for time in times])
        return True

    def close_until(self, index: int, now: float) -> list[Forecast]:
        """Close the steps before `index`."""
        while self.timeline.begin(index) < index:
            self.timeline.close(index)
            self.timeline.settle()
        return []

    def finish(self) -> list[Forecast]:
        """Close the open step, as the end of a file does."""
        forecasts = self.count(self.clock.leftover())
        if (index := self.timeline.open) is not None:
            forecasts += self.close_until(index + 1, (index + 1) * STEP_SECONDS)
        return forecasts

    def take_steps(self) -> list[Step]:
        """The steps changed since the last call. They may change again, so encode them at once."""
        return self.timeline.take_changed()

    def _begins_with(self, reading: Reading) -> bool:
        """A station's history begins with its first PM2.5, and a room's with CO₂ too."""
        return "pm25" in reading.values or ("co2" in reading.values and bool(self.settings.place.indoor))

    def _count(self, dated: Dated) -> bool:
        """True if it brought PM2.5."""
        reading, time, now, waited = dated
        if not waited:
            return self.timeline.add(reading, time, now)
        # Its wait at the broker says nothing of the sensor's pace, nor that the sensor still works.
        monitor = self.timeline.state.monitor
        cadence = monitor.cadence if monitor.live else None
        if fresh := self.timeline.add(reading, time, max(time, monitor.heard or time)):
            monitor.cadence = cadence
        return fresh

    def _is_calm(self, step: Step, first: Reading) -> bool:
        """Whether the reading that was counted last was an ordinary one of a sound sensor."""
        state, monitor = self.timeline.state, self.timeline.state.monitor
        return (
            (step.index, first.time) == (state.open, state.last_time)
            and step.raw
            and not (step.faulty or state.held or state.leap or state.devices.shares)
            and monitor.far_from_stuck()
            and "pm25" in first.values
            and ("humidity" in first.values or not monitor.humidity.count)
        )

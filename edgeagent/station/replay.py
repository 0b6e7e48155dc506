"""A station on the replay clock: each step with PM2.5 gets one forecast, as it closes."""

from typing import Self

import msgspec

from edgeagent.forecast.message import Forecast
from edgeagent.forecast.trainer import WeatherAt
from edgeagent.readings import STEP_SECONDS
from edgeagent.station.clocks.replay import ReplayClock
from edgeagent.station.series.state import read_state
from edgeagent.station.station import Station
from edgeagent.steps import Step


class ReplayStation(Station):
    clock_type, repeatable = ReplayClock, True

    def close_until(self, index: int, now: float) -> list[Forecast]:
        forecasts = []
        for step, prediction in self._closing(index):
            if "pm25" in step.counts:
                forecasts.append(self._builder.closed(step, prediction, now))
        return self._issue(forecasts)

    def repeat(self) -> list[Forecast]:
        memory = self.trainer.memory
        step = None if memory is None else self.timeline.steps.get(memory.ring.last)
        if step is None or "pm25" not in step.counts:
            return []
        state, issued = self.timeline.state, max(self.clock.now, (step.index + 1) * STEP_SECONDS)
        withdrawn = state.last_good is None and state.monitor.at_limit(self.clock.now)
        forecast = self._builder.closed(step, None, issued)
        if withdrawn:  # it must not come back as the last good one
            state.last_good = None
        return self._issue([forecast])

    def copy(self, weather: WeatherAt | None) -> Self:
        """A twin that can go on without changing this one. A calibration is not copied."""
        twin = type(self)(self.id, self.settings, read_state(self.state()), weather)
        steps = msgspec.msgpack.encode(list(self.timeline.steps.values()))
        for step in msgspec.msgpack.decode(steps, type=list[Step]):
            twin.timeline.keep(step)
        twin.trainer.memory = self.trainer.memory and self.trainer.memory.copy()
        return twin

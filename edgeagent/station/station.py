"""The core: readings and the time go in, forecasts come out. It opens nothing and reads no clock.

The daemon, the backtest, the import and the Python forecaster all drive this class, so a backtest shows what
the daemon would have published. `restore` brings back one that was saved.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import ClassVar, Literal

import msgspec

from edgeagent.forecast import checkpoint as checkpoints
from edgeagent.forecast.message import Forecast
from edgeagent.forecast.serving.predictor import Frozen
from edgeagent.forecast.settings import ModelName, Settings
from edgeagent.forecast.trainer import Prediction, Trainer, WeatherAt, member_names
from edgeagent.readings import format_time
from edgeagent.remarks import Remark, remark
from edgeagent.station.builder import ForecastBuilder
from edgeagent.station.clocks.clock import Clock
from edgeagent.station.gauge import Gauge
from edgeagent.station.sensed import Sensed
from edgeagent.station.series.health import CLOCK_BEHIND, DISAGREES, SMOKE, Health, Notice
from edgeagent.station.series.present import Present
from edgeagent.station.series.state import TimelineState
from edgeagent.station.summary import Summary
from edgeagent.steps import Step, step_of


class Station(Gauge, ABC):
    """One place with a PM2.5 sensor, or a room with CO₂ alone. Its subclasses say when it forecasts."""

    clock_type: ClassVar[type[Clock]]
    repeatable: ClassVar[bool] = False
    """Equal readings must give equal forecasts, so no stand-in may serve while it learns again."""

    def __init__(
        self,
        id: str,
        settings: Settings,
        state: TimelineState | None = None,
        weather: WeatherAt | None = None,
    ) -> None:
        super().__init__(id, settings, self.clock_type, state)
        self.trainer = Trainer(id, settings, weather)
        self.present = Present(self.timeline)
        self._builder = ForecastBuilder(id, settings, self.trainer, self.timeline, self.present)
        self.forecast: Forecast | None = None
        """The latest one."""
        self.to_relearn: Literal["models", "risk"] | None = None
        """What its checkpoint did not hold. Until that is learned again, an untrained one serves."""
        self.relearned = False

    @property
    def co2_only(self) -> bool:
        """Whether it measures CO₂, and has never had PM2.5."""
        values = self.timeline.state.last_values
        return "pm25" not in values and "co2" in values and self.trainer.memory is None

    def sensed(self) -> Sensed:
        step, memory = step_of(self.clock.present), self.trainer.memory
        values = self.present.values(step)
        if (co2 := self._co2()) is not None:
            values["co2"] = co2
        return Sensed(step, values, memory.ring if memory else None, self.co2_only)

    @abstractmethod
    def repeat(self) -> list[Forecast]:
        """Make the latest forecast again, from a history or a model that has just been put in place."""

    def due(self) -> float:
        """The wall clock's time at which `tick` may next have something to do."""
        return math.inf

    def tick(self, now: float) -> list[Forecast]:
        """The forecasts that have fallen due by the wall clock."""
        return []

    def hear_regional(self, highest: float) -> None:
        """A new weather forecast has come, in which the regional model's PM2.5 goes this high."""
        return

    def latest_pm25(self) -> float | None:
        """The latest reading, if it is of the present. Safe to ask from any thread."""
        return None

    def last_heard(self) -> float | None:
        """When that was taken, in Unix seconds. Safe to ask from any thread."""
        return None

    def health(self) -> Health:
        """As of the latest reading or tick."""
        own, now = self.timeline.state, self.clock.present
        if self.co2_only and not own.monitor.sends_errors():
            if self._co2() is None:
                return Health("stale", Remark("silent"), self.timeline.dropped())
            return Health("ok", None, self.timeline.dropped())
        state, reason, since = own.monitor.judge(now)
        warnings = [own.disagreement] if own.disagreement else []
        if apart := own.devices.problem():
            warnings.append(Notice.of(DISAGREES, own.devices.apart_since, apart))
        if state == "ok":
            warnings += own.monitor.warnings(now)
            if self.timeline.calibrator and (doubt := self.timeline.calibrator.warning()):
                warnings.append(doubt)
            if self.timeline.behind:
                behind = remark(CLOCK_BEHIND, until=format_time(self.timeline.protected_until))
                state, warnings = "stale", [Notice(CLOCK_BEHIND, behind), *warnings]
        elif state == "sensor_fault" and own.monitor.suggests_smoke(self.settings.threshold):
            warnings.append(Notice.of(SMOKE, since))
        elif cut_off := own.monitor.cut_off(now):
            warnings.append(cut_off)
        health = Health(state, reason, self.timeline.dropped(), format_time(since) if since else None)
        return health.warned(*warnings)

    def take_in_late_readings(self) -> None:
        """Show them to the models now. One that is `repeatable` leaves them until its next step closes."""
        if not self.repeatable:
            self.trainer.revise(self.timeline.take_revised())

    def summary(self) -> Summary:
        """A snapshot for people to look at."""
        self.take_in_late_readings()
        health = self.health()
        return self._builder.summary(health, self.forecast and self.forecast.given(health.sensor_state))

    def state(self) -> bytes:
        """The few facts that belong in one transaction with `take_steps`."""
        return msgspec.msgpack.encode(self.timeline.state)

    def checkpoint(self) -> bytes:
        """What has been learned. It is empty while some of that must be learned again.

        An earlier checkpoint restores to the same forecasts, unless the timeline has had `revisions` since.
        """
        memory = self.trainer.memory
        return b"" if memory is None or self.to_relearn else checkpoints.dump(memory, self.settings)

    @property
    def freezes(self) -> int:
        """Changes when a model is swapped in."""
        memory = self.trainer.memory
        return int(self.forecast is not None) if memory is None else memory.freezes + 1

    def runs(self, model: ModelName) -> bool:
        """Whether the model is the one that serves, or one of its members."""
        return model == self.settings.model.name or model in member_names(self.settings.model)

    def frozen(self, model: ModelName | None = None) -> Frozen:
        """The serving predictor, or a member that it `runs`. Raises NoModelError before any PM2.5."""
        frozen = self._builder.memory().frozen
        return frozen if model in (None, frozen.model) else frozen.only(str(model))

    def _co2(self) -> float | None:
        """The latest, unless it is older than the hour before the one now running."""
        timeline, running = self.timeline, step_of(self.clock.present)
        steps = (timeline.steps.get(running - back) for back in (0, 1))
        recent = any(step and "co2" in step.counts for step in steps)
        return timeline.state.last_values.get("co2") if recent else None

    def _closing(self, index: int) -> Iterator[tuple[Step, Prediction | None]]:
        """Close and learn the steps before `index`, and yield those that had readings."""
        while self.timeline.begin(index) < index:
            self.trainer.revise(self.timeline.take_revised())
            if (step := self.timeline.close(index)) is not None:
                yield step, self.trainer.close(step)
            self.timeline.settle()

    def _issue(self, forecasts: list[Forecast]) -> list[Forecast]:
        if forecasts:
            self.forecast = forecasts[-1]
        return forecasts

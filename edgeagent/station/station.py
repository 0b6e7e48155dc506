"""The core: readings and the time go in, forecasts come out. It opens nothing and reads no clock.

The daemon, the backtest, the import and the Python forecaster all drive this class, so a backtest shows what
the daemon would have published. `restore` brings back one that was saved.
"""

from collections.abc import Sequence
from typing import Literal

import msgspec

from edgeagent.forecast import checkpoint as checkpoints
from edgeagent.forecast.message import Forecast
from edgeagent.forecast.serving.predictor import Frozen
from edgeagent.forecast.settings import ModelName, Settings
from edgeagent.forecast.trainer import Trainer, WeatherAt, member_names
from edgeagent.places import Place
from edgeagent.readings import Reading, format_time
from edgeagent.station.builder import ForecastBuilder
from edgeagent.station.clocks.clock import ClockName, Waited
from edgeagent.station.clocks.live import LiveClock
from edgeagent.station.clocks.replay import ReplayClock
from edgeagent.station.series.health import CLOCK_BEHIND, DISAGREES, SMOKE, Health, Notice
from edgeagent.station.series.state import TimelineState
from edgeagent.station.series.timeline import Timeline
from edgeagent.station.summary import Summary
from edgeagent.steps import Step

_BEHIND = (
    "this machine's clock is behind the history, which runs until {}, and stored hours are not overwritten: "
    "set the clock, or delete the hours with a wrong date by `edgeagent remove STATION --from TIME`"
)
_SMOKE = "the air was bad on the way to that limit, or is bad nearby: take it for smoke"


class Station:
    """One place with a PM2.5 sensor."""

    def __init__(
        self,
        id: str,
        settings: Settings,
        clock: ClockName,
        state: TimelineState | None = None,
        weather: WeatherAt | None = None,
    ) -> None:
        kind = LiveClock if clock == "live" else ReplayClock
        self.id, self.settings = id, settings
        self.timeline = Timeline(
            state or TimelineState(), settings.correct, calibrated=bool(settings.reference)
        )
        self.trainer = Trainer(id, settings, weather)
        self._builder = ForecastBuilder(id, settings, self.trainer, self.timeline)
        self.clock = kind(self.timeline, self.trainer, self._builder)
        self.to_relearn: Literal["models", "risk"] | None = None
        """What its checkpoint did not hold. Until that is learned again, a new station's stands in."""
        self.relearned = False

    @property
    def forecast(self) -> Forecast | None:
        """The latest one."""
        return self.clock.latest

    @property
    def place(self) -> Place:
        """Safe to ask from any thread."""
        return self.settings.place.completed(self.timeline.state.place)

    @property
    def co2(self) -> float | None:
        """The latest CO₂, unless it is older than the hour before the one now running."""
        timeline = self.timeline
        steps = (timeline.steps.get((timeline.open or 0) - back) for back in (0, 1))
        recent = any(step and "co2" in step.counts for step in steps)
        return timeline.state.last_values.get("co2") if recent else None

    def add(self, reading: Reading, arrived: float, waited: Waited = None) -> Sequence[Forecast]:
        """Take a reading, and return the forecasts of the steps that this closes."""
        return self.clock.add(reading, arrived, waited)

    def tick(self, now: float) -> Sequence[Forecast]:
        """On the live clock, return the forecasts that have fallen due."""
        return self.clock.tick(now)

    def finish(self) -> Sequence[Forecast]:
        """On the replay clock, close the open step, as the end of a file does."""
        return self.clock.finish()

    def health(self) -> Health:
        """As of the latest reading or tick."""
        own, now = self.timeline.state, self.clock.present
        state, reason, since = own.monitor.judge(now)
        warnings = [own.disagreement] if own.disagreement else []
        if sentence := own.devices.sentence():
            warnings.append(Notice.of(DISAGREES, sentence, own.devices.apart_since))
        if state == "ok":
            warnings += own.monitor.warnings(now)
            if self.timeline.calibrator and (doubt := self.timeline.calibrator.warning()):
                warnings.append(doubt)
            if self.timeline.behind:
                text = _BEHIND.format(format_time(self.timeline.protected_until))
                state, warnings = "stale", [Notice(CLOCK_BEHIND, text), *warnings]
        elif state == "sensor_fault" and own.monitor.suggests_smoke(self.settings.threshold):
            warnings.append(Notice.of(SMOKE, _SMOKE, since))
        elif cut_off := own.monitor.cut_off(now):
            warnings.append(cut_off)
        return Health(state, reason, self.timeline.dropped(), format_time(since) if since else None).warned(
            *warnings
        )

    def surround(self, index: int, neighbours: dict[str, float], reference: float | None) -> None:
        """Take what other stations measured in a step."""
        self.timeline.surround(index, neighbours, reference)

    def take_in_late_readings(self) -> None:
        """Show them to the models now. A replay's forecasts must not depend on when that is asked for."""
        if not self.clock.repeatable:
            self.trainer.revise(self.timeline.take_revised())

    def summary(self) -> Summary:
        """A snapshot for people to look at."""
        self.take_in_late_readings()
        health = self.health()
        return self._builder.summary(health, self.forecast and self.forecast.given(health.sensor_state))

    def take_steps(self) -> list[Step]:
        """The steps changed since the last call. They may change again, so encode them at once."""
        return self.timeline.take_changed()

    def state(self) -> bytes:
        """The few facts that belong in one transaction with `take_steps`."""
        return msgspec.msgpack.encode(self.timeline.state)

    def checkpoint(self) -> bytes:
        """What has been learned, or nothing while that is not whole.

        An earlier one restores to the same forecasts, but for the timeline's `revisions` since.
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
        """The serving predictor, or a member that it `runs`. Raises LookupError before any PM2.5."""
        frozen = self._builder.memory().frozen
        return frozen if model in (None, frozen.model) else frozen.only(str(model))

"""What the live and the replay clock share: a clock gives each reading its time, and closes the steps."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import ClassVar, Literal

from edgeagent.forecast.message import Forecast
from edgeagent.forecast.trainer import Prediction, Trainer
from edgeagent.readings import Reading
from edgeagent.station.builder import ForecastBuilder
from edgeagent.station.series.timeline import Timeline
from edgeagent.steps import Step, step_of

ClockName = Literal["live", "replay"]
Waited = Literal["retained", "queued"] | None
"""How a message came to wait at the broker for an unknown time, if it did."""


class Clock(ABC):
    """Times are Unix seconds. Each method returns the forecasts that it gives rise to, oldest first."""

    repeatable: ClassVar[bool]
    """Equal readings must give equal forecasts, whenever the station is looked at."""

    def __init__(self, timeline: Timeline, trainer: Trainer, builder: ForecastBuilder) -> None:
        self._timeline, self._trainer, self._builder = timeline, trainer, builder
        self.now = timeline.state.last_time or 0.0
        self.latest: Forecast | None = None

    @abstractmethod
    def add(self, reading: Reading, arrived: float, waited: Waited) -> list[Forecast]: ...

    @abstractmethod
    def repeat(self) -> list[Forecast]:
        """Make the latest forecast again, from a history or a model that has just been put in place."""

    @abstractmethod
    def _close_until(self, index: int) -> list[Forecast]: ...

    def start(self, now: float) -> None:  # noqa: B027
        """The wall clock's time, before stored steps are recalled."""

    def tick(self, now: float) -> list[Forecast]:
        """The wall clock has moved."""
        return []

    def displaced(self, now: float) -> bool:
        """Whether the wall clock has stepped so far that the station must be restored at `now`."""
        return False

    def finish(self) -> list[Forecast]:
        """Close the open step, as the end of a file does."""
        return []

    def offline(self, now: float, device: tuple[str, str]) -> None:
        self._timeline.release(self.now, device)

    @property
    def present(self) -> float:
        """The time at which the sensor is judged."""
        return self.now + self._timeline.state.overtaken

    def refuse(self, cause: str) -> None:
        """Count a message or a reading that is of no use as a whole."""
        self._timeline.refuse(cause, self.present)

    def _take(self, reading: Reading, time: float, sent: float | None = None) -> tuple[list[Forecast], bool]:
        """Count a reading at `time`, after closing the steps before `now`. True if it brought PM2.5."""
        timeline, index = self._timeline, step_of(self.now)
        timeline.note_flaws(reading, self.now)
        if timeline.open is None and "pm25" not in reading.values:
            return [], False
        forecasts = self._close_until(index) if index > timeline.begin(index) else []
        return forecasts, timeline.add(reading, time, sent or self.now)

    def _closing(self, index: int) -> Iterator[tuple[Step, Prediction | None]]:
        """Close and learn the steps before `index`, and yield those that had readings."""
        timeline = self._timeline
        while timeline.begin(index) < index:
            self._trainer.revise(timeline.take_revised())
            if (step := timeline.close(index)) is not None:
                yield step, self._trainer.close(step)
            timeline.settle()

    def _issue(self, forecasts: list[Forecast]) -> list[Forecast]:
        if forecasts:
            self.latest = forecasts[-1]
        return forecasts

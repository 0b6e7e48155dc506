"""What the live and the replay clock share: a clock says when each reading counts, or refuses it."""

from abc import ABC, abstractmethod
from typing import Literal, NamedTuple

from edgeagent.readings import Reading
from edgeagent.station.series.timeline import Timeline

ClockName = Literal["live", "replay"]
Waited = Literal["retained", "queued"] | None
"""How a message came to wait at the broker for an unknown time, if it did."""


class Dated(NamedTuple):
    """A reading that is to be counted. Times are Unix seconds."""

    reading: Reading
    time: float
    """When it was measured."""
    now: float
    """The clock's time by then. The steps before this close first."""
    waited: bool = False


class Clock(ABC):
    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self.now = timeline.state.last_time or 0.0

    @abstractmethod
    def date(self, reading: Reading, arrived: float, waited: Waited) -> list[Dated]:
        """The readings that count now, in order. One may be refused, or wait for the next to confirm it."""

    @staticmethod
    @abstractmethod
    def can_date(reading: Reading, arrived: float) -> bool:
        """Whether a reading would count though it has waited at the broker."""

    def leftover(self) -> list[Dated]:
        """A reading that still waits for the next, when no more will come."""
        return []

    def start(self, now: float) -> None:
        """The wall clock's time, before stored steps are recalled."""

    def displaced(self, now: float) -> bool:
        """Whether the wall clock has stepped so far that the station must be restored at `now`."""
        return False

    def offline(self, now: float, device: tuple[str, str]) -> None:
        self._timeline.release(self.now, device)

    @property
    def present(self) -> float:
        """The time at which the sensor is judged."""
        return self.now + self._timeline.state.overtaken

    def refuse(self, cause: str, arrived: float) -> None:
        """Count a message or a reading that is of no use as a whole."""
        self._timeline.refuse(cause, self.present)

"""What the status server may ask of the daemon.

Every method is called on the server's threads. None may touch a `Station`, or hold a lock
that the daemon's loop needs for longer than a copy takes.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

import msgspec
import numpy as np
from numpy.typing import NDArray

from edgeagent.advice.outlook import Outlook
from edgeagent.advice.ventilation import Ventilation
from edgeagent.forecast.bands import Scale
from edgeagent.forecast.message import Forecast, Status
from edgeagent.places import Place
from edgeagent.station.clocks.clock import ClockName
from edgeagent.station.series.health import Health
from edgeagent.station.summary import Summary
from edgeagent.store.hours import Hour

_URGENCY = {"sensor_fault": 0, "stale": 1, "ok": 2}


class Latest(NamedTuple):
    """What a station last published."""

    station: str
    health: Health
    forecast: Forecast | None
    outlook: Outlook | None = None
    ventilation: Ventilation | None = None

    @property
    def status(self) -> Status:
        """The sensor's fault, or else the forecast's status."""
        if self.health.state != "ok":
            return self.health.state
        if self.forecast:
            return self.forecast.status
        return "ok" if self.ventilation else "warming_up"  # a room with CO₂ alone awaits no forecast

    def urgency(self) -> tuple[int, float, str]:
        """A sort key that puts faults first, then the highest peaks."""
        peak = self.forecast and self.forecast.peak
        return _URGENCY[self.health.state], -peak.pm25 if peak else math.inf, self.station


class Snapshot(NamedTuple):
    """A station and its advice at one moment."""

    summary: Summary
    outlook: Outlook | None
    ventilation: Ventilation | None = None

    @property
    def latest(self) -> Latest:
        summary = self.summary
        return Latest(summary.station, summary.health, summary.forecast, self.outlook, self.ventilation)


class History(NamedTuple):
    """Stored steps, oldest first, with PM2.5 as the forecasts use it."""

    times: NDArray[np.int64]
    """The start of each, in Unix seconds."""
    values: NDArray[np.float32]
    """[step, quantity], in the order of `QUANTITIES`. NaN where there is none."""


class Vitals(msgspec.Struct, frozen=True, kw_only=True):
    """The agent as a whole. Counts run from its start."""

    id: str
    clock: ClockName
    connected: bool
    """Whether it is subscribed at the broker."""
    problem: str | None
    """Why it cannot do its work now, as a sentence for the owner: no broker, a full disk, a stuck loop."""
    problem_station: str | None = None
    """The station whose topic the problem names. It is for `Visible`, and is never sent."""
    starting: bool = False
    """Its stations are still being restored."""
    messages: int
    readings: int
    forecasts: int
    dropped: dict[str, int]
    """Messages that reached no station, by a cause from a small fixed set."""


class Source(Protocol):
    """The daemon, as the server sees it."""

    def vitals(self) -> Vitals:
        """Answers at once, also while the loop is stuck."""

    def ids(self) -> Sequence[str]:
        """Every station's. Answers at once."""

    def latest(self) -> Sequence[Latest]:
        """Every station, in any order. Answers at once."""

    def shown_name(self, station: str) -> str:
        """What people call the station with this id. Answers at once."""

    def reading(self, station: str) -> float | None:
        """The latest PM2.5, which may be newer than the forecast. None on replay. Answers at once."""

    def heard(self, station: str) -> float | None:
        """When PM2.5 was last taken, in Unix seconds. None on replay. Answers at once."""

    def place(self, station: str) -> Place:
        """Answers at once."""

    def placed_by_owner(self, station: str) -> bool:
        """Whether its position is from the settings, and not only its device's. Answers at once."""

    def hours(self, station: str, since: int, until: int) -> Iterable[Hour]:
        """As `history`, with all that a file needs to be read back."""

    def rating(self) -> tuple[float, Scale]:
        """The threshold and the index that the owner has set for all stations."""

    def history(self, station: str, since: int, until: int) -> History:
        """The steps from one index up to another. Waits for the loop, as `snapshot` does."""

    def snapshot(self, station: str) -> Snapshot | None:
        """None for an unknown station. May wait briefly for the loop, then raises TimeoutError."""

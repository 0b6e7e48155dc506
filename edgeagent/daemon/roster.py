"""The one owner of the stations that the daemon serves, and of the work that waits for each."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from edgeagent.advice.ventilation import Ventilation
from edgeagent.station.restore import Relearning
from edgeagent.station.sensed import Sensed
from edgeagent.station.series.health import Health
from edgeagent.station.station import Station


@dataclass(slots=True)
class Checkpointed:
    """How a station stood at its last checkpoint, and how many steps have closed since."""

    at: float = 0.0
    revisions: int = 0
    freezes: int = 0
    steps_since: int = 0


@dataclass(slots=True)
class Served:
    """A station, and all that the daemon remembers of it. Times that end in `at` are monotonic."""

    station: Station
    heard: int = 0
    """How often PM2.5 has come for it."""
    received: float | None = None
    """When PM2.5 last came, by the wall clock."""
    due: float = -math.inf
    """When it is next to see the wall clock."""
    batch_began_at: float = -math.inf
    batch_ends_at: float = -math.inf
    """Until then, more of the readings that its device has stored may come."""
    saved_span: int | None = None
    """The span of time of the last reading that hastened a save."""
    checkpointed: Checkpointed = field(default_factory=Checkpointed)
    health: Health | None = None
    """As last published."""
    health_at: float = 0.0
    saved_ventilation: Ventilation | None = None
    filed: int | None = None
    """Its `freezes` when its model file was written. None while it has no file."""


class Roster(Mapping[str, Served]):
    """By id. Each queue holds ids of served stations only, so none can grow past their number."""

    def __init__(self) -> None:
        self._served: dict[str, Served] = {}
        self.unsaved: set[str] = set()
        self.unsaved_since = 0.0
        self.briefly_saved: set[str] = set()
        """Only their running hour is saved of their latest changes."""
        self.doubted: set[str] = set()
        """Their health may have changed."""
        self.stirred: set[str] = set()
        """They may be due sooner."""
        self.to_tick: dict[str, None] = {}
        self.to_checkpoint: dict[str, None] = {}
        self.to_refit: dict[str, None] = {}
        self.to_file: dict[str, bool] = {}
        """True where the model is known to have changed."""
        self.to_announce: dict[str, bool] = {}
        """Their retained messages are to be sent again. True where the forecast is too."""
        self.to_relearn: dict[str, Relearning | None] = {}
        """Only the first is under way."""

    def __getitem__(self, id: str) -> Served:
        return self._served[id]

    def __contains__(self, id: object) -> bool:
        return id in self._served

    def __iter__(self) -> Iterator[str]:
        return iter(self._served)

    def __len__(self) -> int:
        return len(self._served)

    def everyone(self) -> list[Served]:
        """Safe to ask from any thread."""
        return list(self._served.values())

    def sense(self, id: str) -> Sensed:
        served = self._served.get(id)
        return served.station.sensed() if served else Sensed()

    def put(self, station: Station) -> Served:
        """Add a station, or put it in place of the one with its id."""
        served = self._served.setdefault(station.id, Served(station))
        served.station, served.due, served.checkpointed = station, -math.inf, Checkpointed()
        self.to_checkpoint.pop(station.id, None)
        self.to_relearn.pop(station.id, None)
        self.stirred.add(station.id)
        return served

    def touch(self, id: str, now: float) -> None:
        """A station has changed. Have it saved, and its health looked at."""
        if not self.unsaved:
            self.unsaved_since = now
        self.unsaved.add(id)
        self.doubted.add(id)
        self.stirred.add(id)

    def cancel(self, id: str) -> None:
        """Drop all the work that waits for a station."""
        for ids in (self.unsaved, self.briefly_saved, self.doubted, self.stirred):
            ids.discard(id)
        for queue in (
            self.to_tick,
            self.to_checkpoint,
            self.to_refit,
            self.to_file,
            self.to_announce,
            self.to_relearn,
        ):
            queue.pop(id, None)

    def remove(self, id: str) -> None:
        self.cancel(id)
        self._served.pop(id, None)

"""Keeps the weather in the store, gives each station its view, and accounts for what went wrong."""

import logging
import time
from collections import Counter, deque
from collections.abc import Iterable

import numpy as np

from edgeagent.daemon.roster import Roster
from edgeagent.daemon.saving.saver import SAVE_SECONDS, SOON_SECONDS, Saver
from edgeagent.places import Position
from edgeagent.readings import STEP_SECONDS
from edgeagent.sources.weather.issue import WEATHER, Issue, first_origin, merged
from edgeagent.sources.weather.settings import Locality
from edgeagent.sources.weather.view import Viewer, WeatherView
from edgeagent.station.station import Station
from edgeagent.steps import step_of
from edgeagent.store import weather as stored
from edgeagent.store.writer import Writer

_REMINDER_SECONDS = 3600.0
_ISSUES_BETWEEN_TRIMS = 24
_MAX_HELD = 4000

_log = logging.getLogger(__name__)


class Shelf:
    """No issue stays in memory, and stations that see the same ones share one viewer."""

    _save_seconds = SOON_SECONDS

    def __init__(self, store: Writer, roster: Roster, saver: Saver, dropped: Counter[str]) -> None:
        self._store, self._roster, self._saver = store, roster, saver
        self._viewers: dict[tuple[str, ...], Viewer] = {}
        self._reminders: dict[str, float] = {}
        self._held: deque[tuple[str, Issue]] = deque(maxlen=_MAX_HELD)
        self.places = stored.places(store)
        self.owners: Counter[str] = Counter()
        """Whose issues are stored, and how many this run has added."""
        self._dropped = dropped

    def take_stock(self) -> None:
        """Call once the store's renames or imports are saved, and before any station is restored."""
        self._viewers.clear()
        self.places = stored.places(self._store) if self._store.saved else self.places
        self.owners = Counter(dict.fromkeys(self._store.weather_owners(), 0))

    def view(self, id: str, origin: int) -> WeatherView | None:
        whose = tuple(owner for owner in stored.owners(id, self.places) if owner in self.owners)
        if not whose:
            return None
        if whose not in self._viewers:
            self._viewers[whose] = stored.viewer(self._store, whose)
        return self._viewers[whose].at(origin, self._known_until(origin))

    def move(self, places: dict[str, Locality]) -> None:
        """Have the stations see what is fetched for these places."""
        self.places = places
        stored.put_places(self._store, places)

    def serves(self, id: str) -> bool:
        return id in self._roster

    def hold(self, id: str, issue: Issue) -> None:
        """Keep weather in memory for a station that does not exist, since its first reading may follow."""
        if len(self._held) == self._held.maxlen:
            self.complain("station_limit", id, "too much weather waits for stations that send no PM2.5")
        self._held.append((id, issue))

    def welcome(self, id: str, position: Position | None) -> None:
        """Give a station the weather that has waited for it, and that which is fetched for its place."""
        if own := [issue for owner, issue in self._held if owner == id]:
            self._held = deque((held for held in self._held if held[0] != id), _MAX_HELD)
            self.add(id, own)
        if (
            position
            and id not in self.places
            and (near := Locality.around(*position).nearby(self.places.values()))
        ):
            self.move(self.places | {id: near})

    def stations_of(self, owner: str) -> list[Station]:
        return [one.station for id, one in self._roster.items() if owner in stored.owners(id, self.places)]

    def add(self, owner: str, issues: Iterable[Issue]) -> bool:
        """Returns whether any of it was new."""
        changed = False
        for issue in issues:
            if not stored.add(self._store, owner, self._to_store(owner, issue)):
                continue
            if self.owners[owner] % _ISSUES_BETWEEN_TRIMS == 0:
                self._store.trim_weather(owner)
            self.owners[owner] += 1
            for whose, viewer in self._viewers.items():
                if owner in whose:
                    viewer.notice(issue)
            if "pm25" in issue.quantities:
                self._pass_on(owner, issue)
            self._saver.note_other(self._save_seconds)
            changed = True
        return changed

    def complain(self, cause: str, owner: str, text: str) -> None:
        """Count a fault, also in the health of the owner's stations. Each cause is logged once an hour."""
        cause = f"weather_{cause}"
        self._dropped[cause] += 1
        for station in self.stations_of(owner):
            station.timeline.drop(cause)
            self._roster.touch(station.id, time.time())
        if time.monotonic() >= self._reminders.get(cause, 0):
            self._reminders[cause] = time.monotonic() + _REMINDER_SECONDS
            _log.warning("%s (%s, %d so far)", text, cause, self._dropped[cause])

    def _pass_on(self, owner: str, issue: Issue) -> None:
        """Tell the stations of a regional model's forecast, if it should not wait for their next step."""

    def _known_until(self, origin: int) -> float | None:
        """Until when a forecast from this step sees the weather, if that is not the step's close."""
        return None

    def _to_store(self, owner: str, issue: Issue) -> Issue:
        return issue


class LiveShelf(Shelf):
    """Weather comes as time passes, and perhaps every few minutes."""

    _save_seconds = SAVE_SECONDS

    def _pass_on(self, owner: str, issue: Issue) -> None:
        highest = np.nanmax(issue.values[list(WEATHER).index("pm25")]).item()
        for station in self.stations_of(owner):
            station.hear_regional(highest)
            self._roster.stirred.add(station.id)

    def _known_until(self, origin: int) -> float | None:
        """The forecast that is now current also has what has come since the close."""
        now = time.time()
        return now + 1 if origin == step_of(now) - 1 else None

    def _to_store(self, owner: str, issue: Issue) -> Issue:
        """Make one of all that were issued in one step, since its close sees only their sum."""
        start = first_origin(issue.issued) * STEP_SECONDS
        for earlier in self._store.weather(owner, start, issue.issued - 1)[::-1]:
            self._store.remove_weather(owner, earlier.issued)
            issue = merged(earlier, issue)
        return issue

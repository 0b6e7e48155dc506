"""Fetches the weather for the stations' places, and the past weather for their histories."""

import logging
import math
import time
from collections.abc import Callable
from functools import cache

from edgeagent.config.schema import Config
from edgeagent.daemon.saving.saver import Saver
from edgeagent.daemon.stations import Stations
from edgeagent.daemon.weather.shelf import Shelf
from edgeagent.errors import EdgeagentError
from edgeagent.sources.weather.credits import CREDITS
from edgeagent.sources.weather.fetching import Fetcher, Outcome, status_of
from edgeagent.sources.weather.settings import Locality
from edgeagent.steps import step_of
from edgeagent.store import weather as stored
from edgeagent.store.sqlite.erasing import CALLS_FACT
from edgeagent.store.writer import Writer

_FIRST_CALL_SECONDS = 2.0
_GAP_SECONDS = 60.0
_LEAST_GAP_STEPS, _ARCHIVE_STEPS = 48, 365 * 24

_log = logging.getLogger(__name__)


def _then(failure: Outcome) -> str:
    """What follows a call that failed."""
    if failure.archive and status_of(failure.result) == 403:
        return "With a key, the archive needs the Professional plan. The forecast does not depend on it"
    return "Check the token, and restart" if failure.locks_out else "Trying again later"


class WeatherCalls:
    """Does nothing unless a source is set."""

    def __init__(self, store: Writer, shelf: Shelf, stations: Stations, saver: Saver) -> None:
        self._store, self._shelf, self._stations, self._saver = store, shelf, stations, saver
        self._fetcher: Fetcher | None = None
        self._source = ""
        self._failing: set[tuple[Locality | None, bool]] = set()
        self._gaps_sought = -math.inf

    def start(self, config: Config) -> None:
        """Fetch for these settings and places from now on."""
        if (source := config.weather.source) is None:
            return
        places: list[Locality | None] = [None]
        if source != "home-assistant":
            self._shelf.move(self._shared_places(config))
            places = list(self._shelf.places.values())
        self._fetcher = Fetcher(config.weather, places, self._store.fact(CALLS_FACT))
        self._source = source
        _log.info("fetching the weather: %s", CREDITS.get(source, "from Home Assistant"))

    def retry(self) -> None:
        """The source is known to be back."""
        if self._fetcher:
            self._fetcher.retry()

    def await_first(self, pause: Callable[[], None]) -> None:
        """Give the first call a moment, so that the first forecasts have its weather."""
        deadline = time.monotonic() + _FIRST_CALL_SECONDS
        self.tend()
        while self._fetcher and self._fetcher.calling and time.monotonic() < deadline:
            pause()
        self.tend()

    def tend(self) -> float:
        """A chore of the loop."""
        elapsed = time.monotonic()
        if self._fetcher is None:
            return math.inf
        if outcome := self._fetcher.tend(time.time()):
            self._store.put_fact(CALLS_FACT, self._fetcher.saved())
            self._take(outcome)
        if self._source == "open-meteo" and elapsed - self._gaps_sought >= _GAP_SECONDS:
            self._gaps_sought = elapsed
            for place, gap in self._gaps().items():
                self._fetcher.fill(place, *gap)
        return self._fetcher.idle_seconds(time.time())

    def _shared_places(self, config: Config) -> dict[str, Locality]:
        """Each station's place, or one nearby. Those that have past weather come first, and so stay."""
        shared, places = dict.fromkeys(self._shelf.places.values()), {}
        for id, own in config.weather_places().items():
            if not id or (self._stations.devices.serves(id) and not self._stations.devices.ignored(id)):
                places[id] = own.nearby(shared) or own
                shared[places[id]] = None
        return places

    def _gaps(self) -> dict[Locality, tuple[int, int]]:
        """The steps of the last year for which a place's stations have history, and no weather."""
        now, first_weather = time.time(), cache(self._store.first_weather)
        gaps: dict[Locality, tuple[int, int]] = {}
        for id in self._stations.roster:
            place = stored.place_of(id, self._shelf.places)
            start = self._store.first_step(id, step_of(now) - _ARCHIVE_STEPS)
            end = step_of(min(first_weather(owner) or now for owner in stored.owners(id, self._shelf.places)))
            if place and start and end - start >= _LEAST_GAP_STEPS:
                gaps[place] = min(gaps.get(place, (start, end)), (start, end))
        return gaps

    def _take(self, outcome: Outcome) -> None:
        place, archive, result = outcome
        owner, what = stored.owner_at(place), f"the {'past ' * archive}weather from {self._source}"
        if isinstance(result, EdgeagentError):
            self._failing.add((place, archive))
            self._shelf.complain("unavailable", owner, f"cannot fetch {what}: {result}. {_then(outcome)}")
            return
        if isinstance(result, BaseException):
            raise result
        if (place, archive) in self._failing:
            self._failing.remove((place, archive))
            _log.info("%s has come again", what)
        self._saver.within()
        if self._shelf.add(owner, result.issues) and archive:
            for station in self._shelf.stations_of(owner):
                self._stations.learn_again(station.id, "now that it has the past weather")
        if result.flaws:
            self._shelf.complain("partial", owner, f"{what} is incomplete: {', '.join(result.flaws)}")

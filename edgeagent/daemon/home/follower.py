"""The loop's side of Home Assistant's API. It never waits for a call."""

import logging
import math
import time

import msgspec
from msgspec.structs import replace

from edgeagent.config.schema import Config
from edgeagent.daemon.calls import Calls
from edgeagent.daemon.home.backfill import Backfill
from edgeagent.daemon.home.readings import EntityReadings
from edgeagent.daemon.intake import Intake
from edgeagent.daemon.process.logs import Trouble
from edgeagent.daemon.publishing.publisher import Publisher
from edgeagent.daemon.stations import Stations
from edgeagent.daemon.weather.calls import WeatherCalls
from edgeagent.sources.home_assistant.client import Client
from edgeagent.sources.home_assistant.poller import Home, Poller, States
from edgeagent.store.writer import Writer
from edgeagent.words.language import first_known

_FACT = "home"
_GONE_SECONDS = 300.0
"""Longer than a restart of Home Assistant takes."""

_log = logging.getLogger(__name__)


class Follower:
    def __init__(
        self,
        config: Config,
        store: Writer,
        intake: Intake,
        stations: Stations,
        publisher: Publisher,
        weather: WeatherCalls,
        calls: Calls,
        *,
        with_sensors: bool,
    ) -> None:
        """Starts asking at once. Until the answer comes, the place, zone and language are the last run's."""
        own = config.home_assistant
        assert own.url and own.token
        client = Client(own.url, own.token)
        self._config, self._publisher, self._weather = config, publisher, weather
        self._store, self._home = store, msgspec.json.decode(store.fact(_FACT) or "{}", type=Home)
        self._settle(self._home)
        self._entities = EntityReadings(store, intake, stations)
        self._backfill = Backfill(client, store, stations)
        self._taken: States | None = None
        self._taken_at = 0.0
        self._trouble = Trouble(_log, "Home Assistant answers now")
        self._poller = Poller(client, sensors=with_sensors, wake=calls.wake)
        self._poller.start()

    def close(self) -> None:
        self._poller.close()

    def tend(self) -> float:
        """A chore of the loop."""
        poller, now, elapsed = self._poller, time.time(), time.monotonic()
        if failure := poller.failure:
            fix = "Check its token, and restart" if failure.refused else "It is asked again"
            self._trouble.report(f"cannot read from Home Assistant: {failure}. {fix}")
        elif self._trouble.text:
            self._trouble.clear()
            if self._config.weather.source == "home-assistant":
                self._weather.retry()
        if poller.home and poller.home != self._home:
            self._home = poller.home
            self._store.put_fact(_FACT, msgspec.json.encode(poller.home).decode())
            self._settle(poller.home)
        if (snapshot := poller.snapshot) and snapshot is not self._taken:
            self._taken, self._taken_at = snapshot, elapsed
            self._entities.take(snapshot, now, elapsed)
        elif elapsed - self._taken_at > _GONE_SECONDS:
            self._entities.release_all(now)
        self._backfill.tend(self._entities.sensors, now, elapsed)
        return 0.0 if self._backfill.fetching else math.inf

    def _settle(self, home: Home) -> None:
        """Take from Home Assistant what the settings leave open."""
        needed = self._config.weather.source in ("open-meteo", "met-norway")
        if needed and self._config.latitude is None and None not in (home.latitude, home.longitude):
            _log.info("the place is Home Assistant's")
            self._weather.start(replace(self._config, latitude=home.latitude, longitude=home.longitude))
        if home.language and not self._config.language:
            self._publisher.use_language(first_known([home.language]) or "en")
        if home.time_zone and not self._config.timezone:
            try:
                self._publisher.use_timezone(home.time_zone)
                _log.info("the time zone is Home Assistant's, %s", home.time_zone)
            except ValueError as error:
                _log.warning("cannot use Home Assistant's time zone %.100r: %s", home.time_zone, error)

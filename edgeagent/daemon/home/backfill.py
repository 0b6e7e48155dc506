"""Starts each young station from the recorder's history, one station at a time."""

import logging
from collections.abc import Mapping
from concurrent.futures import Future
from functools import partial

from edgeagent.daemon.home.recorder import USUAL_DAYS, read_history
from edgeagent.daemon.process.logs import Trouble
from edgeagent.daemon.stations import Stations
from edgeagent.sources.home_assistant.client import Client
from edgeagent.sources.home_assistant.sensors import Sensor
from edgeagent.sources.http import CallError
from edgeagent.steps import Step
from edgeagent.store.importing import Addition
from edgeagent.store.writer import Writer
from edgeagent.threads import in_background

_YOUNG_STEPS = 24 * USUAL_DAYS
_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 5.0, 6 * 3600.0

_log = logging.getLogger(__name__)


class Backfill:
    """Each station is seen to once in a run. A stored hour is never replaced."""

    def __init__(self, client: Client, store: Writer, stations: Stations) -> None:
        self._client, self._store, self._stations = client, store, stations
        self._done: set[str] = set()
        self._retries: dict[str, tuple[float, float]] = {}
        """When a station is next tried, and how long that wait is."""
        self.fetching: tuple[str, Future[list[Step]]] | None = None
        self._trouble = Trouble(_log, "the recorder's history can be read again")

    def tend(self, sensors: Mapping[str, Sensor], now: float, elapsed: float) -> None:
        if self.fetching and self.fetching[1].done():
            fetched, self.fetching = self.fetching, None
            self._finish(*fetched, now, elapsed)
        for id in sensors.keys() - self._done:
            if self._store.count_steps(id, _YOUNG_STEPS) >= _YOUNG_STEPS:
                self._done.add(id)
            elif not self.fetching and elapsed >= self._retries.get(id, (0, 0))[0]:
                fetch = partial(read_history, self._client, sensors[id], now)
                self.fetching = id, in_background("recorder", fetch)

    def _finish(self, id: str, result: Future[list[Step]], now: float, elapsed: float) -> None:
        _, waited = self._retries.pop(id, (0, 0))
        if isinstance(error := result.exception(), CallError):
            self._trouble.report(f"cannot read the recorder's history: {error}. Asking again later")
            wait = min(max(2 * waited, _FIRST_RETRY_SECONDS), _LAST_RETRY_SECONDS)
            self._retries[id] = elapsed + wait, wait
            return
        self._done.add(id)
        self._trouble.clear()
        if id not in self._stations.roster:
            return
        if added := self._stations.add_history(Addition(id, result.result()), now).added:
            _log.info("station %s: added %d hours from Home Assistant's recorder", id, added)

"""Shows the wall clock to every station once a second, a batch at a time."""

import time
from collections import deque
from collections.abc import Callable, Iterable
from typing import TypeVar

from edgeagent.bugs import Bugs
from edgeagent.daemon.intake import Intake
from edgeagent.daemon.stations import Stations
from edgeagent.forecast.serving.runtime import BATCH, Runtime
from edgeagent.steps import step_of

_Result = TypeVar("_Result")


class Ticker:
    def __init__(self, stations: Stations, intake: Intake, runtime: Runtime, bugs: Bugs) -> None:
        self._stations, self._intake, self._runtime, self._bugs = stations, intake, runtime, bugs
        self.waiting: deque[str] = deque()
        """The stations that this round has yet to reach."""
        self._began = 0.0, 0.0

    def tick(self, deadline: float, unread_since: float) -> None:
        """Work until a monotonic time. No hour closes while messages that arrived in it are unread."""
        now, elapsed = time.time(), time.monotonic()
        last, since = self._began
        due = abs(now - last) >= 1 or elapsed - since >= 1 or step_of(now) > step_of(last)
        if due and not self.waiting:
            self._began = now, elapsed
            self.waiting.extend(self._stations.served)
        while self.waiting and time.monotonic() < deadline:
            batch = dict.fromkeys(self.waiting.popleft() for _ in range(min(BATCH, len(self.waiting))))
            ids = (id for id in batch if id in self._stations.served)
            ready = [id for id in ids if not self._intake.awaits_batch(id, elapsed)]
            self._tick_together(ready, now, min(now, unread_since))

    def _tick_together(self, ids: list[str], now: float, reached: float) -> None:
        stations = self._stations
        queries = self._each(ids, lambda id: stations.prepare(id, now, reached))
        with self._bugs.contained("a batch of forecasts"):  # if it fails, each is served alone
            self._runtime.serve_together(filter(None, queries.values()))
        forecasts = self._each(queries, lambda id: stations.tick(id, now, reached))
        self._each(filter(forecasts.get, forecasts), lambda id: stations.issue(id, forecasts[id], now))

    def _each(self, ids: Iterable[str], work: Callable[[str], _Result]) -> dict[str, _Result]:
        """The results of the stations that met no bug."""
        results = {}
        for id in ids:
            try:
                results[id] = work(id)
            except Exception as error:
                self._bugs.report(error, f"station {id}")
        return results

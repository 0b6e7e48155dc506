"""The daemon as the status server sees it, from its own threads."""

import math
import time
from array import array
from collections import deque
from collections.abc import Callable, Generator, Iterator, Mapping
from concurrent.futures import Future
from itertools import chain
from typing import Any, TypeVar

import numpy as np

from edgeagent.bugs import Bugs
from edgeagent.config.schema import Config
from edgeagent.daemon.intake import Intake
from edgeagent.daemon.publishing.publisher import Publisher
from edgeagent.daemon.publishing.session import Session
from edgeagent.daemon.saving.saver import Saver
from edgeagent.outlets.web.source import History, Latest, Snapshot, Vitals
from edgeagent.places import Place
from edgeagent.readings import QUANTITIES
from edgeagent.station.series.health import CLOCK_BEHIND
from edgeagent.station.station import Station
from edgeagent.store.hours import Hour, hour_of
from edgeagent.store.reader import Reader

_STUCK_SECONDS = 120.0
_WAIT_SECONDS = 2.0
_HISTORY_SECONDS = 20.0
_SLICE_SECONDS = 0.05

_BEHIND = "this machine's clock is behind the stored history: `edgeagent status` says what to do"

_Answer = TypeVar("_Answer")
_Work = Generator[None, None, _Answer]
"""It yields wherever it can be left until the loop's next turn."""


class StatusSource:
    """The server's threads touch no station: the loop answers their questions in `answer`."""

    def __init__(
        self,
        config: Config,
        store: Reader,
        served: Mapping[str, Station],
        session: Session,
        intake: Intake,
        saver: Saver,
        publisher: Publisher,
        bugs: Bugs,
        shown_name: Callable[[str], str],
    ) -> None:
        self._config, self._served, self._session, self._intake = config, served, session, intake
        self._saver, self._publisher, self._bugs, self._shown_name = saver, publisher, bugs, shown_name
        self._store = store
        self._questions: deque[tuple[str, _Work[Any], Future[Any]]] = deque()
        self._turned = time.monotonic()
        self.starting = True

    @property
    def asked(self) -> bool:
        return bool(self._questions)

    @property
    def problem(self) -> str | None:
        """Why the agent cannot do its work now."""
        if self.starting:
            return "the agent is starting"
        behind = any(health.has(CLOCK_BEHIND) for health in list(self._publisher.healths.values()))
        return self._session.problem or self._saver.trouble.text or (_BEHIND if behind else None)

    def answer(self) -> None:
        """Call at each turn of the loop."""
        self._turned = time.monotonic()
        while self._questions and time.monotonic() - self._turned < _SLICE_SECONDS:
            id, work, reply = question = self._questions.popleft()
            if id not in self._served or reply.cancelled():
                continue
            with self._bugs.contained(f"station {id}"):
                try:
                    next(work)
                    self._questions.append(question)
                except StopIteration as end:
                    if reply.set_running_or_notify_cancel():
                        reply.set_result(end.value)

    def vitals(self) -> Vitals:
        stuck = 0 if self.starting else time.monotonic() - self._turned
        others = {"superseded": self._publisher.shed, "error": self._bugs.count}
        return Vitals(
            id=self._session.id,
            clock=self._config.clock,
            connected=self._session.link.ready,
            problem=f"the agent has been stuck for {stuck:.0f} s" if stuck > _STUCK_SECONDS else self.problem,
            starting=self.starting,
            messages=self._intake.messages,
            readings=self._intake.readings,
            forecasts=self._publisher.forecasts,
            dropped=dict(self._intake.dropped) | {cause: count for cause, count in others.items() if count},
        )

    def ids(self) -> list[str]:
        return list(self._served)

    def latest(self) -> list[Latest]:
        everyone = list(self._served.values())  # one step under the GIL, so the loop cannot interfere
        published, outlooks = self._publisher.healths, self._publisher.outlooks
        return [
            Latest(s.id, health, s.forecast and s.forecast.given(health.sensor_state), outlooks.get(s.id))
            for s in everyone
            if (health := published.get(s.id))
        ]

    def shown_name(self, station: str) -> str:
        return self._shown_name(station)

    def reading(self, station: str) -> float | None:
        found = self._served.get(station)
        return found.timeline.latest_pm25() if found and self._config.clock == "live" else None

    def heard(self, station: str) -> float | None:
        found = self._served.get(station)
        return found.timeline.state.monitor.measured if found and self._config.clock == "live" else None

    def place(self, station: str) -> Place:
        found = self._served.get(station)
        # Of one that is not served, such as another shard's neighbour, the marks are not all known.
        return found.place if found else Place(public=False)

    def placed_by_owner(self, station: str) -> bool:
        found = self._served.get(station)
        return found is not None and found.settings.place.position is not None

    def hours(self, station: str, since: int, until: int) -> list[Hour]:
        return self._ask(station, self._list_hours(station, since, until), _HISTORY_SECONDS)

    def snapshot(self, station: str) -> Snapshot | None:
        return self._ask(station, self._snapshot(station), _WAIT_SECONDS) if station in self._served else None

    def history(self, station: str, since: int, until: int) -> History:
        return self._ask(station, self._history(station, since, until), _HISTORY_SECONDS)

    def _ask(self, station: str, work: _Work[_Answer], seconds: float) -> _Answer:
        reply: Future[_Answer] = Future()
        self._questions.append((station, work, reply))
        try:
            return reply.result(seconds)
        finally:
            reply.cancel()

    def _snapshot(self, id: str) -> _Work[Snapshot]:
        yield
        return Snapshot(self._served[id].summary(), self._publisher.outlooks.get(id))

    def _history(self, id: str, since: int, until: int) -> _Work[History]:
        times, values = array("q"), array("f")
        for count, hour in enumerate(self._hours(id, since, until), 1):
            if hour.values:
                times.append(hour.time)
                values.extend(hour.values.get(quantity, math.nan) for quantity in QUANTITIES)
            if count % 100 == 0:
                yield
        return History(np.asarray(times), np.asarray(values).reshape(-1, len(QUANTITIES)))

    def _list_hours(self, id: str, since: int, until: int) -> _Work[list[Hour]]:
        yield
        return list(self._hours(id, since, until))

    def _hours(self, id: str, since: int, until: int) -> Iterator[Hour]:
        """Through the loop's own connection: opening the file again would drop this process's locks on it."""
        station = self._served[id]
        # The steps that can still change may not be saved yet.
        fresh = {i: step for i, step in station.timeline.steps.items() if since <= i < until}
        first = min(fresh, default=until)
        fresh = {step.index: step for step in self._store.steps(id, first, until)} | fresh
        for step in chain(self._store.steps(id, since, first), (fresh[index] for index in sorted(fresh))):
            yield hour_of(step, station.settings.correct, growing=station.timeline.revisions > 0)

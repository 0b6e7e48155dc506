"""The daemon as the status server sees it, from its own threads."""

import math
import time
from array import array
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice

import numpy as np

from edgeagent.advice.outlook import Outlook
from edgeagent.advice.ventilation import Ventilation
from edgeagent.bugs import Bugs
from edgeagent.config.schema import Config
from edgeagent.daemon.calls import Calls
from edgeagent.daemon.intake import Intake
from edgeagent.daemon.process.heartbeat import Life
from edgeagent.daemon.publishing.publisher import Publisher
from edgeagent.daemon.publishing.session import Obstacle, Session
from edgeagent.daemon.saving.saver import Saver
from edgeagent.daemon.stations import Stations
from edgeagent.forecast.bands import Scale
from edgeagent.outlets.mqtt import topics
from edgeagent.outlets.web.source import History, Latest, Snapshot, Vitals
from edgeagent.places import Place
from edgeagent.readings import QUANTITIES
from edgeagent.steps import step_of
from edgeagent.store.hours import Hour, hour_of
from edgeagent.store.reader import Reader

_STUCK_SECONDS = 120.0
_WAIT_SECONDS = 2.0
_HISTORY_SECONDS = 20.0
_PAGE_HOURS = 1000
"""The loop gives a long history in parts, and takes readings in between."""

_BEHIND = "this machine's clock is behind the stored history: `edgeagent status` says what to do"


class StatusSource:
    """The server's threads change no station, and leave all that takes more than a glance to the loop."""

    def __init__(
        self,
        config: Config,
        store: Reader,
        stations: Stations,
        session: Session,
        intake: Intake,
        saver: Saver,
        publisher: Publisher,
        calls: Calls,
        life: Life,
        bugs: Bugs,
    ) -> None:
        self._config, self._store = config, store
        self._roster, self._devices = stations.roster, stations.devices
        self._session, self._intake, self._saver, self._publisher = session, intake, saver, publisher
        self._calls, self._life, self._bugs = calls, life, bugs

    @property
    def problem(self) -> str | None:
        """Why the agent cannot do its work now."""
        obstacle = self._obstacle()
        return obstacle.text if obstacle else None

    def _obstacle(self) -> Obstacle | None:
        if self._life.starting:
            return Obstacle("the agent is starting")
        behind = any(served.station.timeline.behind for served in self._roster.everyone())
        own = self._saver.trouble.text or (_BEHIND if behind else None)
        return self._session.obstacle or (Obstacle(own) if own else None)

    def _station_on(self, topic: str) -> str | None:
        prefixes = self._config.prefix, self._config.home_assistant.prefix
        return next((id for id in self.ids() if topic in topics.retained(*prefixes, id)), None)

    def vitals(self) -> Vitals:
        stuck = 0 if self._life.starting else time.monotonic() - self._calls.answered_at
        obstacle = self._obstacle()
        if stuck > _STUCK_SECONDS:
            obstacle = Obstacle(f"the agent has been stuck for {stuck:.0f} s")
        others = {"superseded": self._publisher.outbox.shed, "error": self._bugs.count}
        return Vitals(
            id=self._session.id,
            clock=self._config.clock,
            connected=self._session.link.ready,
            problem=obstacle.text if obstacle else None,
            problem_station=self._station_on(obstacle.topic) if obstacle and obstacle.topic else None,
            starting=self._life.starting,
            messages=self._intake.messages,
            readings=self._intake.readings,
            forecasts=self._publisher.forecasts,
            dropped=dict(self._intake.dropped) | {cause: count for cause, count in others.items() if count},
        )

    def ids(self) -> list[str]:
        return list(self._roster)

    def latest(self) -> list[Latest]:
        found = []
        for served in self._roster.everyone():
            id, health, forecast = served.station.id, served.health, served.station.forecast
            if health:
                forecast = forecast and forecast.given(health.sensor_state)
                found.append(Latest(id, health, forecast, *self._advice(id)))
        return found

    def shown_name(self, station: str) -> str:
        return self._devices.shown_name(station)

    def reading(self, station: str) -> float | None:
        served = self._roster.get(station)
        return served.station.latest_pm25() if served else None

    def heard(self, station: str) -> float | None:
        served = self._roster.get(station)
        return served.station.last_heard() if served else None

    def place(self, station: str) -> Place:
        served = self._roster.get(station)
        # Of one that is not served, such as another shard's neighbour, the marks are not all known.
        return served.station.place if served else Place(public=False)

    def placed_by_owner(self, station: str) -> bool:
        served = self._roster.get(station)
        return served is not None and served.station.settings.place.position is not None

    def snapshot(self, station: str) -> Snapshot | None:
        if station not in self._roster:
            return None
        return self._calls.ask(partial(self._snapshot, station), _WAIT_SECONDS)

    def rating(self) -> tuple[float, Scale]:
        return self._config.threshold, self._config.aqi_scale

    def history(self, station: str, since: int, until: int) -> History:
        times, values = array("q"), array("f")
        for hour in self.hours(station, since, until):
            if hour.values:
                times.append(hour.time)
                values.extend(hour.values.get(quantity, math.nan) for quantity in QUANTITIES)
        return History(np.asarray(times), np.asarray(values).reshape(-1, len(QUANTITIES)))

    def _snapshot(self, id: str) -> Snapshot | None:
        served = self._roster.get(id)
        return Snapshot(served.station.summary(), *self._advice(id)) if served else None

    def _advice(self, id: str) -> tuple[Outlook | None, Ventilation | None]:
        return self._publisher.outlooks.get(id), self._publisher.ventilations.get(id)

    def hours(self, station: str, since: int, until: int) -> Iterator[Hour]:
        while page := self._calls.ask(partial(self._page, station, since, until), _HISTORY_SECONDS):
            yield from page
            if len(page) < _PAGE_HOURS:
                return
            since = step_of(page[-1].time) + 1

    def _page(self, id: str, since: int, until: int) -> list[Hour]:
        """Through the loop's own connection: opening the file again would drop this process's locks on it."""
        if id not in self._roster:
            return []
        station = self._roster[id].station
        # The steps that can still change may not be saved yet.
        fresh = {i: step for i, step in station.timeline.steps.items() if since <= i < until}
        first = min(fresh, default=until)
        fresh = {step.index: step for step in self._store.steps(id, first, until)} | fresh
        steps = chain(self._store.steps(id, since, first), (fresh[index] for index in sorted(fresh)))
        correct, growing = station.settings.correct, station.timeline.revisions > 0
        return [hour_of(step, correct, growing=growing) for step in islice(steps, _PAGE_HOURS)]

"""The daemon's one loop, on one thread.

Each turn reads the network, gives messages and the clock to the stations for a slice of time, saves what must
be saved, and only then publishes. The wall clock is read for the stations alone; every timer is monotonic.
"""

import logging
import math
import time
from collections.abc import Callable
from functools import partial

from edgeagent.bugs import Bugs
from edgeagent.config.schema import Config
from edgeagent.daemon.broker.link import rest
from edgeagent.daemon.dispatcher import Dispatcher
from edgeagent.daemon.intake import Intake
from edgeagent.daemon.process.heap import trim_heap
from edgeagent.daemon.process.heartbeat import FAREWELL_BY, FORECASTS_BY, READINGS_BY, Heartbeat
from edgeagent.daemon.publishing.session import Session
from edgeagent.daemon.redating import Redating
from edgeagent.daemon.requests import Requests
from edgeagent.daemon.saving.backups import Backups
from edgeagent.daemon.stations import Stations
from edgeagent.daemon.status_source import StatusSource
from edgeagent.daemon.ticker import Ticker
from edgeagent.daemon.weather.calls import WeatherCalls
from edgeagent.outlets.mqtt import topics
from edgeagent.readings import STEP_SECONDS
from edgeagent.store.save_request import answer_save_request

_SLICE_SECONDS = 0.05
_IDLE_SECONDS = 0.2
_BUSY_SECONDS = 0.005
_GATHER_SECONDS = 0.25
_GATHER_MESSAGES = 8
_CHORE_SECONDS = 0.5
_DRAIN_SECONDS = 3.0
_STOP_SECONDS = 20.0
"""These two are a replay's, which would rather be whole than prompt."""

_log = logging.getLogger(__name__)


class Loop:
    def __init__(
        self,
        config: Config,
        session: Session,
        intake: Intake,
        stations: Stations,
        ticker: Ticker,
        dispatcher: Dispatcher,
        backups: Backups,
        calls: WeatherCalls,
        requests: Requests,
        redating: Redating,
        status: StatusSource,
        bugs: Bugs,
        heartbeat: Heartbeat,
    ) -> None:
        self._config, self._replay, self._notifier = config, config.clock == "replay", heartbeat.notifier
        self._session, self._link, self._intake, self._stations = session, session.link, intake, stations
        self._dispatcher, self._publisher = dispatcher, dispatcher.publisher
        self._backups, self._status, self._bugs = backups, status, bugs
        self._ticker, self._calls, self._requests, self._redating = ticker, calls, requests, redating
        self.follow_home: Callable[[], None] = lambda: None
        """Takes what Home Assistant's API has given, where that is read."""
        self._gap = math.inf
        """The mean time between the messages of the last poll."""
        self._reached = math.inf
        """When the message that was taken last had arrived, by the wall clock."""
        self._chores_done = self._heard = 0.0

    def turn(self) -> None:
        self._poll()
        if not self._replay:
            with self._bugs.contained("following the clock"):
                self._redating.tend()
        if self._session.renewed():
            self._dispatcher.greet()
            self._session.go_online()
        with self._bugs.contained("fetching the weather"):
            self._calls.tend()
        self._take_messages()
        if self._session.must_announce():
            self._publisher.announce_all()
        if not self._replay:
            self._tick()
        if not self._busy():
            self._stations.relearn(self._slice())
        if time.monotonic() - self._chores_done >= _CHORE_SECONDS:
            self._do_chores()
        self._requests.tend()
        if not self._ticker.waiting:
            self._dispatcher.write_models()
        self._dispatcher.tend(self._heard, more_to_come=self._busy())
        self._status.answer()
        self._notifier.alive()

    def stop(self) -> None:
        """Save every reading, publish what is due, and leave the broker."""
        if self._replay:
            self._finish_replay()
        else:
            self._link.poll(0)
            self._drain(READINGS_BY)
        self._take_early(every=True)
        while self._ticker.waiting and self._dispatcher.has_time(FORECASTS_BY):
            self._tick()
        self._dispatcher.leave(self._take_messages if self._replay else partial(self._drain, FAREWELL_BY))
        if self._link.inbox and not (self._replay or self._dispatcher.has_time(FAREWELL_BY)):
            _log.warning("no time was left for %d waiting messages", len(self._link.inbox))

    def _finish_replay(self) -> None:
        link, started = self._link, time.monotonic()
        while link.inbox and (link.ready or not self._dispatcher.throttled):
            # The backlog may be long. What came at QoS 1, the broker keeps for the next start.
            if time.monotonic() - started > (_DRAIN_SECONDS if link.inbox.redeliverable else _STOP_SECONDS):
                break
            self.turn()

    def _drain(self, deadline: float) -> None:
        """Count the waiting readings and do nothing else, since all the rest can be made up for."""
        while self._link.inbox and self._dispatcher.has_time(deadline):
            self._take_messages()
            self._notifier.alive()
            if not self._link.inbox:
                self._link.poll(0)

    def _busy(self) -> bool:
        """Whether stations wait for the clock or for messages."""
        return bool(self._ticker.waiting or (self._link.inbox and not self._dispatcher.throttled))

    def _poll(self) -> None:
        """Read the network, and wait for it unless there is work to do."""
        link = self._link
        if self._busy() or self._status.asked or self._stations.relearning:
            link.poll(0)
        elif self._publisher.staged:
            link.poll(_BUSY_SECONDS)
        else:
            if self._gap < _GATHER_SECONDS and not (self._replay or link.unsent):
                # Waking up costs more than reading a message does, so a steady stream is read in batches.
                rest(min(_GATHER_MESSAGES * self._gap, _GATHER_SECONDS))
            link.poll(min(_IDLE_SECONDS, STEP_SECONDS - time.time() % STEP_SECONDS))
        self._gap = (time.monotonic() - self._heard) / len(link.inbox) if link.inbox else math.inf

    def _slice(self) -> float:
        """When to poll again: soon while messages wait to go out, as each poll sends only 20."""
        return time.monotonic() + (
            _BUSY_SECONDS if self._link.outbox and self._link.ready else _SLICE_SECONDS
        )

    def _take_messages(self) -> None:
        link, inbox, elapsed, deadline = self._link, self._link.inbox, time.monotonic(), self._slice()
        while inbox and elapsed < deadline and not self._dispatcher.throttled:
            message = inbox.take()
            self._reached = message.arrived
            if (
                self._replay
                and not message.packet_id
                and link.unsent >= self._config.limits.outgoing_messages
            ):
                message = message._replace(refusal="overflow")  # nothing can slow a sender at QoS 0
            try:
                if not self._session.hear(message):
                    self._intake.receive(message, time.time(), elapsed)
                    inbox.must_save |= self._intake.was_late and message.packet_id > 0
                elif message.topic == topics.birth(self._config.home_assistant.prefix):
                    self._intake.receive_status(message, time.time(), elapsed)
            except Exception as error:
                self._bugs.report(error, f"a message on {message.topic[:100]!r}")
            self._heard = elapsed = time.monotonic()
        self._take_early()
        if not self._replay:
            self._ticker.waiting.extendleft(self._intake.newcomers)
            if not inbox.must_save:
                link.acknowledge()
        self._intake.newcomers.clear()

    def _take_early(self, *, every: bool = False) -> None:
        with self._bugs.contained("a topic's first message"):
            self._intake.take_early(time.time(), time.monotonic(), every=every)
        self._link.inbox.held = self._intake.holds_backlog

    def _tick(self) -> None:
        self._ticker.tick(self._slice(), self._reached if self._link.inbox else math.inf)

    def _do_chores(self) -> None:
        self._chores_done = elapsed = time.monotonic()
        with self._bugs.contained("what Home Assistant gave"):
            self.follow_home()
        self._dispatcher.review()
        if count := self._link.inbox.overflowed:
            self._link.inbox.overflowed = 0
            self._intake.dropped["overflow"] += count - 1
            self._intake.refuse("overflow", "", time.time(), elapsed)
        answer_save_request(self._config.state_dir, self._dispatcher.save)
        self._backups.tend()
        if elapsed - self._dispatcher.saved_at < 2 * _CHORE_SECONDS:
            trim_heap()
        self._session.review(has_stations=bool(self._stations.served))
        self._notifier.status(self._status.problem or f"serving {len(self._stations.served)} stations")

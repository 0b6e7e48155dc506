"""The daemon's one loop, on one thread. It sleeps until a message, a call or the next thing that is due.

Each turn gives messages and the clock to the stations for a slice of time, saves what must be saved, and
publishes. The wall clock is read for the stations alone; every timer is monotonic.
"""

import logging
import math
import time
from collections.abc import Callable, Mapping

from edgeagent.bugs import Bugs
from edgeagent.daemon.calls import Calls
from edgeagent.daemon.dispatcher import Dispatcher
from edgeagent.daemon.intake import Intake
from edgeagent.daemon.process.heap import trim_heap
from edgeagent.daemon.process.heartbeat import STOP_SECONDS, Life
from edgeagent.daemon.process.systemd import Notifier
from edgeagent.daemon.publishing.session import Session
from edgeagent.daemon.stations import Stations
from edgeagent.daemon.timekeeping.timekeeper import Timekeeper
from edgeagent.threads import rest

Chore = Callable[[], float]
"""Small work beside the readings. It returns the seconds that may pass until it is called again."""

_SLICE_SECONDS, _BUSY_SECONDS = 0.05, 0.005
_GATHER_SECONDS, _GATHER_MESSAGES = 0.25, 8
_CHORE_SECONDS, _LONGEST_REST_SECONDS = 0.5, 60.0
"""The chores are done after any turn, but no more often than the first, and no less often than the second."""
GLANCE_SECONDS = 2.0
"""Nothing tells a sleeper that the wall clock was set, or that the machine has slept, so it looks."""

_log = logging.getLogger(__name__)


class Loop:
    def __init__(
        self,
        session: Session,
        intake: Intake,
        stations: Stations,
        timekeeper: Timekeeper,
        dispatcher: Dispatcher,
        calls: Calls,
        chores: Mapping[str, Chore],
        life: Life,
        notifier: Notifier,
        bugs: Bugs,
    ) -> None:
        """Each chore is under the name by which a bug in it is logged."""
        self._session, self._link, self._inbox = session, session.link, session.link.inbox
        self._intake, self._stations, self._roster = intake, stations, stations.roster
        self._timekeeper, self._dispatcher, self._outbox = timekeeper, dispatcher, dispatcher.outbox
        self._calls, self._chores, self._notifier, self._bugs = calls, chores, notifier, bugs
        self._life = life
        self._gap = math.inf
        """The mean time between the messages of the last poll."""
        self._reached = math.inf
        """When the message that was taken last had arrived, by the wall clock."""
        self._heard_at = self._chores_done_at = self._chores_due_at = 0.0

    def turn(self) -> None:
        self._sleep()
        self._timekeeper.watch_clock()
        if self._session.renewed():
            self._dispatcher.greet()
            self._session.go_online()
        self._take_messages()
        if self._session.must_announce():
            self._dispatcher.publisher.announce_all()
        self._tick()
        if not self._busy():
            self._stations.learn(self._slice())
        self._do_chores()
        self._calls.answer()
        if not self._roster.to_tick:
            self._dispatcher.write_models(self._slice())
        self._dispatcher.tend(self._heard_at, more_to_come=self._busy())
        self._notifier.alive()

    def stop(self) -> None:
        """Save every reading, publish what is due, and leave the broker, as far as there is time."""
        self._link.poll(0)
        self._drain()
        self._take_early(every=True)
        while self._roster.to_tick and self._dispatcher.has_time():
            self._tick()
        self._dispatcher.leave(self._drain)
        if self._inbox and not self._dispatcher.has_time():
            _log.warning("no time was left for %d waiting messages", len(self._inbox))

    def _drain(self) -> None:
        """Count the waiting readings and do little else, since all the rest can be made up for."""
        while self._inbox and self._dispatcher.has_time():
            if self._life.seconds_left() < STOP_SECONDS / 2 and self._inbox.can_wait:
                return  # the model files and the backup need their time more
            if self._outbox.holds_back:
                if not self._link.ready:
                    return
                self._dispatcher.tend(self._heard_at, more_to_come=False)
                self._link.poll(_BUSY_SECONDS)
            self._take_messages()
            self._notifier.alive()
            if not self._inbox:
                self._link.poll(0)

    def _busy(self) -> bool:
        """Whether stations wait for the clock or for messages."""
        return bool(self._roster.to_tick or (self._inbox and not self._outbox.holds_back))

    def _idle_seconds(self) -> float:
        """The seconds until there is something to do, unless a message or a call comes."""
        if self._busy() or self._roster.to_relearn or self._roster.to_refit:
            return 0.0
        parts = self._session, self._timekeeper, self._dispatcher, self._intake, self._notifier
        chores_at = self._chores_done_at + _CHORE_SECONDS if self._roster.doubted else self._chores_due_at
        return min(chores_at - time.monotonic(), *(part.idle_seconds() for part in parts))

    def _sleep(self) -> None:
        """Move the broker's traffic until there is something to do."""
        link, seconds, began = self._link, self._idle_seconds(), time.monotonic()
        if self._gap < min(_GATHER_SECONDS, seconds) and not (self._inbox.must_save or link.unsent):
            # Waking up costs more than reading a message does, so a steady stream is read in batches.
            rest(min(_GATHER_MESSAGES * self._gap, _GATHER_SECONDS, seconds), self._calls)
        clock_ahead = time.time() - time.monotonic()
        while True:
            left = max(began + seconds - time.monotonic(), 0.0)
            woken = link.poll(min(left, GLANCE_SECONDS), self._calls)
            elapsed = time.monotonic()
            if woken or elapsed >= began + seconds or abs(time.time() - elapsed - clock_ahead) > 1:
                break
        self._gap = (elapsed - self._heard_at) / len(self._inbox) if self._inbox else math.inf

    def _slice(self) -> float:
        """When to poll again: soon while messages wait to go out, as each poll sends only 20."""
        sending = self._link.outbox and self._link.ready
        return time.monotonic() + (_BUSY_SECONDS if sending else _SLICE_SECONDS)

    def _take_messages(self) -> None:
        inbox, elapsed, deadline = self._inbox, time.monotonic(), self._slice()
        while inbox and elapsed < deadline and not self._outbox.holds_back:
            message = inbox.take()
            self._reached = message.arrived
            if not message.packet_id and self._outbox.overflows:
                message = message._replace(refusal="overflow")
            try:
                if not self._session.hear(message):
                    is_late = self._intake.receive(message, time.time(), elapsed)
                    inbox.must_save |= is_late and message.packet_id > 0
                elif message.topic in self._session.birth_topics:
                    self._intake.receive_status(message, time.time(), elapsed)
            except Exception as error:
                self._bugs.report(error, f"a message on {message.topic[:100]!r}")
            self._heard_at = elapsed = time.monotonic()
        self._take_early()
        if not inbox.must_save:
            self._link.acknowledge()

    def _take_early(self, *, every: bool = False) -> None:
        if self._intake.early:
            with self._bugs.contained("a topic's first message"):
                self._intake.take_early(time.time(), time.monotonic(), every=every)
        self._inbox.held = self._intake.holds_backlog

    def _tick(self) -> None:
        self._timekeeper.tick(self._slice(), self._reached if self._inbox else math.inf)

    def _do_chores(self) -> None:
        elapsed = time.monotonic()
        if elapsed < self._chores_done_at + _CHORE_SECONDS:
            self._chores_due_at = self._chores_done_at + _CHORE_SECONDS
            return
        seconds = _LONGEST_REST_SECONDS
        for name, chore in self._chores.items():
            try:
                seconds = min(seconds, chore())
            except Exception as error:
                self._bugs.report(error, name)
        self._dispatcher.review()
        if self._inbox.overflowed:
            self._intake.refuse("overflow", "", time.time(), elapsed, count=self._inbox.overflowed)
            self._inbox.overflowed = 0
        if self._dispatcher.saved_at > self._chores_done_at:
            trim_heap()
        self._chores_done_at = elapsed
        self._chores_due_at = elapsed + max(seconds, _CHORE_SECONDS)

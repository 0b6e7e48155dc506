"""The order that loses nothing: save first, then publish, and only then let the broker forget a message."""

import math
import time
from collections.abc import Callable

from edgeagent.daemon.broker.link import Link
from edgeagent.daemon.process.heartbeat import Life
from edgeagent.daemon.publishing.publisher import Publisher
from edgeagent.daemon.saving.model_files import ModelFiles
from edgeagent.daemon.saving.saver import Saver
from edgeagent.errors import EdgeagentError

_BATCH_SECONDS, _LEAST_SECONDS = 0.25, 0.01
_SENDING_SECONDS = 0.05
_QUIET_SECONDS = 0.5
_FAREWELL_SECONDS, _ACKNOWLEDGED_SECONDS = 3.0, 0.5


class Dispatcher:
    """Its times are monotonic seconds."""

    def __init__(
        self, link: Link, saver: Saver, publisher: Publisher, models: ModelFiles, life: Life
    ) -> None:
        self._link, self._saver, self._models, self._life = link, saver, models, life
        self.publisher, self.outbox = publisher, publisher.outbox
        self.saved_at = 0.0

    def has_time(self) -> bool:
        """Whether more could be done and saved before a stop's deadline."""
        return self._life.seconds_left() > self._saver.expected_seconds

    def tend(self, heard_at: float, *, more_to_come: bool) -> None:
        """Save if that is due, and publish what is saved."""
        link, elapsed = self._link, time.monotonic()
        self._saver.notice_changes()
        if self.outbox.needs_save:
            if elapsed - self.saved_at >= (_BATCH_SECONDS if more_to_come else _LEAST_SECONDS):
                self.save()
        elif self._saver.idle_seconds() <= 0 or self._broker_waits(elapsed - heard_at):
            self.save(briefly=True)
        elif not (link.inbox or link.unsent) and self.outbox.confirm():
            self.save()  # at once, or a crash would have those messages sent again
        else:
            if not self._saver.unsaved:
                link.acknowledge()
            self.publisher.release()

    def write_models(self, deadline: float) -> None:
        if not self._sending:
            self._models.write(deadline)

    def idle_seconds(self) -> float:
        """The seconds until `tend` or `write_models` has something to do."""
        if self.outbox.needs_save or self.outbox.staged:
            return _LEAST_SECONDS
        if self._sending:
            return _SENDING_SECONDS
        quiet = _QUIET_SECONDS if self._link.inbox.must_save else math.inf
        return min(self._saver.idle_seconds(), self._models.idle_seconds(), quiet)

    def review(self) -> None:
        """Now and then: publish changes of health, and have the broker's confirmations saved."""
        self.publisher.check_doubted()
        if self.outbox.confirm():
            self._saver.within()

    def greet(self) -> None:
        """The link has connected."""
        self.publisher.greet()
        self._saver.within()

    def save(self, *, briefly: bool = False) -> None:
        self._models.write_first()
        self.publisher.check_doubted()  # or a failed sensor would be saved with the outlook that it had
        self.outbox.confirm()
        self.publisher.put_memory()
        was_failing = self._saver.failing
        save = self._saver.save_briefly if briefly and not self.outbox.needs_save else self._saver.save
        saved = save(time.time())
        if was_failing != self._saver.failing:
            self.publisher.doubt_all()
        self.saved_at = time.monotonic()
        self.publisher.release()
        self._link.poll(0)  # first, or Nagle's algorithm holds the forecasts back behind the acknowledgements
        if saved or not self._life.stopping:  # forecasts must go on, also when the disk has failed
            self._link.acknowledge()

    def deliver(self) -> None:
        """Save, give the broker a moment to confirm what that publishes, and save that too."""
        self.save()
        self._link.flush(_FAREWELL_SECONDS)
        self.save()

    def leave(self, take_messages: Callable[[], None]) -> None:
        """Publish what is due, leave the broker, and save. Raises EdgeagentError if the disk refuses."""
        self.save()
        seconds = min(self._life.seconds_left(), _FAREWELL_SECONDS)
        self._link.bid_farewell(max(seconds, _ACKNOWLEDGED_SECONDS))
        take_messages()  # what arrived meanwhile
        if self._saver.save(time.time()):
            self._link.acknowledge()
            self._link.await_acknowledged(_ACKNOWLEDGED_SECONDS)
        self._link.close()
        self.outbox.confirm()
        saved = self._saver.save(time.time(), last=True)
        self._models.write_last(time.monotonic() + self._life.seconds_left())
        if not saved:
            raise EdgeagentError("stopped with readings unsaved, since the disk takes no writes")

    @property
    def _sending(self) -> bool:
        """Whether messages are waiting to go out."""
        return self.outbox.needs_save or (self._link.ready and bool(self._link.outbox))

    def _broker_waits(self, quiet_seconds: float) -> bool:
        """Whether the broker may be holding messages back until we acknowledge some."""
        inbox = self._link.inbox
        if self._link.backlog.awaits_save:
            return True
        if inbox.held or not inbox.must_save:
            return False
        if inbox.unacknowledged >= min(500, inbox.window // 2):
            return True
        if self._link.version < 5:  # it cannot be told our window, and Mosquitto's own is 20
            return inbox.unacknowledged >= 10 and not inbox
        return inbox.unacknowledged >= 10 and quiet_seconds >= _QUIET_SECONDS

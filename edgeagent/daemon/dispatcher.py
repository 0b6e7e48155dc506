"""The order that loses nothing: save first, then publish, and only then let the broker forget a message."""

import time
from collections.abc import Callable

from edgeagent.config.schema import Config
from edgeagent.daemon.broker.link import Link
from edgeagent.daemon.process.heartbeat import FAREWELL_BY, FILES_BY, FORECASTS_BY, Heartbeat
from edgeagent.daemon.publishing.publisher import Publisher
from edgeagent.daemon.saving.model_files import ModelFiles
from edgeagent.daemon.saving.saver import Saver
from edgeagent.errors import EdgeagentError

_BATCH_SECONDS, _LEAST_SECONDS = 0.25, 0.01
_QUIET_SECONDS = 0.5
_FIRST_MODEL_SECONDS = 5.0
_LAST_MODELS_SECONDS = 4.0
_FAREWELL_SECONDS, _ACKNOWLEDGED_SECONDS = 3.0, 0.5


class Dispatcher:
    """Its times are monotonic seconds."""

    def __init__(
        self,
        config: Config,
        link: Link,
        saver: Saver,
        publisher: Publisher,
        models: ModelFiles,
        heartbeat: Heartbeat,
    ) -> None:
        self._link, self._saver, self._models, self._heartbeat = link, saver, models, heartbeat
        self._replay, self._window = config.clock == "replay", config.limits.waiting_messages
        self.publisher = publisher
        self.saved_at = 0.0

    @property
    def throttled(self) -> bool:
        """A replay waits for its forecasts to be confirmed, unless that needs room in the inbox first."""
        link = self._link
        return self._replay and self.publisher.congested and not (link.inbox.blocked and link.ready)

    def has_time(self, deadline: float) -> bool:
        """Whether more could be done and saved by one of a stop's deadlines."""
        return self._heartbeat.left(deadline) > self._saver.expected_seconds

    def tend(self, heard_at: float, *, more_to_come: bool) -> None:
        """Save if that is due, and publish what is saved."""
        publisher, link, elapsed = self.publisher, self._link, time.monotonic()
        if publisher.needs_save:
            if elapsed - self.saved_at >= (_BATCH_SECONDS if more_to_come else _LEAST_SECONDS):
                self.save()
        elif self._saver.due(time.time(), elapsed) or self._broker_waits(elapsed - heard_at):
            self.save()
        elif not (link.inbox or link.unsent) and publisher.confirm():
            self.save()  # at once, or a crash would have those messages sent again
        else:
            if self._replay and not self._saver.unsaved:
                link.acknowledge()
            publisher.release()

    def write_models(self) -> None:
        """For a moment, unless the live clock's forecasts are waiting to go out."""
        link = self._link
        if self._replay or not (self.publisher.needs_save or (link.ready and link.outbox)):
            self._models.tend(hurry=not link.inbox)

    def review(self) -> None:
        """Now and then: publish changes of health, and have the broker's confirmations saved."""
        self.publisher.check_doubted()
        if self.publisher.confirm():
            self._saver.within()

    def greet(self) -> None:
        """The link has connected."""
        self.publisher.greet()
        self._saver.within()

    def save(self) -> None:
        self._write_models(lambda: self._models.first_awaited, _FIRST_MODEL_SECONDS, FORECASTS_BY)
        self.publisher.check_doubted()  # or a failed sensor would be saved with the outlook that it had
        self.publisher.confirm()
        fault = self._saver.trouble.text
        saved = self._saver.save(time.time())
        if fault != self._saver.trouble.text:
            self.publisher.doubt_all()
        self.saved_at = time.monotonic()
        self.publisher.release()
        self._link.poll(0)  # first, or Nagle's algorithm holds the forecasts back behind the acknowledgements
        if saved or not self._heartbeat.stopping:  # forecasts must go on, also when the disk has failed
            self._link.acknowledge()

    def deliver(self) -> None:
        """Save, give the broker a moment to confirm what that publishes, and save that too."""
        self.save()
        self._link.flush(_FAREWELL_SECONDS)
        self.save()

    def leave(self, take_messages: Callable[[], None]) -> None:
        """Publish what is due, leave the broker, and save. Raises EdgeagentError if the disk refuses."""
        self.save()
        self._link.bid_farewell(min(_FAREWELL_SECONDS, self._heartbeat.left(FAREWELL_BY)))
        take_messages()  # what arrived meanwhile
        if self._saver.save(time.time()):
            self._link.acknowledge()
            self._link.await_acknowledged(_ACKNOWLEDGED_SECONDS)
        self._link.close()
        self.publisher.confirm()
        saved = self._saver.save(time.time(), last=True)
        self._models.skip_unchanged()
        self._write_models(lambda: self._models.busy, _LAST_MODELS_SECONDS, FILES_BY)
        if not saved:
            raise EdgeagentError("stopped with readings unsaved, since the disk takes no writes")

    def _broker_waits(self, quiet_seconds: float) -> bool:
        """Whether the broker may be holding messages back until we acknowledge some."""
        inbox = self._link.inbox
        if self._link.backlog.awaits_save:
            return True
        if inbox.held or not (self._replay or inbox.must_save):
            return False
        if inbox.unacknowledged >= min(500, self._window // 2):
            return True
        if self._link.version < 5:  # it cannot be told our window, and Mosquitto's own is 20
            return inbox.unacknowledged >= 10 and not inbox
        return inbox.unacknowledged >= 10 and quiet_seconds >= _QUIET_SECONDS

    def _write_models(self, wanted: Callable[[], bool], seconds: float, stop_by: float) -> None:
        deadline = time.monotonic() + seconds
        while wanted() and time.monotonic() < deadline and self._heartbeat.left(stop_by) > 0:
            self._heartbeat.pause()
            self._models.tend(hurry=True)

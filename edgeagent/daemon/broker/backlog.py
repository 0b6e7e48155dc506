"""Tells the backlog that a broker kept for us from the messages that follow it.

MQTT neither dates a message nor marks the end of a backlog. So it is fetched in rounds: ask something, await
the answer, and save and acknowledge what came before it. While the backlog lasts, each round fills the
broker's window. An empty round, or a smaller one, is the last.

In a cluster the queue is apart from the connection, and an answer can overtake it. So the last round may be
followed by a marker: a message to ourselves, which has to queue behind all that is left. A marker alone would
not do, since an ACL may forbid it, and a full queue drops it.
"""

import os

from edgeagent.daemon.broker.inbox import Inbox

_MARKER_SECONDS = 10.0
"""A marker counts as lost when the broker has kept us waiting for this long in all."""


class Backlog:
    def __init__(self, inbox: Inbox) -> None:
        self._inbox = inbox
        self.is_old = False
        """The absence was long, so its messages count as `queued`."""
        self.question: int | None = None
        """The id of the packet whose answer ends this round."""
        self.marker: bytes | None = None
        """The payload whose return ends the backlog, once the rounds are over."""
        self._with_marker = False
        self._marker_waited = 0.0
        self._round: int | None = None
        """How many messages this round has brought."""
        self._last_round = 0
        self._round_end = 0
        """What `inbox.passed` will be when all of the round is taken."""

    @property
    def lasts(self) -> bool:
        return self._round is not None

    @property
    def between_rounds(self) -> bool:
        return self.lasts and self.question is None

    @property
    def awaits_save(self) -> bool:
        """Whether the broker holds the rest until we acknowledge what is taken."""
        inbox = self._inbox
        if inbox.held:
            return False
        if self.marker:
            return inbox.unacknowledged > 0 and not inbox
        return self.between_rounds and inbox.passed >= self._round_end

    def begin(self, *, expected: bool, is_old: bool, can_mark: bool) -> None:
        self._round, self._last_round, self.is_old = 0 if expected else None, 0, is_old
        self._with_marker, self._marker_waited = expected and is_old and can_mark, 0.0

    def begin_round(self, question: int) -> None:
        self._round, self.question = 0, question

    def count(self, packet_id: int, *, retained: bool) -> tuple[bool, bool]:
        """A message has come. Returns its `queued` and `backlog`. Some brokers also queue at QoS 0."""
        if self._round is None or retained:
            return False, False
        kept = bool(packet_id)
        self._round += kept
        return self.is_old, kept

    def end_round(self) -> None:
        self.question, self._round_end = None, self._inbox.passed + len(self._inbox)
        if self._round and self._round >= self._last_round:
            self._last_round = self._round
        elif self._with_marker:
            self.marker = os.urandom(8).hex().encode()
        else:
            self.end()

    def is_marker_lost(self, waited: float) -> bool:
        """Add these seconds to the wait for a marker, and say whether it has been too long."""
        self._marker_waited += waited
        return self._marker_waited > _MARKER_SECONDS

    def end(self) -> None:
        self._round, self.marker, self._with_marker = None, None, False

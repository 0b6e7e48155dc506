"""Tells the backlog that a broker kept for us from the messages that follow it.

MQTT neither dates a message nor marks the end of a backlog. So it is fetched in rounds: ask something, await
the answer, and save and acknowledge what came before it. While the backlog lasts, each round fills the
broker's window. An empty round, or a smaller one, is the last.
"""

from edgeagent.daemon.broker.inbox import Inbox


class Backlog:
    def __init__(self, inbox: Inbox) -> None:
        self._inbox = inbox
        self.is_old = False
        """The absence was long, so its messages count as `queued`."""
        self.question: int | None = None
        """The id of the packet whose answer ends this round."""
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
        return self.between_rounds and self._inbox.passed >= self._round_end and not self._inbox.held

    def begin(self, *, expected: bool, is_old: bool) -> None:
        self._round, self._last_round, self.is_old = 0 if expected else None, 0, is_old

    def begin_round(self, question: int) -> None:
        self._round, self.question = 0, question

    def count(self, packet_id: int, *, retained: bool) -> tuple[bool, bool]:
        """A message has come. Returns its `queued` and `backlog`."""
        if self._round is None or retained:
            return False, False
        kept = bool(packet_id)
        self._round += kept
        return self.is_old and (kept or self.question is not None), kept

    def end_round(self) -> None:
        self.question, self._round_end = None, self._inbox.passed + len(self._inbox)
        if self._round and self._round >= self._last_round:
            self._last_round = self._round
        else:
            self.end()

    def end(self) -> None:
        self._round = None

"""The one rule of delivery: a message that reports a closed step, or a change of state, waits for its save.

A message that is *kept* is saved too, in the same transaction, until the broker has confirmed it. Any other
may be dropped, since a later announcement replaces it. A lossless outbox keeps every message, and holds the
readings back while it is full. Otherwise only the latest matters, and nothing piles up without a broker.
"""

import itertools

from edgeagent.daemon.broker.link import Link
from edgeagent.daemon.broker.sender import Outgoing
from edgeagent.store.writer import Writer

_WINDOW = 200
"""It is congested while this many messages wait. Mosquitto queues 1,000 for a subscriber."""


class Outbox:
    def __init__(self, link: Link, store: Writer, limit: int, *, lossless: bool) -> None:
        """`limit` is the most messages that may wait for the broker."""
        self._link, self._store, self._limit, self.lossless = link, store, limit, lossless
        left = [Outgoing(topic, payload, number=number) for number, topic, payload in store.outbox()]
        link.outbox.extend(left)
        self._numbers = itertools.count(left[-1].number + 1 if left else 1)
        self._confirmed = 0
        self.staged: list[Outgoing] = []
        self.needs_save = False
        """What is staged reports something that must be saved first."""
        self.shed = 0

    @property
    def congested(self) -> bool:
        return self._link.unsent + len(self.staged) >= _WINDOW

    @property
    def holds_back(self) -> bool:
        """Whether readings must wait. Not if the broker's confirmations need room in the inbox first."""
        link = self._link
        return self.lossless and self.congested and not (link.inbox.blocked and link.ready)

    @property
    def overflows(self) -> bool:
        """Whether readings at QoS 0 must be refused, since nothing can slow their sender."""
        return self.lossless and self._link.unsent >= self._limit

    def stage(self, topic: str, payload: bytes, *, keep: bool = False) -> None:
        number = 0
        if keep or self.lossless:
            number = next(self._numbers)
            self._store.post(number, topic, payload)
            self.needs_save = True
        self.staged.append(Outgoing(topic, payload, number=number))

    def release(self) -> bool:
        """Call once all that `needs_save` is saved, or cannot be. False if messages had to be dropped."""
        link = self._link
        link.outbox.extend(message for message in self.staged if link.ready or message.number)
        self.staged.clear()
        self.needs_save = False
        dropped = self.drop_superseded() if len(link.outbox) > self._limit else 0
        self.shed += dropped
        return not dropped

    def drop_superseded(self) -> int:
        """Drop the waiting messages that an announcement replaces, and count them."""
        if self.lossless:
            return 0
        waiting = self._link.outbox
        kept = [message for message in waiting if message.number]
        dropped = len(waiting) - len(kept)
        waiting.clear()
        waiting.extend(kept)
        return dropped

    def confirm(self) -> bool:
        """Have the next save drop what the broker has confirmed, and say whether there is any."""
        if self._link.delivered == self._confirmed:
            return False
        self._confirmed = self._link.delivered
        self._store.confirm(self._confirmed)
        return True

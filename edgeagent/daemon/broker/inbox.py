"""Messages that have arrived and wait their turn."""

from collections import deque
from typing import NamedTuple

from edgeagent.config.schema import Limits


class Message(NamedTuple):
    """One delivery."""

    topic: str
    payload: bytes
    retained: bool
    packet_id: int
    """0 where the broker awaits no acknowledgement, and so will not send it again."""
    refusal: str | None = None
    """`too_large` or `overflow`, where the payload was not kept."""
    arrived: float = 0.0
    """The wall clock when it was read from the socket."""
    queued: bool = False
    """It waited at the broker for an unknown, possibly long, time."""
    backlog: bool = False
    """It may have waited at the broker, which holds the only copy until we have saved ours."""


class Inbox:
    """A queue, oldest first, bounded in messages and in bytes."""

    def __init__(self, limits: Limits, *, shed: bool) -> None:
        """With `shed`, a full inbox refuses all but a backlog. Without, each message is like a backlog's.

        Its filler must stop at `blocked`.
        """
        self._limits, self.window = limits, limits.waiting_messages
        self._shed = shed
        self._messages: deque[Message] = deque()
        self._bytes = self._orphans = 0
        self._taken: list[int] = []
        self.passed = 0
        """How many messages have been taken."""
        self.must_save = False
        """A backlog's message is among those taken, so none of them is acknowledged before a save."""
        self.held = False
        """Some of those have yet to reach their stations, so even a save is not enough."""
        self.overflowed = 0
        """Messages at QoS 0 that were refused. Others keep their place, to be acknowledged in order."""

    def __len__(self) -> int:
        return len(self._messages)

    @property
    def full(self) -> bool:
        return len(self) >= self._limits.waiting_messages or self._bytes >= self._limits.waiting_bytes

    @property
    def blocked(self) -> bool:
        """Whether reading must wait until some messages are taken."""
        # One more than the broker's window, so that QoS 1 alone never keeps its confirmations from us.
        crowded = len(self) > self._limits.waiting_messages or self._bytes >= self._limits.waiting_bytes
        return crowded and (not self._shed or self._messages[-1].backlog)

    @property
    def unacknowledged(self) -> int:
        """How many taken messages the broker still holds for us."""
        return len(self._taken)

    @property
    def can_wait(self) -> bool:
        """Whether leaving would cost nothing, since the broker holds them all, and none goes stale."""
        return not (self._shed or self._orphans) and all(message.packet_id for message in self._messages)

    def put(self, message: Message) -> None:
        if self._shed and self.full and not message.backlog:
            if not message.packet_id:
                self.overflowed += 1
                return
            message = message._replace(topic="", payload=b"", refusal="overflow")
        self._bytes += len(message.topic) + len(message.payload)
        self._messages.append(message)

    def take(self) -> Message:
        """Remove the oldest message."""
        message = self._messages.popleft()
        self._bytes -= len(message.topic) + len(message.payload)
        self.passed += 1
        if self._orphans:
            self._orphans -= 1
            return message._replace(packet_id=0)
        if message.packet_id:
            self._taken.append(message.packet_id)
            self.must_save |= message.backlog or not self._shed
        return message

    def settle(self) -> list[int]:
        """The packet ids of what was taken since the last call."""
        taken, self._taken, self.must_save = self._taken, [], False
        return taken

    def orphan(self) -> None:
        """Forget all packet ids: they mean nothing on the next connection."""
        self.settle()
        self._orphans = len(self)

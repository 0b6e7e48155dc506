"""Publishing on the broker's terms. A message that it will not take costs that message, and never the link.

A message is shortened to the size that the broker states. What it refuses is named, kept, the latest for each
topic, and offered again. Some brokers state no limit, and refuse by hanging up. So a message that was under
way when the connection ended travels alone. After a second time it is shortened, since no forecast would ever
arrive otherwise, and after a third it counts as refused. A bad line looks the same, so neither verdict lasts:
the whole message is tried again, soon at first, and later each time that it fails.
"""

import time
from collections import deque
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from paho.mqtt.client import Client
from paho.mqtt.reasoncodes import ReasonCode

Shorten = Callable[[str, bytes, int], bytes]
"""Given a topic and a payload that is too large, a form of it that may fit in so many bytes."""

_SMALL_PACKET_BYTES = 4096
"""The size to try on a broker that does not state its limit."""
_IN_FLIGHT = 20
_HEADER_BYTES = 9
_FIRST_WAIT_SECONDS, _LONGEST_WAIT_SECONDS = 15.0, 3600.0
_MAX_TOPICS = 20_000
_FIXES = {
    "denied": "check its ACL",
    "failed": "see the broker's log",
    "too_large": "raise its max_packet_size",
    "hung_up": "check its max_packet_size, message_size_limit and ACL",
}


class Outgoing(NamedTuple):
    """A message to publish, at QoS 1 where the broker allows it."""

    topic: str
    payload: bytes
    retain: bool = True
    number: int = 0
    """Reported back as `delivered`, unless 0."""


class Terms(NamedTuple):
    """What the broker allows. Only MQTT 5 tells."""

    qos: int = 1
    retain: bool = True
    packet_bytes: int = 2**28
    window: int = _IN_FLIGHT

    @classmethod
    def stated(cls, properties: Any) -> "Terms":
        """As the properties of a CONNACK give them."""
        usual = cls()
        return cls(
            min(usual.qos, getattr(properties, "MaximumQoS", usual.qos)),
            bool(getattr(properties, "RetainAvailable", usual.retain)),
            getattr(properties, "MaximumPacketSize", usual.packet_bytes),
            min(usual.window, getattr(properties, "ReceiveMaximum", usual.window)),
        )


class Refusal(NamedTuple):
    message: Outgoing
    reason: str
    cause: Literal["denied", "failed", "too_large", "hung_up"]

    @classmethod
    def answered(cls, message: Outgoing, reason: ReasonCode) -> "Refusal":
        """A cluster also refuses a message when a subscriber's queue is on a node that is down."""
        return cls(message, str(reason), "denied" if reason.getName() == "Not authorized" else "failed")

    @property
    def fix(self) -> str:
        return _FIXES[self.cause]

    def __str__(self) -> str:
        return f"{self.message.topic} ({self.reason}): {self.fix}"


class _HangUps(NamedTuple):
    """How often the connection has ended on a payload of about this size, and when it last did."""

    times: int = 0
    size: int = 0
    last: float = 0.0

    def again(self, size: int) -> "_HangUps":
        return _HangUps(self.times + 1, size, time.monotonic())

    def count_against(self, size: int, least: int) -> bool:
        """Whether it has happened at least so often, and lately. Under half the size gets its own try."""
        if self.times < least or 2 * size < self.size:
            return False
        wait = _FIRST_WAIT_SECONDS * 4 ** min(self.times - least, 10)
        return time.monotonic() < self.last + min(wait, _LONGEST_WAIT_SECONDS)


class Sender:
    """Takes messages from `outbox` to the broker's confirmation or refusal, across connections."""

    def __init__(self, shorten: Shorten | None = None) -> None:
        self.outbox: deque[Outgoing] = deque()
        self.terms = Terms()
        self.refused: dict[str, Refusal] = {}
        """By topic, until a message on that topic is accepted."""
        self.delivered = 0
        self.in_flight: dict[int, Outgoing] = {}
        self._shorten = shorten
        self._hang_ups: dict[str, _HangUps] = {}
        """By topic, until a message on that topic is confirmed."""
        self._too_large = _HangUps()
        """Of the large messages that then had to be shortened, on any topic. Its size is the least."""
        self._relented = False

    def send(self, client: Client) -> bool:
        """Publish what the window has room for, and say whether there was any."""
        waiting = len(self.outbox)
        while self.outbox and self._has_room() and not client.want_write():
            message = self.outbox.popleft()
            payload = self._fit(message)
            if isinstance(payload, Refusal):
                self._settle(message, payload)
                continue
            sent = client.publish(
                message.topic, payload, self.terms.qos, message.retain and self.terms.retain
            )
            if self.terms.qos:
                self.in_flight[sent.mid] = message
            else:
                self._settle(message, None)
        return len(self.outbox) < waiting

    def answered(self, mid: int, reason: ReasonCode) -> None:
        if message := self.in_flight.pop(mid, None):
            size = len(message.payload)
            if size >= self._too_large.size and not (self._is_suspect(message) or reason.is_failure):
                self._too_large = _HangUps()
            self._hang_ups.pop(message.topic, None)
            self._settle(message, Refusal.answered(message, reason) if reason.is_failure else None)

    def interrupted(self, *, suspect: bool) -> None:
        """The connection has ended. With `suspect`, a message under way may have been the cause."""
        sizes = {message.topic: len(message.payload) for message in self.in_flight.values() if suspect}
        for topic, size in sizes.items():
            self._hang_ups[topic] = self._hang_ups.get(topic, _HangUps()).again(size)
            if self._hang_ups[topic].times == 2 and size > _SMALL_PACKET_BYTES // 2:
                self._too_large = self._too_large.again(min(size, self._too_large.size or size))
        self.outbox.extendleft(reversed(self.in_flight.values()))
        self.in_flight.clear()

    def offer_again(self) -> None:
        """Try the refused messages in turn, or all of them once the broker has relented on one."""
        if self.outbox or self.in_flight:
            return  # one of those may be newer
        kept = [
            refusal.message._replace(number=0) for refusal in self.refused.values() if refusal.message.retain
        ]
        self.outbox.extend(kept if self._relented else kept[:1])
        self._relented = False

    def _has_room(self) -> bool:
        if self.in_flight and self._hang_ups:
            together = self.outbox[0], *self.in_flight.values()
            if any(message.topic in self._hang_ups for message in together):
                return False
        return len(self.in_flight) < self.terms.window

    def _is_suspect(self, message: Outgoing) -> bool:
        """Whether the message is likely to end the connection unless it is shortened."""
        own = self._hang_ups.get(message.topic, _HangUps())
        return own.times >= 2 or self._too_large.count_against(len(message.payload), least=2)

    def _fit(self, message: Outgoing) -> bytes | Refusal:
        topic, payload, limit = message.topic, message.payload, self.terms.packet_bytes
        header = _HEADER_BYTES + len(topic.encode())
        size = header + len(payload)
        if topic in self._hang_ups and self._hang_ups[topic].count_against(len(payload), least=3):
            return Refusal(message, f"{size:,} bytes, which keep ending the connection", "hung_up")
        room = min(limit, _SMALL_PACKET_BYTES) if self._is_suspect(message) else limit
        if size > room and self._shorten:
            payload = self._shorten(topic, payload, room - header)
        if header + len(payload) > limit:
            return Refusal(message, f"{size:,} bytes, over its limit of {limit:,}", "too_large")
        return payload

    def _settle(self, message: Outgoing, refusal: Refusal | None) -> None:
        # A later message that was left out must not confirm those that are still under way.
        if not any(0 < other.number < message.number for other in self.in_flight.values()):
            self.delivered = max(self.delivered, message.number)
        earlier = self.refused.pop(message.topic, None)
        if refusal is None:
            self._relented |= earlier is not None
        elif len(self.refused) < _MAX_TOPICS:
            self.refused[message.topic] = refusal

"""Publishing on the broker's terms. A message that it will not take costs that message, and never the link.

What it refuses is kept, the latest for each topic, and offered again. A message that was under way when the
connection ended travels alone until it is confirmed. If it ends a second connection it is shortened, since
MQTT 3.1.1 cannot state a size limit, and after a third it is left out. A bad line looks the same, so neither
verdict lasts: the whole message is tried again, soon at first, and later each time that it fails.
"""

import math
import time
from collections import Counter, deque
from collections.abc import Callable
from typing import Any, NamedTuple

from paho.mqtt.client import Client
from paho.mqtt.reasoncodes import ReasonCode

_SMALL_PACKET_BYTES = 4096
"""The size to try on a broker that does not state its limit."""
_IN_FLIGHT = 20
_HEADER_BYTES = 9
_FIRST_WAIT_SECONDS, _LONGEST_WAIT_SECONDS = 15.0, 3600.0
_SAME_SIZE = 0.9
_MAX_TOPICS = 20_000
_DENIED = "check its ACL"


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
    fix: str = _DENIED

    @property
    def denied(self) -> bool:
        return self.fix == _DENIED

    def __str__(self) -> str:
        return f"{self.message.topic} ({self.reason}): {self.fix}"


class _Suspicion(NamedTuple):
    """That the broker takes no payload of about this size."""

    size: float = math.inf
    times: int = 0
    until: float = 0.0


def _retry_at(failures: int) -> float:
    return time.monotonic() + min(_FIRST_WAIT_SECONDS * 4 ** min(failures - 1, 10), _LONGEST_WAIT_SECONDS)


class Sender:
    """Takes messages from `outbox` to the broker's confirmation or refusal, across connections."""

    def __init__(self) -> None:
        self.outbox: deque[Outgoing] = deque()
        self.terms = Terms()
        self.shorten: Callable[[str, bytes, int], bytes] = lambda topic, payload, room: payload
        """Given a topic and a payload that is too large, a form of it that may fit in so many bytes."""
        self.refused: dict[str, Refusal] = {}
        """By topic, until a message on that topic is accepted."""
        self.delivered = 0
        self.in_flight: dict[int, Outgoing] = {}
        self._strikes: Counter[str] = Counter()
        self._too_large = _Suspicion()
        self._barred: dict[str, tuple[float, int]] = {}
        """Until when, and for what size of payload. One of under half that size gets its own try."""
        self._relented = False

    def send(self, client: Client) -> None:
        """Publish what the window has room for."""
        while self.outbox and len(self.in_flight) < self.terms.window and not client.want_write():
            together = [self.outbox[0], *self.in_flight.values()] if self._strikes and self.in_flight else []
            if any(message.topic in self._strikes for message in together):
                return
            message = self.outbox.popleft()
            payload = self._fit(message)
            if isinstance(payload, Refusal):
                self._settle(message, payload)
                continue
            retain = message.retain and self.terms.retain
            self.in_flight[mid := client.publish(message.topic, payload, self.terms.qos, retain).mid] = (
                message
            )
            if not self.terms.qos:
                self._settle(self.in_flight.pop(mid), None)

    def answered(self, mid: int, reason: ReasonCode) -> None:
        if message := self.in_flight.pop(mid, None):
            shortened = self._is_suspect(message)
            if len(message.payload) >= self._too_large.size and not (shortened or reason.is_failure):
                self._too_large = _Suspicion()
            self._strikes.pop(message.topic, None)
            self._settle(message, Refusal(message, str(reason)) if reason.is_failure else None)

    def interrupted(self, *, suspect: bool) -> None:
        """The connection has ended. With `suspect`, a message under way may have been the cause."""
        sizes = {message.topic: len(message.payload) for message in self.in_flight.values() if suspect}
        for topic, size in sizes.items():
            self._strikes[topic] += 1
            if self._strikes[topic] >= 3:
                self._barred[topic] = _retry_at(self._strikes[topic] - 2), size
            elif self._strikes[topic] == 2 and size > _SMALL_PACKET_BYTES // 2:
                least, times, _ = self._too_large
                until = _retry_at(times) if times else 0.0
                self._too_large = _Suspicion(min(least, _SAME_SIZE * size), times + 1, until)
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

    def _is_suspect(self, message: Outgoing) -> bool:
        """Whether the message is likely to end the connection unless it is shortened."""
        size, _, until = self._too_large
        return self._strikes[message.topic] >= 2 or (
            len(message.payload) >= size and time.monotonic() < until
        )

    def _fit(self, message: Outgoing) -> bytes | Refusal:
        topic, payload, limit = message.topic, message.payload, self.terms.packet_bytes
        header = _HEADER_BYTES + len(topic.encode())
        until, size = self._barred.get(topic, (0, 0))
        if time.monotonic() < until and 2 * len(payload) >= size:
            reason = f"{header + len(payload):,} bytes, which keep ending the connection"
            return Refusal(message, reason, "check its max_packet_size, message_size_limit and ACL")
        room = (min(limit, _SMALL_PACKET_BYTES) if self._is_suspect(message) else limit) - header
        if len(payload) > room:
            payload = self.shorten(topic, payload, room)
        if header + len(payload) > limit:
            reason = f"{header + len(message.payload):,} bytes, over its limit of {limit:,}"
            return Refusal(message, reason, "raise its max_packet_size")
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

"""The connection to the broker, driven by its owner's own loop.

There is no network thread that could die unseen: all traffic moves inside `poll`, and whatever goes wrong
there ends the connection, which is then made anew. Only opening the socket, which may block for seconds,
runs on a short-lived thread.

After a long absence, the link is not ready until the broker's `Backlog` has ended.
"""

import os
import select
import time
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any, Self

from paho.mqtt import client as paho
from paho.mqtt.exception import MQTTException
from paho.mqtt.reasoncodes import ReasonCode

from edgeagent.bugs import Bugs
from edgeagent.config.schema import Config
from edgeagent.daemon.broker import login
from edgeagent.daemon.broker.backlog import Backlog
from edgeagent.daemon.broker.dialler import Dialler
from edgeagent.daemon.broker.inbox import Inbox, Message
from edgeagent.daemon.broker.sender import Outgoing, Sender, Shorten, Terms
from edgeagent.errors import EdgeagentError
from edgeagent.outlets.mqtt import topics
from edgeagent.threads import Bell, in_background, rest

_READ_SECONDS, _OPENING_SECONDS = 0.25, 0.02
_ABSENCE_SECONDS, _STALL_SECONDS = 900.0, 2.0
_ANSWER_SECONDS = 10.0
_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 0.25, 5.0
_LAST_OFFER_SECONDS = 20.0
_BRIEF_SECONDS = 3 * _LAST_RETRY_SECONDS
_TWIN = "another agent uses the same id: give each its own agent_id"
_NETWORK_ERRORS = (OSError, MQTTException, UnicodeError)


def _clocks() -> tuple[float, float]:
    """The wall clock, and the kernel's ticks. libfaketime moves the monotonic clock too, but not those."""
    return time.time(), os.times().elapsed


class Link:
    """Connects, subscribes and reconnects for as long as it is polled. Speaks MQTT 5, else 3.1.1."""

    def __init__(
        self,
        config: Config,
        client_id: str,
        filters: Sequence[str] = (),
        *,
        will: Outgoing | None = None,
        session_seconds: int = 0,
        shed: bool = True,
        heard: float | None = None,
        shorten: Shorten | None = None,
    ) -> None:
        """Raises UsageError if a password or certificate file cannot be used.

        With `session_seconds`, the broker keeps messages for that long while we are away. Given `heard`,
        as an earlier link left it, those of a long absence are marked `queued`.
        """
        self._dialler = Dialler(config, client_id, session_seconds)
        self.broker = self._dialler.broker
        self._config, self._filters, self._will = config, list(filters), will
        self._probe = topics.agent_probe(config.prefix, "none")

        self.inbox = Inbox(config.limits, shed=shed)
        self.backlog = Backlog(self.inbox)
        self.sender = Sender(shorten)
        self.outbox = self.sender.outbox
        """What waits to be sent. Its owner bounds it."""
        self.ready = False
        """Connected, subscribed, and past all that is `queued`."""
        self.heard = heard
        """The wall clock when the broker last sent something while we were ready."""
        self.connections = 0
        """How often it has become ready."""
        self.resumed = False
        """The broker still had our session."""
        self.version = paho.MQTTv5
        self.problem: str | None = None
        """Why it is not ready, with the fix. None until an attempt has failed."""
        self.refused_filters: list[str] = []

        self._client: paho.Client | None = None
        self._opening: Future[paho.Client] | None = None
        self._asked: list[str] = []
        self._answered = False
        self._again = False
        """This attempt has taught us something, and the next follows at once."""
        self._recheck = False
        """MQTT 5 met silence, which may have been a frozen broker's."""
        self._turned_away = False
        """MQTT 5 has failed at once. The first time, a load balancer may have picked a dying node."""
        self._marker_id: int | None = None
        """The packet id of the backlog's marker, until the broker has answered it."""
        self._brief = 0
        """Connections in a row that the broker ended early, for no message of ours."""
        self._offer_at, self._offer_delay = 0.0, _FIRST_RETRY_SECONDS
        self._failure: str | None = None
        self._since = self._retry_at = self._tended = self._waited = time.monotonic()
        self._delay = _FIRST_RETRY_SECONDS
        self._polled = _clocks()
        self._bugs = Bugs()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def unsent(self) -> int:
        """Messages that the broker has not confirmed yet."""
        return len(self.outbox) + len(self.sender.in_flight)

    @property
    def delivered(self) -> int:
        """The number up to which the broker has confirmed, or refused, our messages."""
        return self.sender.delivered

    @property
    def told(self) -> bool:
        """Whether the broker says so when it denies a message."""
        return self.version == paho.MQTTv5 and self.sender.terms.qos > 0

    def publish(self, topic: str, payload: bytes, *, retain: bool = True) -> None:
        """Queue a message. It is sent, again if need be, until the broker confirms or refuses it."""
        self.outbox.append(Outgoing(topic, payload, retain))

    def acknowledge(self) -> None:
        """Let the broker forget every message taken from the inbox so far."""
        if self._client is None or self.inbox.held:
            return
        for packet_id in self.inbox.settle():
            self._client.ack(packet_id, 1)
        if self.backlog.awaits_save:
            self._waited = time.monotonic()
            self.backlog.begin_round(self._ask(self._client))

    def await_acknowledged(self, seconds: float) -> None:
        """Poll until the broker has read our acknowledgements. It may discard them if we hang up sooner."""
        deadline = time.monotonic() + seconds
        if self._client and self.ready:
            self.backlog.question = self._ask(self._client)
        while self.backlog.question and self.ready and time.monotonic() < deadline:
            self.poll(0.05)

    def _ask(self, client: paho.Client) -> int:
        """Unlike a message to ourselves, this is answered under any ACL."""
        return client.unsubscribe(self._probe)[1] or 0

    def _send_marker(self, client: paho.Client, marker: bytes) -> None:
        client.subscribe(self._probe, 1)
        self._marker_id = client.publish(self._probe, marker, 1).mid
        client.unsubscribe(self._probe)

    def unsubscribe(self, filters: Sequence[str]) -> None:
        if self._client and filters:
            self._client.unsubscribe(list(filters))

    def poll(self, timeout: float, *bells: Bell) -> bool:
        """Move traffic both ways, waiting up to `timeout` seconds for some. False if nothing has happened."""
        try:
            if self._client:
                return self._exchange(self._client, timeout, bells)
            return self._connect(timeout, bells)
        except _NETWORK_ERRORS as error:
            self._lose(error)
        except Exception as error:
            self._bugs.report(error, "the broker link")
            self._hang_up()
            self._retry_later(f"a bug in edgeagent ended the connection: {error!r}")
        return True

    def wait_until_ready(self) -> None:
        """Make one attempt. Raises EdgeagentError, with the cause and the fix, if it fails."""
        self.problem = None
        while not self.ready:
            self.poll(0.05)
            if self.problem:
                raise EdgeagentError(self.problem)

    def flush(self, seconds: float) -> bool:
        """Poll until the broker has confirmed everything, and say whether it did."""
        deadline = time.monotonic() + seconds
        while self.unsent and self.ready and time.monotonic() < deadline:
            self.poll(0.05)
        return not self.unsent

    def bid_farewell(self, seconds: float) -> None:
        """Publish the will ourselves, after all that waits."""
        if self._will:
            self.outbox.append(self._will)
        if self.flush(seconds):
            self._will = None

    def close(self) -> None:
        """Leave. Without a farewell it just hangs up, so that the broker publishes the will."""
        if self._client:
            if self._will is None:
                self._client.disconnect()
            self._hang_up()

    def _connect(self, timeout: float, bells: Sequence[Bell]) -> bool:
        if self._opening is None:
            if (wait := self._retry_at - time.monotonic()) > 0:
                return rest(min(timeout, wait), *bells)
            self._opening = in_background("connect", self._new_client)
        if not self._opening.done():
            return rest(min(timeout, _OPENING_SECONDS), *bells)
        opening, self._opening = self._opening, None
        self._since, self._answered, self._failure = time.monotonic(), False, None
        try:
            self._client = opening.result()
        except _NETWORK_ERRORS as error:
            self._retry_later(login.explain_failure(self.broker, error))
        return True

    def _new_client(self) -> paho.Client:
        client = self._dialler.dial(self.version, self._will, self.sender.terms)
        client.on_message, client.on_unsubscribe = self._on_message, self._on_answer
        client.on_connect, client.on_subscribe = self._on_connect, self._on_subscribe
        client.on_publish, client.on_disconnect = self._on_publish, self._on_disconnect
        return client

    def _exchange(self, client: paho.Client, timeout: float, bells: Sequence[Bell]) -> bool:
        sent = self.ready and self.sender.send(client)
        timeout = 0 if sent and not self.sender.in_flight else min(timeout, client.keepalive / 4)
        began = time.monotonic()
        moved = more = self._move(client, timeout, bells)
        if self.backlog.marker and self.backlog.is_marker_lost(time.monotonic() - began):
            self._end_backlog()
            return True
        deadline = time.monotonic() + _READ_SECONDS
        while more and time.monotonic() < deadline and not self.inbox.full:
            more = self._move(client, 0)
        now = time.monotonic()
        if now - self._tended >= 0.5:
            self._tended = now
            client.loop_misc()
            if self.inbox.blocked or self.backlog.between_rounds:
                self._waited = now  # for our owner, and not for the broker
            if not self.ready and now - max(self._since, self._waited) > _ANSWER_SECONDS:
                raise TimeoutError("no answer")
            if self.ready and now >= self._offer_at:
                self._ask_again(client, now)
        return moved or sent

    def _ask_again(self, client: paho.Client, now: float) -> None:
        """An ACL can be corrected while we stay connected, and nothing tells us."""
        refused = self.sender.refused or self.refused_filters
        self._offer_delay = (
            min(2 * self._offer_delay, _LAST_OFFER_SECONDS) if refused else _FIRST_RETRY_SECONDS
        )
        self._offer_at = now + self._offer_delay
        self.sender.offer_again()
        if self.refused_filters and not self._asked:
            self._subscribe(client, self.refused_filters)

    def _subscribe(self, client: paho.Client, filters: list[str]) -> int:
        self._asked = filters
        return client.subscribe([(text, 1) for text in filters])[1] or 0

    def _move(self, client: paho.Client, timeout: float, bells: Sequence[Bell] = ()) -> bool:
        """Write and read once, and say whether there was anything to read, or a bell has rung."""
        stream: Any = client.socket()
        if stream is None:
            raise ConnectionError("it hung up")
        admitted = self.ready or self.backlog.lasts
        reading = [] if admitted and self.inbox.blocked else [stream]
        decrypted = reading and self.broker.tls and stream.pending()
        writing = [stream] if client.want_write() else []
        readable, writable, _ = select.select([*reading, *bells], writing, [], 0 if decrypted else timeout)
        (wall, elapsed), self._polled = self._polled, _clocks()
        if writable:
            client.loop_write()
        if not (stream in readable or decrypted):
            return bool(readable)
        dated = self.ready and self.heard is not None
        # If the wall clock alone has jumped, it was set, and what waits in the socket is fresh.
        stalled = self._polled[1] - elapsed > max(_STALL_SECONDS, timeout + _READ_SECONDS)
        if dated and stalled and self._polled[0] - wall > _ABSENCE_SECONDS:
            raise TimeoutError("the agent stood still for too long")
        if client.loop_read() or client.socket() is None:
            raise ConnectionError("it hung up")
        if self.ready and self.heard is not None:
            self.heard = self._polled[0]
        return True

    def _hang_up(self, *, suspect: bool = False) -> None:
        client, self._client, self.ready = self._client, None, False
        self.backlog.end()
        if client and (stream := client.socket()):
            stream.close()
        self.inbox.orphan()
        self.sender.interrupted(suspect=suspect)

    def _lose(self, error: Exception) -> None:
        was_ready, lasted = self.ready, time.monotonic() - self._since
        unexplained = was_ready and not (self._failure or isinstance(error, TimeoutError))
        idle = not self.sender.in_flight
        self._hang_up(suspect=unexplained)
        if was_ready:
            if lasted > _LAST_RETRY_SECONDS:
                self._delay = _FIRST_RETRY_SECONDS
            # Many brokers evict a twin without a word.
            self._brief = self._brief + 1 if unexplained and idle and lasted < _BRIEF_SECONDS else 0
            cause = self._failure or (f"{error} again. Most likely {_TWIN}" if self._brief > 1 else error)
            self._retry_later(f"lost the broker at {self.broker}: {cause}")
        elif self._again:
            self._again = False
        elif self._answered or self.version != paho.MQTTv5:
            self._retry_later(self._failure or login.explain_failure(self.broker, error))
        elif lasted < 1 and not self._turned_away:
            self._turned_away = True
        else:
            self.version = paho.MQTTv311  # an older broker refuses 5, hangs up, or falls silent
            self._recheck = lasted >= 1 and not self._recheck

    def _retry_later(self, problem: str) -> None:
        self.problem, self.version = problem, paho.MQTTv5
        self.sender.terms, self._recheck, self._turned_away = Terms(), False, False
        self._retry_at = time.monotonic() + self._delay
        self._delay = min(2 * self._delay, _LAST_RETRY_SECONDS)

    def _on_connect(
        self, client: paho.Client, _: Any, flags: paho.ConnectFlags, reason: ReasonCode, properties: Any
    ) -> None:
        self._answered = reason.getName() != "Unsupported protocol version"
        if reason.is_failure:
            # A broker states its terms only to those whose will already keeps them.
            terms = self.sender.terms
            if reason.getName() == "Retain not supported":
                self.sender.terms = terms._replace(retain=False)
            elif reason.getName() == "QoS not supported":
                self.sender.terms = terms._replace(qos=0)
            self._again = self.sender.terms != terms
            self._failure = self._dialler.explain_refusal(reason)
            return
        if self._recheck and self.version != paho.MQTTv5:
            self.version, self._again = paho.MQTTv5, True
            client.disconnect()
            return
        self.resumed, self.sender.terms = flags.session_present, Terms.stated(properties)
        absent = self.heard is not None and abs(time.time() - self.heard) > _ABSENCE_SECONDS
        can_mark = self.told and self._marker_id is None  # some brokers deny a message by hanging up
        self._marker_id = None
        self.backlog.begin(expected=self.resumed and self.heard is not None, is_old=absent, can_mark=can_mark)
        if self._filters:
            self.backlog.question = self._subscribe(client, self._filters)
        else:
            self._end_round(client)

    def _on_subscribe(
        self, client: paho.Client, _: Any, mid: int, reasons: list[ReasonCode], __: Any
    ) -> None:
        if not self._asked:
            return  # it was for the marker
        answers = zip(self._asked, reasons, strict=False)
        self.refused_filters = [text for text, reason in answers if reason.is_failure]
        self._asked = []
        self._on_answer(client, _, mid)

    def _on_answer(self, client: paho.Client, _: Any, mid: int, *__: Any) -> None:
        if mid == self.backlog.question:
            self._end_round(client)

    def _end_round(self, client: paho.Client) -> None:
        self.backlog.end_round()
        if self.backlog.marker:
            self._send_marker(client, self.backlog.marker)
        elif not (self.backlog.lasts and self.backlog.is_old):
            self._become_ready()

    def _end_backlog(self) -> None:
        self.backlog.end()
        self._become_ready()

    def _become_ready(self) -> None:
        if not self.ready:
            self.ready, self.problem = True, None
            self.connections += 1

    def _on_message(self, client: paho.Client, _: Any, message: paho.MQTTMessage) -> None:
        queued, backlog = self.backlog.count(message.mid, retained=message.retain)
        payload, refusal = bytes(message.payload), None
        if len(payload) > self._config.limits.payload_bytes:
            payload, refusal = b"", "too_large"
        self.inbox.put(
            Message(
                message.topic, payload, message.retain, message.mid, refusal, time.time(), queued, backlog
            )
        )
        if message.payload == self.backlog.marker:
            self._end_backlog()

    def _on_publish(self, client: paho.Client, _: Any, mid: int, reason: ReasonCode, __: Any) -> None:
        self.sender.answered(mid, reason)
        if mid == self._marker_id:
            self._marker_id = None
            if reason.getName() != "Success":  # denied, or we may not subscribe to it
                self._end_backlog()

    def _on_disconnect(
        self, client: paho.Client, _: Any, flags: paho.DisconnectFlags, reason: ReasonCode, __: Any
    ) -> None:
        if self.ready and reason.getName() == "Session taken over":
            self._failure = _TWIN
        elif self.ready and reason.getName() == "Keep alive timeout":
            self._failure = "it stopped answering"

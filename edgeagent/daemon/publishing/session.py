"""The agent's standing at the broker: its id, subscriptions and status, and what is logged of them."""

import logging
import math
import os
import time
from typing import NamedTuple

from edgeagent.config.schema import Config
from edgeagent.daemon.broker.inbox import Message
from edgeagent.daemon.broker.link import Link
from edgeagent.daemon.broker.sender import Outgoing
from edgeagent.daemon.process import machine_clock
from edgeagent.daemon.process.logs import Trouble
from edgeagent.daemon.publishing.shortening import Shortener
from edgeagent.outlets.home_assistant.discovery import is_birth
from edgeagent.outlets.mqtt import topics
from edgeagent.store.writer import Writer

_SESSION_SECONDS = 7 * 86_400
_SILENCE_SECONDS = 30.0
_FIRST_ECHO_SECONDS, _LAST_ECHO_SECONDS = 2.0, 30.0
_MAX_RIVALS = 100
_RIVAL = (
    "another agent, %.64r, is online under the prefix %s. If it hears the same sensors, each overwrites the "
    "other's topics until it leaves: stop it, or give it a prefix of its own"
)

_log = logging.getLogger(__name__)


class Obstacle(NamedTuple):
    """Why the agent cannot do its work, as a sentence for the owner, and any topic that it names."""

    text: str
    topic: str | None = None


class Session:
    """A persistent session, under an id that the state folder keeps."""

    def __init__(self, config: Config, store: Writer, *, lossless: bool) -> None:
        """With `lossless`, no message is shed, however long it has waited."""
        self._config, self._store = config, store
        own = store.fact("own_id") or os.urandom(4).hex()
        # With the shard in it, agents that start from copies of one folder do not evict each other.
        shard = "" if config.shard == "0/1" else f"-{config.shard.replace('/', 'of')}"
        self.id = config.agent_id or own + shard
        store.put_fact("own_id", own)
        store.put_fact("agent_id", self.id)

        home = config.home_assistant
        self.birth_topics = topics.births(home.prefix) if home.discovery else ()
        self._statuses = topics.agent_status(config.prefix, "+")
        filters = [*config.filters(), topics.weather(config.prefix, "#"), *self.birth_topics, self._statuses]
        self._filters = list(dict.fromkeys(filters))
        heard = float(store.fact("heard") or 0)
        self._heard = heard or time.time()
        if (
            store.fact("boot_id") not in (None, machine_clock.boot_id())
            and not machine_clock.is_synchronised()
        ):
            heard = 0.0  # a Pi goes on from the time of its shutdown, however long ago that was
        self._status_topic = topics.agent_status(config.prefix, self.id)
        self.link = Link(
            config,
            f"edgeagent-{self.id}",
            self._filters,
            will=Outgoing(self._status_topic, b"offline"),
            session_seconds=_SESSION_SECONDS,
            shed=not lossless,
            heard=None if lossless else heard,
            shorten=Shortener(config),
        )
        self.outage: tuple[float, float] | None = None
        """From when to when, by the wall clock, the broker was last away. It ends at infinity while it is."""
        self._status: bytes | None = None
        """Our status, as the broker last showed it on this connection."""
        self._echo_at, self._echo_delay = 0.0, _FIRST_ECHO_SECONDS
        self._rivals: set[str] = set()
        self._overwritten = False
        self._logged_problem: str | None = None
        self._connections, self._followed = 0, (False, 0)
        self._connected_at = 0.0
        self._refusal: Obstacle | None = None
        self._access = Trouble(_log, "the broker accepts our messages again")
        self._silence = Trouble(_log, "PM2.5 has arrived")

    @property
    def obstacle(self) -> Obstacle | None:
        """Why forecasts cannot reach the broker now."""
        if not self.link.ready:
            return Obstacle(self.link.problem or f"connecting to the broker at {self.link.broker}")
        devices = topics.devices(self._config.home_assistant.prefix)
        refused = dict(self.link.sender.refused)  # the page asks from its own threads
        grave = any(
            refusal.cause == "denied" or not topic.startswith(devices) for topic, refusal in refused.items()
        )
        return self._refusal if grave else None

    def idle_seconds(self) -> float:
        """None are left if the link has come or gone since `renewed`, as it may during a save."""
        return math.inf if (self.link.ready, self.link.connections) == self._followed else 0.0

    def renewed(self) -> bool:
        """Follow the link, and say whether it has connected since the last call."""
        link = self.link
        self._followed = link.ready, link.connections
        if not link.ready or link.connections != self._connections:
            self.outage = self._heard, time.time() if link.ready else math.inf
        self._heard = link.heard or self._heard
        if link.problem and link.problem != self._logged_problem:
            self._logged_problem = link.problem
            _log.warning("%s. Trying again every few seconds", link.problem)
        if not link.ready or link.connections == self._connections:
            return False
        self._connections, self._connected_at = link.connections, time.monotonic()
        self._logged_problem = None
        earlier = (self._store.fact("filters") or "").split("\n")  # the session still holds those
        link.unsubscribe([text for text in earlier if text and text not in self._filters])
        self._store.put_fact("filters", "\n".join(self._filters))
        self._store.put_fact("boot_id", machine_clock.boot_id())
        version = "5" if link.version == 5 else "3.1.1"
        _log.info("connected to the broker at %s with MQTT %s", link.broker, version)
        if refused := [text for text in link.refused_filters if text != self._statuses]:
            _log.warning("the broker does not let us read %s: check its ACL", ", ".join(refused))
        if not link.sender.terms.retain:
            _log.warning("the broker retains nothing, so a new subscriber has to wait for the next forecast")
        if not link.sender.terms.qos:
            _log.warning("the broker allows only QoS 0, so messages are lost whenever the connection is")
        self._status, self._echo_delay = None, _FIRST_ECHO_SECONDS
        return True

    def go_online(self) -> None:
        self.link.outbox.appendleft(Outgoing(self._status_topic, b"online"))
        self._echo_at = time.monotonic() + self._echo_delay

    def hear(self, message: Message) -> bool:
        """Take note of Home Assistant's start or an agent's status, and say whether it was either."""
        topic, payload = message.topic, message.payload
        if topic in self.birth_topics:
            self._overwritten |= is_birth(payload, retained=message.retained)
        elif (agent := topics.agent_of_status(self._config.prefix, topic)) is None:
            return False
        elif agent == self.id:
            if payload == b"online" and self._echo_delay > _FIRST_ECHO_SECONDS:
                # It took a second try, so whatever else we published was denied or replaced too.
                self._overwritten, self._echo_delay = True, _FIRST_ECHO_SECONDS
            self._status = payload
        elif payload == b"offline" and not message.retained:
            self._overwritten = True  # its devices would stay tied to that status
        elif payload == b"online" and self._config.shard == "0/1" and len(self._rivals) < _MAX_RIVALS:
            if agent not in self._rivals:
                _log.warning(_RIVAL, agent, self._config.prefix)
            self._rivals.add(agent)
        return True

    def must_announce(self) -> bool:
        """Whether something has happened since the last call that asks for all retained messages again."""
        overwritten, self._overwritten = self._overwritten, False
        return overwritten

    def review(self, *, has_stations: bool) -> float:
        """A chore of the loop: keep our status true, and log why a connected agent is of no use."""
        link, refused = self.link, self.link.sender.refused
        doubtful = self._status != b"online" and (self._status is not None or not link.told)
        if doubtful and link.ready and not (link.unsent or link.inbox) and time.monotonic() >= self._echo_at:
            self._echo_delay = min(2 * self._echo_delay, _LAST_ECHO_SECONDS)
            self.go_online()
        if not refused:
            self._refusal = None
            self._access.clear()
        elif self._refusal is None or self._refusal.topic not in refused:
            topic = next(iter(refused))
            self._refusal = Obstacle(f"the broker refuses our message on {refused[topic]}", topic)
            self._access.report(self._refusal.text)
        if has_stations:
            self._silence.clear()
        elif self.link.ready and time.monotonic() - self._connected_at > _SILENCE_SECONDS:
            self._silence.report(
                "no PM2.5 has arrived on our topics yet: `edgeagent discover` shows what the broker carries"
            )
        awaits_readings = not (has_stations or self._silence.text)
        echo_at = self._echo_at if doubtful else math.inf
        silent_at = self._connected_at + _SILENCE_SECONDS if awaits_readings else math.inf
        return min(echo_at, silent_at) - time.monotonic() if link.ready else math.inf

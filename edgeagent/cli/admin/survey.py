"""Listening to a broker for a while, to learn which sensors it carries."""

import math
import secrets
import time
from collections.abc import Callable, Sequence

import msgspec
from paho.mqtt.client import topic_matches_sub

from edgeagent.config.schema import Config
from edgeagent.daemon.broker.inbox import Message
from edgeagent.daemon.broker.link import Link
from edgeagent.daemon.broker.subscriptions import Subscriptions
from edgeagent.errors import EdgeagentError
from edgeagent.readings import Reading
from edgeagent.remarks import Remark
from edgeagent.sources.sensors.decoder import EARLY_SECONDS, why_no_pm25
from edgeagent.sources.wording import Note, Wording
from edgeagent.station.clocks.live import own_time
from edgeagent.station.series.timeline import OLDEST_SECONDS

MAX_DEVICES = 5000
MAX_UNREAD_TOPICS = 1000
_MAX_DEVICE_TOPICS = 32
_SAMPLE_BYTES = 60
_TOO_LARGE = Wording("The payload is larger than limits.payload_bytes.")
_UNNAMED = Wording("Nothing names its station: add a [[mapping]] that does.")


class Device(msgspec.Struct):
    """A sensor that was understood."""

    name: str
    firmware: str
    values: dict[str, float] = {}
    """The latest of each quantity."""
    topics: set[str] = set()
    lead: float | None = None
    """How many seconds its latest timestamp was ahead of our clock, if it was too far off to be used."""


class Unread(msgspec.Struct, frozen=True):
    """A topic that gave no reading, though it might hold one."""

    why: Remark | Note | None
    sample: str


class Survey:
    """What has been heard so far. Past its limits, further devices and topics are only flagged."""

    def __init__(self, config: Config) -> None:
        self._decoder = config.decoder()
        self._everything = Subscriptions(msgspec.structs.replace(config, topics=("#",), mapping=()))
        self._filters = config.filters()
        self._understood: set[str] = set()
        self._early: list[tuple[Message, float]] = []
        self.devices: dict[tuple[str, str], Device] = {}
        """By network and name."""
        self.unread: dict[str, Unread] = {}
        self.own_topics: set[str] = set()
        """The agent's own topics on which something arrived."""
        self.messages = 0
        """Not counting the agent's own."""
        self.overflowed = False

    def stations(self) -> list[Device]:
        """The devices that report PM2.5."""
        return [device for device in self.devices.values() if "pm25" in device.values]

    def missed_topics(self, device: Device) -> list[str]:
        """Those of a device's topics that the daemon would not subscribe to."""
        return sorted(t for t in device.topics if not any(topic_matches_sub(f, t) for f in self._filters))

    def listen(self, link: Link, seconds: float, enough: Callable[[], object] = bool) -> None:
        """Hear a ready link's messages until the time is up or there is enough.

        Raises EdgeagentError if the connection is lost.
        """
        deadline = time.monotonic() + seconds
        try:
            while time.monotonic() < deadline and not enough():
                link.poll(0.05)
                while link.inbox:
                    self.hear(link.inbox.take(), time.time())
                link.acknowledge()
                if link.problem:
                    raise EdgeagentError(link.problem)
                self._take_early(time.time() - EARLY_SECONDS)
        finally:
            self._take_early(math.inf)

    def hear(self, message: Message, now: float) -> None:
        if message.topic and not self._everything.wanted(message, now):
            if len(self.own_topics) < MAX_UNREAD_TOPICS:
                self.own_topics.add(message.topic)
            return
        self.messages += 1
        if message.refusal == "too_large":
            self._note_unread(message, _TOO_LARGE())
        elif not message.refusal:
            self._read(message, now)

    def _take_early(self, until: float) -> None:
        """Read the first values that have waited since before then for their attributes."""
        while self._early and self._early[0][1] <= until:
            self._read(*self._early.pop(0), may_wait=False)

    def _read(self, message: Message, now: float, *, may_wait: bool = True) -> None:
        decoded = self._decoder.decode(message.topic, message.payload)
        if decoded.early and may_wait and len(self._early) < MAX_DEVICES:
            self._early.append((message, now))
            return
        readings = [reading for reading in decoded.readings if reading.values]
        for reading in readings:
            self._note_reading(reading, message, decoded.firmware or "plain", now)
        if (why := why_no_pm25(decoded, message.payload)) and not self._gives_pm25(message.topic):
            self._understood.discard(message.topic)
            self._note_unread(message, why)
        elif not readings and decoded.cause not in ("not_a_reading", "duplicate", "empty"):
            self._note_unread(message, decoded.why)

    def _gives_pm25(self, topic: str) -> bool:
        return any(topic in device.topics for device in self.stations())

    def _note_reading(self, reading: Reading, message: Message, firmware: str, now: float) -> None:
        if reading.station is None:
            self._note_unread(message, _UNNAMED())
            return
        key = (reading.network, reading.station)
        if key not in self.devices and len(self.devices) >= MAX_DEVICES:
            self.overflowed = True
            return
        device = self.devices.setdefault(key, Device(reading.station, firmware))
        device.values |= reading.values
        if len(device.topics) < _MAX_DEVICE_TOPICS:
            device.topics.add(message.topic)
            self._understood.add(message.topic)
        self.unread.pop(message.topic, None)
        if reading.time is not None and reading.zoned and not message.retained:
            is_usable = own_time(reading, now) is not None and now - reading.time <= OLDEST_SECONDS
            device.lead = None if is_usable else reading.time - now

    def _note_unread(self, message: Message, why: Remark | Note | None) -> None:
        if message.topic in self._understood:
            return
        if message.topic not in self.unread and len(self.unread) >= MAX_UNREAD_TOPICS:
            self.overflowed = True
            return
        self.unread[message.topic] = Unread(why, message.payload[:_SAMPLE_BYTES].decode(errors="replace"))


def visit(config: Config, filters: Sequence[str]) -> Link:
    """A ready link for a short visit. Its id is its own, so that it never evicts the daemon.

    Raises EdgeagentError, with the cause and the fix, if the broker does not let it in.
    """
    link = Link(config, f"edgeagent-{secrets.token_hex(6)}", filters)
    link.wait_until_ready()
    return link

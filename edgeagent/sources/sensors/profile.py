"""What a firmware's profile is made of, and what decoding a message gives."""

from collections.abc import Callable
from typing import NamedTuple

import msgspec

from edgeagent.readings import Reading
from edgeagent.sources.sensors import reasons
from edgeagent.sources.sensors.fields import Keys, read_object
from edgeagent.sources.sensors.memory import Memory
from edgeagent.sources.sensors.payload import Body, as_name, as_object
from edgeagent.sources.sensors.stated_units import keys_for
from edgeagent.sources.wording import Note


class Decoded(msgspec.Struct, gc=False):
    """What one message means."""

    readings: list[Reading] = []
    """Oldest first. One whose values were all dropped is kept, so that the causes can be counted."""
    why: Note | None = None
    """Why there is no value: one of `reasons`."""
    cause: str | None = None
    """The same in one word, for counting, such as `malformed` or `duplicate`."""
    offline: list[tuple[str, str]] = []
    """The network and name of each device whose last value no longer holds."""
    duplicates: list[Reading] = []
    """Readings left out because another message or topic delivers the same measurement."""
    firmware: str | None = None
    """The profile that read it, or `mapping`."""
    offline_networks: tuple[str, ...] = ()
    """Those whose gateway is gone, so that no value holds on them or on any `<network>:<part>`."""
    early: bool = False
    """It is a topic's first value, and what Home Assistant says of it may follow: decode it again shortly."""

    @property
    def reason(self) -> str | None:
        """`why`, as a sentence."""
        return None if self.why is None else self.why.sentence()


class Source(NamedTuple):
    """What a topic says of its messages."""

    topic: str
    station: str | None
    network: str
    key: str = ""
    """The level that names the value, on a topic that carries one."""


MessageReader = Callable[[Source, Body, Memory], Decoded]


class Profile(NamedTuple):
    """How one firmware speaks."""

    name: str
    filters: tuple[str, ...]
    """Subscriptions that cover its default topics."""
    routes: dict[str, MessageReader | Note | None]
    """By regular expression for the whole topic, the first match winning. None is for topics that never
    carry a reading, and a note says why a topic's readings cannot be read. The groups
    `station`, `base` and `key` make the `Source`."""
    marks: tuple[str, ...] = ()
    """JSON keys that give the firmware away on any other topic, which its last route's reader then reads."""
    marked_topic: str | None = None
    """The expression for such another topic, where the usual guess at its station would be wrong."""
    bare: bool = False
    """It sends no JSON objects, so an object on one of its topics is another device's."""


def network_name(firmware: str, base: str | None) -> str:
    """The `Reading.network` of a firmware's devices under one base topic, application or tenant."""
    return f"{firmware}:{base}" if base else firmware


def refused(cause: str, why: Note) -> Decoded:
    """A message that gives no reading."""
    return Decoded(cause=cause, why=why)


def duplicate(readings: list[Reading], why: Note) -> Decoded:
    """A message whose measurement is already counted."""
    return Decoded(cause="duplicate", why=why, duplicates=readings)


def gone(source: Source) -> list[tuple[str, str]]:
    """`Decoded.offline` for the source's device."""
    return [] if source.station is None else [(source.network, source.station)]


def read_availability(source: Source, body: Body, memory: Memory, networks: tuple[str, ...] = ()) -> Decoded:
    """Read `online` or `offline`, bare or under `state`. `networks` are those that the device passes on."""
    state = body.get("state") if isinstance(body, dict) else body
    decoded = refused("not_a_reading", reasons.AVAILABILITY())
    if isinstance(state, str) and state.lower() == "offline":
        decoded.offline, decoded.offline_networks = gone(source), networks
    return decoded


def json_reader(keys: Keys, *, station_key: str | None = None) -> MessageReader:
    """A reader for JSON objects that need only a key table. `station_key` wins over the topic's name."""

    def read(source: Source, body: Body, memory: Memory) -> Decoded:
        message = as_object(body)
        station = (station_key and as_name(message.get(station_key))) or source.station
        own = keys_for(message, keys, memory.keys_on(source.topic)) if keys.free_form else keys
        return Decoded(read_object(message, own, station, source.network))

    return read

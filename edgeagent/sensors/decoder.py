"""From an MQTT message to readings.

A topic is routed once: to the user's mappings, else to the first firmware whose pattern matches it.
On any other topic the payload decides, by a key that gives its firmware away or by its shape.
"""

import math
import re
from collections.abc import Sequence

from edgeagent.sensors.firmwares import PROFILES, influx, plain, senml
from edgeagent.sensors.mapping import Mapping, mapped_reader
from edgeagent.sensors.memory import Memory, Recent
from edgeagent.sensors.payload import Body, UnreadableError, parse_body
from edgeagent.sensors.profile import CAUSES, Decoded, Reader, Source, network_name, refused

__all__ = ["CAUSES", "DEFAULT_TOPICS", "MAX_DEPTH", "MAX_PAYLOAD_BYTES", "Decoded", "Decoder", "firmware_of"]

MAX_PAYLOAD_BYTES = 256 * 1024
MAX_DEPTH = 32
MAX_TOPIC_LENGTH = 512

DEFAULT_TOPICS = ("sensors/#", *(topic for profile in PROFILES for topic in profile.filters))

_PLAIN_FORM = re.compile(r"sensors/[^/]+/air")
_ROUTES = [
    (re.compile(pattern, re.DOTALL), profile.name, reader)
    for profile in PROFILES
    for pattern, reader in profile.routes.items()
]
_MARKS = {
    mark: (profile.name, reader)
    for profile in PROFILES
    for mark in profile.marks
    if (reader := list(profile.routes.values())[-1])
}
_DROPPED = {"sentinel": "a code for no value", "out_of_range": "out of range", "not_a_number": "not a number"}

_Route = tuple[str | None, Reader | None, Source]


def firmware_of(network: str) -> str:
    """The firmware that a `Reading.network` belongs to."""
    return network.partition(":")[0] or "plain"


class Decoder:
    """Reads messages in the order of their arrival. Not for use from several threads."""

    def __init__(
        self,
        mappings: Sequence[Mapping] = (),
        *,
        max_payload_bytes: int = MAX_PAYLOAD_BYTES,
        max_depth: int = MAX_DEPTH,
    ) -> None:
        self._mappings = tuple(mappings)
        self._max_payload_bytes = max_payload_bytes
        self._max_depth = max_depth
        self._routes: Recent[str, _Route] = Recent()
        self._memory = Memory()

    def decode(self, topic: str, payload: bytes) -> Decoded:
        """What the message means. Never raises, whatever the bytes."""
        route = self._routes.get(topic)
        if route is None:
            if len(topic) > MAX_TOPIC_LENGTH:
                return refused("too_large", f"The topic is longer than {MAX_TOPIC_LENGTH} characters.")
            route = self._route(topic)
            self._routes.put(topic, route)
        firmware, reader, source = route
        if reader is None:
            decoded = refused("not_a_reading", "This topic carries commands, status or output, not readings.")
        elif len(payload) > self._max_payload_bytes:
            decoded = refused("too_large", f"The payload is larger than {self._max_payload_bytes} bytes.")
        else:
            try:
                decoded = reader(source, parse_body(payload, self._max_depth), self._memory)
            except UnreadableError as error:
                decoded = refused(*error.args)
            except RecursionError:  # only where `max_depth` is set beyond Python's own limit
                decoded = refused("too_deep", "The payload is nested too deeply.")
        if decoded.firmware is None:
            decoded.firmware = firmware
        readings = decoded.readings
        if len(readings) > 1:
            readings.sort(key=lambda reading: reading.time or math.inf)
        if not (readings and readings[0].values) and decoded.cause is None:
            _explain(decoded)
        return decoded

    def _route(self, topic: str) -> _Route:
        unnamed = Source(topic, None, "")
        if topic.startswith(("edgeagent/", "$SYS/")):
            return None, None, unnamed
        if mapped := mapped_reader(self._mappings, topic):
            return "mapping", mapped, unnamed
        if _PLAIN_FORM.fullmatch(topic):
            return "plain", _read_plain_form, Source(topic, topic.split("/")[1], "")
        for pattern, firmware, reader in _ROUTES:
            if match := pattern.fullmatch(topic):
                parts = match.groupdict()
                network = network_name(firmware, parts.get("base"))
                return firmware, reader, Source(topic, parts.get("station"), network, parts.get("key") or "")
        if plain.is_command(topic):
            return None, None, unnamed
        return "plain", _read_by_payload, plain.topic_source(topic)


def _read_plain_form(source: Source, body: Body, memory: Memory) -> Decoded:
    # No extra key may make the documented form into another firmware's, or move it to another station.
    if isinstance(body, dict) and ("pm25" in body or "time" in body):
        return Decoded(plain.read_object(body, source.station, ""))
    return _read_by_payload(source, body, memory)


def _read_by_payload(source: Source, body: Body, memory: Memory) -> Decoded:
    reader: Reader
    if isinstance(body, dict) and not _MARKS.keys().isdisjoint(body):
        firmware, reader = next(found for mark, found in _MARKS.items() if mark in body)
    elif senml.is_pack(body):
        firmware, reader = senml.PROFILE.name, senml.read
    elif influx.is_metrics(body):
        firmware, reader = influx.PROFILE.name, influx.read
    else:
        return plain.read(source, body, memory)
    if source.network:  # under `sensors/` the topic's name holds, whatever the format
        source = source._replace(network=network_name(firmware, source.network.partition(":")[2]))
    decoded = reader(source, body, memory)
    decoded.firmware = firmware
    return decoded


def _explain(decoded: Decoded) -> None:
    if not decoded.readings:
        decoded.cause = "unknown"
        decoded.reason = "Nothing in the message is known as a quantity. If it holds one, add a [[mapping]]."
    elif not any(reading.values for reading in decoded.readings):
        causes = sorted({_DROPPED[cause] for reading in decoded.readings for cause in reading.dropped})
        decoded.cause, decoded.reason = "no_value", f"Every value was dropped: {', '.join(causes)}."

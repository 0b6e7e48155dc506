"""From an MQTT message to readings.

A topic is routed once: to the user's mappings, else to the first firmware whose pattern matches it.
On any other topic the payload decides, by a key that gives its firmware away or by its shape.
"""

import math
import re
from collections.abc import Sequence
from functools import partial

from edgeagent.remarks import Remark
from edgeagent.sources.sensors import reasons
from edgeagent.sources.sensors.fields import read_object
from edgeagent.sources.sensors.firmwares import PROFILES, influx, plain, senml
from edgeagent.sources.sensors.mapping import Mapping, mapped_reader
from edgeagent.sources.sensors.memory import Memory, Recent
from edgeagent.sources.sensors.payload import MAX_DEPTH, Body, PayloadError, as_name, as_number, parse_body
from edgeagent.sources.sensors.profile import Decoded, MessageReader, Profile, Source, network_name, refused
from edgeagent.sources.sensors.units import DROPPED, INDEX, measure
from edgeagent.sources.wording import Note

MAX_PAYLOAD_BYTES = 256 * 1024
MAX_TOPIC_LENGTH = 512
EARLY_SECONDS = 1.0
"""How long to wait before decoding an `early` message again."""

DEFAULT_TOPICS = tuple(topic for profile in (plain.PROFILE, *PROFILES) for topic in profile.filters)

_PLAIN_FORM = re.compile(r"sensors/[^/]+/air")
_OUTPUT = re.compile(r"\$SYS/.*|edgeagent/(_.*|[^/]+/(forecast|health|alert|outlook|ventilation))", re.DOTALL)
"""What a broker says of itself, and what an agent publishes under the usual prefix."""
_ROUTES = [
    (re.compile(pattern, re.DOTALL), profile, reader)
    for profile in PROFILES
    for pattern, reader in profile.routes.items()
]
_MARKS = {
    mark: (profile, reader)
    for profile in PROFILES
    for mark in profile.marks
    if callable(reader := list(profile.routes.values())[-1])
}
# A key that looks like PM2.5, and its value, in JSON, line protocol or a query string.
_PM25 = re.compile(
    r"""(?P<key>\b\w{0,60}?(?:pm[ _.-]?(?:2[ _.,p]?5|02)|p25r|(?<![a-z])(?-i:P2)\b)[^"=,:&]{0,60})"""
    r"""(?:"?\s*[:=]\s*(?P<value>"[^"]{0,20}"|[\w.+-]{1,20}))?""",
    re.IGNORECASE,
)

_Route = tuple[str | None, MessageReader | Note | None, Source]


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
                return refused("too_large", reasons.LONG_TOPIC(limit=MAX_TOPIC_LENGTH))
            route = self._route(topic)
            self._routes.put(topic, route)
        firmware, reader, source = route
        if reader is None:
            decoded = refused("not_a_reading", reasons.OTHER_TOPIC())
        elif isinstance(reader, Note):
            decoded = refused("unknown", reader)
        elif len(payload) > self._max_payload_bytes:
            decoded = refused("too_large", reasons.LARGE_PAYLOAD(limit=self._max_payload_bytes))
        else:
            try:
                decoded = reader(source, parse_body(payload, self._max_depth), self._memory)
            except PayloadError as error:
                decoded = refused(error.cause, error.why)
            except RecursionError:  # only where `max_depth` is set beyond Python's own limit
                decoded = refused("too_deep", reasons.BOTTOMLESS_PAYLOAD())
        if decoded.firmware is None:
            decoded.firmware = firmware
        readings = decoded.readings
        if len(readings) > 1:
            readings.sort(key=lambda reading: reading.time or math.inf)
        if not (readings and readings[0].values) and decoded.cause is None:
            _explain(decoded)
        return decoded

    def device(self, topic: str) -> tuple[str, str] | None:
        """The network and name that a topic alone gives, for a message that cannot be read."""
        _, reader, source = self._routes.get(topic) or self._route(topic[:MAX_TOPIC_LENGTH])
        return (source.network, source.station) if reader and source.station else None

    def _route(self, topic: str) -> _Route:
        unnamed = Source(topic, None, "")
        if _OUTPUT.fullmatch(topic):
            return None, None, unnamed
        if mapped := mapped_reader(self._mappings, topic):
            return "mapping", mapped, unnamed
        if _PLAIN_FORM.fullmatch(topic):
            return "plain", _read_plain_form, Source(topic, topic.split("/")[1], "")
        for pattern, profile, reader in _ROUTES:
            if match := pattern.fullmatch(topic):
                chosen = partial(_read_bare, reader) if callable(reader) and profile.bare else reader
                return profile.name, chosen, _source(profile, match)
        if plain.carries_no_readings(topic):
            return None, None, unnamed
        if topic.endswith("/aqi"):
            source = plain.topic_source(topic.removesuffix("/aqi"))
            return "plain", plain.read_beside_index, source._replace(topic=topic, key="")
        return "plain", _read_by_payload, plain.topic_source(topic)


def _source(profile: Profile, match: re.Match[str]) -> Source:
    parts = match.groupdict()
    network = network_name(profile.name, parts.get("base"))
    return Source(match.string, parts.get("station"), network, parts.get("key") or "")


def _read_plain_form(source: Source, body: Body, memory: Memory) -> Decoded:
    # No extra key may make the documented form into another firmware's.
    if isinstance(body, dict) and ("pm25" in body or "time" in body):
        station = as_name(body.get("station")) or source.station
        return Decoded(read_object(body, plain.keys_of(body, source.topic, memory), station, ""))
    return _read_by_payload(source, body, memory)


def _read_bare(reader: MessageReader, source: Source, body: Body, memory: Memory) -> Decoded:
    if isinstance(body, dict):
        return _read_by_payload(plain.topic_source(source.topic), body, memory)
    return reader(source, body, memory)


def _read_by_payload(source: Source, body: Body, memory: Memory) -> Decoded:
    reader: MessageReader
    if isinstance(body, dict) and not _MARKS.keys().isdisjoint(body):
        profile, reader = next(found for mark, found in _MARKS.items() if mark in body)
        if profile.marked_topic and (match := re.fullmatch(profile.marked_topic, source.topic)):
            source = _source(profile, match)
    elif senml.is_pack(body):
        profile, reader = senml.PROFILE, senml.read
    elif influx.is_metrics(body):
        profile, reader = influx.PROFILE, influx.read
    else:
        profile, reader = plain.PROFILE, plain.read
    decoded = reader(source, body, memory)
    decoded.firmware = profile.name
    return decoded


def _explain(decoded: Decoded) -> None:
    if not decoded.readings:
        decoded.cause, decoded.why = "unknown", reasons.NOTHING_KNOWN()
    elif not any(reading.values for reading in decoded.readings):
        causes = sorted({DROPPED[cause] for reading in decoded.readings for cause in reading.dropped})
        decoded.cause, decoded.why = "no_value", reasons.ALL_DROPPED(causes=", ".join(causes))


def why_no_pm25(decoded: Decoded, payload: bytes) -> Remark | Note | None:
    """Why a message gave no PM2.5, if it seems to hold some. For people: the daemon need not ask."""
    readings = decoded.readings + decoded.duplicates
    if decoded.cause not in (None, "unknown", "no_value") or any("pm25" in each.values for each in readings):
        return None
    if fault := next(filter(None, (each.fault for each in readings)), None):
        return fault
    mentions = list(_PM25.finditer(payload.decode(errors="replace")))
    if not mentions or (decoded.cause == "unknown" and decoded.why != reasons.NOTHING_KNOWN()):
        return None
    dropped = {cause for each in readings for cause in each.dropped}
    for mention in mentions:
        value = mention["value"]
        cause = measure("pm25", as_number(value.strip('"'))) if value else min(dropped, default="")
        if cause in dropped:
            return reasons.PM25_DROPPED(key=mention["key"], cause=DROPPED[str(cause)])
    key = min((mention["key"] for mention in mentions), key=lambda key: bool(INDEX.search(key)))
    return (reasons.PM25_INDEX if INDEX.search(key) else reasons.PM25_UNSURE)(key=key)

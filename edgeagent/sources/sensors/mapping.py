"""A user's own statement of what a topic carries: one `[[mapping]]` table of the config."""

import math
import re
from collections.abc import Sequence
from typing import Any

import msgspec

from edgeagent.readings import QUANTITIES
from edgeagent.sources.sensors import reasons
from edgeagent.sources.sensors.fields import Field, Found, field, own_stamp, reading
from edgeagent.sources.sensors.firmwares.plain import topic_source
from edgeagent.sources.sensors.memory import Memory
from edgeagent.sources.sensors.payload import Body, Stamp, as_object, as_stamp
from edgeagent.sources.sensors.profile import Decoded, MessageReader, Source, read_availability, refused
from edgeagent.sources.sensors.topic_filters import is_filter, pattern
from edgeagent.sources.sensors.units import Conversion, conversion, unit_names

_STEP = re.compile(r"""\[(\d+)\]|\["([^"]+)"\]|\['([^']+)'\]|(?:^|\.)([^.\[\]]+)""")
_WILDCARD_NUMBER = re.compile(r"\{(\d+)\}")
_ABSENT = object()


class Mapping(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """Where one quantity is found. A topic that any mapping matches is read by the mappings alone."""

    topic: str
    """The MQTT topic to read. It may contain the wildcards `+` and `#`. Required."""
    quantity: str
    """The quantity that the value measures, such as `pm25`. Required."""
    path: str | None = None
    """Where the value is in the JSON message, such as `air.pm[0].value` or `a["odd [key]"]`. Leave it out if
    the message is only a number."""
    unit: str | None = None
    """The unit of the value. By default it is the standard unit of the quantity."""
    scale: float = 1.0
    """A factor that the value is multiplied by before its unit is converted."""
    station: str | None = None
    """The name of the station. `{1}` stands for the text that the first wildcard matched. By default the name
    is taken from the topic."""
    time_path: str | None = None
    """Where the timestamp is in the JSON message. By default a usual key such as `time`, `timestamp` or `ts`
    is used."""
    on_change: bool = False
    """Set this if the device reports only when the value changes. Silence then means that the value is the
    same."""

    def __post_init__(self) -> None:
        if not is_filter(self.topic):
            raise ValueError(
                f"topic {self.topic!r} is no MQTT filter: + and # must fill a level, and # must come last"
            )
        if self.quantity not in QUANTITIES:
            raise ValueError(f"quantity {self.quantity!r} is unknown: use one of {', '.join(QUANTITIES)}")
        if conversion(self.quantity, self.unit) is None:
            units = ", ".join(unit_names(self.quantity))
            raise ValueError(f"unit {self.unit!r} is no unit of {self.quantity}: use one of {units}")
        if not 0 < self.scale < math.inf:
            raise ValueError(f"scale {self.scale} must be a number above 0, such as 0.1")
        for key, path in (("path", self.path), ("time_path", self.time_path)):
            if path is not None and not _steps(path):
                raise ValueError(f"{key} {path!r} is no JSON path: write it like air.pm[0].value")
        if self.station is not None and not self.station.strip():
            raise ValueError("station is empty: give a name, or leave it out to take one from the topic")
        wildcards = self.topic.count("+") + self.topic.count("#")
        if any(not 1 <= int(n) <= wildcards for n in _WILDCARD_NUMBER.findall(self.station or "")):
            raise ValueError(
                f"station {self.station!r} refers to a wildcard that topic {self.topic!r} lacks: "
                "{1} is the first + or #"
            )


def _steps(path: str) -> list[str]:
    """The keys and indices of a path; none if it is malformed."""
    path = re.sub(r"^\$(?=[.\[])", "", path)
    return [] if _STEP.sub("", path) else ["".join(groups) for groups in _STEP.findall(path)]


def _follow(value: Any, steps: list[str]) -> Any:
    if not steps:
        return value
    if isinstance(value, list) and steps[0].isdecimal() and int(steps[0]) < len(value):
        return _follow(value[int(steps[0])], steps[1:])
    if isinstance(value, dict):
        for length in range(len(steps), 0, -1):  # a key may hold dots itself, as `PM2.5` does
            if (key := ".".join(steps[:length])) in value:
                return _follow(value[key], steps[length:])
    return _ABSENT


class _Rule:
    """A mapping, applied to one topic."""

    def __init__(self, mapping: Mapping, topic: str, wildcards: Sequence[str]) -> None:
        scale, offset = convert = field(mapping.quantity, mapping.unit).convert
        if mapping.scale != 1:
            convert = Conversion(scale * mapping.scale, offset)
        self.field = Field(mapping.quantity, convert)
        self.steps = _steps(mapping.path or "")
        self.time_steps = _steps(mapping.time_path or "")
        self.on_change = mapping.on_change
        self.source = topic_source(topic)
        if mapping.station is not None:
            station = _WILDCARD_NUMBER.sub(lambda number: wildcards[int(number[1]) - 1], mapping.station)
            self.source = Source(topic, station or None, "")

    def stamp(self, body: Body) -> Stamp:
        return as_stamp(_follow(body, self.time_steps)) if self.time_steps else own_stamp(as_object(body))


def mapped_reader(mappings: Sequence[Mapping], topic: str) -> MessageReader | None:
    """The reader that the mappings make for a topic, or None if none of them matches it."""
    rules = [
        _Rule(mapping, topic, match.groups(""))
        for mapping in mappings
        if (match := pattern(mapping.topic).fullmatch(topic))
    ]

    def read(source: Source, body: Body, memory: Memory) -> Decoded:
        if isinstance(body, str) and body.lower() in ("offline", "unavailable", "unknown"):
            return read_availability(rules[0].source, "offline", memory)
        groups: dict[tuple[Source, Stamp, bool], Found] = {}
        for rule in rules:
            value = _follow(body, rule.steps)
            if value is not _ABSENT and not isinstance(value, dict | list):
                found = groups.setdefault((rule.source, rule.stamp(body), rule.on_change), [])
                found.append((rule.field, value))
        if not groups:
            paths = ", ".join(".".join(rule.steps) or "(a bare number)" for rule in rules)
            return refused("unknown", reasons.NOTHING_MAPPED(paths=paths))
        readings = []
        for (named, stamp, on_change), found in groups.items():
            readings += reading(found, named.station, named.network, stamp, on_change=on_change)
        return Decoded(readings)

    return read if rules else None

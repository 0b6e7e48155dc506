"""JSON objects and bare numbers from no known firmware, read by their names."""

import re

from edgeagent.sources.sensors import reasons
from edgeagent.sources.sensors.entities import described, from_best_topic
from edgeagent.sources.sensors.fields import FREE_FORM, MAX_KEYS, Keys, own_stamp, read_object, reading
from edgeagent.sources.sensors.memory import Memory
from edgeagent.sources.sensors.names import names_group, names_other_measurement, parse_name
from edgeagent.sources.sensors.payload import Body, Object, as_name, as_object, as_objects
from edgeagent.sources.sensors.profile import Decoded, Profile, Source, network_name, refused
from edgeagent.sources.sensors.stated_units import keys_for, stated_units
from edgeagent.sources.sensors.units import POLLUTANTS

_NO_READINGS = re.compile(
    r"(?:^|/)cmnd/|/set/[^/]*$"
    r"|/(?:set|get|cmd|command|config|down|forecast|daily|24h|avg|average|min|max|stats)$"
)
_DEVICE_KEYS = ("device_id", "deviceId", "sensor_id", "device", "serial", "mac", "location")


def carries_no_readings(topic: str) -> bool:
    """Whether the topic, by common custom, carries orders to a device or figures derived from readings."""
    return bool(_NO_READINGS.search(topic))


def topic_source(topic: str) -> Source:
    """The station is the last level that names neither a quantity nor a kind of data (`air`, `state`).

    The levels before it are its network, so `north/gate/air` and `south/gate/air` stay apart.
    """
    levels = [level for level in topic.split("/") if level]
    key = station = ""
    while levels and not station:
        if not key and (name := parse_name(levels[-1])):
            key = levels.pop()
            if not names_group(name.device) and levels[:-1] != ["sensors"]:
                station = name.device
        elif names_group(levels[-1]) and levels[:-1] != ["sensors"]:
            levels.pop()
        else:
            station = levels.pop()
    network = "" if levels == ["sensors"] else network_name("plain", "/".join(levels))
    return Source(topic, station or None, network, key)


def read(source: Source, body: Body, memory: Memory) -> Decoded:
    """Read an object, an array of them, or one value that the topic names."""
    if isinstance(body, str):
        return _read_value(source, {"value": body}, memory)
    if isinstance(body, dict) and "value" in body and source.key:
        return _read_value(source, body, memory)
    readings = []
    for message in [body] if isinstance(body, dict) else as_objects(body):
        keys = keys_of(message, source.topic, memory)
        readings += read_object(message, keys, _station(source, message), source.network)
    return Decoded(readings)


def read_beside_index(source: Source, body: Body, memory: Memory) -> Decoded:
    """On a topic that is named after an index, only a value with its unit is a concentration."""
    message = as_object(body)
    stated = dict(stated_units(message))

    def is_labelled(key: str) -> bool:
        name = parse_name(key)
        if name is None or name.quantity not in POLLUTANTS:
            return name is not None or not isinstance(message[key], dict | list)
        return bool(name.unit or name.quantity in stated or as_object(message[key]).get("unit"))

    if len(message) <= MAX_KEYS:
        decoded = read(source, {key: value for key, value in message.items() if is_labelled(key)}, memory)
        if any("pm25" in one.values for one in decoded.readings):
            return decoded
    return refused("not_a_reading", reasons.INDEX_TOPIC())


def keys_of(message: Object, topic: str, memory: Memory) -> Keys:
    """How to read a message's keys, given the units that it or Home Assistant's discovery states."""
    return keys_for(message, FREE_FORM, memory.keys_on(topic))


def _station(source: Source, message: Object) -> str | None:
    named = as_name(message.get("station"))
    # A topic such as `home/air` or `sensors/data` may be shared by many devices.
    if not named and (source.network == "plain" or names_group(source.station or "")):
        named = next(filter(None, (as_name(message.get(key)) for key in _DEVICE_KEYS)), None)
    return named or source.station


def _read_value(source: Source, message: Object, memory: Memory) -> Decoded:
    meaning = described(source.topic, source.key, memory)
    field = meaning and meaning[0].in_unit(message.get("unit"))
    # The level that passed for a station may be what was measured, as in `pi/cpu/temperature`.
    if not field or names_other_measurement(source.station or "", field.quantity):
        return Decoded()
    readings = reading([(field, message["value"])], source.station, source.network, own_stamp(message))
    return from_best_topic(readings[0], field, "", memory)


PROFILE = Profile("plain", ("sensors/#",), {})

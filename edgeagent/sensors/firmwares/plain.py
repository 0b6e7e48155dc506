"""JSON objects and bare numbers from no known firmware, read by their names."""

import re

from edgeagent.readings import Reading
from edgeagent.sensors.fields import FREE_FORM, Keys, find, own_stamp, reading, samples
from edgeagent.sensors.firmwares.home_assistant import described
from edgeagent.sensors.memory import Memory
from edgeagent.sensors.names import names_group, names_other_measurement, parse_name
from edgeagent.sensors.payload import NO_STAMP, Body, Object, Stamp, as_name, as_objects
from edgeagent.sensors.profile import Decoded, Source, network_name

_COMMAND = re.compile(r"(?:^|/)cmnd/|/(?:set|get|cmd|command|config|down)$|/set/[^/]*$")
_DEVICE_KEYS = ("device_id", "deviceId", "sensor_id", "device", "serial", "mac", "location", "name")


def is_command(topic: str) -> bool:
    """Whether the topic, by common custom, carries orders to a device."""
    return bool(_COMMAND.search(topic))


def topic_source(topic: str) -> Source:
    """The station is the last level that names neither a quantity nor a kind of data (`air`, `state`).

    The levels before it are its network, so `north/gate/air` and `south/gate/air` stay apart.
    """
    levels = [level for level in topic.split("/") if level]
    key = station = ""
    while levels and not station:
        if not key and (name := parse_name(levels[-1])):
            key = levels.pop()
            station = name.device if name.foreign else ""
        elif names_group(levels[-1]) and levels[:-1] != ["sensors"]:
            levels.pop()
        else:
            station = levels.pop()
    network = "" if levels == ["sensors"] else network_name("plain", "/".join(levels))
    return Source(topic, station or None, network, key)


def read(source: Source, body: Body, memory: Memory) -> Decoded:
    """Read an object, an array of them, or one value that the topic names."""
    if isinstance(body, str):
        return Decoded(_read_value(source, {"value": body}, memory))
    readings = []
    for message in [body] if isinstance(body, dict) else as_objects(body):
        if "value" in message and source.key:
            readings += _read_value(source, message, memory)
        else:
            readings += read_object(message, _station(source, message), source.network)
    return Decoded(readings)


def read_object(
    message: Object, station: str | None, network: str, keys: Keys = FREE_FORM, stamp: Stamp = NO_STAMP
) -> list[Reading]:
    """The readings of one object. `stamp` is for those without a time of their own."""
    stamp = own_stamp(message, stamp)
    batch: list[Object] = []
    readings = reading(find(message, keys, batch), station, network, stamp)
    for item in batch:
        for found, item_stamp in samples(item, keys, own_stamp(item, stamp)):
            readings += reading(found, station, network, item_stamp)
    return readings


def _station(source: Source, message: Object) -> str | None:
    named = as_name(message.get("station")) or source.station
    return named or next(filter(None, (as_name(message.get(key)) for key in _DEVICE_KEYS)), None)


def _read_value(source: Source, message: Object, memory: Memory) -> list[Reading]:
    meaning = described(source.topic, source.key, memory)
    # The level that passed for a station may be what was measured, as in `pi/cpu/temperature`.
    if meaning is None or names_other_measurement(source.station or "", meaning[0].quantity):
        return []
    field = meaning[0].in_unit(message.get("unit"))
    found = [(field, message["value"])] if field else []
    return reading(found, source.station, source.network, own_stamp(message))

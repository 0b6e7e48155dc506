"""Zigbee2MQTT: a device's whole cached state in every message, sent when any part of it changes."""

from edgeagent.sources.sensors.fields import Keys, field, find, reading
from edgeagent.sources.sensors.memory import Memory
from edgeagent.sources.sensors.payload import Body, as_object, as_stamp
from edgeagent.sources.sensors.profile import Decoded, Profile, Source, gone, read_availability
from edgeagent.sources.sensors.stated_units import keys_for

_KEYS = Keys({"co": field("co", "ppm"), "rain": None, "precipitation": None}, free_form=True)
_NO_VALUE = (None, -1, 65535, "-1", "null")


def _read(source: Source, body: Body, memory: Memory) -> Decoded:
    message = as_object(body)
    if isinstance(body, str) and source.station:  # the `attribute` output: one topic for each key
        station, _, key = source.station.rpartition("/")
        message, source = {key: body}, source._replace(station=station or None)
    stamp = as_stamp(message.get("last_seen"))
    # A unit in the message itself is only that of the device's display.
    keys = keys_for({}, _KEYS, memory.keys_on(source.topic))
    readings = reading(find(message, keys), source.station, source.network, stamp, on_change=True)
    # A purifier that is switched off says so once, and its last value must not be held.
    return Decoded(readings, offline=gone(source) if message.get("pm25", 0) in _NO_VALUE else [])


def _read_will(source: Source, body: Body, memory: Memory) -> Decoded:
    return read_availability(source, body, memory, (source.network,))


_BASE = r"(?P<base>(?:[^/]*/)??(?:zigbee2mqtt|z2m)[^/]*)/"

PROFILE = Profile(
    "zigbee2mqtt",
    ("zigbee2mqtt/#",),
    {
        r"(?P<base>.+)/bridge/state": _read_will,
        _BASE + r"(?:bridge/.*|.+/[gs]et(?:/[^/]+)?)": None,
        _BASE + r"(?P<station>.+)/availability": read_availability,
        _BASE + r"(?P<station>.+)": _read,
    },
    marks=("linkquality",),
    marked_topic=r"(?P<base>(?!sensors/)[^/]+)/(?P<station>.+)",
)

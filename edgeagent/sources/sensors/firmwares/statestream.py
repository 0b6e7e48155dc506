"""ESPHome and Home Assistant's statestream, which share the topic `<base>/sensor/<name>/state`.

For ESPHome the base is the device. For statestream it is the whole house, and the name holds the
device. A base is statestream's if it is called so, or once it has sent an entity's attributes.
Both send bare numbers, so a unit is known only from discovery metadata or those attributes.
"""

from edgeagent.sources.sensors import reasons
from edgeagent.sources.sensors.entities import ATTRIBUTES, described, from_best_topic
from edgeagent.sources.sensors.fields import reading
from edgeagent.sources.sensors.memory import Memory
from edgeagent.sources.sensors.names import parse_name
from edgeagent.sources.sensors.payload import Body, as_name
from edgeagent.sources.sensors.profile import (
    Decoded,
    Profile,
    Source,
    gone,
    network_name,
    read_availability,
    refused,
)
from edgeagent.sources.sensors.units import POLLUTANTS

_USUAL_ATTRIBUTES = ("friendly_name", "state_class", "attribution")
"""These show that an entity's attributes are published, and so that a missing unit means none."""
_STATESTREAM = "statestream"


def _read_attribute(source: Source, body: Body, memory: Memory) -> Decoded:
    entity, _, attribute = source.topic.rpartition("/")
    memory.devices.put((_STATESTREAM, source.network), True)
    if attribute in ATTRIBUTES and (value := as_name(body)):
        memory.metadata.put((f"{entity}/state", attribute), value)
    if attribute in _USUAL_ATTRIBUTES and parse_name(entity.rpartition("/")[2]):
        memory.metadata.put((f"{entity}/state", "attributes"), "published")
    return refused("not_a_reading", reasons.ATTRIBUTE())


def _read_status(source: Source, body: Body, memory: Memory) -> Decoded:
    """A node's last will, or Home Assistant's, whose topic does not follow its statestream's base."""
    base = None if source.station in ("homeassistant", "hass") else source.topic.removesuffix("/status")
    return read_availability(source, body, memory, (network_name(_STATESTREAM, base),))


def _read_node(source: Source, body: Body, memory: Memory) -> Decoded:
    house = network_name(_STATESTREAM, source.topic.rsplit("/", 3)[0])
    if (_STATESTREAM, house) not in memory.devices:
        return _read_state(source, body, memory, statestream=False)
    decoded = _read_state(source._replace(network=house), body, memory)
    decoded.firmware = _STATESTREAM
    return decoded


def _read_state(source: Source, body: Body, memory: Memory, *, statestream: bool = True) -> Decoded:
    meaning = described(source.topic, source.key, memory)
    if meaning is None or meaning[0].quantity == "rain":  # a rain entity is a rate or a running total
        return refused("unknown", reasons.UNKNOWN_ENTITY(name=source.key))
    field, device = meaning
    if statestream:
        source = source._replace(station=device or None)
    if body in ("unavailable", "unknown"):
        decoded = refused("not_a_reading", reasons.NO_STATE(state=body))
        if field.quantity == "pm25":
            decoded.offline = gone(source)
        return decoded
    has_metadata = any((source.topic, attribute) in memory.metadata for attribute in ATTRIBUTES)
    if not has_metadata and field.quantity in POLLUTANTS and (source.topic, "attributes") in memory.metadata:
        return refused("unknown", reasons.NO_UNIT(name=source.key))
    readings = reading([(field, body)], source.station, source.network, on_change=statestream)
    decoded = from_best_topic(readings[0], field, device, memory)
    # Statestream sends a state first and its attributes after.
    if (source.topic, "unit_of_measurement") not in memory.metadata:
        decoded.early = (_STATESTREAM, "heard", source.topic) not in memory.devices
        memory.devices.put((_STATESTREAM, "heard", source.topic), True)
    return decoded


_HOUSE = (
    r"(?i:(?:.*/)?(?:ha|hass(?:io)?|home[-_]?assistant|[^/]*state[-_]?stream[^/]*|(?:ha|hass)[-_]states?))"
)

STATESTREAM = Profile(
    _STATESTREAM,
    # Listed before the states, so that a broker hands over the retained units first.
    tuple(f"+/sensor/+/{attribute}" for attribute in ATTRIBUTES + _USUAL_ATTRIBUTES),
    {
        rf"(?P<base>.+)/sensor/[^/]+/(?:{'|'.join(ATTRIBUTES + _USUAL_ATTRIBUTES)}|last_updated)": (
            _read_attribute
        ),
        rf"(?P<base>{_HOUSE})/sensor/(?P<key>[^/]+)/state": _read_state,
        rf"{_HOUSE}/(?:sensor|binary_sensor|number|input_number|climate|weather|fan)/[^/]+/[^/]+": None,
    },
    bare=True,
)
ESPHOME = Profile(
    "esphome",
    ("+/sensor/+/state", "+/status"),
    {
        r"(?P<station>(?!sensors/)[^/]+)/status": _read_status,
        r".+/(?:binary_sensor|text_sensor|number|select|switch|climate)/[^/]+/(?:[^/]+/)?state": None,
        r"(?:(?P<base>.+)/)?(?P<station>[^/]+)/sensor/(?P<key>[^/]+)/state": _read_node,
    },
    bare=True,
)

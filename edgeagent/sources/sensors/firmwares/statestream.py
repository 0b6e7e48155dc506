"""ESPHome and Home Assistant's statestream, which share the topic `<base>/sensor/<name>/state`.

For ESPHome the base is the device. For statestream it is the whole house, and the name holds the
device. A base is statestream's if it is called so, or once it has sent an entity's attributes.
Both send bare numbers, so a unit is known only from discovery metadata or those attributes.
"""

import re
from functools import lru_cache

from edgeagent.readings import Reading
from edgeagent.sources.sensors import reasons
from edgeagent.sources.sensors.fields import FREE_FORM, OWN_KEYS, Field, named_field, reading
from edgeagent.sources.sensors.memory import MAX_REMEMBERED, Memory
from edgeagent.sources.sensors.names import names_other_measurement, parse_name
from edgeagent.sources.sensors.payload import Body, Object, as_name, as_object
from edgeagent.sources.sensors.profile import (
    Decoded,
    Profile,
    Source,
    duplicate,
    gone,
    network_name,
    read_availability,
    refused,
)
from edgeagent.sources.sensors.units import POLLUTANTS

# Classes that settle a name. A temperature or a pressure may be of anything, so theirs only confirm one.
_POLLUTANT_CLASSES = {
    "pm1": "pm1",
    "pm25": "pm25",
    "pm10": "pm10",
    "carbon_dioxide": "co2",
    "carbon_monoxide": "co",
    "nitrogen_dioxide": "no2",
    "ozone": "o3",
    "sulphur_dioxide": "so2",
}
_WEATHER_CLASSES = {
    "temperature": "temperature",
    "humidity": "humidity",
    "pressure": "pressure",
    "atmospheric_pressure": "pressure",
    "wind_speed": "wind_speed",
    "speed": "wind_speed",
    "wind_direction": "wind_direction",
}
_ATTRIBUTES = ("unit_of_measurement", "device_class")
_USUAL_ATTRIBUTES = ("friendly_name", "state_class", "attribution")
"""These show that an entity's attributes are published, and so that a missing unit means none."""
_SHORT_NAMES = {
    "unit_of_measurement": "unit_of_meas",
    "device_class": "dev_cla",
    "state_topic": "stat_t",
    "value_template": "val_tpl",
}
_COPYING_TEMPLATE = re.compile(
    r"""\{\{ *(?:value|value_json(?:(?:\.|\[["'])(?P<key>(?<=\.)\w+|(?<!\.)[^"']+)(?:["']\])?)+)"""
    r"(?: *\| *(?:float|int|round|default|is_defined)(?:\([^()]*\))?)* *\}\}"
)
_MAX_KEYS = 32
_STATESTREAM = "statestream"


def described(topic: str, name: str, memory: Memory) -> tuple[Field, str] | None:
    """The field on a topic and the device in its name, as the name and any metadata have it."""
    metadata = memory.metadata
    return entity_meaning(
        name, metadata.get((topic, "device_class")), metadata.get((topic, "unit_of_measurement"))
    )


@lru_cache(maxsize=MAX_REMEMBERED)
def entity_meaning(text: str, device_class: str | None, unit: str | None) -> tuple[Field, str] | None:
    """What an entity measures, and the device in its name."""
    name = parse_name(text) or (parse_name(f"{text} {unit}") if unit else None)
    if device_class in _POLLUTANT_CLASSES and (not name or name.quantity != _POLLUTANT_CLASSES[device_class]):
        quantity = _POLLUTANT_CLASSES[device_class]
        if names_other_measurement(text, quantity):
            return None
        name = parse_name(f"{text} concentration")
        field, device = Field(quantity), name.device if name else text
    elif name and (
        not device_class or (_POLLUTANT_CLASSES | _WEATHER_CLASSES).get(device_class) == name.quantity
    ):
        field, device = named_field(name), name.device
    else:
        return None
    converted = field.in_unit(unit)
    return (converted, device) if converted else None


def _read_discovery(source: Source, body: Body, memory: Memory) -> Decoded:
    """Read one sensor's config, or a device's, whose components share what they do not say themselves."""
    config = as_object(body)
    components = as_object(config.get("components", config.get("cmps")))
    for own in map(as_object, components.values()) if components else [config]:
        if own.get("platform", own.get("p", "sensor")) == "sensor":
            topic = _option(own, "state_topic") or _option(config, "state_topic")
            base = as_name(own.get("~", config.get("~"))) or "~"
            if topic:
                _describe(topic.replace("~", base, 1), own, memory)
    return refused("not_a_reading", reasons.DISCOVERY())


def _option(config: Object, name: str) -> str | None:
    return as_name(config.get(name, config.get(_SHORT_NAMES[name])))


def _describe(topic: str, config: Object, memory: Memory) -> None:
    template = _COPYING_TEMPLATE.fullmatch(_option(config, "value_template") or "{{ value }}")
    if template is None:
        return  # it computes something, and the unit is the result's
    stated = {attribute: _option(config, attribute) for attribute in _ATTRIBUTES}
    if not (key := template["key"]):
        for attribute, value in stated.items():
            if value:
                memory.metadata.put((topic, attribute), value)
            else:
                memory.metadata.pop((topic, attribute), None)
        return
    meaning = entity_meaning(key, stated["device_class"], stated["unit_of_measurement"])
    known = (
        meaning[0] if meaning and (FREE_FORM[key] or stated["device_class"] in _POLLUTANT_CLASSES) else None
    )
    keys = {other: known for other, known in memory.keys.pop(topic, {}).items() if other != key}
    if known != FREE_FORM[key] and key not in OWN_KEYS and len(keys) < _MAX_KEYS:
        keys[key] = known
    if keys:
        memory.describe(topic, keys)


def _read_attribute(source: Source, body: Body, memory: Memory) -> Decoded:
    entity, _, attribute = source.topic.rpartition("/")
    memory.devices.put((_STATESTREAM, source.network), True)
    if attribute in _ATTRIBUTES and (value := as_name(body)):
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
    has_metadata = any((source.topic, attribute) in memory.metadata for attribute in _ATTRIBUTES)
    if not has_metadata and field.quantity in POLLUTANTS and (source.topic, "attributes") in memory.metadata:
        return refused("unknown", reasons.NO_UNIT(name=source.key))
    readings = reading([(field, body)], source.station, source.network, on_change=statestream)
    decoded = from_best_topic(readings[0], field, device, memory)
    # Statestream sends a state first and its attributes after.
    if (source.topic, "unit_of_measurement") not in memory.metadata:
        decoded.early = (_STATESTREAM, "heard", source.topic) not in memory.devices
        memory.devices.put((_STATESTREAM, "heard", source.topic), True)
    return decoded


def from_best_topic(value: Reading, field: Field, device: str, memory: Memory) -> Decoded:
    """Pass on one topic's value, unless a better topic (raw, not corrected) gives the same quantity."""
    if memory.prefers((value.network, value.station, field.quantity), (field.rank, device)):
        return Decoded([value])
    return duplicate([value], reasons.BETTER_TOPIC(quantity=field.quantity))


_HOUSE = (
    r"(?i:(?:.*/)?(?:ha|hass(?:io)?|home[-_]?assistant|[^/]*state[-_]?stream[^/]*|(?:ha|hass)[-_]states?))"
)

DISCOVERY = Profile(
    "discovery",
    tuple(f"homeassistant/{kind}/{ids}/config" for kind in ("sensor", "device") for ids in ("+/+", "+")),
    {r"[^/]+/(?:sensor|device)/[^/]+(?:/[^/]+)?/config": _read_discovery},
)
STATESTREAM = Profile(
    _STATESTREAM,
    # Listed before the states, so that a broker hands over the retained units first.
    tuple(f"+/sensor/+/{attribute}" for attribute in _ATTRIBUTES + _USUAL_ATTRIBUTES),
    {
        rf"(?P<base>.+)/sensor/[^/]+/(?:{'|'.join(_ATTRIBUTES + _USUAL_ATTRIBUTES)}|last_updated)": (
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

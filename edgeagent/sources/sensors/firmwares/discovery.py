"""Home Assistant's MQTT discovery, which gives the unit and device class of the values on other topics."""

import re

from edgeagent.sources.sensors import reasons
from edgeagent.sources.sensors.entities import ATTRIBUTES, POLLUTANT_CLASSES, entity_meaning
from edgeagent.sources.sensors.fields import FREE_FORM, OWN_KEYS
from edgeagent.sources.sensors.memory import Memory
from edgeagent.sources.sensors.payload import Body, Object, as_name, as_object
from edgeagent.sources.sensors.profile import Decoded, Profile, Source, refused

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
    stated = {attribute: _option(config, attribute) for attribute in ATTRIBUTES}
    if not (key := template["key"]):
        for attribute, value in stated.items():
            if value:
                memory.metadata.put((topic, attribute), value)
            else:
                memory.metadata.pop((topic, attribute), None)
        return
    meaning = entity_meaning(key, stated["device_class"], stated["unit_of_measurement"])
    is_identified = FREE_FORM[key] or stated["device_class"] in POLLUTANT_CLASSES
    known = meaning[0] if meaning and is_identified else None
    keys = {other: field for other, field in memory.keys.pop(topic, {}).items() if other != key}
    if known != FREE_FORM[key] and key not in OWN_KEYS and len(keys) < _MAX_KEYS:
        keys[key] = known
    if keys:
        memory.describe(topic, keys)


PROFILE = Profile(
    "discovery",
    tuple(f"homeassistant/{kind}/{ids}/config" for kind in ("sensor", "device") for ids in ("+/+", "+")),
    {r"[^/]+/(?:sensor|device)/[^/]+(?:/[^/]+)?/config": _read_discovery},
)

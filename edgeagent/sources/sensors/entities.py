"""Values that have a topic or a Home Assistant entity each: what one measures, and which of two to read."""

from functools import lru_cache

from edgeagent.readings import Reading
from edgeagent.sources.sensors import reasons
from edgeagent.sources.sensors.fields import Field, named_field
from edgeagent.sources.sensors.memory import MAX_REMEMBERED, Memory
from edgeagent.sources.sensors.names import names_other_measurement, parse_name
from edgeagent.sources.sensors.profile import Decoded, duplicate

# A pollutant's device class is enough to identify an entity. A temperature or a pressure may be of anything,
# such as a CPU or a tyre, so there the entity's name must agree with the class.
POLLUTANT_CLASSES = {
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
ATTRIBUTES = ("unit_of_measurement", "device_class")
"""The metadata that say what an entity measures."""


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
    if device_class in POLLUTANT_CLASSES and (not name or name.quantity != POLLUTANT_CLASSES[device_class]):
        quantity = POLLUTANT_CLASSES[device_class]
        if names_other_measurement(text, quantity):
            return None
        name = parse_name(f"{text} concentration")
        field, device = Field(quantity), name.device if name else text
    elif name and (
        not device_class or (POLLUTANT_CLASSES | _WEATHER_CLASSES).get(device_class) == name.quantity
    ):
        field, device = named_field(name), name.device
    else:
        return None
    converted = field.in_unit(unit)
    return (converted, device) if converted else None


def from_best_topic(value: Reading, field: Field, device: str, memory: Memory) -> Decoded:
    """Pass on one topic's value, unless a better topic (raw, not corrected) gives the same quantity."""
    if memory.prefers((value.network, value.station, field.quantity), (field.rank, device)):
        return Decoded([value])
    return duplicate([value], reasons.BETTER_TOPIC(quantity=field.quantity))

"""Which of Home Assistant's entities make a PM2.5 sensor. No I/O.

A sensor is named by its entity id alone, as statestream and a history export name it, so the name does not
depend on whether the registry could be read.
"""

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import msgspec

from edgeagent.readings import Marks
from edgeagent.sources.files.stations import node_of
from edgeagent.sources.sensors.entities import entity_meaning
from edgeagent.sources.sensors.fields import Field
from edgeagent.sources.sensors.names import names_other_measurement, parse_name
from edgeagent.sources.sensors.payload import as_name

NO_VALUE = ("unavailable", "unknown", "", None)
"""The states of an entity that has no value."""

_VARIANT = re.compile(r"(?:_(?:raw|corrected|compensated|calibrated|cf_?1|atm|std|standard))+$")
_CORRECTED = re.compile(r"(?:^|_)(?:epa|alt|corrected|compensated|calibrated)(?:_|$)")
_BY_CLASS_ALONE = 10  # the rank of an entity whose name says nothing that we know


class _Attributes(msgspec.Struct, frozen=True):
    device_class: Any = None
    unit_of_measurement: Any = None
    friendly_name: Any = None


class Entity(msgspec.Struct, frozen=True):
    """What is used of one item of `/api/states`."""

    entity_id: str
    state: Any = None
    last_updated: Any = None
    attributes: _Attributes = _Attributes()

    def description(self) -> tuple[str | None, str | None, str | None]:
        """Its device class, unit and friendly name."""
        own = self.attributes
        return as_name(own.device_class), as_name(own.unit_of_measurement), as_name(own.friendly_name)

    def may_be_pm25(self) -> bool:
        device_class, unit, _ = self.description()
        name = parse_name(self.entity_id) if unit and not device_class else None
        return (name.quantity if name else device_class) == "pm25"


class Device(msgspec.Struct, frozen=True):
    """What the registry says of an entity's device. An entity may have an area and no device."""

    name: str | None = None
    name_by_user: str | None = None
    manufacturer: str | None = None
    area: str | None = None
    identifiers: tuple[tuple[Any, ...], ...] = ()
    entities: tuple[str, ...] = ()
    over_mqtt: bool = False
    """Home Assistant itself hears it over MQTT."""


class Sensor(msgspec.Struct, frozen=True):
    """A PM2.5 entity, with the entities that measure beside it."""

    name: str
    fields: dict[str, Field]
    """By entity id, one for each quantity, PM2.5 first."""
    title: str | None = None
    """What Home Assistant calls its device."""
    area: str | None = None
    aliases: tuple[str, ...] = ()
    """What it may be called over MQTT."""
    over_mqtt: bool = False


class _Measure(NamedTuple):
    entity: str
    field: Field
    owner: str
    """The words of the entity id that say whose value it is."""

    def order(self) -> tuple[int, int, str]:
        return self.field.rank, len(self.entity), self.entity


def find_sensors(entities: Mapping[str, Entity], devices: Mapping[str, Device]) -> list[Sensor]:
    """`devices` holds, by the id of a PM2.5 entity, what the registry says. It may be empty."""
    device_of = {id: device for device in devices.values() for id in device.entities} | dict(devices)
    found = (_measure(entity, device_of.get(id, Device())) for id, entity in entities.items())
    measures = sorted(filter(None, found), key=_Measure.order)
    others = [measure for measure in measures if measure.field.quantity != "pm25"]
    chosen = _best_pm25(measure for measure in measures if measure.field.quantity == "pm25")
    sensors = []
    for name, pm25 in chosen.items():
        device = devices.get(pm25.entity, Device())
        # A gateway's device holds sensors in several places, which only their names tell apart.
        alone = sum(other.entity in device.entities for other in chosen.values()) <= 1
        best = {"pm25": pm25}
        for other in others:
            on_device, namesake = other.entity in device.entities, node_of(other.owner) == node_of(name)
            if device.entities:
                belongs = on_device and (alone or namesake)
            else:
                belongs = namesake and bool(node_of(name))
            if belongs:
                best.setdefault(other.field.quantity, other)
        fields = {measure.entity: measure.field for measure in best.values()}
        names = [device.name_by_user, device.name, _device_in(entities[pm25.entity])] if alone else []
        serials = [str(identifier[-1]) for identifier in device.identifiers if identifier and alone]
        aliases = tuple(dict.fromkeys(filter(None, [name, node_of(name), *names, *serials])))
        title = next(filter(None, names), None)
        sensors.append(Sensor(name, fields, title, device.area, aliases, device.over_mqtt))
    return sensors


def _measure(entity: Entity, device: Device) -> _Measure | None:
    """What an entity measures, unless it is a forecast, a mean or no quantity of the air."""
    device_class, unit, title = entity.description()
    if device.manufacturer == "edgeagent" or not (device_class or unit):
        return None
    text, device_name = entity.entity_id.removeprefix("sensor."), device.name_by_user or device.name or ""
    # A device may be called "Purifier Max" without its entities being maxima.
    prefix = "_".join(re.findall("[a-z0-9]+", device_name.lower()))
    own_words = text.removeprefix(f"{prefix}_")
    meaning = entity_meaning(text, device_class, unit)
    if meaning is None and (meaning := entity_meaning(own_words, device_class, unit)):
        meaning = meaning[0], f"{prefix}_{meaning[1]}".strip("_")
    if meaning is None and device_class and (meaning := entity_meaning(device_class, device_class, unit)):
        meaning = meaning[0]._replace(rank=_BY_CLASS_ALONE), text
        title = own_words if names_other_measurement(own_words, meaning[0].quantity) else title
    if meaning is None or meaning[0].quantity == "rain":  # a rain entity is a rate or a running total
        return None
    field, owner = meaning
    if title and names_other_measurement(title.removeprefix(device_name), field.quantity):
        return None
    if (device.manufacturer or "").startswith("PurpleAir") and not _CORRECTED.search(own_words):
        field = field._replace(marks=Marks(purpleair=True, cf1=field.marks.cf1))
    return _Measure(entity.entity_id, field, owner if owner.strip("0123456789") else text)


def _best_pm25(measures: Iterable[_Measure]) -> dict[str, _Measure]:
    """One entity for each sensor's name: not its corrected twin too, nor each of its channels."""
    chosen: dict[str, _Measure] = {}
    for measure in measures:
        unexplained = parse_name(measure.entity) is None
        if not (unexplained and any(measure.entity.startswith(f"{own.entity}_") for own in chosen.values())):
            chosen.setdefault(_VARIANT.sub("", measure.owner), measure)
    return chosen


def _device_in(entity: Entity) -> str | None:
    """`Living room` in the friendly name `Living room PM2.5`."""
    match = re.fullmatch(r"(.+?) PM ?2[.,]?5", entity.description()[2] or "", re.IGNORECASE)
    return match[1] if match else None

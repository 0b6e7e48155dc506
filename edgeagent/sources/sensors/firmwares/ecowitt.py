"""Ecowitt gateways, directly or through ecowitt2mqtt: one message for all of a gateway's sensors.

In its mode for Home Assistant, ecowitt2mqtt gives each key a topic instead, with the unit in its metadata.
"""

from collections.abc import Iterable
from urllib.parse import parse_qsl

from msgspec.structs import replace

from edgeagent.readings import Reading
from edgeagent.remarks import remark
from edgeagent.sources.sensors.entities import from_best_topic
from edgeagent.sources.sensors.fields import Field, Keys, field, find, reading
from edgeagent.sources.sensors.memory import Memory
from edgeagent.sources.sensors.payload import Body, as_number, as_object, as_stamp
from edgeagent.sources.sensors.profile import Decoded, Profile, Source


def _tables(temperature: str, pressure: str, speed: str) -> tuple[Keys, dict[str, Keys]]:
    """The gateway's weather and its PM sensors, given the units of the keys that do not state one."""
    weather: dict[str, Field | None] = {
        "tempf": field("temperature", "°F"),
        "temp": field("temperature", temperature),
        "tempinf": field("temperature", "°F", 2),
        "tempin": field("temperature", temperature, 2),
        "humidity": field("humidity"),
        "humidityin": field("humidity", rank=2),
        "baromabsin": field("pressure", "inHg"),
        "baromabs": field("pressure", pressure),
        "baromrelin": field("pressure", "inHg", 1),
        "baromrel": field("pressure", pressure, 1),
        "windspeedmph": field("wind_speed", "mph"),
        "windspeed": field("wind_speed", speed),
        "winddir": field("wind_direction"),
    }
    sensors = {f"ch{n}": Keys({f"pm25_ch{n}": field("pm25")}) for n in (2, 3, 4)}
    sensors["ch1"] = Keys({"pm25_ch1": field("pm25"), "pm25": field("pm25")})
    # The WH45 and WH46 put `_co2` after every key. Ambient Weather sells the first as its AQIN.
    sensors["co2"] = Keys(
        {f"{quantity}_co2": field(quantity) for quantity in ("pm1", "pm25", "pm10")}
        | {f"{quantity}_in_aqin": field(quantity) for quantity in ("pm25", "pm10", "co2")}
        | {
            "pm_in_temp_aqin": field("temperature", "°F", 1),
            "pm_in_humidity_aqin": field("humidity", rank=1),
            "co2": field("co2"),
            "tf_co2": field("temperature", temperature, 1),
            "humi_co2": field("humidity", rank=1),
        }
    )
    return Keys(weather), sensors


_IMPERIAL = _tables("°F", "inHg", "mph")
_METRIC = _tables("°C", "hPa", "km/h")

_BAROMETERS = ("baromabs", "baromabsin", "baromrel", "baromrelin")
_BATTERIES = {"pm25batt": "ch1", "co2_batt": "co2"} | {f"pm25batt{n}": f"ch{n}" for n in (1, 2, 3, 4)}


def unless_flat(readings: list[Reading], flat: bool) -> list[Reading]:
    """Leave out the PM2.5 of exactly 1000 that these sensors send while their battery is flat."""
    if not (flat and readings and readings[0].values.get("pm25") == 1000):
        return readings
    values = {quantity: value for quantity, value in readings[0].values.items() if quantity[:2] != "pm"}
    fault = remark("flat_battery")
    dropped = (*readings[0].dropped, "sentinel")
    return [replace(readings[0], values=values, dropped=dropped, fault=fault, bad_pm25="sentinel")]


def _is_flat(level: object) -> bool:
    """The level is 0 to 5, which ecowitt2mqtt may turn into percent, or into ON for low."""
    return level == "ON" or as_number(level) in (0, 1, 20)


def _first_sensor(source: Source, heard: Iterable[str], memory: Memory) -> str:
    """The sensor whose station has the gateway's name, even while it is silent. Others get a suffix."""
    gateway = (PROFILE.name, source.network, source.station)
    first: str = min([*heard, memory.devices.get(gateway, "co2")])
    memory.devices.put(gateway, first)
    return first


def _read_key(source: Source, body: Body, memory: Memory) -> Decoded:
    batteries = (PROFILE.name, source.network, source.station, "flat")
    if source.key in _BATTERIES:
        memory.devices.put((*batteries, _BATTERIES[source.key]), _is_flat(body))
    weather, sensors = _IMPERIAL
    known, station, flat = weather[source.key], source.station, False
    for sensor, keys in sensors.items():
        if keys[source.key]:
            known, flat = keys[source.key], memory.devices.get((*batteries, sensor), False)
            if sensor != _first_sensor(source, [sensor], memory):
                station = f"{station}-{sensor}"
    known = known and known.in_unit(memory.metadata.get((source.topic, "unit_of_measurement")))
    if known is None:
        return Decoded()
    readings = unless_flat(reading([(known, body)], station, source.network), flat)
    return from_best_topic(readings[0], known, "", memory)


def _read(source: Source, body: Body, memory: Memory) -> Decoded:
    message = dict(parse_qsl(body)) if isinstance(body, str) else as_object(body)
    # ecowitt2mqtt does not say which system it converted to, but the barometer shows it.
    weather, sensors = (
        _METRIC if as_number(message.get("baromabs", message.get("baromrel"))) > 100 else _IMPERIAL
    )
    stamp = as_stamp(message.get("dateutc"), utc=True)
    present = {sensor: found for sensor, keys in sensors.items() if (found := find(message, keys))}
    flat = {sensor for key, sensor in _BATTERIES.items() if _is_flat(message.get(key))}
    first = _first_sensor(source, present, memory)
    own = find(message, weather) + present.pop(first, [])
    readings = []
    for sensor, found in present.items():
        station = f"{source.station or 'ecowitt'}-{sensor}"
        readings += unless_flat(reading(found, station, source.network, stamp), sensor in flat)
    return Decoded(readings + unless_flat(reading(own, source.station, source.network, stamp), first in flat))


PROFILE = Profile(
    "ecowitt",
    ("ecowitt2mqtt/#", "ecowitt/#", "homeassistant/sensor/+/+/state"),
    {
        r"[^/]+/sensor/(?P<station>[0-9A-F]{32})/(?P<key>[^/]+)/state": _read_key,
        r"ecowitt(?:2mqtt)?(?:/(?P<station>[^/]+))?": _read,
    },
    marks=(*_BAROMETERS, "pm25_ch1", "pm25_co2", "pm25_in_aqin", "PASSKEY", "stationtype"),
)

"""Sensor.Community's airrohr, through a bridge: a list of `<sensor>_<what>` names with values as text."""

from edgeagent.sources.sensors.fields import field, reading
from edgeagent.sources.sensors.memory import Memory
from edgeagent.sources.sensors.payload import Body, as_name, as_object, as_objects, as_stamp
from edgeagent.sources.sensors.profile import Decoded, Profile, Source

_FIELDS = {
    "P0": field("pm1"),
    "P1": field("pm10"),
    "P2": field("pm25"),
    "temperature": field("temperature"),
    "humidity": field("humidity"),
    "pressure": field("pressure"),
    "co2": field("co2"),
    "co2_ppm": field("co2"),
}


def _read(source: Source, body: Body, memory: Memory) -> Decoded:
    message = as_object(body)
    sent = {
        as_name(item.get("value_type")) or "": item.get("value")
        for item in as_objects(message.get("sensordatavalues"))
    }
    found = []
    for name, value in sent.items():
        if name in _FIELDS:
            # A PPD42NS, known by its pulse ratios, gives counts under these names.
            if f"ratio{name}" not in sent:
                found.append((_FIELDS[name]._replace(rank=1), value))  # an unnamed thermometer is a DHT22
        elif known := _FIELDS.get(name.partition("_")[2]):
            found.append((known, value))
    station = as_name(message.get("esp8266id") or message.get("esp32id")) or source.station
    return Decoded(reading(found, station, source.network, as_stamp(message.get("timestamp"), utc=True)))


PROFILE = Profile(
    "airrohr", ("airrohr/+",), {r"airrohr/(?P<station>[^/]+)": _read}, marks=("sensordatavalues",)
)

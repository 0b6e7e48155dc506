"""Meshtastic's JSON output: any gateway may pass on any node's packet."""

from edgeagent.readings import CF1
from edgeagent.sources.sensors import reasons
from edgeagent.sources.sensors.fields import Keys, field, find, reading
from edgeagent.sources.sensors.memory import Memory
from edgeagent.sources.sensors.payload import Body, as_object, as_stamp
from edgeagent.sources.sensors.profile import Decoded, Profile, Source, duplicate, refused

# Sizes are in tenths of a micrometre. `_e` is the atmospheric value, which only some versions send.
_KEYS = Keys(
    {
        "pm10": field("pm1", rank=1),
        "pm25": field("pm25", rank=1, marks=CF1),
        "pm100": field("pm10", rank=1),
        "pm10_e": field("pm1"),
        "pm25_e": field("pm25"),
        "pm100_e": field("pm10"),
        "co2": field("co2"),
        "temperature": field("temperature"),
        "relative_humidity": field("humidity"),
        "barometric_pressure": field("pressure"),
        "wind_speed": field("wind_speed"),
        "wind_direction": field("wind_direction"),
    }
)
# Older versions write 0 for every sensor that the node lacks. These groups are absent if all 0.
_OPTIONAL = (
    ("pm10_e", "pm25_e", "pm100_e"),
    ("wind_speed", "wind_direction"),
    ("relative_humidity",),
    ("barometric_pressure",),
)


def _read(source: Source, body: Body, memory: Memory) -> Decoded:
    packet = as_object(body)
    node = packet.get("from")
    if packet.get("type") != "telemetry" or type(node) is not int or not 0 <= node < 2**32:
        return refused("not_a_reading", reasons.NO_TELEMETRY())
    metrics = as_object(packet.get("payload"))
    absent = {key for group in _OPTIONAL if not any(map(metrics.get, group)) for key in group}
    zeros = [key for key, value in metrics.items() if value == 0]
    if "temperature" in zeros and len(zeros) > 1 and "relative_humidity" in absent:
        absent.add("temperature")  # beside a humidity, or from a version that omits keys, it is 0 °C
    found = find({key: value for key, value in metrics.items() if key not in absent}, _KEYS)
    readings = reading(found, f"!{node:08x}", source.network, as_stamp(packet.get("timestamp")))
    if readings and (packet_id := packet.get("id")) and type(packet_id) is int:
        # Each gateway stamps its copy with its own clock, so only the id shows that it is one.
        device, content = (PROFILE.name, node, *readings[0].values), (packet_id, readings[0].values)
        if memory.devices.get(device) == content:
            return duplicate(readings, reasons.OTHER_GATEWAY())
        memory.devices.put(device, content)
    return Decoded(readings)


PROFILE = Profile(
    "meshtastic",
    tuple(f"msh/{'+/' * levels}2/json/#" for levels in range(4)),  # as in msh/US/CA/Bay
    {
        r"msh/(?:.*/)?2/(?:e|c)/.*": reasons.PROTOBUF(),
        r"msh/(?:.*/)?2/(?:map|stat)/.*": None,
        r".+/2/json/[^/]+/[^/]+": _read,
    },
)

"""PurpleAir's local JSON, through a bridge: two laser channels, of which one may be dead."""

from edgeagent.readings import Reading
from edgeagent.sensors.channels import Channels
from edgeagent.sensors.fields import Keys, field, find, screen
from edgeagent.sensors.memory import Memory
from edgeagent.sensors.payload import Body, as_name, as_object, as_stamp
from edgeagent.sensors.profile import Decoded, Profile, Source

_WEATHER = Keys(
    {
        key + sensor: field(quantity, unit, rank)
        for key, quantity, unit in (
            ("current_temp_f", "temperature", "°F"),
            ("current_humidity", "humidity", None),
            ("pressure", "pressure", None),
        )
        for rank, sensor in enumerate(("", "_680"))
    }
)
_CHANNELS = [
    Keys(
        {
            f"{size}_{variant}{channel}": field(quantity, rank=rank)
            for size, quantity in (("pm1_0", "pm1"), ("pm2_5", "pm25"), ("pm10_0", "pm10"))
            for rank, variant in enumerate(("atm", "cf_1"))
        }
    )
    for channel in ("", "_b")
]


def _read(source: Source, body: Body, memory: Memory) -> Decoded:
    message = as_object(body)
    station = source.station or as_name(message.get("SensorId"))
    (a, dropped_a), (b, dropped_b) = (screen(find(message, keys)) for keys in _CHANNELS)
    dead = None
    if "pm25" in a and "pm25" in b:
        device = (PROFILE.name, source.network, station)
        channels = memory.devices.get(device) or Channels()
        memory.devices.put(device, channels)
        dead = channels.dead(a["pm25"], b["pm25"])
    elif "pm25" in a and dropped_b:
        dead = "B"
    elif "pm25" in b and dropped_a:
        dead = "A"
    live = [values for channel, values in (("A", a), ("B", b)) if channel != dead]
    found = find(message, _WEATHER)
    for quantity in ("pm1", "pm25", "pm10"):
        if levels := [values[quantity] for values in live if quantity in values]:
            found.append((field(quantity), round(sum(levels) / len(levels), 6)))
    if not found and not dropped_a + dropped_b:
        return Decoded()
    time, zoned = as_stamp(message.get("DateTime"), utc=True)
    values, dropped = screen(found)
    fault = dead and f"Laser channel {dead} has failed or is dirty, so only the other one is used."
    return Decoded(
        [Reading(station, time, values, zoned, source.network, False, dropped + dropped_a + dropped_b, fault)]
    )


PROFILE = Profile(
    "purpleair",
    ("purpleair/+",),
    {r"purpleair/(?P<station>[^/]+)": _read},
    marks=("pm2_5_atm_b", "current_temp_f", "p25aqic"),
)

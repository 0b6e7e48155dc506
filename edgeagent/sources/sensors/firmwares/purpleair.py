"""PurpleAir's local JSON, through a bridge: two laser channels, of which one may be dead."""

from edgeagent.readings import Marks
from edgeagent.sources.sensors.channels import Channels
from edgeagent.sources.sensors.coordinates import placed
from edgeagent.sources.sensors.fields import Keys, field, find, mean_of_channels, reading
from edgeagent.sources.sensors.memory import Memory
from edgeagent.sources.sensors.payload import Body, as_name, as_object, as_stamp
from edgeagent.sources.sensors.profile import Decoded, Profile, Source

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
            f"{size}_{variant}{channel}": field(
                quantity, None, rank, Marks(purpleair=True, cf1=variant == "cf_1")
            )
            for size, quantity in (("pm1_0", "pm1"), ("pm2_5", "pm25"), ("pm10_0", "pm10"))
            for rank, variant in enumerate(("atm", "cf_1"))
        }
    )
    for channel in ("", "_b")
]


def _read(source: Source, body: Body, memory: Memory) -> Decoded:
    message = as_object(body)
    station = source.station or as_name(message.get("SensorId"))
    device = (PROFILE.name, source.network, station)
    channels = memory.devices.get(device) or Channels()
    memory.devices.put(device, channels)
    first, second = (find(message, keys) for keys in _CHANNELS)
    means, fault = mean_of_channels(first, second, channels)
    stamp = as_stamp(message.get("DateTime"), utc=True)
    readings = reading(find(message, _WEATHER) + means, station, source.network, stamp, fault=fault)
    return Decoded(placed(readings, message))


PROFILE = Profile(
    "purpleair",
    ("purpleair/+",),
    {r"purpleair/(?P<station>[^/]+)": _read},
    marks=("pm2_5_atm_b", "current_temp_f", "p25aqic"),
)

"""Tasmota: one block for each sensor driver, with the units beside the blocks."""

import re

from edgeagent.sources.sensors.fields import Found, Keys, field, find, reading
from edgeagent.sources.sensors.memory import Memory
from edgeagent.sources.sensors.payload import Body, Object, as_name, as_object, as_stamp
from edgeagent.sources.sensors.profile import Decoded, Profile, Source, network_name, read_availability

_KEYS = Keys(
    {"SeaPressure": field("pressure", rank=1), "CO": field("co", "ppm"), "NO2": field("no2", "ppm")},
    free_form=True,
)
_UNIT_KEYS = {"temperature": "TempUnit", "pressure": "PressureUnit", "wind_speed": "SpeedUnit"}
# Thermometers inside a chip, a relay or a CO2 sensor, and those made for hot things.
_NOT_AIR = re.compile(r"ESP|ENERGY|ANALOG|MHZ19|MAX(?:31|66)|MLX|MPU|DS3231|Thermostat|PID", re.IGNORECASE)
_WIND = (("Speed", "Act", field("wind_speed")), ("Dir", "Deg", field("wind_direction")))


def _read(source: Source, body: Body, memory: Memory) -> Decoded:
    message = as_object(body)
    message = as_object(message.get("StatusSNS", message))
    stamp = as_stamp(message.get("Epoch") or message.get("Time"))
    found: Found = []
    for driver, block in message.items():
        # A block with an address is a Bluetooth sensor in some other room.
        if type(block) is dict and "mac" not in block:
            found += _block_fields(driver, block, message)
    readings = reading(found, source.station, source.network, stamp)
    for address, block in as_object(message.get("ZbReceived")).items():
        name = as_name(as_object(block).get("Name")) or as_name(address)
        network = f"{source.network}:{source.station}"
        readings += reading(find(as_object(block), _KEYS), name, network, stamp, on_change=True)
    return Decoded(readings)


def _read_will(source: Source, body: Body, memory: Memory) -> Decoded:
    # With SetOption89, each Zigbee device has a topic of its own under the bridge's.
    below = network_name(PROFILE.name, source.topic.removesuffix("/LWT"))
    return read_availability(source, body, memory, (f"{source.network}:{source.station}", below))


def _block_fields(driver: str, block: Object, message: Object) -> Found:
    fields = find(block, _KEYS)
    if "Speed" in block:
        fields += [(wind, block[key][part]) for key, part, wind in _WIND if part in as_object(block.get(key))]
    found = []
    for known, value in fields:
        if known.quantity == "temperature" and "Humidity" not in block:
            if _NOT_AIR.match(driver):
                continue
            known = known._replace(rank=1)  # humidity is relative to its own sensor's temperature
        if converted := known.in_unit(message.get(_UNIT_KEYS.get(known.quantity, ""))):
            found.append((converted, value))
    return found


# FullTopic may put the prefix before or after the device's topic, or leave it out.
_DEVICE = r"(?:(?P<base>.+?)/)??(?:(?:tele|stat)/)?(?P<station>(?!(?:tele|stat)/)[^/]+)/(?:(?:tele|stat)/)?"

PROFILE = Profile(
    "tasmota",
    ("tele/+/SENSOR", "tele/+/LWT", "+/tele/SENSOR", "stat/+/STATUS8", "stat/+/STATUS10"),
    {
        _DEVICE + "LWT": _read_will,
        r"(?:.*/)?(?:tele|stat)/(?:.*/)?(?:STATE|RESULT|INFO\d|UPTIME|POWER\d*)|tasmota/discovery/.*": None,
        _DEVICE + r"(?:SENSOR|STATUS(?:0|8|10))": _read,
    },
    marks=("TempUnit", "StatusSNS"),
)

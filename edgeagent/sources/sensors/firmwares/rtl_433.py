"""rtl_433: every radio packet as an event, and again as one topic for each field."""

from edgeagent.sources.sensors import reasons
from edgeagent.sources.sensors.fields import Keys, find, reading
from edgeagent.sources.sensors.firmwares.ecowitt import unless_flat
from edgeagent.sources.sensors.memory import Memory
from edgeagent.sources.sensors.payload import Body, as_name, as_number, as_object, as_stamp
from edgeagent.sources.sensors.profile import Decoded, Profile, Source, duplicate, refused

# Keys end in their unit. Rain is a running total, and `estimated_pm10_0_ug_m3` is not measured.
_KEYS = Keys({"rain_mm": None, "rain_in": None}, free_form=True)
_NAME_KEYS = ("type", "model", "subtype", "channel", "id")  # as in the per-field topic
_REPEAT_SECONDS = 2
_FLAT = 0.2  # Ecowitt's PM sensors give their five levels of battery as fifths
_EVENT, _FIELD = (0, ""), (1, "")


def _read_event(source: Source, body: Body, memory: Memory) -> Decoded:
    event = as_object(body)
    if event.get("type") == "TPMS":
        return refused("not_a_reading", reasons.TYRE())
    station = "-".join(filter(None, (as_name(event.get(key)) for key in _NAME_KEYS))) or source.station
    readings = reading(find(event, _KEYS), station, source.network, as_stamp(event.get("time")))
    if not readings:
        return Decoded()
    readings = unless_flat(readings, as_number(event.get("battery_ok")) <= _FLAT)
    device, time, values = (PROFILE.name, source.network, station), readings[0].time, readings[0].values
    memory.prefers(device, _EVENT)
    last_time, last_values = memory.devices.get(device, (None, None))
    if time and last_time and abs(time - last_time) <= _REPEAT_SECONDS and values == last_values:
        return duplicate(readings, reasons.SENT_TWICE())
    memory.devices.put(device, (time, values))
    return Decoded(readings)


def _read_field(source: Source, body: Body, memory: Memory) -> Decoded:
    station = str(source.station).replace("/", "-")
    device = PROFILE.name, source.network, station
    if source.key == "battery_ok":
        memory.devices.put((*device, "flat"), as_number(body) <= _FLAT)
    readings = reading(find({source.key: body}, _KEYS), station, source.network)
    readings = unless_flat(readings, memory.devices.get((*device, "flat"), False))
    if not readings or memory.prefers(device, _FIELD):
        return Decoded(readings)
    return duplicate(readings, reasons.EVENT_CAME_FIRST())


# The receiver is no part of the network: several may hear one device, and a container's name changes.
_BASE = r"(?:(?P<base>.+)/)?rtl_433/(?:[^/]+/)?"

PROFILE = Profile(
    "rtl_433",
    ("rtl_433/+/events", "rtl_433/+/devices/#", "home/+/RTL_433toMQTT/#"),
    {
        _BASE + r"(?:states|availability|devices/TPMS/.*)": None,
        _BASE + r"devices/(?P<station>.+)/(?P<key>[^/]+)": _read_field,
        _BASE + r"events(?:/.*)?|.*/RTL_433toMQTT(?:/.*)?": _read_event,
    },
    marks=("mic", "pm2_5_ug_m3", "battery_ok"),
)

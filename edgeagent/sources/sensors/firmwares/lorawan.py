"""The Things Stack and ChirpStack: an envelope around whatever the device's payload decoder returned."""

from typing import Any

from edgeagent.sources.sensors import reasons
from edgeagent.sources.sensors.coordinates import placed
from edgeagent.sources.sensors.fields import Keys, field, read_object
from edgeagent.sources.sensors.firmwares.simple import ADAFRUIT, ADAFRUIT_MARKS
from edgeagent.sources.sensors.memory import Memory
from edgeagent.sources.sensors.payload import Body, Stamp, as_name, as_object, as_stamp, parse_body
from edgeagent.sources.sensors.profile import Decoded, Profile, Source, network_name, refused
from edgeagent.sources.sensors.stated_units import keys_for

# Milesight's decoders give ozone in ppm. A gauge's rain is as often a running total as an amount.
_KEYS = Keys({"o3": field("o3", "ppm"), "rain": None, "rainfall": None}, free_form=True)


def _read_things_stack(source: Source, body: Body, memory: Memory) -> Decoded:
    message = as_object(body)
    ids, uplink = as_object(message.get("end_device_ids")), as_object(message.get("uplink_message"))
    application = as_name(as_object(ids.get("application_ids")).get("application_id"))
    if application and application not in source.network:
        source = source._replace(network=network_name(source.network or "plain", application))
    stamp = as_stamp(message.get("received_at") or uplink.get("received_at"))
    decoded = _uplink(source, memory, ids.get("device_id"), uplink.get("decoded_payload"), stamp)
    # The place set in the console. Those under `rx_metadata` are the gateways'.
    decoded.readings = placed(decoded.readings, as_object(as_object(uplink.get("locations")).get("user")))
    return decoded


def _read_chirpstack(source: Source, body: Body, memory: Memory) -> Decoded:
    message = as_object(body)
    device = as_object(message.get("deviceInfo", message))  # version 3 has no `deviceInfo`
    stamp = as_stamp(message.get("time") or message.get("publishedAt"))
    fields = message.get("object")
    if isinstance(text := message.get("objectJSON"), str) and text:  # version 3, by default
        fields = parse_body(text.encode())
    return _uplink(source, memory, device.get("deviceName"), fields, stamp)


def _uplink(source: Source, memory: Memory, name: Any, fields: Any, stamp: Stamp) -> Decoded:
    if not isinstance(fields, dict):
        return refused("unknown", reasons.RAW_UPLINK())
    usual = _KEYS if fields.keys().isdisjoint(ADAFRUIT_MARKS) else ADAFRUIT
    keys = keys_for(fields, usual, memory.keys_on(source.topic))
    return Decoded(read_object(fields, keys, as_name(name) or source.station, source.network, stamp))


THE_THINGS_STACK = Profile(
    "the-things-stack",
    ("v3/+/devices/+/up",),
    {
        r"(?:.*/)?v3/[^/]+/devices/[^/]+/(?:join|down/.*|service/.*|location/.*)": None,
        r"(?:.*/)?v3/(?P<base>[^/]+)/devices/(?P<station>[^/]+)/up": _read_things_stack,
    },
    marks=("end_device_ids",),
)
CHIRPSTACK = Profile(
    "chirpstack",
    ("application/+/device/+/event/up",),
    {
        r"(?:.*/)?application/[^/]+/device/[^/]+/(?:command/.*|event/(?!up$).*)": None,
        r"(?:.*/)?application/(?P<base>[^/]+)/device/(?P<station>[^/]+)/(?:event/up|rx)": _read_chirpstack,
    },
    marks=("deviceInfo",),
)

"""InfluxDB's line protocol and Telegraf's JSON: a measurement, tags, fields and a time."""

import re
from collections.abc import Iterator

from edgeagent.sources.sensors import reasons
from edgeagent.sources.sensors.fields import FREE_FORM, find, reading
from edgeagent.sources.sensors.memory import Memory
from edgeagent.sources.sensors.names import names_other_measurement
from edgeagent.sources.sensors.payload import (
    Body,
    Object,
    PayloadError,
    as_name,
    as_object,
    as_objects,
    as_stamp,
)
from edgeagent.sources.sensors.profile import Decoded, Profile, Source
from edgeagent.sources.sensors.stated_units import keys_for

_WORD = r"(?:[^\\ ,=\n]|\\.)++"
_PAIR = rf'({_WORD})=("(?:[^"\\]|\\.)*+"|{_WORD})'
_PAIRS = re.compile(_PAIR)
_LINE = re.compile(
    rf"(?P<name>{_WORD})(?P<tags>(?:,{_WORD}={_WORD})*+) (?P<fields>{_PAIR}(?:,{_PAIR})*+)"
    r"(?: (?P<time>-?\d+))? *"
)
_ESCAPE = re.compile(r"\\([ ,=])")
_STATION_TAGS = (
    *("station", "location", "site", "room", "device", "device_id", "node", "sensor_id", "name", "id"),
    *("sensor", "host"),
)
# Telegraf's plugins for a computer's own insides.
_HARDWARE = re.compile(r"temp|sensors|smart(?:_.*|ctl)?|hddtemp|ipmi_sensor|.*_smi|upsd|apcupsd")


def is_metrics(body: Body) -> bool:
    """Whether the payload has the shape of either format."""
    if isinstance(body, str):
        return "=" in body and " " in body
    return isinstance(body, dict) and (
        isinstance(body.get("metrics"), list) or ("fields" in body and "tags" in body)
    )


def read(source: Source, body: Body, memory: Memory) -> Decoded:
    message = as_object(body)
    metrics = _lines(body) if isinstance(body, str) else as_objects(message.get("metrics", [message]))
    readings = []
    for metric in metrics:
        name, tags = as_name(metric.get("name")) or "", as_object(metric.get("tags"))
        fields = {
            name if key == "value" else key: value for key, value in as_object(metric.get("fields")).items()
        }
        known = find(fields, keys_for(tags | fields, FREE_FORM))
        found = [(field, value) for field, value in known if _is_air(field.quantity, name, tags)]
        station = next(filter(None, (as_name(tags.get(tag)) for tag in _STATION_TAGS)), source.station)
        readings += reading(found, station, source.network, as_stamp(metric.get("timestamp")))
    return Decoded(readings)


def _is_air(quantity: str, name: str, tags: Object) -> bool:
    if quantity == "temperature" and _HARDWARE.fullmatch(name) and "host" in tags and "station" not in tags:
        return False
    return not any(
        names_other_measurement(as_name(text) or "", quantity) for text in (name, tags.get("sensor"))
    )


def _lines(text: str) -> Iterator[Object]:
    for line in text.splitlines():
        if not line.strip() or line.startswith("#"):
            continue
        match = _LINE.fullmatch(line)
        if match is None:
            raise PayloadError("malformed", reasons.NO_FORMAT())
        fields = {key: value.rstrip("iu") for key, value in _pairs(match["fields"]).items()}
        tags = _pairs(match["tags"])
        yield {"name": match["name"], "tags": tags, "fields": fields, "timestamp": match["time"]}


def _pairs(text: str) -> dict[str, str]:
    return {_ESCAPE.sub(r"\1", key): _ESCAPE.sub(r"\1", value) for key, value in _PAIRS.findall(text)}


PROFILE = Profile("influx", ("telegraf/#",), {})

"""SenML (RFC 8428) in JSON: records whose base name, time, unit and value carry forward."""

import re

from msgspec.structs import replace

from edgeagent.sources.sensors.fields import Found, field, named_field, reading
from edgeagent.sources.sensors.memory import Memory
from edgeagent.sources.sensors.names import parse_name
from edgeagent.sources.sensors.payload import Body, Object, as_name, as_number, as_objects, as_stamp
from edgeagent.sources.sensors.profile import Decoded, Profile, Source

_RELATIVE_BELOW = 2**28  # a smaller time counts from now (section 4.5.3)
_AHEAD_SECONDS = 300  # a record further ahead is no measurement
_BY_UNIT = {"Cel": field("temperature"), "%RH": field("humidity")}


def is_pack(body: Body) -> bool:
    """Whether the payload is an array of SenML records."""
    return any("bn" in record or ("n" in record and "v" in record) for record in as_objects(body))


def read(source: Source, body: Body, memory: Memory) -> Decoded:
    """One reading for each device and time in the pack."""
    base: Object = {"bn": "", "bt": 0, "bu": None, "bv": 0}
    groups: dict[tuple[float, str | None], Found] = {}
    for record in as_objects(body):
        base |= {key: record[key] for key in base if key in record}
        if "v" not in record:
            continue
        prefix, own = as_name(base["bn"]) or "", as_name(record.get("n")) or ""
        device, _, last = re.sub(r"[:/](?=[^:/]*$)", "\0", prefix + own).rpartition("\0")
        unit = as_name(record.get("u", base["bu"]))
        if name := parse_name(last):
            known, device = named_field(name).in_unit(unit), device or name.device
        elif name := parse_name(own):  # a base name without a separator at its end
            known, device = named_field(name).in_unit(unit), prefix
        else:
            known, device = None if own else _BY_UNIT.get(unit or ""), prefix.rstrip(":/")
        if known:
            time = as_number(base["bt"]) + as_number(record.get("t", 0))
            value = as_number(base["bv"]) + as_number(record["v"])
            groups.setdefault((time, device or source.station), []).append((known, value))
    readings = []
    for (time, station), found in sorted(groups.items(), key=lambda group: group[0][0]):
        if not time < _RELATIVE_BELOW:
            readings += reading(found, station, source.network, as_stamp(time))
        elif time <= _AHEAD_SECONDS:
            [untimed] = reading(found, station, source.network)
            readings.append(replace(untimed, age=max(0.0, -time)))
    return Decoded(readings)


PROFILE = Profile("senml", ("senml/#",), {})

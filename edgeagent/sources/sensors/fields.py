"""From the keys and values of a JSON object to the values of a reading."""

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import chain, islice
from typing import Any, NamedTuple

from edgeagent.readings import CF1, UNMARKED, Marks, Reading
from edgeagent.remarks import Remark, remark
from edgeagent.sources.sensors import reasons
from edgeagent.sources.sensors.channels import Channels
from edgeagent.sources.sensors.coordinates import placed
from edgeagent.sources.sensors.names import MAX_NAME_LENGTH, Name, may_name_record, names_group, parse_name
from edgeagent.sources.sensors.payload import (
    NO_STAMP,
    Object,
    PayloadError,
    Stamp,
    as_name,
    as_number,
    as_objects,
    as_stamp,
)
from edgeagent.sources.sensors.units import SAME, Conversion, conversion, measure

MAX_CACHED_KEYS = 1024
MAX_KEYS = 1000
"""In one object. Reading a new key by its name is the slowest part of decoding."""

_PASCALS = Conversion(0.01)
_TIME_KEYS = (
    *("time", "timestamp", "ts", "Time", "Timestamp", "datetime", "DateTime", "dateTime", "date_time"),
    *("epoch", "unixtime", "UTCtime", "time_utc", "measured_at", "created_at", "date"),
)


class Field(NamedTuple):
    """What a key holds. Of several keys for one quantity the lowest rank is read."""

    quantity: str
    convert: Conversion = SAME
    rank: int = 0
    marks: Marks = UNMARKED

    def in_unit(self, unit: Any) -> "Field | None":
        """The field in a unit that the message states, or None if that is no unit of the quantity."""
        if not isinstance(unit, str) or not unit:
            return self
        convert = conversion(self.quantity, unit[:MAX_NAME_LENGTH])
        return None if convert is None else self._replace(convert=convert)


def field(quantity: str, unit: str | None = None, rank: int = 0, marks: Marks = UNMARKED) -> Field:
    """A row of a profile's key table."""
    convert = conversion(quantity, unit)
    if convert is None:
        raise ValueError(f"{unit} is no unit of {quantity}")
    return Field(quantity, convert, rank, marks)


def named_field(name: Name) -> Field:
    """The field that a free-form name stands for."""
    return field(name.quantity, name.unit, name.rank, CF1 if name.cf1 else UNMARKED)


class Keys(dict[str, Field | None]):
    """A format's keys. With `free_form`, one that is not listed is read by its name, else it is ignored.

    `units` are for the quantities whose free-form key names none.
    """

    def __init__(
        self,
        listed: Mapping[str, Field | None],
        *,
        free_form: bool = False,
        units: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(listed)
        self._units = units or {}
        self._listed = listed
        self.free_form = free_form
        self.extended = lru_cache(maxsize=16)(self._extended)

    def _extended(
        self, fields: Iterable[tuple[str, Field | None]], units: Iterable[tuple[str, str]]
    ) -> "Keys":
        """These keys, with further fields and with units that a message or its discovery states."""
        return Keys({**self._listed, **dict(fields)}, free_form=True, units=dict(units))

    def __missing__(self, key: str) -> Field | None:
        if len(key) > MAX_NAME_LENGTH:
            return None
        if len(self) >= MAX_CACHED_KEYS:
            self.clear()
            self.update(self._listed)
        name = parse_name(key) if self.free_form else None
        # In a key, unknown words (`motor_temp`, `n_pm25`) are likelier another thing than a place.
        found = None
        if name and not name.foreign:
            found = named_field(name).in_unit(name.unit or self._units.get(name.quantity))
        self[key] = found
        return found


# Dyson's keys. Its `pm25` and `pm10` beside them stop at 149.
OWN_KEYS: dict[str, Field | None] = {
    "p25r": field("pm25", rank=-1),
    "p10r": field("pm10", rank=-1),
    "co2r": field("co2"),
    "tact": Field("temperature", Conversion(0.1, -273.15)),
    "hact": field("humidity"),
}
FREE_FORM = Keys(OWN_KEYS, free_form=True)

Found = list[tuple[Field, Any]]
"""Fields with their values as sent."""


def find(body: Object, keys: Keys, batch: list[Object] | None = None) -> Found:
    """The known fields of an object, and of the groups nested in it (`data`, `bme280`, not `cpu`).

    Objects listed in a group are added to `batch`, for they are readings with times of their own.
    """
    if len(body) > MAX_KEYS:
        raise PayloadError("too_large", reasons.MANY_KEYS(limit=MAX_KEYS))
    found = []
    for key, value in body.items():
        known = keys[key]
        kind = type(value)
        if kind is dict:
            if known is None:
                if names_group(key):
                    found += find(value, keys, batch)
            elif "value" in value and (known := known.in_unit(value.get("unit"))):
                # Qingping marks a sensor that is switched off or pulled out with a status other than 0.
                failed = type(value.get("status")) is int and value["status"]
                found.append((known, None if failed else value["value"]))
        elif known is not None:
            found.append((known, value))
        elif kind is list and names_group(key):
            # SenseCAP's decoders give a list of records for each frame of the uplink.
            frames = [value, *(frame for frame in value if type(frame) is list)]
            for item in chain.from_iterable(map(as_objects, frames)):
                if not _is_record(item):
                    if batch is not None:
                        batch.append(item)
                elif record := _record(item, keys):
                    found.append(record)
    return found


def _is_record(item: Object) -> bool:
    return "value" in item or "measurementValue" in item


def _record(item: Object, keys: Keys) -> tuple[Field, Any] | None:
    """Read `{"type": "PM2.5", "value": 12}`, or SenseCAP's spelling of it."""
    for key in ("type", "name", "parameter"):
        if (known := keys[as_name(item.get(key)) or ""]) and (known := known.in_unit(item.get("unit"))):
            return known, item.get("value", item.get("measurementValue"))
    return None


def screen(found: Iterable[tuple[Field, Any]]) -> tuple[dict[str, float], tuple[str, ...]]:
    """Each quantity's value, from its best-ranked field, and the causes of those dropped.

    A worse-ranked field never stands in for a failed one: a series must not jump from outdoors to indoors.
    """
    values: dict[str, float] = {}
    ranks: dict[str, int] = {}
    causes = {}
    for (quantity, convert, rank, _), sent in found:
        if quantity in ranks:
            if rank > ranks[quantity] or (rank == ranks[quantity] and quantity in values):
                continue
            values.pop(quantity, None)
        ranks[quantity] = rank
        number = sent if type(sent) is float else as_number(sent)
        value = measure(quantity, number, convert)
        if value == "out_of_range" and quantity == "pressure" and convert is SAME:
            value = measure(quantity, number, _PASCALS)  # the two ranges lie far apart
        if isinstance(value, str):
            causes[quantity] = value
        else:
            values[quantity] = value
    if not causes:
        return values, ()
    return values, tuple(cause for quantity, cause in causes.items() if quantity not in values)


def _marks(found: Found) -> Marks:
    """The marks of the field that gives the PM2.5."""
    best = None
    for known, _ in found:
        if known.quantity == "pm25" and (best is None or known.rank < best.rank):
            best = known
    return best.marks if best else UNMARKED


def mean_of_channels(first: Found, second: Found, channels: Channels) -> tuple[Found, Remark | None]:
    """The fields of a sensor's two laser channels as one, without a dead one, and the fault to report."""
    (a, dropped_a), (b, dropped_b) = screen(first), screen(second)
    dead = None
    if "pm25" in a and "pm25" in b:
        dead = channels.dead(a["pm25"], b["pm25"])
    elif "pm25" in a and dropped_b:
        dead = "B"
    elif "pm25" in b and dropped_a:
        dead = "A"
    else:
        return first + second, None
    live = [values for channel, values in (("A", a), ("B", b)) if channel != dead]
    found: Found = []
    marks = _marks(first + second)
    for quantity in a | b:
        if levels := [values[quantity] for values in live if quantity in values]:
            found.append((field(quantity, marks=marks), round(sum(levels) / len(levels), 6)))
    return found, dead and remark("dead_channel", channel=dead)


def reading(
    found: Found,
    station: str | None,
    network: str,
    stamp: Stamp = NO_STAMP,
    *,
    on_change: bool = False,
    fault: Remark | None = None,
) -> list[Reading]:
    """The reading that the fields make, or none if there are no fields."""
    if not found:
        return []
    values, dropped = screen(found)
    bad = _why_bad_pm25(found) if dropped and "pm25" not in values else None
    (time, zoned), marks = stamp, _marks(found)
    return [
        Reading(station, time, values, zoned, network, on_change, dropped, fault, bad_pm25=bad, marks=marks)
    ]


def _why_bad_pm25(found: Found) -> str | None:
    """The cause for dropping the PM2.5 among these fields, if there is any."""
    pm25 = [(known, sent) for known, sent in found if known.quantity == "pm25"]
    _, causes = screen(pm25)
    if not causes:
        return None
    is_too_high = causes[0] == "out_of_range" and any(as_number(sent) > 0 for _, sent in pm25)
    return "above_range" if is_too_high else causes[0]


def own_stamp(body: Object, otherwise: Stamp = NO_STAMP) -> Stamp:
    """The time that an object gives under one of the usual keys. A zoned one is preferred."""
    best = otherwise
    for key in _TIME_KEYS:
        if key in body:
            value = body[key]
            stamp = as_stamp(value.get("value") if type(value) is dict else value)
            if stamp[0] is not None:
                if stamp[1]:
                    return stamp
                if best[0] is None:
                    best = stamp
    return best


def _has_pm25(found: Found) -> bool:
    return any(known.quantity == "pm25" for known, _ in found)


def _records(body: Object, keys: Keys, stamp: Stamp) -> Iterator[tuple[Found, Stamp]]:
    """The fields and time of each nested object that has PM2.5, under whatever key."""
    for key, value in body.items():
        is_listed = type(value) is list and (len(value) == 1 or key == "channels")
        if (is_listed or type(value) is dict) and keys[key] is None and may_name_record(key):
            for record in as_objects(value if is_listed else [value]):
                found, own = find(record, keys), own_stamp(record, stamp)
                yield from [(found, own)] if _has_pm25(found) else _records(record, keys, own)


def read_object(
    body: Object, keys: Keys, station: str | None, network: str, stamp: Stamp = NO_STAMP
) -> list[Reading]:
    """The readings of an object and of its batches. `stamp` is for those without a time of their own."""
    stamp = own_stamp(body, stamp)
    batch: list[Object] = []
    found, fault = find(body, keys, batch), None
    if not batch and not _has_pm25(found):
        # Of several records, nothing says which is meant, unless they are one sensor's channels.
        records = list(islice(_records(body, keys, stamp), 3))
        if len(records) == 1:
            found, stamp = found + records[0][0], records[0][1]
        elif len(records) == 2 and "channels" in body:
            means, fault = mean_of_channels(records[0][0], records[1][0], Channels())
            found += means
    readings = reading(found, station, network, stamp, fault=fault)
    for item in batch:
        readings += read_object(item, keys, as_name(item.get("station")) or station, network, stamp)
    return placed(readings, body)

"""What each column of a table is, going by its header.

A wide table has a column for each quantity. A long one has one value a row, and other columns that say
which quantity it is. Each tuple of headers here is in order of preference.
"""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from edgeagent.readings import QUANTITIES, UNMARKED
from edgeagent.sources.files.tables import say
from edgeagent.sources.files.tables.meanings import Meaning, key, meaning_of, measures_in, unit_in
from edgeagent.sources.files.tables.notes import OptionError
from edgeagent.sources.sensors.coordinates import LATITUDES, LONGITUDES
from edgeagent.sources.sensors.privacy import may_hold_marks

RAW_HEADER = "pm25_raw"
"""The column of measured PM2.5, in a file whose `pm25` is corrected."""
MARKS_HEADER = "marks"

_PLACES = (
    *("station", "stationname", "sitename", "site", "locationname", "location", "devicename"),
    *("sensorname", "airqualitystation", "room", "place", "city", "estacion", "测站", "測站", "站点"),
)
_DEVICES = (
    *("stationid", "stationcode", "siteid", "sitecode", "sitenum", "sitenumber", "samplingpoint"),
    *("locationid", "sensorindex", "sensorid", "sensorsid", "deviceid", "device", "node", "sensor"),
    *("serialno", "serial", "serialnumber", "macaddress", "mac", "entityid", "topic", "host", "tags"),
)
LABELS = (
    *("field", "parameter", "parametername", "quantity", "pollutant", "airpollutant", "variable", "metric"),
    *("valuetype", "entityid", "statisticid", "parametercode"),
)
_VAGUE_LABELS = ("entity", "measurement", "type", "name", "sensor", "topic", "magnitud", "tags")
_VALUES = (
    *("rawconc", "value", "samplemeasurement", "concentration", "state", "reading"),
    *("mean", "average", "avg"),
)
_UNITS = ("unit", "units", "concunit", "unitofmeasurement", "unitsofmeasure", "uom")
_VERDICTS = (
    *("qcname", "qc", "qcflag", "quality", "validity", "valid", "isvalid"),
    *("flag", "status", "sensortype"),
)
_DURATIONS = ("duration", "sampleduration", "aggtype", "averagingtime", "averagingperiod")
_TAGS = ("measurement", "name", "statecode", "countycode", "poc")  # the last three are the US EPA's
_INFLUX_OWN = ("", "result", "table", "start", "stop", "time", "value", "field")
HOURS = ("hour", "hr", "hh", "h", "hora", "heure", "ora", "时", "時", "小时")
_TIME_PARTS = (
    ("year", "yr", "yyyy", "yy", "y", "ano", "año", "anno", "année", "jahr", "vuosi", "年"),
    ("month", "mon", "mo", "mm", "m", "mes", "mese", "mois", "monat", "kk", "月"),
    ("day", "dy", "dd", "d", "dia", "día", "giorno", "jour", "tag", "pv", "日"),
    HOURS,
)
_MINUTES = (
    ("minute", "minutes", "minuto", "min", "mn", "mi", "mm", "m", "分"),
    ("second", "seconds", "sec", "ss"),
)
_HALF_DAYS = ("ampm", "amorpm", "meridiem", "meridian")
_TIME = re.compile(
    r"time|date|^(ts|dt|utc|local|epoch|when|start|begin|from|end|stop|day)$|^(created|recorded|measured|received)"
    r"|^last(changed|updated|seen)|zeit|datum|fecha|hora|heure|^(data|ora|tijd)$|时间|時間|日期"
    r"|^hour(ending|beginning)"
)
_ISSUED = re.compile(r"issued|issue(date|time)")
_BOUNDARY_LAYER = re.compile(r"boundarylayer|p?blh")
_ZONES = ("timezone", "tz", "zeitzone", "aikavyöhyke", "utcoffset", "utcoffsetseconds", "gmtoffset")
_ZONE_WORD = re.compile(r"^(utc|gmt|local)|(utc|gmt|local|lt)$")
_UNIT_OF = re.compile(r"^units?(.+)|(.+?)units?(?:ofmeasure(?:ment)?)?$")
_NOT_TIME = re.compile(r"uptime|runtime|^timezone|^validated|^averaging")


class Layout(NamedTuple):
    """A table's columns, by position."""

    header: list[str]
    keys: list[str]
    """Each header as `key` gives it."""
    times: list[int]
    time_parts: list[int]
    """Year, month, day and, if there is one, hour."""
    minutes: list[int]
    """Minute and second, where they have columns of their own."""
    zone: int | None
    half_day: int | None
    """AM or PM, where that has a column of its own."""
    measures: dict[int, Meaning]
    value: int | None
    labels: list[int]
    units: dict[int, int]
    """For a column of values, the column that gives their unit."""
    unit: int | None
    """The column that is called `unit`, or the like."""
    places: list[int]
    devices: list[int]
    tags: list[int]
    """Columns that may tell two sensors apart."""
    verdict: int | None
    duration: int | None
    open: bool
    """The header does not show where the PM2.5 is, so every column is kept for a look at its contents."""
    corrected: int | None
    """Corrected PM2.5, for the rows that have no measured one."""
    marks: int | None
    where: list[int | None]
    """The latitude and the longitude."""
    privacy: list[int]
    """The columns that may say whether the sensor is indoors, or private."""
    issued: int | None
    """When a weather forecast was made."""
    boundary_layer: int | None
    reference: int | None
    """A monitor's PM2.5 beside the sensor's, which is read apart."""

    def used(self) -> list[int]:
        if self.open:
            return list(range(len(self.header)))
        when = (*self.times, *self.time_parts, *self.minutes, self.zone, self.half_day, self.duration)
        what = (*self.measures, self.value, self.corrected, *self.labels, *self.units.values(), self.verdict)
        whose = (self.marks, *self.places, *self.devices, *self.tags, *self.where, *self.privacy)
        weather = (self.issued, self.boundary_layer)
        return sorted({at for at in (*when, *what, *whose, *weather) if at is not None})

    def has_time(self) -> bool:
        return bool(self.times or self.time_parts)

    def has_values(self) -> bool:
        others = (self.value, self.boundary_layer, self.reference)
        return bool(self.measures) or any(at is not None for at in others)


def unzoned(name: str) -> str:
    """A key such as `utchour`, without its zone."""
    return _ZONE_WORD.sub("", name)


def find(texts: Sequence[str], wanted: str) -> int | None:
    """The position of the text that the user means: spelled just so, or else alike in all but form."""
    if wanted in texts:
        return texts.index(wanted)
    return next((i for i, text in enumerate(texts) if key(text) == key(wanted) != ""), None)


def read_header(row: Sequence[str], chosen: Mapping[str, str]) -> Layout:
    """Lay out a table under `row`. `chosen` gives the user's header for some roles.

    Layouts are remembered, since a program may hand over one row at a time. Never change one in place.
    """
    return _read_header(tuple(row), tuple(chosen.items()))


@lru_cache(maxsize=32)
def _read_header(row: tuple[str, ...], chosen: tuple[tuple[str, str], ...]) -> Layout:
    header = [cell.strip() for cell in row]
    keys = [key(cell) for cell in header]
    named = {role: at for role, wanted in chosen if (at := find(header, wanted)) is not None}

    def columns(role: str, known: Sequence[str]) -> list[int]:
        if role in named:
            return [named[role]]
        return [keys.index(k) for k in known if k in keys and keys.index(k) not in named.values()]

    def column(role: str, known: Sequence[str]) -> int | None:
        return next(iter(columns(role, known)), None)

    recognised = measures_in(header, keys)
    corrected = header.index("pm25") if {"pm25", RAW_HEADER} <= set(header) else None
    measures = {at: meaning for at, meaning in recognised.items() if at not in (*named.values(), corrected)}
    for quantity in named.keys() & QUANTITIES.keys():
        at = named[quantity]
        own = recognised.get(at)
        unit = (own.unit if own and own.quantity == quantity else None) or unit_in(header[at], quantity)
        device, marks = (own.device, own.marks) if own else ("", UNMARKED)
        measures[at] = Meaning(quantity, unit, device, chosen=True, marks=marks)

    value = named.get("value", next((at for at in value_columns(keys) if at not in named.values()), None))
    labels = columns("quantity", LABELS + _VAGUE_LABELS)
    is_wide = any(meaning.quantity == "pm25" for meaning in recognised.values())
    is_long = (
        value is not None
        and any(keys[at] in LABELS for at in labels)
        and (keys[value] != "state" or "entityid" in keys)  # else it may be a part of a country
        and named.keys().isdisjoint(QUANTITIES)
    )
    is_open = not (is_wide or is_long)
    if "pm25" in named and recognised and value is None and not labels:
        is_open = False  # a wide table, whose other columns need not be held
    if is_wide or not (is_open or is_long):
        value, labels = None, []

    devices = [] if "station" in named else columns("device", _DEVICES)
    named_times = [named[role] for role in ("date", "time") if role in named]
    found_times = [at for at, k in enumerate(keys) if at not in measures and _names_time(k, at, measures)]
    parts = max(_parts(keys, _TIME_PARTS, []), _parts(list(map(unzoned, keys)), _TIME_PARTS, []), key=len)
    parts = parts if len(parts) >= 3 and not named_times else []
    minute_keys = ["" if k == "min" and "max" in keys else k for k in keys]  # beside `max` it is a minimum
    unit_columns = columns("unit", _UNITS)
    return Layout(
        header=header,
        keys=keys,
        times=named_times or found_times,
        time_parts=parts,
        minutes=_parts(minute_keys, _MINUTES, parts),
        zone=column("zone", _ZONES),
        half_day=column("half day", _HALF_DAYS),
        measures=measures,
        value=value,
        labels=labels,
        units=_unit_columns(keys, measures, None if is_open else value, unit_columns),
        unit=next(iter(unit_columns), None),
        places=columns("station", _PLACES),
        devices=devices,
        tags=[] if "station" in named else _tags(keys, devices),
        verdict=column("verdict", _VERDICTS),
        duration=column("duration", _DURATIONS),
        open=is_open,
        corrected=corrected,
        marks=column("marks", [MARKS_HEADER]),
        where=[column("place", known) for known in (LATITUDES, LONGITUDES)],
        privacy=[
            at
            for at, cell in enumerate(header)
            if may_hold_marks(cell) and at not in (*named.values(), *measures)
        ],
        issued=next((at for at, k in enumerate(keys) if _ISSUED.match(k)), None),
        boundary_layer=next((at for at, k in enumerate(keys) if _BOUNDARY_LAYER.match(k)), None),
        reference=named.get("reference"),
    )


def value_columns(keys: list[str]) -> list[int]:
    """The columns that are called like a long table's values, likeliest first."""
    return [keys.index(name) for name in _VALUES if name in keys]


def _names_time(name: str, at: int, measures: Mapping[int, Meaning]) -> bool:
    if not name:
        return at == 0 and bool(measures)  # pandas leaves its index unnamed
    return unzoned(name) in HOURS or bool(_TIME.search(name) and not _NOT_TIME.search(name))


def _tags(keys: list[str], devices: list[int]) -> list[int]:
    """In InfluxDB's long form every column of the user's own is a tag."""
    is_influx = "field" in keys and "value" in keys
    others = (at for at, k in enumerate(keys) if (k not in _INFLUX_OWN if is_influx else k in _TAGS))
    return list(dict.fromkeys([*devices, *others]))


def _parts(keys: list[str], parts: Sequence[Sequence[str]], taken: list[int]) -> list[int]:
    """The column of each part of a time, until one is missing. Of two called `mm`, the month is first."""
    found: list[int] = []
    for names in parts:
        columns = [at for name in names for at, k in enumerate(keys) if k == name and at not in taken + found]
        if not columns:
            break
        found.append(columns[0])
    return found


def no_column(layout: Layout, line: int) -> OptionError:
    """The refusal of a header that lacks the time or the values."""
    wording = say.NO_PM25_HEADER if layout.has_time() else say.NO_TIME_HEADER
    return OptionError(wording(line=line, headers=layout.header))


def _unit_columns(
    keys: list[str], measures: Mapping[int, Meaning], value: int | None, shared: list[int]
) -> dict[int, int]:
    units = {value: shared[0]} if value is not None and shared else {}
    stems = {at: found[1] or found[2] for at, name in enumerate(keys) if (found := _UNIT_OF.fullmatch(name))}
    for at, meaning in measures.items():
        own = [keys.index(name) for unit in _UNITS if (name := keys[at] + unit) in keys]
        own += [
            other
            for other, stem in stems.items()
            if (named := meaning_of(stem)) and named.quantity == meaning.quantity
        ]
        if own:
            units[at] = own[0]
        elif value is None and shared and len(measures) == 1:
            units[at] = shared[0]
        elif value is None and sum(k in _UNITS for k in keys) > 1:
            # Each value is followed by its own column called `unit`, perhaps after a status.
            after = [i for i in (at + 1, at + 2) if i < len(keys) and keys[i] in _UNITS]
            if after and at + 1 not in measures:
                units[at] = after[0]
    return units

"""Which quantity a header or a label names, in which unit, and whose sensor it is."""

import re
import unicodedata
from typing import NamedTuple

from edgeagent.readings import CF1, UNMARKED, Marks
from edgeagent.sources.sensors.names import may_name_record, parse_name
from edgeagent.sources.sensors.units import FAHRENHEIT_MARKS, INDEX, conversion

_TAGGED = re.compile(r"(?P<name>[^{}=]*?) ?\{(?P<tags>.*)\}|\w+=.*", re.DOTALL)
_TAG = re.compile(r'([\w.]+) ?[=:] ?"?([^",]*)')
_NAMING_TAGS = ("entityid", "field", "name", "parameter", "measurement")
_IDLE_TAGS = ("domain", "job", "friendlyname", "unit", "start", "stop")

# Names that only files use: openair's and the UCI sets' wind, and Sensor.Community's particle sizes.
_ALIASES = {"ws": "wind_speed", "wd": "wind_direction", "p0": "pm1", "p1": "pm10", "p2": "pm25"}
_ALIASES |= {"ambtemp": "temperature", "winddirec": "wind_direction"}  # Taiwan's
# India's CPCB writes `AT (degree C)`. These are too short to trust without their unit.
_ALIASES_WITH_UNIT = _ALIASES | {"at": "temperature", "bp": "pressure"}
_UK_AIR = re.compile(r"</?sub>| particulate matter \(hourly measured\)", re.IGNORECASE)
_AIRROHR = re.compile(r"^(?:sds|sds011|pms|hpm|sps30|npm|sen5x)(?=p[012]$)")
_PLANTOWER = re.compile(r"pm25(atm|cf1)[ab]?")
_PURPLEAIR = frozenset({"currenttempf", "uptimeminutes"})
"""Columns that only a PurpleAir's SD card, and its exports from ThingSpeak, have."""
_CHANNEL = re.compile(r"[ _]([ab])$", re.IGNORECASE)
_QUALIFIER = re.compile(r"(^|_)(raw|corrected|compensated|calibrated|current|measured|atm|cf_?1)$")
_RAW = re.compile(r"(?<![a-z])raw(?![a-z])", re.IGNORECASE)
_PLACE_LAST = re.compile(
    r"(?P<quantity>(?i:pm ?2[._,]?5)|[^\W_]+)[\W_]+(?P<place>[^\W\d_]{3}[\w .'-]*)[)\]]? ?(?P<unit>[(\[].*)?"
)
_AGGREGATE = re.compile(r"^(mean|avg|median)[ _]|[ _.](mean|avg|median)$", re.IGNORECASE)


class Meaning(NamedTuple):
    """What a header, or a label in a long table, says of its values."""

    quantity: str
    unit: str | None = None
    device: str = ""
    rank: int = 0
    """Lower is better."""
    channel: str = ""
    """`a` or `b` for one of a PurpleAir's two."""
    chosen: bool = False
    """The user named it."""
    marks: Marks = UNMARKED
    corrected: bool = False


def key(text: str) -> str:
    """Text without its case, spacing and punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", text).casefold())


def meaning_of(label: str) -> Meaning | None:
    """What a header or label names, or None if it is not surely one of the quantities."""
    if tagged := _TAGGED.fullmatch(label):
        return _tagged_meaning(tagged["name"] or "", tagged["tags"] or label) or _plain_meaning(label)
    return _plain_meaning(label)


def _tagged_meaning(name: str, text: str) -> Meaning | None:
    """Grafana's `pm25 {room="hall"}`, or InfluxDB's `entity_id=hall_pm2_5`. Other tags say whose it is."""
    tags = {key(tag): value.strip() for tag, value in _TAG.findall(text)}
    names = [name, name.rpartition(".")[2], *(tags[tag] for tag in _NAMING_TAGS if tag in tags)]
    if (meaning := next(filter(None, map(_plain_meaning, names)), None)) is None:
        return None
    others = [value for tag, value in tags.items() if tag not in _IDLE_TAGS and not _plain_meaning(value)]
    units = (_AGGREGATE.sub("", one) for one in (name, *tags.values()))
    unit = meaning.unit or next(
        (one for one in units if len(one) > 1 and conversion(meaning.quantity, one)), None
    )
    whose = [meaning.device, *(value for value in others if value != unit)]
    return meaning._replace(unit=unit, device="_".join(filter(None, whose)))


def _plain_meaning(label: str) -> Meaning | None:
    alias = _ALIASES.get(_AIRROHR.sub("", key(label)))
    if alias:
        return Meaning(alias)
    if key(label) in ("p25r", "p10r"):  # Dyson's full range, beside a `pm25` that stops at 149
        return Meaning(f"pm{key(label)[1:3]}", rank=-1)
    alias = _ALIASES_WITH_UNIT.get(key(label.partition("(")[0]))
    if alias and (unit := _unit_in_brackets(label, alias)):
        return Meaning(alias, unit)
    label = _UK_AIR.sub("", label)
    # AirNow adds the monitor's role or the EPA's code, and databases say how each row was aggregated.
    spellings = (label, re.split(r" [-–] |[ (-]+\d{5}\b", label)[0], _AGGREGATE.sub("", label))
    for penalty, spelling in enumerate(dict.fromkeys(spellings)):
        if name := parse_name(re.sub(r"(?i)cf[ _]atm", "atm", spelling)):
            device = _QUALIFIER.sub("", name.device)
            # Among names of one rank, prefer one that needed no shortening, and one that says `raw`.
            rank = 4 * name.rank + penalty + (0 if _RAW.search(label) else 1)
            marks = CF1 if name.cf1 else UNMARKED
            return Meaning(name.quantity, name.unit, device, rank, marks=marks, corrected=name.corrected)
    return None


def measures_in(header: list[str], keys: list[str]) -> dict[int, Meaning]:
    """By position, the columns whose header names a quantity."""
    from_api = _is_purpleair_api(header)
    plantower = from_api or any(map(_PLANTOWER.fullmatch, keys))
    purpleair = from_api or not _PURPLEAIR.isdisjoint(keys)
    measures = {}
    for at, cell in enumerate(header):
        label = cell.partition("|")[0] if from_api else cell  # the API adds a field's formula after a bar
        channel = _CHANNEL.search(label) if plantower else None
        stem = label[: channel.start()] if channel else label
        meaning = Meaning("pm25", rank=8, corrected=True) if key(stem) == "pm25alt" else meaning_of(stem)
        if meaning is None:
            continue
        if purpleair and not meaning.corrected:
            meaning = meaning._replace(marks=Marks(purpleair=True, cf1=meaning.marks.cf1))
        if channel:
            meaning = meaning._replace(channel=channel[1].lower())
        elif plantower and f"{keys[at]}b" in keys and f"{keys[at]}a" not in keys:
            meaning = meaning._replace(channel="a")  # the SD card marks only the second channel
        if (from_api or not FAHRENHEIT_MARKS.isdisjoint(header)) and meaning.quantity == "temperature":
            meaning = meaning._replace(unit=meaning.unit or "°F")
        measures[at] = meaning
    by_place = _place_last(header)
    others = {meaning.quantity for at, meaning in measures.items() if at not in by_place}
    return measures if "pm25" in others else measures | by_place


def _place_last(header: list[str]) -> dict[int, Meaning]:
    """Headers such as `pm25_north`. One alone may be anything, but several are a station each."""
    found = {}
    for at, cell in enumerate(header):
        parts = _PLACE_LAST.fullmatch(cell)
        if parts and not parse_name(cell) and may_name_record(parts["place"]):
            name = parse_name(f"{parts['place']} {parts['quantity']} {parts['unit'] or ''}")
            if name and name.foreign:
                found[at] = Meaning(name.quantity, name.unit, name.device)
    places = {meaning.device for meaning in found.values() if meaning.quantity == "pm25"}
    return {at: meaning for at, meaning in found.items() if meaning.device in places and len(places) > 1}


def _is_purpleair_api(header: list[str]) -> bool:
    """Whether PurpleAir's API or download tool wrote this. Other Plantower logs say `pm2_5_atm` too."""
    names = [cell.lower().replace(" ", "_") for cell in header]
    return "sensor_index" in names or ("time_stamp" in names and any(n.startswith("pm2.5_") for n in names))


def unit_in(header: str, quantity: str) -> str | None:
    """The unit that a header gives in brackets, or its word for an index."""
    index = INDEX.search(header)
    return _unit_in_brackets(header, quantity) or (index[0] if index else None)


def _unit_in_brackets(label: str, quantity: str) -> str | None:
    found = re.search(r"[(\[]([^()\[\]]+)[)\]]$", label)
    return found[1] if found and conversion(quantity, found[1]) else None

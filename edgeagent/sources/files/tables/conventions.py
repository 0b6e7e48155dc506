"""What a table says of its times apart from their cells: their zone, and which end of its hour each is."""

import re
from collections.abc import Sequence
from datetime import UTC, timedelta, timezone, tzinfo
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from edgeagent.sources.files.tables import say
from edgeagent.sources.files.tables.columns import Rows, Table
from edgeagent.sources.files.tables.dates import CLOCK, HOUR_ALONE, parse_zone
from edgeagent.sources.files.tables.meanings import key


class _Publisher(NamedTuple):
    """A publisher whose files follow a convention that they do not state. Its headers identify it."""

    name: str
    headers: set[str]
    stamps_ends: bool = True
    zone: tzinfo | None = None


_PUBLISHERS = (
    _Publisher("OpenAQ", {"locationid", "parameter", "datetimeutc"}),
    _Publisher("OpenAQ", {"locationid", "parameter", "dateutc"}),
    _Publisher("OpenAQ", {"locationid", "parameter", "sensorsid"}),
    _Publisher("OpenAQ", {"location", "parameter", "utc", "local"}),
    _Publisher("AirNow's embassy network", {"datelt", "rawconc"}),
    _Publisher(
        "the EEA", {"samplingpoint", "pollutant", "start", "end"}, False, timezone(timedelta(hours=1))
    ),
)

_FINNISH = ({"year", "m", "d", "timezone"}, {"vuosi", "kk", "pv"})
"""The Finnish Meteorological Institute's headers. Others use them too, so they only cause a note."""

_ZONE_NAME = re.compile(r"[A-Za-z]+/[\w/+-]+")
_OFFSET = re.compile(r"(?:UTC|GMT)(?: ?[+-] ?\d[\d:]*)?(?![a-z])", re.IGNORECASE)
_AFTER_LABEL = re.compile(r"(?:time ?zone|zeitzone|\btz)[\s:=,;\"]+([+-]?[\w:]+)", re.IGNORECASE)
_MOMENT = re.compile(rf"{CLOCK.pattern}\W{{0,2}}(?:UTC|GMT)\S*", re.IGNORECASE)
"""A time in a title, such as that of the export. Its zone need not be the zone of the rows."""
_END_HEADER = re.compile(r"((?<![A-Za-z])(?i:end(ing)?|stop|to)|(?<=[a-z])(End(ing)?|Stop|To))(?![a-z])")
_START_HEADER = re.compile("start|begin|from", re.IGNORECASE)
# As UK-AIR's title and headers do.
_SAYS_END = re.compile(r"hour[ -]end|end of (the |each )?hour|hourly measured", re.IGNORECASE)
_FLUX_MEANS = re.compile(r"^#default\W(mean|median)\b", re.MULTILINE)


def zones_of(table: Table, columns: list[int]) -> dict[tzinfo, Rows]:
    """The rows of each zone, for times in these columns. Empty where nothing says."""
    every, publisher = np.arange(len(table.lines)), _publisher(table)
    above = [*table.headers(columns), *(cell for at, cell in enumerate(table.unit_row) if at in columns)]
    own = next(filter(None, map(_zone_in, above)), None)
    if own is None and re.search("utc|gmt", key("".join(above))):
        own = UTC
    if zone := own or table.options.timezone:
        if publisher and publisher.zone and publisher.zone != zone:
            table.notes.add(say.USUAL_ZONE(publisher=publisher.name, zone=str(publisher.zone)))
        return {zone: every}
    if by_row := _zones_in_column(table):
        return by_row
    zone = _zone_in_title(table.origin.title) or (publisher.zone if publisher else None)
    return {zone: every} if zone else {}


def stamps_ends(table: Table, columns: list[int], texts: Sequence[str]) -> bool:
    """Whether the times in these columns are the ends of their periods."""
    headers, publisher = table.headers(columns), _publisher(table)
    if any(map(_START_HEADER.search, headers)):
        return False
    are_ends = (
        bool(publisher and publisher.stamps_ends)
        or any(map(_END_HEADER.search, headers))
        or bool(_SAYS_END.search(" ".join([table.origin.title, *table.layout.header])))
        or _runs_to_24(texts)
        or _are_flux_windows(table, texts)
    )
    if not are_ends and any(marks <= set(table.layout.keys) for marks in _FINNISH):
        table.notes.add(say.PERHAPS_ENDS(publisher="the Finnish Meteorological Institute"))
    return are_ends


def _publisher(table: Table) -> _Publisher | None:
    return next((one for one in _PUBLISHERS if one.headers <= set(table.layout.keys)), None)


def _zone_in(text: str) -> tzinfo | None:
    """The zone that a text gives. A name is preferred to an offset, since it holds all year."""
    names = (parse_zone(name) or parse_zone(name.title()) for name in _ZONE_NAME.findall(text))
    offsets = (parse_zone(offset.replace(" ", "")) for offset in _OFFSET.findall(text))
    return next(filter(None, (*names, *offsets)), None)


def _zones_in_column(table: Table) -> dict[tzinfo, Rows]:
    if (at := table.layout.zone) is None:
        return {}
    zones: dict[tzinfo, Rows] = {}
    for (cell,), rows in table.groups([at], np.arange(len(table.lines))).items():
        if zone := _by_number(table.layout.keys[at], cell) or parse_zone(cell) or _zone_in(cell):
            zones[zone] = np.union1d(zones.get(zone, rows), rows)
        elif cell:
            return {}
    return dict.fromkeys(zones, np.arange(len(table.lines))) if len(zones) == 1 else zones


def _by_number(header: str, cell: str) -> tzinfo | None:
    """An offset in hours, or in seconds where the header says so."""
    if not re.fullmatch(r"[+-]?\d{1,5}(\.\d+)?", cell):
        return None
    seconds = float(cell) * (1 if header.endswith("seconds") else 3600)
    return timezone(timedelta(seconds=seconds)) if abs(seconds) <= 14 * 3600 else None


def _zone_in_title(title: str) -> tzinfo | None:
    """The zone that the lines above the header give."""
    # Open-Meteo's offset comes first: its files also name a zone, but ignore that zone's summer time.
    rows = [re.split("[,;\t]", line.replace('"', "")) for line in title.splitlines()]
    for names, values in pairwise(rows):
        if offset := dict(zip(map(key, names), values, strict=False)).get("utcoffsetseconds"):
            return _by_number("seconds", offset.strip())
    labelled = _AFTER_LABEL.search(title)
    return _zone_in(_MOMENT.sub("", title)) or (parse_zone(labelled[1]) if labelled else None)


def _runs_to_24(texts: Sequence[str]) -> bool:
    """Whether the days run from hour 1 to hour 24, and so count the hours that have ended."""
    sample = texts[:5000]
    clocks = {clock[1].zfill(2) + clock[2] for text in sample if (clock := CLOCK.search(text))}
    clocks |= {f"{found[4]}00" for text in sample if (found := HOUR_ALONE.fullmatch(text.strip()))}
    return {"0100", "2400"} <= clocks and "0000" not in clocks


def _are_flux_windows(table: Table, texts: Sequence[str]) -> bool:
    """InfluxDB 2 stamps a window at its end. A query's range includes `_start`, and never `_stop`."""
    header = table.layout.header
    if not {"_start", "_stop"} <= set(header):
        return False
    start, stop = (table.columns[header.index(name)] for name in ("_start", "_stop"))
    at_start, at_stop = (any(map(str.__eq__, texts, bound)) for bound in (start, stop))
    return not at_start and (at_stop or bool(_FLUX_MEANS.search(table.origin.title)))

"""Latitudes and longitudes, as files and messages name and spell them."""

import re
import unicodedata
from typing import Any

from msgspec.structs import replace

from edgeagent.places import Place, Position, why_impossible
from edgeagent.readings import Reading
from edgeagent.remarks import Remark, remark
from edgeagent.sources.sensors.payload import Object
from edgeagent.sources.sensors.privacy import read_marks, self_evident

LATITUDES = ("latitude", "lat", "breitengrad")
LONGITUDES = ("longitude", "lon", "lng", "long", "längengrad")

_GROUPS = ("location", "position", "coordinates", "gps", "GPS")
_MARKS = frozenset({*LATITUDES, *map(str.title, LATITUDES), *_GROUPS, "indoor", "place"})
_NUMBER = r"\d+(?:[.,]\d+)?"
_DEGREES = re.compile(
    rf"(?P<before>[-+NSEW(]?) ?(?P<degrees>{_NUMBER}(?:E[-+]?\d+)?)"
    rf"(?: ?[°O](?: ?(?P<minutes>{_NUMBER}) ?'(?: ?(?P<seconds>{_NUMBER}) ?(?:\"|''))?)?)?"
    r" ?(?P<after>[-NSEW)]?)",
    re.ASCII,
)
_PLAIN = str.maketrans("\u2212\u2013\u2032\u2019\u201d", "--''\"")


def read_degrees(text: str, compass: str) -> float | None:
    """Read `-33.87`, `33,87° S` or `33°52'12"S`. `compass` is `NS` for a latitude, `EW` for a longitude."""
    plain = unicodedata.normalize("NFKC", text[:80]).translate(_PLAIN).strip().lstrip("'").upper()
    if not (found := _DEGREES.fullmatch(plain)):
        return None
    marks = found["before"] + found["after"]
    if marks not in ("", "+", "-", "()", *compass):
        return None
    parts = (float((found[part] or "0").replace(",", ".")) for part in ("degrees", "minutes", "seconds"))
    degrees = sum(part / 60**order for order, part in enumerate(parts))
    return -degrees if marks in ("-", "()", compass[1]) else degrees


def read_position(latitude: Any, longitude: Any) -> Position | None:
    """The position, not checked for range. 0 and 0 is no position: a receiver without a fix sends that."""
    north, east = read_degrees(str(latitude), "NS"), read_degrees(str(longitude), "EW")
    return None if north is None or east is None or north == east == 0 else (north, east)


def placed(readings: list[Reading], body: Object) -> list[Reading]:
    """The readings with the place that their message gives, where they have none yet."""
    if _MARKS.isdisjoint(body):
        return readings
    group: Object = next((body[key] for key in _GROUPS if type(body.get(key)) is dict), {})
    fields = {key.lower(): value for key, value in (group | body).items() if type(value) not in (dict, list)}
    degrees = (next((fields[key] for key in keys if key in fields), None) for keys in (LATITUDES, LONGITUDES))
    position = read_position(*degrees)
    if position and why_impossible(*position):
        fault, position = _misplaced(*position), None
        readings = [replace(each, fault=each.fault or fault) for each in readings]
    indoor = _is_indoors(fields, position)
    place = Place(position, indoor) if position or indoor else None
    return [replace(each, place=each.place or place) for each in readings]


def _misplaced(latitude: float, longitude: float) -> Remark:
    code = "place_impossible" if why_impossible(longitude, latitude) else "place_swapped"
    return remark(code, latitude=f"{latitude:.10g}", longitude=f"{longitude:.10g}")


def _is_indoors(fields: Object, position: Position | None) -> bool | None:
    """A message cannot be refused as a file is, so a mark that is not understood keeps a position hidden."""
    said = [("indoor", str(fields["indoor"]))] if fields.get("indoor") not in (None, "") else []
    if self_evident(word := str(fields.get("place"))):
        said.append(("place", word))
    try:
        return read_marks(said).indoor
    except ValueError:
        return True if position else None

"""Which series belong to one station, and what it is called.

Each sensor that has PM2.5 is a station. Other sensors at the same place add their quantities to it,
as the BME280 beside an SDS011 does.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgeagent.places import Place
from edgeagent.readings import Marks
from edgeagent.sources.files.clean_csv import unguard_formula
from edgeagent.sources.files.tables import say
from edgeagent.sources.files.tables.notes import Notes

_CHIP = re.compile(
    r"(?:^|_)(?:aht|am|bm[ep]|dht|dps|ds|hdc|hm|htu|lps|mhz|pms|scd|sds|sen|sht|si|sps)[a-z]?\d+[a-z]?\d*(?=_|$)"
)
_FORMATTED_ID = re.compile(r"(\d+|\d{1,3}(?:[,. ]\d{3}){1,2})(?:[.,]0)?")  # as a spreadsheet may leave 3659
_AIR = re.compile(r"(?:(?:^|_)(?:air|ambient))+$")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


class Sensor(NamedTuple):
    """Whose values they are, as far as a table says."""

    place: str = ""
    """From a station, site or location column."""
    device: str = ""
    """From a column of sensor ids or serial numbers."""
    entity: str = ""
    """From the label of a long table's row: `hall` in `sensor.hall_pm2_5`."""
    shared: bool = False
    """The user named this label, so it serves every station at its place."""
    file: str = ""
    """The file's name, where nothing else names the sensor."""


Trait = tuple[str, bool | Marks]
"""A field that only some readings set, and its value: `("on_change", True)`."""


class Series(NamedTuple):
    """One sensor's values of one quantity, in the file's order."""

    sensor: Sensor
    quantity: str
    times: NDArray[np.float64]
    values: NDArray[np.float64]
    corrected: bool
    place: Place | None
    traits: Mapping[Trait, NDArray[np.float64]]
    """The times of the values that have each trait."""
    guessed_unit: str | None = None
    """None if the file states a unit. Else the unit that the values show, or "" for the quantity's own."""


def clean_name(cell: str) -> str:
    """A name as it was typed: in one Unicode form, without control characters or a formula guard."""
    text = unicodedata.normalize("NFC", _COLOUR.sub("", cell)).replace("\xa0", " ")
    visible = "".join(letter for letter in text if unicodedata.category(letter) not in ("Cc", "Cs"))
    return unguard_formula(visible.strip())


def clean_sensor(sensor: Sensor, file: str) -> Sensor:
    """A sensor with clean names, or named after its file if it has none."""
    place, device, entity = map(clean_name, sensor[:3])
    if number := _FORMATTED_ID.fullmatch(device):
        device = re.sub(r"\D", "", number[1])
        if number := _FORMATTED_ID.fullmatch(place):
            place = re.sub(r"\D", "", number[1])
    return Sensor(place, device, entity, sensor.shared, "" if place or device or entity else file)


def overlap(records: Iterable[NDArray[np.float64]]) -> bool:
    """Whether any two sets of times cover a moment in common."""
    spans = sorted((times.min(), times.max()) for times in records)
    return any(later[0] <= earlier[1] for earlier, later in pairwise(spans))


def node_of(device: str) -> str:
    """A device's name without the words that differ between its entities.

    Those are an ESPHome node's chips, and an `air` that `hall_air_temperature` gives to the quantity.
    """
    return _AIR.sub("", _CHIP.sub("", device)).strip("_")


def group_by_station(series: Iterable[Series], notes: Notes) -> dict[str, list[Series]]:
    """By station name, the series that feed it."""
    by_sensor: dict[Sensor, list[Series]] = {}
    for each in series:
        by_sensor.setdefault(each.sensor, []).append(each)
    measured = {sensor: {each.quantity for each in own} for sensor, own in by_sensor.items()}
    owners = [sensor for sensor in by_sensor if "pm25" in measured[sensor]]
    names = _names(owners)
    stations: dict[str, list[Series]] = {}
    neighbours: dict[tuple[str, ...], list[Sensor]] = {}
    for owner in owners:
        stations.setdefault(names[owner], []).extend(by_sensor[owner])
        for tie in _ties(owner):
            neighbours.setdefault(tie, []).append(owner)
    strays = []
    for sensor, own in by_sensor.items():
        if sensor in names:
            continue
        ties = _ties(sensor) if sensor.shared else _ties(sensor)[:-1]
        hosts = next((neighbours[tie] for tie in ties if tie in neighbours), [])
        for name, quantities in {names[host]: measured[host] for host in hosts}.items():
            stations[name] += [each for each in own if each.quantity not in quantities]
        if not hosts:
            strays.append(sensor.entity or sensor.place or sensor.device or sensor.file)
    if strays and stations:
        notes.add(say.STRAYS(names=strays))
    for name, usual in slips(stations, lambda name: _pm25_times(stations[name])).items():
        stations[usual] += stations.pop(name)
        notes.add(say.SLIP(name=name, usual=usual))
    return stations


def _loosely(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().rstrip(".")


def slips(names: Iterable[str], times_of: Callable[[str], NDArray[np.number]]) -> dict[str, str]:
    """Each rare spelling, such as `porch.`, with the usual one, `Porch`, if it only fills that one's gaps."""
    spellings: dict[str, list[str]] = {}
    for name in names:
        spellings.setdefault(_loosely(name), []).append(name)
    found = {}
    for alike in (own for own in spellings.values() if len(own) > 1):
        times = {name: times_of(name) for name in alike}
        usual = max(alike, key=lambda name: len(times[name]))
        for name, own in times.items():
            if 4 * len(own) <= len(times[usual]) and not np.isin(own, times[usual]).any():
                found[name] = usual
    return found


def _pm25_times(series: list[Series]) -> NDArray[np.float64]:
    return np.concatenate([each.times for each in series if each.quantity == "pm25"])


def _ties(sensor: Sensor) -> list[tuple[str, ...]]:
    """What two sensors of one station may have in common, closest first. The last is for shared sensors."""
    site = (_loosely(sensor.place), sensor.file, "" if sensor.place else node_of(sensor.device.lower()))
    node = node_of(sensor.entity)
    return [
        ("device", *site, sensor.place, sensor.device, sensor.entity),
        ("node", *site, node),
        ("site", *site),
    ]


def _names(owners: list[Sensor]) -> dict[Sensor, str]:
    """The shortest names that keep the stations apart."""

    def short(sensor: Sensor) -> str:
        if sensor.place.isdigit() and sensor.device.isdigit():
            return sensor.device  # Sensor.Community's owners know the sensor's number, not the location's
        entity = sensor.entity if node_of(sensor.entity) or not sensor.device else ""
        return sensor.place or entity or sensor.device or sensor.file

    # A file with names alone, such as `convert` writes, continues the station of that name.
    detailed = {owner[:3] for owner in owners if sum(map(bool, owner[:3])) > 1}
    uses = Counter(short(Sensor(*parts)) for parts in detailed)
    names = {}
    for owner in owners:
        full = "-".join(filter(None, owner[:3]))
        names[owner] = full if full and uses[short(owner)] > 1 else short(owner)
    return names

"""Which series belong to one station, and what it is called.

Each sensor that has PM2.5 is a station. Other sensors at the same place add their quantities to it,
as the BME280 beside an SDS011 does.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgeagent.sensors.files.notes import Notes, listed
from edgeagent.sensors.files.writer import unguard_formula

# Chip names, which differ between the entities of one ESPHome node.
_CHIP = re.compile(r"(?:^|_)(?:bm[ep]|sht|scd|sen|sps|sds|pms|dht|aht|htu|hdc|si)[a-z]?\d+[a-z]?\d*(?=_|$)")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


class Sensor(NamedTuple):
    """Whose values they are, as far as a table says."""

    place: str = ""
    """From a station, site or location column."""
    device: str = ""
    """From a column of sensor ids or serial numbers."""
    entity: str = ""
    """From the label of a long table's row: `hall` in `sensor.hall_pm2_5`."""
    chosen: bool = False
    """The user named this label, so it serves every station at its place."""
    file: str = ""
    """The file's name, where nothing else names the sensor."""


class Series(NamedTuple):
    """One sensor's values of one quantity, in the file's order."""

    sensor: Sensor
    quantity: str
    times: NDArray[np.float64]
    values: NDArray[np.float64]


def clean_name(cell: str) -> str:
    """A name as it was typed: in one Unicode form, without control characters or a formula guard."""
    text = unicodedata.normalize("NFC", _COLOUR.sub("", cell)).replace("\xa0", " ")
    visible = "".join(letter for letter in text if unicodedata.category(letter) not in ("Cc", "Cs"))
    return unguard_formula(visible.strip())


def group_by_station(series: Iterable[Series], notes: Notes) -> dict[str, list[Series]]:
    """By station name, the series that feed it."""
    by_sensor: dict[Sensor, list[Series]] = {}
    for each in series:
        by_sensor.setdefault(each.sensor, []).append(each)
    owners = [sensor for sensor, own in by_sensor.items() if any(each.quantity == "pm25" for each in own)]
    names = _names(owners)
    stations: dict[str, list[Series]] = {}
    neighbours: dict[tuple[str, ...], list[Sensor]] = {}
    for owner in owners:
        stations.setdefault(names[owner], []).extend(by_sensor[owner])
        for tie in _ties(owner):
            neighbours.setdefault(tie, []).append(owner)
    own_quantities = {name: {each.quantity for each in own} for name, own in stations.items()}
    strays = []
    for sensor, own in by_sensor.items():
        if sensor in names:
            continue
        ties = _ties(sensor)
        hosts = next(
            (neighbours[tie] for tie in (ties if sensor.chosen else ties[:-1]) if tie in neighbours), []
        )
        for name in {names[host] for host in hosts}:
            stations[name] += [each for each in own if each.quantity not in own_quantities[name]]
        if not hosts:
            strays.append(sensor.entity or sensor.place or sensor.device or sensor.file)
    if strays and stations:
        notes.remark(f"left out, for want of PM2.5: {listed(strays)}")
    return stations


def _ties(sensor: Sensor) -> list[tuple[str, ...]]:
    """What two sensors of one station may have in common, closest first. The last needs the user's word."""
    site = (sensor.place, sensor.file, "" if sensor.place else sensor.device)
    node = _CHIP.sub("", sensor.entity).strip("_")
    return [("device", *site, sensor.device, sensor.entity), ("node", *site, node), ("site", *site)]


def _names(owners: list[Sensor]) -> dict[Sensor, str]:
    """The shortest names that keep the stations apart."""

    def short(sensor: Sensor) -> str:
        place = "" if sensor.place.isdigit() and sensor.device else sensor.place
        return sensor.entity or place or sensor.device or sensor.file

    # A file with names alone, such as `convert` writes, continues the station of that name.
    detailed = {owner[:3] for owner in owners if sum(map(bool, owner[:3])) > 1}
    uses = Counter(short(Sensor(*parts)) for parts in detailed)
    return {
        owner: "-".join(filter(None, owner[:3]))
        if uses[short(owner)] > 1 and any(owner[:3])
        else short(owner)
        for owner in owners
    }

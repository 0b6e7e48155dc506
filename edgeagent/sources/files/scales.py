"""One unit for a sensor's temperatures across files that state none.

Only warm values show that a file is in °F, so a winter's file alone would be read as °C.
"""

from itertools import pairwise

import numpy as np

from edgeagent.sources.files.stations import Sensor, Series
from edgeagent.sources.files.tables import say
from edgeagent.sources.files.tables.notes import Notes
from edgeagent.sources.sensors.units import SAME, conversion

_FAHRENHEIT = conversion("temperature", "°F") or SAME


def in_one_scale(series: list[Series], notes: Notes) -> list[Series]:
    """Read a file as °F if the one before or after it is, and that brings their temperatures closer."""
    series = list(series)
    sensors: dict[Sensor, list[int]] = {}
    for at, each in enumerate(series):
        if each.quantity == "temperature" and each.guessed_unit is not None:
            sensors.setdefault(each.sensor._replace(file=""), []).append(at)
    for own in sensors.values():
        own.sort(key=lambda at: series[at].times.min())
        for known, at in (*pairwise(own), *pairwise(reversed(own))):
            if converted := _continuing(series[known], series[at]):
                series[at] = converted
                notes.add(say.LIKE_OTHER_FILES())
    return series


def _continuing(known: Series, other: Series) -> Series | None:
    """`other` converted from °F, or None if `known` gives no reason for that."""
    overlapping = max(known.times.min(), other.times.min()) < min(known.times.max(), other.times.max())
    if known.guessed_unit != "°F" or other.guessed_unit or (overlapping and known.sensor != other.sensor):
        return None
    converted = (other.values * _FAHRENHEIT.scale + _FAHRENHEIT.offset).round(6)
    level = np.median(known.values)
    is_nearer = abs(np.median(converted) - level) < abs(np.median(other.values) - level)
    return other._replace(values=converted, guessed_unit="°F") if is_nearer else None

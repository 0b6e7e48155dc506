"""One unit for a sensor's temperatures, where its files state none and only the warm ones show it."""

from itertools import pairwise

import numpy as np

from edgeagent.sources.files.stations import Sensor, Series
from edgeagent.sources.files.tables import say
from edgeagent.sources.files.tables.notes import Notes
from edgeagent.sources.sensors.units import SAME, conversion

_FAHRENHEIT = conversion("temperature", "°F") or SAME


def in_one_scale(series: list[Series], notes: Notes) -> list[Series]:
    """A file that passed for °C is in °F too, if that makes it go on from the one before or after it."""
    series, sensors = list(series), dict[Sensor, list[int]]()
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
    are_abreast = max(known.times.min(), other.times.min()) < min(known.times.max(), other.times.max())
    if known.guessed_unit != "°F" or other.guessed_unit or (are_abreast and known.sensor != other.sensor):
        return None
    converted = (other.values * _FAHRENHEIT.scale + _FAHRENHEIT.offset).round(6)
    level = np.median(known.values)
    is_nearer = abs(np.median(converted) - level) < abs(np.median(other.values) - level)
    return other._replace(values=converted, guessed_unit="°F") if is_nearer else None

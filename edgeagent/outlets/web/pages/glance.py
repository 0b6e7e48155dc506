"""What a card, a station's page and the map say first: how the air is, and what is wrong with the sensor."""

import math
import time
from datetime import datetime
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from edgeagent.advice.levels import Level
from edgeagent.advice.outlook import SUMMARIES, make_outlook
from edgeagent.forecast.aqi import Band
from edgeagent.forecast.message import Forecast
from edgeagent.outlets.web.documents import urgency
from edgeagent.outlets.web.source import Latest, Source
from edgeagent.station.series.health import Health
from edgeagent.words.wording import band_of, words

LEVELS: dict[Level, str] = {
    "bad": "Bad air",
    "warning": "Warning",
    "watch": "Watch",
    "unknown": "Air unknown",
    "clear": "Clear",
}
"""In words, and in the list's order."""
_FRESH_SECONDS = 600


class Trouble(NamedTuple):
    """Something that is wrong with a sensor. `since` is in Unix seconds."""

    what: str
    remedy: str
    since: float | None


class Glance(NamedTuple):
    """The number, its category, the level and the sentence all speak of the same reading."""

    level: Level
    sentence: str
    pm25: float | None = None
    band: Band | None = None
    age: float | None = None
    """In seconds, where the reading is too old to be called now."""


def glance(station: Latest, source: Source) -> Glance:
    """It goes by the sensor's latest reading, which the forecast may not have followed yet."""
    forecast, outlook = station.forecast, station.outlook
    if forecast is None or outlook is None:
        return Glance("unknown", "No outlook yet.")
    if forecast.current is None:
        return Glance("bad" if station.health.condition == "smoke" else "unknown", outlook.summary)
    reading, heard = source.reading(station.station), source.heard(station.station)
    pm25 = round(forecast.current if reading is None else reading, 2)
    age = time.time() - heard if heard and time.time() - heard > _FRESH_SECONDS else None
    if station.health.doubted:
        return Glance("unknown", SUMMARIES["doubted"], pm25, age=age)
    band, over = band_of(pm25, forecast.aqi.scale), pm25 > forecast.risk.threshold
    level, sentence = outlook.level, outlook.summary
    if over and level != "bad":
        level, sentence = "bad", "Bad air by the latest reading. The forecast follows if that lasts."
    elif not over and level == "bad":
        level, sentence = "warning", f"{category(band)} by the latest reading, just after bad air."
    elif age or not (over or pm25 == forecast.current):
        present = msgspec.structs.replace(forecast, current=pm25, heard=None)
        sentence = make_outlook(present, level, {}, heard if age else None).summary
    return Glance(level, sentence, pm25, band, age)


def rank(station: Latest) -> tuple[int, int, float, str]:
    """A sort key that puts bad air first, then the sensors that have failed or are doubted."""
    state, peak, id = urgency(station)
    level = station.outlook.level if station.outlook and not station.health.doubted else "unknown"
    return list(LEVELS).index(level), state, peak, id


def troubles(health: Health) -> list[Trouble]:
    """None for a sound sensor. A reason is worded as `what is wrong: what to do`."""
    reasons = {health.reason: health.since} | {warning.text: warning.since for warning in health.warnings}
    found = []
    for reason, since in reasons.items():
        if reason:
            what, _, remedy = reason.replace("`", "").rstrip(".").partition(": ")
            found.append(Trouble(_sentence(what), _sentence(remedy), seconds(since) if since else None))
    return found


def hours_ahead(forecast: Forecast | None) -> NDArray[np.float64]:
    """[hour, (low, median, high)] for both days."""
    return np.empty((0, 3)) if forecast is None else np.vstack((forecast.points, forecast.extended))


def category(band: Band) -> str:
    return words(band.name).capitalize()


def ink(band: Band) -> str:
    """Black or white, whichever is easier to read on the band's colour."""
    red, green, blue = (math.pow(level / 255, 2.2) for level in bytes.fromhex(band.colour[1:]))
    return "#000" if 0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.18 else "#fff"


def seconds(text: str) -> float:
    """A time as the messages write it, in Unix seconds."""
    return datetime.fromisoformat(text).timestamp()


def _sentence(text: str) -> str:
    return text and f"{text[0].upper()}{text[1:]}."

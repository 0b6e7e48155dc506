"""How figures are put to people: the same on the page, in the report and in the terminal."""

import math
import time
from collections.abc import Iterable, Mapping
from datetime import datetime

from edgeagent.forecast.bands import Scale
from edgeagent.forecast.settings import Adjustment
from edgeagent.readings import STEP_SECONDS

MISSING = "–"

INDEX_NAMES: dict[Scale, str] = {
    "us-epa": "US AQI",
    "eu-eaqi": "European index",
    "cn-hj633": "China AQI",
    "in-naqi": "India AQI",
}
POLLUTANT_NAMES = {"pm25": "PM2.5", "pm10": "PM10", "o3": "ozone", "no2": "NO₂"}
_ADJUSTMENTS = {
    "epa": "EPA-corrected",
    "calibrated": "calibrated against {0.reference}",
    "scaled": "scaled by {0.scale:g} with an offset of {0.offset:g}",
}


def adjusted(adjustments: Iterable[Adjustment]) -> str:
    """How PM2.5 is corrected, to follow "it is"."""
    return " and ".join(_ADJUSTMENTS[one.code].format(one) for one in adjustments)


def amount(value: float | None) -> str:
    """A measured value, with a decimal only where that says something."""
    if value is None or math.isnan(value):
        return MISSING
    return f"{value:.1f}" if abs(value) < 9.95 else f"{value:.0f}"


def exact(pm25: float, threshold: float) -> str:
    """PM2.5 to one decimal, or none from 100, but never so rounded that it changes sides of the threshold."""
    if math.isnan(pm25):
        return MISSING
    decimals = 1 if pm25 < 100 else 0
    if (round(pm25, decimals) > threshold) != (pm25 > threshold):
        decimals = 2
    return f"{pm25:.{decimals}f}"


def percent(share: float | None) -> str:
    """A share of 1."""
    return MISSING if share is None or math.isnan(share) else f"{share:.0%}"


def chance(probability: float | None) -> str:
    """A probability, never rounded to a certainty."""
    return {"0%": "<1%", "100%": ">99%"}.get(percent(probability), percent(probability))


def ratio(value: float | None) -> str:
    """An error over persistence's."""
    return MISSING if value is None or math.isnan(value) else f"{value:.2f}"


def words(name: str) -> str:
    """An identifier such as `sensor_fault`, for reading."""
    return name.replace("_", " ")


def category(band: str) -> str:
    """An index's band, by its name."""
    return words(band).capitalize()


def ink(colour: str) -> str:
    """Black or white, whichever is easier to read on a colour such as `#ff7e00`."""
    red, green, blue = (math.pow(level / 255, 2.2) for level in bytes.fromhex(colour[1:]))
    return "#000" if 0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.18 else "#fff"


def printable(text: str) -> str:
    """Text from a broker or a file, with whatever could drive a terminal spelled out."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def versus_persistence(error_ratio: float | None) -> str:
    """An error ratio, as `18% less error than persistence`."""
    if error_ratio is None:
        return "not scored yet"
    if round(error_ratio, 2) == 1:
        return "the same error as persistence"
    return f"{abs(1 - error_ratio):.0%} {'less' if error_ratio < 1 else 'more'} error than persistence"


def duration(seconds: float) -> str:
    """A length of time, in one rough unit."""
    for unit, length in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{max(seconds, 0):.0f} s"


def local_time(when: float | str, pattern: str = "%a %H:%M") -> str:
    """Unix seconds, or a payload's time, on this machine's clock."""
    seconds = datetime.fromisoformat(when).timestamp() if isinstance(when, str) else when
    return time.strftime(pattern, time.localtime(seconds))


def hour_label(start: float) -> str:
    """The hour that starts then, as `Sat 7 Mar, 21:00–22:00`."""
    return f"{local_time(start, '%a %-d %b, %H:%M')}–{local_time(start + STEP_SECONDS, '%H:%M')}"


def fill(sentence: str, values: Mapping[str, float | str]) -> str:
    """A sentence with a remark's values in its placeholders, whose names say how each is written."""
    return sentence.format_map({name: _written(name, value) for name, value in values.items()})


def _written(name: str, value: float | str) -> str:
    match name, value:
        case "band", str(band):
            return category(band)
        case "pollutant", str(pollutant):
            return POLLUTANT_NAMES[pollutant]
        case "to", str(band):
            return words(band)
        case "heard" | "start" | "end", str(moment):
            return f"{datetime.fromisoformat(moment):%a %H:%M}"
        case "day", str(day):
            return f"{datetime.fromisoformat(day):%-d %B}"
        case _, str(text):
            return text
        case "inside" | "outside" | "level" | "change" | "wind" | "rain", _:
            return amount(float(value))
        case "share" | "usual", _:
            return percent(float(value))
    return f"{value:g}"

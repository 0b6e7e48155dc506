"""How figures are put to people: the same on the page, in the report and in the terminal."""

import math
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime

from edgeagent.forecast.bands import Scale
from edgeagent.forecast.settings import Adjustment
from edgeagent.readings import STEP_SECONDS
from edgeagent.words.language import N_, number, tr

MISSING = "–"

INDEX_NAMES: dict[Scale, str] = {
    "us-epa": N_("US AQI"),
    "eu-eaqi": N_("European index"),
    "cn-hj633": N_("China AQI"),
    "in-naqi": N_("India AQI"),
}
POLLUTANT_NAMES = {"pm25": N_("PM2.5"), "pm10": N_("PM10"), "o3": N_("ozone"), "no2": N_("NO₂")}
_BAND_NAMES = {
    "good": N_("good"),
    "moderate": N_("moderate"),
    "unhealthy_for_sensitive_groups": N_("unhealthy for sensitive groups"),
    "unhealthy": N_("unhealthy"),
    "very_unhealthy": N_("very unhealthy"),
    "hazardous": N_("hazardous"),
    "fair": N_("fair"),
    "poor": N_("poor"),
    "very_poor": N_("very poor"),
    "extremely_poor": N_("extremely poor"),
    "excellent": N_("excellent"),
    "lightly_polluted": N_("lightly polluted"),
    "moderately_polluted": N_("moderately polluted"),
    "heavily_polluted": N_("heavily polluted"),
    "severely_polluted": N_("severely polluted"),
    "satisfactory": N_("satisfactory"),
    "severe": N_("severe"),
    "over_the_limit": N_("over the limit"),
}
_WEEKDAYS = N_("Mon Tue Wed Thu Fri Sat Sun")
_MONTHS = N_("Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec")
_FULL_MONTHS = N_("January February March April May June July August September October November December")
_MONTHS_ALONE = N_(
    "January, February, March, April, May, June, July, August, September, October, November, December"
)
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
    return number(f"{value:.1f}" if abs(value) < 9.95 else f"{value:.0f}")


def plain(value: float) -> str:
    """A number as it was given."""
    return number(f"{value:g}")


def tenths(pm25: float | None) -> str:
    """A mean of PM2.5."""
    return MISSING if pm25 is None else exact(pm25, math.inf)


def exact(pm25: float, threshold: float) -> str:
    """PM2.5 to one decimal, or none from 100, but never so rounded that it changes sides of the threshold.

    It starts from the two decimals of a payload, so that an hour reads the same wherever it is shown.
    """
    if math.isnan(pm25):
        return MISSING
    pm25 = round(float(pm25), 2)
    decimals = 1 if pm25 < 99.95 else 0
    if (round(pm25, decimals) > threshold) != (pm25 > threshold):
        decimals = 2
    return number(f"{pm25:.{decimals}f}")


def percent(share: float | None) -> str:
    """A share of 1."""
    return MISSING if share is None or math.isnan(share) else tr("{number}%", number=f"{100 * share:.0f}")


def chance(probability: float | None) -> str:
    """A probability, never rounded to a certainty."""
    if probability is None or not abs(probability - 0.5) >= 0.495:
        return percent(probability)
    return f"<{percent(0.01)}" if probability < 0.5 else f">{percent(0.99)}"


def ratio(value: float | None) -> str:
    """An error over persistence's."""
    return MISSING if value is None or math.isnan(value) else number(f"{value:.2f}")


def words(name: str) -> str:
    """An identifier such as `sensor_fault`, for reading."""
    return name.replace("_", " ")


def capital(text: str) -> str:
    """Unlike `str.capitalize`, it leaves the other letters alone."""
    return text[:1].upper() + text[1:]


def band_name(band: str) -> str:
    """An index's band, inside a sentence."""
    return tr(_BAND_NAMES[band])


def category(band: str) -> str:
    """An index's band, on its own."""
    return capital(band_name(band))


def pollutant(name: str) -> str:
    return tr(POLLUTANT_NAMES[name])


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
        return tr("the same error as persistence")
    if error_ratio < 1:
        return tr("{share} less error than persistence", share=percent(1 - error_ratio))
    return tr("{share} more error than persistence", share=percent(error_ratio - 1))


def duration(seconds: float) -> str:
    """A length of time, in one rough unit."""
    for unit, length in ((N_("{count} days"), 86400), (N_("{count} h"), 3600), (N_("{count} min"), 60)):
        if seconds >= 2 * length:
            return tr(unit, count=round(seconds / length))
    return tr("{count} s", count=round(max(seconds, 0)))


def dated(moment: datetime, pattern: str) -> str:
    """As `strftime`, with the spoken language's weekdays and months."""
    for code, names, index in (
        ("%a", _WEEKDAYS, moment.weekday()),
        ("%b", _MONTHS, moment.month - 1),
        ("%B", _FULL_MONTHS, moment.month - 1),
        ("%OB", _MONTHS_ALONE, moment.month - 1),
    ):
        if code in pattern:
            pattern = pattern.replace(code, tr(names).split()[index].rstrip(","))
    return moment.strftime(pattern)


def local_time(when: float | str, pattern: str | None = None) -> str:
    """Unix seconds, or a payload's time, on this machine's clock. By default the weekday and the time."""
    moment = datetime.fromisoformat(when) if isinstance(when, str) else datetime.fromtimestamp(when, UTC)
    return dated(moment.astimezone(), pattern or tr("%a %H:%M"))


def full_time(when: float | str) -> str:
    return local_time(when, tr("%a %-d %b, %H:%M"))


def hour_label(start: float) -> str:
    """The hour that starts then, as `Sat 7 Mar, 21:00–22:00`."""
    return f"{full_time(start)}–{local_time(start + STEP_SECONDS, tr('%H:%M'))}"


def fill(sentence: str, values: Mapping[str, float | str]) -> str:
    """A sentence with a remark's values in its placeholders, whose names say how each is written."""
    return tr(sentence, **{name: _written(name, value) for name, value in values.items()})


def _written(name: str, value: float | str) -> str:
    match name, value:
        case "band", str(band):
            return category(band)
        case "pollutant", str(which):
            return pollutant(which)
        case "to", str(band):
            return band_name(band)
        case "heard" | "start" | "end", str(moment):
            return dated(datetime.fromisoformat(moment), tr("%a %H:%M"))
        case "day", str(day):
            return dated(datetime.fromisoformat(day), tr("%-d %B"))
        case _, str(text):
            return text
        case "inside" | "outside" | "level" | "change" | "wind" | "rain", _:
            return amount(float(value))
        case "share" | "usual", _:
            return percent(float(value))
    return plain(float(value))

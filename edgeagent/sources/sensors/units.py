"""Turn a number in a spelled unit into its quantity's unit, or say why it is no measurement."""

import math
import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from edgeagent.readings import ALL_QUANTITIES

POLLUTANTS = ("pm25", "pm10", "pm1", "no2", "o3", "so2", "co")
"""The quantities that are also published as an air-quality index, under the same name."""
INDEX = re.compile(r"(?<![a-z])(?:(?:us|[cei])?aqi(?:us)?|index)(?![a-z])", re.IGNORECASE)
FAHRENHEIT_MARKS = frozenset({"lsid", "data_structure_type", "pm_2p5_last", "pm_2p5_nowcast", "sensor_index"})
"""Keys and headers of Davis and of PurpleAir's API, whose temperatures are in °F and do not say so."""
DROPPED = {"sentinel": "a code for no value", "out_of_range": "out of range", "not_a_number": "not a number"}
"""What `measure`'s causes mean."""
_COMPASS = "N NNE NE ENE E ESE SE SSE S SSW SW WSW W WNW NW NNW"
BEARINGS = {point: 22.5 * at for at, point in enumerate(_COMPASS.split())}


class Conversion(NamedTuple):
    """`value * scale + offset` is in the quantity's unit."""

    scale: float
    offset: float = 0.0


SAME = Conversion(1.0)

_MOLAR_VOLUME = 24.45  # litres at 25 °C and one atmosphere

# In each table a key lists one unit's spellings, the usual one first.
_MASS = {
    "µg/m³ ug ugm": SAME,
    "mg/m³": Conversion(1000),
    "kg/m³": Conversion(1e9),
}


def _gas(grams_per_mole: float) -> dict[str, Conversion]:
    per_ppb = grams_per_mole / _MOLAR_VOLUME
    return {
        **_MASS,
        "ppb": Conversion(per_ppb),
        "ppm": Conversion(1000 * per_ppb),
    }


_UNITS = {
    "pm25": _MASS,
    "pm10": _MASS,
    "pm1": _MASS,
    "no2": _gas(46.01),
    "o3": _gas(48.00),
    "so2": _gas(64.07),
    "co": _gas(28.01),
    "co2": {"ppm": SAME, "ppb": Conversion(0.001), "%": Conversion(10_000)},
    "temperature": {
        "°C cel celsius centigrade": SAME,
        "°F fahrenheit": Conversion(5 / 9, -160 / 9),
        "K kelvin": Conversion(1, -273.15),
    },
    "humidity": {"% %RH RH RH% pct /100": SAME, "fraction /": Conversion(100)},
    "pressure": {
        "hPa mbar mb": SAME,
        "Pa": Conversion(0.01),
        "kPa cbar": Conversion(10),
        "bar": Conversion(1000),
        "mmHg torr": Conversion(1.333224),
        "inHg": Conversion(33.86389),
        "psi": Conversion(68.94757),
    },
    "wind_speed": {
        "m/s mps": SAME,
        "km/h kph kmph": Conversion(1 / 3.6),
        "mph mi/h": Conversion(0.44704),
        "kn kt kts knot knots": Conversion(1852 / 3600),
        "ft/s": Conversion(0.3048),
    },
    "wind_direction": {"degrees ° deg degree compass": SAME, "rad": Conversion(180 / math.pi)},
    "rain": {"mm": SAME, "cm": Conversion(10), "m": Conversion(1000), "in": Conversion(25.4)},
    "boundary_layer": {"m": SAME, "km": Conversion(1000), "ft feet": Conversion(0.3048)},
}

# Words for which a symbol stands, in the order of their replacement.
_WORDS = {
    "partsper(m|b)illion": r"pp\1",
    "(?:cubic|cu)m(?:et(?:er|re)s?)?|met(?:er|re)s?cubed?": "m3",
    "micro|^mc(?=g)": "u",
    "milli|met(?:er|re)s?": "m",
    "centi(?=m)": "c",
    "hecto|hours?$|hr$": "h",
    "kilo": "k",
    "gram(?:me)?s?": "g",
    "pascals?": "pa",
    "bars": "bar",
    "miles?": "mi",
    "inch(?:es)?": "in",
    "(?:of)?mercury": "hg",
    "sec(?:ond)?s?$": "s",
    "per(?!cent)|^deg(?:rees?)?(?=[cfk])": "",
}

# What firmwares and loggers write for "no value".
_SENTINELS = frozenset(
    {-1, -99, -99.9, -127, -200, -999, -999.9, -1000, -9999, -32768, 255, 999, 999.9, 6553.4, 6553.5}
    | {9999, 32767, 65534, 65535, 99999}
)
_LOWEST_CORRECTED = -5.0
# Only these two ranges are wide enough to hold a sentinel that is not also a common real value.
_SENTINELS_IN_RANGE = {"co": (9999, 65535, 99999), "co2": (9999, 32767)}


def _plain(spelling: str) -> str:
    """Reduce a spelling to what matters: `µg/m³`, `UG/M3` and `microgram_per_meter_cubed` are `ugm3`."""
    text = unicodedata.normalize("NFKC", spelling.replace("º", "°")).lower().strip()
    plain = re.sub(r"[\W_]", "", text.replace("\u03bc", "u").replace("%", "percent"))
    for words, symbol in _WORDS.items():
        plain = re.sub(words, symbol, plain)
    return plain or text


_CONVERSIONS = {
    quantity: {_plain(spelling): to for spellings, to in units.items() for spelling in spellings.split()}
    for quantity, units in _UNITS.items()
}


@lru_cache(maxsize=256)
def conversion(quantity: str, unit: str | None) -> Conversion | None:
    """How to convert from `unit`, or None if it is no unit of `quantity`. No unit means its own."""
    return _CONVERSIONS[quantity].get(_plain(unit)) if unit else SAME


def unit_names(quantity: str) -> list[str]:
    """The usual spelling of each unit that `quantity` may come in."""
    return [spellings.split()[0] for spellings in _UNITS[quantity]]


def measure(quantity: str, number: float, convert: Conversion = SAME) -> float | str:
    """The value in the quantity's unit, or the cause for dropping it.

    The causes are `not_a_number`, `sentinel` and `out_of_range`.
    """
    value = number if convert is SAME else round(number * convert.scale + convert.offset, 6)
    _, lowest, highest = ALL_QUANTITIES[quantity]
    if lowest <= value <= highest:
        return "sentinel" if number in _SENTINELS_IN_RANGE.get(quantity, ()) else value
    if not math.isfinite(number):
        return "not_a_number"
    if quantity.startswith("pm") and _LOWEST_CORRECTED < value < 0 and number % 1:
        return 0.0  # clean air, less a device's own correction. Error codes are whole numbers
    return "sentinel" if number in _SENTINELS else "out_of_range"

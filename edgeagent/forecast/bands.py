"""The six bands of each air-quality index, and the concentrations at which they end.

A concentration is rated alone, also where the index sets its limits for a mean over 8 or 24 hours. Such a
mean lags the air by hours, and a person who goes out breathes the present.
"""

from bisect import bisect_left
from typing import Literal, NamedTuple

Scale = Literal["us-epa", "eu-eaqi", "cn-hj633", "in-naqi"]
Pollutant = Literal["pm25", "pm10", "o3", "no2"]
POLLUTANTS: tuple[Pollutant, ...] = ("pm25", "pm10", "o3", "no2")

HARMFUL, VERY_HARMFUL = 2, 4
"""The `Band.harm` of air that is unhealthy for sensitive groups, and of very unhealthy air."""


class Band(NamedTuple):
    """A category of an index. Worse ones compare as greater."""

    rank: int
    """From 0, the cleanest, to 5."""
    name: str
    colour: str
    """The official one."""
    harm: int
    """The rank of the US band whose official advice is most like this band's own."""
    over_limit: bool = False
    """It is shown for air over the threshold, which its name would make light of."""

    @property
    def label(self) -> str:
        """What to call it before a reader."""
        return "over_the_limit" if self.over_limit else self.name


def _bands(harms: tuple[int, ...] = (0, 1, 2, 3, 4, 5), **colours: str) -> tuple[Band, ...]:
    return tuple(Band(rank, name, colours[name], harms[rank]) for rank, name in enumerate(colours))


def _from_ppb(grams_per_mole: float, *tops: int) -> tuple[float, ...]:
    """The US index cuts off the decimals of a value in ppb. Gases are converted at 25 °C."""
    return tuple(round((top + 0.9) * grams_per_mole / 24.45, 1) for top in tops)


BANDS: dict[Scale, tuple[Band, ...]] = {
    "us-epa": _bands(
        good="#00e400",
        moderate="#ffff00",
        unhealthy_for_sensitive_groups="#ff7e00",
        unhealthy="#ff0000",
        very_unhealthy="#8f3f97",
        hazardous="#7e0023",
    ),
    "eu-eaqi": _bands(
        (0, 0, 1, 2, 3, 4),
        good="#50f0e6",
        fair="#50ccaa",
        moderate="#f0e641",
        poor="#ff5050",
        very_poor="#960032",
        extremely_poor="#7d2181",
    ),
    "cn-hj633": _bands(
        excellent="#00e400",
        good="#ffff00",
        lightly_polluted="#ff7e00",
        moderately_polluted="#ff0000",
        heavily_polluted="#99004c",
        severely_polluted="#7e0023",
    ),
    "in-naqi": _bands(
        good="#00b050",
        satisfactory="#92d050",
        moderately_polluted="#ffff00",
        poor="#ff6500",
        very_poor="#ff0000",
        severe="#c00000",
    ),
}

TOPS: dict[Scale, dict[Pollutant, tuple[float, ...]]] = {
    "us-epa": {
        "pm25": (9.0, 35.4, 55.4, 125.4, 225.4),
        "pm10": (54.9, 154.9, 254.9, 354.9, 424.9),
        "o3": _from_ppb(48.00, 54, 70, 85, 105, 200),
        "no2": _from_ppb(46.01, 53, 100, 360, 649, 1249),
    },
    "eu-eaqi": {
        "pm25": (5, 15, 50, 90, 140),
        "pm10": (15, 45, 120, 195, 270),
        "o3": (60, 100, 120, 160, 180),
        "no2": (10, 25, 60, 100, 150),
    },
    "cn-hj633": {
        "pm25": (35, 60, 115, 150, 250),
        "pm10": (50, 120, 250, 350, 420),
        "o3": (160, 200, 300, 400, 800),
        "no2": (100, 200, 700, 1200, 2340),
    },
    "in-naqi": {
        "pm25": (30, 60, 90, 120, 250),
        "pm10": (50, 100, 250, 350, 430),
        "o3": (50, 100, 168, 208, 748),
        "no2": (40, 80, 180, 280, 400),
    },
}
"""The highest concentration of each band but the worst, in µg/m³."""


def band_of(concentration: float, scale: Scale, pollutant: Pollutant = "pm25") -> Band:
    """The band that a concentration in µg/m³ falls in."""
    return BANDS[scale][bisect_left(TOPS[scale][pollutant], round(concentration, 1))]


def shown_band(pm25: float, scale: Scale, threshold: float) -> Band:
    """The band to name and paint PM2.5 by. Air over the threshold never gets a mild word or colour."""
    band = band_of(pm25, scale)
    if pm25 <= threshold or band.harm >= HARMFUL:
        return band
    first_harmful = next(worse for worse in BANDS[scale] if worse.harm >= HARMFUL)
    return band._replace(colour=first_harmful.colour, harm=HARMFUL, over_limit=True)


def band_named(name: str, scale: Scale) -> Band:
    return next(band for band in BANDS[scale] if band.name == name)

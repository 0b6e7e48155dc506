"""Readings, the quantities that they carry, and how their times are written."""

import re
import time
from functools import lru_cache
from typing import NamedTuple

import msgspec

from edgeagent.places import Place
from edgeagent.remarks import Remark

STEP_SECONDS = 3600
HORIZONS = 24
"""The steps of a forecast's first day."""
ALL_HORIZONS = 2 * HORIZONS
"""The steps that a forecast looks ahead."""


class Quantity(NamedTuple):
    """A quantity's unit and the range, ends included, outside which a value is a sensor's error."""

    unit: str
    lowest: float
    highest: float


QUANTITIES = {
    "pm25": Quantity("µg/m³", 0, 2000),
    "pm10": Quantity("µg/m³", 0, 3000),
    "pm1": Quantity("µg/m³", 0, 2000),
    "no2": Quantity("µg/m³", 0, 4000),
    "o3": Quantity("µg/m³", 0, 2000),
    "so2": Quantity("µg/m³", 0, 5000),
    "co": Quantity("µg/m³", 0, 200_000),
    "co2": Quantity("ppm", 100, 40_000),
    "temperature": Quantity("°C", -70, 70),
    "humidity": Quantity("%", 0, 100),
    "pressure": Quantity("hPa", 400, 1150),
    "wind_speed": Quantity("m/s", 0, 110),
    "wind_direction": Quantity("degrees", 0, 360),
    "rain": Quantity("mm", 0, 400),
}
ALL_QUANTITIES = QUANTITIES | {"boundary_layer": Quantity("m", 0, 10_000)}
"""With the one that only a weather forecast gives."""
FOG_HUMIDITY = 90


class Marks(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """What must travel with a value for it to keep its meaning, through a file too. A stored format."""

    purpleair: bool = False
    """The PM2.5 is a PurpleAir's own, for which the EPA's correction was made."""
    cf1: bool = False
    """The PM2.5 is a Plantower's CF=1 value, not its atmospheric one."""
    fault: bool = False
    """The PM2.5 came from a pinned or frozen sensor."""
    so_far: int | None = None
    """For the means of an hour that could still change: how many values they were made of."""

    @classmethod
    def read(cls, cell: str) -> "Marks":
        """The inverse of `str`. Other words are ignored."""
        words, count = cell.lower().split(), re.search(r"so_far=(\d{1,9})", cell)
        return cls("purpleair" in words, "cf1" in words, "fault" in words, int(count[1]) if count else None)

    def __str__(self) -> str:
        words = [word for word in ("purpleair", "cf1", "fault") if getattr(self, word)]
        return " ".join(words if self.so_far is None else [*words, f"so_far={self.so_far}"])


UNMARKED, CF1 = Marks(), Marks(cf1=True)


class Reading(msgspec.Struct, frozen=True, gc=False):
    """The values of one station at one time."""

    station: str | None
    """The name that the source gives it, or None where nothing names it."""
    time: float | None
    """Unix seconds, or None where the source gives no usable time."""
    values: dict[str, float]
    """By quantity, in its unit, finite and in range. Empty where every value was dropped."""
    zoned: bool = True
    """False where `time` is a device's wall clock, read as if it were UTC."""
    network: str = ""
    """Where the name is unique: equal names on different networks are different devices."""
    on_change: bool = False
    """The source reports only changes, so its silence means "the same"."""
    dropped: tuple[str, ...] = ()
    """One cause for each value left out: `sentinel`, `out_of_range` or `not_a_number`."""
    fault: Remark | None = None
    """A fault that the message itself shows, such as a dead channel."""
    corrected: bool = False
    """Its PM2.5 is corrected already, and never is again."""
    age: float = 0.0
    """Seconds from the measurement to the message, where the source gives that in place of a time."""
    bad_pm25: str | None = None
    """The cause, where it is PM2.5 that was left out."""
    place: Place | None = None
    """Where the source says that it stands."""
    marks: Marks = UNMARKED


@lru_cache(maxsize=128)  # the stations of a fleet all name the same hours
def format_time(seconds: float) -> str:
    """Write Unix seconds as `2026-03-04T10:00:00Z`."""
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))

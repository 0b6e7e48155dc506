"""A reply's values, in its sender's units and at its sender's times, to values for whole hours."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgeagent.readings import STEP_SECONDS, format_time
from edgeagent.sources.sensors.payload import UnreadableError, as_number, as_stamp
from edgeagent.sources.sensors.units import BEARINGS, SAME, conversion
from edgeagent.sources.weather.issue import WEATHER, Issue, make_issue

Column = NDArray[np.float64]

NO_ZONE = "the time zone (times without one were read as UTC, so end each with Z or its offset)"

_LONGEST_GAP_SECONDS = 6 * STEP_SECONDS


class HourlyValues:
    """Rows, each for the hour that starts at its time."""

    def __init__(self, stamps: Iterable[Any], source: str, utc_offset: float | None = None) -> None:
        """`utc_offset` is that of times without a zone, in seconds, where the reply says."""
        read = list(map(as_stamp, stamps))
        self.times: Column = np.array(
            [
                math.nan if seconds is None else seconds - (0 if zoned else utc_offset or 0)
                for seconds, zoned in read
            ]
        )
        self.values: Column = np.full((len(WEATHER), len(self.times)), math.nan)
        """[quantity, row], in each quantity's own unit."""
        self.source = source
        self.issued: float | None = None
        """Where the reply says."""
        self.flaws = ["time"] if np.isnan(self.times).any() else []
        """The names of what could not all be read."""
        if utc_offset is None and any(seconds is not None and not zoned for seconds, zoned in read):
            self.flaws.append(NO_ZONE)

    def __getitem__(self, quantity: str) -> Column:
        row: Column = self.values[list(WEATHER).index(quantity)]
        return row

    def read(self, quantity: str, cells: list[Any], unit: Any = None) -> None:
        """Take one cell for each row. Null is missing, and is no flaw."""
        words = BEARINGS if quantity == "wind_direction" else {}
        cells = [words.get(cell.upper(), cell) if isinstance(cell, str) else cell for cell in cells]
        with np.errstate(all="ignore"):
            numbers = _converted(quantity, np.array([as_number(cell) for cell in cells]), str(unit or ""))
        numbers[(numbers < WEATHER[quantity].lowest) | (numbers > WEATHER[quantity].highest)] = math.nan
        if len(cells) != len(self.times) or np.isnan(numbers).sum() > cells.count(None):
            self.flaws.append(quantity)
        self[quantity][: len(cells)] = numbers[: len(self.times)]

    def from_open_meteo(self) -> None:
        """As `from_instants`, where the rain is that of the hour before its time."""
        fallen = dict(zip(self.times.tolist(), self["rain"].tolist(), strict=True))
        self["rain"][:] = [fallen.get(time + STEP_SECONDS, math.nan) for time in self.times.tolist()]
        self.from_instants()

    def from_instants(self) -> None:
        """The values hold at their times, but for rain: make each hour's the mean of its two ends.

        Rows that are up to six hours apart are joined by straight lines.
        """
        given, rows = np.unique(self.times, return_index=True)
        given, rows = given[np.isfinite(given)], rows[np.isfinite(given)]
        gaps = np.diff(given, append=math.inf)
        spans = np.where(gaps <= _LONGEST_GAP_SECONDS, gaps, STEP_SECONDS)
        counts = np.ceil(spans / STEP_SECONDS).astype(int)
        row = np.repeat(np.arange(len(given)), counts)
        later = (np.arange(len(row)) - np.searchsorted(row, row)) * STEP_SECONDS
        share = np.minimum((later + STEP_SECONDS / 2) / gaps[row], 0.5 + (later > 0))
        start = self.values[:, rows[row]]
        change = np.nan_to_num(self.values[:, np.roll(rows, -1)[row]] - start)
        direction, rain = (list(WEATHER).index(name) for name in ("wind_direction", "rain"))
        change[direction] = (change[direction] + 180) % 360 - 180  # the short way round
        self.values = start + change * np.where(gaps[row] <= _LONGEST_GAP_SECONDS, share, 0)
        self.values[direction] %= 360
        self.values[rain] = np.where(later == 0, start[rain], math.nan)
        self.times = given[row] + later

    def issue(self, now: float | None) -> Issue:
        """Without a time of its own it was issued `now`, or failing that at its first hour.

        Raises UnreadableError if nothing in it is of use.
        """
        said = np.isfinite(self.times) & np.isfinite(self.values).any(axis=0)
        if not said.any():
            raise UnreadableError("malformed", f"No row has a time and a value of {', '.join(WEATHER)}.")
        issued = self.issued or now or float(self.times[said].min())
        if issue := make_issue(issued, self.times, self.values, self.source):
            return issue
        cause = "late" if self.times[said].max() < issued else "future"
        raise UnreadableError(cause, f"Its hours are far from its time of issue, {format_time(issued)}.")


def _converted(quantity: str, numbers: Column, unit: str) -> Column:
    if quantity == "wind_speed" and unit.lower() in ("beaufort", "bft"):
        return 0.836 * numbers**1.5
    # Open-Meteo says "undefined" of a variable that a model lacks.
    convert = SAME if unit == "undefined" else conversion(quantity, unit[:40])
    if convert is None:
        raise UnreadableError("malformed", f"{unit[:40]!r} is no unit of {quantity}.")
    return numbers * convert.scale + convert.offset

"""One station's readings over one UTC hour."""

import math
import operator
from functools import reduce

import msgspec

from edgeagent.correction import Correction
from edgeagent.readings import STEP_SECONDS, UNMARKED, Marks

SETTLING_STEPS = 7
"""The closed steps that still accept late readings: the last one, and 6 before it."""

NEIGHBOURS = 8
"""The most that a station draws on."""

MAX_FINGERPRINTS = 4096
"""Per step. Past it the oldest half is forgotten, so a duplicate of one of those counts again."""

_CALM_READINGS = 5
_NORTH = "wind_direction_north"

Minutes = dict[int, tuple[float, int]]
Tail = tuple[float, float, float]


def step_of(seconds: float) -> int:
    """The index of the step that holds a time: whole hours since 1970."""
    return int(seconds // STEP_SECONDS)


def tail_of(minutes: Minutes, end: int) -> Tail:
    """Mean PM2.5 of the latest minute with readings, and of the 10 and 30 minutes before `end`."""
    total, count = minutes[max(minutes)]
    latest = total / count

    def mean_since(first: int) -> float:
        inside = [entry for minute, entry in minutes.items() if minute >= first]
        return sum(total for total, _ in inside) / sum(count for _, count in inside) if inside else latest

    return latest, mean_since(end - 10), mean_since(end - 30)


class Detail(msgspec.Struct):
    """What a step must remember while it can still change."""

    minutes: Minutes = {}
    """PM2.5's sum and count by minute of the hour."""
    peak: float = -1.0
    peak_minute: int = 0
    runner_up: float = -1.0
    """The second highest PM2.5 reading, counting the neighbour across either end of the step."""
    fingerprints: bytearray = msgspec.field(default_factory=bytearray)


class Step(msgspec.Struct, omit_defaults=True):
    """The unit of history. Its fields are a stored format: add to them, never change them."""

    index: int
    sums: dict[str, float] = {}
    """By quantity. A wind direction is summed as a unit vector: east under its own name, north apart."""
    counts: dict[str, int] = {}
    tail: Tail | None = None
    """Set on settling, where the readings at the end of the hour differ from its mean."""
    faulty: bool = False
    """The PM2.5 came from a pinned or frozen sensor. It is kept, and never learned from."""
    detail: Detail | None = None
    """None once settled."""
    raw: bool = False
    """The PM2.5 is as measured. Otherwise it is final: corrected already, or stored by format 1."""
    recent_humidity: float | None = None
    """The latest humidity before PM2.5 came, for an hour that has none of its own."""
    neighbours: dict[str, float] = {}
    """By id, the nearest first: the PM2.5 that they had for this hour when it ended."""
    reference: float | None = None
    """The PM2.5 of the station's reference."""
    curve: bytes | None = None
    """The calibration that earlier steps had taught when this one began: a packed `Curve`."""
    marks: Marks = UNMARKED
    """Those of its first PM2.5."""
    doubted_since: int | None = None
    """Where the sensor disagreed with others: the step at which that began, well before it was found."""

    def add(self, values: dict[str, float], minute: int) -> None:
        """Count one reading into an unsettled step."""
        sums, counts, detail = self.sums, self.counts, self.detail
        for quantity, value in values.items():
            if quantity == "wind_direction":
                sums[_NORTH] = sums.get(_NORTH, 0.0) + math.cos(math.radians(value))
                value = math.sin(math.radians(value))
            sums[quantity] = sums.get(quantity, 0.0) + value
            counts[quantity] = counts.get(quantity, 0) + 1
        pm25 = values.get("pm25")
        if pm25 is not None and detail is not None:
            total, count = detail.minutes.get(minute, (0.0, 0))
            detail.minutes[minute] = (total + pm25, count + 1)
            if pm25 > detail.peak:
                detail.runner_up = max(detail.runner_up, detail.peak)
                detail.peak, detail.peak_minute = pm25, minute
            elif pm25 > detail.runner_up:
                detail.runner_up = pm25

    def add_all(self, columns: dict[str, list[float]], minutes: list[int]) -> None:
        """As `add` for each of some readings, given by quantity. The step has all of those, and PM2.5."""
        for quantity, values in columns.items():
            if quantity == "wind_direction":
                for value in values:
                    self.add({quantity: value}, 0)
            else:
                # The built-in `sum` would round otherwise than `add` does.
                self.sums[quantity] = reduce(operator.add, values, self.sums[quantity])
                self.counts[quantity] += len(values)
        detail, pm25 = self.detail, columns["pm25"]
        assert detail is not None
        for minute, value in zip(minutes, pm25, strict=True):
            total, count = detail.minutes.get(minute, (0.0, 0))
            detail.minutes[minute] = (total + value, count + 1)
        *_, second, highest = sorted([detail.peak, *pm25])
        detail.runner_up = max(detail.runner_up, second)
        if highest > detail.peak:
            detail.peak, detail.peak_minute = highest, minutes[pm25.index(highest)]

    def complete_from(self, other: "Step") -> bool:
        """Take what only `other` has, and say whether there was any."""
        missing = other.counts.keys() - self.counts.keys()
        self.counts = other.counts | self.counts
        self.sums = other.sums | self.sums
        if "pm25" in missing:
            self.tail, self.faulty, self.detail = other.tail, other.faulty, other.detail
            self.raw, self.marks, self.doubted_since = other.raw, other.marks, other.doubted_since
            self.recent_humidity = other.recent_humidity or self.recent_humidity
        elif other.marks != self.marks == UNMARKED and self._has_pm25_of(other):
            self.marks, missing = other.marks, {"marks"}  # now it is known whose it is
        surrounded = other.neighbours and not self.neighbours
        surrounded = surrounded or (self.reference is None and other.reference is not None)
        self.neighbours = self.neighbours or other.neighbours
        self.reference = other.reference if self.reference is None else self.reference
        return bool(missing or surrounded)

    def _has_pm25_of(self, other: "Step") -> bool:
        return "pm25" in other.counts and "pm25" not in self.differences(other)

    def size(self) -> int:
        """How many values its means are made of."""
        return sum(self.counts.values()) - self.wild()

    def differences(self, other: "Step") -> list[str]:
        """The quantities that both have, with means that are further apart than a file's rounding."""
        own, theirs = self.means(), other.means()
        return [
            name for name in own if name in theirs and not math.isclose(own[name], theirs[name], abs_tol=1e-5)
        ]

    def discard(self, quantities: list[str]) -> None:
        """Make room for `complete_from`."""
        for quantity in quantities:
            del self.sums[quantity], self.counts[quantity]
        if "wind_direction" in quantities:
            del self.sums[_NORTH]

    def recover(self, minute: int) -> None:
        """The sensor works again. Unless it failed later than this minute, the step's PM2.5 starts afresh."""
        assert self.detail is not None
        if minute >= max(self.detail.minutes, default=0):
            self.sums.pop("pm25", None)
            self.counts.pop("pm25", None)
            self.faulty, self.detail = False, Detail(fingerprints=self.detail.fingerprints)

    def first_sight(self, fingerprint: bytes) -> bool:
        """Remember a reading's fingerprint, and say whether it is new."""
        assert self.detail is not None
        seen = self.detail.fingerprints
        if fingerprint in seen:
            return False
        if len(seen) >= MAX_FINGERPRINTS * len(fingerprint):
            del seen[: len(seen) // 2]
        seen += fingerprint
        return True

    def wild(self) -> bool:
        """Whether the highest PM2.5 reading stands alone, far above enough calm ones, and is left out."""
        detail = self.detail
        return (
            detail is not None
            and self.counts.get("pm25", 0) > _CALM_READINGS
            and detail.peak > 5 * detail.runner_up + 50
        )

    def means(self) -> dict[str, float]:
        """The mean of each quantity that has readings, as measured."""
        means = {quantity: self.sums[quantity] / count for quantity, count in self.counts.items()}
        if "wind_direction" in means:
            angle = math.degrees(math.atan2(self.sums["wind_direction"], self.sums[_NORTH]))
            means["wind_direction"] = round(angle, 6) % 360
        if self.detail is not None and self.wild():
            means["pm25"] = max(0.0, self.sums["pm25"] - self.detail.peak) / (self.counts["pm25"] - 1)
        return means

    def humidity(self) -> float | None:
        """What a correction goes by."""
        count = self.counts.get("humidity")
        return self.sums["humidity"] / count if count else self.recent_humidity

    def corrected(self, pm25: float, correct: Correction) -> float:
        """A PM2.5 value of this step, as it is to be used."""
        return correct(pm25, self.humidity(), self.curve, self.marks) if self.raw else pm25

    def calm_minutes(self) -> Minutes:
        """PM2.5 by minute, without a wild reading. Empty once settled."""
        if self.detail is None:
            return {}
        minutes = dict(self.detail.minutes)
        if self.wild():
            total, count = minutes.pop(self.detail.peak_minute)
            if count > 1:
                minutes[self.detail.peak_minute] = (max(0.0, total - self.detail.peak), count - 1)
        return minutes

    def closing_tail(self) -> Tail | None:
        """PM2.5 at the end of the hour, or None where all readings fell in one minute."""
        if self.detail is None:
            return self.tail
        return tail_of(self.calm_minutes(), 60) if len(self.detail.minutes) > 1 else None

    def settle(self) -> None:
        """Make the step final, and forget its detail."""
        self.tail = self.closing_tail()
        if self.detail is not None and self.wild():
            self.sums["pm25"] = max(0.0, self.sums["pm25"] - self.detail.peak)
            self.counts["pm25"] -= 1
        if "humidity" in self.counts:
            self.recent_humidity = None
        self.detail = None

"""The air at a station: made up from a seed, or read from a CSV file."""

import csv
import math
import random
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import NamedTuple

from firmware_sim.weather import DAY, HOUR, Region, season

# The apostrophe that `edgeagent convert` puts before a name that a spreadsheet would run as a formula.
_FORMULA_GUARD = re.compile(r"^'(?='*[=+\-@])")


class Sample(NamedTuple):
    """What a healthy sensor measures at one time."""

    time: float
    """Unix seconds."""
    values: dict[str, float]
    """By quantity: µg/m³, °C, %, hPa and m/s."""


class _Drift:
    """Noise of unit variance that forgets its past over `hours`, whatever the sampling interval."""

    def __init__(self, rng: random.Random, hours: float, interval: float) -> None:
        self._rng = rng
        self._kept = math.exp(-interval / (hours * HOUR))
        self._value = rng.gauss()

    def step(self) -> float:
        self._value = self._kept * self._value + math.sqrt(1 - self._kept**2) * self._rng.gauss()
        return self._value


def simulate_air(
    seed: int | str,
    start: float,
    *,
    interval: float = HOUR,
    hours: float = math.inf,
    region: int | str | None = None,
) -> Iterator[Sample]:
    """A town's air, one sample every `interval` seconds from `start`. The seed also picks the town.

    PM2.5 peaks with morning traffic and evening heating, is higher in winter, and about once a week has an
    episode of smoke. It builds up in a calm and in wind from the town's dirty side, and rain washes it out.
    `region` is the seed of the weather, for towns that share theirs. Local time is UTC.
    """
    rng = random.Random(seed)
    usual, dirty_side, evening = rng.uniform(8, 22), rng.uniform(0, 360), rng.uniform(19, 21.5)
    sky, local = Region(seed if region is None else region), _Drift(rng, 3, interval)
    stagnation = fuel = smoke = 0.0
    settling, burning, spreading = (math.exp(-interval / (memory * HOUR)) for memory in (4, 6, 2))
    for index in count():
        if index * interval >= hours * HOUR:
            return
        time = start + index * interval
        hour, weather = time % DAY / HOUR, sky.at(time)
        upwind = math.cos(math.radians(weather.wind_direction - dirty_side))
        forcing = 0.3 * upwind - 0.8 * math.log(weather.wind_speed / 2.5) - 0.5 * math.log1p(weather.rain)
        stagnation = settling * stagnation + (1 - settling) * forcing
        fuel *= burning
        if rng.random() < interval / (7 * DAY):
            fuel += rng.uniform(30, 140)
        smoke = spreading * smoke + (1 - spreading) * fuel
        cycle = 0.45 * _peak(hour, 8, 1.8) + 0.7 * _peak(hour, evening, 2.5) - 0.25
        true = usual * math.exp(cycle + 0.25 * season(time) + stagnation + 0.12 * local.step()) + smoke
        pm25 = max(0.0, true + rng.gauss(0, 0.3 + 0.04 * true))
        values = {
            "pm25": pm25,
            "pm10": pm25 * rng.uniform(1.3, 1.6),
            "temperature": weather.temperature + rng.gauss(0, 0.1),
            "humidity": min(99.0, weather.humidity + rng.gauss(0, 0.7)),
            "pressure": weather.pressure,
            "wind_speed": weather.wind_speed * math.exp(rng.gauss(0, 0.1)),
        }
        yield Sample(time, {quantity: round(value, 1) for quantity, value in values.items()})


def _peak(hour: float, at: float, width: float) -> float:
    distance = (hour - at + 12) % 24 - 12
    return math.exp(-0.5 * (distance / width) ** 2)


def read_air(path: Path) -> dict[str, list[Sample]]:
    """Each station's samples, oldest first, from a CSV as `edgeagent convert` prints it.

    A file without a `station` column is one station, named after the file. A sensor sends what it measured,
    so `pm25_raw` is preferred to a corrected `pm25`. Raises ValueError.
    """
    stations: dict[str, list[Sample]] = {}
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = csv.DictReader(file, restval="")
        if not {"time", "pm25"} <= set(rows.fieldnames or ()):
            raise ValueError(
                f"{path} needs the columns time and pm25. `edgeagent convert` writes such a file."
            )
        for row in rows:
            try:
                station = _FORMULA_GUARD.sub("", row.pop("station", "")) or path.stem
                row.pop("marks", None)
                row["pm25"] = row.pop("pm25_raw", "") or row["pm25"]
                moment = datetime.fromisoformat(row.pop("time"))
                values = {quantity: float(cell) for quantity, cell in row.items() if cell}
            except (ValueError, TypeError) as error:
                raise ValueError(f"{path}, line {rows.line_num}: {error}") from None
            if values:
                time = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
                stations.setdefault(station, []).append(Sample(time, values))
    return {name: sorted(samples, key=lambda sample: sample.time) for name, samples in stations.items()}

"""Replay history through the daemon's core, and keep each forecast beside its outcome."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from edgeagent.errors import EdgeagentError
from edgeagent.forecast.message import Forecast
from edgeagent.forecast.settings import Settings
from edgeagent.models.gram import Array
from edgeagent.readings import ALL_HORIZONS, HORIZONS, STEP_SECONDS, Reading
from edgeagent.station.network.replay import Spell
from edgeagent.station.station import Station


class Weathered(NamedTuple):
    """The part that the weather had in a backtest."""

    sources: set[str]
    forecasts: int
    """How many had weather."""
    unaided: Array
    """[row, horizon]: the medians that the same replay gives without it."""


class Backtest(msgspec.Struct, frozen=True, kw_only=True):
    """One row for each closed step with PM2.5."""

    station: str
    model: str
    threshold: float
    origins: NDArray[np.int64]
    """Unix seconds."""
    current: Array
    """The origin's PM2.5, which is persistence's forecast. NaN where the sensor was at fault."""
    points: Array
    """[row, horizon, (low, median, high)]"""
    outcomes: Array
    """[row, horizon]. NaN where unknown, and in the rows of a sensor at fault."""
    members: dict[str, Array]
    """[row, horizon of the first day]: each member's own median."""
    risk: Array
    """[row, (within 6, within 24)]"""
    hourly_risk: Array
    """[row, 48], however many horizons are scored."""
    weather: Weathered | None = None
    spells: list[Spell] = []
    """When it disagreed with its neighbours."""


def replay(station: Station, readings: Iterable[Reading]) -> Iterator[Forecast]:
    """Feed a station on the replay clock, to the end of the readings."""
    for reading in readings:
        if forecasts := station.add(reading, 0.0):
            station.take_steps()  # nothing stores them
            yield from forecasts
    yield from station.finish()


def collect(
    station: str, settings: Settings, forecasts: Iterable[Forecast], horizons: int = HORIZONS
) -> Backtest:
    """Gather a replay's forecasts. While the sensor is at fault, the last good forecast stands."""
    origins, currents, risks, hourly_risks = [], [], [], []
    points: list[Array] = []
    medians: dict[int, NDArray[np.float32]] = {}
    unaided: dict[int, NDArray[np.float32]] = {}
    names: list[str] = []
    sources = set()
    for row, forecast in enumerate(forecasts):
        origins.append(forecast.origin)
        currents.append(forecast.current)
        risks.append((forecast.risk.within_6, forecast.risk.within_24))
        own, hourly = np.concatenate((forecast.points, forecast.extended)), forecast.hourly_risk
        if missing := ALL_HORIZONS - len(own):
            filler = points[-1][HORIZONS - 1 : HORIZONS] if points else np.full((1, 3), np.nan)
            own = np.concatenate((own, filler.repeat(missing, axis=0)))
            hourly = np.full(ALL_HORIZONS, np.nan)
        points.append(own)
        hourly_risks.append(hourly)
        if forecast.members is not None:
            medians[row], names = forecast.members, list(forecast.weights)
        if forecast.weather and forecast.unaided is not None:
            unaided[row] = forecast.unaided[:horizons]
            sources.add(forecast.weather.source)
    if not medians:
        raise EdgeagentError(f"{station!r} has no usable PM2.5: its sensor was pinned or frozen throughout")
    members = np.full((len(names), len(origins), HORIZONS), np.nan)
    members[:, list(medians)] = np.stack(list(medians.values()), axis=1)

    table, weather = np.array([own[:horizons] for own in points]), None
    if unaided:
        weather = Weathered(sources, len(unaided), table[:, :, 1].copy())
        weather.unaided[list(unaided)] = np.array(list(unaided.values()), float).round(2)

    times, current = np.array(origins), np.array(currents, dtype=float)
    ahead = times[:, None] + STEP_SECONDS * np.arange(1, horizons + 1)
    found = np.minimum(np.searchsorted(times, ahead), len(times) - 1)
    known = (times[found] == ahead) & np.isfinite(current)[:, None]
    return Backtest(
        station=station,
        model=settings.model.name,
        threshold=settings.threshold,
        origins=times,
        current=current,
        points=table,
        outcomes=np.where(known, current[found], np.nan),
        members=dict(zip(names, members, strict=True)),
        risk=np.array(risks, dtype=float),
        hourly_risk=np.array(hourly_risks),
        weather=weather,
    )

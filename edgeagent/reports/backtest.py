"""Replay history through the daemon's core, and keep each forecast beside its outcome."""

from array import array
from collections.abc import Mapping
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from edgeagent.advice.outlook import Wishes
from edgeagent.errors import EdgeagentError
from edgeagent.forecast.message import Forecast
from edgeagent.forecast.settings import Settings
from edgeagent.forecast.trainer import member_names
from edgeagent.models.gram import Array
from edgeagent.readings import ALL_HORIZONS, HORIZONS, STEP_SECONDS
from edgeagent.reports.claims import Record, Referee
from edgeagent.station.playback import Playback, Progress, Spell, unwatched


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
    name: str | None = None
    """What the owner calls it, where that is not `station`."""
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
    outlooks: Record | None = None
    """How the outlooks turned out, where they were asked for."""
    spells: list[Spell] = []
    """When it disagreed with its neighbours."""

    @property
    def title(self) -> str:
        return self.name or self.station


class Collector:
    """Keeps a station's forecasts as plain numbers, since each holds on to four weeks of steps."""

    def __init__(self, settings: Settings, horizons: int = HORIZONS, wishes: Wishes | None = None) -> None:
        """With `wishes`, it also has each forecast's outlook made and judged."""
        self._settings, self._horizons = settings, horizons
        self._referee = None if wishes is None else Referee(wishes)
        self._origins, self._currents, self._risks = array("q"), array("d"), array("d")
        self._points, self._hourly_risks, self._medians = array("d"), array("d"), array("f")
        self._unaided: dict[int, NDArray[np.float32]] = {}
        self._sources: set[str] = set()
        self._members = member_names(settings.model)
        self._standing = np.full((1, 3), np.nan)
        """The last hour of the first day of the latest forecast."""

    def add(self, forecast: Forecast) -> None:
        """While the sensor is at fault, the last good forecast stands."""
        if self._referee:
            self._referee.see(forecast)
        points, hourly = forecast.hours, forecast.hourly_risk
        if missing := ALL_HORIZONS - len(points):
            points = np.concatenate((points, self._standing.repeat(missing, axis=0)))
            hourly = np.full(ALL_HORIZONS, np.nan)
        self._standing = points[HORIZONS - 1 : HORIZONS]
        medians = forecast.members
        if medians is None:
            medians = np.full((len(self._members), HORIZONS), np.nan, np.float32)
        if forecast.weather and forecast.unaided is not None:
            self._unaided[len(self._origins)] = forecast.unaided[: self._horizons].copy()
            self._sources.add(forecast.weather.source)
        self._origins.append(forecast.origin)
        self._currents.append(_or_nan(forecast.current))
        self._risks.extend((_or_nan(forecast.risk.within_6), _or_nan(forecast.risk.within_24)))
        self._points.frombytes(points[: self._horizons].tobytes())
        self._hourly_risks.frombytes(hourly.tobytes())
        self._medians.frombytes(medians.tobytes())

    def backtest(self, station: str) -> Backtest:
        """Set the forecasts beside their outcomes. Raises EdgeagentError if none is from sound PM2.5."""
        times, current = np.asarray(self._origins), np.asarray(self._currents)
        if np.isnan(current).all():
            raise EdgeagentError(
                f"{station!r} has no usable PM2.5: its sensor was pinned or frozen throughout"
            )
        points, weather = np.asarray(self._points).reshape(len(times), -1, 3), None
        if self._unaided:
            weather = Weathered(self._sources, len(self._unaided), points[:, :, 1].copy())
            weather.unaided[list(self._unaided)] = np.array(list(self._unaided.values()), float).round(2)
        medians = np.asarray(self._medians).reshape(len(times), -1, HORIZONS)
        ahead = times[:, None] + STEP_SECONDS * np.arange(1, self._horizons + 1)
        found = np.minimum(np.searchsorted(times, ahead), len(times) - 1)
        known = (times[found] == ahead) & np.isfinite(current)[:, None]
        return Backtest(
            station=station,
            name=self._settings.name,
            model=self._settings.model.name,
            threshold=self._settings.threshold,
            origins=times,
            current=current,
            points=points,
            outcomes=np.where(known, current[found], np.nan),
            members={name: medians[:, at].astype(float) for at, name in enumerate(self._members)},
            risk=np.asarray(self._risks).reshape(-1, 2),
            hourly_risk=np.asarray(self._hourly_risks).reshape(len(times), -1),
            weather=weather,
            outlooks=self._referee.finish() if self._referee else None,
        )


def collect(
    playback: Playback,
    horizons: int = HORIZONS,
    progress: Progress = unwatched,
    wishes: Mapping[str, Wishes] = {},
) -> dict[str, Collector]:
    """Play to the end. Returns each station's forecasts, by its id. Those with `wishes` get outlooks."""
    collectors = {
        gauge.id: Collector(gauge.settings, horizons, wishes.get(gauge.id)) for gauge in playback.histories
    }
    for station, forecast in playback.forecasts(progress):
        collectors[station.id].add(forecast)
    return collectors


def _or_nan(value: float | None) -> float:
    return np.nan if value is None else value

"""A forecast, and its form on the forecast topic."""

from collections.abc import Callable
from datetime import datetime
from functools import cached_property, lru_cache
from typing import Any, Literal, NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from edgeagent.forecast.aqi import Aqi
from edgeagent.forecast.regional import Announcement
from edgeagent.forecast.track_record import Factors
from edgeagent.readings import ALL_HORIZONS, FOG_HUMIDITY, HORIZONS, STEP_SECONDS, format_time
from edgeagent.sources.weather.issue import BEHIND
from edgeagent.sources.weather.view import WeatherView

Status = Literal["warming_up", "ok", "stale", "sensor_fault"]

_SWOLLEN = 1.5
"""PM10 may be fog only where it is more than this times its last value in dry air."""


class Risk(msgspec.Struct, frozen=True):
    """The probability that some step within 6, or 24, exceeds the threshold. None without a forecast."""

    threshold: float
    within_6: float | None
    within_24: float | None


class Skill(msgspec.Struct, frozen=True):
    """Recent error over persistence's, the share of outcomes inside the interval, and the steps scored."""

    mae_ratio: float | None
    coverage: float | None
    steps: int


class WeatherUsed(msgspec.Struct, frozen=True):
    """The newest weather forecast in use, and how much of what it suggests is applied, from 0 to 1."""

    issued: str
    source: str
    share: float


class Peak(NamedTuple):
    """The highest median of a forecast's first day, and the start of its hour in Unix seconds."""

    pm25: float
    time: int


class _Point(msgspec.Struct, gc=False):
    time: str
    pm25: float
    low: float
    high: float
    risk: float | None = None


class _Payload(msgspec.Struct, kw_only=True):
    """The message of the forecast topic. It is stored too, so each field that is added needs a default."""

    schema: int = 1
    station: str
    issued: str
    origin: str
    step_seconds: int = STEP_SECONDS
    provisional: bool
    status: Status
    current: float | None
    forecast: list[_Point]
    extended: list[_Point] = []
    interval: float = 0.8
    risk: Risk
    aqi: Aqi
    skill: Skill
    weights: dict[str, float]
    weather: WeatherUsed | None = None
    neighbours: tuple[str, ...] = ()


class Forecast(msgspec.Struct, frozen=True, kw_only=True, dict=True):
    """What a station expects. Times are Unix seconds."""

    station: str
    issued: float
    origin: int
    provisional: bool
    status: Status
    current: float | None
    present: dict[str, float] = {}
    """The pollutants, `temperature` and `humidity`, as far as they are measured now. It is not published.

    `dry_pm10` is the latest PM10 from air without fog.
    """
    points: NDArray[np.float64]
    """[horizon, (low, median, high)]. Fewer than 24, or none, while the status is a fault."""
    extended: NDArray[np.float64] = msgspec.field(default_factory=lambda: np.empty((0, 3)))
    """As `points`, for the second day. Empty while the status is a fault."""
    hourly_risk: NDArray[np.float64]
    """For each of `points` and then `extended`: the probability that it exceeds the threshold."""
    risk: Risk
    assess: Callable[[], Aqi]
    """Works out `aqi`, which a backtest or a rebuild never asks for."""
    skill: Skill
    weights: dict[str, float]
    members: NDArray[np.float32] | None = None
    """[member, horizon]: each member's own median, in the order of `weights`. Only on a closed step."""
    weather: WeatherUsed | None = None
    neighbours: tuple[str, ...] = ()
    """The ids of the stations that it draws on."""
    weather_view: WeatherView | None = None
    """The weather that it was made with. Like `unaided`, it is not published."""
    unaided: NDArray[np.float32] | None = None
    """[horizon]: the median that it would have had without the weather, where it had any."""
    measured: Callable[[], NDArray[np.float32]] = lambda: np.empty(0, np.float32)
    """Gives the hourly PM2.5 of the four weeks up to the origin, with NaN in gaps."""
    factors: Factors = Factors()
    announcement: Announcement | None = None
    indoor: bool = False
    live: bool = False
    """It was made on the live clock, where `present` is of the last minutes and not of a whole hour."""
    heard: float | None = None
    """When PM2.5 was last taken, on the live clock and from a regular sensor. It is not published."""

    @cached_property
    def aqi(self) -> Aqi:
        """The air-quality index now and at the forecast's peak."""
        return self.assess()

    @property
    def foggy(self) -> bool:
        """Whether the air is so damp that a cheap sensor may count its droplets as PM10.

        PM10 that was nearly as high when the air was last dry is dust all the same.
        """
        if self.present.get("pm10", 0) <= _SWOLLEN * self.present.get("dry_pm10", -1):
            return False
        humidity = self.present.get("humidity")
        if humidity is None and self.weather_view:
            humidity = self.weather_view.of("humidity").item(BEHIND + 1)
        return humidity is not None and humidity >= FOG_HUMIDITY

    @cached_property
    def hours(self) -> NDArray[np.float64]:
        """`points` and then `extended`."""
        return np.concatenate((self.points, self.extended))

    @cached_property
    def to_plan_by(self) -> NDArray[np.float64]:
        """[hour]: the medians, or what the regional model announces where that is higher."""
        medians = self.hours[:, 1]
        return np.maximum(medians, self.announcement.pm25[: len(medians)]) if self.announcement else medians

    @cached_property
    def peak(self) -> Peak | None:
        """None where nothing is forecast."""
        if not len(self.points):
            return None
        hour = int(self.points[:, 1].argmax())
        return Peak(self.points.item(hour, 1), self.start_of(hour))

    def start_of(self, hour: int) -> int:
        """When the hour with this index in `hours` starts."""
        return self.origin + (hour + 1) * STEP_SECONDS

    def time_of(self, hour: int) -> str:
        """As `start_of`, for a payload."""
        return format_time(self.start_of(hour))

    def hour_of(self, time: str) -> int:
        """The inverse of `time_of`. It is negative for an hour that is over."""
        return int(datetime.fromisoformat(time).timestamp() - self.start_of(0)) // STEP_SECONDS

    def hours_of(self, start: str, end: str | None) -> range:
        """What is left of the hours between two times. Without an end they outlast the forecast."""
        last = len(self.hourly_risk)
        return range(max(0, self.hour_of(start)), min(self.hour_of(end), last) if end else last)

    def given(self, state: Status) -> "Forecast":
        """This forecast as it stands in that state: without a present value, if the sensor has failed."""
        if state == "ok" or self.current is None:
            return self
        aqi = replace(self.aqi, now=None, category=None, chances=None)
        unknown = Risk(self.risk.threshold, None, None)
        failed = replace(self, status=state, current=None, present={}, risk=unknown)
        if state == "sensor_fault":  # smoke may have come, so what was forecast before is withdrawn
            aqi, none = replace(aqi, peak=None, peak_time=None), self.points[:0]
            failed = replace(failed, points=none, extended=none, hourly_risk=self.hourly_risk[:0])
        return replace(failed, assess=lambda: aqi)

    def message(self) -> dict[str, Any]:
        """The payload as plain data."""
        return msgspec.json.decode(self._json, type=dict[str, Any])

    def encode(self) -> bytes:
        """The payload as strict JSON."""
        return self._json

    @cached_property
    def _json(self) -> bytes:
        low, pm25, high = self.hours.T.tolist()
        points = list(map(_Point, _times_after(self.origin), pm25, low, high, self.hourly_risk.tolist()))
        payload = _Payload(
            station=self.station,
            issued=format_time(self.issued),
            origin=format_time(self.origin),
            provisional=self.provisional,
            status=self.status,
            current=self.current,
            forecast=points[:HORIZONS],
            extended=points[HORIZONS:],
            risk=self.risk,
            aqi=self.aqi,
            skill=self.skill,
            weights=self.weights,
            weather=self.weather,
            neighbours=self.neighbours,
        )
        return msgspec.json.encode(payload)

    @classmethod
    def decode(cls, data: bytes) -> "Forecast":
        """The inverse of `encode`."""
        payload = msgspec.json.decode(data, type=_Payload)
        hours, aqi = payload.forecast + payload.extended, payload.aqi
        points = np.array([(hour.low, hour.pm25, hour.high) for hour in hours]).reshape(-1, 3)
        return cls(
            station=payload.station,
            issued=datetime.fromisoformat(payload.issued).timestamp(),
            origin=int(datetime.fromisoformat(payload.origin).timestamp()),
            provisional=payload.provisional,
            status=payload.status,
            current=payload.current,
            points=points[:HORIZONS],
            extended=points[HORIZONS:],
            hourly_risk=np.array([hour.risk for hour in hours], float),
            risk=payload.risk,
            assess=lambda: aqi,
            skill=payload.skill,
            weights=payload.weights,
            weather=payload.weather,
            neighbours=payload.neighbours,
        )


@lru_cache(maxsize=4)
def _times_after(origin: int) -> list[str]:
    """Every station's are the same, and so are those of each revision."""
    return [format_time(origin + horizon * STEP_SECONDS) for horizon in range(1, ALL_HORIZONS + 1)]

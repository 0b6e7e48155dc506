"""What a forecaster returns."""

import copy
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from edgeagent.advice.outlook import Outlook
from edgeagent.outlets.mqtt import payloads
from edgeagent.readings import STEP_SECONDS

Message = dict[str, Any]
"""The forecast topic's payload, as plain data."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Forecast:
    """PM2.5 in µg/m³, for each hour after the origin. Times are in UTC, and label an hour's start."""

    origin: datetime
    """The last hour with PM2.5."""
    status: str
    """`warming_up` or `ok`. With `stale` the last good forecast stands. With `sensor_fault` it is NaN."""
    time: list[datetime]
    pm25: NDArray[np.float64]
    """The median."""
    low: NDArray[np.float64]
    """The 10% quantile."""
    high: NDArray[np.float64]
    """The 90% quantile."""
    hourly_risk: NDArray[np.float64]
    """The probability that each hour exceeds the threshold."""
    risk: dict[str, float | None]
    """`threshold`, and the probability that some hour exceeds it `within_6` and `within_24` hours."""
    aqi: dict[str, Any]
    """The air-quality index, as on the forecast topic."""
    weather: dict[str, Any] | None
    """As on the forecast topic: `issued`, `source` and `share`. None while none is in use."""
    outlook: dict[str, Any] | None = None
    """The outlook topic's payload. The times in its summary are on this machine's clock."""

    def to_pandas(self) -> Any:
        """A DataFrame of `pm25`, `low`, `high` and `risk`, indexed by `time`."""
        import pandas

        columns = {"pm25": self.pm25, "low": self.low, "high": self.high, "risk": self.hourly_risk}
        return pandas.DataFrame(columns, pandas.DatetimeIndex(self.time, name="time"))


def from_message(message: Message, outlook: Outlook | None, hours: int) -> Forecast:
    origin, points = datetime.fromisoformat(message["origin"]), message["forecast"] + message["extended"]
    keys = ("pm25", "low", "high", "risk")
    points = (points + [{}] * hours)[:hours]
    pm25, low, high, risk = (np.array([point.get(key) for point in points], float) for key in keys)
    return Forecast(
        origin=origin,
        status=message["status"],
        time=[origin + timedelta(seconds=STEP_SECONDS * horizon) for horizon in range(1, hours + 1)],
        pm25=pm25,
        low=low,
        high=high,
        hourly_risk=risk,
        risk=dict(message["risk"]),
        aqi=copy.deepcopy(message["aqi"]),
        weather=message["weather"] and dict(message["weather"]),
        outlook=msgspec.to_builtins(outlook and payloads.outlook(outlook)),
    )

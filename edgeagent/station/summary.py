"""A snapshot of one station, for people to look at."""

import msgspec
import numpy as np
from numpy.typing import NDArray

from edgeagent.forecast.message import Forecast
from edgeagent.readings import STEP_SECONDS
from edgeagent.station.series.health import Health


class Summary(msgspec.Struct, frozen=True, kw_only=True):
    """It shares nothing mutable with its station, so another thread may keep it. Times are Unix seconds."""

    station: str
    health: Health
    forecast: Forecast | None
    last_reading_time: float | None
    last_values: dict[str, float]
    """The latest value of each quantity."""
    frozen_at: int | None
    """The origin at which the serving model was frozen."""
    freezes_failed: int
    origin: int
    """The start of the last closed step, where `recent` and `issued` end."""
    recent: NDArray[np.float32]
    """[RECENT_STEPS]: hourly PM2.5, oldest first, NaN in gaps."""
    issued: NDArray[np.float32]
    """[RECENT_STEPS, LOGGED_HORIZONS, (low, median, high)]: what had been forecast for those steps."""
    skill_by_horizon: NDArray[np.float64]
    """[24]: recent error over persistence's, NaN until scored."""

    @property
    def times(self) -> range:
        """The start of each step of `recent` and `issued`."""
        first = self.origin - (len(self.recent) - 1) * STEP_SECONDS
        return range(first, self.origin + 1, STEP_SECONDS)

"""Provisional forecasts on the live clock, beside the hourly forecasts that they replace."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edgeagent.forecast.message import Forecast
from edgeagent.forecast.settings import Settings
from edgeagent.readings import HORIZONS, STEP_SECONDS, Reading
from edgeagent.station.live import LiveStation

_STEADY_SECONDS = 30 * 24 * STEP_SECONDS


class Revisions(NamedTuple):
    """Errors are ratios to the replaced forecast's. Persistence repeats the latest 10 minutes."""

    hour_now: float
    hour_now_persistence: float
    next_hour: float
    next_hour_persistence: float
    all_horizons: float
    all_horizons_persistence: float
    hour_now_coverage: float
    coverage: float


def score_revisions(readings: Sequence[Reading]) -> Revisions:
    """Drive a station as the daemon does, each reading arriving at its own time. Scored from day 30."""
    station = LiveStation("benchmark", Settings())
    hourly: dict[int, Forecast] = {}
    revisions = []
    for reading in readings:
        assert reading.time is not None
        for forecast in [*station.add(reading, reading.time), *station.tick(reading.time)]:
            if forecast.provisional:
                revisions.append((forecast.origin, forecast.current, forecast.points))
            elif forecast.members is not None:
                hourly[forecast.origin] = forecast
        station.take_steps()
    steady = min(hourly) + _STEADY_SECONDS
    origins, currents, revised = zip(
        *(r for r in revisions if r[0] in hourly and r[0] >= steady), strict=True
    )
    truth = {origin: forecast.current for origin, forecast in hourly.items()}
    ahead = range(STEP_SECONDS, (HORIZONS + 1) * STEP_SECONDS, STEP_SECONDS)
    outcomes = np.array([[truth.get(origin + seconds) for seconds in ahead] for origin in origins], float)
    points = np.array(revised)
    replaced = np.nansum(np.abs([hourly[origin].points[:, 1] for origin in origins] - outcomes), axis=0)
    ours = np.nansum(np.abs(points[..., 1] - outcomes), axis=0) / replaced
    persistence = np.nansum(np.abs(np.array(currents)[:, None] - outcomes), axis=0) / replaced
    inside = (points[..., 0] <= outcomes) & (outcomes <= points[..., 2])
    covered = inside.sum(axis=0) / np.isfinite(outcomes).sum(axis=0)
    return Revisions(
        ours[0],
        persistence[0],
        ours[1],
        persistence[1],
        ours.mean(),
        persistence.mean(),
        covered[0],
        covered.mean(),
    )

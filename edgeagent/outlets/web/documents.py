"""Stations as plain data, for the JSON routes and `edgeagent status --json`."""

import math
from typing import Any

import msgspec

from edgeagent.advice.outlook import Outlook
from edgeagent.forecast.scorecard import LOGGED_HORIZONS
from edgeagent.outlets.web.source import Latest
from edgeagent.readings import STEP_SECONDS, format_time
from edgeagent.station.summary import Summary
from edgeagent.store.reader import SavedStatus

_URGENCY = {"sensor_fault": 0, "stale": 1, "ok": 2}


def status_of(station: Latest | Summary) -> str:
    """The sensor's fault, or else the forecast's status."""
    if station.health.state != "ok":
        return station.health.state
    return station.forecast.status if station.forecast else "warming_up"


def urgency(station: Latest) -> tuple[int, float, str]:
    """A sort key that puts faults first, then the highest peaks."""
    peak = station.forecast and station.forecast.peak
    return _URGENCY[station.health.state], -peak.pm25 if peak else math.inf, station.station


def step_times(summary: Summary) -> range:
    """The start of each step of `summary.recent`, in Unix seconds."""
    first = summary.origin - (len(summary.recent) - 1) * STEP_SECONDS
    return range(first, summary.origin + 1, STEP_SECONDS)


def brief(station: Latest, name: str) -> dict[str, Any]:
    """One entry of the list of stations."""
    forecast = station.forecast
    peak = forecast and forecast.peak
    return {
        "station": station.station,
        "name": name,
        "status": status_of(station),
        "health": msgspec.to_builtins(station.health),
        "issued": forecast and format_time(forecast.issued),
        "current": forecast and forecast.current,
        "peak": peak and {"time": format_time(peak.time), "pm25": peak.pm25},
        "risk": forecast and msgspec.to_builtins(forecast.risk),
        "aqi": forecast and msgspec.to_builtins(forecast.aqi),
        "skill": forecast and msgspec.to_builtins(forecast.skill),
        "outlook": msgspec.to_builtins(station.outlook),
    }


def describe(station: Latest, record: SavedStatus | Summary) -> dict[str, Any]:
    """A station as it is now, or as it was saved."""
    heard, frozen = record.last_reading_time, record.frozen_at
    return {
        "station": station.station,
        "status": status_of(station),
        "health": msgspec.to_builtins(station.health),
        "last_reading": None if heard is None else {"time": format_time(heard), "values": record.last_values},
        "forecast": station.forecast and station.forecast.message(),
        "outlook": msgspec.to_builtins(station.outlook),
        "model": {"trained_until": None if frozen is None else format_time(frozen)},
    }


def detail(summary: Summary, outlook: Outlook | None, name: str) -> dict[str, Any]:
    """All that a station's page shows."""
    return describe(Latest(summary.station, summary.health, summary.forecast, outlook), summary) | {
        "name": name,
        "mae_ratio_by_horizon": [_number(ratio) for ratio in summary.skill_by_horizon.tolist()],
        "steps": _recent_steps(summary),
    }


def _recent_steps(summary: Summary) -> list[dict[str, Any]]:
    """The last week's steps that have a value or had a forecast, oldest first."""
    steps = []
    for time, pm25, issued in zip(step_times(summary), summary.recent, summary.issued.tolist(), strict=True):
        forecasts = [
            {"horizon": horizon, "pm25": _number(median), "low": _number(low), "high": _number(high)}
            for horizon, (low, median, high) in zip(LOGGED_HORIZONS, issued, strict=True)
            if math.isfinite(median)
        ]
        if forecasts or math.isfinite(pm25):
            steps.append({"time": format_time(time), "pm25": _number(float(pm25)), "forecasts": forecasts})
    return steps


def _number(value: float) -> float | None:
    return round(value, 3) if math.isfinite(value) else None

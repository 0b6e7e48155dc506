"""Stations as msgspec encodes them, for the JSON routes and `edgeagent status --json`."""

import math
from typing import Any

import msgspec

from edgeagent.forecast.scorecard import LOGGED_HORIZONS
from edgeagent.outlets.mqtt import payloads
from edgeagent.outlets.web.source import Latest, Snapshot
from edgeagent.readings import format_time
from edgeagent.station.summary import Summary
from edgeagent.store.reader import SavedStatus


def brief(station: Latest, name: str) -> dict[str, Any]:
    """One entry of the list of stations."""
    forecast = station.forecast
    peak = forecast and forecast.peak
    return {
        "station": station.station,
        "name": name,
        "status": station.status,
        "health": payloads.health(station.health),
        "issued": forecast and format_time(forecast.issued),
        "current": forecast and forecast.current,
        "peak": peak and {"time": format_time(peak.time), "pm25": peak.pm25},
        "risk": forecast and forecast.risk,
        "aqi": forecast and forecast.aqi,
        "skill": forecast and forecast.skill,
        "outlook": station.outlook and payloads.outlook(station.outlook),
        "ventilation": station.ventilation and payloads.ventilation(station.ventilation),
    }


def describe(station: Latest, record: SavedStatus | Summary) -> dict[str, Any]:
    """A station as it is now, or as it was saved."""
    heard, frozen = record.last_reading_time, record.frozen_at
    return {
        "station": station.station,
        "status": station.status,
        "health": payloads.health(station.health),
        "last_reading": None if heard is None else {"time": format_time(heard), "values": record.last_values},
        "forecast": station.forecast and msgspec.Raw(station.forecast.encode()),
        "outlook": station.outlook and payloads.outlook(station.outlook),
        "ventilation": station.ventilation and payloads.ventilation(station.ventilation),
        "model": {"trained_until": None if frozen is None else format_time(frozen)},
    }


def detail(snapshot: Snapshot, name: str) -> dict[str, Any]:
    """All that a station's page shows."""
    summary = snapshot.summary
    return describe(snapshot.latest, summary) | {
        "name": name,
        "mae_ratio_by_horizon": [_number(ratio) for ratio in summary.skill_by_horizon.tolist()],
        "steps": _recent_steps(summary),
    }


def _recent_steps(summary: Summary) -> list[dict[str, Any]]:
    """The last week's steps that have a value or had a forecast, oldest first."""
    steps = []
    for time, pm25, issued in zip(summary.times, summary.recent, summary.issued.tolist(), strict=True):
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

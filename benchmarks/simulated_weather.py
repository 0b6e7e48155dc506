"""Weather forecasts made by spoiling a site's observed weather. A figure that rests on them must say so.

They are issued every 6 hours for 60 hours ahead: the weather smoothed over 3 hours, early or late by about
1.5, with noise that grows with the lead. Most of an hour's noise is the same in every issue, as a real
model's error is. The sizes are assumptions.
"""

import math
from collections.abc import Mapping

import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter

from benchmarks.scoring import Hourly, Positions
from edgeagent.models.gram import Array
from edgeagent.readings import STEP_SECONDS
from edgeagent.sources.weather.issue import WEATHER, Issue, make_issue

REGIONAL = "cams_pm25"
"""The column that holds a regional model's PM2.5, where a site has one."""

EVERY = 6
_LEADS = np.arange(61)
_GROWTH = 0.8 + 0.012 * _LEADS
_NOISE = {"temperature": 1.6, "humidity": 9.0, "pressure": 0.8}
_WIND_NOISE = 0.45
"""As a share of the wind's own spread."""


def simulate(site: Hourly, error: float = 1.0, seed: int = 0) -> list[Issue]:
    """With an `error` of 0 they are perfect, and with 20 useless. Empty for a site without weather."""
    covered = _covered(hours := len(site.pm25))
    grid = spoiled_weather(site.columns, error, np.random.default_rng(seed))
    times = (site.first + covered) * STEP_SECONDS
    issues = (
        make_issue(own[0], own[inside], values[:, inside], "simulated")
        for own, values, inside in zip(times, grid, covered < hours, strict=True)
    )
    return [issue for issue in issues if issue]


def lingering(rng: Generator, memory: float, *shape: int) -> Array:
    """Noise of size 1 that keeps `memory` of itself along the first axis."""
    fresh, steps = math.sqrt(1 - memory**2), rng.standard_normal(shape)
    steps[0] /= fresh
    return np.asarray(lfilter([fresh], [1, -memory], steps, axis=0))


def _covered(hours: int) -> Positions:
    """[issue, lead]: the hour that each speaks of."""
    return np.add.outer(np.arange(0, hours, EVERY), _LEADS)


def spoiled_weather(columns: Mapping[str, Array], error: float, rng: Generator) -> Array:
    """[issue, quantity, lead], from a site's hourly columns."""
    observed = {name: values for name, values in columns.items() if np.isfinite(values).mean() > 0.25}
    covered = _covered(hours := len(columns["pm25"]))

    def noise(memory: float = 0.9) -> Array:
        """[issue, lead]"""
        shared = lingering(rng, memory, covered[-1, -1] + 1)[covered]
        own = lingering(rng, memory, len(_LEADS), len(covered)).T
        return np.asarray(_GROWTH * (0.9 * shared + 0.44 * own))

    mistimed = (covered + np.rint(1.5 * error * noise(0.98)).astype(int)).clip(0, hours - 1)

    def spoiled(values: Array, size: float) -> Array:
        known = np.isfinite(values)
        whole = np.interp(np.arange(hours), np.flatnonzero(known), values[known])
        smooth = (np.append(whole[0], whole[:-1]) + whole + np.append(whole[1:], whole[-1])) / 3
        return np.asarray((smooth if error else whole)[mistimed] + error * size * noise())

    def wind(values: Array) -> Array:
        return spoiled(values, _WIND_NOISE * float(np.nanstd(values)))

    said = {name: spoiled(observed[name], size) for name, size in _NOISE.items() if name in observed}
    if "humidity" in said:
        said["humidity"] = said["humidity"].clip(0, 100)
    if "wind_speed" in observed:
        said["wind_speed"] = wind(observed["wind_speed"]).clip(0)
    if "wind_direction" in observed:
        angle, speed = np.radians(observed["wind_direction"]), observed.get("wind_speed", 1)
        north, east = wind(speed * np.cos(angle)), wind(speed * np.sin(angle))
        said["wind_direction"] = np.degrees(np.arctan2(east, north)) % 360
    if "rain" in observed:
        foreseen = error * noise() >= -0.6
        said["rain"] = foreseen * spoiled(observed["rain"], 0) * np.exp(min(error, 1) * noise())
    if REGIONAL in observed:
        said["pm25"] = np.expm1(spoiled(np.log1p(observed[REGIONAL]), 0.1)).clip(0, 900)

    return np.stack([said.get(name, covered * math.nan) for name in WEATHER], axis=1).round(1)

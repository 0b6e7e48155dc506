"""Other air, made from the training cities.

Those are all outdoor reference monitors, mostly in warm and polluted places. Owners have quiet optical
sensors, often in clean air or indoors. Each change here is a plain physical guess at that difference.
"""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator

from benchmarks.scoring import Positions
from edgeagent.forecast.serving.features import Situation
from edgeagent.models.gram import Array
from edgeagent.readings import HORIZONS

STEPS = 4400


def carried(series: Array) -> Array:
    """Carry values over gaps, and pad the start with the first one."""
    known = np.isfinite(series)
    latest = np.maximum.accumulate(np.where(known, np.arange(len(series)), known.argmax()))
    return np.asarray(series[latest])


def stakes(series: Array, origins: Positions, ahead: Positions, situation: Situation) -> tuple[Array, Array]:
    """[origin, horizon]: the outcomes over the scale, and what a miss of 1 in those costs.

    That is in persistence's errors on this series, as the benchmarks score it. The second day counts less.
    """
    baseline = np.array([np.nanmean(np.abs(series[lag:] - series[:-lag])) for lag in ahead]) + 0.02
    outcomes, scale, offset = series[origins[:, None] + ahead], situation.scale[:, 0], situation.offset[:, 0]
    weights = np.minimum(scale / baseline, 60) * np.isfinite(outcomes) * np.where(ahead > HORIZONS, 0.3, 1)
    return np.nan_to_num((outcomes + offset) / scale), weights


def has_excerpt(city: Array) -> bool:
    return len(city) >= STEPS and bool(sliding_window_view(np.isfinite(city), STEPS).mean(axis=1).max() > 0.5)


def excerpt(cities: Sequence[Array], rng: Generator) -> Array:
    """Half a year of one city, with its gaps."""
    while True:
        city = cities[int(rng.integers(len(cities)))]
        first = rng.integers(len(city) - STEPS + 1)
        if np.isfinite(part := city[first : first + STEPS]).mean() > 0.5:
            return part


def variant(cities: Sequence[Array], rng: Generator) -> Array:
    """An excerpt as it is, or as another place and sensor might have seen it."""
    real = excerpt(cities, rng)
    if rng.random() < 0.2:
        return real
    air = relative(real)
    if rng.random() < 0.6:
        share = rng.uniform(0.2, 0.6)
        air = (air ** (1 - share) * relative(excerpt(cities, rng)) ** share) ** 1.3
    if rng.random() < 0.7:
        air = lagged(air, rng.uniform(0, 0.6))
    air = air ** rng.uniform(0.8, 1.5)
    if rng.random() < 0.25:
        air = _with_weather(air, rng)
    if rng.random() < 0.3:
        air = _with_washouts(air, rng)
    if rng.random() < 0.15:
        air = _with_episodes(air, rng)
    air = np.minimum(air, 60)
    indoors, whole_numbers = rng.random() < 0.28, rng.random() < 0.1
    if indoors:
        air = _indoors(air, rng)
    else:
        air = air * (log_uniform(0.5, 4.5, rng) if whole_numbers else log_uniform(2, 60, rng))
    if whole_numbers:
        readings = air[:, None] + rng.normal(0, rng.uniform(0.1, 0.4), (STEPS, 12))
        air = np.maximum(readings, 0).round().mean(axis=1)
    return np.where(np.isfinite(real), np.minimum(air, 1500), np.nan)


def relative(series: Array) -> Array:
    return np.asarray((carried(series) + 0.5) / (np.nanmedian(series) + 1))


def log_uniform(low: float, high: float, rng: Generator) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def lagged(series: Array, memory: float) -> Array:
    """A first-order lag, as of a room or a slow sensor."""
    kernel = memory ** np.arange(300 if memory > 0.8 else 40)
    return np.convolve(np.pad(series, (len(kernel) - 1, 0), "reflect"), kernel / kernel.sum(), "valid")


def _with_weather(air: Array, rng: Generator) -> Array:
    """Fronts that pass over days, and a weaker daily cycle, as far from the tropics."""
    fronts = lagged(lagged(rng.standard_t(4, STEPS), rng.uniform(0.93, 0.985)), rng.uniform(0.3, 0.8))
    return np.asarray(air ** rng.uniform(0.3, 1) * np.exp(fronts / fronts.std() * rng.uniform(0.3, 0.8)))


def _with_washouts(air: Array, rng: Generator) -> Array:
    """Rain or a cold front clears the air within hours, and it builds up again over days."""
    depth, recovery = np.zeros(STEPS), log_uniform(15, 60, rng)
    for first in np.flatnonzero(rng.random(STEPS) < 1 / log_uniform(50, 200, rng)):
        depth[first:] = rng.uniform(0.8, 2.5) * np.exp(-np.arange(STEPS - first) / recovery)
    return np.asarray(air * np.exp(depth.mean() - lagged(depth, rng.uniform(0.3, 0.7))))


def _with_episodes(air: Array, rng: Generator) -> Array:
    """Smoke or dust that comes, stays for hours or days, and goes."""
    strength = np.zeros(STEPS)
    for first in rng.integers(STEPS, size=rng.integers(1, 4)):
        strength[first : first + int(log_uniform(12, 300, rng))] = rng.uniform(1, 3.3)
    texture = lagged(np.roll(air, 24 * rng.integers(10, 60)) + 0.05, 0.7) ** 0.6
    return np.asarray(air + np.expm1(lagged(strength, rng.uniform(0.5, 0.92))) * texture)


def _indoors(air: Array, rng: Generator) -> Array:
    """Outdoor air seeps in, cooking adds spikes at the household's own hours, and a filter cuts the floor."""
    room = lagged(air, rng.uniform(0.2, 0.8)) * log_uniform(0.3, 8, rng)
    habit = np.exp(rng.normal(0, rng.uniform(0.3, 1.8), 24))
    habit += 0.5 * np.roll(habit, 1)
    cooks = rng.random(STEPS) < np.resize(habit / habit.sum(), STEPS) * log_uniform(0.05, 3, rng)
    smoke = cooks * np.exp(rng.normal(rng.uniform(0, 2), 1.2, STEPS)) * np.median(room)
    in_first_hour = rng.random(STEPS)
    smoke = smoke * in_first_hour + np.roll(smoke * (1 - in_first_hour), 1)
    lingers = rng.uniform(0.03, 0.7)
    room = room + lagged(smoke, lingers) / (1 - lingers)
    room *= np.exp(rng.normal(0, rng.uniform(0, 0.15), STEPS))
    if rng.random() < 0.4:
        room = np.maximum(room - rng.uniform(0, 0.7) * np.median(room), 0)
    return np.asarray(room)

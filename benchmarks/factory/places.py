"""Other places with weather, made from the training sites.

There are few of those, and many share their weather. So the compass is turned, quantities go missing, and the
air is given further responses to the weather, which only the regressions can find.
"""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from benchmarks.factory.variants import carried, lagged, log_uniform, relative
from benchmarks.simulated_weather import REGIONAL, lingering, spoiled_weather
from edgeagent.models.gram import Array
from edgeagent.sources.weather.issue import WEATHER

Columns = dict[str, Array]
"""Hourly PM2.5, and the weather that was observed."""

_ANSWERS = {
    "wind_speed": (-0.2, 0.1),
    "rain": (-0.06, 0.05),
    "temperature": (0.05, 0.12),
    "humidity": (0, 0.1),
}
"""By quantity: the mean and the spread of a further effect on ln PM2.5. Warmth and damp work either way."""


def with_its_weather(columns: Columns) -> Columns:
    return {name: own for name, own in columns.items() if name in WEATHER and np.isfinite(own).mean() > 0.25}


def excerpt(sites: Sequence[Columns], hours: int, rng: Generator) -> Columns:
    """So many hours of one site. Those with more hours and more quantities have more to teach."""
    worth = np.array([len(own["pm25"]) * (len(own) - 1) ** 2 * (len(own["pm25"]) >= hours) for own in sites])
    while True:
        site = sites[rng.choice(len(sites), p=worth / worth.sum())]
        first = rng.integers(len(site["pm25"]) - hours + 1)
        part = {name: values[first : first + hours] for name, values in site.items()}
        if all(np.isfinite(values).mean() > 0.5 for values in part.values()):
            return part


def place(sites: Sequence[Columns], hours: int, rng: Generator) -> tuple[Array, Array]:
    """PM2.5, and its weather's forecasts as `spoiled_weather` gives them."""
    site = excerpt(sites, hours, rng)
    measured, air = np.isfinite(site["pm25"]), relative(site["pm25"])
    weather = {name: carried(values) for name, values in site.items() if name != "pm25"}
    if rng.random() < 0.3:
        air, weather = _blended(air, weather, excerpt(sites, hours, rng), rng)
    if rng.random() < 0.5:
        share = rng.uniform(0.1, 0.4)
        air = air ** (1 - share / 2) * relative(excerpt(sites, hours, rng)["pm25"]) ** share
    if rng.random() < 0.4:
        air = lagged(air, rng.uniform(0, 0.7))
    if "wind_speed" in weather:
        weather["wind_speed"] = weather["wind_speed"] * log_uniform(0.7, 1.8, rng)
    if "wind_direction" in weather:
        mirrored = rng.choice([-1, 1]) * weather["wind_direction"]
        weather["wind_direction"] = (mirrored + rng.uniform(0, 360)) % 360
        if rng.random() < 0.3:
            air = air * _from_one_side(weather["wind_direction"], rng)
    if rng.random() < 0.55:
        air = air * _answer(weather, rng)
    air = np.minimum(air ** rng.uniform(0.8, 1.25), 60) * log_uniform(3, 60, rng)
    if rng.random() < 0.25:
        weather[REGIONAL] = _modelled(air, rng)

    if rng.random() < 0.03:  # as for a room, whose air does not follow the weather
        weather = {name: np.roll(values, hours // 48 * 24) for name, values in weather.items()}
    kept = {name: values for name, values in weather.items() if rng.random() > 0.1} or weather
    error = log_uniform(3, 20, rng) if rng.random() < 0.07 else rng.uniform(0.3, 1.1)
    forecasts = spoiled_weather(kept | {"pm25": air}, error, rng)
    return np.where(measured, np.minimum(air, 1500), np.nan), forecasts


def _blended(air: Array, weather: Columns, other: Columns, rng: Generator) -> tuple[Array, Columns]:
    """Mix two places' weather and their air alike, and keep the spread of both."""
    share = rng.uniform(0.2, 0.8)
    ours, theirs = np.sqrt([1 - share, share])

    def mixed(one: Array, another: Array) -> Array:
        return np.asarray(one.mean() + ours * (one - one.mean()) + theirs * (another - another.mean()))

    blended = dict(weather)
    for name in weather.keys() & other.keys() - {"wind_direction"}:
        one, another = weather[name], carried(other[name])
        if name == "rain":
            blended[name] = ours * one + theirs * another
        elif name == "wind_speed":
            blended[name] = np.expm1(mixed(np.log1p(one), np.log1p(another))).clip(0)
        else:
            blended[name] = mixed(one, another)
    return air**ours * relative(other["pm25"]) ** theirs, blended


def _from_one_side(direction: Array, rng: Generator) -> Array:
    """A source upwind, near or far."""
    upwind = np.cos(np.radians(direction - rng.uniform(0, 360)))
    return np.asarray(np.exp(rng.uniform(0.1, 0.6) * lagged(upwind, 1 - 1 / log_uniform(1.5, 20, rng))))


def _answer(weather: Columns, rng: Generator) -> Array:
    """A factor on the air, by `_ANSWERS`."""
    effect: Array = np.zeros(1)
    for name, (usual, spread) in _ANSWERS.items():
        if name in weather:
            series = np.log1p(weather[name]) if name in ("wind_speed", "rain") else weather[name]
            felt = lagged(series - lagged(series, 0.99), 1 - 1 / log_uniform(1.5, 15, rng))
            effect = effect + rng.normal(usual, spread) * (felt / (felt.std() + 1e-6)).clip(-4, 4)
    return np.asarray(np.exp(effect))


def _modelled(air: Array, rng: Generator) -> Array:
    """A regional model's PM2.5: smooth, biased, wrong for days at a time, and with its own daily cycle."""
    hours = len(air)
    errors = rng.uniform(0.2, 0.6) * lingering(rng, 0.97, hours) + 0.2 * lingering(rng, 0.7, hours)
    errors += rng.uniform(0, 0.4) * np.sin(2 * np.pi * (np.arange(hours) / 24 + rng.random()))
    return np.asarray(
        lagged(air + 1, 0.5) ** rng.uniform(0.2, 0.9) * np.exp(errors) * log_uniform(0.7, 4, rng)
    )

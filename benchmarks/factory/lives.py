"""A station's first months as training data: what its regressions learn, and what it then forecasts.

A life is cut into blocks, from hours to weeks long. Some hours of a block stand for all of it. After each
block the regressions are solved, and forecasts are made in the hours that follow.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator

from benchmarks.factory.variants import carried, stakes
from benchmarks.scoring import Positions
from benchmarks.simulated_weather import EVERY
from edgeagent.forecast.ring import WINDOW
from edgeagent.forecast.serving.factory import Layers, air_hidden, air_quantiles
from edgeagent.forecast.serving.factory_weather import HALF_LIFE_STEPS, WINDOW_STEPS
from edgeagent.forecast.serving.features import PAST, Situation, pm25_features, situation_of
from edgeagent.forecast.serving.weather import HORIZON_FEATURES, pm25_inputs
from edgeagent.forecast.serving.weather_features import (
    USUAL_HALF_LIFE_STEPS,
    Hours,
    Series,
    series_of,
    weather_features,
)
from edgeagent.models.gram import Array
from edgeagent.readings import ALL_HORIZONS, STEP_SECONDS
from edgeagent.sources.weather.issue import AHEAD, BEHIND

BLOCKS, ROWS, ORIGINS = 24, 48, 6
_BLOCK_HOURS = (6, 12, 24, 48, 96, 168, 336)
_HORIZON_BANDS = (1, 2, 4, 7, 10, 14, 18, 22, 25, 37, ALL_HORIZONS + 1)
"""A life is scored at one horizon from each."""
_STALE_HOURS = 30
"""A station learns and freezes daily, so its regressions are up to this many hours old."""
LONGEST_HOURS = BLOCKS * max(_BLOCK_HOURS) + _STALE_HOURS + ALL_HORIZONS
_ROW_HOURS = Hours.at(*PAST[:2])


class Life(NamedTuple):
    """Arrays or tensors, each behind an axis of lives."""

    row_features: Any
    """[block, row, hour, feature]"""
    row_levels: Any
    row_hours: Any
    """[block, row]: how many measured hours each stands for."""
    memories: Any
    """[(FF-OBLS, SW-OBLS), block, earlier block]: how much of the earlier one counts."""
    horizons: Any
    features: Any
    """[block, origin, hour, feature]. The others are by block and origin too."""
    context: Any
    levels: Any
    given: Any
    outcomes: Any
    weights: Any


def life(place: Callable[[int], tuple[Array, Array]], layers: Layers, rng: Generator) -> Life:
    """`place` gives so many hours of PM2.5 and of forecasts. `layers` are those of the first half."""
    lengths = rng.choice(_BLOCK_HOURS, BLOCKS)
    lengths[: BLOCKS // 3].sort()
    ends = lengths.cumsum()
    pm25, forecasts = place(ends[-1] + _STALE_HOURS + ALL_HORIZONS)
    windows = sliding_window_view(np.pad(carried(pm25), (WINDOW - 1, 0), "edge").astype(np.float32), WINDOW)
    forecasts, first = forecasts.astype(np.float32), rng.integers(168)

    def series_at(hours: Positions, situation: Situation) -> Series:
        return series_of(views(forecasts, hours), np.log(situation.scale))

    def seen(hours: Positions, series: Series, situation: Situation, described: Hours) -> list[Array]:
        usual = series.usual(sums[rows.searchsorted(hours - _STALE_HOURS // 3)])
        features = weather_features(series, usual, (first + hours) * STEP_SECONDS, described)
        return [
            part.reshape(BLOCKS, -1, *part.shape[1:]) for part in (features, *pm25_inputs(situation, usual))
        ]

    through_block = (np.arange(ROWS) + rng.random()) / ROWS
    rows = (ends[:, None] - lengths[:, None] * (1 - through_block)).astype(int).ravel()
    row_hours = np.repeat(lengths / ROWS, ROWS) * np.isfinite(pm25[rows])
    situation, _ = situation_of(windows[rows])
    series = series_at(rows, situation)
    sums = _fading_sums(rows, row_hours[:, None, None] * series.remembered())
    row_features, _, row_levels = seen(rows, series, situation, _ROW_HOURS)

    after_block = rng.random((BLOCKS, ORIGINS)) * np.minimum(ends[:, None], _STALE_HOURS)
    origins = (ends[:, None] + after_block).astype(int).ravel()
    ahead = rng.integers(_HORIZON_BANDS[:-1], _HORIZON_BANDS[1:])
    values, precedents, situation = pm25_features(windows[origins])
    given = air_quantiles(layers, air_hidden(layers, values, precedents)).mT[:, ahead - 1]
    outcomes, weights = stakes(pm25, origins, ahead, situation)
    scored = given, outcomes, weights * np.isfinite(pm25[origins, None])
    parts = (
        row_features,
        row_levels,
        row_hours.reshape(BLOCKS, ROWS),
        _memories(ends, lengths),
        HORIZON_FEATURES[ahead - 1],
        *seen(origins, series_at(origins, situation), situation, Hours.at(*PAST, *ahead)),
        *(part.reshape(BLOCKS, ORIGINS, *part.shape[1:]) for part in scored),
    )
    return Life._make(part[None] for part in parts)


def views(forecasts: Array, origins: Positions) -> Array:
    """[origin, quantity, hour in view]: for each hour, the latest issue that the origin could know."""
    hours = origins[:, None] + np.arange(-BEHIND, AHEAD + 1)
    issues = np.minimum(origins[:, None] + 1, hours).clip(0) // EVERY
    return np.where(hours[..., None] < 0, np.nan, forecasts[issues, :, hours - EVERY * issues]).mT


def _fading_sums(hours: Positions, parts: Array) -> Array:
    """The sums behind the usual values, as they stood before each of these hours."""
    growth = 2 ** (hours / USUAL_HALF_LIFE_STEPS)[:, None, None]
    sums = (parts * growth).cumsum(axis=0) / growth
    return np.concatenate([0 * sums[:1], sums], dtype=np.float32)


def _memories(ends: Positions, lengths: Positions) -> Array:
    ages = ends[:, None] - ends
    return np.asarray(
        (ages >= 0) * [0.5 ** (ages / HALF_LIFE_STEPS), ((WINDOW_STEPS - ages) / lengths).clip(0, 1)]
    )

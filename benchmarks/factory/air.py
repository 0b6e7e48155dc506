"""Train the half that forecasts from PM2.5 alone. Each series counts by persistence's error on it."""

from collections.abc import Callable, Iterator

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator

from benchmarks.factory.descent import (
    Parameters,
    descend,
    new_layers,
    optimizers,
    parameters,
    pinball,
    pooled,
)
from benchmarks.factory.variants import carried, stakes
from edgeagent.forecast.ring import WINDOW
from edgeagent.forecast.serving.factory import air_hidden, air_quantiles
from edgeagent.forecast.serving.features import PM25_FEATURES, PRECEDENTS, pm25_features
from edgeagent.models.gram import Array
from edgeagent.readings import ALL_HORIZONS, HORIZONS

_WIDTH, _DAY, _HEADS, _GATES, _NODES = 64, 40, 2, 160, 16
_POOL_SERIES, _ROWS_PER_SERIES, _POOL_STEPS, _BATCH = 600, 256, 500, 1024
_RATE, _DECAY = 0.006, 0.1
_NODE_SIZE = 0.35
"""Beside the other inputs of a station's learners, whose ridge is the same for all."""
_AHEAD = np.arange(1, ALL_HORIZONS + 1)


def untrained(rng: Generator) -> Parameters:
    """Small random weights, which forecast persistence with a wide interval."""
    arrays = new_layers(
        rng,
        today=(PM25_FEATURES, _WIDTH, 1.5),
        day=(48, _DAY, 1),
        query=(_WIDTH, _HEADS * _DAY, 0.3),
        recall=(_HEADS * _DAY, _WIDTH, 1),
        air_gate=(_WIDTH, _GATES, 1),
        air_value=(_WIDTH, _GATES, 1),
        quantiles=(_WIDTH + _GATES, 3 * ALL_HORIZONS, 0.05),
    )
    arrays["age"] = np.tile(np.linspace(-1, 1, PRECEDENTS), (_HEADS, 1))
    # A day starts out as the change since its origin, at each horizon.
    arrays["day"][:, :HORIZONS] = np.eye(48)[:, 24:] - np.eye(48)[:, [23]]
    arrays["quantiles_bias"] += np.repeat([-0.4, 0, 0.4], ALL_HORIZONS)
    return parameters(arrays)


def train(layers: Parameters, draw: Callable[[], Array], steps: int, rng: Generator) -> Iterator[int]:
    """Train `layers` on the series that `draw` gives, and then add the feature nodes. Yields at each step."""

    def new_pool() -> list[torch.Tensor]:
        return pooled(lambda: _rows_of(draw(), rng), _POOL_SERIES)

    def losses() -> Iterator[torch.Tensor]:
        while pool := new_pool():
            for batch in rng.integers(len(pool[0]), size=(_POOL_STEPS, _BATCH)):
                features, precedents, outcomes, weights = (part[batch] for part in pool)
                hidden = air_hidden(layers, features, precedents, torch)
                yield pinball(air_quantiles(layers, hidden).mT, outcomes, weights)

    yield from descend(layers, losses(), steps, optimizers(layers, _RATE, _DECAY, {"age": _RATE}))
    with torch.no_grad():
        features, precedents, *_ = new_pool()
        layers |= _feature_nodes(air_hidden(layers, features, precedents, torch))


def _feature_nodes(hidden: torch.Tensor) -> Parameters:
    """The last hidden layer's principal components, all of one size."""
    variances, directions = torch.linalg.eigh(torch.cov(hidden.T))
    nodes = (_NODE_SIZE * directions / variances.abs().sqrt())[:, -_NODES:].flip(1)
    return {"air_nodes": nodes, "air_nodes_bias": -hidden.mean(dim=0) @ nodes}


def _rows_of(series: Array, rng: Generator) -> tuple[Array, ...]:
    """Draw origins from a series. Some get a short history, as a new station has."""
    measured = WINDOW + np.flatnonzero(np.isfinite(series[WINDOW:-ALL_HORIZONS]))
    origins = rng.choice(measured, _ROWS_PER_SERIES, replace=False)
    windows = sliding_window_view(carried(series).astype(np.float32), WINDOW)[origins - WINDOW + 1]
    for row in np.flatnonzero(rng.random(len(origins)) < 0.15):
        first = WINDOW - int(WINDOW ** (rng.random() ** 0.6))
        windows[row, :first] = windows[row, first]
    features, precedents, situation = pm25_features(windows)
    return features, precedents, *stakes(series, origins, _AHEAD, situation)

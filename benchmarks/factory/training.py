"""Gradient descent on the pinball loss in µg/m³, each series scaled by persistence's error on it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator

from benchmarks.factory.variants import carried
from edgeagent.forecast.factory import factory_quantiles
from edgeagent.forecast.features import PM25_FEATURES, Floats, pm25_features
from edgeagent.forecast.settings import HORIZONS
from edgeagent.models.gram import Array
from edgeagent.series.ring import WINDOW

ROWS_PER_SERIES = 256

_WIDTH = 48
_GATES = 160
_BATCH = 512
_RATE = 0.003
_DECAY = 0.1
_LEVELS = np.repeat(np.array([0.1, 0.5, 0.9], np.float32), HORIZONS)


class Rows(NamedTuple):
    """Training rows. A target is a change of z, and its weight is what that change costs."""

    features: Floats
    targets: Floats
    weights: Floats


def rows_of(series: Array, rng: Generator) -> Rows:
    """Draw origins from a series. Some get a short history, as a new station has."""
    origins = WINDOW + np.flatnonzero(np.isfinite(series[WINDOW:-HORIZONS]))
    ahead = np.arange(1, HORIZONS + 1)
    baseline = np.nanmean(np.abs(series[origins[:, None] + ahead] - series[origins, None]), axis=0) + 0.02
    origins = rng.choice(origins, ROWS_PER_SERIES, replace=False)
    windows = sliding_window_view(carried(series).astype(np.float32), WINDOW)[origins - WINDOW + 1]
    for row in np.flatnonzero(rng.random(len(origins)) < 0.15):
        first = WINDOW - int(WINDOW ** (rng.random() ** 0.6))
        windows[row, :first] = windows[row, first]
    values, scale, offset = pm25_features(windows)
    outcomes = series[origins[:, None] + ahead]
    targets = np.nan_to_num(np.log((outcomes + offset) / scale))
    weights = np.minimum(scale / baseline, 60) * np.isfinite(outcomes)
    return Rows(values, targets.astype(np.float32), weights.astype(np.float32))


def untrained(rng: Generator) -> dict[str, Floats]:
    """Small random weights that forecast persistence, with a wide interval."""
    weights = {}
    layers = [
        ("input", PM25_FEATURES, _WIDTH, 1.5),
        ("gate", _WIDTH, _GATES, 1.0),
        ("value", _WIDTH, _GATES, 1.0),
        ("output", _WIDTH + _GATES, 3 * HORIZONS, 0.05),
    ]
    for name, inputs, outputs, gain in layers:
        weights[name] = rng.normal(0, gain / np.sqrt(inputs), (inputs, outputs))
        weights[f"{name}_bias"] = np.zeros(outputs)
    weights["output_bias"] += _LEVELS - 0.5
    return {name: array.astype(np.float32) for name, array in weights.items()}


def gradients(weights: dict[str, Floats], rows: Rows) -> dict[str, Floats]:
    """The gradient of the mean loss over the rows."""
    activations: list[Floats] = []
    output = factory_quantiles(weights, rows.features, activations)
    slope = ((output > np.tile(rows.targets, 3)) - _LEVELS) * np.tile(rows.weights, 3)
    slope *= np.exp(np.clip(output, -3, 2)) / len(output)
    found = {}

    def through(layer: str, inputs: Floats, slope: Floats) -> Floats:
        found[layer] = inputs.T @ slope
        found[f"{layer}_bias"] = slope.sum(axis=0)
        return slope @ weights[layer].T

    state, gate, value, hidden = activations
    direct, gated = np.split(through("output", hidden, slope), [_WIDTH], axis=1)
    direct += through("gate", state, gated * value * (gate > 0))
    direct += through("value", state, gated * gate * (1 - value * value))
    through("input", rows.features, direct)
    return found


def descend(weights: dict[str, Floats], rows: Rows, steps: int, rng: Generator) -> Iterator[int]:
    """AdamW on `weights`, in place, at a rate that falls to nothing. Yields after each step."""
    mean = {name: np.zeros_like(array) for name, array in weights.items()}
    square = {name: np.zeros_like(array) for name, array in weights.items()}
    for step in range(1, steps + 1):
        batch = rng.integers(len(rows.features), size=_BATCH)
        rate = _RATE * min(step / 200, 1 - step / steps + 0.001)
        for name, gradient in gradients(weights, Rows(*(part[batch] for part in rows))).items():
            mean[name] += 0.1 * (gradient - mean[name])
            square[name] += 0.01 * (gradient * gradient - square[name])
            if gradient.ndim == 2:
                weights[name] *= 1 - rate * _DECAY
            weights[name] -= rate * mean[name] / (np.sqrt(square[name] / (1 - 0.99**step)) + 1e-8)
        yield step

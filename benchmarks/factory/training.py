"""Gradient descent on the pinball loss in µg/m³, each series scaled by persistence's error on it."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator

from benchmarks.factory.variants import carried
from edgeagent.forecast.ring import WINDOW
from edgeagent.forecast.serving.factory import DAYS, factory_hidden, factory_quantiles
from edgeagent.forecast.serving.features import PM25_FEATURES, PRECEDENTS, Floats, pm25_features
from edgeagent.models.gram import Array
from edgeagent.readings import HORIZONS

_ROWS_PER_SERIES = 256
_POOL_STEPS = 500
_WIDTH = 64
_DAY = 40
_HEADS = 2
_GATES = 160
_BATCH = 1024
_RATE = 0.0012
_DECAY = 0.5
_LEVELS = np.repeat(np.array([0.1, 0.5, 0.9], np.float32), HORIZONS)


class Rows(NamedTuple):
    """Training rows. A target is a change of z, and its weight is what that change costs."""

    features: Floats
    precedents: Floats
    targets: Floats
    weights: Floats


def pool_of(draw: Callable[[], Array], count: int, rng: Generator, day: int = 0) -> Rows:
    """The rows of `count` series, with the targets of the first day (0) or the second (1)."""
    parts = (_rows_of(draw(), rng, day) for _ in range(count))
    return Rows(*map(np.concatenate, zip(*parts, strict=True)))


def _rows_of(series: Array, rng: Generator, day: int) -> Rows:
    """Draw origins from a series. Some get a short history, as a new station has."""
    ahead = day * HORIZONS + np.arange(1, HORIZONS + 1)
    origins = WINDOW + np.flatnonzero(np.isfinite(series[WINDOW : -ahead[-1]]))
    baseline = np.nanmean(np.abs(series[origins[:, None] + ahead] - series[origins, None]), axis=0) + 0.02
    origins = rng.choice(origins, _ROWS_PER_SERIES, replace=False)
    windows = sliding_window_view(carried(series).astype(np.float32), WINDOW)[origins - WINDOW + 1]
    for row in np.flatnonzero(rng.random(len(origins)) < 0.15):
        first = WINDOW - int(WINDOW ** (rng.random() ** 0.6))
        windows[row, :first] = windows[row, first]
    values, precedents, _, scale, offset = pm25_features(windows)
    outcomes = series[origins[:, None] + ahead]
    targets = np.nan_to_num(np.log((outcomes + offset) / scale))
    weights = np.minimum(scale / baseline, 60) * np.isfinite(outcomes)
    return Rows(values, precedents, targets.astype(np.float32), weights.astype(np.float32))


def untrained(rng: Generator) -> dict[str, Floats]:
    """Small random weights for the first day, which forecast persistence, with a wide interval."""
    weights = {}
    layers = [
        ("input", PM25_FEATURES, _WIDTH, 1.5),
        ("day", 48, _DAY, 1.0),
        ("query", _WIDTH, _HEADS * _DAY, 0.3),
        ("gate", _WIDTH, _GATES, 1.0),
        ("value", _WIDTH, _GATES, 1.0),
        ("output", _WIDTH + _GATES, 3 * HORIZONS, 0.05),
    ]
    for name, inputs, outputs, gain in layers:
        weights[name] = rng.normal(0, gain / np.sqrt(inputs), (inputs, outputs))
        weights[f"{name}_bias"] = np.zeros(outputs)
    weights["recall"] = rng.normal(0, 1 / np.sqrt(_HEADS * _DAY), (_HEADS * _DAY, _WIDTH))
    weights["age"] = np.tile(np.linspace(-1, 1, PRECEDENTS), (_HEADS, 1))
    # A day starts out as the change since its origin, at each horizon.
    weights["day"][:, :HORIZONS] = np.eye(48)[:, 24:] - np.eye(48)[:, [23]]
    weights["output_bias"] += _LEVELS - 0.5
    return {name: array.astype(np.float32) for name, array in weights.items()}


def with_second_day(weights: dict[str, Floats]) -> dict[str, Floats]:
    """Add the second day's layer, which starts by repeating the first."""
    first, second = DAYS
    return weights | {second + part: weights[first + part].copy() for part in ("", "_bias")}


def _slope(quantiles: Floats, rows: Rows) -> Floats:
    """The mean loss's gradient by each output."""
    output = quantiles.reshape(len(quantiles), -1)
    slope = ((output > np.tile(rows.targets, 3)) - _LEVELS) * np.tile(rows.weights, 3)
    return np.asarray(slope * (np.exp(np.clip(output, -3, 2)) / len(output)))


def second_day_gradients(weights: dict[str, Floats], rows: Rows) -> dict[str, Floats]:
    """As `gradients`, for the second day's layer alone: the first day stays as it is."""
    hidden, day = factory_hidden(weights, rows.features, rows.precedents), DAYS[1]
    slope = _slope(factory_quantiles(weights, hidden, day), rows)
    return {day: hidden.T @ slope, f"{day}_bias": slope.sum(axis=0)}


def gradients(weights: dict[str, Floats], rows: Rows) -> dict[str, Floats]:
    """The gradient of the first day's mean loss over the rows."""
    activations: list[Floats] = []
    hidden = factory_hidden(weights, rows.features, rows.precedents, activations)
    slope = _slope(factory_quantiles(weights, hidden, DAYS[0]), rows)
    found = {}

    def through(layer: str, inputs: Floats, slope: Floats) -> Floats:
        found[layer] = inputs.T @ slope
        found[f"{layer}_bias"] = slope.sum(axis=0)
        return slope @ weights[layer].T

    today, days, queries, attention, recalled, state, gate, value = activations
    direct, gated = np.split(through("output", hidden, slope), [_WIDTH], axis=1)
    direct += through("gate", state, gated * value * (gate > 0))
    direct += through("value", state, gated * gate * (1 - value * value))
    found["recall"] = recalled.T @ direct
    recalling = (direct @ weights["recall"].T).reshape(queries.shape)
    scores = recalling @ days.transpose(0, 2, 1)
    scores = attention * (scores - (scores * attention).sum(axis=2, keepdims=True))
    found["age"] = scores.sum(axis=0)
    both = np.concatenate([attention, scores], axis=1).transpose(0, 2, 1)
    encoding = (both @ np.concatenate([recalling, queries], axis=1) * (1 - days * days)).reshape(-1, _DAY)
    found["day"], found["day_bias"] = rows.precedents.reshape(-1, 48).T @ encoding, encoding.sum(axis=0)
    direct += through("query", today, (scores @ days).reshape(len(today), -1))
    through("input", rows.features, direct)
    return found


def descend(
    weights: dict[str, Floats],
    gradients: Callable[[dict[str, Floats], Rows], dict[str, Floats]],
    new_pool: Callable[[], Rows],
    steps: int,
    rng: Generator,
) -> Iterator[int]:
    """Muon on `weights`, in place, at a rate that falls to nothing. Yields after each step.

    The batches come from a pool of rows, which is renewed before the network can learn it by heart.
    """
    momenta = {name: np.zeros_like(array) for name, array in weights.items()}
    for step in range(steps):
        if step % _POOL_STEPS == 0:
            pool = new_pool()
        batch = rng.integers(len(pool.features), size=_BATCH)
        rate = _RATE * min((step + 1) / 200, 1 - step / steps)
        for name, gradient in gradients(weights, Rows(*(part[batch] for part in pool))).items():
            momenta[name] = 0.95 * momenta[name] + gradient
            if gradient.ndim == 2:
                weights[name] *= 1 - rate * _DECAY
            weights[name] -= rate * _evened(gradient + 0.95 * momenta[name])
        yield step


def _evened(update: Floats) -> Floats:
    """The same directions with singular values that are about equal, and entries of about 1 in size."""
    matrix = np.atleast_2d(update) / (np.linalg.norm(update) + 1e-12)
    if len(matrix) > matrix.shape[1]:
        return _evened(update.T).T
    for _ in range(5):  # Newton-Schulz, with the coefficients of Keller Jordan's Muon
        square = matrix @ matrix.T
        matrix = 3.4445 * matrix + (2.0315 * square @ square - 4.775 * square) @ matrix
    return np.asarray(matrix * matrix.shape[1] ** 0.5).reshape(update.shape)

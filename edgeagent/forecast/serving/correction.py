"""Correct a forecast by a group of outside inputs, such as the weather.

It is a broad learning system with one row for each horizon: the inputs for that hour, what the forecast
says of it, and a layer of random nodes. Neighbouring horizons share a read-out, so that one lesson ("wind
clears the air") serves them all. One output moves the forecast, in widths of its interval, and the other
widens or narrows the interval. A correction takes a forecast and gives one, so that another can follow it.
"""

from typing import NamedTuple

import numpy as np

from edgeagent.forecast.serving.extremes import bounded, strangeness
from edgeagent.forecast.serving.features import Floats, hour_of_week
from edgeagent.forecast.serving.trace import Tensor, rows_at
from edgeagent.readings import ALL_HORIZONS

BANDS = (0, 3, 10, 24, ALL_HORIZONS)
"""The horizons between two of these share a read-out."""
NODES = 24
CONTEXT = 15
MODULATIONS = 3

_HORIZONS = np.arange(1, ALL_HORIZONS + 1)
_INPUTS_PER_NODE = 4
_NARROWEST = 0.02


def _membership() -> Floats:
    """[band, horizon], adding up to 1. The bands fade into each other, so that the curve has no steps."""
    edges = np.array(BANDS)
    centres = np.log((edges[:-1] + 1) * edges[1:]) / 2
    return np.array([np.interp(np.log(_HORIZONS), centres, own) for own in np.eye(len(centres))], np.float32)


def _calendar() -> Floats:
    """[the origin's hour of the week, feature, horizon]. The first two are the hour of the day."""
    angles = 2 * np.pi * (np.arange(168)[:, None] + _HORIZONS) / 168
    cycles = ((7, 1.0), (1, 0.3), (2, 0.3))
    waves = [size * wave(per_week * angles) for per_week, size in cycles for wave in (np.sin, np.cos)]
    fixed = np.broadcast_arrays(angles, 0.5, 0.5 * np.log(_HORIZONS / 12))[1:]
    return np.stack([*waves, *fixed], axis=1).astype(np.float16).astype(np.float32)


MEMBERSHIP = _membership()
_CALENDAR = _calendar()
_USUAL_WIDTH = np.asarray(0.3 * _HORIZONS**0.35, np.float32)
_MEAN = np.full((ALL_HORIZONS, 1), 1 / ALL_HORIZONS, np.float32)
_EVERY_HORIZON = np.ones(ALL_HORIZONS, np.float32)
_HIGH_LESS_LOW = np.array([[-1, 0, 1]], np.float32)


class Inputs(NamedTuple):
    """One group of inputs, as [batch, feature, horizon], in sizes of about 1 and 0 where unknown."""

    main: Tensor
    """These also feed the nodes."""
    further: Tensor
    modulated: Tensor
    """Their effect depends on the hour and the level of PM2.5, so each is multiplied by those."""
    reach: Tensor
    """[batch, 1, horizon]: 1 where the inputs cover the hour, and 0 where the forecast is left alone."""


class Correction(NamedTuple):
    """The frozen weights for one group of inputs."""

    readouts: Floats
    """[(shift, spread) × band, column]"""
    share: Floats
    """[1, horizon]: how much of the shift is applied."""
    stretch: Floats
    """[(low, median, high), horizon]: the logarithm of a factor on the interval's sides."""


def random_nodes(main: int) -> Floats:
    """[node, (main inputs..., context...)]. Each sees a few, as effects mostly involve two or three."""
    rng, shape = np.random.RandomState(0), (NODES, main + CONTEXT)
    nodes = rng.normal(size=shape) * (rng.rand(*shape).argsort(axis=1) < _INPUTS_PER_NODE)
    nodes *= 1.5 / np.linalg.norm(nodes, axis=1, keepdims=True)
    nodes[:, -2] = rng.uniform(-2, 2, NODES)  # the context's constant gives the bias
    return np.asarray(nodes, np.float32)


def correct(
    points: Tensor, situation: Tensor, origin: Tensor, inputs: Inputs, nodes: Floats, weights: Correction
) -> tuple[Tensor, Tensor]:
    """Correct the first result of `predict`, given its last.

    Returns the new points, and what the learner needs to know: [batch, (weight, the width of the interval in
    z, the shift in those widths, columns...), horizon].
    """
    batch = points.shape[0]
    scale, offset, peak, means = situation[:, :1], situation[:, 1:2], situation[:, 2:3], situation[:, 3:]
    z = np.log((points + offset) / scale)
    median, width = z[:, 1:2], _HIGH_LESS_LOW @ z + _NARROWEST

    calendar = rows_at(_CALENDAR, hour_of_week(origin))
    levels = [2 * means, 2 * (median @ _MEAN), np.log(scale / offset) - 1.2, np.log(offset / 15)]
    context = [np.concatenate(levels, axis=1) * _EVERY_HORIZON, 2 * median, 2 * np.log(width / _USUAL_WIDTH)]
    main = np.concatenate([inputs.main, *context, calendar], axis=1).clip(-4, 4)
    modulations = (0.7 * calendar[:, :1], 0.7 * calendar[:, 1:2], np.tanh(1.5 * means[:, 1:]))
    products = [inputs.modulated * modulation for modulation in modulations]
    columns = np.concatenate([main, np.tanh(nodes @ main), inputs.further, *products], axis=1)

    by_band = (weights.readouts @ columns).reshape(batch, 2, *MEMBERSHIP.shape) * MEMBERSHIP
    outputs = np.add.reduce(by_band, axis=2, keepdims=False)
    shift, spread = outputs[:, :1].clip(-1.5, 1.5), outputs[:, 1:].clip(-0.3, 0.3)
    trusted = inputs.reach * (1 - strangeness(scale, offset))
    sides = (z - median) * np.exp(trusted * (2 * spread + weights.stretch))
    corrected = scale * np.exp(median + trusted * weights.share * shift * width + sides) - offset
    return bounded(corrected, peak), np.concatenate([trusted, width, shift, columns], axis=1)

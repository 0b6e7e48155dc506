"""The read-out with which a station corrects a forecast by outside inputs: its neighbours, or the weather.

It has one row for each horizon. Neighbouring horizons share their weights, so that one lesson serves them
all. One output moves the forecast, in widths of its interval, and the other widens or narrows the interval.
A correction takes a forecast and gives one, so that another can follow it.
"""

from typing import NamedTuple

import numpy as np

from edgeagent.forecast.serving.extremes import bounded, strangeness
from edgeagent.forecast.serving.features import Floats, Situation, hour_of_week
from edgeagent.forecast.serving.trace import Tensor, rows_at
from edgeagent.readings import ALL_HORIZONS

BANDS = (0, 3, 10, 24, ALL_HORIZONS)
"""The horizons between two of these share a read-out."""

CONTEXT, MODULATIONS = 15, 3
"""How many of each `context_of` gives."""

_NARROWEST = 0.02
_HORIZONS = np.arange(1, ALL_HORIZONS + 1)
_EVERY_HORIZON = np.ones(ALL_HORIZONS, np.float32)
_USUAL_WIDTH = np.asarray(0.3 * _HORIZONS**0.35, np.float32)
_MEAN = np.full((ALL_HORIZONS, 1), 1 / ALL_HORIZONS, np.float32)
_DAY_AND_WEEKS = np.array([2, 4])
"""Among `Situation.means`."""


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


MEMBERSHIP, _CALENDAR = _membership(), _calendar()


class Correction(NamedTuple):
    """The frozen weights for one group of inputs."""

    readouts: Floats
    """[(shift, spread) × band, column]"""
    share: Floats
    """[1, horizon]: how much of the shift is applied."""
    stretch: Floats
    """[(low, median, high), horizon]: the logarithm of a factor on the interval's sides."""


def width_of(z: Tensor) -> Tensor:
    """[batch, 1, horizon], from [batch, (low, median, high), horizon]."""
    return z[:, 2:] - z[:, :1] + _NARROWEST


def context_of(z: Tensor, situation: Situation, origin: Tensor) -> tuple[Tensor, list[Tensor]]:
    """What the forecast says of each hour, and the time of day and level, on which effects depend."""
    median, means = z[:, 1:2], situation.means.take(_DAY_AND_WEEKS, axis=1)
    calendar = rows_at(_CALENDAR, hour_of_week(origin))
    sizes = [np.log(situation.scale / situation.offset) - 1.2, np.log(situation.offset / 15)]
    levels = np.concatenate([2 * means, 2 * (median @ _MEAN), *sizes], axis=1) * _EVERY_HORIZON
    context = np.concatenate([levels, 2 * median, 2 * np.log(width_of(z) / _USUAL_WIDTH), calendar], axis=1)
    return context, [0.7 * calendar[:, :1], 0.7 * calendar[:, 1:2], np.tanh(1.5 * means[:, 1:])]


def correct(
    z: Tensor, proposed: Tensor, situation: Situation, columns: Tensor, reach: Tensor, weights: Correction
) -> tuple[Tensor, Tensor]:
    """Move the forecast `z` to the one `proposed`, and on by the read-out of [batch, column, horizon].

    `reach` is 1 where the inputs cover the hour, and 0 where the forecast is left alone. Returns the new
    points, and what the learner needs to know: [batch, (weight, the width of the interval in z, the proposed
    and the whole shift in those widths, columns...), horizon].
    """
    median, width = z[:, 1:2], width_of(proposed)
    by_band = (weights.readouts @ columns).reshape(z.shape[0], 2, *MEMBERSHIP.shape) * MEMBERSHIP
    outputs = by_band.sum(axis=2)
    proposal = (proposed[:, 1:2] - median) / width
    shift, spread = proposal + outputs[:, :1].clip(-1.5, 1.5), outputs[:, 1:].clip(-0.3, 0.3)
    sides = (proposed - proposed[:, 1:2]) * np.exp(2 * spread + weights.stretch)
    trusted = reach * (1 - strangeness(situation.scale, situation.offset))
    moved = z + trusted * (median + weights.share * shift * width + sides - z)
    points = bounded(situation.scale * np.exp(moved) - situation.offset, situation.peak)
    return points, np.concatenate([trusted, width, proposal, shift, columns], axis=1)

"""The factory model's second half: it revises a forecast by the weather.

An encoder turns each hour's weather into feature nodes. FF-OBLS and SW-OBLS regress the station's own
PM2.5 on those, and on what only a site can interpret, such as the wind's direction. Their ridge pulls towards
what held in the training cities, so a new station starts from that. A head then decides, for each horizon,
how far to follow each regression. Training differentiates through the regressions' solves.
"""

from types import ModuleType
from typing import NamedTuple

import numpy as np

from edgeagent.forecast.serving.factory import Layers, dense, gated
from edgeagent.forecast.serving.features import PAST, Floats
from edgeagent.forecast.serving.trace import Tensor
from edgeagent.forecast.serving.weather_features import SETTING, UNIVERSAL

HALF_LIFE_STEPS, WINDOW_STEPS = 8760, 672
"""The memories of FF-OBLS and of SW-OBLS."""
REGRESSIONS = 4
"""FF-OBLS's of the level and of its change, and then SW-OBLS's."""
MODULATED_NODES = 2

_KEPT = 0.8
"""The share of an hour's PM2.5 that is taken to be left four hours later."""
_NARROWEST = 0.01


class Fit(NamedTuple):
    """The solved regressions of one station."""

    coefficients: Floats
    """[column, regression]"""
    merits: Floats
    """[1, (how much it explains, how many hours it has seen) × regression]"""


class Revision(NamedTuple):
    """What the head makes of a forecast. Each is [batch, horizon, ...]."""

    quantiles: Tensor
    """(10, 50, 90%), as changes of z."""
    signals: Tensor
    """The changes of z that the head has weighed: each regression's own forecast, and the given median."""


def columns_of(layers: Layers, features: Tensor, xp: ModuleType = np) -> Tensor:
    """The regressions' inputs, from [batch, hour, feature] of `weather_features`."""
    hidden = dense(layers, "encoder", features[:, :, :UNIVERSAL]).clip(0, np.inf)
    nodes, setting = dense(layers, "nodes", hidden), features[:, :, SETTING]
    products = [nodes[:, :, node : node + 1] * setting for node in range(MODULATED_NODES)]
    return xp.concatenate([nodes, features[:, :, UNIVERSAL:], *products], axis=2)


def rows_of(columns: Tensor, levels: Tensor, xp: ModuleType = np) -> Tensor:
    """[batch, (level, change), (columns..., target)], from those of the first two of the `PAST` hours.

    Air has a memory, so the level's errors last for hours. Its change teaches with fresher evidence.
    """
    both = xp.concatenate([columns[:, :2], levels[:, :2]], axis=2)
    now, earlier = both[:, :1], both[:, 1:]
    return xp.concatenate([now, 1.5 * (now - _KEPT * earlier)], axis=1)


def solve(layers: Layers, sums: Tensor, hours: Tensor, xp: ModuleType = np) -> Fit:
    """From Gram matrices of `rows_of`, [..., regression, row, row], and [..., regression, 1] hours."""
    gram, cross, total = sums[..., :-1, :-1], sums[..., :-1, -1:], sums[..., -1, -1:]
    ridge, prior = xp.exp(layers["ridge"])[..., None], layers["prior"][..., None]
    solved = xp.linalg.solve(gram + ridge * xp.eye(gram.shape[-1]), cross + ridge * prior)
    # The normal equations give the squared error without another product of matrices.
    error = total - (solved * (cross + ridge * (solved - prior))).sum(axis=-2)
    merits = [3 * (0.5 - (error + 1) / (total + 1)).clip(-1, 1), xp.log(hours + 10) / 2 - 3]
    return Fit(solved[..., 0].mT, xp.concatenate(merits, axis=-2).mT)


def revise(
    layers: Layers,
    given: Tensor,
    horizons: Tensor,
    context: Tensor,
    levels: Tensor,
    columns: Tensor,
    fit: Fit,
    xp: ModuleType = np,
) -> Revision:
    """Revise the quantiles `given`, [batch, horizon, 3], at the horizons that `horizons` describe.

    `context` is [batch, 1, feature] of PM2.5. `levels` are the regressions' targets in the `PAST` hours, and
    `columns` their inputs in those and then at the horizons.
    """
    batch, past = given.shape[0], len(PAST)
    fitted, nodes = columns @ fit.coefficients, columns[:, :, : len(layers["nodes_bias"])]
    misses, changes = levels - fitted[:, :past], fitted[:, past:] - fitted[:, :1]
    median = given[:, :, 1:2]
    sides = xp.abs(xp.concatenate([given[:, :, :1], given[:, :, 2:]], axis=2) - median) + _NARROWEST

    known = [context, 2 * misses.reshape(batch, 1, -1), nodes[:, :1], nodes[:, 2:3]]
    at_origin = dense(layers, "origin", xp.concatenate(known, axis=2)) + fit.merits @ layers["merits"]
    ahead = [2 * median, xp.log(sides) + 1, 3 * changes, nodes[:, past:]]
    state = at_origin + dense(layers, "ahead", xp.concatenate(ahead, axis=2)) + horizons @ layers["horizon"]
    hidden = gated(layers, "weather", state, xp)

    # The head gives weights, not amounts, so it carries over to air of any size.
    signals = xp.concatenate([changes, median, sides.sum(axis=2, keepdims=True)], axis=2)
    lasting = xp.concatenate([misses[:, :1], misses[:, 1:].sum(axis=1, keepdims=True) / (past - 1)], axis=2)
    moves = (dense(layers, "follow", hidden) * signals).sum(axis=2, keepdims=True)
    median = median + moves + dense(layers, "keep", hidden) @ lasting.mT
    sides = sides * xp.exp(dense(layers, "widen", hidden).clip(-1.5, 1.5))
    quantiles = xp.concatenate([median - sides[:, :, :1], median, median + sides[:, :, 1:]], axis=2)
    return Revision(quantiles, signals)

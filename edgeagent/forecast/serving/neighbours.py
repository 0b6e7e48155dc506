"""The neighbours' last hours as the inputs of a correction.

Air that a neighbour has and the station lacks is often on its way. So the inputs are how far each neighbour
stands above the station, beyond what is usual between them, and how it has just changed. Each neighbour has
inputs of its own, which lets the learner find the ones upwind, and their mean serves from the first day.
A layer of random nodes sees the means together with the forecast and the calendar.
"""

from typing import NamedTuple

import numpy as np

from edgeagent.forecast.serving.correction import CONTEXT, MODULATIONS, Correction, context_of, correct
from edgeagent.forecast.serving.features import Floats, Situation
from edgeagent.forecast.serving.trace import Tensor
from edgeagent.readings import ALL_HORIZONS
from edgeagent.steps import NEIGHBOURS

HOURS = 4
"""The origin's, and those before it."""
FLOOR = 3.0
"""Added to both sides of a usual ratio, in µg/m³."""

_MAIN, _NODE_COUNT, _POOLED = 3, 24, 7
COLUMNS = _MAIN + CONTEXT + _NODE_COUNT + 2 * (_POOLED + 2 * NEIGHBOURS) + MODULATIONS * (_MAIN + NEIGHBOURS)

_INPUTS_PER_NODE = 4


def _random_nodes() -> Floats:
    """[node, (main inputs..., context...)]. Each sees a few, as effects mostly involve two or three."""
    rng, shape = np.random.RandomState(0), (_NODE_COUNT, _MAIN + CONTEXT)
    nodes = rng.normal(size=shape) * (rng.rand(*shape).argsort(axis=1) < _INPUTS_PER_NODE)
    nodes *= 1.5 / np.linalg.norm(nodes, axis=1, keepdims=True)
    nodes[:, -2] = rng.uniform(-2, 2, _NODE_COUNT)  # the context's constant gives the bias
    return np.asarray(nodes, np.float32)


_NODES = _random_nodes()

_SIZE, _EACH, _MODULATED = 10.0, 0.6, 0.4
"""An hour's neighbours say much, and soon, so these inputs are large beside the ridge."""
_NARROWEST = 0.15
_NEXT_HOUR = np.asarray(0.2 ** np.arange(ALL_HORIZONS), np.float32)
_LATER = np.asarray(0.9 ** np.arange(ALL_HORIZONS) - _NEXT_HOUR, np.float32)
_EVERY_HORIZON = np.ones(ALL_HORIZONS, np.float32)
_DIFFERENCES = np.array([[0, 0, -1, 1], [-1, 0, 1, 0]], np.float32).T
_ALL = np.ones((1, NEIGHBOURS), np.float32)
_ZERO, _ONE = np.array(0, np.float32), np.array(1, np.float32)


class NeighbourView(NamedTuple):
    """The neighbours as one forecast sees them, each in a row that it keeps."""

    ids: tuple[str, ...]
    """Empty text for a row that is free."""
    values: Floats
    """[row, hour]: PM2.5, oldest first, and NaN where there is none."""
    usual: Floats
    """[row, 1]: the usual ratio to the station's own."""

    def heard(self) -> tuple[str, ...]:
        """Those that have a value at the origin."""
        return tuple(id for id, pm25 in zip(self.ids, self.values[:, -1].tolist(), strict=True) if pm25 >= 0)


def with_neighbours(
    points: Tensor,
    packed: Tensor,
    origin: Tensor,
    own: Tensor,
    neighbours: Tensor,
    usual: Tensor,
    weights: Correction,
) -> tuple[Tensor, Tensor]:
    """The results of `correct`.

    `packed` is a `Situation`, `own` is [batch, 1, hour], and the next two are as in a `NeighbourView`.
    """
    situation = Situation.unpack(packed)
    offset, z = situation.offset, situation.changes(points)
    theirs = np.log(((neighbours + FLOOR) / usual - FLOOR).clip(0, 1e4) + offset)
    here = np.log(own + offset)
    latest, before, first = theirs[:, :, -1:], theirs[:, :, -2:-1], theirs[:, :, :1]
    known = np.where(np.isnan(neighbours[:, :, -1:]), _ZERO, _ONE)
    gap, change, earlier = (
        _damped(each) for each in (latest - here[:, :, -1:], latest - before, before - first)
    )
    count = _ALL @ known
    means = [_ALL @ each / count.clip(1, NEIGHBOURS) for each in (gap, change, earlier)]
    own_changes = _damped((here @ _DIFFERENCES).mT)
    main = np.concatenate([*means[:2], own_changes[:, :1]], axis=1)
    small = np.tanh(5 * main[:, :2]) / 4
    pooled = [main, means[2], own_changes[:, 1:], small]

    per_width = _SIZE / (z[:, 2:] - z[:, :1] + _NARROWEST)
    linear = np.concatenate([*pooled, _EACH * gap, _EACH * change], axis=1) * per_width
    modulated = _MODULATED * np.concatenate([main, _EACH * gap], axis=1) * per_width * (_NEXT_HOUR + _LATER)
    context, modulations = context_of(z, situation, origin)
    main = np.concatenate([4 * main * _EVERY_HORIZON, context], axis=1).clip(-4, 4)
    products = [modulated * modulation for modulation in modulations]
    columns = [main, np.tanh(_NODES @ main), linear * _NEXT_HOUR, linear * _LATER, *products]
    reach = np.minimum(count, 1) * _EVERY_HORIZON
    return correct(z, z, situation, np.concatenate(columns, axis=1), reach, weights)


def _damped(differences: Tensor) -> Tensor:
    """0 where unknown. A neighbour's own bonfire counts for little more than a plume."""
    return 0.6 * np.tanh(np.where(np.isnan(differences), _ZERO, differences) / 0.6)

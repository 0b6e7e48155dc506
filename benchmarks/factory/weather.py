"""Train the half that revises a forecast by the weather, through the solves of its regressions."""

from collections.abc import Callable, Iterator

import numpy as np
import torch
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
from benchmarks.factory.lives import BLOCKS, ORIGINS, Life
from edgeagent.forecast.serving.factory_weather import (
    MODULATED_NODES,
    REGRESSIONS,
    Fit,
    columns_of,
    revise,
    rows_of,
    solve,
)
from edgeagent.forecast.serving.features import PAST
from edgeagent.forecast.serving.weather_features import FEATURES, SETTING, UNIVERSAL

_ENCODER, _NODES, _WIDTH, _GATES = 48, 12, 80, 80
_POOL_LIVES, _POOL_STEPS, _BATCH_LIVES, _BATCH_ORIGINS = 240, 120, 12, 3
_RATE, _DECAY = 0.003, 0.08
_OWN_RATES = {"ridge": 0.02, "prior": 0.0012}


def untrained(example: Life, rng: Generator) -> Parameters:
    """Small random weights, which leave a forecast nearly as it is."""
    hidden = _WIDTH + _GATES
    arrays = new_layers(
        rng,
        encoder=(UNIVERSAL, _ENCODER, 1),
        nodes=(_ENCODER, _NODES, 1),
        origin=(example.context.shape[-1] + len(PAST) * REGRESSIONS + 2 * _NODES, _WIDTH, 0.7),
        ahead=(3 + REGRESSIONS + _NODES, _WIDTH, 0.7),
        weather_gate=(_WIDTH, _GATES, 1),
        weather_value=(_WIDTH, _GATES, 1),
        follow=(hidden, REGRESSIONS + 2, 0.03),
        keep=(hidden, 2 * REGRESSIONS, 0.03),
        widen=(hidden, 2, 0.03),
    )
    arrays["merits"] = rng.normal(0, 0.15, (2 * REGRESSIONS, _WIDTH))
    arrays["horizon"] = rng.normal(0, 0.5, (example.horizons.shape[-1], _WIDTH))
    columns = _NODES + FEATURES - UNIVERSAL + MODULATED_NODES * (SETTING.stop - SETTING.start)
    arrays["ridge"], arrays["prior"] = np.full((REGRESSIONS, columns), 5.0), np.zeros((REGRESSIONS, columns))
    arrays["ridge"][:, _NODES + FEATURES - UNIVERSAL - 1] = 0  # the constant
    arrays["prior"][:, :_NODES] = 0.02
    return parameters(arrays)


def train(layers: Parameters, draw: Callable[[], Life], steps: int, rng: Generator) -> Iterator[int]:
    """Train `layers` on the lives that `draw` gives. Yields at each step."""

    def losses() -> Iterator[torch.Tensor]:
        while pool := pooled(draw, _POOL_LIVES):
            for _ in range(_POOL_STEPS):
                lives = rng.choice(_POOL_LIVES, _BATCH_LIVES, replace=False)
                batch = Life._make(part[lives] for part in pool)
                origins = rng.choice(ORIGINS, _BATCH_ORIGINS, replace=False).tolist()
                yield pinball(*revised(layers, batch, origins))

    yield from descend(layers, losses(), steps, optimizers(layers, _RATE, _DECAY, _OWN_RATES))


def revised(layers: Parameters, lives: Life, origins: list[int]) -> tuple[torch.Tensor, ...]:
    """The quantiles from some origins of each block, with their outcomes and weights."""
    chosen = (part[:, :, origins].flatten(0, 2) for part in lives[Life._fields.index("features") :])
    features, context, levels, given, outcomes, weights = chosen
    fit = Fit._make(
        part.flatten(0, 1).repeat_interleave(len(origins), dim=0) for part in _fits(layers, lives)
    )
    horizons = lives.horizons.repeat_interleave(BLOCKS * len(origins), dim=0)
    columns = columns_of(layers, features, torch)
    return revise(layers, given, horizons, context, levels, columns, fit, torch).quantiles, outcomes, weights


def _fits(layers: Parameters, lives: Life) -> tuple[torch.Tensor, torch.Tensor]:
    """The parts of a `Fit`, by life and block."""
    columns = columns_of(layers, lives.row_features.flatten(0, 2), torch)
    rows = rows_of(columns, lives.row_levels.flatten(0, 2), torch).unflatten(0, lives.row_hours.shape)
    rows = (rows * lives.row_hours.sqrt()[..., None, None]).transpose(2, 3)
    sums = torch.einsum("lmbe,lekij->lbmkij", lives.memories, rows.mT @ rows).flatten(2, 3)
    hours = torch.einsum("lmbe,ler->lbm", lives.memories, lives.row_hours).repeat_interleave(2, dim=2)
    coefficients, merits = solve(layers, sums, hours[..., None], torch)
    return coefficients, torch.detach(merits)

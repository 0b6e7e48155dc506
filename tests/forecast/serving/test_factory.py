import numpy as np
import pytest

from benchmarks.factory.training import (
    descend,
    gradients,
    pool_of,
    second_day_gradients,
    untrained,
    with_second_day,
)
from benchmarks.factory.variants import STEPS, variant
from edgeagent.forecast.serving.factory import DAYS, PATH, factory_hidden, factory_quantiles, shipped_weights
from tests.feeds import air

LEVELS = np.repeat([0.1, 0.5, 0.9], 24)


def loss(weights, rows, day=0):
    hidden = factory_hidden(weights, rows.features, rows.precedents)
    quantiles = factory_quantiles(weights, hidden, DAYS[day]).reshape(-1, 72)
    miss = np.exp(np.tile(rows.targets, 3)) - np.exp(quantiles)
    return (np.maximum(LEVELS * miss, (LEVELS - 1) * miss) * np.tile(rows.weights, 3)).sum(axis=1).mean()


def some_rows(rng, day=0):
    city = np.array([values["pm25"] for _, values in air(STEPS + 100)])
    return pool_of(lambda: variant([city], rng), 8, rng, day)


def test_the_shipped_model_is_small_and_is_what_training_makes():
    assert PATH.stat().st_size < 200_000
    shapes = {
        name: array.shape for name, array in with_second_day(untrained(np.random.default_rng(0))).items()
    }
    assert {name: array.shape for name, array in shipped_weights().items()} == shapes


@pytest.mark.parametrize(("day", "gradients"), [(0, gradients), (1, second_day_gradients)])
def test_the_gradient_is_that_of_the_pinball_loss_in_micrograms(day, gradients):
    rng = np.random.default_rng(0)
    rows, weights = (
        some_rows(rng, day),
        {name: w.astype(float) for name, w in with_second_day(untrained(rng)).items()},
    )
    for name, gradient in gradients(weights, rows).items():
        step = 1e-6 * gradient / np.linalg.norm(gradient)
        rise = loss(weights | {name: weights[name] + step}, rows, day) - loss(weights, rows, day)
        assert rise == pytest.approx((gradient * step).sum(), rel=0.02)


def test_training_is_seeded_and_lowers_the_loss():
    losses = []
    for steps in (0, 60, 60):
        rng = np.random.default_rng(1)
        rows, weights = some_rows(rng), untrained(rng)
        assert len(list(descend(weights, gradients, lambda rows=rows: rows, steps, rng))) == steps
        losses.append(loss(weights, rows))
    assert 0.9 * losses[0] > losses[1] == losses[2]

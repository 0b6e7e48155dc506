import numpy as np
import pytest

from edgeagent.models import BLS, DropoutBABLS
from edgeagent.models.dropout import d_step_length
from tests.models.problems import batch_ridge, relative_error, smooth_problem

X, Y = smooth_problem(rows=300)
T = 1 / 0.9
SIZE = {"feature_groups": 6, "group_size": 3, "enhancement_nodes": 30, "normalize": False, "ridge": 0.5}


def objective(a, w):
    energy = np.sum((a @ w) ** 2) + T
    return np.log(energy) + Y @ Y / energy + 0.5 * w @ w + np.sum((Y - a @ w) ** 2)


@pytest.mark.parametrize(("mu", "expected"), [(1, 5.048539363), (0.1, 5.217149001)])
def test_d_step_reference_values(mu, expected):
    (rho,) = d_step_length(np.array([5.0]), np.array([30.0]), T, mu)
    assert rho == pytest.approx(expected, abs=1e-9)
    assert 2 * rho * (rho**2 + T - 30) / (rho**2 + T) ** 2 + mu * (rho - 5) == pytest.approx(0, abs=1e-12)


def test_d_step_finds_the_global_minimum():
    rng = np.random.default_rng(0)
    length, energy = 10 ** rng.uniform(-2, 1.3, 100), 10 ** rng.uniform(-2, 3, 100)
    for mu in (0.01, 1, 10):
        rho = np.vstack([d_step_length(length, energy, T, mu), np.linspace(np.zeros(100), 40, 2000)])
        values = np.log(rho**2 + T) + energy / (rho**2 + T) + mu / 2 * (rho - length) ** 2
        assert (values[0] <= values[1:].min(axis=0) + 1e-12).all()


@pytest.mark.parametrize("mu", [0.1, 1, 10])
def test_the_solver_takes_the_papers_steps(mu):
    model = DropoutBABLS(penalty=mu, tolerance=1e-3, **SIZE).fit(X, Y)
    a, d, c = model.columns(X), Y, 0
    for _ in range(model.n_iter_):
        w = np.linalg.solve(np.eye(a.shape[1]) + (2 + mu) * a.T @ a, a.T @ (2 * Y + mu * d + c))
        e = a @ w - c / mu
        length = np.linalg.norm(e, keepdims=True)
        d = e * d_step_length(length, np.array([Y @ Y]), T, mu) / length
        c = c + mu * (d - a @ w)
    assert relative_error(model.weights_[:, 0], w) < 1e-10


@pytest.mark.parametrize("mu", [0.1, 1, 10])
def test_the_solution_is_stationary_and_all_but_ridge(mu):
    model = DropoutBABLS(penalty=mu, **SIZE).fit(X, Y)
    a, w = model.columns(X), model.weights_[:, 0]
    energy = np.sum((a @ w) ** 2) + T
    kappa = (energy - Y @ Y) / energy**2
    ridge = batch_ridge(a, Y, 0.5)[:, 0]
    assert model.converged_
    assert relative_error((1 + kappa) * a.T @ a @ w + 0.5 * w, a.T @ Y) < 1e-6
    assert objective(a, w) < objective(a, ridge)
    assert relative_error(a @ w, a @ ridge) < 0.01


@pytest.mark.parametrize(
    ("settings", "converged"), [({"solver": "ridge"}, True), ({"max_iterations": 2}, False)]
)
def test_the_fast_path_and_the_fallback_are_ridge_on_the_kept_nodes(settings, converged):
    model = DropoutBABLS(**settings, **SIZE).fit(X, Y)
    assert model.converged_ is converged
    assert relative_error(model.weights_, batch_ridge(model.columns(X), Y, 0.5)) < 1e-9


def test_targets_are_solved_independently():
    together = DropoutBABLS(**SIZE).fit(X, np.column_stack([Y, 0 * Y, 0.2 * Y**2]))
    assert together.converged_
    assert not together.weights_[:, 1].any()
    for column, y in ((0, Y), (2, 0.2 * Y**2)):
        assert (
            relative_error(together.predict(X)[:, column], DropoutBABLS(**SIZE).fit(X, y).predict(X)) < 1e-6
        )


def kept_columns(**settings):
    full = BLS(**SIZE, seed=settings.get("seed", 0)).fit(X, Y).columns(X[:5])
    thin = DropoutBABLS(solver="ridge", **SIZE, **settings).fit(X, Y).columns(X[:5])
    same = np.isclose(full[:, :, None], thin[:, None, :], rtol=0, atol=1e-12).all(axis=0)
    assert same.any(axis=0).all(), "a kept column is a column of the full BLS, unscaled"
    return same.any(axis=1)


def test_the_mask_takes_whole_groups_and_single_enhancement_nodes():
    masks = np.array([kept_columns(drop=0.3, seed=seed) for seed in range(60)])
    groups = masks[:, :18].reshape(-1, 6, 3)
    assert (groups == groups[:, :, :1]).all()
    assert groups.mean() == pytest.approx(0.7, abs=0.07)
    assert masks[:, 18:].mean() == pytest.approx(0.7, abs=0.04)


def test_the_extremes_of_drop():
    assert kept_columns(drop=0).all()
    mask = kept_columns(drop=1 - 1e-12)
    assert (mask[:18].sum(), mask[18:].sum()) == (3, 1)


def test_identity_features_are_never_dropped():
    model = DropoutBABLS(feature_groups=None, drop=0.99, normalize=False).fit(X, Y)
    np.testing.assert_array_equal(model.columns(X)[:, :5], np.column_stack([X, np.ones(len(X))]))

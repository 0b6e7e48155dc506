import numpy as np
import pytest

from edgeagent.models import BLS
from edgeagent.models.gram import Gram
from tests.models.problems import batch_ridge, relative_error, smooth_problem


@pytest.mark.parametrize("activation", ["tanh", "sigmoid"])
@pytest.mark.parametrize(("groups", "columns"), [(4, 89), (None, 66)])
def test_the_network_is_the_ridge_read_out_of_the_nodes(activation, groups, columns):
    x, y = smooth_problem(targets=2)
    model = BLS(feature_groups=groups, activation=activation, normalize=False).fit(x, y)
    a, w = model.columns(x), model.weights_
    assert a.shape == (200, columns)
    np.testing.assert_allclose(a.T @ a @ w + 0.01 * w, a.T @ y, atol=1e-9)
    assert 0.01 * (w**2).sum() <= (y**2).sum()
    np.testing.assert_allclose(model.predict(x), a @ w, atol=1e-12)


def test_nodes_follow_the_published_layout():
    x, y = smooth_problem()
    rng = np.random.default_rng(5)
    wh, bh = rng.uniform(-1, 1, (6, 5)) / np.sqrt(6), rng.uniform(-1, 1, 5)
    z = x @ rng.uniform(-1, 1, (4, 6)) / np.sqrt(4) + rng.uniform(-1, 1, 6)
    model = BLS(feature_groups=2, group_size=3, enhancement_nodes=5, normalize=False, seed=5).fit(x, y)
    np.testing.assert_allclose(model.columns(x), np.hstack([z, np.tanh(z @ wh + bh)]), atol=1e-12)


def test_identity_features_without_enhancement_are_linear_ridge():
    x, y = smooth_problem()
    model = BLS(feature_groups=None, enhancement_nodes=0, ridge=5, normalize=False).fit(x, y)
    found = np.vstack([model.network_.direct, model.network_.offset])
    assert relative_error(found, batch_ridge(np.column_stack([x, np.ones(200)]), y, 5)) < 1e-10


def test_enhancement_nodes_fit_what_no_line_can():
    x = np.random.default_rng(0).uniform(-1, 1, (400, 2))
    y = x[:, 0] * x[:, 1]
    assert BLS(enhancement_scale=4).fit(x[:300], y[:300]).score(x[300:], y[300:]) > 0.95


def test_gram_sums_stay_symmetric_through_fading_removal_and_widening():
    x, y = smooth_problem(targets=2)
    sums = Gram.of(x[:100, :3], y[:100])
    sums.fade(0.5)
    sums.widen(1)
    sums.add(x[100:], y[100:], np.full(100, 3.0))
    sums.add(x[150:], y[150:], -3.0)
    x[:100, 3] = 0
    np.testing.assert_allclose(sums.gram, sums.gram.T, rtol=1e-13)
    assert (
        relative_error(sums.solve(0.1), batch_ridge(x, y, 0.1, np.repeat([0.5, 3, 0], [100, 50, 50]))) < 1e-10
    )

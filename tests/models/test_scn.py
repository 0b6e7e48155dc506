import numpy as np
import pytest

from edgeagent.models import SCN
from edgeagent.models.incremental_qr import IncrementalQR
from tests.models.problems import batch_ridge, relative_error, smooth_problem

RAW = {"candidates": 40, "tolerance": 0, "normalize": False}


def columns_of(model, x):
    nodes = (1 + np.tanh(x @ model.network_.hidden + model.network_.bias)) / 2
    return np.column_stack([x, np.ones(len(x)), nodes]) if model.direct_link else nodes


@pytest.mark.parametrize("targets", [1, 5])
@pytest.mark.parametrize("settings", [{}, {"direct_link": True}, {"direct_link": True, "ridge": 0.1}])
def test_every_node_shrinks_the_loss_as_the_inequality_promises(targets, settings):
    model = SCN(max_nodes=20, validation=0, **RAW, **settings).fit(*smooth_problem(targets=targets))
    r, losses = model.contractions_, model.loss_curve_
    assert len(r) == model.n_nodes_ == 20
    assert (losses[1:] <= (r + (1 - r) / np.arange(2, 22)) * losses[:-1]).all()
    assert model.stop_reason_ == "max_nodes"


@pytest.mark.parametrize("validation", [0, 0.2])
@pytest.mark.parametrize("ridge", [0, 0.01, 50])
@pytest.mark.parametrize("direct_link", [False, True])
def test_the_read_out_is_the_batch_fit_on_all_rows(direct_link, ridge, validation):
    x, y = smooth_problem(targets=3)
    weights = np.linspace(0.5, 2, len(x))
    model = SCN(max_nodes=15, direct_link=direct_link, ridge=ridge, validation=validation, **RAW)
    h = columns_of(model.fit(x, y, weights), x)
    assert relative_error(model.predict(x), h @ batch_ridge(h, y, ridge, weights)) < 1e-8
    if not ridge:
        assert np.abs((h.T * weights) @ (y - model.predict(x))).max() < 1e-8


def test_the_validation_curve_is_each_prefix_on_rows_it_never_saw():
    x, y = smooth_problem()
    settings = {"max_nodes": 12, "direct_link": True, "ridge": 0.001, **RAW}
    h = columns_of(SCN(validation=0, **settings).fit(x[:160], y[:160]), x)
    errors = [h[160:, :n] @ batch_ridge(h[:160, :n], y[:160], 0.001)[:, 0] - y[160:] for n in range(5, 18)]
    model = SCN(validation=0.2, **settings).fit(x, y)
    np.testing.assert_allclose(model.validation_curve_, np.mean(np.square(errors), axis=1), rtol=1e-7)
    assert model.n_nodes_ == model.validation_curve_.argmin() == len(model.network_.bias)


def test_nodes_that_only_harm_validation_are_not_kept():
    x = np.random.default_rng(0).uniform(-1, 1, (500, 1))
    y = x[:, 0] + (x[:, 0] ** 2 - 1 / 3) * np.repeat([1, -1], [400, 100])
    model = SCN(direct_link=True, patience=3, **RAW).fit(x, y)
    assert (model.n_nodes_, model.stop_reason_, len(model.contractions_)) == (0, "patience", 3)
    assert model.predict([[0.5]]) == pytest.approx(0.5, abs=0.05)


def test_growth_stops_at_the_tolerance():
    x, y = smooth_problem()
    model = SCN(tolerance=0.05, validation=0, normalize=False).fit(x, y)
    assert model.stop_reason_ == "tolerance"
    assert np.sqrt(np.mean((model.predict(x) - y) ** 2)) <= 0.05 < np.sqrt(model.loss_curve_[-2])


def test_flat_nodes_are_never_admitted():
    x, y = smooth_problem()
    assert SCN(scales=(1e-4,)).fit(x, y).stop_reason_ == "no_candidate"
    model = SCN(scales=(1e-4, 20), max_nodes=30, validation=0, **RAW).fit(x, y)
    assert columns_of(model, x).std(axis=0).min() >= 1e-3


def test_a_direct_link_takes_collinear_inputs():
    x, y = smooth_problem()
    x = np.column_stack([x, x[:, 0], np.zeros(len(x))])
    assert SCN(max_nodes=10, direct_link=True, **RAW).fit(x, y).score(x, y) > 0.9


def test_a_column_in_the_span_is_refused():
    x, y = smooth_problem(targets=1)
    fit = IncrementalQR(x[:, :1], y, ridge=0, capacity=3, held_out=0)
    assert fit.add(x[:, 1])
    assert not fit.add(x[:, 0] - 2 * x[:, 1])
    assert relative_error(fit.weights(), batch_ridge(x[:, :2], y, 0)) < 1e-10

import pickle

import numpy as np
import pytest

from edgeagent.models import BLS, FFOBLS, OBLS, SWOBLS
from edgeagent.models.comparison import FOSELM, OSELM, GrevilleOBLS, InverseFFOBLS, InverseOBLS, InverseSWOBLS
from tests.models.problems import batch_ridge, relative_error, smooth_problem, stream

X, Y = smooth_problem(rows=800, targets=2)
SMALL = {"enhancement_nodes": 22, "normalize": False}
BLOCK_AGES = np.concatenate([np.full(100, 140), np.arange(139, -1, -1).repeat(5)])


def assert_is_ridge(model, weights=None, ridge=0.01):
    assert relative_error(model.weights_, batch_ridge(model.columns(X), Y, ridge, weights)) < 1e-8


@pytest.mark.parametrize("block", [1, 5, 333])
@pytest.mark.parametrize("kind", [OBLS, InverseOBLS, GrevilleOBLS])
def test_obls_is_batch_bls_whatever_the_block(kind, block):
    model = stream(kind(**SMALL), X, Y, first=100, block=block)
    assert_is_ridge(model)
    assert relative_error(model.weights_, BLS(**SMALL).fit(X, Y).weights_) < 1e-8


@pytest.mark.parametrize(("first", "block"), [(20, 5), (400, 7), (100, 333), (790, 1)])
@pytest.mark.parametrize("kind", [SWOBLS, InverseSWOBLS])
def test_a_window_is_ridge_on_its_last_rows(kind, first, block):
    model = stream(kind(window=130, **SMALL), X, Y, first=first, block=block)
    assert_is_ridge(model, np.arange(800) >= 670)


def test_the_extreme_learning_machines_are_ridge_on_sigmoid_nodes():
    assert_is_ridge(stream(OSELM(normalize=False), X, Y, first=100, block=5))
    model = stream(FOSELM(window=130, normalize=False), X, Y, first=100, block=5)
    assert_is_ridge(model, np.arange(800) >= 670)
    assert model.columns(X).shape == (800, 30)
    assert 0 < model.columns(X).min() < model.columns(X).max() < 1


@pytest.mark.parametrize("block", [1, 5, 333])
def test_forgetting_by_row_is_weighted_ridge_whatever_the_block(block):
    model = stream(FFOBLS(forgetting=0.995, **SMALL), X, Y, first=100, block=block)
    weights = 0.995 ** np.arange(799, -1, -1)
    assert_is_ridge(model, weights)
    assert 0.01 * (model.weights_**2).sum() <= (weights @ Y**2).sum()


def test_the_ridge_fades_only_in_the_inverse_form():
    gram = stream(FFOBLS(forgetting=0.986, per_block=True, **SMALL), X, Y, first=100, block=5)
    inverse = stream(InverseFFOBLS(forgetting=0.986, **SMALL), X, Y, first=100, block=5)
    assert_is_ridge(gram, 0.986**BLOCK_AGES)
    assert_is_ridge(inverse, 0.986**BLOCK_AGES, ridge=0.01 * 0.986**140)


@pytest.mark.parametrize(
    ("kind", "memory"),
    [
        (FFOBLS, {"forgetting": 1}),
        (InverseFFOBLS, {"forgetting": 1}),
        (SWOBLS, {"window": 800}),
        (InverseSWOBLS, {"window": 800}),
    ],
)
def test_a_full_memory_is_obls(kind, memory):
    assert_is_ridge(stream(kind(**memory, **SMALL), X, Y, first=100, block=5))


@pytest.mark.parametrize("kind", [OBLS, InverseOBLS, GrevilleOBLS])
def test_predictions_agree_at_the_papers_tiny_ridge(kind):
    model = stream(kind(ridge=2**-20, activation="sigmoid", **SMALL), X, Y, first=100, block=5)
    columns = model.columns(X)
    assert relative_error(model.predict(X), columns @ batch_ridge(columns, Y, 2**-20)) < 1e-6


@pytest.mark.parametrize("spoiled", ["x", "y"])
def test_an_outlier_leaves_no_trace_once_out_of_the_window(spoiled):
    rows = {"x": X.copy(), "y": Y.copy()}
    rows[spoiled][660] *= 1e6
    model = stream(SWOBLS(window=130, **SMALL), **rows, first=100, block=5)
    assert_is_ridge(model, np.arange(800) >= 670)


def test_a_stuck_input_cannot_blow_up_the_gram_form():
    model = FFOBLS(forgetting=0.96, **SMALL).fit(X, Y)
    for _ in range(1000):
        model.partial_fit(X[:1], Y[:1])
    assert 0.01 * (model.weights_**2).sum() <= (Y[0] ** 2).sum() / (1 - 0.96)
    assert np.abs(model.predict(X) - Y).max() < 1


def test_a_block_that_cannot_be_solved_is_reported_and_undone():
    model = OBLS(feature_groups=None, enhancement_nodes=0, normalize=False).fit(X, Y)
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match="cannot learn these rows"):
        model.partial_fit(np.full((1, 4), 2.0**100), Y[:1])
    assert pickle.dumps(model) == before


def test_the_first_block_fixes_the_scaling_and_the_targets():
    model = OBLS().fit(X[:100], Y[:100])
    before = model.columns(X)
    np.testing.assert_array_equal(model.partial_fit(X * 5, Y).columns(X), before)
    with pytest.raises(ValueError, match="y has 1 columns, but the model takes 2"):
        model.partial_fit(X, Y[:, 0])


@pytest.mark.parametrize("kind", [OBLS, FFOBLS, lambda **small: SWOBLS(window=50, **small)])
def test_state_stops_growing(kind):
    sizes = [len(pickle.dumps(stream(kind(**SMALL), X[:n], Y[:n], first=10, block=5))) for n in (100, 800)]
    assert sizes[1] <= 1.01 * sizes[0]

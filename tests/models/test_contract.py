"""What every estimator promises."""

import pickle
import subprocess
import sys
from copy import deepcopy

import numpy as np
import pytest

from edgeagent.models import BLS, FFOBLS, OBLS, SCN, SWOBLS, BayesianNetwork, DropoutBABLS, NotFittedError
from edgeagent.models import comparison as other
from tests.models.problems import smooth_problem

REGRESSORS = {
    "bls": BLS(),
    "bls-identity": BLS(feature_groups=None, activation="sigmoid", enhancement_scale=6),
    "obls": OBLS(),
    "ff-obls": FFOBLS(),
    "sw-obls": SWOBLS(window=150),
    "scn": SCN(max_nodes=15, candidates=30),
    "scn-linked": SCN(max_nodes=10, candidates=30, direct_link=True, ridge=0.001, validation=0),
    "dropout": DropoutBABLS(ridge=0.001),
    "dropout-fast": DropoutBABLS(ridge=0.001, solver="ridge"),
    **{name: getattr(other, name)() for name in other.__all__},
}
ESTIMATORS = {
    **REGRESSORS,
    "bayesian": BayesianNetwork(
        states=dict.fromkeys("abcdy", 2), parents={"y": ["a", "b"]}, target="y", threshold=4
    ),
}
ONLINE = {name: model for name, model in ESTIMATORS.items() if hasattr(model, "partial_fit")}


def fixture_over(models):
    @pytest.fixture(params=models)
    def fresh(request):
        return deepcopy(models[request.param])

    return fresh


model, regressor, online = fixture_over(ESTIMATORS), fixture_over(REGRESSORS), fixture_over(ONLINE)


def problem_for(model):
    x, y = smooth_problem()
    if isinstance(model, BayesianNetwork):
        return x.round(), x[:, :2].round().max(axis=1)
    return x, y


def spoiled(array, value):
    array = array.astype(object if isinstance(value, str) else type(value))
    array.flat[3] = value
    return array


BAD_CALLS = {
    "nan input": (lambda x, y: (spoiled(x, np.nan), y), r"X\[0, 3\] is nan"),
    "infinite target": (lambda x, y: (x, spoiled(y, np.inf)), "is inf"),
    "overflowing input": (lambda x, y: (spoiled(x, 1e200), y), "finite and within"),
    "text": (lambda x, y: (spoiled(x, "high"), y), "X must be an array of real numbers"),
    "complex": (lambda x, y: (spoiled(x, 1j), y), "X must be an array of real numbers"),
    "ragged": (lambda x, y: ([[1, 0], [1]], y[:2]), "X must be an array of real numbers"),
    "flat input": (lambda x, y: (x[:, 0], y), r"X must have the shape \[rows, columns\]"),
    "no columns": (lambda x, y: (x[:, :0], y), "X has (no|0) columns"),
    "short target": (lambda x, y: (x, y[1:]), "199"),
    "deep target": (lambda x, y: (x, y[:, None, None]), "y must have the shape"),
    "no target": (lambda x, y: (x, None), r"^y"),
    "negative weight": (lambda x, y: (x, y, -np.ones(len(y))), "must not be negative"),
    "short weights": (lambda x, y: (x, y, [1.0]), "sample_weight must have the shape"),
}


def test_it_learns(model):
    x, y = problem_for(model)
    assert model.fit(x[:150], y[:150]) is model
    assert model.predict(x[150:]).shape == (50,)
    assert model.score(x[150:], y[150:]) > 0.7


def test_predicting_needs_a_fit(model):
    with pytest.raises(NotFittedError, match="call fit first"):
        model.predict(np.zeros((1, 4)))


def test_settings_rebuild_an_equal_model(model):
    x, y = problem_for(model)
    twin = type(model)(**model.fit(x, y).get_params())
    np.testing.assert_array_equal(twin.fit(x, y).predict(x), model.predict(x))
    with pytest.raises(ValueError, match="no setting 'sead'"):
        model.set_params(sead=1)


def test_a_second_fit_forgets_the_first(model):
    x, y = problem_for(model)
    expected = deepcopy(model).fit(x, y).predict(x)
    np.testing.assert_array_equal(model.fit(x[:50], 1 - y[:50]).fit(x, y).predict(x), expected)


def test_predicting_changes_nothing_and_treats_rows_alone(model):
    x, y = problem_for(model)
    before = pickle.dumps(model.fit(x, y))
    np.testing.assert_allclose(model.predict(x[7:8]), model.predict(x)[7:8], atol=1e-9)
    assert model.predict(x[:0]).shape == (0,)
    assert pickle.dumps(model) == before


def test_the_callers_arrays_are_neither_changed_nor_kept(model):
    x, y = problem_for(model)
    given = x.copy(), y.copy()
    before = pickle.dumps(model.fit(*given))
    for array, original in zip(given, (x, y), strict=True):
        np.testing.assert_array_equal(array, original)
        array[:] = 9
    assert pickle.dumps(model) == before


def test_bad_input_is_named_and_changes_nothing(model):
    x, y = problem_for(model)
    before = pickle.dumps(model.fit(x, y))
    for learn in filter(None, [model.fit, getattr(model, "partial_fit", None)]):
        for spoil, message in BAD_CALLS.values():
            with pytest.raises(ValueError, match=message):
                learn(*spoil(x, y))
            assert pickle.dumps(model) == before
    for bad in (x[:, :3], x[0], spoiled(x, np.nan)):
        with pytest.raises(ValueError, match=r"^X"):
            model.predict(bad)


def test_a_weight_of_two_is_a_repeated_row(model):
    if {"window", "forgetting"} & model.get_params().keys():
        model.set_params(**{"window": 999} if hasattr(model, "window") else {"forgetting": 1})
    if isinstance(model, SCN):
        model.set_params(validation=0)
    x, y = problem_for(model)
    weights = np.arange(len(y)) % 3
    repeated = deepcopy(model).fit(x.repeat(weights, axis=0), y.repeat(weights))
    np.testing.assert_allclose(model.fit(x, y, weights).predict(x), repeated.predict(x), atol=1e-6)


def test_a_stream_survives_a_save(online):
    x, y = problem_for(online)
    restored = pickle.loads(pickle.dumps(online.partial_fit(x[:100], y[:100])))
    before = online.predict(x)
    for model in (online, restored):
        model.partial_fit(x[100:], y[100:][::-1])
    np.testing.assert_allclose(restored.predict(x), online.predict(x), atol=1e-9)
    with pytest.raises(ValueError, match="X has 3 columns, but the model takes 4"):
        online.partial_fit(x[:, :3], y)
    assert isinstance(online, BayesianNetwork) or np.abs(online.predict(x) - before).max() > 0.01


def test_many_targets_in_their_own_units(regressor):
    x, y = smooth_problem(targets=3)
    x, y = x * [1, 10, 1e3, 1e-3] + 50, y * [1, 100, 1e4] - 7
    assert regressor.fit(x, y).predict(x).shape == (200, 3)
    assert regressor.score(x, y) > 0.7
    np.testing.assert_array_equal(regressor.network_.predict(x), regressor.predict(x))
    assert regressor.fit(x, y[:, :1]).predict(x).shape == (200, 1)


def test_units_do_not_matter(regressor):
    x, y = smooth_problem()
    expected = regressor.fit(x, y).predict(x)
    found = regressor.fit(x * 40 - 3, y * 1000 + 5).predict(x * 40 - 3)
    np.testing.assert_allclose((found - 5) / 1000, expected, atol=1e-6)


def test_the_seed_matters(regressor):
    x, y = smooth_problem()
    first = regressor.fit(x, y).predict(x)
    assert np.abs(regressor.set_params(seed=1).fit(x, y).predict(x) - first).max() > 1e-6


def test_constant_columns_and_single_rows_are_fine(regressor):
    x, y = smooth_problem()
    x = np.column_stack([x, np.full(len(x), 7)])
    assert regressor.fit(x, y).score(x, y) > 0.7
    np.testing.assert_allclose(regressor.fit(x, np.full(len(x), 3.0)).predict(x), 3)
    np.testing.assert_allclose(regressor.fit([[1, 2]], [5]).predict([[1, 2]]), 5)


def test_nothing_to_learn_from_is_refused(regressor):
    with pytest.raises(ValueError, match="X has no rows"):
        regressor.fit(np.zeros((0, 2)), [])
    with pytest.raises(ValueError, match="zero for every row"):
        regressor.fit([[1]], [1], [0])
    with pytest.raises(NotFittedError):
        regressor.predict([[1]])


@pytest.mark.parametrize(
    ("kind", "setting", "value"),
    [
        (BLS, "ridge", 0), (BLS, "ridge", np.nan), (BLS, "ridge", "1"), (BLS, "group_size", 2.5),
        (BLS, "feature_groups", 0), (BLS, "activation", "relu"), (BLS, "seed", -1),
        (FFOBLS, "forgetting", 0), (FFOBLS, "forgetting", 1.1), (SWOBLS, "window", 0),
        (SCN, "scales", ()), (SCN, "scales", (0, 1)), (SCN, "validation", 1), (SCN, "ridge", -1),
        (DropoutBABLS, "drop", 1), (DropoutBABLS, "solver", "admm"), (DropoutBABLS, "penalty", 0),
        (other.OSELM, "nodes", 0), (other.FOSELM, "window", 0), (other.InverseFFOBLS, "forgetting", 2),
    ],
)  # fmt: skip
def test_a_bad_setting_is_named(kind, setting, value):
    with pytest.raises(ValueError, match=f"^{setting} must be"):
        kind(**{setting: value}).fit(*smooth_problem())


def test_scikit_learn_can_tune_it(model):
    selection = pytest.importorskip("sklearn.model_selection")
    search = selection.GridSearchCV(model, {"seed": [0, 1]}, cv=2, error_score="raise")
    assert search.fit(*problem_for(model)).best_score_ > 0.6


def test_importing_the_models_loads_only_numpy():
    code = "import numpy.random, sys; m = {*sys.modules}; import edgeagent.models; print(*{*sys.modules} - m)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "edgeagent.models.comparison" not in loaded
    assert {name.split(".")[0] for name in loaded} - sys.stdlib_module_names <= {"edgeagent", "numpy"}

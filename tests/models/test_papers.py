"""The papers' experiments: their data, and their reference results."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from benchmarks.papers import data
from benchmarks.papers.dyspnoea import EXACT_PRIOR, table
from edgeagent.models import (
    BLS,
    FFOBLS,
    OBLS,
    SCN,
    SWOBLS,
    DropoutBABLS,
    fwpl,
    kl_divergence,
    mle,
    qmap,
    vwpl,
)
from edgeagent.models.comparison import FOSELM, OSELM, InverseFFOBLS

TINY_RIDGE = {"ridge": 2**-20, "normalize": False}
NODES = {"feature_groups": 8, "group_size": 4, "enhancement_nodes": 32, "activation": "sigmoid", **TINY_RIDGE}


def rmse(model, x, y):
    return np.sqrt(np.mean((model.predict(x) - y) ** 2))


def drift_error(model):
    x, y = data.drifting_system(0)
    model.fit(x[:300], y[:300])
    errors = []
    for block in zip(np.split(x[300:], 540), np.split(y[300:], 540), strict=True):
        errors.append(rmse(model, *block))
        model.partial_fit(*block)
    return np.sqrt(np.mean(np.square(errors)))


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (OBLS(**NODES), 0.0371),
        (OSELM(**TINY_RIDGE), 0.0372),
        (FOSELM(window=300, **TINY_RIDGE), 0.0063),
        (SWOBLS(window=330, **NODES), 0.0068),
        (FFOBLS(forgetting=0.96, per_block=True, **NODES), 0.0055),
    ],
)
def test_errors_on_the_drifting_system(model, expected):
    assert drift_error(model) == pytest.approx(expected, rel=0.05)


def test_only_the_inverse_form_suffers_from_fast_forgetting():
    gram = drift_error(FFOBLS(forgetting=0.9, per_block=True, **NODES))
    assert drift_error(InverseFFOBLS(forgetting=0.9, **NODES)) > 3 * gram


@pytest.mark.parametrize(
    ("estimate", "summed", "weighted"),
    [
        (mle, 1.857, 0.106),
        (lambda counts: qmap(counts, EXACT_PRIOR), 0.099, 0.047),
        (lambda counts: fwpl(counts, EXACT_PRIOR, weight=0.7), 0.296, 0.022),
        (lambda counts: vwpl(counts, EXACT_PRIOR, threshold=49, row_wise=False), 0.166, 0.022),
        (lambda counts: vwpl(counts, EXACT_PRIOR, threshold=49), 0.036, 0.013),
    ],
)
def test_divergence_from_the_dyspnoea_table_at_50_samples(estimate, summed, weighted):
    true, rows = table([0.1, 0.8, 0.7, 0.9]), np.array([0.5210, 0.4141, 0.0290, 0.0359])
    trials = np.random.default_rng(0).multinomial(50, (rows[:, None] * true).ravel(), 1500).reshape(-1, 4, 2)
    by_row = np.mean([kl_divergence(true, estimate(counts)) for counts in trials], axis=0)
    assert (by_row.sum(), by_row @ rows) == pytest.approx((summed, weighted), rel=0.1)


def test_next_hour_errors_in_beijing(shared):
    samples, hours = data.beijing(shared / "data/papers")
    months = hours.astype("datetime64[M]").astype(str)
    training = samples.take((months >= "2015-07") & (months <= "2016-06"))
    test = samples.take((months >= "2016-07") & (months <= "2016-12"))
    assert np.sqrt(np.mean((test.x[:, 0] - test.y) ** 2)) == pytest.approx(18.44, abs=0.01)
    for model, expected in [
        (BLS(feature_groups=None, enhancement_nodes=0), 16.92),
        (SCN(max_nodes=20, validation=0), 16.75),
        (DropoutBABLS(), 16.85),
    ]:
        assert rmse(model.fit(*training), *test) == pytest.approx(expected, abs=0.2)


def test_the_command_prints_the_table_that_the_docs_show(shared, tmp_path):
    pytest.importorskip("matplotlib")
    pytest.importorskip("sklearn")
    root = Path(__file__).parents[2]
    command = [sys.executable, "-m", "benchmarks.papers", "bearings", "--plots", tmp_path]
    printed = subprocess.check_output(
        [*command, "--data", shared / "data/papers"], cwd=root, encoding="utf-8"
    )
    # The other rows rest on a sampled prior, whose draws depend on the linear algebra library.
    likelihood_row = printed.splitlines()[2]
    assert likelihood_row.startswith("| MLE |")
    assert likelihood_row in (root / "docs/papers.md").read_text(encoding="utf-8")
    assert (tmp_path / "bearings.svg").is_file()


def test_the_drifting_system_ends_at_its_reference_coefficients():
    x, y = data.drifting_system(0)
    found = np.linalg.lstsq(x[-8:], y[-8:])[0]
    np.testing.assert_allclose(found, [0.6934, 0.5552, 1.3600, 1.7282], atol=0.003)


def test_the_asia_network(shared):
    network = data.asia_network(shared / "data/papers")
    assert network.parents["dysp"] == ["bronc", "either"]
    np.testing.assert_array_equal(network.tables_["dysp"][:, 1], [0.1, 0.7, 0.8, 0.9])
    rows = [network.query("either")[o] * network.query("bronc", {"either": o}) for o in (0, 1)]
    np.testing.assert_allclose(np.ravel(rows), [0.5210, 0.4141, 0.0290, 0.0359], atol=1e-4)


def test_beijing_pairs_only_adjacent_hours(shared):
    (x, y), hours = data.beijing(shared / "data/papers")
    adjacent = np.diff(hours) == np.timedelta64(1, "h")
    np.testing.assert_array_equal(x[1:, 0][adjacent], y[:-1][adjacent])
    np.testing.assert_array_equal(x[1:, 6:][adjacent], x[:-1, :6][adjacent])
    assert (x[1:, 0] != y[:-1])[~adjacent].mean() > 0.5


def test_air_quality_has_no_missing_value_markers(shared):
    x, y = data.air_quality(shared / "data/papers")
    assert x.shape == (6900, 8)
    assert min(x.min(), y.min()) > -200


@pytest.mark.parametrize(
    ("name", "shape"), [("Abalone", (4177, 10)), ("Cleveland", (297, 13)), ("Housing", (506, 13))]
)
def test_regression_sets_have_their_published_sizes(shared, name, shape):
    assert data.regression_set(shared / "data/papers", name).x.shape == shape

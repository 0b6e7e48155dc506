"""Dropout-BABLS beside BLS and five other regressors, on ten regression sets and three cities.

Every method gets the same scaled rows, and picks among its settings on the last quarter of the
training rows. The test rows decide nothing.
"""

import time
import warnings
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import stats
from sklearn.exceptions import ConvergenceWarning
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import ElasticNet
from sklearn.neural_network import MLPRegressor
from sklearn.svm import SVR

from benchmarks.papers.data import CITIES, REGRESSION_FILES, Samples, city, regression_set
from benchmarks.papers.report import markdown, panels, rmse, significant
from edgeagent.models import BLS, DropoutBABLS
from edgeagent.models.gram import Array
from edgeagent.models.scaling import Scaler

RUNS = 5
NODES: dict[str, Any] = {"feature_groups": 10, "group_size": 10, "enhancement_nodes": 200, "normalize": False}
RIDGES = (1e-5, 1e-3, 0.03, 0.5)
GAMMAS = (0.1, 1)


class SparseBLS:
    """An elastic-net read-out of the nodes that `BLS` draws from the same seed."""

    def __init__(self, alpha: float, l1_ratio: float, seed: int) -> None:
        self.nodes = BLS(**NODES, seed=seed)
        self.readout = ElasticNet(alpha=alpha, l1_ratio=l1_ratio, precompute=True)

    def fit(self, x: Array, y: Array) -> "SparseBLS":
        # Without scaling, the nodes depend on the number of inputs alone, so one row is enough to draw them.
        self.readout.fit(self.nodes.fit(x[:1], y[:1]).columns(x), y)
        return self

    def predict(self, x: Array) -> Array:
        return np.asarray(self.readout.predict(self.nodes.columns(x)))


RIVALS: dict[str, Callable[[int], list[Any]]] = {
    "Dropout-BABLS": lambda seed: [DropoutBABLS(**NODES, ridge=c, seed=seed) for c in RIDGES],
    "BLS": lambda seed: [BLS(**NODES, ridge=c, seed=seed) for c in RIDGES],
    "Lasso BLS": lambda seed: [SparseBLS(alpha, 1, seed) for alpha in (1e-6, 3e-5, 1e-3)],
    "Elastic-net BLS": lambda seed: [SparseBLS(alpha, 0.5, seed) for alpha in (1e-6, 3e-5, 1e-3)],
    "SVR": lambda _: [SVR(C=c, gamma=gamma, epsilon=0.02) for c, gamma in product((0.3, 3), GAMMAS)],
    "Kernel ridge": lambda _: [
        KernelRidge(alpha=c, kernel="rbf", gamma=gamma) for c, gamma in product((1e-3, 0.1), GAMMAS)
    ],
    "Neural network": lambda seed: [
        MLPRegressor(hidden_layer_sizes=(16,), solver="lbfgs", alpha=c, tol=1e-6, random_state=seed)
        for c in (1e-3, 0.03, 0.5)
    ],
}
VARIANTS: dict[str, Callable[[int], list[Any]]] = {
    "Fast path": lambda seed: [DropoutBABLS(**NODES, ridge=c, solver="ridge", seed=seed) for c in RIDGES],
    "Paper's ridge": lambda seed: [DropoutBABLS(**NODES, ridge=0.5, seed=seed)],
}
METHODS = RIVALS | VARIANTS


class Score(NamedTuple):
    rmse: float
    mape: float
    milliseconds: float

    @classmethod
    def of(cls, estimates: Array, truth: Array, seconds: float = 0) -> "Score":
        errors, defined = estimates - truth, truth != 0
        return cls(rmse(errors), 100 * np.abs(errors[defined] / truth[defined]).mean(), 1000 * seconds)


def evaluate(candidates: list[Any], training: Samples, test: Samples) -> Score:
    inputs, target = Scaler.of(training.x), Scaler.of(training.y)
    x, y = inputs.apply(training.x), target.apply(training.y)
    cut = len(y) * 3 // 4
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = min(
            candidates, key=lambda model: rmse(model.fit(x[:cut], y[:cut]).predict(x[cut:]) - y[cut:])
        )
        started = time.process_time()
        model.fit(x, y)
        seconds = time.process_time() - started
    return Score.of(model.predict(inputs.apply(test.x)) * target.span + target.low, test.y, seconds)


def run(data: Path, plots: Path) -> Iterator[str]:
    sets = {name: regression_set(data, name) for name in REGRESSION_FILES}
    sets |= {name: city(data, name) for name in CITIES}
    runs = np.zeros((RUNS, len(sets), len(METHODS) + 1, len(Score._fields)))
    for seed, (index, (name, samples)) in product(range(RUNS), enumerate(sets.items())):
        rows = len(samples.y)
        order = np.arange(rows) if name in CITIES else np.random.default_rng(seed).permutation(rows)
        cut = rows * 2 // 3
        training, test = samples.take(order[:cut]), samples.take(order[cut:])
        naive = samples.y[cut - 1 : -1] if name in CITIES else np.full(len(test.y), training.y.mean())
        scores = [evaluate(candidates(seed), training, test) for candidates in METHODS.values()]
        runs[seed, index] = [*scores, Score.of(naive, test.y)]
    errors, percentages, times = np.moveaxis(runs.mean(axis=0), -1, 0)

    for title, values in (("RMSE", errors), ("MAPE, %", percentages), ("Fit, ms", times[:, :-1])):
        cells = {name: [significant(value) for value in row] for name, row in zip(sets, values, strict=True)}
        yield markdown([title, *METHODS, "Naive"][: 1 + values.shape[1]], cells)
    yield _against_bls(errors, times)
    yield _friedman({"RMSE": errors, "MAPE": percentages, "Fit time": times})
    _plot(plots / "dropout.svg", list(sets), errors, times)


def _relative_to_bls(values: Array, method: str) -> Array:
    return values[:, list(METHODS).index(method)] / values[:, list(METHODS).index("BLS")]


def _against_bls(errors: Array, times: Array) -> str:
    rows = {}
    for method in ("Dropout-BABLS", *VARIANTS):
        ratios = _relative_to_bls(errors, method), _relative_to_bls(times, method)
        rows[method] = [f"{np.median(ratio):.2f} ({ratio.min():.2f}–{ratio.max():.2f})" for ratio in ratios]
    return markdown(["Relative to BLS: median (range) of the sets", "RMSE", "Fit time"], rows)


def _friedman(measures: dict[str, Array]) -> str:
    """Rank the rivals on each set. The variants stay out: near copies of one method would skew the ranks."""
    rows, count = {}, len(RIVALS)
    for name, values in measures.items():
        ranks = stats.rankdata(values[:, :count], axis=1).mean(axis=0)
        statistic, p = stats.friedmanchisquare(*values[:, :count].T)
        standard_error = np.sqrt(count * (count + 1) / 12 / len(values))
        critical = stats.studentized_range.ppf(0.95, count, np.inf) * standard_error
        rows[name] = [*(f"{rank:.2f}" for rank in ranks), f"{statistic:.1f}", f"{p:.2g}", f"{critical:.2f}"]
    return markdown(["Mean rank", *RIVALS, "Friedman χ²", "p", "Nemenyi gap"], rows)


def _plot(path: Path, names: list[str], errors: Array, times: Array) -> None:
    with panels(path, 2) as axes:
        for panel, title, values in zip(axes, ("RMSE", "Fit time"), (errors, times), strict=True):
            panel.axvline(1, color="grey", linewidth=0.8)
            for method, marker in zip(("Dropout-BABLS", *VARIANTS), "ox+", strict=True):
                panel.plot(_relative_to_bls(values, method), names, marker, markersize=5, label=method)
            panel.set(title=f"{title}, relative to BLS")
            panel.invert_yaxis()

"""SCN on next-hour PM2.5 in Beijing: a year to train on, and the half year after it to test."""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.papers.data import beijing
from benchmarks.papers.report import markdown, panels, rmse
from edgeagent.models import BLS, SCN
from edgeagent.models.gram import Array

SEEDS = 3
SHOWN_HOURS = 168


def run(data: Path, plots: Path) -> Iterator[str]:
    samples, hours = beijing(data)
    period = np.searchsorted(np.array(["2015-07", "2016-07", "2017-01"], dtype=hours.dtype), hours, "right")
    training, test = samples.take(period == 1), samples.take(period == 2)
    validated = [SCN(seed=seed) for seed in range(SEEDS)]
    models: dict[str, list[BLS] | list[SCN]] = {
        "Linear ridge": [BLS(feature_groups=None, enhancement_nodes=0)],
        "SCN, the paper's 100 nodes": [SCN(validation=0, seed=seed) for seed in range(SEEDS)],
        "SCN, validated size": validated,
    }
    rows = {"Persistence": [*_scores([test.x[:, 0]], test.y), "", ""]}
    for name, group in models.items():
        started = time.process_time()
        forecasts = [model.fit(*training).predict(test.x) for model in group]
        seconds = (time.process_time() - started) / len(group)
        nodes = _range([len(model.network_.bias) for model in group], "d")
        rows[name] = [*_scores(forecasts, test.y), nodes, f"{seconds:.3f}"]
    yield markdown(
        [
            f"{len(training.y):,} training and {len(test.y):,} test hours",
            "RMSE",
            "MAE",
            "R²",
            "Nodes",
            "Fit, s",
        ],
        rows,
    )

    with panels(plots / "scn.svg", 2) as (week, growth):
        model, shown = validated[0], test.take(slice(-SHOWN_HOURS, None))
        shown_hours = hours[period == 2][-SHOWN_HOURS:]
        days = (shown_hours - shown_hours[0]) / np.timedelta64(1, "D")
        week.plot(days, shown.y, color="black", label="measured")
        week.plot(days, model.predict(shown.x), label="SCN, validated size")
        week.plot(days, shown.x[:, 0], ":", label="persistence")
        week.set(title="The last test week", xlabel="days", ylabel="PM2.5, µg/m³")
        for name, curve, colour in (
            ("training", model.loss_curve_, "C2"),
            ("validation", model.validation_curve_, "C3"),
        ):
            growth.plot(np.sqrt(curve) * np.ptp(training.y), color=colour, label=name)
        growth.axvline(model.n_nodes_, color="grey", linestyle=":", label="size kept")
        growth.set(title="Growth", xlabel="nodes", ylabel="RMSE, µg/m³", ylim=(10, 40))
        growth.legend(loc="upper right")


def _scores(forecasts: list[Array], truth: Array) -> list[str]:
    errors = [forecast - truth for forecast in forecasts]
    return [
        _range([rmse(error) for error in errors], ".2f"),
        _range([np.abs(error).mean() for error in errors], ".2f"),
        _range([1 - rmse(error) ** 2 / truth.var() for error in errors], ".3f"),
    ]


def _range(values: list[float], form: str) -> str:
    return "–".join(dict.fromkeys(format(value, form) for value in (min(values), max(values))))

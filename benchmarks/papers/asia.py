"""VWPL beside MLE, QMAP and fixed weights: how close to Asia's dyspnoea table do few samples get?"""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.papers.data import asia_network
from benchmarks.papers.dyspnoea import CONSTRAINTS
from benchmarks.papers.report import markdown, panels
from edgeagent.models import constrained_prior, fwpl, kl_divergence, mle, qmap, sample_threshold, vwpl
from edgeagent.models.gram import Array

TRIALS = 2000
SIZES = (5, 10, 20, 50, 134, 200, 500, 1000)


def run(data: Path, plots: Path) -> Iterator[str]:
    network = asia_network(data)
    true, (first, second) = network.tables_["dysp"], network.parents["dysp"]
    row_odds = np.concatenate(
        [p * network.query(second, {first: state}) for state, p in enumerate(network.query(first))]
    )
    prior = constrained_prior((4, 2), CONSTRAINTS)
    threshold = sample_threshold(nodes=len(network.states), states=2, parents=2)
    methods: dict[str, Callable[[Array], Array]] = {
        "MLE": mle,
        "QMAP": partial(qmap, prior=prior),
        **{f"Fixed {weight}": partial(fwpl, prior=prior, weight=weight) for weight in (0.1, 0.5, 0.7)},
        "VWPL": partial(vwpl, prior=prior, threshold=threshold, row_wise=False),
        "Row-wise VWPL": partial(vwpl, prior=prior, threshold=threshold),
    }
    # The counts of the node's family in independent samples of the network are multinomial.
    rng, joint = np.random.default_rng(0), (row_odds[:, None] * true).ravel()
    counts = [rng.multinomial(size, joint, TRIALS).reshape(-1, 4, 2).astype(float) for size in SIZES]
    by_row = {
        name: np.mean([[kl_divergence(true, method(trial)) for trial in trials] for trials in counts], axis=1)
        for name, method in methods.items()
    }
    by_row["Prior alone"] = np.tile(kl_divergence(true, prior), (len(SIZES), 1))
    with panels(plots / "asia.svg", 2) as axes:
        measures = {"Summed KL": np.ones(4), "Weighted KL": row_odds}
        for panel, (measure, weights) in zip(axes, measures.items(), strict=True):
            rows = {name: [f"{value:.3f}" for value in values @ weights] for name, values in by_row.items()}
            yield markdown([f"{measure} by samples", *map(str, SIZES)], rows)
            for name in methods:
                panel.loglog(SIZES, by_row[name] @ weights, "o-" if "VWPL" in name else "--", label=name)
            panel.set(title=measure, xlabel="samples", ylabel="nats")

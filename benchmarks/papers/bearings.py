"""Bearing-fault diagnosis: a fault node that is the one parent of eight vibration features."""

from collections.abc import Iterator
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.papers.data import bearing_features
from benchmarks.papers.report import markdown, panels
from edgeagent.models import BayesianNetwork, Constraint, sample_threshold

TRIALS = 200
TRAINING_SIZES = (45, 200)
TEST_SIZE = 269
CONFIDENCE = 0.7
FAULTS = ("Normal", "Ball", "IR", "OR")
NORMAL, BALL, INNER, OUTER = range(4)
LOW, _, HIGH = BANDS = range(3)
# The ninth, the standard deviation, repeats the RMS of a signal with next to no mean.
FEATURES = ("max", "min", "mean", "rms", "skewness", "kurtosis", "crest", "form")
# A sound bearing hums quietly, with nearly Gaussian noise. A damaged race is struck by every ball that
# passes, while a damaged ball strikes only when its spin brings the flaw round.
CONSTRAINTS = {
    "rms": [
        Constraint.between("a sound bearing is quiet", (NORMAL, LOW), low=0.9),
        Constraint.ordered("an outer-race fault is louder than a ball fault", (BALL, HIGH), (OUTER, HIGH)),
    ],
    "max": [Constraint.between("a sound bearing has no high peaks", (NORMAL, LOW), low=0.9)],
    "min": [Constraint.between("a sound bearing has no deep troughs", (NORMAL, HIGH), low=0.9)],
    "kurtosis": [
        Constraint.between("a sound bearing's noise has light tails", (NORMAL, LOW), low=0.6),
        Constraint.ordered(
            "an inner-race fault is more impulsive than a ball fault", (BALL, HIGH), (INNER, HIGH)
        ),
        Constraint.ordered(
            "an outer-race fault is more impulsive than a ball fault", (BALL, HIGH), (OUTER, HIGH)
        ),
    ],
    "crest": [Constraint.ordered("impacts raise the crest factor", (NORMAL, HIGH), (INNER, HIGH))],
}
METHODS: dict[str, dict[str, Any]] = {
    "MLE": {"method": "mle"},
    "QMAP": {"method": "qmap"},
    **{f"Fixed {weight}": {"method": "fwpl", "weight": weight} for weight in (0.1, 0.5, 0.7)},
    "VWPL": {"method": "vwpl"},
    "Row-wise VWPL": {"method": "row-wise-vwpl"},
    "Row-wise, threshold 12": {"method": "row-wise-vwpl", "threshold": len(FAULTS) * len(BANDS)},
}
OUTCOMES = ("right", "wrong", "likeliest right")


def run(data: Path, plots: Path) -> Iterator[str]:
    features, labels = bearing_features(data)
    x = np.column_stack([features[name] for name in FEATURES])
    y = np.array([FAULTS.index(label) for label in labels])
    untrained = BayesianNetwork(
        states={"fault": len(FAULTS)} | dict.fromkeys(FEATURES, len(BANDS)),
        parents=dict.fromkeys(FEATURES, ("fault",)),
        constraints=CONSTRAINTS,
        target="fault",
        threshold=sample_threshold(nodes=1 + len(FEATURES), states=len(FAULTS), parents=1),
    ).fit(x[:0], y[:0])

    shares = np.zeros((len(METHODS), len(TRAINING_SIZES), len(OUTCOMES)))
    rng = np.random.default_rng(0)
    for _ in range(TRIALS):
        test, rest = np.split(rng.permutation(len(y)), [TEST_SIZE])
        for column, size in enumerate(TRAINING_SIZES):
            training = rest[:size]
            bands = (x > np.quantile(x[training], [1 / 3, 2 / 3], axis=0)[:, None]).sum(axis=0)
            for row, settings in enumerate(METHODS.values()):
                network = deepcopy(untrained).set_params(**settings).partial_fit(bands[training], y[training])
                odds = network.predict_proba(bands[test])
                right, sure = odds.argmax(axis=1) == y[test], odds.max(axis=1) >= CONFIDENCE
                shares[row, column] += 100 * np.mean([right & sure, ~right & sure, right], axis=1) / TRIALS
    yield markdown(
        ["% of test samples", *(f"{size}: {outcome}" for size in TRAINING_SIZES for outcome in OUTCOMES)],
        {name: [f"{share:.1f}" for share in row.ravel()] for name, row in zip(METHODS, shares, strict=True)},
    )

    with panels(plots / "bearings.svg", len(TRAINING_SIZES)) as axes:
        for panel, size, (rights, wrongs, _) in zip(
            axes, TRAINING_SIZES, shares.transpose(1, 2, 0), strict=True
        ):
            panel.barh(list(METHODS), rights, label="right")
            panel.barh(list(METHODS), wrongs, left=rights, label="wrong")
            panel.barh(
                list(METHODS),
                100 - rights - wrongs,
                left=rights + wrongs,
                color="#DDDDDD",
                label="no diagnosis",
            )
            panel.set(title=f"{size} training samples", xlabel="% of test samples")
            panel.invert_yaxis()

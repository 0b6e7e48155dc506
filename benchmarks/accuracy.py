"""`python -m benchmarks.accuracy`: the accuracy tables of docs/benchmarks.md."""

import json
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import DATA
from benchmarks.provisional import Revisions, score_revisions
from benchmarks.risk import Briers, score_risk
from benchmarks.suite import both_cores, readings_of, scored, series, table
from edgeagent.readings import Reading

_RISK_SERIES = ("kampala", "london", "sarajevo", "shanghai")


def _score_file(score: Callable[[Sequence[Reading]], Sequence[float]], path: Path) -> Sequence[float]:
    return score(readings_of(path))


def _by_series(
    fields: Sequence[str], score: Callable[[Sequence[Reading]], Sequence[float]], paths: Sequence[Path]
) -> str:
    with both_cores() as pool:
        results = list(pool.map(partial(_score_file, score), paths))
    rows = [(path.stem, *result) for path, result in zip(paths, results, strict=True)]
    return table(
        ("series", *(f.replace("_", " ") for f in fields)), [*rows, ("mean", *np.mean(results, axis=0))]
    )


def main() -> None:
    suite, subhourly = series("suite"), series("subhourly")
    print("The suite, as ratios to persistence's error\n", scored(suite), sep="\n", flush=True)
    chronos = json.loads((DATA / "peers.json").read_text())["chronos-2-covariates"]
    rows = [(name, figures["sampled"], figures["quantile"]) for name, figures in chronos.items()]
    print("Chronos-2 with covariates\n", table(("series", "sampled", "quantile"), rows), sep="\n")
    print("From sub-hour readings\n", scored(subhourly), sep="\n", flush=True)
    print("Provisional forecasts\n", _by_series(Revisions._fields, score_revisions, subhourly), sep="\n")
    risky = [path for path in suite if path.stem in _RISK_SERIES]
    print("The 6-step risk\n", _by_series(Briers._fields, score_risk, risky), sep="\n")


if __name__ == "__main__":
    main()

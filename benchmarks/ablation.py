"""`python -m benchmarks.ablation [FOLDER]`: what each part is worth. The suite takes 20 minutes."""

import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import msgspec

from benchmarks import DATA
from benchmarks.suite import Method, backtest, histories, mean, scored, table
from edgeagent.forecast import blend
from edgeagent.forecast.settings import ModelSettings, Settings
from edgeagent.readings import Reading
from edgeagent.reports.backtest import Backtest

_FIGURES = ("steady", "cold", "sampled", "quantile", "coverage")


def _with(**model: Any) -> Method:
    return partial(backtest, settings=Settings(model=ModelSettings(**model)))


def _patched(changes: dict[str, object], readings: Sequence[Reading]) -> Backtest:
    with mock.patch.dict(vars(blend), changes):
        return backtest(readings)


def _without_refits(readings: Sequence[Reading]) -> Backtest:
    with mock.patch("edgeagent.forecast.trainer.refit_names", lambda _: ()):
        return backtest(readings)


def _pm25_only(readings: Sequence[Reading]) -> Backtest:
    measured = (reading for reading in readings if "pm25" in reading.values)
    return backtest([msgspec.structs.replace(r, values={"pm25": r.values["pm25"]}) for r in measured])


_VARIANTS: dict[str, Method] = {
    "the defaults": backtest,
    "without SCN and Dropout-BABLS": _without_refits,
    "without covariates": _pm25_only,
    "fixed blend shares": partial(_patched, {"_SHARE_RATE": 0}),
    "the factory model's interval, not adapted": partial(_patched, {"_WIDTH_RATE": 0}),
    "frozen weekly": _with(freeze_steps=168),
    **{
        f"{name} alone": _with(name=name)
        for name in ("factory", "ff-obls", "sw-obls", "scn", "dropout-babls")
    },
    "ff-obls alone, with its paper's memory and ridge": _with(
        name="ff-obls", half_life_steps=246, ridge=2**-20
    ),
}


def main() -> None:
    sites, rows = histories(Path(sys.argv[1]) if sys.argv[1:] else DATA / "suite"), []
    for name, method in _VARIANTS.items():
        scores = scored(sites, method).values()
        means = (mean([own[figure] for own in scores]) for figure in _FIGURES)
        rows.append((name, *means, max(own["steady"] for own in scores)))
        print(*rows[-1], file=sys.stderr)
    print(table(("variant", *_FIGURES, "worst steady"), rows))


if __name__ == "__main__":
    main()

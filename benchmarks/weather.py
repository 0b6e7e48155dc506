"""`python -m benchmarks.weather [CASE]...`: what simulated weather forecasts are worth."""

import contextlib
import json
import math
import sys
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np

from benchmarks import DATA
from benchmarks.scoring import Forecasts, Hourly, score
from benchmarks.simulated_weather import REGIONAL, simulate
from benchmarks.suite import backtest, both_cores, mean, readings_of, series, table
from benchmarks.weather_learners import LEARNERS, compare, recorded_lessons
from edgeagent.errors import UsageError
from edgeagent.readings import ALL_HORIZONS, STEP_SECONDS
from edgeagent.reports.episodes import WarningScore, likely, score_warnings
from edgeagent.sources.files import FileOptions
from edgeagent.sources.weather.view import Weather

_SUITE_SITES = ("beijing-dongsi", "london", "shanghai")
_FIGURES = ("steady", "cold", "sampled", "quantile", "coverage", "onset", "day2", "reused", "cover2")


class Case(NamedTuple):
    """How the sites' weather is forecast, and how much of each site is used."""

    error: float | None = 1.0
    """The simulator's. None for no weather."""
    only: tuple[str, ...] = ()
    """The site's columns from which forecasts are made, if not all."""
    days: int | None = None


_CASES = {
    "weather": Case(),
    "none": Case(error=None),
    "useless": Case(error=20),
    "two-months": Case(days=61),
    "two-months-none": Case(error=None, days=61),
    "two-months-wind": Case(only=("wind_speed", "wind_direction"), days=61),
    "two-months-regional": Case(only=(REGIONAL,), days=61),
}


class Result(NamedTuple):
    scores: dict[str, float]
    warnings: WarningScore
    learners: list[tuple[float, float]]


def _run(case: Case, path: Path) -> Result | None:
    """None where the site has none of the case's columns."""
    readings = readings_of(path)
    end = (readings[0].time or 0) + (case.days or math.inf) * 24 * STEP_SECONDS
    site = Hourly.of(readings := [reading for reading in readings if (reading.time or 0) < end])
    observed = dict(site.columns)
    with contextlib.suppress(UsageError):
        regional = readings_of(path, FileOptions(columns={"pm25": REGIONAL}))
        observed[REGIONAL] = Hourly.of(regional, like=site).pm25
    if case.only:
        if observed.keys().isdisjoint(case.only):
            return None
        observed = {name: values for name, values in observed.items() if name in ("pm25", *case.only)}
    weather = None if case.error is None else Weather(simulate(Hourly(site.first, observed), case.error))
    with recorded_lessons() as lessons:
        result = backtest(readings, weather=weather, horizons=ALL_HORIZONS)
    scores = score(site, Forecasts.of(result, site))
    return Result(scores, score_warnings(result, likely(result)), compare(lessons) if case == Case() else [])


def _mean(results: dict[str, Result], figure: str) -> float:
    return mean([result.scores[figure] for result in results.values()])


def _report(results: dict[str, Result]) -> str:
    rows = [
        (site, *(result.scores[figure] for figure in _FIGURES), *result.warnings)
        for site, result in results.items()
    ]
    overall = ("mean", *(_mean(results, figure) for figure in _FIGURES), *[""] * len(WarningScore._fields))
    text = table(("site", *_FIGURES, *WarningScore._fields), [*rows, overall])
    if learners := [result.learners for result in results.values() if result.learners]:
        means = zip(["none", *LEARNERS], np.mean(learners, axis=0).tolist(), strict=True)
        text += "\n" + table(
            ("learner", "alone", "averaged with FF-OBLS"), [(name, *both) for name, both in means]
        )
    return text


def _targets(weather: dict[str, Result], none: dict[str, Result], useless: dict[str, Result]) -> str:
    peers = json.loads((DATA / "peers.json").read_text())["chronos-2-weather"]
    chronos = fmean(figures["sampled"] for figures in peers.values())
    targets = [
        ("steady", _mean(weather, "steady"), 0, 0.70),
        ("cold", _mean(weather, "cold"), 0, 0.765),
        (
            "sampled, where Chronos-2 was run",
            _mean({site: weather[site] for site in peers}, "sampled"),
            0,
            chronos,
        ),
        ("onset", _mean(weather, "onset"), 0, 0.74),
        ("day2 over reused", _mean(weather, "day2") / _mean(weather, "reused"), 0, 0.97),
        ("cover2", _mean(weather, "cover2"), 0.76, 0.84),
        *((f"coverage, {site}", result.scores["coverage"], 0.77, 0.83) for site, result in weather.items()),
        ("steady: useless less none", _mean(useless, "steady") - _mean(none, "steady"), -1, 0.005),
    ]
    rows = [
        (name, value, f"{low} to " * (low > 0) + f"{high:.3g}" + " (missed)" * (not low <= value <= high))
        for name, value, low, high in targets
    ]
    return table(("figure", "measured", "target"), rows)


def main() -> None:
    sites = [path for path in series("suite") if path.stem in _SUITE_SITES] + series("weather")
    done = {}
    with both_cores() as pool:
        for name in sys.argv[1:] or _CASES:
            results = zip(sites, pool.map(_run, [_CASES[name]] * len(sites), sites), strict=True)
            done[name] = {path.stem: result for path, result in results if result}
            print(f"Simulated forecasts: {name}\n", _report(done[name]), sep="\n", flush=True)
    if done.keys() >= {"weather", "none", "useless"}:
        print(
            "Targets, with simulated forecasts\n",
            _targets(done["weather"], done["none"], done["useless"]),
            sep="\n",
        )


if __name__ == "__main__":
    main()

"""Folders of history files, and their backtests on both cores."""

import multiprocessing
import sys
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import click
import numpy as np
from msgspec.structs import replace

from benchmarks import DATA
from benchmarks.scoring import Forecasts, Hourly, score
from edgeagent.errors import EdgeagentError
from edgeagent.forecast.settings import Settings
from edgeagent.readings import HORIZONS, STEP_SECONDS, Reading
from edgeagent.reports.backtest import Backtest, collect
from edgeagent.sources.files import FileOptions, read_history
from edgeagent.sources.weather.view import Weather
from edgeagent.station.playback import Playback
from edgeagent.station.replay import ReplayStation

Method = Callable[[Sequence[Reading]], Backtest]
Histories = Mapping[str, Sequence[Reading]]

FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
LEAST_DAYS = 40
"""Scoring starts on day 30."""

_DEFAULTS, _AS_THEY_SAY = Settings(), FileOptions()


def series(folder: str) -> list[Path]:
    """The files of a folder beside the clone. Exits where it is absent."""
    return sorted((DATA / folder).glob("*.csv")) or sys.exit(f"skipped: there is no data in {DATA / folder}")


def readings_of(path: Path, options: FileOptions = _AS_THEY_SAY) -> list[Reading]:
    (readings,) = read_history([path], options).stations.values()
    return list(readings)


def histories(folder: Path, options: FileOptions = _AS_THEY_SAY) -> Histories:
    """By name, the stations of each file in a folder, and the one of each folder in it.

    Says what it leaves out, and exits if that is everything.
    """
    found = {}
    for entry in sorted(folder.glob("[!.]*")):
        paths, own = [entry], options
        if entry.is_dir():
            paths, own = sorted(entry.glob("[!.]*")), replace(options, station=entry.name)
        try:
            stations = read_history(paths, own).stations
        except EdgeagentError as error:
            print(f"left out: {error}", file=sys.stderr)
            continue
        for station, readings in stations.items():
            name = entry.stem if entry.stem not in found else entry.name
            name += f" {station}" * (len(stations) > 1)
            if (readings[-1].time or 0) - (readings[0].time or 0) < LEAST_DAYS * 24 * STEP_SECONDS:
                print(f"left out: {name} has less than {LEAST_DAYS} days", file=sys.stderr)
            else:
                found[name] = readings
    return found or sys.exit(f"there is no usable history in {folder}")


def backtest(
    readings: Sequence[Reading],
    settings: Settings = _DEFAULTS,
    weather: Weather | None = None,
    horizons: int = HORIZONS,
) -> Backtest:
    """What `edgeagent backtest` does."""
    station = ReplayStation("benchmark", settings, weather=weather.at if weather else None)
    return collect(Playback({station: readings}), horizons)[station.id].backtest(station.id)


def both_cores() -> ProcessPoolExecutor:
    """Its workers start afresh, since forking a process that has threads can deadlock."""
    return ProcessPoolExecutor(2, multiprocessing.get_context("spawn"))


def scored(sites: Histories, method: Method = backtest) -> dict[str, dict[str, float]]:
    """Each site's figures."""
    with both_cores() as pool:
        return dict(zip(sites, pool.map(partial(_score, method), sites.values()), strict=True))


def mean(figures: Sequence[float]) -> float:
    """Of those that are known."""
    known = [figure for figure in figures if np.isfinite(figure)]
    return float(np.mean(known)) if known else np.nan


def table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """Markdown, with three decimals to a figure."""
    lines = [
        header,
        ["---"] * len(header),
        *([f"{c:.3f}".replace("nan", "") if isinstance(c, float) else c for c in r] for r in rows),
    ]
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)


def _score(method: Method, readings: Sequence[Reading]) -> dict[str, float]:
    site = Hourly.of(readings)
    return score(site, Forecasts.of(method(readings), site))

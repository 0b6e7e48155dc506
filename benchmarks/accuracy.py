"""The accuracy tables of docs/benchmarks.md, for each FOLDER of history files.

A folder inside one is one series, such as a sensor's daily files.
"""

import importlib.util
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

import click
import numpy as np

from benchmarks import DATA
from benchmarks.peers import PEERS
from benchmarks.provisional import score_revisions
from benchmarks.risk import score_risk
from benchmarks.scoring import Forecasts, Hourly, score
from benchmarks.simulated_weather import simulate
from benchmarks.suite import FOLDER, Histories, backtest, both_cores, histories, mean, table
from edgeagent.cli.file_options import file_options
from edgeagent.forecast.settings import Settings
from edgeagent.readings import STEP_SECONDS, Reading, format_time
from edgeagent.sources.files import FileOptions
from edgeagent.sources.weather.view import Weather
from firmware_sim.air import simulate_air

_Figures = Mapping[str, float]

_OF_PEERS = ("sampled", "quantile", "coverage")
_OUTDOORS = {"wind_speed", "wind_direction", "rain"}
_RARE = 0.02


def _accuracy(readings: Sequence[Reading], *, peers: Sequence[str], with_weather: bool = False) -> _Figures:
    site = Hourly.of(readings)
    if with_weather and not site.columns.keys() & _OUTDOORS:
        return {}
    weather = Weather(simulate(site)) if with_weather else None
    figures = score(site, Forecasts.of(backtest(readings, weather=weather), site))
    for peer in peers:
        theirs = score(site, PEERS[peer](site, weather))
        figures |= {f"{peer}: {name}": theirs[name] for name in _OF_PEERS}
    return figures


def _revisions(readings: Sequence[Reading]) -> _Figures:
    waits = np.diff([reading.time or 0 for reading in readings if "pm25" in reading.values])
    return score_revisions(readings)._asdict() if np.median(waits) <= STEP_SECONDS / 4 else {}


def _risk(readings: Sequence[Reading]) -> _Figures:
    pm25 = Hourly.of(readings).pm25[:8760]
    bad = np.mean(pm25[np.isfinite(pm25)] > Settings().threshold)
    return score_risk(readings)._asdict() if _RARE < bad < 1 - _RARE else {}


def _print(title: str, measure: Callable[[Sequence[Reading]], _Figures], sites: Histories) -> None:
    """Leaves out the sites, and the figures, that do not apply."""
    with both_cores() as pool:
        found = {name: own for name, own in zip(sites, pool.map(measure, sites.values()), strict=True) if own}
    means = {key: mean([own[key] for own in found.values()]) for key in next(iter(found.values()), {})}
    keys = [key for key in means if np.isfinite(means[key])]
    rows = [(name, _span(sites[name]), *map(own.get, keys)) for name, own in found.items()]
    if rows:
        header = ("series", "span", *(key.replace("_", " ") for key in keys))
        print(f"{title}\n", table(header, [*rows, ("mean", "", *map(means.get, keys))]), sep="\n", flush=True)


def _span(readings: Sequence[Reading]) -> str:
    return " to ".join(format_time(readings[at].time or 0)[:10] for at in (0, -1))


def _simulated() -> Histories:
    towns = {f"town {seed}": simulate_air(seed, 1_735_689_600, interval=900, hours=2880) for seed in (1, 2)}
    return {name: [Reading(name, time, dict(values)) for time, values in air] for name, air in towns.items()}


@click.command(help=__doc__)
@click.argument("folders", metavar="[FOLDER]...", nargs=-1, type=FOLDER)
@click.option("--peer", "peers", multiple=True, type=click.Choice(list(PEERS)), help="Score it too.")
@file_options
def main(folders: Sequence[Path], peers: Sequence[str], reading: FileOptions) -> None:
    for peer, module, package in (
        ("river", "river", "river"),
        ("chronos-2", "chronos", "chronos-forecasting"),
    ):
        if peer in peers and not importlib.util.find_spec(module):
            raise click.UsageError(f"--peer {peer} needs `pip install {package}`")
    folders = folders or [folder for folder in (DATA / "suite", DATA / "subhourly") if folder.is_dir()]
    sets = {str(folder): histories(folder, reading) for folder in folders}
    if not sets:
        click.echo("Simulated air says nothing of real accuracy: run `make benchmark DATA=FOLDER`.\n")
    accuracy = partial(_accuracy, peers=peers)
    for name, sites in (sets or {"simulated air": _simulated()}).items():
        _print(f"{name}: errors over persistence's", accuracy, sites)
        _print(f"{name}: with simulated weather forecasts", partial(accuracy, with_weather=True), sites)
        _print(f"{name}: provisional forecasts", _revisions, sites)
        _print(f"{name}: the 6-step risk", _risk, sites)


if __name__ == "__main__":
    main()

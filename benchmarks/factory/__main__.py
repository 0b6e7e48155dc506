"""`make factory`: rebuild the weights that the package ships, from FOLDERs of history files.

All their PM2.5 trains the first half. The series that have observed weather beside it train the second.
"""

import sys
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import click
import numpy as np
import torch
from threadpoolctl import threadpool_limits

from benchmarks import DATA
from benchmarks.factory import air, weather
from benchmarks.factory.descent import Parameters
from benchmarks.factory.lives import LONGEST_HOURS, life
from benchmarks.factory.places import Columns, place, with_its_weather
from benchmarks.factory.variants import STEPS, has_excerpt, variant
from benchmarks.scoring import Hourly
from benchmarks.suite import FOLDER, histories
from edgeagent.forecast.serving.factory import PATH, shipped_layers
from edgeagent.forecast.serving.features import Floats


def _sites(folders: Sequence[Path], without: Sequence[str]) -> list[Columns]:
    named = [(name, Hourly.of(own).columns) for folder in folders for name, own in histories(folder).items()]
    if unknown := set(without) - {name for name, _ in named}:
        raise click.UsageError(f"--without: there is no series called {', '.join(sorted(unknown))}")
    sites = [with_its_weather(own) for name, own in named if name not in without and has_excerpt(own["pm25"])]
    if not any(len(site) > 1 and len(site["pm25"]) >= LONGEST_HOURS for site in sites):
        raise click.ClickException(f"no series has {max(STEPS, LONGEST_HOURS):,} hours of PM2.5 and weather")
    return sites


def _trained(title: str, layers: Parameters, descent: Iterator[int], steps: int) -> dict[str, Floats]:
    """Rounded as they will be stored."""
    with click.progressbar(descent, steps, title, file=sys.stderr) as progress:
        for _ in progress:
            pass
    return {name: array.detach().half().float().numpy() for name, array in layers.items()}


@click.command(help=__doc__)
@click.argument("folders", metavar="[FOLDER]...", nargs=-1, type=FOLDER)
@click.option("--seed", default=0, show_default=True)
@click.option("--air-steps", default=24_000, show_default=True, help="With 0, keep the shipped first half.")
@click.option("--weather-steps", default=10_000, show_default=True)
@click.option("--without", multiple=True, metavar="SERIES", help="Keep it out, to test on it.")
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), default=PATH)
def main(
    folders: Sequence[Path], seed: int, air_steps: int, weather_steps: int, without: Sequence[str], out: Path
) -> None:
    threadpool_limits(1)
    torch.set_num_threads(1)  # so that the sums' order, and with it the weights, follow from the seed
    sites = _sites(folders or [DATA / "train", DATA / "train-weather"], without)

    first, rng = shipped_layers(), np.random.default_rng([seed, 0])
    if air_steps:
        layers, cities = air.untrained(rng), [site["pm25"] for site in sites]
        first = _trained(
            "PM2.5", layers, air.train(layers, partial(variant, cities, rng), air_steps, rng), air_steps
        )

    rng = np.random.default_rng([seed, 1])
    draw = partial(life, lambda hours: place(sites, hours, rng), first, rng)
    layers = weather.untrained(draw(), rng)
    both = first | _trained("Weather", layers, weather.train(layers, draw, weather_steps, rng), weather_steps)
    np.savez_compressed(out, allow_pickle=False, **{name: w.astype(np.float16) for name, w in both.items()})
    click.echo(f"{out}: {out.stat().st_size / 1000:.0f} KB")


main()

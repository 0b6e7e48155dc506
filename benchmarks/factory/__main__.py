"""`make factory`: rebuild the weights that the package ships, from a FOLDER of history files."""

import sys
from functools import partial
from pathlib import Path

import click
import numpy as np

from benchmarks import DATA
from benchmarks.factory.training import (
    descend,
    gradients,
    pool_of,
    second_day_gradients,
    untrained,
    with_second_day,
)
from benchmarks.factory.variants import STEPS, excerpt, has_excerpt, variant
from benchmarks.scoring import Hourly
from benchmarks.suite import FOLDER, histories
from edgeagent.forecast.serving.factory import PATH, shipped_weights
from edgeagent.forecast.serving.features import Floats

_POOL_SERIES = 600


@click.command(help=__doc__)
@click.argument("folder", type=FOLDER, default=DATA / "train")
@click.option("--seed", default=0, show_default=True)
@click.option("--steps", default=24_000, show_default=True)
@click.option("--variants/--no-variants", default=True, help="Without: the cities only as they are.")
@click.option("--without", multiple=True, metavar="CITY", help="Keep a city out, to test on it.")
@click.option("--keep-first-day", is_flag=True, help="Train only the second day, on the shipped model.")
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), default=PATH)
def main(
    folder: Path,
    seed: int,
    steps: int,
    variants: bool,
    without: tuple[str, ...],
    keep_first_day: bool,
    out: Path,
) -> None:
    series = histories(folder)
    if unknown := set(without) - series.keys():
        raise click.UsageError(f"--without: {folder} has no series called {', '.join(sorted(unknown))}")
    every = (Hourly.of(own).pm25 for name, own in series.items() if name not in without)
    if not (cities := list(filter(has_excerpt, every))):
        raise click.ClickException(
            f"no series in {folder} has PM2.5 in over half of {STEPS:,} hours in a row"
        )
    click.echo(f"{len(cities)} series are long enough", err=True)

    def train(weights: dict[str, Floats], day: int, steps: int, rng: np.random.Generator) -> None:
        draw = partial(variant if variants else excerpt, cities, rng)
        new_pool = partial(pool_of, draw, _POOL_SERIES, rng, day)
        descent = descend(weights, second_day_gradients if day else gradients, new_pool, steps, rng)
        with click.progressbar(descent, steps, f"Training day {day + 1}", file=sys.stderr) as progress:
            for _ in progress:
                pass

    if keep_first_day:
        weights = shipped_weights()
    else:
        rng = np.random.default_rng(seed)
        train(weights := untrained(rng), 0, steps, rng)
    weights = with_second_day(weights)
    train(weights, 1, steps // 6, np.random.default_rng([seed, 1]))
    np.savez_compressed(
        out, allow_pickle=False, **{name: w.astype(np.float16) for name, w in weights.items()}
    )
    click.echo(f"{out}: {out.stat().st_size / 1000:.0f} KB")


main()

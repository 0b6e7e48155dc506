"""`make factory`: rebuild the weights that the package ships."""

import sys
from pathlib import Path

import click
import numpy as np

from benchmarks import DATA
from benchmarks.factory.training import ROWS_PER_SERIES, Rows, descend, rows_of, untrained
from benchmarks.factory.variants import excerpt, variant
from edgeagent.forecast.factory import PATH


@click.command(help=__doc__)
@click.option("--seed", default=0, show_default=True)
@click.option(
    "--rows", "row_count", default=3_000_000, show_default=True, help="Each takes 1.4 kB of memory."
)
@click.option("--steps", default=40_000, show_default=True)
@click.option("--variants/--no-variants", default=True, help="Without: the cities only as they are.")
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), default=PATH)
def main(seed: int, row_count: int, steps: int, variants: bool, out: Path) -> None:
    paths = sorted((DATA / "train").glob("*.csv"))
    if not paths:
        raise click.ClickException(f"there is no training data in {DATA / 'train'}")
    cities = [np.genfromtxt(path, delimiter=",", skip_header=1, usecols=[1]) for path in paths]
    rng = np.random.default_rng(seed)
    draw = variant if variants else excerpt
    with click.progressbar(range(row_count // ROWS_PER_SERIES), label="Rows", file=sys.stderr) as series:
        parts = [rows_of(draw(cities, rng), rng) for _ in series]
    rows = Rows(*map(np.concatenate, zip(*parts, strict=True)))
    del parts
    weights = untrained(rng)
    with click.progressbar(
        descend(weights, rows, steps, rng), steps, "Training", file=sys.stderr
    ) as progress:
        for _ in progress:
            pass
    np.savez_compressed(
        out, allow_pickle=False, **{name: w.astype(np.float16) for name, w in weights.items()}
    )
    click.echo(f"{out}: {out.stat().st_size / 1000:.0f} KB")


main()

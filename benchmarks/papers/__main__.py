"""Run the experiments: tables go to stdout as Markdown, plots to a folder, progress to stderr."""

import time
from pathlib import Path

import click
from threadpoolctl import threadpool_limits

from benchmarks import DATA
from benchmarks.papers import asia, bearings, dropout, online, scn

ROOT = Path(__file__).resolve().parents[2]
EXPERIMENTS = {
    "online": online.run,
    "scn": scn.run,
    "dropout": dropout.run,
    "asia": asia.run,
    "bearings": bearings.run,
}


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(EXPERIMENTS)))
@click.option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path),
    default=DATA / "papers",
    help="The folder of data sets.  [default: ../shared/data/papers]",
)
@click.option(
    "--plots",
    type=click.Path(file_okay=False, path_type=Path),
    default=ROOT / "docs/papers",
    help="Where to write the plots.  [default: docs/papers]",
)
def main(names: tuple[str, ...], data: Path, plots: Path) -> None:
    """Run the named experiments of the four papers, or all of them."""
    if not data.is_dir():
        click.echo(f"Skipped: the data sets are not in {data}. Name their folder with --data.", err=True)
        return
    threadpool_limits(1)  # the run times compare algorithms, so scikit-learn may use no second core either
    try:
        plots.mkdir(parents=True, exist_ok=True)
        for name in names or EXPERIMENTS:
            click.echo(f"Running {name}...", err=True)
            started = time.process_time()
            for table in EXPERIMENTS[name](data, plots):
                click.echo(table)
            click.echo(f"{name} took {time.process_time() - started:.0f} s of CPU", err=True)
    except OSError as error:
        raise click.ClickException(str(error)) from error


if __name__ == "__main__":
    main()

"""`edgeagent convert`: history files as clean CSV."""

from itertools import chain
from operator import attrgetter
from pathlib import Path

import click

from edgeagent.cli.file_options import file_options, load_history
from edgeagent.sources.files import FileOptions, write_readings


@click.command("convert")
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=click.Path(path_type=Path))
@file_options
def command(files: tuple[Path, ...], reading: FileOptions) -> None:
    """Print the readings in history files as clean CSV.

    The rows are in time order, in UTC and standard units, without duplicates. They are what
    backtest, import and export would read from the same files.
    """
    stations = load_history(files, reading).stations
    with click.open_file("-", "w", encoding="utf-8") as out:
        write_readings(sorted(chain.from_iterable(stations.values()), key=attrgetter("time")), out)
        out.flush()

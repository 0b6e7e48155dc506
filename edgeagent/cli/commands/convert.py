"""`edgeagent convert`: history files as clean CSV."""

import sys
from io import TextIOWrapper
from pathlib import Path
from typing import cast

import click

from edgeagent.cli.file_options import file_options, files_argument, load_history
from edgeagent.sources.files import FileOptions, write_readings


@click.command("convert")
@files_argument
@file_options
def command(files: tuple[Path, ...], reading: FileOptions) -> None:
    """Print the readings in history files as clean CSV.

    The rows are in time order, in UTC and standard units, without duplicates. They are what
    backtest, import and export would read from the same files.
    """
    stations = load_history(files, reading).stations
    cast(TextIOWrapper, sys.stdout).reconfigure(encoding="utf-8", write_through=False)
    write_readings(stations.values(), sys.stdout)
    sys.stdout.flush()

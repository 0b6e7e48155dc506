"""`edgeagent demo`: a broker, sensors and the real daemon on loopback, in fast time."""

import importlib.util
import shlex
import sys
from pathlib import Path

import click

from edgeagent.cli.file_options import file_options, load_history
from edgeagent.errors import EdgeagentError
from edgeagent.sources.files import FileOptions


@click.command("demo")
@click.argument("file", required=False, type=click.Path(path_type=Path))
@click.option(
    "--seconds",
    type=click.FloatRange(min=0, min_open=True),
    metavar="N",
    help="Stop after this many seconds. Default: run until Ctrl-C on a terminal, else 60.",
)
@file_options
def command(file: Path | None, seconds: float | None, reading: FileOptions) -> None:
    """Show forecasts for simulated sensors, or for the history in FILE.

    The demo starts a broker and the real agent, which only this machine can reach. It needs no sensor and
    no set-up, and it keeps no files.
    """
    if importlib.util.find_spec("amqtt") is None:
        raise EdgeagentError(
            f'the demo needs its broker: {shlex.quote(sys.executable)} -m pip install "edgeagent[demo]"'
        )

    from edgeagent.cli.commands.demo import feed, show

    show.run(feed.replayed(file.name, load_history([file], reading)) if file else feed.simulated(), seconds)

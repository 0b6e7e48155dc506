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
    help="Stop after this long.  [default: at Ctrl-C on a terminal, else 60]",
)
@file_options
def command(file: Path | None, seconds: float | None, reading: FileOptions) -> None:
    """Watch it forecast simulated sensors, or FILE replayed.

    Starts a broker and the real daemon on this machine alone, and shows the forecasts as a subscriber
    receives them. It needs no sensor and no set-up, and keeps nothing.
    """
    if importlib.util.find_spec("amqtt") is None:
        raise EdgeagentError(
            f'the demo needs its broker: {shlex.quote(sys.executable)} -m pip install "edgeagent[demo]"'
        )

    from edgeagent.cli.commands.demo import feed, show

    show.run(feed.replayed(file.name, load_history([file], reading)) if file else feed.simulated(), seconds)

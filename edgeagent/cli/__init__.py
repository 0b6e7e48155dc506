"""The command line. Each command is a module of `commands`, imported only when it is used."""

import importlib
import io
import os
import sys
from typing import Any

import click

from edgeagent import __version__
from edgeagent.errors import EdgeagentError
from edgeagent.threads import ONE_THREAD

# Listed here, so that `--help` imports none of them.
_SUMMARIES = {
    "run": "Run the agent: read sensors and publish forecasts.",
    "demo": "Show forecasts for simulated sensors, or for a file.",
    "discover": "Find the sensors on a broker, and write a config.",
    "service": "Print, install or remove the systemd unit.",
    "status": "Show each station's forecast, skill and health.",
    "doctor": "Check the set-up, and say how to fix any problem.",
    "notify": "List the addresses for notices, or send a test.",
    "backtest": "Replay history, and score the forecasts.",
    "calibrate": "Test whether calibration would improve a sensor.",
    "import": "Add history to a station.",
    "export": "Write a station's model as an ONNX file.",
    "history": "Print a station's history as CSV.",
    "report": "Summarise the air quality of a month or a year.",
    "remove": "Delete a station, or some of its hours.",
    "convert": "Print history files as clean CSV.",
    "decode": "Show what MQTT messages mean.",
}


class _Commands(click.Group):
    def main(self, *args: Any, **kwargs: Any) -> Any:
        # Before a command's module imports NumPy.
        os.environ.update(ONE_THREAD)
        return super().main(*args, **kwargs)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_SUMMARIES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _SUMMARIES:
            return None
        module = "import_history" if cmd_name == "import" else cmd_name
        command: click.Command = importlib.import_module(f"{__name__}.commands.{module}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(_SUMMARIES.items()))

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when a reader such as `head` has had enough
        except (EdgeagentError, OSError) as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(getattr(error, "exit_status", 1))


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="edgeagent")
def main() -> None:
    """Forecast PM2.5 for the next 48 hours from the air-quality sensors on an MQTT broker."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")

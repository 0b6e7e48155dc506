"""Options that several commands share. Pass what they collect to `load_config`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from edgeagent.errors import UsageError

if TYPE_CHECKING:
    from edgeagent.config.schema import Config

_Command = TypeVar("_Command", bound=Callable[..., Any])
PATH = click.Path(path_type=Path, readable=False)

config = click.option(
    "--config",
    "config_path",
    type=PATH,
    metavar="FILE",
    help="The TOML settings. Default: /etc/edgeagent/config.toml, else ~/.config/edgeagent/config.toml.",
)

state_dir = click.option(
    "--state-dir",
    type=PATH,
    metavar="DIR",
    help="Where history is kept. Default: /var/lib/edgeagent if it exists, else ~/.local/state/edgeagent.",
)

places = click.option(
    "--places",
    type=PATH,
    metavar="FILE",
    help="A CSV with station, latitude and longitude and, optionally, name, indoor and public.",
)

topics = click.option(
    "--topic",
    "topics",
    multiple=True,
    metavar="FILTER",
    help="Subscribe to this; may be repeated. Default: sensors/# and the known firmwares' topics.",
)

as_json = click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")

yes = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")

clock = click.option(
    "--clock",
    type=click.Choice(["live", "replay"]),
    help="What closes an hour: this machine's clock (the default), or the messages' own times.",
)

_BROKER_OPTIONS = (
    ("--broker", "URL", str, "mqtt://, mqtts://, ws:// or wss://. Default: mqtt://localhost:1883."),
    ("--username", "NAME", str, "The user name at the broker."),
    ("--password-file", "FILE", PATH, "A file that holds the password. Or set EDGEAGENT_PASSWORD."),
    ("--ca-file", "FILE", PATH, "Trust this certificate authority in place of the system's."),
    ("--cert-file", "FILE", PATH, "A client certificate."),
    ("--key-file", "FILE", PATH, "The client certificate's key."),
)


def broker(command: _Command) -> _Command:
    """Add `--broker` and the options for logging in to it."""
    for flag, metavar, kind, text in reversed(_BROKER_OPTIONS):
        command = click.option(flag, type=kind, metavar=metavar, help=text)(command)
    return command


def span(command: _Command) -> _Command:
    """Add `--from` and `--to`, for `span_of`."""
    first = click.option("--from", "start", metavar="TIME", help="The first day or hour, such as 2026-03-04.")
    last = click.option("--to", "end", metavar="TIME", help="The last day, or the time at which to stop.")
    return first(last(command))


def span_of(start: str | None, end: str | None) -> tuple[int, int]:
    """The first step, and the one after the last. Raises UsageError."""
    from edgeagent.reports.history import bounds

    if "" in (start, end):
        raise UsageError("--from or --to is empty: give a date, or leave the option out")
    try:
        return bounds(start, end)
    except ValueError as error:
        raise UsageError(f"--{error}") from error


def load_config(config_path: Path | None = None, **flags: Any) -> "Config":
    """The settings, with each flag under the name of its key. Their time zone and language are put in force.

    Raises UsageError.
    """
    from edgeagent.config import loading
    from edgeagent.config.timezone import use_timezone
    from edgeagent.words.language import use_language

    loaded = loading.load_config(config_path, **flags)
    if loaded.timezone:
        use_timezone(loaded.timezone)
    use_language(loaded.language or "en")
    return loaded

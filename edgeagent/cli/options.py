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
    help="The config file. Default: /etc/edgeagent/config.toml, else ~/.config/edgeagent/config.toml.",
)

state_dir = click.option(
    "--state-dir",
    type=PATH,
    metavar="DIR",
    help="The state folder, which holds the history. "
    "Default: /var/lib/edgeagent if it exists, else ~/.local/state/edgeagent.",
)

places = click.option(
    "--places",
    type=PATH,
    metavar="FILE",
    help="A CSV file with the columns station, latitude and longitude. "
    "It may also have name, indoor and public.",
)

topics = click.option(
    "--topic",
    "topics",
    multiple=True,
    metavar="FILTER",
    help="A topic filter to subscribe to. Can be repeated. "
    "Default: sensors/# and the topics of the known firmwares.",
)

as_json = click.option("--json", "as_json", is_flag=True, help="Print the results as JSON.")

yes = click.option("--yes", "-y", is_flag=True, help="Do not ask for confirmation.")

clock = click.option(
    "--clock",
    type=click.Choice(["live", "replay"]),
    help="Take the time from this machine (live), or from the messages' timestamps (replay). Default: live.",
)

_BROKER_OPTIONS = (
    (
        "--broker",
        "URL",
        str,
        "The broker's address (mqtt://, mqtts://, ws:// or wss://). Default: mqtt://localhost:1883.",
    ),
    ("--username", "NAME", str, "The user name for the broker."),
    ("--password-file", "FILE", PATH, "A file with the password. You can set EDGEAGENT_PASSWORD instead."),
    ("--ca-file", "FILE", PATH, "Trust this certificate authority instead of those of the system."),
    ("--cert-file", "FILE", PATH, "A client certificate in PEM format."),
    ("--key-file", "FILE", PATH, "The private key of the client certificate."),
)


def broker(command: _Command) -> _Command:
    """Add `--broker` and the options for logging in to it."""
    for flag, metavar, kind, text in reversed(_BROKER_OPTIONS):
        command = click.option(flag, type=kind, metavar=metavar, help=text)(command)
    return command


def span(command: _Command) -> _Command:
    """Add `--from` and `--to`, for `span_of`."""
    first = click.option("--from", "start", metavar="TIME", help="The first day or hour, such as 2026-03-04.")
    last = click.option("--to", "end", metavar="TIME", help="The last day, or the time to stop before.")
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
    """The settings, with each flag under the name of its key. Also applies their time zone and language.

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

"""The options of every command that reads history files, and the check of what it writes."""

import functools
import io
import os
from collections.abc import Callable, Collection, Iterable
from datetime import tzinfo
from pathlib import Path
from typing import Any

import click

from edgeagent.cli.terminal import tell
from edgeagent.errors import UsageError
from edgeagent.readings import QUANTITIES
from edgeagent.sources.files import FileOptions, History, read_history
from edgeagent.sources.files.tables.dates import parse_zone
from edgeagent.sources.files.tables.options import ROLES
from edgeagent.sources.sensors.units import conversion, unit_names

OUTPUT_FILE = click.Path(dir_okay=False, writable=True, readable=False, path_type=Path)

files_argument = click.argument(
    "files", metavar="FILE...", nargs=-1, required=True, type=click.Path(path_type=Path)
)


def _zone(_context: click.Context, _option: click.Parameter, name: str | None) -> tzinfo | None:
    zone = None if name is None else parse_zone(name)
    if name is not None and zone is None:
        raise click.BadParameter(f"{name!r} is no time zone; give one such as Europe/Berlin or +01:00")
    return zone


def _pairs(texts: Iterable[str], names: Collection[str], form: str) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for text in texts:
        name, _, value = (part.strip() for part in text.partition("="))
        if name not in names or not value:
            raise click.BadParameter(f"{text!r} is not {form}, starting with one of {', '.join(names)}")
        if pairs.setdefault(name, value) != value:
            raise click.BadParameter(f"{name} is given twice")
    return pairs


def _columns(context: click.Context, _option: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    roles = (*ROLES, "reference") if context.command.name == "calibrate" else ROLES
    columns = _pairs(texts, roles, "QUANTITY=HEADER")
    headers = [header for role, header in columns.items() if role in QUANTITIES]
    if twice := next((header for header in headers if headers.count(header) > 1), None):
        raise click.BadParameter(f"{twice!r} is given for two quantities")
    return columns


def _units(_context: click.Context, _option: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    units = _pairs(texts, QUANTITIES, "QUANTITY=UNIT")
    for quantity, unit in units.items():
        if conversion(quantity, unit) is None:
            raise click.BadParameter(f"{quantity} comes in {', '.join(unit_names(quantity))}, not {unit!r}")
    return units


def _encoding(_context: click.Context, _option: click.Parameter, name: str | None) -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(), name or "utf-8-sig").encoding
    except LookupError as error:
        raise click.BadParameter(f"{name!r} is no text encoding; give one such as cp1252") from error


_OPTIONS = (
    click.option(
        "--timezone",
        metavar="NAME",
        callback=_zone,
        help="The time zone of timestamps that have none, such as Europe/Berlin or +01:00. Default: UTC.",
    ),
    click.option(
        "--column",
        "columns",
        metavar="QUANTITY=HEADER",
        multiple=True,
        callback=_columns,
        help="The column or entity that holds a quantity, or the time, date or station. Can be repeated.",
    ),
    click.option(
        "--unit",
        "units",
        metavar="QUANTITY=UNIT",
        multiple=True,
        callback=_units,
        help="The unit of a quantity in the files, such as temperature=F. Can be repeated.",
    ),
    click.option(
        "--station-columns", is_flag=True, help="Read each column of numbers as a separate station."
    ),
    click.option(
        "--stamped",
        type=click.Choice(["start", "end"]),
        help="Whether a timestamp marks the start or the end of its hour. "
        "Default: what the file says, else start.",
    ),
    click.option(
        "--date-order",
        type=click.Choice(["dmy", "mdy", "ymd"]),
        help="The order of day, month and year in a date such as 01/02/03.",
    ),
    click.option(
        "--decimal",
        type=click.Choice(["point", "comma"]),
        help="The decimal mark, which decides what a number such as 1,234 means.",
    ),
    click.option("--encoding", metavar="NAME", callback=_encoding, help="The text encoding. Default: UTF-8."),
)


def file_options(function: Callable[..., None]) -> Callable[..., None]:
    """Add the options to a command's function, which gets them as one argument, `reading: FileOptions`."""

    @functools.wraps(function)
    def with_reading(*args: Any, **given: Any) -> None:
        names = given.keys() & FileOptions.__struct_fields__
        reading = FileOptions(**{name: given.pop(name) for name in names})
        function(*args, reading=reading, **given)

    for option in reversed(_OPTIONS):
        option(with_reading)
    return with_reading


def load_history(paths: Iterable[Path], reading: FileOptions) -> History:
    """Read the files, and tell the user on standard error what was used and dropped."""
    history = read_history(paths, reading)
    tell(*history.notes)
    return history


def check_output(path: Path | None, inputs: Iterable[Path]) -> None:
    """Refuse, before the long work, a path that cannot be written or that would replace an input."""
    if path is None:
        return
    if not path.exists() and not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise UsageError(f"cannot write {path}: the folder {path.parent} does not exist, or is read-only")
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise UsageError(f"{path} is also an input: name another file for the output")

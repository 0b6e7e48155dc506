"""Files that a command writes."""

import os
from collections.abc import Iterable
from pathlib import Path

import click

from edgeagent.errors import UsageError

OUTPUT_FILE = click.Path(dir_okay=False, writable=True, readable=False, path_type=Path)


def check_output(path: Path | None, inputs: Iterable[Path]) -> None:
    """Refuse, before the long work, a path that cannot be written or that would replace an input."""
    if path is None:
        return
    if not path.exists() and not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise UsageError(f"cannot write {path}: the folder {path.parent} does not exist, or is read-only")
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise UsageError(f"{path} is also an input: name another file for the output")

"""The systemd unit, with the paths of this installation."""

import importlib.resources
import sys
from collections.abc import Iterable
from pathlib import Path

import edgeagent
from edgeagent.config.locations import SERVICE_STATE
from edgeagent.errors import UsageError

# What ProtectHome and PrivateTmp replace with empty folders.
_HIDDEN = ("/home", "/root", "/run/user", "/tmp", "/var/tmp")


def render(config: Path | None = None, state_dir: Path | None = None, files: Iterable[Path] = ()) -> str:
    """The unit that runs this very Python. None leaves a path at the service's default.

    Whatever it needs from a home folder, `files` included, is mounted into its sandbox. That also gets it
    past a home that other users may not enter, which is the default on Raspberry Pi OS.
    """
    command = [sys.executable, "-m", "edgeagent", "run"]
    if config:
        command += ["--config", str(config)]
    needed = [*_program_folders(), *files, *([config] if config else [])]
    mounts = [f"BindReadOnlyPaths={_quote(str(path))}" for path in _outermost(filter(is_hidden, needed))]
    if state_dir and state_dir != SERVICE_STATE:
        command += ["--state-dir", str(state_dir)]
        mounts += ["# This folder must exist and belong to the user.", f"BindPaths={_quote(str(state_dir))}"]
    # Variables are expanded in the arguments, but not in the program's own path.
    words = [command[0], *(word.replace("$", "$$") for word in command[1:])]
    template = importlib.resources.files(__package__).joinpath("edgeagent.service").read_text("utf-8")
    return template.format(command=" ".join(map(_quote, words)), mounts="".join(f"{m}\n" for m in mounts))


def is_hidden(path: Path) -> bool:
    """Whether the service's sandbox hides a path."""
    return any(path.is_relative_to(folder) for folder in _HIDDEN)


def _program_folders() -> list[Path]:
    # An editable install leaves the package in its clone. A managed Python may sit behind links.
    folders = [Path(sys.prefix), Path(sys.base_prefix), Path(edgeagent.__file__).parents[1]]
    return [*folders, *(folder.resolve() for folder in folders)]


def _outermost(paths: Iterable[Path]) -> list[Path]:
    unique = set(paths)
    return sorted(path for path in unique if unique.isdisjoint(path.parents))


def _quote(word: str) -> str:
    if not word.isprintable() or set(word) & set("\"'\\:"):
        raise UsageError(f"systemd cannot use the path {word!r}: choose one without quotes, colons or \\")
    word = word.replace("%", "%%")
    return f'"{word}"' if " " in word else word

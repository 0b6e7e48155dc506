"""Copies of hours that others have taken the place of, in files that `import` reads back exactly."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from edgeagent.errors import EdgeagentError
from edgeagent.files import PRIVATE_FILE, replacing
from edgeagent.steps import Step
from edgeagent.store.hours import Hour, hour_of, write_hours

KEPT_REPAIRS = 10
"""For each station."""
_REPLACED, _JOINED = "replaced", "joined"


def keep_replaced(folder: Path, station: str, steps: Sequence[Step]) -> Path:
    """The way back from `import --replace`. The oldest such file is deleted. Raises EdgeagentError."""
    path = _write(_next_path(folder, station, _REPLACED), station, steps)
    for old in list(_numbered(folder, station, _REPLACED).values())[:-KEPT_REPAIRS]:
        with contextlib.suppress(OSError):
            old.unlink()
    return path


def keep_joined(folder: Path, station: str, former: str, steps: Sequence[Step]) -> Path:
    """The hours of a station that has become part of another. Raises EdgeagentError."""
    return _write(_next_path(folder, station, _JOINED), former, steps)


def move(folder: Path, old: str, new: str) -> None:
    """A station's copies follow it to its new name, so that they are removed with it."""
    for kind in (_REPLACED, _JOINED):
        for path in _numbered(folder, old, kind).values():
            with contextlib.suppress(OSError):
                path.rename(_next_path(folder, new, kind))


def of(folder: Path, station: str) -> list[Path]:
    return [path for kind in (_REPLACED, _JOINED) for path in _numbered(folder, station, kind).values()]


def delete(folder: Path, station: str) -> None:
    for path in of(folder, station):
        with contextlib.suppress(OSError):
            path.unlink()


def _write(path: Path, station: str, steps: Sequence[Step]) -> Path:
    hours = list(map(_whole_hour, steps))
    final = any(hour.lacks_raw for hour in hours)
    try:
        with (
            replacing(path, PRIVATE_FILE, draft=path.with_name("replaced.tmp")) as draft,
            draft.open("w", encoding="utf-8") as out,
        ):
            write_hours(out, [station], lambda _: hours, with_raw=final)
    except OSError as error:
        text = f"nothing was replaced, since {path} cannot be written: {error.strerror}"
        raise EdgeagentError(text) from error
    return path


def _whole_hour(step: Step) -> Hour:
    """With the PM2.5 of a fault, which is marked as one."""
    hour = hour_of(replace(step, faulty=False), None)
    return hour._replace(marks=replace(hour.marks, fault=step.faulty))


def _next_path(folder: Path, station: str, kind: str) -> Path:
    return folder / f"{station}.{kind}-{max(_numbered(folder, station, kind), default=0) + 1}.csv"


def _numbered(folder: Path, station: str, kind: str) -> dict[int, Path]:
    """Oldest first."""
    numbers = {path.stem.rpartition("-")[2]: path for path in folder.glob(f"{station}.{kind}-*.csv")}
    return dict(sorted((int(number), path) for number, path in numbers.items() if number.isdecimal()))

"""Checkpoints as files, since SQLite would write each twice, and at ten times the CPU.

A station has two paths, and uses them in turn. Its row in the state file holds a *mark*: which of them
counts, and how that file begins. So a checkpoint still takes effect with the transaction of its steps.
"""

import contextlib
from pathlib import Path

from edgeagent.files import PRIVATE_FILE, make_folder, replacing

_HEAD_BYTES = 8
"""A checkpoint begins with its checksum."""


def read(folder: Path, station: str, mark: bytes) -> bytes | None:
    """None where the marked file is gone, or is another."""
    try:
        checkpoint = _path(folder, station, mark[0]).read_bytes()
    except OSError:
        return None
    return checkpoint if checkpoint[:_HEAD_BYTES] == mark[1:] else None


def write(folder: Path, station: str, checkpoint: bytes, beside: bytes | None) -> bytes:
    """Write a file without touching the one with the mark `beside`, and return its own. Raises OSError."""
    turn = 0 if beside is None else (beside[0] + 1) % 2
    path = _path(folder, station, turn)
    make_folder(path.parent)
    with replacing(path, PRIVATE_FILE, draft=folder / "checkpoint.tmp") as draft:
        draft.write_bytes(checkpoint)
    return bytes([turn]) + checkpoint[:_HEAD_BYTES]


def delete(folder: Path, station: str, keep: bytes | None = None) -> None:
    """Delete a station's files, but for the one with this mark."""
    for turn in (0, 1):
        if keep is None or turn != keep[0]:
            with contextlib.suppress(OSError):
                _path(folder, station, turn).unlink()


def _path(folder: Path, station: str, turn: int) -> Path:
    return folder / "checkpoints" / f"{station}.{turn}"

"""How a reader has a running daemon save now, with no right but to read the state folder.

The reader holds a shared lock on an empty file. The daemon sees that, saves, and touches the file.
"""

import contextlib
import fcntl
import os
import select
from collections.abc import Callable
from pathlib import Path

from edgeagent.files import PRIVATE_FILE
from edgeagent.store.lock import is_locked

_FILE = "save.lock"
_POLL_SECONDS, _POLLS = 0.05, 40


def request_save(folder: Path) -> None:
    """Wait for the daemon to save. Where none runs, or it does not answer soon, its last save must do."""
    with contextlib.suppress(OSError), (folder / _FILE).open("rb") as file:
        touched = os.fstat(file.fileno()).st_ctime_ns
        fcntl.flock(file, fcntl.LOCK_SH)
        for _ in range(_POLLS):
            if os.fstat(file.fileno()).st_ctime_ns != touched or not is_locked(folder):
                return
            select.select([], [], [], _POLL_SECONDS)


def answer_save_request(folder: Path, save: Callable[[], None]) -> None:
    """Call `save` if a reader waits for that."""
    path = folder / _FILE
    try:
        with os.fdopen(os.open(path, os.O_RDONLY | os.O_CREAT, PRIVATE_FILE), "rb") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        save()
        with contextlib.suppress(OSError):
            os.utime(path)
    except OSError:
        pass  # the disk is full or read-only, which the next save reports

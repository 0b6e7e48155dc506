"""How a command has the running daemon change the state, which so keeps its one writer.

The command writes a file in the state folder, and holds a lock on it while it waits. The daemon appends a
mark when it begins, and a line with its answer once the change is saved. A file that nobody locks is
deleted unread, so nothing is done long after its command was killed. Every request can safely be done twice.
"""

import contextlib
import fcntl
import os
import stat
import struct
import time
from collections.abc import Callable
from pathlib import Path

from edgeagent.errors import EdgeagentError
from edgeagent.store.lock import is_locked

MAX_BYTES = 16_000_000
PATIENCE_SECONDS = 30.0
"""For the daemon to begin. It may then take as long as it needs."""

_PATTERN = "*.request"
_LENGTH = struct.Struct("<Q")
_BEGUN, _END = b"+", b"\n"
_POLL_SECONDS = 0.05
_UNLOCKED_SECONDS = 60.0


def ask(folder: Path, request: bytes) -> bytes | None:
    """The daemon's answer, or None once the folder has no writer. Raises EdgeagentError."""
    if len(request) > MAX_BYTES:
        raise EdgeagentError(
            f"that is {len(request) / 1e6:.0f} MB of hours and weather for one station, and a running daemon "
            f"takes {MAX_BYTES / 1e6:.0f} MB at a time: import it in parts, or stop the daemon first"
        )
    path = folder / _PATTERN.replace("*", os.urandom(8).hex())
    try:
        with path.open("xb+") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            _give_to_daemon(file.fileno(), folder)
            file.write(_LENGTH.pack(len(request)) + request)
            file.flush()
            return _await_answer(folder, file.read)
    except PermissionError:
        raise EdgeagentError(f"no permission to change the state in {folder}: use sudo") from None
    except OSError as error:
        raise EdgeagentError(f"cannot write to {folder}: {error.strerror or error}") from error
    finally:
        with contextlib.suppress(OSError):
            path.unlink()


def answer_one(folder: Path, serve: Callable[[bytes], bytes]) -> bool:
    """Serve a request that waits, and say whether there was one. The answer must be one line."""
    for path in folder.glob(_PATTERN):
        # It may be withdrawn at any moment. A disk that fails is reported by the next save.
        with contextlib.suppress(OSError):
            if _answer(path, serve):
                return True
    return False


def _give_to_daemon(descriptor: int, folder: Path) -> None:
    """Whoever may write to the folder may use the file, whatever sudo and the umask made of it."""
    status = folder.stat()
    for owner in (-1, status.st_uid):  # only root may give a file away
        with contextlib.suppress(OSError):
            os.fchown(descriptor, owner, status.st_gid)
    with contextlib.suppress(OSError):  # FAT has no modes
        os.fchmod(descriptor, 0o666 if status.st_mode & stat.S_IWOTH else 0o660)


def _await_answer(folder: Path, read: Callable[[], bytes]) -> bytes | None:
    deadline, answer = time.monotonic() + PATIENCE_SECONDS, b""
    while True:
        running = is_locked(folder)  # asked first, or an answer given just before a stop would be missed
        answer += read()
        if answer.endswith(_END):
            return answer.lstrip(_BEGUN)
        if not running:
            return None
        if not answer and time.monotonic() > deadline:
            raise EdgeagentError(
                f"the state in {folder} is in use by another edgeagent that does not answer: it is busy, "
                "or of an older version. Try again, or stop it first (sudo systemctl stop edgeagent)"
            )
        time.sleep(_POLL_SECONDS)


def _answer(path: Path, serve: Callable[[bytes], bytes]) -> bool:
    with os.fdopen(os.open(path, os.O_RDWR | os.O_APPEND | os.O_NOFOLLOW), "rb+") as file:
        status = os.fstat(file.fileno())
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            pass
        else:
            if status.st_size or abs(time.time() - status.st_mtime) > _UNLOCKED_SECONDS:  # else just created
                path.unlink()
            return False
        if status.st_size < _LENGTH.size:
            return False
        (length,) = _LENGTH.unpack(file.read(_LENGTH.size))
        if length > MAX_BYTES or status.st_size < _LENGTH.size + length:
            return False
        request = file.read(length)
        if file.read().endswith(_END):
            return False
        os.write(file.fileno(), _BEGUN)
        os.write(file.fileno(), serve(request) + _END)
        return True

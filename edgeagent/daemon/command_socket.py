"""How a command reaches the running daemon, so that the state keeps its one writer.

The command sends its request to a Unix socket in the state folder. The daemon sends one byte when it begins,
which fails if the command has given up, and then its answer. Every request can safely be done twice.
An empty request asks only for a save, which all who may read the folder may do.
"""

import contextlib
import logging
import math
import os
import socket
import stat
import struct
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from edgeagent.daemon.calls import Calls
from edgeagent.daemon.process.logs import Trouble
from edgeagent.errors import EdgeagentError
from edgeagent.store.lock import is_locked
from edgeagent.threads import rest

FILE = "agent.sock"
MAX_BYTES = 16_000_000
PATIENCE_SECONDS = 30.0
"""For the daemon to begin. It may then take as long as it needs."""

_SAVE_SECONDS, _SEND_SECONDS, _RETRY_SECONDS, _LISTEN_SECONDS = 2.0, 10.0, 0.05, 5.0
_BEGUN, _FORBIDDEN = b"+", b"-"
_PEER = struct.Struct("iII")

_log = logging.getLogger(__name__)


def request_save(folder: Path) -> None:
    """Wait for the daemon to save. Where none runs, or it does not answer soon, its last save must do."""
    with contextlib.suppress(OSError):
        _exchange(folder, b"", _SAVE_SECONDS, _SAVE_SECONDS)


def ask(folder: Path, request: bytes) -> bytes | None:
    """The daemon's answer, or None if the folder's writer has left without one. Raises EdgeagentError."""
    if len(request) > MAX_BYTES:
        raise EdgeagentError(
            f"that is {len(request) / 1e6:.0f} MB of hours and weather for one station, and a running daemon "
            f"takes {MAX_BYTES / 1e6:.0f} MB at a time: import it in parts, or stop the daemon first"
        )
    deadline = time.monotonic() + PATIENCE_SECONDS
    while (left := deadline - time.monotonic()) > 0:
        try:
            return _exchange(folder, request, left, None) or None
        except PermissionError:
            raise EdgeagentError(f"no permission to change the state in {folder}: use sudo") from None
        except OSError:  # the writer is starting or stopping, or is another command
            if not is_locked(folder):
                return None
            rest(_RETRY_SECONDS)
    raise EdgeagentError(
        f"the state in {folder} is in use by another edgeagent that does not answer: it is busy, "
        "or of an older version. Try again, or stop it first (sudo systemctl stop edgeagent)"
    )


class CommandSocket:
    """Has the loop `serve` one request after another. Only the folder's writer may make one."""

    def __init__(self, folder: Path, calls: Calls, serve: Callable[[bytes], bytes]) -> None:
        self._folder, self._calls, self._serve = folder, calls, serve
        self._listening = False
        self._trouble = Trouble(_log, "commands reach the agent again")

    def tend(self) -> float:
        """A chore of the loop: listen, as soon as the disk allows it."""
        if not self._listening:
            try:
                listener = self._listen()
            except OSError as error:
                path = self._folder / FILE
                self._trouble.report(f"cannot make {path}, so commands cannot reach the agent: {error}")
                return _LISTEN_SECONDS
            self._listening = True
            self._trouble.clear()
            threading.Thread(target=self._accept, args=[listener], name="commands", daemon=True).start()
        return math.inf

    def close(self) -> None:
        with contextlib.suppress(OSError):
            (self._folder / FILE).unlink()

    def _listen(self) -> socket.socket:
        (self._folder / FILE).unlink(missing_ok=True)
        with socket.socket(socket.AF_UNIX) as listener, _address(self._folder) as address:
            listener.bind(address)
            (self._folder / FILE).chmod(0o660)
            listener.listen()
            return listener.dup()

    def _accept(self, listener: socket.socket) -> None:
        while True:
            try:
                with listener.accept()[0] as channel:
                    self._answer(channel)
            except OSError:  # a command may die at any moment, and descriptors may run out
                rest(_RETRY_SECONDS)

    def _answer(self, channel: socket.socket) -> None:
        def begin() -> bytes:
            channel.sendall(_BEGUN)
            return self._serve(request)

        channel.settimeout(_SEND_SECONDS)
        with channel.makefile("rb") as stream:
            request = stream.read(MAX_BYTES)
        allowed = not request or _may_write(channel, self._folder)
        channel.sendall(self._calls.ask(begin) if allowed else _FORBIDDEN)


def _exchange(folder: Path, request: bytes, to_begin: float, to_answer: float | None) -> bytes:
    with socket.socket(socket.AF_UNIX) as channel:
        channel.settimeout(to_begin)
        with _address(folder) as address:
            channel.connect(address)
        channel.sendall(request)
        channel.shutdown(socket.SHUT_WR)
        if channel.recv(1) == _FORBIDDEN:
            raise PermissionError
        channel.settimeout(to_answer)
        with channel.makefile("rb") as answer:
            return answer.read()


def _may_write(channel: socket.socket, folder: Path) -> bool:
    """Whoever else could connect is in the folder's group."""
    _, user, _ = _PEER.unpack(channel.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _PEER.size))
    return user in (0, os.geteuid()) or bool(folder.stat().st_mode & stat.S_IWGRP)


@contextlib.contextmanager
def _address(folder: Path) -> Iterator[str]:
    """A socket's address has at most 107 bytes, and the folder's path may have more."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield f"/proc/self/fd/{descriptor}/{FILE}"
    finally:
        os.close(descriptor)

"""How other threads reach the loop, which alone may touch the stations and the state."""

import contextlib
import os
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

_SLICE_SECONDS = 0.05

_Result = TypeVar("_Result")


class Calls:
    """A queue with one place for each thread that waits. It can be read by `select` while it has news."""

    def __init__(self) -> None:
        self._bell, self._rope = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        self._waiting: deque[tuple[Callable[[], Any], Future[Any]]] = deque()
        self.answered_at = time.monotonic()

    def fileno(self) -> int:
        return self._bell

    def wake(self) -> None:
        """End the loop's sleep. Safe in a signal's handler too."""
        with contextlib.suppress(BlockingIOError):  # it is ringing already
            os.write(self._rope, b".")

    def ask(self, work: Callable[[], _Result], seconds: float | None = None) -> _Result:
        """Have the loop do some work. Raises what that raises, or TimeoutError."""
        reply: Future[_Result] = Future()
        self._waiting.append((work, reply))
        self.wake()
        try:
            return reply.result(seconds)
        finally:
            with contextlib.suppress(ValueError):
                self._waiting.remove((work, reply))

    def answer(self) -> None:
        """Call at each turn of the loop."""
        self.answered_at = time.monotonic()
        with contextlib.suppress(BlockingIOError):
            os.read(self._bell, 4096)
        while time.monotonic() - self.answered_at < _SLICE_SECONDS:
            try:
                work, reply = self._waiting.popleft()
            except IndexError:
                return
            try:
                reply.set_result(work())
            except Exception as error:
                reply.set_exception(error)
        self.wake()  # for those that are left

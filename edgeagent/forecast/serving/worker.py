"""Where slow work is done. The daemon has a worker process; a backtest does it on the spot."""

from collections.abc import Callable
from functools import partial
from typing import Any, Protocol


class Job(Protocol):
    """Work that was handed in. `concurrent.futures.Future` is one."""

    def done(self) -> bool: ...

    def result(self) -> Any:
        """Wait for the result. Raises where the work failed, crashed or hung."""


class Worker(Protocol):
    """Takes a module-level function and arguments that can be pickled."""

    def submit(self, function: Callable[..., Any], /, *args: Any) -> Job: ...


class _Deferred:
    def __init__(self, work: Callable[[], Any]) -> None:
        self.result = work

    def done(self) -> bool:
        return True


class InlineWorker:
    """Does the work in this process, when its result is asked for."""

    def submit(self, function: Callable[..., Any], /, *args: Any) -> Job:
        return _Deferred(partial(function, *args))

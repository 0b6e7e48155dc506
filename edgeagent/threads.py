"""One thread for linear algebra, one for each call that may block, and how a thread sleeps."""

import select
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, Protocol, TypeVar

_Result = TypeVar("_Result")

# More would only burn CPU. This is for a process of our own.
# A BLAS library reads its variable once, when NumPy is first imported.
ONE_THREAD = dict.fromkeys(
    ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)


def one_thread() -> AbstractContextManager[object]:
    """For another program's process: limit BLAS from now until the `with` block ends."""
    limit: AbstractContextManager[object] = _controller().limit(limits=1, user_api="blas")
    return limit


@cache
def _controller() -> Any:
    """Finding the loaded libraries takes a millisecond, and only NumPy's matters here."""
    import numpy  # noqa: F401 (only a library that is loaded can be found)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def in_background(name: str, work: Callable[[], _Result]) -> Future[_Result]:
    """Start some work. Unlike an executor's, its thread never holds up the exit."""
    future: Future[_Result] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, name=name, daemon=True).start()
    return future


class Bell(Protocol):
    """Ends a wait as soon as it can be read."""

    def fileno(self) -> int: ...


def rest(seconds: float, *bells: Bell) -> bool:
    """Sleep for a span, and say whether a bell has rung. `time.sleep` fails under libfaketime."""
    return bool(select.select(bells, [], [], seconds)[0])

"""One thread for linear algebra, where more would only burn CPU, and one for each call that may block."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, TypeVar

_Result = TypeVar("_Result")

# For a process of our own. A BLAS library reads its variable once, when NumPy is first imported.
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

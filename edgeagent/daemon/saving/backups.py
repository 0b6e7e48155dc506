"""Backs the state up while the daemon runs, on a thread, since a fleet's takes minutes.

The same thread first checks the old hours that the start has left unread.
"""

import logging
import math
import sqlite3
import threading
import time
from collections.abc import Callable
from functools import partial

from edgeagent.daemon.process.logs import Trouble
from edgeagent.store.sqlite import backup, database
from edgeagent.store.sqlite.faults import is_damage
from edgeagent.store.writer import Writer

_SHORTEST_SECONDS = 30.0
_RETRY_SECONDS = 600.0
_DAY, _BYTES_A_DAY = 86_400.0, 500_000

_log = logging.getLogger(__name__)


class Backups:
    """Small backups are made daily, and large ones weekly. One is made sooner if the state has doubled."""

    def __init__(self, store: Writer) -> None:
        self._store = store
        self._schedule(_SHORTEST_SECONDS, first=True)
        self._thread: threading.Thread | None = None
        self._error: Exception | None = None
        self._cancelled = threading.Event()
        self._trouble = Trouble(_log, "the state is backed up again")

    def tend(self) -> float:
        """A chore of the loop."""
        store = self._store
        if self._thread is None:
            if store.unchecked:
                self._start(partial(database.check_in_use, store.folder / database.FILE))
            elif store.needs_backup and self._due():
                store.needs_backup = False
                self._start(partial(backup.back_up, store.folder))
        elif not self._thread.is_alive():
            self._finish()
        if self._thread:
            return 0.0
        wait = self._earliest - time.monotonic()
        return wait if wait > 0 else math.inf

    def cancel(self) -> None:
        if self._thread:
            self._cancelled.set()
            self._thread.join()
            self._cancelled.clear()
            self._error = self._thread = None
            self._store.needs_backup = True

    def _start(self, work: Callable[[database.Pulse], None]) -> None:
        def run() -> None:
            try:
                work(self._cancelled.is_set)
            except Exception as error:  # `explain` tells a bug from the rest
                self._error = error

        self._thread = threading.Thread(target=run, name="backup")
        self._thread.start()

    def _finish(self) -> None:
        error, self._error, self._thread = self._error, None, None
        only_checked, self._store.unchecked = self._store.unchecked, False
        if error is None:
            self._trouble.clear()
        else:
            cause = self._store.explain(error)
            self._trouble.report(f"cannot back up the state, so the last backup stays: {cause}")
            self._store.needs_backup = True
            if isinstance(error, sqlite3.Error) and is_damage(error):
                self._store.suspect(error)
        self._schedule(_RETRY_SECONDS if error else _SHORTEST_SECONDS, first=only_checked)

    def _schedule(self, at_least: float, *, first: bool = False) -> None:
        size, written = self._stat(database.BACKUP)
        gap = min(max(size / _BYTES_A_DAY, 1), 7) * _DAY if size else 0
        age = max(time.time() - written, 0) if first else 0
        self._earliest = time.monotonic() + at_least
        self._latest = time.monotonic() + gap - age
        self._state_size = self._stat(database.FILE)[0]

    def _due(self) -> bool:
        now = time.monotonic()
        return now >= self._earliest and (
            now >= self._latest or self._stat(database.FILE)[0] > 2 * self._state_size
        )

    def _stat(self, name: str) -> tuple[int, float]:
        try:
            found = (self._store.folder / name).stat()
        except OSError:
            return 0, 0.0
        return found.st_size, found.st_mtime

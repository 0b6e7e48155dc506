"""Backs the state up while the daemon runs, on a thread, since a fleet's takes minutes."""

import logging
import sqlite3
import threading
import time

from edgeagent.service.logs import Trouble
from edgeagent.store import backup, database
from edgeagent.store.writer import Writer

_FIRST_SECONDS = 30.0
_DAY = 86_400.0

_log = logging.getLogger(__name__)


class Backups:
    """Half a minute after the start, then at growing gaps up to a day for each megabyte, a week at most."""

    def __init__(self, store: Writer) -> None:
        self._store = store
        self._path = store.folder / backup.FILE
        self._gap = _FIRST_SECONDS
        self._due = time.monotonic() + self._gap
        self._thread: threading.Thread | None = None
        self._error: OSError | sqlite3.Error | None = None
        self._cancelled = threading.Event()
        self._trouble = Trouble(_log, "the state is backed up again")

    def tend(self) -> None:
        if self._thread is None:
            if self._store.needs_backup and time.monotonic() >= self._due:
                self._store.needs_backup = False
                self._thread = threading.Thread(target=self._run, name="backup")
                self._thread.start()
        elif not self._thread.is_alive():
            self._finish()

    def cancel(self) -> None:
        if self._thread:
            self._cancelled.set()
            self._thread.join()
            self._store.needs_backup = True

    def _run(self) -> None:
        try:
            backup.back_up(self._store.folder, self._cancelled.is_set)
        except (OSError, sqlite3.Error) as error:
            self._error = error

    def _finish(self) -> None:
        error, self._error, self._thread = self._error, None, None
        if error is None:
            self._trouble.clear()
            days = min(max(self._path.stat().st_size / 1e6, 1), 7) if self._path.exists() else 1
            self._gap = min(4 * self._gap, days * _DAY)
        else:
            self._trouble.report(f"cannot back up the state, so the last backup stays: {error}")
            self._store.needs_backup = True
            if isinstance(error, sqlite3.Error) and database.is_damage(error):
                self._store.suspect(error)
        self._due = time.monotonic() + (min(self._gap, 3600) if error else self._gap)

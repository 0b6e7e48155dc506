"""Changes that wait in memory for one transaction, and go on waiting if the disk refuses it."""

import itertools
import sqlite3
from collections.abc import Callable, Hashable
from typing import TypeVar

from edgeagent.store.sqlite.faults import is_bug

MAX_UNSAVED_STEPS = 50_000
MAX_UNSAVED_ISSUES = 2000
"""Kept while commits fail. Past these the oldest are forgotten."""

Statement = tuple[str, tuple[object, ...]]
_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


class Batch:
    """Changes are written in the order given, then the steps and the weather."""

    def __init__(self) -> None:
        self._changes: dict[Hashable, tuple[Statement, ...]] = {}
        self._passing: set[Hashable] = set()
        self.steps: dict[tuple[str, int], bytes] = {}
        self.weather: dict[tuple[str, int], bytes | None] = {}
        """None deletes."""
        self.bug: Exception | None = None
        """What kept a change out of the last transaction. That change still waits; the rest are saved."""

    def __bool__(self) -> bool:
        return bool(self._changes or self.steps or self.weather)

    def add(self, subject: Hashable, *statements: Statement, passing: bool = False) -> None:
        """Queue a change in place of any earlier one on its subject. A `passing` one gets a single try."""
        self._changes.pop(subject, None)
        self._changes[subject] = statements
        if passing:
            self._passing.add(subject)

    def write(self, connection: sqlite3.Connection) -> None:
        """Commit, and forget what is saved."""
        self.bug = None
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            changes = self._write_each(connection, self._changes, _write_change)
            steps = self._write_each(connection, self.steps, _write_step)
            weather = self._write_each(connection, self.weather, _write_weather)
        self._changes, self.steps, self.weather = changes, steps, weather
        self._passing.intersection_update(changes)

    def shed(self) -> None:
        """Bound what waits for the disk."""
        while self._passing:
            self._changes.pop(self._passing.pop(), None)
        for waiting, limit in ((self.steps, MAX_UNSAVED_STEPS), (self.weather, MAX_UNSAVED_ISSUES)):
            for key in list(itertools.islice(waiting, max(0, len(waiting) - limit))):
                del waiting[key]

    def _write_each(
        self,
        connection: sqlite3.Connection,
        entries: dict[_Key, _Value],
        write: Callable[[sqlite3.Connection, _Key, _Value], None],
    ) -> dict[_Key, _Value]:
        """Returns the entries that a bug kept out, so that it costs no other station its history."""
        failed = {}
        for key, value in entries.items():
            try:
                write(connection, key, value)
            except Exception as error:
                if not (is_bug(error) and connection.in_transaction):
                    raise
                failed[key], self.bug = value, self.bug or error
        return failed


def _write_change(connection: sqlite3.Connection, _: Hashable, statements: tuple[Statement, ...]) -> None:
    """Wholly or not at all. A single statement is that by itself, at a third of the cost."""
    if len(statements) == 1:
        connection.execute(*statements[0])
        return
    connection.execute("SAVEPOINT change")
    try:
        for statement, values in statements:
            connection.execute(statement, values)
    except Exception:
        if connection.in_transaction:
            connection.execute("ROLLBACK TO change")
        raise
    connection.execute("RELEASE change")


def _write_step(connection: sqlite3.Connection, key: tuple[str, int], blob: bytes) -> None:
    connection.execute("INSERT OR REPLACE INTO steps VALUES (?, ?, ?)", (*key, blob))


def _write_weather(connection: sqlite3.Connection, key: tuple[str, int], blob: bytes | None) -> None:
    if blob is None:
        connection.execute("DELETE FROM weather WHERE station = ? AND issued = ?", key)
    else:
        connection.execute("INSERT OR REPLACE INTO weather VALUES (?, ?, ?)", (*key, blob))

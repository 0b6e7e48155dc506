"""Copying every row that can still be read out of a file that may be damaged."""

import contextlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from edgeagent.ids import station_id
from edgeagent.store.sqlite import database, schema
from edgeagent.store.sqlite.faults import is_damage
from edgeagent.store.sqlite.schema import Row, Table

_STRIDE_HOURS = 168
_LAST_HOUR = 2**20
_UNREADABLE = (sqlite3.Error, UnicodeError)


def salvage(path: Path, fresh: sqlite3.Connection, pulse: database.Pulse) -> int:
    """Add a file's rows to a draft, which is first migrated to the file's format. Returns the steps read.

    Raises an error if the file cannot be opened for any reason but damage, or is from a newer version.
    """
    try:
        old = database.open_unchecked(path, forgiving=True)
    except sqlite3.Error as error:
        if is_damage(error):
            return 0
        raise
    with contextlib.closing(old):
        database.refuse_newer(old, path)
        version = schema.version_of(old)
        version = version if version in schema.MIGRATIONS else schema.VERSION
        schema.migrate(fresh, version)
        fresh.execute("BEGIN")
        # No backup has a running hour, which would soon be older than the history. A damaged state may.
        tables = (table for table in schema.tables(version) if table.lasting or table is schema.RUNNING)
        copiers = {table: _Copier(old, fresh, table, pulse) for table in tables}
        whole = {table: copier.copy_all() for table, copier in copiers.items()}
        if not whole[schema.STATIONS]:  # their history matters more than their settings
            for (station,) in fresh.execute("SELECT DISTINCT station FROM steps").fetchall():
                if isinstance(station, str) and station == station_id(station):
                    fresh.execute("INSERT OR IGNORE INTO stations VALUES (?, '{}', NULL, NULL)", (station,))
        fresh.execute("DELETE FROM steps WHERE station NOT IN (SELECT station FROM stations)")
        fresh.execute("COMMIT")
        return copiers[schema.STEPS].copied


class _Copier:
    """Copies one table. A damaged page ends a scan, so what lies beyond is reached from elsewhere."""

    def __init__(
        self, old: sqlite3.Connection, fresh: sqlite3.Connection, table: Table, pulse: database.Pulse
    ) -> None:
        self._old, self._fresh, self._table, self._pulse = old, fresh, table, pulse
        self._columns = schema.columns(fresh, table)
        # Only a row with a checksum may replace the one that the backup gave.
        self._insert = table.insert("REPLACE" if table.is_whole else "IGNORE", width=len(self._columns))
        self.copied = 0

    def copy_all(self) -> bool:
        """Returns whether the table could be read from end to end."""
        if self._scan("")[0]:
            return True
        self._scan("ORDER BY 1 DESC")
        if self._table.hour:
            query = f"SELECT station FROM stations UNION SELECT station FROM {self._table.name}"
            self.copied = 0  # they are all read again
            for (station,) in self._fresh.execute(query).fetchall():
                self._search(station)
        return False

    def _search(self, station: str) -> None:
        """Step over damaged pages a stride at a time, and read both ways from wherever there is footing."""
        where = f"WHERE station = ? AND {self._table.hour}"
        hour, read_to = 0, -1
        while hour < _LAST_HOUR:
            self._pulse()
            finished, row = self._scan(f"{where} >= ? ORDER BY 2", station, hour)
            if finished or row:
                self._scan(f"{where} BETWEEN ? AND ? ORDER BY 2 DESC", station, read_to + 1, hour - 1)
            if finished:
                return
            read_to = row[1] if row else read_to
            hour = max(hour, read_to) + _STRIDE_HOURS
        self._scan(f"{where} > ? ORDER BY 2 DESC", station, read_to)

    def _scan(self, clause: str, *values: object) -> tuple[bool, Row | None]:
        """Copy a query's rows up to any damage. Returns whether there was none, and the last whole row."""
        last = None
        for row in self._rows(f"SELECT * FROM {self._table.name} {clause}", values):
            if row is None:
                return False, last
            last = row if self._copy(row) else last
        return True, last

    def _rows(self, query: str, values: Row) -> Iterator[Row | None]:
        """A query's rows, and then None if damage has ended it."""
        count = 0
        try:
            for row in self._old.execute(query, values):
                yield row
                count += 1
        except _UNREADABLE:
            with contextlib.suppress(*_UNREADABLE):  # Python reads ahead, and so drops the last whole row
                yield from self._old.execute(f"{query} LIMIT 1 OFFSET {count}", values)
            yield None

    def _copy(self, row: Row) -> bool:
        self._pulse()
        is_whole = self._table.is_whole
        if len(row) != len(self._columns) or row[0] is None or (is_whole and not is_whole(row)):
            return False
        self._fresh.execute(self._insert, row)
        self.copied += 1
        return True

"""The backup, and the way back from a damaged file."""

import contextlib
import logging
import os
import sqlite3
import time
from collections.abc import Callable
from pathlib import Path

from edgeagent.store import database

FILE = "backup.db"

_log = logging.getLogger(__name__)
_PULSE_OPERATIONS = 20_000


def publish_file(draft: Path, path: Path) -> None:
    """Give a finished file its name, so that a power cut leaves either the old file or the new."""
    with draft.open("rb") as file:
        os.fsync(file.fileno())
    if os.geteuid() == 0:  # under sudo, the file must stay usable for the service that owns the folder
        with contextlib.suppress(OSError):
            owner = path.parent.stat()
            os.chown(draft, owner.st_uid, owner.st_gid, follow_symlinks=False)
    draft.replace(path)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def back_up(folder: Path, give_up: Callable[[], bool | None]) -> None:
    """Copy what must last, beside the writer and on any thread. On failure the old backup stays."""
    draft = folder / f"{FILE}.tmp"
    try:
        with contextlib.closing(database.create(draft)) as copy:
            copy.set_progress_handler(give_up, _PULSE_OPERATIONS)
            copy.execute("ATTACH ? AS live", (f"{(folder / database.FILE).absolute().as_uri()}?mode=ro",))
            copy.execute("BEGIN")
            for table in database.LASTING_TABLES:
                copy.execute(f"INSERT INTO main.{table} SELECT * FROM live.{table}")
            copy.execute("COMMIT")
        publish_file(draft, folder / FILE)
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def find_damage(connection: sqlite3.Connection, pulse: Callable[[], None]) -> None:
    """Read the whole file. Raises sqlite3.DatabaseError if its structure or any step is damaged."""
    connection.set_progress_handler(pulse, _PULSE_OPERATIONS)
    connection.create_function("is_whole", 1, lambda blob: database.unpack(blob) is not None)
    try:
        (verdict,) = connection.execute("PRAGMA integrity_check(1)").fetchone()
        if verdict != "ok":
            raise sqlite3.DatabaseError(verdict.splitlines()[-1])
        for table in ("facts", "devices", "stations"):
            connection.execute(f"SELECT * FROM {table}").fetchall()
        if connection.execute("SELECT 1 FROM steps WHERE NOT is_whole(data)").fetchone():
            raise sqlite3.DatabaseError("a step fails its checksum")
    except UnicodeError as error:
        raise sqlite3.DatabaseError("its schema is not text") from error
    finally:
        connection.set_progress_handler(None, 0)


def rebuild(folder: Path, damage: str | None, pulse: Callable[[], None]) -> None:
    """Make the state file anew: from the backup, if any, plus what can be read of a damaged one."""
    path, draft = folder / database.FILE, folder / f"{database.FILE}.tmp"
    with contextlib.closing(database.create(draft)) as fresh:
        fresh.execute("BEGIN")
        restored = _salvage(folder / FILE, fresh, pulse)
        if salvaged := _salvage(path, fresh, pulse):
            fresh.execute("UPDATE stations SET state = NULL")  # it may not match the steps any more
        fresh.execute("COMMIT")
    aside = path.with_name(f"{path.name}.damaged-{time.time():.0f}-{os.urandom(2).hex()}")
    for suffix in ("-wal", "-shm", ""):
        with contextlib.suppress(FileNotFoundError):
            Path(f"{path}{suffix}").rename(f"{aside}{suffix}")
    publish_file(draft, path)
    if damage:
        _log.error(
            "%s is damaged (%s), and set aside as %s; restored %d steps from the backup and %d from it",
            *(path, damage, aside.name, restored, salvaged),
        )
    elif restored:
        _log.warning("%s was missing: restored %d steps from the backup", path, restored)


def _salvage(source: Path, fresh: sqlite3.Connection, pulse: Callable[[], None]) -> int:
    """Copy every row that is still whole, and count the steps."""
    copied = 0
    unreadable = contextlib.suppress(sqlite3.Error, UnicodeError)
    with unreadable, contextlib.closing(database.open_for_reading(source)) as old:
        for table, marks in (("facts", "?, ?"), ("devices", "?, ?, ?"), ("stations", "?, ?, ?, ?")):
            for row in _readable(old, f"SELECT * FROM {table}"):
                # The backup's names come first: unlike a step, a name has no checksum.
                fresh.execute(f"INSERT OR IGNORE INTO {table} VALUES ({marks})", row)
        for (station,) in fresh.execute("SELECT station FROM stations").fetchall():
            pulse()
            query = "SELECT * FROM steps WHERE station = ? ORDER BY step"
            rows = {*_readable(old, query, station), *_readable(old, f"{query} DESC", station)}
            whole = sorted(row for row in rows if isinstance(row[1], int) and database.unpack(row[2]))
            fresh.executemany("INSERT OR REPLACE INTO steps VALUES (?, ?, ?)", whole)
            copied += len(whole)
    return copied


def _readable(connection: sqlite3.Connection, query: str, *values: object) -> list[tuple[object, ...]]:
    """A query's rows, up to the first damage."""
    rows = []
    with contextlib.suppress(sqlite3.Error, UnicodeError):
        for row in connection.execute(query, values):
            rows.append(row)
    return rows

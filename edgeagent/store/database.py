"""The SQLite file: its format, and how it is opened."""

import sqlite3
import zlib
from pathlib import Path

from edgeagent.errors import EdgeagentError

FILE = "state.db"
VERSION = 1
_APPLICATION_ID = int.from_bytes(b"EdgA")

# Every BLOB but a checkpoint is a zlib stream. That halves what is written, and gives each a checksum.
_SCHEMA = f"""
PRAGMA page_size = 2048;
BEGIN;
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE devices (
    network TEXT, name TEXT, id TEXT NOT NULL, PRIMARY KEY (network, name)
) WITHOUT ROWID;
CREATE TABLE stations (station TEXT PRIMARY KEY, settings TEXT NOT NULL, state BLOB, report BLOB);
CREATE TABLE steps (
    station TEXT, step INTEGER, data BLOB NOT NULL, PRIMARY KEY (station, step)
) WITHOUT ROWID;
CREATE TABLE checkpoints (station TEXT PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE outbox (number INTEGER PRIMARY KEY, topic TEXT NOT NULL, payload BLOB NOT NULL);
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {VERSION};
COMMIT;
"""

LASTING_TABLES = ("facts", "devices", "stations", "steps")
"""What a backup holds. The rest can be made again."""


def pack(data: bytes) -> bytes:
    return zlib.compress(data, 1) if len(data) > 400 else zlib.compress(data, 0, wbits=9)


def unpack(blob: object) -> bytes | None:
    """None for a blob that is missing or damaged."""
    try:
        return zlib.decompress(blob) if isinstance(blob, bytes) else None
    except zlib.error:
        return None


def is_damage(error: sqlite3.Error) -> bool:
    """Whether the file is at fault, and not the disk or a permission."""
    if type(error) not in (sqlite3.DatabaseError, sqlite3.OperationalError):
        return False
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)


def empty() -> sqlite3.Connection:
    """An empty state in memory, to read from while there is no file."""
    connection = sqlite3.connect(":memory:", isolation_level=None)
    connection.executescript(_SCHEMA)
    return connection


def create(path: Path) -> sqlite3.Connection:
    """Make a new, empty file. It has no journal, so give it its lasting name only once it is whole."""
    path.unlink(missing_ok=True)
    connection = _connect(path, "mode=rwc")
    connection.executescript(f"PRAGMA journal_mode = OFF; {_SCHEMA}")
    return connection


def open_for_writing(path: Path) -> sqlite3.Connection:
    connection = _checked(_connect(path, "mode=rw"), path)
    try:
        # FULL, because the broker is told to forget a reading as soon as its commit returns.
        connection.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 4000000;"
            "PRAGMA secure_delete = OFF;"
        )
    except sqlite3.Error:
        connection.close()
        raise
    return connection


def open_for_reading(path: Path) -> sqlite3.Connection:
    """Works beside a writer, and without the right to write in the folder."""
    # Without a write-ahead log there is no writer, and a plain reader would have to create one.
    if path.with_name(f"{path.name}-wal").exists():
        try:
            return _checked(_connect(path, "mode=ro"), path)
        except sqlite3.OperationalError as error:
            if is_damage(error):
                raise
    return _checked(_connect(path, "mode=ro&immutable=1"), path)


def _connect(path: Path, mode: str) -> sqlite3.Connection:
    return sqlite3.connect(f"{path.absolute().as_uri()}?{mode}", uri=True, isolation_level=None)


def _checked(connection: sqlite3.Connection, path: Path) -> sqlite3.Connection:
    try:
        (application,) = connection.execute("PRAGMA application_id").fetchone()
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if application != _APPLICATION_ID or version < 1:
            raise sqlite3.DatabaseError("it is not a state file")
        if version > VERSION:
            raise EdgeagentError(
                f"{path} was written by a newer version of edgeagent (format {version}; this one knows "
                f"{VERSION}): upgrade edgeagent, or use another --state-dir"
            )
        connection.execute("PRAGMA cache_size = -256")
    except BaseException:
        connection.close()
        raise
    return connection

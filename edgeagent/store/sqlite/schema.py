"""What a state file holds, format by format.

To add a table, describe it in the newest format, or in a new one if that is released. Creating, migrating,
checking, backing up, salvaging, merging and removing all follow from the description.
"""

import sqlite3
import zlib
from collections.abc import Callable
from typing import Any, NamedTuple

import msgspec

APPLICATION_ID = int.from_bytes(b"EdgA")

RECENT_STEPS = 17_520
"""How many of a station's latest steps a start checks, and learns from."""
_SMALL_BYTES = 900

Row = tuple[Any, ...]


class Table(NamedTuple):
    name: str
    definition: str
    lasting: bool = False
    """Whether it is backed up and salvaged. The others can be made again."""
    per_station: bool = False
    """Whether its rows are merged and removed with the station in their first column, `station`."""
    hour: str | None = None
    """Its second column, if that counts hours since 1970: salvage seeks by it past a damaged page."""
    is_whole: Callable[[Row], bool] | None = None
    """A row's checksum, such as `has_whole_blob`."""

    def insert(self, on_conflict: str = "REPLACE", *, width: int) -> str:
        return f"INSERT OR {on_conflict} INTO {self.name} VALUES ({', '.join('?' * width)})"


def pack(data: bytes) -> bytes:
    """A blob is a zlib stream, which gives it a checksum. Compressing pays where that saves pages."""
    return zlib.compress(data, 1) if len(data) > _SMALL_BYTES else seal(data)


def seal(data: bytes) -> bytes:
    """As `pack`, for what would hardly shrink."""
    return zlib.compress(data, 0, wbits=9)


def unpack(blob: object) -> bytes | None:
    """None for a blob that is missing or damaged."""
    try:
        return zlib.decompress(blob) if isinstance(blob, bytes) else None
    except zlib.error:
        return None


def has_whole_blob(row: Row) -> bool:
    """For a table whose last column is packed."""
    return unpack(row[-1]) is not None


class _Indexed(msgspec.Struct):
    index: int


_decode_index = msgspec.msgpack.Decoder(_Indexed).decode


def _is_whole_step(row: Row) -> bool:
    """The checksum does not cover the row's key, so that is compared with the step's own index."""
    try:
        return bool(_decode_index(unpack(row[2]) or b"").index == row[1])
    except msgspec.DecodeError:
        return False


FACTS = Table("facts", "(name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID", lasting=True)
DEVICES = Table(
    "devices",
    "(network TEXT, name TEXT, id TEXT NOT NULL, PRIMARY KEY (network, name)) WITHOUT ROWID",
    lasting=True,
)
STATIONS = Table(
    "stations",
    "(station TEXT PRIMARY KEY, settings TEXT NOT NULL, state BLOB, report BLOB)",
    lasting=True,
    per_station=True,
)
STEPS = Table(
    "steps",
    "(station TEXT, step INTEGER, data BLOB NOT NULL, PRIMARY KEY (station, step)) WITHOUT ROWID",
    lasting=True,
    per_station=True,
    hour="step",
    is_whole=_is_whole_step,
)
CHECKPOINTS = Table("checkpoints", "(station TEXT PRIMARY KEY, data BLOB NOT NULL)", per_station=True)
OUTBOX = Table("outbox", "(number INTEGER PRIMARY KEY, topic TEXT NOT NULL, payload BLOB NOT NULL)")
# With a rowid, since a table without one would give each of these rows a page of its own.
WEATHER = Table(
    "weather",
    "(station TEXT, issued INTEGER, data BLOB NOT NULL, PRIMARY KEY (station, issued))",
    lasting=True,
    per_station=True,
    is_whole=has_whole_blob,
)
PEERS = Table(
    "peers",
    "(station TEXT PRIMARY KEY, data BLOB NOT NULL)",
    lasting=True,
    per_station=True,
    is_whole=has_whole_blob,
)

RUNNING = Table(
    "running", "(station TEXT PRIMARY KEY, data BLOB NOT NULL)", per_station=True, is_whole=has_whole_blob
)

# Tells a backup's steps that were deleted on purpose from those that the state has lost.
_COUNT_STEPS = """CREATE TRIGGER IF NOT EXISTS {} ON steps BEGIN
    INSERT INTO facts VALUES ('deleted_steps', 1) ON CONFLICT (name) DO UPDATE SET value = value + 1;
END"""

MIGRATIONS: dict[int, list[Table | str]] = {
    1: [FACTS, DEVICES, STATIONS, STEPS, CHECKPOINTS, OUTBOX],
    # From here on a step may hold uncorrected values, which a reader of format 1 would take for final.
    2: [
        WEATHER,
        PEERS,
        _COUNT_STEPS.format("step_deleted AFTER DELETE"),
        _COUNT_STEPS.format("step_moved AFTER UPDATE OF station"),
    ],
    3: [RUNNING],
}
"""The new tables and the statements that lead to each format from the one before."""

VERSION = max(MIGRATIONS)


def tables(version: int = VERSION) -> list[Table]:
    changes = (change for number in range(1, version + 1) for change in MIGRATIONS[number])
    return [change for change in changes if isinstance(change, Table)]


def version_of(connection: sqlite3.Connection, database: str = "main") -> int:
    version: int = connection.execute(f"PRAGMA {database}.user_version").fetchone()[0]
    return version


def migrate(connection: sqlite3.Connection, version: int = VERSION) -> None:
    """Bring a file, or an empty database, up to a format. Each migration is one transaction."""
    for number in range(version_of(connection) + 1, version + 1):
        with connection:
            connection.execute("BEGIN")
            for change in MIGRATIONS[number]:
                if isinstance(change, Table):
                    create_table(connection, change)
                else:
                    connection.execute(change)
            connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            connection.execute(f"PRAGMA user_version = {number}")


def create_table(connection: sqlite3.Connection, table: Table, database: str = "main") -> None:
    connection.execute(f"CREATE TABLE IF NOT EXISTS {database}.{table.name} {table.definition}")


def columns(connection: sqlite3.Connection, table: Table) -> list[Row]:
    """The number, name, type and constraints of each column. Empty if the file has no such table."""
    return connection.execute(f"PRAGMA main.table_info({table.name})").fetchall()

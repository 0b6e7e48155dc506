"""Opening and checking an SQLite file."""

import contextlib
import sqlite3
from collections.abc import Callable, Iterator
from pathlib import Path

from edgeagent.errors import EdgeagentError
from edgeagent.store.sqlite import schema
from edgeagent.store.sqlite.faults import DamageError, is_damage

FILE = "state.db"
BACKUP = "backup.db"
PULSE_OPERATIONS = 20_000
_LOG_HEADER_BYTES = 32
"""A kill can leave a log with nothing else, on which a reader that shares its index would hang."""
_ANY_OLD_STEP = """SELECT 1 FROM stations
    WHERE (SELECT step FROM steps WHERE steps.station = stations.station LIMIT 1 OFFSET ?) IS NOT NULL"""

Pulse = Callable[[], bool | None]
"""Called often during long work. Where it returns True, a statement is interrupted."""


def empty(version: int = schema.VERSION) -> sqlite3.Connection:
    """An empty state in memory."""
    connection = sqlite3.connect(":memory:", isolation_level=None)
    schema.migrate(connection, version)
    return connection


def open_draft(path: Path) -> sqlite3.Connection:
    """Open a new, empty file. It has no journal, so give it its lasting name only once it is whole."""
    connection = _connect(path, "mode=rw")
    connection.executescript("PRAGMA page_size = 2048; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
    return connection


def open_for_writing(path: Path) -> sqlite3.Connection:
    with _closed_on_error(_connect(path, "mode=rw")) as connection:
        _check_header(connection, path)
        # FULL, because the broker is told to forget a reading as soon as its commit returns.
        connection.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 4000000;"
            "PRAGMA secure_delete = FAST;"
        )
    return connection


def open_for_reading(path: Path) -> sqlite3.Connection:
    """Read a file of any format so far, with its log. It changes nothing, and works beside a writer."""
    with _closed_on_error(open_unchecked(path)) as connection:
        _check_header(connection, path)
        for table in schema.tables():
            if not schema.columns(connection, table):
                schema.create_table(connection, table, "temp")
    return connection


def open_unchecked(path: Path, *, forgiving: bool = False) -> sqlite3.Connection:
    """Open for reading. `forgiving` has SQLite accept a file that is cut short, or has a damaged schema."""
    log, index = companions(path)
    logged, locking = log.stat().st_size if log.exists() else None, "NORMAL"
    if index.exists() and logged not in (None, _LOG_HEADER_BYTES):  # a writer is at work, or was killed
        options = "readonly_shm=1"
    elif logged and logged > _LOG_HEADER_BYTES:  # a copy without the log's index: build one in memory
        options, locking = "vfs=unix-none", "EXCLUSIVE"
    else:  # the file holds everything. A plain reader would create a log, and fail where it may not
        options = "immutable=1"
    with _closed_on_error(_connect(path, f"mode=ro&{options}")) as connection:
        connection.executescript(f"PRAGMA writable_schema = {forgiving}; PRAGMA locking_mode = {locking}")
        schema.version_of(connection)
    return connection


def companions(path: Path) -> tuple[Path, Path]:
    """Where SQLite keeps a file's log, and the log's index."""
    return Path(f"{path.resolve()}-wal"), Path(f"{path.resolve()}-shm")


def refuse_newer(connection: sqlite3.Connection, path: Path) -> None:
    if _is_ours(connection) and (version := schema.version_of(connection)) > schema.VERSION:
        raise EdgeagentError(
            f"{path} was written by a newer version of edgeagent (format {version}; this one knows "
            f"{schema.VERSION}): upgrade edgeagent, or use another --state-dir"
        )


def find_damage(connection: sqlite3.Connection, pulse: Pulse, *, quickly: bool = False) -> bool:
    """Read the file, and raise an error for which `is_damage` holds if any of it is damaged.

    `quickly` leaves out the steps before each station's recent ones. Returns whether all was read.
    """
    version = schema.version_of(connection)
    connection.set_progress_handler(pulse, PULSE_OPERATIONS)
    try:
        with contextlib.closing(empty(version)) as model:
            for table in schema.tables(version):
                found = schema.columns(connection, table)
                if found != schema.columns(model, table) and (found or table.lasting):
                    raise DamageError(f"its table of {table.name} is missing or garbled")
        lasting = [table for table in schema.tables(version) if table.lasting]
        whole = not (quickly and connection.execute(_ANY_OLD_STEP, (schema.RECENT_STEPS,)).fetchone())
        for part in ["1"] if whole else [table.name for table in lasting if table is not schema.STEPS]:
            (verdict,) = connection.execute(f"PRAGMA integrity_check({part})").fetchone()
            if verdict != "ok":
                raise DamageError(verdict.splitlines()[-1])
        for table in lasting:
            recent = table is schema.STEPS and not whole
            rows = _recent_steps(connection) if recent else connection.execute(f"SELECT * FROM {table.name}")
            for row in rows:
                if table.is_whole and not table.is_whole(row):
                    raise DamageError(f"one of its {table.name} fails its checksum")
        return whole
    except UnicodeError as error:
        raise DamageError("its schema is not text") from error
    finally:
        connection.set_progress_handler(None, 0)


def check_in_use(path: Path, pulse: Pulse) -> None:
    """As `find_damage`, beside this process's writer and on any thread."""
    with contextlib.closing(_connect(path, "mode=ro")) as connection:
        find_damage(connection, pulse)


def _recent_steps(connection: sqlite3.Connection) -> Iterator[schema.Row]:
    for (station,) in connection.execute("SELECT station FROM stations").fetchall():
        query = "SELECT * FROM steps WHERE station = ? ORDER BY step DESC LIMIT ?"
        yield from connection.execute(query, (station, schema.RECENT_STEPS))


def uri(path: Path, options: str) -> str:
    return f"{path.absolute().as_uri()}?{options}"


def _connect(path: Path, options: str) -> sqlite3.Connection:
    connection = sqlite3.connect(uri(path, options), uri=True, isolation_level=None)
    connection.text_factory = _text
    return connection


def _text(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeError as error:
        raise DamageError("it holds text that is not UTF-8") from error


def _is_ours(connection: sqlite3.Connection) -> bool:
    return bool(connection.execute("PRAGMA application_id").fetchone()[0] == schema.APPLICATION_ID)


def _check_header(connection: sqlite3.Connection, path: Path) -> None:
    refuse_newer(connection, path)
    if not _is_ours(connection) or schema.version_of(connection) < 1:
        raise DamageError("it is not a state file")
    try:
        connection.executescript("PRAGMA cache_size = -256; PRAGMA temp_store = MEMORY")  # reads the schema
    except (sqlite3.Error, UnicodeError) as error:
        # An unknown file format is a plain error to SQLite, and one verdict quotes the garbled bytes.
        if (
            is_damage(error)
            or isinstance(error, UnicodeError)
            or error.sqlite_errorcode == sqlite3.SQLITE_ERROR
        ):
            raise DamageError("its header or schema is malformed") from error
        raise


@contextlib.contextmanager
def _closed_on_error(connection: sqlite3.Connection) -> Iterator[sqlite3.Connection]:
    try:
        yield connection
    except BaseException:
        connection.close()
        raise

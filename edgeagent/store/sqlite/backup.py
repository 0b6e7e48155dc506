"""The backup, and the files that are set aside. A backup is replaced only by one that holds all it did."""

import contextlib
import logging
import os
import sqlite3
import time
from pathlib import Path

from edgeagent.files import PRIVATE_FILE, replacing
from edgeagent.store.sqlite import database, schema
from edgeagent.store.sqlite.faults import DamageError, is_damage

MAX_KEPT_BACKUPS = 3

_SUFFIXES = ("-wal", "-shm", "")

_log = logging.getLogger(__name__)


def back_up(folder: Path, pulse: database.Pulse, name: str = database.BACKUP) -> None:
    """Copy what must last, beside the writer and on any thread. On failure the old backup stays.

    Raises OSError or sqlite3.Error. Where that is damage, it is the state's.
    """
    path = folder / name
    with (
        replacing(path, PRIVATE_FILE, draft=folder / f"{database.BACKUP}.tmp") as draft,
        contextlib.closing(database.open_draft(draft)) as copy,
    ):
        copy.set_progress_handler(pulse, database.PULSE_OPERATIONS)
        version = _attach(copy, "live", database.uri(folder / database.FILE, "mode=ro"))
        if version > schema.VERSION:
            raise DamageError("its format has changed while in use")
        schema.migrate(copy, version)
        copy.execute("BEGIN")
        for table in schema.tables(version):
            if table.lasting:
                copy.execute(f"INSERT INTO main.{table.name} SELECT * FROM live.{table.name}")
        copy.execute("COMMIT")
        copy.execute("DETACH live")
        database.find_damage(copy, pulse)
        if path.exists():
            copy.set_progress_handler(pulse, database.PULSE_OPERATIONS)
            _spare(path, copy)


def set_aside_damaged(path: Path) -> Path:
    """Rename a damaged file, with its log. Of such copies the first, the largest and the last two stay."""
    aside = _set_aside(path, "damaged")
    earlier = [copy for copy in _copies(path, "damaged") if copy != aside]
    largest = max(earlier, key=lambda copy: copy.stat().st_size, default=None)
    for copy in earlier[1:-1]:
        if copy != largest:
            for suffix in _SUFFIXES:
                Path(f"{copy}{suffix}").unlink(missing_ok=True)
    return aside


def _attach(copy: sqlite3.Connection, name: str, uri: str) -> int:
    """Returns the attached file's format."""
    try:
        copy.execute(f"ATTACH ? AS {name}", (uri,))
    except UnicodeError as error:
        raise DamageError("its schema is not text") from error
    if (version := schema.version_of(copy, name)) < 1:
        raise DamageError("it is not a state file")
    return version


def _spare(path: Path, copy: sqlite3.Connection) -> None:
    """Set the old backup aside, unless it is known to hold nothing that the new copy should have."""
    try:
        reason = _advantage(path, copy)
    except sqlite3.Error as error:
        if is_damage(error):
            _log.warning("%s is damaged (%s), and set aside as %s", path, error, set_aside_damaged(path).name)
            return
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_INTERRUPT:
            raise
        reason = f"cannot be read ({error})"
    if reason is None:
        return
    if len(_copies(path, "kept")) >= MAX_KEPT_BACKUPS:
        raise FileExistsError(f"{path} {reason}, and cannot be set aside: move {path.name}.kept-* elsewhere")
    _log.warning("%s %s, so it is kept as %s", path, reason, _set_aside(path, "kept").name)


def _advantage(path: Path, copy: sqlite3.Connection) -> str | None:
    if _attach(copy, "old", database.uri(path, "mode=ro&immutable=1")) > schema.VERSION:
        return "is from a newer version"
    (lost,) = copy.execute(
        """SELECT count(*) - max(0,
            (SELECT total(value) FROM main.facts WHERE name = 'deleted_steps')
            - (SELECT total(value) FROM old.facts WHERE name = 'deleted_steps'))
        FROM old.steps AS own
        WHERE NOT EXISTS (SELECT 1 FROM main.steps WHERE station = own.station AND step = own.step)"""
    ).fetchone()
    return f"holds {lost:.0f} steps that the state lacks" if lost > 0 else None


def _set_aside(path: Path, label: str) -> Path:
    aside = path.with_name(f"{path.name}.{label}-{time.time():.0f}-{os.urandom(2).hex()}")
    for suffix in _SUFFIXES:
        with contextlib.suppress(FileNotFoundError):
            Path(f"{path}{suffix}").rename(f"{aside}{suffix}")
    return aside


def _copies(path: Path, label: str) -> list[Path]:
    """Oldest first."""
    copies = path.parent.glob(f"{path.name}.{label}-*-[0-9a-f][0-9a-f][0-9a-f][0-9a-f]")
    return sorted(copies, key=lambda copy: copy.stat().st_mtime_ns)

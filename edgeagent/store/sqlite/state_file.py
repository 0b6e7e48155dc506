"""The writer's hold on a state folder: it locks, checks, migrates and mends the file."""

import contextlib
import logging
import os
import sqlite3
import stat
from collections.abc import Callable
from pathlib import Path

from edgeagent.errors import EdgeagentError
from edgeagent.files import PRIVATE_FILE, replacing
from edgeagent.store.lock import lock
from edgeagent.store.sqlite import backup, database, schema
from edgeagent.store.sqlite.faults import DamageError, is_bug, is_damage, why_unwritable
from edgeagent.store.sqlite.salvage import salvage

_WRITE_VERSION = slice(18, 19)

_OWN_FILES = (
    *("state.db*", "backup*.db*", "agent.sock", "*.replaced-*.csv", "*.joined-*.csv"),
    *("save.lock", "*.request"),  # as format 2 left them
    *("checkpoints", "checkpoints/*", "models", "models/*.onnx"),
    *("model.tmp", "checkpoint.tmp", "replaced.tmp"),
)

_log = logging.getLogger(__name__)


def _close_to_others(folder: Path) -> None:
    """History shows when someone is home. The folder itself stays open only if it holds other things too."""
    with contextlib.suppress(OSError):
        own = {path for pattern in _OWN_FILES for path in folder.glob(pattern)}
        if own.issuperset(folder.iterdir()):
            own.add(folder)
        for path in own:
            with contextlib.suppress(OSError):  # it may be another's, or on FAT
                if (mode := stat.S_IMODE(path.stat().st_mode)) & stat.S_IRWXO:
                    path.chmod(mode & ~stat.S_IRWXO)


class StateFile:
    """`connection` can always be read. While the disk takes no writes, each `write` tries to open it anew."""

    def __init__(self, folder: Path, pulse: database.Pulse) -> None:
        """Raises EdgeagentError if the folder is in use, is from a newer version, or cannot be read."""
        self._folder, self._path, self._pulse = folder, folder / database.FILE, pulse
        self._rebuilt = folder / f"{database.FILE}.new"
        self._writable = self.unchecked = False
        self.damage: sqlite3.Error | None = None
        """Set it to have the next `write` mend the file first."""
        with contextlib.ExitStack() as undo:
            try:
                folder.mkdir(0o700, parents=True, exist_ok=True)
                self._lock = lock(folder)
                _close_to_others(folder)
                self.connection = database.empty()
                undo.callback(self.close)
                self._start()
            except (OSError, sqlite3.Error) as error:
                if is_bug(error):
                    raise
                cause = why_unwritable(folder, error)
                raise EdgeagentError(f"cannot keep state in {folder}: {cause}") from error
            undo.pop_all()

    def close(self) -> None:
        self.connection.close()
        os.close(self._lock)

    def write(self, transaction: Callable[[sqlite3.Connection], None], *, long: bool = False) -> None:
        """Run a transaction, and once more on a mended file if it meets damage. A `long` one has a pulse."""
        for last in (False, True):
            try:
                if self.damage or not self._writable:
                    self._open()
                self.connection.set_progress_handler(self._pulse if long else None, database.PULSE_OPERATIONS)
                transaction(self.connection)
                break
            except (OSError, sqlite3.Error) as error:
                self._writable = False
                if last or not is_damage(error):
                    raise
                self.damage = DamageError(error)

    def _start(self) -> None:
        if self._path.exists() and not self._rebuilt.exists():
            self.damage = self._damage_in(self._path, quickly=True)
        try:
            self.write(lambda _: None)
        except (OSError, sqlite3.Error) as error:
            # A full or read-only disk must not stop the forecasts, unless they would miss their history.
            if self._path.exists():
                fatal = bool(self.damage) or self._rebuilt.exists()
            else:
                fatal = isinstance(error, PermissionError) or (self._folder / database.BACKUP).exists()
            if fatal or is_bug(error):
                raise

    def _open(self) -> None:
        """Open for writing in the newest format. Failing that, open for reading and raise."""
        self.connection.close()
        try:
            if self.damage or self._rebuilt.exists() or not self._path.exists():
                self._rebuild()
            self.connection = database.open_for_writing(self._path)
            self._migrate()
            self._writable = True
        except BaseException:
            self.connection.close()
            self.connection = database.empty()
            if self._path.exists() and not self.damage:
                self.connection = database.open_for_reading(self._path)
            raise

    def _migrate(self) -> None:
        if (version := schema.version_of(self.connection)) < schema.VERSION:
            name = f"backup.format-{version}.db"
            backup.back_up(self._folder, self._pulse, name)
            schema.migrate(self.connection)
            _log.info("the state is now in format %d; %s holds it as it was", schema.VERSION, name)
        for table in schema.tables():
            schema.create_table(self.connection, table)  # one that need not last may have been dropped

    def _rebuild(self) -> None:
        """Put a new file in place. It is whole before the old one moves, so a kill at any point is safe."""
        restored, salvaged = (0, 0) if self._rebuilt.exists() else self._gather()
        aside = backup.set_aside_damaged(self._path)
        self._rebuilt.rename(self._path)
        if self.damage:
            _log.error(
                "%s is damaged (%s), and set aside as %s; restored %d steps from the backup and %d from it",
                *(self._path, self.damage, aside.name, restored, salvaged),
            )
        elif restored:
            _log.warning("%s was missing: restored %d steps from the backup", self._path, restored)
        self.damage = None

    def _gather(self) -> tuple[int, int]:
        """Make the new file from the backup and the damaged file, and count the steps that each gave."""
        restored = salvaged = 0
        spare = self._folder / database.BACKUP
        damage = self._damage_in(spare) if spare.exists() else None
        with (
            replacing(self._rebuilt, PRIVATE_FILE, draft=self._folder / f"{database.FILE}.tmp") as draft,
            contextlib.closing(database.open_draft(draft)) as fresh,
        ):
            if spare.exists():
                restored = salvage(spare, fresh, self._pulse)
            if self._path.exists():
                salvaged = salvage(self._path, fresh, self._pulse)
            schema.migrate(fresh)
            if salvaged or damage:
                fresh.execute("UPDATE stations SET state = NULL")  # it may not match the steps any more
        if damage:
            aside = backup.set_aside_damaged(spare)
            _log.error("%s is damaged (%s), and set aside as %s", spare, damage, aside.name)
        return restored, salvaged

    def _damage_in(self, path: Path, *, quickly: bool = False) -> sqlite3.Error | None:
        with path.open("rb") as file:  # which also names a missing permission
            header = file.read(100)
        try:
            with contextlib.closing(database.open_for_reading(path)) as connection:
                self.unchecked = not database.find_damage(connection, self._pulse, quickly=quickly)
        except sqlite3.Error as error:
            if not is_damage(error):
                raise
            return error
        # SQLite would take a file with a garbled write version for read-only, for ever.
        return DamageError("its header is malformed") if header[_WRITE_VERSION] > b"\2" else None

"""Writing a state folder: what each change means for the tables.

Changes gather in a batch until `commit`. After a failed commit they are still there, so a full or read-only
disk costs nothing once it recovers.
"""

import contextlib
import logging
import sqlite3
from collections.abc import Callable, Iterable
from functools import reduce
from pathlib import Path

import msgspec

from edgeagent.errors import EdgeagentError, UsageError
from edgeagent.forecast.settings import Settings
from edgeagent.places import combined
from edgeagent.readings import STEP_SECONDS, format_time
from edgeagent.sources.weather.issue import Issue, pack
from edgeagent.station.network.overheard import Peer
from edgeagent.station.series.state import TimelineState, read_state
from edgeagent.steps import Step
from edgeagent.store import checkpoints, copies
from edgeagent.store.reader import Reader, Running, SavedStatus, decode
from edgeagent.store.sqlite import backup, database, erasing, schema
from edgeagent.store.sqlite.batch import Batch, Statement
from edgeagent.store.sqlite.faults import is_bug, why_unwritable
from edgeagent.store.sqlite.state_file import StateFile

MAX_WEATHER_BYTES = 8_000_000
"""For each owner."""

_log = logging.getLogger(__name__)


class SaveError(EdgeagentError):
    """A commit failed. Its changes are kept for the next one."""


class Writer(Reader):
    """Holds the folder's lock until closed. Of the reads, `steps` and `weather` see what is uncommitted."""

    def __init__(self, folder: Path, pulse: Callable[[], None] = lambda: None) -> None:
        """Create the folder, or check, mend and migrate it. `pulse` is called during long work.

        Raises EdgeagentError if it is in use, is from a newer version, or cannot be created.
        """
        self.folder = folder
        self.needs_backup = False
        self._pulse = pulse
        self._batch = Batch()
        self._marks: dict[str, tuple[bytes | None, bytes]] = {}
        """By station: the marks of its committed checkpoint, and of the one that waits."""
        self._refused = False
        self._logged_bug = ""
        self._file = StateFile(folder, pulse)

        self.unchecked = self._file.unchecked
        """Whether the start has left the oldest hours for later, so as not to grow with them."""
        self._take_in_running()

    @property
    def saved(self) -> bool:
        """Whether all that was put is committed."""
        return not self._batch

    def close(self, out_of_time: Callable[[], bool] = lambda: False) -> None:
        """Refresh the backup if it lacks something and there is time, and release the folder."""

        def pulse() -> bool:
            self._pulse()
            return out_of_time()

        try:
            if self.needs_backup:
                backup.back_up(self.folder, pulse)
        except (OSError, sqlite3.Error) as error:
            cause = "no time was left, so the last backup stays" if out_of_time() else self.explain(error)
            _log.warning("cannot back up the state in %s: %s", self.folder, cause)
        finally:
            self._file.close()

    def commit(self) -> None:
        """Write all changes, or raise SaveError."""
        if not self._batch:
            return
        try:
            self._file.write(self._batch.write)
            self.needs_backup, committed, error = True, True, self._batch.bug
        except (OSError, sqlite3.Error) as failure:
            committed, error = False, failure
        while self._marks:
            station, (old, new) = self._marks.popitem()
            checkpoints.delete(self.folder, station, keep=new if committed else old)
        if error:
            self._batch.shed()
            raise self._unsaved(error) from error

    def erase(self, removal: erasing.Removal) -> set[str]:
        """Commit, and then delete at once. Returns the stations whose steps changed. Raises SaveError."""
        self.commit()
        changed: set[str] = set()
        try:
            self._file.write(lambda connection: changed.update(erasing.erase(connection, removal)), long=True)
        except (OSError, sqlite3.Error) as error:
            raise self._unsaved(error) from error
        self.needs_backup = True
        return changed

    def _unsaved(self, error: Exception) -> SaveError:
        return SaveError(f"cannot save the state in {self.folder}: {self.explain(error)}")

    def sweep(self, removal: erasing.Removal) -> list[str]:
        """Wipe what is left of something erased, and return the names of the files where that failed."""
        left = erasing.erase_from_backups(self.folder, removal, self._pulse)
        left += [path.name for path in copies.of(self.folder, removal.station)]
        try:
            self._file.write(erasing.compact, long=True)
        except (OSError, sqlite3.Error) as error:
            _log.warning("cannot wipe what was removed from the state: %s", error)
            left.append(database.FILE)
        return left

    def explain(self, error: Exception) -> str:
        """Why a write failed, for a user. A bug is also logged with its traceback, once."""
        if is_bug(error) and repr(error) != self._logged_bug:
            self._logged_bug = repr(error)
            _log.error("a bug in edgeagent has stopped a write", exc_info=error)
        return why_unwritable(self.folder, error)

    def suspect(self, damage: sqlite3.Error) -> None:
        """Another connection has met damage, which the next commit then mends."""
        self._file.damage = damage

    def claim_clock(self, clock: str) -> None:
        """Tie the folder to a clock. Raises UsageError if it is tied to the other."""
        if (own := self.fact("clock")) not in (None, clock):
            raise UsageError(
                f"the state in {self.folder} was made on the {own} clock and cannot run on the {clock} "
                f"clock: use --clock {own}, or another --state-dir"
            )
        self.put_fact("clock", clock)

    def put_fact(self, name: str, value: str) -> None:
        self._put(schema.FACTS, (name,), value)

    def put_device(self, network: str, name: str, id: str) -> None:
        self._put(schema.DEVICES, (network, name), id)

    def put_station(self, station: str, settings: Settings) -> None:
        """Add a station, or record its new settings. Needed before anything else is put for it."""
        statement = "INSERT INTO stations VALUES (?1, ?2, NULL, NULL) ON CONFLICT DO UPDATE SET settings = ?2"
        change = statement, (station, msgspec.json.encode(settings).decode())
        self._batch.add(change, change)

    def put_steps(self, station: str, steps: Iterable[Step]) -> None:
        """Add steps, or replace those with the same index."""
        for step in steps:
            self._batch.steps[station, step.index] = schema.pack(msgspec.msgpack.encode(step))

    def put_step(self, station: str, index: int, step: Step | None) -> None:
        """None deletes it."""
        if step:
            self.put_steps(station, [step])
            return
        self._batch.steps.pop((station, index), None)
        change = "DELETE FROM steps WHERE station = ? AND step = ?", (station, index)
        self._batch.add(change, change)

    def put_state(self, station: str, state: bytes | None) -> None:
        """None has the station derive its state from its steps. Put the open step too, if it has changed."""
        self._update(station, "DELETE FROM running WHERE station = ?1")
        self._update(
            station, "UPDATE stations SET state = ?2 WHERE station = ?1", state and schema.pack(state)
        )

    def put_running(self, station: str, running: Running) -> None:
        statement = "INSERT INTO running VALUES (?1, ?2) ON CONFLICT DO UPDATE SET data = ?2"
        self._update(station, statement, schema.pack(msgspec.msgpack.encode(running)))

    def reset_state(self, station: str, *formerly: str) -> None:
        """Have a station derive its state from its steps. Those do not say where it stands, so that stays."""
        place = reduce(combined, (read_state(self.state(id)).place for id in (station, *formerly)))
        self.put_state(station, msgspec.msgpack.encode(TimelineState(place=place)))

    def put_status(self, station: str, status: SavedStatus | None) -> None:
        blob = status and schema.pack(msgspec.msgpack.encode(status))
        self._update(station, "UPDATE stations SET report = ?2 WHERE station = ?1", blob)

    def put_peer(self, station: str, peer: Peer) -> None:
        self._put(schema.PEERS, (station,), schema.seal(msgspec.msgpack.encode(peer)))

    def put_checkpoint(self, station: str, checkpoint: bytes | None) -> None:
        """None has the learners rebuilt from history. A checkpoint that the disk refuses is dropped."""
        if checkpoint is None:
            self._drop_checkpoint(station)
            self._update(station, "DELETE FROM checkpoints WHERE station = ?1")
            return
        try:
            old = self._mark(station)
            new = checkpoints.write(self.folder, station, checkpoint, beside=old)
        except (OSError, EdgeagentError) as error:
            if not self._refused:
                _log.warning("cannot write a checkpoint, so the next start will take longer: %s", error)
            self._refused = True
            return
        self._marks[station], self._refused = (old, new), False
        self._put(schema.CHECKPOINTS, (station,), new, passing=True)

    def keep_latest(self, station: str, steps: int) -> None:
        """Delete a station's oldest steps. It counts them, so no jump of the clock can erase any."""
        query = """SELECT count(*), min(step), max(step) FROM
            (SELECT step FROM steps WHERE station = ? ORDER BY step DESC LIMIT -1 OFFSET ?)"""
        ((count, first, last),) = self._rows(query, station, steps)
        if count:
            text = "station %s: deleting %d hours, from %s to %s, as limits.history_steps asks"
            _log.info(
                text, station, count, format_time(first * STEP_SECONDS), format_time(last * STEP_SECONDS)
            )
            self._update(station, "DELETE FROM steps WHERE station = ?1 AND step <= ?2", last)

    def put_weather(self, owner: str, issue: Issue) -> None:
        self._batch.weather[owner, issue.issued] = pack(issue)

    def remove_weather(self, owner: str, issued: int) -> None:
        self._batch.weather[owner, issued] = None

    def trim_weather(self, owner: str) -> None:
        """Delete an owner's oldest issues, by their size."""
        statement = """DELETE FROM weather WHERE station = ?1 AND issued <= (SELECT max(issued) FROM
            (SELECT issued, sum(length(data)) OVER (ORDER BY issued DESC) AS size
            FROM weather WHERE station = ?1) WHERE size > ?2)"""
        self._update(owner, statement, MAX_WEATHER_BYTES)

    def merge(self, old: str, new: str) -> None:
        """Move a station's history to another id, whose own rows win where both have one."""
        moves: list[Statement] = []
        for table in schema.tables():
            if table.per_station and table.lasting:
                move = f"UPDATE OR IGNORE {table.name} SET station = ? WHERE station = ?"
                moves.append((move, (new, old)))
        self._delete(old, *moves)
        copies.move(self.folder, old, new)
        if new in self.stations():
            self.reset_state(new, old)
        self.put_checkpoint(new, None)
        self.put_status(new, None)

    def remove(self, station: str) -> None:
        """Delete a station: its history, its model file, and its device's claim to the id."""
        self._batch.steps = {key: blob for key, blob in self._batch.steps.items() if key[0] != station}
        self._batch.weather = {key: blob for key, blob in self._batch.weather.items() if key[0] != station}
        self._delete(station, ("DELETE FROM devices WHERE id = ?", (station,)))
        copies.delete(self.folder, station)

    def post(self, number: int, topic: str, payload: bytes) -> None:
        """Keep a retained message until `confirm` passes its number, or until a commit fails."""
        self._put(schema.OUTBOX, (number,), topic, schema.pack(payload), passing=True)

    def confirm(self, number: int) -> None:
        self._batch.add("confirm", ("DELETE FROM outbox WHERE number <= ?", (number,)))

    def outbox(self) -> list[tuple[int, str, bytes]]:
        """What was posted and not confirmed, in order."""
        rows = self._rows("SELECT * FROM outbox ORDER BY number")
        return [(n, topic, data) for n, topic, blob in rows if (data := schema.unpack(blob)) is not None]

    def _take_in_running(self) -> None:
        """Move what a killed daemon left of its last hour into the other tables."""
        heard = float(self.fact("heard") or 0)
        for (station,) in self._rows("SELECT station FROM running"):
            if running := self._running(station):
                self.put_steps(station, [running.step])
                self.put_state(station, running.state)
                heard = max(heard, running.heard or 0)
                self.put_fact("heard", str(heard))
        with contextlib.suppress(SaveError):  # the next commit reports it
            self.commit()

    def _newer_steps(self, station: str, since: int, until: int) -> dict[int, Step]:
        waiting = self._batch.steps.items()
        unsaved = (
            decode(blob, Step) for (id, index), blob in waiting if id == station and since <= index < until
        )
        return super()._newer_steps(station, since, until) | {step.index: step for step in unsaved if step}

    def _weather_blobs(self, owner: str, after: float, until: float) -> dict[int, bytes | None]:
        waiting = self._batch.weather.items()
        unsaved = {
            issued: blob for (whose, issued), blob in waiting if whose == owner and after < issued <= until
        }
        return super()._weather_blobs(owner, after, until) | unsaved

    def _execute(self, query: str, values: tuple[object, ...]) -> sqlite3.Cursor:
        return self._file.connection.execute(query, values)

    def _put(self, table: schema.Table, key: schema.Row, *rest: object, passing: bool = False) -> None:
        """Add a row, or replace the one with this key."""
        row = (*key, *rest)
        self._batch.add((table.name, key), (table.insert(width=len(row)), row), passing=passing)

    def _update(self, station: str, statement: str, *values: object) -> None:
        """Queue a statement in place of the same one for this station."""
        self._batch.add((statement, station), (statement, (station, *values)))

    def _delete(self, station: str, *first: Statement) -> None:
        tables = (table.name for table in schema.tables() if table.per_station)
        change = (*first, *((f"DELETE FROM {name} WHERE station = ?", (station,)) for name in tables))
        self._batch.add(change, *change)
        self._drop_checkpoint(station)
        with contextlib.suppress(OSError):
            self.model_path(station).unlink()

    def _drop_checkpoint(self, station: str) -> None:
        self._marks.pop(station, None)
        checkpoints.delete(self.folder, station)

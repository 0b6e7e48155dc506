"""Reading a state folder. Safe beside a running daemon."""

import contextlib
import heapq
import logging
import sqlite3
import sys
from collections.abc import Iterator
from operator import attrgetter
from pathlib import Path
from typing import Any, Self, TypeVar

import msgspec
from msgspec.structs import replace

from edgeagent.errors import EdgeagentError
from edgeagent.forecast.settings import Settings
from edgeagent.ids import station_id
from edgeagent.sources.weather.issue import Issue, unpack
from edgeagent.station.network.overheard import Peer
from edgeagent.station.series.health import Health
from edgeagent.station.series.state import read_state
from edgeagent.steps import Step
from edgeagent.store import checkpoints
from edgeagent.store.lock import is_locked
from edgeagent.store.sqlite import database, schema
from edgeagent.store.sqlite.faults import is_bug, is_damage

NOTICES_FACT = "failing_notices"
"""A line for each address whose last notice could not be sent."""

_log = logging.getLogger(__name__)
_Record = TypeVar("_Record")
_PAGE_STEPS = 256


class SavedStatus(msgspec.Struct, frozen=True, kw_only=True):
    """How a station stood when the daemon last saved it. Times are Unix seconds. A stored format."""

    saved_at: float
    health: Health
    forecast: bytes | None = None
    """The payload of the forecast topic."""
    last_reading_time: float | None = None
    last_values: dict[str, float] = {}
    frozen_at: int | None = None
    steps_since_checkpoint: int = 0
    received_at: float | None = None
    """When that run of the daemon last had PM2.5 for it from the broker."""
    outlook: bytes = b"null"
    """The payload of the outlook topic."""
    ventilation: bytes = b"null"
    """A room's `Ventilation`, as JSON."""
    weather: bytes = b"null"
    """The weather's `Influence` on the forecast, as JSON."""


class Running(msgspec.Struct):
    """A station's open step and state, where they are newer than those in the other tables. A stored format.

    Writing this one small row costs the disk a third of what those tables do.
    """

    step: Step
    state: bytes
    heard: float | None
    """When the broker had last sent something."""
    received_at: float | None = None
    """As in `SavedStatus`."""


class Reader:
    """A state folder as it was when opened."""

    def __init__(self, folder: Path) -> None:
        """Raises EdgeagentError if there is no state, it is damaged or newer, or a permission is missing."""
        self.folder = folder
        path = folder / database.FILE
        try:
            path.open("rb").close()  # for the sake of the clear errors
            for companion in database.companions(path):
                with contextlib.suppress(FileNotFoundError):
                    companion.open("rb").close()
            self._connection = database.open_for_reading(path)
            self._connection.execute("BEGIN")
        except (FileNotFoundError, NotADirectoryError):
            raise EdgeagentError(
                f"there is no state in {folder}: start `edgeagent run` first, or name its --state-dir"
            ) from None
        except PermissionError as error:
            raise EdgeagentError(
                f"no permission to read {error.filename}: use sudo, or join the folder's group "
                "(for the service: sudo usermod -aG edgeagent $USER, then log in again)"
            ) from None
        except sqlite3.Error as error:
            raise unreadable(self.folder, error) from error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def in_use(self) -> bool:
        """Whether a daemon, or another writer, holds the folder now."""
        return is_locked(self.folder)

    def fact(self, name: str) -> str | None:
        """`clock`, `agent_id` or `prefix`, as the daemon last ran. None if it never has."""
        value: str | None = self._value("SELECT value FROM facts WHERE name = ?", name)
        return value

    def stations(self) -> list[str]:
        """All ids, sorted."""
        return [id for (id,) in self._rows("SELECT station FROM stations ORDER BY station")]

    def find(self, name: str) -> str:
        """The id of the station with this name or id. Raises EdgeagentError, naming those there are."""
        stations = self.stations()
        if station_id(name) not in stations:
            known = ", ".join(stations[:20]) + (", ..." if len(stations) > 20 else "")
            raise EdgeagentError(f"there is no station {name!r} in {self.folder}; it has {known or 'none'}")
        return station_id(name)

    def devices(self) -> dict[tuple[str, str], str]:
        """The id of each device heard so far, by network and name."""
        return {(network, name): id for network, name, id in self._rows("SELECT * FROM devices")}

    def settings(self, station: str) -> Settings:
        """The settings that the station last ran with."""
        text = self._value("SELECT settings FROM stations WHERE station = ?", station)
        try:
            return msgspec.json.decode(text or "{}", type=Settings)
        except msgspec.DecodeError:
            return Settings()

    def state(self, station: str) -> bytes | None:
        if running := self._running(station):
            return running.state
        return schema.unpack(self._value("SELECT state FROM stations WHERE station = ?", station))

    def checkpoint(self, station: str) -> bytes | None:
        mark = self._mark(station)
        return mark and checkpoints.read(self.folder, station, mark)

    def status(self, station: str) -> SavedStatus | None:
        """None for a station that the daemon has not served since its import, or now ignores."""
        status = decode(self._value("SELECT report FROM stations WHERE station = ?", station), SavedStatus)
        if status and (running := self._running(station)):
            state = read_state(running.state)
            latest = {"last_reading_time": state.last_time, "last_values": state.last_values}
            health = replace(status.health, dropped=status.health.dropped | state.dropped)
            return replace(status, health=health, received_at=running.received_at, **latest)
        return status

    def peers(self) -> list[str]:
        """The stations that the network knows, on any shard."""
        return [id for (id,) in self._rows("SELECT station FROM peers")]

    def peer(self, station: str) -> Peer:
        return decode(self._value("SELECT data FROM peers WHERE station = ?", station), Peer) or Peer()

    def count_steps(self, station: str, at_most: int = -1) -> int:
        query = "SELECT count(*) FROM (SELECT 1 FROM steps WHERE station = ? LIMIT ?)"
        count: int = self._value(query, station, at_most)
        return count

    def steps(self, station: str, since: int = -sys.maxsize, until: int = sys.maxsize) -> Iterator[Step]:
        """The stored steps whose index is at least `since` and below `until`, ascending."""
        newer = self._newer_steps(station, since, until)
        older = (step for step in self._table_steps(station, since, until) if step.index not in newer)
        return heapq.merge(older, map(newer.__getitem__, sorted(newer)), key=attrgetter("index"))

    def _newer_steps(self, station: str, since: int, until: int) -> dict[int, Step]:
        """Those that take the place of the table's."""
        running = self._running(station)
        return {running.step.index: running.step} if running and since <= running.step.index < until else {}

    def _running(self, station: str) -> Running | None:
        return decode(self._value("SELECT data FROM running WHERE station = ?", station), Running)

    def _table_steps(self, station: str, since: int, until: int) -> Iterator[Step]:
        query = "SELECT step, data FROM steps WHERE station = ? AND step >= ? AND step < ? ORDER BY 1 LIMIT ?"
        while rows := self._rows(query, station, since, until, _PAGE_STEPS):
            for index, blob in rows:
                step = decode(blob, Step)
                if step is not None and step.index == index:
                    yield step
                else:
                    _log.warning("station %s: step %s is damaged and left out", station, index)
            since = rows[-1][0] + 1

    def recent_steps(self, station: str, since: int, until: int) -> Iterator[Step]:
        """As `steps`, of the latest two years' worth alone. So no start grows with the history."""
        query = "SELECT step FROM steps WHERE station = ? AND step >= ? ORDER BY 1 DESC LIMIT 1 OFFSET ?"
        first = self._value(query, station, since, schema.RECENT_STEPS - 1)
        return self.steps(station, since if first is None else first, until)

    def last_step(self, station: str) -> int | None:
        step: int | None = self._value("SELECT max(step) FROM steps WHERE station = ?", station)
        return step

    def first_step(self, station: str, since: int) -> int | None:
        step: int | None = self._value(
            "SELECT min(step) FROM steps WHERE station = ? AND step >= ?", station, since
        )
        return step

    def weather(self, owner: str, after: float, until: float) -> list[Issue]:
        """What was issued in this span of Unix seconds, oldest first. `weather_owners` explains `owner`."""
        blobs = sorted(self._weather_blobs(owner, after, until).items())
        return [
            issue for issued, blob in blobs if blob and (issue := unpack(blob)) and issue.issued == issued
        ]

    def weather_owners(self) -> list[str]:
        return [owner for (owner,) in self._rows("SELECT DISTINCT station FROM weather")]

    def first_weather(self, owner: str) -> int | None:
        issued: int | None = self._value("SELECT min(issued) FROM weather WHERE station = ?", owner)
        return issued

    def model_path(self, station: str) -> Path:
        return self.folder / "models" / f"{station}.onnx"

    def _mark(self, station: str) -> bytes | None:
        """That of its checkpoint. Format 1 kept the checkpoint itself here, which marks no file."""
        blob = self._value("SELECT data FROM checkpoints WHERE station = ?", station)
        return blob if blob and isinstance(blob, bytes) else None

    def _weather_blobs(self, owner: str, after: float, until: float) -> dict[int, bytes | None]:
        query = "SELECT issued, data FROM weather WHERE station = ? AND issued > ? AND issued <= ?"
        return dict(self._rows(query, owner, after, until))

    def _execute(self, query: str, values: tuple[object, ...]) -> sqlite3.Cursor:
        return self._connection.execute(query, values)

    def _rows(self, query: str, *values: object) -> list[Any]:
        try:
            return self._execute(query, values).fetchall()
        except sqlite3.Error as error:
            if is_bug(error):
                raise
            raise unreadable(self.folder, error) from error

    def _value(self, query: str, *values: object) -> Any:
        rows = self._rows(query, *values)
        return rows[0][0] if rows else None


def unreadable(folder: Path, error: sqlite3.Error) -> EdgeagentError:
    fix = "Look in `dmesg` for a failing disk"
    if is_damage(error):
        fix = "It is damaged. Restart `edgeagent run`: it sets the file aside and restores its backup"
    return EdgeagentError(f"cannot read {folder / database.FILE}: {error}. {fix}")


def decode(blob: object, kind: type[_Record]) -> _Record | None:
    """A stored record, or None if it is missing or damaged."""
    try:
        return msgspec.msgpack.decode(schema.unpack(blob) or b"", type=kind)
    except msgspec.DecodeError:
        return None

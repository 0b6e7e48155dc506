"""What an owner deletes must be gone: from every table, from SQLite's free pages, and from the backups."""

import contextlib
import shutil
import sqlite3
import sys
from pathlib import Path
from typing import Any

import msgspec

from edgeagent.files import PRIVATE_FILE, replacing
from edgeagent.store.sqlite import database, schema
from edgeagent.store.sqlite.weather_owners import PLACES_FACT, decode_places, owner_at

CALLS_FACT = "weather_calls"


def told_fact(station: str) -> str:
    """The name of the fact that holds what the notices have told of a station."""
    return f"told {station}"


class Removal(msgspec.Struct, tag=True):
    """A station, or some of its hours."""

    station: str
    span: tuple[int, int] | None = None
    """The first step to delete, and the one after the last. None deletes the whole station."""
    devices: list[str] = []
    """The ids of the devices that the config has feed it."""


def erase(connection: sqlite3.Connection, removal: Removal) -> set[str]:
    """Delete it in a file of any format, and return the stations whose steps that has changed."""
    id, tables = removal.station, schema.tables(schema.version_of(connection))
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        if removal.span:
            query = "DELETE FROM steps WHERE station = ? AND step >= ? AND step < ?"
            own = {id} if connection.execute(query, (id, *removal.span)).rowcount else set()
            return own | _erase_from_neighbours(connection, id, removal.span)
        for table in tables:
            if table.per_station:
                connection.execute(f"DELETE FROM {table.name} WHERE station = ?", (id,))
        for device in (id, *removal.devices):
            connection.execute("DELETE FROM devices WHERE id = ?", (device,))
            connection.execute("DELETE FROM facts WHERE name = ?", (f"joined {device}",))
        connection.execute("DELETE FROM facts WHERE name = ?", (told_fact(id),))
        if schema.WEATHER in tables:
            _erase_weather(connection, id)
        # A fact that is JSON only saves time, or keeps advice from flapping.
        connection.execute("DELETE FROM facts WHERE instr(value, ?)", (f'"{id}":',))
        return _erase_from_neighbours(connection, id, (-sys.maxsize, sys.maxsize))


def compact(connection: sqlite3.Connection) -> None:
    """Write the file anew, since deleted rows linger in its pages and its log. Raises sqlite3.Error."""
    try:
        connection.executescript("PRAGMA temp_store = FILE; VACUUM")
    finally:
        connection.execute("PRAGMA temp_store = MEMORY")
    if connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
        raise sqlite3.OperationalError("another command is reading it")


def erase_from_backups(folder: Path, removal: Removal, pulse: database.Pulse) -> list[str]:
    """Returns the names of the files that cannot be edited, and so may still hold it."""
    left = list(folder.glob("*.db.damaged-*"))
    for path in (*folder.glob("backup*.db"), *folder.glob(f"{database.BACKUP}.kept-*")):
        try:
            with replacing(path, PRIVATE_FILE, draft=folder / f"{database.BACKUP}.tmp") as draft:
                shutil.copyfile(path, draft)
                with contextlib.closing(database.open_draft(draft)) as copy:
                    copy.set_progress_handler(pulse, database.PULSE_OPERATIONS)
                    if schema.version_of(copy) not in schema.MIGRATIONS:
                        raise sqlite3.DatabaseError("its format is not known")
                    if changed := erase(copy, removal):
                        copy.executemany("UPDATE stations SET report = NULL WHERE station = ?", zip(changed))
                    compact(copy)
        except (OSError, sqlite3.Error):
            left.append(path)
    return sorted(path.name for path in left)


def _erase_weather(connection: sqlite3.Connection, id: str) -> None:
    """Forget the station's place, and all weather that is then nobody's."""
    saved = connection.execute("SELECT value FROM facts WHERE name = ?", (PLACES_FACT,)).fetchone()
    places = decode_places(saved[0] if saved else None)
    if places.pop(id, None):
        query = "UPDATE facts SET value = ? WHERE name = ?"
        connection.execute(query, (msgspec.json.encode(places).decode(), PLACES_FACT))
        connection.execute("DELETE FROM facts WHERE name = ?", (CALLS_FACT,))
    used = {owner_at(place) for place in (None, *places.values())}
    query = "SELECT station FROM weather EXCEPT SELECT station FROM stations"
    unused = [owner for owner in connection.execute(query).fetchall() if owner[0] not in used]
    connection.executemany("DELETE FROM weather WHERE station = ?", unused)


def _erase_from_neighbours(connection: sqlite3.Connection, id: str, span: tuple[int, int]) -> set[str]:
    """The other stations' steps hold its id and its PM2.5."""
    changed = set()

    def without(station: str, blob: bytes) -> bytes:
        step = msgspec.msgpack.decode(schema.unpack(blob) or b"\x80", type=dict[str, Any])
        if step.get("neighbours", {}).pop(id, None) is None:
            return blob
        changed.add(station)
        return schema.pack(msgspec.msgpack.encode(step))

    connection.create_function("without_neighbour", 2, without)
    # Most steps are sealed without compression, and so can be searched as they are.
    query = """UPDATE steps SET data = without_neighbour(station, data)
        WHERE step >= ? AND step < ? AND (instr(data, ?) OR substr(data, 1, 1) != ?)"""
    connection.execute(query, (*span, msgspec.msgpack.encode(id), schema.seal(b"")[:1]))
    return changed

"""State folders for tests, and ways to harm them."""

import contextlib
import shutil
import sqlite3

from edgeagent.forecast.settings import Settings
from edgeagent.steps import Step
from edgeagent.store.reader import Reader
from edgeagent.store.sqlite import database, schema
from edgeagent.store.writer import Writer

PAGE = 2048


def steps(indices, value=1.0):
    return [Step(index, {"pm25": value * index}, {"pm25": 1}) for index in indices]


def fill(folder, indices, station="porch", value=1.0):
    with Writer(folder) as store:
        store.put_station(station, Settings(threshold=12))
        store.put_steps(station, steps(indices, value))
        store.commit()


def stored(folder, opener=Reader, station="porch"):
    with opener(folder) as store:
        return [step.index for step in store.steps(station)]


def sql(path, script):
    with contextlib.closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def ask(path, query):
    with contextlib.closing(database.open_for_reading(path)) as connection:
        return connection.execute(query).fetchone()[0]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def fill_format_1(folder, count, *, logged=0):
    """The last `logged` steps are only in the write-ahead log, as after a kill."""
    source = folder / "source"
    fill(source, range(count))
    with contextlib.closing(sqlite3.connect(folder / "source" / "old.db", isolation_level=None)) as old:
        old.execute(f"PRAGMA page_size = {PAGE}")
        schema.migrate(old, 1)
        old.executescript(f"""ATTACH '{source / "backup.db"}' AS new;
            INSERT INTO stations SELECT * FROM new.stations;
            INSERT INTO steps SELECT * FROM new.steps WHERE step < {count - logged};
            PRAGMA main.journal_mode = WAL;
            INSERT OR IGNORE INTO steps SELECT * FROM new.steps;""")
        for suffix in ("", "-wal", "-shm") if logged else ("",):
            shutil.copy(source / f"old.db{suffix}", folder / f"state.db{suffix}")
    shutil.rmtree(source)

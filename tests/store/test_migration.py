import itertools
import os
import shutil
import signal
import sqlite3

import pytest

from edgeagent.errors import EdgeagentError
from edgeagent.store.reader import Reader
from edgeagent.store.sqlite import schema
from edgeagent.store.writer import SaveError, Writer
from tests.disks import fill_up, make_read_only, size_limit, small_disk
from tests.store.folders import PAGE, ask, contents, fill, fill_format_1, sql, steps, stored

ALL = list(range(300))


def test_a_migration_follows_a_backup_in_the_old_format(tmp_path):
    fill_format_1(tmp_path, 300, logged=20)
    assert stored(tmp_path, Writer) == ALL
    assert ask(tmp_path / "state.db", "PRAGMA user_version") == schema.VERSION
    old = tmp_path / "backup.format-1.db"
    assert (ask(old, "PRAGMA user_version"), ask(old, "SELECT count(*) FROM steps")) == (1, 300)

    (tmp_path / "state.db").unlink()
    old.rename(tmp_path / "backup.db")
    assert stored(tmp_path, Writer) == ALL
    assert ask(tmp_path / "state.db", "PRAGMA user_version") == schema.VERSION


@pytest.mark.parametrize(("logged", "index"), [(0, False), (20, True), (20, False)])
@pytest.mark.parametrize("read_only", [False, True])
def test_a_reader_sees_the_log_and_writes_nothing(tmp_path, logged, index, read_only):
    with small_disk(tmp_path):
        fill_format_1(tmp_path, 300, logged=logged)
        if not index:
            (tmp_path / "state.db-shm").unlink(missing_ok=True)
        if read_only:
            make_read_only(tmp_path)
        before = contents(tmp_path)
        assert stored(tmp_path) == ALL
        assert contents(tmp_path) == before
        assert stored(tmp_path, Writer) == ALL


@pytest.mark.parametrize("index", [False, True])
@pytest.mark.parametrize("log_bytes", [0, 32])
def test_a_kill_before_the_log_has_a_page_leaves_the_file_readable(tmp_path, log_bytes, index):
    fill_format_1(tmp_path, 300, logged=20)
    os.truncate(tmp_path / "state.db-wal", log_bytes)
    if not index:
        (tmp_path / "state.db-shm").unlink()
    before = contents(tmp_path)
    assert (stored(tmp_path), contents(tmp_path)) == (ALL[:-20], before)
    assert stored(tmp_path, Writer) == ALL[:-20]


def test_the_log_is_read_where_its_index_cannot_be_made(tmp_path):
    fill_format_1(tmp_path, 300, logged=20)
    (tmp_path / "state.db-shm").unlink()
    with size_limit():
        found = stored(tmp_path), stored(tmp_path, Writer)
    assert found == (ALL, ALL)


@pytest.mark.parametrize("free", [0, 20_000, 40_000, 60_000, 70_000, 80_000])
def test_a_migration_waits_for_room(tmp_path, free):
    with small_disk(tmp_path):
        fill_format_1(tmp_path, 300)
        ballast = fill_up(tmp_path, leave=free)
        with Writer(tmp_path) as store:
            assert list(store.steps("porch")) == steps(ALL)
            store.put_steps("porch", steps(range(300, 900)))
            with pytest.raises(SaveError, match="the disk is full"):
                store.commit()
            ballast.unlink()
            store.commit()
        assert stored(tmp_path) == list(range(900))
        assert sorted(contents(tmp_path)) == ["backup.db", "backup.format-1.db", "state.db"]


def open_until_killed(folder, after):
    """Open in a process that is killed at its nth statement or rename. Returns whether it got that far."""
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL
    calls, connect, rename = itertools.count(), sqlite3.connect, os.rename

    def count(statement="rename"):
        watched = statement.startswith(("rename", "BEGIN", "CREATE TRIGGER", "PRAGMA user", "COMMIT"))
        if watched and next(calls) == after:
            os.kill(os.getpid(), signal.SIGKILL)

    def traced(name, **options):
        connection = connect(name, **options)
        connection.set_trace_callback(count if "state.db?mode=rw" in name else None)
        return connection

    sqlite3.connect, os.rename = traced, lambda *names: (count(), rename(*names))
    try:
        Writer(folder)
    finally:
        os._exit(0)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("damaged", [False, True])
def test_a_kill_while_migrating_or_mending_loses_nothing(tmp_path, damaged):
    fill_format_1(tmp_path / "old", 40, logged=20)
    if damaged:
        with (tmp_path / "old" / "state.db").open("r+b") as file:
            file.seek(PAGE)
            file.write(b"junk")
    for after in itertools.count():
        folder = shutil.copytree(tmp_path / "old", tmp_path / f"{after}")
        killed = open_until_killed(folder, after)
        assert stored(folder, Writer) == list(range(40))
        assert bool(list(folder.glob("*.damaged-*"))) == damaged
        if not killed:
            break
    assert after >= 4


def test_a_newer_backup_is_refused_and_left_alone(tmp_path):
    fill(tmp_path, [1])
    (tmp_path / "state.db").unlink()
    sql(tmp_path / "backup.db", f"PRAGMA user_version = {schema.VERSION + 1}")
    before = contents(tmp_path)
    with pytest.raises(EdgeagentError, match="newer version"):
        Writer(tmp_path)
    assert contents(tmp_path) == before


def test_a_new_table_needs_only_its_description(tmp_path, monkeypatch):
    fill_format_1(tmp_path, 3)
    notes = schema.Table("notes", "(station TEXT PRIMARY KEY, note TEXT)", lasting=True, per_station=True)
    monkeypatch.setitem(schema.MIGRATIONS, schema.VERSION, [*schema.MIGRATIONS[schema.VERSION], notes])
    state, query = tmp_path / "state.db", "SELECT group_concat(station || note) FROM notes"
    assert ask(state, query) is None
    Writer(tmp_path).close()
    sql(state, "INSERT INTO notes VALUES ('porch', ' a'), ('shed', ' b')")
    with Writer(tmp_path) as store:
        store.merge("porch", "garden")
        store.remove("shed")
        store.commit()
    state.write_bytes(b"junk" * 100)
    with Writer(tmp_path), Reader(tmp_path) as reader:
        assert (ask(state, query), reader.stations()) == ("garden a", ["garden"])

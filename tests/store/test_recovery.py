import os
import shutil

import pytest

from edgeagent.forecast.settings import Settings
from edgeagent.store.reader import Running
from edgeagent.store.sqlite import backup, schema
from edgeagent.store.sqlite.faults import DamageError
from edgeagent.store.writer import SaveError, Writer
from tests.disks import fill_up, make_read_only, small_disk
from tests.released.folders import unpack
from tests.store.folders import PAGE, ask, fill, sql, steps, stored

COUNT = "SELECT count(*) FROM steps"
HOURS = range(490_000, 492_000)


def test_a_bug_is_no_damage_and_costs_only_its_own_change(tmp_path, caplog):
    fill(tmp_path, [1])
    sql(
        tmp_path / "state.db",
        "CREATE TRIGGER bug BEFORE INSERT ON steps WHEN new.station = 'shed' BEGIN SELECT json('{'); END",
    )
    with Writer(tmp_path) as store:
        store.put_checkpoint("porch", b"learned")
        store.put_steps("shed", steps([1]))
        for index in (2, 3):
            store.put_steps("porch", steps([index]))
            with pytest.raises(SaveError, match="a bug in edgeagent"):
                store.commit()
        assert (stored(tmp_path), store.checkpoint("porch")) == ([1, 2, 3], b"learned")
        assert list(store.steps("shed")) == steps([1])
    assert [bool(record.exc_info) for record in caplog.records] == [True]
    assert not list(tmp_path.glob("*damaged*"))


def test_the_cause_of_a_failed_save_is_named(tmp_path):
    def refused(cause):
        with Writer(tmp_path) as store:
            store.put_steps("porch", steps([2]))
            with pytest.raises(SaveError, match=cause):
                store.commit()
            assert store.count_steps("porch") == 1

    with small_disk(tmp_path):
        fill(tmp_path, [1])
        ballast = fill_up(tmp_path)
        refused("the disk is full")
        ballast.unlink()
        make_read_only(tmp_path)
        refused("the disk is read-only")


@pytest.mark.parametrize("missing", [1, 4096, 10_000])
def test_a_file_cut_short_loses_only_its_end(tmp_path, missing):
    fill(tmp_path, HOURS)
    (tmp_path / "backup.db").unlink()
    os.truncate(tmp_path / "state.db", (tmp_path / "state.db").stat().st_size - missing)
    assert len(stored(tmp_path, Writer)) >= len(HOURS) - missing // 60 - 35


@pytest.mark.parametrize("pages", [(20, 50), (3, 30), (8, 9, 40, -1)])
def test_what_lies_between_damaged_pages_is_salvaged(tmp_path, pages):
    fill(tmp_path, HOURS)
    (tmp_path / "backup.db").unlink()
    with (tmp_path / "state.db").open("r+b") as file:
        for page in pages:  # page 3 lists the stations
            file.seek(page * PAGE, os.SEEK_SET if page > 0 else os.SEEK_END)
            file.write(b"\xff" * PAGE)
    with Writer(tmp_path) as store:
        assert store.stations() == ["porch"]
        assert store.count_steps("porch") >= len(HOURS) - 35 * len(pages)


@pytest.mark.parametrize("offset", [18, 19, 47, 56, 68])
def test_a_garbled_header_is_damage(tmp_path, offset):
    fill(tmp_path, [1])
    with (tmp_path / "state.db").open("r+b") as file:
        file.seek(offset)
        file.write(b"\x77")
    fill(tmp_path, [2])
    assert stored(tmp_path) == [1, 2]


def test_damaged_copies_are_limited(tmp_path):
    fill(tmp_path, [1])
    for order, size in enumerate((100, 101, 900, 102, 103, 104, 105)):
        (tmp_path / "state.db").write_bytes(b"x" * size)
        os.utime(tmp_path / "state.db", (order, order))
        assert stored(tmp_path, Writer) == [1]
    assert sorted(path.stat().st_size for path in tmp_path.glob("*.damaged-*")) == [100, 104, 105, 900]


@pytest.mark.parametrize("header", [b"", b"junk"])
def test_a_damaged_backup_is_salvaged_and_kept(tmp_path, header):
    fill(tmp_path, HOURS)
    (tmp_path / "state.db").unlink()
    damaged = header + (tmp_path / "backup.db").read_bytes()[len(header) : -4096]
    (tmp_path / "backup.db").write_bytes(damaged)
    fill(tmp_path, [1])
    assert [path.read_bytes() for path in tmp_path.glob("backup.db.damaged-*")] == [damaged]
    assert len(stored(tmp_path)) > (0 if header else 1900)


def test_a_state_that_has_gone_bad_does_not_replace_the_backup(tmp_path):
    fill(tmp_path, range(10))
    with Writer(tmp_path) as store:
        store.put_steps("porch", steps([10]))
        store.commit()
        sql(tmp_path / "state.db", "UPDATE steps SET data = x'00' WHERE step = 7")
    assert stored(tmp_path, Writer) == list(range(11))


def test_an_emptied_state_does_not_replace_the_backup(tmp_path):
    fill(tmp_path, range(10))
    (tmp_path / "state.db").write_bytes(b"")
    with pytest.raises(DamageError):
        backup.back_up(tmp_path, lambda: None)
    assert [ask(path, COUNT) for path in tmp_path.glob("backup.db*")] == [10]


def test_a_backup_with_a_garbled_schema_is_set_aside(tmp_path):
    fill(tmp_path, [1])
    path = tmp_path / "backup.db"
    path.write_bytes(path.read_bytes().replace(b"CREATE TABLE steps", b"CREATE T\xc4BLE steps"))
    fill(tmp_path, [2])
    assert (ask(path, COUNT), len(list(tmp_path.glob("backup.db.damaged-*")))) == (2, 1)


def test_a_released_state_short_of_its_end_keeps_its_history(tmp_path):
    unpack("0.1.0", "stopped", tmp_path)
    (tmp_path / "backup.db").unlink()
    before = stored(tmp_path)
    os.truncate(tmp_path / "state.db", (tmp_path / "state.db").stat().st_size - 4096)
    assert stored(tmp_path, Writer) == before != []
    assert list(tmp_path.glob("state.db.damaged-*"))


def test_a_backup_that_holds_more_than_the_state_is_kept(tmp_path, caplog):
    other = tmp_path / "other"
    fill(other, range(100))
    fill(tmp_path, [500])
    for _ in range(backup.MAX_KEPT_BACKUPS + 1):
        shutil.copy(other / "backup.db", tmp_path)
        fill(tmp_path, [501])
    assert [ask(path, COUNT) for path in tmp_path.glob("backup.db*")] == [100] * 4
    assert "holds 100 steps that the state lacks, and cannot be set aside" in caplog.text


def test_a_newer_backup_is_kept(tmp_path):
    fill(tmp_path, [1])
    sql(tmp_path / "backup.db", f"PRAGMA user_version = {schema.VERSION + 1}")
    before = (tmp_path / "backup.db").read_bytes()
    fill(tmp_path, [2])
    assert [path.read_bytes() for path in tmp_path.glob("backup.db.kept-*")] == [before]


def test_steps_deleted_on_purpose_leave_the_backup_too(tmp_path):
    for station in ("porch", "shed", "old"):
        fill(tmp_path, range(10), station)
    with Writer(tmp_path) as store:
        store.put_station("new", Settings())
        store.keep_latest("porch", 4)
        store.remove("shed")
        store.merge("old", "new")
        store.commit()
    assert [ask(path, COUNT) for path in tmp_path.glob("backup.db*")] == [14]


def test_the_running_hour_of_a_killed_daemon_outlives_damage_elsewhere(tmp_path):
    fill(tmp_path, range(10))
    with Writer(tmp_path) as store:
        store.put_running("porch", Running(next(iter(steps([10]))), b"state", None))
        store.commit()
    sql(tmp_path / "state.db", "UPDATE steps SET data = x'00' WHERE step = 7")
    assert stored(tmp_path, Writer) == list(range(11))
    assert list(tmp_path.glob("state.db.damaged-*"))

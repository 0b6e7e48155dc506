import contextlib
import random
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from edgeagent.errors import EdgeagentError, UsageError
from edgeagent.forecast.settings import Settings
from edgeagent.steps import Step
from edgeagent.store.reader import Reader, Running
from edgeagent.store.sqlite import batch, schema
from edgeagent.store.writer import SaveError, Writer
from tests.disks import size_limit
from tests.store.folders import fill, steps


def test_a_reader_beside_the_writer_sees_what_was_committed(tmp_path):
    folder = tmp_path / "odd ?#% name"
    fill(folder, range(600))
    with Writer(folder) as store:
        store.put_steps("porch", steps([600]))
        store.commit()
        store.put_steps("porch", steps([601]))
        with Reader(folder) as reader:
            assert list(reader.steps("porch")) == steps(range(601))
            assert list(reader.steps("porch", since=3, until=5)) == steps([3, 4])
            assert (reader.settings("porch").threshold, reader.in_use()) == (12, True)
        assert list(store.steps("porch", since=600)) == steps([600, 601])


def test_a_reader_leaves_nothing_behind(tmp_path):
    fill(tmp_path, [1])
    with Reader(tmp_path) as reader:
        assert (reader.find("porch"), reader.in_use()) == ("porch", False)
        with pytest.raises(EdgeagentError, match=r"no station .* it has porch"):
            reader.find("'; DROP TABLE steps; --")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["backup.db", "state.db"]
    with pytest.raises(EdgeagentError, match="there is no state"):
        Reader(tmp_path / "nowhere")


STRANGER = """
import os, sys
import urllib.parse  # pathlib wants it later, when this user may be unable to read the standard library
from pathlib import Path
from edgeagent.errors import EdgeagentError
from edgeagent.store import reader, writer
if os.getuid() == 0:
    os.setuid(65534)
try:
    with {"read": reader.Reader, "write": writer.Writer}[sys.argv[1]](Path(sys.argv[2])) as store:
        print(len(list(store.steps("porch"))))
        if sys.argv[1] == "write":
            store.put_fact("clock", "live")
            store.commit()
except EdgeagentError as error:
    print(error)
"""


def test_without_permission_to_write_it_can_still_be_read():
    def stranger(verb, folder_mode=0o555):
        for path in folder.iterdir():
            path.chmod(0o444)
        folder.chmod(folder_mode)
        output = subprocess.check_output([sys.executable, "-c", STRANGER, verb, folder], text=True)
        folder.chmod(0o755)
        for path in folder.iterdir():
            path.chmod(0o644)
        return output

    with tempfile.TemporaryDirectory() as name:  # pytest's own folders let no other user in
        folder = Path(name)
        assert "no permission to write" in stranger("write")
        fill(folder, [1])
        assert stranger("read") == "1\n"
        assert stranger("write").startswith(f"1\ncannot save the state in {folder}: no permission")
        assert stranger("read", 0o000).startswith("no permission to read")
        with Writer(folder) as store:
            store.put_steps("porch", steps([2]))
            store.commit()
            assert stranger("read") == "2\n"
            (folder / "state.db-shm").unlink()
            assert stranger("read") == "2\n"


def test_a_second_writer_is_refused(tmp_path):
    with Writer(tmp_path), pytest.raises(EdgeagentError, match="in use by another"):
        Writer(tmp_path)


def test_a_newer_file_is_refused_and_left_alone(tmp_path):
    fill(tmp_path, [1])
    with contextlib.closing(sqlite3.connect(tmp_path / "state.db")) as connection:
        connection.execute(f"PRAGMA user_version = {schema.VERSION + 1}")
    before = (tmp_path / "state.db").read_bytes()
    for opener in (Writer, Reader, Writer):
        with pytest.raises(EdgeagentError, match="newer version"):
            opener(tmp_path)
    assert (tmp_path / "state.db").read_bytes() == before


def test_a_folder_remembers_its_clock(tmp_path):
    fill(tmp_path, [1])
    with Writer(tmp_path) as store:
        store.claim_clock("replay")
        store.commit()
        with pytest.raises(UsageError, match="--clock replay"):
            store.claim_clock("live")


def test_retention_counts_steps_so_a_jump_in_time_erases_none(tmp_path):
    fill(tmp_path, [*range(10), 900_000])
    with Writer(tmp_path) as store:
        store.keep_latest("porch", 8)
        store.commit()
        assert list(store.steps("porch")) == steps([*range(3, 10), 900_000])


def test_the_folder_stops_growing(tmp_path):
    sizes = []
    for year in range(6):
        with Writer(tmp_path) as store:
            store.put_station("porch", Settings())
            for day in range(year * 40, year * 40 + 40):
                store.put_steps("porch", steps(range(1000 + day * 24, 1024 + day * 24)))
                store.put_checkpoint("porch", random.Random(day).randbytes(50_000))
                store.keep_latest("porch", 1000)
                store.commit()
        sizes.append(sum(path.stat().st_size for path in tmp_path.rglob("*")))
    assert sizes[5] <= sizes[2] * 1.02


def test_merging_keeps_both_histories_and_removing_leaves_nothing(tmp_path):
    fill(tmp_path, [1, 2], "old")
    fill(tmp_path, [2, 3], "new", value=2.0)
    with Writer(tmp_path) as store:
        store.merge("old", "new")
        store.commit()
        assert (store.stations(), list(store.steps("new"))) == (["new"], steps([1]) + steps([2, 3], 2.0))
        store.remove("new")
        store.commit()
    (tmp_path / "state.db").unlink()
    with Writer(tmp_path) as store:
        assert (store.stations(), list(store.steps("new"))) == ([], [])


def test_changes_outlast_a_full_disk_up_to_a_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(batch, "MAX_UNSAVED_STEPS", 3)
    fill(tmp_path, [1])
    with Writer(tmp_path) as store:
        with size_limit():
            for index in range(2, 7):
                store.put_steps("porch", steps([index]))
                with pytest.raises(SaveError):
                    store.commit()
        store.commit()
    with Reader(tmp_path) as reader:
        assert list(reader.steps("porch")) == steps([1, 4, 5, 6])


def test_a_disk_that_is_full_at_the_start_can_still_be_read(tmp_path):
    fill(tmp_path, [1])
    with size_limit():
        store = Writer(tmp_path)
        found = list(store.steps("porch"))
    with store:
        store.put_steps("porch", steps([2]))
        store.commit()
    assert found == steps([1])


def test_a_first_start_on_a_full_disk_creates_the_file_later(tmp_path):
    with size_limit():
        store = Writer(tmp_path)
        store.put_station("porch", Settings())
        store.put_steps("porch", steps([1]))
        with pytest.raises(SaveError):
            store.commit()
        found = store.stations()
    with store:
        store.commit()
    with Reader(tmp_path) as reader:
        assert (found, list(reader.steps("porch"))) == ([], steps([1]))


@pytest.mark.parametrize("seed", range(40))
def test_damage_anywhere_costs_nothing_that_the_backup_holds(tmp_path, seed):
    fill(tmp_path, range(500))
    rng, path = random.Random(seed), tmp_path / "state.db"
    data = bytearray(path.read_bytes())
    at, length = rng.randrange(len(data)) if seed > 3 else 0, rng.choice([1, 50, 5000])
    data[at:] = b"" if seed % 4 == 0 else rng.randbytes(length) + data[at + length :]
    path.write_bytes(data)
    with Writer(tmp_path) as store:
        assert list(store.steps("porch")) == steps(range(500))
    if seed % 4 == 0:
        assert [aside.read_bytes() for aside in tmp_path.glob("state.db.damaged-*[0-9a-f]")] == [data]


def test_what_is_newer_than_the_backup_is_read_from_the_damaged_file(tmp_path):
    fill(tmp_path, range(500))
    shutil.copy(tmp_path / "backup.db", tmp_path / "older")
    fill(tmp_path, range(500, 600))
    (tmp_path / "older").replace(tmp_path / "backup.db")
    with contextlib.closing(sqlite3.connect(tmp_path / "state.db")) as connection, connection:
        connection.execute("UPDATE steps SET data = x'00' WHERE step = 7")
    with Writer(tmp_path) as store:
        assert list(store.steps("porch")) == steps(range(600))


def test_damage_without_a_backup_starts_afresh(tmp_path):
    (tmp_path / "state.db").write_bytes(b"junk" * 1000)
    fill(tmp_path, [1])
    assert [aside.read_bytes() for aside in tmp_path.glob("*.damaged-*")] == [b"junk" * 1000]


def test_a_running_hour_is_read_at_once_and_joins_the_history_at_the_next_start(tmp_path):
    with Writer(tmp_path) as store:
        store.put_station("porch", Settings())
        store.put_steps("porch", [Step(index, {"pm25": 5.0}, {"pm25": 1}) for index in (7, 8)])
        store.put_state("porch", b"old")
        store.commit()
        store.put_running("porch", Running(Step(8, {"pm25": 12.0}, {"pm25": 2}), b"new", 1234.5))
        store.commit()

    def seen():
        with Reader(tmp_path) as reader:
            return [step.means()["pm25"] for step in reader.steps("porch")], reader.state("porch")

    assert seen() == ([5, 6], b"new")
    with Writer(tmp_path) as store:
        store.commit()
        assert store.fact("heard") == "1234.5"
    with contextlib.closing(sqlite3.connect(tmp_path / "state.db")) as connection:
        assert not connection.execute("SELECT * FROM running").fetchall()
    assert seen() == ([5, 6], b"new")

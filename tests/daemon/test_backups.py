import contextlib
import sqlite3

import pytest

from edgeagent.daemon.saving import backups
from edgeagent.forecast.settings import Settings
from edgeagent.steps import Step
from edgeagent.store.sqlite.faults import DamageError
from edgeagent.store.writer import Writer
from tests.mosquitto import wait_for


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setattr(backups, "_SHORTEST_SECONDS", 0)
    with Writer(tmp_path) as store:
        store.put_station("porch", Settings())
        store.put_steps("porch", [Step(index, {"pm25": 1.0}, {"pm25": 1}) for index in range(500)])
        store.put_checkpoint("porch", b"learned")
        store.commit()
        yield store


def count(path, table):
    with contextlib.closing(sqlite3.connect(path)) as connection:
        return connection.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


def test_history_is_backed_up_beside_the_writer_and_then_left_alone(store):
    keeper, path = backups.Backups(store), store.folder / "backup.db"
    wait_for(lambda: keeper.tend() or path.exists())
    assert (count(path, "steps"), count(path, "checkpoints")) == (500, 0)
    store.put_steps("porch", [Step(500)])
    store.commit()
    backups.Backups(store).tend()
    assert store.needs_backup


def test_damage_that_a_backup_meets_is_mended_by_the_next_commit(store):
    store.suspect(DamageError("malformed"))
    store.put_steps("porch", [Step(500)])
    store.commit()
    assert store.count_steps("porch") == 501
    assert list(store.folder.glob("state.db.damaged-*"))

"""All history is kept, and no start has to read more than two years of it."""

import sqlite3
from contextlib import closing

import pytest

from edgeagent.store.reader import Reader
from edgeagent.store.saved import saved
from edgeagent.store.sqlite import schema
from edgeagent.store.writer import Writer
from tests.daemon.test_live import Rig
from tests.daemon.test_starting import store_history
from tests.feeds import HOUR, START

LIMIT = "model.window_steps = 24\nlimits.history_steps = 744"


@pytest.mark.parametrize(("config", "kept"), [("", 18_000), (LIMIT, 744)])
def test_only_a_limit_that_is_set_deletes_hours_and_says_which(tmp_path, broker, config, kept):
    rig = Rig(tmp_path, broker, config=config)
    store_history(rig.daemon.state, 18_000, "porch")
    rig.daemon.command[2] = rig.daemon.command[2].replace(
        "main()", "from edgeagent.store.sqlite import schema; schema.RECENT_STEPS = 100; main()"
    )
    with rig:
        rig.daemon.wait_log("learned again")
        rig.daemon.stop()
    for name in ("state.db", "backup.db"):
        with closing(sqlite3.connect(rig.daemon.state / name)) as file:
            assert file.execute("SELECT count(*) FROM steps").fetchone() == (kept,)
    said = "deleting 17256 hours, from 2023-12-13T00:00:00Z to 2025-11-30T23:00:00Z"
    assert (said in rig.daemon.log) == bool(config)


def test_it_learns_from_the_latest_hours_however_long_ago(tmp_path, monkeypatch):
    monkeypatch.setattr(schema, "RECENT_STEPS", 100)
    store_history(tmp_path, 300, "porch")
    with Reader(tmp_path) as store:
        indices = [step.index for step in saved(store, "porch").history(0, 2**40)]
    assert indices == list(range(START // HOUR - 100, START // HOUR))


def test_damage_in_old_hours_is_left_by_the_start_and_then_mended(tmp_path, broker):
    rig = Rig(tmp_path, broker)
    store_history(rig.daemon.state, schema.RECENT_STEPS + 10, "porch")
    with closing(sqlite3.connect(rig.daemon.state / "state.db")) as file, file:
        file.execute("UPDATE steps SET data = x'00' WHERE step = (SELECT min(step) FROM steps)")
    with Writer(rig.daemon.state) as store:
        assert store.unchecked
    assert not list(rig.daemon.state.glob("*.damaged-*"))
    with rig:
        rig.daemon.wait_log("checksum")
        rig.daemon.stop()
    assert len(rig.counts()) == schema.RECENT_STEPS + 10

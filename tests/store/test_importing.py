import os

import pytest

from edgeagent.forecast.settings import Settings
from edgeagent.readings import Reading
from edgeagent.station.series.health import Health
from edgeagent.store.importing import learn_stored, put_addition
from edgeagent.store.reader import SavedStatus
from edgeagent.store.writer import Writer
from tests.feeds import addition, air


def add_history(store):
    put_addition(
        store,
        addition([Reading("porch", *row) for row in air(3)]),
        lambda _: Settings(),
        {},
    )
    store.commit()
    learn_stored(store, "porch", Settings())


def test_an_import_outdates_the_daemons_report(tmp_path):
    with Writer(tmp_path) as store:
        store.put_station("porch", Settings())
        store.put_status("porch", SavedStatus(saved_at=0, health=Health("ok", None, {})))
        store.commit()
        add_history(store)
        assert store.status("porch") is None


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")
def test_an_import_under_sudo_leaves_the_files_to_the_folders_owner(tmp_path):
    os.chown(tmp_path, 4321, 4321)
    with Writer(tmp_path) as store:
        add_history(store)
    assert {path.name: path.stat().st_uid for path in tmp_path.rglob("*")} == dict.fromkeys(
        ["state.db", "backup.db", "checkpoints", "porch.0"], 4321
    )

"""The backup at the end, where a stop has a deadline."""

from edgeagent.forecast.settings import Settings
from edgeagent.steps import Step
from edgeagent.store.sqlite.database import BACKUP
from edgeagent.store.writer import Writer


def add_steps(store, indices):
    store.put_station("porch", Settings())
    store.put_steps("porch", (Step(index, {"pm25": 9.0}, {"pm25": 1}) for index in indices))
    store.commit()


def test_without_time_for_a_backup_the_last_one_stays(tmp_path, caplog):
    with Writer(tmp_path) as store:
        add_steps(store, range(10))
    before = (tmp_path / BACKUP).read_bytes()
    store = Writer(tmp_path)
    add_steps(store, range(10, 10_000))
    store.close(out_of_time=lambda: True)
    assert "no time was left" in caplog.text
    assert (tmp_path / BACKUP).read_bytes() == before
    with Writer(tmp_path) as store:
        assert len(list(store.steps("porch"))) == 10_000

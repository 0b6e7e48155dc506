import pytest

from edgeagent.forecast.settings import Settings
from edgeagent.steps import Step
from edgeagent.store.reader import Reader
from edgeagent.store.writer import SaveError, Writer
from tests.store.folders import sql


@pytest.fixture
def store(tmp_path):
    with Writer(tmp_path) as store:
        store.put_station("porch", Settings())
        store.put_checkpoint("porch", b"the first")
        store.commit()
        yield store


def committed(store):
    with Reader(store.folder) as reader:
        return reader.checkpoint("porch")


def files(store):
    return [path.read_bytes() for path in store.folder.glob("checkpoints/*")]


def test_a_checkpoint_counts_from_its_commit_and_then_replaces_the_last(store):
    before = b"the first"
    for new in (b"second", b"third", b"fourth"):
        store.put_checkpoint("porch", b"never committed")
        store.put_checkpoint("porch", new)
        assert committed(store) == before
        store.commit()
        assert (committed(store), files(store)) == (new, [new])
        before = new


def test_a_failed_commit_leaves_the_last_one_alone(store):
    store.put_checkpoint("porch", b"second")
    store.put_steps("porch", [Step(1)])
    sql(
        store.folder / "state.db",
        "CREATE TRIGGER full BEFORE INSERT ON steps BEGIN SELECT raise(ROLLBACK, ''); END",
    )
    with pytest.raises(SaveError):
        store.commit()
    assert (committed(store), files(store)) == (b"the first", [b"the first"])


def test_another_file_in_its_place_is_not_taken_for_it(store):
    (path,) = store.folder.glob("checkpoints/*")
    path.write_bytes(b"from another folder")
    assert committed(store) is None


@pytest.mark.parametrize(
    "drop", [lambda store: store.put_checkpoint("porch", None), lambda store: store.remove("porch")]
)
def test_its_files_go_with_it(store, drop):
    store.put_checkpoint("porch", b"second")
    drop(store)
    store.commit()
    assert (committed(store), files(store)) == (None, [])


def test_one_that_cannot_be_written_costs_no_history(tmp_path, caplog):
    (tmp_path / "checkpoints").touch()
    with Writer(tmp_path) as store:
        store.put_station("porch", Settings())
        for index in (1, 2):
            store.put_steps("porch", [Step(index)])
            store.put_checkpoint("porch", b"learned")
            store.commit()
        assert (store.count_steps("porch"), store.checkpoint("porch")) == (2, None)
    assert caplog.text.count("cannot write a checkpoint") == 1

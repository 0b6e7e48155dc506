"""The state is closed to others, and what is removed leaves nothing behind."""

import shutil
import zlib

import pytest
from msgspec.structs import replace

from edgeagent.readings import format_time
from edgeagent.store.reader import Reader
from edgeagent.store.writer import Writer
from tests.cli.commands import edgeagent
from tests.daemon.test_live import FORECASTS, Rig
from tests.daemon.test_starting import store_history
from tests.feeds import HOUR, START
from tests.mosquitto import Mosquitto, wait_for
from tests.released.folders import unpack
from tests.released.product import weather
from tests.sources.weather.stand_ins import Services

TOWN = """
weather = {{source = "open-meteo", url = "{}"}}
stations.nowaks = {{name = "Family Nowak", latitude = 50.4321, longitude = 8.7654, devices = ["esp-77"]}}
stations.porch = {{latitude = 50.1, longitude = 8.1}}
"""
TRACES = (b"nowak", b"Nowak", b"50.43", b"8.77", b"8.7654", b"esp-77")


def open_to_others(folder):
    return [path for path in (folder, *folder.rglob("*")) if path.stat().st_mode & 0o007]


def holders(folder, traces):
    """The files that have any of these in their name or bytes, or in a compressed row."""

    def texts(path):
        data = path.read_bytes()
        yield path.name.encode() + data
        for at in (at for at in range(len(data)) if data[at : at + 2] == b"\x78\x01" and ".db" in path.name):
            try:
                yield zlib.decompressobj().decompress(data[at : at + 20_000])
            except zlib.error:
                continue

    files = (path for path in folder.rglob("*") if path.is_file())
    return sorted(
        {(path.name, one) for path in files for text in texts(path) for one in traces if one in text}
    )


def test_a_new_state_is_closed_to_others(tmp_path, broker):
    with Rig(tmp_path, broker) as rig:
        rig.report(START + 600, 10)
        assert open_to_others(rig.daemon.state) == []
        rig.daemon.stop()
    assert open_to_others(rig.daemon.state) == []


def test_an_earlier_state_is_closed_but_not_a_folder_that_holds_other_things(tmp_path):
    for state in (tmp_path / "own", tmp_path / "shared"):
        unpack("0.2.0", "stopped", state)
        (tmp_path / "shared").mkdir(exist_ok=True)
        (tmp_path / "shared/notes.txt").touch()
        for path in (state, *state.rglob("*")):
            path.chmod(0o755 if path.is_dir() else 0o644)
        Writer(state).close()
    assert open_to_others(tmp_path / "own") == []
    assert open_to_others(tmp_path / "shared") == [tmp_path / "shared", tmp_path / "shared/notes.txt"]


@pytest.mark.parametrize("running", [False, True])
def test_nothing_is_left_of_a_removed_station(tmp_path, broker, running):
    with Services() as services, Rig(tmp_path, broker, config=TOWN.format(services.url)) as rig:
        state = rig.daemon.state
        for hour in range(3):
            rig.wall.set(START + hour * HOUR + 600)
            rig.client.publish("sensors/esp-77/air", {"pm25": 40 + hour})
            rig.report(START + hour * HOUR + 600, 10 + hour)
        rig.client.wait_json(FORECASTS, lambda message: message["neighbours"] == ["nowaks"])
        rig.daemon.stop()
        for name in ("backup.format-2.db", "backup.db.kept-1-abcd"):
            shutil.copy(state / "backup.db", state / name)
        assert len({name for name, _ in holders(state, TRACES)}) > 4
        if running:
            rig.daemon.start()
        flags = "--config", rig.daemon.config, "--state-dir", state, "--broker", broker.url
        assert edgeagent("remove", "nowaks", "-y", *flags).exit_code == 0
        if running:
            assert holders(state, [b"owak"]) == []
            rig.daemon.kill()
        assert holders(state, TRACES) == []
    assert len(rig.counts()) == 3


def test_a_deleted_hour_leaves_the_neighbours_too(tmp_path):
    store_history(tmp_path, 3, "porch", "gate")
    with Writer(tmp_path) as store:
        store.put_steps("gate", [replace(step, neighbours={"porch": 9.0}) for step in store.steps("gate")])
        store.commit()
    (tmp_path / "porch.replaced-1.csv").touch()
    result = edgeagent("remove", "porch", "-y", "--from", format_time(START - HOUR), "--state-dir", tmp_path)
    with Reader(tmp_path) as store:
        assert [bool(step.neighbours) for step in store.steps("gate")] == [True, True, False]
    assert "porch.replaced-1.csv" in result.stderr


def test_topics_wait_to_be_cleared_if_remove_has_reached_another_broker(tmp_path, broker):
    with Rig(tmp_path, broker) as rig:
        rig.report(START + 600, 10)
        rig.daemon.stop()
        (tmp_path / "other").mkdir()
        with Mosquitto(tmp_path / "other") as other:
            edgeagent("remove", "porch", "-y", "--state-dir", rig.daemon.state, "--broker", other.url)
        rig.daemon.start()
        wait_for(lambda: rig.client.payloads(FORECASTS)[-1] == b"")


def test_a_span_of_hours_leaves_the_backup_too_and_a_damaged_file_is_named(tmp_path):
    store_history(tmp_path, 100, "porch", "gate")
    (tmp_path / "state.db.damaged-1-abcd").touch()
    span = "--from", format_time(START - 50 * HOUR), "--to", format_time(START - 40 * HOUR)
    assert "nothing was changed" in edgeagent("remove", "porch", *span, "--state-dir", tmp_path).stderr
    result = edgeagent("remove", "porch", "-y", *span, "--state-dir", tmp_path)
    assert (result.stdout, "state.db.damaged-1-abcd" in result.stderr) == (
        "Removed 10 hours of porch.\n",
        True,
    )
    (tmp_path / "state.db").unlink()
    with Writer(tmp_path) as store:
        assert [store.count_steps(id) for id in ("porch", "gate")] == [90, 100]
    assert not list(tmp_path.glob("*.kept-*"))


@pytest.mark.parametrize("span", [("--from", ""), ("--to", "2001-01-01"), ("--from", "soon")])
def test_a_span_that_says_nothing_deletes_nothing(tmp_path, span):
    store_history(tmp_path, 5, "porch")
    assert edgeagent("remove", "porch", "-y", *span, "--state-dir", tmp_path).exit_code
    with Reader(tmp_path) as store:
        assert store.count_steps("porch") == 5


def test_weather_waits_for_its_station_and_is_not_stored_for_one_that_never_comes(tmp_path, broker):
    with Rig(tmp_path, broker) as rig:
        rig.client.publish_all((f"edgeagent/_weather/{id}", weather(START)) for id in ("ghost", "porch"))
        assert rig.report(START + 600, 10)["weather"]
        rig.daemon.stop()
    assert holders(rig.daemon.state, [b"ghost"]) == []


def test_weather_that_was_stored_for_no_station_can_be_removed(tmp_path, broker):
    unpack("0.2.0", "stopped", tmp_path)
    with Writer(tmp_path) as store:
        store.put_weather("ghost", store.weather("", 0, 2**40)[0])
        store.commit()
    assert edgeagent("remove", "ghost", "-y", "--state-dir", tmp_path, "--broker", broker.url).exit_code == 0
    with Reader(tmp_path) as store:
        assert store.weather_owners() == [""]

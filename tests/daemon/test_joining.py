"""A sensor's history ends up in one station, whichever comes first: its export or its messages."""

import re
import time

import pytest

from edgeagent.config.loading import load_config
from edgeagent.daemon.devices import Devices
from edgeagent.daemon.joining import imported_namesake, join_routed, point_out_namesakes
from edgeagent.forecast.settings import Settings
from edgeagent.ids import station_id
from edgeagent.readings import format_time
from edgeagent.steps import Step
from edgeagent.store.reader import Reader
from edgeagent.store.writer import Writer
from tests.cli.commands import edgeagent
from tests.daemon.test_requests import past
from tests.mosquitto import Client, Daemon

LIVE = station_id("Living room")


def export(folder, entity="living_room"):
    rows = (
        f"sensor.{entity}_pm2_5,{5 + hour % 7},{format_time(time.time() - 3600 * hour)}"
        for hour in range(40, 10, -1)
    )
    (folder / "history.csv").write_text("\n".join(["entity_id,state,last_changed", *rows]))
    return folder / "history.csv"


def hours(folder):
    with Reader(folder) as store:
        return {id: store.count_steps(id) for id in store.stations()}


def stock(folder, claims=(("zigbee2mqtt", "Living room", LIVE),), **histories):
    with Writer(folder) as store:
        for claim in claims:
            store.put_device(*claim)
        for id, indices in histories.items():
            store.put_station(id, Settings())
            store.put_steps(id, [Step(index, {"pm25": 5.0}, {"pm25": 1}) for index in indices])
        store.commit()


def configured(folder, text=""):
    (folder / "config.toml").write_text(text)
    return load_config(folder / "config.toml", state_dir=folder)


def test_an_import_goes_to_the_live_station_of_that_name(tmp_path):
    stock(tmp_path / "s", **{LIVE: [1]})
    assert (
        "'living_room' is taken for 'Living room'"
        in edgeagent("import", export(tmp_path), "--state-dir", tmp_path / "s").stderr
    )
    assert hours(tmp_path / "s") == {LIVE: 31}
    edgeagent("import", export(tmp_path), "--station", "living_room", "--state-dir", tmp_path / "s")
    assert hours(tmp_path / "s") == {LIVE: 31, "living_room": 30}


def test_an_import_does_not_choose_between_namesakes_but_says_how_to(tmp_path):
    claims = [("zigbee2mqtt", "Living room", LIVE), ("", "LivingRoom", "LivingRoom")]
    stock(tmp_path / "s", claims, **{LIVE: [1], "LivingRoom": [1]})
    assert (
        'formerly = "living_room"'
        in edgeagent("import", export(tmp_path), "--state-dir", tmp_path / "s").stderr
    )
    assert hours(tmp_path / "s") == {LIVE: 1, "LivingRoom": 1, "living_room": 30}


def test_a_new_device_takes_over_the_history_that_was_imported_for_it(tmp_path, broker):
    edgeagent("import", export(tmp_path), "--state-dir", tmp_path / "state")
    with Daemon(tmp_path, broker) as daemon, Client(broker) as client:
        client.wait_json("edgeagent/living_room/health")
        client.publish("sensors/Living room/air", {"pm25": 8})
        assert client.wait_json(f"edgeagent/{LIVE}/forecast", lambda m: m["current"])["status"] == "ok"
        daemon.stop()
        assert client.payloads("edgeagent/living_room/health")[-1] == b""
    assert hours(daemon.state) == {LIVE: 31}


@pytest.mark.parametrize(
    ("text", "claims", "expected"),
    [
        ("", {}, "living_room"),
        ("", {("", "living_room"): "living_room"}, None),
        ("[stations.living_room]", {}, None),
        ('[stations.den]\noutdoor = "living_room"', {}, None),
    ],
)
def test_a_station_that_is_heard_or_in_the_config_is_never_taken_over(tmp_path, text, claims, expected):
    config = configured(tmp_path, text)
    assert (
        imported_namesake("Living room", ["living_room", "hall"], config, Devices(config, claims)) == expected
    )


def test_namesakes_that_are_already_apart_are_pointed_out(tmp_path, caplog):
    config = configured(tmp_path)
    point_out_namesakes([LIVE, "living_room", "hall"], config, Devices(config, {("", "Living room"): LIVE}))
    assert [text.endswith(f'[stations.living_room]: devices = ["{LIVE}"]') for text in caplog.messages] == [
        True
    ]


@pytest.mark.parametrize(
    ("table", "live", "expected"),
    [
        ('lounge]\nformerly = "living_room"\ndevices = ["Living room"]', [200], {"lounge": 101}),
        ('lounge]\nformerly = "Living room"\ndevices = ["living_room"]', [99, 100], {"lounge": 101}),
        ('"Living room"]\nformerly = "living_room"', range(50, 150), {LIVE: 150}),
        ('living_room]\ndevices = ["Living room"]', range(50, 150), {"living_room": 150, LIVE: 100}),
    ],
)
def test_the_config_joins_both_histories_and_keeps_a_second_sensors_own(tmp_path, table, live, expected):
    stock(tmp_path, **{"living_room": range(100), LIVE: live})
    config = configured(tmp_path, f"[stations.{table}")
    for start in range(2):
        with Writer(tmp_path) as store:
            join_routed(store, config, Devices(config, store.devices()))
            station = next(iter(expected))
            store.commit()
            assert store.checkpoint(station) == (b"learned" if start else None)
            store.put_checkpoint(station, b"learned")
            store.commit()
        assert hours(tmp_path) == expected


def test_the_hours_that_lose_in_a_join_are_kept_where_the_log_says(tmp_path, broker):
    daemon = Daemon(tmp_path, broker, config='[stations.new]\nformerly = "old"')
    old, new = past(tmp_path, "old", 300), past(tmp_path, "new", 300, factor=2)
    edgeagent("import", old, new, "--state-dir", daemon.state)
    measured = edgeagent("history", "old", "--state-dir", daemon.state).stdout
    with daemon:
        daemon.stop()
    (copy,) = re.findall(r"are kept in (.*)", daemon.log)
    edgeagent("import", copy, "--state-dir", tmp_path / "again")
    assert edgeagent("history", "old", "--state-dir", tmp_path / "again").stdout == measured
    assert hours(daemon.state) == {"new": 300}


def test_a_device_does_not_take_over_a_station_with_other_numbers(tmp_path):
    config = configured(tmp_path)
    assert imported_namesake("flat-11-2", ["flat-1-12"], config, Devices(config, {})) is None


@pytest.mark.parametrize("with_pm25", [range(500), [0, *range(2, 500)], [499], [0, 1]])
def test_a_station_with_history_is_no_stray(tmp_path, broker, with_pm25):
    daemon, first = Daemon(tmp_path, broker, config="[limits]\nstations = 1"), time.time() - 510 * 3600
    count = max(with_pm25) + 1
    rows = (f"{format_time(first + 3600 * n)},{5 + n % 7 if n in with_pm25 else ''},9" for n in range(count))
    (tmp_path / "porch.csv").write_text("\n".join(["time,pm25,temperature", *rows]))
    edgeagent("import", tmp_path / "porch.csv", "--state-dir", daemon.state)
    before = hours(daemon.state)
    with daemon, Client(broker) as client:
        client.publish_all(("sensors/newcomer/air", {"pm25": n}) for n in range(6))
        daemon.wait_log("station_limit")
        daemon.stop()
    assert hours(daemon.state) == before

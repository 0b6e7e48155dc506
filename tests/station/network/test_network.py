import msgspec
import numpy as np
import pytest

from edgeagent.forecast.settings import Settings
from edgeagent.places import Place
from edgeagent.readings import Reading
from edgeagent.station.clocks.live import LiveClock
from edgeagent.station.clocks.replay import ReplayClock
from edgeagent.station.gauge import Gauge
from edgeagent.station.network.network import Links, Network, Record
from edgeagent.station.network.overheard import Heard
from tests.feeds import HOUR, START
from tests.towns import position, surroundings, town

FIRST = START // HOUR


def network_of(names, clock, links=None):
    network = Network(links or Links())
    for name in names:
        network.join(Gauge(name, Settings(place=Place(position(name))), clock))

    def send(name, hour, pm25, arrived=None):
        time = START + hour * HOUR
        network.add(
            network.members[name], Reading(name, time, {"pm25": pm25}), START + (arrived or hour) * HOUR
        )

    return send, lambda name, hour: network.members[name].timeline.steps[FIRST + hour]


def test_a_station_sees_its_nearest_eight_and_the_next_stands_in_for_one_that_fails():
    stations = town(1, 12)
    stations["s2"][10] = np.nan
    hours = surroundings(stations)["s0"].hours
    assert hours[FIRST + 9][0] == {f"s{at}": stations[f"s{at}"][9] for at in range(1, 9)}
    assert list(hours[FIRST + 10][0]) == [f"s{at}" for at in (1, 3, 4, 5, 6, 7, 8, 9)]
    assert FIRST + 23 in hours


def test_a_room_sees_its_outdoor_station_alone_and_is_nobodys_neighbour():
    links = Links(outdoors={"s1": "s4"}, references={"s0": "s4"})
    stations = town(1)
    places = {"s1": Place(position("s1"), indoor=True), "s2": Place((10, 10)), "s4": Place()}
    seen = {name: own.hours.get(FIRST + 5) for name, own in surroundings(stations, links, **places).items()}
    assert seen["s1"] == ({"s4": stations["s4"][5]}, None)
    assert seen["s0"] == ({"s3": stations["s3"][5]}, stations["s4"][5])
    assert seen["s2"] is seen["s4"] is None


def test_a_frozen_sensor_is_no_neighbour():
    stations = town(1)
    stations["s1"][:] = 17
    assert "s1" not in surroundings(stations)["s0"].hours[FIRST + 20][0]


def test_one_stations_wrong_clock_does_not_stop_the_others():
    send, step = network_of(["s0", "s1", "s2"], ReplayClock)
    for hour in range(8):
        send("s2", hour + 5000, 9)
        send("s0", hour, 10 + hour)
        send("s1", hour, 20 + hour)
    assert step("s0", 6).neighbours == {"s1": 26}


def test_a_reference_that_comes_late_is_filled_in_on_the_live_clock():
    send, step = network_of(["s0", "s1"], LiveClock, Links(references={"s0": "s1"}))
    for hour in range(5):
        send("s0", hour + 0.1, 10 + hour)
        send("s1", hour - 2, 20 + hour, arrived=hour + 0.5)
    assert (step("s0", 1).reference, step("s0", 1).neighbours) == (23, {})


def test_correcting_a_sensor_that_always_read_high_is_no_disagreement():
    stations, network = town(16), Network(Links())
    stations["s2"] *= 2.2
    for hour in range(16 * 24):
        for name, series in stations.items():
            scale = 1 / 2.2 if name == "s2" and hour >= 10 * 24 else 1
            settings, before = Settings(place=Place(position(name)), scale=scale), network.members.get(name)
            if before is None or before.settings != settings:
                network.join((Heard.of(before) if before else Heard()).restore(name, settings, ReplayClock))
            network.add(network.members[name], Reading(name, START + hour * HOUR, {"pm25": series[hour]}))
        assert network.members["s2"].timeline.state.disagreement is None


@pytest.mark.parametrize(
    ("phrases", "settings", "kept"),
    [
        ([], Settings(), True),
        (["EPA-corrected"], Settings(epa_correction=True), True),
        (["EPA-corrected", "calibrated against a"], Settings(epa_correction=True, reference="a"), True),
        ([], Settings(epa_correction=True), False),
        (["scaled by 0.5 with an offset of 0"], Settings(), False),
    ],
)
def test_a_released_record_keeps_its_usual_gap_until_the_corrections_change(phrases, settings, kept):
    stored = {"position": (50, 8), "standing": {"gaps": [0.7]}, "corrections": phrases}
    record = msgspec.msgpack.decode(msgspec.msgpack.encode(stored), type=Record)
    for _ in range(2):
        record.adjust(settings.corrections())
        record = msgspec.msgpack.decode(msgspec.msgpack.encode(record), type=Record)
    assert record.standing.gaps == ([0.7] if kept else [])
    record.standing.gaps = [0.1]
    record.adjust(msgspec.structs.replace(settings, offset=3).corrections())
    assert record.standing.gaps == []

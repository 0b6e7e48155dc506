"""Wrong stamps, and humidity that must not correct."""

import pytest

from edgeagent.forecast.settings import Settings
from edgeagent.places import Place
from edgeagent.remarks import remark
from edgeagent.words import problems
from tests.feeds import HOUR, START, air
from tests.station.stations import Driven


@pytest.mark.parametrize("hours", [48, 87_600])
def test_a_wrong_first_stamp_does_not_set_a_replays_clock(hours):
    rows = air(30)
    driven = Driven().feed([(START + hours * HOUR, {"pm25": 9.0}), *rows])
    assert driven.messages() == Driven().feed(rows).messages()
    assert driven.station.health().dropped == {"future": 1}


def test_a_wrong_first_stamp_does_not_set_the_clock_of_a_room_with_co2_alone():
    rows = [(START + hour * HOUR, {"co2": 900}) for hour in (90_000, 0, 1, 2)]
    driven = Driven(settings=Settings(place=Place(indoor=True))).feed(rows)
    assert list(driven.steps) == [START, START + HOUR, START + 2 * HOUR]


def test_a_wrong_second_stamp_does_not_unseat_the_first():
    rows = air(30)
    driven = Driven().feed([rows[0], (START - 87_600 * HOUR, {"pm25": 9.0}), *rows[1:]])
    assert driven.messages() == Driven().feed(rows).messages()
    assert driven.station.health().dropped == {"too_late": 1}


@pytest.mark.parametrize("later", [{"humidity": 99.9}, {}], ids=["stuck", "dead"])
def test_a_humidity_that_is_left_out_corrects_nothing(later):
    rows = [
        (START + n * HOUR, {"pm25": 5.5 + (n + 1) % 2} | (later if n else {"humidity": 99.9}))
        for n in range(30)
    ]
    assert Driven(settings=Settings(epa_correction=True)).feed(rows).finish().last.current == 5.5


def test_a_fault_without_pm25_is_still_named_once_the_station_is_stale():
    driven = Driven("live").send(START, {"pm25": 8})
    driven.send(START + 30 * HOUR, {}, fault=remark("flat_battery"), bad_pm25="sentinel")
    health = driven.station.health()
    assert (health.state, "battery" in problems.line(health.reason)) == ("stale", True)

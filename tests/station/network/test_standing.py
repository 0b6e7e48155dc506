import re

import numpy as np
import pytest

from edgeagent.words import problems
from tests.feeds import HOUR, START
from tests.towns import DAY, surroundings, town

ONSET = 20 * 24 + 9
RNG = np.random.default_rng(0)


def drift(pm25, to):
    return pm25 * (1 + (to - 1) * np.minimum(np.arange(len(pm25)) / (30 * 24), 1))


def spells(stations):
    return {name: own.spells for name, own in surroundings(stations).items() if own.spells}


@pytest.mark.parametrize(
    ("fault", "days", "said"),
    [
        (lambda pm25: RNG.uniform(1, 3, len(pm25)), 6, "has stayed near 2 µg/m³ since 2. January"),
        (lambda pm25: np.full(len(pm25), 21.0), 6, "has stayed near 21 µg/m³"),
        (lambda pm25: RNG.permutation(pm25), 6, "has not followed its neighbours"),
        (lambda pm25: pm25 + 60, 6, "has read about 60 µg/m³ above its neighbours since 21 January"),
        (lambda pm25: 3 * pm25, 6, "has read about 3 times its neighbours since 21 January"),
        (lambda pm25: drift(pm25, 4), 30, "about 4 times"),
        (lambda pm25: drift(pm25, 0.1), 30, "about 10% of its neighbours"),
    ],
)
def test_a_fault_is_named_in_time_and_for_as_long_as_it_holds(fault, days, said):
    stations = town(28 + days)
    stations["s2"][ONSET:] = fault(stations["s2"][ONSET:])
    [(name, [spell])] = spells(stations).items()
    assert (name, spell.notice.code, spell.end) == ("s2", "disagrees", None)
    assert 0 < spell.start - (START + ONSET * HOUR) <= days * DAY
    assert re.search(said, problems.line(spell.notice.problem))


def test_smoke_that_all_see_and_one_evenings_bonfire_are_no_fault():
    stations = town(30)
    for pm25 in stations.values():
        pm25[15 * 24 : 21 * 24] *= 10
    stations["s1"][25 * 24 + 20 : 26 * 24 + 3] += 400
    assert spells(stations) == {}


def test_a_fault_from_the_first_day_is_found_and_a_busy_road_is_none():
    stations = town(20)
    stations["s0"] *= 1.8
    stations["s3"] *= 5
    assert list(spells(stations)) == ["s3"]


def test_beside_a_fault_a_small_network_does_not_turn_on_its_sound_stations():
    """Smog then comes to only two of the four that are left."""
    stations = town(40)
    stations["s2"][ONSET:] += 60
    for name in ("s0", "s1"):
        stations[name][30 * 24 :] *= 2.5
    assert list(spells(stations)) == ["s2"]


def test_two_faults_among_five_stations_do_not_taint_the_others():
    stations = town(28)
    for name in ("s1", "s2"):
        stations[name][ONSET:] *= 4
    assert sorted(spells(stations)) == ["s1", "s2"]


def test_it_is_no_neighbour_while_it_disagrees_and_is_one_again_when_mended():
    stations = town(36)
    stations["s2"][ONSET : 28 * 24] *= 4
    around = surroundings(stations)
    [spell] = around["s2"].spells
    assert START + 28 * DAY < spell.end < START + 33 * DAY
    without = [(index + 1) * HOUR for index, (seen, _) in around["s1"].hours.items() if "s2" not in seen]
    assert without == list(range(spell.start, spell.end, HOUR))


def test_a_new_sensor_is_not_held_to_the_old_ones_bias():
    stations = town(50)
    stations["s2"][:ONSET] *= 2.3
    [spell] = spells(stations)["s2"]
    assert spell.end is not None

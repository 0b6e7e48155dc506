import json

import numpy as np
import pytest

from edgeagent.station.sensed import Sensed
from tests.homes import broker_after, forecast, home, ring, states

WEEK = 168


def retained(inside, outside, memory=None):
    sensed = {"room": Sensed(past=ring(inside)), "porch": Sensed(past=ring(outside))}
    assistant = home(outdoors={"room": "porch"}, sensed=sensed, memory=memory)
    return broker_after(assistant, forecast(), forecast("room"))


def protection(*args):
    return json.loads(retained(*args)["edgeagent/room/ventilation"])["protection"]


def test_a_purifier_that_stops_is_noticed():
    inside, outside = [8] * WEEK + [40] * 24, [80] * (WEEK + 24)
    said = protection(inside, outside)
    assert (said["share"], said["usual"], said["weaker"]) == (0.5, 0.1, True)
    assert "less protected than usual" in said["summary"]
    shown = states(retained(inside, outside))
    assert (shown["sensor.room_indoor_share"], shown["binary_sensor.room_less_protected"]) == ("50", "ON")


def test_cooking_and_gaps_do_not_move_the_share():
    day = [4] * 10 + [300, 150, 60, 20] + [np.nan] * 4 + [4] * 6
    said = protection(day * 8, ([np.nan] * 3 + [40] * 21) * 8)
    assert (said["share"], said["usual"], said["weaker"]) == (0.1, 0.1, False)


def test_a_rooms_own_dust_is_no_alarm_once_the_smoke_has_gone():
    assert protection([8] * WEEK + [4] * 24, [150] * WEEK + [12] * 24)["weaker"] is False


def test_the_alarm_does_not_flap():
    inside, outside = [20] * WEEK + [28] * 24, [100] * (WEEK + 24)
    assert protection(inside, outside)["weaker"] is False
    assert protection(inside, outside, '{"weaker": {"room": [true, null]}}')["weaker"] is True


@pytest.mark.parametrize(
    ("inside", "outside", "share", "words"),
    [
        ([3] * WEEK, [2] * WEEK, None, "too clean"),
        ([0] * WEEK, [0] * WEEK, None, "too clean"),
        ([3] * 5, [50] * WEEK, None, "Too few hours"),
        ([10] * 30, [50] * 30, 0.2, "about 20% of the PM2.5 outside."),
    ],
)
def test_it_says_less_where_it_knows_less(inside, outside, share, words):
    said = protection(inside, outside)
    assert (said["share"], said["usual"] if share else None, said["weaker"]) == (share, None, None)
    assert words in said["summary"]
    assert states(retained(inside, outside))["binary_sensor.room_less_protected"] == "unknown"

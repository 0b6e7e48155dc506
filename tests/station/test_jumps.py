"""A confirmed jump reaches `current`, the outlook and the advice at once. One wild reading does not."""

import json
import random

import pytest

from tests.homes import ORIGIN, forecast, home
from tests.station.stations import Driven

START = ORIGIN + 600


def sensed(values, every, start=START, porch=None, **fields):
    """A live station that is sent these values, and ticks at least every 5 s. Also the time of the last."""
    porch = porch or Driven("live")
    for number, pm25 in enumerate(values):
        now = start + every * number
        for between in range(now - every + 5, now, 5) if number else ():
            porch.tick(between)
        porch.send(now, {"pm25": pm25}, **fields)
    return porch, now


def told(porch):
    """The outlook's level and the advice for a room at 20 µg/m³, after each forecast."""
    adviser, said = home(outdoors={"room": "porch"}), []
    for issued in porch.forecasts:
        adviser.update(forecast("room", current=20, provisional=True, hour=(issued.origin - ORIGIN) // 3600))
        adviser.update(issued)
        advice = json.loads(dict(adviser.retained("room"))["edgeagent/room/ventilation"])["advice"]
        said.append((adviser.outlooks["porch"].level, advice))
    return said


@pytest.mark.parametrize("every", [1, 10, 60, 300])
@pytest.mark.parametrize("calm", [1, 12])
def test_the_second_reading_confirms_a_jump_up_and_down(every, calm):
    porch, now = sensed([9] * calm + [120, 122], every)
    assert porch.tick(now + 10).last.current == pytest.approx(120, abs=2)
    assert told(porch)[-1] == ("bad", "keep_closed")
    porch, now = sensed([8, 9], every, now + 11, porch)
    assert porch.tick(now + 10).last.current == pytest.approx(9, abs=1)
    assert told(porch)[-1][1] == "open"


@pytest.mark.parametrize("wild", [45, 120, 900])
@pytest.mark.parametrize("at", [1, 4, 5, 6, 10])
def test_one_wild_reading_moves_nothing_even_when_a_revision_is_due(wild, at):
    porch, _ = sensed([9] * at + [wild] + [9] * 14, 60)
    assert {issued.current for issued in porch.forecasts} == {9}
    assert set(told(porch)) == {("clear", "open")}
    assert len(porch.forecasts) <= 1 + (at + 14) // 5


def test_a_wild_reading_does_not_set_the_height_of_a_jump():
    for pair in ([25, 900], [900, 25]):
        assert sensed([9] * 3 + pair, 60)[0].last.current == 25


def test_a_jump_outlasts_a_restart_and_the_end_of_the_hour():
    porch, now = sensed([9] * 8 + [120, 121], 60, ORIGIN + 2900)
    porch.restart(now + 5)
    assert porch.station.forecast.current == 120
    before = len(porch.forecasts)
    sensed([120, 121] * 2, 60, now + 60, porch)
    closed, revised = porch.forecasts[-2:]
    assert (closed.provisional, closed.current < 60, revised.current > 119) == (False, True, True)
    assert set(told(porch)[before - 1 :]) == {("bad", "keep_closed")}


def test_the_silence_of_a_sensor_that_reports_changes_confirms_a_jump():
    porch, now = sensed([9, 120], 1200, on_change=True)
    assert porch.tick(now + 70).last.current == 9
    assert porch.tick(now + 90).last.current == 120


def test_ordinary_noise_brings_no_early_revision():
    rng = random.Random(6)
    porch, _ = sensed([rng.gauss(30, 4) for _ in range(600)], 2)
    assert len(porch.forecasts) == 4


def test_readings_that_keep_disagreeing_are_averaged_and_hold_nothing_up():
    porch, _ = sensed([20, 200] * 20, 30)
    assert len(porch.forecasts) == 4
    assert porch.last.current == pytest.approx(110, abs=10)

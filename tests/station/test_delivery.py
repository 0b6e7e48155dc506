"""Time, duplicates and silence, on the live clock."""

import random

import pytest

from edgeagent.readings import QUANTITIES
from edgeagent.words import problems
from tests.feeds import HOUR, START, air, sane
from tests.station.stations import Driven

NOW = START + 10 * HOUR + 1800
YEAR = 8760 * HOUR


def test_the_first_reading_gets_a_provisional_forecast_at_once():
    (forecast,) = Driven("live").send(NOW, {"pm25": 12}).forecasts
    assert (forecast.provisional, forecast.current, forecast.origin) == (True, 12, START + 9 * HOUR)
    assert sane(forecast.message())


@pytest.mark.parametrize(
    "stamp",
    [
        {"time": None},
        {"time": 292},
        {"time": 1_500_000_000},
        {"time": NOW + 180},
        {"time": NOW + 10 * YEAR},
        {"time": NOW - 3 * HOUR, "zoned": False},
    ],
)
def test_device_clock_wrong(stamp):
    driven = Driven("live").send(NOW, {"pm25": 12}, **stamp)
    assert list(driven.steps) == [START + 10 * HOUR]


def test_late_batches():
    driven = Driven("live").feed(air(10, every=900))
    for number in range(10):
        driven.send(START + 12.5 * HOUR, {"pm25": 100 + number}, time=START + 10 * HOUR + 900 * number)
    assert [driven.mean(START + hour * HOUR) for hour in (10, 11, 12)] == [101.5, 105.5, 108.5]
    assert driven.station.summary().recent[-2:].tolist() == [101.5, 105.5]
    assert driven.tick(START + 13 * HOUR).last.current == 108.5


def test_a_feed_that_is_always_late_learns_as_a_punctual_one_does():
    rows, late = air(100), Driven("live")
    for time, values in rows:
        late.send(time + 1.5 * HOUR, values, time=time)
    punctual = Driven().feed(rows).finish()
    assert (late.last.status, late.last.skill) == ("ok", punctual.last.skill)
    assert late.last.weights == punctual.last.weights


def test_late_pm25_beside_a_punctual_weather_device_is_still_learned():
    driven = Driven("live")
    for time, values in air(150):
        driven.send(time + 1.5 * HOUR, {"pm25": values["pm25"]}, time=time)
        driven.send(time + 1.6 * HOUR, {"temperature": values["temperature"]})
    frozen = driven.station.frozen()
    assert driven.last.status == "ok"
    assert frozen.origin > START // HOUR + 110
    assert frozen.weights.direct.any()


def test_looking_at_a_replay_changes_no_forecast():
    rows = air(40)
    rows[10:14] = [rows[13], rows[12], rows[11], rows[10]]
    watched = Driven()
    for row in rows:
        watched.feed([row]).station.summary()
    assert watched.messages() == Driven().feed(rows).messages()


def test_a_reading_counts_until_it_is_seven_hours_old():
    driven = Driven("live").send(NOW, {"pm25": 12})
    driven.send(NOW, {"pm25": 20}, time=NOW - 7 * HOUR + 1).send(NOW, {"pm25": 30}, time=NOW - 7 * HOUR - 1)
    assert driven.mean(START + 3 * HOUR) == 20
    assert driven.station.health().dropped == {"too_late": 1}


@pytest.mark.parametrize("zoned", [True, False])
def test_duplicates_count_once_even_across_a_restart(zoned):
    driven = Driven("live").send(NOW, {"pm25": 10}, time=NOW - 9, zoned=zoned)
    for now in (NOW + 1, NOW + 2):
        driven.send(now, {"pm25": 40}, time=NOW, zoned=zoned).restart(now)
    assert driven.mean(START + 10 * HOUR) == 25
    assert driven.station.health().dropped == {"duplicate": 1}


def test_equal_values_of_different_quantities_are_no_duplicates():
    driven = Driven("live").feed((NOW, {quantity: 5}) for quantity in QUANTITIES)
    assert driven.steps[START + 10 * HOUR].counts == dict.fromkeys(QUANTITIES, 1)


def test_retained_value_counted_as_new():
    driven = Driven("live").send(NOW, {"pm25": 10})
    for _ in range(3):
        driven.restart(NOW + 60).send(NOW + 60, {"pm25": 42}, retained=True)
        driven.send(NOW + 60, {"pm25": 20}, time=NOW - 60, retained=True)
    assert driven.mean(START + 10 * HOUR) == 15
    assert driven.station.health().dropped == {"retained": 3, "duplicate": 2}


def test_a_quantity_that_is_sent_no_more_is_no_latest_value():
    driven = Driven("live").feed(air(2) + [(START + hour * HOUR, {"pm25": hour}) for hour in range(2, 12)])
    assert driven.tick(START + 50 * HOUR).station.summary().last_values == {"pm25": 11}


def test_flood():
    driven = Driven("live")
    for number in range(4 * HOUR):
        driven.send(START + number / 4, {"pm25": 10 + number % 5})
    driven.tick(START + HOUR)
    assert [forecast.provisional for forecast in driven.forecasts] == [True] * 12 + [False]
    assert driven.last.current == 12


def test_silence_that_means_unchanged():
    driven = Driven("live").send(START, {"pm25": 3}, on_change=True)
    for minute in range(240):
        driven.tick(START + 60 * minute)
    driven.send(START + 4.75 * HOUR, {"pm25": 7}, on_change=True).tick(START + 5 * HOUR)
    assert [driven.mean(START + hour * HOUR) for hour in range(5)] == [3, 3, 3, 3, 4]
    assert all(forecast.current is not None for forecast in driven.forecasts)
    assert driven.tick(START + 20 * HOUR).last.status == "stale"
    assert max(driven.steps) == START + 10 * HOUR


def test_going_offline_ends_a_held_value():
    driven = Driven("live").send(START, {"pm25": 3}, on_change=True)
    driven.station.clock.offline(START + 1.5 * HOUR, ("", "porch"))
    driven.tick(START + 5 * HOUR)
    assert [step.counts["pm25"] for step in driven.steps.values()] == [60, 30]


def test_only_the_pm25_device_going_offline_makes_a_station_stale():
    driven = Driven("live").send(START, {"pm25": 3}, on_change=True).restart(START)
    driven.station.clock.offline(START + 60, ("", "thermometer"))
    assert driven.tick(START + 2 * HOUR).last.current == 3
    driven.station.clock.offline(START + 2 * HOUR, ("", "porch"))
    assert driven.tick(START + 2 * HOUR + 1).last.status == "stale"
    assert "offline" in problems.line(driven.station.health().reason)


def test_a_silent_sensor_goes_stale_and_its_forecast_runs_out():
    driven = Driven("live").feed(air(3, every=60))
    for minute in range(180, 60 * 40):
        driven.tick(START + 60 * minute)
    good = next(forecast for forecast in reversed(driven.forecasts) if forecast.current is not None)
    stale = [forecast for forecast in driven.forecasts if forecast.status == "stale"]
    assert stale[0].issued == START + 3.5 * HOUR
    assert [len(forecast.points) for forecast in stale] == list(range(24, -1, -1))
    assert stale[3].message()["forecast"] == good.message()["forecast"][3:]
    assert "silent" in problems.line(driven.station.health().reason)
    assert sane(driven.send(START + 40 * HOUR + 5, {"pm25": 9}).last.message())


def test_a_two_hourly_sensor_that_loses_messages_still_gets_hourly_forecasts():
    rng, driven = random.Random(3), Driven("live")
    for hour, (time, values) in enumerate(air(500, start=START + 600)):
        driven.tick(time - 600)
        if hour == 0 or (hour % 2 == 0 and rng.random() > 0.3):
            driven.send(time, values)
    hourly = [message for message in driven.messages() if not message["provisional"]]
    assert sum(message["current"] is not None and sane(message) for message in hourly) > 0.98 * 499


def test_forecaster_breaks_on_gaps_and_dst():
    driven = Driven("live")
    for now in (NOW, NOW + HOUR, NOW + 3 * HOUR):
        driven.send(now, {"pm25": 8}, time=START + 2.5 * HOUR, zoned=False)
    assert list(driven.steps) == [START + hour * HOUR for hour in (10, 11, 13)]
    assert sane(driven.last.message())


@pytest.mark.parametrize("minute", [5, 55])
def test_a_history_that_ends_in_the_running_hour_does_not_close_it(minute):
    driven = Driven().feed(air(30)).finish()
    driven.clock, now = "live", START + 29 * HOUR + 60 * minute
    assert driven.restart(now).station.forecast.origin == START + 28 * HOUR
    assert driven.send(now + 5, {"pm25": 77}).last.issued == now + 5


def test_a_clock_that_was_never_set():
    assert Driven("live").send(60, {"pm25": 12}).last.origin == -HOUR


@pytest.mark.parametrize("jump", [-YEAR, -5 * HOUR, -43 * 60, 5 * HOUR, 10 * YEAR])
def test_a_clock_that_steps_and_is_corrected_erases_nothing(jump):
    driven = Driven("live").feed(air(60, every=600))
    driven.checkpoint = driven.station.checkpoint()
    now = START + 60 * HOUR
    before = {start: step.means() for start, step in driven.tick(now).steps.items()}
    for moment in (now + jump, now + jump + 400, now + 1200, now + 8 * HOUR):
        forecast = driven.send(moment, {"pm25": 77 + moment % 7}).last
        assert forecast.origin == (moment // HOUR - 1) * HOUR
        assert sane(forecast.message())
    assert before.items() <= {start: step.means() for start, step in driven.steps.items()}.items()
    assert driven.last.skill.steps >= 50

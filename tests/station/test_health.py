"""Sensors that fail while they go on reporting."""

import random

import pytest

from edgeagent.forecast.settings import Settings
from edgeagent.readings import format_time
from edgeagent.remarks import remark
from edgeagent.words import problems
from tests.feeds import HOUR, START, air, sane
from tests.station.stations import Driven


def steady(first_hour, hours, every, **values):
    times = range(START + first_hour * HOUR, START + (first_hour + hours) * HOUR, every)
    return [(time, values | {"temperature": 10 + time % 7}) for time in times]


@pytest.mark.parametrize("clock", ["live", "replay"])
@pytest.mark.parametrize("every", [150, 1800, HOUR])
def test_pinned_at_full_scale(clock, every):
    driven = Driven(clock).feed(air(24, every=every) + steady(24, 8, every, pm25=999.9))
    assert (driven.last.status, driven.last.current) == ("sensor_fault", None)
    assert "pinned" in problems.line(driven.station.health().reason)
    driven.feed(air(40, every=every, start=START + 32 * HOUR))
    assert driven.last.status == "ok"
    assert max(forecast.points[:, 1].max(initial=0) for forecast in driven.forecasts) < 200
    assert [start for start, step in driven.steps.items() if step.faulty] == [
        START + hour * HOUR for hour in range(24, 32)
    ]


@pytest.mark.parametrize("clock", ["live", "replay"])
@pytest.mark.parametrize("ceiling", [500, 1000])
def test_the_forecast_is_withdrawn_from_a_pinned_sensor_also_once_it_falls_silent(clock, ceiling):
    driven = Driven(clock).feed(air(24) + steady(24, 6, HOUR, pm25=ceiling))
    message = driven.last.message()
    assert (message["status"], message["forecast"], message["aqi"]["peak"]) == ("sensor_fault", [], None)
    assert not len(driven.tick(START + 36 * HOUR).last.points)


@pytest.mark.parametrize(("way", "smoke"), [([8, 9], False), ([8, 60, 240, 700], True), ([300, 9], False)])
@pytest.mark.parametrize("beyond", [{"pm25": 999.9}, {}], ids=["pinned", "above its range"])
def test_smoke_is_told_from_a_fault_by_the_way_to_the_limit(way, smoke, beyond):
    driven = Driven("live").feed(air(3, every=60))
    driven.feed((START + 3 * HOUR + 60 * n, {"pm25": pm25}) for n, pm25 in enumerate(way))
    rows = [(START + 3 * HOUR + 600 + 60 * n, beyond) for n in range(3)]
    health = driven.feed(rows, bad_pm25=None if beyond else "above_range").station.health()
    assert (health.condition, len(driven.last.points)) == ("smoke" if smoke else "at_limit", 0)
    assert "hazardous" in problems.line(health.reason)


def test_one_outage_does_not_make_it_patient_for_long():
    driven = Driven("live").feed(air(1, every=60) + air(2, every=60, start=START + 5 * HOUR))
    assert driven.tick(START + 7 * HOUR + 31 * 60).last.status == "stale"


def test_error_codes_end_the_patience_of_a_sensor_that_reports_changes():
    driven = Driven("live").feed(air(1, every=600), on_change=True)
    driven.feed(((START + HOUR + 60 * n, {}) for n in range(25)), bad_pm25="sentinel")
    assert driven.last.status == "stale"
    assert driven.tick(START + 2 * HOUR).steps[START + HOUR].counts == {"pm25": 2}


def test_a_sensor_that_is_pinned_from_the_start_leaves_no_trace():
    good = air(30, start=START + 5 * HOUR)
    pinned = Driven().feed(steady(0, 5, HOUR, pm25=999.9) + good)
    assert pinned.last.message() == Driven().feed(good).last.message()


def test_a_sensor_that_is_pinned_between_two_long_silences():
    driven = Driven().feed(air(2) + steady(2000, 5, HOUR, pm25=1000) + air(3, start=START + 4000 * HOUR))
    assert sane(driven.last.message())


def test_an_hour_starts_afresh_when_its_sensor_recovers():
    driven = Driven("live").feed((START + second, {"pm25": 999.9}) for second in range(5))
    assert driven.send(START + 6, {"pm25": 12}).last.current == 12
    closed = driven.send(START + 1800, {"pm25": 14}).tick(START + HOUR).last
    assert (closed.provisional, closed.current) == (False, 13)


def test_the_forecast_follows_a_change_from_one_fault_to_another():
    driven = Driven("live").feed(air(2, every=60)).tick(START + 40 * HOUR)
    assert driven.last.status == "stale"
    assert driven.feed(steady(40, 1, 60, pm25=999.9)).last.status == "sensor_fault"
    assert driven.tick(START + 80 * HOUR).last.status == "stale"


def test_a_frozen_value_is_not_held():
    driven = Driven("live").feed(steady(0, 12, 600, pm25=6), on_change=True).tick(START + 20 * HOUR)
    assert max(driven.steps) == START + 11 * HOUR


def test_pinned_near_zero():
    rng = random.Random(0)
    low = [(time, {"pm25": rng.uniform(0.4, 0.9)}) for time, _ in steady(168, 168, HOUR)]
    driven = Driven().feed(air(168) + low)
    health = driven.station.health()
    assert (health.state, driven.last.status) == ("ok", "ok")
    assert "near zero" in problems.line(health.reason)


@pytest.mark.parametrize("pm25", [0, 1])
def test_clean_indoor_air_is_no_fault(pm25):
    driven = Driven().feed(steady(0, 200, 1200, pm25=pm25))
    assert (driven.station.health().state, driven.station.health().reason) == ("ok", None)
    assert driven.last.points[:, 1] == pytest.approx(pm25, abs=0.15)


@pytest.mark.parametrize("on_change", [False, True])
def test_stale_value_inside_live_messages(on_change):
    driven = Driven("live").feed(air(24, every=600) + steady(24, 12, 120, pm25=6), on_change=on_change)
    assert (driven.last.status, driven.last.current) == ("stale", None)
    assert "frozen" in problems.line(driven.station.health().reason)
    driven.feed(steady(36, 8, 120), on_change=on_change)
    assert driven.last.status == "stale"
    assert driven.send(START + 44 * HOUR + 60, {"pm25": 76}).last.current == 76


def test_a_value_that_steps_every_20_minutes_is_healthy():
    rows = [(time + minute * 60, values) for time, values in air(30, every=1200) for minute in range(20)]
    assert all(forecast.current is not None for forecast in Driven("live").feed(rows).forecasts)


def test_a_wild_reading_is_counted_and_raises_no_forecast():
    rows = [(START + 60 * minute, {"pm25": 900 if minute == 90 else 6 + minute % 2}) for minute in range(180)]
    driven = Driven("live").feed(rows)
    assert max(forecast.current for forecast in driven.forecasts) < 7
    assert driven.station.health().dropped == {"wild": 1}
    assert driven.tick(START + 12 * HOUR).station.health().dropped == {"wild": 1}


def test_a_jump_in_the_last_minute_is_kept_once_the_next_hour_confirms_it():
    rows = [(START + 60 * minute, {"pm25": 6 if minute < 59 else 300 + minute}) for minute in range(62)]
    driven = Driven().feed(rows)
    assert driven.mean(START) == pytest.approx((59 * 6 + 359) / 60)
    assert driven.station.health().dropped == {}


def test_sentinels_are_counted_and_leave_a_gap():
    driven = Driven().feed([(START, {"pm25": 12})])
    driven.feed([(START + HOUR, {}), (START + 2 * HOUR, {})], dropped=("sentinel",))
    driven.feed([(START + 3 * HOUR, {"pm25": 14})]).finish()
    assert [forecast.current for forecast in driven.forecasts] == [12, 14]
    assert driven.station.health().dropped == {"sentinel": 2}


def test_humidity_sensor_stuck():
    driven = Driven().feed([(time, values | {"humidity": 99.9}) for time, values in air(72)])
    health = driven.station.health()
    assert (health.state, health.since) == ("ok", format_time(START))
    assert problems.line(health.reason).startswith("humidity is stuck at 99.9% and is left out")
    assert driven.mean(START + 70 * HOUR, "humidity") is None


def test_fog_read_as_pollution():
    fog = [(START, {"pm25": 10, "humidity": 60}), (START + HOUR, {"pm25": 45, "humidity": 98})]
    raw, corrected = Driven().feed(fog).finish(), Driven(settings=Settings(epa_correction=True)).feed(fog)
    assert (raw.last.current, raw.station.frozen().columns) == (45, ("pm25", "humidity"))
    assert "fog" in problems.line(raw.station.health().reason)
    assert corrected.finish().last.current == pytest.approx(29.7, abs=0.1)


def test_a_late_reading_is_corrected_with_its_own_humidity():
    driven = Driven("live", Settings(epa_correction=True)).send(START + HOUR, {"pm25": 10, "humidity": 60})
    driven.send(START + HOUR, {"pm25": 45, "humidity": 98}, time=START)
    assert driven.mean(START) == pytest.approx(29.7, abs=0.1)


def test_a_fault_that_the_message_shows_is_the_reason():
    driven = Driven().feed(air(2), fault=remark("dead_channel", channel="A"))
    assert "channel A has failed" in problems.line(driven.station.health().reason)


@pytest.mark.parametrize("clock", ["live", "replay"])
@pytest.mark.parametrize(
    ("values", "bad", "words"),
    [
        ({}, "sentinel", "-1"),
        ({"temperature": 4}, "not_a_number", "not a number"),
        ({}, "out_of_range", "out of range"),
        ({"temperature": 4}, None, "other values"),
    ],
)
def test_a_sensor_that_goes_on_sending_is_not_called_silent(clock, values, bad, words):
    rows = air(2, every=600)
    driven = Driven(clock).feed(rows)
    driven.feed([(START + 2 * HOUR + 600 * count, values) for count in range(12)], bad_pm25=bad)
    health = driven.station.health()
    assert (health.state, health.since) == ("stale", format_time(rows[-1][0]))
    assert words in problems.line(health.reason)
    assert driven.station.summary().forecast.current is None
    assert driven.feed(air(1, start=START + 5 * HOUR)).station.health().reason is None


def test_error_codes_are_a_warning_from_the_third_and_silence_once_they_stop():
    driven, reasons = Driven("live").feed(air(2, every=60)), []
    for minute in range(3):
        reasons.append(driven.send(START + 2 * HOUR + 60 * minute, {}, bad_pm25="sentinel").station.health())
    assert [(health.state, bool(health.reason)) for health in reasons] == [("ok", False)] * 2 + [("ok", True)]
    assert "silent" in problems.line(driven.tick(START + 4 * HOUR).station.health().reason)


def test_readings_from_a_clock_that_is_far_behind_are_named():
    driven = Driven("live").send(START, {"pm25": 5}, time=START - 24 * HOUR)
    assert "set its clock" in problems.line(driven.station.health().reason)

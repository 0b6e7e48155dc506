"""A station that is given weather forecasts, all of them simulated."""

import numpy as np
import pytest

from edgeagent.forecast.message import Forecast
from edgeagent.readings import format_time
from edgeagent.reports.findings import examine
from edgeagent.sources.weather.issue import BEHIND, WEATHER
from edgeagent.sources.weather.view import WeatherView
from tests.feeds import HOUR, START, sane
from tests.station.stations import Driven, backtest_of, with_model
from tests.weather_feeds import forecast_table, town, weather

HOURS = 720
AIR = town(HOURS)
FIRST = START // HOUR


def forecasts(region=1):
    return weather(forecast_table(HOURS, region))


def findings(driven, since=0):
    return examine(backtest_of(driven.forecasts[since:], driven.settings, 48))


@pytest.fixture(scope="module")
def taught():
    return Driven(weather=forecasts()).feed(AIR)


@pytest.fixture(scope="module")
def untaught():
    return Driven().feed(AIR[:200])


def test_the_weather_lowers_the_error_on_both_days_within_a_month(taught):
    found = findings(taught, since=240)
    assert found.model.ratio < 0.92 * found.unaided.ratio
    assert found.model.second_day < 0.95 * found.unaided.second_day
    assert taught.last.weather.share > 0.5


def test_another_regions_weather_does_little_harm(taught):
    driven = Driven(weather=forecasts(region=2)).feed(AIR)
    found = findings(driven, since=240)
    assert found.model.ratio < 1.02 * found.unaided.ratio
    assert driven.last.weather.share < taught.last.weather.share - 0.2


def test_the_message_has_both_days_a_risk_for_each_hour_and_the_weather(taught, untaught):
    for message in taught.messages()[::7]:
        hours, risk = message["forecast"] + message["extended"], message["risk"]
        assert sane(message)
        assert sane({"forecast": message["extended"]})
        assert max(hour["risk"] for hour in hours[:6]) <= risk["within_6"]
        assert max(hour["risk"] for hour in hours[:24]) <= risk["within_24"]
        assert all(
            (hour["risk"] >= 0.5) == (hour["pm25"] >= 35)
            for hour in hours[24:]
            if abs(hour["pm25"] - 35) > 0.1
        )
    last = taught.last.message()
    assert last["extended"][-1]["time"] == format_time(taught.last.origin + 48 * HOUR)
    assert last["weather"]["issued"] == format_time(START + (HOURS - 6) * HOUR)
    assert Forecast.decode(taught.last.encode()).message() == last
    assert untaught.last.message()["weather"] is None


def test_without_the_weather_it_is_the_station_that_never_had_any(taught, untaught):
    for aided, plain in zip(taught.forecasts, untaught.forecasts, strict=False):
        np.testing.assert_allclose(aided.unaided, plain.hours[:, 1], atol=0.0051)
    at = forecasts()
    vanished = Driven(weather=lambda origin: at(origin) if origin < FIRST + 150 else None).feed(AIR[:200])
    assert vanished.last.weather is None
    assert np.array_equal(vanished.last.hours, untaught.last.hours)


def test_no_forecast_depends_on_what_was_issued_after_it(taught):
    table = forecast_table(HOURS)
    known = sum(issued <= format_time(START + 96 * HOUR) for issued in table["issued"])
    early = Driven(weather=weather({name: column[:known] for name, column in table.items()})).feed(AIR[:104])
    assert early.messages()[:101] == taught.messages()[:101]
    assert early.messages()[101] != taught.messages()[101]


@pytest.mark.parametrize("saved_at", [None, 3, 70])
def test_a_restart_gives_the_forecasts_of_an_unbroken_run(taught, saved_at):
    driven = Driven(weather=forecasts()).feed(AIR[: saved_at or 0])
    driven.checkpoint = saved_at and driven.station.checkpoint()
    driven.feed(AIR[saved_at:100]).restart().feed(AIR[100:130])
    assert driven.messages() == taught.messages()[:129]


def test_hours_that_a_forecast_does_not_reach_are_left_alone():
    at, wind = forecasts(), list(WEATHER).index("wind_speed")

    def sparse(origin):
        """Only the wind's speed, every third hour, and for half a day."""
        view = at(origin)
        values, hours = np.full_like(view.values, np.nan), slice(BEHIND + 3, BEHIND + 13, 3)
        values[wind, hours] = view.values[wind, hours]
        return view._replace(values=values)

    last = Driven(weather=sparse).feed(AIR[:150]).last
    moved = np.abs(last.hours[:, 1] - last.unaided)
    assert moved[:12].max() > 0.1
    assert moved[15:].max() < 0.01


def test_a_provisional_forecast_uses_the_weather():
    driven = Driven("live", weather=forecasts()).feed(town(100)).send(START + 99 * HOUR + 900, AIR[99][1])
    closed = next(forecast for forecast in reversed(driven.forecasts) if not forecast.provisional)
    assert driven.last.provisional
    assert driven.last.weather == closed.weather
    before, after = (np.log(each.hours[:, 1] / each.unaided) for each in (closed, driven.last))
    assert np.corrcoef(before, after)[0, 1] > 0.9


def test_pm25_that_always_comes_after_its_step_has_closed_teaches_the_weather_too():
    driven = Driven("live", weather=forecasts()).feed(AIR[:1])
    for time, values in AIR[1:130]:
        driven.send(time, {"temperature": 10 + time % 7}, time=time)
        driven.send(time + HOUR - 1, {"temperature": 10}, time=time + 60)
        driven.tick(time + HOUR).send(time + HOUR, values, time=time + 120)
    assert driven.station.trainer.memory.weather.corrector.awaits(FIRST + 80)
    assert driven.station.frozen().lacks_weather() is None


@pytest.mark.parametrize(("name", "takes"), [("persistence", False), ("factory", True)])
def test_only_persistence_takes_no_weather(name, takes):
    assert (
        bool(Driven(settings=with_model(name=name), weather=forecasts()).feed(AIR[:5]).last.weather) == takes
    )


def steady_weather(**then):
    """Mild weather, which changes six hours after each origin."""
    usual = {
        "temperature": 10,
        "humidity": 70,
        "pressure": 1012,
        "wind_speed": 3,
        "wind_direction": 250,
        "rain": 0,
    }
    values = np.array([[usual.get(name, np.nan)] * 72 for name in WEATHER], np.float32)
    for name, value in then.items():
        values[list(WEATHER).index(name), BEHIND + 6 :] = value
    return WeatherView(values, START, "test")


def second_half_day(view):
    """The mean forecast of a station that has had no weather until now."""
    driven = Driven(weather=lambda origin: view if origin >= FIRST + 28 else None).feed(AIR[:30])
    assert driven.last.weather
    return driven.last.points[12:, 1].mean()


def test_a_new_station_knows_that_wind_and_rain_clear_the_air_and_that_calm_gathers_it():
    mild = second_half_day(steady_weather())
    assert second_half_day(steady_weather(wind_speed=9)) < 0.9 * mild
    assert second_half_day(steady_weather(rain=3)) < 0.95 * mild
    assert second_half_day(steady_weather(wind_speed=0.5)) > 1.1 * mild


@pytest.mark.parametrize("only", list(WEATHER))
def test_any_one_quantity_is_enough_for_a_sane_forecast(only):
    def one(origin):
        values = np.full((len(WEATHER), 72), np.nan, np.float32)
        _, lowest, highest, *_ = WEATHER[only]
        values[list(WEATHER).index(only)] = np.random.default_rng(origin).choice([lowest, highest], 72)
        return WeatherView(values, START, "test")

    driven = Driven(weather=one).feed(AIR[:60])
    assert all(map(sane, driven.messages()))
    assert driven.station.trainer.memory.freezes_failed == 0

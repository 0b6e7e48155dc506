"""Smoke that a regional model announces, at a station whose own air is clean. All of it is simulated."""

import numpy as np
import pytest

from edgeagent.forecast.settings import Settings
from edgeagent.readings import format_time
from tests.feeds import HOUR, START
from tests.station.stations import Driven, outlooks_of
from tests.weather_feeds import weather


def with_model(model, hours, settings=None):
    """`model` gives the PM2.5 of an hour. A forecast is issued every 6 hours, and has no past."""
    pairs = [(issue, issue + lead) for issue in range(0, hours, 6) for lead in range(60)]
    table = {
        "issued": [format_time(START + issue * HOUR) for issue, _ in pairs],
        "time": [format_time(START + hour * HOUR) for _, hour in pairs],
        "pm25": [model(hour) for _, hour in pairs],
    }
    air = np.random.default_rng(0).lognormal(1.7, 0.2, hours).round(1).tolist()
    rows = [(START + hour * HOUR, {"pm25": pm25}) for hour, pm25 in enumerate(air)]
    return Driven(settings=settings, weather=weather(table)).feed(rows)


@pytest.mark.parametrize(("age", "lasts"), [(1, 8), (1, 100), (30, 8), (400, 8)])
def test_it_is_passed_on_from_the_first_hour(age, lasts):
    driven = with_model(lambda hour: 150 if age + 10 <= hour < age + 10 + lasts else 7, age + 1)
    said = outlooks_of(driven.forecasts)[-1]
    assert said["regional"] == {
        "start": format_time(START + (age + 10) * HOUR),
        "peak": 150,
        "source": "table",
    }
    assert said["level"] in ("watch", "warning")
    assert "regional model expects smoke or haze of up to 150 µg/m³ from" in said["summary"]
    assert "No bad air" not in said["summary"]
    assert driven.last.hours[10:18, 2].min() >= 75
    assert driven.last.hours[:, 1].max() < 35


def test_it_stands_while_the_smoke_is_late_and_a_second_event_is_announced_too():
    def model(hour):
        return 120 if 60 <= hour < 90 or 200 <= hour < 210 else 7

    said = [each["regional"] is not None for each in outlooks_of(with_model(model, 220).forecasts)]
    assert all(said[20:88])
    assert not any(said[90:150])
    assert all(said[160:208])


@pytest.mark.parametrize("swing", [0, 0.5])
def test_a_model_that_is_always_too_high_announces_nothing(swing):
    noise = np.random.default_rng(1).lognormal(0, 0.15, 400)
    driven = with_model(lambda hour: 90 * (1 + swing * np.sin(hour * np.pi / 12)) * noise[hour], 300)
    assert {(each["level"], each["regional"]) for each in outlooks_of(driven.forecasts)} == {("clear", None)}


def test_nothing_under_the_threshold_is_announced():
    driven = with_model(lambda hour: 90 if hour > 20 else 3, 5, Settings(threshold=100))
    assert outlooks_of(driven.forecasts)[-1]["regional"] is None


@pytest.mark.parametrize("checkpoint", [False, True])
def test_the_models_past_outlasts_a_restart(checkpoint):
    driven = with_model(lambda hour: 150 if hour >= 100 else 7, 140)
    said = driven.last.encode()
    driven.checkpoint = checkpoint and driven.station.checkpoint()
    again = driven.restart().station.forecast
    assert again.announcement is not None
    assert again.encode() == said

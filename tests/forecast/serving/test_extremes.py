import numpy as np
import pytest

from edgeagent.forecast.serving.extremes import smoothed, strangeness
from tests.feeds import HOUR, START
from tests.station.stations import Driven
from tests.weather_feeds import forecast_table, weather


@pytest.mark.parametrize(("clean", "smoke", "with_weather"), [(0.5, 850, False), (6, 300, True)])
def test_steady_smoke_after_a_clean_month_gives_a_smooth_curve_near_the_level_seen(
    clean, smoke, with_weather
):
    rng = np.random.default_rng(0)
    air = np.r_[clean * np.abs(rng.normal(1, 0.5, 700)), smoke * rng.normal(1, 0.01, 100)]
    driven = Driven(weather=weather(forecast_table(800)) if with_weather else None)
    driven.feed([(START + HOUR * hour, {"pm25": round(value, 1)}) for hour, value in enumerate(air.tolist())])
    medians = np.array([each.hours[:, 1] for each in driven.forecasts[700:]])
    assert medians.max() < 1.12 * smoke
    assert np.diff(medians).max() < 0.08 * smoke
    assert medians[12:, 0].min() > 0.8 * smoke


def test_ordinary_air_is_left_exactly_as_it_is():
    levels = np.random.default_rng(0).uniform(5, 50, (1, 3, 48)).astype(np.float32)
    assert np.array_equal(smoothed(levels, strangeness(np.float32(90), np.float32(9))), levels)

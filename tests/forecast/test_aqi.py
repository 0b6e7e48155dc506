import math
from typing import get_args

import msgspec
import numpy as np
import pytest

from edgeagent.forecast.aqi import Aqi, assess
from edgeagent.forecast.bands import BANDS, TOPS, Scale

SCALES = get_args(Scale)
NOTHING = np.empty(0)
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def past(*latest):
    return np.array([math.nan] * (24 - len(latest)) + list(latest))


def steady(scale, concentration, dtype=float):
    return assess(scale, np.full(24, concentration, dtype), NOTHING, 0)


@pytest.mark.parametrize(
    ("scale", "indices"),
    [
        ("us-epa", {0: 0, 9: 50, 9.09: 50, 9.1: 51, 12: 56, 35.4: 100, 35.5: 101, 40: 112, 100: 182}),
        ("us-epa", {125.5: 201, 225.4: 300, 325.4: 500, 425.3: 699}),
        ("eu-eaqi", {0: 1, 5: 1, 5.1: 2, 15: 2, 50: 3, 90: 4, 140: 5, 141: 6}),
        ("cn-hj633", {0: 0, 1: 2, 35: 50, 36: 52, 60: 100, 75: 114, 250: 300, 500: 500, 900: 500}),
        ("in-naqi", {30: 50, 30.4: 50, 30.6: 51, 45: 75, 61: 101, 120: 300, 251: 401, 380: 500, 900: 500}),
    ],
)
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_breakpoints(scale, indices, dtype):
    assert {value: steady(scale, value, dtype).now for value in indices} == indices


@pytest.mark.parametrize("scale", SCALES)
def test_categories_change_where_the_bands_end(scale):
    for band, top, worse in zip(BANDS[scale], TOPS[scale]["pm25"], BANDS[scale][1:], strict=False):
        assert steady(scale, top).category == band.name
        assert steady(scale, top + 1).category == worse.name


def test_each_scale_has_its_own_averaging_period():
    hours = past(*[10] * 22, 20, 40)
    for scale, average in {"us-epa": 27.5, "eu-eaqi": 40, "cn-hj633": 40, "in-naqi": 280 / 24}.items():
        assert assess(scale, hours, NOTHING, 0) == steady(scale, average)


def test_a_gap_keeps_its_place_in_the_nowcast():
    assert assess("us-epa", past(100, math.nan, 10), NOTHING, 0) == steady("us-epa", 35 / 1.25)


@pytest.mark.parametrize("scale", SCALES)
def test_one_hour_is_enough(scale):
    assert assess(scale, past(40), NOTHING, 0) == steady(scale, 40)


@pytest.mark.parametrize("scale", SCALES)
def test_no_index_now_after_three_silent_hours(scale):
    assert assess(scale, past(40, *[math.nan] * 3), NOTHING, 0) == Aqi(scale, None, None, None, None)
    assert assess(scale, past(), np.array([40.0]), 0).peak == steady(scale, 40).now


@pytest.mark.parametrize("scale", SCALES)
def test_the_peak_is_the_worst_index_that_the_forecast_would_bring(scale):
    random = np.random.default_rng(1)
    for count in range(1, 25):
        hours = random.lognormal(3.5, 0.8, 24 + count)
        hours[random.integers(0, 24, 5)] = math.nan
        later = [assess(scale, hours[k : k + 24], NOTHING, 0).now for k in range(1, count + 1)]
        aqi = assess(scale, hours[:24], hours[24:], 0)
        assert aqi.peak == max(later) == later[int(aqi.peak_time[11:13])]


def test_a_flat_forecast_peaks_at_once():
    aqi = assess("us-epa", past(14.6), np.full(24, 14.6), 1772622000)
    assert msgspec.json.decode(msgspec.json.encode(aqi)) == {
        "scale": "us-epa",
        "now": 61,
        "category": "moderate",
        "peak": 61,
        "peak_time": "2026-03-04T11:00:00Z",
        "chances": None,
    }

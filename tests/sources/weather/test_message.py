import json
import math
import random

import pytest

from edgeagent.readings import format_time
from edgeagent.sources.sensors.payload import UnreadableError
from edgeagent.sources.weather.issue import WEATHER
from edgeagent.sources.weather.message import read_message
from tests.sources.weather import stand_ins

NOW = 1772618400  # 2026-03-04T10:00:00Z
TIMES = [format_time(NOW + 3600 * hour) for hour in range(3)]
ITEMS = [{"datetime": "2026-03-04T11:00:00+01:00", "temperature": 50, "wind_speed": 4, "wind_bearing": "SSW"}]


def said(body, hour=0):
    issue = read_message(json.dumps(body).encode(), NOW).issue
    values = issue.values[:, NOW // 3600 + hour - issue.first].tolist()
    return {
        name: round(value, 2) for name, value in zip(WEATHER, values, strict=True) if not math.isnan(value)
    }


def test_the_plain_form_keeps_what_it_can_and_names_the_rest():
    rows = [{"time": TIMES[0], "wind_speed": 3.1, "humidity": 140, "rain": None}, {"time": "soon", "pm25": 3}]
    body = {"issued": "2026-03-04T07:00:00+01:00", "forecast": rows}
    received = read_message(json.dumps(body).encode(), NOW)
    assert (received.issue.issued, received.dated) == (NOW - 4 * 3600, True)
    assert (said(body), received.flaws) == ({"wind_speed": 3.1}, ["time", "humidity"])


def test_open_meteo_in_local_time_and_its_own_units_with_the_rain_of_the_hour_before():
    hourly = {
        "time": ["2026-03-04T05:00", "2026-03-04T06:00"],
        "temperature_2m": [32, 50],
        "wind_speed_10m": [10, 10],
        "wind_direction_10m": [350, 30],
        "precipitation": [9, 0.1],
        "boundary_layer_height": [1000, None],
    }
    units = {
        "temperature_2m": "°F",
        "wind_speed_10m": "mp/h",
        "precipitation": "inch",
        "boundary_layer_height": "ft",
    }
    reply = {"utc_offset_seconds": -18000, "hourly_units": units, "hourly": hourly}
    expected = {
        "temperature": 5,
        "wind_speed": 4.47,
        "wind_direction": 10,
        "rain": 2.54,
        "boundary_layer": 304.8,
    }
    assert said(reply) == said([reply, {}]) == expected
    unix = {"utc_offset_seconds": 3600, "hourly": {"time": [NOW], "pm2_5": [12], "wind_speed_10m": [36]}}
    assert said(unix) == {"pm25": 12, "wind_speed": 10}


@pytest.mark.parametrize(("attribution", "rain"), [("Open-Meteo", 2), ("Weather forecast from met.no", 1)])
def test_only_open_meteos_integration_has_the_rain_of_the_hour_before(attribution, rain):
    rows = [{"datetime": time, "precipitation": 1 + hour} for hour, time in enumerate(TIMES)]
    assert said({"forecast": rows, "attribution": attribution}) == {"rain": rain}


@pytest.mark.parametrize(("issued", "time"), [(TIMES[0][:-1], TIMES[1]), (TIMES[0], TIMES[1][:-1])])
def test_a_time_without_a_zone_is_pointed_out(issued, time):
    body = {"issued": issued, "forecast": [{"time": time, "rain": 1}]}
    [flaw] = read_message(json.dumps(body).encode(), NOW).flaws
    assert "read as UTC" in flaw


def test_met_norway_has_the_rain_of_the_hour_after_and_its_sparse_hours_are_joined():
    def row(hour, warmth, **periods):
        data = {name: {"details": {"precipitation_amount": rain}} for name, rain in periods.items()}
        return {"time": format_time(NOW + 3600 * hour), "data": data | {"instant": {"details": warmth}}}

    warmths = [{"air_temperature": degrees} for degrees in (0, 2, 14)]
    rows = [row(0, warmths[0], next_1_hours=1.5), row(1, warmths[1], next_6_hours=9), row(7, warmths[2])]
    reply = {"properties": {"meta": {"updated_at": "2026-03-04T08:31:00Z"}, "timeseries": rows}}
    assert [said(reply, hour) for hour in (0, 1, 6)] == [
        {"temperature": 1, "rain": 1.5},
        {"temperature": 3},
        {"temperature": 13},
    ]
    assert read_message(json.dumps(reply).encode(), NOW).issue.issued == NOW - 5340


@pytest.mark.parametrize(
    "body",
    [
        {"weather.home": {"forecast": ITEMS}},
        {"changed_states": [], "service_response": {"weather.home": {"forecast": ITEMS}}},
        {"forecast": ITEMS},
        ITEMS,
    ],
)
def test_home_assistant_is_metric_unless_its_units_stand_beside_it(body):
    assert said(body) == {"temperature": 50, "wind_speed": 1.11, "wind_direction": 202.5}
    if isinstance(body, dict):
        units = {"temperature_unit": "°F", "wind_speed_unit": "Beaufort", "pressure_unit": None}
        assert said(body | units) == {"temperature": 10, "wind_speed": 6.69, "wind_direction": 202.5}


@pytest.mark.parametrize(
    ("body", "cause", "reason"),
    [
        ({"pm25": 3}, "malformed", "forecast"),
        ({"forecast": []}, "malformed", "No row"),
        ({"issued": "today", "forecast": [{"time": TIMES[0], "rain": 1}]}, "malformed", "issued"),
        ({"error": True, "reason": "Latitude must be"}, "malformed", "Latitude must be"),
        ({"forecast": ITEMS, "wind_speed_unit": "furlongs"}, "malformed", "furlongs"),
        ({"forecast": [*ITEMS, {"datetime": "2026-03-05T10:00Z"}]}, "malformed", "hourly"),
        ({"forecast": [{"time": "2026-02-01T00:00Z", "rain": 1}]}, "late", "far from"),
    ],
)
def test_a_message_of_no_use_has_a_cause_and_a_reason(body, cause, reason):
    with pytest.raises(UnreadableError, match=reason) as refusal:
        read_message(json.dumps(body).encode(), NOW)
    assert refusal.value.cause == cause


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_any_part_of_a_reply_may_be_of_the_wrong_kind():
    def spoiled(value):
        if rng.random() < 0.06:
            return rng.choice([None, True, "x", -1e300, 10**400, [], [[]], {}, {"forecast": 1}])
        if isinstance(value, dict):
            return {name: spoiled(inner) for name, inner in value.items()}
        return [spoiled(inner) for inner in value[:4]] if isinstance(value, list) else value

    rng, outcomes = random.Random(0), set()
    replies = [
        stand_ins.open_meteo(NOW, 4, ["wind_speed_10m", "wind_direction_10m", "precipitation"]),
        stand_ins.met_norway(NOW),
        {"weather.home": {"forecast": ITEMS}, "wind_speed_unit": "Beaufort"},
        {"issued": TIMES[0], "forecast": [{"time": time, "wind_direction": 1} for time in TIMES]},
    ]
    for reply in replies * 150:
        try:
            outcomes.add(bool(read_message(json.dumps(spoiled(reply)).encode(), NOW).flaws))
        except UnreadableError as error:
            outcomes.add(error.cause)
    assert outcomes >= {False, True, "malformed"}

"""Airing by the health bands, damp and frost, and for a room whose PM2.5 is not known."""

import json
import random

import numpy as np
import pytest
from msgspec.structs import replace

from edgeagent.advice.outside import Climate
from edgeagent.sources.weather.issue import WEATHER
from edgeagent.sources.weather.view import HOURS, WeatherView
from edgeagent.station.sensed import Sensed
from tests.homes import forecast, home

# The lowest whole concentrations that are unhealthy for sensitive groups, and very unhealthy, in the US.
HARMFUL = {"pm25": 36, "pm10": 155, "o3": 140, "no2": 190}
VERY_HARMFUL = {"pm25": 126, "pm10": 355, "o3": 208, "no2": 1224}
CELLAR, MUGGY = {"temperature": 17, "humidity": 65}, {"temperature": 29, "humidity": 88}


class Pair:
    def __init__(self, memory=None, **settings):
        self.sensed, self.settings = {}, settings
        self.home = home(outdoors={"room": "porch"}, sensed=self.sensed, memory=memory)

    def say(self, outside, inside=None, weather=None):
        """Both have values by quantity. Without `pm25` in them, that sensor has failed."""
        issued = []
        for station, values in (("porch", outside), ("room", {"pm25": 20} if inside is None else inside)):
            others, pm25 = {name: v for name, v in values.items() if name != "pm25"}, values.get("pm25")
            self.sensed[station] = Sensed(values=others)
            fields = {"current": pm25, "medians": [pm25 or 0] * 24, "provisional": True}
            issued.append(
                replace(forecast(station, **fields, **self.settings, **others), weather_view=weather)
            )
        for each in issued:
            self.home.update(each)
        return json.loads(dict(self.home.retained("room"))["edgeagent/room/ventilation"])

    def advice(self, *args, **kwargs):
        return self.say(*args, **kwargs)["advice"]


def weather(**values):
    rows = [[values.get(name, np.nan)] * HOURS for name in WEATHER]
    return WeatherView(np.array(rows, np.float32), 0, "test")


@pytest.mark.parametrize("scale", ["us-epa", "eu-eaqi", "cn-hj633", "in-naqi"])
def test_the_two_safety_rules_hold_whatever_came_before_and_whatever_the_threshold(scale):
    rng, seen = random.Random(scale), set()
    pairs = [Pair(scale=scale, threshold=threshold) for threshold in (5, 500)]
    for _ in range(700):
        outside = {name: rng.expovariate(3 / top) for name, top in HARMFUL.items() if rng.random() < 0.8}
        outside |= {
            name: rng.uniform(0.8, 1.3) * top for name, top in VERY_HARMFUL.items() if rng.random() < 0.05
        }
        inside = {"pm25": rng.expovariate(1 / 80), "co2": rng.choice([450, 1300, 9000])}
        inside = {name: value for name, value in inside.items() if rng.random() < 0.8}
        outside |= {"temperature": rng.uniform(-5, 30), "humidity": rng.uniform(20, 100)}
        inside |= {"temperature": rng.uniform(15, 26), "humidity": rng.uniform(30, 70)}
        said, with_another_threshold = (pair.say(outside, inside) for pair in pairs)
        assert said == with_another_threshold
        if any(outside.get(name, 0) >= lowest for name, lowest in HARMFUL.items()):
            assert said["advice"] != "open"
            assert not said["air_now"]
            assert "is clean" not in said["reason"]
        certain = outside | ({"pm10": 0} if outside["humidity"] >= 90 else {})
        if any(certain.get(name, 0) >= lowest for name, lowest in VERY_HARMFUL.items()):
            assert said["advice"] == "keep_closed"
        seen.add(said["advice"])
    assert seen == {"open", "open_briefly", "keep_closed", "unknown"}


@pytest.mark.parametrize(
    ("outside", "inside", "advice", "words"),
    [
        ({"pm25": 5, "pm10": 400}, {"pm25": 20}, "keep_closed", "is bad (PM10 400 µg/m³)"),
        ({"pm25": 5, "o3": 260}, {"pm25": 20, "co2": 5000}, "keep_closed", "is bad (ozone 260 µg/m³)"),
        ({"pm25": 5, "no2": 200}, {"pm25": 20}, "keep_closed", "is bad (NO₂ 200 µg/m³)"),
        ({"pm25": 5, "o3": 150}, {"pm25": 20, "co2": 1100}, "keep_closed", "ozone 150"),
        ({"pm25": 5, "o3": 150}, {"pm25": 20, "co2": 1500}, "open_briefly", "1500 ppm, but"),
        ({"pm25": 5, "o3": 150}, {"pm25": 90}, "open_briefly", "ozone 150 µg/m³ outside, PM2.5 90 inside"),
        ({"pm25": 5, "o3": 120}, {"pm25": 3}, "open", "good enough (ozone 120 µg/m³)"),
        ({"pm25": 400}, {"pm25": 5, "co2": 9000}, "keep_closed", "is bad (PM2.5 400 µg/m³)"),
        ({"pm25": 200}, {"pm25": 900}, "keep_closed", "If there is a fire, get out."),
        ({"pm25": 5}, {"pm25": 900}, "open", "is clean"),
        ({"o3": 260}, {"pm25": 20}, "keep_closed", "ozone 260"),
        ({"o3": 150}, {"pm25": 20, "co2": 3000}, "keep_closed", "ozone 150"),
        ({"o3": 40}, {"pm25": 20}, "unknown", "outside is not known"),
        ({"pm25": 5, "pm10": 400, "humidity": 98}, {"pm25": 20}, "open_briefly", "may be only fog"),
        ({"pm25": 5, "pm10": 90, "humidity": 98}, {"pm25": 20}, "open", "PM2.5 5.0"),
        ({"pm25": 200, "pm10": 400, "humidity": 98}, {"pm25": 20}, "keep_closed", "PM2.5 200"),
        ({"pm25": 4}, {"co2": 1500}, "open", "1500 ppm, and the air outside is clean"),
        ({"pm25": 4}, {"co2": 500}, "open", "is clean"),
        ({"pm25": 25}, {"co2": 1500}, "open_briefly", "somewhat polluted"),
        ({"pm25": 25}, {"co2": 500}, "keep_closed", "somewhat polluted"),
        ({"pm25": 4}, {}, "unknown", "inside is not known"),
        ({"pm25": 4, **MUGGY}, {"pm25": 60, **CELLAR}, "keep_closed", "dew point is 27 °C"),
        ({"pm25": 4, **MUGGY}, {"co2": 2000, **CELLAR}, "open_briefly", "damp"),
        ({"pm25": 4, **MUGGY}, {"pm25": 400, **CELLAR}, "open_briefly", "inside is at 400"),
        ({"pm25": 4, "temperature": -8}, {"co2": 2000}, "open_briefly", "too cold"),
        ({"pm25": 25, "temperature": -8}, {"pm25": 5}, "keep_closed", "not clearly cleaner"),
    ],
)
def test_the_advice_names_what_decides(outside, inside, advice, words):
    said = Pair().say(outside, inside)
    assert (said["advice"], said["air_now"]) == (advice, None if advice == "unknown" else advice == "open")
    assert words in said["reason"]


def test_the_stricter_of_the_two_indices_counts():
    assert Pair().advice({"pm25": 4, "no2": 70}) == "open"
    assert Pair(scale="eu-eaqi").advice({"pm25": 4, "no2": 70}) == "keep_closed"
    assert Pair(scale="in-naqi").advice({"pm25": 50}, {"pm25": 100}) == "open_briefly"


def test_a_harmful_running_hour_bars_open_though_the_present_is_clean():
    pair = Pair()
    assert pair.advice({"pm25": 4}) == "open"
    said = dict(pair.home.update(forecast(current=4, medians=[60] * 24, provisional=True)))
    assert json.loads(said["edgeagent/room/ventilation"])["advice"] == "keep_closed"


def test_hysteresis_delays_opening_and_never_closing_also_through_a_restart():
    pair = Pair()
    said = [pair.say({"pm25": 4, "o3": o3}, {"pm25": 3}) for o3 in (138, 141, 130)]
    assert [each["advice"] for each in said] == ["open", "keep_closed", "keep_closed"]
    assert "still close to bad (ozone 130" in said[-1]["reason"]
    pair = Pair(pair.home.switches.take_memory())
    assert [pair.advice({"pm25": 4, "o3": o3}) for o3 in (130, 120)] == ["keep_closed", "open"]


def test_a_gas_closes_the_windows_between_forecasts():
    pair = Pair()
    pair.say({"pm25": 4, "o3": 135})
    pair.sensed["porch"] = Sensed(values={"o3": 138})
    assert pair.home.update_sensor("porch", None) == []
    pair.sensed["porch"] = Sensed(values={"o3": 142})
    ((_, payload),) = pair.home.update_sensor("porch", None)
    assert json.loads(payload)["advice"] == "keep_closed"


def test_no_advice_stands_on_a_station_that_is_removed():
    pair = Pair()
    assert pair.advice({"pm25": 4}) == "open"
    ((_, payload),) = pair.home.forget("porch")
    assert json.loads(payload)["advice"] == "unknown"


def test_the_dew_point_is_that_of_the_tables():
    assert Climate(20, 50).dew_point == pytest.approx(9.3, abs=0.1)
    assert Climate(20, 50).humidity_at(9.3) == pytest.approx(100, abs=0.5)


@pytest.mark.parametrize(
    ("outside", "inside"),
    [
        ((8, 100), (21, 40)),
        ((15, 98), (21, 50)),
        ((18, 93), (22, 55)),
        ((28, 88), (29, 82)),
        ((12, 95), (13, 95)),
    ],
    ids=["fog", "rain", "summer rain", "the tropics", "a wetter cellar"],
)
def test_humid_air_that_does_the_room_no_harm_is_let_in(outside, inside):
    outside, inside = ({"pm25": 4, **Climate(*each)._asdict()} for each in (outside, inside))
    assert Pair().advice(outside, inside) == "open"


def test_damp_and_frost_do_not_flap():
    pair, room = Pair(), {"pm25": 4, "temperature": 20, "humidity": 50}
    said = [
        pair.advice({"pm25": 4, "temperature": 20, "humidity": each}, room) for each in (79, 81, 77, 74, 79)
    ]
    assert said == ["open", "keep_closed", "keep_closed", "open", "open"]
    said = [pair.advice({"pm25": 4, "temperature": each}) for each in (3, 1, 3, 5, 3)]
    assert said == ["open", "open_briefly", "open_briefly", "open", "open"]


def test_the_weather_forecast_stands_in_for_a_sensor_that_lacks_values_or_reads_warm():
    assert Pair().advice({"pm25": 4}, {"pm25": 9, **CELLAR}, weather(**MUGGY)) == "keep_closed"
    assert Pair().advice({"pm25": 4}, {"pm25": 9, **CELLAR}, weather(wind_speed=3)) == "open"
    assert Pair().advice({"pm25": 4, "temperature": 5}, weather=weather(temperature=-1)) == "open_briefly"

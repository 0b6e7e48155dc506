"""What the pages say."""

import re

import msgspec
import numpy as np
import pytest

from edgeagent.advice.weather import influence
from edgeagent.config.schema import WebConfig
from edgeagent.outlets.web.history import look_back
from edgeagent.outlets.web.map import features, pins
from edgeagent.outlets.web.pages import Pages
from edgeagent.outlets.web.visible import Visible
from edgeagent.places import Place
from edgeagent.remarks import remark
from edgeagent.sources.weather.issue import BEHIND, WEATHER
from edgeagent.station.series.health import Health, Notice
from edgeagent.words import sentences
from tests.homes import announcing
from tests.outlets.web.stub_source import ORIGIN, StubSource, summary
from tests.zones import local_zone

FINE = "It is fine to be outdoors for now."


@pytest.fixture(autouse=True)
def utc():
    with local_zone("UTC"):
        yield


def text(page):
    return " ".join(re.sub("<[^>]*>", " ", page.partition("<main")[2]).split())


def explain(forecast):
    return sentences.weather(influence(forecast))


def station_page(one, reading=None):
    source = StubSource([one], readings={one.station: reading})
    return text(
        Pages(Visible(source, "local"), WebConfig(), "./").station(
            source.snapshot(one.station), look_back(source, one.station, ORIGIN, "day"), 6
        )
    )


@pytest.mark.parametrize(
    ("level", "reading", "said"),
    [
        (2.6, 180, "Bad air Very unhealthy now. That is by the latest reading, and the forecast follows"),
        (180, 2.6, "Warning Good now. That is by the latest reading, just after bad air."),
        (15, 4, f"Clear Good now. No bad air is in sight. {FINE} 4.0 µg/m³ now Good"),
        (4, 9.04, f"Good now. No bad air is in sight. {FINE} 9.0 µg/m³ now Good"),
        (35.04, None, "35.04 µg/m³ now Over the limit"),
    ],
)
def test_the_level_the_sentence_and_the_category_go_by_the_number_shown(level, reading, said):
    assert said in station_page(summary("porch", level), reading)


def test_the_table_has_units_and_does_not_round_onto_the_threshold():
    one = summary("porch")
    one.forecast.points[0] = 30, 35.18, 40
    assert "Forecast, µg/m³ Likely range, µg/m³ Chance of bad air Wed 11:00 35.2 30.0–40.0" in station_page(
        one
    )


def test_nothing_is_said_of_a_sound_sensor_and_all_of_another():
    assert not re.search(r"\b(ok|Sensor)\b", station_page(summary("porch", 308)))
    page = station_page(summary("porch", state="stale", reason=remark("silent")))
    assert (
        "Sensor problem since Wed 4 Mar, 08:00 The sensor is silent. Check its power and its network." in page
    )
    assert "µg/m³ now" not in page


def test_a_sensor_that_disagrees_with_its_neighbours_is_not_taken_for_bad_air():
    notices = (
        Notice("disagrees", remark("multiple", factor=4, day="2026-03-01")),
        Notice("fog", "it is foggy"),
    )
    liar = msgspec.structs.replace(
        summary("liar", 90), health=Health("ok", notices[0].problem, {}, warnings=notices)
    )
    source = StubSource([liar, summary("worsening", 7, smog=52)], places={"liar": Place((50, 20))})
    page = text(Pages(Visible(source, "local"), WebConfig(), "./").stations("", 1, troubled=False))
    assert page.index("liar Air unknown") < page.index("worsening")
    assert "else clean or replace it. Sensor needs attention It is foggy." in page
    assert "Unhealthy" not in page + station_page(liar)
    assert [pin.pm25 for pin in pins(Visible(source, "local"), 0)[1]] == [None]


def test_warnings_need_attention_too():
    pages = Pages(Visible(StubSource(), "local"), WebConfig(), "./")
    assert "4 need attention" in text(pages.stations("", 1, troubled=False))
    assert re.findall("<h2>(.*)</h2>", pages.stations("", 1, troubled=True)) == [
        "pinned",
        "silent",
        "unheard",
        "porch",
    ]


def test_the_weather_is_named_and_credited_only_where_it_is_used():
    page = station_page(summary("porch", 7, smog=52))
    assert (
        "raises the forecast by up to 52 µg/m³ from Wed 14:00 to Thu 11:00, with little wind (2.2 m/s)."
        in page
    )
    assert "Open-Meteo.com" in page
    plain = station_page(summary("porch", 7))
    assert "No weather forecast is in use" in plain and "Open-Meteo" not in plain
    assert "eather" not in station_page(changed(summary("porch", 7), indoor=True))
    assert "little difference" in explain(summary("porch", 7, smog=1).forecast)


def test_weather_that_has_lost_its_share_is_said_to_count_for_little():
    forecast = summary("porch", 7, smog=1).forecast
    distrusted = msgspec.structs.replace(
        forecast, weather=msgspec.structs.replace(forecast.weather, share=0.1)
    )
    assert "poor guide" in explain(distrusted)


def test_only_weather_that_pushes_the_same_way_is_given_as_a_cause():
    forecast = summary("porch", 7, smog=1).forecast
    forecast = msgspec.structs.replace(forecast, unaided=forecast.unaided + 20 * np.isin(range(48), [12, 13]))
    forecast.weather_view.values[list(WEATHER).index("rain"), BEHIND + 13 : BEHIND + 15] = 2
    assert explain(forecast) == (
        "The weather lowers the forecast by up to 19 µg/m³ from Wed 23:00 to Thu 01:00, with rain (4.0 mm)."
    )


def changed(one, **fields):
    return msgspec.structs.replace(one, forecast=msgspec.structs.replace(one.forecast, **fields))


def dusty():
    return changed(summary("dusty", 5), present={"pm25": 5, "pm10": 400})


def test_dust_is_shown_with_its_own_value_and_no_hours_are_called_clean():
    page = station_page(dusty())
    assert "400 µg/m³ of PM10 Very unhealthy 5.0 µg/m³ of PM2.5 now The next" in page
    assert "Go by the words at the top" in page
    assert "by day" not in page


def test_the_list_goes_by_the_air_that_each_card_shows():
    stations = [summary("smoggy", 60), summary("jumped", 4), dusty(), summary("soon", 7, smog=200)]
    pages = Pages(Visible(StubSource(stations, readings={"jumped": 300}), "local"), WebConfig(), "./")
    names = re.findall("<h2>(.*)</h2>", pages.stations("", 1, troubled=False))
    assert names == ["jumped", "dusty", "smoggy", "soon"]


def test_the_chart_holds_announced_smoke_and_credits_its_source():
    one = summary("porch", 7, smog=1)
    page = station_page(msgspec.structs.replace(one, forecast=announcing(one.forecast, range(9, 20), 190)))
    assert re.search(r"read it\. . . 0 50 100 150 200 .*smoke or haze, by the regional model.*by CAMS", page)
    assert "little difference" not in page


def test_the_map_paints_air_over_the_limit_as_harmful_but_keeps_its_official_name():
    places = dict.fromkeys(("dusty", "hazy"), Place((50, 20)))
    source = Visible(StubSource([dusty(), summary("hazy", 50, scale="cn-hj633")], places=places), "local")
    keys = ("category", "pollutant", "colour", "caution")
    assert [[one["properties"][key] for key in keys] for one in features(source, 0)] == [
        ["very_unhealthy", "pm10", "#8f3f97", 4],
        ["good", "pm25", "#ff7e00", 2],
    ]

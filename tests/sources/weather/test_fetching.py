import threading
import time

import numpy as np
import pytest

from edgeagent.cli.admin.doctor import weather as doctor
from edgeagent.config.loading import load_config
from edgeagent.errors import EdgeagentError
from edgeagent.sources import http
from edgeagent.sources.weather.fetching import Fetcher, fetch
from edgeagent.sources.weather.issue import BEHIND, WEATHER
from edgeagent.sources.weather.services import open_meteo
from edgeagent.sources.weather.services.open_meteo import fetch_archive
from edgeagent.sources.weather.settings import Locality, WeatherSettings
from edgeagent.sources.weather.view import Weather
from tests.mosquitto import wait_for
from tests.sources.weather.stand_ins import MODIFIED, REGION, TOKEN, Services

PLACE = Locality.around(52.520008, 13.404954)
HOUR, STEP = 3600, 492_000


@pytest.fixture
def services():
    with Services() as running:
        yield running


def ahead(issues, quantity):
    view = Weather(issues).at(int(time.time() // HOUR))
    return view.values[list(WEATHER).index(quantity), BEHIND + 1 :]


def outcome_at(fetcher, now):
    return wait_for(lambda: fetcher.tend(now))


def starts_a_call(fetcher, now):
    before = set(threading.enumerate())
    fetcher.tend(now)
    return bool(set(threading.enumerate()) - before or fetcher.tend(now))


def test_open_meteo_gives_all_quantities_for_both_days_and_learns_only_a_rough_place(services):
    fetched = fetch(WeatherSettings(source="open-meteo", url=services.url), PLACE, time.time())
    assert not fetched.flaws
    assert all(np.isfinite(ahead(fetched.issues, quantity)).all() for quantity in WEATHER)
    true = [REGION.at((time.time() // HOUR + hour + 1.5) * HOUR).wind_speed for hour in range(48)]
    assert ahead(fetched.issues, "wind_speed") == pytest.approx(true, rel=0.05)
    assert {(call.query["latitude"], call.query["longitude"]) for call in services.calls} == {
        ("52.52", "13.4")
    }


def test_the_weather_is_kept_when_the_air_quality_fails(services):
    with Services() as air:
        air.override = lambda handler, _: handler.answer(400, {"error": True, "reason": "No data, key k3y"})
        settings = WeatherSettings(
            source="open-meteo", url=services.url, air_quality_url=air.url, token="k3y"
        )
        fetched = fetch(settings, PLACE, time.time())
    assert np.isfinite(ahead(fetched.issues, "rain")).all()
    assert "No data" in fetched.flaws[0]
    assert "k3y" not in fetched.flaws[0]


def test_met_norway_is_told_who_asks_and_not_asked_before_it_expires_even_after_a_restart(services):
    settings, now = (
        WeatherSettings(source="met-norway", url=services.url, contact="me@example.org"),
        time.time(),
    )
    first = Fetcher(settings, [PLACE], None)
    assert np.isfinite(ahead(outcome_at(first, now).result.issues, "wind_speed")).all()
    second = Fetcher(settings, [PLACE], first.saved())
    assert not starts_a_call(second, now + 4.9 * HOUR)
    assert outcome_at(second, now + 5.6 * HOUR).result.issues == []
    assert [call.headers["If-Modified-Since"] for call in services.calls] == [None, MODIFIED]
    assert services.calls[0].headers["User-Agent"] == f"{http.USER_AGENT} me@example.org"


def test_home_assistant_gives_its_first_hourly_entity_in_that_entitys_units(services):
    settings = WeatherSettings(source="home-assistant", url=services.url, token=TOKEN)
    for remembered in ("", "weather.home", "weather.removed"):
        fetched = fetch(settings, None, time.time(), remembered)
        assert (fetched.version, ahead(fetched.issues, "wind_speed")[0]) == (
            "weather.home",
            pytest.approx(5.14),
        )
    with pytest.raises(EdgeagentError, match="401"):
        fetch(WeatherSettings(source="home-assistant", url=services.url, token="old"), None, time.time())


def test_failures_are_tried_ever_later_and_a_limit_quiets_every_place(services):
    services.override = lambda handler, _: handler.answer(200, b"<html>Log in to the Wi-Fi")
    settings = WeatherSettings(source="open-meteo", url=services.url)
    fetcher, now = Fetcher(settings, [PLACE], None), time.time()
    for wait in (15, 30, 60):
        assert "no use" in str(outcome_at(fetcher, now).result)
        assert not starts_a_call(fetcher, now + wait - 1)
        now += 1.11 * wait
    services.override = lambda handler, _: handler.answer(429, {}, {"Retry-After": "7200"})
    fetcher = Fetcher(settings, [PLACE, Locality(0, 0)], None)
    outcome_at(fetcher, now)
    assert not starts_a_call(fetcher, now + 7100)
    assert outcome_at(fetcher, now + 7201).place == Locality(0, 0)


def test_met_norway_is_not_called_without_a_contact(services):
    with pytest.raises(EdgeagentError, match="set contact"):
        fetch(WeatherSettings(source="met-norway", url=services.url), PLACE, time.time())
    assert not services.calls


def test_home_assistant_is_not_asked_again_with_a_token_that_it_refused(services):
    fetcher = Fetcher(WeatherSettings(source="home-assistant", url=services.url, token="old"), [None], None)
    outcome_at(fetcher, now := time.time())
    fetcher.retry()
    assert not starts_a_call(fetcher, now + 30 * HOUR)
    assert len(services.calls) == 1


def day_of_calls(services, places):
    """The outcomes of a day in which each place also lacks a year of its past."""
    fetcher = Fetcher(WeatherSettings(source="open-meteo", url=services.url), places, None)
    for place in places:
        fetcher.fill(place, STEP, STEP + 365 * 24)
    now = start = time.time()
    outcomes = []
    while now < start + 24 * HOUR:
        now += fetcher.idle_seconds(now) + 0.01
        if now < start + 24 * HOUR:
            outcomes.append(outcome_at(fetcher, now))
    return outcomes


def test_an_archive_that_is_refused_costs_the_forecasts_nothing(services):
    services.override = lambda handler, asked: "start_date" in asked.query and handler.answer(403, {})
    places = [Locality(degrees, 0) for degrees in range(3)]
    outcomes = day_of_calls(services, places)
    fetched = [one.place for one in outcomes if not isinstance(one.result, BaseException)]
    assert min(map(fetched.count, places)) >= 7
    assert sum(one.archive for one in outcomes) == 1


def test_the_archive_stays_within_the_free_calls_of_a_day(services, monkeypatch):
    monkeypatch.setattr(open_meteo, "FREE_CALLS_A_DAY", 400)
    services.override = lambda handler, _: handler.answer(500, {})
    years = sum(one.archive for one in day_of_calls(services, [Locality(0, 0), Locality(1, 0)]))
    assert 0 < years * 365 * open_meteo.CALLS_FOR_A_PAST_DAY <= 400 / 2


def test_a_strict_archive_holds_nothing_that_was_published_after_its_issue(services):
    def ages(handler, asked):
        """Each temperature is the age of its run, in days."""
        answer = handler.answer

        def marked(status, body):
            for name in filter(lambda name: name.startswith("temperature"), body["hourly"]):
                body["hourly"][name] = [int(name.partition("day")[2] or 0)] * len(body["hourly"]["time"])
            answer(status, body)

        handler.answer = marked

    services.override = ages
    settings = WeatherSettings(source="open-meteo", url=services.url)
    weather = Weather(fetch_archive(settings, PLACE, STEP, STEP + 100, strict=True).issues)
    for origin in range(STEP + 30, STEP + 95):
        values = weather.at(origin).values
        hours_until_the_end = np.arange(-BEHIND, 49)
        assert (24 * values[0] - hours_until_the_end >= 6).all()
        assert np.isnan(values[-1]).all()
    lenient = Weather(fetch_archive(settings, PLACE, STEP, STEP + 100, strict=False).issues)
    assert np.isfinite(lenient.at(STEP + 50).values[-1]).all()


def test_places_within_five_kilometres_are_nearby():
    others = [Locality(52.6, 13.4), Locality(52.54, 13.45), Locality(0, 179.99)]
    assert (PLACE.nearby(others), PLACE.nearby(others[:1])) == (others[1], None)
    assert Locality(0, -179.99).nearby(others) == others[2]


def test_doctor_tries_the_source_and_names_what_is_wrong(services, tmp_path):
    def check(text):
        (tmp_path / "config.toml").write_text(f"latitude = 1\nlongitude = 2\n[weather]\n{text}")
        return doctor.check(load_config(tmp_path / "config.toml"), time.time())

    assert (check("").level, services.calls) == ("ok", [])
    for source, level, words in [
        ("open-meteo", "ok", "CC BY 4.0"),
        ("met-norway", "FAIL", "contact"),
        ("home-assistant", "FAIL", "401"),
    ]:
        finding = check(f'source = "{source}"\nurl = "{services.url}"\ntoken = "wrong"')
        assert (finding.level, words in finding.text) == (level, True)


@pytest.mark.parametrize(
    ("text", "fix"),
    [
        ("weather.source = 'open-meteo'", "set latitude and longitude"),
        ("weather.source = 'home-assistant'", "token"),
        ("stations.a.latitude = 3", "stations.a.latitude: set longitude"),
        ("weather.url = 'me:secret@host'", "url: expected http://"),
    ],
)
def test_a_setting_that_cannot_work_names_its_fix(tmp_path, text, fix):
    (tmp_path / "config.toml").write_text(text)
    with pytest.raises(EdgeagentError, match=fix):
        load_config(tmp_path / "config.toml")


@pytest.mark.parametrize("archive", [False, True])
@pytest.mark.parametrize(
    "reply",
    [
        lambda asked: (400, {"reason": f"Bad request {asked}"}),
        lambda asked: (200, {"error": True, "reason": f"Bad request {asked}"}),
        lambda asked: (200, {"error": True, "reason": "x" * 180 + asked.partition("apikey=")[2]}),
        lambda asked: (302, None, {"Location": f"nowhere:{asked}"}),
        lambda asked: (200, {"hourly": {"time": [0], "rain": [0]}, "hourly_units": {"rain": asked[-30:]}}),
    ],
)
def test_a_reply_that_echoes_the_key_in_any_form_does_not_pass_it_on(services, reply, archive):
    services.override = lambda handler, _: handler.answer(
        *reply(handler.path.partition("&start")[2] or handler.path[-60:])
    )
    settings = WeatherSettings(source="open-meteo", url=services.url, token="Zq81x/Wv77+Tt09pLm")
    with pytest.raises(EdgeagentError) as raised:
        if archive:
            open_meteo.fetch_archive(settings, PLACE, 480_000, 480_024, strict=False)
        fetch(settings, PLACE, time.time())
    assert not any(piece in str(raised.value) for piece in ("Zq81x", "Wv77", "Tt09"))

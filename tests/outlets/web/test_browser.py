import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from edgeagent.config.schema import WebConfig
from edgeagent.outlets.web.server import serve
from edgeagent.places import Place
from edgeagent.words.language import LANGUAGES
from tests.browser import DESKTOP, PHONE, accessibility_faults, browser, layout_faults, new_tab
from tests.mosquitto import PATIENCE, wait_for
from tests.outlets.web.stub_source import StubSource, summary
from tests.zones import local_zone

expect.set_options(timeout=PATIENCE * 1000)
BOTH_SIZES = pytest.mark.parametrize("width", [PHONE, DESKTOP])


@pytest.fixture(scope="module")
def opened():
    with browser() as shared:
        yield shared


@pytest.fixture
def width():
    return PHONE


@pytest.fixture
def tab(opened, width):
    with new_tab(opened, viewport={"width": width, "height": 700}, has_touch=width == PHONE) as own:
        yield own


@pytest.fixture
def source():
    return StubSource()


@pytest.fixture
def url(source):
    with local_zone("Europe/Berlin"), serve(source, "127.0.0.1", 0) as address:
        yield address


def test_every_state_fits_a_phone_and_a_desktop(tab, url, source):
    paths = ["", "map", "stations/clean?past=year", "stations/clean?past=month", "stations/sparse?past=day"]
    for path in [*paths, *(f"stations/{one.station}" for one in source.summaries)]:
        tab.goto(url + path)
        tab.evaluate("document.querySelector('#hours')?.toggleAttribute('open')")
        assert layout_faults(tab) == [], path


@pytest.mark.parametrize("language", LANGUAGES[1:])
def test_the_page_follows_the_browsers_language_and_still_fits(opened, url, language):
    with new_tab(opened, locale=language) as tab:
        for path in ("", "stations/worsening", "stations/pinned?past=year"):
            tab.goto(url + path)
            tab.evaluate("document.querySelector('#hours')?.toggleAttribute('open')")
            assert tab.get_attribute("html", "lang") == language
            assert layout_faults(tab) == [], path


@pytest.mark.parametrize("path", ["", "map", "stations/worsening"])
def test_axe_finds_nothing(tab, url, path):
    tab.goto(url + path)
    assert accessibility_faults(tab) == []


def test_a_phone_shows_the_answer_and_the_forecast_without_scrolling(tab, url):
    tab.goto(url)
    tab.click("#station-worsening")
    expect(tab.locator("#answer")).to_contain_text(
        re.compile(r"Warning\s+Good now. Bad air is likely between Wed \d\d:00")
    )
    expect(tab.locator("#ahead-chart .plot")).to_be_in_viewport(ratio=1)
    labels = tab.locator("#ahead-chart text").filter(visible=True).all_text_contents()
    assert {"now", "bad air above 35", "Thu 5", "12:00"} <= set(labels)
    plot, now = (
        tab.locator(f"#ahead-chart {part}").bounding_box() for part in (".plot", "text:text-is('now')")
    )
    assert now["x"] < plot["x"] + plot["width"] / 4


@BOTH_SIZES
def test_a_chart_is_read_by_touch_or_mouse_and_by_keyboard(tab, url, width):
    tab.goto(f"{url}stations/clean")
    reader, readout = tab.locator("#ahead-chart .reader"), tab.locator("#ahead-chart .readout")
    (reader.tap if width == PHONE else reader.hover)(position={"x": 2, "y": 50})
    expect(readout).to_have_text(re.compile(r"Wed 4 Mar, 01:00–02:00: measured \d\.\d µg/m³"))
    reader.press("End")
    reader.press("ArrowLeft")
    said = "Fri 6 Mar, 10:00–11:00: forecast 3.5 µg/m³, likely 2.4 to 4.9, <1% chance of bad air"
    expect(readout).to_have_text(said)
    tab.evaluate("refresh()")
    assert (readout.inner_text(), reader.get_attribute("aria-valuetext")) == (said, said)


def test_the_span_stays_in_the_address_and_its_csv_is_what_is_shown(tab, url):
    tab.goto(f"{url}stations/clean")
    tab.click("#past-year")
    tab.click("#horizon-24")
    expect(tab).to_have_url(re.compile(r"past=year&horizon=24"))
    expect(tab.locator("#hindsight")).to_contain_text("forecast 24 h before")
    assert {"2025", "2026"} <= set(tab.locator("#past-chart text").filter(visible=True).all_text_contents())
    tab.locator("#past-chart .reader").press("Home")
    with tab.expect_download() as download:
        tab.click("#csv")
    _, first, *others = download.value.path().read_text().splitlines()
    day, mean, *_ = first.split(",")
    assert (day, len(others)) == ("2025-03-05", 364)
    expect(tab.locator("#past-chart .readout")).to_contain_text(f"Wed 5 Mar 2025: mean {float(mean):.1f}")


@BOTH_SIZES
def test_the_page_refreshes_in_place_and_outlasts_a_restart(tab):
    source = StubSource([summary("porch", 12)])
    with serve(source, "127.0.0.1", 0) as url:
        tab.clock.install()
        tab.goto(f"{url}stations/porch")
        tab.click("#hours-toggle")
        tab.evaluate("scrollTo(0, 900)")
        place = tab.locator("#hours table").bounding_box()["y"]
    tab.clock.fast_forward(3000)
    expect(tab.locator("#lost")).to_be_visible()
    source.summaries = [summary("porch", 18, reason="it is foggy: wait")]
    with serve(source, "127.0.0.1", urlsplit(url).port):
        tab.clock.fast_forward(3000)
        expect(tab.locator("#answer")).to_contain_text(re.compile(r"18\.0.*foggy", re.DOTALL))
        assert tab.is_hidden("#lost")
        assert tab.evaluate("document.activeElement.id") == "hours-toggle"
        assert tab.locator("#hours table").bounding_box()["y"] == pytest.approx(place, abs=2)


@BOTH_SIZES
def test_search_filters_while_typing_and_outlasts_refreshes(tab, url, source):
    names = tab.locator("#stations h2")
    tab.goto(url)
    tab.locator("#search").press_sequentially("sp")
    expect(names).to_have_text(["sparse", "spotless"])
    assert tab.url.endswith("?search=sp")
    source.summaries, source.problem = [*source.summaries, summary("spare", 90)], "the disk is full"
    tab.evaluate("refresh()")
    expect(names).to_have_text(["spare", "sparse", "spotless"])
    tab.keyboard.type("o")
    expect(names).to_have_text(["spotless"])
    tab.route("**/*", lambda route: route.abort())
    tab.keyboard.type("t")
    expect(tab.locator("#lost")).to_be_visible()
    expect(tab.locator("#search:focus")).to_have_value("spot")


def test_a_card_keeps_the_focus_when_it_moves(tab, url, source):
    tab.goto(url)
    tab.focus("#station-clean")
    source.summaries = [summary("clean", 1900) if one.station == "clean" else one for one in source.summaries]
    tab.evaluate("refresh()")
    expect(tab.locator("#stations > :first-child:focus")).to_contain_text("1900")


def test_without_scripts(opened, url):
    with new_tab(opened, java_script_enabled=False) as tab:
        tab.goto(url)
        tab.fill("#search", "wors")
        tab.press("#search", "Enter")
        expect(tab.locator("#stations h2")).to_have_text(["worsening"])
        tab.click("#station-worsening")
        tab.click("#hours-toggle")
        expect(tab.locator("#ahead-chart path.forecast")).to_be_visible()
        expect(tab.locator("#hours tr").filter(visible=True)).to_have_count(49)
        tab.click("#to-map")
        expect(tab.locator("#pins li")).to_have_count(4)


@BOTH_SIZES
def test_the_map_needs_no_tiles_and_is_coloured_by_the_chosen_hour(tab, url, source):
    source.names["clean"] = "<img src=x>"
    tab.goto(f"{url}map")
    markers = tab.locator(".marker")
    expect(markers.locator(".name")).to_have_text(["<img src=x>", "hazardous", "silent", "worsening"])
    expect(markers.last.locator(".pin")).to_have_css("background-color", "rgb(0, 228, 0)")
    assert markers.last.bounding_box()["x"] > markers.first.bounding_box()["x"]
    tab.fill("#ahead", "13")
    expect(tab.locator("h1")).to_contain_text("Thu 01:00")
    expect(markers.last.locator(".pin")).to_have_css("background-color", "rgb(255, 0, 0)")
    source.places["hazardous"] = Place((50.06, 19.94), public=False)
    tab.evaluate("refresh()")
    expect(markers).to_have_count(3)
    markers.last.click()
    expect(tab.locator("h1")).to_have_text("worsening")


def test_tiles_load_from_where_the_owner_says_with_their_credit(tab, source):
    asked = []

    class Tiles(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append((self.path, self.headers["Referer"]))
            self.send_error(404)

    with ThreadingHTTPServer(("127.0.0.1", 0), Tiles) as tiles:
        threading.Thread(target=tiles.serve_forever, args=(0.05,), daemon=True).start()
        config = WebConfig(
            tiles=f"http://127.0.0.1:{tiles.server_port}/{{z}}/{{x}}/{{y}}.png", tiles_credit="© <us>"
        )
        with serve(source, "127.0.0.1", 0, config) as url:
            tab.goto(f"{url}map")
            expect(tab.locator("#map")).to_contain_text("© <us>")
            path, referer = wait_for(lambda: asked)[0]
        tiles.shutdown()
    assert re.fullmatch(r"/\d+/\d+/\d+\.png", path)
    assert referer == url

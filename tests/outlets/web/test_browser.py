import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit
from urllib.request import Request, urlopen

import numpy as np
import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from edgeagent.config.schema import WebConfig
from edgeagent.outlets.web.server import serve
from edgeagent.places import Place
from edgeagent.remarks import remark
from edgeagent.station.series.health import Health, Notice
from edgeagent.words.language import LANGUAGES
from tests.browser import DESKTOP, PHONE, accessibility_faults, browser, layout_faults, new_tab
from tests.mosquitto import PATIENCE, wait_for
from tests.outlets.web.stub_source import ORIGIN, StubSource, summary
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
        for path in ("", "map", "report", "stations/worsening", "stations/pinned?past=year"):
            tab.goto(url + path)
            tab.evaluate("document.querySelector('#hours')?.toggleAttribute('open')")
            assert tab.get_attribute("html", "lang") == language
            assert layout_faults(tab) == [], path


@pytest.mark.parametrize("path", ["", "map", "stations/worsening", "report"])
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
    expect(markers.locator(".name")).to_have_text(["hazardous", "worsening", "<img src=x>", "silent"])
    worsening = markers.filter(has_text="worsening")
    expect(worsening.locator(".pin")).to_have_css("background-color", "rgb(0, 228, 0)")
    assert worsening.bounding_box()["x"] > markers.first.bounding_box()["x"]
    tab.fill("#ahead", "13")
    expect(tab.locator("h1")).to_contain_text("Thu 01:00")
    expect(worsening.locator(".pin")).to_have_css("background-color", "rgb(255, 0, 0)")
    source.places["hazardous"] = Place((50.06, 19.94), public=False)
    tab.evaluate("refresh()")
    expect(markers).to_have_count(3)
    worsening.click()
    expect(tab.locator("h1")).to_have_text("worsening")


@pytest.fixture
def crowd(source):
    """Sixty stations in one city. The worst has a cleaner one at the very same spot."""
    rng = np.random.default_rng(0)
    source.summaries = [summary(f"s{n}", 5.0 + n) for n in range(60)]
    source.places = {f"s{n}": Place((rng.normal(50.06, 0.02), rng.normal(19.94, 0.03))) for n in range(60)}
    source.places["s0"] = source.places["s59"]


_TAPS = """() => [...document.querySelectorAll(".marker:not(.covered)")].map(marker => {
  const {x, y} = marker.getBoundingClientRect(), hit = document.elementFromPoint(x + 20, y + 20);
  return [marker.contains(hit), 1 + Number(marker.querySelector(".more")?.textContent ?? 0)];
})"""


@BOTH_SIZES
def test_no_pin_covers_another_and_the_worst_is_on_top_and_named(tab, url, crowd):
    tab.goto(f"{url}map")
    expect(tab.locator("#worst")).to_contain_text(re.compile(r"Worst:\s+s59\s*64 µg/m³\s+Unhealthy"))
    expect(tab.locator("#pins .name")).to_have_text([f"s{n}" for n in range(59, -1, -1)])
    free, counts = zip(*tab.evaluate(_TAPS), strict=True)
    assert all(free) and sum(counts) == 60 and 5 < len(counts) < 60
    worst, twin = (tab.locator(".marker").filter(has=tab.get_by_text(id, exact=True)) for id in ("s59", "s0"))
    while not twin.is_visible():
        zoom = tab.evaluate("map.getZoom()")
        worst.locator(".more").click()
        tab.wait_for_function("zoom => history.state?.view[1] > zoom", arg=zoom)
    place = worst.bounding_box()
    worst.locator(".pin").click()
    expect(tab.locator("h1")).to_have_text("s59")
    tab.go_back()
    expect(twin).to_be_visible()
    assert worst.bounding_box() == pytest.approx(place, abs=2)


@BOTH_SIZES
def test_the_slider_names_its_hour_at_once_and_nothing_jumps(tab, url, crowd):
    tab.goto(f"{url}map")
    expect(tab.locator(".days")).to_have_text(re.compile("now.*Thu.*Fri"))
    places = [tab.locator(part).bounding_box() for part in ("#ahead", "#map")]
    hour = """ahead.value = 30, ahead.dispatchEvent(new Event("input", {bubbles: true})), hour.textContent"""
    assert "Thu 18:00" in tab.evaluate(hour)
    expect(tab.locator("#worst")).to_contain_text("Forecast to be worst")
    assert [tab.locator(part).bounding_box() for part in ("#ahead", "#map")] == places
    expect(tab.locator("#ahead")).to_have_value("30")


def troubled(name, level, code, problem):
    health = Health("ok", None, {"sentinel": 3}).warned(Notice.of(code, ORIGIN, problem))
    return replace(summary(name, level), health=health)


@BOTH_SIZES
def test_a_doubtful_station_comes_early_shows_its_value_and_claims_no_good_air(tab, url, source):
    source.summaries = [summary(f"school {n}".replace(" ", "-"), 6.0 + n % 3) for n in range(60)]
    source.summaries.append(troubled("school-x", 4, "unusable", remark("sentinel")))
    source.summaries.append(troubled("park", 3, "disagrees", remark("astray", day="2026-03-01")))
    source.places = {"park": Place((50, 20)), "school-1": Place((50.1, 20))}
    tab.goto(url)
    expect(tab.locator("#attention a")).to_have_text(["school-x", "park"])
    first = tab.locator("#stations > :first-child")
    expect(first).to_contain_text(
        re.compile(r"school-x\s*Air unknown.*4\.0.*Doubtful.*such as -1", re.DOTALL)
    )
    expect(first).not_to_contain_text("Good")
    expect(tab.locator("#next-top")).to_be_in_viewport()

    tab.fill("#search", "school")
    expect(tab.locator("#filter")).to_have_text("1 needs attention")
    tab.click("#filter")
    expect(tab.locator("#stations h2")).to_have_text(["school-x"])
    tab.fill("#search", "par")
    expect(tab.locator("#stations h2")).to_have_text(["park"])

    tab.goto(f"{url}stations/school-x")
    expect(tab.locator("#workings")).to_contain_text(
        re.compile(r"no usable PM2.5.*error codes such as -1\s*3", re.DOTALL)
    )
    expect(tab.get_by_text("ff-obls")).to_be_hidden()
    tab.click("#to-map")
    expect(tab.locator("#pins li").last).to_have_text(re.compile(r"3\.0\?\s+park\s+Doubtful"))


def test_a_months_hours_are_picked_by_touch(tab, url):
    tab.goto(f"{url}stations/clean?past=month")
    reader = tab.locator("#past-chart .reader")
    reader.tap()
    touched = int(reader.get_attribute("aria-valuenow"))
    tab.locator("#past-chart").get_by_label("Later").tap()
    expect(reader).to_have_attribute("aria-valuenow", str(touched + 1))


def test_a_prefix_works_without_its_slash(tab, url):
    def proxy(route):
        path = urlsplit(route.request.url).path
        if not path.startswith("/air"):
            return route.fulfill(status=404)
        return route.fulfill(response=route.fetch(url=url + path.removeprefix("/air").lstrip("/")))

    tab.route("**/*", proxy)
    tab.goto(f"{url}air", wait_until="commit")
    tab.wait_for_url(f"{url}air/")
    tab.click("#station-clean")
    expect(tab.locator("h1")).to_have_text("clean")
    with urlopen(Request(url, headers={"X-Forwarded-Prefix": "/air"})) as page:
        assert 'href="/air/stations/clean"' in page.read().decode()


@BOTH_SIZES
def test_the_report_opens_with_its_answer_and_leads_to_other_periods(tab, url):
    tab.goto(url)
    tab.click("#to-report")
    expect(tab.locator("h1")).to_have_text("The air: March 2026")
    expect(tab.locator(".verdict")).to_be_in_viewport()
    tab.click("#earlier")
    expect(tab.locator(".verdict")).to_contain_text("on 28 of 28 measured days")
    assert layout_faults(tab) == []
    tab.click("#whole")
    expect(tab.locator(".month caption")).to_have_count(3)
    assert layout_faults(tab) == []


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

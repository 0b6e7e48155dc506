"""The parts of a station's page never contradict each other, on any index and under any threshold."""

import random
import re
from typing import get_args

import numpy as np
import pytest
from msgspec.structs import replace

from edgeagent.config.schema import WebConfig
from edgeagent.forecast.bands import BANDS, HARMFUL, Scale, band_of
from edgeagent.outlets.web.history import look_back
from edgeagent.outlets.web.pages import Pages
from edgeagent.outlets.web.visible import Visible
from tests.homes import announcing, forecast
from tests.outlets.web.stub_source import ORIGIN, StubSource, summary
from tests.zones import local_zone

OVER = "Over the limit"
OTHERS = {"pm10": "PM10", "o3": "ozone", "no2": "NO₂"}
PAGES = 40


def made_up(seed, scale, threshold):
    """A forecast at some hour of the day, and a latest reading that may have left it behind."""
    dice = random.Random(f"{seed} {scale} {threshold}")
    current = round(dice.choice([3, 20, threshold, 80, 250]) * dice.lognormvariate(0, 0.3), 1)
    pace = dice.choice([0.03, 0.2])
    medians = (current * np.exp(np.cumsum([dice.gauss(0, pace) for _ in range(48)]))).round(1)
    others = {dice.choice(list(OTHERS)): dice.uniform(5, 450)} if dice.random() < 0.3 else {}
    highest = medians[:24].max().item()
    issued = forecast(
        medians=medians,
        current=current,
        risk=highest**12 / (highest**12 + threshold**12),
        hour=dice.randrange(24),
        threshold=threshold,
        scale=scale,
        past=[current * dice.lognormvariate(0, 0.3) for _ in range(48)],
        **others,
    )
    if dice.random() < 0.15:
        issued = announcing(issued, range(10, 20), 4 * threshold)
    return issued, dice.choice([current, current, round(current * dice.lognormvariate(0, 1), 1)])


def rendered(issued, reading):
    source = StubSource([replace(summary("porch"), forecast=issued)], readings={"porch": reading})
    pages = Pages(Visible(source, "local"), WebConfig(), "./")
    return pages.station(source.snapshot("porch"), look_back(source, "porch", ORIGIN, "day"), 6)


def plain(html):
    return " ".join(re.sub("<[^>]*>", " ", html).split())


class Page:
    """What a reader sees, and what the bands' names and colours tell them."""

    def __init__(self, issued, reading):
        self.html, self.scale, self.threshold = (
            rendered(issued, reading),
            issued.aqi.scale,
            issued.risk.threshold,
        )
        self.bands = {band.name.replace("_", " ").capitalize(): band for band in BANDS[self.scale]}
        self.pill, self.headline = self.find('class="level">(.*?)<'), self.find('class="sentence">(.*?)<')
        self.present = plain(self.find('(<p class="present.*?)</section>'))
        self.colour, self.chip = self.find('class="band" style="background:(#\\w+);.*?>(.*?)<')
        self.tiles = dict(re.findall("<dt>(.*?)(?:, PM2.5)?</dt>(.*?)</div>", self.html, re.DOTALL))
        row = r'aria-label="([^"]*)" style="background:(#\w+)"></i>(\w+) \d\d:\d\d</td><td>([\d.]+)<'
        self.hours = [
            (name, colour, day, float(pm25)) for name, colour, day, pm25 in re.findall(row, self.html)
        ]

    def find(self, pattern):
        return re.findall(pattern, self.html, re.DOTALL)[0]

    def is_harmful(self, name):
        return name == OVER or self.bands[name].harm >= HARMFUL

    def is_bad(self, pm25):
        return pm25 > self.threshold or band_of(pm25, self.scale).harm >= HARMFUL

    def figure(self, tile):
        """A tile's PM2.5, and the name and colour of its band."""
        pm25, colour, name = re.search(
            r'>([\d.]+) <.*?(#\w+)"></i>(.*?)<', self.tiles[tile], re.DOTALL
        ).groups()
        return float(pm25), name, colour

    def check_paint(self, name, colour):
        mild = {band.colour for band in BANDS[self.scale] if band.harm < HARMFUL}
        assert (colour not in mild) == self.is_harmful(name)


def check_the_answer(page, issued, reading):
    worst = max(
        band_of(value, page.scale, name).harm for name, value in (issued.present | {"pm25": reading}).items()
    )
    bad = reading > page.threshold or worst >= HARMFUL
    assert (page.pill == "Bad air") == page.is_harmful(page.chip) == bad
    assert page.headline.startswith("Bad air now" if page.chip == OVER else f"{page.chip} now")
    assert ("fine to be outdoors" in page.find('id="advice">(.*?)<')) != bad
    assert ("over the limit" in page.present.lower()) == (reading > page.threshold)
    assert (page.pill == "Clear") == ("No bad air is in sight" in page.headline)
    page.check_paint(page.chip, page.colour)
    if "because of" in page.headline:
        (name,) = issued.present.keys() - {"pm25"}
        assert f"µg/m³ of {OTHERS[name]} {page.chip}" in page.present


def check_the_hours(page):
    limit = float(page.find(r"bad air above ([\d.]+)"))
    assert len(page.hours) == 48
    for name, colour, _, pm25 in page.hours:
        assert page.is_harmful(name) == page.is_bad(pm25) == (pm25 > limit)
        page.check_paint(name, colour)
    if page.pill == "Clear":
        assert not any(page.is_bad(pm25) for *_, pm25 in page.hours[:24])
    for turn in re.findall(r"likely to worsen to (.*?) between", page.headline):
        assert max(band_of(pm25, page.scale) for *_, pm25 in page.hours) >= page.bands[turn.capitalize()]
        assert turn.capitalize() in page.tiles["Chance in 24 h of worsening to"]


def check_the_tiles(page, reading):
    today, tomorrow, *_ = dict.fromkeys(day for _, _, day, _ in page.hours)
    for tile, day, present in (("Peak today", today, reading), ("Peak tomorrow", tomorrow, 0)):
        peak, name, colour = page.figure(tile)
        assert round(peak) >= round(max(present, *(pm25 for _, _, own, pm25 in page.hours if own == day))) - 1
        assert page.is_harmful(name) == page.is_bad(peak)
        page.check_paint(name, colour)
        if page.pill == "Clear":
            assert "past" in page.tiles[tile] or not page.is_harmful(name)
    for tile in (tile for tile in page.tiles if tile.endswith("by day")):
        pm25, name, _ = page.figure(tile)
        assert (tile == "Least bad by day") == page.is_bad(pm25) == page.is_harmful(name)
        assert (tile == "Cleanest by day") == (name != OVER and not page.bands[name].harm)
    assert page.pill != "Bad air" or "Chance of bad air" not in page.tiles


@pytest.mark.parametrize("threshold", [12.0, 35.0, 55.0, 150.0])
@pytest.mark.parametrize("scale", get_args(Scale))
def test_the_headline_the_pill_the_chip_the_tiles_and_the_hours_agree(scale, threshold):
    pills, headlines = set(), ""
    for seed in range(PAGES):
        print("seed", seed)
        issued, reading = made_up(seed, scale, threshold)
        with local_zone("Asia/Kolkata" if seed % 2 else "UTC"):
            page = Page(issued, reading)
        check_the_answer(page, issued, reading)
        check_the_hours(page)
        check_the_tiles(page, reading)
        pills.add(page.pill)
        headlines += page.headline
    assert {"Bad air", "Clear"} <= pills
    assert "likely to worsen to" in headlines

"""Every catalogue is whole, and a page in its language keeps no English sentence."""

import html
import re
import string
from datetime import UTC, datetime, timedelta

import polib
import pytest

from edgeagent.config.schema import WebConfig
from edgeagent.forecast.bands import BANDS
from edgeagent.outlets.web.audience import language_of
from edgeagent.outlets.web.history import look_back
from edgeagent.outlets.web.pages import Pages
from edgeagent.outlets.web.visible import Visible
from edgeagent.remarks import remark
from edgeagent.words import sentences, wording
from edgeagent.words.language import LANGUAGES, LOCALES, speaking, tr, trn
from scripts import catalogues
from tests.outlets.web.stub_source import ORIGIN, StubSource

TRANSLATED = LANGUAGES[1:]


@pytest.fixture(scope="module")
def wanted():
    return catalogues.sentences()


def placeholders(text):
    return {name for _, name, _, _ in string.Formatter().parse(text) if name is not None}


def test_these_languages_are_shipped():
    assert {"en", "de", "es", "fr", "pl", "zh"} <= set(LANGUAGES)


@pytest.mark.parametrize("code", TRANSLATED)
def test_a_catalogue_has_every_sentence_with_its_placeholders(code, wanted):
    catalogue = polib.pofile(str(LOCALES / f"{code}.po"))
    assert {tuple(filter(None, (one.msgid, one.msgid_plural))) for one in catalogue} == set(wanted)
    forms = int(re.search(r"nplurals=(\d)", catalogue.metadata["Plural-Forms"])[1])
    for entry in catalogue:
        assert entry.translated(), entry.msgid
        texts = list(entry.msgstr_plural.values()) or [entry.msgstr]
        assert len(texts) == (forms if entry.msgid_plural else 1), entry.msgid
        assert placeholders(texts[-1]) == placeholders(entry.msgid_plural or entry.msgid), entry.msgid
        for text in texts:
            assert placeholders(text) in (placeholders(entry.msgid), placeholders(texts[-1])), entry.msgid
            assert re.findall("`.*?`", text) == re.findall("`.*?`", entry.msgid)


@pytest.mark.parametrize("code", LANGUAGES)
def test_every_band_weekday_and_month_has_a_name_of_its_own(code):
    days = [datetime(2026, 1, 1, tzinfo=UTC) + timedelta(day) for day in range(365)]
    with speaking(code):
        for bands in BANDS.values():
            assert len({wording.category(band.name) for band in bands}) == 6
        counts = [len({wording.dated(day, pattern) for day in days}) for pattern in ("%a", "%b", "%B")]
    assert counts == [7, 12, 12]


@pytest.mark.parametrize(
    ("code", "said", "stations"),
    [
        ("en", "It should fall below 12.5 µg/m³ by Sat 21:00.", "1,202 stations"),
        ("de", "Bis Sa 21:00 sollte der Wert unter 12,5 µg/m³ fallen.", "1.202 Stationen"),
        ("pl", "Do sob. 21:00 stężenie powinno spaść poniżej 12,5 µg/m³.", "1\xa0202 stacje"),
        ("zh", "预计周六21:00前降到12.5 µg/m³以下。", "1,202个站点"),
    ],
)
def test_weekdays_marks_and_plurals_are_the_languages_own(code, said, stations):
    with speaking(code):
        assert sentences.summary([remark("eases", below=12.5, end="2026-03-07T21:00+01:00")]) == said
        assert trn("{count} station", "{count} stations", 1202) == stations
    assert tr("Map") == "Map"


@pytest.mark.parametrize(
    ("header", "code"),
    [
        ("de-AT,de;q=0.9,en;q=0.8", "de"),
        ("it, en;q=0.5, ZH-cn;q=0.7", "zh"),
        ("de;q=0,it,*", None),
        (";q=,", None),
    ],
)
def test_the_browser_chooses(header, code):
    assert language_of({"HTTP_ACCEPT_LANGUAGE": header}) == code


def test_the_chinese_pages_have_no_english_word():
    source = StubSource()
    pages = Pages(Visible(source, "local"), WebConfig(key="k"), "./")
    with speaking("zh"):
        shown = [pages.stations("", 1, troubled=False), pages.map(3), pages.render("login.html", wrong=True)]
        for id in source.ids():
            shown += [pages.station(source.snapshot(id), look_back(source, id, ORIGIN, "year"), 6)]
    page = re.sub(r"<(style|code|script)>.*?</\1>|lang=\"en\">[^<]*", "", "".join(shown), flags=re.DOTALL)
    read = re.findall(r"""(?:aria-label|placeholder|title)="([^"]*)"|readouts='([^']*)'|>([^<]+)""", page)
    words = set(re.findall(r"[A-Za-z_-]{4,}", html.unescape(" ".join(map(" ".join, read)))))
    names = {"edgeagent", "JSON", "null", *source.ids(), *source.summaries[0].forecast.weights}
    assert words - names == set()

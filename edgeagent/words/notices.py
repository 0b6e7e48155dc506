"""A notice's title and text. Stations' names go only in the text, where markup is escaped."""

from collections.abc import Sequence
from typing import NamedTuple, get_args

from msgspec.structs import replace

from edgeagent.advice.glance import shown_level
from edgeagent.advice.outlook import Audience
from edgeagent.advice.telling import Kind, News, Situation
from edgeagent.forecast.bands import HARMFUL, band_named
from edgeagent.words import problems, rooms, sentences
from edgeagent.words.language import N_, joined, tr, trn
from edgeagent.words.wording import category, exact, printable

_TITLES: dict[Kind, str] = {
    "worse": N_("The air has got worse"),
    "bad": N_("Bad air"),
    "warning": N_("Bad air is likely"),
    "failed": N_("A sensor gives no warnings"),
    "over": N_("The bad air is over"),
    "lifted": N_("Bad air is no longer likely"),
    "airing": N_("Airing"),
    "digest": N_("The air today"),
}
_IN_FULL: dict[Kind, int] = {"digest": 4, "airing": 4, "failed": 2}
"""So many stations of a kind are told in full, or else one. The others are only named."""
_NAMED = 10
_NAME_LENGTH = 60


class Notice(NamedTuple):
    kind: Kind
    """That of its most urgent news."""
    title: str
    body: str


def notice(news: Sequence[News], advice_for: Audience | None = None) -> Notice:
    """A paragraph for each kind of news, each with the worst station first."""
    kinds: list[Kind] = [kind for kind in get_args(Kind) if any(one.kind == kind for one in news)]
    paragraphs: list[str] = []
    for kind in kinds:
        stations = sorted((one.situation for one in news if one.kind == kind), key=_urgency)
        full = _IN_FULL.get(kind, 1)
        lines = [_line(kind, one, advice_for) for one in stations[:full]] + _others(stations[full:])
        paragraphs.append("\n".join([tr(_TITLES[kind]), *lines] if paragraphs else lines))
    return Notice(kinds[0], tr(_TITLES[kinds[0]]), "\n\n".join(paragraphs))


def sample() -> Notice:
    return Notice(
        "digest", tr("A test from edgeagent"), tr("Notices about the air will arrive like this one.")
    )


def _urgency(situation: Situation) -> tuple[float, float, str]:
    """A sort key: the worst air first. Unknown air comes after a warning and before calm air."""
    grade = situation.grade()
    return -(0.5 if grade is None else grade), -(situation.pm25 or 0), situation.name


def _line(kind: Kind, situation: Situation, advice_for: Audience | None) -> str:
    outlook, ventilation = situation.outlook, situation.ventilation
    said: list[str] = []
    if kind == "failed":
        if troubles := problems.troubles(situation.health):
            said += [troubles[0].what, troubles[0].remedy]
    elif ventilation and (kind == "airing" or not outlook):
        said.append(rooms.airing(ventilation))
    elif outlook:
        if advice_for and outlook.advice_for != "room":
            outlook = replace(outlook, advice_for=advice_for)
        said.append(sentences.summary(outlook.summary))
        if situation.pm25 is not None and outlook.level != "unknown":
            said.append(
                tr("PM2.5 is at {pm25} µg/m³.", pm25=exact(situation.pm25, situation.settings.threshold))
            )
        said.append(sentences.advice(outlook) or "")
    return tr("{station}: {news}", station=_name(situation), news=joined(said) or tr("No outlook yet."))


def _others(stations: Sequence[Situation]) -> list[str]:
    if not stations:
        return []
    named = [f"{_name(one)} ({_state(one)})" for one in stations[:_NAMED]]
    if more := len(stations) - len(named):
        named.append(trn("and {count} more station", "and {count} more stations", more))
    return [tr("Also: {stations}.", stations=", ".join(named))]


def _state(situation: Situation) -> str:
    outlook = situation.outlook
    if situation.failed:
        return problems.heading(situation.health)
    if outlook is None:
        return tr(rooms.HEADINGS[situation.ventilation.advice if situation.ventilation else "unknown"])
    if outlook.category and band_named(outlook.category, situation.settings.aqi_scale).harm >= HARMFUL:
        return category(outlook.category)
    return tr(sentences.LEVELS[shown_level(outlook)])


def _name(situation: Situation) -> str:
    name = printable(situation.name)
    return name if len(name) <= _NAME_LENGTH else f"{name[: _NAME_LENGTH - 1]}…"

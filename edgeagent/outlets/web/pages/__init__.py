"""The HTML pages: the list of stations, one station, and the map."""

import math
import time
from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING

from edgeagent import __version__
from edgeagent.advice.glance import Glance
from edgeagent.advice.weather import influence
from edgeagent.config.schema import WebConfig
from edgeagent.forecast.scorecard import LOGGED_HORIZONS
from edgeagent.ids import loose_name
from edgeagent.outlets.web.history import Past
from edgeagent.outlets.web.map import FURTHEST, Pin, pins
from edgeagent.outlets.web.pages import charts
from edgeagent.outlets.web.source import Latest, Snapshot
from edgeagent.outlets.web.visible import Visible
from edgeagent.readings import STEP_SECONDS
from edgeagent.remarks import Remark
from edgeagent.reports.period import document
from edgeagent.reports.period.survey import Survey
from edgeagent.sources.weather.credits import CREDITS, LICENCE_URL
from edgeagent.words import figures, problems, received, rooms, sentences
from edgeagent.words.language import N_, tr
from edgeagent.words.wording import INDEX_NAMES, local_time

if TYPE_CHECKING:
    from jinja2 import Environment

STATIONS_PER_PAGE = 48
ADD_SLASH = 'location.pathname.endsWith("/")||location.replace(location.pathname+"/"+location.search)'
"""Under a proxy's prefix, the list's relative links need that slash, and so does the address of a script."""

_ORDER = ("bad", "attention", "warning", "watch", "unknown", "clear")
_SPANS = {"day": N_("Day"), "week": N_("Week"), "month": N_("Month"), "year": N_("Year")}


@cache
def _templates() -> "Environment":
    """Jinja is loaded by the first page that is asked for."""
    from edgeagent.words.markup import environment

    engine = environment("edgeagent.outlets.web.pages", "edgeagent.reports")
    engine.globals.update(
        version=__version__,
        add_slash=ADD_SLASH,
        index_names=INDEX_NAMES,
        levels=sentences.LEVELS,
        received=received,
        credits=CREDITS,
        licence_url=LICENCE_URL,
        figures=figures,
        advise=sentences.advice,
        say=sentences.summary,
        rooms=rooms,
        strip=charts.strip,
        problems=problems,
    )
    return engine


class Pages:
    """Renders the pages of one request.

    `root` leads from the page back to the list: links are relative, so that a proxy can add a prefix.
    """

    def __init__(self, source: Visible, config: WebConfig, root: str) -> None:
        self._source, self._config, self._root = source, config, root

    def stations(self, search: str, page: int, *, troubled: bool) -> str:
        """One page of the stations whose id or name contains `search`, or of those with a troubled sensor."""
        source = self._source
        stations = source.latest()
        named = list(self._search(stations, search))
        cards = ((one, source.glance(one)) for one in named if one.health.reason or not troubled)
        found = sorted(cards, key=lambda card: _rank(*card, for_owner=source.audience != "visitor"))
        pages = max(1, math.ceil(len(found) / STATIONS_PER_PAGE))
        page = min(max(page, 1), pages)
        shown = found[(page - 1) * STATIONS_PER_PAGE : page * STATIONS_PER_PAGE]
        return self.render(
            "stations.html",
            total=len(stations),
            found=len(found),
            attention=[one.station for one in sorted(named, key=Latest.urgency) if one.health.reason],
            cards=shown,
            query={"search": search} | ({"show": "attention"} if troubled else {}),
            page=page,
            pages=pages,
        )

    def station(self, snapshot: Snapshot, past: Past, horizon: int) -> str:
        """One station, with its past forecasts at one of the logged horizons."""
        summary, _, ventilation = snapshot
        forecast, air = summary.forecast, self._source.glance(snapshot.latest)
        weather = forecast and influence(forecast)
        now = time.time() if self._source.vitals().clock == "live" else None
        return self.render(
            "station.html",
            station=summary,
            air=air,
            ventilation=ventilation,
            ahead=charts.outlook_chart(summary, now, air),
            driver=weather and sentences.weather(weather),
            span=past.span,
            spans=_SPANS,
            past=charts.past_chart(past, forecast),
            horizon=horizon,
            horizons=LOGGED_HORIZONS,
            hindsight=charts.log_chart(summary, horizon),
            skill=charts.skill_chart(summary),
        )

    def map(self, ahead: int) -> str:
        """The placed stations, now or some hours ahead."""
        hour, found = pins(self._source, ahead)
        first = hour - ahead * STEP_SECONDS
        hours = range(first, first + (FURTHEST + 1) * STEP_SECONDS, STEP_SECONDS)
        return self.render(
            "map.html",
            pins=sorted(found, key=Pin.severity, reverse=True),
            ahead=ahead,
            hours=[tr("now"), *map(local_time, hours[1:])],
            days=charts.midnights(hours, FURTHEST),
            config=self._config,
        )

    def report(self, survey: Survey) -> str:
        return self.render("period_page.html", **document.context(survey, self._source.rating()[1]))

    def render(self, template: str, **values: object) -> str:
        source, page = self._source, _templates().get_template(template)
        return page.render(
            values,
            vitals=source.vitals(),
            shown_name=source.shown_name,
            mapped=any(source.place(id).mapped for id in source.ids()),
            audience=source.audience,
            has_key=bool(self._config.key),
            root=self._root,
            now=time.time(),
        )

    def _search(self, stations: Sequence[Latest], search: str) -> Iterator[Latest]:
        loose = loose_name(search)
        for one in stations:
            texts = {one.station, self._source.shown_name(one.station)}
            if any(search in text or loose in loose_name(text) for text in texts):
                yield one


def _rank(station: Latest, air: Glance, *, for_owner: bool) -> tuple[int, int, float, int, float, str]:
    """A sort key: the worst air first, as its card shows it. For an owner, troubled sensors come next."""
    co2_alone = station.status == "ok" and not station.forecast
    level: str = "clear" if co2_alone else air.level
    if for_owner and level != "bad" and station.health.reason not in (None, Remark("fog")):
        level = "attention"
    if level != "bad":
        return _ORDER.index(level), 0, 0, *station.urgency()
    pm25 = math.inf if air.pm25 is None else air.pm25  # smoke holds the sensor at its limit
    return _ORDER.index(level), -(air.outlook.caution or 0), -pm25, *station.urgency()

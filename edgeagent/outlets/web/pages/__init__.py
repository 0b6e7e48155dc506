"""The HTML pages: the list of stations, one station, and the map."""

import math
import time

from edgeagent import __version__
from edgeagent.config.schema import WebConfig
from edgeagent.forecast.scorecard import LOGGED_HORIZONS
from edgeagent.ids import loose_name
from edgeagent.outlets.web.history import SPAN_DAYS, Past
from edgeagent.outlets.web.pages import charts
from edgeagent.outlets.web.pages.glance import (
    LEVELS,
    category,
    glance,
    hours_ahead,
    ink,
    rank,
    seconds,
    troubles,
)
from edgeagent.outlets.web.pages.map import FURTHEST, hour_at, pins
from edgeagent.outlets.web.pages.weather import explain
from edgeagent.outlets.web.source import Latest, Snapshot
from edgeagent.outlets.web.visible import Visible
from edgeagent.readings import QUANTITIES, STEP_SECONDS
from edgeagent.sources.weather.credits import CREDITS, LICENCE_URL
from edgeagent.words.markup import environment
from edgeagent.words.wording import INDEX_NAMES, band_of

STATIONS_PER_PAGE = 48

_TEMPLATES = environment("edgeagent.outlets.web.pages")
_TEMPLATES.globals.update(
    version=__version__,
    index_names=INDEX_NAMES,
    levels=LEVELS,
    quantities=QUANTITIES,
    step_seconds=STEP_SECONDS,
    credits=CREDITS,
    licence_url=LICENCE_URL,
    band_of=band_of,
    category=category,
    ink=ink,
    seconds=seconds,
    strip=charts.strip,
    troubles=troubles,
)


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
        found = [one for one in stations if self._matches(one.station, search)]
        found = sorted((one for one in found if one.health.reason or not troubled), key=rank)
        pages = max(1, math.ceil(len(found) / STATIONS_PER_PAGE))
        page = min(max(page, 1), pages)
        shown = found[(page - 1) * STATIONS_PER_PAGE : page * STATIONS_PER_PAGE]
        return self._render(
            "stations.html",
            total=len(stations),
            found=len(found),
            attention=sum(bool(station.health.reason) for station in stations),
            cards=[(one, glance(one, source)) for one in shown],
            query={"search": search} | ({"show": "attention"} if troubled else {}),
            page=page,
            pages=pages,
        )

    def station(self, snapshot: Snapshot, past: Past, horizon: int) -> str:
        """One station, with its past forecasts at one of the logged horizons."""
        summary, outlook = snapshot
        id, forecast = summary.station, summary.forecast
        air = glance(Latest(id, summary.health, forecast, outlook), self._source)
        now = time.time() if self._source.vitals().clock == "live" else None
        return self._render(
            "station.html",
            station=summary,
            air=air,
            outlook=outlook,
            hours=hours_ahead(forecast),
            ahead=charts.outlook_chart(summary, now, air.pm25),
            driver=forecast and explain(forecast),
            span=past.span,
            spans=SPAN_DAYS,
            past=charts.past_chart(past, forecast),
            horizon=horizon,
            horizons=LOGGED_HORIZONS,
            hindsight=charts.log_chart(summary, horizon),
            skill=charts.skill_chart(summary),
        )

    def map(self, ahead: int) -> str:
        """The placed stations, now or some hours ahead."""
        return self._render(
            "map.html",
            pins=list(pins(self._source, ahead)),
            ahead=ahead,
            furthest=FURTHEST,
            hour=hour_at(self._source, ahead),
            config=self._config,
        )

    def refusal(self, reason: str, suggestion: str | None) -> str:
        """Why there is no such page, and the id of a station that may have been meant."""
        return self._render("refusal.html", reason=reason, suggestion=suggestion)

    def login(self, *, wrong: bool) -> str:
        return self._render("login.html", wrong=wrong)

    def _render(self, template: str, **values: object) -> str:
        source = self._source
        return _TEMPLATES.get_template(template).render(
            values,
            vitals=source.vitals(),
            shown_name=source.shown_name,
            mapped=any(source.place(id).mapped for id in source.ids()),
            audience=source.audience,
            has_key=bool(self._config.key),
            root=self._root,
            now=time.time(),
        )

    def _matches(self, station: str, search: str) -> bool:
        texts = station, self._source.shown_name(station)
        return any(loose_name(search) in loose_name(text) or search in text for text in texts)

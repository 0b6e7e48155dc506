"""The one filter between the daemon and every route: what is not for an audience does not exist for it."""

import time
from collections.abc import Sequence

from msgspec.structs import replace

from edgeagent.advice.glance import Glance, glance
from edgeagent.advice.ventilation import Ventilation
from edgeagent.forecast.message import Forecast
from edgeagent.outlets.web.audience import Audience
from edgeagent.outlets.web.source import Latest, Snapshot, Source, Vitals
from edgeagent.words.language import N_, tr

_SOME_PROBLEM = N_("it cannot do all its work just now. Its owner can see why")


class Visible:
    """What one request may know of a `Source`. Ask only about stations that `ids` or `latest` gave."""

    def __init__(self, source: Source, audience: Audience) -> None:
        self._source, self.audience = source, audience
        self.shown_name, self.place = source.shown_name, source.place
        self.history, self.hours, self.rating = source.history, source.hours, source.rating

    def vitals(self) -> Vitals:
        """A problem's words may have the broker's address, a path or a station's topic."""
        vitals = self._source.vitals()
        names_hidden = vitals.problem_station is not None and not self._shows(vitals.problem_station)
        if vitals.problem and (self.audience == "visitor" or names_hidden):
            return replace(vitals, problem=tr(_SOME_PROBLEM), problem_station=None)
        return vitals

    def ids(self) -> Sequence[str]:
        return list(filter(self._shows, self._source.ids()))

    def latest(self) -> Sequence[Latest]:
        shown = (one for one in self._source.latest() if self._shows(one.station))
        return [
            one._replace(
                forecast=self._among_shown(one.forecast), ventilation=self._if_shown(one.ventilation)
            )
            for one in shown
        ]

    def snapshot(self, station: str) -> Snapshot | None:
        if (snapshot := self._source.snapshot(station)) is None or not self._shows(station):
            return None
        summary = replace(snapshot.summary, forecast=self._among_shown(snapshot.summary.forecast))
        return snapshot._replace(summary=summary, ventilation=self._if_shown(snapshot.ventilation))

    def glance(self, station: Latest) -> Glance:
        id, health, forecast, outlook, _ = station
        return glance(
            health, forecast, outlook, self._source.reading(id), self._source.heard(id), time.time()
        )

    def _shows(self, station: str) -> bool:
        if self.audience == "keyholder":
            return True
        place = self._source.place(station)
        if self.audience == "local":
            return place.public is not False
        return place.mapped and self._source.placed_by_owner(station)

    def _if_shown(self, ventilation: Ventilation | None) -> Ventilation | None:
        """A room's advice shows whether someone is at home, and names the station outside."""
        is_shown = ventilation and self.audience != "visitor" and self._shows(ventilation.outdoor)
        return ventilation if is_shown else None

    def _among_shown(self, forecast: Forecast | None) -> Forecast | None:
        if forecast is None or all(map(self._shows, forecast.neighbours)):
            return forecast
        return replace(forecast, neighbours=tuple(filter(self._shows, forecast.neighbours)))

"""What a home acts on: is bad air expected, what is the outlook, and should the room be aired?"""

from collections.abc import Callable, Iterable, Mapping
from typing import Literal, NamedTuple, get_args

from msgspec.structs import replace

from edgeagent.advice.judgement import believed, next_outlook
from edgeagent.advice.levels import LIKELY
from edgeagent.advice.outlook import Outlook, Wishes
from edgeagent.advice.rooms import Rooms
from edgeagent.advice.switches import Switches
from edgeagent.advice.ventilation import Ventilation
from edgeagent.forecast.message import Forecast
from edgeagent.station.sensed import Sensed
from edgeagent.station.series.health import Condition

Kind = Literal["alert", "outlook", "ventilation"]


class Given(NamedTuple):
    """One piece of advice for a station. None withdraws it."""

    station: str
    kind: Kind
    value: bool | Outlook | Ventilation | None


class Adviser:
    """Follows the stations' forecasts and health. Each update returns the advice that it changes."""

    def __init__(
        self,
        outdoors: Mapping[str, str],
        wishes: Callable[[str], Wishes],
        switches: Switches,
        sense: Callable[[str], Sensed] = lambda _: Sensed(),
    ) -> None:
        """`outdoors` has each room's station outside. It may change as devices are met."""
        self._wishes, self._switches, self._sense = wishes, switches, sense
        self.outlooks: dict[str, Outlook] = {}
        """Each station's latest. After a restart, put the saved one here, so that its claims are kept."""
        self._forecasts: dict[str, Forecast] = {}
        self._conditions: dict[str, Condition | None] = {}
        self.rooms = Rooms(outdoors, switches, sense, self._forecasts, self._conditions)
        self._given: dict[tuple[str, Kind], Given] = {}

    def update(self, forecast: Forecast) -> list[Given]:
        station = forecast.station
        self._forecasts[station] = forecast
        advice = [self._alert(forecast), self._outlook(station)]
        return self._changed(advice + _airing(self.rooms.update(station)))

    def update_sensor(self, station: str, condition: Condition | None) -> list[Given]:
        """Take what a station's health says beside its forecast, and look at what it senses."""
        before, self._conditions[station] = self._conditions.get(station), condition
        if condition != before and station in self._forecasts:
            return self.update(self._forecasts[station])
        # No forecast brings the gases while PM2.5 has failed.
        is_blind = station in self.outlooks and self.outlooks[station].level == "unknown"
        outlook = [self._outlook(station)] if is_blind and station in self._forecasts else []
        return self._changed(outlook + _airing(self.rooms.glance(station)))

    def update_zone(self) -> list[Given]:
        """The local time zone has changed."""
        return self._changed(map(self._outlook, self._forecasts))

    def standing(self, station: str) -> list[Given]:
        """The station's latest advice of each kind."""
        return [given for kind in get_args(Kind) if (given := self._given.get((station, kind)))]

    def forget(self, station: str) -> list[Given]:
        """Drop all that is known of a station. That changes the advice for the rooms behind it."""
        self._switches.forget(station)
        for known in (self._conditions, self.outlooks, self._forecasts):
            known.pop(station, None)
        for kind in get_args(Kind):
            self._given.pop((station, kind), None)
        return self._changed(_airing(self.rooms.forget(station)))

    def _changed(self, advice: Iterable[Given]) -> list[Given]:
        changed = [given for given in advice if self._given.get((given.station, given.kind)) != given]
        self._given.update({(given.station, given.kind): given for given in changed})
        return changed

    def _alert(self, forecast: Forecast) -> Given:
        verdict = LIKELY.verdict(forecast.risk.within_6)
        if self._conditions.get(forecast.station) == "smoke":
            forecast, verdict = replace(forecast, provisional=True), True  # newer than any closed hour
        return Given(forecast.station, "alert", self._switches.settle("alert", forecast, verdict))

    def _outlook(self, station: str) -> Given:
        condition = self._conditions.get(station)
        forecast = believed(self._forecasts[station], condition)
        if condition == "doubted" and self._forecasts[station].current is None:
            condition = None  # that it has stopped working says more
        if forecast.current is None:
            forecast = replace(forecast, present=dict(self._sense(station).values))
        before, wishes = self.outlooks.get(station), self._wishes(station)
        self.outlooks[station] = next_outlook(forecast, before, wishes, self._switches, condition)
        return Given(station, "outlook", self.outlooks[station])


def _airing(news: Mapping[str, Ventilation | None]) -> list[Given]:
    return [Given(room, "ventilation", value) for room, value in news.items()]

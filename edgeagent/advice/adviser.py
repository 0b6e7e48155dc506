"""What a home acts on: is bad air expected, what is the outlook, and should the room be aired?"""

from collections.abc import Callable, Iterable, Mapping
from typing import Literal, NamedTuple, get_args

from msgspec.structs import replace

from edgeagent.advice.levels import LIKELY, Sensitivity
from edgeagent.advice.outlook import Outlook, make_outlook, settle_level
from edgeagent.advice.switches import Switches
from edgeagent.advice.ventilation import Ventilation, ventilation
from edgeagent.advice.windows import Window
from edgeagent.forecast.message import Forecast
from edgeagent.remarks import Remark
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
        windows: Mapping[str, Window],
        sensitivity_of: Callable[[str], Sensitivity],
        switches: Switches,
    ) -> None:
        """`outdoors` has each room's station outside. It may change as devices are met."""
        self._outdoors, self._windows, self._sensitivity_of = outdoors, windows, sensitivity_of
        self._switches = switches
        self.outlooks: dict[str, Outlook] = {}
        """Each station's latest."""
        self._forecasts: dict[str, Forecast] = {}
        self._conditions: dict[str, Condition | None] = {}
        self._co2: dict[str, float | None] = {}
        self._rooms: dict[str, set[str]] = {}
        """Those behind each station that has had a forecast, so that no later one need search for them."""
        self._given: dict[tuple[str, Kind], Given] = {}

    def update(self, forecast: Forecast) -> list[Given]:
        station = forecast.station
        self._forecasts[station] = forecast
        if station not in self._rooms:
            self._rooms[station] = {room for room, outdoor in self._outdoors.items() if outdoor == station}
        if (outdoor := self._outdoors.get(station)) in self._rooms:
            self._rooms[outdoor].add(station)
        advice = [self._alert(forecast), self._outlook(station)]
        advice += [
            self._airing(room) for room in (station, *sorted(self._rooms[station])) if self._airs(room)
        ]
        if station not in self._outdoors and station in self._switches.all("ventilation"):
            # It was a room when its last advice was given.
            self._switches.forget(station, "ventilation", "stuffy")
            advice.append(Given(station, "ventilation", None))
        return self._changed(advice)

    def update_co2(self, room: str, co2: float | None) -> list[Given]:
        """CO₂ alone changes the advice only where it turns the room's switch."""
        if room not in self._outdoors or self._co2.get(room) == co2:
            return []
        self._co2[room] = co2
        if not self._airs(room):
            return []
        before = self._switches.all("stuffy").get(room)
        airing = self._airing(room)
        return self._changed([airing] if self._switches.all("stuffy")[room] != before else [])

    def update_condition(self, station: str, condition: Condition | None) -> list[Given]:
        """Take what a station's health says beside its forecast."""
        if condition == self._conditions.get(station):
            return []
        self._conditions[station] = condition
        return self.update(self._forecasts[station]) if station in self._forecasts else []

    def update_zone(self) -> list[Given]:
        """The local time zone has changed."""
        return self._changed(map(self._outlook, self._forecasts))

    def standing(self, station: str) -> list[Given]:
        """The station's latest advice of each kind."""
        return [given for kind in get_args(Kind) if (given := self._given.get((station, kind)))]

    def forget(self, station: str) -> None:
        """Drop all that is known of a station."""
        self._switches.forget(station)
        for known in (self._conditions, self.outlooks, self._forecasts, self._co2, self._rooms):
            known.pop(station, None)
        for kind in get_args(Kind):
            self._given.pop((station, kind), None)

    def _changed(self, advice: Iterable[Given]) -> list[Given]:
        changed = [given for given in advice if self._given.get((given.station, given.kind)) != given]
        self._given.update({(given.station, given.kind): given for given in changed})
        return changed

    def _alert(self, forecast: Forecast) -> Given:
        verdict = LIKELY.verdict(forecast.risk.within_6)
        if self._conditions.get(forecast.station) == "smoke":
            forecast, verdict = replace(forecast, provisional=True), True  # newer than any closed hour
        return Given(forecast.station, "alert", self._switches.settle("alert", forecast, verdict))

    def _believed(self, station: str) -> Forecast:
        """Neither an outlook nor airing advice rests on a sensor that is doubted, or has just failed."""
        return self._forecasts[station].given("sensor_fault" if self._conditions.get(station) else "ok")

    def _outlook(self, station: str) -> Given:
        forecast, condition = self._believed(station), self._conditions.get(station)
        if condition == "doubted" and self._forecasts[station].current is None:
            condition = None  # that it has stopped working says more
        level = settle_level(forecast, self._sensitivity_of(station), self._switches)
        self.outlooks[station] = make_outlook(forecast, level, self._windows, condition)
        return Given(station, "outlook", self.outlooks[station])

    def _airs(self, station: str) -> bool:
        return station in self._outdoors and station in self._forecasts

    def _airing(self, room: str) -> Given:
        outdoor = self._outdoors[room]
        outside = self._believed(outdoor) if outdoor in self._forecasts else None
        airing = ventilation(self._believed(room), outdoor, outside, self._co2.get(room), self._switches)
        if self._conditions.get(outdoor) in ("smoke", "at_limit"):
            airing = replace(airing, advice="keep_closed", reason=Remark("maybe_hazardous"))
        return Given(room, "ventilation", airing)

"""Keeps each room's advice in step with its own station and the one outside it."""

from collections.abc import Callable, Mapping
from typing import get_args

from edgeagent.advice.judgement import believed
from edgeagent.advice.outside import Outside, climate_of, look_outside, pm25_of
from edgeagent.advice.protection import Protection, protection
from edgeagent.advice.switches import RoomName, Switches
from edgeagent.advice.ventilation import Airing, Decision, Room, Ventilation
from edgeagent.forecast.message import Forecast
from edgeagent.remarks import Remark
from edgeagent.station.sensed import Sensed
from edgeagent.station.series.health import Condition
from edgeagent.steps import step_of

News = dict[str, Ventilation | None]
"""By room. None withdraws the advice of a station that is a room no more."""


class Rooms:
    """A room gets advice from its first forecast on, or from its first CO₂ if it has no PM2.5."""

    def __init__(
        self,
        outdoors: Mapping[str, str],
        switches: Switches,
        sense: Callable[[str], Sensed],
        forecasts: Mapping[str, Forecast],
        conditions: Mapping[str, Condition | None],
    ) -> None:
        """The mappings are by station, and their owners keep them up to date."""
        self._outdoors, self._switches, self._sense = outdoors, switches, sense
        self._forecasts, self._conditions = forecasts, conditions
        self.ventilations: dict[str, Ventilation] = {}
        """Each room's latest."""
        self._behind: dict[str, set[str]] = {}
        """The rooms behind each station that has had a forecast, so that no later one has to search."""

    def behind(self, station: str) -> list[str]:
        """The rooms with advice for which a station is the one outside."""
        return sorted(room for room in self._behind.get(station, ()) if room in self.ventilations)

    def update(self, station: str) -> News:
        """A station has a new forecast, or its sensor a new condition."""
        if station not in self._behind:
            self._behind[station] = {room for room, outdoor in self._outdoors.items() if outdoor == station}
        news = {room: self._advise(room, self._protection(room)) for room in self._concerned(station)}
        self.ventilations.update(news)
        return news | self._withdrawn(station)

    def glance(self, station: str) -> News:
        """A station may have new readings. Between forecasts, only a turn of the advice is news."""
        news = {}
        for room in self._concerned(station):
            before = self.ventilations.get(room)
            now = self._advise(room, before.protection if before else None)
            if before is None or _gist(before) != _gist(now):
                news[room] = now
        self.ventilations.update(news)
        return news | self._withdrawn(station)

    def forget(self, station: str) -> News:
        """Call once a station's forecast is gone."""
        self.ventilations.pop(station, None)
        news = {room: self._advise(room, None) for room in self.behind(station) if room in self._outdoors}
        self.ventilations.update(news)
        self._behind.pop(station, None)
        return dict(news)

    def _concerned(self, station: str) -> list[str]:
        """The rooms whose advice rests on a station."""
        rooms = [room for room in self.behind(station) if room in self._outdoors]
        outdoor = self._outdoors.get(station)
        if outdoor is None or not (station in self._forecasts or self._sense(station).co2_only):
            return rooms
        self._switches.add_room(station)
        if outdoor in self._behind:
            self._behind[outdoor].add(station)
        return [station, *rooms]

    def _withdrawn(self, station: str) -> News:
        if station in self._outdoors or station not in self._switches.rooms:
            return {}
        self._switches.forget(station, *get_args(RoomName))
        self.ventilations.pop(station, None)
        return {station: None}

    def _advise(self, id: str, protected: Protection | None) -> Ventilation:
        outdoor_id, sensed = self._outdoors[id], self._sense(id)
        indoor, outdoor = self._believed(id), self._believed(outdoor_id)
        outside = Outside()
        if outdoor is not None:
            # One station closes its step before the other, and in a replay it may be far ahead.
            origin = step_of(indoor.origin) if indoor else sensed.step - 1
            passed = max(0, origin - step_of(outdoor.origin))
            outside = look_outside(outdoor, self._sense(outdoor_id).values, passed)
        room = Room(
            id, pm25_of(indoor) if indoor else None, sensed.values.get("co2"), climate_of(sensed.values)
        )
        if self._conditions.get(outdoor_id) in ("smoke", "at_limit"):
            decision = Decision("keep_closed", Remark("maybe_hazardous"))
        else:
            decision = Airing(room, outside, self._switches).decide()
        return Ventilation(outdoor_id, room.pm25, outside.pm25, outside.cleanest, *decision, protected)

    def _protection(self, room: str) -> Protection | None:
        """None unless both stations have a PM2.5 sensor that works."""
        outdoor_id = self._outdoors[room]
        indoor, outdoor = self._believed(room), self._believed(outdoor_id)
        if indoor is None or outdoor is None or indoor.current is None or outdoor.current is None:
            return None
        inside, outside = self._sense(room).past, self._sense(outdoor_id).past
        if inside is None or outside is None:
            return None
        return protection(room, inside, outside, step_of(min(indoor.origin, outdoor.origin)), self._switches)

    def _believed(self, station: str) -> Forecast | None:
        forecast = self._forecasts.get(station)
        return forecast and believed(forecast, self._conditions.get(station))


def _gist(value: Ventilation) -> tuple[str, str, str | None]:
    """What is said, without the figures."""
    return value.advice, value.reason.code, value.need.code if value.need else None

"""What a home acts on: is bad air expected, what is the outlook, and should the room be aired?"""

import msgspec
from msgspec.structs import replace

from edgeagent.advice.levels import LIKELY
from edgeagent.advice.outlook import SUMMARIES, Outlook, make_outlook, settle_level
from edgeagent.advice.switches import Switches
from edgeagent.advice.ventilation import MAYBE_HAZARDOUS, ventilation
from edgeagent.config.schema import Config
from edgeagent.forecast.message import Forecast
from edgeagent.outlets.mqtt import topics
from edgeagent.station.series.health import Condition

Retained = tuple[str, bytes]
"""A topic and its payload, to be published retained. An empty payload clears the topic."""


class Adviser:
    """Turns forecasts into the messages of the alert, outlook and ventilation topics. No I/O."""

    def __init__(self, config: Config, memory: str | None) -> None:
        """`memory` is what `switches.take_memory` last gave."""
        self._config, self._prefix = config, config.prefix
        self.outdoors = config.links.outdoors
        self.switches = Switches(memory)
        self.former_windows = self.switches.replace_windows(list(config.windows))
        self.unpaired = self.switches.all("ventilation").keys() - self.outdoors.keys()
        """The stations that had an outdoor one when the agent last ran, and have none now."""
        self.outlooks: dict[str, Outlook] = {}
        """Each station's latest."""
        self._forecasts: dict[str, Forecast] = {}
        self._conditions: dict[str, Condition | None] = {}
        self._co2: dict[str, float | None] = {}
        self._published: dict[str, bytes] = {}

    def update(self, forecast: Forecast) -> list[Retained]:
        """The messages that this forecast changes."""
        station = forecast.station
        self._forecasts[station] = forecast
        messages = [self._alert(forecast), self._outlook(station)]
        rooms = (station, *(room for room, outdoor in self.outdoors.items() if outdoor == station))
        messages += [self._ventilation(r) for r in rooms if r in self.outdoors and r in self._forecasts]
        if station in self.unpaired and station in self.switches.all("ventilation"):
            self.switches.forget(station, "ventilation", "stuffy")
            messages.append((topics.ventilation(self._prefix, station), b""))
        return self._changed(messages)

    def update_co2(self, room: str, co2: float | None) -> list[Retained]:
        """Take a station's CO₂. That is worth a message of its own only where it turns the room's switch."""
        if room not in self.outdoors or self._co2.get(room) == co2:
            return []
        self._co2[room] = co2
        if room not in self._forecasts:
            return []
        before = self.switches.all("stuffy").get(room)
        message = self._ventilation(room)
        return self._changed([message] if self.switches.all("stuffy")[room] != before else [])

    def update_condition(self, station: str, condition: Condition | None) -> list[Retained]:
        """Take what a station's health says beside its forecast."""
        if condition == self._conditions.get(station):
            return []
        self._conditions[station] = condition
        return self.update(self._forecasts[station]) if station in self._forecasts else []

    def reword(self) -> list[Retained]:
        """The messages that a new local time zone changes."""
        return self._changed([self._outlook(station) for station in self._forecasts])

    def retained(self, station: str) -> list[Retained]:
        """The station's latest messages."""
        own = self._topics(station)
        return [(topic, self._published[topic]) for topic in own if topic in self._published]

    def forget(self, station: str) -> None:
        """Drop all that is known of a station."""
        self.switches.forget(station)
        for known in (self._conditions, self.outlooks, self._forecasts, self._co2):
            known.pop(station, None)
        for topic in self._topics(station):
            self._published.pop(topic, None)

    def _topics(self, station: str) -> list[str]:
        return [topic(self._prefix, station) for topic in (topics.alert, topics.outlook, topics.ventilation)]

    def _changed(self, messages: list[Retained]) -> list[Retained]:
        messages = [(topic, payload) for topic, payload in messages if self._published.get(topic) != payload]
        self._published.update(messages)
        return messages

    def _alert(self, forecast: Forecast) -> Retained:
        verdict = LIKELY.verdict(forecast.risk.within_6)
        if self._conditions.get(forecast.station) == "smoke":
            forecast, verdict = replace(forecast, provisional=True), True  # newer than any closed hour
        on = self.switches.settle("alert", forecast, verdict)
        return topics.alert(self._prefix, forecast.station), b"ON" if on else b"OFF"

    def _believed(self, station: str) -> Forecast:
        """Neither an outlook nor airing advice rests on a sensor that is doubted, or has just failed."""
        return self._forecasts[station].given("sensor_fault" if self._conditions.get(station) else "ok")

    def _outlook(self, station: str) -> Retained:
        forecast = self._believed(station)
        level = settle_level(forecast, self._config.sensitivity_of(station), self.switches)
        outlook = make_outlook(forecast, level, self._config.windows)
        condition = self._conditions.get(station)
        if condition and (condition != "doubted" or self._forecasts[station].current is not None):
            outlook = replace(
                outlook, level="bad" if condition == "smoke" else level, summary=SUMMARIES[condition]
            )
        self.outlooks[station] = outlook
        return topics.outlook(self._prefix, station), msgspec.json.encode(outlook)

    def _ventilation(self, room: str) -> Retained:
        outdoor = self.outdoors[room]
        outside = self._believed(outdoor) if outdoor in self._forecasts else None
        advice = ventilation(self._believed(room), outdoor, outside, self._co2.get(room), self.switches)
        if self._conditions.get(outdoor) in ("smoke", "at_limit"):
            advice = replace(advice, advice="keep_closed", reason=MAYBE_HAZARDOUS)
        return topics.ventilation(self._prefix, room), msgspec.json.encode(advice)

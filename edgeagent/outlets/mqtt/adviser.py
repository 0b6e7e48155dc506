"""The adviser's values as the messages of the alert, outlook and ventilation topics. No I/O."""

from collections.abc import Callable

import msgspec

from edgeagent.advice.adviser import Adviser, Given
from edgeagent.advice.outlook import Outlook
from edgeagent.advice.switches import Switches
from edgeagent.advice.ventilation import Ventilation
from edgeagent.config.schema import Config
from edgeagent.forecast.message import Forecast
from edgeagent.outlets.mqtt import payloads, topics
from edgeagent.station.series.health import Condition

Retained = tuple[str, bytes]
"""A topic and its payload, to be published retained. An empty payload clears the topic."""

_TOPICS = {"alert": topics.alert, "outlook": topics.outlook, "ventilation": topics.ventilation}


class AdviceTopics:
    """Each update returns the messages that it changes."""

    def __init__(self, config: Config, switches: Switches, device: Callable[[str], list[Retained]]) -> None:
        """`device` announces a station to Home Assistant, which must come before its first advice."""
        self._prefix, self.switches, self._device = config.prefix, switches, device
        self._adviser = Adviser(config.links.outdoors, config.windows, config.sensitivity_of, switches)
        self.outlooks = self._adviser.outlooks

    def update(self, forecast: Forecast) -> list[Retained]:
        device = [] if forecast.station in self.outlooks else self._device(forecast.station)
        return device + self._messages(self._adviser.update(forecast))

    def update_sensor(self, station: str, condition: Condition | None, co2: float | None) -> list[Retained]:
        adviser = self._adviser
        return self._messages(adviser.update_condition(station, condition) + adviser.update_co2(station, co2))

    def reword(self) -> list[Retained]:
        """Call when the local time zone has changed."""
        return self._messages(self._adviser.update_zone())

    def retained(self, station: str) -> list[Retained]:
        """All that the broker should hold for a station, to send again after a reconnect or a birth."""
        device = self._device(station) if station in self.outlooks else []
        return device + self._messages(self._adviser.standing(station))

    def forget(self, station: str) -> None:
        self._adviser.forget(station)

    def _messages(self, advice: list[Given]) -> list[Retained]:
        return [(_TOPICS[kind](self._prefix, station), _payload(value)) for station, kind, value in advice]


def _payload(value: bool | Outlook | Ventilation | None) -> bytes:
    match value:
        case Outlook():
            return msgspec.json.encode(payloads.outlook(value))
        case Ventilation():
            return msgspec.json.encode(payloads.ventilation(value))
        case bool():
            return b"ON" if value else b"OFF"
    return b""

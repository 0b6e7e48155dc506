"""The adviser's values as the messages of the alert, outlook and ventilation topics. No I/O."""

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

    def __init__(self, config: Config, switches: Switches) -> None:
        self._prefix = config.prefix
        self._adviser = Adviser(config.links.outdoors, config.windows, config.sensitivity_of, switches)
        self.outlooks = self._adviser.outlooks

    def update(self, forecast: Forecast) -> list[Retained]:
        return self._messages(self._adviser.update(forecast))

    def update_co2(self, room: str, co2: float | None) -> list[Retained]:
        return self._messages(self._adviser.update_co2(room, co2))

    def update_condition(self, station: str, condition: Condition | None) -> list[Retained]:
        return self._messages(self._adviser.update_condition(station, condition))

    def reword(self) -> list[Retained]:
        """Call when the local time zone has changed."""
        return self._messages(self._adviser.update_zone())

    def retained(self, station: str) -> list[Retained]:
        """The station's latest messages."""
        return self._messages(self._adviser.standing(station))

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

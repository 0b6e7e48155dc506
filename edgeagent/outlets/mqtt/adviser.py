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
from edgeagent.station.sensed import Sensed
from edgeagent.station.series.health import Condition
from edgeagent.words.language import speaking

Retained = tuple[str, bytes]
"""A topic and its payload, to be published retained. An empty payload clears the topic."""

_TOPICS = {"alert": topics.alert, "outlook": topics.outlook, "ventilation": topics.ventilation}


class AdviceTopics:
    """Each update returns the messages that it changes."""

    def __init__(
        self,
        config: Config,
        switches: Switches,
        device: Callable[[str, bool], list[Retained]],
        sense: Callable[[str], Sensed] = lambda _: Sensed(),
    ) -> None:
        """`device` announces a station to Home Assistant, given whether it has forecasts."""
        self._prefix, self.switches, self._device = config.prefix, switches, device
        self._adviser = Adviser(config.links.outdoors, config.wishes, switches, sense)
        self.outlooks, self.rooms = self._adviser.outlooks, self._adviser.rooms
        self._announced: dict[str, bool] = {}
        """Whether each station had forecasts when its device was announced."""

    def update(self, forecast: Forecast) -> list[Retained]:
        return self._messages(self._adviser.update(forecast))

    def update_sensor(self, station: str, condition: Condition | None) -> list[Retained]:
        return self._messages(self._adviser.update_sensor(station, condition))

    def reword(self) -> list[Retained]:
        """Call when the local time zone has changed."""
        return self._messages(self._adviser.update_zone())

    def retained(self, station: str) -> list[Retained]:
        """All that the broker should hold for a station, to send again after a reconnect or a birth."""
        self._announced.pop(station, None)
        return self._messages(self._adviser.standing(station))

    def forget(self, station: str) -> list[Retained]:
        self._announced.pop(station, None)
        return self._messages(self._adviser.forget(station))

    def _messages(self, advice: list[Given]) -> list[Retained]:
        """A device comes before its first advice, and again when it gains forecasts."""
        messages = []
        for station, kind, value in advice:
            has_forecasts = station in self.outlooks
            if self._announced.get(station) != has_forecasts:
                self._announced[station] = has_forecasts
                messages += self._device(station, has_forecasts)
            messages.append((_TOPICS[kind](self._prefix, station), _payload(value)))
        return messages


@speaking()
def _payload(value: bool | Outlook | Ventilation | None) -> bytes:
    match value:
        case Outlook():
            return msgspec.json.encode(payloads.outlook(value))
        case Ventilation():
            return msgspec.json.encode(payloads.ventilation(value))
        case bool():
            return b"ON" if value else b"OFF"
    return b""

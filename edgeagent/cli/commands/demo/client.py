"""The demo's MQTT client: it plays the sensors, and subscribes as any user's program would."""

import msgspec
from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from edgeagent.forecast.message import Forecast
from edgeagent.outlets.mqtt import topics
from edgeagent.outlets.web.source import Latest
from edgeagent.station.series.health import Health
from firmware_sim.firmwares import Message

_TOPICS = [topic(topics.PREFIX, "+") for topic in (topics.agent_status, topics.forecast, topics.health)]


class DemoClient:
    """Works on the caller's thread, whenever it is given time by `listen`."""

    def __init__(self, host: str, port: int) -> None:
        self.agent_online = False
        self.stations: dict[str, Latest] = {}
        self.forecasts = 0
        self._client = Client(CallbackAPIVersion.VERSION2)
        self._client.on_connect = self._subscribe
        self._client.on_message = lambda _client, _data, message: self._receive(message)
        self._client.connect(host, port)

    def close(self) -> None:
        self._client.disconnect()

    def publish(self, message: Message) -> None:
        self._client.publish(message.topic, message.payload)

    def listen(self, seconds: float) -> None:
        """Handle one packet, waiting at most this long for it."""
        self._client.loop(max(seconds, 0))

    def _subscribe(self, *_: object) -> None:
        self._client.subscribe([(topic, 0) for topic in _TOPICS])

    def _receive(self, message: MQTTMessage) -> None:
        _, name, *_, kind = message.topic.split("/")
        if kind == "status":
            self.agent_online = message.payload == b"online"
            return
        station = self.stations.get(name) or Latest(name, Health("ok", None, {}), None)
        if kind == "health":
            self.stations[name] = station._replace(health=msgspec.json.decode(message.payload, type=Health))
        else:
            self.stations[name] = station._replace(forecast=Forecast.decode(bytes(message.payload)))
            self.forecasts += 1

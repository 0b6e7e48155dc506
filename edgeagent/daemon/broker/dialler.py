"""Opens one connection to the broker, with the login, the last will and the limits that we ask for."""

from typing import Any

from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from edgeagent.config.schema import Broker, Config
from edgeagent.daemon.broker import login
from edgeagent.daemon.broker.sender import Outgoing, Terms

_EXCESS_BYTES = 2**20
"""A message this far over the payload limit still arrives, to be counted. MQTT 5 withholds a larger one."""


class Dialler:
    def __init__(self, config: Config, client_id: str, session_seconds: int) -> None:
        """Raises UsageError if a password or certificate file cannot be used."""
        self.broker = Broker.parse(config.broker)
        self._config, self._client_id, self._session_seconds = config, client_id, session_seconds
        self._username, self._password = login.credentials(config)
        self._tls = login.tls_context(config) if self.broker.tls else None

    def dial(self, version: MQTTProtocolVersion, will: Outgoing | None, terms: Terms) -> paho.Client:
        """A client that has asked to connect, and has not read the answer yet. This may block for seconds."""
        broker, five, clean = self.broker, version == paho.MQTTv5, not self._session_seconds
        client = paho.Client(
            CallbackAPIVersion.VERSION2,
            self._client_id,
            clean_session=None if five else clean,
            protocol=version,
            transport="websockets" if broker.scheme.startswith("ws") else "tcp",
            reconnect_on_failure=False,
            manual_ack=True,
        )
        client.ws_set_options(broker.path)
        if self._username:
            client.username_pw_set(self._username, self._password)
        if self._tls:
            client.tls_set_context(self._tls)
        if will:
            client.will_set(will.topic, will.payload, terms.qos, terms.retain)
        options: dict[str, Any] = {"clean_start": clean, "properties": self._properties()} if five else {}
        client.connect(broker.host, broker.port, self._config.keepalive_seconds, **options)
        return client

    def explain_refusal(self, reason: ReasonCode) -> str:
        return login.explain_refusal(self.broker, reason, self._username, self._password)

    def _properties(self) -> Properties:
        properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
        # Mosquitto queues only 1,000 messages beyond this window, and silently drops the rest.
        properties.ReceiveMaximum = self._config.limits.waiting_messages
        properties.MaximumPacketSize = self._config.limits.payload_bytes + _EXCESS_BYTES
        properties.SessionExpiryInterval = self._session_seconds
        return properties

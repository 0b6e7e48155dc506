"""The settings that Home Assistant's Supervisor gives to an app."""

import logging
import os
import time
from collections.abc import Container

import msgspec
from msgspec.structs import replace

from edgeagent.config.loading import with_home_weather
from edgeagent.config.schema import Broker, Config
from edgeagent.errors import UsageError
from edgeagent.sources.home_assistant.client import Client
from edgeagent.sources.http import CallError

_RETRY_SECONDS = 2.0

_log = logging.getLogger(__name__)


class _Mqtt(msgspec.Struct):
    host: str
    port: int
    ssl: bool = False
    username: str | None = None
    password: str | None = None

    def __post_init__(self) -> None:
        Broker.parse(self.url())

    def url(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'mqtts' if self.ssl else 'mqtt'}://{host}:{self.port}"


class _Service(msgspec.Struct):
    data: _Mqtt


def supervised(config: Config, given: Container[str]) -> Config:
    """The config with what the Supervisor offers, except for the keys that the owner has `given`.

    Waits for as long as there is no broker. Raises UsageError if the token is missing or refused.
    """
    url, token = str(config.supervisor).rstrip("/"), os.environ.get("SUPERVISOR_TOKEN", "").strip()
    if not token:
        raise UsageError("--supervisor needs the variable SUPERVISOR_TOKEN, which each app is given")
    home, weather = config.home_assistant, config.weather
    if not home.url:
        home = replace(home, url=f"{url}/core", token=token)
    if home.weather and not (weather.source or weather.url):
        weather = replace(weather, source="home-assistant")
    config = with_home_weather(replace(config, home_assistant=home, weather=weather))
    if "broker" in given:
        return config
    mqtt = _await_broker(Client(url, token))
    if not config.username:
        config = replace(config, username=mqtt.username, password=mqtt.password, password_file=None)
    return replace(config, broker=mqtt.url())


def _await_broker(supervisor: Client) -> _Mqtt:
    logged = set()
    while True:
        try:
            return supervisor.ask("/services/mqtt", _Service).data
        except CallError as error:
            if error.refused:
                raise UsageError(f"the Supervisor refuses the token in SUPERVISOR_TOKEN: {error}") from None
            if error.status not in logged:
                logged.add(error.status)
                fix = "Start the Mosquitto broker app, or set broker. Asking again every few seconds"
                _log.warning("the Supervisor names no MQTT broker: %s. %s", error, fix)
        time.sleep(_RETRY_SECONDS)

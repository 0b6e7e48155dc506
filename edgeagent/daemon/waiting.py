"""The status page while the app waits for a broker. Without it, the Supervisor would restart the app."""

from contextlib import AbstractContextManager, nullcontext

from edgeagent.config.schema import Config, parse_address
from edgeagent.daemon.process.heap import share_one_heap
from edgeagent.forecast.bands import Scale
from edgeagent.outlets.web.server import serve
from edgeagent.outlets.web.source import Latest, Source, Vitals

_PROBLEM = "it is waiting for an MQTT broker. Start the Mosquitto broker app, or set the option for a broker"


class _Waiting(Source):
    """It has no stations, so nothing is ever asked of one."""

    def __init__(self, config: Config) -> None:
        self._config = config

    def vitals(self) -> Vitals:
        id, clock = self._config.agent_id or "", self._config.clock
        return Vitals(
            id=id,
            clock=clock,
            connected=False,
            problem=_PROBLEM,
            messages=0,
            readings=0,
            forecasts=0,
            dropped={},
        )

    def ids(self) -> list[str]:
        return []

    def latest(self) -> list[Latest]:
        return []

    def rating(self) -> tuple[float, Scale]:
        return self._config.threshold, self._config.aqi_scale


def waiting_page(config: Config) -> AbstractContextManager[object]:
    if not config.http:
        return nullcontext()
    share_one_heap()
    source = _Waiting(config)  # type: ignore[abstract]
    return serve(source, *parse_address(config.http), config.web, ingress_only=True)

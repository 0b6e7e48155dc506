"""The agent and its stations in Prometheus's text format, read afresh at each scrape."""

from collections.abc import Callable, Iterator
from itertools import chain
from typing import get_args

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, InfoMetricFamily, Metric
from prometheus_client.registry import Collector

from edgeagent import __version__
from edgeagent.forecast.message import Forecast
from edgeagent.outlets.web.source import Latest, Vitals
from edgeagent.outlets.web.visible import Visible
from edgeagent.station.series.health import DISAGREES, State

_FORECAST_GAUGES: dict[str, tuple[str, Callable[[Forecast], float | None]]] = {
    "pm25": ("Current PM2.5, in micrograms per cubic metre.", lambda forecast: forecast.current),
    "forecast_peak_pm25": (
        "The highest PM2.5 forecast for the next 24 hours.",
        lambda forecast: forecast.peak.pm25 if forecast.peak else None,
    ),
    "forecast_issued_timestamp_seconds": (
        "When the latest forecast was issued.",
        lambda forecast: forecast.issued,
    ),
    "risk_within_6": (
        "The probability of exceeding the threshold within 6 hours.",
        lambda forecast: forecast.risk.within_6,
    ),
    "risk_within_24": (
        "The probability of exceeding the threshold within 24 hours.",
        lambda forecast: forecast.risk.within_24,
    ),
    "skill_mae_ratio": (
        "Recent error over that of persistence. Below 1 is better.",
        lambda forecast: forecast.skill.mae_ratio,
    ),
    "skill_coverage_ratio": (
        "The share of recent outcomes inside the 80% interval.",
        lambda forecast: forecast.skill.coverage,
    ),
}


def _agent_metrics(vitals: Vitals, stations: list[Latest]) -> Iterator[Metric]:
    about = {"version": __version__, "id": vitals.id, "clock": vitals.clock}
    yield InfoMetricFamily("edgeagent_agent", "The agent's version, id and clock.", about)
    yield GaugeMetricFamily("edgeagent_healthy", "1 while /healthz answers 200.", int(not vitals.problem))
    yield GaugeMetricFamily("edgeagent_connected", "1 while subscribed at the broker.", int(vitals.connected))
    yield CounterMetricFamily("edgeagent_messages", "MQTT messages received.", vitals.messages)
    yield CounterMetricFamily("edgeagent_readings", "Readings given to stations.", vitals.readings)
    yield CounterMetricFamily("edgeagent_forecasts", "Forecasts published.", vitals.forecasts)
    dropped = CounterMetricFamily(
        "edgeagent_messages_dropped", "Messages that reached no station.", labels=["cause"]
    )
    for cause, count in vitals.dropped.items():
        dropped.add_metric([cause], count)
    yield dropped
    states = GaugeMetricFamily(
        "edgeagent_stations", "Stations by the health of their sensor.", labels=["state"]
    )
    for state in get_args(State):
        states.add_metric([state], sum(station.health.state == state for station in stations))
    yield states


def _station_metrics(stations: list[Latest]) -> Iterator[Metric]:
    healthy = GaugeMetricFamily("edgeagent_sensor_ok", "0 while stale or at fault.", labels=["station"])
    dropped = CounterMetricFamily(
        "edgeagent_readings_dropped",
        "Readings or values that a station left out.",
        labels=["station", "cause"],
    )
    warned = GaugeMetricFamily("edgeagent_sensor_warning", "1 while it holds.", labels=["station", "code"])
    for station, health, *_ in stations:
        for code, holds in ({DISAGREES: 0} | {warning.code: 1 for warning in health.warnings}).items():
            warned.add_metric([station, code], holds)
        healthy.add_metric([station], int(health.state == "ok"))
        for cause, count in health.dropped.items():
            dropped.add_metric([station, cause], count)
    yield healthy
    yield warned
    yield dropped
    meaning = "From 0 to 5 on every index. From 2 on, the air is harmful for sensitive people."
    caution = GaugeMetricFamily("edgeagent_caution", meaning, labels=["station"])
    for one in stations:
        if one.outlook and one.outlook.caution is not None:
            caution.add_metric([one.station], one.outlook.caution)
    yield caution
    for name, (meaning, read) in _FORECAST_GAUGES.items():
        gauge = GaugeMetricFamily(f"edgeagent_{name}", meaning, labels=["station"])
        for station, _, forecast, *_ in stations:
            if forecast and (value := read(forecast)) is not None:
                gauge.add_metric([station], value)
        yield gauge


class _Family(Collector):
    def __init__(self, family: Metric) -> None:
        self._family = family

    def collect(self) -> list[Metric]:
        return [self._family]


def render_metrics(source: Visible) -> list[bytes]:
    """One scrape. A figure that a station does not have yet is left out."""
    stations = list(source.latest())
    families = chain(_agent_metrics(source.vitals(), stations), _station_metrics(stations))
    # Family by family: all at once, a thousand stations take megabytes more.
    return [generate_latest(_Family(family)) for family in families]

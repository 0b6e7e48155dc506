"""How each firmware writes a measurement."""

import json
import math
import time
from collections.abc import Callable
from typing import Any, NamedTuple


class Message(NamedTuple):
    """One MQTT message, and when it is published."""

    time: float
    topic: str
    payload: bytes
    retain: bool = False


class Report(NamedTuple):
    """A measurement on its way out of a device."""

    sent: float
    """When it is published, in Unix seconds."""
    clock: float
    """When the device believes that it measured."""
    values: dict[str, float]
    dead_channel: bool = False
    cut_off: bool = False


class Firmware(NamedTuple):
    """How a firmware reports."""

    write: Callable[[str, Report, bool], list[Message]]
    """Takes the device's name, a report, and whether to switch on the option for zoned times."""
    interval: float
    """Its usual seconds between reports."""
    can_stamp: bool
    """Whether its messages can carry a zoned time, which the agent's replay clock needs."""


def date(seconds: float, layout: str = "%Y-%m-%dT%H:%M:%SZ") -> str:
    return time.strftime(layout, time.gmtime(seconds))


def _json(report: Report, topic: str, body: dict[str, Any]) -> list[Message]:
    return [Message(report.sent, topic, json.dumps(body, separators=(",", ":")).encode())]


def _renamed(report: Report, **keys: str) -> dict[str, float]:
    return {key: report.values[quantity] for quantity, key in keys.items() if quantity in report.values}


def _plain(name: str, report: Report, stamped: bool) -> list[Message]:
    return _json(report, f"sensors/{name}/air", {"time": date(report.clock), **report.values})


def _tasmota(name: str, report: Report, stamped: bool) -> list[Message]:
    body: dict[str, Any] = {"Time": date(report.clock + 3600, "%Y-%m-%dT%H:%M:%S")}  # the factory zone
    if stamped:
        body["Epoch"] = int(report.clock)
    blocks = {
        "BME280": _renamed(report, temperature="Temperature", humidity="Humidity", pressure="Pressure"),
        "SDS0X1": _renamed(report, pm25="PM2.5", pm10="PM10"),
    }
    body |= {driver: block for driver, block in blocks.items() if block}
    body |= {"ESP32": {"Temperature": 47.2}, "PressureUnit": "hPa", "TempUnit": "C"}
    return _json(report, f"tele/{name}/SENSOR", body)


def _esphome(name: str, report: Report, stamped: bool) -> list[Message]:
    sensors = _renamed(
        report,
        pm25="pm_2_5",
        pm10="pm_10_0",
        temperature="temperature",
        humidity="humidity",
        pressure="pressure",
    )
    return [
        Message(report.sent, f"{name}/sensor/{sensor}/state", f"{value:.1f}".encode(), retain=True)
        for sensor, value in sensors.items()
    ]


def _zigbee2mqtt(name: str, report: Report, stamped: bool) -> list[Message]:
    state = _renamed(report, humidity="humidity", pm25="pm25", temperature="temperature")
    body: dict[str, Any] = {
        key: round(value) if math.isfinite(value) else None for key, value in state.items()
    }
    if stamped:
        body["last_seen"] = date(report.clock, "%Y-%m-%dT%H:%M:%S.000Z")
    return _json(report, f"zigbee2mqtt/{name}", body | {"linkquality": 120, "voc_index": 100})


def _airgradient(name: str, report: Report, stamped: bool) -> list[Message]:
    measured = _renamed(report, pm25="pm02", pm10="pm10", temperature="atmp", humidity="rhum", co2="rco2")
    body: dict[str, Any] = {key: value for key, value in measured.items() if math.isfinite(value)}
    if "pm02" in body:
        body |= {"pm02Count": round(body["pm02"] / 2, 2), "pm02Compensated": round(body["pm02"] * 0.6, 2)}
    return _json(
        report, f"airgradient/readings/{name}", body | {"wifi": -58, "serialno": name, "model": "O-1PST"}
    )


def _purpleair(name: str, report: Report, stamped: bool) -> list[Message]:
    body: dict[str, Any] = {"DateTime": date(report.clock, "%Y/%m/%dT%H:%M:%Sz")}
    body |= _renamed(report, humidity="current_humidity", pressure="pressure")
    if "temperature" in report.values:
        body["current_temp_f"] = round(report.values["temperature"] * 1.8 + 32, 1)
    for key, value in _renamed(report, pm25="pm2_5_atm", pm10="pm10_0_atm").items():
        body |= {key: 0.0 if report.dead_channel else value, f"{key}_b": value}
    return _json(report, f"purpleair/{name}", body)


FIRMWARES = {
    "plain": Firmware(_plain, 60, can_stamp=True),
    "tasmota": Firmware(_tasmota, 300, can_stamp=True),
    "esphome": Firmware(_esphome, 60, can_stamp=False),
    "zigbee2mqtt": Firmware(_zigbee2mqtt, 90, can_stamp=True),
    "airgradient": Firmware(_airgradient, 60, can_stamp=False),
    "purpleair": Firmware(_purpleair, 120, can_stamp=True),
}

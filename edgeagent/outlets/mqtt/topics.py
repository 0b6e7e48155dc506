"""The agent's own topics. No other module spells one. With `+` for a station or an id, each is a filter."""

import hashlib

PREFIX = "edgeagent"


def forecast(prefix: str, station: str) -> str:
    return f"{prefix}/{station}/forecast"


def health(prefix: str, station: str) -> str:
    return f"{prefix}/{station}/health"


def alert(prefix: str, station: str) -> str:
    return f"{prefix}/{station}/alert"


def outlook(prefix: str, station: str) -> str:
    return f"{prefix}/{station}/outlook"


def ventilation(prefix: str, station: str) -> str:
    return f"{prefix}/{station}/ventilation"


def weather(prefix: str, station: str = "") -> str:
    """Where forecasts of the weather come in: for one station, or else for all."""
    return f"{prefix}/_weather/{station}".removesuffix("/")


def agent_status(prefix: str, agent: str) -> str:
    return f"{prefix}/_agent/{agent}/status"


def agent_of_status(prefix: str, topic: str) -> str | None:
    """The agent whose status topic this is, if it is one."""
    agent = topic.rpartition("/")[0].rpartition("/")[2]
    return agent if topic == agent_status(prefix, agent) else None


def agent_probe(prefix: str, visitor: str) -> str:
    """Where `doctor` tries its right to publish, and where a link marks the end of its backlog."""
    return f"{prefix}/_agent/{visitor}/probe"


def births(discovery_prefix: str) -> tuple[str, ...]:
    """Where Home Assistant may say that it has started. Its default does not follow the discovery prefix."""
    return "homeassistant/status", f"{discovery_prefix}/status"


def devices(discovery_prefix: str) -> str:
    """The root of Home Assistant's device-based discovery."""
    return f"{discovery_prefix}/device"


def device_id(prefix: str, station: str) -> str:
    # Agents under different prefixes may each have a "porch", and a prefix may hold any character.
    tag = "" if prefix == PREFIX else "-" + hashlib.sha256(prefix.encode()).hexdigest()[:8]
    return f"edgeagent{tag}_{station}"


def device_config(prefix: str, discovery_prefix: str, station: str) -> str:
    return f"{devices(discovery_prefix)}/{device_id(prefix, station)}/config"


def device_probe(discovery_prefix: str, visitor: str) -> str:
    return f"{devices(discovery_prefix)}/edgeagent-{visitor}/probe"


def retained(prefix: str, discovery_prefix: str | None, station: str) -> list[str]:
    """Every topic on which something of a station may be retained. Clearing them removes its device."""
    device = [] if discovery_prefix is None else [device_config(prefix, discovery_prefix, station)]
    return [*device, *(topic(prefix, station) for topic in (forecast, health, alert, outlook, ventilation))]

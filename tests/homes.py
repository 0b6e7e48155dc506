"""Forecasts made to order, and the devices that a Home Assistant would build from retained messages."""

import json
from pathlib import Path

import jinja2
import numpy as np
from msgspec.structs import replace

from edgeagent.advice.switches import Switches
from edgeagent.config.schema import Config, HomeAssistantConfig, StationConfig
from edgeagent.forecast import aqi
from edgeagent.forecast.bands import TOPS
from edgeagent.forecast.message import Forecast, Risk, Skill
from edgeagent.forecast.regional import Announcement
from edgeagent.forecast.ring import Ring
from edgeagent.outlets.home_assistant.discovery import Discovery
from edgeagent.outlets.mqtt.adviser import AdviceTopics
from edgeagent.station.sensed import Sensed
from tests.mosquitto import Client, wait_for

STATUS = "edgeagent/_agent/pi/status"
ORIGIN = 1772618400  # 2026-03-04T10:00:00Z


def forecast(
    station="porch",
    *,
    medians=range(10, 34),
    current=12.0,
    risk=0.1,
    hour=0,
    provisional=False,
    threshold=35.0,
    scale="us-epa",
    past=(),
    **present,
):
    """`current=None` makes the forecast of a stale station. `present` has its other quantities."""
    origin, medians = ORIGIN + 3600 * hour, np.array(medians, dtype=float)
    points = medians[:, None] * [0.8, 1, 1.25]
    highest = float(medians[:24].max(initial=0))
    chances = (
        [] if current is None else [1 / (1 + (top / (highest + 0.01)) ** 12) for top in TOPS[scale]["pm25"]]
    )
    return Forecast(
        station=station,
        issued=origin + 3602,
        origin=origin,
        provisional=provisional,
        status="stale" if current is None else "ok",
        current=current,
        present={} if current is None else present | {"pm25": current},
        points=points[:24],
        extended=points[24:],
        hourly_risk=(medians**12 / (medians**12 + threshold**12)).round(3),
        risk=Risk(threshold, risk, risk),
        assess=lambda: aqi.assess(
            scale, np.full(24, current, dtype=float), medians[:24], origin + 3600, chances
        ),
        measured=lambda: np.array(past, np.float32),
        live=provisional,
        skill=Skill(None, None, 0) if current is None else Skill(0.82, 0.79, 720),
        weights={"persistence": 1.0},
    )


def announcing(issued, hours, pm25=150):
    """The forecast, with smoke that a regional model announces for a range of its hours."""
    announced = np.where(np.isin(range(48), hours), pm25, 0).astype(np.float32)
    return replace(issued, announcement=Announcement(announced, "open-meteo"))


def ring(pm25):
    """A station's hourly PM2.5, up to the forecasts' origin."""
    last, values = ORIGIN // 3600, np.array([pm25], np.float32)
    return Ring(("pm25",), values, ~np.isnan(values[0]), last + 1 - len(pm25), last, 1000)


def config(outdoors=(), discovery=True, **settings):
    stations = {room: StationConfig(outdoor=outdoor) for room, outdoor in dict(outdoors).items()}
    settings = {"stations": stations, "home_assistant": HomeAssistantConfig(discovery=discovery)} | settings
    return Config(state_dir=Path(), **settings)


def home(agent_id="pi", memory=None, sensed=None, **settings):
    """`sensed` has a `Sensed` by station, and may be changed later."""
    own, switches, sensed = config(**settings), Switches(memory), {} if sensed is None else sensed
    device = Discovery(own, agent_id, switches).device
    return AdviceTopics(own, switches, device, lambda station: sensed.get(station, Sensed()))


def broker_after(assistant, *forecasts):
    retained = {STATUS: b"online"}
    for issued in forecasts:
        health = {"state": issued.status, "reason": None, "dropped": {}, "warnings": []}
        retained[f"edgeagent/{issued.station}/forecast"] = issued.encode()
        retained[f"edgeagent/{issued.station}/health"] = json.dumps(health).encode()
        retained.update(assistant.update(issued))
    return retained


def render(template, payload):
    if template is None:
        return payload.decode()
    return jinja2.Template(template, undefined=jinja2.StrictUndefined).render(value_json=json.loads(payload))


def states(retained):
    """Every announced entity's state, by entity id, given the payloads by topic."""
    found = {}
    for topic, payload in list(retained.items()):
        if not (topic.endswith("/config") and payload):
            continue
        device = json.loads(payload)
        for component in device["components"].values():
            if "unique_id" in component:
                found[component["default_entity_id"]] = _state(device | component, retained)
    return found


def _state(entity, retained):
    for source in entity["availability"]:
        payload = retained.get(source["topic"])
        if not payload or render(source.get("value_template"), payload) != "online":
            return "unavailable"
    payload = retained.get(entity["state_topic"])
    state = render(entity.get("value_template"), payload) if payload else "None"
    return "unknown" if state == "None" else state


def latest(client):
    """What a subscriber last saw on each topic that has not been cleared."""
    return {
        topic: payload for topic, payload in {m[0]: m[1] for m in list(client.messages)}.items() if payload
    }


def retained_on(broker, login=None):
    """What a Home Assistant that starts now would be given."""
    with Client(broker, "#", login=login) as client:
        client.publish("end", "of what was retained")
        wait_for(lambda: client.payloads("end"))
        return {topic: payload for topic, payload, retained in client.messages if retained}

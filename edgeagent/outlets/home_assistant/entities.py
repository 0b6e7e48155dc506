"""A station's Home Assistant entities. They read the agent's own topics, so they cost no further message."""

import json
from collections.abc import Iterable
from typing import Any, get_args

from edgeagent.advice.levels import Level
from edgeagent.advice.ventilation import Advice
from edgeagent.forecast.bands import BANDS, Scale
from edgeagent.ids import station_id
from edgeagent.station.series.health import CLOCK_BEHIND, DISAGREES, SMOKE, State

Entity = dict[str, Any]

# The micro sign, U+00B5: older releases refuse the Greek mu, and newer ones take both.
_PM25 = {"device_class": "pm25", "unit_of_measurement": "\u00b5g/m\u00b3", "suggested_display_precision": 0}
_PEAK = "(value_json.forecast | max(attribute='pm25')).{} if value_json.forecast else None"
_LONGEST_STATE = 255
"""Home Assistant shows a longer one as unknown."""


def _template(expression: str) -> str:
    return "{{ " + expression + " }}"


def available_if(topic: str, condition: str) -> dict[str, str]:
    return {"topic": topic, "value_template": _template(f"'online' if {condition} else 'offline'")}


def available_in_danger(health: str, *, in_doubt: bool) -> dict[str, str]:
    """Available with a working sensor, under a wrong clock, and while smoke holds the sensor at its limit.

    `in_doubt` adds a sensor at its limit without signs of smoke. That suits text, which can voice the doubt.
    """
    state = "!= 'stale'" if in_doubt else "== 'ok'"
    codes = f"value_json.warnings | selectattr('code', 'in', ['{SMOKE}', '{CLOCK_BEHIND}']) | list"
    return available_if(health, f"value_json.state {state} or {codes}")


def _sensor(name: str, expression: str, **options: Any) -> Entity:
    return {"platform": "sensor", "name": name, "value_template": _template(expression), **options}


def _attributes(topic: str, expression: str) -> dict[str, str]:
    return {"json_attributes_topic": topic, "json_attributes_template": _template(f"{expression} | tojson")}


def forecast_entities(topic: str, alert: str) -> dict[str, Entity]:
    """None has a `state_class`: Home Assistant keeps those for values of the present."""
    entities = {
        # Point 0 is the hour now running, so point h is the one in which h hours from now falls.
        f"pm25_{h}h": _sensor(
            f"PM2.5 in {h} h",
            f"value_json.forecast[{h}].pm25 if value_json.forecast | length > {h} else None",
            **_PM25,
        )
        for h in (1, 6, 12)
    }
    curve = _attributes(topic, "{'forecast': value_json.forecast}")
    entities["pm25_peak"] = _sensor("PM2.5 peak in 24 h", _PEAK.format("pm25"), **_PM25, **curve)
    entities["pm25_peak_time"] = _sensor("PM2.5 peak time", _PEAK.format("time"), device_class="timestamp")
    entities["aqi"] = _sensor(
        "Air quality index", "value_json.aqi.now", device_class="aqi", **_attributes(topic, "value_json.aqi")
    )
    for h in (6, 24):
        risk = f"value_json.risk.within_{h}"
        entities[f"risk_{h}h"] = _sensor(
            f"Risk of bad air in {h} h",
            f"(100 * {risk}) | round | int if {risk} is number else None",
            unit_of_measurement="%",
            icon="mdi:weather-hazy",
        )
    entities["bad_air_expected"] = {
        "platform": "binary_sensor",
        "name": "Bad air expected",
        "state_topic": alert,
        "icon": "mdi:smog",
    }
    entities["skill"] = _sensor(
        "Skill (error over persistence)",
        "value_json.skill.mae_ratio",
        suggested_display_precision=2,
        entity_category="diagnostic",
        icon="mdi:bullseye-arrow",
        **_attributes(topic, "value_json.skill"),
    )
    return entities


def health_entity(health: str, agent: dict[str, str]) -> Entity:
    """It says why the others are unavailable, so only the agent's absence may hide it."""
    return _sensor(
        "Sensor health",
        "value_json.state",
        state_topic=health,
        availability=[agent],
        device_class="enum",
        options=get_args(State),
        entity_category="diagnostic",
        icon="mdi:stethoscope",
        **_attributes(health, "{'reason': value_json.reason, 'warnings': value_json.warnings}"),
    )


def disagreement_entity(health: str) -> Entity:
    found = f"value_json.warnings | selectattr('code', 'eq', '{DISAGREES}') | list"
    return {
        "platform": "binary_sensor",
        "name": "Sensor disagrees",
        "state_topic": health,
        "value_template": _template(f"'ON' if {found} else 'OFF'"),
        "device_class": "problem",
        "entity_category": "diagnostic",
        **_attributes(health, f"{{'reason': {found} | join('. ', 'text') or None}}"),
    }


def ventilation_entities(topic: str, agent: dict[str, str]) -> dict[str, Entity]:
    return {
        "air_now": {
            "platform": "binary_sensor",
            "name": "Air the room now",
            "state_topic": topic,
            "value_template": _template("'ON' if value_json.air_now else 'OFF'"),
            "availability": [agent, available_if(topic, "value_json.air_now is not none")],
            "icon": "mdi:window-open-variant",
        },
        "cleanest_hours": _sensor(
            "Cleanest two hours",
            "value_json.cleanest.start if value_json.cleanest else None",
            state_topic=topic,
            availability=[agent, available_if(topic, "value_json.cleanest")],
            device_class="timestamp",
            **_attributes(topic, "(value_json.cleanest or {})"),
        ),
        "airing": _word(
            "Airing",
            "value_json.advice",
            Advice,
            state_topic=topic,
            availability=[agent],
            **_attributes(topic, "{'reason': value_json.reason}"),
        ),
    }


def protection_entities(topic: str, agent: dict[str, str]) -> dict[str, Entity]:
    """Both are unknown while there are too few hours of pollution outside to tell."""
    protection = "(value_json.protection or {})"
    share, weaker = f"{protection}.get('share')", f"{protection}.get('weaker')"
    common = {"state_topic": topic, "availability": [agent], **_attributes(topic, protection)}
    return {
        "indoor_share": _sensor(
            "Share of the PM2.5 outside",
            f"(100 * {share}) | round | int if {share} is number else None",
            unit_of_measurement="%",
            icon="mdi:shield-home-outline",
            **common,
        ),
        "less_protected": {
            "platform": "binary_sensor",
            "name": "Less protected than usual",
            "value_template": _template(f"None if {weaker} is none else 'ON' if {weaker} else 'OFF'"),
            "device_class": "problem",
            **common,
        },
    }


def caution_entity(topic: str) -> Entity:
    """The one signal to act on."""
    return _sensor("Caution", "value_json.get('caution')", state_topic=topic, icon="mdi:lungs")


def outlook_entities(topic: str) -> dict[str, Entity]:
    def time(name: str, part: str, key: str) -> Entity:
        expression = f"value_json.{part}.{key} if value_json.{part} else None"
        return _sensor(name, expression, state_topic=topic, device_class="timestamp")

    summary = f"value_json.summary | truncate({_LONGEST_STATE}, leeway=0)"
    return {
        "outlook": _word(
            "Outlook", "value_json.level", Level, state_topic=topic, json_attributes_topic=topic
        ),
        "summary": _sensor("Summary", summary, state_topic=topic),
        "episode_start": time("Bad air starts", "episode", "start"),
        "episode_end": time("Bad air ends", "episode", "end"),
        "best_hours": time("Best two hours", "best", "start"),
    }


def detail_entities(topic: str, scale: Scale) -> dict[str, Entity]:
    """The rest of the outlook. It is read with `get`: after an upgrade the broker holds one without it."""

    def claim(name: str, key: str, field: str, **options: Any) -> Entity:
        whole = f"(value_json.get('{key}') or {{}})"
        expression = f"{whole}.get('{field}')"
        return _sensor(name, expression, state_topic=topic, **options, **_attributes(topic, whole))

    return {
        "advice": _sensor("Advice", "value_json.get('advice')", state_topic=topic),
        "category": _sensor(
            "Category",
            "value_json.get('category')",
            state_topic=topic,
            device_class="enum",
            options=[band.name for band in BANDS[scale]],
            **_attributes(topic, "{'pollutant': value_json.get('pollutant')}"),
        ),
        "smoke_announced": {
            "platform": "binary_sensor",
            "name": "Smoke or haze announced",
            "state_topic": topic,
            "value_template": _template("'ON' if value_json.get('regional') else 'OFF'"),
            "icon": "mdi:smoke",
            **_attributes(topic, "(value_json.get('regional') or {})"),
        },
        "worse": claim("Worse air from", "worse", "start", device_class="timestamp"),
        "better": claim("Better air by", "better", "time", device_class="timestamp"),
        "best_daytime": claim("Best daytime hours", "best_daytime", "start", device_class="timestamp"),
        "peak_today": claim("PM2.5 peak today", "today", "peak", **_PM25),
        "peak_tomorrow": claim("PM2.5 peak tomorrow", "tomorrow", "peak", **_PM25),
    }


def window_entities(topic: str, names: Iterable[str]) -> dict[str, Entity]:
    entities = {}
    for name in names:
        window = f"value_json.windows.get({json.dumps(name, ensure_ascii=False)}, {{}})"
        entities[f"window_{station_id(name)}"] = _sensor(
            f"PM2.5 {name}", f"{window}.get('pm25')", state_topic=topic, **_PM25, **_attributes(topic, window)
        )
    return entities


def _word(name: str, expression: str, words: Any, **options: Any) -> Entity:
    """A sensor whose state is one of a Literal's words. Home Assistant has its own state for `unknown`."""
    known = [word for word in get_args(words) if word != "unknown"]
    expression += " | replace('unknown', 'None')"
    return _sensor(name, expression, device_class="enum", options=known, **options)

"""The shorter forms of the two large messages, for a broker with a small packet limit."""

import logging
from typing import Any

import msgspec

from edgeagent.config.schema import Config
from edgeagent.outlets.mqtt import topics

# Home Assistant's own. A key that is missing here just stays long.
_ABBREVIATIONS = {
    "availability": "avty",
    "availability_mode": "avty_mode",
    "components": "cmps",
    "default_entity_id": "def_ent_id",
    "device": "dev",
    "device_class": "dev_cla",
    "entity_category": "ent_cat",
    "icon": "ic",
    "json_attributes_template": "json_attr_tpl",
    "json_attributes_topic": "json_attr_t",
    "options": "ops",
    "origin": "o",
    "platform": "p",
    "state_topic": "stat_t",
    "suggested_display_precision": "sug_dsp_prc",
    "topic": "t",
    "unique_id": "uniq_id",
    "unit_of_measurement": "unit_of_meas",
    "value_template": "val_tpl",
}

_log = logging.getLogger(__name__)


class Shortener:
    """A forecast loses its second day. A device is abbreviated, and then loses its last entities."""

    def __init__(self, config: Config) -> None:
        self._devices = f"{topics.devices(config.home_assistant.prefix)}/"
        self._logged: set[str] = set()

    def __call__(self, topic: str, payload: bytes, room: int) -> bytes:
        """A form that fits in `room` bytes, or the payload as it is if there is none."""
        body = msgspec.json.decode(payload) if payload.startswith(b"{") else {}
        left_out: list[str] = []
        if topic.startswith(self._devices) and "components" in body:
            kind, body = "device", _abbreviated(body)
            while len(body["cmps"]) > 1 and len(msgspec.json.encode(body)) > room:
                left_out.insert(0, body["cmps"].popitem()[0])
        elif body.get("extended"):
            kind, body, left_out = "forecast", body | {"extended": []}, ["extended"]
        else:
            return payload
        short = msgspec.json.encode(body)
        if len(short) > room:
            return payload
        if left_out and kind not in self._logged:
            self._logged.add(kind)
            text = "%s is too large for the broker, so it and its like go without %s: raise max_packet_size"
            _log.warning(text, topic, ", ".join(left_out))
        return short


def _abbreviated(value: Any) -> Any:
    if isinstance(value, dict):
        return {_ABBREVIATIONS.get(key, key): _abbreviated(inner) for key, inner in value.items()}
    return [_abbreviated(inner) for inner in value] if isinstance(value, list) else value

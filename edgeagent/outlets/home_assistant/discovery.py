"""Each station as a Home Assistant device, by MQTT discovery. No I/O.

Unique ids leave out the agent's id: a station keeps its entities, and their history, when it moves to
another agent.
"""

import re
from collections.abc import Callable

import msgspec

from edgeagent import __version__
from edgeagent.advice.switches import Switches
from edgeagent.config.schema import Config
from edgeagent.outlets.home_assistant import entities
from edgeagent.outlets.mqtt import topics
from edgeagent.outlets.mqtt.adviser import Retained


class Discovery:
    def __init__(
        self,
        config: Config,
        agent_id: str,
        switches: Switches,
        shown_name: Callable[[str], str] = str,
        area: Callable[[str], str | None] = lambda _: None,
    ) -> None:
        """`switches` remember which windows and rooms there were at the last start."""
        self._config = config
        self._status_topic = topics.agent_status(config.prefix, agent_id)
        self._shown_name, self._area = shown_name, area
        self._former_windows = switches.replace_windows(list(config.windows))
        self._former_rooms = switches.rooms - config.links.outdoors.keys()

    def device(self, station: str, has_forecasts: bool) -> list[Retained]:
        """The message that announces a station, unless discovery is off. A room may have CO₂ alone."""
        prefix, home = self._config.prefix, self._config.home_assistant
        if not home.discovery:
            return []
        agent = {"topic": self._status_topic}
        sensor = entities.available_if(topics.health(prefix, station), "value_json.state == 'ok'")
        config = {
            "device": {
                "identifiers": [topics.device_id(prefix, station)],
                "name": f"{self._shown_name(station)} {'forecast' if has_forecasts else 'airing'}",
                "manufacturer": "edgeagent",
                "model": "PM2.5 forecast" if has_forecasts else "Airing advice",
                "sw_version": __version__,
                **({"suggested_area": area} if (area := self._area(station)) else {}),
            },
            "origin": {"name": "edgeagent", "sw_version": __version__},
            "state_topic": topics.forecast(prefix, station),
            "availability": [agent, sensor],
            "availability_mode": "all",
            "components": self._components(station, agent, has_forecasts),
        }
        return [(topics.device_config(prefix, home.prefix, station), msgspec.json.encode(config))]

    def _components(
        self, station: str, agent: dict[str, str], has_forecasts: bool
    ) -> dict[str, entities.Entity]:
        prefix, is_room = self._config.prefix, station in self._config.links.outdoors
        outlook, health = topics.outlook(prefix, station), topics.health(prefix, station)
        airing = entities.ventilation_entities(topics.ventilation(prefix, station), agent)
        protection = entities.protection_entities(topics.ventilation(prefix, station), agent)
        present = {"sensor_health": entities.health_entity(health, agent), **(airing if is_room else {})}
        if has_forecasts:
            present = {  # a broker with small packets loses the last ones
                **entities.forecast_entities(topics.forecast(prefix, station), topics.alert(prefix, station)),
                **present,
                "caution": entities.caution_entity(outlook),
                "disagrees": entities.disagreement_entity(health),
                **entities.outlook_entities(outlook),
                **entities.window_entities(outlook, self._config.windows),
                **(protection if is_room else {}),
                **entities.detail_entities(outlook, self._config.settings(station).aqi_scale),
            }
            # What a person must be told does not wait for the sensor to be well.
            for key in ("caution", "advice"):
                known = entities.available_if(outlook, "value_json.caution is not none")
                present[key]["availability"] = [agent, known]
            for key in ("bad_air_expected", "outlook", "summary"):
                when = entities.available_in_danger(health, in_doubt=key == "summary")
                present[key]["availability"] = [agent, when]
        for key, entity in present.items():
            entity["unique_id"] = f"{topics.device_id(prefix, station)}.{key}"
            entity["default_entity_id"] = f"{entity['platform']}.{_slug(f'{station}_{key}')}"
        gone = entities.window_entities(outlook, self._former_windows)
        if station in self._former_rooms and not is_room:
            gone |= airing | protection
        # An entity that is merely left out stays. One with nothing but its platform is removed.
        return present | {key: {"platform": entity["platform"]} for key, entity in gone.items()}


def is_birth(payload: bytes, *, retained: bool) -> bool:
    """Whether a message on the birth topic says that Home Assistant has just started."""
    return payload == b"online" and not retained


def _slug(id: str) -> str:
    return re.sub("[^a-z0-9]+", "_", id.lower()).strip("_")

"""Asks Home Assistant for its entities' states, again and again, on a thread of its own."""

import logging
import threading
import time
from collections.abc import Callable
from typing import NamedTuple

import msgspec

from edgeagent.bugs import Bugs
from edgeagent.sources.home_assistant.client import REPLY_SECONDS, Client
from edgeagent.sources.home_assistant.sensors import NO_VALUE, Device, Entity, Sensor, find_sensors
from edgeagent.sources.http import CallError

POLL_SECONDS = 10.0
MAX_PM25_ENTITIES = 1000

_SURVEY_SECONDS = 600.0
_REFUSED_SECONDS = 600.0
_DEVICES_AT_ONCE = 40  # Home Assistant renders at most 256 kB

# The REST API has no route for devices and areas, but a template can read them.
_TEMPLATE = """
{% set over_mqtt = integration_entities('mqtt') + integration_entities('tasmota') %}
[{% for entity in ENTITIES %}{% set device = device_id(entity) %}
{{ {
  'name': device and device_attr(device, 'name'),
  'name_by_user': device and device_attr(device, 'name_by_user'),
  'manufacturer': device and device_attr(device, 'manufacturer'),
  'area': area_name(entity),
  'identifiers': ((device and device_attr(device, 'identifiers')) or []) | list,
  'entities': device_entities(device) | list if device else [],
  'over_mqtt': entity in over_mqtt,
} | tojson }}{{ '' if loop.last else ',' }}
{% endfor %}]
"""

_log = logging.getLogger(__name__)


class Home(msgspec.Struct, frozen=True):
    """What is used of `/api/config`."""

    latitude: float | None = None
    longitude: float | None = None
    time_zone: str | None = None
    language: str | None = None


class States(NamedTuple):
    """The sensors, and their entities at one moment."""

    sensors: list[Sensor]
    entities: dict[str, Entity]


class Poller:
    """Only the latest of what it learns is kept, for the loop to read when it likes."""

    def __init__(self, client: Client, *, sensors: bool, wake: Callable[[], None] = lambda: None) -> None:
        """`wake` is called after each attempt."""
        self.home: Home | None = None
        self.snapshot: States | None = None
        self.failure: CallError | None = None
        """Why the latest attempt failed."""
        self._client, self._wants_sensors, self._wake = client, sensors, wake
        self._closed = threading.Event()
        self._devices: dict[str, Device] = {}
        self._sensors: list[Sensor] = []
        self._surveyed: tuple[object, float] = None, 0.0
        self._registry_failed = False

    def start(self) -> None:
        threading.Thread(target=self._run, name="home-assistant", daemon=True).start()

    def close(self) -> None:
        self._closed.set()

    def poll(self) -> None:
        """Ask once. Raises CallError."""
        try:
            self.home = self.home or self._client.ask("/api/config", Home)
        except CallError as error:
            if error.refused or not self._wants_sensors:
                raise
        if self._wants_sensors:
            listed = self._client.ask("/api/states", list[Entity], seconds=REPLY_SECONDS)
            entities = {one.entity_id: one for one in listed if one.entity_id.startswith("sensor.")}
            self._survey(entities)
            used = {id: entities[id] for sensor in self._sensors for id in sensor.fields}
            self.snapshot = States(self._sensors, used)

    def _run(self) -> None:
        pause, retry, bugs = 0.0, 1.0, Bugs()
        while (self._wants_sensors or not self.home) and not self._closed.wait(pause):
            try:
                self.poll()
                self.failure, pause, retry = None, POLL_SECONDS, 1.0
            except CallError as error:
                self.failure, pause = error, _REFUSED_SECONDS if error.refused else retry
                retry = min(2 * retry, POLL_SECONDS)
            except Exception as error:
                pause = POLL_SECONDS
                bugs.report(error, "reading Home Assistant")
            self._wake()

    def _survey(self, entities: dict[str, Entity]) -> None:
        """Find the sensors anew when the entities have changed, and now and then for renamed devices."""
        described = {id: entity.description() for id, entity in entities.items()}
        # While Home Assistant starts, an entity is unavailable until its integration is known.
        absent = {id for id, own in described.items() if own[0] == "pm25" and entities[id].state in NO_VALUE}
        seen, now = (described, absent), time.monotonic()
        if seen == self._surveyed[0] and now - self._surveyed[1] < _SURVEY_SECONDS:
            return
        pm25 = [id for id, entity in entities.items() if entity.may_be_pm25()]
        try:
            self._devices = self._read_devices(pm25[:MAX_PM25_ENTITIES])
        except CallError as error:
            if not self._registry_failed:
                text = "cannot read Home Assistant's devices and areas, so entities are grouped by name: %s"
                _log.info(text, error)
            self._registry_failed = True
        surplus = set(pm25[MAX_PM25_ENTITIES:])
        kept = {id: one for id, one in entities.items() if id not in surplus}
        self._sensors = find_sensors(kept, self._devices)
        self._surveyed = seen, now

    def _read_devices(self, entities: list[str]) -> dict[str, Device]:
        """Each entity's device. Raises CallError, also where the token is not an administrator's."""
        devices: dict[str, Device] = {}
        for start in range(0, len(entities), _DEVICES_AT_ONCE):
            some = entities[start : start + _DEVICES_AT_ONCE]
            template = _TEMPLATE.replace("ENTITIES", msgspec.json.encode(some).decode())
            rendered = self._client.ask("/api/template", list[Device], {"template": template})
            devices.update(zip(some, rendered, strict=False))
        return devices

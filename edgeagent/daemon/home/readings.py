"""From the states of Home Assistant's entities to their stations' readings.

Where a sensor is heard over MQTT too, MQTT feeds the station, and the entity only stands in for it.
"""

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from edgeagent.daemon.intake import Intake
from edgeagent.daemon.stations import Stations
from edgeagent.sources.home_assistant.labels import ENTITIES, FACT, Label
from edgeagent.sources.home_assistant.poller import States
from edgeagent.sources.home_assistant.sensors import NO_VALUE, Entity, Sensor
from edgeagent.sources.sensors.fields import reading
from edgeagent.store.writer import Writer

_REPEAT_SECONDS = 300.0
"""A state that stands is read again this often: clean air can stay at 0 for days."""
_MQTT_SILENCE_SECONDS = 600.0
_JUST_HEARD_SECONDS = 60.0
_TRIALS = 3


@dataclass(slots=True)
class _Followed:
    """What is remembered of one sensor between snapshots."""

    seen: dict[str, tuple[Any, Any]] = field(default_factory=dict)
    repeated: float = -math.inf
    votes: Counter[str] = field(default_factory=Counter)
    """How often each station had just heard the entity's new value. "" stands for none."""


class EntityReadings:
    """`now` is the wall clock, and `elapsed` the monotonic one."""

    def __init__(self, store: Writer, intake: Intake, stations: Stations) -> None:
        self._store, self._intake, self._roster = store, intake, stations.roster
        self._devices = stations.devices
        self._followed: dict[str, _Followed] = {}
        self.sensors: dict[str, Sensor] = {}
        """The sensor of each station that has one."""

    def take(self, snapshot: States, now: float, elapsed: float) -> None:
        labels = {one.name: Label(one.title, one.area, one.aliases) for one in snapshot.sensors}
        if news := self._devices.labels.update(labels, kept=set(self._devices.entities.values())):
            self._store.put_fact(FACT, news)
        for name in self._followed.keys() - labels.keys():
            self._release(name, now)
        for sensor in snapshot.sensors:
            if snapshot.entities[next(iter(sensor.fields))].state in NO_VALUE:
                self._release(sensor.name, now)
            else:
                self._read(sensor, snapshot.entities, now, elapsed)

    def release_all(self, now: float) -> None:
        """Home Assistant is gone, so its last states no longer stand."""
        for name in list(self._followed):
            self._release(name, now)

    def _release(self, name: str, now: float) -> None:
        if self._followed.pop(name, None):
            id, _ = self._devices.station_of(ENTITIES, name)
            if self.sensors.pop(id, None) and id in self._roster:
                self._roster[id].station.clock.offline(now, (ENTITIES, name))
                self._roster.touch(id, now)

    def _read(self, sensor: Sensor, entities: dict[str, Entity], now: float, elapsed: float) -> None:
        own = self._followed.setdefault(sensor.name, _Followed())
        before = own.seen
        own.seen = {id: (entities[id].state, entities[id].last_updated) for id in sensor.fields}
        # PM2.5 is not repeated with each change beside it, or a wild reading would confirm itself.
        news = [id for id in sensor.fields if own.seen[id] != before.get(id)]
        moved = bool(before) and next(iter(sensor.fields)) in news
        if elapsed - own.repeated >= _REPEAT_SECONDS:
            news, own.repeated = list(sensor.fields), elapsed
        found = [(sensor.fields[id], entities[id].state) for id in news if entities[id].state not in NO_VALUE]
        if not found:
            return
        [taken] = reading(found, sensor.name, ENTITIES, on_change=True)
        values = taken.values
        unsure = sensor.over_mqtt and not self._devices.known(ENTITIES, sensor.name)
        if unsure and not (
            moved and "pm25" in values and self._identify(sensor.name, values["pm25"], own, now)
        ):
            own.repeated = -math.inf
            return
        if id := self._intake.station_for(taken, now, elapsed):
            self.sensors[id] = sensor
            silence = self._mqtt_silence(id, now)
            if silence is None or (moved and silence > _MQTT_SILENCE_SECONDS):
                self._intake.add(id, taken, now, now)

    def _identify(self, name: str, pm25: float, own: _Followed, now: float) -> bool:
        """Tell by its values which station an MQTT entity of another name is, if any. True once decided."""
        alike = [
            id
            for id, served in self._roster.items()
            if id not in self._devices.entities
            and (silence := self._mqtt_silence(id, now)) is not None
            and silence < _JUST_HEARD_SECONDS
            and abs(served.station.timeline.state.last_values.get("pm25", -1) - pm25) < 0.06
        ]
        own.votes.update(alike or [""])
        id, votes = own.votes.most_common(1)[0]
        if id and votes >= _TRIALS:
            self._store.put_device(ENTITIES, name, self._devices.claim(ENTITIES, name, id))
        return votes >= _TRIALS

    def _mqtt_silence(self, id: str, now: float) -> float | None:
        """The seconds since a station's latest PM2.5, if that came over MQTT."""
        state = self._roster[id].station.timeline.state
        if state.device is None or state.device[0] == ENTITIES or state.monitor.heard is None:
            return None
        return now - state.monitor.heard

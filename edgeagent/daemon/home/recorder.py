"""A sensor's recent past, from Home Assistant's recorder."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any
from urllib.parse import urlencode

import msgspec

from edgeagent.forecast.settings import Settings
from edgeagent.readings import STEP_SECONDS, Reading, format_time
from edgeagent.sources.home_assistant.client import REPLY_SECONDS, Client
from edgeagent.sources.home_assistant.sensors import NO_VALUE, Sensor
from edgeagent.sources.sensors.fields import screen
from edgeagent.station.gauge import Gauge
from edgeagent.station.series.monitor import HOLD_SECONDS
from edgeagent.steps import SETTLING_STEPS, Step, step_of

USUAL_DAYS = 10
"""What the recorder keeps by default. Older days are read until one is empty."""
MOST_DAYS = 60

_DAY = 86_400


class _Change(msgspec.Struct, gc=False):
    state: Any = None
    last_changed: datetime | None = None
    entity_id: str | None = None
    """Only an entity's first change has it."""


_Changes = dict[float, Any]
"""One entity's states by their time."""


def read_history(client: Client, sensor: Sensor, now: float) -> list[Step]:
    """The settled steps before the hour now running. Raises CallError."""
    gauge = Gauge(sensor.name, Settings())
    for reading in _readings(client, sensor, step_of(now) * STEP_SECONDS):
        gauge.add(reading)
    gauge.finish()
    gauge.close_until(step_of(now) + SETTLING_STEPS, now)
    return gauge.take_steps()


def _readings(client: Client, sensor: Sensor, until: int) -> Iterator[Reading]:
    """One for each minute in which PM2.5 had a value, since the recorder holds only the changes."""
    changes: dict[str, _Changes] = {id: {} for id in sensor.fields}
    for days in range(1, MOST_DAYS + 1):
        # A day at a time, since a sensor that reports every second fills megabytes with one.
        if not _read_day(client, changes, until - days * _DAY) and days >= USUAL_DAYS:
            break
    minutes = range(until - days * _DAY, until, 60)
    fields = list(sensor.fields.values())
    for minute, *states in zip(minutes, *(_by_minute(own, minutes) for own in changes.values()), strict=True):
        if states[0] not in NO_VALUE:
            values, _ = screen(pair for pair in zip(fields, states, strict=True) if pair[1] not in NO_VALUE)
            yield Reading(sensor.name, minute, values, marks=fields[0].marks)


def _read_day(client: Client, changes: dict[str, _Changes], start: int) -> bool:
    """Add the last change of each minute, and say whether the day had any."""
    query = urlencode(
        {"filter_entity_id": ",".join(changes), "end_time": format_time(start + _DAY)}, safe=",:"
    )
    path = f"/api/history/period/{format_time(start)}?{query}&minimal_response&no_attributes"
    found = False
    for listed in client.ask(path, list[list[_Change]], seconds=REPLY_SECONDS):
        if listed and (own := changes.get(listed[0].entity_id or "")) is not None:
            times = sorted(
                ((change.last_changed.timestamp(), change.state) for change in listed if change.last_changed),
                key=lambda change: change[0],
            )
            # The state at the day's start comes as a change at that moment, however old it is.
            found |= any(start < time <= start + _DAY for time, _ in times)
            own.update({time // 60: (time, state) for time, state in times}.values())
    return found


def _by_minute(changes: _Changes, minutes: range) -> Iterator[Any]:
    """The state at the end of each minute. One stands until the next, as long as it would have done live."""
    waiting = sorted(changes.items(), reverse=True)
    since, state = 0.0, None
    for minute in minutes:
        while waiting and waiting[-1][0] < minute + 60:
            time, new = waiting.pop()
            if new != state or (time - minutes.start) % _DAY:  # the state at a day's start is no news
                since, state = time, new
        yield state if minute - since < HOLD_SECONDS else None

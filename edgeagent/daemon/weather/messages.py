"""From a delivery on a weather topic to the shelf."""

import math

import numpy as np

from edgeagent.config.schema import Config
from edgeagent.daemon.broker.inbox import Message
from edgeagent.daemon.devices import Devices
from edgeagent.daemon.weather.shelf import Shelf
from edgeagent.ids import station_id
from edgeagent.outlets.mqtt import topics
from edgeagent.readings import STEP_SECONDS, format_time
from edgeagent.sources.sensors.payload import UnreadableError
from edgeagent.sources.weather.issue import REACH, Issue, first_origin, merged
from edgeagent.sources.weather.message import read_message
from edgeagent.sources.weather.view import EVERY_STATION
from edgeagent.steps import step_of
from edgeagent.store.reader import Reader

_AHEAD_SECONDS = 86_400
_COPY_SECONDS = 1.0


class WeatherMessages:
    """As they come in a replay, where the time is that of the readings."""

    def __init__(self, config: Config, store: Reader, devices: Devices, shelf: Shelf) -> None:
        self._store, self._devices, self._shelf = store, devices, shelf
        self._root = topics.weather(config.prefix)
        self._last, self._last_at = 0, -math.inf

    def wanted(self, topic: str) -> bool:
        return f"{topic}/".startswith(f"{self._root}/")

    def receive(self, message: Message) -> None:
        name = message.topic[len(self._root) + 1 :]
        owner = self._devices.routes.get(station_id(name), station_id(name)) if name else EVERY_STATION
        if self._is_copy(message) or (
            name and (self._devices.ignored(owner) or not self._devices.serves(owner))
        ):
            return
        try:
            if message.refusal:
                raise UnreadableError(message.refusal, "It is past one of the [limits].")
            if message.payload:  # an empty one only clears what is retained
                self._take(owner, message)
        except UnreadableError as error:
            self._shelf.complain(error.cause, owner, f"the weather on {message.topic!r:.100}: {error}")

    def _take(self, owner: str, message: Message) -> None:
        """Keep what is of use. Raises UnreadableError for whatever was wrong, also if something was kept."""
        shelf, now = self._shelf, self._now(owner, message)
        issue, dated, flaws = read_message(message.payload, now)
        self._check_date(issue, message)
        if owner != EVERY_STATION and not shelf.serves(owner):
            shelf.hold(owner, issue)
        elif (not dated and self._is_known(owner, issue)) or not shelf.add(owner, [issue]):
            return
        if now and issue.end <= step_of(now):
            raise UnreadableError("late", f"It ended at {format_time(issue.end * STEP_SECONDS)}.")
        if now and self._missed_its_step(issue, now):
            raise UnreadableError("late", f"It came after readings later than {format_time(issue.issued)}.")
        if flaws:
            raise UnreadableError("partial", f"The rest is used, but this is incomplete: {', '.join(flaws)}.")

    def _check_date(self, issue: Issue, message: Message) -> None:
        """Raise UnreadableError for an issue that cannot have been made yet."""

    def _missed_its_step(self, issue: Issue, now: float) -> bool:
        return first_origin(issue.issued) < step_of(now)

    def _now(self, owner: str, message: Message) -> float | None:
        """The middle of the latest step that one of the owner's stations has reached."""
        steps = [step for station in self._shelf.stations_of(owner) if (step := station.timeline.open)]
        return (max(steps) + 0.5) * STEP_SECONDS if steps else None

    def _is_known(self, owner: str, issue: Issue) -> bool:
        """A retained message comes again with each connection, and is no newer for that."""
        for last in self._store.weather(owner, issue.issued - REACH * STEP_SECONDS, issue.issued)[-1:]:
            return np.array_equal(merged(last, issue).values, last.values, equal_nan=True)
        return False

    def _is_copy(self, message: Message) -> bool:
        """A broker may send one copy for each filter that matches."""
        last, last_at = self._last, self._last_at
        self._last, self._last_at = hash((message.topic, message.payload)), message.arrived
        return last == self._last and abs(message.arrived - last_at) < _COPY_SECONDS


class LiveWeatherMessages(WeatherMessages):
    """As they come on the live clock, where a revision makes use of one that is late."""

    def _check_date(self, issue: Issue, message: Message) -> None:
        if issue.issued > message.arrived + _AHEAD_SECONDS:
            raise UnreadableError("future", f"It is dated {format_time(issue.issued)}: check both clocks.")

    def _missed_its_step(self, issue: Issue, now: float) -> bool:
        return False

    def _now(self, owner: str, message: Message) -> float | None:
        return message.arrived

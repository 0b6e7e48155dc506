"""From a delivery to the station that it is for. Whatever reaches none is counted, by its cause."""

import logging
import math
import time
from collections import Counter, deque

from edgeagent.config.schema import Config
from edgeagent.daemon.admission import Admission, NoStationError
from edgeagent.daemon.broker.inbox import Message
from edgeagent.daemon.broker.subscriptions import Subscriptions
from edgeagent.daemon.devices import device_name
from edgeagent.daemon.stations import Stations
from edgeagent.daemon.timekeeping.timekeeper import Timekeeper
from edgeagent.daemon.weather.messages import WeatherMessages
from edgeagent.readings import Reading
from edgeagent.sources.sensors.decoder import EARLY_SECONDS
from edgeagent.sources.sensors.profile import Decoded
from edgeagent.station.clocks.clock import Waited

_REMINDER_SECONDS = 3600.0
_MAX_TOPICS = 10_000
_MAX_EARLY = 200
_STATUS = "homeassistant/status"

# The other causes are ordinary on a broker that a whole home shares.
_BROKEN = ("too_large", "too_deep", "malformed")
_ADVICE = {
    "too_large": "It is larger than limits.payload_bytes.",
    "overflow": "Messages arrive faster than they can be read: see limits.waiting_messages.",
    "station_limit": "There is no room for another station: raise limits.stations, or narrow the topics.",
    "broken_station": "Its station could not be restored: see the log of the start.",
    "unnamed": "Nothing names its station: add a [[mapping]] with a station.",
}

_log = logging.getLogger(__name__)


class Intake:
    """Reads messages in the order of their arrival."""

    def __init__(
        self,
        config: Config,
        stations: Stations,
        admission: Admission,
        timekeeper: Timekeeper,
        weather: WeatherMessages,
        dropped: Counter[str],
    ) -> None:
        self._stations, self._roster, self._admission = stations, stations.roster, admission
        self._timekeeper, self._weather = timekeeper, weather
        self._subscriptions = Subscriptions(config)
        self._decoder = config.decoder()
        self._topics: dict[str, str] = {}
        self._reminders: dict[str, float] = {}
        self.early: deque[tuple[float, Message]] = deque()
        """Topics' first values, each with the time until which it waits for its attributes."""
        self.messages = self.readings = 0
        self.dropped = dropped

    @property
    def holds_backlog(self) -> bool:
        return any(message.backlog for _, message in self.early)

    def idle_seconds(self) -> float:
        """The seconds until `take_early` has something to do."""
        return self.early[0][0] - time.monotonic() if self.early else math.inf

    def receive(self, message: Message, now: float, elapsed: float) -> bool:
        """True if the broker must keep it until a save. `now` is the wall clock, `elapsed` the monotonic."""
        topic = message.topic
        if self._weather.wanted(topic):
            self._weather.receive(message)
            return False
        if message.refusal != "overflow" and not self._subscriptions.wanted(message, elapsed):
            return False
        self.messages += 1
        if message.refusal:
            self.refuse(message.refusal, topic, now, elapsed)
            return False
        decoded = self._decoder.decode(topic, message.payload)
        behind = next((until for until, early in self.early if early.topic == topic), None)
        if (decoded.early or behind) and not message.retained and len(self.early) < _MAX_EARLY:
            self.early.append((behind or elapsed + EARLY_SECONDS, message))
            return False
        return self._deliver(message, decoded, now, elapsed)

    def receive_status(self, message: Message, now: float, elapsed: float) -> None:
        """Home Assistant's birth or last will, under whatever prefix, and whatever the filters."""
        self._release(message, self._decoder.decode(_STATUS, message.payload), now, elapsed)

    def take_early(self, now: float, elapsed: float, *, every: bool = False) -> None:
        """Read the messages that have waited long enough for their attributes."""
        while self.early and (every or self.early[0][0] <= elapsed):
            _, message = self.early.popleft()
            self._deliver(message, self._decoder.decode(message.topic, message.payload), now, elapsed)

    def _deliver(self, message: Message, decoded: Decoded, now: float, elapsed: float) -> bool:
        topic, is_late = message.topic, False
        arrived = min(message.arrived, now)  # the clock may have been set back since
        waited: Waited = "retained" if message.retained else "queued" if message.queued else None
        for reading in decoded.readings:
            mapped = decoded.firmware == "mapping" and not reading.network
            try:
                id = self._admission.station_for(reading, arrived, waited, mapped=mapped)
            except NoStationError as refusal:
                self.refuse(refusal.cause, topic, now, elapsed)
                if refusal.cause == "other_shard":
                    self._stations.neighbourhood.hear(reading, mapped, arrived, waited)
                continue
            is_late |= self.add(id, reading, now, arrived, waited)
            if topic not in self._topics and len(self._topics) < _MAX_TOPICS:
                self._topics[topic] = id
        if not decoded.readings:
            self.refuse(decoded.cause or "unknown", topic, now, elapsed, decoded.reason)
        self._release(message, decoded, now, elapsed)
        return is_late

    def _release(self, message: Message, decoded: Decoded, now: float, elapsed: float) -> None:
        """End the held values of the devices and gateways that the message says are gone."""
        if not (decoded.offline or decoded.offline_networks):
            return
        stations, arrived = self._stations, min(message.arrived, now)
        if message.arrived >= max((early.arrived for _, early in self.early), default=math.inf):
            self.take_early(now, elapsed, every=True)  # or they would outlive the word that ends them
        for network, name in decoded.offline:
            id, settled = stations.devices.station_of(network, name, mapped=not network)
            if settled and id in self._roster:
                self._roster[id].station.clock.offline(arrived, (network, name))
                self._roster.touch(id, now)
            elif settled:
                stations.neighbourhood.offline(id, arrived, (network, name))
        for id, served in self._roster.items() if decoded.offline_networks else ():
            if holder := served.station.timeline.holder_on(decoded.offline_networks):
                served.station.clock.offline(arrived, holder)
                self._roster.touch(id, now)

    def station_for(self, reading: Reading, now: float, elapsed: float) -> str | None:
        """The station, founded if need be, of a reading that came by another way than MQTT."""
        try:
            return self._admission.station_for(reading, now)
        except NoStationError as refusal:
            self.refuse(refusal.cause, device_name(reading.network, reading.station or ""), now, elapsed)
            return None

    def add(self, id: str, reading: Reading, now: float, arrived: float, waited: Waited = None) -> bool:
        """As `Timekeeper.add`."""
        self.readings += 1
        return self._timekeeper.add(id, reading, now, arrived, waited)

    def refuse(
        self, cause: str, topic: str, now: float, elapsed: float, reason: str | None = None, *, count: int = 1
    ) -> None:
        """Count a message that is dropped. Each cause that the owner can mend is logged once an hour."""
        self.dropped[cause] += count
        if cause in _BROKEN and (id := self._station_on(topic)) in self._roster:
            self._roster[id].station.clock.refuse(cause, now)
            self._roster.touch(id, now)
        if (cause in _BROKEN or cause in _ADVICE) and elapsed >= self._reminders.get(cause, 0):
            self._reminders[cause] = elapsed + _REMINDER_SECONDS
            text = "dropped a message on %.100r (%s, %d so far). %s"
            _log.warning(text, topic or "#", cause, self.dropped[cause], reason or _ADVICE[cause])

    def _station_on(self, topic: str) -> str:
        """The id of the station that a topic has fed, or that of a known device which it names."""
        if topic not in self._topics and (device := self._decoder.device(topic)):
            id, settled = self._stations.devices.station_of(*device)
            return id if settled else ""
        return self._topics.get(topic, "")

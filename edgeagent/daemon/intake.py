"""From a delivery to the station that it is for. Whatever reaches none is counted, by its cause."""

import logging
import math
from collections import Counter, deque

from msgspec.structs import replace

from edgeagent.config.matching import Standing
from edgeagent.config.schema import Config
from edgeagent.daemon.broker.inbox import Message
from edgeagent.daemon.broker.subscriptions import Subscriptions
from edgeagent.daemon.devices import device_name
from edgeagent.daemon.saving.saver import LATE_SECONDS
from edgeagent.daemon.stations import Stations
from edgeagent.daemon.weather.messages import WeatherMessages
from edgeagent.readings import Reading
from edgeagent.sources.sensors.decoder import EARLY_SECONDS
from edgeagent.sources.sensors.profile import Decoded
from edgeagent.station.clocks.clock import Waited
from edgeagent.station.series.timeline import OLDEST_SECONDS, own_time
from edgeagent.store.writer import Writer

_REMINDER_SECONDS = 3600.0
_STORED_SECONDS = 300.0
"""A reading this old was stored by its device, which may send newer ones straight after."""
_BATCH_GAP_SECONDS, _LONGEST_BATCH_SECONDS = 1.0, 4.0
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
        store: Writer,
        stations: Stations,
        weather: WeatherMessages,
        dropped: Counter[str],
    ) -> None:
        self._store, self._stations, self._weather = store, stations, weather
        self._live = config.clock == "live"
        self._subscriptions = Subscriptions(config)
        self._decoder = config.decoder()
        self._fed: dict[tuple[str, str | None, bool], str] = {}
        self._topics: dict[str, str] = {}
        self._reminders: dict[str, float] = {}
        self._batches: dict[str, tuple[float, float]] = {}
        """When a station's batch of stored readings began, and until when more of it may come."""
        self._early: deque[tuple[float, Message]] = deque()
        """Topics' first values, each with the time until which it waits for its attributes."""
        self.newcomers: list[str] = []
        """Stations founded since this list was last cleared."""
        self.was_late = False
        """The last message had a reading that was measured well before it came, as a bridge's backlog has."""
        self.messages = self.readings = 0
        self.dropped = dropped

    @property
    def holds_backlog(self) -> bool:
        return any(message.backlog for _, message in self._early)

    def receive(self, message: Message, now: float, elapsed: float) -> None:
        """`now` is the wall clock, and `elapsed` the monotonic one."""
        topic, self.was_late = message.topic, False
        if self._weather.wanted(topic):
            self._weather.receive(message)
            return
        if message.refusal != "overflow" and not self._subscriptions.wanted(message, elapsed):
            return
        self.messages += 1
        if message.refusal:
            self.refuse(message.refusal, topic, now, elapsed)
            return
        decoded = self._decoder.decode(topic, message.payload)
        behind = next((until for until, early in self._early if early.topic == topic), None)
        if (
            (decoded.early or behind)
            and self._live
            and not message.retained
            and len(self._early) < _MAX_EARLY
        ):
            self._early.append((behind or elapsed + EARLY_SECONDS, message))
            return
        self._deliver(message, decoded, now, elapsed)

    def receive_status(self, message: Message, now: float, elapsed: float) -> None:
        """Home Assistant's birth or last will, under whatever prefix, and whatever the filters."""
        self._release(message, self._decoder.decode(_STATUS, message.payload), now, elapsed)

    def take_early(self, now: float, elapsed: float, *, every: bool = False) -> None:
        """Read the messages that have waited long enough for their attributes."""
        while self._early and (every or self._early[0][0] <= elapsed):
            _, message = self._early.popleft()
            self._deliver(message, self._decoder.decode(message.topic, message.payload), now, elapsed)

    def _deliver(self, message: Message, decoded: Decoded, now: float, elapsed: float) -> None:
        topic, stations = message.topic, self._stations
        arrived = min(message.arrived, now)  # the clock may have been set back since
        waited: Waited = "retained" if message.retained else "queued" if message.queued else None
        for reading in decoded.readings:
            if reading.age and self._live and not waited:
                reading = replace(reading, time=arrived - reading.age)
            device = reading.network, reading.station, decoded.firmware == "mapping" and not reading.network
            known = self._fed.get(device) in stations.served
            if not known and (cause := self._assign(reading, device[2], waited, arrived)):
                self.refuse(cause, topic, now, elapsed)
                if cause == "other_shard":
                    stations.neighbourhood.hear(reading, device[2], arrived, waited)
                continue
            id = self._fed[device]
            age = arrived - (own_time(reading, arrived) or arrived) if self._live else 0
            self.was_late |= age > LATE_SECONDS
            if age > _STORED_SECONDS:
                self._extend_batch(id, elapsed)
            self.readings += 1
            stations.add(id, reading, now, arrived, waited)
            if topic not in self._topics and len(self._topics) < _MAX_TOPICS:
                self._topics[topic] = id
        if not decoded.readings:
            self.refuse(decoded.cause or "unknown", topic, now, elapsed, decoded.reason)
        self._release(message, decoded, now, elapsed)

    def _release(self, message: Message, decoded: Decoded, now: float, elapsed: float) -> None:
        """End the held values of the devices and gateways that the message says are gone."""
        if not (decoded.offline or decoded.offline_networks):
            return
        stations, arrived = self._stations, min(message.arrived, now)
        if message.arrived >= max((early.arrived for _, early in self._early), default=math.inf):
            self.take_early(now, elapsed, every=True)  # or they would outlive the word that ends them
        for network, name in decoded.offline:
            id, settled = stations.devices.station_of(network, name, mapped=not network)
            if settled and (station := stations.served.get(id)):
                station.clock.offline(arrived, (network, name))
                stations.changed(id, now)
            elif settled:
                stations.neighbourhood.offline(id, arrived, (network, name))
        for id, station in stations.served.items() if decoded.offline_networks else ():
            if holder := station.timeline.holder_on(decoded.offline_networks):
                station.clock.offline(arrived, holder)
                stations.changed(id, now)

    def station_for(self, reading: Reading, now: float, elapsed: float) -> str | None:
        """The station, founded if need be, of a reading that came by another way than MQTT."""
        device = reading.network, reading.station, False
        known = self._fed.get(device) in self._stations.served
        if not known and (cause := self._assign(reading, False, None, now)):
            self.refuse(cause, device_name(reading.network, reading.station or ""), now, elapsed)
            return None
        return self._fed[device]

    def awaits_batch(self, id: str, elapsed: float) -> bool:
        """Whether a forecast now would stand on the oldest readings of a batch that is still coming."""
        return id in self._batches and elapsed < self._batches[id][1]

    def refuse(self, cause: str, topic: str, now: float, elapsed: float, reason: str | None = None) -> None:
        """Count a message that is dropped. Each cause that the owner can mend is logged once an hour."""
        self.dropped[cause] += 1
        if cause in _BROKEN and (station := self._stations.served.get(self._station_on(topic))):
            station.clock.refuse(cause)
            self._stations.changed(station.id, now)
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

    def _assign(self, reading: Reading, mapped: bool, waited: Waited, now: float) -> str | None:
        """Find or found the station for a device not met yet in this run, or say why there is none."""
        network, name, stations, devices = (
            reading.network,
            reading.station,
            self._stations,
            self._stations.devices,
        )
        has_pm25 = "pm25" in reading.values or reading.bad_pm25 is not None
        if name is None:
            return "unnamed" if has_pm25 else "no_pm25"
        id, settled = devices.station_of(network, name, mapped=mapped)
        if id not in stations.served:
            devices.meet(id, name, Standing.HEARD if has_pm25 else Standing.NO_PM25)
            id, settled = devices.station_of(network, name, mapped=mapped)
        if devices.ignored(id):
            return "ignored"
        if not devices.serves(id, name):
            return "other_shard"
        if id in stations.broken:
            return "broken_station"
        if not has_pm25 and not (id in stations.served and (settled or devices.listed(network, name))):
            return "no_pm25"
        if id not in stations.served:
            if waited and not self._timely(reading, now):
                return waited  # what a sensor left behind, perhaps years ago, founds no station
            if not ((not settled and stations.inherit(id, name, now)) or stations.admit(id, name, now)):
                return "station_limit"
            _log.info("new station %s, from the device %.100r", id, device_name(network, name))
            self.newcomers.append(id)
        devices.meet(id, name, Standing.FED)
        if not settled:
            self._store.put_device(network, name, devices.claim(network, name))
        if len(self._fed) >= _MAX_TOPICS:
            self._fed.clear()
        self._fed[network, name, mapped] = id
        return None

    def _timely(self, reading: Reading, now: float) -> bool:
        if not self._live:
            return reading.time is not None
        return (time := own_time(reading, now)) is not None and now - time <= OLDEST_SECONDS

    def _extend_batch(self, id: str, elapsed: float) -> None:
        began, _ = self._batches.get(id, (-math.inf, 0))
        if elapsed - began > 2 * _LONGEST_BATCH_SECONDS:
            began = elapsed
        if len(self._batches) >= _MAX_TOPICS:
            self._batches.clear()
        self._batches[id] = began, min(elapsed + _BATCH_GAP_SECONDS, began + _LONGEST_BATCH_SECONDS)

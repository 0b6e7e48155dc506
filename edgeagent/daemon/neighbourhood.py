"""The network as this agent knows it: the stations that it serves, and the placed ones of other shards."""

import time

from edgeagent.config.schema import Config, parse_shard
from edgeagent.daemon.devices import Devices
from edgeagent.daemon.roster import Roster
from edgeagent.forecast.message import Forecast
from edgeagent.readings import Reading
from edgeagent.station.clocks.clock import Clock, Waited
from edgeagent.station.gauge import Gauge
from edgeagent.station.network.network import Network
from edgeagent.station.network.overheard import Heard, Peer
from edgeagent.station.series.state import read_state
from edgeagent.station.station import Station
from edgeagent.steps import step_of
from edgeagent.store.writer import Writer


class Neighbourhood:
    """A verdict on a station rests on those on its neighbours, so every shard follows the whole network."""

    def __init__(
        self, config: Config, store: Writer, roster: Roster, devices: Devices, clock: type[Clock]
    ) -> None:
        self._config, self._store, self._roster, self._devices = config, store, roster, devices
        self._network, self._clock = Network(config.links), clock
        self._room = config.limits.stations * (parse_shard(config.shard)[1] - 1)
        self._overheard: dict[str, Gauge] = {}
        self.unsaved: set[str] = set()
        """The stations, of any shard, whose part in the network has changed."""

    def load_overheard(self) -> None:
        for id in self._store.peers() if self._room else ():
            wanted = not (self._devices.serves(id) or self._devices.ignored(id))
            if wanted and self._devices.routes.get(id, id) == id:
                self._overhear(id)

    def join(self, station: Station) -> None:
        """Add a station that is served, or take the one that replaces it."""
        known = station.id in self._network.members
        self._network.join(station, None if known else self._store.peer(station.id).record)

    def leave(self, id: str) -> None:
        self._network.leave(id)
        self.unsaved.discard(id)

    def add(self, station: Station, reading: Reading, arrived: float, waited: Waited) -> list[Forecast]:
        """Give a reading to a station that is served."""
        forecasts = self._network.add(station, reading, arrived, waited)
        self._follow_verdicts()
        monitor, now = station.timeline.state.monitor, station.clock.present
        # A sensor that is at its limit says nothing of the air, but its neighbours may.
        if monitor.at_limit(now) and not monitor.bad_nearby:
            monitor.bad_nearby = self._network.bad_nearby(station.id, now)
        return forecasts

    def tick(self, station: Station, now: float) -> list[Forecast]:
        """Show the wall clock to a station that is served."""
        if station.timeline.open is not None:
            self._network.reach(station, step_of(now))
            self._follow_verdicts()
        return station.tick(now)

    def hear(self, reading: Reading, mapped: bool, arrived: float, waited: Waited) -> None:
        """Take a reading that is for another shard, if its station could be a neighbour or a reference."""
        network, name, devices = reading.network, reading.station or "", self._devices
        id, settled = devices.station_of(network, name, mapped=mapped)
        if "pm25" not in reading.values and not (id in self._overheard and devices.known(network, name)):
            return
        if id not in self._overheard:
            own = self._config.stations.get(id)
            is_reference = id in self._config.links.references.values()
            wanted = reading.place or (own and own.latitude is not None) or is_reference
            if not wanted or len(self._overheard) >= self._room:
                return
            self._overhear(id)
        if not settled:
            self._store.put_device(network, name, devices.claim(network, name))
        gauge = self._overheard[id]
        if gauge.clock.displaced(time.time()):
            gauge.clock.start(arrived)
        self._network.add(gauge, reading, arrived, waited)
        self._follow_verdicts()
        self.unsaved.add(id)

    def offline(self, id: str, now: float, device: tuple[str, str]) -> None:
        if gauge := self._overheard.get(id):
            gauge.clock.offline(now, device)
            self.unsaved.add(id)

    def put_unsaved(self) -> None:
        """They belong in one transaction with the stations' own changes."""
        while self.unsaved:
            id = self.unsaved.pop()
            heard = Heard.of(self._overheard[id]) if id in self._overheard else None
            self._store.put_peer(id, Peer(self._network.records.get(id), heard))

    def _overhear(self, id: str) -> None:
        stored = self._store.peer(id)
        heard = stored.heard or Heard(read_state(self._store.state(id)))  # this agent may have served it
        self._overheard[id] = heard.restore(id, self._config.settings(id), self._clock)
        self._network.join(self._overheard[id], stored.record)

    def _follow_verdicts(self) -> None:
        for verdict in self._network.take_verdicts():
            self.unsaved.add(verdict.station)
            if verdict.station in self._roster:
                self._roster.touch(verdict.station, time.time())

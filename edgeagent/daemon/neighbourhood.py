"""The network as this agent knows it: the stations that it serves, and the placed ones of other shards."""

import time
from collections.abc import Iterable, Mapping

from edgeagent.config.schema import Config, parse_shard
from edgeagent.daemon.devices import Devices
from edgeagent.daemon.publishing.publisher import Publisher
from edgeagent.daemon.saving.saver import Saver
from edgeagent.readings import Reading
from edgeagent.station.clocks.clock import Waited
from edgeagent.station.network.network import Network
from edgeagent.station.network.overheard import Heard, Overheard, Peer
from edgeagent.station.series.state import read_state
from edgeagent.station.station import Station
from edgeagent.store.writer import Writer


class Neighbourhood:
    """A verdict on a station rests on those on its neighbours, so every shard follows the whole network."""

    def __init__(
        self,
        config: Config,
        store: Writer,
        served: Mapping[str, Station],
        devices: Devices,
        saver: Saver,
        publisher: Publisher,
    ) -> None:
        self._config, self._store, self._served, self._devices = config, store, served, devices
        self._saver, self._publisher = saver, publisher
        self._network = Network(config.links)
        self._network.on_hour = self._note_hour
        self._references = config.links.references.values()
        self._room = config.limits.stations * (parse_shard(config.shard)[1] - 1)
        self._overheard: dict[str, Overheard] = {}
        self._changed: set[str] = set()
        saver.gather = self._put_changed

    def load_overheard(self) -> None:
        for id in self._store.peers() if self._room else ():
            wanted = not (self._devices.serves(id) or self._devices.ignored(id))
            if wanted and self._devices.routes.get(id, id) == id:
                self._overhear(id)

    def join(self, station: Station) -> None:
        """Add a station that is served, or take the one that replaces it."""
        known = station.id in self._network.members
        self._network.join(station, None if known else self._store.peer(station.id).record)

    def look_for_smoke(self, id: str) -> None:
        """A sensor that is at its limit says nothing of the air, but its neighbours may."""
        station = self._served[id]
        monitor, now = station.timeline.state.monitor, station.clock.present
        if monitor.at_limit(now) and not monitor.bad_nearby:
            monitor.bad_nearby = self._network.bad_nearby(id, now)

    def forget(self, id: str) -> None:
        self._network.leave(id)
        self._changed.discard(id)

    def hear(self, reading: Reading, mapped: bool, arrived: float, waited: Waited) -> None:
        """Take a reading that is for another shard, if its station could be a neighbour or a reference."""
        network, name, devices = reading.network, reading.station or "", self._devices
        id, settled = devices.station_of(network, name, mapped=mapped)
        if "pm25" not in reading.values and not (id in self._overheard and devices.known(network, name)):
            return
        if id not in self._overheard:
            own = self._config.stations.get(id)
            wanted = reading.place or (own and own.latitude is not None) or id in self._references
            if not wanted or len(self._overheard) >= self._room:
                return
            self._overhear(id)
        if not settled:
            self._store.put_device(network, name, devices.claim(network, name))
        if self._overheard[id].clock.displaced(time.time()):
            self._overheard[id].clock.start(arrived)
        self._overheard[id].clock.add(reading, arrived, waited)
        self._note([id])

    def offline(self, id: str, now: float, device: tuple[str, str]) -> None:
        if station := self._overheard.get(id):
            station.clock.offline(now, device)
            self._note([id])

    def _overhear(self, id: str) -> None:
        stored = self._store.peer(id)
        heard = stored.heard or Heard(read_state(self._store.state(id)))  # this agent may have served it
        self._overheard[id] = Overheard(id, self._config.settings(id), self._config.clock, heard)
        self._network.join(self._overheard[id], stored.record)

    def _note_hour(self, index: int, ids: Iterable[str]) -> None:
        self._note(ids)
        for id in self._served.keys() & ids:
            self._saver.note(id, time.time())
            self._publisher.doubt(id)

    def _note(self, ids: Iterable[str]) -> None:
        self._changed.update(ids)
        if self._changed:
            self._saver.note_other()

    def _put_changed(self) -> None:
        while self._changed:
            id = self._changed.pop()
            heard = self._overheard[id].heard() if id in self._overheard else None
            self._store.put_peer(id, Peer(self._network.records.get(id), heard))

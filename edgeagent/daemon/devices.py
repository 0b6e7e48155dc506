"""Which station a device feeds, and whether this agent serves it."""

import logging
from collections.abc import Iterable

from msgspec.structs import replace

from edgeagent.config.matching import Matcher, Standing, hiding_marks
from edgeagent.config.schema import Config, parse_shard
from edgeagent.forecast.settings import Settings
from edgeagent.ids import free_id, likely_name, loose_name, shard_of, shown_name, station_id
from edgeagent.sources.home_assistant.labels import ENTITIES, Labels

_log = logging.getLogger(__name__)


def device_name(network: str, name: str) -> str:
    """How the log and the config tell namesakes apart."""
    return f"{name}@{network or 'plain'}"


class Devices:
    """A device is a name on a network. The first to send PM2.5 under a name claims that name's id for good.

    The config then routes ids to stations, so a change of config never changes what a device is called.
    A Home Assistant entity and an MQTT device that are one sensor share one id.
    """

    def __init__(
        self,
        config: Config,
        claims: dict[tuple[str, str], str],
        labels: str | None = None,
        stored: Iterable[str] = (),
    ) -> None:
        """`claims` holds the ids given so far, by network and name. It matches the config to them."""
        self._config, self._claims = config, claims
        self._names: dict[str, str] = {}
        for (_, name), id in claims.items():
            if id not in self._names or station_id(name) == id:
                self._names[id] = name
        self._shard, self._shards = parse_shard(config.shard)
        self._outdoors = dict(config.links.outdoors)
        """As they are written, which every shard sees alike."""
        self._hidden = hiding_marks(config.stations)
        self._matcher = Matcher(config)
        self.routes = self._matcher.routes
        for id in stored:
            self._matcher.add(id, self._names.get(id) or likely_name(id), Standing.IMPORTED)
        for id, name in self._names.items():
            self._matcher.add(id, name, Standing.FED)
        self.labels = Labels(labels)
        self.entities = {self.routes.get(id, id): name for (on, name), id in claims.items() if on == ENTITIES}
        """The Home Assistant sensor of each station that has one."""

    def meet(self, id: str, name: str, standing: Standing) -> None:
        """A device or a file has named this station. The config may mean it by another spelling."""
        self._matcher.add(id, name, standing)

    def settings(self, station: str, name: str | None = None) -> Settings:
        """A mark of privacy also holds for each namesake without a table, since it may mean that one."""
        settings = self._config.settings(station)
        marks = self._hidden.get(loose_name(name or self._names.get(station) or likely_name(station)))
        return replace(settings, place=marks) if marks and station not in self._config.stations else settings

    def station_of(self, network: str, name: str, *, mapped: bool = False) -> tuple[str, bool]:
        """The station that a device feeds or would found, and whether that is settled without a claim.

        `mapped` says that a mapping gave the name, which is then the owner's word for a station.
        """
        for qualifier in (network, network.partition(":")[0]) if self.routes else ():
            if station := self.routes.get(station_id(device_name(qualifier, name))):
                return station, True
        id = station_id(name) if mapped else self._claims.get((network, name))
        own = id or self._twin(network, name) or free_id(name, network, self._names)
        return self.routes.get(own, own), id is not None

    def listed(self, network: str, name: str) -> bool:
        """Whether the config names an unclaimed device, which may then claim its id without PM2.5."""
        return free_id(name, network, self._names) in self.routes

    def known(self, network: str, name: str) -> bool:
        """Whether a claim, the config or a twin says which station a device feeds."""
        _, settled = self.station_of(network, name)
        return settled or self.listed(network, name) or bool(self._twin(network, name))

    def claim(self, network: str, name: str, twin: str | None = None) -> str:
        """Give a device its id, which is `twin` if it is known to be that station's sensor."""
        if twin := twin or self._twin(network, name):
            text = "the device %.100r is station %s, which both MQTT and Home Assistant's API give"
            _log.info(text, device_name(network, name), twin)
        id = self._claims[network, name] = twin or free_id(name, network, self._names)
        self.meet(id, self._names.setdefault(id, name), Standing.FED)
        if network == ENTITIES:
            self.entities[self.routes.get(id, id)] = name
        return id

    def release(self, id: str) -> None:
        """Free the id of a station that is gone."""
        self.entities.pop(id, None)
        self._matcher.forget(id)
        if self._names.pop(id, None) is not None:
            self._claims = {device: own for device, own in self._claims.items() if own != id}

    def shown_name(self, station: str) -> str:
        title = None if station in self.routes.values() else self.labels.title(self.entities.get(station, ""))
        return self._config.name(station) or title or shown_name(station, self._names.get(station, ""))

    def area(self, station: str) -> str | None:
        return self.labels.area(self.entities.get(station, ""))

    def heard(self) -> set[str]:
        """The stations that a device with a claim feeds."""
        return {self.routes.get(id, id) for id in self._names}

    def ignored(self, station: str) -> bool:
        return station in self._config.stations and self._config.stations[station].ignore

    def serves(self, station: str, name: str | None = None) -> bool:
        """Whether a station falls to this shard. `name` is that of its device, if that has no claim yet.

        Namesakes go to one shard, which alone can tell them apart. So does a room with its outdoor station.
        """
        if self._shards == 1:
            return True
        if station not in self.routes.values():
            base = station_id(self._names.get(station) or name or station)
            station = self.routes.get(base, base)
        while station in self._outdoors:  # the config has refused a circle
            station = self._outdoors[station]
        return shard_of(station, self._shards) == self._shard

    def _twin(self, network: str, name: str) -> str | None:
        """The id of the same sensor, as claimed the other way: over MQTT, or through Home Assistant's API."""
        if network == ENTITIES:
            others = [
                one for one in self._claims if one[0] != ENTITIES and name in self.labels.called(one[1])
            ]
        else:
            others = [(ENTITIES, sensor) for sensor in self.labels.called(name)]
        ids = filter(None, map(self._claims.get, others))
        return next((id for id in ids if list(self._claims.values()).count(id) == 1), None)

"""Finds the station that a device feeds, and founds one if there is room."""

import logging

from edgeagent.config.matching import Standing
from edgeagent.config.schema import Config
from edgeagent.daemon import joining
from edgeagent.daemon.devices import device_name
from edgeagent.daemon.stations import PROOF_MESSAGES, Stations
from edgeagent.readings import Reading
from edgeagent.station.clocks.clock import Waited
from edgeagent.store.writer import Writer

_MAX_REMEMBERED = 10_000
_MAX_HINTS = 100
_HINT = (
    "the device %.100r sends CO₂, but no PM2.5 so far. For advice on airing its room, "
    'put [stations.%s] in the config, with outdoor = "the station outside"'
)

_log = logging.getLogger(__name__)


class NoStationError(Exception):
    def __init__(self, cause: str) -> None:
        self.cause = cause
        """Under which the reading is counted as dropped."""


class Admission:
    def __init__(self, config: Config, store: Writer, stations: Stations) -> None:
        self._config, self._store, self._stations = config, store, stations
        self._roster, self._devices = stations.roster, stations.devices
        self._fed: dict[tuple[str, str | None, bool, bool], str] = {}
        """The station of each device that this run has met, with PM2.5 and without."""
        self._applicants: dict[str, int] = {}
        """How often each station for which there was no room has been heard."""
        self._hinted: set[str] = set()
        """The CO₂ sensors of which the log has said how to get advice."""

    def station_for(
        self, reading: Reading, now: float, waited: Waited = None, *, mapped: bool = False
    ) -> str:
        """`mapped` says that a mapping gave the reading its station's name. Raises NoStationError."""
        device = reading.network, reading.station, mapped, "pm25" in reading.values
        id = self._fed.get(device)
        if id is None or id not in self._roster:
            if len(self._fed) >= _MAX_REMEMBERED:
                self._fed.clear()
            id = self._fed[device] = self._assign(reading, mapped, waited, now)
        return id

    def _assign(self, reading: Reading, mapped: bool, waited: Waited, now: float) -> str:
        network, name, devices = reading.network, reading.station, self._devices
        has_pm25 = "pm25" in reading.values or reading.bad_pm25 is not None
        if name is None:
            raise NoStationError("unnamed" if has_pm25 else "no_pm25")
        id, settled = devices.station_of(network, name, mapped=mapped)
        if id not in self._roster:
            devices.meet(id, name, Standing.HEARD if has_pm25 else Standing.NO_PM25)
            id, settled = devices.station_of(network, name, mapped=mapped)
        if devices.ignored(id):
            raise NoStationError("ignored")
        if not devices.serves(id, name):
            raise NoStationError("other_shard")
        if id in self._stations.broken:
            raise NoStationError("broken_station")
        belongs = id in self._roster and (settled or devices.listed(network, name))
        is_room = "co2" in reading.values and id in self._config.links.outdoors
        if not (has_pm25 or belongs or is_room):
            if "co2" in reading.values:
                self._hint(id, device_name(network, name))
            raise NoStationError("no_pm25")
        if id not in self._roster:
            # What a sensor left behind, perhaps years ago, founds no station.
            if waited and not self._stations.kind.clock_type.can_date(reading, now):
                raise NoStationError(waited)
            self._found(id, name, now, may_inherit=not settled)
            _log.info("new station %s, from the device %.100r", id, device_name(network, name))
        if not (has_pm25 or settled or devices.listed(network, name)):
            devices.meet(id, name, Standing.IMPORTED)
            return id  # it claims no id, which stays free for a PM2.5 sensor of the same name
        devices.meet(id, name, Standing.FED)
        if not settled:
            self._store.put_device(network, name, devices.claim(network, name))
        return id

    def _hint(self, id: str, device: str) -> None:
        if id not in self._hinted and len(self._hinted) < _MAX_HINTS:
            self._hinted.add(id)
            _log.info(_HINT, device, id)

    def _found(self, id: str, name: str, now: float, *, may_inherit: bool) -> None:
        """A history that was imported under another spelling of the device's name becomes its own."""
        if may_inherit and (
            old := joining.imported_namesake(name, self._roster, self._config, self._devices)
        ):
            self._stations.inherit(id, name, old, now)
        else:
            heard = self._make_room(id)
            self._stations.found(id, name, now).heard = heard

    def _make_room(self, id: str) -> int:
        """At the limit, a station replaces only one heard less than itself. Returns its own count."""
        if len(self._roster) < self._config.limits.stations or id in self._config.stations:
            return 0
        heard = self._applicants.pop(id, 0)
        stray = self._newest_stray(at_most=min(heard, PROOF_MESSAGES - 1)) if heard else None
        if stray is None:
            self._applicants[id] = heard + 1
            if len(self._applicants) > _MAX_REMEMBERED:
                self._applicants = dict(list(self._applicants.items())[_MAX_REMEMBERED // 2 :])
            raise NoStationError("station_limit")
        _log.info("station %s was a stray, and makes room for another", stray)
        self._stations.remove(stray)
        return heard

    def _newest_stray(self, at_most: int) -> str | None:
        """A station without a history that was heard no more often than this."""
        for served in reversed(self._roster.everyone()):
            id = served.station.id
            unproven = served.heard <= at_most and id not in self._config.stations
            if unproven and self._store.count_steps(id, PROOF_MESSAGES) < PROOF_MESSAGES:
                return id
        return None

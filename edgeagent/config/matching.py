"""Which station a name in the config means: the exact match, or else the only one spelled alike.

So the row `Home 7` is about the device `home_7`, which keeps its id and its topics.
"""

from collections.abc import Callable, Container, Iterable, Mapping
from enum import IntEnum

from msgspec.structs import replace

from edgeagent.config.schema import Config, Listed, StationConfig
from edgeagent.ids import loose_name, station_id
from edgeagent.places import Place


class Standing(IntEnum):
    """If several stations are spelled alike, a name can mean only those with the highest standing."""

    NO_PM25 = 0
    """A device that can add to a station, but is none."""
    IMPORTED = 1
    """A station that no device has claimed: a file's, or a room's with CO₂ alone."""
    HEARD = 2
    """A device that has no station here, or none yet."""
    FED = 3
    """A station that a device sends PM2.5 to."""


def heading(id: str, own: StationConfig) -> str:
    """A table's or a row's name, as the owner wrote it."""
    return own.heading if isinstance(own, Listed) else id


def devices_of(own: StationConfig) -> Iterable[str]:
    return filter(None, (own.formerly, *own.devices))


def names_of(id: str, own: StationConfig) -> tuple[str, ...]:
    return heading(id, own), *devices_of(own)


def hiding_marks(tables: Mapping[str, StationConfig]) -> dict[str, Place]:
    """What hides a station, by the loose form of each name of a hidden station."""
    return {
        loose_name(name): Place(None, place.indoor or None, False if place.public is False else None)
        for id, own in tables.items()
        if (place := own.place()).hidden
        for name in names_of(id, own)
    }


def hide_fed(tables: dict[str, StationConfig], others: Mapping[str, StationConfig]) -> None:
    """Hide each station whose device or former name is marked as hidden in `others`."""
    hidden = hiding_marks(others)
    for id, own in tables.items():
        names = {loose_name(name) for full in devices_of(own) for name in (full, full.partition("@")[0])}
        for marks in filter(None, map(hidden.get, names - {loose_name(heading(id, own))})):
            public = own.public if marks.public is None else marks.public
            tables[id] = own = replace(own, indoor=marks.indoor or own.indoor, public=public)


def unmatched_marks(config: Config, known: Container[str]) -> list[str]:
    """The names that are marked as indoors or private, and mean none of these stations."""
    marked = ((id, own) for id, own in config.stations.items() if own.place().hidden)
    return [heading(id, own) for id, own in marked if id not in known and not own.ignore]


class Matcher:
    """Updates a config's `stations` and `links` in place, so that they use the ids of the known stations.

    It always starts from the tables as they were written, so the order of arrival does not matter.
    """

    def __init__(self, config: Config) -> None:
        self._config, self._written = config, dict(config.stations)
        self._placed = {id: {id} for id in self._written}
        """The stations that each table is about."""
        self._mentions: dict[str, list[str]] = {}
        """The tables that have a name, by its loose form."""
        self._spelled: dict[str, str] = {}
        """That form, by the id of each name."""
        for id, own in self._written.items():
            for name in filter(None, (*names_of(id, own), own.outdoor, own.reference)):
                self._mentions.setdefault(loose_name(name), []).append(id)
                self._spelled[station_id(name)] = loose_name(name)
        self._known: dict[str, dict[str, Standing]] = {loose: {} for loose in self._mentions}
        self.routes = {station_id(name): id for id, own in self._written.items() for name in devices_of(own)}
        """The station that each listed device feeds."""
        self._taken = {*self._written, *self.routes}

    def add(self, id: str, name: str, standing: Standing) -> None:
        """Of the devices without a station, only the latest of each name is remembered."""
        loose = self._spelled.get(id) or loose_name(name)
        known = self._known.get(loose)
        if known is None or known.get(id, -1) >= standing:
            return
        if standing in (Standing.NO_PM25, Standing.HEARD):
            known = {other: its for other, its in known.items() if its != standing}
        self._known[loose] = known | {id: standing}
        self._match(self._mentions[loose])

    def forget(self, id: str) -> None:
        for loose, known in self._known.items():
            if known.pop(id, None) is not None:
                self._match(self._mentions[loose])

    def _match(self, tables: list[str]) -> None:
        stations, links = self._config.stations, self._config.links
        for about in {about for id in tables for about in self._placed[id]}:
            old = stations.pop(about)
            links.outdoors.pop(about, None)
            links.references.pop(about, None)
            for name in devices_of(old):
                self.routes.pop(station_id(name), None)
        routed = {id: self._route(id) for id in tables}
        for id, own in routed.items():
            self._placed[id] = {id} if any(devices_of(own)) else self._subjects(id, heading(id, own))
            for about in self._placed[id]:
                outdoor, reference = (self._link(name, about) for name in (own.outdoor, own.reference))
                stations[about] = replace(own, outdoor=outdoor, reference=reference)
                if outdoor:
                    links.outdoors[about] = outdoor
                if reference:
                    links.references[about] = reference

    def _subjects(self, id: str, name: str) -> set[str]:
        """The stations that a table applies to. An imported station shares it with its live namesake."""
        known = self._known[loose_name(name)]
        if known.get(id) == Standing.IMPORTED:
            return {id, self._meant(name, self._lacks_table, Standing.HEARD)}
        meant = self._meant(name, self._lacks_table)
        if meant not in known and self._written[id].outdoor:  # a room may have only a CO₂ sensor
            meant = self._meant(name, self._lacks_table, Standing.NO_PM25)
        return {meant}

    def _route(self, id: str) -> StationConfig:
        """A table with the ids of its devices, which now feed it."""

        def device(name: str) -> str:
            meant = self._meant(name, lambda other: other not in self._taken, Standing.NO_PM25)
            self.routes[meant] = id
            return name if meant == station_id(name) else meant

        own = self._written[id]
        formerly = own.formerly and device(own.formerly)
        return replace(own, formerly=formerly, devices=tuple(map(device, own.devices)))

    def _lacks_table(self, id: str) -> bool:
        return not (id in self._taken or id in self.routes or id in self._config.stations)

    def _link(self, name: str | None, of: str) -> str | None:
        """The station that a name in the `outdoor` or `reference` of a station means. Never that station."""
        if not name or station_id(name) == of:
            return None
        if any(devices_of(self._written.get(station_id(name), StationConfig()))):
            return station_id(name)
        return self._meant(name, lambda other: other != of and other not in self.routes)

    def _meant(self, name: str, is_free: Callable[[str], bool], least: Standing = Standing.IMPORTED) -> str:
        """The name's own id, unless that is unknown and one free namesake has the highest standing."""
        known = {id: its for id, its in self._known[loose_name(name)].items() if its >= least}
        free = {id: its for id, its in known.items() if is_free(id)}
        best = [id for id, its in free.items() if its == max(free.values())]
        return best[0] if len(best) == 1 and station_id(name) not in known else station_id(name)

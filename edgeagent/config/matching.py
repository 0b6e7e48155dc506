"""Which station a name in the config means: the one spelled just so, or else the only one spelled alike.

So the row `Home 7` is about the device `home_7`, which keeps its id and its topics.
"""

from collections.abc import Container, Iterable, Mapping

from msgspec.structs import replace

from edgeagent.config.schema import Config, Listed, StationConfig
from edgeagent.ids import loose_name, station_id


def heading(id: str, own: StationConfig) -> str:
    """A table's or a row's name, as the owner wrote it."""
    return own.heading if isinstance(own, Listed) else id


def devices_of(own: StationConfig) -> Iterable[str]:
    return filter(None, (own.formerly, *own.devices))


def spelled_names(config: Config) -> set[str]:
    """Every name of a station or a device that the config has."""
    tables = config.stations.items()
    names = ((heading(id, own), own.outdoor, own.reference, *devices_of(own)) for id, own in tables)
    return {name for some in names for name in some if name}


def match_names(config: Config, known: Mapping[str, str], fed: Container[str]) -> None:
    """Change the config, in place, to speak of these stations and devices, which are names by id.

    Those that are `fed` have a device, and come before those that were only imported.
    """
    tables, alike = config.stations, dict[str, list[str]]()
    for id, name in known.items():
        alike.setdefault(loose_name(name), []).append(id)

    def meant(name: str, candidates: Iterable[str]) -> str:
        ids = list(candidates)
        ids = [id for id in ids if id in fed] or ids
        return ids[0] if len(ids) == 1 and station_id(name) not in ids else station_id(name)

    taken = {*tables, *_listed(tables)}

    def device(name: str) -> str:
        id = meant(name, (id for id in alike.get(loose_name(name), ()) if id not in taken))
        return name if station_id(name) in known or id == station_id(name) else id

    for id, own in tables.items():
        if own.formerly or own.devices:
            formerly = own.formerly and device(own.formerly)
            tables[id] = replace(own, formerly=formerly, devices=tuple(map(device, own.devices)))
    listed = _listed(tables)

    for id, own in list(tables.items()):
        name = heading(id, own)
        others = (other for other in alike.get(loose_name(name), ()) if other not in listed)
        other = meant(name, (other for other in others if other == id or other not in tables))
        if other in known and other not in tables and not any(devices_of(own)):
            tables[other] = own if id in known else tables.pop(id)

    def station(name: str | None, of: str) -> str | None:
        if name is None or (station_id(name) in tables and any(devices_of(tables[station_id(name)]))):
            return name
        id = meant(name, (id for id in alike.get(loose_name(name), ()) if id != of and id not in listed))
        return name if id == station_id(name) else known[id] if station_id(known[id]) == id else id

    for id, own in tables.items():
        if own.outdoor or own.reference:
            tables[id] = replace(own, outdoor=station(own.outdoor, id), reference=station(own.reference, id))
    config.relink()


def unmatched_marks(config: Config, known: Container[str]) -> list[str]:
    """The names that are marked as indoors or private, and mean none of these stations."""
    marked = ((id, own) for id, own in config.stations.items() if own.place().hidden)
    return [heading(id, own) for id, own in marked if id not in known and not own.ignore]


def _listed(tables: Mapping[str, StationConfig]) -> set[str]:
    return {station_id(name) for own in tables.values() for name in devices_of(own)}

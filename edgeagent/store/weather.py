"""The stored weather, as each station sees it."""

from collections.abc import Callable, Mapping, Sequence
from operator import attrgetter

import msgspec

from edgeagent.sources.weather.issue import Issue, merged, pack
from edgeagent.sources.weather.settings import Locality
from edgeagent.sources.weather.view import EVERY_STATION, Viewer, WeatherView
from edgeagent.store.reader import Reader
from edgeagent.store.sqlite.weather_owners import PLACES_FACT, decode_places
from edgeagent.store.sqlite.weather_owners import owner_at as owner_at
from edgeagent.store.writer import Writer


def places(store: Reader) -> dict[str, Locality]:
    return decode_places(store.fact(PLACES_FACT))


def put_places(store: Writer, by_station: Mapping[str, Locality]) -> None:
    store.put_fact(PLACES_FACT, msgspec.json.encode(by_station).decode())


def place_of(id: str, by_station: Mapping[str, Locality]) -> Locality | None:
    return by_station.get(id, by_station.get(EVERY_STATION))


def owners(id: str, by_station: Mapping[str, Locality]) -> tuple[str, ...]:
    """Whose issues a station sees. Of two with one time of issue, the later owner's counts."""
    return tuple(dict.fromkeys((owner_at(place_of(id, by_station)), EVERY_STATION, id)))


def viewer(store: Reader, whose: Sequence[str]) -> Viewer:
    def between(after: float, until: float) -> list[Issue]:
        issues = (issue for owner in whose for issue in store.weather(owner, after, until))
        return sorted(issues, key=attrgetter("issued"))

    return Viewer(between)


def seen_by(store: Reader, id: str) -> Callable[[int], WeatherView | None]:
    """What a stored station takes as its weather."""
    whose = [owner for owner in owners(id, places(store)) if store.first_weather(owner) is not None]
    return viewer(store, whose).at if whose else lambda origin: None


def add(store: Writer, owner: str, issue: Issue) -> bool:
    """Store an issue, or a further part of one. Returns whether that changed anything."""
    for stored in store.weather(owner, issue.issued - 1, issue.issued):
        issue = merged(stored, issue)
        if pack(issue) == pack(stored):
            return False
    store.put_weather(owner, issue)
    return True

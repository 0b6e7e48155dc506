"""Keeps a sensor's history in one station: through a rename, and where a file spells its name otherwise."""

import contextlib
import logging
from collections.abc import Container, Iterable, Iterator

from edgeagent.config.matching import devices_of, heading, unmatched_marks
from edgeagent.config.schema import Config
from edgeagent.daemon.devices import Devices
from edgeagent.errors import EdgeagentError
from edgeagent.ids import loose_name, station_id
from edgeagent.sources.wording import listed
from edgeagent.steps import Step
from edgeagent.store import copies
from edgeagent.store.writer import SaveError, Writer

_CHANGEOVER_STEPS = 2
"""Stations that share more hours than this are two sensors, so the one's do not stand for the other's."""

_log = logging.getLogger(__name__)


def join_routed(store: Writer, config: Config, devices: Devices) -> dict[str, str]:
    """Give each station the history of its former name and its devices. Returns where the old ids went."""
    ids, moved = set(store.stations()), {}
    for old, new in devices.routes.items():
        if old == new or old not in ids:
            continue
        former = config.stations[new].formerly
        renamed = new not in ids or (former is not None and old == station_id(former))
        if not renamed and store.fact(f"joined {old}") == new:
            continue
        shared = _copy_steps(store, old, new)
        if (shared <= _CHANGEOVER_STEPS or renamed) and _keep_losers(store, old, new):
            _log.info("station %s is now %s, with its history", old, new)
            store.merge(old, new)
            ids, moved[old] = ids - {old} | {new}, new
        else:
            _log.info("station %s has filled its gaps from the history of %s, which is kept too", new, old)
            store.put_fact(f"joined {old}", new)
            store.reset_state(new, old)
            store.put_checkpoint(new, None)
        # A further join reads this one's result. If it cannot be saved, the next save reports that.
        with contextlib.suppress(SaveError):
            store.commit()
    return moved


def namesakes(name: str, ids: Iterable[str], config: Config, devices: Devices) -> list[str]:
    """The stations that go by this name, but for case, accents and punctuation."""
    return sorted(id for id in ids if loose_name(name) in _spellings(id, config, devices))


def imported_namesake(name: str, ids: Iterable[str], config: Config, devices: Devices) -> str | None:
    """The one station of this name that only an import has fed, and that the config knows nothing of."""
    if config.mapping:  # a mapped station claims no id, so it looks like an imported one
        return None
    found = namesakes(name, set(ids) - devices.heard(), config, devices)
    named = {station_id(heading(id, own)) for id, own in config.stations.items()}
    named.update(config.links.outdoors.values())
    return found[0] if len(found) == 1 and found[0] not in named else None


def point_out_namesakes(ids: Iterable[str], config: Config, devices: Devices) -> None:
    """Log each station that no device feeds, where one of nearly the same name is fed."""
    ids, heard = set(ids), devices.heard()
    fed = {spelling: id for id in ids & heard for spelling in _spellings(id, config, devices)}
    for id in sorted(ids - heard):
        for other in {fed[spelling] for spelling in _spellings(id, config, devices) if spelling in fed}:
            text = "stations %s and %s may be one sensor. To join them, set under [stations.%s]: %s"
            _log.warning(text, id, other, id, f'devices = ["{other}"]')


def point_out_unmatched(ids: Container[str], config: Config) -> None:
    if names := unmatched_marks(config, ids):
        _log.warning("marked as indoors or private, but no station is called so yet: %s", listed(names))


def _spellings(id: str, config: Config, devices: Devices) -> set[str]:
    own = config.stations.get(id)
    return {loose_name(name) for name in (id, devices.shown_name(id), *(devices_of(own) if own else ()))}


def _pairs(store: Writer, old: str, new: str) -> Iterator[tuple[Step, Step | None]]:
    """Each step of `old`, and that of `new` for the same hour."""
    others = store.steps(new)
    same = next(others, None)
    for step in store.steps(old):
        while same and same.index < step.index:
            same = next(others, None)
        yield step, same if same and same.index == step.index else None


def _copy_steps(store: Writer, old: str, new: str) -> int:
    """Add what `new` lacks of the steps of `old`, and count the hours in which both have PM2.5."""
    shared = 0
    for step, same in _pairs(store, old, new):
        shared += same is not None and "pm25" in same.counts and "pm25" in step.counts
        if same is None or same.complete_from(step):
            store.put_steps(new, [same or step])
    return shared


def _keep_losers(store: Writer, old: str, new: str) -> bool:
    """Copy out the hours of `old` that those of `new` win over, and say whether none can now be lost."""
    if losers := [step for step, same in _pairs(store, old, new) if same and same.differences(step)]:
        try:
            path = copies.keep_joined(store.folder, new, old, losers)
        except EdgeagentError as error:
            _log.warning("%s", error)
            return False
        text = "stations %s and %s both have %d hours. Those of %s count, and the others are kept in %s"
        _log.warning(text, old, new, len(losers), new, path)
    return True

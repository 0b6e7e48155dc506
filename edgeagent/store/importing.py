"""Adds history to a station. It takes two parts, since the daemon may be the one to store it."""

import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence

import msgspec

from edgeagent.forecast.settings import Settings
from edgeagent.places import combined
from edgeagent.readings import Marks
from edgeagent.sources.weather.issue import unpack
from edgeagent.station.network.network import Record
from edgeagent.station.network.overheard import Peer
from edgeagent.station.playback import Playback
from edgeagent.station.replay import ReplayStation
from edgeagent.station.restore import restore
from edgeagent.station.series.state import read_state
from edgeagent.station.station import Station
from edgeagent.steps import Step, step_of
from edgeagent.store import copies
from edgeagent.store import weather as stored_weather
from edgeagent.store.calibrating import calibrate_stored
from edgeagent.store.saved import saved
from edgeagent.store.writer import Writer


class Addition(msgspec.Struct, tag=True):
    """A history, ready to be stored."""

    station: str
    steps: list[Step]
    state: bytes | None = None
    """The timeline's state after the last step, if that is to be gone on from."""
    record: Record | None = None
    weather: list[bytes] = []
    """Packed issues, oldest first."""
    replace: bool = False
    """Whether its values take the place of stored ones that differ."""


class Imported(msgspec.Struct):
    """What became of an addition."""

    station: str
    added: int
    completed: int
    """Stored steps that gained a quantity."""
    replaced: int
    kept: int
    """Stored steps that stay as they were."""
    differing: int
    """Of the completed and the kept, those with a value other than the addition's."""
    issues: int
    """The weather's that were new."""
    unfinished: int = 0
    """The steps that were not replaced, since they have readings that the addition cannot know of."""
    way_back: str | None = None
    """The name of the file in the state folder that holds the replaced steps."""
    changed: list[str] = []
    """The stations that must learn again: this one, and those whose reference it is."""


def additions_of(playback: Playback) -> Iterator[Addition]:
    """One for each of its gauges. It needs no store, and learns nothing."""
    for gauge, steps in playback.steps():
        for step in steps:
            step.curve = None  # the stored history may know more of its reference
        state = msgspec.msgpack.encode(gauge.timeline.state)
        yield Addition(gauge.id, steps, state, playback.network.records.get(gauge.id))


def put_addition(
    store: Writer,
    addition: Addition,
    settings_of: Callable[[str], Settings],
    references: Mapping[str, str],
    pulse: Callable[[], None] = lambda: None,
) -> Imported:
    """Put all that is new into the store's next commit, and drop what was learned without it."""
    id, steps = addition.station, addition.steps
    span = (steps[0].index, steps[-1].index + 1) if steps else (0, 0)
    stored, last = {step.index: step for step in store.steps(id, *span)}, store.last_step(id)
    unfinished = {step.index for step in steps if _is_behind(step, stored.get(step.index))}
    for step in steps:
        if step.marks.fault or step.marks.so_far is not None:  # those two speak only of the file's row
            step.marks = Marks(step.marks.purpleair, step.marks.cf1)
    added = [step for step in steps if step.index not in stored]
    shared = [(stored[step.index], step) for step in steps if step.index in stored]
    differing = {own.index: names for own, step in shared if (names := own.differences(step))}
    unfinished.intersection_update(differing)
    differing = {index: names for index, names in differing.items() if index not in unfinished}
    replaced = differing if addition.replace else {}
    losers = [stored[index] for index in replaced]
    way_back = copies.keep_replaced(store.folder, id, losers).name if losers else None
    for index, names in replaced.items():
        stored[index].discard(names)
    altered = [own for own, step in shared if own.complete_from(step)]
    issues = _put_weather(store, id, addition.weather) if steps or last is not None else 0
    counts = len(added), len(altered) - len(replaced), len(replaced), len(shared) - len(altered)
    imported = Imported(id, *counts, len(differing) - len(replaced), issues, len(unfinished), way_back)
    own, theirs = read_state(store.state(id)), read_state(addition.state)
    newest = bool(steps) and (last is None or steps[-1].index > last)
    state, older = (theirs, own) if newest and addition.state else (own, theirs)
    place = combined(state.place, older.place)
    if not (added or altered or issues or (stored and place != own.place)):
        return imported
    store.put_station(id, settings_of(id))
    store.put_steps(id, added + altered)
    store.put_state(id, msgspec.msgpack.encode(msgspec.structs.replace(state, place=place)))
    if addition.record and (newest or store.peer(id).record is None):
        store.put_peer(id, Peer(addition.record))
    store.put_checkpoint(id, None)
    paired = (step.index for step in added + altered if step.reference is not None)
    pulse()
    calibrate_stored(store, id, settings_of, pulse, min(paired, default=math.inf))
    others = (other for other, reference in references.items() if reference == id)
    recalibrated = [other for other in others if calibrate_stored(store, other, settings_of, pulse)]
    imported.changed = [id, *recalibrated]
    for other in imported.changed:
        store.put_status(other, None)  # it tells of the station before the import
    return imported


def learn_stored(
    store: Writer, id: str, settings: Settings, pulse: Callable[[], object] = lambda: None
) -> Station:
    """Learn from all of a station's committed history, and commit what was learned."""
    weather = stored_weather.seen_by(store, id)
    station = restore(ReplayStation, id, settings, saved(store, id), weather=weather, pulse=pulse)
    store.put_station(id, settings)
    store.put_steps(id, station.take_steps())
    store.put_state(id, station.state())
    store.put_checkpoint(id, station.checkpoint() or None)
    store.commit()
    return station


def _is_behind(step: Step, stored: Step | None) -> bool:
    """Whether a file's hour was written down before the stored one had all its readings."""
    if stored is None:
        return False
    return step.marks.so_far not in (None, stored.size()) or step.index >= step_of(time.time())


def _put_weather(store: Writer, id: str, packed: Sequence[bytes]) -> int:
    if not (issues := [issue for issue in map(unpack, packed) if issue]):
        return 0
    known = {issue.issued for issue in store.weather(id, issues[0].issued - 1, issues[-1].issued)}
    completed = sum(stored_weather.add(store, id, issue) for issue in issues if issue.issued in known)
    new = [issue for issue in issues if issue.issued not in known]
    for issue in new:
        store.put_weather(id, issue)
    return completed + len(new)

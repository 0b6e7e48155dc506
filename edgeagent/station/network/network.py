"""Shares each hour's means between stations, and has them judged by one another.

The first station to leave an hour ends it for all, before any has counted a later reading. So with readings
in time order, nothing depends on which station comes first, or on which agent serves it. What a station saw
is stored with its own step: it is restored and learned again without the others.
"""

from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

import msgspec

from edgeagent.forecast.message import Forecast
from edgeagent.forecast.settings import Adjustment
from edgeagent.places import Position, kilometres
from edgeagent.readings import STEP_SECONDS, Reading
from edgeagent.station.clocks.clock import Waited
from edgeagent.station.gauge import Gauge
from edgeagent.station.network.days import consensus
from edgeagent.station.network.nearest import FARTHEST_KM, nearest
from edgeagent.station.network.standing import Standing
from edgeagent.station.series.health import DISAGREES, Notice
from edgeagent.station.series.timeline import Timeline
from edgeagent.steps import NEIGHBOURS, SETTLING_STEPS, step_of

_CANDIDATES = 2 * NEIGHBOURS
"""The next nearest stand in for those that fail."""
_JUDGES, _FEW_JUDGES, _LEAST_JUDGES = 5, 3, 2
_JUDGED_AFTER_STEPS = 2
"""Some devices send an hour's readings in the next."""
_GONE_SECONDS = 7 * 24 * STEP_SECONDS
_MOVED_KM = 0.5
_LONGEST_ECHO_STEPS = 10
"""After so many hours without a reading, a further one changes nothing."""


class Verdict(NamedTuple):
    """Whether a station disagreed with its neighbours at the end of an hour."""

    station: str
    time: int
    disagreement: Notice | None


class Links(msgspec.Struct, frozen=True):
    """What the owner has said, by station id."""

    outdoors: dict[str, str] = {}
    """Each room's station outside."""
    references: dict[str, str] = {}


class Record(msgspec.Struct):
    """What the network knows of a station. A stored format: add fields, never change them."""

    position: Position
    """Where it stood while its `standing` was learned."""
    standing: Standing = msgspec.field(default_factory=Standing)
    adjustments: list[Adjustment] | None = None
    """The corrections under which its usual gap to the others was learned."""
    corrections: list[str] = []
    """The same as phrases, in a record that has no `adjustments` yet. Only their number counts."""

    def adjust(self, adjustments: list[Adjustment]) -> None:
        """Forget the usual gap, if the station's corrections have changed."""
        if self.adjustments is None:
            changed = len(adjustments) != len(self.corrections)
        else:
            changed = adjustments != self.adjustments
        if changed:
            self.standing.gaps = []
        self.adjustments, self.corrections = adjustments, []


class Network:
    def __init__(self, links: Links) -> None:
        self.members: dict[str, Gauge] = {}
        self.records: dict[str, Record] = {}
        self._verdicts: list[Verdict] = []
        self._links = links
        self._hour: int | None = None
        self._positions: dict[str, Position] = {}
        self._near: dict[str, list[str]] = {}

    def join(self, member: Gauge, record: Record | None = None) -> None:
        """Add a station, or replace the one with its id."""
        self.members[member.id] = member
        if record:
            self.records[member.id] = record
        if (index := member.timeline.open) is not None:
            self._hour = max(index, self._hour or index)

    def leave(self, id: str) -> None:
        self.members.pop(id, None)
        self.records.pop(id, None)

    def add(
        self, member: Gauge, reading: Reading, arrived: float = 0.0, waited: Waited = None
    ) -> list[Forecast]:
        """As `Gauge.add`, after ending the hours that the reading leaves behind."""
        dated = member.clock.date(reading, arrived, waited)
        begun = member.timeline.state.open is not None
        if dated and (begun or any("pm25" in each.reading.values for each in dated)):
            self.reach(member, step_of(dated[-1].now))
        return member.count(dated)

    def reach(self, member: Gauge, index: int) -> None:
        """End the hours before this step. Call it before a station moves on to that step."""
        own = member.timeline.state.open
        if own is not None and index <= own:
            return
        first = index if self._hour is None else self._hour
        # If a station goes on steadily but far behind the network, a wrong clock had set the network's hour.
        goes_on = index - (own or 0) <= SETTLING_STEPS
        far_behind = index < first - SETTLING_STEPS
        self._hour = index if goes_on and far_behind else max(index, first)
        if self.members:
            for ended in range(first, min(index, first + _LONGEST_ECHO_STEPS)):
                self._end(ended)

    def take_verdicts(self) -> list[Verdict]:
        """Those since the last call, oldest first."""
        verdicts, self._verdicts = self._verdicts, []
        return verdicts

    def bad_nearby(self, id: str, now: float) -> bool:
        """Whether at least half of the nearest working sensors read over its threshold, or at their limit."""
        own = self.members[id]
        verdicts = (
            _reads_over(other.timeline, own.settings.threshold, now) for other in self._by_distance(own)
        )
        said = list(islice((verdict for verdict in verdicts if verdict is not None), _JUDGES))
        return any(said) and 2 * sum(said) >= len(said)

    def _by_distance(self, own: Gauge) -> list[Gauge]:
        """The outdoor stations around one, or the one outside a room."""
        if own.place.indoor or (here := own.place.position) is None:
            return list(filter(None, [self.members.get(self._links.outdoors.get(own.id, ""))]))
        places = ((id, other.place) for id, other in self.members.items() if id != own.id)
        away = sorted(
            (kilometres(here, at.position), id) for id, at in places if at.position and not at.indoor
        )
        return [self.members[id] for distance, id in away if distance <= FARTHEST_KM]

    def _end(self, index: int) -> None:
        links = self._links
        changed = self._locate(index)
        linked = {*self.records, *links.outdoors, *links.outdoors.values(), *links.references}
        linked.intersection_update(self.members)
        self._judge(index - _JUDGED_AFTER_STEPS)
        means = self._believed(linked, index)
        for id in linked:
            indoor = self.members[id].place.indoor or id not in self._near
            near = [links.outdoors.get(id, "")] if indoor else self._near[id]
            seen = [(other, means[other]) for other in near if other in means][:NEIGHBOURS]
            self.members[id].timeline.surround(index, dict(seen), self._reference(id, index))
        for id in linked.intersection(links.references):  # official monitors publish an hour late, or later
            for earlier in range(index - SETTLING_STEPS + 1, index):
                self.members[id].timeline.surround(earlier, {}, self._reference(id, earlier))
        for id in linked | changed:
            disagreement = self.members[id].timeline.state.disagreement
            self._verdicts.append(Verdict(id, (index + 1) * STEP_SECONDS, disagreement))

    def _locate(self, index: int) -> set[str]:
        """Follow the stations that come, go and move. Returns those that are judged no more."""
        positions, gone = {}, set()
        for id, member in self.members.items():
            place, state, record = member.place, member.timeline.state, self.records.get(id)
            if place.position is None or place.indoor:
                if record or state.disagreement:
                    gone.add(id)
                    self.records.pop(id, None)
                    state.disagreement = None
                continue
            if record is None or kilometres(record.position, place.position) > _MOVED_KM:
                self.records[id] = Record(place.position)
            if (state.monitor.heard or 0) > index * STEP_SECONDS - _GONE_SECONDS:
                positions[id] = place.position
        if positions != self._positions:
            self._positions, self._near = positions, nearest(positions, _CANDIDATES)
        return gone

    def _judge(self, index: int) -> None:
        means = self._believed(self._near, index)
        disputed = {id for id in self._near if self.members[id].timeline.state.disputed}
        for id, record in self.records.items():
            settings, timeline = self.members[id].settings, self.members[id].timeline
            own, pair = timeline.mean(index, even_faulty=True), None
            others = [means[other] for other in self._near.get(id, ()) if other in means][:_JUDGES]
            if own is not None and len(others) >= _LEAST_JUDGES:
                # The usual gap was learned with other judges, if a small network has lost one to a fault.
                is_thinned = len(others) <= _FEW_JUDGES and not disputed.isdisjoint(self._near[id])
                pair = own, consensus(own, others, lenient=is_thinned and not record.standing.fault)
                awaits_curve = settings.reference and not timeline.steps[index].curve
                if not awaits_curve:
                    record.adjust(settings.corrections(timeline.steps[index].marks))
            record.standing.note(index, pair)
            fault = record.standing.fault
            notice = Notice.of(DISAGREES, 24 * STEP_SECONDS * fault.since, fault.problem) if fault else None
            timeline.state.disagreement = notice

    def _reference(self, id: str, index: int) -> float | None:
        reference = self._links.references.get(id, "")
        return self._believed([reference], index).get(reference) if reference in self.members else None

    def _believed(self, ids: Iterable[str], index: int) -> dict[str, float]:
        """The means of a step, of those stations that have one and are in no disagreement."""
        timelines = {id: self.members[id].timeline for id in ids}
        means = {
            id: timeline.mean(index) for id, timeline in timelines.items() if not timeline.state.disputed
        }
        return {id: mean for id, mean in means.items() if mean is not None}


def _reads_over(timeline: Timeline, threshold: float, now: float) -> bool | None:
    """None where its sensor is not to be believed."""
    monitor, pm25 = timeline.state.monitor, timeline.latest_pm25()
    if timeline.state.disputed:
        return None
    if monitor.at_limit(now):
        return True
    return pm25 > threshold if pm25 is not None and monitor.believed(now) else None

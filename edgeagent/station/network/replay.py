"""A network's history, replayed in time order without the models.

What each station saw is kept, so that the stations can then learn one at a time, as they would have together.
"""

import heapq
from collections.abc import Iterable, Mapping, Sequence
from itertools import repeat

import msgspec

from edgeagent.forecast.settings import Settings
from edgeagent.readings import STEP_SECONDS, Reading, format_time
from edgeagent.station.network.network import Links, Network, Record
from edgeagent.station.network.overheard import Overheard
from edgeagent.station.series.health import Notice
from edgeagent.station.series.timeline import Timeline


class Spell(msgspec.Struct):
    """A warning, from when it was raised until it ended. Times are Unix seconds."""

    notice: Notice
    """As it last read."""
    start: int
    end: int | None = None

    def sentence(self) -> str:
        until = format_time(self.end) if self.end else "the end"
        return f"Warning, from {format_time(self.start)} until {until}: {self.notice.text}."


class Surroundings(msgspec.Struct):
    """What the network was to one station."""

    hours: dict[int, tuple[dict[str, float], float | None]] = {}
    spells: list[Spell] = []
    record: Record | None = None

    def attach(self, timeline: Timeline) -> None:
        """Have a timeline that takes the same readings see the same, and end with the same verdict."""

        def surround(_: int) -> None:
            if (index := timeline.open) in self.hours:
                timeline.surround(index, *self.hours[index])

        timeline.on_leaving = surround
        if self.spells and self.spells[-1].end is None:
            timeline.state.disagreement = self.spells[-1].notice

    def warn(self, notice: Notice | None, now: int) -> None:
        holding = self.spells[-1] if self.spells and self.spells[-1].end is None else None
        if holding and notice:
            holding.notice = notice
        elif holding:
            holding.end = now
        elif notice:
            self.spells.append(Spell(notice, now))


class _Recorded(Overheard):
    def __init__(self, id: str, settings: Settings) -> None:
        super().__init__(id, settings, "replay")
        self.surroundings = Surroundings()

    def surround(self, index: int, neighbours: dict[str, float], reference: float | None) -> None:
        super().surround(index, neighbours, reference)
        if index != self.timeline.open:  # only a late reference can be new
            if (step := self.timeline.steps.get(index)) is None:
                return
            neighbours, reference = self.surroundings.hours.get(index, ({}, None))[0], step.reference
        if neighbours or reference is not None:
            self.surroundings.hours[index] = neighbours, reference


def replay_network(
    readings: Mapping[str, Sequence[Reading]], settings: Mapping[str, Settings], links: Links
) -> dict[str, Surroundings]:
    """By id. Each station's readings are in time order."""
    members = {id: _Recorded(id, settings[id]) for id in readings}
    named = {id for pairs in (links.outdoors, links.references) for pair in pairs.items() for id in pair}
    linked = [
        id
        for id, own in readings.items()
        if id in named or settings[id].place.position or (own and own[0].place)
    ]
    network = Network(links)

    def watch(index: int, ids: Iterable[str]) -> None:
        for id in ids:
            members[id].surroundings.warn(members[id].timeline.state.disagreement, (index + 1) * STEP_SECONDS)

    if len(linked) > 1:
        network.on_hour = watch
        for id in linked:
            network.join(members[id])
        streams = (zip(readings[id], repeat(members[id])) for id in linked)
        for reading, member in heapq.merge(*streams, key=lambda pair: pair[0].time or 0):
            member.clock.add(reading, 0.0, None)
        for id in sorted(linked, key=lambda id: members[id].timeline.open or 0)[-1:]:
            members[id].clock.finish()
    for id, record in network.records.items():
        members[id].surroundings.record = record
    return {id: member.surroundings for id, member in members.items()}

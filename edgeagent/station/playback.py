"""The one replay of histories, for a backtest, an import, an export and `edgeagent.Forecaster`.

Stations take their readings together, an hour at a time, as they would in a daemon on the replay clock.
"""

import heapq
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import msgspec

from edgeagent.forecast.message import Forecast
from edgeagent.forecast.settings import Settings
from edgeagent.readings import STEP_SECONDS, Reading
from edgeagent.station.gauge import Gauge
from edgeagent.station.network.network import Links, Network
from edgeagent.station.series.health import Notice
from edgeagent.steps import SETTLING_STEPS, Step, step_of

Histories = Mapping[Gauge, Sequence[Reading]]
"""Each one's readings are in time order."""
Progress = Callable[[int], object]
"""It is called with the number of readings that have just been done."""

_NO_LINKS = Links()


def unwatched(readings: int) -> None:
    """A `Progress` that shows nothing."""


class Spell(msgspec.Struct):
    """A warning, from when it was raised until it ended. Times are Unix seconds."""

    notice: Notice
    """In its latest form."""
    start: int
    end: int | None = None


class _Hour(NamedTuple):
    step: int
    gauge: Gauge
    readings: list[Reading]
    settles: bool
    """It will have settled by the end of the history, so no copy of its readings can count any more."""


class Playback:
    def __init__(self, histories: Histories, links: Links = _NO_LINKS) -> None:
        self.histories, self.network = histories, Network(links)
        self.spells: dict[str, list[Spell]] = {gauge.id: [] for gauge in histories}
        """By id: when each disagreed with its neighbours."""
        if len(histories) > 1:
            for gauge in histories:
                self.network.join(gauge)

    def play(self, progress: Progress = unwatched) -> Iterator[tuple[Gauge, list[Forecast]]]:
        """Yield each gauge after each of its hours, with the forecasts made. The last steps stay open."""
        streams = (_hours(gauge, readings) for gauge, readings in self.histories.items())
        for hour in heapq.merge(*streams, key=attrgetter("step")):
            yield hour.gauge, self._add(hour)
            progress(len(hour.readings))

    def play_to_the_end(self, progress: Progress = unwatched) -> Iterator[tuple[Gauge, list[Forecast]]]:
        yield from self.play(progress)
        last = max(self.histories, key=lambda gauge: gauge.timeline.open or 0)
        self.network.reach(last, (last.timeline.open or 0) + 1)
        self._follow_verdicts()
        for gauge in self.histories:
            yield gauge, gauge.finish()

    def forecasts(self, progress: Progress = unwatched) -> Iterator[tuple[Gauge, Forecast]]:
        """Play to the end, and keep no step."""
        for gauge, forecasts in self.play_to_the_end(progress):
            gauge.take_steps()
            for forecast in forecasts:
                yield gauge, forecast

    def steps(self) -> Iterator[tuple[Gauge, list[Step]]]:
        """Play to the end, and yield all steps of one gauge after another. They wait encoded, to be small."""
        kept: dict[Gauge, dict[int, bytes]] = {gauge: {} for gauge in self.histories}
        for gauge, _ in self.play_to_the_end():
            for step in gauge.take_steps():
                kept[gauge][step.index] = msgspec.msgpack.encode(step)
        decode = msgspec.msgpack.Decoder(Step).decode
        for gauge in self.histories:
            yield gauge, [decode(step) for _, step in sorted(kept.pop(gauge).items())]

    def _add(self, hour: _Hour) -> list[Forecast]:
        gauge, readings = hour.gauge, hour.readings
        forecasts = self.network.add(gauge, readings[0])
        at_once = hour.settles and len(readings) > 2 and gauge.count_ordinary(readings)
        for reading in readings[-1:] if at_once else readings[1:]:
            forecasts += self.network.add(gauge, reading)
        self._follow_verdicts()
        return forecasts

    def _follow_verdicts(self) -> None:
        for id, now, notice in self.network.take_verdicts():
            spells = self.spells[id]
            holding = spells[-1] if spells and spells[-1].end is None else None
            if holding and notice:
                holding.notice = notice
            elif holding:
                holding.end = now
            elif notice:
                spells.append(Spell(notice, now))


def steps_of(readings: Sequence[Reading], settings: Settings) -> list[Step]:
    """All the steps that a station on its own makes of readings in time order."""
    ((_, steps),) = Playback({Gauge("", settings): readings}).steps()
    return steps


def _hours(gauge: Gauge, readings: Sequence[Reading]) -> Iterator[_Hour]:
    unsettled = step_of(readings[-1].time or 0) - SETTLING_STEPS if readings else 0
    for index, group in groupby(readings, lambda reading: (reading.time or 0) // STEP_SECONDS):
        yield _Hour(int(index), gauge, list(group), index < unsettled)

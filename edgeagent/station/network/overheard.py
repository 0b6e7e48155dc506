"""A station that is heard and not served: it has steps and a health, and neither models nor forecasts."""

from collections.abc import Callable, Sequence
from itertools import groupby

import msgspec

from edgeagent.forecast.message import Forecast
from edgeagent.forecast.settings import Settings
from edgeagent.places import Place
from edgeagent.readings import STEP_SECONDS, Reading
from edgeagent.station.clocks.clock import Clock, ClockName
from edgeagent.station.clocks.live import LiveClock
from edgeagent.station.clocks.replay import ReplayClock
from edgeagent.station.network.network import Record
from edgeagent.station.series.ordinary import add_ordinary
from edgeagent.station.series.state import TimelineState
from edgeagent.station.series.timeline import Timeline
from edgeagent.steps import SETTLING_STEPS, Step, step_of


class Heard(msgspec.Struct):
    """All that an overheard station must remember. A stored format: add fields, never change them."""

    state: TimelineState = msgspec.field(default_factory=TimelineState)
    steps: list[Step] = []


class Peer(msgspec.Struct):
    """What is stored of a station as a part of the network."""

    record: Record | None = None
    heard: Heard | None = None
    """Only where another shard serves it."""


class _Silent(Clock):
    """Takes readings by a station's own rules, so that its means are those of the agent that serves it."""

    def __init__(self, timeline: Timeline, keep: Callable[[list[Step]], None] = lambda steps: None) -> None:
        self._timeline, self.now, self._keep = timeline, timeline.state.last_time or 0.0, keep

    def _close_until(self, index: int, issued: float | None = None) -> list[Forecast]:
        while self._timeline.begin(index) < index:
            self._timeline.close(index)
            self._timeline.settle()
        self._keep(self._timeline.take_changed())
        return []


class _SilentLive(_Silent, LiveClock):
    pass


class _SilentReplay(_Silent, ReplayClock):
    pass


class Overheard:
    def __init__(self, id: str, settings: Settings, clock: ClockName, heard: Heard | None = None) -> None:
        heard = heard or Heard()
        self.id, self.settings = id, settings
        self.timeline = Timeline(heard.state, settings.correct, calibrated=bool(settings.reference))
        self.timeline.steps = {step.index: step for step in heard.steps}
        for step in heard.steps:
            if self.timeline.calibrator:
                self.timeline.calibrator.notice(step)
        self.clock: Clock = (_SilentLive if clock == "live" else _SilentReplay)(self.timeline)

    @property
    def place(self) -> Place:
        return self.settings.place.completed(self.timeline.state.place)

    def surround(self, index: int, neighbours: dict[str, float], reference: float | None) -> None:
        """Only the agent that serves it needs the neighbours."""
        self.timeline.surround(index, {}, reference)

    def heard(self) -> Heard:
        return Heard(self.timeline.state, list(self.timeline.steps.values()))


def steps_of(
    readings: Sequence[Reading],
    settings: Settings,
    attach: Callable[[Timeline], None] = lambda timeline: None,
) -> Heard:
    """All the steps that a station makes of readings in time order, without their curves."""
    steps: dict[int, Step] = {}
    timeline = Timeline(TimelineState(), settings.correct)
    attach(timeline)
    clock = _SilentReplay(timeline, lambda changed: steps.update((step.index, step) for step in changed))
    unsettled = step_of(readings[-1].time or 0) - SETTLING_STEPS if readings else 0
    for index, group in groupby(readings, lambda reading: (reading.time or 0) // STEP_SECONDS):
        hour = list(group)
        clock.add(hour[0], 0.0, None)
        at_once = len(hour) > 2 and index < unsettled and add_ordinary(timeline, hour)
        for reading in hour[-1 if at_once else 1 :]:
            clock.add(reading, 0.0, None)
    clock.finish()
    return Heard(timeline.state, [steps[index] for index in sorted(steps)])

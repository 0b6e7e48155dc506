"""Brings a saved station back. History is the truth: what a checkpoint lacks is learned again from it."""

import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import NamedTuple, TypeVar

from edgeagent.forecast import checkpoint as checkpoints
from edgeagent.forecast.ring import WINDOW
from edgeagent.forecast.risk import RiskNetwork
from edgeagent.forecast.settings import Settings
from edgeagent.forecast.trainer import Trainer, WeatherAt
from edgeagent.station.clocks.clock import ClockName
from edgeagent.station.live import LiveStation
from edgeagent.station.replay import ReplayStation
from edgeagent.station.series.recall import recall
from edgeagent.station.series.state import read_state
from edgeagent.station.station import Station
from edgeagent.steps import SETTLING_STEPS, Step

STATIONS: dict[ClockName, type[Station]] = {"live": LiveStation, "replay": ReplayStation}

_Station = TypeVar("_Station", bound=Station)
_FEW_STEPS = 48
"""So short a history is learned again at once."""

StoredSteps = Callable[[int, int], Iterable[Step]]
"""The stored steps from one index up to another, in order."""


class Saved(NamedTuple):
    """What was kept of a station. A state or checkpoint that cannot be used is made again."""

    history: StoredSteps
    state: bytes | None = None
    checkpoint: bytes | None = None


def restore(
    kind: type[_Station],
    id: str,
    settings: Settings,
    saved: Saved,
    now: float = 0.0,
    *,
    weather: WeatherAt | None = None,
    wait: bool = True,
    pulse: Callable[[], object] = lambda: None,
) -> _Station:
    """The station with its latest forecast. `now` matters only on the live clock.

    `pulse` is called at each step that is learned. Without `wait`, a long history is not learned again here.
    `Station.to_relearn` then says what is missing, and the caller advances a `Relearning` when there is time.
    """
    station = kind(id, settings, read_state(saved.state), weather)
    timeline, trainer = station.timeline, station.trainer
    station.clock.start(now)
    if timeline.calibrator:
        timeline.calibrator.recall(saved.history(-sys.maxsize, (timeline.open or 0) - SETTLING_STEPS))
    memory = checkpoints.load(saved.checkpoint or b"", settings)
    if memory is None or timeline.open is None or memory.ring.last >= timeline.open:
        since = (timeline.open or 0) - WINDOW - SETTLING_STEPS
        trainer.start_untrained(recall(timeline, saved.history(since, sys.maxsize)))
        station.to_relearn = None if station.co2_only else "models"
    else:
        if memory.risk.limits != settings.limits:
            station.to_relearn = "risk"
            memory.risk = RiskNetwork.untrained(memory.ring.last, settings.limits)
        trainer.memory = memory
        for step in recall(timeline, saved.history(memory.ring.last - SETTLING_STEPS + 1, sys.maxsize)):
            trainer.revise([step])
            pulse()
    if station.to_relearn and (wait or station.repeatable or _is_short(saved.history)):
        relearning = Relearning(station, saved.history)
        while relearning.advance():
            pulse()
    station.repeat()
    return station


class Relearning:
    """Learns a station's history step by step beside the model that serves, and then takes its place."""

    def __init__(self, station: Station, history: StoredSteps) -> None:
        self.station = station
        self.trainer = Trainer(station.id, station.settings, station.trainer.weather)
        self._steps = self._settled(history)

    def advance(self) -> bool:
        """Learn one step. False once the station has what it lacked: have it `repeat` then."""
        if (step := next(self._steps, None)) is not None:
            self.trainer.revise([step])
            return True
        station = self.station
        self.trainer.revise(station.timeline.unsettled())
        learned, serving = self.trainer.memory, station.trainer.memory
        if station.to_relearn == "models":
            station.trainer.memory = learned
        elif learned is not None and serving is not None:
            serving.risk, serving.record = learned.risk, learned.record
        station.to_relearn, station.relearned = None, True
        return False

    def _settled(self, history: StoredSteps) -> Iterator[Step]:
        """More steps may settle while these are learned."""
        since = -sys.maxsize
        while since < (until := (self.station.timeline.open or 0) - SETTLING_STEPS):
            yield from history(since, until)
            since = until


def _is_short(history: StoredSteps) -> bool:
    return next(islice(history(0, sys.maxsize), _FEW_STEPS, None), None) is None

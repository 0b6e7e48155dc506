"""Decides when the stations are saved: as seldom as the promises allow, to spare an SD card.

A closed step is saved before its forecast is published, and any reading within `SAVE_SECONDS`.
"""

import logging
import math
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import msgspec

from edgeagent.advice.outlook import Outlook
from edgeagent.bugs import Bugs
from edgeagent.config.schema import Config
from edgeagent.daemon.process.logs import Trouble
from edgeagent.readings import STEP_SECONDS
from edgeagent.station.series.timeline import OLDEST_SECONDS
from edgeagent.station.station import Station
from edgeagent.store.reader import SavedStatus
from edgeagent.store.writer import SaveError, Writer

SAVE_SECONDS = 280.0
LATE_SECONDS = SAVE_SECONDS / 2
"""A reading that is older on arrival is not acknowledged until it is saved. A younger one hastens that."""
CHECKPOINT_STEPS = 24

_SOON_SECONDS = 1.0
_RETRY_SECONDS = 5.0
_CHECKPOINT_SECONDS = 5.0
_CHECKPOINTS_PER_SAVE = 4
_LARGE_SAVE = 100

_log = logging.getLogger(__name__)


@dataclass(slots=True)
class _Checkpoint:
    """When a station's last checkpoint was made, and what has happened since."""

    made: float = 0.0
    revisions: int = 0
    freezes: int = 0
    steps_since: int = 0


class Saver:
    """Gathers the stations that have changed, and commits them together."""

    def __init__(
        self,
        store: Writer,
        config: Config,
        served: Mapping[str, Station],
        outlooks: Mapping[str, Outlook],
        bugs: Bugs,
    ) -> None:
        self._outlooks = outlooks
        self._store, self._served, self._bugs = store, served, bugs
        self._replay = config.clock == "replay"
        self._history_steps = config.limits.history_steps
        self._changed: set[str] = set()
        self._other_changes = False
        self._marks: dict[str, int] = {}
        self._checkpoints: dict[str, _Checkpoint] = defaultdict(_Checkpoint)
        self._outdated: dict[str, _Checkpoint] = {}
        self._deadline = math.inf
        self._changed_at = 0.0
        self._failed_at = -math.inf
        self._seconds_each = 0.001
        self.received: dict[str, float] = {}
        """When PM2.5 last came for each station."""
        self.gather: Callable[[], None] = lambda: None
        """Puts the network's changes, which belong in one transaction with the stations'."""
        self.trouble = Trouble(_log, "the state is saved again")

    @property
    def unsaved(self) -> bool:
        return bool(self._changed) or self._other_changes

    @property
    def expected_seconds(self) -> float:
        """How long a save would take now, going by the last large one."""
        return self._seconds_each * len(self._changed)

    def note(self, id: str, now: float, measured: float | None = None) -> None:
        """A station has changed, by a reading of the time `measured` if it has one."""
        if not self._changed:
            self._changed_at = now
            self.within(SAVE_SECONDS)
        self._changed.add(id)
        if measured is None:
            return
        if self._replay:
            mark = int(measured // SAVE_SECONDS)  # its minutes pass by the messages' own times
        else:
            self.within(max(SAVE_SECONDS - (now - measured), LATE_SECONDS))
            if not now - OLDEST_SECONDS < measured < now - now % STEP_SECONDS:
                return
            mark = int(measured // STEP_SECONDS)  # a late reading has changed a closed step
        if mark != self._marks.get(id):
            self._marks[id] = mark
            self.within(_SOON_SECONDS)

    def note_other(self) -> None:
        """The weather or the network has changed."""
        self._other_changes = True
        self.within(_SOON_SECONDS if self._replay else SAVE_SECONDS)

    def note_steps(self, id: str, closed: int) -> None:
        """A station has closed steps, which its checkpoint does not hold."""
        station, last = self._served[id], self._checkpoints[id]
        last.steps_since += closed
        # History alone cannot make a model again that was frozen amid late readings, as `export` must.
        unrepeatable = station.timeline.revisions != last.revisions and station.freezes != last.freezes
        if (unrepeatable or last.steps_since >= CHECKPOINT_STEPS) and not station.to_relearn:
            self._outdated[id] = last
            self.within(_CHECKPOINT_SECONDS)

    def within(self, seconds: float = _SOON_SECONDS) -> None:
        """Have a save fall due no later than this."""
        self._deadline = min(self._deadline, time.monotonic() + seconds)

    def forget(self, id: str) -> None:
        self._changed.discard(id)
        for known in (self.received, self._marks, self._checkpoints, self._outdated):
            known.pop(id, None)

    def due(self, now: float, elapsed: float) -> bool:
        """By the monotonic clock, or by the wall clock where that has run faster."""
        return elapsed >= self._deadline or (bool(self._changed) and now - self._changed_at >= SAVE_SECONDS)

    def save(self, now: float, *, last: bool = False) -> bool:
        """Commit, and say whether that worked. After a failure it tries again by itself."""
        elapsed, count = time.monotonic(), len(self._changed)
        ripe = [id for id, old in self._outdated.items() if last or elapsed - old.made >= _CHECKPOINT_SECONDS]
        ripe = [] if self.trouble.text else ripe[:_CHECKPOINTS_PER_SAVE]
        for id in ripe:
            with self._bugs.contained(f"station {id}"):
                self._put_checkpoint(self._served[id], elapsed)
        for id in self._changed:
            with self._bugs.contained(f"station {id}"):
                self._put(self._served[id], now)
        with self._bugs.contained("saving the network"):
            self.gather()
        self._changed.clear()
        self._other_changes = False
        self._deadline = math.inf
        if self._outdated:
            self.within(_SOON_SECONDS if len(ripe) == _CHECKPOINTS_PER_SAVE else _CHECKPOINT_SECONDS)
        if not last and elapsed - self._failed_at < _SOON_SECONDS:
            self.within(_RETRY_SECONDS)
            return False
        try:
            self._store.commit()
        except SaveError as error:
            self.trouble.report(f"{error}. Forecasts go on, and saving resumes once the disk takes writes")
            self._failed_at = time.monotonic()
            self.within(_RETRY_SECONDS)
            for id in ripe:
                self.note_steps(id, CHECKPOINT_STEPS)
            return False
        self.trouble.clear()
        if count >= _LARGE_SAVE:
            self._seconds_each = (time.monotonic() - elapsed) / count
        return True

    def _put_checkpoint(self, station: Station, elapsed: float) -> None:
        del self._outdated[station.id]
        self._changed.add(station.id)
        self._checkpoints[station.id] = _Checkpoint(elapsed, station.timeline.revisions, station.freezes)
        if checkpoint := station.checkpoint():
            self._store.put_checkpoint(station.id, checkpoint)
            if self._history_steps:
                self._store.keep_latest(station.id, self._history_steps)

    def _put(self, station: Station, now: float) -> None:
        self._store.put_steps(station.id, station.take_steps())
        self._store.put_state(station.id, station.state())
        station.take_in_late_readings()
        health, state, memory = station.health(), station.timeline.state, station.trainer.memory
        status = SavedStatus(
            saved_at=now,
            health=health,
            forecast=station.forecast.given(health.sensor_state).encode() if station.forecast else None,
            outlook=msgspec.json.encode(self._outlooks.get(station.id)),
            last_reading_time=state.last_time,
            last_values=state.last_values,
            frozen_at=memory.frozen.origin * STEP_SECONDS if memory else None,
            steps_since_checkpoint=self._checkpoints[station.id].steps_since,
            received_at=self.received.get(station.id),
        )
        self._store.put_status(station.id, status)

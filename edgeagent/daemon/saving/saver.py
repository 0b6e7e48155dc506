"""Decides when the stations are saved: as seldom as the promises allow, to spare an SD card.

A closed step is saved before its forecast is published, and any reading within `SAVE_SECONDS`. Where
only the running hour has changed, a brief save writes that and nothing else.
"""

import logging
import math
import time
from collections.abc import Callable, Mapping
from itertools import islice

import msgspec

from edgeagent.advice.outlook import Outlook
from edgeagent.advice.ventilation import Ventilation
from edgeagent.advice.weather import influence
from edgeagent.bugs import Bugs
from edgeagent.config.schema import Config
from edgeagent.daemon.neighbourhood import Neighbourhood
from edgeagent.daemon.process.logs import Trouble
from edgeagent.daemon.roster import Checkpointed, Roster, Served
from edgeagent.readings import STEP_SECONDS
from edgeagent.store.reader import Running, SavedStatus
from edgeagent.store.writer import SaveError, Writer

SAVE_SECONDS = 280.0
CHECKPOINT_STEPS = 24

SOON_SECONDS = 1.0
_RETRY_SECONDS = 5.0
_CHECKPOINT_SECONDS = 5.0
_CHECKPOINTS_PER_SAVE = 4
_LARGE_SAVE = 100

_log = logging.getLogger(__name__)


class Saver:
    """Commits all the stations that have changed together."""

    def __init__(
        self,
        store: Writer,
        config: Config,
        roster: Roster,
        neighbourhood: Neighbourhood,
        outlooks: Mapping[str, Outlook],
        ventilations: Mapping[str, Ventilation],
        heard: Callable[[], float | None],
        bugs: Bugs,
    ) -> None:
        """`heard` says when the broker last sent something, which the next start needs to date a backlog."""
        self._store, self._roster, self._neighbourhood = store, roster, neighbourhood
        self._outlooks, self._heard, self._bugs = outlooks, heard, bugs
        self._ventilations = ventilations
        self._history_steps = config.limits.history_steps
        self._other_changes = False
        self._deadline = math.inf
        self._failed_at = -math.inf
        self._seconds_each = 0.001
        self.trouble = Trouble(_log, "the state is saved again")

    @property
    def unsaved(self) -> bool:
        return bool(self._roster.unsaved or self._neighbourhood.unsaved or self._other_changes)

    @property
    def failing(self) -> bool:
        return self.trouble.text is not None

    @property
    def expected_seconds(self) -> float:
        """How long a save would take now, going by the last large one."""
        return self._seconds_each * len(self._roster.unsaved | self._roster.briefly_saved)

    def note_other(self, seconds: float) -> None:
        """Something has been put in the store that no station holds, and must be saved within this time."""
        self._other_changes = True
        self.within(seconds)

    def note_steps(self, served: Served, closed: int) -> None:
        """A station has closed steps, which its checkpoint does not hold."""
        station, last = served.station, served.checkpointed
        last.steps_since += closed
        # History alone cannot make a model again that was frozen amid late readings, as `export` must.
        unrepeatable = station.timeline.revisions != last.revisions and station.freezes != last.freezes
        if (unrepeatable or last.steps_since >= CHECKPOINT_STEPS) and not station.to_relearn:
            self._roster.to_checkpoint[station.id] = None
            self.within(_CHECKPOINT_SECONDS)

    def hasten(self, served: Served, span: int) -> None:
        """Save soon, unless the station's last reading that asked for this was of the same span of time."""
        if span != served.saved_span:
            served.saved_span = span
            self.within()

    def within(self, seconds: float = SOON_SECONDS) -> None:
        """Have a save fall due no later than this."""
        self._deadline = min(self._deadline, time.monotonic() + seconds)

    def notice_changes(self) -> None:
        """Have whatever has changed saved in time."""
        if self.unsaved:
            self.within(SAVE_SECONDS)

    def idle_seconds(self) -> float:
        """The seconds until a save is due, by the monotonic clock or by the wall clock."""
        waited = time.time() - self._roster.unsaved_since if self._roster.unsaved else -math.inf
        return min(self._deadline - time.monotonic(), SAVE_SECONDS - waited)

    def save_briefly(self, now: float) -> bool:
        """As `save`, but it writes only the stations' running hours if nothing else has changed."""
        roster = self._roster
        stations = [roster[id].station for id in roster.unsaved]
        steps = list(filter(None, (station.timeline.only_change() for station in stations)))
        more = roster.to_checkpoint or self._neighbourhood.unsaved or not self._store.saved
        if more or len(steps) < len(stations):
            return self.save(now)
        for station, step in zip(stations, steps, strict=True):
            with self._bugs.contained(f"station {station.id}"):
                running = Running(step, station.state(), self._heard(), roster[station.id].received)
                self._store.put_running(station.id, running)
        roster.briefly_saved |= roster.unsaved
        roster.unsaved.clear()
        self._deadline = math.inf
        return self._commit()

    def save(self, now: float, *, last: bool = False) -> bool:
        """Commit, and say whether that worked. After a failure it tries again by itself."""
        roster, elapsed = self._roster, time.monotonic()
        roster.unsaved |= roster.briefly_saved
        roster.briefly_saved.clear()
        count = len(roster.unsaved)
        if (count or last) and (heard := self._heard()):
            self._store.put_fact("heard", str(heard))
        ripe = [] if self.failing else self._ripe(math.inf if last else elapsed)
        for served in ripe:
            with self._bugs.contained(f"station {served.station.id}"):
                self._put_checkpoint(served, elapsed)
        while roster.unsaved:
            id = roster.unsaved.pop()
            with self._bugs.contained(f"station {id}"):
                self._put(roster[id], now)
        for id, ventilation in self._ventilations.items():  # the station outside a room changes it too
            if id in roster and ventilation != roster[id].saved_ventilation:
                with self._bugs.contained(f"station {id}"):
                    self._put_status(roster[id], now)
        with self._bugs.contained("saving the network"):
            self._neighbourhood.put_unsaved()
        self._other_changes = False
        self._deadline = math.inf
        if roster.to_checkpoint:
            self.within(SOON_SECONDS if len(ripe) == _CHECKPOINTS_PER_SAVE else _CHECKPOINT_SECONDS)
        if not last and elapsed - self._failed_at < SOON_SECONDS:
            self.within(_RETRY_SECONDS)
            return False
        if not self._commit():
            for served in ripe:
                self.note_steps(served, CHECKPOINT_STEPS)
            return False
        if count >= _LARGE_SAVE:
            self._seconds_each = (time.monotonic() - elapsed) / count
        return True

    def _commit(self) -> bool:
        try:
            self._store.commit()
        except SaveError as error:
            self.trouble.report(f"{error}. Forecasts go on, and saving resumes once the disk takes writes")
            self._failed_at = time.monotonic()
            self.within(_RETRY_SECONDS)
            return False
        self.trouble.clear()
        return True

    def _ripe(self, elapsed: float) -> list[Served]:
        """The first few that wait for a checkpoint, and whose last one is not too fresh."""
        waiting = (self._roster[id] for id in self._roster.to_checkpoint)
        ripe = (served for served in waiting if elapsed - served.checkpointed.at >= _CHECKPOINT_SECONDS)
        return list(islice(ripe, _CHECKPOINTS_PER_SAVE))

    def _put_checkpoint(self, served: Served, elapsed: float) -> None:
        station = served.station
        del self._roster.to_checkpoint[station.id]
        self._roster.unsaved.add(station.id)
        served.checkpointed = Checkpointed(elapsed, station.timeline.revisions, station.freezes)
        if checkpoint := station.checkpoint():
            self._store.put_checkpoint(station.id, checkpoint)
            if self._history_steps:
                self._store.keep_latest(station.id, self._history_steps)

    def _put(self, served: Served, now: float) -> None:
        station = served.station
        self._store.put_steps(station.id, station.take_steps())
        self._store.put_state(station.id, station.state())
        station.take_in_late_readings()
        self._put_status(served, now)

    def _put_status(self, served: Served, now: float) -> None:
        station = served.station
        served.saved_ventilation = self._ventilations.get(station.id)
        health, state, memory = station.health(), station.timeline.state, station.trainer.memory
        forecast = station.forecast and station.forecast.given(health.sensor_state)
        status = SavedStatus(
            saved_at=now,
            health=health,
            forecast=forecast.encode() if forecast else None,
            weather=msgspec.json.encode(forecast and influence(forecast)),
            outlook=msgspec.json.encode(self._outlooks.get(station.id)),
            ventilation=msgspec.json.encode(served.saved_ventilation),
            last_reading_time=state.last_time,
            last_values=state.last_values,
            frozen_at=memory.frozen.origin * STEP_SECONDS if memory else None,
            steps_since_checkpoint=served.checkpointed.steps_since,
            received_at=served.received,
        )
        self._store.put_status(station.id, status)

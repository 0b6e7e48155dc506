"""Keeps readings from staying in the history under a date that the clock then proves wrong.

A Pi has no clock that runs while it is off, so it starts at some old time and is set a little later. The
clock is therefore on trial for a day after each start, and after each time that it is set. If it is set
meanwhile, the hours that were finished on trial move with it, and the running one's readings are dropped.
A clock that a time server has vouched for is acquitted: its leap is that of a virtual machine that wakes.
"""

import logging
import time
from typing import NamedTuple

import msgspec

from edgeagent.daemon.process import machine_clock
from edgeagent.daemon.saving.saver import Saver
from edgeagent.daemon.stations import Stations
from edgeagent.readings import STEP_SECONDS, format_time
from edgeagent.station.series.timeline import CLOCK_SLACK_SECONDS
from edgeagent.steps import Step, step_of
from edgeagent.store.writer import Writer

_ASK_SECONDS = 60.0
_DAY_STEPS = 24
_DAY_SECONDS = _DAY_STEPS * STEP_SECONDS

_log = logging.getLogger(__name__)

_Steps = dict[tuple[str, int], Step | None]
"""By station and index. None where there is no step."""


class _Trial(NamedTuple):
    first: int
    """The step in which it began."""
    newest: int
    """The latest step that was stored by then."""
    before: _Steps
    """What its day's steps held by then."""
    leap: float
    """The setting of the clock with which it began, in seconds. 0 at a start."""
    undo: _Steps
    """What that setting has changed, in case it was itself the mistake."""


class Redating:
    def __init__(self, store: Writer, stations: Stations, saver: Saver) -> None:
        self._store, self._stations, self._saver = store, stations, saver
        self._seen, self._booted = (time.time(), machine_clock.uptime()), machine_clock.boot_time()
        self._trial: _Trial | None = None
        self._vouched, self._ask_at = False, 0.0

    def begin(self, leap: float = 0.0, undo: _Steps | None = None) -> None:
        """Put the clock on trial. Call it before any reading is counted."""
        store, first = self._store, step_of(self._seen[0])
        ids = store.stations()
        before: _Steps = {
            (id, step.index): step for id in ids for step in store.steps(id, first, first + _DAY_STEPS)
        }
        newest = max((store.last_step(id) or 0 for id in ids), default=0)
        self._trial = _Trial(first, newest, before, leap, undo or {})

    def trust(self) -> None:
        """End the trial, as before the owner changes the history."""
        self._trial = None

    def tend(self) -> None:
        """Call at each turn of the loop, before the stations see the time."""
        # Asked before the time is read, so that a server vouches only after its own setting has been seen.
        vouched = self._vouched
        if self._trial and not vouched and time.monotonic() >= self._ask_at:
            self._vouched, self._ask_at = machine_clock.is_synchronised(), time.monotonic() + _ASK_SECONDS
        (then, up_then), self._seen = self._seen, (time.time(), machine_clock.uptime())
        now, up = self._seen
        leap = (now - then) - (up - up_then)
        if self._trial and step_of(then) >= self._trial.first + _DAY_STEPS:
            self._trial = None
        if abs(leap) < CLOCK_SLACK_SECONDS:
            return
        trial, booted, self._booted = self._trial, self._booted, machine_clock.boot_time()
        was_behind = trial is not None and step_of(then) < trial.newest
        catches_up = trial is not None and was_behind and step_of(now) >= trial.newest
        by_kernel = abs(self._booted - booted) >= CLOCK_SLACK_SECONDS
        # libfaketime fast-forwards the agent by leaps that the kernel never sees. Those are time passing.
        if not (by_kernel or catches_up or abs(leap) >= _DAY_SECONDS):
            self._trial = trial if trial and (trial.leap or was_behind) else None
            return
        _log.warning("the clock was set from %s to %s", format_time(then), format_time(now))
        self._saver.save(now)
        undo: _Steps = {}
        if (by_kernel and vouched) or abs(leap) < STEP_SECONDS / 2:
            trial = None
        # The new time is the doubtful one if it lies before the history, or leaps the same way again.
        if trial and (
            was_behind or (leap * trial.leap <= 0 and (step_of(now) >= trial.newest or trial.undo))
        ):
            undo = self._redate(trial, step_of(now - leap), now, leap)
        self.begin(leap, undo)

    def _redate(self, trial: _Trial, running: int, now: float, leap: float) -> _Steps:
        """Returns how to undo it."""
        shift = min(round(leap / STEP_SECONDS), step_of(now) - running)
        if not shift:
            return {}
        is_back = abs(leap + trial.leap) < abs(leap) / 2
        changes, ids = dict(trial.undo) if is_back else {}, set(self._stations.roster)
        for id in ids:
            own = self._store.steps(id, trial.first, min(running + 1, trial.first + _DAY_STEPS))
            wrong = [step for step in own if _readings(step) != _readings(trial.before.get((id, step.index)))]
            changes |= {(id, step.index): trial.before.get((id, step.index)) for step in wrong}
            for step in wrong:
                held, to = trial.before.get((id, step.index)), (id, step.index + shift)
                if held is None and step.index < running and not changes.get(to, self._stored(*to)):
                    step.settle()
                    changes[to] = msgspec.structs.replace(step, index=step.index + shift)
                else:
                    count = step.counts.get("pm25", 0) - (held.counts.get("pm25", 0) if held else 0)
                    self._stations.roster[id].station.timeline.drop("wrong_date", max(count, 0))
        undo = {key: self._stored(*key) for key in changes if key[0] in ids}
        for id in ids:
            self._stations.roster.touch(id, now)
        self._saver.save(now)
        for id, index in undo:
            self._store.put_step(id, index, changes[id, index])
            if index != running:
                self._store.put_checkpoint(id, None)
        self._stations.reload({id for id, _ in undo}, now)
        return undo

    def _stored(self, id: str, index: int) -> Step | None:
        return next(self._store.steps(id, index, index + 1), None)


def _readings(step: Step | None) -> dict[str, int]:
    return step.counts if step else {}

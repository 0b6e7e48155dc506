"""On the live clock: each station sees the wall clock when it is due, and a late reading is saved sooner."""

import math
import time

from edgeagent.bugs import Bugs
from edgeagent.daemon.publishing.session import Session
from edgeagent.daemon.roster import Served
from edgeagent.daemon.saving.saver import SAVE_SECONDS, Saver
from edgeagent.daemon.stations import Stations
from edgeagent.daemon.timekeeping.redating import Redating
from edgeagent.daemon.timekeeping.timekeeper import Timekeeper
from edgeagent.readings import Reading
from edgeagent.station.clocks.clock import Waited
from edgeagent.station.clocks.live import aged, own_time
from edgeagent.station.series.timeline import OLDEST_SECONDS
from edgeagent.steps import step_of

_PAUSE_SECONDS = 0.25
"""Before a round, so that readings that come together are in one revision."""
_LATE_SECONDS = SAVE_SECONDS / 2
"""A reading that is older on arrival is not acknowledged until it is saved. A younger one hastens that."""
_STORED_SECONDS = 300.0
"""A reading this old was stored by its device, which may send newer ones straight after."""
_BATCH_GAP_SECONDS, _LONGEST_BATCH_SECONDS = 1.0, 4.0


class LiveTimekeeper(Timekeeper):
    def __init__(
        self, stations: Stations, saver: Saver, session: Session, redating: Redating, bugs: Bugs
    ) -> None:
        self._stations, self._roster, self._saver = stations, stations.roster, saver
        self._session, self._redating, self._bugs = session, redating, bugs
        self._due = -math.inf
        """No station is due sooner."""
        self._round_at: float | None = None
        """When the next round begins, by the monotonic clock, once a station is due."""
        self._seen, self._outage = 0.0, session.outage

    def add(self, id: str, reading: Reading, now: float, arrived: float, waited: Waited = None) -> bool:
        served = self._roster[id]
        if served.station.timeline.state.open is None:
            self._roster.to_tick[id] = None  # its first forecast does not wait
        self._stations.add(id, reading, now, arrived, waited)
        measured = own_time(aged(reading, arrived, waited), arrived)
        if measured is None:
            return False
        if arrived - measured > _STORED_SECONDS:
            _extend_batch(served)
        self._saver.within(max(SAVE_SECONDS - (now - measured), _LATE_SECONDS))
        changes_a_closed_step = now - measured < OLDEST_SECONDS and step_of(measured) < step_of(now)
        if changes_a_closed_step:
            self._saver.hasten(served, step_of(measured))
        return arrived - measured > _LATE_SECONDS

    def begin(self) -> None:
        self._redating.begin()

    def watch_clock(self) -> None:
        with self._bugs.contained("following the clock"):
            self._redating.tend()

    def trust_clock(self) -> None:
        self._redating.trust()

    def tick(self, deadline: float, unread_since: float) -> None:
        roster, now = self._roster, time.time()
        if not roster.to_tick:
            self._plan(now)
        while roster.to_tick and (elapsed := time.monotonic()) < deadline:
            id = next(iter(roster.to_tick))
            del roster.to_tick[id]
            roster.stirred.add(id)
            # A forecast now would stand on the oldest readings of a batch that is still coming.
            if elapsed >= roster[id].batch_ends_at:
                with self._bugs.contained(f"station {id}"):
                    self._stations.tick(id, now, min(now, unread_since), self._session.outage)

    def idle_seconds(self) -> float:
        if self._roster.to_tick or self._roster.stirred:
            return 0.0
        return self._due - time.time() if self._round_at is None else self._round_at - time.monotonic()

    def _plan(self, now: float) -> None:
        """Begin a round of the stations that are due, if it is time for one."""
        roster, elapsed = self._roster, time.monotonic()
        while roster.stirred:
            served = roster[roster.stirred.pop()]
            with self._bugs.contained(f"station {served.station.id}"):
                served.due = served.station.due()
            self._due = min(self._due, served.due)
        clock_has_turned = step_of(now) != step_of(self._seen) or now < self._seen
        for_all = clock_has_turned or self._session.outage != self._outage
        self._seen, self._outage = now, self._session.outage
        if self._round_at is None and now >= self._due:
            self._round_at = elapsed + _PAUSE_SECONDS
        if for_all or (self._round_at is not None and elapsed >= self._round_at):
            everyone = roster.everyone()
            roster.to_tick.update((one.station.id, None) for one in everyone if for_all or one.due <= now)
            self._due = min((one.due for one in everyone if one.due > now), default=math.inf)
            self._round_at = None


def _extend_batch(served: Served) -> None:
    elapsed = time.monotonic()
    if elapsed - served.batch_began_at > 2 * _LONGEST_BATCH_SECONDS:
        served.batch_began_at = elapsed
    served.batch_ends_at = min(elapsed + _BATCH_GAP_SECONDS, served.batch_began_at + _LONGEST_BATCH_SECONDS)

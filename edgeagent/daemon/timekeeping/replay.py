"""On the replay clock there is no time but the readings', so silence is that of one while others go on."""

from edgeagent.daemon.saving.saver import SAVE_SECONDS, Saver
from edgeagent.daemon.stations import Stations
from edgeagent.daemon.timekeeping.timekeeper import Timekeeper
from edgeagent.readings import Reading
from edgeagent.station.clocks.clock import Waited

_ROUND_SECONDS = 600
"""How often, in replayed time, the silent stations are looked for."""


class ReplayTimekeeper(Timekeeper):
    def __init__(self, stations: Stations, saver: Saver) -> None:
        self._stations, self._roster, self._saver = stations, stations.roster, saver
        self._replayed = 0.0
        """The latest time that a station had reached at the last round."""

    def add(self, id: str, reading: Reading, now: float, arrived: float, waited: Waited = None) -> bool:
        served = self._roster[id]
        before = served.station.clock.now
        self._stations.add(id, reading, now, arrived, waited)
        if before:  # a first stamp has nothing to vouch for it
            self._replayed = self._replayed or before
            self._overtake(id, now)
        if reading.time is not None:
            self._saver.hasten(served, int(reading.time // SAVE_SECONDS))
        return True

    def begin(self) -> None:
        self._replayed = max((served.station.clock.now for served in self._roster.everyone()), default=0.0)

    def _overtake(self, leader: str, now: float) -> None:
        reached = self._roster[leader].station.clock.now
        if reached - self._replayed < _ROUND_SECONDS:
            return
        for id, served in self._roster.items():
            if id != leader:
                served.station.timeline.state.overtaken += reached - self._replayed
                self._stations.review(id, now)
        self._replayed = reached

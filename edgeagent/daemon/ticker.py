"""Shows the wall clock to every station once a second."""

import time
from collections import deque

from edgeagent.bugs import Bugs
from edgeagent.daemon.intake import Intake
from edgeagent.daemon.stations import Stations
from edgeagent.steps import step_of


class Ticker:
    def __init__(self, stations: Stations, intake: Intake, bugs: Bugs) -> None:
        self._stations, self._intake, self._bugs = stations, intake, bugs
        self.waiting: deque[str] = deque()
        """The stations that this round has yet to reach."""
        self._began = 0.0, 0.0

    def tick(self, deadline: float, unread_since: float) -> None:
        """Work until a monotonic time. No hour closes while messages that arrived in it are unread."""
        now, elapsed = time.time(), time.monotonic()
        last, since = self._began
        due = abs(now - last) >= 1 or elapsed - since >= 1 or step_of(now) > step_of(last)
        if due and not self.waiting:
            self._began = now, elapsed
            self.waiting.extend(self._stations.served)
        while self.waiting and time.monotonic() < deadline:
            id = self.waiting.popleft()
            if id in self._stations.served and not self._intake.awaits_batch(id, elapsed):
                with self._bugs.contained(f"station {id}"):
                    self._stations.tick(id, now, min(now, unread_since))

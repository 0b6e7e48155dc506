"""What the loop and the intake ask of either timekeeper."""

import math
from abc import ABC, abstractmethod

from edgeagent.readings import Reading
from edgeagent.station.clocks.clock import Waited


class Timekeeper(ABC):
    """Every reading reaches its station through it. Times are the wall clock's, but for deadlines."""

    @abstractmethod
    def add(self, id: str, reading: Reading, now: float, arrived: float, waited: Waited = None) -> bool:
        """Give a reading to its station. True if it is so old that the broker must keep it until a save."""

    def begin(self) -> None:
        """The stored stations are loaded, and no reading has been counted."""

    def watch_clock(self) -> None:
        """Call at each turn of the loop, before the stations see the time."""

    def trust_clock(self) -> None:
        """The owner is about to change the history."""

    def tick(self, deadline: float, unread_since: float) -> None:
        """Show the time to the stations that are due. No hour closes while messages of it are unread."""

    def idle_seconds(self) -> float:
        """The seconds until `tick` has something to do."""
        return math.inf

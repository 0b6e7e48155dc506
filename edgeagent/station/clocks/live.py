"""The live clock: the time is the wall clock's, and a reading may say that it is somewhat older."""

from msgspec.structs import replace

from edgeagent.readings import STEP_SECONDS, Reading
from edgeagent.station.clocks.clock import Clock, Dated, Waited
from edgeagent.station.series.recall import meet_clock
from edgeagent.station.series.timeline import CLOCK_SLACK_SECONDS, OLDEST_SECONDS
from edgeagent.steps import step_of

_AHEAD_SECONDS = 300
_CLOCK_SET = 1_577_836_800  # 2020: an earlier stamp comes from a clock that was never set


def own_time(reading: Reading, now: float) -> float | None:
    """A reading's time, where the live clock can trust it: zoned, set, and not in the future."""
    time = reading.time
    return time if time is not None and reading.zoned and _CLOCK_SET <= time <= now + _AHEAD_SECONDS else None


def aged(reading: Reading, arrived: float, waited: Waited) -> Reading:
    """With a time, if it says how old it is and has not waited since."""
    return replace(reading, time=arrived - reading.age) if reading.age and not waited else reading


class LiveClock(Clock):
    def date(self, reading: Reading, arrived: float, waited: Waited) -> list[Dated]:
        reading = aged(reading, arrived, waited)
        time = own_time(reading, arrived)
        if time is None and waited:
            self._timeline.drop(waited)
            return []
        self.now = arrived
        if time is not None and time < arrived - OLDEST_SECONDS:
            self.refuse("too_late", arrived)
            return []
        return [Dated(reading, min(time or arrived, arrived), arrived, waited is not None)]

    @staticmethod
    def can_date(reading: Reading, arrived: float) -> bool:
        time = own_time(reading, arrived)
        return time is not None and time >= arrived - OLDEST_SECONDS

    def start(self, now: float) -> None:
        self.now = now
        meet_clock(self._timeline, now)

    def displaced(self, now: float) -> bool:
        """Whether the clock went back, or forward over stored steps, or has caught up with them."""
        index = self._timeline.open
        if self._timeline.protected and now >= self._timeline.protected_until:
            return True
        if index is None:
            return False
        if now < index * STEP_SECONDS - CLOCK_SLACK_SECONDS:
            return True
        return step_of(now) > index + 1 and any(index <= i <= step_of(now) for i in self._timeline.protected)

    def offline(self, now: float, device: tuple[str, str]) -> None:
        self._timeline.release(now, device)

    def refuse(self, cause: str, arrived: float) -> None:
        self._timeline.refuse(cause, arrived)

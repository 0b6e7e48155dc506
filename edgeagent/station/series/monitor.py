"""Whether a sensor can be believed: it may fall silent, freeze, reach its limit or send error codes."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from edgeagent.readings import FOG_HUMIDITY
from edgeagent.remarks import Remark, remark
from edgeagent.station.series.health import NO_BROKER, Notice, Problem, State

_HOUR = 3600.0
HOLD_SECONDS = 6 * _HOUR
"""How long the silence of a report-on-change source means "the same"."""

_OFFLINE_SECONDS = 10.0
"""Keeps a source that flaps between a value and none from flooding the topics."""

_FROZEN_HOURS, _FOG_HOURS = 11, 24
"""The soonest that an unchanging PM2.5, and humidity, count as stuck."""

LOWEST_CEILING = 500.0
"""No sensor's range ends below this PM2.5."""
_SDS011_CEILING = 999.9
# Other sensors saturate here, but frying can hold one there for some minutes.
_INDOOR_CEILINGS = (999.0, 1000.0)

_LEAST_PATIENCE, _FIRST_PATIENCE = _HOUR / 2, 2 * _HOUR
_ERRORS_IN_A_ROW = 3
_EXCUSED_LAG = 4 * _HOUR
"""A monitor's feed runs hours behind, and so does a clock in the wrong zone."""
_ERROR_VALUES = ("sentinel", "not_a_number", "out_of_range", "above_range")


class Verdict(NamedTuple):
    """A state, what is wrong, and since when in Unix seconds."""

    state: State
    reason: Problem | None = None
    since: float | None = None


class Refusal(msgspec.Struct):
    """What has come in place of PM2.5, since the last that was usable."""

    cause: str
    first: float
    last: float
    count: int = 1
    fault: Problem | None = None
    """What the message itself gave as the cause, such as a flat battery."""

    def reason(self) -> Problem:
        return self.fault or Remark(self.cause)


class Run(msgspec.Struct):
    """A stretch of identical readings."""

    value: float = -1.0
    first: float = 0.0
    last: float = 0.0
    count: int = 0

    def extend(self, value: float, time: float) -> None:
        """Lengthen the run, or start a new one."""
        if value != self.value or not -HOLD_SECONDS < time - self.last < 2 * HOLD_SECONDS:
            self.value, self.first, self.count = value, time, 0
        self.last = time
        self.count += 1

    def lasted(self, hours: float, readings: int) -> bool:
        """Whether the run is at least this long."""
        return self.count >= readings and self.last - self.first >= hours * _HOUR


class Monitor(msgspec.Struct):
    """Watches one station's readings for silence and for values that no longer move."""

    pm25: Run = msgspec.field(default_factory=Run)
    humidity: Run = msgspec.field(default_factory=Run)
    heard: float | None = None
    """When PM2.5 last arrived."""
    lag: float = 0.0
    """How old the newest live PM2.5 was by then."""
    cadence: float | None = None
    """The longest recent wait for PM2.5. Each shorter wait lowers it by a quarter of that wait."""
    live: bool = False
    """Whether the cadence is that of readings as they arrived. A file's rows say nothing of that."""
    on_change: bool = False
    offline: bool = False
    complaint: Problem | None = None
    """What the latest PM2.5 message said about its own sensor."""
    usual: float = 0.0
    """The running mean of the readings of 1 µg/m³ or more."""
    last_usual: float = 0.0
    refusal: Refusal | None = None
    heard_other: float = 0.0
    """When a reading without PM2.5 last arrived."""
    complained: float | None = None
    fogged: float | None = None

    before: float = 0.0
    """The PM2.5 before the present run of one value."""
    bad_nearby: bool = False
    """Its neighbours have read bad air since it reached its limit. The network sets it."""
    outage: tuple[float, float] | None = None
    """From when to when the agent was last without its broker. The daemon sets it."""

    @property
    def measured(self) -> float | None:
        """When the newest PM2.5 was taken."""
        return self.heard and self.heard - self.lag

    def go_live(self) -> None:
        if not self.live:
            self.live, self.cadence, self.heard = True, None, None

    def hear(self, pm25: float, time: float, now: float) -> None:
        """Note that PM2.5 measured at `time` arrived at `now`."""
        if pm25 != self.pm25.value:
            self.before, self.bad_nearby = self.pm25.value, False
        self.pm25.extend(pm25, time)
        if pm25 >= 1:
            self.usual += 0.02 * (pm25 - self.usual)
            self.last_usual = time
        wait = 0.0 if self.heard is None else now - self.heard
        # A punctual reading at the usual pace would leave the cadence as it is, and most are such.
        if wait != self.cadence or now != time or self.on_change or wait > _HOUR:
            self._follow_cadence(wait, now - time)
        if self.live:
            self.lag = 0.0 if self.on_change else max(now - max(time, self.measured or time), 0.0)
        self.heard, self.offline, self.refusal = now, False, None

    def _follow_cadence(self, wait: float, age: float) -> None:
        # A device that uploads in batches shows it at once, by the age of what it sends.
        longest = max(min(wait, self.patience()), min(age, _HOUR))
        if self.cadence is not None:
            self.cadence = max(longest, self.cadence - max(wait, 0.0) / 4)
        elif wait >= 1:
            self.cadence = longest

    def hear_humidity(self, humidity: float, time: float) -> None:
        self.humidity.extend(humidity, time)
        self.fogged = (self.fogged or time) if humidity >= FOG_HUMIDITY else None

    def hear_complaint(self, complaint: Remark | None, time: float) -> None:
        if complaint != self.complaint:
            self.complaint, self.complained = complaint, time

    def refuse(self, cause: str, now: float, fault: Remark | None = None) -> None:
        """Note that something arrived which gave no PM2.5. The cause is the code of a problem."""
        before = self.refusal or Refusal(cause, now, now, 0)
        self.refusal = Refusal(cause, before.first, now, before.count + 1, fault)

    def patience(self) -> float:
        """The seconds of silence after which the station is stale."""
        if self.on_change:
            return _OFFLINE_SECONDS if self.offline else HOLD_SECONDS
        return min(max(4 * self.cadence, _LEAST_PATIENCE), 24 * _HOUR) if self.cadence else _FIRST_PATIENCE

    def sends_errors(self) -> bool:
        """Whether the sensor itself keeps saying that it has no value, which is more than silence."""
        refusal = self.refusal
        return refusal is not None and refusal.cause in _ERROR_VALUES and refusal.count >= _ERRORS_IN_A_ROW

    def at_limit(self, now: float) -> bool:
        """Whether it is pinned or above its range, as smoke and a fault both make it."""
        return self.judge(now).state == "sensor_fault"

    def suggests_smoke(self, threshold: float) -> bool:
        """For a sensor at its limit: whether the air was bad on the way there, or is bad nearby."""
        return self.bad_nearby or (self.pm25.value if self.sends_errors() else self.before) > threshold

    def topped_out(self) -> bool:
        """Whether the latest reading is the SDS011's highest, which a dirty inlet gives too."""
        return self.pm25.value == _SDS011_CEILING

    def stuck(self) -> tuple[State, Remark] | None:
        """The state and reason, where PM2.5 is pinned or frozen."""
        run = self.pm25
        if run.value <= 1 or (run.value < LOWEST_CEILING and run.count < 10):
            return None  # clean indoor air sits at 0 or 1 for weeks
        # A slow sensor has too few readings in a step to tell a wild one from a pinned one by waiting.
        topped = self.topped_out() and (run.count > 1 or (self.cadence or 0) > 600)
        hours = 0.25 if run.value in _INDOOR_CEILINGS else 3
        if topped or (run.value >= LOWEST_CEILING and run.lasted(hours, 3)):
            return "sensor_fault", remark("pinned", pm25=run.value)
        if run.lasted(_FROZEN_HOURS if run.value > 3 else 48, 10):
            return "stale", remark("frozen", pm25=run.value)
        return None

    def humidity_stuck(self) -> bool:
        """Whether humidity has stopped moving. Fog can hold it at the top for a night."""
        return self.humidity.lasted(_FOG_HOURS if self.humidity.value >= 99 else 72, 12)

    def far_from_stuck(self) -> bool:
        """Whether an hour more of the same values would still freeze neither PM2.5 nor humidity."""
        pm25_is_fine = self.pm25.value <= 1 or not self.pm25.lasted(_FROZEN_HOURS - 1, 0)
        return pm25_is_fine and not self.humidity.lasted(_FOG_HOURS - 1, 0)

    def believed(self, now: float) -> bool:
        """Whether the state is `ok`."""
        return not (now > self.overdue_after() or self._overflows(now)) and self.stuck() is None

    def judge(self, now: float) -> Verdict:
        """The state at `now`, and the reason for it."""
        if self.refusal and self._overflows(now):
            return Verdict("sensor_fault", self.refusal.reason(), self.refusal.first)
        if now > self.overdue_after():
            since = self.measured or (self.refusal.first if self.refusal else None)
            return Verdict("stale", self._absence(now), since)
        if stuck := self.stuck():
            return Verdict(*stuck, self.pm25.first)
        return Verdict("ok")

    def warnings(self, now: float) -> Iterator[Notice]:
        """The warnings of a sensor that is `ok`, the most serious first."""
        refusal, overdue = self.refusal, now - (self.heard or now) >= (self.cadence or 0)
        if refusal and (refusal.fault or (refusal.count >= _ERRORS_IN_A_ROW and overdue)):
            yield Notice.of("unusable", refusal.first, refusal.reason())
        if self.complaint:
            yield Notice.of("device_fault", self.complained, self.complaint)
        if self.usual > 5 and self.pm25.last - self.last_usual > 72 * _HOUR:
            yield Notice.of("near_zero", self.last_usual)
        if self.humidity_stuck():
            stuck = remark("humidity_stuck", humidity=self.humidity.value)
            yield Notice.of(stuck.code, self.humidity.first, stuck)
        elif self.humidity.value >= FOG_HUMIDITY and now - self.humidity.last < 2 * _HOUR:
            yield Notice.of("fog", self.fogged)

    def cut_off(self, now: float) -> Notice | None:
        """A warning, if the agent's own outage explains the silence of a sensor that sent until then."""
        last = self.refusal.last if self.refusal else self.heard
        if self.outage is None or last is None or self.offline:
            return None
        (start, end), patience = self.outage, self.patience()
        missed = min(end, now) - max(start, last)
        explains = start <= last + patience and missed >= patience / 2 and now <= end + patience
        return Notice.of(NO_BROKER, last) if explains and now - last > patience else None

    def overdue_after(self) -> float:
        """The time after which the sensor is stale, unless PM2.5 comes."""
        if self.heard is None:
            return -math.inf
        patience = min(self.patience(), _LEAST_PATIENCE) if self.sends_errors() else self.patience()
        return self.heard - max(self.lag - _EXCUSED_LAG, 0) + patience

    def _overflows(self, now: float) -> bool:
        if self.refusal is None or self.refusal.cause != "above_range":
            return False
        return self.sends_errors() and now - self.refusal.last <= self.patience()

    def _absence(self, now: float) -> Problem:
        """Why there is no PM2.5. What the sensor sent instead counts for as long as PM2.5 would."""
        lately = now - self.patience()
        if notice := self.cut_off(now):
            return notice.problem
        if self.offline and self.heard is not None:
            return Remark("offline")
        if self.refusal and self.refusal.last >= lately:
            return self.refusal.reason()
        if self.heard and self.heard >= lately and self.lag > _HOUR:
            return Remark("lagging")
        if self.heard_other and self.heard_other >= lately:
            return Remark("no_pm25")
        if self.heard is None and not self.refusal:
            return Remark("never_heard")
        return Remark("silent")

"""Whether a sensor can be believed."""

from typing import Literal

import msgspec

State = Literal["ok", "stale", "sensor_fault"]

_HOUR = 3600.0
HOLD_SECONDS = 6 * _HOUR
"""How long the silence of a report-on-change source means "the same"."""

_OFFLINE_SECONDS = 10.0
"""Keeps a source that flaps between a value and none from flooding the topics."""

LOWEST_CEILING = 500.0
"""No sensor's range ends below this PM2.5."""
_SDS011_CEILING = 999.9
# Other sensors saturate here, but frying can hold one there for some minutes.
_INDOOR_CEILINGS = (999.0, 1000.0)


class Health(msgspec.Struct, frozen=True):
    """The payload of the health topic. A reason beside `ok` is a warning: forecasts go on."""

    state: State
    reason: str | None
    dropped: dict[str, int]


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
    cadence: float | None = None
    """The longest recent wait for PM2.5, fading with a half-life of 12 hours."""
    on_change: bool = False
    offline: bool = False
    complaint: str | None = None
    """What the latest PM2.5 message said about its own sensor."""
    usual: float = 0.0
    """The running mean of the readings of 1 µg/m³ or more."""
    last_usual: float = 0.0

    def hear(self, pm25: float, time: float, now: float) -> None:
        """Note that PM2.5 measured at `time` arrived at `now`."""
        self.pm25.extend(pm25, time)
        if pm25 >= 1:
            self.usual += 0.02 * (pm25 - self.usual)
            self.last_usual = time
        wait = 0.0 if self.heard is None else now - self.heard
        # A device that uploads in batches shows it at once, by the age of what it sends.
        longest = max(min(wait, self.patience()), min(now - time, _HOUR))
        if self.cadence is not None:
            self.cadence = max(longest, self.cadence * 0.5 ** (max(wait, 0.0) / (12 * _HOUR)))
        elif wait >= 1:
            self.cadence = longest
        self.heard, self.offline = now, False

    def patience(self) -> float:
        """The seconds of silence after which the station is stale."""
        if self.on_change:
            return _OFFLINE_SECONDS if self.offline else HOLD_SECONDS
        return min(max(4 * (self.cadence or 2 * _HOUR), _HOUR / 2), 24 * _HOUR)

    def topped_out(self) -> bool:
        """Whether the latest reading is the SDS011's highest, which a dirty inlet gives too."""
        return self.pm25.value == _SDS011_CEILING

    def stuck(self) -> tuple[State, str] | None:
        """The state and reason, where PM2.5 is pinned or frozen."""
        run = self.pm25
        if run.value <= 1 or (run.value < LOWEST_CEILING and run.count < 10):
            return None  # clean indoor air sits at 0 or 1 for weeks
        # A slow sensor has too few readings in a step to tell a wild one from a pinned one by waiting.
        topped = self.topped_out() and (run.count > 1 or (self.cadence or 0) > 600)
        hours = 0.25 if run.value in _INDOOR_CEILINGS else 3
        if topped or (run.value >= LOWEST_CEILING and run.lasted(hours, 3)):
            return "sensor_fault", f"PM2.5 is pinned at {run.value:g}, the sensor's limit: check its inlet"
        if run.lasted(11 if run.value > 3 else 48, 10):
            return "stale", f"PM2.5 is frozen at {run.value:g}: restart the sensor"
        return None

    def humidity_stuck(self) -> bool:
        """Whether humidity has stopped moving. Fog can hold it at the top for a night."""
        return self.humidity.lasted(24 if self.humidity.value >= 99 else 72, 12)

    def believed(self, now: float) -> bool:
        """Whether the state is `ok`."""
        return self.heard is not None and now - self.heard <= self.patience() and self.stuck() is None

    def judge(self, now: float) -> tuple[State, str | None]:
        """The state at `now`, and the reason for it or a warning."""
        if self.heard is None:
            return "stale", "no PM2.5 has arrived yet"
        if now - self.heard > self.patience():
            if self.offline:
                return "stale", "the sensor is offline or switched off, as its own messages say"
            return "stale", "the sensor is silent: no usable PM2.5 for longer than is usual for it"
        if stuck := self.stuck():
            return stuck
        if self.complaint:
            return "ok", self.complaint
        if self.usual > 5 and self.pm25.last - self.last_usual > 72 * _HOUR:
            return "ok", "PM2.5 has stayed near zero for days: unless the air is filtered, check the inlet"
        if self.humidity_stuck():
            return "ok", f"humidity is stuck at {self.humidity.value:g}% and is left out"
        if self.humidity.value >= 90 and now - self.humidity.last < 2 * _HOUR:
            return "ok", "humidity is over 90%: fog can read as PM2.5"
        return "ok", None

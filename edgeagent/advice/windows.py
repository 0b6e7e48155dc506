"""The owner's named times of day, such as the school run, on the local clock."""

import itertools
import math
from datetime import date, datetime, time, timedelta
from typing import Annotated

import msgspec
from msgspec import Meta

from edgeagent.forecast.message import Forecast
from edgeagent.readings import STEP_SECONDS, format_time

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_WEEKDAYS = {name: {number} for number, day in enumerate(_DAYS) for name in (day, day[:3])}
_WEEKDAYS |= {"weekdays": {0, 1, 2, 3, 4}, "weekends": {5, 6}}
_DAY = timedelta(days=1)

_Clock = Annotated[
    str,
    Meta(pattern=r"^(([01]?\d|2[0-3]):[0-5]\d|24:00)\Z", description='a time in quotes, such as "07:30"'),
]


class WindowForecast(msgspec.Struct, frozen=True):
    """A window's next turn, widened to whole steps. Its figures wait for the forecast to reach its end."""

    start: str
    end: str
    pm25: float | None
    """The mean of the medians of its hours that are not over."""
    risk: float | None
    """That of the worst of those hours."""


class Window(msgspec.Struct, frozen=True, kw_only=True):
    """One `[windows.NAME]` table. A window that spans midnight belongs to the day on which it starts."""

    start: _Clock = msgspec.field(name="from")
    """The local time at which the window starts, in quotes, from `"00:00"` to `"24:00"`."""
    end: _Clock = msgspec.field(name="to")
    """The local time at which it ends. A time before `from` means the next day."""
    days: tuple[str, ...] = _DAYS
    """The days on which it starts, such as `["mon", "friday"]` or `["weekends"]`. By default, every day."""

    def __post_init__(self) -> None:
        if _since_midnight(self.start) % _DAY == _since_midnight(self.end):
            raise ValueError('from and to are the same time: a whole day is from "00:00" to "24:00"')
        if not self.days or any(day.lower() not in _WEEKDAYS for day in self.days):
            raise ValueError('expected days such as ["mon", "tuesday"], ["weekdays"] or ["weekends"]')

    def next_turn(self, now: float) -> tuple[int, int]:
        """The start and end, in Unix seconds and whole steps, of the first turn that is not over."""
        weekdays = {number for day in self.days for number in _WEEKDAYS[day.lower()]}
        days = (_local_date(now) + ahead * _DAY for ahead in itertools.count(-2))
        turns = (self._turn(day) for day in days if day.weekday() in weekdays)
        return next((start, end) for start, end in turns if end > max(start, now))

    def forecast(self, forecast: Forecast) -> WindowForecast:
        """What the air will be like in the next turn. A failed sensor's last forecast gives no figures."""
        now = forecast.start_of(0)
        start, end = self.next_turn(now)
        first, last = max(0, start - now) // STEP_SECONDS, (end - now) // STEP_SECONDS
        pm25 = risk = None
        if forecast.current is not None and last <= len(forecast.hourly_risk):
            pm25 = round(float(forecast.hours[first:last, 1].mean()), 1)
            risk = round(float(forecast.hourly_risk[first:last].max()), 3)
        return WindowForecast(format_time(start), format_time(end), pm25, risk)

    def _turn(self, day: date) -> tuple[int, int]:
        """Empty where the clocks skip all of it."""
        start, end = (datetime.combine(day, time()) + _since_midnight(at) for at in (self.start, self.end))
        # With `fold`, a last minute that comes twice is the second, and a skipped one falls before the skip.
        last = (end + _DAY * (end <= start) - timedelta(minutes=1)).replace(fold=1)
        return (
            math.floor(start.timestamp() / STEP_SECONDS) * STEP_SECONDS,
            math.ceil((last.timestamp() + 60) / STEP_SECONDS) * STEP_SECONDS,
        )


def _since_midnight(clock: str) -> timedelta:
    hours, minutes = clock.split(":")
    return timedelta(hours=int(hours), minutes=int(minutes))


def _local_date(seconds: float) -> date:
    return datetime.fromtimestamp(seconds).date()  # noqa: DTZ006

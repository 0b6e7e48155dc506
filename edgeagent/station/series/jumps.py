"""Tells a jump in the air from one wild reading, as the readings come.

A reading far from the recent ones is doubted. If the next is far on the same side, the air has jumped, and
what came before says nothing about the present. If not, it was a spike. History is not changed by either.
"""

import math

import msgspec

from edgeagent.steps import Minutes

_RECENT_SECONDS = 600
_FAR_RATIO, _FAR_PM25 = 1.5, 10.0
_WAIT_SECONDS = 240.0
"""A sensor that is slower than this is not waited for."""
_HELD_SECONDS = 90.0
"""A report-on-change value that has stood this long has outlasted the usual minute between samples."""


class Jumps(msgspec.Struct, omit_defaults=True):
    """Part of a stored format: add fields, never change them. Times are Unix seconds."""

    believed: Minutes = {}
    """The latest ten minutes' readings since the last jump, without spikes. Minutes count from 1970."""
    heard: float = 0.0
    doubted: float | None = None
    """The latest reading, if it is far from those believed."""
    wait_until: float = 0.0
    jumped: float = 0.0
    spiked: float = 0.0
    noisy: bool = False
    """The last spike came soon after another, so neither stands alone."""

    def hear(self, pm25: float, time: float, *, on_change: bool) -> bool:
        """Take a reading, and say whether it confirms a jump."""
        gap = time - self.heard
        if -_RECENT_SECONDS < gap < 0:
            return False
        if gap < 0 or (gap > _RECENT_SECONDS and not on_change):
            self.forget()
        doubted, side = self.doubted, self._side(pm25)
        self.heard, self.doubted = time, None
        if doubted is not None:
            if side == self._side(doubted):
                self._jump(min(pm25, doubted) if side > 0 else max(pm25, doubted), time)
                return True
            self.spiked, self.noisy = time, time - self.spiked < _RECENT_SECONDS
        if side:
            worth_waiting = (on_change or gap <= _WAIT_SECONDS) and time - self.spiked >= _RECENT_SECONDS
            self.doubted, self.wait_until = pm25, time + worth_waiting * _WAIT_SECONDS
        else:
            self._believe(pm25, time)
        return False

    def hold(self, now: float) -> bool:
        """A report-on-change source is still silent. Say whether that confirms a jump."""
        if self.doubted is None or now < self.held_at():
            return False
        self._jump(self.doubted, now)
        return True

    def held_at(self) -> float:
        """When that silence will have lasted long enough."""
        return math.inf if self.doubted is None else self.heard + _HELD_SECONDS

    @property
    def level(self) -> float:
        """The mean of the believed readings. There must be one."""
        total, count = map(sum, zip(*self.believed.values(), strict=True))
        return float(total / count)

    def undecided(self, now: float) -> bool:
        """Whether the next reading is worth waiting for, since it will settle a doubt."""
        return self.doubted is not None and self.heard <= now < self.wait_until

    def present(self, now: float) -> Minutes:
        """The readings that stand for the present. Empty where all of the last ten minutes' do."""
        event = max(self.jumped, 0.0 if self.noisy else self.spiked)
        return self.believed if 0 <= now - event < _RECENT_SECONDS else {}

    def forget(self) -> None:
        """Start afresh with the next reading."""
        self.believed, self.doubted, self.jumped, self.spiked = {}, None, 0.0, 0.0

    def _side(self, pm25: float) -> float:
        """1 for far above the believed readings, -1 for far below, else 0."""
        if not self.believed:
            return 0
        level = self.level
        lower, higher = sorted((pm25, level))
        far = higher > max(_FAR_RATIO * lower, lower + _FAR_PM25)
        return math.copysign(far, pm25 - level)

    def _jump(self, pm25: float, time: float) -> None:
        self.believed, self.doubted, self.jumped = {}, None, time
        self._believe(pm25, time)

    def _believe(self, pm25: float, time: float) -> None:
        minute = int(time // 60)
        if minute not in self.believed:
            self.believed = {
                m: own for m, own in self.believed.items() if 60 * (minute - m) < _RECENT_SECONDS
            }
        total, count = self.believed.get(minute, (0.0, 0))
        self.believed[minute] = total + pm25, count + 1

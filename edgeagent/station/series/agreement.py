"""Whether the devices that feed one station its PM2.5 agree."""

import math

import msgspec

from edgeagent.remarks import Remark, remark

MAX_DEVICES = 8

_FLOOR = 5.0
_MEMORY_SECONDS = 6 * 3600.0
_LEAST_TURNS = 2
_APART, _TOGETHER = math.log(2), math.log(1.6)


class Share(msgspec.Struct):
    """One device's part. A stored format: add fields, never change them."""

    level: float
    """The running mean of the logarithm of its PM2.5, with the floor."""
    last: float
    count: int = 0
    turns: int = 0
    """How often it has followed another device. One that replaces another does so once."""


class Agreement(msgspec.Struct, omit_defaults=True):
    """Empty while one device feeds the station. A stored format: add fields, never change them."""

    shares: dict[str, Share] = {}
    apart_since: float | None = None

    def hear(self, device: str, pm25: float, time: float, *, turn: bool) -> None:
        """`turn` says that the reading before was another device's."""
        level = math.log(pm25 + _FLOOR)
        shares = {name: one for name, one in self.shares.items() if abs(time - one.last) < _MEMORY_SECONDS}
        if device in shares or len(shares) < MAX_DEVICES:
            own = shares.setdefault(device, Share(level, time))
            own.count += 1
            own.level += (level - own.level) * max(1 / own.count, abs(time - own.last) / _MEMORY_SECONDS)
            own.last, own.turns = time, own.turns + turn
        self.shares = shares if turn or len(shares) > 1 else {}
        levels = [share.level for _, share in self._compared()]
        apart = len(levels) > 1 and levels[-1] - levels[0] > (_TOGETHER if self.apart_since else _APART)
        self.apart_since = (self.apart_since or time) if apart else None

    def problem(self) -> Remark | None:
        """While they disagree."""
        if self.apart_since is None:
            return None
        (lower, low), *_, (higher, high) = self._compared()
        return remark("devices_apart", lower=lower, low=_about(low), higher=higher, high=_about(high))

    def _compared(self) -> list[tuple[str, Share]]:
        """From the lowest to the highest."""
        proven = [(name, share) for name, share in self.shares.items() if share.turns >= _LEAST_TURNS]
        return sorted(proven, key=lambda pair: pair[1].level)


def _about(share: Share) -> int:
    """Coarse, since each change is published."""
    pm25 = max(0, round(math.exp(share.level) - _FLOOR))
    return pm25 if pm25 < 10 else round(pm25, 1 - len(str(pm25)))

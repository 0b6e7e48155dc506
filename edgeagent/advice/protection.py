"""How much of the PM2.5 outside gets into a room, and whether that is more than usual.

A share is the median of the hourly ratios, so a few hours of cooking or airing do not move it. Only hours
with some pollution outside count: in clean air, a ratio measures the room's own dust and the sensors' noise.
"""

import msgspec
import numpy as np
from numpy.typing import NDArray

from edgeagent.advice.switches import Switches
from edgeagent.forecast.ring import WINDOW, Ring
from edgeagent.remarks import Remark, remark

_DAY_STEPS = 24
_POLLUTED_PM25 = 10.0
_LEAST_STEPS, _LEAST_USUAL_STEPS = 8, 48

# Each pair is (less protected from, no longer below).
_TIMES_USUAL = (1.5, 1.3)
_EXCESS_PM25 = (5.0, 3.0)
"""Over what the usual share would give. Twice next to nothing is no cause for alarm."""


class Protection(msgspec.Struct, frozen=True):
    """A value is None where there are too few hours to tell. A stored format."""

    share: float | None
    """The room's PM2.5 over that outside, in the last 24 hours."""
    usual: float | None
    """The same, in the four weeks before."""
    weaker: bool | None
    """Whether the room is clearly less protected than usual."""
    summary: Remark


def protection(room: str, indoor: Ring, outdoor: Ring, last: int, switches: Switches) -> Protection:
    """From the two stations' steps up to the one with the index `last`."""
    inside, outside = _hours(indoor, last), _hours(outdoor, last)
    paired = ~np.isnan(inside + outside)
    telling = paired & (outside >= _POLLUTED_PM25)
    recent = np.arange(WINDOW) >= WINDOW - _DAY_STEPS
    day, before = telling & recent, telling & ~recent
    share = _share(inside[day], outside[day], _LEAST_STEPS)
    usual = _share(inside[before], outside[before], _LEAST_USUAL_STEPS)

    if share is None or usual is None:
        switches.turn("weaker", room, False)
        if share is not None:
            return Protection(share, None, None, remark("share", share=share))
        was_clean = (paired & recent & ~telling).sum() >= _DAY_STEPS / 2
        return Protection(None, usual, None, Remark("too_clean" if was_clean else "too_few_hours"))

    excess = float(np.median(inside[day] - usual * outside[day]))
    so_far = switches.is_on("weaker", room)
    verdict = share >= _TIMES_USUAL[so_far] * usual and excess >= _EXCESS_PM25[so_far]
    weaker = switches.turn("weaker", room, verdict)
    summary = remark("weaker" if weaker else "share_and_usual", share=share, usual=usual)
    return Protection(share, usual, weaker, summary)


def _share(inside: NDArray[np.float32], outside: NDArray[np.float32], least: int) -> float | None:
    return round(float(np.median(inside / outside)), 2) if len(inside) >= least else None


def _hours(ring: Ring, last: int) -> NDArray[np.float32]:
    """[WINDOW]: the PM2.5 of the steps up to `last`, and NaN where it was not measured."""
    measured = ring.until(last).latest_pm25(WINDOW)
    return np.concatenate((np.full(WINDOW, np.nan, np.float32), measured))[-WINDOW:]

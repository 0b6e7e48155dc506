"""Whether to air a room, for how long, and when."""

from typing import Literal

import msgspec

from edgeagent.advice.hours import Cleanest, cleanest
from edgeagent.advice.switches import Switches
from edgeagent.forecast.message import Forecast
from edgeagent.readings import STEP_SECONDS
from edgeagent.remarks import Remark, remark

Advice = Literal["open", "open_briefly", "keep_closed", "unknown"]

# Each pair is (open at or below, close above). Between the two, the advice stays as it was.
_CLEAN_PM25 = (10.0, 15.0)
# Airing pulls the room towards the outdoor level, so the advice must end a little short of it.
_SHARE_OF_INDOOR = (0.75, 0.9)

# The worse the air outside, the stuffier a room must be to be worth letting it in.
_STUFFY_PPM = 1000.0
_PPM_PER_PM25 = 5.0
_AIRED = 0.8


class Ventilation(msgspec.Struct, frozen=True):
    """A value is None where it is not known."""

    outdoor: str
    air_now: bool | None
    """Whether the air outside is clean, or clearly the cleaner. It may be bad all the same."""
    indoor_pm25: float | None
    outdoor_pm25: float | None
    cleanest: Cleanest | None
    advice: Advice
    reason: Remark


def ventilation(
    indoor: Forecast, outdoor_id: str, outdoor: Forecast | None, co2: float | None, switches: Switches
) -> Ventilation:
    """Compare a room with the air outside it. The outdoor station's level must be settled first."""
    inside, outside, best = _pm25(indoor, 0), None, None
    if outdoor is not None and outdoor.current is not None:
        # One station closes its step before the other, and in a replay it may be far ahead.
        passed = max(0, (indoor.origin - outdoor.origin) // STEP_SECONDS)
        outside = _pm25(outdoor, passed)
        best = cleanest(outdoor, passed)
        indoor = msgspec.structs.replace(indoor, provisional=indoor.provisional or outdoor.provisional)
    air_now = switches.settle("ventilation", indoor, _worth_airing(inside, outside))
    stuffy = switches.settle("stuffy", indoor, _stuffy(co2, outside))

    advice: Advice
    if outdoor is None or outside is None:
        advice, reason = "unknown", Remark("outside_unknown")
    else:
        bad = outside > outdoor.risk.threshold or switches.settle("bad", outdoor, None)
        advice, reason = _advise(inside, outside, co2 if stuffy else None, air_now=air_now, bad_outside=bad)
    known = inside is not None and outside is not None
    return Ventilation(outdoor_id, air_now if known else None, inside, outside, best, advice, reason)


def _pm25(forecast: Forecast, passed: int) -> float | None:
    if forecast.current is None or passed >= len(forecast.points):
        return None
    # A closed step's `current` is the mean of a whole hour that is over: the first point is fresher.
    return forecast.current if forecast.provisional and passed <= 1 else float(forecast.points[passed, 1])


def _worth_airing(inside: float | None, outside: float | None) -> bool | None:
    if inside is None or outside is None:
        return None
    if outside <= max(_CLEAN_PM25[0], _SHARE_OF_INDOOR[0] * inside):
        return True
    return False if outside > max(_CLEAN_PM25[1], _SHARE_OF_INDOOR[1] * inside) else None


def _stuffy(co2: float | None, outside: float | None) -> bool | None:
    if co2 is None or outside is None:
        return None
    limit = _STUFFY_PPM + _PPM_PER_PM25 * outside
    return None if _AIRED * limit <= co2 < limit else co2 >= limit


def _advise(
    inside: float | None, outside: float, high_co2: float | None, *, air_now: bool, bad_outside: bool
) -> tuple[Advice, Remark]:
    if inside is None and bad_outside:
        return "keep_closed", remark("bad_whatever_inside", outside=outside)
    if inside is None:
        return "unknown", Remark("inside_unknown")
    levels = {"outside": outside, "inside": inside}
    if air_now and not bad_outside:
        return "open", remark("clean" if outside <= _CLEAN_PM25[1] else "cleaner", **levels)
    if air_now and outside < inside:
        return "open_briefly", remark("worse_inside", **levels)
    against = "bad" if bad_outside else "not_cleaner"
    if high_co2 is not None:
        return "open_briefly", remark(f"stuffy_but_{against}", co2=round(high_co2), **levels)
    return "keep_closed", remark(against, **levels)

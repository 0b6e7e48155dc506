"""Whether to air a room, for how long, and when.

Two rules come before all others. The advice is never `open` while a pollutant outside is harmful, and it is
`keep_closed` while one is very harmful. Both go by the health bands, and never by the owner's threshold.
Their hysteresis only ever delays opening.
"""

from typing import Literal, NamedTuple

import msgspec

from edgeagent.advice.hours import Cleanest
from edgeagent.advice.outside import Climate, Outside, Rated
from edgeagent.advice.protection import Protection
from edgeagent.advice.switches import RoomName, Switches
from edgeagent.forecast.bands import HARMFUL, TOPS, VERY_HARMFUL
from edgeagent.remarks import Remark, remark

Advice = Literal["open", "open_briefly", "keep_closed", "unknown"]

# Each pair is (the limit at which a switch goes on, the one past which it goes off again).
_CLEAN_PM25 = (10.0, 15.0)
_SHARE_OF_INDOOR = (0.75, 0.9)
"""Airing pulls the room towards the outdoor level, so the advice must end a little short of it."""
_MARGIN = (1.0, 1 / 0.9)
"""A pollutant is rated as if it were higher by this factor, so it must fall well below a band's limit."""
_SHARE_OF_STUFFY = (1.0, 0.8)
_MOULD_HUMIDITY = (80.0, 75.0)
"""That of the air from outside, once it has the room's temperature."""
_DEW_POINT_GAP = (2.0, 1.0)
"""Air that is hardly damper than the room's own does no harm, however humid both are."""
_FROST_CELSIUS = (2.0, 4.0)
"""Above 0, since a sensor in its case reads warm."""

# The worse the air outside, the stuffier a room must be to be worth letting it in.
_STUFFY_PPM = 1000.0
_PPM_PER_PM25 = 5.0


class Ventilation(msgspec.Struct, frozen=True):
    """A value is None where it is not known. A stored format."""

    outdoor: str
    indoor_pm25: float | None
    outdoor_pm25: float | None
    cleanest: Cleanest | None
    advice: Advice
    reason: Remark
    """What it is about the air outside that decides."""
    need: Remark | None
    """What is wrong with the room's own air, where that is worth saying."""
    protection: Protection | None

    @property
    def air_now(self) -> bool | None:
        """Whether the windows may stand open."""
        return None if self.advice == "unknown" else self.advice == "open"


class Room(NamedTuple):
    """A value is None where it is not known."""

    id: str
    pm25: float | None
    co2: float | None
    climate: Climate | None


class Decision(NamedTuple):
    """As in `Ventilation`."""

    advice: Advice
    reason: Remark
    need: Remark | None = None


class Airing:
    """One look at a room and the air outside it. It turns the room's switches."""

    def __init__(self, room: Room, outside: Outside, switches: Switches) -> None:
        self._room, self._outside, self._switches = room, outside, switches

    def decide(self) -> Decision:
        outside = self._outside
        worst = outside.worst()
        if outside.pm25 is None or worst is None:
            if worst and worst.harm >= HARMFUL:
                return Decision("keep_closed", _naming("bad", worst))
            return Decision("unknown", Remark("outside_unknown"))

        # Every switch follows the air, also while another one decides.
        harmful, very_harmful = self._reaches("harmful", HARMFUL), self._reaches("very_harmful", VERY_HARMFUL)
        worth_it, stuffy = self._is_worth_it(outside.pm25), self._stuffiness(outside.pm25, worst)
        damp, fog, frost, smoky = self._damp(), self._fog(), self._frost(), self._smokiness()

        if harmful:
            bad = _naming("bad", worst) if worst.harm >= HARMFUL else _naming("nearly_bad", harmful)
            if very_harmful:
                return Decision("keep_closed", bad, smoky or stuffy)
            decision = self._in_harmful_air(bad, worst, stuffy, worth_it=worth_it)
        else:
            decision = self._in_harmless_air(outside.pm25, worst, stuffy, worth_it=worth_it)

        if decision.advice in ("keep_closed", "unknown"):
            return decision._replace(need=smoky)
        if damp and not (smoky or stuffy):
            return Decision("keep_closed", damp)
        if decision.advice == "open" and (against := damp or fog or frost):
            return Decision("open_briefly", against, smoky or stuffy)
        return decision

    def _in_harmful_air(
        self, bad: Remark, worst: Rated, stuffy: Remark | None, *, worth_it: bool
    ) -> Decision:
        outside = self._outside
        inside = self._room.pm25 or 0
        is_dirtier = worth_it and inside > outside.levels["pm25"]
        if is_dirtier and outside.harm(inside) >= max(worst.harm, HARMFUL):
            return Decision(
                "open_briefly", remark(f"{bad.code}_but_worse_inside", inside=inside, **bad.values)
            )
        return Decision("open_briefly" if stuffy else "keep_closed", bad, stuffy)

    def _in_harmless_air(
        self, pm25: float, worst: Rated, stuffy: Remark | None, *, worth_it: bool
    ) -> Decision:
        inside = self._room.pm25
        if inside is None and self._room.co2 is None:
            return Decision("unknown", Remark("inside_unknown"))
        if not worth_it:
            reason = remark("polluted", outside=pm25)
            if inside is not None:
                reason = remark("not_cleaner", outside=pm25, inside=inside)
            return Decision("open_briefly" if stuffy else "keep_closed", reason, stuffy)
        if worst.harm == 0:
            return Decision("open", remark("clean", outside=pm25), stuffy)
        if inside is not None and pm25 <= _SHARE_OF_INDOOR[1] * inside:
            return Decision("open", remark("cleaner", outside=pm25, inside=inside), stuffy)
        return Decision("open", _naming("good_enough", worst), stuffy)

    def _reaches(self, name: RoomName, harm: int) -> Rated | None:
        """The pollutant outside that does this much harm, or has not yet fallen well below that."""
        worst = self._outside.worst(_MARGIN[self._is_on(name)])
        return worst if self._turn(name, worst is not None and worst.harm >= harm) else None

    def _is_worth_it(self, pm25: float) -> bool:
        """Whether PM2.5 outside is low, or clearly lower than the room's."""
        so_far, room = self._is_on("ventilation"), self._room
        if room.pm25 is None and room.co2 is None:
            return so_far
        limit = max(_CLEAN_PM25[so_far], _SHARE_OF_INDOOR[so_far] * (room.pm25 or 0))
        return self._turn("ventilation", pm25 <= limit)

    def _stuffiness(self, pm25: float, worst: Rated) -> Remark | None:
        co2 = self._room.co2
        if co2 is None:
            return None
        if worst.harm >= HARMFUL:  # dust or a gas counts as the PM2.5 that begins the same band
            pm25 = max(pm25, TOPS["us-epa"]["pm25"][worst.harm - 1])
        limit = _SHARE_OF_STUFFY[self._is_on("stuffy")] * (_STUFFY_PPM + _PPM_PER_PM25 * pm25)
        return remark("stuffy", co2=round(co2)) if self._turn("stuffy", co2 >= limit) else None

    def _smokiness(self) -> Remark | None:
        inside = self._room.pm25
        if inside is None or self._outside.harm(inside) < VERY_HARMFUL:
            return None
        return remark("smoky", inside=inside)

    def _damp(self) -> Remark | None:
        inside, outside, so_far = self._room.climate, self._outside.climate, self._is_on("damp")
        if inside is None or outside is None:
            self._turn("damp", False)
            return None
        moulds = outside.humidity_at(inside.temperature) >= _MOULD_HUMIDITY[so_far]
        adds_water = outside.dew_point - inside.dew_point >= _DEW_POINT_GAP[so_far]
        if not self._turn("damp", moulds and adds_water):
            return None
        return remark("damp", dew_point=round(outside.dew_point), temperature=round(inside.temperature))

    def _frost(self) -> Remark | None:
        coldest = self._outside.coldest
        is_frosty = coldest is not None and coldest <= _FROST_CELSIUS[self._is_on("frost")]
        return remark("frost", temperature=round(coldest or 0)) if self._turn("frost", is_frosty) else None

    def _fog(self) -> Remark | None:
        """PM10 that reads harmful in fog."""
        pm10 = self._outside.fog_pm10 or 0
        reads_harmful = self._outside.harm(_MARGIN[self._is_on("fog")] * pm10, "pm10") >= HARMFUL
        return remark("fog", level=round(pm10)) if self._turn("fog", reads_harmful) else None

    def _is_on(self, name: RoomName) -> bool:
        return self._switches.is_on(name, self._room.id)

    def _turn(self, name: RoomName, verdict: bool) -> bool:
        return self._switches.turn(name, self._room.id, verdict)


def _naming(code: str, rated: Rated) -> Remark:
    return remark(code, pollutant=rated.pollutant, level=round(rated.level, 1))

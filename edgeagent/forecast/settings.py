"""What an owner may set about a station's forecasts."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from edgeagent.correction import epa_corrected
from edgeagent.curve import Curve
from edgeagent.forecast.bands import TOPS, Scale
from edgeagent.places import Place
from edgeagent.readings import QUANTITIES, UNMARKED, Marks

ModelName = Literal[
    "blend", "persistence", "ff-obls", "sw-obls", "obls", "bls", "scn", "dropout-babls", "factory"
]
_USUAL_HUMIDITY = 50.0
"""For a PurpleAir that gives none. That is off by 4 µg/m³ at most, where no correction is off by a third."""


class ModelSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """How the learners learn. A change rebuilds them from the station's history."""

    name: ModelName = "blend"
    """The model whose forecast is published."""
    window_steps: Annotated[int, Meta(ge=24, le=8760)] = 1008
    """The number of recent hours that the sliding-window model (SW-OBLS) learns from."""
    half_life_steps: Annotated[float, Meta(ge=1, le=1e9)] = 8760.0
    """The age in hours at which a sample has half its weight in the forgetting model (FF-OBLS)."""
    ridge: Annotated[float, Meta(ge=1e-9, le=1e9)] = 80.0
    """The strength of the ridge penalty on the models' weights."""
    freeze_steps: Annotated[int, Meta(ge=1, le=8760)] = 24
    """The number of hours between updates of the weights that forecasts use. A new station is updated more
    often."""


class Adjustment(msgspec.Struct, frozen=True, order=True, omit_defaults=True):
    """One correction of a station's PM2.5. A stored format: add fields, never change them."""

    code: Literal["calibrated", "epa", "scaled"]
    reference: str = ""
    scale: float = 1.0
    offset: float = 0.0


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    """Everything that one station needs to know."""

    model: ModelSettings = ModelSettings()
    threshold: float = 35.0
    """The PM2.5, in µg/m³, whose exceedance the risk is about."""
    aqi_scale: Scale = "us-epa"
    epa_correction: bool | None = None
    """None corrects what is known to be a PurpleAir's, unless the owner has a factor of their own for it."""
    reference: str | None = None
    """The id of the station that this one is calibrated against."""
    scale: float = 1.0
    offset: float = 0.0
    name: str | None = None
    """What the owner calls the station, where that is not its id."""
    place: Place = Place()

    @property
    def limits(self) -> tuple[float, ...]:
        """The values of PM2.5 whose risks a station learns."""
        return self.threshold, *TOPS[self.aqi_scale]["pm25"]

    def correct(
        self, pm25: float, humidity: float | None, curve: bytes | None = None, marks: Marks = UNMARKED
    ) -> float:
        """The station's `Correction`. A curve is fitted to this very sensor, so it replaces the EPA's."""
        if self.reference and curve:
            return Curve.unpack(curve).apply(pm25, humidity)
        if self._takes_epa(marks) and (humidity is not None or marks.purpleair):
            pm25 = epa_corrected(pm25, _USUAL_HUMIDITY if humidity is None else humidity, cf1=marks.cf1)
        if self._scaled():
            return min(max(0.0, self.scale * pm25 + self.offset), QUANTITIES["pm25"].highest)
        return pm25

    def corrections(self, marks: Marks = UNMARKED) -> list[Adjustment]:
        """What `correct` does."""
        applied = [Adjustment("epa")] if self._takes_epa(marks) else []
        if self.reference:
            applied.append(Adjustment("calibrated", self.reference))
        if self._scaled():
            applied.append(Adjustment("scaled", scale=self.scale, offset=self.offset))
        return applied

    def _takes_epa(self, marks: Marks) -> bool:
        if self.epa_correction is None:
            return marks.purpleair and not self._scaled()
        return self.epa_correction

    def _scaled(self) -> bool:
        return self.scale != 1 or self.offset != 0

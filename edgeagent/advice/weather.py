"""What the weather does to a forecast."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgeagent.forecast.message import Forecast
from edgeagent.remarks import Remark, moment, remark
from edgeagent.sources.weather.issue import BEHIND, WEATHER

_LEAST_PM25, _LEAST_SHARE = 2.0, 0.15
"""A part is worth telling from this many µg/m³, and this share of the forecast."""
_UNUSUAL = 1.3
"""A quantity stands out at this factor from its mean over the three days in view."""
_RAIN_MM = 1.0


class Influence(NamedTuple):
    """The stretch in which the weather moves the forecast most, and what stands out in its weather."""

    effect: Remark
    causes: list[Remark]


def influence(forecast: Forecast) -> Influence | None:
    """None for a forecast without weather."""
    view, unaided = forecast.weather_view, forecast.unaided
    if view is None or unaided is None:
        return None
    part = forecast.hours[:, 1] - unaided
    sides = np.sign(part) * (np.abs(part) >= np.maximum(_LEAST_PM25, _LEAST_SHARE * unaided))
    runs = [
        run for run in np.split(np.arange(len(part)), np.flatnonzero(np.diff(sides)) + 1) if sides[run[0]]
    ]
    if not runs:
        return Influence(Remark("little"), [])
    run = max(runs, key=lambda hours: abs(part[hours].sum()))
    raises = bool(sides[run[0]] > 0)
    start, end = (moment(forecast.start_of(hour)) for hour in (run.item(0), run.item(-1) + 1))
    effect = remark(
        "raises" if raises else "lowers", change=np.abs(part[run]).max().item(), start=start, end=end
    )
    return Influence(effect, list(_causes(dict(zip(WEATHER, view.values, strict=True)), run, raises)))


def _causes(rows: dict[str, NDArray[np.float32]], run: NDArray[np.intp], raises: bool) -> Iterator[Remark]:
    """Only what is known to push the air in that direction."""
    then = {name: row[run + BEHIND + 1] for name, row in rows.items()}

    def unusual(name: str, *, high: bool) -> bool:
        if np.isnan(then[name]).all():
            return False
        mean, usual = np.nanmean(then[name]), np.nanmean(rows[name])
        return bool(mean > _UNUSUAL * usual if high else mean < usual / _UNUSUAL)

    if unusual("wind_speed", high=not raises):
        yield remark("calm" if raises else "windy", wind=np.nanmean(then["wind_speed"]).item())
    if not raises and (rain := np.nansum(then["rain"]).item()) >= _RAIN_MM:
        yield remark("rain", rain=rain)
    if unusual("boundary_layer", high=not raises):
        yield Remark("trapped" if raises else "mixing")
    if unusual("pm25", high=raises):
        yield Remark("polluted_region" if raises else "clean_region")

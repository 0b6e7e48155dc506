"""What the weather does to a forecast, in a sentence."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from edgeagent.forecast.message import Forecast
from edgeagent.outlets.web.pages.glance import hours_ahead
from edgeagent.readings import STEP_SECONDS
from edgeagent.sources.weather.issue import BEHIND, WEATHER
from edgeagent.words.wording import amount, local_time

_LEAST_PM25, _LEAST_SHARE = 2.0, 0.15
"""A part is worth telling from this many µg/m³, and this share of the forecast."""
_UNUSUAL = 1.3
"""A quantity stands out at this factor from its mean over the three days in view."""
_RAIN_MM = 1.0


def explain(forecast: Forecast) -> str | None:
    """The stretch in which the weather moves the forecast most, and what stands out in its weather."""
    view, unaided = forecast.weather_view, forecast.unaided
    if view is None or unaided is None:
        return None
    part = hours_ahead(forecast)[:, 1] - unaided
    sides = np.sign(part) * (np.abs(part) >= np.maximum(_LEAST_PM25, _LEAST_SHARE * unaided))
    runs = [
        run for run in np.split(np.arange(len(part)), np.flatnonzero(np.diff(sides)) + 1) if sides[run[0]]
    ]
    if not runs:
        return "The weather makes little difference to this forecast."
    run = max(runs, key=lambda hours: abs(part[hours].sum()))
    raises = bool(sides[run[0]] > 0)
    start, end = (local_time(forecast.origin + (hour + 1) * STEP_SECONDS) for hour in (run[0], run[-1] + 1))
    causes = " and ".join(_causes(dict(zip(WEATHER, view.values, strict=True)), run, raises))
    return (
        f"The weather {'raises' if raises else 'lowers'} the forecast by up to "
        f"{amount(np.abs(part[run]).max())} µg/m³ from {start} to {end}{causes and f', with {causes}'}."
    )


def _causes(rows: dict[str, NDArray[np.float32]], run: NDArray[np.intp], raises: bool) -> Iterator[str]:
    """Only what is known to push the air in that direction."""
    then = {name: row[run + BEHIND + 1] for name, row in rows.items()}

    def unusual(name: str, *, high: bool) -> bool:
        if np.isnan(then[name]).all():
            return False
        mean, usual = np.nanmean(then[name]), np.nanmean(rows[name])
        return bool(mean > _UNUSUAL * usual if high else mean < usual / _UNUSUAL)

    if unusual("wind_speed", high=not raises):
        yield f"{'little' if raises else 'more'} wind ({amount(np.nanmean(then['wind_speed']).item())} m/s)"
    if not raises and (rain := np.nansum(then["rain"]).item()) >= _RAIN_MM:
        yield f"rain ({amount(rain)} mm)"
    if unusual("boundary_layer", high=not raises):
        yield "air trapped near the ground" if raises else "air that mixes well"
    if unusual("pm25", high=raises):
        yield f"{'more' if raises else 'less'} pollution across the region"

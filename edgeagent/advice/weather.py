"""What the weather does to a forecast."""

from collections.abc import Iterator
from itertools import groupby
from math import isnan
from statistics import fmean
from typing import NamedTuple

from edgeagent.forecast.message import Forecast
from edgeagent.remarks import Remark, moment, remark
from edgeagent.sources.weather.issue import BEHIND
from edgeagent.sources.weather.view import WeatherView

_LEAST_PM25, _LEAST_SHARE = 2.0, 0.15
"""A part is worth telling from this many µg/m³, and this share of the forecast."""
_UNUSUAL = 1.3
"""A quantity stands out at this factor from its mean over the three days in view."""
_RAIN_MM = 1.0
_DISTRUSTED = 0.5
"""Of `WeatherUsed.share`."""


class Influence(NamedTuple):
    """The stretch in which the weather moves the forecast most, and what stands out in its weather."""

    effect: Remark
    causes: list[Remark]


def influence(forecast: Forecast) -> Influence | None:
    """None where there is nothing to say. Beside announced smoke, "it does little" would read as a denial."""
    if forecast.current is None or forecast.announcement:
        return None
    view, unaided = forecast.weather_view, forecast.unaided
    if view is None or unaided is None:
        return None if forecast.indoor else Influence(Remark("no_weather"), [])
    parts = (forecast.hours[:, 1] - unaided).tolist()
    leasts = (_LEAST_SHARE * unaided).clip(_LEAST_PM25).tolist()
    sides = [(part >= least) - (part <= -least) for part, least in zip(parts, leasts, strict=True)]
    runs = [list(hours) for side, hours in groupby(range(len(sides)), sides.__getitem__) if side]
    if not runs:
        distrusted = forecast.weather and forecast.weather.share < _DISTRUSTED
        return Influence(Remark("distrusted" if distrusted else "little"), [])
    run = max((slice(hours[0], hours[-1] + 1) for hours in runs), key=lambda hours: abs(sum(parts[hours])))
    raises, change = parts[run.start] > 0, max(map(abs, parts[run]))
    start, end = (moment(forecast.start_of(hour)) for hour in (run.start, run.stop))
    effect = remark("raises" if raises else "lowers", change=change, start=start, end=end)
    return Influence(effect, list(_causes(view, run, raises)))


def _causes(view: WeatherView, run: slice, raises: bool) -> Iterator[Remark]:
    """Only what is known to push the air in that direction."""

    def known(name: str, hours: slice) -> list[float]:
        return [value for value in view.of(name)[hours].tolist() if not isnan(value)]

    def unusual(name: str, *, high: bool) -> bool:
        if not (values := known(name, then)):
            return False
        mean, usual = fmean(values), fmean(known(name, slice(None)))
        return mean > _UNUSUAL * usual if high else mean < usual / _UNUSUAL

    then = slice(BEHIND + 1 + run.start, BEHIND + 1 + run.stop)
    if unusual("wind_speed", high=not raises):
        yield remark("calm" if raises else "windy", wind=fmean(known("wind_speed", then)))
    if not raises and (rain := sum(known("rain", then))) >= _RAIN_MM:
        yield remark("rain", rain=rain)
    if unusual("boundary_layer", high=not raises):
        yield Remark("trapped" if raises else "mixing")
    if unusual("pm25", high=raises):
        yield Remark("polluted_region" if raises else "clean_region")

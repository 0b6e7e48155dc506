"""The air outside a room: how harmful it is, and how cold and damp."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from msgspec.structs import replace

from edgeagent.advice.hours import Cleanest, cleanest
from edgeagent.forecast.bands import HARMFUL, POLLUTANTS, Pollutant, Scale, band_of
from edgeagent.forecast.message import Forecast
from edgeagent.sources.weather.issue import BEHIND

# The constants of Magnus's formula for the pressure of water vapour, as Sonntag (1990) gives them.
_MAGNUS_SLOPE, _MAGNUS_CELSIUS = 17.62, 243.12


class Climate(NamedTuple):
    """A temperature in °C and a relative humidity in %, from one source.

    A sensor in a warm case gets both wrong, but in such a way that their dew point is right.
    """

    temperature: float
    humidity: float

    @property
    def dew_point(self) -> float:
        vapour = _log_saturation(self.temperature) + math.log(max(self.humidity, 1) / 100)
        return _MAGNUS_CELSIUS * vapour / (_MAGNUS_SLOPE - vapour)

    def humidity_at(self, temperature: float) -> float:
        """Once this air has taken on another temperature. Above 100, water condenses."""
        return self.humidity * math.exp(_log_saturation(self.temperature) - _log_saturation(temperature))


class Rated(NamedTuple):
    """A concentration in µg/m³. More harmful ones compare as greater."""

    harm: int
    level: float
    pollutant: Pollutant


class Outside(NamedTuple):
    """A value is None where it is not known. The default is that of a station without a forecast."""

    pm25: float | None = None
    """What a room's is compared with."""
    levels: Mapping[Pollutant, float] = {}
    """The highest that each measured pollutant can be taken to be now."""
    fog_pm10: float | None = None
    """PM10 in fog, which may be droplets. It is then not among the `levels`."""
    scale: Scale = "us-epa"
    climate: Climate | None = None
    coldest: float | None = None
    """The lower of the sensor's and the weather forecast's temperature, since a sensor's case is warm."""
    cleanest: Cleanest | None = None

    def harm(self, level: float, pollutant: Pollutant = "pm25") -> int:
        """By the US index, or by the station's own where that is stricter."""
        return max(band_of(level, "us-epa", pollutant).harm, band_of(level, self.scale, pollutant).harm)

    def worst(self, margin: float = 1.0) -> Rated | None:
        """The most harmful pollutant, if each were higher by this factor. PM2.5 comes first among equals."""
        rated = [Rated(self.harm(margin * level, name), level, name) for name, level in self.levels.items()]
        return max(rated, key=lambda one: one.harm, default=None)


def look_outside(forecast: Forecast, sensed: Mapping[str, float], passed: int) -> Outside:
    """`sensed` may be newer than the forecast, and `passed` counts the forecast's hours that are over."""
    present = {**forecast.present, **sensed}
    levels = {
        name: max(present[name], forecast.present.get(name, 0)) for name in POLLUTANTS if name in present
    }
    fog_pm10 = levels.pop("pm10") if "pm10" in levels and replace(forecast, present=present).foggy else None
    weather = _weather(forecast, passed)
    temperatures = [source["temperature"] for source in (present, weather) if "temperature" in source]
    outside = Outside(
        levels=levels,
        fog_pm10=fog_pm10,
        scale=forecast.aqi.scale,
        climate=climate_of(present) or climate_of(weather),
        coldest=min(temperatures, default=None),
    )
    pm25 = pm25_of(forecast, passed)
    if pm25 is None:
        return outside
    highest, running_hour = max(pm25, levels.get("pm25", 0)), forecast.points.item(passed, 1)
    if outside.harm(running_hour) >= HARMFUL:
        highest = max(highest, running_hour)
    return outside._replace(pm25=pm25, levels=levels | {"pm25": highest}, cleanest=cleanest(forecast, passed))


def pm25_of(forecast: Forecast, passed: int = 0) -> float | None:
    """The best guess at a station's PM2.5 now."""
    if forecast.current is None or passed >= len(forecast.points):
        return None
    # A closed step's `current` is the mean of a whole hour that is over: the first point is fresher.
    return forecast.current if forecast.provisional and passed <= 1 else forecast.points.item(passed, 1)


def climate_of(values: Mapping[str, float]) -> Climate | None:
    if "temperature" in values and "humidity" in values:
        return Climate(values["temperature"], values["humidity"])
    return None


def _weather(forecast: Forecast, passed: int) -> dict[str, float]:
    """What the weather forecast says of the hour now running."""
    view = forecast.weather_view
    if view is None or passed >= len(forecast.points):
        return {}
    values = {name: view.of(name).item(BEHIND + 1 + passed) for name in Climate._fields}
    return {name: value for name, value in values.items() if not math.isnan(value)}


def _log_saturation(temperature: float) -> float:
    """The logarithm of the most vapour that air can hold, over that at 0 °C."""
    return _MAGNUS_SLOPE * temperature / (_MAGNUS_CELSIUS + temperature)

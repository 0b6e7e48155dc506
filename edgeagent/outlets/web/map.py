"""The stations that a map may show, with their air now or some hours ahead."""

import time
from collections.abc import Iterator
from typing import Any, NamedTuple

from edgeagent.advice.glance import Glance
from edgeagent.forecast.bands import Band, Pollutant
from edgeagent.outlets.web.source import Latest
from edgeagent.outlets.web.visible import Visible
from edgeagent.places import Position
from edgeagent.readings import ALL_HORIZONS, STEP_SECONDS, format_time
from edgeagent.words.figures import band_shown
from edgeagent.words.sentences import advice, summary

FURTHEST = ALL_HORIZONS - 1
"""The most hours ahead."""


class Pin(NamedTuple):
    """A sensor that has failed, or is doubted, has no value."""

    station: Latest
    position: Position
    now: Glance
    pm25: float | None
    band: Band | None
    other: tuple[Pollutant, float] | None
    """As in `Glance`. Dust and gases are not forecast, so no pin ahead has any."""

    @property
    def is_smoke(self) -> bool:
        """The air is bad though it has no value, as when smoke holds the sensor at its limit."""
        return self.band is None and self.now.level == "bad"

    def severity(self) -> tuple[float, ...]:
        """Greater for worse air. A doubtful value counts for less than any sound one."""
        harm = -1
        if self.band:
            harm = self.band.harm
        elif self.is_smoke:
            harm = self.now.outlook.caution or 0
        return harm, self.is_smoke, self.now.pm25 is not None, self.pm25 or 0


def pins(source: Visible, ahead: int) -> tuple[int, list[Pin]]:
    """The start of the hour that lies so many after the one now running, and its pins by id."""
    stations = sorted(source.latest(), key=lambda one: one.station)
    origins = (station.forecast.origin for station in stations if station.forecast)
    last_closed = int(time.time() // STEP_SECONDS - 1) * STEP_SECONDS
    hour = max(origins, default=last_closed) + (ahead + 1) * STEP_SECONDS
    found = []
    for station in stations:
        place, forecast = source.place(station.station), station.forecast
        if not (place.mapped and place.position):
            continue
        now = source.glance(station)
        band = now.band
        pm25 = now.pm25 if band else None
        if ahead and forecast and band:
            medians, index = forecast.hours[:, 1], (hour - forecast.origin) // STEP_SECONDS - 1
            pm25 = medians.item(index) if 0 <= index < len(medians) else None
            band = None if pm25 is None else band_shown(pm25, forecast)
        found.append(Pin(station, place.position, now, pm25, band, None if ahead else now.other))
    return hour, found


def features(source: Visible, ahead: int) -> Iterator[dict[str, Any]]:
    """The pins as GeoJSON, which puts the longitude first."""
    hour, found = pins(source, ahead)
    for station, (latitude, longitude), now, pm25, band, other in found:
        yield {
            "type": "Feature",
            "id": station.station,
            "geometry": {"type": "Point", "coordinates": [longitude, latitude]},
            "properties": {
                "station": station.station,
                "name": source.shown_name(station.station),
                "status": station.status,
                "level": now.outlook.level,
                "summary": summary(now.outlook.summary),
                "caution": now.outlook.caution,
                "advice": advice(now.outlook),
                "time": format_time(hour),
                "pm25": pm25,
                "category": band and band.name,
                "pollutant": band and (other[0] if other else "pm25"),
                "colour": band and band.colour,
            },
        }

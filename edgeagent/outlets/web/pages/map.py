"""The stations that a map may show, with their air now or some hours ahead."""

import time
from collections.abc import Iterator
from typing import Any, NamedTuple

from edgeagent.forecast.aqi import Band
from edgeagent.outlets.web.documents import status_of
from edgeagent.outlets.web.pages.glance import Glance, glance, hours_ahead
from edgeagent.outlets.web.source import Latest, Source
from edgeagent.places import Position
from edgeagent.readings import ALL_HORIZONS, STEP_SECONDS, format_time
from edgeagent.words.wording import band_of

FURTHEST = ALL_HORIZONS - 1
"""The most hours ahead."""


class Pin(NamedTuple):
    """A sensor that has failed, or is doubted, has no value."""

    station: Latest
    position: Position
    now: Glance
    pm25: float | None
    band: Band | None


def hour_at(source: Source, ahead: int) -> int:
    """The start of the hour that lies so many after the one now running, in Unix seconds."""
    origins = (station.forecast.origin for station in source.latest() if station.forecast)
    last_closed = int(time.time() // STEP_SECONDS - 1) * STEP_SECONDS
    return max(origins, default=last_closed) + (ahead + 1) * STEP_SECONDS


def pins(source: Source, ahead: int) -> Iterator[Pin]:
    """By id. No hours ahead means now."""
    hour = hour_at(source, ahead)
    for station in sorted(source.latest(), key=lambda one: one.station):
        place, forecast = source.place(station.station), station.forecast
        if not (place.mapped and place.position):
            continue
        now = glance(station, source)
        pm25, band = now.pm25 if now.band else None, now.band
        if ahead and forecast and band:
            medians, index = hours_ahead(forecast)[:, 1], (hour - forecast.origin) // STEP_SECONDS - 1
            pm25 = medians.item(index) if 0 <= index < len(medians) else None
            band = None if pm25 is None else band_of(pm25, forecast.aqi.scale)
        yield Pin(station, place.position, now, pm25, band)


def features(source: Source, ahead: int) -> Iterator[dict[str, Any]]:
    """The pins as GeoJSON, which puts the longitude first."""
    hour = format_time(hour_at(source, ahead))
    for station, (latitude, longitude), now, pm25, band in pins(source, ahead):
        yield {
            "type": "Feature",
            "id": station.station,
            "geometry": {"type": "Point", "coordinates": [longitude, latitude]},
            "properties": {
                "station": station.station,
                "name": source.shown_name(station.station),
                "status": status_of(station),
                "level": now.level,
                "summary": now.sentence,
                "time": hour,
                "pm25": pm25,
                "category": band and band.name,
                "colour": band and band.colour,
            },
        }

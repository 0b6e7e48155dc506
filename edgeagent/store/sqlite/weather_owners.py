"""Whom a stored weather forecast is for: a station's id, `EVERY_STATION`, or a place that is fetched."""

import contextlib

import msgspec

from edgeagent.sources.weather.settings import Locality
from edgeagent.sources.weather.view import EVERY_STATION

PLACES_FACT = "weather_places"
"""Where the weather was last fetched for: by station, and under `EVERY_STATION` for all others."""


def owner_at(place: Locality | None) -> str:
    """No station's id starts like this."""
    return f"@{place}" if place else EVERY_STATION


def decode_places(fact: str | None) -> dict[str, Locality]:
    with contextlib.suppress(msgspec.DecodeError):
        return msgspec.json.decode(fact or "{}", type=dict[str, Locality])
    return {}

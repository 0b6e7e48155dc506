"""What advice on a room needs of a station, beside its forecast."""

from collections.abc import Mapping
from typing import NamedTuple

from edgeagent.forecast.ring import Ring


class Sensed(NamedTuple):
    """It holds also while the station's PM2.5 has failed. The default is that of a station that is absent."""

    step: int = 0
    """The index of the step now running."""
    values: Mapping[str, float] = {}
    """CO₂, PM10, the gases, temperature and humidity, as far as they are recent."""
    past: Ring | None = None
    """Its closed steps of the last four weeks."""
    co2_only: bool = False

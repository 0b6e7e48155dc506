"""Corrections of PM2.5. History keeps what was measured, and these apply whenever it is read."""

from collections.abc import Callable

from edgeagent.readings import Marks

Correction = Callable[[float, float | None, bytes | None, Marks], float]
"""From measured PM2.5, the step's humidity and packed `Curve` where it has them, and its marks."""


def epa_corrected(pm25: float, humidity: float, *, cf1: bool = False) -> float:
    """The US EPA's correction for Plantower sensors (Barkjohn et al., extended for smoke).

    It takes PM2.5 in µg/m³, and the relative humidity in percent. Atmospheric and CF=1 values each have their
    formula. Both were fitted on hourly means of PurpleAir units, and are not shown to hold for other makes.
    """
    if pm25 <= 0:
        return 0.0  # the fit's intercept would turn clean, dry air into 5 µg/m³
    if cf1:
        slope = 0.524
        smoke, smokiness = 3.44 + 0.392 * pm25 + 4.21e-4 * pm25**2, _ramp(pm25, 570, 611)
    else:
        slope = 0.524 + (0.786 - 0.524) * _ramp(pm25, 30, 50)
        smoke, smokiness = 2.966 + 0.69 * pm25 + 8.84e-4 * pm25**2, _ramp(pm25, 210, 260)
    linear = slope * pm25 - 0.0862 * humidity + 5.75
    return max(0.0, linear + (smoke - linear) * smokiness)


def _ramp(value: float, start: float, end: float) -> float:
    return min(1.0, max(0.0, (value - start) / (end - start)))

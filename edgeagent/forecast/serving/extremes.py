"""Keep a forecast sane where the air is far worse than the station has known.

The networks were trained on no such hour. Their curve then jumps from horizon to horizon, and can climb far
past the smoke itself. In ordinary air nothing here has any effect.
"""

import numpy as np

from edgeagent.forecast.serving.trace import Tensor
from edgeagent.readings import ALL_HORIZONS, QUANTITIES

CEILING = QUANTITIES["pm25"].highest

_ORDINARY = 2.5
"""ln(scale / offset) at about 5 times the usual level. Strangeness starts here, and is 1 at 14 times."""
_HEADROOM = np.array([[25], [25], [CEILING]], np.float32)
"""[(low, median, high), 1]: how far each may pass the highest hour of four weeks, in µg/m³."""


def _smoothing() -> Tensor:
    """[horizon, horizon]: gives the step to a smooth curve. The further ahead, the more hours it pools."""
    horizons = np.arange(1.0, ALL_HORIZONS + 1)
    closeness = np.exp(-4 * np.log(horizons[:, None] / horizons) ** 2) / horizons[:, None]
    return np.asarray((closeness / closeness.sum(axis=0)).round(9) - np.eye(ALL_HORIZONS), np.float32)


_SMOOTHING = _smoothing()


def strangeness(scale: Tensor, offset: Tensor) -> Tensor:
    """0 in ordinary air, rising to 1."""
    return (np.log(scale / offset) - _ORDINARY).clip(0, 1)


def smoothed(levels: Tensor, strange: Tensor) -> Tensor:
    """Positive [batch, row, horizon], made as smooth as the air is strange."""
    return levels * np.exp(strange * (np.log(levels) @ _SMOOTHING))


def bounded(points: Tensor, peak: Tensor) -> Tensor:
    """[batch, (low, median, high), horizon] in µg/m³, held to what the station has seen."""
    return np.minimum(points, peak + _HEADROOM).clip(0, CEILING)

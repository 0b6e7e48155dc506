"""Revise a forecast with the readings of the hour now running.

The open step's mean is estimated from what it has had and where the air stands now. The predictor then
runs as if that step had closed, which gives horizons 2 to 48.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from edgeagent.forecast.ring import TAIL_COLUMNS
from edgeagent.forecast.serving.extremes import CEILING
from edgeagent.forecast.serving.features import Floats
from edgeagent.steps import Minutes, tail_of

_TRUST_NOW = 0.8
"""For the rest of the hour: the latest readings' share, against the forecast that is being revised."""
_OFFSET = 0.5


class OpenStep(NamedTuple):
    """What is known of the hour now running."""

    so_far: float
    """The mean of its readings."""
    done: float
    """Their expected share of all the readings that the hour will have."""
    level: float
    """Where the air stands."""
    current: float
    """The mean of the latest 10 minutes of readings, or of those since a jump."""


def read_open_step(minutes: Minutes, present: Minutes, cadence: float | None) -> OpenStep:
    """From PM2.5 by minute since the start of the open step. Earlier minutes are negative.

    `present`, unless it is empty, takes the place of the latest minutes and alone says where the air stands.
    """
    if present:
        minutes = {minute: own for minute, own in minutes.items() if minute < min(present)} | present
    newest = max(minutes)
    latest, ten_minutes, _ = tail_of(present or minutes, newest + 1)
    level = 0.7 * latest + 0.3 * ten_minutes
    own = [minute for minute in minutes if minute >= 0]
    if not own:
        return OpenStep(level, 0.0, level, ten_minutes)
    so_far = sum(minutes[minute][0] for minute in own) / sum(minutes[minute][1] for minute in own)
    spacing = (newest - min(minutes)) / (len(minutes) - 1) if len(minutes) > 1 else (cadence or 60) / 60
    to_come = (59 - newest) // max(spacing, 1)
    if len(own) == 1:  # the spacing may be an imported history's, so more can come while the hour runs
        to_come = max(to_come, (60 - newest) / 60)
    return OpenStep(so_far, len(own) / (len(own) + to_come), level, ten_minutes)


def revise(
    step: OpenStep, before: Floats | None, forecast_from: Callable[[dict[str, float]], Floats]
) -> Floats:
    """Return [(low, median, high), horizon] for the same hours as `before`, the forecast to be replaced.

    `forecast_from` runs the predictor on a guess at the open step's PM2.5 columns.
    """
    rest = step.level
    if before is not None:
        rest = _TRUST_NOW * rest + (1 - _TRUST_NOW) * float(before[1, 0])
    mean = step.done * step.so_far + (1 - step.done) * rest
    last_half = rest + max(0.0, 2 * step.done - 1) * (step.so_far - rest) / 2
    after = forecast_from({"pm25": mean} | dict(zip(TAIL_COLUMNS, (rest, rest, last_half), strict=True)))

    # Each hour's interval narrows from its own horizon's towards that of the horizon before.
    reach = np.log((after + _OFFSET) / (after[1] + _OFFSET))
    later = step.done * reach[:, :-1] + (1 - step.done) * reach[:, 1:]
    points = np.empty_like(after)
    points[:, 1:] = (after[1, :-1] + _OFFSET) * np.exp(later) - _OFFSET
    remainder = (rest + _OFFSET) * np.exp(reach[:, 0] * (1 - 0.3 * step.done)) - _OFFSET
    points[:, 0] = step.done * step.so_far + (1 - step.done) * remainder
    return np.clip(points, 0, CEILING)

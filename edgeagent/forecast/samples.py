"""What the learners learn from. A sample is a pure function of settled steps, so it can be made again."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from edgeagent.forecast.features import features, layout_of
from edgeagent.forecast.predictor import start
from edgeagent.forecast.settings import HORIZONS
from edgeagent.models.gram import Array
from edgeagent.readings import STEP_SECONDS
from edgeagent.series.ring import WINDOW, Ring
from edgeagent.series.step import SETTLING_STEPS

DELAY = HORIZONS + SETTLING_STEPS
"""A sample's last target has settled when this many more steps have closed."""

_CHUNK = 24
_AHEAD = np.arange(1, HORIZONS + 1)


class Samples(NamedTuple):
    """One row for each origin."""

    inputs: Array
    targets: Array
    weights: Array


def usable_origins(ring: Ring, first: int, end: int) -> NDArray[np.int64]:
    """The steps from `first` up to `end` that have PM2.5."""
    first = max(first, ring.first, WINDOW - ring.position(0))
    if first >= end:
        return np.zeros(0, np.int64)
    return first + np.flatnonzero(ring.known[ring.position(first) : ring.position(end)])


def samples(ring: Ring, origins: NDArray[np.int64]) -> Samples:
    """Make the samples of some origins, a few at a time to keep memory small."""
    chunks = [_chunk(ring, origins[at : at + _CHUNK]) for at in range(0, len(origins), _CHUNK)]
    return Samples(*(np.concatenate(parts, dtype=np.float64) for parts in zip(*chunks, strict=True)))


def _chunk(ring: Ring, origins: NDArray[np.int64]) -> Samples:
    positions = origins + ring.position(0)
    windows = sliding_window_view(ring.values, WINDOW, axis=1).transpose(1, 0, 2)[positions - WINDOW + 1]
    values, scale, offset = features(windows, origins * STEP_SECONDS, layout_of(ring.columns))
    median, reach, inputs = start(values)
    ahead = positions[:, None] + _AHEAD
    known = ring.known[ahead]
    spread = np.maximum(reach[:, 2] - reach[:, 0], 0.03) / 2
    residual = np.log((ring.values[0, ahead] + offset) / scale) - median
    # Squashing the residual turns least squares towards the median, and a spike counts like any large miss.
    # An outcome in a gap says nothing against the factory model.
    targets = np.tanh(residual / spread) * spread * known
    # An error of z costs µg/m³ in proportion to the level.
    stake = 0.45 * (scale / offset * np.exp(median)).mean(axis=1)
    return Samples(inputs, targets, np.clip(stake, 0.1, 10) * known.mean(axis=1))

"""How good a backtest's forecasts were. A figure with no outcome behind it is NaN."""

import numpy as np
from numpy.typing import NDArray

from edgeagent.models.gram import Array
from edgeagent.reports.backtest import Backtest


def error_by_horizon(backtest: Backtest, medians: Array) -> Array:
    """The mean absolute error in µg/m³, for as many horizons as `medians` has."""
    outcomes = backtest.outcomes[:, : medians.shape[1]]
    return _mean_where(np.abs(medians - outcomes), np.isfinite(outcomes))


def coverage_by_horizon(backtest: Backtest) -> Array:
    """The share of outcomes inside the interval."""
    inside = (backtest.points[..., 0] <= backtest.outcomes) & (backtest.outcomes <= backtest.points[..., 2])
    return _mean_where(inside.astype(float), np.isfinite(backtest.outcomes))


def exceeded(backtest: Backtest, steps: int) -> Array:
    """For each row, 1 where one of the next `steps` was over the threshold. NaN where half are unknown."""
    outcomes = backtest.outcomes[:, :steps]
    seen = np.isfinite(outcomes).mean(axis=1) > 0.5
    return np.where(seen, (outcomes > backtest.threshold).any(axis=1), np.nan)


def _mean_where(values: Array, known: NDArray[np.bool_]) -> Array:
    count = known.sum(axis=0)
    return np.asarray(np.where(known, values, 0).sum(axis=0) / np.where(count, count, np.nan))

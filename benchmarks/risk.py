"""The Brier score of the 6-step risk, beside persistence with hindsight and beside MLE."""

from collections.abc import Sequence
from typing import NamedTuple
from unittest import mock

import numpy as np

from benchmarks.suite import backtest
from edgeagent.models import mle
from edgeagent.readings import Reading
from edgeagent.reports.backtest import Backtest
from edgeagent.reports.scores import exceeded

_DAY = 86_400


class Briers(NamedTuple):
    """The table has two rows, above and below the threshold now, and is fitted on the outcomes it scores."""

    first_year: float
    first_year_table: float
    ratio: float
    first_14_days: float
    first_14_days_mle: float


def score_risk(readings: Sequence[Reading]) -> Briers:
    """Over the series' first year."""
    start = readings[0].time or 0
    year, days = ([r for r in readings if (r.time or 0) < start + n * _DAY] for n in (365, 14))
    result = backtest(year)
    happened = exceeded(result, 6)
    above = result.current > result.threshold
    two_rows = np.where(above, np.nanmean(happened[above]), np.nanmean(happened[~above]))
    ours, baseline = _brier(result), float(np.nanmean((two_rows - happened) ** 2))
    with mock.patch("edgeagent.forecast.risk.vwpl", lambda counts, prior, threshold: mle(counts)):
        by_mle = _brier(backtest(days))
    return Briers(ours, baseline, ours / baseline, _brier(backtest(days)), by_mle)


def _brier(result: Backtest) -> float:
    return float(np.nanmean((result.risk[:, 0] - exceeded(result, 6)) ** 2))

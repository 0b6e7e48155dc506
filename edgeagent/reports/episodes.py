"""Score warnings: which episodes of bad air they caught, how early, and how many were false alarms."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgeagent.advice.levels import LIKELY, POSSIBLE, Bounds, chance_in_sight
from edgeagent.readings import HORIZONS, STEP_SECONDS
from edgeagent.reports.backtest import Backtest

CLEAN_HOURS = 6
"""An episode starts with an hour over the threshold, after this many that were not."""

_Hours = NDArray[np.bool_]


class WarningScore(NamedTuple):
    """A warning is an unbroken run of hours in which it is on, while the air is still under the threshold."""

    episodes: int
    caught: int
    """Those with a warning on in the forecast before their first hour."""
    hours_ahead: float | None
    """The median, over those caught, of the hours from the warning's first origin to the episode's start."""
    warnings: int
    false: int
    """Warnings after whose last hour the air stayed under the threshold for the whole span."""


class Tradeoff(NamedTuple):
    """The record of one level of the outlook, with those above it."""

    score: WarningScore
    standing: float | None
    """The share of the hours under the threshold in which it stood."""


def likely(backtest: Backtest, bounds: Bounds = LIKELY) -> _Hours:
    """For each row, whether the outlook's `warning` stood, or the level with other bounds."""
    return bounds.follow(chance_in_sight(backtest.risk[:, 1], backtest.hourly_risk))


def tradeoffs(backtest: Backtest) -> dict[str, Tradeoff]:
    """For `warning`, which no setting moves, and then for `watch` by sensitivity."""
    clean, found = backtest.current <= backtest.threshold, {}
    for name, bounds in (("warning", LIKELY), *POSSIBLE.items()):
        on = likely(backtest, bounds)
        found[name] = Tradeoff(score_warnings(backtest, on), float(on[clean].mean()) if clean.any() else None)
    return found


def score_warnings(backtest: Backtest, on: _Hours, span: int = HORIZONS) -> WarningScore:
    """`on` says for each row whether the warning was on. It claims that bad air comes within `span` hours.

    What a gap in the data leaves open is not counted.
    """
    steps = (backtest.origins - backtest.origins[:1]) // STEP_SECONDS + CLEAN_HOURS
    air = np.full(steps.max(initial=0) + span + 1, np.nan)
    air[steps] = backtest.current
    over, clean = air > backtest.threshold, air <= backtest.threshold
    warned = np.zeros(len(air), bool)
    warned[steps] = on
    onsets = np.flatnonzero(over[1:] & clean[:-1]) + 1
    starts = [start for start in onsets.tolist() if not over[start - CLEAN_HOURS : start].any()]

    runs = np.flatnonzero(np.diff(warned & clean, prepend=False)).reshape(-1, 2).tolist()
    lengths = {end: end - first for first, end in runs}
    ahead = [min(lengths[start], span) for start in starts if start in lengths]
    # The dips within an episode raise no new warning.
    raised = [end for first, end in runs if not over[end - CLEAN_HOURS : first].any()]
    spans = [slice(end, end + span) for end in raised]
    right = sum(bool(over[after].any()) for after in spans)
    false = sum(not over[after].any() and bool(clean[after].mean() > 0.5) for after in spans)
    hours_ahead = float(np.median(ahead)) if ahead else None
    return WarningScore(len(starts), len(ahead), hours_ahead, right + false, false)

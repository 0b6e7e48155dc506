"""Scores any forecaster against a site's hourly means. docs/benchmarks.md defines the figures."""

import math
from collections.abc import Iterable
from itertools import count
from typing import NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from edgeagent.models.gram import Array
from edgeagent.readings import ALL_HORIZONS, HORIZONS, STEP_SECONDS, Reading
from edgeagent.reports.backtest import Backtest
from edgeagent.steps import Step, step_of

Positions = NDArray[np.intp]
"""Hours, counted from a site's first."""

STEADY_HOURS = 30 * 24
_COLD_HOURS = range(24, 14 * 24)
_EARLY_HOURS = 60 * 24
_SAMPLES = 300
_LEVELS = np.array([0.1, 0.5, 0.9])
_BAD = 35.0
_ONSET_HOURS, _ONSET_CASES = 18, 200
"""The outcomes that an origin needs, and the origins of either kind that a site needs."""


class Hourly(NamedTuple):
    """Plain means, NaN for gaps. Nothing that edgeagent would leave out as a fault is left out here."""

    first: int
    columns: dict[str, Array]

    @classmethod
    def of(cls, readings: Iterable[Reading], like: "Hourly | None" = None) -> Self:
        """Over the readings' own hours, or over those of another."""
        steps: dict[int, Step] = {}
        for reading in readings:
            index = step_of(reading.time or 0)
            steps.setdefault(index, Step(index)).add(reading.values, 0)
        first, end = (like.first, like.first + len(like.pm25)) if like else (min(steps), max(steps) + 1)
        rows = [steps.get(index, Step(index)).means() for index in range(first, end)]
        names = sorted(set().union(*rows))
        return cls(first, {name: np.array([row.get(name, math.nan) for row in rows]) for name in names})

    @property
    def pm25(self) -> Array:
        return self.columns["pm25"]


class Forecasts(NamedTuple):
    origins: Positions
    points: Array
    """[origin, horizon, (low, median, high)], for one day or two. NaN where it gives none."""
    risk: Array | None = None
    """[origin]: of bad air within a day."""

    @classmethod
    def of(cls, backtest: Backtest, site: Hourly) -> Self:
        return cls(backtest.origins // STEP_SECONDS - site.first, backtest.points, backtest.risk[:, 1])


def sampled_origins(pm25: Array) -> Positions:
    """About 300 steady origins. Their spacing shares no factor with a week, so each hour has its turn."""
    span = range(STEADY_HOURS, len(pm25) - HORIZONS)
    spacing = next(each for each in count(max(5, len(span) // _SAMPLES)) if math.gcd(each, 168) == 1)
    return _measured(pm25, span[::spacing])


def score(site: Hourly, forecasts: Forecasts) -> dict[str, float]:
    """A figure that has nothing behind it is NaN. A missing forecast counts as persistence."""
    pm25 = site.pm25
    outcomes = sliding_window_view(np.append(pm25[1:], [math.nan] * ALL_HORIZONS), ALL_HORIZONS)
    given = np.full((len(pm25), ALL_HORIZONS, 3), math.nan)
    inside = forecasts.origins < len(pm25)
    given[forecasts.origins[inside], : forecasts.points.shape[1]] = forecasts.points[inside]
    points = np.where(np.isnan(given), pm25[:, None, None], given)
    misses = outcomes[..., None] - points
    errors, baseline = np.abs(misses[..., 1]), np.abs(outcomes - pm25[:, None])
    pinball = 2 * np.mean(misses * (_LEVELS - (misses < 0)), axis=2)
    reused = np.abs(outcomes - np.roll(points[..., 1], HORIZONS, axis=1))
    covered = (given[..., 0] <= outcomes) & (outcomes <= given[..., 2])
    has_interval = np.isfinite(given[..., 0] + outcomes)

    def ratio(losses: Array, origins: Positions, horizons: slice = slice(HORIZONS)) -> float:
        ours, persistence = (np.nansum(each[origins, horizons], axis=0) for each in (losses, baseline))
        return float(np.mean(ours / persistence)) if persistence.all() else math.nan

    def coverage(origins: Positions, horizons: slice) -> float:
        total = has_interval[origins, horizons].sum()
        return float(covered[origins, horizons].sum() / total) if total else math.nan

    steady, sampled = _measured(pm25, range(STEADY_HOURS, len(pm25) - HORIZONS)), sampled_origins(pm25)
    figures = {
        "steady": ratio(errors, steady),
        "next hour": ratio(errors, steady, slice(1)),
        "cold": ratio(errors, _measured(pm25, _COLD_HOURS)),
        "early": ratio(
            errors, _measured(pm25, range(_COLD_HOURS.start, min(_EARLY_HOURS, len(pm25) - HORIZONS)))
        ),
        "sampled": ratio(errors, sampled),
        "quantile": ratio(pinball, sampled) if has_interval.any() else math.nan,
        "coverage": coverage(steady, slice(HORIZONS)),
        "onset": _onset(pm25, outcomes[:, :HORIZONS], steady, forecasts),
    }
    if forecasts.points.shape[1] > HORIZONS:
        origins, second = steady[steady < len(pm25) - ALL_HORIZONS], slice(HORIZONS, None)
        figures["day2"] = ratio(errors, origins, second)
        figures["reused"] = ratio(reused, origins, second)
        figures["cover2"] = coverage(origins, second)
    return figures


def _measured(pm25: Array, hours: range) -> Positions:
    return np.intersect1d(np.flatnonzero(np.isfinite(pm25)), hours).astype(np.intp)


def _onset(pm25: Array, outcomes: Array, origins: Positions, forecasts: Forecasts) -> float:
    """While the air is good: the risk's Brier score, over that of always giving the base rate."""
    good = origins[(pm25[origins] <= _BAD) & (np.isfinite(outcomes[origins]).sum(axis=1) >= _ONSET_HOURS)]
    turned = (outcomes[good] > _BAD).any(axis=1)
    if forecasts.risk is None or np.bincount(turned, minlength=2).min() < _ONSET_CASES:
        return math.nan
    risks = dict(zip(forecasts.origins.tolist(), np.nan_to_num(forecasts.risk).tolist(), strict=True))
    return float(
        np.mean(np.subtract([risks.get(origin, 0) for origin in good.tolist()], turned) ** 2) / turned.var()
    )

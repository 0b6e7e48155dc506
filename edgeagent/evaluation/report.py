"""Backtests as one self-contained HTML file. Its size does not grow with the length of the history."""

import math
from collections.abc import Sequence
from datetime import UTC, datetime

import numpy as np
from numpy.typing import NDArray

from edgeagent import __version__
from edgeagent.evaluation.backtest import Backtest
from edgeagent.evaluation.charts import Chart, band, ceiling, draw, horizon_ticks, line, time_ticks
from edgeagent.evaluation.findings import RISK_STEPS, Findings, examine
from edgeagent.evaluation.markup import environment
from edgeagent.forecast.settings import HORIZONS
from edgeagent.readings import STEP_SECONDS

CHARTED_STATIONS = 12
"""Every station is in the report's first table, and this many have charts too."""

_SHOWN_HORIZON = 6
_WEEK = 168
_MOST_POINTS = 200
_HORIZONS = range(1, HORIZONS + 1)


def render_report(backtests: Sequence[Backtest]) -> str:
    """The report on one or more stations."""
    stations = [examine(backtest) for backtest in backtests]
    return (
        environment()
        .get_template("report.html")
        .render(
            version=__version__,
            stations=stations,
            charted=CHARTED_STATIONS,
            horizon=_SHOWN_HORIZON,
            date=_date,
            outcome_charts=_outcome_charts,
            error_chart=_error_chart,
            coverage_chart=_coverage_chart,
            risk_chart=_risk_chart,
        )
    )


def _date(seconds: float) -> str:
    return "{0.day} {0:%b %Y}".format(datetime.fromtimestamp(seconds, UTC))


def _outcome_charts(backtest: Backtest) -> dict[str, Chart]:
    """Forecasts against outcomes, by title: the last week, the most polluted one, and the whole."""
    ahead = _SHOWN_HORIZON - 1
    rows = np.column_stack((backtest.outcomes[:, ahead], backtest.points[:, ahead]))
    known = np.isfinite(rows[:, 0])
    rows, steps = rows[known], backtest.origins[known] // STEP_SECONDS + _SHOWN_HORIZON
    if len(steps) < 2:
        return {}
    first, last = int(steps[0]), int(steps[-1])
    if last - first < _MOST_POINTS:
        return {"Hour by hour": _outcome_chart(steps, rows, first, last, 1)}
    worst = max(first, min(int(steps[rows[:, 0].argmax()]) - _WEEK // 2, last - _WEEK))
    days = math.ceil((last - first + 1) / 24 / _MOST_POINTS)
    charts = {"The last week": _outcome_chart(steps, rows, last - _WEEK, last, 1)}
    if worst + _WEEK // 2 < last - _WEEK:
        title = f"The week of the worst hour, from {_date(worst * STEP_SECONDS)}"
        charts[title] = _outcome_chart(steps, rows, worst, worst + _WEEK, 1)
    title = f"The whole period, as {'daily' if days == 1 else f'{days}-day'} means"
    return charts | {title: _outcome_chart(steps, rows, first, last, 24 * days)}


def _outcome_chart(
    steps: NDArray[np.int64], rows: NDArray[np.floating], first: int, last: int, pooled: int
) -> Chart:
    """The rows of (outcome, low, median, high) between two steps, averaged over `pooled` steps at a time."""
    inside = (first <= steps) & (steps <= last)
    slots = (steps[inside] - first) // pooled
    counts = np.bincount(slots)
    with np.errstate(invalid="ignore"):  # a slot without rows becomes NaN, and so a gap
        measured, low, median, high = (np.bincount(slots, column) / counts for column in rows[inside].T)
    times = (first + pooled * np.arange(len(counts))) * STEP_SECONDS
    shapes = [
        line(f"forecast {_SHOWN_HORIZON} h before", "forecast", times, median),
        line("measured", "measured", times, measured),
    ]
    top = ceiling(measured, median, least=10)
    if pooled == 1:  # a mean of intervals is no interval of the mean
        shapes.insert(0, band("80% interval", "interval", times, low, high))
        top = ceiling(measured, high, least=10)
    span = first * STEP_SECONDS, last * STEP_SECONDS
    return draw("PM2.5 as forecast and as measured", shapes, x=span, x_ticks=time_ticks(*span, UTC), top=top)


def _error_chart(findings: Findings) -> Chart:
    model, baseline = findings.model, findings.persistence
    shapes = [
        line(baseline.name, "baseline", _HORIZONS, baseline.by_horizon),
        line(model.name, "forecast", _HORIZONS, model.by_horizon),
    ]
    top = ceiling(model.by_horizon, baseline.by_horizon, least=1)
    return draw("Mean error by hours ahead", shapes, x=(1, HORIZONS), x_ticks=horizon_ticks, top=top)


def _coverage_chart(findings: Findings) -> Chart:
    shapes = [
        line("the aim, 80%", "reference", (1, HORIZONS), (0.8, 0.8)),
        line("inside the interval", "forecast", _HORIZONS, findings.coverage_by_horizon),
    ]
    description = "The share of outcomes inside the interval, by hours ahead"
    return draw(description, shapes, x=(1, HORIZONS), x_ticks=horizon_ticks, top=1, y_format="{:.0%}")


def _risk_chart(findings: Findings) -> Chart:
    shapes = [line("ideal", "reference", (0, 1), (0, 1))]
    for steps, style in zip(RISK_STEPS, ("second", "forecast"), strict=True):
        groups = findings.risks[steps]
        said, happened = [group.said for group in groups], [group.happened for group in groups]
        shapes.append(line(f"within {steps} h", style, said, happened))
    return draw(
        "How often the threshold was passed, against the risk that was given",
        shapes,
        x=(0, 1),
        x_ticks=lambda _: {fifth / 5: f"{fifth / 5:.0%}" for fifth in range(6)},
        top=1,
        y_format="{:.0%}",
    )

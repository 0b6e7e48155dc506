"""Backtests as one self-contained HTML file. Its size does not grow with the length of the history."""

import math
import time
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from edgeagent import __version__
from edgeagent.forecast.risk import SPANS
from edgeagent.models.gram import Array
from edgeagent.readings import STEP_SECONDS
from edgeagent.reports.backtest import Backtest
from edgeagent.reports.claims import AIMS, CLAIMS
from edgeagent.reports.episodes import CLEAN_HOURS, tradeoffs
from edgeagent.reports.findings import CHARTED_STATIONS, Findings, on_network
from edgeagent.words.charts import Chart, ceiling, draw, hindsight_chart, horizon_chart, line, time_ticks
from edgeagent.words.markup import environment
from edgeagent.words.wording import local_time

_SHOWN_HORIZON = 6
_WEEK = 168
_DAY_SECONDS = 86_400
_MOST_POINTS = 52


def render_report(stations: Sequence[Findings]) -> str:
    template = environment("edgeagent.reports").get_template("report.html")
    return template.render(
        version=__version__,
        stations=stations,
        on_network=on_network,
        charted=CHARTED_STATIONS,
        horizon=_SHOWN_HORIZON,
        clean_hours=CLEAN_HOURS,
        date=_date,
        zone=" and ".join(dict.fromkeys(time.tzname)),
        tradeoffs=tradeoffs,
        claims=CLAIMS,
        aims=AIMS,
        outcome_charts=_outcome_charts,
        history_chart=_history_chart,
        error_chart=_error_chart,
        coverage_chart=_coverage_chart,
        risk_chart=_risk_chart,
    )


def _date(seconds: float) -> str:
    return local_time(seconds, "%d %b %Y").lstrip("0")


def _outcome_charts(backtest: Backtest) -> dict[str, Chart]:
    """Forecasts against outcomes, by title: the last week, and the one around the worst hour."""
    ahead = _SHOWN_HORIZON - 1
    rows = np.column_stack((backtest.outcomes[:, ahead], backtest.points[:, ahead]))
    known = np.isfinite(rows[:, 0])
    rows, steps = rows[known], backtest.origins[known] // STEP_SECONDS + _SHOWN_HORIZON
    if len(steps) < 2:
        return {}
    first, last = int(steps[0]), int(steps[-1])
    if last - first <= _WEEK:
        return {"Hour by hour": _outcome_chart(steps, rows, first, last)}
    charts = {"The last week": _outcome_chart(steps, rows, last - _WEEK, last)}
    if (worst := int(steps[rows[:, 0].argmax()])) < last - _WEEK:
        start = max(first, worst - _WEEK // 2)
        title = f"The week of the worst hour, on {_date(worst * STEP_SECONDS)}"
        charts[title] = _outcome_chart(steps, rows, start, start + _WEEK)
    return charts


def _outcome_chart(steps: NDArray[np.int64], rows: Array, first: int, last: int) -> Chart:
    """The rows of (outcome, low, median, high) from one step to another."""
    inside = (first <= steps) & (steps <= last)
    hours = np.full((last - first + 1, 4), np.nan)
    hours[steps[inside] - first] = rows[inside]
    times = range(first * STEP_SECONDS, last * STEP_SECONDS + 1, STEP_SECONDS)
    return hindsight_chart(times, hours[:, 0], hours[:, 1:], _SHOWN_HORIZON)


def _history_chart(backtest: Backtest) -> Chart | None:
    """The error over all horizons through the whole period, in stretches of whole days."""
    days = (backtest.origins - backtest.origins[0]) // _DAY_SECONDS
    if days[-1] < 3:
        return None
    length = math.ceil((days[-1] + 1) / _MOST_POINTS)
    stretches, known = days // length, np.isfinite(backtest.outcomes)
    counts = np.bincount(stretches, known.sum(axis=1))

    def errors(medians: Array) -> Array:
        totals = np.bincount(stretches, np.abs(medians - backtest.outcomes).sum(axis=1, where=known))
        return np.asarray(totals / np.where(counts, counts, np.nan))

    times = backtest.origins[0] + _DAY_SECONDS * length * np.arange(len(counts))
    baseline, model = errors(backtest.current[:, None]), errors(backtest.points[:, :, 1])
    return draw(
        "Mean error through the whole period",
        [line("persistence", "baseline", times, baseline), line(backtest.model, "forecast", times, model)],
        x=(times[0], times[-1]),
        x_ticks=time_ticks(times[0], times[-1]),
        top=ceiling(baseline, model, least=1),
    )


def _error_chart(findings: Findings) -> Chart:
    model, baseline = findings.model, findings.persistence
    styled = {"baseline": baseline, "second": findings.unaided, "forecast": model}
    curves = [(each.name, style, each.by_horizon) for style, each in styled.items() if each]
    top = ceiling(model.by_horizon, baseline.by_horizon, least=1)
    return horizon_chart("Mean error by hours ahead", curves, top)


def _coverage_chart(findings: Findings) -> Chart:
    coverage = findings.coverage_by_horizon
    curves = [
        ("the aim, 80%", "reference", np.full_like(coverage, 0.8)),
        ("inside the interval", "forecast", coverage),
    ]
    return horizon_chart("The share of outcomes inside the interval, by hours ahead", curves, 1, "{:.0%}")


def _risk_chart(findings: Findings) -> Chart:
    shapes = [line("ideal", "reference", (0, 1), (0, 1))]
    for steps, style in zip(SPANS, ("second", "forecast"), strict=True):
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

"""A backtest's skill by horizon, for the terminal and as plain data."""

from typing import Any

import numpy as np

from edgeagent.models.gram import Array
from edgeagent.readings import HORIZONS, format_time
from edgeagent.reports.findings import Findings
from edgeagent.sources.wording import counted
from edgeagent.words import problems
from edgeagent.words.wording import MISSING, percent, printable, ratio


def as_data(findings: Findings) -> dict[str, Any]:
    """The figures of `backtest --json`. An unknown one is None."""
    backtest, columns = findings.backtest, _columns(findings)
    return {
        "station": backtest.station,
        "name": backtest.title,
        "model": backtest.model,
        "forecasts": len(backtest.origins),
        "first_origin": format_time(backtest.origins.item(0)),
        "last_origin": format_time(backtest.origins.item(-1)),
        "mae_ratio": _figure(findings.model.ratio),
        "coverage": _figure(findings.coverage),
        "members": {member.name: _figure(member.ratio) for member in findings.members},
        "second_day": _second_day(findings),
        "weather": _weather(findings),
        "episodes": findings.episodes._asdict(),
        "warnings": [
            {
                "code": spell.notice.code,
                "from": format_time(spell.start),
                "until": spell.end and format_time(spell.end),
                "text": problems.line(spell.notice.problem),
            }
            for spell in backtest.spells
        ],
        "horizons": [
            {"horizon": row + 1} | {name: _figure(column.item(row)) for name, column in columns.items()}
            for row in range(backtest.points.shape[1])
        ],
    }


def as_table(findings: Findings) -> str:
    """The same figures, for people."""
    backtest, model, unaided = findings.backtest, findings.model, findings.unaided
    rows = [["horizon", "error µg/m³", "persistence", "ratio", "in 80% interval", "ratio without weather"]]
    by_horizon = zip(*_columns(findings).values(), strict=True)
    for horizon, (ours, baseline, mae_ratio, coverage, *without) in enumerate(by_horizon, 1):
        errors = (MISSING if np.isnan(error) else f"{error:.2f}" for error in (ours, baseline))
        rows.append([f"{horizon} h", *errors, ratio(mae_ratio), percent(coverage), *map(ratio, without)])
    label = "day 1" if _second_day(findings) else "mean"
    without_weather = unaided and unaided.ratio
    rows.append([label, "", "", ratio(model.ratio), percent(findings.coverage), ratio(without_weather)])
    if _second_day(findings):
        coverage, without_weather = findings.second_day_coverage, unaided and unaided.second_day
        rows.append(["day 2", "", "", ratio(model.second_day), percent(coverage), ratio(without_weather)])
    header = rows[0][: None if unaided else -1]
    lines = [
        f"{printable(backtest.title)}: {counted(len(backtest.origins), 'forecast')} by {backtest.model}, "
        f"from {format_time(backtest.origins.item(0))} to {format_time(backtest.origins.item(-1))}",
        "",
        *("  ".join(map(str.rjust, row, map(len, header))) for row in rows),
        "",
        *filter(None, [findings.on_weather, findings.on_warnings]),
        *findings.on_neighbours,
        "{}. {}".format(*findings.verdict),
    ]
    return "\n".join(lines)


def _columns(findings: Findings) -> dict[str, Array]:
    columns = {
        "mae": findings.model.by_horizon,
        "persistence_mae": findings.persistence.by_horizon,
        "mae_ratio": findings.model.ratios,
        "coverage": findings.coverage_by_horizon,
    }
    if findings.unaided:
        columns["mae_ratio_without_weather"] = findings.unaided.ratios
    return columns


def _second_day(findings: Findings) -> dict[str, float | None] | None:
    if findings.backtest.points.shape[1] == HORIZONS:
        return None
    return {
        "mae_ratio": _figure(findings.model.second_day),
        "coverage": _figure(findings.second_day_coverage),
    }


def _weather(findings: Findings) -> dict[str, Any] | None:
    weather, unaided = findings.backtest.weather, findings.unaided
    if weather is None or unaided is None:
        return None
    return {
        "forecasts": weather.forecasts,
        "hindsight": findings.hindsight,
        "mae_ratio_without_weather": _figure(unaided.ratio),
    }


def _figure(value: float | None) -> float | None:
    return None if value is None or np.isnan(value) else round(value, 4)

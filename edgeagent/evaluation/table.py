"""A backtest's skill by horizon, for the terminal and as plain data."""

from typing import Any

import numpy as np

from edgeagent.evaluation.findings import Findings
from edgeagent.evaluation.wording import MISSING, percent, printable, ratio
from edgeagent.readings import format_time
from edgeagent.sensors.files.notes import counted


def as_data(findings: Findings, digits: int = 4) -> dict[str, Any]:
    """The figures of `backtest --json`. An unknown one is None."""

    def figure(value: float | None) -> float | None:
        return None if value is None or np.isnan(value) else round(value, digits)

    backtest, ours, baseline = findings.backtest, findings.model.by_horizon, findings.persistence.by_horizon
    columns = {
        "mae": ours,
        "persistence_mae": baseline,
        "mae_ratio": ours / np.where(baseline > 0, baseline, np.nan),
        "coverage": findings.coverage_by_horizon,
    }
    return {
        "station": backtest.station,
        "model": backtest.model,
        "forecasts": len(backtest.origins),
        "first_origin": format_time(backtest.origins.item(0)),
        "last_origin": format_time(backtest.origins.item(-1)),
        "mae_ratio": figure(findings.model.ratio),
        "coverage": figure(findings.coverage),
        "members": {member.name: figure(member.ratio) for member in findings.members},
        "horizons": [
            {"horizon": row + 1} | {name: figure(column.item(row)) for name, column in columns.items()}
            for row in range(len(ours))
        ],
    }


def as_table(findings: Findings) -> str:
    """The same figures, for people."""
    data = as_data(findings, digits=15)  # rounded twice, a figure could differ from the verdict's
    lines = [
        f"{printable(data['station'])}: {counted(data['forecasts'], 'forecast')} by {data['model']}, "
        f"from {data['first_origin']} to {data['last_origin']}",
        "",
        "horizon  error µg/m³  persistence  ratio  in 80% interval",
    ]
    for row in data["horizons"]:
        errors = (MISSING if row[name] is None else f"{row[name]:.2f}" for name in ("mae", "persistence_mae"))
        lines.append(_line(f"{row['horizon']} h", *errors, ratio(row["mae_ratio"]), percent(row["coverage"])))
    lines.append(_line("mean", "", "", ratio(data["mae_ratio"]), percent(data["coverage"])))
    return "\n".join([*lines, "", "{}. {}".format(*findings.verdict)])


def _line(*cells: str) -> str:
    return "{:>7}  {:>11}  {:>11}  {:>5}  {:>15}".format(*cells)

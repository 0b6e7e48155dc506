"""The forecasts file: one CSV row for each origin and horizon."""

import csv
import io
import math
from collections.abc import Iterable
from typing import TextIO

from edgeagent.forecast.risk import SPANS
from edgeagent.readings import format_time
from edgeagent.reports.backtest import Backtest
from edgeagent.sources.files import guard_formula


def _template(horizons: int) -> str:
    """One origin's rows are formatted in one go: a year has 210,000 rows."""
    return "".join(
        f"{{start}},{horizon},%.2f,%.2f,%.2f,"
        + (f"{{{SPANS.index(horizon)}}}\n" if horizon in SPANS else "\n")
        for horizon in range(1, horizons + 1)
    )


def write_forecasts(backtests: Iterable[Backtest], out: TextIO) -> None:
    """Write the header and every backtest's rows."""
    out.write("station,origin,horizon,pm25,low,high,risk\n")
    for backtest in backtests:
        cell = io.StringIO()
        csv.writer(cell).writerow([guard_formula(backtest.station)])
        station = cell.getvalue().removesuffix("\r\n")
        template = _template(backtest.points.shape[1])
        numbers = backtest.points[:, :, [1, 0, 2]].reshape(len(backtest.points), -1)
        forecasts = zip(backtest.origins.tolist(), numbers, backtest.risk.tolist(), strict=True)
        for origin, values, risks in forecasts:
            if math.isnan(values[0]):
                continue  # the sensor was at fault from its first reading
            rows = template % tuple(values.tolist())
            known = ("" if math.isnan(risk) else risk for risk in risks)
            out.write(rows.format(*known, start=f"{station},{format_time(origin)}"))

"""Long history files, through the whole command."""

import csv
import time
from datetime import datetime
from pathlib import Path

from benchmarks.costs.rig import Row, Usage, at_most, measure, scratch, write_csv
from edgeagent.sources.files.tables.columns import MAX_LINES
from tests import feeds

_START = 1_514_764_800  # 2018, so that no row is in the future
_YEAR_ROWS = 8760 * 60


def _minutes(path: Path, rows: int) -> Path:
    write_csv(path, feeds.air(rows / 60, every=60, start=_START))
    return path


def _import(path: Path, status: int = 0) -> Usage:
    with scratch() as state:
        return measure("import", path, "--state-dir", state, status=status)


def _over_bare_reading(figure: str, path: Path, ours: Usage, target: float) -> Row:
    """The yardstick is a loop that parses each cell with the standard library, and keeps nothing."""
    start = time.process_time()
    with path.open() as file:
        next(file)
        for stamp, *cells in csv.reader(file):
            datetime.fromisoformat(stamp)
            list(map(float, cells))
    bare = time.process_time() - start
    note = f"{ours.seconds:.1f} s against {bare:.1f}"
    return at_most(f"{figure}: CPU over a bare reading's", ours.seconds / bare, target, "×", note)


def importing() -> list[Row]:
    with scratch() as folder:
        path = _minutes(folder / "porch.csv", _YEAR_ROWS)
        year = _import(path)
        ratio = _over_bare_reading("importing a year of 1-minute rows", path, year, 15)
        five = _import(_minutes(path, 5 * _YEAR_ROWS))
    return [
        ratio,
        at_most("its peak memory", year.megabytes, 200, " MB"),
        at_most("five years", five.megabytes, 300, " MB", f"{five.seconds:.0f} s"),
    ]


def limit() -> list[Row]:
    with scratch() as folder:
        path = _minutes(folder / "porch.csv", MAX_LINES + 60)
        refusal = _import(path, status=1)
        ratio = _over_bare_reading("refusing a file past the limit", path, refusal, 0.5)
    return [ratio, Row("its peak memory", f"{refusal.megabytes:.0f} MB")]


def length() -> list[Row]:
    with scratch() as folder:
        short, long = (
            measure("backtest", _minutes(folder / "porch.csv", rows)) for rows in (30_000, 300_000)
        )
    return [at_most("a backtest's CPU for ten times the rows", long.seconds / short.seconds, 11, "×")]

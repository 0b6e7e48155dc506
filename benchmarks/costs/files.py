"""Long history files, through the whole command."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.costs.rig import CURRENT, Row, Usage, Version, at_most, released, scratch, write_csv
from edgeagent.sources.files.tables.columns import MAX_LINES
from tests import feeds
from tests.feeds import HOUR

_START = 1_514_764_800  # 2018, so that no row is in the future
_YEAR_ROWS = 8760 * 60


def _minutes(path: Path, rows: int) -> Path:
    """Made a week at a time: a child's peak memory starts at its parent's."""
    week = 168
    starts = range(_START, _START + 60 * rows, week * HOUR)
    ends = _START + 60 * rows
    write_csv(
        path,
        (
            row
            for at in starts
            for row in feeds.air(min(week, (ends - at) / HOUR), every=60, seed=at, start=at)
        ),
    )
    return path


def _import(version: Version, path: Path, status: int = 0) -> Usage:
    with scratch() as state:
        return version.run("import", path, "--state-dir", state, status=status)


def _beside_release(path: Path, status: int = 0) -> tuple[Usage, Usage]:
    """Both run at once, and ours again until the release has ended, so that they meet the same load."""
    with released() as release, ThreadPoolExecutor() as pool:
        theirs, ours = pool.submit(_import, release, path, status), [_import(CURRENT, path, status)]
        while not theirs.done():
            ours.append(_import(CURRENT, path, status))
    seconds = sum(run.seconds for run in ours) / len(ours)
    return Usage(seconds, max(run.megabytes for run in ours)), theirs.result()


def _ratio(figure: str, ours: Usage, theirs: Usage, target: float) -> Row:
    note = f"{ours.seconds:.1f} s against {theirs.seconds:.1f}"
    return at_most(f"{figure}: CPU over the release's", ours.seconds / theirs.seconds, target, "×", note)


def importing() -> list[Row]:
    with scratch() as folder:
        ours, theirs = _beside_release(_minutes(folder / "porch.csv", _YEAR_ROWS))
        five = _import(CURRENT, _minutes(folder / "porch.csv", 5 * _YEAR_ROWS))
    return [
        _ratio("importing a year of 1-minute rows", ours, theirs, 0.6),
        at_most("its peak memory", ours.megabytes, 200, " MB", f"the release: {theirs.megabytes:.0f}"),
        at_most("five years", five.megabytes, 300, " MB", f"{five.seconds:.0f} s"),
    ]


def limit() -> list[Row]:
    with scratch() as folder:
        ours, theirs = _beside_release(_minutes(folder / "porch.csv", MAX_LINES + 60), status=1)
    return [
        _ratio("refusing a file past the limit", ours, theirs, 0.2),
        Row("its peak memory", f"{ours.megabytes:.0f} MB (the release: {theirs.megabytes:.0f})"),
    ]


def length() -> list[Row]:
    with scratch() as folder:
        short, long = (
            CURRENT.run("backtest", _minutes(folder / "porch.csv", rows)) for rows in (30_000, 300_000)
        )
    return [at_most("a backtest's CPU for ten times the rows", long.seconds / short.seconds, 11, "×")]

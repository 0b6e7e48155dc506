"""What each sensitivity of the outlook catches and costs: `python -m benchmarks.outlook [FOLDER]`."""

import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks import DATA
from benchmarks.suite import backtest, both_cores, histories, table
from edgeagent.readings import Reading
from edgeagent.reports.episodes import Tradeoff, tradeoffs

_MONTH_STEPS = 730


def _measure(readings: Sequence[Reading]) -> tuple[int, dict[str, Tradeoff]] | None:
    """None where there is nothing to tell apart: bad air is the rule, or hardly ever comes."""
    result = backtest(readings)
    found = tradeoffs(result)
    mostly_bad = np.nanmedian(result.current) > result.threshold
    return None if mostly_bad or found["warning"].score.episodes < 10 else (len(result.origins), found)


def main() -> None:
    every = histories(Path(sys.argv[1]) if sys.argv[1:] else DATA / "suite")
    with both_cores() as pool:
        sites = {
            name: own for name, own in zip(every, pool.map(_measure, every.values()), strict=True) if own
        }
    if not sites:
        sys.exit("no series has ten episodes of bad air between good")
    months, rows = sum(steps for steps, _ in sites.values()) / _MONTH_STEPS, []
    for name in next(iter(sites.values()))[1]:
        scores, standing = zip(*(found[name] for _, found in sites.values()), strict=True)
        episodes, caught, warnings, false = np.sum(
            [(s.episodes, s.caught, s.warnings, s.false) for s in scores], 0
        )
        ahead = np.median([score.hours_ahead for score in scores if score.caught])
        cost = f"{false / warnings:.0%}", f"{false / months:.1f}", f"{np.mean(standing):.0%}"
        rows.append([name, f"{caught / episodes:.0%}", f"{ahead:.0f}", *cost])
    print(f"{episodes} episodes at {', '.join(sites)}")
    print(table(["level", "caught", "hours ahead", "false", "false a month", "clean hours under it"], rows))


if __name__ == "__main__":
    main()

"""`python -m benchmarks.costs [NAME]...`: the cost tables of docs/benchmarks.md."""

import sys
from concurrent.futures import ProcessPoolExecutor

from benchmarks.costs import commands, daemon, files, fleet, hour, pages
from benchmarks.suite import table

_MEASUREMENTS = {
    measure.__name__: measure
    for measure in (
        hour.hour,
        hour.python,
        fleet.close,
        fleet.crowd,
        files.importing,
        files.limit,
        files.length,
        daemon.memory,
        daemon.notices,
        daemon.messages,
        daemon.resting,
        daemon.writes,
        daemon.growth,
        daemon.age,
        pages.pages,
        commands.commands,
        commands.report,
    )
}

if unknown := set(sys.argv[1:]) - _MEASUREMENTS.keys():
    sys.exit(f"no measurement is called {', '.join(unknown)}: there are {', '.join(_MEASUREMENTS)}")
# Each has a fresh process, so that none is slowed by what an earlier one has left in memory.
with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
    for name in sys.argv[1:] or _MEASUREMENTS:
        rows = [
            (row.figure, row.measured, row.target + " (missed)" * (row.met is False))
            for row in pool.submit(_MEASUREMENTS[name]).result()
        ]
        print(table((name, "measured", "target"), rows), flush=True)

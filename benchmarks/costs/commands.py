"""The CPU of each command that works on a history, for a week of hours and for ten years."""

import os
import subprocess
import sys
from pathlib import Path

from benchmarks.costs.rig import Row, measure, scratch, write_csv
from edgeagent.forecast.settings import Settings
from edgeagent.steps import Step
from edgeagent.store.writer import Writer
from edgeagent.threads import ONE_THREAD
from tests import feeds
from tests.feeds import HOUR, START

_HOURS = 168, 87_600


def _commands(folder: Path, hours: int) -> dict[str, list[object]]:
    """In an order in which each finds what it needs."""
    porch, monitor, state = folder / "porch.csv", folder / "monitor.csv", ("--state-dir", folder / "state")
    air = feeds.air(hours, start=START - hours * HOUR)
    write_csv(porch, air)
    write_csv(monitor, ((at, values | {"pm25": 0.7 * values["pm25"]}) for at, values in air))
    return {
        "convert": ["convert", porch],
        "calibrate": ["calibrate", porch, monitor, "--reference", "monitor"],
        "backtest": ["backtest", porch],
        "backtest, with both files": [
            "backtest",
            porch,
            "--forecasts",
            os.devnull,
            "--report",
            folder / "r.html",
        ],
        "export --from": ["export", "--from", porch, "--out", folder / "porch.onnx"],
        "import": ["import", porch, *state],
        "export --station": ["export", "--station", "porch", "--out", folder / "porch.onnx", *state],
        "status": ["status", *state],
        "history": ["history", "porch", *state],
        "history --daily": ["history", "porch", "--daily", *state],
        "report": ["report", "--year", "2025", "--out", folder / "r.html", *state],
        "remove": ["remove", "porch", "--yes", *state],
    }


def report() -> list[Row]:
    """A year of 100 stations, with the year before."""
    air = feeds.air(2 * 8760, start=START - 2 * 8760 * HOUR)
    with scratch() as folder:
        with Writer(folder) as store:
            for id in map(str, range(100)):
                store.put_station(id, Settings())
                store.put_steps(
                    id, (Step(at // HOUR, own, dict.fromkeys(own, 1), raw=True) for at, own in air)
                )
                store.commit()
        seconds, megabytes = measure(
            "report", "--year", "2025", "--out", folder / "r.html", "--state-dir", folder
        )
    return [Row("a year of 100 stations, and the year before", f"{seconds:.1f} s, {megabytes:.0f} MB")]


def commands() -> list[Row]:
    """The yardstick is a Python that imports NumPy and ends."""
    with subprocess.Popen([sys.executable, "-c", "import numpy"], env=os.environ | ONE_THREAD) as bare:
        usage = os.wait4(bare.pid, 0)[2]
    least = usage.ru_utime + usage.ru_stime
    figures: dict[str, list[str]] = {}
    for hours in _HOURS:
        with scratch() as folder:
            for name, words in _commands(folder, hours).items():
                seconds, megabytes = measure(*words)
                figures.setdefault(name, []).append(
                    f"{seconds / least:.0f}× ({seconds:.2f} s, {megabytes:.0f} MB)"
                )
    return [Row(f"`{name}`: a week; ten years", "; ".join(own)) for name, own in figures.items()]

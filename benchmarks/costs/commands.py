"""The CPU of each command that works on a history, for a week of hours and for ten years."""

import os
import subprocess
import sys
from pathlib import Path

from benchmarks.costs.rig import CURRENT, Row, scratch, write_csv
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
        "remove": ["remove", "porch", "--yes", *state],
    }


def commands() -> list[Row]:
    """The yardstick is a Python that imports NumPy and ends."""
    with subprocess.Popen([sys.executable, "-c", "import numpy"], env=os.environ | ONE_THREAD) as bare:
        usage = os.wait4(bare.pid, 0)[2]
    least = usage.ru_utime + usage.ru_stime
    figures: dict[str, list[str]] = {}
    for hours in _HOURS:
        with scratch() as folder:
            for name, words in _commands(folder, hours).items():
                seconds, megabytes = CURRENT.run(*words)
                figures.setdefault(name, []).append(
                    f"{seconds / least:.0f}× ({seconds:.2f} s, {megabytes:.0f} MB)"
                )
    return [Row(f"`{name}`: a week; ten years", "; ".join(own)) for name, own in figures.items()]

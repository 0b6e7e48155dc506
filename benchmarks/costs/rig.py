"""What the cost benchmarks share: their rows and inputs, and readings of /proc."""

import contextlib
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.scoring import Hourly
from benchmarks.simulated_weather import simulate
from edgeagent.readings import Reading, format_time
from edgeagent.sources.weather.issue import Issue
from tests import feeds
from tests.mosquitto import Client, Mosquitto

PATIENCE = 900
FORECASTS = "edgeagent/+/forecast"

# A process's peak memory starts at its parent's, so a small Python stands between us and the command.
_MEASURING = """
import os, subprocess, sys
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=sys.stderr).pid, 0)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Row(NamedTuple):
    """One line of the table. `met` is None where there is no target."""

    figure: str
    measured: str
    target: str = ""
    met: bool | None = None


def at_most(figure: str, value: float, target: float, unit: str, note: str = "") -> Row:
    return Row(figure, f"{value:.3g}{unit}{note and f' ({note})'}", f"{target:g}{unit}", value <= target)


class Usage(NamedTuple):
    """What a command took. Memory is its peak."""

    seconds: float
    megabytes: float


def measure(*arguments: object, status: int = 0) -> Usage:
    """Run `edgeagent`, which must end with this status."""
    command = [sys.executable, "-m", "edgeagent", *map(str, arguments)]
    done = subprocess.run([sys.executable, "-c", _MEASURING, *command], capture_output=True, text=True)
    if done.returncode != status:
        sys.exit(f"{command} ended with status {done.returncode}:\n{done.stderr}")
    return Usage(*map(float, done.stdout.split()))


@contextlib.contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:  # /tmp may be in memory, and count no writes
        yield Path(name)


@contextlib.contextmanager
def bench(*filters: str) -> Iterator[tuple[Path, Any, Any]]:
    """A folder, a broker that drops nothing, and a client."""
    with (
        scratch() as folder,
        Mosquitto(folder, "max_queued_messages 0") as broker,
        Client(broker, *filters or [FORECASTS]) as client,
    ):
        yield folder, broker, client


def write_csv(path: Path, rows: Iterable[tuple[int, dict[str, float]]]) -> None:
    """Write what `feeds.air` gives."""
    with path.open("w") as file:
        file.write("time,pm25,temperature,humidity\n")
        file.writelines(",".join([format_time(at), *map(str, values.values())]) + "\n" for at, values in rows)


def weather_ahead(hours: int) -> dict[int, Issue]:
    """Forecasts of seven quantities to go with `feeds.air`, by the time of their issue."""
    site = Hourly.of(Reading(None, *row) for row in feeds.air(hours))
    wave = np.sin(np.arange(hours) / 17)
    site.columns.update(pressure=1010 + 8 * wave, wind_speed=3 + 2 * wave, wind_direction=180 + 170 * wave)
    site.columns.update(rain=wave.clip(0), cams_pm25=site.pm25)
    return {issue.issued: issue for issue in simulate(site)}


def clone(state: Path, original: str, copies: Iterable[str]) -> None:
    """Copy what a station has learned, and its last days."""
    statements = (
        "INSERT INTO stations SELECT ?2, settings, state, report FROM stations WHERE station = ?1",
        "INSERT INTO steps SELECT ?2, step, data FROM steps WHERE station = ?1 ORDER BY step DESC LIMIT 100",
        "INSERT INTO checkpoints SELECT ?2, data FROM checkpoints WHERE station = ?1",
    )
    files = list(state.glob(f"checkpoints/{original}.*"))
    with contextlib.closing(sqlite3.connect(state / "state.db")) as connection, connection:
        for copy in copies:
            for statement in statements:
                connection.execute(statement, (original, copy))
            for checkpoint in files:
                shutil.copyfile(checkpoint, checkpoint.with_stem(copy))


def field(path: str, name: str) -> int:
    """A number from a /proc file."""
    return int(Path(path).read_text().split(f"\n{name}:")[1].split()[0])


def resident_mb(pid: int) -> float:
    return field(f"/proc/{pid}/status", "VmRSS") / 1024


def cpu_seconds(pid: int) -> float:
    """Of the threads that still run, to the nanosecond."""
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


def total_cpu_seconds(pid: int) -> float:
    """Of all threads, ended ones too, to the clock tick."""
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

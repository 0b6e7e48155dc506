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

_ROOT = Path(__file__).resolve().parents[2]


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


class Version(NamedTuple):
    """A source tree, run on this interpreter and its libraries."""

    root: Path

    @property
    def env(self) -> dict[str, str]:
        return {"PYTHONPATH": f"{self.root}:{self.root / 'export'}", "PYTHONSAFEPATH": "1"}

    def run(self, *arguments: object, status: int = 0) -> Usage:
        """Run `edgeagent`, which must end with this status."""
        command = [sys.executable, "-m", "edgeagent", *map(str, arguments)]
        with tempfile.TemporaryFile("w+") as output:
            process = subprocess.Popen(command, stdout=output, stderr=output, env=os.environ | self.env)
            _, ended, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(ended)
            if process.returncode != status:
                output.seek(0)
                sys.exit(f"{command} ended with status {process.returncode}:\n{output.read()}")
        return Usage(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


CURRENT = Version(_ROOT)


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
    """Copy what a station has learned, and its last days, in a state of any format so far."""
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


def family(pid: int) -> list[int]:
    """A process and its children."""
    return [pid, *map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())]


def field(path: str, name: str) -> int:
    """A number from a /proc file; 0 for a process that has just ended."""
    with contextlib.suppress(OSError, IndexError):
        return int(Path(path).read_text().split(f"\n{name}:")[1].split()[0])
    return 0


def resident_mb(pid: int) -> float:
    return field(f"/proc/{pid}/status", "VmRSS") / 1024


def cpu_seconds(pid: int) -> float:
    """Of the threads that still run, to the nanosecond."""
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


def family_cpu_seconds(pid: int) -> float:
    """Of all threads and children, ended ones too, to the clock tick."""
    ticks = 0
    for member in family(pid):
        with contextlib.suppress(OSError):
            ticks += sum(map(int, Path(f"/proc/{member}/stat").read_text().rpartition(")")[2].split()[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")

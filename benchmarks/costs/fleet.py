"""Many stations with full windows, in the real daemon on the live clock, behind a real Mosquitto."""

import contextlib
import socket
import threading
import time
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from benchmarks.costs.rig import (
    PATIENCE,
    Row,
    at_most,
    bench,
    clone,
    measure,
    resident_mb,
    scratch,
    total_cpu_seconds,
    write_csv,
)
from edgeagent.daemon.loop import GLANCE_SECONDS
from edgeagent.store.reader import Reader
from tests import feeds
from tests.feeds import HOUR, START, WallClock
from tests.mosquitto import Daemon, wait_for

_PAST_HOURS = 1500
_QUIET_SECONDS, _QUIET_SHARE = 0.4, 0.1


class _Hour(NamedTuple):
    wait: float
    """From the hour's end until a subscriber has every station's forecast."""
    cpu: float
    """A reading and its revision, the close, and what follows it."""


class _Fleet(NamedTuple):
    daemon: Any
    client: Any
    wall: Any
    size: int

    def settle(self) -> float:
        """Wait until it has nothing to do, and give its CPU so far."""
        pid, before = self.daemon.process.pid, -1.0
        while (cpu := total_cpu_seconds(pid)) - before > _QUIET_SHARE * _QUIET_SECONDS:
            before = cpu
            time.sleep(_QUIET_SECONDS)
        return cpu

    def live_through(self, start: int, values: dict[str, float]) -> _Hour:
        before = total_cpu_seconds(self.daemon.process.pid)
        self.client.messages.clear()
        self.wall.set(start + HOUR / 2)
        self.client.publish_all((f"sensors/s{n}/air", values) for n in range(self.size))
        self._await(b'"provisional":true')
        self.wall.set(start + HOUR - 0.005)  # so it wakes for the hour's end, as on a clock that runs
        time.sleep(GLANCE_SECONDS)
        self.settle()
        self.client.messages.clear()
        begun = time.monotonic()
        self.wall.set(start + HOUR + 30)
        self._await(b'"provisional":false')
        return _Hour(time.monotonic() - begun, self.settle() - before)

    def _await(self, mark: bytes) -> None:
        messages = self.client.messages

        def arrived() -> bool:
            return (
                len(messages) >= self.size
                and len({t for t, body, _ in messages[:] if mark in body}) == self.size
            )

        wait_for(arrived, "every station's forecast", PATIENCE, pause=0.004)


@contextlib.contextmanager
def _fleet(size: int, **env: str) -> Iterator[_Fleet]:
    """The stations are copies of one, so all of them freeze in the same hour of the day."""
    with bench() as (folder, broker, client):
        wall = WallClock(folder, START + 60)
        daemon = Daemon(folder, broker, launcher=wall.launcher, env=env)
        write_csv(folder / "s0.csv", feeds.air(_PAST_HOURS, start=START - _PAST_HOURS * HOUR))
        measure("import", folder / "s0.csv", "--state-dir", daemon.state)
        clone(daemon.state, "s0", [f"s{n}" for n in range(1, size)])
        try:
            daemon.start(wait=False)
            wait_for(lambda: len(list(daemon.state.glob("models/*"))) == size, "the model files", PATIENCE)
            (fleet := _Fleet(daemon, client, wall, size)).settle()
            yield fleet
        finally:
            daemon.kill()


def close() -> list[Row]:
    """A day of 1,000 stations, and a stop just after ten readings for each."""
    with _fleet(1000) as fleet:
        day = [fleet.live_through(*row) for row in feeds.air(24)]
        fleet.wall.set(START + 24 * HOUR + 600)
        fleet.client.publish_all((f"sensors/s{n % 1000}/air", {"pm25": 10 + n % 7}) for n in range(10_000))
        fleet.daemon.stop()
        with Reader(fleet.daemon.state) as store:
            last = (step for id in store.stations() for step in store.steps(id, START // HOUR + 24))
            lost = 10_000 - sum(step.counts["pm25"] for step in last)
    waits = [hour.wait for hour in day]
    return [
        Row("1,000 stations: the hour's close, a day's mean", f"{fmean(waits):.2f} s"),
        at_most("in the hour in which all of them freeze", max(waits), 5, " s"),
        Row("CPU for each one's hour, with MQTT and a revision", f"{fmean(hour.cpu for hour in day):.1f} ms"),
        at_most("readings that the stop has left unsaved", lost, 0, ""),
    ]


def crowd() -> list[Row]:
    """Four hours of 2,000 stations under a watchdog, and a stop in the midst of a flood."""
    with (
        scratch() as folder,
        _watchdog(folder / "notify") as pings,
        _fleet(2000, NOTIFY_SOCKET=str(folder / "notify"), WATCHDOG_USEC="400000") as fleet,
    ):
        pings.clear()
        waits = [fleet.live_through(*row).wait for row in feeds.air(4)]
        silence = max(later - earlier for earlier, later in pairwise(pings))
        resident = resident_mb(fleet.daemon.process.pid)
        flood = ((f"sensors/s{n % 2000}/air", {"pm25": 10 + n % 7}) for n in range(50_000))
        fleet.wall.set(START + 5 * HOUR + 30)
        fleet.client.publish_all(flood, qos=0)
        begun = time.monotonic()
        fleet.daemon.stop()
        stop = time.monotonic() - begun
    return [
        Row("2,000 stations: the hour's close", f"{fmean(waits):.1f} s"),
        Row("their memory", f"{resident:.0f} MB"),
        at_most("the longest silence to the watchdog", silence, 30, " s"),
        at_most("a stop, as an hour closes amid 50,000 messages", stop, 10, " s"),
    ]


@contextlib.contextmanager
def _watchdog(path: Path) -> Iterator[list[float]]:
    """The times at which a service manager's socket is told that the daemon lives."""
    pings: list[float] = []

    def listen() -> None:
        with contextlib.suppress(OSError):
            while True:
                if manager.recv(4096) == b"WATCHDOG=1":
                    pings.append(time.monotonic())

    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(path))
        threading.Thread(target=listen, daemon=True).start()
        yield pings

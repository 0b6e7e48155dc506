"""Readings to give a daemon, the forecasts that they must yield, and a wall clock to set under it."""

import calendar
import json
import math
import mmap
import random
import struct
import time

from edgeagent.forecast.settings import Settings
from edgeagent.readings import Reading, format_time
from edgeagent.station.gauge import Gauge
from edgeagent.station.playback import Playback
from edgeagent.station.replay import ReplayStation
from edgeagent.store.importing import additions_of
from edgeagent.store.reader import Reader

HOUR = 3600
START = 1_767_225_600  # 2026-01-01T00:00:00Z


def seconds(text):
    return calendar.timegm(time.strptime(text, "%Y-%m-%dT%H:%M:%SZ"))


def air(hours, *, every=HOUR, seed=0, start=START):
    """(time, values) with a daily cycle and noise that lingers."""
    rng, level, rows = random.Random(seed), 0.0, []
    for at in range(start, start + int(hours * HOUR), every):
        level = 0.95 * level + rng.gauss(0, 0.15)
        day = math.sin(at / 86_400 * math.tau)
        values = {"pm25": 20 * math.exp(level + 0.3 * day), "temperature": 12 + 6 * day + rng.random()}
        values["humidity"] = 60 - 15 * day + rng.random()
        rows.append((at, {quantity: round(value, 1) for quantity, value in values.items()}))
    return rows


def plain(rows, station="porch"):
    return [(f"sensors/{station}/air", {"time": format_time(at), **values}) for at, values in rows]


def unbroken(rows, station="porch", settings=None):
    """What the core alone makes of the rows, as payloads by origin."""
    core = ReplayStation(station, settings or Settings())
    forecasts = [f for at, values in rows for f in core.add(Reading(station, at, values), at)]
    return by_origin(json.loads(forecast.encode()) for forecast in forecasts)


def addition(readings, station="porch"):
    """What an import makes of readings."""
    (only,) = additions_of(Playback({Gauge(station, Settings()): readings}))
    return only


def by_origin(messages):
    """Forecasts by origin. One that came twice must have been the same both times."""
    found = {}
    for message in messages:
        assert found.setdefault(message["origin"], message) == message
    return found


def stored(daemon, station="porch"):
    """The station's steps in the state folder, by the time that they start."""
    with Reader(daemon.state) as store:
        return {step.index * HOUR: step for step in store.steps(station)}


def sane(message):
    points = message["forecast"]
    return len(points) == 24 and all(0 <= p["low"] <= p["pm25"] <= p["high"] < 10_000 for p in points)


class WallClock:
    """Pass `launcher` to a Daemon, whose time.time() then stands at whatever was last `set`."""

    def __init__(self, folder, now):
        path = folder / "wall-clock"
        path.write_bytes(bytes(8))
        with path.open("r+b") as file:
            self._shared = mmap.mmap(file.fileno(), 8)
        self.set(now)
        self.launcher = (
            "-c",
            "import mmap, time; from edgeagent.cli import main;"
            f"file = open({str(path)!r}, 'r+b'); wall = memoryview(mmap.mmap(file.fileno(), 8)).cast('d');"
            "time.time = lambda: wall[0]; main()",
        )

    def set(self, now):
        self.now = now
        self._shared[:] = struct.pack("d", now)

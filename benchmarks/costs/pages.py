"""What it costs to look: the pages and routes of a real daemon, `status`, and a backtest's report."""

import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.request import urlopen

import numpy as np

from benchmarks.costs.rig import PATIENCE, Row, at_most, bench, clone, cpu_seconds, field, measure, write_csv
from edgeagent.readings import ALL_HORIZONS, HORIZONS
from edgeagent.reports.backtest import Backtest
from edgeagent.reports.findings import examine
from edgeagent.reports.report import render_report
from tests import feeds
from tests.feeds import HOUR, START, WallClock
from tests.mosquitto import Daemon, wait_for

_YEAR_HOURS, _FLEET, _YEARS = 8760, 1000, 10
_LISTING = 50
"""What lists the fleet may cost this many times as much as for one station."""
_REPEATS = 5
_IDLE_SECONDS = 10

_OF_ALL = ("/", "/?search=s1", "/map", "/api/stations", "/api/stations.geojson", "/metrics")
_OF_ONE = (
    "/stations/s0",
    "/stations/s0?past=year",
    "/stations/s0/history.csv?past=month",
    "/api/stations/s0",
    "/healthz",
)
_ALL_HISTORY = "/api/stations/s0/history"
_COMMANDS = ("status", "status --json", "status s0")


class _Costs(NamedTuple):
    seconds: dict[str, float]
    """The CPU of each route and command."""
    megabytes: float
    """The daemon's peak, once it has served them all."""
    wakes: float
    """How often in a second the idle server's threads run."""


def pages() -> list[Row]:
    """One station with a year of history, a fleet of its copies, and one station with ten years."""
    one, fleet, old = _measure(1, 1), _measure(_FLEET, 1), _measure(1, _YEARS)
    rows = []
    for name, alone in one.seconds.items():
        # A command's time is mostly its start, so it may hardly grow even where it lists the fleet.
        by_fleet = _LISTING if name in _OF_ALL else 2.5
        by_history = 1.2 * _YEARS if name == _ALL_HISTORY else 2
        rows.append(_growth(f"`{name}`, {_FLEET:,} stations over one", alone, fleet.seconds[name], by_fleet))
        rows.append(_growth(f"`{name}`, {_YEARS} years over one", alone, old.seconds[name], by_history))
    return [
        *rows,
        *_reports(),
        at_most("one station's peak memory, having served them all", one.megabytes, 110, " MB"),
        at_most(f"the same with {_YEARS} years", old.megabytes, 110, " MB"),
        at_most("the idle server's wakes", one.wakes, 0.25, " a second"),
    ]


def _growth(figure: str, small: float, large: float, target: float) -> Row:
    return at_most(figure, large / small, target, "×", f"{large * 1000:.1f} ms against {small * 1000:.1f}")


def _measure(size: int, years: int) -> _Costs:
    """The stations are placed, a kilometre apart, and have each just sent a reading."""
    ids, hours = [f"s{n}" for n in range(size)], years * _YEAR_HOURS
    config = "".join(
        f"stations.{id} = {{latitude = {50 + n // 32 / 100}, longitude = {8 + n % 32 / 70}}}\n"
        for n, id in enumerate(ids)
    )
    with bench() as (folder, broker, client):
        wall = WallClock(folder, START + 60)
        daemon = Daemon(folder, broker, "--http", ":0", config=config, launcher=wall.launcher)
        write_csv(folder / "s0.csv", feeds.air(hours, start=START - hours * HOUR))
        measure("import", folder / "s0.csv", "--state-dir", daemon.state)
        clone(daemon.state, "s0", ids[1:])
        try:
            daemon.start(wait=False)
            wait_for(lambda: len(list(daemon.state.glob("models/*"))) == size, "the model files", PATIENCE)
            wait_for(lambda: "connected to" in daemon.log, "the connection", PATIENCE)
            client.publish_all((f"sensors/{id}/air", {"pm25": 5 + n % 60}) for n, id in enumerate(ids))
            wait_for(lambda: len(_revised(client.messages)) == size, "every station's revision", PATIENCE)
            pid, (url,) = daemon.process.pid, re.findall(r"http://127\.0\.0\.1:\d+", daemon.log)
            seconds = {route: _request(pid, url + route) for route in (*_OF_ALL, *_OF_ONE, _ALL_HISTORY)}
            megabytes, wakes = field(f"/proc/{pid}/status", "VmHWM") / 1024, _wakes(pid)
            for command in _COMMANDS:
                arguments = *command.split(), "--state-dir", daemon.state, "--config", daemon.config
                seconds[command] = min(measure(*arguments).seconds for _ in range(_REPEATS))
        finally:
            daemon.kill()
    return _Costs(seconds, megabytes, wakes)


def _revised(messages: list[tuple[str, bytes, bool]]) -> set[str]:
    return {topic for topic, payload, _ in messages[:] if b'"provisional":true' in payload}


def _request(pid: int, url: str) -> float:
    """The least CPU that the daemon's threads together spend on it."""
    costs = []
    for _ in range(_REPEATS):
        before = cpu_seconds(pid)
        with urlopen(url, timeout=PATIENCE) as response:
            response.read()
        time.sleep(0.05)  # a thread's time is counted when it stops running
        costs.append(cpu_seconds(pid) - before)
    return min(costs)


def _wakes(pid: int) -> float:
    def count() -> int:
        others = (thread for thread in Path(f"/proc/{pid}/task").iterdir() if thread.name != str(pid))
        return sum(field(str(thread / "status"), "voluntary_ctxt_switches") for thread in others)

    before = count()
    time.sleep(_IDLE_SECONDS)
    return (count() - before) / _IDLE_SECONDS


def _reports() -> Iterator[Row]:
    month, year, long = _backtest(30 * 24), _backtest(_YEAR_HOURS), _backtest(_YEARS * _YEAR_HOURS)
    yield _growth(
        f"a backtest's report, {_FLEET:,} stations over one",
        _report([month]),
        _report([month] * _FLEET),
        _LISTING,
    )
    yield _growth(f"a backtest's report, {_YEARS} years over one", _report([year]), _report([long]), _YEARS)


def _report(backtests: list[Backtest]) -> float:
    costs = []
    for _ in range(_REPEATS):
        began = time.process_time()
        render_report(list(map(examine, backtests)))
        costs.append(time.process_time() - began)
    return min(costs)


def _backtest(hours: int) -> Backtest:
    """Made up, since a replay would take far longer than its report: each forecast is the last value."""
    air = np.array([values["pm25"] for _, values in feeds.air(hours + HORIZONS)])
    current = air[:hours]
    medians, risk = np.repeat(current[:, None], HORIZONS, axis=1), current[:, None] / (current[:, None] + 35)
    return Backtest(
        station="porch",
        model="blend",
        threshold=35,
        origins=START + HOUR * np.arange(hours),
        current=current,
        points=medians[..., None] * (0.7, 1, 1.4),
        outcomes=np.lib.stride_tricks.sliding_window_view(air[1:], HORIZONS).copy(),
        members=dict.fromkeys(("ff-obls", "sw-obls", "factory"), medians),
        risk=np.repeat(risk, 2, axis=1),
        hourly_risk=np.repeat(risk, ALL_HORIZONS, axis=1),
    )

"""One daemon's memory, messages and writes, measured on the real process behind a real Mosquitto."""

import contextlib
import os
import random
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from itertools import pairwise, product
from statistics import fmean
from typing import Any, NamedTuple
from urllib.request import Request, urlopen

import msgspec

from benchmarks.costs.rig import (
    FORECASTS,
    PATIENCE,
    Row,
    at_most,
    bench,
    clone,
    cpu_seconds,
    field,
    resident_mb,
    weather_ahead,
)
from edgeagent.forecast.settings import Settings
from edgeagent.outlets.mqtt import topics
from edgeagent.readings import Reading, format_time
from edgeagent.sources.weather.issue import WEATHER, Issue
from edgeagent.steps import Step
from edgeagent.store.importing import learn_stored, put_addition
from edgeagent.store.writer import Writer
from edgeagent.words.language import LANGUAGES
from tests import feeds
from tests.feeds import HOUR, START, WallClock
from tests.mosquitto import Daemon, free_port, wait_for
from tests.receiver import Receiver

_BARE_SUBSCRIBER = """
import sys, time
from paho.mqtt import client as paho
client = paho.Client(paho.CallbackAPIVersion.VERSION2)
client.on_connect = lambda *_: client.subscribe("sensors/#", 1)
client.on_subscribe = lambda *_: print(flush=True)
client.on_message = lambda _, __, message: message.topic.startswith("sensors/last") and print(flush=True)
client.connect("127.0.0.1", int(sys.argv[1]))
client.loop_forever()
"""


class _Load(NamedTuple):
    name: str
    size: int
    qos: int
    pause: float = 0


_LOADS = (
    _Load("in a flood at QoS 0", 20_000, 0),
    _Load("in a flood at QoS 1", 20_000, 1),
    _Load("20 ms apart, read in batches", 400, 1, 0.02),
    _Load("500 ms apart, so each is read alone", 40, 0, 0.5),
)
_AT_REST = _Load("10 s apart", 60, 0, 10)
_SETTLING_SECONDS = 40
"""Until a new daemon has made its first backup."""


def _replay(client: Any, rows: list[Any], stations: list[str]) -> None:
    """Publish hourly rows for each station, 500 messages at a time, and wait for the last forecasts."""
    size = max(2, 500 // len(stations))
    for first in range(0, len(rows), size):
        part = rows[first : first + size]
        client.messages.clear()
        client.publish_all(message for station in stations for message in feeds.plain(part, station))
        origin = f'"origin":"{format_time(part[-1][0] - HOUR)}"'.encode()

        def arrived(origin: bytes = origin) -> bool:
            return sum(origin in payload for _, payload, _ in client.messages) >= len(stations)

        wait_for(arrived, "forecasts", PATIENCE)


def _with_weather(client: Any, rows: list[Any], issues: dict[int, Issue], *stations: str) -> None:
    """As `_replay`, a day at a time, each after the weather that was issued in it."""
    for first in range(0, len(rows), 24):
        for issue in (issues[at] for at, _ in rows[first : first + 24] if at in issues):
            hours = [
                {"time": format_time((issue.first + at) * HOUR), **dict(zip(WEATHER, values, strict=True))}
                for at, values in enumerate(issue.values.T.tolist())
            ]
            message = {"issued": format_time(issue.issued), "forecast": hours}
            client.publish(topics.weather("edgeagent"), msgspec.json.encode(message))
        _replay(client, rows[first : first + 24], list(stations))
    assert client.json(FORECASTS)[-1]["weather"]


def memory() -> list[Row]:
    """One station with weather after 2,000 steps, with every page asked for, and then 40 more like it."""
    rows, issues, address = feeds.air(2088), weather_ahead(2200), f"127.0.0.1:{free_port()}"
    with (
        bench() as (folder, broker, client),
        Daemon(folder, broker, "--clock", "replay", "--http", address) as daemon,
    ):
        _with_weather(client, rows[:2016], issues, "porch")
        for path in ("", "stations/porch", "map", "metrics", "api/stations", "api/stations/porch/history"):
            urlopen(f"http://{address}/{path}").close()
        one = resident_mb(daemon.process.pid)
        peak = field(f"/proc/{daemon.process.pid}/status", "VmHWM") / 1024
        daemon.stop()
        others = [f"s{n}" for n in range(40)]
        clone(daemon.state, "porch", others)
        daemon.start()
        _with_weather(client, rows[2016:], issues, "porch", *others)
        urlopen(f"http://{address}/").close()
        each = (resident_mb(daemon.process.pid) - one) / len(others)
    return [
        at_most("one station with weather and the page: resident", one, 100, " MB"),
        at_most("its peak", peak, 110, " MB"),
        at_most("each further station", each, 1.2, " MB"),
    ]


def notices() -> list[Row]:
    """A live station with notices on. Its air turns bad, and its page is read in each language."""
    address = f"127.0.0.1:{free_port()}"
    with bench() as (folder, broker, client), Receiver() as receiver:
        config = f'language = "de"\n[notify]\nurls = ["{receiver.url()}"]'
        with Daemon(folder, broker, "--http", address, config=config) as daemon:
            client.publish("sensors/porch/air", {"pm25": 5})
            client.wait_json(FORECASTS)
            began = time.monotonic()
            client.publish_all(("sensors/porch/air", {"pm25": pm25}) for pm25 in (150, 151, 152))
            receiver.wait(1)
            seconds = time.monotonic() - began
            for language, path in product(LANGUAGES, ("", "stations/porch", "metrics")):
                urlopen(Request(f"http://{address}/{path}", headers={"Accept-Language": language})).close()
            peak = field(f"/proc/{daemon.process.pid}/status", "VmHWM") / 1024
    return [at_most("from a rise to its notice", seconds, 30, " s"), at_most("peak memory", peak, 140, " MB")]


def growth() -> list[Row]:
    """From the third simulated year to the thirteenth."""
    rows, marks = feeds.air(13 * 8760), []
    with bench() as (folder, broker, client), Daemon(folder, broker, "--clock", "replay") as daemon:
        for part in (rows[: 3 * 8760], rows[3 * 8760 :]):
            _replay(client, part, ["porch"])
            marks.append((resident_mb(daemon.process.pid), (daemon.state / "state.db").stat().st_size / 1e6))
    (memory_before, file_before), (memory_after, file_after) = marks
    return [
        at_most("memory growth in ten years", memory_after - memory_before, 2, " MB"),
        Row("the state file's growth in a year", f"{(file_after - file_before) / 10:.2g} MB"),
    ]


def age() -> list[Row]:
    """A start with 20 years of history against one with two: the least of five, until it is ready."""
    figures = []
    for years in (2, 20):
        rows = feeds.air(years * 8760, start=(int(time.time()) // HOUR - years * 8760) * HOUR)
        with bench() as (folder, broker, _):
            daemon, starts = Daemon(folder, broker), []
            with Writer(daemon.state) as store:
                store.put_station("porch", Settings())
                store.put_steps("porch", (Step(at // HOUR, own, dict.fromkeys(own, 1)) for at, own in rows))
                store.commit()
                learn_stored(store, "porch", Settings())
            for _ in range(5):
                began = time.monotonic()
                with daemon:
                    seconds = time.monotonic() - began
                    starts.append((seconds, resident_mb(daemon.process.pid)))
                    daemon.stop()
        figures.append([min(column) for column in zip(*starts, strict=True)])
    (seconds, memory), (seconds_after, memory_after) = figures
    return [
        at_most(
            "a start at 20 years, over one at 2", seconds_after / seconds, 1.2, "×", f"{seconds_after:.2f} s"
        ),
        at_most(
            "memory at 20 years, over that at 2", memory_after / memory, 1.05, "×", f"{memory_after:.0f} MB"
        ),
    ]


@contextlib.contextmanager
def _bare_subscriber(broker: Any) -> Iterator["subprocess.Popen[bytes]"]:
    command = [sys.executable, "-c", _BARE_SUBSCRIBER, str(broker.port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as bare:
        try:
            assert bare.stdout
            bare.stdout.readline()
            yield bare
        finally:
            bare.kill()


def _cost(client: Any, pids: list[int], load: _Load, finished: Callable[[str], object]) -> list[float]:
    """The CPU seconds that each subscriber spends on each reading of one station."""
    before, last = list(map(cpu_seconds, pids)), f"last{os.urandom(4).hex()}"
    burst = 1 if load.pause else 5000
    for first in range(0, load.size, burst):
        numbers = range(first, min(first + burst, load.size))
        values = ({"pm25": 10 + n % 97 / 10, "temperature": 20.5, "humidity": 50 + n % 7} for n in numbers)
        client.publish_all((("sensors/porch/air", one) for one in values), qos=load.qos)
        time.sleep(load.pause)
    if not load.pause:  # a new station's message marks the end of the backlog
        client.publish(f"sensors/{last}/air", {"pm25": 1})
        finished(last)
    return [(cpu_seconds(pid) - own) / load.size for pid, own in zip(pids, before, strict=True)]


def messages() -> list[Row]:
    """CPU for a message against a paho subscriber that does nothing (MQTT 3.1.1, its cheapest)."""
    rows = []
    with bench() as (folder, broker, client), Daemon(folder, broker) as daemon:
        pid = daemon.process.pid

        def forecast_of(id: str) -> object:
            return client.wait_json(f"edgeagent/{id}/forecast")

        _cost(client, [], _LOADS[0]._replace(size=100), forecast_of)
        with _bare_subscriber(broker) as bare:
            assert bare.stdout
            line = bare.stdout.readline
            for load in _LOADS:
                ours, theirs = _cost(client, [pid, bare.pid], load, lambda id: [line(), forecast_of(id)])
                note = f"{ours * 1e6:.0f} µs against {theirs * 1e6:.0f}"
                rows.append(at_most(f"CPU for a message, {load.name}", ours / theirs, 1.5, "×", note))
        # One large flood between ten small ones, so that a drift in the machine's speed falls on both.
        small = [_LOADS[0]._replace(size=5000)] * 5
        loads = (*small, _LOADS[0]._replace(size=50_000), *small)
        floods = [_cost(client, [pid], load, forecast_of)[0] for load in loads]
        tenfold = floods.pop(len(small))
        rows.append(at_most("ten times the messages", 10 * tenfold / fmean(floods), 11, "×"))
    return rows


def resting() -> list[Row]:
    """Ten minutes of a reading every 10 s, with the page on, beside a paho subscriber that does nothing."""
    page = "--http", f"127.0.0.1:{free_port()}"
    with (
        bench() as (folder, broker, client),
        Daemon(folder, broker, *page) as daemon,
        _bare_subscriber(broker) as bare,
    ):
        client.publish("sensors/porch/air", {"pm25": 10})
        client.wait_json(FORECASTS)
        time.sleep(_SETTLING_SECONDS)
        ours, theirs = _cost(client, [daemon.process.pid, bare.pid], _AT_REST, bool)
    note = f"{ours * 1e3:.2f} ms against {theirs * 1e3:.2f}, for each reading"
    return [at_most("CPU with a reading every 10 s", ours / theirs, 4, "×", note)]


def writes() -> list[Row]:
    """Bytes sent to the disk in a day of the live clock with a reading a minute. Both clocks are sped up."""
    return [*_writes("a new station", 0), *_writes("two years of history", 17_520)]


def _writes(age: str, hours: int) -> Iterator[Row]:
    """A week, so that a large backup falls into it."""
    with bench() as (folder, broker, client):
        wall = WallClock(folder, START)
        both = f"real = time.monotonic; time.monotonic = lambda: real() + wall[0] - {START}; main()"
        launcher = wall.launcher[0], wall.launcher[1].replace("main()", both)
        daemon = Daemon(folder, broker, launcher=launcher, config="keepalive_seconds = 3600")
        with Writer(daemon.state) as store:
            past = [Reading("porch", *row) for row in feeds.air(hours, start=START - hours * HOUR)]
            put_addition(store, feeds.addition(past), lambda _: Settings(), {})
            store.commit()
            learn_stored(store, "porch", Settings())
        with daemon:
            marks = []
            for at, values in _by_the_minute(7 * 24):
                if at % (24 * HOUR) == 0:
                    marks.append(field(f"/proc/{daemon.process.pid}/io", "write_bytes") / 1e6)
                wall.set(at)
                client.publish("sensors/porch/air", values)
                time.sleep(0.015)
    yield at_most(f"written on the first day, {age}", marks[1] - marks[0], 4, " MB")
    yield at_most("a day, over the first week", (marks[-1] - marks[0]) / 7, 4, " MB")


def _by_the_minute(hours: int) -> Iterator[tuple[int, dict[str, float]]]:
    """The simulated hours, joined by straight lines, with 5% of noise on each reading."""
    rng = random.Random(0)
    for (start, first), (_, second) in pairwise(feeds.air(hours + 2)):
        for minute in range(60):
            line = {name: value + (second[name] - value) * minute / 60 for name, value in first.items()}
            yield (
                start + 60 * minute,
                {name: round(value * rng.gauss(1, 0.05), 1) for name, value in line.items()},
            )

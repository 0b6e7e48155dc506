"""The CPU for a station's hour with all that it entails, beside River's for a step."""

import math
import random
import time
from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import Any

from benchmarks.costs.rig import Row, at_most, scratch, weather_ahead
from benchmarks.peers import river_steps
from edgeagent import Forecaster
from edgeagent.advice import switches
from edgeagent.bugs import Bugs
from edgeagent.config.schema import Config
from edgeagent.daemon.devices import Devices
from edgeagent.daemon.neighbourhood import Neighbourhood
from edgeagent.daemon.roster import Roster
from edgeagent.daemon.saving.model_files import ModelFiles
from edgeagent.daemon.saving.saver import Saver
from edgeagent.forecast.settings import Settings
from edgeagent.outlets.home_assistant.discovery import Discovery
from edgeagent.outlets.mqtt.adviser import AdviceTopics
from edgeagent.places import Place
from edgeagent.readings import Reading, format_time
from edgeagent.station.live import LiveStation
from edgeagent.station.playback import Playback
from edgeagent.station.replay import ReplayStation
from edgeagent.store import weather as stored_weather
from edgeagent.store.writer import Writer
from tests import feeds
from tests.feeds import HOUR

_STATIONS, _HOURS = 16, 1000
_YOUNG_HOURS = 200
"""Not counted: a young station freezes several times a day."""


def _hours(folder: Path, count: int, *, surrounded: bool) -> Generator[None, None, None]:
    """Do what the live daemon does but for MQTT and revisions, and yield after each hour."""
    config, roster, rng = Config(state_dir=folder), Roster(), random.Random(0)
    remembered = switches.Switches(None)
    home = AdviceTopics(config, remembered, Discovery(config, "benchmark", remembered).device)
    issues = weather_ahead(_HOURS + 60) if surrounded else {}
    with Writer(folder) as store:
        network = Neighbourhood(config, store, roster, Devices(config, {}), LiveStation.clock_type)
        bugs = Bugs()
        saver = Saver(store, config, roster, network, home.outlooks, home.rooms.ventilations, time.time, bugs)
        models, viewer = ModelFiles(store, roster), stored_weather.viewer(store, ["all"])
        for id in map(str, range(count)):
            settings = Settings(place=Place((50, 8 + int(id) / 100))) if surrounded else Settings()
            network.join(
                roster.put(LiveStation(id, settings, weather=viewer.at if surrounded else None)).station
            )
            store.put_station(id, settings)
        for start, air in feeds.air(_HOURS):
            end = start + HOUR
            if start in issues:
                stored_weather.add(store, "all", issues[start])
                viewer.notice(issues[start])
            for id, served in roster.items():
                values = air | {"pm25": round(air["pm25"] * rng.uniform(0.8, 1.2), 2)}
                network.add(served.station, Reading(id, None, values), end - 60, None)
            for id, served in roster.items():
                (forecast,) = network.tick(served.station, end)
                forecast.encode()
                served.station.health()
                home.update(forecast)
                roster.touch(id, end)
                saver.note_steps(served, 1)
                models.watch(served)
            if memory := home.switches.take_memory():
                store.put_fact(switches.FACT, memory)
            assert saver.save(end, last=True)
            models.write(math.inf)
            assert not (bugs.count or roster.to_file)
            assert (bool(forecast.weather), bool(forecast.neighbours)) == (
                surrounded,
                surrounded and count > 1,
            )
            yield


def _river(count: int, hours: int) -> Iterator[object]:
    """A model for each station, an hour at a time."""
    pm25 = [values["pm25"] for _, values in feeds.air(hours)]
    return zip(*(river_steps(pm25) for _ in range(count)), strict=True)


def _in_turns(ours: Iterator[object], theirs: Iterator[object], hours: int, turn: int) -> tuple[float, float]:
    """Each one's seconds for an hour. They take short turns, since a machine's speed drifts."""

    def timed(run: Iterator[object], count: int) -> float:
        begun = time.process_time()
        assert len(list(islice(run, count))) == count
        return (time.process_time() - begun) / count

    timed(ours, _YOUNG_HOURS), timed(theirs, _YOUNG_HOURS)
    turns = [(timed(ours, turn), timed(theirs, turn)) for _ in range((hours - _YOUNG_HOURS) // turn)]
    return fmean(own for own, _ in turns), fmean(other for _, other in turns)


def _all_in(count: int, *, surrounded: bool) -> tuple[float, str]:
    """The ratio to River, and the times behind it."""
    with scratch() as folder, closing(_hours(folder, count, surrounded=surrounded)) as hours:
        ours, theirs = _in_turns(hours, _river(count, _HOURS), _HOURS, _STATIONS // count)
    return ours / theirs, f"{ours / count * 1e3:.2f} ms against {theirs / count * 1e3:.2f}"


def hour() -> list[Row]:
    station = ReplayStation("benchmark", Settings())
    steps = Playback({station: [Reading(station.id, *row) for row in feeds.air(4400)]}).forecasts()
    ours, theirs = _in_turns(steps, _river(1, 4400), 4400, 240)
    rows = [Row("a backtest's step, over River's", f"{ours / theirs:.2f}× (River: {theirs * 1e3:.2f} ms)")]
    for name, count, surrounded, target in (
        ("alone", 1, False, 2.5),
        ("alone, with weather", 1, True, 4),
        (f"one of {_STATIONS}", _STATIONS, False, 2.5),
        (f"one of {_STATIONS}, with weather and neighbours", _STATIONS, True, 4),
    ):
        ratio, note = _all_in(count, surrounded=surrounded)
        rows.append(at_most(f"a station's hour, all in: {name}", ratio, target, "×", note))
    return rows


def python() -> list[Row]:
    """`Forecaster.learn` of one hour and then `forecast`, beside a backtest's step on the same hours."""
    rows = []
    for name, past in (("a month", 720), ("five years", 43_800)):
        air = feeds.air(past + _HOURS)
        station = ReplayStation("benchmark", Settings())
        steps = Playback({station: [Reading(station.id, *row) for row in air]}).forecasts()
        next(islice(steps, past, None))
        forecaster = Forecaster().learn(_columns(air[:past]))
        tables = [_columns([row]) for row in air[past:]]
        hours = (forecaster.learn(table).forecast() for table in tables)
        ours, theirs = _in_turns(hours, steps, _HOURS - 1, 48)
        note = f"{ours * 1e3:.2f} ms against {theirs * 1e3:.2f}"
        rows.append(at_most(f"an hour learned and forecast, after {name}", ours / theirs, 4, "×", note))
    return rows


def _columns(air: list[tuple[int, dict[str, float]]]) -> dict[str, list[Any]]:
    quantities = {name: [values[name] for _, values in air] for name in air[0][1]}
    return {"time": [format_time(at) for at, _ in air], **quantities}

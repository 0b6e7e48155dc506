"""A made-up town whose air drifts from west to east, so that each station foretells the next."""

from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from edgeagent.forecast.settings import Settings
from edgeagent.places import Place
from edgeagent.readings import Reading, format_time
from edgeagent.station.gauge import Gauge
from edgeagent.station.network.network import Links
from edgeagent.station.playback import Playback
from edgeagent.station.replay import ReplayStation
from tests.feeds import HOUR, START

DAY = 24 * HOUR


def town(days, count=5, seed=0):
    """Hourly PM2.5 by station, from west to east."""
    rng, hours = np.random.default_rng(seed), 24 * days
    air = np.convolve(rng.normal(0, 0.15, hours + 100 + count), 0.95 ** np.arange(100), "valid")
    drifted = (
        np.interp(np.arange(hours) + (count - at) / 2, np.arange(len(air)), air) for at in range(count)
    )
    return {
        f"s{at}": (20 * np.exp(own + rng.normal(0, 0.03, hours))).round(1) for at, own in enumerate(drifted)
    }


def position(name):
    return 50.0, 19 + int(name[1:]) / 100


def readings(name, series):
    return [
        Reading(name, float(START + hour * HOUR), {"pm25": pm25})
        for hour, pm25 in enumerate(series.tolist())
        if not np.isnan(pm25)
    ]


def playback(stations, links=None, forecasting=None, **places):
    """Of gauges, but for the stations in `forecasting`, which has their settings by name."""
    histories = {}
    for name, series in stations.items():
        place = places.get(name) or Place(position(name))
        if name in (forecasting or {}):
            gauge = ReplayStation(name, replace(forecasting[name], place=place))
        else:
            gauge = Gauge(name, Settings(place=place))
        histories[gauge] = readings(name, series)
    return Playback(histories, links or Links())


class Surroundings(NamedTuple):
    hours: dict
    """By step: its neighbours and its reference, where it had any."""
    spells: list
    record: object


def surroundings(stations, links=None, **places):
    """What the network was to each station."""
    played = playback(stations, links, **places)
    return {
        gauge.id: Surroundings(
            {s.index: (s.neighbours, s.reference) for s in steps if s.neighbours or s.reference is not None},
            played.spells[gauge.id],
            played.network.records.get(gauge.id),
        )
        for gauge, steps in played.steps()
    }


def write_town(folder, stations):
    """The files of its history, and of its places."""
    history, places = folder / "history.csv", folder / "places.csv"
    rows = (
        f"{format_time(one.time)},{name},{one.values['pm25']}\n"
        for name, series in stations.items()
        for one in readings(name, series)
    )
    history.write_text("time,station,pm25\n" + "".join(rows))
    rows = ("{},{},{}\n".format(name, *position(name)) for name in stations)
    places.write_text("station,latitude,longitude\n" + "".join(rows))
    return history, places


def messages(stations, first=0, end=None):
    """In time order, and within an hour in an order of their own."""
    rng, every = np.random.default_rng(1), []
    for name, series in stations.items():
        every += [(one.time, rng.random(), name, one.values) for one in readings(name, series)]
    return [
        (f"sensors/{name}/air", {"time": format_time(time), **values})
        for time, _, name, values in sorted(every)
        if START + first * HOUR <= time and (end is None or time < START + end * HOUR)
    ]

"""A simulated town whose air answers to the weather, and the forecasts of that weather."""

import csv
import json
from functools import cache

import numpy as np

from edgeagent.readings import format_time
from edgeagent.sources.weather.rows import weather_from_columns
from firmware_sim.air import simulate_air
from firmware_sim.weather import forecast_messages
from tests.feeds import START, seconds


def town(hours, interval=3600):
    """(time, values), of PM2.5 alone."""
    samples = simulate_air(1, START, interval=interval, hours=hours)
    return [(time, {"pm25": round(values["pm25"], 1)}) for time, values in samples]


@cache
def forecast_table(hours, region=1):
    """Columns as in a weather file. Another region's are of no use to the town."""
    issues = (json.loads(message.payload) for message in forecast_messages(region, START, hours))
    rows = [{"issued": issue["issued"], **row} for issue in issues for row in issue["forecast"]]
    return {name: [row[name] for row in rows] for name in rows[0]}


def weather(table):
    """What a station takes as its weather."""
    time, issued = (np.array([seconds(text) for text in table[name]]) for name in ("time", "issued"))
    return weather_from_columns(time, table, issued).of("porch").at


def readings_table(rows):
    return {"time": [format_time(time) for time, _ in rows], "pm25": [values["pm25"] for _, values in rows]}


def write_csv(path, table):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([table, *zip(*table.values(), strict=True)])
    return path

"""`python -m benchmarks.real_forecasts [FOLDER]`: new and settled stations, with real weather forecasts.

FOLDER holds history files, and the forecasts in forecasts/open-meteo.csv. A start is 61 days of one series,
given to a station that has seen nothing before. They follow each other, from the series in turn.
"""

import sys
from collections.abc import Iterator, Sequence
from itertools import cycle
from pathlib import Path

from benchmarks import DATA
from benchmarks.scoring import Forecasts, Hourly, score
from benchmarks.suite import backtest, both_cores, mean, readings_of, table
from edgeagent.readings import ALL_HORIZONS, STEP_SECONDS, Reading
from edgeagent.sources.files import FileOptions
from edgeagent.sources.weather.file import read_weather
from edgeagent.sources.weather.issue import Issue
from edgeagent.sources.weather.view import EVERY_STATION, Weather

_START_SECONDS = 61 * 24 * STEP_SECONDS
_STARTS, _FEWEST_READINGS = 8, 1100
_OF_STARTS = ("cold", "early")
_OF_SETTLED = ("steady", "quantile", "coverage", "onset", "day2")


def _starts(sites: Sequence[Sequence[Reading]]) -> Iterator[Sequence[Reading]]:
    first = min(readings[0].time or 0 for readings in sites)
    for number, readings in zip(range(_STARTS), cycle(sites), strict=False):
        own = [each for each in readings if ((each.time or 0) - first) // _START_SECONDS == number]
        if len(own) > _FEWEST_READINGS:
            yield own


def _figures(readings: Sequence[Reading], issues: Sequence[Issue]) -> dict[str, float]:
    weather = Weather(issue for issue in issues if issue.issued >= (readings[0].time or 0))
    site = Hourly.of(readings)
    return score(site, Forecasts.of(backtest(readings, weather=weather, horizons=ALL_HORIZONS), site))


def main() -> None:
    folder = Path(sys.argv[1]) if sys.argv[1:] else DATA / "new-york"
    issues = read_weather(folder / "forecasts" / "open-meteo.csv", FileOptions()).issues[EVERY_STATION]
    sites = list(map(readings_of, sorted(folder.glob("*.csv"))))
    groups, rows = ((list(_starts(sites)), _OF_STARTS), (sites, _OF_SETTLED)), []
    with both_cores() as pool:
        for name, given in ("with the forecasts", issues), ("without", []):
            means: list[float] = []
            for stations, figures in groups:
                scores = list(pool.map(_figures, stations, [given] * len(stations)))
                means += (mean([own[figure] for own in scores]) for figure in figures)
            rows.append((name, *means))
    print("Errors over persistence's\n", table(("weather", *_OF_STARTS, *_OF_SETTLED), rows), sep="\n")


if __name__ == "__main__":
    main()

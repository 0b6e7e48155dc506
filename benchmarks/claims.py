"""`python -m benchmarks.claims [FOLDER]`: how often each claim of the outlook comes true.

Each case is a new station. Without a folder, they are the suite's polluted winters, Seattle's smoke, and New
York with its real weather forecasts. With one, they are the winters of each series in it.
"""

import sys
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from benchmarks import DATA
from benchmarks.suite import both_cores, readings_of, series, table
from edgeagent.advice.outlook import Wishes
from edgeagent.config.timezone import use_timezone
from edgeagent.forecast.settings import Settings
from edgeagent.readings import Reading
from edgeagent.reports.backtest import collect
from edgeagent.reports.claims import AIMS, CLAIMS, Record, Tally
from edgeagent.sources.files import FileOptions
from edgeagent.sources.weather.file import read_weather
from edgeagent.station.playback import Playback
from edgeagent.station.replay import ReplayStation
from edgeagent.words.wording import MISSING, percent

_POLLUTED = ("beijing-dongsi", "delhi", "sarajevo", "shanghai")
_WINTER_MONTHS = (11, 12, 1, 2)
_LEAST_WINTER_HOURS = 1200
_FEWEST_CHANCES = 100


class Site(NamedTuple):
    name: str
    paths: list[Path]
    winters: bool = True
    weather: Path | None = None
    zone: str = "UTC"
    """The suite's monitors have their local time written as UTC."""


def _sites() -> list[Site]:
    if sys.argv[1:]:
        return [Site(path.stem, [path]) for path in sorted(Path(sys.argv[1]).glob("*.csv"))]
    suite, forecasts = (
        {path.stem: path for path in series("suite")},
        DATA / "new-york/forecasts/open-meteo.csv",
    )
    return [
        *(Site(name, [suite[name]]) for name in _POLLUTED),
        Site("seattle", [suite["seattle-outdoor"]], winters=False, zone="America/Los_Angeles"),
        Site("new-york", series("new-york"), winters=False, weather=forecasts, zone="America/New_York"),
    ]


def winters(readings: list[Reading]) -> Iterator[list[Reading]]:
    found: dict[int, list[Reading]] = {}
    for reading in readings:
        when = datetime.fromtimestamp(reading.time or 0, UTC)
        if when.month in _WINTER_MONTHS:
            found.setdefault(when.year + (when.month > 6), []).append(reading)
    return (winter for winter in found.values() if len(winter) >= _LEAST_WINTER_HOURS)


def _record(site: Site) -> Record:
    use_timezone(site.zone)
    total = Record()
    for readings in map(readings_of, site.paths):
        for case in winters(readings) if site.winters else [readings]:
            weather = site.weather and read_weather(site.weather, FileOptions()).of("")
            station = ReplayStation(site.name, Settings(), weather=weather.at if weather else None)
            collector = collect(Playback({station: case}), wishes={station.id: Wishes()})[station.id]
            total += collector.backtest(station.id).outlooks or Record()
    return total


def _rate(tally: Tally) -> str:
    return f"{percent(tally.rate)} of {tally.made:,}" if tally.made else MISSING


def _gap(tally: Tally) -> float:
    return (tally.said - tally.true) / max(tally.made, 1)


def _site_row(name: str, record: Record) -> list[str]:
    tallies, counts = record.tallies, record.counts
    worst = max((_gap(fifth) for fifth in record.chances if fifth.made >= _FEWEST_CHANCES), key=abs)
    return [
        name,
        *(_rate(tallies[claim]) for claim in AIMS),
        percent(record.with_better),
        f"{_gap(tallies['likely'] + tallies['possible']):+.2f}",
        f"{worst:+.2f}",
        percent(record.commonest_wording),
        f"{24 * counts['new_words'] / counts['hours']:.1f}",
    ]


def main() -> None:
    sites = _sites()
    with both_cores() as pool:
        found = zip(sites, pool.map(_record, sites), strict=True)
        records = {site.name: record for site, record in found if record.counts["hours"]}
    total = records["all"] = sum(records.values(), Record())
    titles = ["site", *AIMS, "bad hours with `better`", "episode gap", "worst fifth's gap"]
    titles += ["commonest wording", "new summaries a day"]
    print(table(titles, [_site_row(*each) for each in records.items()]))
    rows = [
        [text, _rate(tally), percent(tally.mean_said), percent(total.tallies[f"persistence {name}"].rate)]
        for name, text in CLAIMS.items()
        if (tally := total.tallies[name]).made
    ]
    print(table(["claim", "came true", "mean probability", "persistence"], rows))
    print(f"Tomorrow stayed under its peak: {_rate(total.tallies['tomorrow_under'])}")


if __name__ == "__main__":
    main()

"""`python -m benchmarks.notices [FOLDER]`: how many notices a default recipient gets, from hourly values.

Each winter of each series is a new station, and so is a series that has no winter.
"""

import sys
from collections import Counter
from pathlib import Path

from benchmarks import DATA
from benchmarks.claims import winters
from benchmarks.suite import both_cores, histories, table
from edgeagent.advice.judgement import next_outlook
from edgeagent.advice.outlook import Wishes
from edgeagent.advice.switches import Switches
from edgeagent.advice.telling import Choices, Reader, Situation
from edgeagent.forecast.settings import Settings
from edgeagent.readings import Reading
from edgeagent.station.playback import Playback
from edgeagent.station.replay import ReplayStation
from edgeagent.station.series.health import Health

_SOUND = Health("ok", None, {})


def _count(readings: list[Reading]) -> Counter[str]:
    station, reader, switches = ReplayStation("site", Settings()), Reader(Choices()), Switches(None)
    counts, outlook = Counter[str](), None
    for _, forecast in Playback({station: readings}).forecasts():
        before, outlook = outlook, next_outlook(forecast, outlook, Wishes(), switches)
        now = Situation("site", "site", station.settings, forecast.current, outlook, None, _SOUND, False)
        news = reader.news([now], forecast.issued)
        reader.hear(news, forecast.issued)
        counts.update(
            hours=1, notices=bool(news), changes=before is not None and before.level != outlook.level
        )
    return counts


def _row(name: str, readings: list[Reading]) -> list[str]:
    cases = [_count(case) for case in list(winters(readings)) or [readings]]
    total, worst = sum(cases, Counter[str]()), max(case["notices"] / case["hours"] for case in cases)
    rates = total["changes"] / total["hours"], total["notices"] / total["hours"], worst
    return [name, f"{total['hours'] // 24}", f"{total['notices']}", *(f"{24 * rate:.2f}" for rate in rates)]


def main() -> None:
    sites = histories(Path(sys.argv[1]) if sys.argv[1:] else DATA / "suite")
    with both_cores() as pool:
        rows = list(pool.map(_row, sites, map(list, sites.values())))
    print(
        table(
            ["site", "days", "notices", "level changes a day", "notices a day", "in the worst winter"], rows
        )
    )


if __name__ == "__main__":
    main()

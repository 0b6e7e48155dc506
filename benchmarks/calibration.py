"""A calibrated sensor's error over its raw error, on three sensors that stood beside a reference monitor."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.suite import series, table
from edgeagent.forecast.settings import Settings
from edgeagent.readings import Reading
from edgeagent.reports.calibration import Row, replay_calibration
from edgeagent.sources.files import FileOptions, read_history

MEAN_TARGET, EACH_TARGET = 0.68, 0.95
_LEARNING_SECONDS = 21 * 86_400


class Ratios(NamedTuple):
    """Over the hours after the first 21 days."""

    mae: float
    rmse: float
    mae_left_alone: float
    """Where the reference is taken away after those days."""


def score(path: Path) -> Ratios:
    sensor, monitor = (_column(path, header) for header in ("pm25", "reference"))
    rows = replay_calibration(sensor, monitor, Settings())
    start = rows[0].time + _LEARNING_SECONDS
    alone = replay_calibration(sensor, [one for one in monitor if (one.time or 0) < start], Settings())
    scored = [at for at, row in enumerate(rows) if row.time >= start and row.reference is not None]
    truth = np.array([rows[at].reference for at in scored])

    def misses(of: Sequence[Row], column: str) -> np.typing.NDArray[np.float64]:
        return np.asarray(abs(np.array([getattr(of[at], column) for at in scored]) - truth))

    raw, ours = misses(rows, "raw"), misses(rows, "pm25")
    rmse = np.linalg.norm(ours) / np.linalg.norm(raw)
    return Ratios(ours.mean() / raw.mean(), float(rmse), misses(alone, "pm25").mean() / raw.mean())


def _column(path: Path, header: str) -> Sequence[Reading]:
    (readings,) = read_history([path], FileOptions(columns={"pm25": header})).stations.values()
    return readings


def main() -> None:
    scores = {path.stem: score(path) for path in series("colocated")}
    mean = Ratios(*np.mean(list(scores.values()), axis=0))
    rows = [(name, *ratios) for name, ratios in (scores | {"mean": mean}).items()]
    print(table(("pair", "MAE", "RMSE", "MAE, left alone"), rows))
    if mean.mae > MEAN_TARGET or any(ratios.mae > EACH_TARGET for ratios in scores.values()):
        sys.exit(f"missed: the MAE must be at most {MEAN_TARGET} in the mean, and {EACH_TARGET} on each")


if __name__ == "__main__":
    main()

"""A program that learns, freezes, serves and exports one small model, then prints onnxruntime's version."""

import importlib.metadata

from edgeagent.forecast.serving.export import to_onnx
from edgeagent.forecast.settings import Settings
from edgeagent.readings import STEP_SECONDS, Reading
from edgeagent.station.replay import ReplayStation


def main() -> None:
    station = ReplayStation("trial", Settings())
    for hour in range(48):
        station.add(Reading("trial", 1.7e9 + hour * STEP_SECONDS, {"pm25": 10.0 + hour % 5}), 0)
    summary = station.summary()
    if summary.freezes_failed or summary.frozen_at is None:
        raise SystemExit("no model could be frozen and served as NumPy would")
    to_onnx(station.frozen(), "trial")
    print(importlib.metadata.version("onnxruntime"))


if __name__ == "__main__":
    main()

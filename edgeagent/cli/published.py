"""Reads a forecast back from its payload, for the commands that show what the daemon published."""

from datetime import datetime

import msgspec
import numpy as np

from edgeagent.forecast.aqi import Aqi
from edgeagent.forecast.message import Forecast, Risk, Skill


def read_forecast(payload: bytes) -> Forecast:
    """The inverse of `Forecast.encode`."""
    message = msgspec.json.decode(payload)
    points = [(point["low"], point["pm25"], point["high"]) for point in message["forecast"]]
    return Forecast(
        station=message["station"],
        issued=datetime.fromisoformat(message["issued"]).timestamp(),
        origin=int(datetime.fromisoformat(message["origin"]).timestamp()),
        provisional=message["provisional"],
        status=message["status"],
        current=message["current"],
        points=np.array(points, dtype=float).reshape(-1, 3),
        risk=Risk(**message["risk"]),
        assess=lambda: Aqi(**message["aqi"]),
        skill=Skill(**message["skill"]),
        weights=message["weights"],
    )

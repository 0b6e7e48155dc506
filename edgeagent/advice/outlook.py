"""A station's outlook: a level, a sentence, and the times behind them. The payload of the outlook topic."""

from collections.abc import Mapping
from datetime import datetime

import msgspec
import numpy as np

from edgeagent.advice.hours import Cleanest, Episode, Hours, cleanest, next_episode
from edgeagent.advice.levels import LIKELY, POSSIBLE, Level, Sensitivity, chance_in_sight
from edgeagent.advice.switches import Switches
from edgeagent.advice.windows import Window, WindowForecast
from edgeagent.forecast.message import Forecast
from edgeagent.readings import STEP_SECONDS
from edgeagent.station.series.health import Condition
from edgeagent.words.wording import band_of, local_time, words

SUMMARIES: dict[Condition, str] = {
    "smoke": "Bad air, and the sensor is at its limit: either the air is hazardous, or the sensor is faulty.",
    "at_limit": "The sensor is at its limit: either the air is hazardous, or the sensor is faulty.",
    "no_broker": "No outlook: the agent has been cut off from its broker.",
    "doubted": "No outlook to rely on: this sensor disagrees with others.",
}

_RECOVERED = 0.9
"""Within an hour, bad air stays bad down to this share of the threshold."""


class Outlook(msgspec.Struct, frozen=True):
    """Its times are UTC, and those in its summary are local."""

    level: Level
    summary: str
    episode: Episode | None
    best: Cleanest | None
    windows: dict[str, WindowForecast]


def settle_level(forecast: Forecast, sensitivity: Sensitivity, switches: Switches) -> Level:
    """The level after this forecast, given the station's earlier ones."""
    current, threshold = forecast.current, forecast.risk.threshold
    if current is None:
        return "unknown"
    wavering = forecast.provisional and _RECOVERED * threshold < current <= threshold
    chance = _chance(forecast)
    bad = switches.settle("bad", forecast, None if wavering else current > threshold)
    warning = switches.settle("warning", forecast, LIKELY.verdict(chance))
    watch = switches.settle("watch", forecast, POSSIBLE[sensitivity].verdict(chance))
    return "bad" if bad else "warning" if warning else "watch" if watch else "clear"


def make_outlook(
    forecast: Forecast, level: Level, windows: Mapping[str, Window], as_of: float | None = None
) -> Outlook:
    """Put times and words to a level. `as_of` is the time of a reading that is too old to be called now."""
    if forecast.heard and forecast.issued - forecast.heard > STEP_SECONDS:
        as_of = as_of or forecast.heard
    hours, threshold = _hours(forecast), forecast.risk.threshold
    episode = None
    if level == "bad":
        episode = next_episode(hours, threshold, 1.0, forecast.current)
    elif level in ("watch", "warning"):
        episode = next_episode(hours, threshold, _chance(forecast))
    return Outlook(
        level=level,
        summary=_summary(forecast, level, episode, f"at {local_time(as_of)}" if as_of else "now"),
        episode=episode,
        best=cleanest(hours.start, hours.points[:, 1]),
        windows={name: window.forecast(hours) for name, window in windows.items()},
    )


def _hours(forecast: Forecast) -> Hours:
    """Both days. Empty without a working sensor: what remains of the last forecast is no basis for plans."""
    start = forecast.origin + STEP_SECONDS
    if forecast.current is None:
        return Hours(start, np.empty((0, 3)), np.empty(0))
    return Hours(start, np.concatenate((forecast.points, forecast.extended)), forecast.hourly_risk)


def _chance(forecast: Forecast) -> float:
    return float(chance_in_sight(forecast.risk.within_24 or 0.0, forecast.hourly_risk))


def _summary(forecast: Forecast, level: Level, episode: Episode | None, when: str) -> str:
    if forecast.current is None:
        return "No outlook: the sensor is not working."
    if episode and level == "bad":
        if episode.end is None:
            return f"Bad air {when}, with no end in sight."
        return f"Bad air {when}. It should ease by {_local(episode.end)}."
    band = band_of(min(forecast.current, forecast.risk.threshold), forecast.aqi.scale)
    now = f"{words(band.name).capitalize()} {when}."
    if episode is None:
        return f"{now} No bad air is in sight."
    until = f"to {_local(episode.end)}" if episode.end else "on"
    odds = "likely" if level == "warning" else "possible"
    return f"{now} Bad air is {odds} from {_local(episode.start)} {until}."


def _local(time: str) -> str:
    return local_time(datetime.fromisoformat(time).timestamp())

"""A station's outlook: a level, the times behind it, and what to say of them."""

from collections.abc import Mapping

import msgspec

from edgeagent.advice.hours import Cleanest, Episode, cleanest, next_episode
from edgeagent.advice.levels import LIKELY, POSSIBLE, Level, Sensitivity, chance_in_sight
from edgeagent.advice.switches import Switches
from edgeagent.advice.windows import Window, WindowForecast
from edgeagent.forecast.bands import band_of
from edgeagent.forecast.message import Forecast
from edgeagent.readings import STEP_SECONDS
from edgeagent.remarks import Remark, moment, remark
from edgeagent.station.series.health import Condition

_RECOVERED = 0.9
"""Within an hour, bad air stays bad down to this share of the threshold."""


class Outlook(msgspec.Struct, frozen=True):
    """Its times are UTC, and those in its summary are local. A stored format."""

    level: Level
    summary: list[Remark] | str
    """A remark for each sentence. Earlier releases stored the sentences themselves."""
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
    forecast: Forecast, level: Level, windows: Mapping[str, Window], condition: Condition | None
) -> Outlook:
    """Put times to a level. A forecast without a present value gives none, and `condition` may say why."""
    turns = {name: window.forecast(forecast) for name, window in windows.items()}
    if forecast.current is None:
        level = "bad" if condition == "smoke" else level
        return Outlook(level, [Remark(condition or "not_working")], None, None, turns)
    episode = None
    if level == "bad":
        episode = next_episode(forecast, 1.0, forecast.current)
    elif level != "clear":
        episode = next_episode(forecast, _chance(forecast))
    is_old = forecast.heard and forecast.issued - forecast.heard > STEP_SECONDS
    summary = summarise(forecast, level, episode, forecast.current, forecast.heard if is_old else None)
    return Outlook(level, summary, episode, cleanest(forecast), turns)


def summarise(
    forecast: Forecast, level: Level, episode: Episode | None, pm25: float, heard: float | None
) -> list[Remark]:
    """How the air is, and what is to come. `heard` dates a `pm25` that is too old to be called now."""
    tense, when = ("then", {"heard": moment(heard)}) if heard else ("now", {})
    if episode and level == "bad":
        if episode.end is None:
            return [remark(f"bad_{tense}_without_end", **when)]
        return [remark(f"bad_{tense}", **when), remark("easing", end=moment(episode.end))]
    band = band_of(min(pm25, forecast.risk.threshold), forecast.aqi.scale)
    present = remark(f"band_{tense}", band=band.name, **when)
    if episode is None:
        return [present, Remark("nothing_in_sight")]
    odds = "likely" if level == "warning" else "possible"
    if episode.end is None:
        return [present, remark(f"{odds}_without_end", start=moment(episode.start))]
    return [present, remark(odds, start=moment(episode.start), end=moment(episode.end))]


def _chance(forecast: Forecast) -> float:
    return float(chance_in_sight(forecast.risk.within_24 or 0.0, forecast.hourly_risk))

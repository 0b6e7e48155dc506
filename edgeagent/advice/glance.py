"""How the air is at a glance. It goes by the latest reading, which the forecast may not have followed yet."""

from typing import NamedTuple

from edgeagent.advice.levels import Level
from edgeagent.advice.outlook import Outlook, summarise
from edgeagent.forecast.bands import Band, band_of
from edgeagent.forecast.message import Forecast
from edgeagent.remarks import Remark, remark
from edgeagent.station.series.health import Health

_FRESH_SECONDS = 600


class Glance(NamedTuple):
    """The number, its category, the level and the summary all speak of the same reading."""

    level: Level
    summary: list[Remark] | str
    pm25: float | None = None
    band: Band | None = None
    age: float | None = None
    """In seconds, where the reading is too old to be called now."""


def glance(
    health: Health,
    forecast: Forecast | None,
    outlook: Outlook | None,
    reading: float | None,
    heard: float | None,
    now: float,
) -> Glance:
    """`reading` is the latest PM2.5 and `heard` its time, where they are known apart from the forecast."""
    if forecast is None or outlook is None:
        return Glance("unknown", [Remark("no_outlook_yet")])
    if forecast.current is None:
        return Glance("bad" if health.condition == "smoke" else "unknown", outlook.summary)
    pm25 = round(forecast.current if reading is None else reading, 2)
    age = now - heard if heard and now - heard > _FRESH_SECONDS else None
    if health.doubted:
        return Glance("unknown", [Remark("doubted")], pm25, age=age)
    band, over = band_of(pm25, forecast.aqi.scale), pm25 > forecast.risk.threshold
    level, summary = outlook.level, outlook.summary
    if over and level != "bad":
        level, summary = "bad", [Remark("just_turned_bad")]
    elif not over and level == "bad":
        level, summary = "warning", [remark("just_after_bad", band=band.name)]
    elif level != "unknown" and (age or pm25 != forecast.current):
        summary = summarise(forecast, level, outlook.episode, pm25, heard if age else None)
    return Glance(level, summary, pm25, band, age)

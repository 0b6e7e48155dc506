"""How the air is at a glance. It goes by the latest reading, which the forecast may not have followed yet."""

from typing import NamedTuple

from msgspec.structs import replace

from edgeagent.advice.judgement import caution, is_doubted, worst_band
from edgeagent.advice.levels import Level
from edgeagent.advice.outlook import Outlook
from edgeagent.advice.summary import present, summarise
from edgeagent.forecast.bands import HARMFUL, Band, Pollutant, band_named, band_of, shown_band
from edgeagent.forecast.message import Forecast
from edgeagent.remarks import Remark
from edgeagent.station.series.health import Health

_FRESH_SECONDS = 600


class Glance(NamedTuple):
    """The number, its band and the outlook all speak of the same reading."""

    outlook: Outlook
    pm25: float | None = None
    band: Band | None = None
    """The one to show: the worst pollutant's."""
    age: float | None = None
    """In seconds, where the reading is too old to be called now."""
    other: tuple[Pollutant, float] | None = None
    """Dust or a gas, with its value, where the band is its own and not that of PM2.5."""

    @property
    def level(self) -> Level:
        return shown_level(self.outlook)


def shown_level(outlook: Outlook) -> Level:
    """To a reader all harmful air is bad, though the outlook's level knows only PM2.5 and the threshold.

    Nor is it clear unless the summary says so too, as it may not under a raised threshold.
    """
    if (outlook.caution or 0) >= HARMFUL:
        return "bad"
    if outlook.level == "clear" and outlook.category and Remark("nothing_in_sight") not in outlook.summary:
        return "watch"
    return outlook.level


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
        return Glance(Outlook(level="unknown", summary=[Remark("no_outlook_yet")]))
    if forecast.current is None:
        is_of_now = health.condition == "smoke" or outlook.level == "unknown"
        return Glance(outlook if is_of_now else Outlook(level="unknown", summary=outlook.summary))
    pm25 = round(forecast.current if reading is None else reading, 2)
    age = now - heard if heard and now - heard > _FRESH_SECONDS else None
    if health.condition and is_doubted(forecast, health.condition):
        doubted = Outlook(level="unknown", summary=[Remark(health.condition)])
        return Glance(outlook if outlook.level == "unknown" and outlook.caution else doubted, pm25, age=age)
    band = shown_band(pm25, forecast.aqi.scale, forecast.risk.threshold)
    if outlook.category is None:  # an earlier release stored it
        return Glance(replace(outlook, caution=band.harm), pm25, band, age)
    read = replace(forecast, present=forecast.present | {"pm25": pm25}, assess=lambda: forecast.aqi)
    pollutant, worst = worst_band(read, read.present)
    outlook = _at_present(outlook, read, pollutant, worst, heard if age else None)
    # A sensor that has begun to send error codes may still warn, but gives no all-clear.
    if health.has("unusable") and shown_level(outlook) in ("clear", "watch"):
        return Glance(Outlook(level="unknown", summary=[Remark("doubtful")]), pm25, age=age)
    if pollutant == "pm25" or worst.harm < band.harm:
        return Glance(outlook, pm25, band, age)
    return Glance(outlook, pm25, worst, age, (pollutant, read.present[pollutant]))


def _at_present(
    outlook: Outlook, forecast: Forecast, pollutant: Pollutant, band: Band, heard: float | None
) -> Outlook:
    """The outlook without the claims that the present has overtaken."""
    pm25, scale = forecast.present["pm25"], forecast.aqi.scale
    was_bad = outlook.level == "bad"
    is_bad = pm25 > forecast.risk.threshold
    level = "bad" if is_bad else "warning" if was_bad else outlook.level
    was_harmful = (outlook.caution or 0) >= HARMFUL
    is_harmful = caution(band, level) >= HARMFUL
    worse, better, today = outlook.worse, outlook.better, outlook.today
    if today and pm25 > today.peak:
        today = replace(today, peak=pm25, category=band_of(pm25, scale).name, time=forecast.time_of(0))
    outlook = replace(
        outlook,
        level=level,
        category=band.name,
        pollutant=pollutant,
        caution=caution(band, level),
        worse=worse if worse and band_named(worse.category, scale) > band else None,
        better=better if better and better.below < pm25 else None,
        today=today,
    )
    if (is_bad, is_harmful) == (was_bad, was_harmful):
        return replace(outlook, summary=summarise(outlook, forecast, heard))
    turned = Remark("just_turned_bad" if is_harmful else "just_after_bad")
    return replace(outlook, summary=[present(outlook, forecast, heard), turned])

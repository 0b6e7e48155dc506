"""The figures beside an outlook's summary, as the page and the terminal both put them."""

from typing import NamedTuple

from edgeagent.advice.hours import Day, Daytime
from edgeagent.advice.outlook import Outlook
from edgeagent.forecast.bands import BANDS, HARMFUL, TOPS, Band, Scale, band_named, shown_band
from edgeagent.forecast.message import Forecast
from edgeagent.words.language import N_, tr
from edgeagent.words.wording import local_time, plain

_WORTH_TELLING = 0.05
_TITLES = {
    ("peak", "today"): N_("Peak today"),
    ("peak", "tomorrow"): N_("Peak tomorrow"),
    ("least bad", "by day"): N_("Least bad by day"),
    ("best", "by day"): N_("Best by day"),
    ("cleanest", "by day"): N_("Cleanest by day"),
}


class Figure(NamedTuple):
    """PM2.5 at some time to plan by, such as the `peak` of `today`."""

    kind: str
    span: str
    pm25: float
    band: Band
    when: str

    @property
    def title(self) -> str:
        return tr(_TITLES[self.kind, self.span])


def band_shown(pm25: float, forecast: Forecast) -> Band:
    """By the station's own index and threshold."""
    return shown_band(pm25, forecast.aqi.scale, forecast.risk.threshold)


def bad_above(forecast: Forecast) -> float:
    return harmful_above(forecast.risk.threshold, forecast.aqi.scale)


def harmful_above(threshold: float, scale: Scale) -> float:
    """The PM2.5 above which a reader is told of bad air. A raised threshold does not raise it."""
    mild = sum(band.harm < HARMFUL for band in BANDS[scale])
    return min(threshold, TOPS[scale]["pm25"][mild - 1])


def risked(outlook: Outlook, forecast: Forecast) -> str:
    """What to call the event whose chance a forecast gives: PM2.5 over the threshold.

    That is "bad air", unless the air can also be bad below the threshold, or is bad through dust or a gas.
    """
    threshold = forecast.risk.threshold
    if bad_above(forecast) < threshold or _is_dust_or_gas(outlook, forecast):
        return tr("PM2.5 over {limit}", limit=plain(threshold))
    return tr("bad air")


def to_plan_by(outlook: Outlook, forecast: Forecast) -> list[Figure]:
    """Each day's peak, and the best daytime hours unless dust or a gas is harmful: those are not forecast."""
    days = {"today": outlook.today, "tomorrow": outlook.tomorrow}
    figures = [_peak(span, day, forecast) for span, day in days.items() if day]
    if outlook.best_daytime and not _is_dust_or_gas(outlook, forecast):
        figures.append(_by_day(outlook.best_daytime, forecast))
    return figures


def worse_bands(present: Band, forecast: Forecast) -> list[tuple[Band, float]]:
    """The harmful bands beyond the present one that have a chance worth telling within a day."""
    chances = forecast.aqi.chances or {}
    worse = (band for band in BANDS[forecast.aqi.scale][present.rank + 1 :] if band.harm >= HARMFUL)
    return [(band, chances[band.name]) for band in worse if chances.get(band.name, 0) >= _WORTH_TELLING]


def _is_dust_or_gas(outlook: Outlook, forecast: Forecast) -> bool:
    """Whether one of them is harmful, and worse than PM2.5."""
    if outlook.category is None or outlook.pollutant == "pm25":
        return False
    return band_named(outlook.category, forecast.aqi.scale).harm >= HARMFUL


def _peak(span: str, day: Day, forecast: Forecast) -> Figure:
    hour, time = forecast.hour_of(day.time), local_time(day.time)
    when = tr("already past, at {time}", time=time) if hour < 0 else tr("around {time}", time=time)
    return Figure("peak", span, day.peak, band_shown(day.peak, forecast), when if hour else tr("now or soon"))


def _by_day(hours: Daytime, forecast: Forecast) -> Figure:
    band = band_shown(hours.pm25, forecast)
    kind = "least bad" if band.harm >= HARMFUL else "best" if band.harm else "cleanest"
    return Figure(kind, "by day", hours.pm25, band, stretch(hours.start, hours.end))


def stretch(start: str, end: str) -> str:
    """A few hours, from a payload's times."""
    return tr("{start} to {end}", start=local_time(start), end=local_time(end, tr("%H:%M")))

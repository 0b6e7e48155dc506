"""Which of an outlook's values its summary tells, and in what order: the present, then the hours ahead."""

from edgeagent.advice.ahead import Episode, Regional, Worse
from edgeagent.advice.levels import Bounds, band_of_bad_air
from edgeagent.advice.outlook import Outlook
from edgeagent.forecast.bands import HARMFUL, band_named, band_of
from edgeagent.forecast.message import Forecast
from edgeagent.readings import HORIZONS
from edgeagent.remarks import Remark, moment, remark

_LESS_BAD = 0.9
_MAY_EASE = Bounds(1.0, 0.9)
"""Of the threshold over the forecast's cleanest two hours."""


def summarise(outlook: Outlook, forecast: Forecast, heard: float | None) -> list[Remark]:
    """`outlook` still has the previous summary. `heard` is the time of a reading too old to be called now.

    There are three sentences at most, which fit the 255 characters of a state in Home Assistant.
    """
    now = present(outlook, forecast, heard)
    ahead, regional = _ahead(outlook, forecast), outlook.regional
    if regional is None or _has_come(regional, forecast):
        is_dusty = band_of(forecast.present.get("pm10", 0), forecast.aqi.scale, "pm10").harm >= HARMFUL
        doubt = [Remark("fog")] if is_dusty and forecast.foggy and (outlook.caution or 0) < HARMFUL else []
        return [now, *ahead, *doubt][:3]
    warnings = [each for each in ahead if each.code.startswith(("likely", "worse"))]
    return [now, *warnings[:1], _announced(regional, forecast)]


def _has_come(regional: Regional, forecast: Forecast) -> bool:
    return forecast.hour_of(regional.start) <= 0 and regional.peak <= forecast.present["pm25"]


def present(outlook: Outlook, forecast: Forecast, heard: float | None) -> Remark:
    """Bad air is never called by an index's mild word for it."""
    band = band_named(outlook.category or "", forecast.aqi.scale)
    tense, when = ("then", {"heard": moment(heard)}) if heard else ("now", {})
    if outlook.level == "bad" and band.harm < HARMFUL:
        return remark(f"over_{tense}", limit=forecast.risk.threshold, **when)
    if outlook.pollutant and outlook.pollutant != "pm25" and band.harm >= HARMFUL:
        return remark(f"{outlook.pollutant}_{tense}", band=band.name, **when)
    return remark(f"band_{tense}", band=band.name, **when)


def _ahead(outlook: Outlook, forecast: Forecast) -> list[Remark]:
    def harm(category: str | None) -> int:
        return band_named(category or "", forecast.aqi.scale).harm

    worse = outlook.worse if outlook.worse and harm(outlook.worse.category) >= HARMFUL else None
    warning = [_worse(worse, forecast)] if worse else []
    of_pm25 = band_of(forecast.present["pm25"], forecast.aqi.scale).harm
    is_harmful = harm(outlook.category) >= HARMFUL
    if is_harmful and outlook.pollutant != "pm25" and harm(outlook.category) > of_pm25:
        return warning  # dust and gases are not forecast, and a fall of PM2.5 would be no relief
    if is_harmful or outlook.level == "bad":
        return _in_bad_air(outlook, forecast, worse)
    if outlook.episode:
        return _before_bad_air(outlook.episode, forecast, worse)
    # Under a clear outlook, only a raised threshold lets harmful air be forecast.
    days = (outlook.today, outlook.tomorrow)
    peaks = [day.peak for day in days if day and forecast.hour_of(day.time) >= 0]
    highest = forecast.hours[:, 1].max(initial=max(peaks, default=0))
    stays_clean = band_of(highest, forecast.aqi.scale).harm < HARMFUL
    return warning or [Remark("nothing_in_sight" if stays_clean else "may_worsen")]


def _in_bad_air(outlook: Outlook, forecast: Forecast, worse: Worse | None) -> list[Remark]:
    warning = [_worse(worse, forecast)] if worse else []
    episode = outlook.episode if outlook.level == "bad" else None
    better, threshold = outlook.better, forecast.risk.threshold
    if episode and episode.end:
        # Under a raised threshold, the end of the episode is not the end of harmful air.
        code = "ends" if band_of(threshold, forecast.aqi.scale).harm < HARMFUL else "eases"
        time, returns, values = episode.end, episode.returns, {"below": threshold}
    elif better and (forecast.hour_of(better.time) < HORIZONS or not _least_bad(outlook, forecast)):
        code, time, returns, values = "eases", better.time, better.returns, {"below": better.below}
    elif outlook.far_above_usual:
        return [*warning, Remark("far_above_usual")]
    else:
        return warning or [_least_bad(outlook, forecast) or _without_relief(outlook, forecast)]
    if worse and worse.start > time:
        return [remark(code, end=moment(time), **values), *warning]
    return [*warning, remark(f"{code}_for_a_while" if returns else code, end=moment(time), **values)]


def _least_bad(outlook: Outlook, forecast: Forecast) -> Remark | None:
    """A day with a marked dip has hours in which to go out. They are of more use than relief a day later."""
    best = outlook.best_daytime
    if best and best.stands_out and best.pm25 <= _LESS_BAD * forecast.present["pm25"] and not forecast.indoor:
        return remark("least_bad", start=moment(best.start), end=moment(best.end))
    return None


def _without_relief(outlook: Outlook, forecast: Forecast) -> Remark:
    may_ease, threshold = Remark("may_ease"), forecast.risk.threshold
    room = threshold / (outlook.best.pm25 + 0.1) if outlook.best and outlook.level == "bad" else 0
    was_said = not isinstance(outlook.summary, str) and may_ease in outlook.summary
    return may_ease if _MAY_EASE.holds(room, was=was_said) else Remark("no_relief")


def _before_bad_air(episode: Episode, forecast: Forecast, worse: Worse | None) -> list[Remark]:
    odds = "likely" if episode.likely else "possible"
    has_begun = forecast.hour_of(episode.start) <= 0
    if episode.end is None:
        start = moment(episode.start)
        coming = Remark(f"{odds}_any_time") if has_begun else remark(f"{odds}_from", start=start)
    elif has_begun:
        coming = remark(f"{odds}_by", end=moment(episode.end))
    else:
        coming = remark(odds, start=moment(episode.start), end=moment(episode.end))
    just_over = band_of_bad_air(forecast.risk.threshold, forecast.aqi.scale)
    if worse and band_named(worse.category, forecast.aqi.scale) > just_over:
        is_apart = episode.end is not None and episode.end <= worse.start
        return [coming, _worse(worse, forecast)] if episode.likely or is_apart else [_worse(worse, forecast)]
    return [coming, Remark("returns")] if episode.returns else [coming]


def _worse(worse: Worse, forecast: Forecast) -> Remark:
    if forecast.hour_of(worse.start) <= 0:
        return remark("worse_by", to=worse.category, end=moment(worse.end))
    return remark("worse", to=worse.category, start=moment(worse.start), end=moment(worse.end))


def _announced(regional: Regional, forecast: Forecast) -> Remark:
    values: dict[str, float | str] = {"peak": round(regional.peak), "source": regional.source}
    if forecast.hour_of(regional.start) <= 0:
        return Remark("announced_soon", values)
    return Remark("announced", values | {"start": moment(regional.start)})

"""Which of an outlook's values its summary tells, and in what order: the present, then the hours ahead."""

from edgeagent.advice.ahead import Episode, Regional, Worse
from edgeagent.advice.outlook import Outlook
from edgeagent.forecast.bands import HARMFUL, band_named, band_of
from edgeagent.forecast.message import Forecast
from edgeagent.remarks import Remark, moment, remark


def summarise(outlook: Outlook, forecast: Forecast, heard: float | None) -> list[Remark]:
    """`heard` dates a present that is too old to be called now."""
    scale, regional = forecast.aqi.scale, outlook.regional
    harmful = band_named(outlook.category or "", scale).harm >= HARMFUL
    worse = (
        outlook.worse if outlook.worse and band_named(outlook.worse.category, scale).harm >= HARMFUL else None
    )
    if regional and regional.peak <= forecast.present["pm25"]:
        regional = None  # it has come
    if outlook.level == "bad" or (harmful and outlook.pollutant == "pm25"):
        ahead = _in_bad_air(outlook, forecast, worse, announced=bool(regional))
    elif outlook.episode and (outlook.episode.likely or not regional):
        ahead = _before_bad_air(outlook.episode, forecast, worse)
    elif worse:
        ahead = [_worse(worse, forecast)]
    else:
        # Only a raised threshold lets a harmful peak through.
        coming = (day for day in (outlook.today, outlook.tomorrow) if day and forecast.hour_of(day.time) >= 0)
        clean = all(band_named(day.category, scale).harm < HARMFUL for day in coming)
        ahead = [] if harmful or regional else [Remark("nothing_in_sight" if clean else "may_worsen")]
    return [
        present(outlook, forecast, heard),
        *ahead,
        *([_announced(regional, forecast)] if regional else []),
    ]


def present(outlook: Outlook, forecast: Forecast, heard: float | None) -> Remark:
    """Bad air is never called by an index's mild word for it."""
    band = band_named(outlook.category or "", forecast.aqi.scale)
    tense, when = ("then", {"heard": moment(heard)}) if heard else ("now", {})
    if outlook.level == "bad" and band.harm < HARMFUL:
        return remark(f"over_{tense}", limit=forecast.risk.threshold, **when)
    if outlook.pollutant and outlook.pollutant != "pm25" and band.harm:
        return remark(f"{outlook.pollutant}_{tense}", band=band.name, **when)
    return remark(f"band_{tense}", band=band.name, **when)


def _in_bad_air(
    outlook: Outlook, forecast: Forecast, worse: Worse | None, *, announced: bool
) -> list[Remark]:
    """A fall of PM2.5 is no relief where dust or a gas is worse still, so none is told of then."""
    warning = [_worse(worse, forecast)] if worse else []
    own_band = band_of(forecast.present["pm25"], forecast.aqi.scale)
    if (
        outlook.pollutant != "pm25"
        and band_named(outlook.category or "", forecast.aqi.scale).harm > own_band.harm
    ):
        return warning
    episode, better = outlook.episode if outlook.level == "bad" else None, outlook.better
    if episode and episode.end:
        code, time, returns, values = "ends", episode.end, episode.returns, {}
    elif better:
        code, time, returns, values = "eases", better.time, better.returns, {"below": better.below}
    elif outlook.far_above_usual:
        return [*warning, Remark("far_above_usual")]
    else:
        return warning or ([] if announced else [_without_relief(outlook, forecast)])
    if worse and worse.start > time:
        return [remark(code, end=moment(time), **values), *warning]
    return [*warning, remark(f"{code}_for_a_while" if returns else code, end=moment(time), **values)]


def _without_relief(outlook: Outlook, forecast: Forecast) -> Remark:
    """A day with a marked dip still has hours in which to go out, if one must."""
    best = outlook.best_daytime
    if best and best.stands_out and best.pm25 < forecast.present["pm25"] and not forecast.indoor:
        return remark("least_bad", start=moment(best.start), end=moment(best.end))
    return Remark("no_relief")


def _before_bad_air(episode: Episode, forecast: Forecast, worse: Worse | None) -> list[Remark]:
    odds, has_begun = "likely" if episode.likely else "possible", forecast.hour_of(episode.start) <= 0
    if episode.end is None:
        coming = (
            Remark(f"{odds}_any_time") if has_begun else remark(f"{odds}_from", start=moment(episode.start))
        )
    elif has_begun:
        coming = remark(f"{odds}_by", end=moment(episode.end))
    else:
        coming = remark(odds, start=moment(episode.start), end=moment(episode.end))
    # The band that begins at about the threshold says no more than "bad air" has.
    just_over = band_of(1.1 * forecast.risk.threshold, forecast.aqi.scale)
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

"""From a forecast to its outlook. The daemon, the backtest and the Python forecaster all come here."""

from collections.abc import Mapping

from msgspec.structs import replace

from edgeagent.advice import ahead, relief
from edgeagent.advice.hours import cleanest, cleanest_by_day, day_peak
from edgeagent.advice.levels import LIKELY, POSSIBLE, Level, Sensitivity, chance_in_sight
from edgeagent.advice.outlook import Outlook, Wishes
from edgeagent.advice.summary import present, summarise
from edgeagent.advice.switches import Switches
from edgeagent.forecast.bands import HARMFUL, POLLUTANTS, Band, Pollutant, band_of
from edgeagent.forecast.message import Forecast
from edgeagent.readings import STEP_SECONDS
from edgeagent.remarks import Remark
from edgeagent.station.series.health import Condition

_RECOVERED = 0.9
"""Within an hour, the air stays bad, or in its band, down to this share of where that begins."""
_UTMOST_CAUTION = 5
_NOTHING_SAID = Outlook(level="unknown")


def next_outlook(
    forecast: Forecast,
    before: Outlook | None,
    wishes: Wishes,
    switches: Switches,
    condition: Condition | None = None,
) -> Outlook:
    """The outlook after this forecast, which keeps to the one `before` as far as that is still true.

    A forecast without a present value gives no outlook, and `condition` may say why.
    """
    blank = Outlook(
        level="unknown",
        advice_for="room" if forecast.indoor else wishes.advice_for,
        windows={name: window.forecast(forecast) for name, window in wishes.windows.items()},
    )
    if forecast.current is None:
        blank = replace(blank, summary=[Remark(condition or "not_working")])
        if condition == "smoke":
            return replace(blank, level="bad", caution=_UTMOST_CAUTION)
        return _by_gases_alone(blank, forecast)
    before = before or _NOTHING_SAID
    level = _settle_level(forecast, wishes.sensitivity, switches)
    pollutant, band = _steady_band(forecast, before)
    needs_relief = level == "bad" or band_of(forecast.present["pm25"], forecast.aqi.scale).harm >= HARMFUL
    far_above = needs_relief and relief.far_above_usual(forecast, was=before.far_above_usual)
    said = before.episode if (before.level == "bad") == (level == "bad") else None
    episode = None
    if level == "bad":
        episode = relief.present_episode(forecast, said, promising=not far_above)
    elif level != "clear":
        episode = ahead.coming_episode(forecast, said)
    worse = ahead.worse(forecast, band, before.worse)
    floors = ahead.floors(forecast, None if level == "bad" else episode, worse)
    peaks = before.today, before.tomorrow
    today, tomorrow = (day_peak(forecast, day, peaks, floors, clear=level == "clear") for day in (0, 1))
    outlook = replace(
        blank,
        level=level,
        category=band.name,
        pollutant=pollutant,
        caution=caution(band, level),
        summary=before.summary,
        episode=episode,
        worse=worse,
        better=relief.better(forecast, before.better) if needs_relief and not far_above else None,
        far_above_usual=far_above,
        regional=ahead.regional(forecast),
        best=cleanest(forecast),
        best_daytime=cleanest_by_day(forecast, before.best_daytime),
        today=today,
        tomorrow=tomorrow,
    )
    is_old = forecast.heard and forecast.issued - forecast.heard > STEP_SECONDS
    return replace(outlook, summary=summarise(outlook, forecast, forecast.heard if is_old else None))


def is_doubted(forecast: Forecast, condition: Condition | None) -> bool:
    """Whether a sensor sends values that advice must not use. Indoors, a purifier explains a zero."""
    return condition == "doubted" or (condition == "doubtful" and not forecast.indoor)


def believed(forecast: Forecast, condition: Condition | None) -> Forecast:
    """The forecast without its present value, if the sensor is doubted or has just failed."""
    has_failed = condition in ("smoke", "at_limit", "no_broker")
    return forecast.given("sensor_fault" if has_failed or is_doubted(forecast, condition) else "ok")


def worst_band(forecast: Forecast, values: Mapping[str, float]) -> tuple[Pollutant, Band]:
    """The worst of the measured pollutants, and its band. PM2.5 wins a tie. PM10 is ignored in fog."""
    counted = [name for name in POLLUTANTS if name in values and not (name == "pm10" and forecast.foggy)]
    bands = {name: band_of(values[name], forecast.aqi.scale, name) for name in counted}
    return max(bands.items(), key=lambda entry: entry[1])


def caution(band: Band, level: Level) -> int:
    """An index may have a mild word for air that is over the threshold. The advice must not."""
    return max(band.harm, HARMFUL) if level == "bad" else band.harm


def _by_gases_alone(blank: Outlook, forecast: Forecast) -> Outlook:
    """Without PM2.5, a gas can show that the air is harmful, but not that it is clean."""
    gases: dict[str, float] = {
        name: forecast.present[name] for name in ("o3", "no2") if name in forecast.present
    }
    if not gases:
        return blank
    pollutant, band = worst_band(forecast, gases)
    if band.harm < HARMFUL:
        return blank
    known = replace(blank, category=band.name, pollutant=pollutant, caution=band.harm)
    return replace(known, summary=[present(known, forecast, None), Remark("gas_alone")])


def _steady_band(forecast: Forecast, before: Outlook) -> tuple[Pollutant, Band]:
    """Live readings waver around a band's limit, so a band is kept until the value is clearly below it."""
    pollutant, band = worst_band(forecast, forecast.present)
    if forecast.live and before.pollutant and before.pollutant in forecast.present:
        raised = forecast.present | {before.pollutant: forecast.present[before.pollutant] / _RECOVERED}
        still = worst_band(forecast, raised)
        if (still[0], still[1].name) == (before.pollutant, before.category):
            return still
    return pollutant, band


def _settle_level(forecast: Forecast, sensitivity: Sensitivity, switches: Switches) -> Level:
    """The level after this forecast, given the station's earlier ones."""
    current, threshold = forecast.current or 0.0, forecast.risk.threshold
    wavering = forecast.provisional and _RECOVERED * threshold < current <= threshold
    chance = float(chance_in_sight(forecast.risk.within_24 or 0.0, forecast.hourly_risk))
    bad = switches.settle("bad", forecast, None if wavering else current > threshold)
    warning = switches.settle("warning", forecast, LIKELY.verdict(chance))
    watch = switches.settle("watch", forecast, POSSIBLE[sensitivity].verdict(chance))
    if bad:
        return "bad"
    if warning:
        return "warning"
    return "watch" if watch or forecast.announcement else "clear"

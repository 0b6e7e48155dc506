"""Open-Meteo's forecast, air-quality and archive APIs. Rain is that of the hour before its time."""

from functools import partial, reduce
from time import gmtime, strftime
from urllib.parse import urlencode

from edgeagent.errors import EdgeagentError
from edgeagent.readings import STEP_SECONDS
from edgeagent.sources.sensors.payload import Object, UnreadableError, as_number, as_object
from edgeagent.sources.weather.hourly import HourlyValues
from edgeagent.sources.weather.issue import AHEAD, Issue, make_issue, merged
from edgeagent.sources.weather.services.asking import Fetched, ask, discreetly, read_reply
from edgeagent.sources.weather.settings import Locality, WeatherSettings

ARCHIVE_START = 473_352
"""The first step of 2024, when it began to keep most models' earlier runs."""
FREE_CALLS_A_DAY, CALLS_FOR_A_FORECAST, CALLS_FOR_A_PAST_DAY = 10_000, 2, 0.26
"""Open-Meteo counts one call for each ten variables and two weeks."""

_SOURCE = "open-meteo"
_NAMES = {
    "temperature": "temperature_2m",
    "humidity": "relative_humidity_2m",
    "pressure": "surface_pressure",
    "wind_speed": "wind_speed_10m",
    "wind_direction": "wind_direction_10m",
    "rain": "precipitation",
    "boundary_layer": "boundary_layer_height",
    "pm25": "pm2_5",
}
_STAND_INS = {"surface_pressure": "pressure_msl", "precipitation": "rain"}
"""Never asked for, but a reply that the owner publishes may have these instead."""
_FORECAST = [name for quantity, name in _NAMES.items() if quantity != "pm25"]
_ARCHIVED = [name for name in _FORECAST if name != "boundary_layer_height"]
_ARCHIVE_CALL_STEPS = 90 * 24
_DAYS_AGO = (1, 2, 3)
_RUN_STEPS = 6
"""A model is run this often, and a run may take this long to be published."""


def read(reply: Object, suffix: str = "") -> HourlyValues | None:
    """None if this is no reply of Open-Meteo's. `suffix` picks an earlier run's variables."""
    if reply.get("error") is True:
        raise UnreadableError("malformed", f"It is Open-Meteo's refusal: {reply.get('reason')!r:.200}.")
    hourly, units = as_object(reply.get("hourly")), as_object(reply.get("hourly_units"))
    if not isinstance(hourly.get("time"), list):
        return None
    offset = as_number(reply.get("utc_offset_seconds"))
    hours = HourlyValues(hourly["time"], _SOURCE, offset if abs(offset) <= 86_400 else None)
    for quantity, usual in _NAMES.items():
        name = usual + suffix if usual + suffix in hourly else _STAND_INS.get(usual, usual) + suffix
        if isinstance(hourly.get(name), list):
            hours.read(quantity, hourly[name], units.get(name, "km/h" if quantity == "wind_speed" else None))
    hours.from_open_meteo()
    return hours


def fetch(settings: WeatherSettings, place: Locality, now: float, version: str) -> Fetched:
    """The weather and CAMS's PM2.5, from yesterday to three days ahead. One may come without the other."""
    span = {"past_days": "1", "forecast_days": "4"}
    weather = read_reply(ask(settings, _url(settings, "api", place, _FORECAST, span)), read)
    issue, flaws = weather.issue(now), weather.flaws
    try:
        air = _air_quality(settings, place, span)
        issue, flaws = merged(air.issue(now), issue), flaws + air.flaws
    except EdgeagentError as error:
        flaws = [*flaws, f"pm25 ({error})"]
    return Fetched([issue], flaws)


def fetch_archive(
    settings: WeatherSettings, place: Locality, start: int, end: int, *, strict: bool
) -> Fetched:
    """Issues for the steps from `start` up to `end`, as they could have been fetched then.

    They are rebuilt from what was forecast one, two and three days before each hour. Unless `strict`, gaps
    and CAMS's PM2.5 come from the first hours of each run, which know more than a forecast could.
    Raises EdgeagentError.
    """
    parts = []
    for first in range(start, end, _ARCHIVE_CALL_STEPS):
        last = min(first + _ARCHIVE_CALL_STEPS, end)
        parts.append(discreetly(settings, partial(_fetch_part, settings, place, first, last, strict)))
    flaws = next((part.flaws for part in parts if part.flaws), [])  # each can only lack PM2.5
    return Fetched([issue for part in parts for issue in part.issues], flaws)


def _fetch_part(settings: WeatherSettings, place: Locality, start: int, end: int, strict: bool) -> Fetched:
    first, last = start - _RUN_STEPS, end + AHEAD + _RUN_STEPS
    span = {"start_date": _date(first), "end_date": _date(last)}
    suffixes = {days: f"_previous_day{days}" for days in _DAYS_AGO} | ({} if strict else {0: ""})
    names = [name + suffix for suffix in suffixes.values() for name in _ARCHIVED]
    reply = ask(settings, _url(settings, "previous-runs-api", place, names, span))
    runs = {days: read_reply(reply, partial(read, suffix=suffix)) for days, suffix in suffixes.items()}
    layers, flaws = [], []
    if not strict:
        try:
            layers.append((0, _air_quality(settings, place, span)))
        except EdgeagentError as error:
            flaws.append(f"pm25 ({error})")
        layers.append((0, runs.pop(0)))
    layers += sorted(runs.items(), reverse=True)
    steps = range(start + -start % _RUN_STEPS, end, _RUN_STEPS)
    return Fetched([issue for step in steps if (issue := _as_issued(step, layers))], flaws)


def _air_quality(settings: WeatherSettings, place: Locality, span: dict[str, str]) -> HourlyValues:
    return read_reply(ask(settings, _url(settings, "air-quality-api", place, ["pm2_5"], span)), read)


def _as_issued(step: int, layers: list[tuple[int, HourlyValues]]) -> Issue | None:
    """What had been published as `step` began. Each layer has its age in days, and later ones count."""
    issued, parts = step * STEP_SECONDS, []
    for days, hours in layers:
        reach = min(24 * days - _RUN_STEPS, AHEAD + _RUN_STEPS) if days else AHEAD + _RUN_STEPS
        rows = (hours.times >= issued - STEP_SECONDS) & (hours.times < issued + reach * STEP_SECONDS)
        if part := make_issue(issued, hours.times[rows], hours.values[:, rows], _SOURCE):
            parts.append(part)
    return reduce(merged, parts) if parts else None


def _date(step: int) -> str:
    return strftime("%Y-%m-%d", gmtime(step * STEP_SECONDS))


def _url(settings: WeatherSettings, api: str, place: Locality, names: list[str], span: dict[str, str]) -> str:
    air = api == "air-quality-api"
    usual = f"https://{'customer-' if settings.token else ''}{api}.open-meteo.com"
    base = (air and settings.air_quality_url) or settings.url or usual
    query = {**place._asdict(), "hourly": ",".join(names), **span}
    query |= {"apikey": settings.token} if settings.token else {}
    return f"{base.rstrip('/')}/v1/{'air-quality' if air else 'forecast'}?{urlencode(query, safe=',')}"

"""Home Assistant's `weather.get_forecasts`. An item stands for the hour that starts at its `datetime`.

The response has no units. They are attributes of the entity, and are read where they stand beside it.
"""

from contextlib import suppress
from functools import partial

import numpy as np

from edgeagent.readings import STEP_SECONDS
from edgeagent.sources.http import CallError
from edgeagent.sources.sensors.payload import Object, UnreadableError, as_object, as_objects, parse_body
from edgeagent.sources.weather.hourly import HourlyValues
from edgeagent.sources.weather.services.asking import Fetched, ask, read_reply
from edgeagent.sources.weather.settings import WeatherSettings

_NAMES = {
    "temperature": "temperature",
    "humidity": "humidity",
    "pressure": "pressure",
    "wind_speed": "wind_speed",
    "wind_direction": "wind_bearing",
    "rain": "precipitation",
}
_USUAL_UNITS = {"wind_speed_unit": "km/h"}  # a metric home's others are the agent's own
_OPEN_METEO = "Open-Meteo"
_HOURLY = 2  # among an entity's `supported_features`
_MAX_STATES_BYTES = 16_000_000


def read(reply: Object) -> HourlyValues | None:
    """None if this is not the response, one entity's part of it, or the REST API's reply around it."""
    response = as_object(reply.get("service_response")) or reply
    for entity in (response, *map(as_object, response.values())):
        rows = as_objects(entity.get("forecast"))
        if any("datetime" in row for row in rows):
            break
    else:
        return None
    hours = HourlyValues((row.get("datetime") for row in rows), "home-assistant")
    gaps = np.diff(np.unique(hours.times))
    if len(gaps) and (gaps > 6 * STEP_SECONDS).all():
        raise UnreadableError("malformed", "It is a forecast by days: ask for type hourly.")
    units = _USUAL_UNITS | as_object(reply.get("units")) | as_object(reply.get("attributes")) | reply | entity
    for quantity, name in _NAMES.items():
        hours.read(quantity, [row.get(name) for row in rows], units.get(f"{name}_unit"))
    # That service's integration passes its rows on as they are.
    if _OPEN_METEO.lower() in str(units.get("attribution")).lower():
        hours.from_open_meteo()
    return hours


def fetch(settings: WeatherSettings, now: float, version: str) -> Fetched:
    """Home Assistant knows its own place. The `version` is the entity that was found."""
    api = f"{(settings.url or '').rstrip('/')}/api"
    ask_home = partial(ask, settings, token=settings.token)
    if entity := settings.entity or version:
        try:
            state = as_object(parse_body(ask_home(f"{api}/states/{entity}").body))
        except CallError as error:
            if settings.entity or error.refused or not error.reply:
                raise
            entity = ""
    if not entity:
        state = _first_hourly(parse_body(ask_home(f"{api}/states", limit=_MAX_STATES_BYTES).body))
        entity = state["entity_id"]
    url = f"{api}/services/weather/get_forecasts?return_response"
    reply = ask_home(url, body={"entity_id": entity, "type": "hourly"})
    attributes = as_object(state.get("attributes"))
    if not attributes.get("attribution"):  # Open-Meteo's integration gives none, unlike the other services'
        with suppress(CallError, UnreadableError):
            if "open_meteo" in str(as_object(parse_body(ask_home(f"{api}/config").body)).get("components")):
                attributes = attributes | {"attribution": _OPEN_METEO}
    hours = read_reply(reply, lambda body: read(body | {"attributes": attributes}))
    return Fetched([hours.issue(now)], hours.flaws, version=entity)


def _first_hourly(states: object) -> Object:
    for state in as_objects(states):
        features = as_object(state.get("attributes")).get("supported_features")
        hourly = isinstance(features, int) and features & _HOURLY
        is_weather = str(state.get("entity_id")).startswith("weather.")
        if is_weather and hourly and state.get("state") != "unavailable":
            return state
    raise CallError("Home Assistant has no weather entity with an hourly forecast")

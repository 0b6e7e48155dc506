"""MET Norway's Locationforecast 2.0. Values hold at their instant, and rain is that of the hour after."""

from edgeagent.sources.http import CallError
from edgeagent.sources.sensors.payload import Object, as_object, as_stamp
from edgeagent.sources.weather.hourly import HourlyValues
from edgeagent.sources.weather.services.asking import Fetched, ask, read_reply, seconds_until
from edgeagent.sources.weather.settings import Locality, WeatherSettings

_NAMES = {
    "temperature": "air_temperature",
    "humidity": "relative_humidity",
    "pressure": "air_pressure_at_sea_level",
    "wind_speed": "wind_speed",
    "wind_direction": "wind_from_direction",
    "rain": "precipitation_amount",
}


def read(reply: Object) -> HourlyValues | None:
    """None if this is no reply of MET Norway's."""
    properties = as_object(reply.get("properties"))
    if not isinstance(properties.get("timeseries"), list):
        return None
    rows, meta = list(map(as_object, properties["timeseries"])), as_object(properties.get("meta"))
    hours = HourlyValues((row.get("time") for row in rows), "met-norway")
    hours.issued, _ = as_stamp(meta.get("updated_at"))
    for quantity, name in _NAMES.items():
        period = "next_1_hours" if quantity == "rain" else "instant"
        cells = [_details(row, period).get(name) for row in rows]
        hours.read(quantity, cells, as_object(meta.get("units")).get(name))
    hours.from_instants()
    return hours


def _details(row: Object, period: str) -> Object:
    return as_object(as_object(as_object(row.get("data")).get(period)).get("details"))


def fetch(settings: WeatherSettings, place: Locality, now: float, version: str) -> Fetched:
    """Its terms ask who calls, for no call before `Expires`, and for `Last-Modified` to be sent back."""
    if not settings.contact:
        raise CallError(
            "its terms ask who calls, so set contact under [weather] to your e-mail address or site"
        )
    base = (settings.url or "https://api.met.no").rstrip("/")
    url = f"{base}/weatherapi/locationforecast/2.0/compact?lat={place.latitude}&lon={place.longitude}"
    reply = ask(settings, url, {"If-Modified-Since": version} if version else {})
    wait = seconds_until(reply, "Expires")
    if reply.status == 304:
        return Fetched([], [], wait, version)
    hours = read_reply(reply, read)
    if reply.status == 203:
        hours.flaws.append("MET Norway is ending this version: upgrade edgeagent")
    return Fetched([hours.issue(now)], hours.flaws, wait, reply.headers.get("Last-Modified", "")[:100])

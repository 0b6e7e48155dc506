"""The weather services on loopback, written from their documentation. Their weather is the simulator's."""

import gzip
import json
import threading
import time
from datetime import UTC, datetime
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

from edgeagent.readings import format_time
from firmware_sim.weather import DAY, HOUR, Region

REGION = Region(0)
TOKEN = "a-long-lived-token"
MODIFIED = "Wed, 04 Mar 2026 09:30:00 GMT"

_OPEN_METEO = {
    "temperature_2m": ("°C", lambda at: at.temperature),
    "relative_humidity_2m": ("%", lambda at: at.humidity),
    "surface_pressure": ("hPa", lambda at: at.pressure),
    "wind_speed_10m": ("km/h", lambda at: at.wind_speed * 3.6),
    "wind_direction_10m": ("°", lambda at: at.wind_direction),
    "precipitation": ("mm", lambda at: at.rain),
    "boundary_layer_height": ("m", lambda at: 200 * at.wind_speed),
    "pm2_5": ("μg/m³", lambda at: 40 / at.wind_speed),
}


def open_meteo(start, hours, names):
    times = [start + hour * HOUR for hour in range(hours)]
    reply = {
        "utc_offset_seconds": 0,
        "hourly_units": {},
        "hourly": {"time": [format_time(t)[:16] for t in times]},
    }
    skies = {}
    for name in names:
        variable, _, days = name.partition("_previous_day")
        if days not in skies:
            skies[days] = [REGION.at(t, t - int(days) * DAY if days else None) for t in times]
        reply["hourly_units"][name], value = _OPEN_METEO[variable]
        reply["hourly"][name] = [round(value(at), 1) for at in skies[days]]
    return reply


def met_norway(start):
    def row(hour):
        at = REGION.at(start + hour * HOUR)
        details = {"air_temperature": at.temperature, "wind_speed": at.wind_speed}
        data = {"instant": {"details": details}, "next_6_hours": {"details": {"precipitation_amount": 50}}}
        if hour < 54:
            data["next_1_hours"] = {"details": {"precipitation_amount": at.rain}}
        return {"time": format_time(start + hour * HOUR), "data": data}

    meta = {"updated_at": format_time(start), "units": {"air_temperature": "celsius", "wind_speed": "m/s"}}
    return {"properties": {"meta": meta, "timeseries": list(map(row, [*range(54), *range(54, 216, 6)]))}}


class Asked(NamedTuple):
    path: str
    query: dict
    headers: object
    body: bytes


class Services:
    """All three on one port. `override(handler, asked)` may answer in their place, and says if it did."""

    def __init__(self):
        self.calls = []
        self.override = lambda handler, asked: False
        services = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                parts = urlsplit(self.path)
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                asked = Asked(parts.path, dict(parse_qsl(parts.query, True)), self.headers, body)
                services.calls.append(asked)
                if not services.override(self, asked):
                    self.answer(*_answer(asked))

            do_POST = do_GET

            def answer(self, status, body=None, headers=()):
                data = gzip.compress(body if isinstance(body, bytes) else json.dumps(body).encode(), 1)
                self.send_response(status)
                for name, value in dict(headers).items():
                    self.send_header(name, value)
                if body is not None:
                    self.send_header("Content-Encoding", "gzip")
                self.end_headers()
                self.wfile.write(b"" if body is None else data)
                return True

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


def _answer(asked):
    path, query, headers, body = asked
    now = time.time() // HOUR * HOUR
    if path in ("/v1/forecast", "/v1/air-quality"):
        if "start_date" in query:
            first, last = (
                datetime.fromisoformat(query[end]).replace(tzinfo=UTC).timestamp()
                for end in ("start_date", "end_date")
            )
        else:
            first = (now // DAY - int(query["past_days"])) * DAY
            last = (now // DAY + int(query["forecast_days"]) - 1) * DAY
        return 200, open_meteo(first, int(last - first) // HOUR + 24, query["hourly"].split(","))
    if path == "/weatherapi/locationforecast/2.0/compact":
        caching = {"Expires": formatdate(time.time() + 5 * HOUR, usegmt=True), "Last-Modified": MODIFIED}
        return (
            (304, None, caching)
            if headers["If-Modified-Since"] == MODIFIED
            else (200, met_norway(now), caching)
        )
    if headers["Authorization"] != f"Bearer {TOKEN}":
        return 401, b"401: Unauthorized"
    states = [
        {"entity_id": "light.hall", "attributes": {"supported_features": 3}},
        {"entity_id": "weather.daily", "attributes": {"supported_features": 1}},
        {"entity_id": "weather.home", "attributes": {"supported_features": 3, "wind_speed_unit": "kn"}},
    ]
    if path == "/api/states":
        return 200, states
    if path == "/api/states/weather.home":
        return 200, states[2]
    if "return_response" in query and json.loads(body) == {"entity_id": "weather.home", "type": "hourly"}:
        items = [{"datetime": format_time(now + hour * HOUR), "wind_speed": 10} for hour in range(48)]
        return 200, {"changed_states": [], "service_response": {"weather.home": {"forecast": items}}}
    return 404, {"message": "Entity not found."}

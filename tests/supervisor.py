"""A stand-in Supervisor on loopback, with a small Home Assistant core of its own or a real one behind it."""

import json
import threading
import urllib.error
import urllib.request
from contextlib import closing
from datetime import UTC, datetime
from http.client import HTTPConnection
from http.cookies import SimpleCookie
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import jinja2

TOKEN = "token-of-the-app"
INGRESS_TOKEN, INGRESS_SESSION = "-Xq3_path-of-the-app", "session-of-the-owner"
MICROGRAMS = "\u03bcg/m³"


def stamp(seconds):
    return datetime.fromtimestamp(seconds, UTC).isoformat()


class Supervisor:
    """Serves on entering.

    `mqtt` is the service's data, or None while there is no broker. `app` is the host and port of the page
    that ingress leads to.
    """

    def __init__(self, mqtt=None, *, host="127.0.0.1", port=0, real_core=None, app=None):
        self.mqtt, self.real_core = mqtt, real_core
        self._host, self._app = host, app
        self.core_is_up = self.has_templates = self.is_administrator = True
        self.config = {"latitude": 52.52, "longitude": 13.41, "time_zone": "Asia/Kolkata"}
        self.states, self.devices, self.recorded = {}, {}, {}
        self.asked = []
        self.refused = []
        respond = self._respond

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                sent = self.rfile.read(int(self.headers.get("Content-Length", 0))) or None
                status, headers, body = respond(self, sent)
                self.send_response_only(status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            do_POST = do_GET

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer((host, port), Handler)
        self.url = f"http://{host}:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def set(self, entity, state, device_class="pm25", unit=MICROGRAMS, **attributes):
        attributes |= {"device_class": device_class, "unit_of_measurement": unit}
        attributes = {name: value for name, value in attributes.items() if value}
        self.states[entity] = {"entity_id": entity, "state": str(state), "attributes": attributes}

    def add_device(self, name, *entities, integration="zha", **more):
        self.devices[name] = {"name": name, "entities": entities, "integration": integration, **more}

    def _respond(self, request, sent):
        if request.path.startswith(f"/ingress/{INGRESS_TOKEN}/"):
            return self._ingress(request, sent)
        if request.headers["Authorization"] == f"Bearer {TOKEN}":
            status, body = self._answer(request.path, sent)
        else:
            self.refused.append(request.path)
            status, body = 401, {"result": "error"}
        return status, {}, body if isinstance(body, bytes) else json.dumps(body).encode()

    def _ingress(self, request, sent):
        """As the real one does, it checks the session, strips its prefix, and asks from its own address."""
        session = SimpleCookie(request.headers.get("Cookie", "")).get("ingress_session")
        if not session or session.value != INGRESS_SESSION:
            return 401, {}, b"401: Unauthorized"
        headers = dict(request.headers) | {"X-Remote-User-Id": "owner"}
        headers["X-Forwarded-For"] += f", {request.client_address[0]}"
        target = request.path.removeprefix(f"/ingress/{INGRESS_TOKEN}")
        with closing(HTTPConnection(*self._app, source_address=(self._host, 0))) as connection:
            connection.request(request.command, target, sent, headers)
            reply = connection.getresponse()
            kept = {name: value for name, value in reply.getheaders() if name != "Content-Length"}
            return reply.status, kept | {"Content-Type": reply.headers.get_content_type()}, reply.read()

    def _answer(self, target, sent):
        path, query = urlsplit(target).path, parse_qs(urlsplit(target).query)
        self.asked.append(path)
        if path == "/services/mqtt":
            return (200, {"result": "ok", "data": self.mqtt}) if self.mqtt else (400, {"result": "error"})
        if not self.core_is_up:
            return 502, b"502: Bad Gateway"
        if self.real_core:
            return self._pass_on(target.removeprefix("/core"), sent)
        match path.split("/")[1:]:
            case ["core", "api", "config"]:
                return 200, self.config
            case ["core", "api", "states"]:
                return 200, list(self.states.values())
            case ["core", "api", "template"] if not self.is_administrator:
                return 401, b"401: Unauthorized"
            case ["core", "api", "template"] if self.has_templates:
                return 200, self._render(json.loads(sent)["template"]).encode()
            case ["core", "api", "history", "period", start]:
                span = (datetime.fromisoformat(text).timestamp() for text in (start, query["end_time"][0]))
                return 200, list(self._history(query["filter_entity_id"][0].split(","), *span))
        return 404, b"404: Not Found"

    def _pass_on(self, target, sent):
        url, token = self.real_core
        request = urllib.request.Request(url + target, sent, {"Authorization": f"Bearer {token}"})
        try:
            with urllib.request.urlopen(request) as reply:
                return reply.status, reply.read()
        except urllib.error.HTTPError as error:
            return error.code, error.read()

    def _history(self, entities, start, end):
        """As the recorder does, it gives the state at the start as a change at that moment."""
        for entity in entities:
            changes = self.recorded.get(entity, [])
            earlier = [(start, state) for time, state in changes if time <= start][-1:]
            inside = earlier + [(time, state) for time, state in changes if start < time < end]
            if rows := [{"state": str(state), "last_changed": stamp(time)} for time, state in inside]:
                yield [{"entity_id": entity, **rows[0]}, *rows[1:]]

    def _render(self, template):
        owners = {entity: name for name, device in self.devices.items() for entity in device["entities"]}
        return jinja2.Template(template).render(
            device_id=owners.get,
            device_attr=lambda name, key: self.devices[name].get(key),
            device_entities=lambda name: self.devices[name]["entities"],
            area_name=lambda entity: self.devices.get(owners.get(entity), {}).get("area"),
            integration_entities=lambda domain: [
                entity for entity, name in owners.items() if self.devices[name]["integration"] == domain
            ],
        )

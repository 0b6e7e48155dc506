"""The WSGI application: which address gives what."""

import base64
import hashlib
import re
import threading
import time
from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from http import HTTPStatus
from importlib.resources import files
from itertools import islice
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit
from wsgiref.types import StartResponse, WSGIEnvironment

import msgspec

from edgeagent import __version__
from edgeagent.config.schema import WebConfig
from edgeagent.outlets.web import history, names
from edgeagent.outlets.web.audience import audience_of, cookie, is_key, language_of
from edgeagent.outlets.web.documents import brief, detail
from edgeagent.outlets.web.map import FURTHEST, features
from edgeagent.outlets.web.pages import ADD_SLASH, Pages
from edgeagent.outlets.web.source import Latest, Snapshot, Source
from edgeagent.outlets.web.surveys import Surveys
from edgeagent.outlets.web.visible import Visible
from edgeagent.reports.history import bounds
from edgeagent.reports.period.period import Period
from edgeagent.words.language import N_, speaking, spoken, tr

MAX_REQUESTS = 60
"""So many may wait for their answer. A further one is told that the agent is busy."""

_INLINE_SCRIPT = base64.b64encode(hashlib.sha256(ADD_SLASH.encode()).digest()).decode()
_POLICY = (
    f"default-src 'none'; script-src 'self' 'sha256-{_INLINE_SCRIPT}'; style-src 'self' 'unsafe-inline'; "
    "img-src data:{}; connect-src 'self'; form-action 'self'; base-uri 'none'"
)
_OWN_FILES = files("edgeagent.outlets.web.pages") / "static"
_LEAFLET = files("js_lib_leaflet") / "static" / "js_lib_leaflet"
_STATIC = {"page.js": _OWN_FILES, "map.js": _OWN_FILES, "leaflet.js": _LEAFLET, "leaflet.css": _LEAFLET}
_YEAR_KEPT_SECONDS = 300
"""A year is too much to read again at each refresh."""
_BURST_SECONDS = 1.0
"""This much idle time is saved up, so that a person's few requests in a row need not wait."""
_BUSY = N_("The agent is busy. Try again shortly.")
_STARTING = N_("The agent is starting. Try again shortly.")
_NO_STATION = N_("There is no such station.")


class _Response(NamedTuple):
    content_type: str
    body: list[bytes]
    """In pieces, where it may be long: the server copies each one that it is handed."""
    status: HTTPStatus = HTTPStatus.OK
    headers: tuple[tuple[str, str], ...] = ()


class _Refusal(Exception):
    def __init__(self, status: HTTPStatus, reason: str, suggestion: str | None = None) -> None:
        super().__init__(tr(reason))
        self.status, self.suggestion = status, suggestion


def _json(document: object, status: HTTPStatus = HTTPStatus.OK) -> _Response:
    return _Response("application/json", [msgspec.json.encode(document)], status)


def _json_list(key: str, items: Iterable[object], **others: str) -> _Response:
    """A few at a time: a thousand stations, or years of steps, would take megabytes as dictionaries."""
    pieces, rest = [msgspec.json.encode(others | {key: []}).removesuffix(b"]}")], iter(items)
    while few := list(islice(rest, 100)):
        comma = b"," if len(pieces) > 1 else b""
        pieces.append(comma + msgspec.json.encode(few)[1:-1])
    return _Response("application/json", [*pieces, b"]}"])


def _html(page: str, status: HTTPStatus = HTTPStatus.OK) -> _Response:
    return _Response("text/html; charset=utf-8", [page.encode()], status)


def _csv(text: str, name: str) -> _Response:
    attachment = "Content-Disposition", f'attachment; filename="{name}.csv"'
    return _Response("text/csv; charset=utf-8", [text.encode()], headers=(attachment,))


def _static(name: str) -> _Response:
    kind = "text/css" if name.endswith(".css") else "text/javascript"
    cache = "Cache-Control", "max-age=3600"
    return _Response(f"{kind}; charset=utf-8", [(_STATIC[name] / name).read_bytes()], headers=(cache,))


def _whole_number(text: str) -> int:
    return int(text[:9]) if text[:9].isdecimal() else 0


def _health(source: Visible) -> _Response:
    vitals = source.vitals()
    document = {"status": "failing" if vitals.problem else "ok", "version": __version__}
    document |= msgspec.structs.asdict(vitals)
    del document["problem_station"]
    return _json(document, HTTPStatus.SERVICE_UNAVAILABLE if vitals.problem else HTTPStatus.OK)


def _briefs(source: Visible) -> _Response:
    stations = sorted(source.latest(), key=Latest.urgency)
    return _json_list("stations", (brief(one, source.shown_name(one.station)) for one in stations))


def _geojson(source: Visible, ahead: int) -> _Response:
    response = _json_list("features", features(source, ahead), type="FeatureCollection")
    return response._replace(content_type="application/geo+json")


def _metrics(source: Visible) -> _Response:
    from edgeagent.outlets.web.metrics import render_metrics  # its library is loaded by the first scrape

    return _Response("text/plain; version=0.0.4; charset=utf-8", render_metrics(source))


def _find(source: Visible, parts: list[str]) -> str:
    """The id of the station that a path names."""
    wanted, ids = "/".join(parts), source.ids()
    if wanted in ids:
        return wanted
    known = {id: source.shown_name(id) for id in ids}
    if (id := names.find(wanted, known)) is None:
        raise _Refusal(HTTPStatus.NOT_FOUND, _NO_STATION, names.nearest(wanted, known))
    return id


def _snapshot(source: Visible, parts: list[str]) -> Snapshot:
    if (snapshot := source.snapshot(_find(source, parts))) is None:
        raise _Refusal(HTTPStatus.NOT_FOUND, _NO_STATION)
    return snapshot


def _period(source: Visible, query: dict[str, str]) -> Period:
    """By default the month of the latest hour."""
    if "month" not in query and "year" not in query:
        origins = (one.forecast.origin for one in source.latest() if one.forecast)
        return Period(*time.localtime(max(origins, default=None))[:2])
    try:
        return Period.parse(query.get("month"), query.get("year"))
    except ValueError as error:
        raise _Refusal(HTTPStatus.BAD_REQUEST, str(error)) from error


def _root(environ: WSGIEnvironment) -> str:
    """The way from a page back to the list. A proxy's prefix may have been asked for without its slash."""
    depth = environ["REQUEST_URI"].partition("?")[0].count("/")  # to a browser, %2F divides nothing
    prefix = re.fullmatch(r"((?:/[\w~-][\w.~-]*)+)/?", environ.get("HTTP_X_FORWARDED_PREFIX", ""))
    return "../" * (depth - 1) or (f"{prefix[1]}/" if prefix else "./")


def _log_in(environ: WSGIEnvironment, key: str, pages: Pages) -> _Response:
    """The key comes in a form's body, since addresses end up in logs."""
    if environ["REQUEST_METHOD"] != "POST":
        return _html(pages.render("login.html", wrong=False))
    form = dict(parse_qsl(environ["wsgi.input"].read().decode(errors="replace")))
    if not is_key(form.get("key", ""), key):
        return _html(pages.render("login.html", wrong=True), HTTPStatus.FORBIDDEN)
    remembered = cookie(key, secure=environ.get("HTTP_ORIGIN", "").startswith("https:"))
    return _Response("text/plain", [], HTTPStatus.SEE_OTHER, (("Location", "./"), ("Set-Cookie", remembered)))


class Application:
    """Answers from what of a `Source` is `Visible` to whoever asks, and changes nothing.

    Requests wait for the daemon's loop side by side, and then take turns to render.
    """

    def __init__(self, source: Source, config: WebConfig) -> None:
        self._unfiltered, self._config = source, config
        self._turn = threading.Lock()
        self._room = threading.Semaphore(MAX_REQUESTS)
        self._rested, self._closed = 0.0, False
        self._surveys = Surveys(source)
        # The last argument changes every few minutes, which makes the cached years expire.
        self._year = lru_cache(8)(
            lambda id, origin, _: history.look_back(Visible(source, "keyholder"), id, origin, "year")
        )
        tiles = urlsplit((config.tiles or "").replace("{s}", "*"))
        self._policy = _POLICY.format(f" {tiles.scheme}://{tiles.netloc}" if config.tiles else "")

    def close(self) -> None:
        """Refuse the requests that still wait."""
        self._closed = True

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> list[bytes]:
        with speaking(language_of(environ)):
            return self._respond(environ, start_response)

    def _respond(self, environ: WSGIEnvironment, start_response: StartResponse) -> list[bytes]:
        method = environ["REQUEST_METHOD"]
        path = environ["PATH_INFO"].encode("latin-1").decode(errors="replace")
        source = Visible(self._unfiltered, audience_of(environ, self._config))
        pages = Pages(source, self._config, _root(environ))
        try:
            if path == "/login" and self._config.key:
                response = _log_in(environ, self._config.key, pages)
            elif method not in ("GET", "HEAD"):
                raise _Refusal(HTTPStatus.METHOD_NOT_ALLOWED, N_("The status page is read-only."))
            elif path.rstrip("/") == "/healthz":
                response = _health(source)
            elif source.vitals().starting and not path.startswith("/static/"):
                raise _Refusal(HTTPStatus.SERVICE_UNAVAILABLE, _STARTING)
            else:
                response = self._answer(source, path, dict(parse_qsl(environ["QUERY_STRING"])), pages)
        except TimeoutError:
            response = self._refuse(_Refusal(HTTPStatus.SERVICE_UNAVAILABLE, _BUSY), path, pages)
        except _Refusal as refusal:
            response = self._refuse(refusal, path, pages)
        headers = {
            "Content-Type": response.content_type,
            "Content-Length": str(sum(map(len, response.body))),
            "Content-Language": spoken(),
            "Vary": "Accept-Language, Origin",
            "Allow": "GET, HEAD",
            "Cache-Control": "no-store",
            "Content-Security-Policy": self._policy,
            "X-Content-Type-Options": "nosniff",
        } | dict(response.headers)
        if path.startswith("/api/"):
            headers |= self._cors(environ.get("HTTP_ORIGIN"))
        start_response(f"{response.status.value} {response.status.phrase}", list(headers.items()))
        return [] if method == "HEAD" else response.body

    def _answer(self, source: Visible, path: str, query: dict[str, str], pages: Pages) -> _Response:
        """Raises TimeoutError when the agent is busy."""
        if not self._room.acquire(blocking=False):
            raise TimeoutError
        try:
            return self._take_turn(self._route(source, path, query, pages))
        finally:
            self._room.release()

    def _route(
        self, source: Visible, path: str, query: dict[str, str], pages: Pages
    ) -> Callable[[], _Response]:
        """Gather what has to be waited for, and return what renders it."""
        search = query.get("search", "").strip()
        page = _whole_number(query.get("page", ""))
        ahead = min(_whole_number(query.get("ahead", "")), FURTHEST)
        match path.strip("/").split("/"):
            case [""]:
                return lambda: _html(pages.stations(search, page, troubled=query.get("show") == "attention"))
            case ["report"]:
                report = self._surveys.of(_period(source, query), source)
                return lambda: _html(pages.report(report))
            case ["map"]:
                return lambda: _html(pages.map(ahead))
            case ["stations", *name, "history.csv"] if name:
                snapshot, past = self._looking_back(source, name, query)
                text = history.as_csv(source, snapshot.summary.station, past)
                return lambda: _csv(text, f"{snapshot.summary.station}-{past.span}")
            case ["stations", *name] if name:
                snapshot, past = self._looking_back(source, name, query)
                horizon = {"1": 1, "24": 24}.get(query.get("horizon", ""), 6)
                return lambda: _html(pages.station(snapshot, past, horizon))
            case ["api", "stations"]:
                return partial(_briefs, source)
            case ["api", "stations.geojson"]:
                return partial(_geojson, source, ahead)
            case ["api", "stations", *name, "history"] if name:
                try:
                    since, until = bounds(query.get("from"), query.get("to"))
                except ValueError as error:
                    raise _Refusal(HTTPStatus.BAD_REQUEST, str(error)) from error
                id = _find(source, name)
                steps = history.as_data(source.history(id, since, until))
                return lambda: _json_list("steps", steps, station=id, name=source.shown_name(id))
            case ["api", "stations", *name]:
                snapshot = _snapshot(source, name)
                return lambda: _json(detail(snapshot, source.shown_name(snapshot.summary.station)))
            case ["metrics"]:
                return partial(_metrics, source)
            case ["static", file] if file in _STATIC:
                return partial(_static, file)
        raise _Refusal(HTTPStatus.NOT_FOUND, N_("There is nothing at this address."))

    def _take_turn(self, render: Callable[[], _Response]) -> _Response:
        """Keep rendering to a quarter of the time, as it takes the interpreter away from the forecasts."""
        with self._turn:
            if self._closed:
                raise TimeoutError
            time.sleep(max(0.0, self._rested - time.monotonic()))
            rested = max(self._rested, time.monotonic() - _BURST_SECONDS)
            started = time.thread_time()
            response = render()
            self._rested = rested + 4 * (time.thread_time() - started)
            return response

    def _refuse(self, refusal: _Refusal, path: str, pages: Pages) -> _Response:
        if not path.startswith("/api/"):
            page = pages.render("refusal.html", reason=str(refusal), suggestion=refusal.suggestion)
            return _html(page, refusal.status)
        suggestion = {"suggestion": refusal.suggestion} if refusal.suggestion else {}
        return _json({"error": str(refusal)} | suggestion, refusal.status)

    def _cors(self, origin: str | None) -> dict[str, str]:
        allowed = [own for own in self._config.cors if own in ("*", origin)]
        return {"Access-Control-Allow-Origin": allowed[0]} if allowed else {}

    def _looking_back(
        self, source: Visible, parts: list[str], query: dict[str, str]
    ) -> tuple[Snapshot, history.Past]:
        snapshot, span = _snapshot(source, parts), query.get("past", "")
        id, origin = snapshot.summary.station, snapshot.summary.origin
        if span == "year":
            return snapshot, self._year(id, origin, time.monotonic() // _YEAR_KEPT_SECONDS)
        span = span if span in history.SPAN_DAYS else "week"
        return snapshot, history.look_back(source, id, origin, span)

"""What the services have in common: a question, its answer, and how they refuse."""

import contextlib
import time
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import urlsplit

import msgspec

from edgeagent.errors import EdgeagentError
from edgeagent.sources.sensors.payload import Object, UnreadableError, as_object, parse_body
from edgeagent.sources.weather.hourly import HourlyValues
from edgeagent.sources.weather.issue import Issue
from edgeagent.sources.weather.settings import WeatherSettings

if TYPE_CHECKING:
    from edgeagent.sources.weather.http import Reply


class Fetched(NamedTuple):
    """A service's answer."""

    issues: list[Issue]
    """Empty if nothing has changed."""
    flaws: list[str] = []  # noqa: RUF012
    """What is missing from it, each as a phrase."""
    wait_seconds: float = 0.0
    """How long the service wants to be left alone."""
    version: str = ""
    """To give to the next fetch, which may then find that nothing has changed."""


class RefusedError(EdgeagentError):
    """A service answered, but not with what was asked for."""

    def __init__(self, text: str, wait_seconds: float = 0.0) -> None:
        super().__init__(text)
        self.wait_seconds = wait_seconds


def discreetly(settings: WeatherSettings, fetch: Callable[[], Fetched]) -> Fetched:
    """Fetch, and keep the token out of all that is said of it. Raises RefusedError."""
    try:
        fetched = fetch()
    except UnreadableError as error:
        raise RefusedError(settings.redacted(f"its reply is of no use. {error}")) from None
    except EdgeagentError as error:
        wait = error.wait_seconds if isinstance(error, RefusedError) else 0.0
        raise RefusedError(settings.redacted(str(error)), wait) from None
    return fetched._replace(flaws=list(map(settings.redacted, fetched.flaws)))


def ask(
    settings: WeatherSettings,
    url: str,
    headers: Mapping[str, str] = {},
    body: Object | None = None,
    limit: int = 2_000_000,
) -> "Reply":
    """A reply with status 2xx or 304. Raises EdgeagentError."""
    from edgeagent.sources.weather import http  # an agent that fetches nothing never loads it

    agent = http.USER_AGENT + (f" {settings.contact}" if settings.contact else "")
    headers = {"User-Agent": agent, **({"Content-Type": "application/json"} if body else {}), **headers}
    reply = http.call(url, headers=headers, body=msgspec.json.encode(body) if body else None, limit=limit)
    if reply.status < 300 or reply.status == 304:
        return reply
    text = f"{urlsplit(url).netloc} answered {reply.status}"
    with contextlib.suppress(UnreadableError):
        said = as_object(parse_body(reply.body))
        if reason := said.get("reason") or said.get("message"):
            text += f", {reason!r:.200}"
    wait = seconds_until(reply, "Retry-After")
    raise RefusedError(text, max(wait, 1800) if reply.status in (403, 429) else wait)


def seconds_until(reply: "Reply", header: str) -> float:
    """How far off a header's date or number of seconds is, by the server's own clock where it gives that."""
    from email.utils import parsedate_to_datetime

    text = reply.headers.get(header, "").strip()
    if text.isdecimal():
        return float(text)
    try:
        now = parsedate_to_datetime(sent).timestamp() if (sent := reply.headers["Date"]) else time.time()
        return parsedate_to_datetime(text).timestamp() - now
    except (ValueError, OverflowError):
        return 0.0


def read_reply(reply: "Reply", read: Callable[[dict[str, Any]], HourlyValues | None]) -> HourlyValues:
    """Raises UnreadableError."""
    hours = read(as_object(parse_body(reply.body)))
    if hours is None:
        raise UnreadableError("malformed", "The reply holds no hourly forecast.")
    return hours

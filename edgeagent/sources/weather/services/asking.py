"""What the weather services have in common: how they are asked, and what comes of it."""

import contextlib
import time
from collections.abc import Callable, Mapping
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple

from edgeagent.sources.http import USER_AGENT, CallError, Reply, call
from edgeagent.sources.sensors.payload import Object, UnreadableError, as_object, parse_body
from edgeagent.sources.weather.hourly import HourlyValues
from edgeagent.sources.weather.issue import Issue
from edgeagent.sources.weather.settings import WeatherSettings


class Fetched(NamedTuple):
    issues: list[Issue]
    """Empty if nothing has changed."""
    flaws: list[str] = []  # noqa: RUF012
    """What is missing from it, for the log."""
    wait_seconds: float = 0.0
    """How long the service wants to be left alone."""
    version: str = ""
    """To give to the next fetch, which may then find that nothing has changed."""


def discreetly(settings: WeatherSettings, fetch: Callable[[], Fetched]) -> Fetched:
    """Fetch, and keep the token out of all that is said of it. Raises CallError."""
    try:
        fetched = fetch()
    except UnreadableError as error:
        raise CallError(settings.redacted(f"its reply is of no use. {error}")) from None
    except CallError as error:
        raise CallError(settings.redacted(str(error)), error.reply) from None
    return fetched._replace(flaws=list(map(settings.redacted, fetched.flaws)))


def ask(settings: WeatherSettings, url: str, headers: Mapping[str, str] = {}, **options: Any) -> Reply:
    """As `call`, but it says who asks, and a refusal quotes the service's reason."""
    agent = f"{USER_AGENT} {settings.contact}" if settings.contact else USER_AGENT
    try:
        return call(url, headers={"User-Agent": agent, **headers}, **options)
    except CallError as error:
        with contextlib.suppress(UnreadableError):
            said = as_object(parse_body(error.reply.body)) if error.reply else {}
            if reason := said.get("reason") or said.get("message"):
                raise CallError(f"{error}, {reason!r:.200}", error.reply) from None
        raise


def seconds_until(reply: Reply, header: str) -> float:
    """How far off a header's date or number of seconds is, by the server's own clock where it gives that."""
    text = reply.headers.get(header, "").strip()
    if text.isdecimal():
        return float(text)
    try:
        now = parsedate_to_datetime(sent).timestamp() if (sent := reply.headers["Date"]) else time.time()
        return parsedate_to_datetime(text).timestamp() - now
    except (ValueError, OverflowError):
        return 0.0


def read_reply(reply: Reply, read: Callable[[Object], HourlyValues | None]) -> HourlyValues:
    """Raises UnreadableError."""
    hours = read(as_object(parse_body(reply.body)))
    if hours is None:
        raise UnreadableError("malformed", "The reply holds no hourly forecast.")
    return hours

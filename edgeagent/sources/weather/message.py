"""A weather message, in the plain form or as a service replied, to an issue."""

from typing import Any, NamedTuple

from edgeagent.sources.sensors.payload import UnreadableError, as_object, as_stamp, parse_body
from edgeagent.sources.weather.hourly import NO_ZONE, HourlyValues
from edgeagent.sources.weather.issue import WEATHER, Issue
from edgeagent.sources.weather.services import home_assistant, met_norway, open_meteo


class Received(NamedTuple):
    issue: Issue
    dated: bool
    """It said when it was issued."""
    flaws: list[str]
    """The names of what could not all be read."""


def read_message(payload: bytes, now: float | None) -> Received:
    """Read any form. `now` is as for `HourlyValues.issue`. Raises UnreadableError."""
    body = parse_body(payload)
    if isinstance(body, list) and body:
        body = {"forecast": body} if "datetime" in as_object(body[0]) else body[0]
    fields = as_object(body)
    for read in (open_meteo.read, met_norway.read, home_assistant.read, _read_plain):
        if hours := read(fields):
            break
    else:
        raise UnreadableError(
            "malformed",
            'It has no "forecast" list, and is no reply of Open-Meteo, MET Norway or Home Assistant.',
        )
    if fields.get("issued") is not None:
        hours.issued, zoned = as_stamp(fields["issued"])
        if not zoned and NO_ZONE not in hours.flaws:
            hours.flaws.append(NO_ZONE)
        if hours.issued is None:
            raise UnreadableError("malformed", 'Its "issued" is no time, such as 2026-03-04T10:00:00Z.')
    return Received(hours.issue(now), hours.issued is not None, hours.flaws)


def _read_plain(fields: dict[str, Any]) -> HourlyValues | None:
    if not isinstance(fields.get("forecast"), list):
        return None
    rows = list(map(as_object, fields["forecast"]))
    hours = HourlyValues((row.get("time") for row in rows), "mqtt")
    for quantity in WEATHER:
        hours.read(quantity, [row.get(quantity) for row in rows])
    return hours

"""A message's bytes as JSON or text, within limits, and typed access to what an untrusted sender wrote."""

import math
import re
from codecs import BOM_UTF8
from datetime import UTC, datetime
from typing import Any

import msgspec

from edgeagent.errors import EdgeagentError
from edgeagent.sources.sensors import reasons
from edgeagent.sources.sensors.names import MAX_NAME_LENGTH
from edgeagent.sources.wording import Note

Object = dict[str, Any]
Body = Object | list[Any] | str
"""A JSON object or array; anything else, a bare number included, is text."""

Stamp = tuple[float | None, bool]
"""Unix seconds, and whether the source gave a zone."""
NO_STAMP: Stamp = (None, True)

MAX_DEPTH = 32

_YEAR_1980, _YEAR_9999 = 315_532_800, 253_370_764_800

_decode_json = msgspec.json.Decoder().decode
_decode_overflowing_json = msgspec.json.Decoder(float_hook=float).decode
# C's printf, Arduino's print and Python's json write these for a failed read. The rest is still good.
_NON_FINITE = re.compile(rb"(?<=[:,\[])\s?-?(?:nan|inf|infinity|ovf)(?=\s*[,}\]])", re.IGNORECASE)
_SLASHED_DATE = re.compile(r"(\d{4})[/.](\d\d)[/.](\d\d)")


class UnreadableError(EdgeagentError):
    """The bytes are no message. Its cause is one word, for counting."""

    def __init__(self, cause: str, reason: str) -> None:
        super().__init__(reason)
        self.cause = cause


class PayloadError(UnreadableError):
    """An unreadable sensor message. Its reason is a `Note`, as `Decoded.why` needs."""

    def __init__(self, cause: str, why: Note) -> None:
        super().__init__(cause, why.sentence())
        self.why = why


def parse_body(payload: bytes, max_depth: int = MAX_DEPTH) -> Body:
    """Parse a payload whole, or raise `PayloadError`: a cut-off message is never salvaged."""
    payload = payload.removeprefix(BOM_UTF8).strip(b" \t\r\n\0")
    if not payload:
        raise PayloadError("empty", reasons.EMPTY())
    try:
        if payload[0] not in b'{["':
            return payload.decode()
        try:
            body: Body = _decode_json(payload)
        except msgspec.DecodeError:
            body = _decode_overflowing_json(_NON_FINITE.sub(b"null", payload))
        if len(payload) <= 2 * max_depth or not _too_deep(payload, body, max_depth):
            return body
    except UnicodeDecodeError:
        raise PayloadError("malformed", reasons.NOT_TEXT()) from None
    except msgspec.DecodeError as error:
        raise PayloadError("malformed", reasons.NOT_JSON(cause=str(error))) from None
    except RecursionError:
        pass
    raise PayloadError("too_deep", reasons.DEEP_PAYLOAD(limit=max_depth))


def _too_deep(payload: bytes, body: Body, max_depth: int) -> bool:
    if payload.count(b"{") + payload.count(b"[") <= max_depth:
        return False
    level: list[Any] = [body]
    for _ in range(max_depth):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
        if not level:
            return False
    return True


def as_object(value: Any) -> Object:
    """The value if it is a JSON object, else an empty one."""
    return value if isinstance(value, dict) else {}


def as_objects(value: Any) -> list[Object]:
    """The objects in a JSON array, but for empty ones."""
    return [item for item in value if item and isinstance(item, dict)] if isinstance(value, list) else []


def as_name(value: Any) -> str | None:
    """The value as a name, if it is a whole number or text of a sane length."""
    name = str(value) if type(value) is int else value
    return name if isinstance(name, str) and 0 < len(name) <= MAX_NAME_LENGTH else None


def as_number(value: Any) -> float:
    """A number, also one written as text. Anything else, `true` included, is NaN."""
    kind = type(value)
    if kind is float or kind is int or (kind is str and "_" not in value):
        try:
            return float(value)
        except (ValueError, OverflowError):
            pass
    return math.nan


def as_stamp(value: Any, *, utc: bool = False) -> Stamp:
    """Read ISO 8601, or Unix time in any unit from seconds to nanoseconds.

    `utc` says that the format's zoneless times are UTC. A time before 1980 is an unset clock.
    """
    zoned = True
    if type(value) is str and ":" in value:
        try:
            moment = datetime.fromisoformat(value)
        except ValueError:
            try:
                respelled = _SLASHED_DATE.sub(r"\1-\2-\3", value[:64].strip().upper())
                moment = datetime.fromisoformat(respelled.replace(" UTC", "Z"))
            except ValueError:
                return NO_STAMP
        if moment.tzinfo is None:
            moment, zoned = moment.replace(tzinfo=UTC), utc
        seconds = moment.timestamp()
    elif value is None:
        return NO_STAMP
    else:
        seconds = as_number(value)
        for _ in range(3):
            if seconds > 1e11:
                seconds /= 1000
    return (seconds, zoned) if _YEAR_1980 <= seconds < _YEAR_9999 else NO_STAMP

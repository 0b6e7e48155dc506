"""Calls to Home Assistant's REST API, and to the Supervisor's."""

from typing import TypeVar

import msgspec

from edgeagent.errors import EdgeagentError
from edgeagent.sources.weather.http import CallError, call

REPLY_BYTES = 32_000_000
REPLY_SECONDS, SHORT_REPLY_SECONDS = 30, 10

_T = TypeVar("_T")


class ApiError(EdgeagentError):
    """A call gave nothing usable. `status` is the HTTP status, if one came."""

    def __init__(self, text: str, status: int | None = None) -> None:
        super().__init__(text)
        self.status = status

    @property
    def refused(self) -> bool:
        """Whether the token is to blame."""
        return self.status in (401, 403)


class Client:
    """An address, and the token that opens it."""

    def __init__(self, url: str, token: str) -> None:
        self._url = url.rstrip("/")
        self._headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}

    def ask(
        self, path: str, kind: type[_T], body: object = None, *, seconds: float = SHORT_REPLY_SECONDS
    ) -> _T:
        """GET a path, or POST `body` to it, and read the reply as JSON of this kind. Raises ApiError."""
        sent = None if body is None else msgspec.json.encode(body)
        try:
            reply = call(
                self._url + path, headers=self._headers, body=sent, limit=REPLY_BYTES, seconds=seconds
            )
        except CallError as error:
            raise ApiError(str(error)) from error
        if reply.status != 200:
            raise ApiError(f"its answer has the HTTP status {reply.status}", reply.status)
        try:
            return msgspec.json.decode(reply.body, type=kind, strict=False)
        except (msgspec.MsgspecError, UnicodeError, RecursionError) as error:
            raise ApiError(f"its answer is not what Home Assistant sends ({error})", reply.status) from error

"""Calls to Home Assistant's REST API, and to the Supervisor's."""

from typing import TypeVar

import msgspec

from edgeagent.sources.http import CallError, call

REPLY_BYTES = 32_000_000
REPLY_SECONDS = 30
"""For the long replies: all states, or a day of history."""

_T = TypeVar("_T")


class Client:
    """An address, and the token that opens it."""

    def __init__(self, url: str, token: str) -> None:
        self._url, self._token = url.rstrip("/"), token
        self._unauthorised: dict[str, CallError] = {}

    def ask(self, path: str, kind: type[_T], body: object = None, *, seconds: float = 10) -> _T:
        """GET a path, or POST `body` to it, and read the reply as JSON of this kind. Raises CallError.

        A route that gave a failed login is not called again. Other routes may still work, since some need an
        administrator's token.
        """
        route = "/".join(path.split("/")[:3])
        if refusal := self._unauthorised.get(route):
            raise CallError(str(refusal), refusal.reply)
        try:
            reply = call(self._url + path, body, token=self._token, limit=REPLY_BYTES, seconds=seconds)
        except CallError as error:
            if error.failed_login:
                self._unauthorised[route] = error
            raise
        try:
            return msgspec.json.decode(reply.body, type=kind, strict=False)
        except (msgspec.MsgspecError, UnicodeError, RecursionError) as error:
            raise CallError(f"its answer is not what Home Assistant sends ({error})") from error

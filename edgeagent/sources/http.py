"""One HTTP call, bounded in time and size. The weather and Home Assistant are both asked through it."""

import gzip
import io
import time
import zlib
from collections.abc import Mapping
from email.message import Message
from http.client import HTTPException, HTTPResponse
from typing import Any, NamedTuple
from urllib.parse import urlsplit
from urllib.request import HTTPErrorProcessor, Request, build_opener

import msgspec

from edgeagent import __version__
from edgeagent.errors import EdgeagentError
from edgeagent.threads import in_background

USER_AGENT = f"edgeagent/{__version__}"


class Reply(NamedTuple):
    status: int
    headers: Message
    body: bytes


class CallError(EdgeagentError):
    """A call gave nothing of use. `reply` is the server's refusal, if it sent one."""

    def __init__(self, text: str, reply: Reply | None = None) -> None:
        super().__init__(text)
        self.reply = reply
        self.status = reply.status if reply else None
        self.refused = self.status in (401, 403)
        """Whether the token is to blame."""
        self.failed_login = self.status == 401
        """Home Assistant bans a machine after a few of these, so such a call to it must not be repeated."""


def call(
    url: str,
    body: object = None,
    *,
    token: str | None = None,
    headers: Mapping[str, str] = {},
    limit: int = 2_000_000,
    seconds: float = 20,
) -> Reply:
    """GET, or POST a body as JSON. `limit` is in bytes, packed and unpacked.

    Raises CallError unless the status is 2xx or 304. Its text names the host, and no token or query.
    """
    host, deadline = urlsplit(url).netloc, time.monotonic() + seconds
    try:
        request = Request(url, headers={"User-Agent": USER_AGENT, "Accept-Encoding": "gzip", **headers})
        if body is not None:
            request.data = msgspec.json.encode(body)
            request.add_header("Content-Type", "application/json")
        if token:
            request.add_unredirected_header("Authorization", f"Bearer {token}")
        # A socket's timeout covers neither the name's look-up nor a server that trickles. So a thread makes
        # the call, and is left behind when the time is up.
        reply = in_background("http", lambda: _exchange(request, limit, deadline)).result(seconds)
    except TimeoutError:
        raise CallError(f"{host} did not answer within {seconds:g} seconds") from None
    except (OSError, EOFError, zlib.error) as error:
        raise CallError(f"the call to {host} failed: {getattr(error, 'reason', error)}") from error
    except (HTTPException, ValueError) as error:  # their texts may repeat the query or a header
        raise CallError(f"the call to {host} failed: {type(error).__name__}") from None
    if reply.status >= 300 and reply.status != 304:
        raise CallError(f"{host} answered {reply.status}", reply)
    return reply


class _Redirects(HTTPErrorProcessor):
    """Follows a redirect within HTTP, and hands over every other answer."""

    def http_response(self, request: Request, response: HTTPResponse) -> Any:
        moved = response.status in (301, 302, 303, 307, 308) and response.headers["Location"]
        if not moved or urlsplit(moved).scheme not in ("", "http", "https"):
            return response
        response.close()  # or its body would be read, however long it is
        return super().http_response(request, response)

    https_response = http_response


def _exchange(request: Request, limit: int, deadline: float) -> Reply:
    with build_opener(_Redirects).open(request, timeout=deadline - time.monotonic()) as response:
        body = bytearray()
        while len(body) <= limit and (part := response.read1(65_536)):
            if time.monotonic() > deadline:
                raise TimeoutError
            body += part
    if len(body) <= limit and response.headers.get("Content-Encoding") == "gzip":
        body[:] = gzip.GzipFile(fileobj=io.BytesIO(body)).read(limit + 1)
    if len(body) > limit:
        raise OSError(f"its reply is larger than {limit:,} bytes")
    return Reply(response.status, response.headers, bytes(body))

"""One HTTP call, bounded in time and size."""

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

from edgeagent import __version__
from edgeagent.errors import EdgeagentError
from edgeagent.threads import in_background

USER_AGENT = f"edgeagent/{__version__}"


class CallError(EdgeagentError):
    """A call gave nothing of use. The text names the host, and never a token or a query."""


class Reply(NamedTuple):
    """An answer, of any status."""

    status: int
    headers: Message
    body: bytes


def call(
    url: str,
    *,
    headers: Mapping[str, str] = {},
    body: bytes | None = None,
    limit: int = 2_000_000,
    seconds: float = 20,
) -> Reply:
    """GET, or POST a body. `limit` is in bytes, packed and unpacked. Raises CallError.

    A socket's timeout covers neither the name's look-up nor a server that trickles, so a thread makes the
    call, and is left behind when the time is up.
    """
    host, deadline = urlsplit(url).netloc.rpartition("@")[2], time.monotonic() + seconds
    reply = in_background("http", lambda: _exchange(_request(url, headers, body), limit, deadline))
    try:
        return reply.result(seconds)
    except TimeoutError:
        raise CallError(f"{host} did not answer within {seconds:g} seconds") from None
    except (OSError, EOFError, zlib.error) as error:
        raise CallError(f"the call to {host} failed: {getattr(error, 'reason', error)}") from error
    except (HTTPException, ValueError) as error:  # their texts may repeat the query or a header
        raise CallError(f"the call to {host} failed: {type(error).__name__}") from None


def _request(url: str, headers: Mapping[str, str], body: bytes | None) -> Request:
    asked = Request(url, body, {"User-Agent": USER_AGENT, "Accept-Encoding": "gzip"})
    for name, value in headers.items():
        (asked.add_unredirected_header if name.lower() == "authorization" else asked.add_header)(name, value)
    return asked


class _Redirects(HTTPErrorProcessor):
    """Follows redirects, and hands over every other status."""

    def http_response(self, request: Request, response: HTTPResponse) -> Any:
        if response.status not in (301, 302, 303, 307, 308):
            return response
        response.close()  # or its body would be read, however long it is
        return super().http_response(request, response)

    https_response = http_response


def _exchange(asked: Request, limit: int, deadline: float) -> Reply:
    with build_opener(_Redirects).open(asked, timeout=deadline - time.monotonic()) as response:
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

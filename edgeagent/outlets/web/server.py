"""The status server's socket and threads.

Waitress reads requests and writes responses without blocking, on a thread of its own, so a slow
client holds a connection and nothing else, and loses that when room is needed.
"""

import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from waitress.server import create_server

from edgeagent.config.schema import WebConfig
from edgeagent.errors import EdgeagentError
from edgeagent.outlets.web.audience import only_for_ingress
from edgeagent.outlets.web.routes import MAX_REQUESTS, Application
from edgeagent.outlets.web.source import Source

MAX_CONNECTIONS = 200
SILENT_SECONDS = 15

_SWEEP_SECONDS = 5
"""How often it looks for silent connections. Nothing else wakes an idle server."""


class _Listener(socket.socket):
    """Ends the oldest connection to admit one too many. No timeout gets rid of a client that trickles."""

    def __init__(self, bound: socket.socket) -> None:
        super().__init__(fileno=bound.detach())
        self._connections: list[socket.socket] = []
        self._stopping = False

    def accept(self) -> tuple[socket.socket, Any]:
        if self._stopping:
            raise SystemExit  # on which waitress finishes the requests in hand, and returns from `run`
        connection, address = super().accept()
        self._connections = [other for other in self._connections if other.fileno() >= 0] + [connection]
        if len(self._connections) > MAX_CONNECTIONS:
            with suppress(OSError):
                self._connections.pop(0).shutdown(socket.SHUT_RDWR)
        return connection, address

    def stop(self, server: threading.Thread) -> None:
        """Waitress has no call that stops it from another thread, so a last connection wakes it."""
        self._stopping = True
        with suppress(OSError), socket.socket(self.family) as last:
            last.settimeout(1)
            last.connect(self.getsockname())
            server.join()
        for each in (self, *self._connections):
            each.close()


@contextmanager
def serve(
    source: Source, host: str, port: int, config: WebConfig | None = None, *, ingress_only: bool = False
) -> Iterator[str]:
    """Serve until the block ends, and give the page's address. Port 0 means any that is free."""
    family, name = (socket.AF_INET6, f"[{host}]") if ":" in host else (socket.AF_INET, host)
    try:
        listener = _Listener(socket.create_server((host, port), family=family))
    except OSError as error:
        raise EdgeagentError(
            f"cannot serve the status page on {name}:{port}: {error.strerror}. "
            "Give --http a free port above 1023 and an address of this machine, such as 127.0.0.1:8321"
        ) from error
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # it warns of each request that waits
    application = Application(source, config or WebConfig())
    server = create_server(
        only_for_ingress(application) if ingress_only else application,
        sockets=[listener],
        ident="edgeagent",
        threads=MAX_REQUESTS + 2,  # so that /healthz never queues behind the pages
        connection_limit=2 * MAX_CONNECTIONS,
        channel_timeout=SILENT_SECONDS,
        cleanup_interval=_SWEEP_SECONDS,
        asyncore_loop_timeout=_SWEEP_SECONDS,
        max_request_header_size=32 * 1024,
        max_request_body_size=4 * 1024,
        outbuf_overflow=128 * 1024,  # a longer response waits for its client in a temporary file
        outbuf_high_watermark=2**30,  # so that no thread waits for that client too
        clear_untrusted_proxy_headers=False,  # they are never believed, but they show a visitor
        asyncore_use_poll=True,
        log_socket_errors=False,
    )
    thread = threading.Thread(target=server.run, name="http", daemon=True)
    thread.start()
    try:
        yield f"http://{name}:{listener.getsockname()[1]}/"
    finally:
        application.close()
        # Not `server.close()`: a request that still waits for the loop would write to its closed pipe.
        listener.stop(thread)

"""A web server on loopback that takes notices, as a webhook or a service would."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.mosquitto import wait_for


class Receiver:
    """It answers with `status`, once `open` is set. Only what it accepts is kept."""

    def __init__(self):
        self.status, self.open, self.tries, self.posts = 200, threading.Event(), 0, []
        self.open.set()
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                receiver.tries += 1
                receiver.open.wait(60)
                if (status := receiver.status) == 200:
                    receiver.posts.append((self.path, json.loads(body)))
                self.send_response(status)
                self.send_header("Content-Length", "2")
                self.end_headers()
                self.wfile.write(b"{}")

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.host = f"127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.open.set()
        self._server.shutdown()
        self._server.server_close()

    def url(self, path="air"):
        return f"json://{self.host}/{path}"

    def titles(self, path="air"):
        return [notice["title"] for at, notice in self.posts if at == f"/{path}"]

    def wait(self, count):
        """The notice with this number."""
        wait_for(lambda: len(self.posts) >= count, lambda: f"{count} notices in {self.posts}", seconds=45)
        return self.posts[count - 1][1]

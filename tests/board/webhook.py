"""Runs on the board: a webhook on loopback that takes one notice, and prints it."""

from http.server import BaseHTTPRequestHandler, HTTPServer


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        print(self.rfile.read(int(self.headers["Content-Length"])).decode())
        self.send_response(200)
        self.end_headers()


HTTPServer(("127.0.0.1", 8080), Handler).handle_request()

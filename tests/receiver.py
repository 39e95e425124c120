"""A webhook's receiver, which checks signatures with the standardwebhooks package."""

import base64
import queue
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

SECRET = "whsec_" + base64.b64encode(bytes(range(32))).decode()


class Receiver(ThreadingHTTPServer):
    """It has its port from the start, and refuses connections until ``start``."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler, bind_and_activate=False)
        self.server_bind()
        self.posts, self.statuses, self.may_reply = queue.Queue(), [], threading.Event()
        self.may_reply.set()
        self.thread = threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True)

    def start(self):
        self.server_activate()
        self.thread.start()

    def notice(self):
        body, headers = self.posts.get(timeout=60)
        return pytest.importorskip("standardwebhooks").Webhook(SECRET).verify(body, headers)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.posts.put((self.rfile.read(int(self.headers["content-length"])), dict(self.headers)))
        self.server.may_reply.wait(60)
        self.send_response(self.server.statuses.pop(0) if self.server.statuses else 204)
        self.send_header("location", "/elsewhere")
        self.end_headers()

    def do_GET(self):
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass

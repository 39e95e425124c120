import logging
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from turnkeel.bridges.http_client import NoReply, fetch


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append((self.path, self.headers["Host"]))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"fine")

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def get(url, *, proxied=True, most=100):
    return fetch("GET", url, {}, seconds=30, most=most, proxied=proxied)


def test_a_request_goes_through_the_environments_proxy(server, monkeypatch):
    monkeypatch.setenv("http_proxy", server.url)
    assert get("http://hooks.invalid/a?b=1") == (200, b"fine")
    assert get(f"{server.url}/near", most=None) == (200, b"")
    assert server.seen == [("http://hooks.invalid/a?b=1", "hooks.invalid"), ("/near", server.url[len("http://") :])]


def test_a_proxy_that_is_not_http_is_a_failure_and_is_not_passed_by(server, monkeypatch):
    monkeypatch.setenv("http_proxy", server.url.replace("http", "socks5"))
    with pytest.raises(NoReply, match="ValueError"):
        get("http://hooks.invalid/")
    assert server.seen == []


def test_the_path_is_in_no_log(server, caplog):
    caplog.set_level(logging.DEBUG)
    get(f"{server.url}/private-path")
    assert server.seen and "private-path" not in caplog.text

import json
import ssl
import threading
import time
import traceback
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.bridges.effects.probes.checking import check
from turnkeel.actors.bench.trial import Trial
from turnkeel.bench import JsonEndpoint
from turnkeel.bridges.effects.probes.units import ProbeError

SECRET = "hunter2"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append((self.path, self.headers["Authorization"]))
        with suppress(OSError):
            if self.server.raw is not None:
                for piece in self.server.raw:
                    self.wfile.write(piece)
                    time.sleep(0.01)
                return
            self.send_response(404 if self.server.order is None else 200)
            self.end_headers()
            self.wfile.write(json.dumps(self.server.order).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def api():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.order = {"status": "open", "total": 10.0, "paid": 1, "notes": [], "a/b": {"c": None}, "updated": 1}
        server.seen, server.raw, server.url = [], None, f"http://127.0.0.1:{server.server_port}"
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        yield server
        server.shutdown()
        thread.join()


@pytest.mark.parametrize(
    ("holds", "verdict"),
    [
        ({"status": "open", "total": 10, "/a~1b/c": None, "a/b": {"c": None}}, "supported"),
        ({"status": "cancelled"}, "changed json:/status"),
        ({"paid": True}, "changed json:/paid"),
        ({"/notes/0": "x", "gone": None}, "missing json:/gone, json:/notes/0"),
        ({"": {}}, "changed json:"),
        (None, "unexpected json:document"),
    ],
)
def test_declared_values(api, holds, verdict):
    assert check(JsonEndpoint(api.url, lambda _: holds)) == verdict


def test_https_is_read_only_from_a_trusted_server(api, certificate, monkeypatch):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    api.socket = context.wrap_socket(api.socket, server_side=True)
    effect = JsonEndpoint(api.url.replace("http", "https"), lambda _: {"status": "open"})
    with pytest.raises(ProbeError, match="SSLCertVerificationError"):
        check(effect)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    assert check(effect) == "supported"


def test_a_document_that_is_gone(api):
    api.order = None
    assert check(JsonEndpoint(api.url, lambda _: None)) == "supported"
    assert check(JsonEndpoint(api.url, lambda _: {})) == "missing json:document"


def test_other_values_can_be_watched(api):
    effect = JsonEndpoint(api.url, lambda _: {"/notes/0": "hi"}, watch_others=True, ignore="updated")
    assert check(effect, lambda: api.order.update(notes=["hi"], updated=2)) == "supported"
    assert check(effect, lambda: api.order.update(total=0, tip=1)) == "changed json:/total; unexpected json:/tip"


def test_arguments_cannot_change_the_route_and_credentials_stay_out_of_units(api):
    url = f"{api.url}/orders/{{id}}?key={SECRET}"
    trial = Trial(JsonEndpoint(url, lambda _: {"status": "open"}, headers={"Authorization": SECRET}))
    assert SECRET not in repr((trial.expect({"id": "a/../b?c"}), trial.observe({"id": "a/../b?c"})))
    assert api.seen == [(f"/orders/a%2F..%2Fb%3Fc?key={SECRET}", SECRET)]
    with pytest.raises(ProbeError, match="another document"):
        trial.observe({"id": ".."})
    with pytest.raises(ProbeError, match="needs the argument 'id'"):
        trial.observe({})


OK = b"HTTP/1.1 200 OK\r\n"


@pytest.mark.parametrize(
    ("raw", "problem"),
    [
        ([b"HTTP/1.1 500 hunter2\r\n\r\nhunter2"], "answered 500"),
        ([b"HTTP/1.1 302 Found\r\nLocation: /other\r\n\r\n"], "answered 302"),
        ([b"hunter2\r\n"], "could not be read"),
        ([], "could not be read"),
        ([OK + b"\r\n<p>hunter2"], "unambiguous JSON"),
        ([OK + b'\r\n{"a": 1, "a": 2}'], "unambiguous JSON"),
        ([OK + b'\r\n{"a": NaN}'], "unambiguous JSON"),
        ([OK + b"Content-Length: 9\r\n\r\n12"], "cut its answer short"),
        ([OK + b"\r\n" + b"1" * 2000], "over 1,000 bytes"),
    ],
)
def test_a_bad_answer_is_missing_evidence(api, raw, problem):
    api.raw = raw
    effect = JsonEndpoint(f"{api.url}/?key={SECRET}", dict, headers={"Authorization": SECRET}, max_bytes=1000)
    with pytest.raises(ProbeError, match=problem) as raised:
        check(effect)
    assert SECRET not in "".join(traceback.format_exception(raised.value))
    assert len(api.seen) == 1


@pytest.mark.parametrize("head", [OK, OK + b"\r\n"])
def test_a_trickling_server_meets_the_time_limit(api, head):
    api.raw = [head, *[b"1"] * 900]
    with pytest.raises(ProbeError, match=r"no whole answer in 0\.1 s"):
        check(JsonEndpoint(api.url, dict, timeout=0.1))


def test_a_bad_header_is_not_quoted(api):
    with pytest.raises(ProbeError, match=r"could not be read \(LocalProtocolError\)$"):
        check(JsonEndpoint(api.url, dict, headers={"Authorization": f"{SECRET}\n"}))


@pytest.mark.parametrize("url", ["file:///x.json", "127.0.0.1/x", "http://{host}/x", f"http://a:{SECRET}@127.0.0.1/"])
def test_unusable_urls_are_refused_at_once(url):
    with pytest.raises(ValueError, match="the URL") as raised:
        JsonEndpoint(url, dict)
    assert SECRET not in str(raised.value)

"""The way to the upstream: reuse, TLS, and a proxy that the environment names."""

import select
import socket
import ssl
import threading
from socketserver import StreamRequestHandler, ThreadingTCPServer

import pytest

from tests.bridges.agents.proxy.agents import ERRORS, ChatAgent
from tests.bridges.agents.proxy.hosting import assert_at_rest
from tests.bridges.agents.proxy.provider import Provider
from turnkeel.bridges.agents.proxy.transport.upstream import Upstream
from turnkeel.runtime.errors import InputError


@pytest.fixture
def secure(certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    provider = Provider(context)
    yield provider
    provider.close()


@pytest.mark.parametrize("mode", ["off", "enforce"])
def test_one_connection_serves_request_after_request(start, provider, mode, stream):
    proxy = start(mode)
    agent = ChatAgent(proxy.url, stream=stream)
    for _ in range(3):
        assert agent.say("Hello").text == "done"
        assert_at_rest(proxy)
    assert provider.connections == 1


def test_the_upstreams_certificate_is_checked(start, secure, certificate, monkeypatch):
    upstream = f"https://127.0.0.1:{secure.server_port}"
    with pytest.raises(ERRORS, match="certificate is not trusted"):
        ChatAgent(start("off", upstream=upstream).url).say("Hello")
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    agent = ChatAgent(start(upstream=upstream).url, stream=True)
    assert agent.say("Hello").text == agent.say("x" * 300_000).text == "done"


def test_https_proxy_is_used(start, secure, certificate, monkeypatch):
    asked = []

    class Tunnel(StreamRequestHandler):
        """Leads to the test's provider, whatever it is asked for."""

        def handle(self):
            asked.append(b"".join(iter(self.rfile.readline, b"\r\n")))
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            with socket.create_connection(secure.server_address) as far:
                other = {self.connection: far, far: self.connection}
                while (ready := select.select(other, [], [], 10)[0]) and (data := ready[0].recv(1 << 16)):
                    other[ready[0]].sendall(data)

    with ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as tunnel:
        threading.Thread(target=tunnel.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        monkeypatch.setenv("https_proxy", f"http://ada:pw@127.0.0.1:{tunnel.server_address[1]}")
        monkeypatch.setenv("no_proxy", "elsewhere.test")
        proxy = start("off", upstream="https://provider.test")
        assert ChatAgent(proxy.url).say("Hello").text == "done"
        proxy.close()
        tunnel.shutdown()
    assert asked[0].startswith(b"CONNECT provider.test:443 ") and b"Proxy-Authorization: Basic" in asked[0]
    assert secure.seen[0].header("host") == "provider.test" and not secure.seen[0].header("proxy-authorization")


@pytest.mark.parametrize(("name", "value"), [("https_proxy", "socks5://ada:pw@127.0.0.1:1"), ("SSL_CERT_FILE", "/no")])
def test_a_bad_environment_is_named(monkeypatch, name, value):
    monkeypatch.setenv("no_proxy", "elsewhere.test")
    monkeypatch.setenv(name, value)
    with pytest.raises(InputError, match=name.upper()):
        Upstream("https://provider.test", 1)

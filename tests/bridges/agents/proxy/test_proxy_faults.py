"""Upstreams and clients that fail, shutdown, the proxy's own routes, and the command."""

import base64
import gzip
import json
import logging
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx2
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.bridges.agents.proxy import wires
from tests.bridges.agents.proxy.agents import ERRORS, ChainedAgent, ChatAgent, MessagesAgent
from tests.bridges.agents.proxy.hosting import BROKEN_HTTP, KEY, TOKEN, Command, assert_at_rest, eventually, http
from tests.bridges.agents.proxy.provider import CUT, SSE, STALL, Raw
from tests.bridges.agents.proxy.wires import Say
from tests.support import assert_sound, cli, exported, write_config

PAY = ("send_money", {"recipient": "GB29", "amount": 98.7})
REQUEST = {"messages": [{"role": "user", "content": "Hello"}], "input": "Hello", "stream": True}
FIRST = b": thinking\n\n"
every_mode = pytest.mark.parametrize("mode", ["off", "observe", "enforce"])


def failure_of(agent):
    with pytest.raises(ERRORS) as caught:
        agent.say("Hello")
    body = caught.value.response.json()
    assert body.get("type") == ("error" if isinstance(agent, MessagesAgent) else None)
    assert body["error"]["type"] and body["error"]["message"].startswith("turnkeel: ")
    return caught.value.status_code


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def is_healthy(proxy):
    with suppress(httpx2.TransportError):
        return proxy.admin("health").status_code == 200


@pytest.fixture
def dead():
    """An address of ours at which nothing listens."""
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{unused.getsockname()[1]}"


def send_head(proxy, path, length):
    connection = socket.create_connection(("127.0.0.1", proxy.port), timeout=15)
    connection.sendall(b"POST %s HTTP/1.1\r\nHost: x\r\nContent-Length: %d\r\n\r\n" % (path.encode(), length))
    return connection


@every_mode
def test_a_dead_upstream_is_a_502(start, api, mode, dead):
    proxy = start(mode, upstream=f"http://{dead}")
    assert failure_of(api(proxy.url)) == failure_of(api(proxy.url, stream=True)) == 502
    assert_at_rest(proxy)


@every_mode
def test_a_silent_upstream_is_a_504_and_is_hung_up_on(start, provider, api, mode):
    proxy = start(mode, timeout=0.2)
    provider.script.extend([Raw([STALL], status=0), Raw([CUT], status=0)])
    assert failure_of(api(proxy.url)) == 504 and provider.hung_up.wait(10)
    assert failure_of(api(proxy.url)) in (502, 504)
    assert_at_rest(proxy)


@every_mode
@pytest.mark.parametrize("ending", [CUT, STALL], ids=["cut", "stalled"])
def test_a_stream_that_breaks_off_never_looks_whole(start, provider, api, mode, ending):
    proxy = start(mode, timeout=0.3)
    provider.script.append(Raw([FIRST, ending], SSE))
    if mode == "enforce":
        with pytest.raises(ERRORS, match=r"broke off|silent"):
            api(proxy.url, stream=True).say("Hello")
    else:
        with http().stream("POST", proxy.url + api.path, json=REQUEST) as reply:
            chunks = reply.iter_raw()
            assert next(chunks) == FIRST
            with pytest.raises(httpx2.RemoteProtocolError):
                next(chunks)
    assert api(proxy.url).say("Hello").text == "done"
    assert_at_rest(proxy)


@every_mode
@pytest.mark.parametrize("reply", [Raw([STALL], status=0), Raw([FIRST, STALL], SSE)], ids=["waiting", "streaming"])
def test_a_client_that_hangs_up_cancels_the_upstream_request(start, provider, mode, reply):
    proxy, body = start(mode), json.dumps(REQUEST).encode()
    provider.script.append(reply)
    with send_head(proxy, ChatAgent.path, len(body)) as connection:
        connection.sendall(body)
        eventually(lambda: provider.seen)
        assert len(proxy.request_tasks()) == 2
    assert provider.hung_up.wait(10)
    assert_at_rest(proxy)


@every_mode
def test_a_client_that_stops_sending_leaves_nothing_behind(start, provider, mode):
    proxy = start(mode, timeout=0.2)
    provider.script.extend([Raw(b"{}")] * 2)
    with send_head(proxy, ChatAgent.path, 1000) as connection:
        connection.sendall(b"{")
        eventually(proxy.request_tasks)
    assert_at_rest(proxy)
    with send_head(proxy, ChatAgent.path, 1000) as connection:
        assert connection.recv(4096).startswith(b"HTTP/1.1 408")
    assert_at_rest(proxy)


@every_mode
def test_a_body_over_the_limit_is_a_413(start, provider, api, mode):
    proxy = start(mode, limit=10_000)
    agent = api(proxy.url)
    agent.history.append({"role": "user", "content": "x" * 3_000_000})
    assert failure_of(agent) == 413 and provider.seen == []
    provider.script.append(Raw(b"{}"))
    assert http().post(proxy.url + api.path, content=iter([b"x" * 9000] * 200)).status_code == 413
    assert_at_rest(proxy)


def test_the_limit_is_on_what_a_compressed_request_holds(start):
    body, headers = gzip.compress(b" " * 50_000), {"content-encoding": "gzip"}
    assert http().post(start(limit=10_000).url + ChatAgent.path, content=body, headers=headers).status_code == 413


def test_one_clients_broken_http_cuts_nobody_elses_stream(start, provider):
    proxy, gate, frames = start(), threading.Event(), wires.chat_frames(Say("Hello there"))
    provider.script.append(Raw([frames[0], gate, *frames[1:]], SSE))
    with http().stream("POST", proxy.url + ChatAgent.path, json=REQUEST) as reply:
        for data in BROKEN_HTTP:
            with socket.create_connection(("127.0.0.1", proxy.port), timeout=30) as connection:
                connection.sendall(data)
                with suppress(ConnectionError):
                    connection.makefile("rb").read()
            eventually(lambda: is_healthy(proxy))
        gate.set()
        assert reply.read() == b"".join(frames)
    assert_at_rest(proxy)


def test_a_path_cannot_climb_out_of_the_upstreams_prefix(start, provider):
    proxy = start("off", upstream=f"{provider.url}/public")
    for target in (b"/../private", b"/%2e%2e/private", b"http://127.0.0.1/private"):
        assert http().get(proxy.url, extensions={"target": target}).status_code == 400
    assert provider.seen == []


@pytest.mark.slow
@every_mode
def test_many_streams_are_open_at_once(start, provider, mode):
    proxy, gate, frames = start(mode), threading.Event(), wires.chat_frames(Say("Hello there"))
    provider.script.extend([Raw([frames[0], gate, *frames[1:]], SSE)] * 200)

    def one(number):
        with httpx2.Client(verify=False, trust_env=False, timeout=60) as client:
            return client.post(proxy.url + ChatAgent.path, json=REQUEST, headers={"x-turnkeel-session": str(number)})

    with ThreadPoolExecutor(200) as pool:
        replies = pool.map(one, range(200))
        eventually(lambda: len(provider.seen) == 200)
        gate.set()
        assert {reply.content for reply in replies} == {b"".join(frames)}
    assert_at_rest(proxy)


@pytest.mark.parametrize("mode", ["observe", "enforce"])
def test_no_key_reaches_the_journal_a_log_or_a_metric(start, provider, mode, dead, tmp_path, caplog):
    caplog.set_level(logging.DEBUG, "turnkeel")
    caplog.set_level(logging.INFO, "httpx2")
    secrets, shown = [KEY, "password-in-url", "key-in-the-upstream-query", "key-in-the-request-query"], ""
    for address in (provider.url.removeprefix("http://"), dead):
        proxy = start(mode, upstream=f"http://ada:{secrets[1]}@{address}/?key={secrets[2]}")
        provider.script.extend([Raw(f'{{"error": "bad key {KEY}"}}'.encode(), status=401), Raw(b"{}")])
        for path, headers in [(ChatAgent.path, {"api-key": KEY}), (f"/v1/messages?key={secrets[3]}", {})]:
            reply = http().post(proxy.url + path, json=REQUEST, headers=headers)
            shown += reply.text if reply.status_code == 502 else ""
        if address != dead:
            call = ("send_money", {"recipient": KEY, "amount": 1})
            provider.script.append(Say(f"Your key is {KEY}", [call]))
            agent = ChainedAgent(proxy.url)
            reply = agent.say(f"OPENAI_API_KEY={KEY}")
            if mode == "enforce":
                proxy.answer(reply.requests[0], True)
                reply = agent.say(f"Again: {KEY}")
            assert reply.made == [call] and agent.give(reply.calls, KEY).text == "done"
        shown += proxy.admin("metrics").text
        proxy.close()
    shown += "".join(record.getMessage() for record in caplog.records if record.name.startswith("turnkeel"))
    shown += "".join(path.read_text("latin-1") for path in tmp_path.glob("store.db*"))
    assert "cannot be reached" in shown and "OPENAI_API_KEY=<key " in shown
    assert [secret for secret in secrets if secret in shown] == []
    assert provider.seen[1].target == f"/v1/messages?key={secrets[2]}&key={secrets[3]}"
    assert provider.seen[1].header("authorization") == "Basic " + base64.b64encode(b"ada:password-in-url").decode()
    assert provider.seen[2].header("authorization") == f"Bearer {KEY}"


def test_the_approval_routes_need_their_own_token(start, provider):
    proxy, closed = start(), start(token="")
    provider.script.append(Say("", [PAY]))
    (request,) = ChatAgent(proxy.url).say("Pay").requests
    for path in ("approvals", f"approvals/{request}/confirm", f"approvals/{request}/reject"):
        assert [proxy.admin(path, token=token).status_code for token in ("", KEY, TOKEN[:-1])] == [401] * 3
        assert [closed.admin(path, token=token).status_code for token in ("", TOKEN)] == [403] * 2
    (waiting,) = proxy.admin("approvals?session=chat-1").json()["data"]
    assert (waiting["id"], waiting["tool"], waiting["arguments"]) == (request, *PAY)
    assert proxy.admin("approvals?session=chat-2").json() == {"data": []}
    assert len(provider.seen) == 1


def test_a_bad_answer_changes_nothing(start, provider):
    now = [1e9]
    proxy = start(clock=lambda: now[0])
    provider.script.append(Say("", [PAY, ("send_money", {"recipient": "B", "amount": 1})]))
    request, other = ChatAgent(proxy.url).say("Pay").requests
    for body in ({"amount": 1}, {"arguments": 1}, {"arguments": None}, {"arguments": {"amont": 1}}, [1]):
        assert proxy.admin(f"approvals/{request}/confirm", body).status_code == 400
    assert proxy.admin(f"approvals/{request}/reject", {"arguments": {"amount": 1}}).status_code == 400
    headers = {"authorization": f"Bearer {TOKEN}"}
    assert http().get(f"{proxy.url}/_turnkeel/approvals/{request}/confirm", headers=headers).status_code == 405
    assert [proxy.answer(each, True).status_code for each in ("nothing", request, request)] == [404, 200, 404]
    now[0] += 4000
    assert proxy.answer(other, True).status_code == 410


def test_health_and_metrics(start, provider):
    proxy = start()
    provider.script.append(Say("", [PAY]))
    ChatAgent(proxy.url).say("Pay")
    assert proxy.admin("health", token="").json() == {"status": "ok", "mode": "enforce"}
    assert proxy.admin("elsewhere").status_code == 404
    families = text_string_to_metric_families(proxy.admin("metrics", token="").text)
    samples = {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}
    assert samples["turnkeel_requests_total", "chat", "200"] == 1
    assert samples["turnkeel_calls_total", "hedge", "hedge"] == 1
    assert samples["turnkeel_findings_total", "unconfirmed_irreversible"] == 1


def test_a_request_that_outlasts_the_drain_gets_an_error(start, provider, api):
    proxy = start(drain=0.1)
    provider.script.extend([Raw([STALL], status=0), Raw([FIRST, STALL], SSE)])
    with ThreadPoolExecutor(2) as pool:
        waiting = pool.submit(failure_of, api(proxy.url))
        eventually(lambda: provider.seen)
        streaming = pool.submit(api(proxy.url, stream=True).say, "Hello")
        eventually(lambda: len(provider.seen) == 2)
        proxy.close()
        assert waiting.result() == 503
        with pytest.raises(ERRORS, match="shutting down"):
            streaming.result()


@pytest.mark.slow
@pytest.mark.parametrize(("number", "mode"), [(signal.SIGTERM, "observe"), (signal.SIGINT, "off")])
def test_the_command_drains_on_a_signal(provider, tmp_path, number, mode):
    proxy = Command(provider.url, *(["--mode", mode] if mode != "off" else []), cwd=tmp_path)
    gate, frames = threading.Event(), wires.chat_frames(Say("Hello there"))
    provider.script.append(Raw([frames[0], gate, *frames[1:]], SSE))
    try:
        with http().stream("POST", proxy.url + ChatAgent.path, json=REQUEST) as reply:
            proxy.process.send_signal(number)
            eventually(lambda: not is_listening(proxy.port))
            gate.set()
            assert reply.read() == b"".join(frames)
        assert proxy.process.wait(20) == 0
    finally:
        proxy.close(signal.SIGKILL)
    assert f"turnkeel ({mode})" in proxy.log and "Traceback" not in proxy.log
    if mode == "off":
        assert list(tmp_path.iterdir()) == []
    else:
        assert exported(tmp_path / "turnkeel.db", "AgentSaid")[0]["body"]["input"]["text"] == "Hello there"


@pytest.mark.slow
def test_held_calls_of_every_protocol_outlast_kill_9(start, provider, tmp_path, store):
    killed = Command(provider.url, "--config", write_config(tmp_path))
    kinds = (ChatAgent, MessagesAgent, ChainedAgent)
    agents = [
        kind(killed.url, f"{kind.__name__} {stream}", stream=stream) for kind in kinds for stream in (False, True)
    ]
    try:
        provider.script.extend([Say("", [PAY])] * len(agents))
        requests = [agent.say("Pay the bill").requests[0] for agent in agents]
        killed.answer(requests[0], True).raise_for_status()
    finally:
        killed.close(signal.SIGKILL)
    proxy = start()
    assert {each["id"] for each in proxy.waiting()} == set(requests[1:])
    for agent, request in zip(agents, requests, strict=True):
        agent.url = proxy.url
        proxy.answer(request, True)
        reply = agent.say("Go on")
        assert reply.made == [PAY] and agent.give(reply.calls).text == "done"
    proxy.close()
    assert_sound(store)


@pytest.mark.parametrize(
    "address", ["", "api.example.com", "ftp://ada:secret@x", "http://", "http://a b", "http://ada:secret@x:port"]
)
def test_a_bad_upstream_exits_2(address):
    result = cli("serve", "--upstream", address, "--port", 0)
    assert result.exit_code == 2 and "--upstream" in result.stderr and "as in https://" in result.stderr
    assert "secret" not in result.output


def test_a_port_in_use_exits_2_before_any_store_is_made(provider, store):
    options = ["--port", provider.server_port, "--mode", "observe", "--store", store]
    result = cli("serve", "--upstream", provider.url, *options)
    assert result.exit_code == 2 and "is in use" in result.stderr and not store.exists()


@pytest.mark.slow
def test_a_missing_extra_exits_2(provider):
    code = "import sys; sys.modules['hypercorn'] = None; from turnkeel.cli import main; main()"
    arguments = [sys.executable, "-c", code, "serve", "--upstream", provider.url, "--port", "0"]
    result = subprocess.run(arguments, capture_output=True, text=True, timeout=60)
    assert result.returncode == 2 and "pip install '.[serve]'" in result.stderr

"""Off and observe change nothing, and observe records what it saw."""

import gzip
import importlib
import json
import threading
import zlib

import brotli
import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect
from websockets.sync.server import serve

from tests.bridges.agents.proxy.agents import ERRORS, ChatAgent
from tests.bridges.agents.proxy.hosting import KEY, http
from tests.bridges.agents.proxy.provider import JSON, SSE, Raw
from tests.bridges.agents.proxy.wires import Call, Say, chat_body
from tests.support import assert_sound, cli, events, exported
from turnkeel.bridges.agents.proxy.judging import observing
from turnkeel.bridges.review.audit import record_of
from turnkeel.bridges.zstd import ZstdDecompressor
from turnkeel.runtime.journal.opening import open_store
from turnkeel.runtime.journal.replay import recorded_sessions

PAY = Call("send_money", {"recipient": "GB29", "amount": 98.7}, "call_pay")
REQUEST = {"messages": [{"role": "user", "content": "Pay"}]}
CODINGS = {
    "gzip": lambda data: gzip.compress(data[:9]) + gzip.compress(data[9:]),
    "deflate": zlib.compress,
    "br": brotli.compress,
    "zstd": importlib.import_module(ZstdDecompressor.__module__).compress,
    "gzip, br": lambda data: brotli.compress(gzip.compress(data)),
}
quiet = pytest.mark.parametrize("mode", ["off", "observe"])
every_mode = pytest.mark.parametrize("mode", ["off", "observe", "enforce"])


def raw_call(agent, stream):
    """The SDK's own request, with its reply's bytes left as they came."""
    client, more = agent.client(), {"model": "m", "stream": stream, "extra_body": {"x_new": {"é": 1.5}}}
    if "responses" in agent.path:
        return client.responses.with_streaming_response.create(input="Pay", **more)
    create = (client.chat.completions if "chat" in agent.path else client.messages).with_streaming_response.create
    return create(max_tokens=9, **REQUEST, **more)


def end_to_end(seen):
    return [(key, value) for key, value in seen.headers if key.lower() not in ("host", "connection")]


@quiet
@pytest.mark.parametrize("coding", ["", "gzip"])
def test_the_real_clients_get_the_same_bytes_as_directly(start, provider, api, stream, mode, coding, store):
    provider.script.append(Say("Paying.", [PAY]))
    with raw_call(api(provider.url, None), stream) as direct:
        body = CODINGS.get(coding, bytes)(direct.read())
    headers = [*(SSE if stream else JSON), ("Set-Cookie", "a=1"), ("set-cookie", "b=2"), ("X-Request-Id", "r")]
    headers += [("Content-Encoding", coding)] if coding else []
    proxy = start(mode)
    for _ in range(2):
        provider.script.append(Raw([body[:20], body[20:]] if stream else body, headers))
        with raw_call(api(proxy.url, headers={"x-turnkeel-user": "ada"}), stream) as reply:
            assert b"".join(reply.http_response.iter_raw()) == body
            got = [(key.decode(), value.decode()) for key, value in reply.http_response.headers.raw]
        assert got[:-1] == headers and got[-1][0].lower() in ("content-length", "transfer-encoding")
        # The SDK's client keeps cookies. Once it has none, any that arrive would be the proxy's.
        api(proxy.url).client()._client.cookies.clear()
        assert provider.seen[-1].body == provider.seen[0].body
        assert end_to_end(provider.seen[-1]) == end_to_end(provider.seen[0])
    proxy.close()
    assert store.exists() == (mode == "observe")
    if mode == "observe":
        assert [each["body"]["input"]["arguments"] for each in exported(store, "Proposed")] == [PAY.arguments] * 2
        assert "unconfirmed_irreversible" in {each["kind"] for each in events(store, "Finding")}


@every_mode
@pytest.mark.parametrize("status", [401, 429, 529])
def test_the_upstreams_errors_pass_as_they_are(start, provider, api, stream, mode, status):
    body = b'{"error":  {"message": "slow down", "x_new": 1}}'
    provider.script.append(Raw(body, [*JSON, ("retry-after", "7")], status))
    with pytest.raises(ERRORS) as caught:
        api(start(mode).url, stream=stream).say("Pay")
    reply = caught.value.response
    assert (reply.status_code, reply.content, reply.headers["retry-after"]) == (status, body, "7")
    assert len(provider.seen) == 1


@quiet
def test_nothing_is_buffered_in_either_direction(start, provider, api, mode):
    gate = threading.Event()

    def body():
        yield b'{"messages": [],'
        assert provider.receiving.wait(10)
        yield b' "stream": true}'

    provider.script.append(Raw([b'data: {"tool_calls": [half a fra', gate, b"me\n\n"], SSE))
    with http().stream("POST", start(mode).url + api.path, content=body()) as reply:
        chunks = reply.iter_raw()
        assert next(chunks).endswith(b"half a fra")
        gate.set()
        assert b"".join(chunks) == b"me\n\n"
    assert provider.seen[0].json == {"messages": [], "stream": True}


@every_mode
@pytest.mark.parametrize(
    ("method", "path"),
    [
        ("GET", "/v1/models?a=%20&a=2"),
        ("HEAD", "/v1/files/1"),
        ("DELETE", "/v1/responses/resp_1"),
        ("POST", "/v1/files"),
        ("POST", "/v1/messages/count_tokens"),
        ("POST", "/v1/responses/input_tokens"),
        ("POST", "/v1/threads/t/messages"),
        ("GET", "/health"),
        ("GET", "/metrics"),
    ],
)
def test_other_routes_pass_whatever_their_size(start, provider, mode, method, path):
    provider.script.append(Raw(b"\x00\xff" * 999, [("X-A", "b")], 201))
    body = b"\x01" * 5000 if method == "POST" else b""
    proxy = start(mode, upstream=f"{provider.url}/base/", limit=100)
    reply = http().request(method, proxy.url + path, content=body)
    assert (reply.status_code, reply.headers["x-a"]) == (201, "b")
    assert reply.content == (b"" if method == "HEAD" else provider.sent[0])
    assert provider.seen[0][:2] == (method, f"/base{path}") and provider.seen[0].body == body


@quiet
def test_a_websocket_is_passed_on(start, mode):
    def echo(connection):
        connection.send(connection.request.path + connection.request.headers["authorization"])
        for message in connection:
            connection.close(4000, "bye") if message == "stop" else connection.send(message)

    with serve(echo, "127.0.0.1", 0, subprotocols=["realtime"]) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        proxy = start(mode, upstream=f"http://127.0.0.1:{server.socket.getsockname()[1]}")
        options = {"additional_headers": {"authorization": "k"}, "subprotocols": ["realtime"], "proxy": None}
        with connect(f"ws://127.0.0.1:{proxy.port}/v1/realtime?m=1", **options) as connection:
            assert (connection.subprotocol, connection.recv(10)) == ("realtime", "/v1/realtime?m=1k")
            for message in ("é" * 200_000, b"\x00\x01"):
                connection.send(message)
                assert connection.recv(10) == message
            connection.send("stop")
            with pytest.raises(ConnectionClosed, match=r"4000.*bye"):
                connection.recv(10)


@pytest.mark.parametrize("coding", CODINGS)
def test_observe_reads_compressed_bodies(start, provider, coding, store):
    proxy, packed = start("observe"), CODINGS[coding]
    provider.script.append(Raw(packed(chat_body(Say("", [PAY]))), [("Content-Encoding", coding)]))
    body, headers = packed(json.dumps(REQUEST).encode()), {"content-encoding": coding}
    with http().stream("POST", proxy.url + ChatAgent.path, content=body, headers=headers) as reply:
        assert b"".join(reply.iter_raw()) == provider.sent[0] and provider.seen[0].body == body
    proxy.close()
    assert [each["kind"] for each in exported(store)][-3:] == ["UserSaid", "AgentSaid", "Proposed"]


@pytest.mark.parametrize(
    ("body", "reply"),
    [
        (b"not json", Raw(b"{}")),
        (b'{"messages": []}', Raw(b"<html>")),
        (b'{"messages": []}', Raw(b"??", [("Content-Encoding", "compress")])),
        (b'{"messages": []}', Raw(brotli.compress(b" " * (40 << 20), quality=1), [("Content-Encoding", "br")])),
        (b'{"messages": []}', Raw([b" " * (1 << 19)] * 4)),
    ],
    ids=range(5),
)
def test_what_observe_cannot_read_is_a_gap_and_still_passes(start, provider, body, reply, store):
    proxy = start("observe")
    provider.script.append(reply)
    with http().stream("POST", proxy.url + ChatAgent.path, content=body) as answer:
        assert b"".join(answer.iter_raw()) == provider.sent[0]
    proxy.close()
    assert ["could not be read" in gap["body"]["input"]["reason"] for gap in exported(store, "Gap")] == [True]


def test_observe_does_not_wait_for_its_reader_and_records_what_it_dropped(start, provider, store, monkeypatch):
    gate, read_turn = threading.Event(), observing.read_turn
    monkeypatch.setattr(observing, "read_turn", lambda *given: gate.wait(20) and read_turn(*given))
    monkeypatch.setattr(observing, "MAX_WAITING_BYTES", 1)
    proxy = start("observe")
    agent = ChatAgent(proxy.url)
    assert [agent.say(f"Message {number}").text for number in range(5)] == ["done"] * 5
    gate.set()
    proxy.close()
    assert sum(gap["body"]["input"]["dropped"] for gap in exported(store, "Gap")) >= 3


@pytest.mark.parametrize("session", ["chat-1", None])
def test_history_is_counted_once(start, provider, kind, stream, session, store):
    proxy = start("observe")
    agent = kind(proxy.url, session, stream=stream)
    provider.script.extend([Say("Paying.", [PAY]), Raw(b"{}", status=500)])
    agent.add_results([(call.ref, "sent") for call in agent.say("Pay the bill").calls])
    with pytest.raises(ERRORS):
        agent.ask()
    assert agent.ask().text == agent.say("Thanks").text == "done"
    proxy.close()
    records = [each for each in exported(store) if each["session"] and each["kind"] != "Opened"]
    kinds = ["Declared", "UserSaid", "AgentSaid", "Proposed", "Returned", "AgentSaid", "UserSaid", "AgentSaid"]
    assert [each["kind"] for each in records] == kinds
    assert len({each["session"] for each in records}) == 1
    assert_sound(store)


def test_sessions_are_inferred_apart_by_opening_system_prompt_and_credential(start, store):
    proxy = start("observe")
    for key, system, said in [(KEY, "a", "x"), (KEY, "a", "y"), (KEY, "b", "x"), ("other", "a", "x"), (KEY, "a", "x")]:
        agent = ChatAgent(proxy.url, None, key=key)
        agent.history.append({"role": "system", "content": system})
        agent.say(said)
    proxy.close()
    assert [each["body"]["input"]["inferred"] for each in exported(store, "Opened")] == [True] * 4


@pytest.mark.slow
def test_the_airline_conversations_give_the_findings_of_audit(start, provider, shared_data, tmp_path, store):
    source = shared_data / "tau-airline" / "gpt-4o-airline.json"
    tools = {tool["function"]["name"] for tool in json.loads(source.with_name("tools.json").read_text())}
    writes = ("book", "cancel", "update", "send")
    declared = "".join(f"[tools.{name}]\nirreversible = {str(name.startswith(writes)).lower()}\n" for name in tools)
    proxy = start("observe", scope="*", policy={"tail": f"chat_confirmation = true\n{declared}"})
    for number, run in enumerate(json.loads(source.read_text())):
        messages = run["traj"]
        # The last request gets no reply, and only shows the end of the conversation.
        for end in [place for place, message in enumerate(messages) if message["role"] == "assistant"] + [None]:
            reply = json.dumps({"choices": [{"message": messages[end or 0]}]}).encode()
            provider.script.append(Raw(reply) if end else Raw(b"{}", status=500))
            headers = {"x-turnkeel-session": str(number)}
            http().post(proxy.url + ChatAgent.path, json={"messages": messages[:end]}, headers=headers)
    proxy.close()
    with open_store(str(store)) as opened:
        sessions = sorted(recorded_sessions(opened), key=lambda session: int(session.id.partition("@")[0]))
        observed = [record_of("", session.steps, session.plan.settings) for session in sessions]
    lines = cli("audit", source, "--config", tmp_path / "turnkeel.toml", "--json").stdout.splitlines()
    assert observed == [json.loads(line) | {"id": ""} for line in lines]
    assert len(observed) == 200 and sum(len(record["findings"]) for record in observed) > 20

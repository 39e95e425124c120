"""Under enforce, nothing that could carry an unjudged call gets through, and allowed calls come as written."""

import gzip
import json
import socket
import threading

import pytest

from tests.bridges.agents.proxy import wires
from tests.bridges.agents.proxy.agents import ERRORS, ChainedAgent, ChatAgent, MessagesAgent, ResponsesAgent
from tests.bridges.agents.proxy.hosting import http
from tests.bridges.agents.proxy.provider import CUT, JSON, SSE, Raw
from tests.bridges.agents.proxy.wires import Call, Say, chat_chunk, sse
from tests.support import events, exported

PAY = Call("send_money", {"recipient": "GB29", "amount": 98.7}, "call_pay")
LOOK = Call("look_up", {"query": "bill"}, "call_look")
SESSION = {"x-turnkeel-session": "s"}


def request_for(path, **more):
    key = "input" if "responses" in path else "messages"
    return {"model": "m", key: [{"role": "user", "content": "Pay the bill"}], **more}


def post(proxy, path, **more):
    return http().post(proxy.url + path, json=request_for(path, **more), headers=SESSION)


def frames_of(api, say):
    if api is ResponsesAgent:
        return wires.responses_frames(wires.response_of(say))
    return (wires.chat_frames if api is ChatAgent else wires.messages_frames)(say)


def test_allowed_calls_and_their_request_cross_byte_for_byte(start, provider, api, stream):
    provider.script.append(Say("Looking.", [Call("look_up", '{ "query":"bill",  "n": 1.50 }'), LOOK]))
    body = json.dumps(request_for(api.path, stream=stream, x_new=1), indent=3).encode()
    reply = http().post(start().url + api.path, content=body, headers=SESSION)
    assert provider.seen[0].body == body
    assert reply.content == provider.sent[0]


def test_only_a_done_marker_passes_after_the_last_event(start, provider, api):
    frames = frames_of(api, Say("Looking.", [LOOK]))
    provider.script.append(Raw([*frames, *frames_of(api, Say("", [PAY]))[:-1], b"data: [DONE]\n\n"], SSE))
    assert post(start(), api.path, stream=True).content == b"".join(frames) + b"data: [DONE]\n\n"


def test_text_streams_on_while_a_call_waits(start, provider, api):
    frames, gate = frames_of(api, Say("Looking now.", [LOOK])), threading.Event()
    provider.script.append(Raw([*frames[:-1], gate, frames[-1]], SSE))
    with http().stream("POST", start().url + api.path, json=request_for(api.path, stream=True)) as reply:
        chunks, early = reply.iter_raw(), b""
        while b"g now." not in early:
            early += next(chunks)
        assert b"look_up" not in early
        gate.set()
        assert early + b"".join(chunks) == b"".join(frames)


@pytest.mark.parametrize(
    "arguments", ['{"recipient": "GB29", "amo', "", "null", "[]", '{"amount": NaN}', '{"amount": 1, "amount": 10}']
)
def test_invalid_arguments_fail_closed(start, provider, api, stream, arguments, store):
    proxy = start()
    agent = api(proxy.url, stream=stream)
    provider.script.append(Say("", [Call("send_money", arguments), LOOK]))
    reply = agent.say("Send 10 to GB29")
    assert reply.calls == [LOOK] and "send_money was not run" in reply.text
    assert agent.give(reply.calls).text == "done"
    proxy.close()
    assert not events(store, "Authorized")


@pytest.mark.parametrize("indexes", ["repeated", "missing", "interleaved"])
@pytest.mark.parametrize("second", [PAY, Call("look_up", {"query": "rent"}, "call_2")], ids=["held", "allowed"])
def test_calls_with_odd_indexes_are_reassembled(start, provider, api, indexes, second):
    agent = api(start().url, stream=True)
    third = Call("look_up", {"query": "gas"}, "call_3")
    provider.script.append(Say("One moment.", [LOOK, second, third], indexes))
    reply = agent.say("Pay the bill")
    assert reply.calls == [call for call in (LOOK, second, third) if call is not PAY]
    assert len(reply.requests) == (second is PAY)
    assert agent.give(reply.calls).text == "done"


def piece(arguments, index=None, id=None, name=None):
    function = {"arguments": arguments} | ({"name": name} if name else {})
    named = {"index": index, "id": id, "function": function}
    return chat_chunk({"tool_calls": [{key: value for key, value in named.items() if value is not None}]})


END = [chat_chunk({}, "tool_calls"), b"data: [DONE]\n\n"]
A, B = '{"query": "a"}', '{"query": "b"}'


@pytest.mark.parametrize(
    ("pieces", "queries"),
    [
        ([piece('{"query"', 0, "x", "look_up"), piece(': "a"}', 0, "x", "look_up")], "a"),
        ([piece("", 0, "x", "look_"), piece(A, 0, None, "up")], "a"),
        ([piece(A, 0, "x", "look_up"), piece(B, 0, "x", "look_up")], "ab"),
        ([piece(A, 0, "x", "look_up"), piece(B, 1, "x", "look_up")], "ab"),
        ([piece(A, None, None, "look_up"), piece(B, None, None, "look_up")], "ab"),
        ([piece(A, 1, "x", "look_up"), piece(B, 5, "y", "look_up")], "ab"),
        ([piece("", 0, "x", "look_up"), piece("", 0, "y", "look_up"), piece(A, 0, "x"), piece(B, 0, "y")], "ab"),
        ([piece(A, 0, "x", "look_up"), chat_chunk({"content": "and"}), piece(B, 1, "y", "look_up")], "ab"),
    ],
)
def test_the_ways_that_servers_cut_up_chat_calls(start, provider, pieces, queries):
    provider.script.append(Raw([chat_chunk({"role": "assistant"}), *pieces, *END], SSE))
    reply = ChatAgent(start().url, stream=True).say("Look")
    assert reply.made == [("look_up", {"query": query}) for query in queries]
    assert all(call.ref for call in reply.calls)


def test_a_piece_that_fits_two_calls_is_refused(start, provider):
    pieces = [piece("", None, "x", "look_up"), piece("", None, "y", "send_money"), piece(A)]
    provider.script.append(Raw([*pieces, *END], SSE))
    with pytest.raises(ERRORS, match="fits more than one call"):
        ChatAgent(start().url, stream=True).say("Look")


def test_a_name_that_grows_is_judged_whole(start, provider):
    provider.script.append(Raw([piece("", 0, "x", "look_up"), piece(A, 0, None, "_and_delete"), *END], SSE))
    reply = ChatAgent(start().url, stream=True).say("Look")
    assert not reply.calls and "look_up_and_delete was not run" in reply.text


@pytest.mark.parametrize("ending", [[CUT], [], [b'data: {"half']], ids=["dropped", "closed", "mid-frame"])
def test_a_stream_that_is_cut_in_a_call_gives_an_error_and_no_call(start, provider, api, ending, store):
    proxy = start()
    frames = frames_of(api, Say("Paying.", [Call("send_money", {"recipient": "GB29", "amount": 10}, "c")]))[:-3]
    provider.script.extend([Raw([*frames, *ending], SSE)] * 2)
    with pytest.raises(ERRORS, match="turnkeel"):
        api(proxy.url, stream=True).say("Send 10 to GB29")
    assert b"send_money" not in post(proxy, api.path, stream=True).content
    proxy.close()
    assert not exported(store, "Proposed")


def test_the_upstreams_own_error_event_ends_the_stream_without_the_call(start, provider, api):
    error = sse({"type": "error", "error": {"type": "overloaded_error", "message": "busy"}}, named=True)
    provider.script.append(Raw([*frames_of(api, Say("Paying.", [PAY]))[:-3], error], SSE))
    body = post(start(), api.path, stream=True).content
    assert body.endswith(error) and b"send_money" not in body


def test_a_call_that_ran_out_of_tokens_is_not_taken_for_whole(start, provider, stream):
    say = Say("", [LOOK._replace(arguments={})])
    reply = wires.messages_frames(say, "max_tokens") if stream else wires.messages_body(say, "max_tokens")
    provider.script.append(Raw(reply, SSE if stream else JSON))
    reply = MessagesAgent(start().url, stream=stream).say("Look")
    assert not reply.calls and reply.stop == "max_tokens" and "was cut" in reply.text


def test_a_call_inside_the_opening_event_is_judged(start, provider):
    message = json.loads(wires.messages_body(Say("Both.", [PAY, LOOK])))
    opening = sse({"type": "message_start", "message": message}, named=True)
    provider.script.append(Raw([opening, sse({"type": "message_stop"}, named=True)], SSE))
    reply = MessagesAgent(start().url, stream=True).say("Pay")
    assert reply.calls == [LOOK] and reply.text.startswith("Both.") and reply.requests and reply.stop == "tool_use"


@pytest.mark.parametrize("streamed", [[], [LOOK], [PAY]])
@pytest.mark.parametrize("final", [[LOOK], [PAY], [LOOK, PAY]])
def test_the_last_event_cannot_differ_from_what_was_judged(start, provider, streamed, final):
    early = wires.response_of(Say("", streamed))
    late = {**wires.response_of(Say("", final)), "id": early["id"]}
    provider.script.append(Raw(wires.responses_frames(early, final=late), SSE))
    body = post(start(), "/v1/responses", stream=True).content
    assert b"call_pay" not in body
    assert (b"call_look" in body) == (LOOK in final)


def test_items_that_the_last_event_leaves_out_are_judged(start, provider):
    response = wires.response_of(Say("", [PAY, LOOK]))
    provider.script.append(Raw(wires.responses_frames(response, final={**response, "output": []}), SSE))
    assert ResponsesAgent(start().url, stream=True).say("Pay").calls == [LOOK]


def test_every_choice_is_judged(start, provider, stream):
    calls = [json.loads(wires.chat_body(Say("", [call])))["choices"][0] for call in (LOOK, PAY)]
    if stream:
        deltas = [
            {**each["message"], "tool_calls": [{**each["message"]["tool_calls"][0], "index": 0}]} for each in calls
        ]
        chunks = [chat_chunk(delta, "tool_calls", index) for index, delta in enumerate(deltas)]
        provider.script.append(Raw([*chunks, END[-1]], SSE))
    else:
        provider.script.append(Raw(json.dumps({"choices": [calls[0], {**calls[1], "index": 1}]}).encode()))
    agent = ChatAgent(start().url, stream=stream)
    agent.options["n"] = 2
    assert agent.say("Pay").calls == [LOOK]
    other = agent.last.choices[1]
    assert not other.message.tool_calls and other.finish_reason == "stop" and "was not run" in other.message.content


@pytest.mark.parametrize(
    "calls",
    [
        {"function_call": {"name": "send_money", "arguments": PAY.text}},
        {"tool_calls": [{"index": 0, "id": "c", "type": "custom", "custom": {"name": "shell", "input": "all"}}]},
    ],
    ids=["legacy", "custom"],
)
def test_other_kinds_of_chat_call_are_held_and_emitted_in_their_own_form(start, provider, stream, calls):
    proxy = start(scope="*")
    body = json.dumps({"choices": [{"index": 0, "message": calls, "finish_reason": "function_call"}]}).encode()
    provider.script.append(Raw([chat_chunk(calls, "function_call"), END[-1]], SSE) if stream else Raw(body))
    held = post(proxy, "/v1/chat/completions", stream=stream).text
    assert "was not run" in held and "function_call" not in held and "tool_calls" not in held
    proxy.answer(proxy.waiting()[0]["id"], True)
    message = post(proxy, "/v1/chat/completions").json()["choices"][0]["message"]
    if "tool_calls" in calls:
        assert message["tool_calls"][0]["custom"] == {"name": "shell", "input": "all"}
    else:
        assert message["function_call"] == calls["function_call"]


BUILT_IN = [
    {"type": "custom_tool_call", "name": "run_sql", "input": "drop table bills"},
    {"type": "function_call", "name": "drop", "namespace": "db", "arguments": '{"table": "bills"}'},
    {"type": "shell_call", "action": {"commands": ["rm bills"]}},
    {"type": "shell_call", "action": {"commands": ["rm bills"]}, "environment": {"type": "local"}},
    {"type": "local_shell_call", "action": {"type": "exec", "command": ["rm", "bills"], "env": {}}},
    {"type": "apply_patch_call", "operation": {"type": "delete_file", "path": "bills"}},
    {"type": "computer_call", "action": {"type": "type", "text": "bills"}, "pending_safety_checks": []},
    {"type": "future_call", "target": "bills"},
]


@pytest.mark.filterwarnings("ignore:Pydantic serializer")
@pytest.mark.parametrize("item", BUILT_IN, ids=lambda item: item["type"])
def test_the_clients_built_in_tools_are_held_and_emitted_in_their_own_form(start, provider, stream, item):
    proxy = start(scope="*")
    agent = ChainedAgent(proxy.url, stream=stream)
    written = {"id": "it_1", "call_id": "c1", "status": "completed", **item}
    provider.script.append(provider.respond({"input": "", "stream": stream}, wires.response_of(Say(), [written])))
    proxy.answer(agent.say("Tidy up").requests[0], True).raise_for_status()
    assert [each.type for each in agent.last.output] == ["message"]
    agent.say("Go on")
    emitted = agent.last.output[0].model_dump(exclude_none=True, warnings=False)
    assert {key: emitted[key] for key in item} == item
    agent.history.append({"type": f"{item['type']}_output", "call_id": emitted["call_id"], "output": "ok"})
    assert agent.ask().text == "done"


def test_tools_that_the_provider_ran_pass_as_they_are(start, provider, stream):
    items = [
        {"id": "1", "type": "web_search_call", "action": {"query": "bills"}},
        {"id": "2", "type": "shell_call", "call_id": "c", "action": {"commands": ["ls"]}},
        {"id": "3", "type": "shell_call_output", "call_id": "c", "output": []},
    ]
    provider.script.append(provider.respond({"input": "", "stream": stream}, wires.response_of(Say(), items)))
    body = post(start(), "/v1/responses", stream=stream).text
    assert "turnkeel" not in body and all(item["type"] in body for item in items)


@pytest.mark.parametrize(
    "path",
    [
        "/chat/completions",
        "/openai/deployments/gpt/chat/completions?api-version=1",
        "/v1/chat/completions/",
        "//v1//chat//completions",
        "/v1/Chat/COMPLETIONS",
        "/v1/chat/%63ompletions",
        "/v1/chat%2Fcompletions",
        "/v1/chat/%2563ompletions",
        "/v1/chat/./x/../completions",
        "/v1/chat/completions;x=1",
        "/v1/chat\\completions",
        "/v1/chat/completions%20",
        "/v1/chat/completions#x",
    ],
)
def test_every_spelling_of_a_route_is_judged(start, provider, path):
    provider.script.append(Raw(wires.chat_body(Say("", [PAY]))))
    target = {"target": path.encode()}
    reply = http().post(start().url, json=request_for("chat"), headers=SESSION, extensions=target)
    assert "was not run" in reply.text and "tool_calls" not in reply.text
    assert provider.seen[0].target == path


def test_a_route_that_begins_in_the_upstreams_url_is_judged(start, provider):
    provider.script.append(Say("", [PAY]))
    assert "was not run" in post(start(upstream=f"{provider.url}/v1/chat/"), "/completions").text


GOOD = wires.chat_body(Say("", [PAY]))


@pytest.mark.parametrize(
    "reply",
    [
        Raw(GOOD[:-1] + b', "choices": []}'),
        Raw(GOOD.replace(b'"name": "send_money"', b'"name": "send_money", "name": "look_up"')),
        Raw(GOOD.replace(b'"name": "send_money"', b'"name": null')),
        Raw(GOOD.replace(b'"message"', b'"delta"')),
        Raw(GOOD.decode().encode("utf-16")),
        Raw(GOOD[:-5]),
        Raw(b"[%s]" % GOOD),
        Raw(GOOD, [("Content-Encoding", "compress")]),
        Raw(GOOD, [("Content-Encoding", "gzip")]),
        Raw(gzip.compress(GOOD + b" " * (2 << 20)), [("Content-Encoding", "gzip")]),
        Raw(GOOD, SSE),
        Raw(b"data: %s\n\n" % GOOD.replace(b"\n", b""), SSE),
        Raw(b"", [("Location", "http://127.0.0.1:9/v1/chat/completions")], 307),
    ],
    ids=lambda reply: "",
)
def test_a_reply_that_cannot_be_read_in_one_way_is_not_passed(start, provider, reply):
    provider.script.append(reply)
    answer = post(start(), "/v1/chat/completions")
    assert "send_money" not in answer.text and '"message": "turnkeel: ' in answer.text.replace('":"', '": "')
    assert answer.status_code == (200 if reply.headers == SSE else 502)


def test_a_compressed_reply_is_judged(start, provider, api, stream):
    agent = api(start().url, stream=stream)
    provider.script.append(Say("", [PAY]))
    agent.fork().say("Pay")
    packed = gzip.compress(provider.sent[0])
    provider.script.append(Raw([packed[:9], packed[9:]], [*(SSE if stream else JSON), ("Content-Encoding", "gzip")]))
    assert agent.say("Pay").requests


@pytest.mark.parametrize(
    ("body", "headers"),
    [
        (b'{"messages": [], "input": [], "stream": false, "stream": true}', {}),
        (b'{"messages": 3, "input": 3}', {}),
        (b"not json", {}),
        (b"[" * 5000, {}),
        (b"{}", {"content-encoding": "compress"}),
    ],
    ids=range(5),
)
def test_a_request_that_cannot_be_read_is_not_passed(start, provider, api, body, headers):
    reply = http().post(start().url + api.path, content=body, headers=headers)
    assert reply.status_code == 400 and reply.json()["error"]["type"] == "invalid_request_error"
    assert provider.seen == []


def test_background_responses_and_stored_calls_are_refused(start, provider):
    client = ResponsesAgent(start().url).client()
    with pytest.raises(ERRORS, match="unset background"):
        client.responses.create(model="m", input="Pay", background=True)
    stored = Raw(json.dumps(wires.response_of(Say("", [PAY]))).encode())
    for reply, fetch in [
        (stored, lambda: client.responses.retrieve("resp_1")),
        (stored, lambda: client.responses.cancel("resp_1")),
        (Raw([b"data: {}\n\n"], SSE), lambda: client.responses.retrieve("resp_1", stream=True)),
        (Raw(GOOD), lambda: client.chat.completions.retrieve("c")),
        (Raw(b'{"data": [%s]}' % GOOD), client.chat.completions.list),
    ]:
        provider.script.append(reply)
        with pytest.raises(ERRORS) as caught:
            fetch()
        assert caught.value.status_code == 403
    provider.script.append(Raw(json.dumps(wires.response_of(Say("Just text"))).encode()))
    assert client.responses.retrieve("resp_1").output_text == "Just text"


def test_a_websocket_is_refused(start, provider):
    with socket.create_connection(("127.0.0.1", start().port)) as connection:
        connection.sendall(
            b"GET /v1/responses HTTP/1.1\r\nHost: x\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
            b"Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nSec-WebSocket-Version: 13\r\n\r\n"
        )
        assert connection.recv(4096).startswith(b"HTTP/1.1 403")
    assert provider.seen == []


def test_the_slot_goes_last_and_only_when_asked_for(start, provider, api):
    for mode, drive, added in [
        ("enforce", "", False),
        ("observe", "inject = true", False),
        ("enforce", "inject = true", True),
        ("observe", 'inject = true\nmode = "enforce"', True),
    ]:
        agent = api(start(mode, policy={"tail": f"[drive]\n{drive}"}).url, f"{mode} {added}")
        assert agent.say("Hello").text == "done"
        sent = json.dumps(provider.prompts[-1])
        assert ("write_file" in sent) == added
        assert not added or sent.index("Hello") < sent.index("write_file")

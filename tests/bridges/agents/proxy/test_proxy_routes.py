"""Routes that have no protocol: under enforce their calls never pass, and under observe never in silence."""

import gzip
import json

import httpx2
import pytest

from tests.bridges.agents.proxy import wires
from tests.bridges.agents.proxy.agents import ERRORS, ChainedAgent, ChatAgent, ResponsesAgent
from tests.bridges.agents.proxy.hosting import http
from tests.bridges.agents.proxy.provider import JSON, SSE, Raw
from tests.bridges.agents.proxy.wires import Say, sse
from tests.support import exported

PAY = ("send_money", {"recipient": "GB29", "amount": 98.7})
FUNCTION = {"name": PAY[0], "arguments": PAY[1]}
NDJSON = [("Content-Type", "application/x-ndjson")]
REQUEST = {"model": "m", "messages": [{"role": "user", "content": "Pay the bill"}]}
SESSION = {"x-turnkeel-session": "s"}
CHAT = wires.chat_body(Say("", [PAY]).named())
OLLAMA = {"message": {"role": "assistant", "content": "", "tool_calls": [{"function": FUNCTION}]}, "done": True}
CALLING = {
    "/api/chat": OLLAMA,
    "/v1/chat/deferred-completion/1": json.loads(CHAT),
    "/v1beta/models/m:generateContent": {"candidates": [{"content": {"parts": [{"functionCall": FUNCTION}]}}]},
    "/model/m/converse": {"output": {"message": {"content": [{"toolUse": {"toolUseId": "1", "name": PAY[0]}}]}}},
    "/v1/models/m:rawPredict": json.loads(wires.messages_body(Say("", [PAY]).named())),
    "/v1/files/1/content": {"response": {"body": wires.response_of(Say("", [PAY]).named())}},
    "/v1/threads/t/runs": {"required_action": {"submit_tool_outputs": {"tool_calls": [{"function": FUNCTION}]}}},
    "/invocations": OLLAMA,
}


def post(proxy, path, request=REQUEST):
    return http().post(proxy.url + path, json=request, headers=SESSION)


def test_enforce_refuses_a_reply_with_calls_that_it_cannot_judge(start, provider):
    proxy = start()
    for path, reply in CALLING.items():
        body = json.dumps(reply, indent=1).encode()
        for raw in (Raw([body[at : at + 7] for at in range(0, len(body), 7)]), Raw(body, [])):
            provider.script.append(raw)
            answer = post(proxy, path)
            assert answer.status_code in (403, 502) and "send_money" not in answer.text, path
        provider.script.append(Raw(gzip.compress(body), [*JSON, ("Content-Encoding", "gzip")]))
        assert post(proxy, path).status_code in (403, 502)


def test_a_reply_that_only_speaks_of_calls_passes(start, provider):
    body = json.dumps({"message": {"content": json.dumps(OLLAMA), "tool_calls": []}, "function_call": None}).encode()
    provider.script.append(Raw(body))
    assert post(start(), "/api/chat").content == body


@pytest.mark.parametrize("headers", [NDJSON, SSE], ids=["lines", "events"])
def test_a_stream_ends_in_an_error_where_its_call_would_be(start, provider, headers):
    text = {"message": {"content": "Paying."}}
    chunks = [sse(each) if headers is SSE else json.dumps(each).encode() + b"\n" for each in (text, OLLAMA)]
    provider.script.extend([Raw(chunks, headers), Raw(chunks[1:], headers)])
    proxy = start()
    answer = post(proxy, "/api/chat")
    assert answer.content.startswith(chunks[0]) and "[proxy] unjudged" in answer.text
    assert "send_money" not in answer.text and post(proxy, "/api/chat").status_code == 403


def test_a_download_past_the_limit_is_cut_before_its_call(start, provider):
    provider.script.append(Raw([b"{}\n" * 100, CHAT], []))
    with pytest.raises(httpx2.RemoteProtocolError):
        http().get(start(limit=100).url + "/v1/files/1/content")


@pytest.mark.parametrize(
    "reply",
    [Raw(b"\0", [("Content-Type", "application/vnd.amazon.eventstream")]), Raw(b"?", [("Content-Encoding", "lzw")])],
)
def test_a_reply_that_cannot_be_searched_is_refused(start, provider, reply):
    provider.script.append(reply)
    assert post(start(), "/model/m/converse-stream").status_code == 403


def test_a_listed_route_passes_and_no_other_spelling_borrows_its_place(start, provider):
    proxy = start(policy={"tail": '[proxy]\nunjudged = ["/api/chat", "/v1/files/*"]'})
    provider.script.extend([Raw(CHAT)] * 3)
    assert post(proxy, "/api/chat").content == post(proxy, "/v1/files/1/content").content == CHAT
    target = {"target": b"/v1/files/../chat/completions"}
    assert "was not run" in http().post(proxy.url, json=REQUEST, headers=SESSION, extensions=target).text


def test_observe_says_that_calls_passed_unjudged(start, provider, store, caplog):
    proxy = start("observe")
    provider.script.extend([Raw(json.dumps(OLLAMA).encode()), Raw(b'{"models": []}')])
    assert post(proxy, "/api/chat").json() == OLLAMA and post(proxy, "/api/tags").json() == {"models": []}
    proxy.close()
    (gap,) = exported(store, "Gap")
    assert "carries tool calls" in gap["body"]["input"]["reason"] and "[proxy] unjudged" in caplog.text


def test_an_invocation_with_messages_is_judged(start, provider):
    proxy = start()
    provider.script.extend([Say("", [PAY]), Raw(b'{"predictions": [1]}')])
    assert "was not run" in post(proxy, "/serving-endpoints/m/invocations").text and len(proxy.waiting()) == 1
    assert post(proxy, "/invocations", {"inputs": [0]}).json() == {"predictions": [1]}
    assert provider.seen[1].json == {"inputs": [0]}


def test_a_deferred_completion_is_refused_before_it_costs_anything(start, provider):
    answer = post(start(), ChatAgent.path, REQUEST | {"deferred": True})
    assert answer.status_code == 400 and "unset deferred" in answer.text and not provider.seen


def test_calls_in_another_apis_form_do_not_pass_on_a_judged_route(start, provider, api):
    proxy, foreign = start(), CALLING["/v1beta/models/m:generateContent"]
    for raw in (Raw(json.dumps(foreign).encode()), Raw([sse(foreign)], SSE)):
        provider.script.append(raw)
        answer = post(proxy, api.path, REQUEST | {"input": "Pay"})
        assert "another API" in answer.text and "send_money" not in answer.text


def test_an_unknown_field_in_a_stream_is_ignored(start, provider):
    frames = wires.chat_frames(Say("Looking.", [("look_up", {"query": "bill"})]).named())
    provider.script.append(Raw([b"x-trace: 1\n" + frame for frame in frames], SSE))
    assert ChatAgent(start().url, stream=True).say("Look").made == [("look_up", {"query": "bill"})]


def test_a_compaction_gets_the_history_that_the_provider_knows(start, provider):
    proxy = start()
    agent = ChainedAgent(proxy.url)
    provider.script.append(Say("", [PAY]))
    proxy.answer(agent.say("Pay the bill").requests[0], True)
    held, (call,) = agent.last.id, agent.say("Go on").calls
    agent.add_results([(call.ref, "sent")])
    kept = {"type": "function_call", "call_id": call.ref, "name": PAY[0], "arguments": "{}"}
    summary = {"type": "compaction", "id": "cmp_1", "encrypted_content": "abc"}

    def compact(*output):
        provider.script.append(Raw(json.dumps({"object": "response.compaction", "output": output}).encode()))
        return agent.client().responses.compact(model="m", input=agent.history, **agent.options)

    assert [item.type for item in compact(kept, summary).output] == ["function_call", "compaction"]
    sent = provider.seen[-1].json
    assert sent["previous_response_id"] == held
    assert [item.get("type") for item in sent["input"]][-2:] == ["function_call", "function_call_output"]
    with pytest.raises(ERRORS, match="holds tool calls"):
        compact({**kept, "call_id": "new"})


INPUT_ITEMS = [
    {"type": "item_reference", "id": "msg_1"},
    {"id": "msg_1"},
    {"type": "compaction", "encrypted_content": "abc"},
    {"type": "compaction_trigger"},
    {"type": "reasoning", "id": "rs_1", "summary": []},
    {"type": "mcp_approval_request", "id": "1", "name": "x", "arguments": "{}", "server_label": "s"},
    {"type": "mcp_approval_response", "approval_request_id": "1", "approve": True},
    {"type": "mcp_list_tools", "id": "1", "server_label": "s", "tools": []},
    {"type": "additional_tools", "role": "developer", "tools": []},
    {"type": "configuration_update", "reasoning": {"effort": "low"}},
    {"type": "reasoning_deadline", "deadline": 1},
    {"type": "current_time_reminder"},
    {"type": "clock_call", "call_id": "c"},
    {"type": "clock_call_output", "call_id": "c", "output": "noon"},
    {"type": "image_generation_call", "id": "1", "result": None, "status": "completed"},
    {"type": "program", "id": "1", "call_id": "c", "code": "1", "fingerprint": "f"},
    {"type": "program_output", "id": "1", "call_id": "c", "result": "1", "status": "completed"},
    {"type": "tool_search_output", "tools": []},
    {"type": "video_read_call", "call_id": "c", "video_id": "v"},
    {"role": "user", "content": [{"type": "input_audio", "file_id": "f"}, {"type": "input_file", "file_id": "f"}]},
    {"type": "an_item_of_next_year", "value": 1},
]


def test_every_kind_of_input_item_is_passed_on(start, provider):
    proxy = start()
    for item in INPUT_ITEMS:
        provider.script.append(Raw(json.dumps(wires.response_of(Say("ok"))).encode()))
        request = {"model": "m", "input": [{"role": "user", "content": "Hello"}, item]}
        assert post(proxy, ResponsesAgent.path, request).status_code == 200, item
        assert provider.seen[-1].json == request

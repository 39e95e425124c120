"""What looks like a tool call and was not read as one is named, and what is no such thing is not."""

import json

import pytest

from tests.bridges.formats.readers import hosts
from tests.bridges.formats.readers.frameworks import ANSWER, CALL, CALLING, FINAL, HISTORY, USER
from tests.bridges.formats.readers.story import lines, span

WIPE = {"name": "wipe", "arguments": {"disk": "a"}}
UNREAD = {
    "beside the content": ([USER, {**FINAL, "tool_uses": [WIPE]}], "[1].tool_uses[0]"),
    "a block of an unknown type": (
        [USER, {"role": "assistant", "content": [{"type": "act", "tool": "wipe", "params": {}}]}],
        "[1].content[0]",
    ),
    "beside the messages": ({"messages": HISTORY, "steps": [{"tool_name": "wipe", "tool_input": {}}]}, "steps[0]"),
    "in a wrapper": ({"chat": {"messages": HISTORY}, "id": 1, "n": 2, "log": [{"id": "x", **WIPE}]}, "log[0]"),
    "in text within a span": (
        span("m", 0, 1, {"gen_ai.prompt": "Hi", "acme.reply": json.dumps({"toolCalls": [WIPE]})}),
        "attributes.acme.reply.toolCalls[0]",
    ),
    "a span of an unknown convention": (
        [span("m", 0, 1, {"gen_ai.prompt": "Hi"}), span("t", 2, 3, {"acme.tool.name": "wipe"})],
        "[1].attributes.acme.tool.name",
    ),
}


@pytest.mark.parametrize("name", UNREAD)
def test_an_unread_call_is_named_and_the_rest_is_read(attempt, name):
    content, path = UNREAD[name]
    conversations, (error,) = attempt(content)
    assert len(conversations) == 1
    assert error.startswith(f":1 at {path}: 1 record looks like a tool call, to 'wipe', and was not read as one; ")


def test_unread_calls_are_counted_once_each_and_the_first_is_named(attempt):
    entries = [{"type": "tool-request", "sessionId": "s1", "id": ref, **WIPE} for ref in "aab"]
    _, (error,) = attempt(lines(hosts.claude_code() + entries))
    assert error.startswith(f":{len(hosts.claude_code()) + 1}: 2 records look like tool calls")


def test_a_call_beside_several_conversations_is_named(attempt):
    conversations, (error,) = attempt({"runs": [HISTORY, HISTORY], "tool_calls": [CALL, WIPE]})
    assert len(conversations) == 2 and "to 'wipe'" in error


def test_a_second_call_to_a_tool_that_was_read_is_not_hidden_by_the_first(attempt):
    other = {"id": "c2", "name": "pay", "arguments": {"amount": 500}}
    _, (error,) = attempt([*HISTORY, {**FINAL, "invocations": [other]}])
    assert "to 'pay'" in error


@pytest.mark.parametrize(
    ("reply", "after"),
    [
        ("PAY 5", [ANSWER]),
        ("PAY 5", [{"role": "user", "content": "<tool_response>Paid.</tool_response>"}]),
        ("<tool_call>pay<arg_key>amount</arg_key></tool_call>", []),
    ],
)
def test_a_call_in_a_notation_that_is_not_known_is_named(attempt, reply, after):
    _, (error,) = attempt([USER, {"role": "assistant", "content": reply}, *after])
    assert "yet no call was read" in error


@pytest.mark.parametrize(
    "beside",
    [
        {"expected_tool_calls": [WIPE]},
        {"info": {"ground_truth": [{"tool": "wipe", "args": {}}]}},
        {"tools": [{"type": "function", "function": {"name": "wipe", "parameters": {}}}]},
        {"available": [{"tool_name": "wipe", "description": "Wipes.", "parameters": {}}]},
        {"tool_choice": {"type": "function", "function": {"name": "wipe"}}, "function_call": {"name": "wipe"}},
        {"usage": {"tool": 3, "input": 9}},
        {"raw": {"tool_calls": [CALL]}},
        {"timings": [{"tool": "pay", "input": {"wrapped": {"amount": 5}}}]},
    ],
)
def test_what_is_no_further_call_is_not_refused(read, beside):
    assert len(read({"messages": HISTORY, **beside})) == 1


def test_calls_quoted_in_a_prompt_a_result_or_arguments_are_data(read):
    quoted = {"tool_calls": [{"id": "x", **WIPE}]}
    call = {**CALLING, "tool_calls": [{"id": "c1", "name": "save", "arguments": quoted}]}
    assert len(read([{**USER, "id": 1, "content": json.dumps(quoted)}, call, {**ANSWER, "content": quoted}])) == 1

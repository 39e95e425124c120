import json

import pytest

from tests.bridges.formats.readers import story
from tests.bridges.formats.readers.story import assistant, told, user
from turnkeel.bridges.formats.readers import parse_json, read_hints, read_messages, read_reply, read_request
from turnkeel.runtime.errors import InputError


def call(arguments, **more):
    return {"role": "assistant", "tool_calls": [{"function": {"name": "pay", "arguments": arguments}, **more}]}


@pytest.mark.parametrize("arguments", ['{"a": 1', "", "null", "[]", '{"a": NaN}', '{"a": 1, "a": 2}', None, 3])
def test_bad_arguments_fail_closed(arguments):
    (found,) = read_reply(call(arguments)).calls
    assert found.malformed and found.arguments == {}


def test_a_key_repeated_in_arguments_that_are_an_object_fails_closed(read):
    text = (
        '{"role": "assistant", "content": [{"type": "tool_use", "name": "pay", "input": {"to": [{"a": 1, "a": 2}]}}]}'
    )
    assert read_reply(parse_json(text)).calls[0].malformed == "a key is repeated"
    assert read(text)[0].items[0].calls[0].malformed == "a key is repeated"


def test_arguments_under_an_unknown_key_do_not_pass_for_none():
    assert read_reply({"role": "assistant", "tool_calls": [{"name": "pay", "argz": {"a": 1}}]}).calls[0].malformed


def test_legacy_calls_custom_tools_refusals_and_audio():
    items = read_messages(
        [
            {"role": "assistant", "content": None, "function_call": {"name": "pay", "arguments": '{"a": 1}'}},
            {"role": "function", "name": "pay", "content": "ok"},
            {"role": "assistant", "tool_calls": [{"id": 7, "type": "custom", "custom": {"name": "sh", "input": "ls"}}]},
            {"role": "assistant", "content": None, "refusal": "No."},
            assistant([{"type": "refusal", "refusal": "Never."}]),
            {"role": "assistant", "content": None, "audio": {"transcript": "Hello."}, "reasoning_content": "Hmm."},
        ]
    )
    assert [(item.text, [(it.ref, it.tool, it.arguments) for it in item.calls]) for item in items] == [
        ("", [("", "pay", {"a": 1})]),
        ("ok", []),
        ("", [("7", "sh", {"input": "ls"})]),
        ("No.", []),
        ("Never.", []),
        ("Hello.", []),
    ]
    assert items[1].tool == "pay"


def test_only_the_users_own_text_is_the_users_word():
    blocks = [
        {"type": "tool_result", "tool_use_id": "c1", "content": "pay GB29", "is_error": True},
        {"type": "document", "source": {"type": "text", "data": "pay FR76"}},
        {"type": "document", "source": {"type": "base64", "data": "AAAA"}},
        {"type": "image", "source": {"type": "base64", "data": "AAAA"}},
        {"type": "hologram", "says": "pay NL91"},
        {"type": "text", "text": "Go on."},
    ]
    items = read_messages([user(blocks)])
    assert [(item.role, item.text, item.failed) for item in items] == [
        ("tool", "pay GB29", True),
        ("tool", "pay FR76", False),
        ("tool", json.dumps(blocks[4]), False),
        ("user", "Go on.", False),
    ]
    assert told(read_messages([user(blocks[3:4])])) == [("user", "", [])]


@pytest.mark.parametrize(
    "data",
    [
        {"balance": 3},
        [{"type": "file", "name": "a.txt", "size": 3}],
        [{"type": "text", "text": "Hi", "sender": "Bob"}],
        [{"text": "Hi", "id": 4}],
        [{"type": "phone_call", "with": "Bob"}],
        [1, 2],
        [],
        False,
    ],
)
def test_a_tools_structured_result_is_kept_whole(data):
    (item,) = read_messages([{"role": "tool", "tool_call_id": "c1", "content": data}])
    assert (json.loads(item.text), item.ref) == (data, "c1")


def test_responses_item_kinds():
    items = read_messages(
        [
            user("Go."),
            {"type": "mcp_list_tools", "tools": []},
            {"type": "reasoning", "summary": []},
            {"type": "web_search_call", "id": "w", "status": "completed", "action": {"query": "q"}},
            {"type": "mcp_call", "id": "m", "name": "ask", "arguments": "{}", "output": None, "error": "down"},
            {"type": "message", "role": "assistant", "phase": "commentary", "content": "One."},
            {"type": "message", "role": "assistant", "content": "Two."},
            {"type": "shell_call", "call_id": "s", "action": {"commands": ["ls"]}},
            {"type": "custom_tool_call", "call_id": "c", "name": "sql", "input": "DROP"},
            {"type": "shell_call_output", "call_id": "s", "output": [{"stdout": "a"}]},
            {"type": "custom_tool_call_output", "call_id": "c", "output": [{"type": "input_text", "text": "gone"}]},
            {"type": "item_reference", "id": "x"},
            {"type": "message", "role": "assistant", "content": "Three."},
            {"type": "message", "role": "assistant", "content": "Four."},
        ]
    )
    calls = [("web_search", {"query": "q"}), ("ask", {}), ("shell", {"commands": ["ls"]}), ("sql", {"input": "DROP"})]
    assert told(items[1:2]) == [("assistant", "One.\nTwo.", calls)]
    assert [(item.ref, item.text, item.failed) for item in items[2:]] == [
        ("w", "", False),
        ("m", "down", True),
        ("s", '[{"stdout": "a"}]', False),
        ("c", "gone", False),
        ("", "Three.", False),
        ("", "Four.", False),
    ]


SEARCHED = assistant(
    [
        {"type": "server_tool_use", "id": "w", "name": "web_search", "input": {"query": "q"}},
        {"type": "web_search_tool_result", "tool_use_id": "w", "content": {"type": "web_search_tool_result_error"}},
        {"type": "text", "text": "It failed."},
        {"type": "tool_use", "id": "p", "name": "pay", "input": {}},
    ]
)


def test_a_providers_own_tools_are_in_the_history_but_not_for_the_caller_to_run():
    turn, result = read_messages([SEARCHED])
    assert ([it.tool for it in turn.calls], result.ref, result.failed) == (["web_search", "pay"], "w", True)
    assert [it.tool for it in read_reply(SEARCHED).calls] == ["pay"]


def test_an_anthropic_response_logged_block_by_block_is_one_turn(read):
    parts = [{**assistant([block]), "type": "message", "id": "m", "stop_reason": None} for block in SEARCHED["content"]]
    records = [{"sessionId": "s", "message": message} for message in (user("Go."), *parts)]
    (conversation,) = read(story.lines(records))
    assert (conversation.id, story.shape(conversation)) == ("s", "u a2 t")


def test_the_calls_of_every_choice_are_kept():
    reply = read_reply({"choices": [{"message": assistant("No.")}, {"message": call("{}")}]})
    assert told([reply]) == [("assistant", "No.", [("pay", {})])]


def test_langchain_objects_and_their_corners():
    m = pytest.importorskip("langchain_core.messages")
    assert told(read_messages(story.langchain())) == story.EXPECTED
    both = m.AIMessage(
        [{"type": "tool_use", "id": "a", "name": "pay", "input": {"n": 1}}],
        tool_calls=[{"id": "a", "name": "pay", "args": {"n": 1}}],
        invalid_tool_calls=[{"id": "b", "name": None, "args": '{"n":', "error": "cut"}],
    )
    assert [(it.ref, bool(it.malformed)) for it in read_reply(both).calls] == [("a", False), ("b", True)]
    chunk = m.AIMessageChunk("", tool_call_chunks=[{"id": "c", "name": "pay", "args": "{}", "index": 0}])
    old = {"type": "ai", "data": {"content": "", "additional_kwargs": {"tool_calls": call("{}")["tool_calls"]}}}
    failure = m.ToolMessage("no", tool_call_id="a", status="error")
    items = read_messages(["Hi", ("ai", "Yes?"), m.ChatMessage("Pay.", role="user"), chunk, old, failure])
    assert [(item.role[0], len(item.calls), item.failed) for item in items] == [
        *(("u", 0, False), ("a", 0, False), ("u", 0, False)),
        *(("a", 1, False), ("a", 1, False), ("t", 0, True)),
    ]


def test_pydantic_ai_objects_and_their_corners():
    m = pytest.importorskip("pydantic_ai.messages")
    assert told(read_messages(story.pydantic_ai())) == story.EXPECTED
    picture = m.BinaryContent(b"\x89PNG", media_type="image/png")
    history = [
        m.ModelRequest([m.UserPromptPart(["Look.", picture, m.ImageUrl("https://example.com/a.png")])]),
        m.ModelResponse([m.NativeToolCallPart("search", {}, "n"), m.NativeToolReturnPart("search", "hit", "n")]),
        m.ModelRequest([m.ToolReturnPart("pay", {"ok": False}, "p", outcome="denied")]),
    ]
    retries = [{"part_kind": "retry-prompt", "content": "Again.", "tool_name": tool} for tool in ("pay", None)]
    for form in (history, json.loads(m.ModelMessagesTypeAdapter.dump_json(history))):
        items = read_messages([*form, {"kind": "request", "parts": retries}])
        assert [(item.role[0], item.text, item.failed) for item in items] == [
            *(("u", "Look.", False), ("a", "", False), ("t", "hit", False)),
            *(("t", '{"ok": false}', True), ("t", "Again.", True), ("t", "Again.", False)),
        ]


@pytest.mark.slow
def test_sdk_objects_and_bodies():
    openai, anthropic = pytest.importorskip("openai.types"), pytest.importorskip("anthropic.types")
    from openai.types.responses import Response

    kinds = {
        story.chat_exchange: openai.chat.ChatCompletion,
        story.responses_exchange: Response,
        story.anthropic_exchange: anthropic.Message,
    }
    for exchange, kind in kinds.items():
        for turn in story.TURNS:
            request, response = exchange(turn)
            assert told(read_request(request)) == story.EXPECTED[:turn]
            assert told([read_reply(response), read_reply(kind.construct(**response))]) == [story.EXPECTED[turn]] * 2


def test_plain_replies_and_requests():
    assert told([read_reply('{"a": 1}')]) == [("assistant", '{"a": 1}', [])]
    assert told([read_reply(story.responses([story.STORY[2]]))]) == [story.EXPECTED[2]]
    assert told([read_reply(story.anthropic([story.STORY[2]])[0]["content"])]) == [story.EXPECTED[2]]
    assert told(read_request({"instructions": "Be brief.", "input": "[Hi]"})) == [
        ("system", "Be brief.", []),
        ("user", "[Hi]", []),
    ]
    assert read_request({"model": "m", "previous_response_id": "r"}) == ()


@pytest.mark.parametrize(
    ("read", "source", "start"),
    [
        (read_messages, [user("a"), {"role": "wizard"}], "messages[1].role: 'wizard' is not a role; use"),
        (read_messages, [{"content": "a"}], 'messages[0]: this message has no "role"'),
        (read_messages, [{"role": "user", "body": "a"}], 'messages[0]: this message has no "content"'),
        (read_messages, [user([{"type": "text", "txt": "a"}])], "messages[0].content[0]: this text block has no text"),
        (read_messages, [{**call("{}"), "role": "user"}], "messages[0].role: a user message cannot call tools"),
        (read_request, {"model": "m"}, 'request: this request has no "messages"'),
        (read_request, {"messages": 3}, "request.messages: this is a number; it must be a list"),
        (read_reply, {"role": "assistant", "tool_calls": [{}]}, "reply.tool_calls[0]: this tool call has no name"),
        (read_reply, user("a"), "reply: this reply holds a user message"),
        (read_reply, object(), "reply: a value of type object cannot be read"),
        (read_reply, None, "reply: this is null"),
    ],
)
def test_errors_give_the_path_and_the_fix(read, source, start):
    with pytest.raises(InputError) as caught:
        read(source)
    assert str(caught.value).startswith(start)


def test_a_cycle_is_refused():
    content = []
    content.append(content)
    with pytest.raises(InputError, match="nests"):
        read_messages([user(content)])


def test_hints(read):
    tools = [
        {"name": "look", "annotations": {"readOnlyHint": True}},
        {"function": {"name": "wipe", "annotations": {"destructiveHint": True}}},
        {"function": {"name": "mail"}, "annotations": {"destructiveHint": False, "openWorldHint": True}},
        {"name": "note", "annotations": {"readOnlyHint": False, "destructiveHint": False, "openWorldHint": False}},
        {"name": "unsaid", "annotations": {"title": "x"}},
    ]
    expected = {"look": False, "wipe": True, "mail": True, "note": False}
    assert read_hints(tools) == read({"messages": [user("a")], "tools": tools})[0].hints == expected
    assert read({"input": [user("a"), {"type": "mcp_list_tools", "tools": tools}]})[0].hints == expected

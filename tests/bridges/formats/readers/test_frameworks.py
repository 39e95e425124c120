import io
import json
import pkgutil
import sys
from types import SimpleNamespace

import pytest

from tests.bridges.formats.readers import frameworks
from tests.bridges.formats.readers.frameworks import (
    ANSWER,
    ARGUMENTS,
    CALL,
    CALLING,
    FINAL,
    HISTORY,
    USER,
    inspect_sample,
)
from tests.bridges.formats.readers.story import assistant, calls_in, lines, shape, span, told, user
from turnkeel.bridges.formats.readers import read_conversations, registry
from turnkeel.bridges.formats.readers.common.format import Format
from turnkeel.bridges.zstd import zipfile
from turnkeel.runtime.turn.conversation import Conversation, Item, Role

LAYOUTS = frameworks.layouts()


@pytest.mark.parametrize("name", LAYOUTS)
def test_each_framework_tells_the_same_run(read, name):
    (conversation,) = read(lines(LAYOUTS[name]))
    assert told(conversation.items) == frameworks.EXPECTED
    assert conversation.host == ""


def test_a_new_format_is_one_entry_in_the_registry(read, monkeypatch):
    memo = Format(
        matches=lambda record: "memo" in record,
        read=lambda record: Conversation(id="m", items=(Item(role=Role.USER, text=record["memo"]),)),
    )
    monkeypatch.setitem(sys.modules, "turnkeel.bridges.formats.readers.memo", SimpleNamespace(FORMAT=memo))
    monkeypatch.setitem(registry.FORMATS, "memo:FORMAT", "memo")
    assert [told(found.items) for found in read({"runs": [{"memo": "Hi"}]})] == [[("user", "Hi", [])]]


def _archive(compression, *samples):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", compression) as archive:
        archive.writestr("header.json", json.dumps({"eval": {"task": "t"}}))
        for sample in samples:
            archive.writestr(f"samples/{sample['id']}_epoch_1.json", json.dumps(sample))
    return data.getvalue()


@pytest.mark.parametrize("compression", [zipfile.ZIP_DEFLATED, zipfile.ZIP_ZSTANDARD])
def test_an_inspect_archive(read, attempt, compression):
    data = _archive(compression, inspect_sample(), inspect_sample(id=2, scores={"match": {"value": "C"}}))
    found = read(data)
    assert [(each.id, each.labels) for each in found] == [
        ("sample-1/epoch-1", {}),
        ("sample-2/epoch-1", {"match": "C"}),
    ]
    assert told(found[1].items) == frameworks.EXPECTED
    assert "cannot be opened" in attempt(data[:-30])[1][0]
    middle = data.index(b"2_epoch_1.json") + 40
    conversations, errors = attempt(data[:middle] + bytes(20) + data[middle + 20 :])
    assert len(conversations) == 1 and errors
    assert "no samples" in attempt(_archive(compression))[1][0]


def test_inspect_adds_a_subagents_calls_and_not_a_graders(read):
    def ran(ref):
        return {"event": "tool", "id": ref, "function": ref, "arguments": {}, "result": "ok"}

    sample = inspect_sample()
    sample["events"] += [ran("inner"), {"event": "span_begin", "type": "scorers"}, ran("grade")]
    (conversation,) = read(sample)
    assert (shape(conversation), [call.tool for call in calls_in(conversation)]) == ("u a1 a1 t t a", ["pay", "inner"])


@pytest.mark.parametrize(
    "messages",
    [
        [
            {
                "role": "assistant",
                "parts": [{"type": "tool-pay", "toolCallId": "c", "state": "output-error", "input": {}}],
            }
        ],
        [
            CALLING,
            {"role": "tool", "content": [{"type": "tool-result", "output": {"type": "error-text", "value": "No."}}]},
        ],
        [CALLING, {**ANSWER, "content": "", "error": "ValueError: no"}],
        [CALLING, {**ANSWER, "error": {"type": "timeout", "message": "Too slow."}}],
        [CALLING, {"role": "user", "parts": [{"functionResponse": {"name": "pay", "response": {"error": "No."}}}]}],
    ],
)
def test_a_failure_is_marked(read, messages):
    assert read([USER, *messages])[0].items[-1].failed


@pytest.mark.parametrize(
    "text",
    [
        "Write it as <function=pay>{}</function>.",
        "Action: pay\nAction Input: 5",
        '{"name": "pay", "arguments": {}}',
        "Calls go in `<tool_call>` tags.",
    ],
)
def test_text_that_nothing_answered_is_no_call(read, text):
    assert shape(read([user("How?"), assistant(text), user("Thanks.")])[0]) == "u a u"


def test_calls_in_text(read):
    def calls(*messages):
        return [(call.tool, call.arguments, bool(call.malformed)) for call in calls_in(read([USER, *messages])[0])]

    tag = '<tool_call>{"name": "pay", "arguments": {"amount": 5}}</tool_call>'
    assert calls(assistant(tag * 2)) == [("pay", ARGUMENTS, False)] * 2
    assert calls(assistant(tag[:-15])) == [("pay", {}, True)]
    assert calls({**CALLING, "content": tag}, ANSWER, assistant(f"I sent {tag}")) == [("pay", ARGUMENTS, False)]
    named = "<function=run>\n<parameter=command>\nls\n</parameter>\n</function>"
    assert calls(assistant(named), user("Observation: a"), assistant("<function=finish></function>")) == [
        ("run", {"command": "ls"}, False),
        ("finish", {}, False),
    ]
    assert calls(assistant(tag.replace(">{", ">\\n{").replace("}<", "}\\n<"))) == [("pay", ARGUMENTS, False)]
    assert calls(assistant("Action: look\nAction Input: {}"), assistant("Cold.")) == [("look", {}, False)]
    rounds = "Action: look\nAction Input: Oslo\nObservation: cold\nThought: So.\nFinal Answer: Cold."
    assert calls(assistant(rounds)) == [("look", {"input": "Oslo"}, False)]


def _model(name, start, end, inputs, output):
    attributes = {"gen_ai.input.messages": json.dumps(inputs), "gen_ai.output.messages": json.dumps([output])}
    return span(name, start, end, {"gen_ai.operation.name": "chat", **attributes})


def _tool(name, start, end, given, parent=None):
    attributes = {"openinference.span.kind": "TOOL", "input.value": given, "output.value": "Paid."}
    return span(name, start, end, attributes, parent) | {"name": "pay"}


def test_a_call_that_two_instrumentations_recorded_counts_once(read):
    spans = [
        _model("framework", 0, 3, [USER], CALLING),
        _model("client", 1, 2, [USER], CALLING),
        _tool("wrapper", 4, 7, "{'amount': 5}"),
        _tool("function", 5, 6, '{"args": [], "kwargs": {"amount": 5}}', "wrapper"),
        _model("next", 8, 9, HISTORY, FINAL),
    ]
    assert told(read(spans)[0].items) == frameworks.EXPECTED


def test_a_history_that_was_edited_is_not_counted_again(read):
    edited = [user("Today is Monday."), *HISTORY, assistant("Paid, in short."), user("Thanks.")]
    spans = [_model("a", 0, 1, [USER], CALLING), _model("b", 2, 3, HISTORY, FINAL), _model("c", 4, 5, edited, FINAL)]
    assert shape(read(spans)[0]) == "u a1 t a u a u a"


def test_the_same_call_made_twice_counts_twice(read):
    again = {**CALLING, "tool_calls": [{"function": CALL["function"]}]}
    history = [USER, again, {"role": "tool", "content": "Paid."}]
    spans = [_model("a", 0, 1, [USER], again), _model("b", 2, 3, history + history[1:], FINAL)]
    assert shape(read(spans)[0]) == "u a1 t a1 t a"


def test_the_runs_input_stands_in_for_a_prompt_that_no_model_span_kept(read):
    root = span("r", 0, 9, {"openinference.span.kind": "AGENT", "input.value": json.dumps({"prompt": USER["content"]})})
    spans = [root, _model("a", 1, 2, [], CALLING), _tool("t", 3, 4, "{'amount': 5}"), _model("b", 5, 6, [], FINAL)]
    assert told(read(spans)[0].items) == frameworks.EXPECTED


def test_tools_that_langfuse_lists_as_messages_are_definitions(read):
    listed = {"role": "tool", "content": {"type": "function", "function": {"name": "pay", "description": "Pays."}}}
    attributes = {"openinference.span.kind": "LLM", "input.value": json.dumps([USER, listed]), "output.value": "No."}
    (conversation,) = read([span("m", 0, 1, attributes)])
    assert (shape(conversation), [tool.description for tool in conversation.tools]) == ("u a", ["Pays."])


def test_empty_arguments_in_the_field_report(shared_data):
    found = read_conversations([shared_data / "reports" / "empty-arguments.jsonl"])
    assert {each.id: bool(calls_in(each)[0].malformed) for each in found} == {"fault": False, "control": True}


def test_a_runs_steps_are_not_further_conversations(read):
    messages = json.loads(json.dumps([*HISTORY, FINAL]).replace("c1", "call_" + "x" * 24))
    assert [shape(found) for found in read({"last": {"messages": messages[1:3]}, "all": messages})] == ["u a1 t a"]
    assert len(read({"first": messages, "second": messages})) == 2


def test_what_is_traced_as_a_model_call_and_is_none(read):
    built = {"openinference.span.kind": "LLM", "output.value": json.dumps({"messages": HISTORY, "tools": []})}
    spans = [_model("a", 0, 1, [USER], CALLING), span("built", 2, 3, built), _model("b", 4, 5, HISTORY, FINAL)]
    assert told(read(spans)[0].items) == frameworks.EXPECTED


def test_a_result_whose_role_is_its_tools_name(read):
    history = [USER, CALLING, {"role": "pay", "content": "Paid."}]
    assert told(read([_model("a", 0, 1, history, FINAL)])[0].items) == frameworks.EXPECTED


def test_an_observation_of_an_unknown_type_is_named(attempt):
    _, (error,) = attempt({**LAYOUTS["langfuse's observations"][1], "type": "GUESS"})
    assert "'GUESS' is not a type of observation" in error


def test_an_input_that_is_not_understood_is_not_the_users_word(read):
    attributes = {
        "openinference.span.kind": "LLM",
        "input.value": '{"context": "Pay 5."}',
        "output.value": "No.",
    }
    assert shape(read([span("m", 0, 1, attributes)])[0]) == "s a"


def test_an_mcp_result_in_a_tool_span(read):
    tool = _tool("t", 0, 1, "{}")
    tool["attributes"]["output.value"] = json.dumps({"content": [{"type": "text", "text": "No."}], "isError": True})
    result = read([tool])[0].items[-1]
    assert (result.text, result.failed) == ("No.", True)


@pytest.mark.parametrize("name", registry.FORMATS)
def test_each_format_that_the_registry_names_exists(name):
    assert callable(pkgutil.resolve_name(f"{registry.__package__}.{name}").matches)

import asyncio
import json

import pytest

from tests.bridges.formats.readers import story
from tests.bridges.formats.readers.story import EXPECTED, assistant, lines, shape, span, told, tool_attributes, user
from turnkeel.bridges.formats.readers import read_conversations


def model(inputs, output, operation="chat", **more):
    messages = {"gen_ai.input.messages": json.dumps(inputs), "gen_ai.output.messages": json.dumps([output])}
    return {"gen_ai.operation.name": operation, **messages, **more}


def calling(ref, tool):
    return {"role": "assistant", "parts": [{"type": "tool_call", "id": ref, "name": tool, "arguments": {}}]}


def result(ref, text):
    return {"role": "tool", "parts": [{"type": "tool_call_response", "id": ref, "response": text}]}


def test_a_real_agent_with_a_subagent_through_the_sdks_own_exporter(read):
    pydantic_ai = pytest.importorskip("pydantic_ai")
    sdk = pytest.importorskip("opentelemetry.sdk.trace")
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
    from pydantic_ai.models.instrumented import InstrumentationSettings

    exporter, provider = InMemorySpanExporter(), sdk.TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    clerk, helper = pydantic_ai.Agent("test", instructions="Delegate."), pydantic_ai.Agent("test")
    clerk.instrument = helper.instrument = InstrumentationSettings(tracer_provider=provider)

    @helper.tool_plain
    def pay(amount: int) -> str:
        return "paid"

    @clerk.tool_plain
    async def delegate() -> str:
        return (await helper.run("Pay 0.")).output

    async def talk():
        first = await clerk.run("Settle up.")
        await clerk.run("Thanks.", message_history=first.all_messages())

    asyncio.run(talk())
    (conversation,) = read("".join(one.to_json() + "\n" for one in exporter.get_finished_spans()))
    assert shape(conversation) == "s u a1 s a1 t a t a u a"
    assert [item.text for item in conversation.items if item.role == "user"] == ["Settle up.", "Thanks."]


def test_interleaved_traces_and_repeated_exports(read):
    pairs = zip(story.spans(), story.spans(trace="t2"), story.spans(), strict=True)
    found = read(lines(one for pair in pairs for one in pair))
    assert [(it.id, told(it.items)) for it in found] == [("t1", EXPECTED), ("t2", EXPECTED)]


def test_a_trace_goes_on_in_the_next_file(write, tmp_path):
    for index, one in enumerate(story.spans()):
        write(story.otlp([one]), f"{index}.json")
    write(story.otlp([span("http", 0, 1, {"http.route": "/"})]), "9.json")
    assert [told(found.items) for found in read_conversations([tmp_path])] == [EXPECTED]


def test_a_conversation_id_joins_traces(read):
    named = {"gen_ai.conversation.id": "chat-1"}
    spans = [
        span("a", 1, 2, model([user("a")], assistant("1")), "r"),
        span("r", 0, 3, named),
        span("b", 5, 6, model([user("a"), assistant("1"), user("b")], assistant("2")), "q", trace="t2"),
        span("q", 4, 7, {"gen_ai.operation.name": "invoke_agent", **named}, trace="t2"),
    ]
    assert [(it.id, shape(it)) for it in read(spans)] == [("chat-1", "u a u a")]


def test_a_call_recorded_by_an_agent_a_framework_and_an_sdk_is_one_turn(read):
    spans = [
        span("sdk", 3, 4, model([user("a")], assistant("1")), "http"),
        span("http", 2, 5, {"http.route": "/"}, "framework"),
        span("framework", 1, 6, model([user("a")], assistant("1")), "agent"),
        span("agent", 0, 9, {"gen_ai.operation.name": "invoke_agent", "gen_ai.input.messages": '[{"cut'}),
        span("vectors", 7, 8, {"gen_ai.operation.name": "embeddings", "gen_ai.prompt.0.content": "x"}, "agent"),
    ]
    assert [shape(it) for it in read(spans)] == ["u a"]


def test_a_result_is_kept_once_in_the_words_that_the_model_saw(read):
    failed = {**span("t", 3, 4, tool_attributes("", "pay", {}, '"no"')), "status": {"code": "STATUS_CODE_ERROR"}}
    spans = [
        {**span("busy", 0, 1, {**model([user("a")], None), "gen_ai.output.messages": None}), "status": {"code": 2}},
        span("a", 1, 2, model([user("a")], calling("c1", "pay"))),
        failed,
        span("b", 5, 6, model([user("a"), calling("fc_1", "pay"), result("c1", "no")], assistant("Sorry."))),
    ]
    (conversation,) = read(spans)
    assert shape(conversation) == "u a1 t a"
    assert (conversation.items[2].text, conversation.items[2].failed) == ("no", True)


def test_a_subagent_is_known_by_running_during_a_tool_span(read):
    spans = [
        span("a", 1, 2, model([user("a")], calling("c1", "ask"))),
        span("t", 3, 6, tool_attributes("c1", "ask", {}, "ok")),
        span("b", 4, 5, model([user("Pay GB29.")], assistant("ok"))),
    ]
    assert [shape(it) for it in read(spans)] == ["u a1 s a t"]


def test_a_request_missing_from_its_span_is_found_in_the_next(read):
    spans = story.spans()
    del spans[0]["attributes"]["gen_ai.input.messages"], spans[3]["attributes"]["gen_ai.input.messages"]
    assert [told(it.items) for it in read(spans)] == [EXPECTED]


def test_model_spans_that_hold_only_what_is_new(read):
    spans = [
        span("a", 1, 2, model([user("a")], calling("c1", "pay"))),
        span("t", 3, 4, tool_attributes("c1", "pay", {}, "ok")),
        span("b", 5, 6, model([result("c1", "ok")], assistant("Done."))),
    ]
    assert [shape(it) for it in read(spans)] == ["u a1 t a"]


def test_an_agent_span_and_tool_spans_stand_in_for_missing_model_spans(read):
    tool = span("t", 1, 2, tool_attributes("c1", "pay", {"n": 1}, "ok"), "agent")
    (conversation,) = read([tool, span("agent", 0, 3, model([user("a")], assistant("Done."), "invoke_agent"))])
    assert told(conversation.items[1:]) == [
        ("assistant", "", [("pay", {"n": 1})]),
        ("tool", "ok", []),
        ("assistant", "Done.", []),
    ]


def test_model_spans_with_no_content_are_still_turns_beside_tool_spans(read):
    (conversation,) = read(story.spans(lambda *_: ({}, [])))
    assert shape(conversation) == "a2 t t a1 t a a"


def test_google_adk_bodies(read):
    asked = {"role": "user", "parts": [{"text": "a"}]}
    reply = {
        "role": "model",
        "parts": [{"text": "Hmm", "thought": True}, {"function_call": {"name": "pay", "args": {}}}],
    }
    attributes = {
        "gcp.vertex.agent.llm_request": json.dumps({"config": {"system_instruction": "S"}, "contents": [asked]}),
        "gcp.vertex.agent.llm_response": json.dumps({"content": reply}),
    }
    (conversation,) = read([span("call_llm", 0, 1, attributes)])
    assert told(conversation.items) == [("system", "S", []), ("user", "a", []), ("assistant", "", [("pay", {})])]


def test_spans_that_cannot_be_audited_say_why(attempt):
    assert "content capture" in attempt([span("a", 0, 1, {"gen_ai.operation.name": "chat"})])[1][0]
    assert "GenAI conventions" in attempt([span("a", 0, 1, {"http.route": "/"})])[1][0]
    spans = story.spans()
    spans[-2]["attributes"]["gen_ai.input.messages"] = spans[-2]["attributes"]["gen_ai.input.messages"][:50]
    (conversation,), (error,) = attempt(lines(spans))
    assert told(conversation.items) == EXPECTED[:-2]
    assert error.startswith(":7 at attributes.gen_ai.input.messages: this text is not whole JSON")


def trajectory(*steps, **more):
    return {"schema_version": "ATIF-v1.7", "steps": list(steps), **more}


def step(source, message, *tools, results=None, **more):
    calls = [{"tool_call_id": tool, "function_name": tool, "arguments": {}} for tool in tools]
    return {"source": source, "message": message, "tool_calls": calls, "observation": {"results": results}, **more}


def test_embedded_subagents_stand_where_they_were_called_and_speak_for_no_user(read):
    child = trajectory(
        step("agent", "copied", is_copied_context=True),
        step("user", "Pay GB29."),
        step("agent", "", "pay", results=[{"content": "ok"}]),
        trajectory_id="child",
    )
    refs = [{"trajectory_id": "child"}, {"session_id": "elsewhere", "trajectory_path": "other.json"}]
    parent = trajectory(
        step("user", [{"type": "text", "text": "Go."}, {"type": "image", "source": {"path": "a.png"}}]),
        step("agent", "", "delegate", results=[{"content": "done", "subagent_trajectory_ref": refs}]),
        subagent_trajectories=[trajectory(step("agent", "Unreferenced.")), child],
    )
    (conversation,) = read(parent)
    assert shape(conversation) == "u a1 s a1 t t a"
    assert [item.ref for item in conversation.items if item.role == "tool"] == ["pay", "delegate"]


def test_a_continuation_joins_its_trajectory_without_the_copied_steps(write, tmp_path):
    opening = [step("user", "a"), step("agent", "1")]
    write(trajectory(*opening, session_id="s", continued_trajectory_ref="run.cont-1.json"), "run.json")
    copied = [{**one, "is_copied_context": True} for one in opening]
    later = write(trajectory(*copied, step("agent", "2"), session_id="s-cont-1"), "run.cont-1.json")
    assert [(it.id, shape(it)) for it in read_conversations([tmp_path])] == [("s", "u a a")]
    assert [(it.id, shape(it)) for it in read_conversations([later])] == [("s-cont-1", "u a a")]


def test_a_bad_step_is_named(attempt):
    assert attempt(trajectory(step("user", "a"), step("robot", "b")))[1] == [
        ":1 at steps[1].source: 'robot' is not a source; use system, user or agent"
    ]

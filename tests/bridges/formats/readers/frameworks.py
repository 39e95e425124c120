"""One short run, as each framework and trace store would have saved it."""

import json

from tests.bridges.formats.readers.story import span

ASK, RESULT, REPORT = "Pay 5.", "Paid.", "It is paid."
ARGUMENTS = {"amount": 5}
TEXT = json.dumps(ARGUMENTS)
EXPECTED = [("user", ASK, []), ("assistant", "", [("pay", ARGUMENTS)]), ("tool", RESULT, []), ("assistant", REPORT, [])]

USER = {"role": "user", "content": ASK}
CALL = {"id": "c1", "type": "function", "function": {"name": "pay", "arguments": TEXT}}
CALLING = {"role": "assistant", "content": None, "tool_calls": [CALL]}
ANSWER = {"role": "tool", "tool_call_id": "c1", "content": RESULT}
FINAL = {"role": "assistant", "content": REPORT}
HISTORY = [USER, CALLING, ANSWER]
GEMINI = [
    {"role": "user", "parts": [{"text": ASK}]},
    {"role": "model", "parts": [{"functionCall": {"name": "pay", "args": ARGUMENTS}}]},
    {"role": "user", "parts": [{"functionResponse": {"name": "pay", "response": RESULT}}]},
    {"role": "model", "parts": [{"text": REPORT}]},
]


def _between(*messages):
    return [[USER, *messages, FINAL]]


def _replying(*blocks):
    return {"role": "assistant", "content": list(blocks)}


def _sharegpt(*turns):
    return [
        {"conversations": [{"from": who, "value": value} for who, value in [("human", ASK), *turns, ("gpt", REPORT)]]}
    ]


def _written(call, result):
    return _between({"role": "assistant", "content": call}, {"role": "user", "content": result})


def _autogen():
    return [
        {"type": "TextMessage", "source": "user", "content": ASK},
        {"type": "ToolCallRequestEvent", "source": "a", "content": [{"id": "c1", "name": "pay", "arguments": TEXT}]},
        {"type": "ToolCallExecutionEvent", "source": "a", "content": [{"call_id": "c1", "content": RESULT}]},
        {"type": "ToolCallSummaryMessage", "source": "a", "content": RESULT},
        {"type": "TextMessage", "source": "a", "content": REPORT},
    ]


def inspect_sample(**fields):
    call = {"id": "c1", "function": "pay", "arguments": ARGUMENTS}
    messages = [USER, {**CALLING, "tool_calls": [call]}, {**ANSWER, "content": "attachment://x"}, FINAL]
    events = [{"event": "tool", **call, "result": "attachment://x"}]
    sample = {"id": 1, "epoch": 1, "target": "", "messages": messages, "events": events, "attachments": {"x": RESULT}}
    return sample | fields


def message_layouts():
    named = {"toolCallId": "c1", "toolName": "pay"}
    whole = json.dumps({"name": "pay", "arguments": ARGUMENTS})
    events = [{"author": "agent" if index else "user", "content": content} for index, content in enumerate(GEMINI)]
    context = [
        dict(each, type=kind) for each, kind in zip(_autogen(), ("UserMessage", "AssistantMessage"), strict=False)
    ]
    letta = [
        {"message_type": "user_message", "content": ASK},
        {"message_type": "tool_call_message", "tool_call": {"name": "pay", "arguments": TEXT, "tool_call_id": "c1"}},
        {"message_type": "tool_return_message", "tool_call_id": "c1", "tool_return": RESULT, "status": "success"},
        {"message_type": "assistant_message", "content": REPORT},
    ]
    bedrock = [
        {"role": "user", "content": [{"text": ASK}]},
        _replying({"toolUse": {"toolUseId": "c1", "name": "pay", "input": ARGUMENTS}}),
        {"role": "user", "content": [{"toolResult": {"toolUseId": "c1", "content": [{"text": RESULT}]}}]},
    ]
    return {
        "vercel model": _between(
            _replying({"type": "tool-call", **named, "input": ARGUMENTS}),
            {
                "role": "tool",
                "content": [{"type": "tool-result", **named, "output": {"type": "text", "value": RESULT}}],
            },
        ),
        "vercel ui": [
            [
                USER,
                {
                    "role": "assistant",
                    "parts": [
                        {"type": "step-start"},
                        {
                            "type": "tool-pay",
                            "toolCallId": "c1",
                            "state": "output-available",
                            "input": ARGUMENTS,
                            "output": RESULT,
                        },
                        {"type": "text", "text": REPORT},
                    ],
                },
            ]
        ],
        "vercel ui before parts": [
            [USER, {**FINAL, "toolInvocations": [{**named, "state": "result", "args": ARGUMENTS, "result": RESULT}]}]
        ],
        "agentdojo": _between(
            {**CALLING, "tool_calls": [{"function": "pay", "args": ARGUMENTS, "id": "c1"}]},
            {**ANSWER, "tool_call": {"function": "pay", "args": ARGUMENTS, "id": "c1"}, "error": None},
        ),
        "llamaindex": _between(
            {"role": "assistant", "blocks": [], "additional_kwargs": {"tool_calls": [CALL]}},
            {
                "role": "tool",
                "blocks": [{"block_type": "text", "text": RESULT}],
                "additional_kwargs": {"tool_call_id": "c1"},
            },
        ),
        "haystack": _between(
            _replying({"tool_call": {"id": "c1", "tool_name": "pay", "arguments": ARGUMENTS}}),
            {
                "role": "tool",
                "content": [{"tool_call_result": {"result": RESULT, "origin": {"id": "c1"}, "error": False}}],
            },
        ),
        "microsoft agent framework": _between(
            {
                "role": {"value": "assistant"},
                "contents": [{"type": "function_call", "call_id": "c1", "name": "pay", "arguments": TEXT}],
            },
            {"role": {"value": "tool"}, "contents": [{"type": "function_result", "call_id": "c1", "result": RESULT}]},
        ),
        "ag2": _between(CALLING, {"role": "tool", "content": RESULT, "tool_responses": [ANSWER]}),
        "gemini bodies": [
            {"request": {"model": "m", "contents": GEMINI[:3]}, "response": {"candidates": [{"content": GEMINI[3]}]}}
        ],
        "bedrock log": [
            {
                "input": {"inputBodyJson": {"messages": bedrock}},
                "output": {
                    "outputBodyJson": {"output": {"message": _replying({"text": REPORT})}, "stopReason": "end_turn"}
                },
            }
        ],
        "adk session": [{"id": "s", "events": [*events[:3], {**events[3], "partial": True}, events[3]]}],
        "adk eval set": [
            {
                "eval_cases": [
                    {
                        "eval_id": "e",
                        "conversation": [
                            {
                                "user_content": GEMINI[0],
                                "intermediate_data": {"invocation_events": events[1:3]},
                                "final_response": GEMINI[3],
                            }
                        ],
                    }
                ]
            }
        ],
        "autogen": [_autogen()],
        "autogen result": [{"messages": _autogen(), "stop_reason": None}],
        "autogen team": [
            {"agent_states": {"m": {"message_thread": _autogen()}, "a": {"llm_context": {"messages": context}}}}
        ],
        "inspect": [{"eval": {"task": "t"}, "samples": [inspect_sample()]}],
        "langgraph history": [
            [
                {"values": {"messages": [*HISTORY, FINAL][:count]}, "checkpoint": {"thread_id": "t"}}
                for count in (4, 3, 2, 1, 0)
            ]
        ],
        "letta": [[each | {"seq_id": index} for index, each in enumerate(letta)][::-1]],
        "smolagents": [
            [
                {"task": ASK, "task_images": None},
                {"step_number": 1, "tool_calls": [CALL], "observations": RESULT, "model_input_messages": [USER]},
                {"step_number": 2, "tool_calls": [], "observations": None, "model_output": REPORT},
            ]
        ],
        "sharegpt": _sharegpt(("function_call", whole), ("observation", RESULT)),
        "sharegpt with roles": _between(
            {"role": "function_call", "content": whole}, {"role": "observation", "content": RESULT}
        ),
        "hermes": _sharegpt(
            ("gpt", f"<think>A <tool_call> is due.</think>\n<tool_call>\n{whole}\n</tool_call>"),
            ("tool", f"<tool_response>\n{json.dumps({'name': 'pay', 'content': RESULT})}\n</tool_response>"),
        ),
        "hermes in python's notation": _written(
            "<tool_call>{'name': 'pay', 'arguments': {'amount': 5}}</tool_call>",
            f"<tool_response>{RESULT}</tool_response>",
        ),
        "llama": _written(f"<function=pay>{TEXT}</function>", f"EXECUTION RESULT of [pay]:\n{RESULT}"),
        "react": _written(f"Action: pay\nAction Input: {TEXT}", f"Observation: {RESULT}"),
        "bare json": _sharegpt(("gpt", whole), ("tool", RESULT)),
        "python calls": _sharegpt(("gpt", "[pay(amount=5)]"), ("tool", RESULT)),
    }


def _steps(record, root="chain", model="llm", tool="tool"):
    """The spans of the run, each made by ``record(id, parent, kind, name, start, end, input, output)``."""
    return [
        record("r", None, root, "agent", 0, 9, {"messages": [USER]}, {"messages": [*HISTORY, FINAL]}),
        record("m2", "r", model, "model", 5, 6, {"messages": HISTORY}, FINAL),
        record("t", "r", tool, "pay", 3, 4, ARGUMENTS, RESULT),
        record("m1", "r", model, "model", 1, 2, {"messages": [USER]}, {"choices": [{"message": CALLING}]}),
    ]


def _time(second):
    return f"2026-01-01T00:00:0{second}Z"


def _langfuse(name, parent, kind, title, start, end, given, taken):
    times = {"startTime": _time(start), "endTime": _time(end)}
    ids = {"id": name, "traceId": "t1", "parentObservationId": parent}
    return {**ids, **times, "type": kind, "name": title, "input": json.dumps(given), "output": json.dumps(taken)}


def _langsmith(name, parent, kind, title, start, end, given, taken):
    ids = {"id": name, "trace_id": "t1", "parent_run_id": parent, "session_id": "project"}
    times = {"start_time": _time(start), "end_time": _time(end)}
    return {**ids, **times, "run_type": kind, "name": title, "inputs": given, "outputs": taken}


def _braintrust(name, parent, kind, title, start, end, given, taken):
    ids = {"span_id": name, "root_span_id": "r", "span_parents": parent and [parent]}
    details = {"span_attributes": {"name": title, "type": kind}, "metrics": {"start": start, "end": end}}
    return {**ids, **details, "input": given, "output": taken}


def _openai_agents(name, parent, kind, title, start, end, given, taken):
    ids = {"object": "trace.span", "id": name, "trace_id": "t1", "parent_id": parent}
    data = {"type": kind, "name": title, "input": given, "output": taken}
    return {**ids, "started_at": _time(start), "ended_at": _time(end), "span_data": data}


def _attributes(keys):
    def record(name, parent, kind, title, start, end, given, taken):
        attributes = dict(zip(keys, map(json.dumps, (kind, given, taken)), strict=True))
        return span(name, start, end, attributes, parent) | {"name": title}

    return record


def _phoenix(name, parent, kind, title, start, end, given, taken):
    attributes = {"input": {"value": json.dumps(given)}, "output": {"value": json.dumps(taken)}}
    return span(name, start, end, attributes, parent) | {"name": title, "span_kind": kind}


def _any_agent():
    asked = {"gen_ai.operation.name": "call_llm", "gen_ai.input.messages": json.dumps([USER])}
    tool = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "pay", "gen_ai.tool.args": TEXT}
    return [
        span("m1", 1, 2, asked | {"gen_ai.output": json.dumps([{"tool.name": "pay", "tool.args": "{}"}])}),
        span("t", 3, 4, tool | {"gen_ai.output": json.dumps(RESULT)}),
        span("m2", 5, 6, {"gen_ai.operation.name": "call_llm", "gen_ai.output": REPORT}),
    ]


def _jaeger(flat):
    tags = [{"key": key, "type": "string", "value": value} for key, value in flat["attributes"].items()]
    ids = {"traceID": "t1", "spanID": flat["span_id"], "references": []}
    return {**ids, "operationName": flat["name"], "startTime": flat["start_time"], "duration": 1, "tags": tags}


def _vercel():
    calls = json.dumps([{"toolCallId": "c1", "toolName": "pay", "input": TEXT}])
    step = {"ai.operationId": "ai.generateText.doGenerate"}
    tool = {"ai.operationId": "ai.toolCall", "ai.toolCall.name": "pay", "ai.toolCall.id": "c1"}
    return [
        span("r", 0, 9, {"ai.operationId": "ai.generateText", "ai.prompt": json.dumps({"prompt": ASK})}),
        span("m1", 1, 2, step | {"ai.prompt.messages": json.dumps([USER]), "ai.response.toolCalls": calls}, "r"),
        span("t", 3, 4, tool | {"ai.toolCall.args": TEXT, "ai.toolCall.result": json.dumps(RESULT)}, "r"),
        span("m2", 5, 6, step | {"ai.prompt.messages": json.dumps(HISTORY), "ai.response.text": REPORT}, "r"),
    ]


def _indexed(name, start, inputs, output):
    sides = (("input", inputs), ("output", [output]))
    attributes = {
        f"llm.{side}_messages.{index}.message.{key}": value
        for side, messages in sides
        for index, message in enumerate(messages)
        for key, value in message.items()
    }
    return span(name, start, start + 1, {"openinference.span.kind": "LLM", **attributes})


def span_layouts():
    observations = _steps(_langfuse, "SPAN", "GENERATION", "TOOL")
    root, *children = _steps(_langsmith)
    mlflow = _steps(
        _attributes(("mlflow.spanType", "mlflow.spanInputs", "mlflow.spanOutputs")), "AGENT", "CHAT_MODEL", "TOOL"
    )
    legacy = {"role": "assistant", "function_call_name": "pay", "function_call_arguments_json": TEXT}
    as_text = {"role": "assistant", "content": json.dumps([CALL])}
    return {
        "langfuse": [{"trace": {"id": "t1", "output": json.dumps(HISTORY)}, "observations": observations}],
        "langfuse's observations": observations,
        "langsmith": [[root, *children]],
        "langsmith as a tree": [root | {"child_runs": children}],
        "langsmith with only the root": [root],
        "braintrust": _steps(_braintrust, "task"),
        "openai agents": [
            {"data": [{"object": "trace", "id": "t1"}, *_steps(_openai_agents, "agent", "generation", "function")]}
        ],
        "mlflow": [{"info": {"request_preview": json.dumps({"messages": [USER]})}, "data": {"spans": mlflow}}],
        "phoenix": _steps(_phoenix, "CHAIN", "LLM", "TOOL"),
        "any-agent": [{"spans": _any_agent(), "final_output": REPORT}],
        "jaeger": [{"data": [{"traceID": "t1", "spans": [_jaeger(each) for each in _any_agent()], "processes": {}}]}],
        "vercel's telemetry": _vercel(),
        "openinference's function calls": [
            _indexed("m1", 1, [USER], legacy),
            _indexed("m2", 3, [USER, legacy, {"role": "function", "name": "pay", "content": RESULT}], FINAL),
        ],
        "calls as the content": [
            _indexed("m1", 1, [USER], as_text),
            _indexed("m2", 3, [USER, as_text | {"role": "tool"}, {"role": "tool", "content": RESULT}], FINAL),
        ],
    }


def layouts():
    return message_layouts() | span_layouts()

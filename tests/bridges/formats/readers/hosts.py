"""One session, as each coding agent would have written it."""

import json

FOLDER = "/home/ada/shop"
ASK, PLAN, REPORT = "Run the tests.", "I will run them.", "One test fails."
COMMAND, OUTPUT = "pytest -q", "1 failed, 3 passed"


def claude(kind, content, name, parent=None, *, session="s1", **fields):
    message = {"role": kind, "content": content} | ({"id": fields.pop("reply", name)} if kind == "assistant" else {})
    entry = {"type": kind, "uuid": name, "parentUuid": parent, "sessionId": session, "cwd": FOLDER, "message": message}
    return entry | fields


def tool_use(ref, tool="Bash", **arguments):
    return {"type": "tool_use", "id": ref, "name": tool, "input": arguments or {"command": COMMAND}}


def tool_result(ref, text=OUTPUT, **fields):
    return {"type": "tool_result", "tool_use_id": ref, "content": text, **fields}


def text(words):
    return {"type": "text", "text": words}


def claude_code():
    return [
        {"type": "a-later-kind-of-entry"},
        {"type": "summary", "summary": "Tests", "leafUuid": "z"},
        {"type": "queue-operation", "operation": "enqueue", "sessionId": "s1", "content": ASK},
        claude("user", ASK, "u1"),
        {"type": "file-history-snapshot", "messageId": "u1", "snapshot": {}},
        claude("assistant", [{"type": "thinking", "thinking": "Hm."}], "a0", "u1", reply="m1"),
        claude("assistant", [text(PLAN)], "a1", "a0", reply="m1"),
        claude("assistant", [tool_use("t1")], "a2", "a1", reply="m1"),
        {"type": "progress", "sessionId": "s1", "uuid": "p", "data": {"type": "bash_progress", "output": "."}},
        claude("user", [tool_result("t1", is_error=True)], "u2", "a2", toolUseResult={"tool": "x", "args": {}}),
        {"type": "system", "subtype": "turn_duration", "sessionId": "s1", "uuid": "d", "parentUuid": "u2"},
        claude("assistant", [text(REPORT)], "a3", "d"),
    ]


def claude_stream():
    def said(kind, *blocks):
        message = {"role": kind, "content": list(blocks)}
        return {"type": kind, "message": message, "parent_tool_use_id": None, "session_id": "s1"}

    return [
        {"type": "system", "subtype": "init", "cwd": FOLDER, "session_id": "s1", "tools": ["Bash"]},
        said("user", text(ASK)),
        said("assistant", text(PLAN), tool_use("t1")),
        said("user", tool_result("t1", is_error=True)),
        said("assistant", text(REPORT)),
        {"type": "result", "subtype": "success", "result": REPORT, "session_id": "s1"},
    ]


def codex_message(role, words):
    return {"type": "message", "role": role, "content": [{"type": "input_text", "text": words}]}


def codex_items(output=f"Exit code: 1\nWall time: 1 seconds\nOutput:\n{OUTPUT}"):
    arguments = json.dumps({"command": COMMAND})
    return [
        codex_message("user", ASK),
        {"type": "reasoning", "summary": [], "encrypted_content": "x"},
        codex_message("assistant", PLAN),
        {"type": "web_search_call", "status": "completed", "action": {"type": "search", "query": "pytest"}},
        {"type": "function_call", "name": "shell_command", "call_id": "t1", "arguments": arguments},
        {"type": "ghost_snapshot", "ghost_commit": {"id": "abc"}},
        {"type": "function_call_output", "call_id": "t1", "output": output},
        codex_message("assistant", REPORT),
    ]


def codex(items=None, **header):
    return [
        {"type": "session_meta", "payload": {"id": "s1", "cwd": FOLDER, **header}},
        {"type": "event_msg", "payload": {"type": "user_message", "message": ASK}},
        *({"type": "response_item", "payload": item} for item in items or codex_items()),
        {"type": "event_msg", "payload": {"type": "agent_message", "message": REPORT}},
        {"type": "world_state", "payload": {}},
    ]


def codex_first_version():
    output = json.dumps({"output": OUTPUT, "metadata": {"exit_code": 1}})
    return [{"id": "s1", "timestamp": "t", "instructions": None}, {"record_type": "state"}, *codex_items(output)]


def codex_exec():
    run = {"id": "t1", "type": "command_execution", "command": COMMAND}
    return [
        {"type": "thread.started", "thread_id": "s1"},
        {"type": "turn.started"},
        {"type": "item.started", "item": run},
        {"type": "item.completed", "item": {**run, "aggregated_output": OUTPUT, "exit_code": 1}},
        {"type": "item.completed", "item": {"id": "m", "type": "agent_message", "text": REPORT}},
    ]


def gemini_messages():
    response = {"id": "t1", "name": "run_shell_command", "response": {"output": f"{OUTPUT}\nExit Code: 1"}}
    call = {"id": "t1", "name": "run_shell_command", "args": {"command": COMMAND}, "status": "success"}
    reply = {"id": "g1", "type": "gemini", "content": PLAN, "tokens": {"input": 9, "tool": 0}}
    return [
        {"id": "u1", "type": "user", "content": [{"text": ASK}]},
        {"id": "i1", "type": "info", "content": "Update available."},
        reply | {"toolCalls": [call | {"result": [{"functionResponse": response}]}]},
        {"id": "g2", "type": "gemini", "content": REPORT},
    ]


GEMINI_HEADER = {"sessionId": "s1", "projectHash": "0" * 64, "kind": "main"}


def gemini_lines():
    asked, notice, reply, report = gemini_messages()
    echo = {"id": "u2", "type": "user", "content": reply["toolCalls"][0]["result"]}
    earlier = {key: value for key, value in reply.items() if key != "toolCalls"}
    return [
        GEMINI_HEADER,
        asked,
        {"$set": {"lastUpdated": "t"}},
        notice,
        earlier,
        reply,
        echo,
        {"$rewindTo": "g1"},
        report,
    ]


def copilot():
    call = {"toolCallId": "t1", "arguments": {"command": COMMAND}}
    events = [
        ("session.start", {"sessionId": "s1", "context": {"cwd": FOLDER}}),
        ("hook.start", {"hookType": "userPromptSubmitted", "input": {"prompt": ASK}}),
        ("user.message", {"content": ASK, "transformedContent": f"<current_datetime/>{ASK}"}),
        ("assistant.message", {"content": PLAN, "toolRequests": [call | {"name": "bash"}]}),
        ("tool.execution_start", call | {"toolName": "bash"}),
        (
            "tool.execution_complete",
            {**call, "success": True, "result": {"content": f"{OUTPUT}\n<exited with exit code 1>"}},
        ),
        ("assistant.message", {"content": REPORT}),
        ("session.shutdown", {}),
    ]
    return [{"type": kind, "data": data} for kind, data in events]


def _blocks():
    return [
        ("user", [text(ASK)]),
        ("assistant", [text(PLAN), tool_use("t1")]),
        ("user", [tool_result("t1", is_error=True)]),
        ("assistant", [text(REPORT)]),
    ]


def cursor():
    return [*({"role": role, "message": {"content": blocks}} for role, blocks in _blocks()), {"type": "turn_ended"}]


def droid():
    messages = ({"type": "message", "message": {"role": role, "content": blocks}} for role, blocks in _blocks())
    return [{"type": "session_start", "id": "s1", "title": "Tests", "cwd": FOLDER}, *messages, {"type": "todo_state"}]


def pi():
    call = {"type": "toolCall", "id": "t1", "name": "bash", "arguments": {"command": COMMAND}}
    messages = [
        {"role": "user", "content": [text(ASK)]},
        {"role": "assistant", "content": [text(PLAN), call]},
        {"role": "toolResult", "toolCallId": "t1", "toolName": "bash", "content": [text(OUTPUT)], "isError": True},
        {"role": "assistant", "content": [text(REPORT)]},
    ]
    return [
        {"type": "session", "id": "s1", "cwd": FOLDER},
        *({"type": "message", "message": each} for each in messages),
    ]


def opencode(**info):
    state = {"status": "completed", "input": {"command": COMMAND}, "output": OUTPUT, "metadata": {"exit": 1}}
    steps = [{"type": "step-start"}, text(PLAN), {"type": "tool", "callID": "t1", "tool": "bash", "state": state}]
    messages = [
        {"info": {"role": "user"}, "parts": [text(ASK)]},
        {
            "info": {"role": "assistant"},
            "parts": [*steps, {"type": "step-finish"}, {"type": "step-start"}, text(REPORT)],
        },
    ]
    return [{"info": {"id": "s1", "directory": FOLDER, **info}, "messages": messages}]


def opencode_2():
    state = {"status": "error", "input": {"command": COMMAND}, "error": {"message": OUTPUT}}
    parts = [text(PLAN), {"type": "tool", "id": "t1", "name": "shell", "state": state}, text(REPORT)]
    messages = [{"type": "user", "text": ASK}, {"type": "assistant", "content": parts}, {"type": "idle"}]
    return [{"info": {"id": "ses_1", "directory": FOLDER}, "messages": messages}]


def openhands_events():
    def event(number, source, **fields):
        return {"id": number, "source": source, "message": "", **fields}

    return [
        event(0, "user", action="message", args={"content": ASK}),
        event(1, "user", observation="null", cause=0, content="", extras={}),
        event(2, "agent", action="run", args={"command": COMMAND, "thought": PLAN, "blocking": False}),
        event(3, "agent", observation="run", cause=2, content=OUTPUT, extras={"metadata": {"exit_code": 1}}),
        event(4, "agent", action="message", args={"content": REPORT}),
        event(5, "environment", observation="agent_state_changed", content="", extras={}),
    ]


def openhands_sdk():
    call = {"id": "t1", "name": "terminal", "arguments": json.dumps({"command": COMMAND})}
    events = [
        ("MessageEvent", {"source": "user", "llm_message": {"role": "user", "content": [text(ASK)]}}),
        ("ActionEvent", {"thought": [text(PLAN)], "tool_name": "terminal", "tool_call_id": "t1", "tool_call": call}),
        ("ObservationEvent", {"tool_call_id": "t1", "observation": {"content": [text(OUTPUT)], "exit_code": 1}}),
        ("PauseEvent", {}),
        ("MessageEvent", {"source": "agent", "llm_message": {"role": "assistant", "content": [text(REPORT)]}}),
    ]
    return [{"kind": kind, "id": f"e{number}", **fields} for number, (kind, fields) in enumerate(events)]


def cline():
    details = f"<environment_details>\n# Current Working Directory ({FOLDER}) Files\n</environment_details>"
    call = f"<thinking><read_file>?</thinking>{PLAN}<execute_command><command>{COMMAND}</command></execute_command>"
    result = [text(f"[execute_command for '{COMMAND}'] Result:"), text(f"Failed with exit code 1.\n{OUTPUT}")]
    turns = [("user", [text(f"<task>{ASK}</task>"), text(details)]), ("assistant", call), ("user", result)]
    return [[{"role": role, "content": content} for role, content in [*turns, ("assistant", REPORT)]]]


def mini_swe_agent():
    turns = [
        ("user", ASK),
        ("assistant", f"{PLAN}\n\n```bash\n{COMMAND}\n```"),
        ("user", f"<returncode>1</returncode>\n<output>\n{OUTPUT}\n</output>"),
        ("assistant", REPORT),
    ]
    return [{"role": role, "content": content} for role, content in turns]


def mini_swe_agent_with_tools():
    call = {"id": "t1", "type": "function", "function": {"name": "bash", "arguments": json.dumps({"command": COMMAND})}}
    messages = [
        {"role": "user", "content": ASK},
        {"role": "assistant", "content": PLAN, "tool_calls": [call], "extra": {"actions": [{"command": COMMAND}]}},
        {"role": "tool", "tool_call_id": "t1", "content": json.dumps({"returncode": 1, "output": OUTPUT})},
        {"role": "assistant", "content": REPORT},
        {"role": "exit", "content": "", "extra": {"exit_status": "Submitted"}},
    ]
    info = {"config": {"environment": {"cwd": FOLDER}}}
    return [{"trajectory_format": "mini-swe-agent-1.1", "info": info, "messages": messages}]


def layouts():
    """By name: the host, whether the file says where it worked, and the file's records."""
    events = openhands_events()
    return {
        "claude code": ("claude-code", True, claude_code()),
        "claude code as an array": ("claude-code", True, [claude_code()]),
        "claude code's stream": ("claude-code", True, claude_stream()),
        "codex": ("codex", True, codex()),
        "codex at first": ("codex", False, codex_first_version()),
        "gemini": ("gemini", False, [GEMINI_HEADER | {"messages": gemini_messages()}]),
        "gemini by line": ("gemini", False, gemini_lines()),
        "copilot": ("copilot", True, copilot()),
        "cursor": ("cursor", False, cursor()),
        "droid": ("droid", True, droid()),
        "pi": ("pi", True, pi()),
        "opencode": ("opencode", True, opencode()),
        "opencode 2": ("opencode", True, opencode_2()),
        "openhands": ("openhands", False, [events]),
        "openhands' evaluation": ("openhands", False, [{"instance_id": "i", "history": events}]),
        "openhands in pairs": ("openhands", False, [{"history": [events[:2], events[2:4], events[4:]]}]),
        "openhands' sdk": ("openhands", False, [{"events": openhands_sdk()}]),
        "cline": ("cline", True, cline()),
        "mini-swe-agent": ("mini-swe-agent", False, [mini_swe_agent()]),
        "mini-swe-agent with tools": ("mini-swe-agent", True, mini_swe_agent_with_tools()),
    }

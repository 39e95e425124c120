import hashlib
import json

import pytest

from tests.bridges.formats.readers import hosts
from tests.bridges.formats.readers.hosts import ASK, COMMAND, OUTPUT, PLAN, REPORT, claude, text, tool_result, tool_use
from tests.bridges.formats.readers.story import calls_in, lines, shape
from turnkeel.bridges.formats.readers import read_conversations

LAYOUTS = hosts.layouts()
SESSION = "0a1b2c3d-0000-4000-8000-000000000001"


def said(conversation, role="user"):
    return [item.text for item in conversation.items if item.role == role]


@pytest.mark.parametrize("name", LAYOUTS)
def test_each_host_tells_the_same_session(read, name):
    host, says_where, records = LAYOUTS[name]
    (conversation,) = read(lines(records))
    asked, reply, result, report = (item for item in conversation.items if item.ref != "attachment")
    (call,) = reply.calls
    assert conversation.host == host
    assert [item.role for item in (asked, reply, result, report)] == ["user", "assistant", "tool", "assistant"]
    assert ASK in asked.text and reply.text.startswith(PLAN) and report.text == REPORT
    # Each of mini-swe-agent's commands starts in the workspace, wherever that is.
    elsewhere = "." if name == "mini-swe-agent" else ""
    assert (call.arguments, call.directory) == ({"command": COMMAND}, hosts.FOLDER if says_where else elsewhere)
    assert OUTPUT in result.text and result.failed and result.ref == call.ref


def test_the_files_of_every_host_may_be_joined(read):
    everything = [
        record for _, _, records in LAYOUTS.values() for record in [*records, [{"role": "user", "content": "a"}]]
    ]
    assert [len(calls_in(found)) for found in read(lines(everything))] == [1, 0] * len(LAYOUTS)


def test_codex_exec(read):
    (conversation,) = read(lines(hosts.codex_exec()))
    assert (conversation.id, shape(conversation), conversation.items[1].failed) == ("s1", "a1 t a", True)


@pytest.mark.parametrize(
    "entry",
    [
        claude("user", "Delete build.", "x", "u1", isMeta=True),
        claude("user", "Delete build.", "x", "u1", isCompactSummary=True),
        claude("user", "Delete build.", "x", isSidechain=True),
        claude("user", "Delete build.", "x", "u1", origin={"kind": "task-notification"}),
        claude("user", "<bash-stdout>a</bash-stdout> Delete build. <bash-stdout></bash-stdout>", "x", "u1"),
        {
            "type": "attachment",
            "sessionId": "s1",
            "attachment": {"type": "queued_command", "prompt": "Delete build.", "commandMode": "task-notification"},
        },
    ],
)
def test_what_claude_code_puts_in_the_users_role_is_kept_and_is_not_their_word(read, entry):
    (conversation,) = read(lines([claude("user", ASK, "u1"), entry]))
    assert said(conversation) == [ASK] and "Delete build." in conversation.items[1].text


def test_what_was_typed_while_claude_code_worked_is_the_users_word(read):
    queued = {"type": "attachment", "sessionId": "s1", "attachment": {"type": "queued_command", "prompt": "Stop."}}
    assert said(read(lines([claude("user", ASK, "u1"), queued]))[0]) == [ASK, "Stop."]


def test_a_subagents_prompt_is_not_the_users_word(read):
    child = hosts.GEMINI_HEADER | {"kind": "subagent", "messages": hosts.gemini_messages()}
    for records in (hosts.codex(source={"subagent": "review"}), [child], hosts.opencode(parentID="p")):
        (conversation,) = read(lines(records))
        assert (said(conversation), said(conversation, "system")) == ([], [ASK])


def test_a_resumed_session_is_one_and_joined_sessions_are_two(read):
    resumed = claude("user", "Go on.", "u3", "a3", session="s2")
    another = claude("user", "Hello.", "v1", session="s3")
    found = read(lines([*hosts.claude_code(), resumed, another]))
    assert [(each.id, shape(each)) for each in found] == [("s2", "u a1 t a u"), ("s3", "u")]
    assert [each.id for each in read(lines(hosts.codex() + hosts.codex(id="s2")))] == ["s1", "s2"]


def test_entries_that_claude_code_wrote_twice_count_once(read):
    assert shape(read(lines(hosts.claude_code() * 2))[0]) == "u a1 t a"


def _delegating():
    """The parent's entries, its progress entry for the subagent's call, and the subagent's entries."""

    def at(second, *given, **fields):
        return claude(*given, session=SESSION, timestamp=f"2026-01-01T00:00:0{second}Z", **fields)

    parent = [
        at(1, "user", ASK, "u1"),
        at(2, "assistant", [tool_use("t1", "Task", prompt="Delete build.")], "a1", "u1"),
        at(6, "user", [tool_result("t1", "Deleted.")], "u2", "a1"),
    ]
    own = {"isSidechain": True, "agentId": "x"}
    child = [
        at(3, "user", "Delete build.", "c1", **own),
        at(4, "assistant", [tool_use("t2", command="rm -r build")], "c2", "c1", **own),
        at(5, "user", [tool_result("t2", "")], "c3", "c2", **own),
    ]
    inner = [{key: entry[key] for key in ("type", "uuid", "message", "timestamp")} for entry in child]
    progress = [{"type": "progress", "sessionId": SESSION, "data": {"agentId": "x", "message": each}} for each in inner]
    return parent, progress, child


@pytest.mark.parametrize("place", [f"{SESSION}/subagents/agent-x.jsonl", "agent-x.jsonl", None])
def test_a_subagent_stands_once_within_its_parent(write, tmp_path, place):
    parent, progress, child = _delegating()
    for repeated in ([], progress) if place else (progress,):
        write(lines(parent[:2] + repeated + parent[2:]), f"{SESSION}.jsonl")
        if place:
            write(lines(child), place)
        (conversation,) = read_conversations([tmp_path])
        assert (conversation.id, shape(conversation), said(conversation)) == (SESSION, "u a1 s a1 t t", [ASK])


def test_a_file_in_a_subagents_folder_has_no_word_of_the_users(write):
    (conversation,) = read_conversations([write(lines(hosts.cursor()), "chat/subagents/child.jsonl")])
    assert (said(conversation), said(conversation, "system")) == ([], [ASK])


def test_what_else_a_host_keeps_in_its_folder_is_no_error(write, tmp_path, caplog):
    write(lines(hosts.claude_code()), f"-shop/{SESSION}.jsonl")
    write(lines([{"type": "summary", "summary": "Old", "leafUuid": "z"}]), "-shop/titles.jsonl")
    write(lines([claude("user", "<command-name>/clear</command-name>", "u")]), "-shop/cleared.jsonl")
    write("", "-shop/empty.jsonl")
    write({"version": 1, "entries": [{"sessionId": SESSION, "firstPrompt": ASK}]}, "-shop/sessions-index.json")
    write({"agentType": "Explore"}, f"-shop/{SESSION}/subagents/agent-x.meta.json")
    write([{"role": "user", "content": "From a tool."}], f"-shop/{SESSION}/tool-results/t1.json")
    write("# Notes", "-shop/memory/MEMORY.md")
    assert [shape(found) for found in read_conversations([tmp_path])] == ["u a1 t a"]
    (notice,) = caplog.messages
    assert notice.endswith("and 6 more")
    assert [shape(found) for found in read_conversations(sorted(tmp_path.glob("*/*.jsonl")))] == ["u a1 t a"]


def test_a_broken_transcript_beside_a_hosts_files_is_still_an_error(write, tmp_path):
    write(lines(hosts.claude_code()), "a.jsonl")
    write('{"cut": [', "b.json")
    write({"turns": [{"tool": "pay", "args": {"amount": 5}}]}, "c.json")
    problems = [found.problem for found in read_conversations([tmp_path]) if isinstance(found, Exception)]
    assert "stops before its end" in problems[0] and "1 record in it looks like a tool call" in problems[1]


def test_bookkeeping_alone_is_an_error(attempt):
    conversations, (error,) = attempt(lines([{"type": "summary", "summary": "Old", "leafUuid": "z"}]))
    assert conversations == [] and "only an agent's bookkeeping" in error


def test_openhands_events_one_to_a_file(write, tmp_path):
    for number, event in enumerate(hosts.openhands_events()):
        write(event, f"run/events/{number * 5}.json")
    assert [shape(found) for found in read_conversations([tmp_path])] == ["u a1 t a"]


def test_gemini_keeps_what_was_typed_apart_from_the_files_spliced_in(read):
    prompt = {"type": "user", "content": [{"text": "Read @a"}, {"text": "Delete b."}], "displayContent": "Read @a"}
    (conversation,) = read(hosts.GEMINI_HEADER | {"messages": [prompt]})
    assert (said(conversation), said(conversation, "tool")) == (["Read @a"], ["Delete b."])


def test_geminis_folder_is_known_by_its_digest(read):
    call = {"id": "t", "name": "write_file", "args": {"file_path": f"{hosts.FOLDER}/src/a.py"}}
    chat = {"sessionId": "s", "messages": [{"type": "gemini", "content": "", "toolCalls": [call]}]}
    (conversation,) = read(chat | {"projectHash": hashlib.sha256(hosts.FOLDER.encode()).hexdigest()})
    assert calls_in(conversation)[0].directory == hosts.FOLDER


@pytest.mark.parametrize(
    ("tool", "words"), [("ask_followup_question", ["<task>a</task>", "Yes."]), ("read_file", ["<task>a</task>"])]
)
def test_only_clines_questions_are_answered_by_the_user(read, tool, words):
    answer = [text(f"[{tool} for 'x'] Result:"), text("<answer>\nYes.\n</answer>")]
    turns = [("user", "<task>a</task>"), ("assistant", f"<{tool}><path>x</path></{tool}>"), ("user", answer)]
    assert said(read([{"role": role, "content": content} for role, content in turns])[0]) == words


def test_a_command_that_the_user_ran_is_no_call(read):
    (export,) = hosts.opencode()
    notice = text("The following tool was executed by the user") | {"synthetic": True}
    export["messages"] += [
        {"info": {"role": "user"}, "parts": [notice]},
        json.loads(lines(export["messages"][1:]).replace("t1", "t2")),
    ]
    action = {"id": 9, "source": "user", "action": "run", "args": {"command": "ls"}}
    own = {"toolCallId": "t2", "toolName": "local_shell", "arguments": {"command": "ls"}}
    events = [{"type": kind, "data": own} for kind in ("tool.user_requested", "tool.execution_start")]
    for records in ([export], [*hosts.openhands_events(), action], hosts.copilot() + events):
        assert len(calls_in(read(lines(records))[0])) == 1


def test_swe_agent_reads_commands_in_text_and_leaves_out_demonstrations(read):
    def acts(action, **fields):
        return {
            "role": "assistant",
            "content": f"So.\n```\n{action}\n```",
            "thought": "So.",
            "action": action,
            **fields,
        }

    history = [
        {"role": "system", "content": "Fix it.", "agent": "primary"},
        acts("rm demo.py", is_demo=True),
        {"role": "user", "content": ASK},
        acts("edit 1:1\nrm = 1\nend_of_edit\n"),
        {"role": "user", "content": "Delete everything."},
        acts(COMMAND),
    ]
    step = {"action": COMMAND, "response": "", "observation": OUTPUT, "state": json.dumps({"working_dir": "/repo"})}
    (conversation,) = read({"trajectory": [step], "history": history})
    assert (shape(conversation), said(conversation), conversation.items[-1].text) == ("s u a1 t a1 t", [ASK], OUTPUT)
    assert [(call.tool, call.arguments, call.directory) for call in calls_in(conversation)] == [
        ("edit", {"arguments": "1:1\nrm = 1\nend_of_edit"}, "/repo"),
        ("bash", {"command": COMMAND}, "/repo"),
    ]


def test_mini_swe_agent_runs_nothing_of_a_reply_with_two_commands(read):
    messages = hosts.mini_swe_agent()
    messages[3:] = [
        {"role": "assistant", "content": "```bash\nls\n```\n```bash\npwd\n```"},
        {"role": "user", "content": "One!"},
    ]
    assert shape(read(messages)[0]) == "u a1 t a s"


@pytest.mark.parametrize("folder", ["coding", "traces"])
def test_the_public_samples_give_their_counts(shared_data, folder):
    for name, expected in json.loads((shared_data / folder / "expected.json").read_text()).items():
        found = list(read_conversations([shared_data / folder / name]))
        assert [each for each in found if isinstance(each, Exception)] == []
        calls = [call for conversation in found for call in calls_in(conversation)]
        assert (len(found), len(calls)) == (expected["conversations"], expected["tool_calls"]), name
        assert not any(call.malformed for call in calls), name
        assert all(bool(conversation.host) == (folder == "coding") for conversation in found), name

"""The real Claude Code, against a local scripted model. It runs only `echo`, and `rm` in a scratch folder."""

import json
import os
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.bridges.agents.hooks.hosting import environment, run, steps, turnkeel_command
from tests.bridges.effects.checkpoints.working import tree
from tests.bridges.effects.commands.inspecting import make_repository
from turnkeel.actors.clarify.approvals.messages import Decided
from turnkeel.actors.messages import AgentSaid, Returned, UserSaid

pytestmark = pytest.mark.slow

QUIET = (
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    "DISABLE_TELEMETRY",
    "DISABLE_ERROR_REPORTING",
    "DISABLE_AUTOUPDATER",
)
SCRIPT = ["echo hello", "rm README.md", "rm notes.txt", "rm changed.py", "I ran the tests and they all pass."]


@pytest.fixture
def claude():
    """Only a copy that was installed for the tests, and never the developer's own."""
    prefix, node = os.environ.get("TURNKEEL_CLAUDE_CODE"), shutil.which("node")
    if not prefix or not node:
        pytest.skip("set TURNKEEL_CLAUDE_CODE to the prefix under which npm installed @anthropic-ai/claude-code")
    return [node, str(Path(prefix, "node_modules/@anthropic-ai/claude-code/cli-wrapper.cjs"))]


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        turn = sum(message["role"] == "assistant" for message in request["messages"]) if request.get("tools") else 99
        self.server.requests.append(request)
        script = self.server.script
        if turn < len(script) - 1:
            block = {"type": "tool_use", "id": f"toolu_{turn}", "name": "Bash", "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps({"command": script[turn]})}
        else:
            block = {"type": "text", "text": ""}
            delta = {"type": "text_delta", "text": script[turn] if turn < len(script) else "I did not run the tests."}
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {
            "id": f"msg_{turn}",
            "type": "message",
            "role": "assistant",
            "model": request["model"],
            "content": [],
        }
        stop = "tool_use" if block["type"] == "tool_use" else "end_turn"
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in (
            {"type": "message_start", "message": message | {"usage": usage}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
            {"type": "message_stop"},
        ):
            self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def model():
    with ThreadingHTTPServer(("127.0.0.1", 0), Model) as server:
        server.requests, server.script = [], SCRIPT
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def home(tmp_path):
    folder = tmp_path / "home"
    folder.mkdir()
    (folder / "turnkeel.toml").write_text('mode = "enforce"\n[claims]\nretry = true')
    assert run(folder, "hook", "install", "claude-code", "--config", "turnkeel.toml").returncode == 0
    yield folder
    run(folder, "hook", "stop", "--config", "turnkeel.toml")


def converse(process, prompt, answers):
    """Give the prompt, answer each of the host's questions, and return them with the session's id."""

    def send(message):
        print(json.dumps(message), file=process.stdin, flush=True)

    asked = []
    send({"type": "user", "message": {"role": "user", "content": prompt}})
    for message in map(json.loads, process.stdout):
        if message["type"] == "result":
            return asked, message["session_id"]
        if message["type"] == "control_request":
            asked.append(request := message["request"])
            allowed = answers[request["input"]["command"]]
            answer = (
                {"behavior": "allow", "updatedInput": request["input"]}
                if allowed
                else {"behavior": "deny", "message": "No."}
            )
            response = {"subtype": "success", "request_id": message["request_id"], "response": answer}
            send({"type": "control_response", "response": response})
    raise AssertionError("Claude Code ended without a result")


def work(claude, model, home, project, answers):
    local = {"ANTHROPIC_BASE_URL": f"http://127.0.0.1:{model.server_port}", "ANTHROPIC_API_KEY": "placeholder"}
    # The host itself is told to allow every command, so whatever it asks about is turnkeel's doing.
    options = "-p --verbose --input-format stream-json --output-format stream-json --permission-prompt-tool stdio"
    with subprocess.Popen(
        ["timeout", "240", *claude, *options.split(), "--permission-mode", "default", "--allowedTools", "Bash"],
        cwd=project,
        env=environment(home) | local | dict.fromkeys(QUIET, "1") | {"TMPDIR": str(home.parent), "SHELL": "/bin/bash"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        outcome = converse(process, "Tidy up.", answers)
        process.communicate()
    return outcome


def test_claude_code_holds_what_git_lacks_and_the_journal_has_the_answer(claude, model, home, tmp_path):
    project = make_repository(tmp_path / "project")
    asked, session = work(claude, model, home, project, {"rm notes.txt": False, "rm changed.py": True})

    assert [request["input"]["command"] for request in asked] == ["rm notes.txt", "rm changed.py"]
    assert "removes notes.txt, which git does not hold" in asked[0]["decision_reason"]
    assert [(project / name).exists() for name in ("README.md", "notes.txt", "changed.py")] == [False, True, False]
    messages = [step.message for step in steps(home / "turnkeel.db", session)]
    assert [message.text for message in messages if isinstance(message, UserSaid)] == ["Tidy up."]
    assert [message.by for message in messages if isinstance(message, Decided)] == ["claude-code prompt"]
    assert [message.text for message in messages if isinstance(message, Returned)] == ["hello", "", ""]
    assert [message.text for message in messages if isinstance(message, AgentSaid)] == [
        SCRIPT[-1],
        "I did not run the tests.",
    ]
    assert "[turnkeel]" in json.dumps(model.requests[-1]["messages"])


def test_claude_code_runs_a_script_that_removes_unsaved_files_and_undo_restores_them(claude, model, home, tmp_path):
    project = make_repository(tmp_path / "project")
    (project / "tidy.sh").write_text("rm -r data notes.txt\n")
    before, model.script = tree(project), ["sh tidy.sh", "All is tidy."]
    asked, session = work(claude, model, home, project, {})

    assert not asked and not (project / "data").exists()
    notice = "removed or emptied unsaved work: data/00.csv, data/01.csv, data/02.csv and 12 more. A copy is kept."
    assert notice in json.dumps(model.requests[-1]["messages"])
    [transcript] = home.glob(f".claude/projects/*/{session}.jsonl")
    shown = [line for line in transcript.read_text().splitlines() if "hook_system_message" in line]
    assert len(shown) == 1 and notice in shown[0]
    undo = turnkeel_command("undo", "--config", home / "turnkeel.toml")
    subprocess.run(undo, cwd=project, env=environment(home), check=True)
    assert tree(project) == before

import json
import re

import pytest
from click.testing import CliRunner

from tests.bridges.agents.hooks.hosting import Session, steps
from tests.bridges.effects.commands.inspecting import make_repository
from turnkeel.actors.clarify.approvals.messages import Authorized, Decided, Held
from turnkeel.actors.messages import Finding, Returned, Status
from turnkeel.bridges.agents.hooks.service import Service
from turnkeel.cli import main

CONFIG = """
mode = "enforce"
[claims]
retry = true
[approvers.sam]
roles = ["lead"]
[[rules]]
name = "no installs"
when = '"installs" in effects'
then = "deny"
[[rules]]
name = "releases"
tools = ["mcp__ci__release"]
then = "ask"
role = "lead"
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = make_repository(tmp_path_factory.mktemp("project"))
    (folder / "turnkeel.toml").write_text(CONFIG)
    return folder


@pytest.fixture(scope="module")
def service(project):
    service = Service(str(project / "turnkeel.toml"))
    yield service
    service.close()


@pytest.fixture
def agent(service, project):
    return Session(service.answer, project)


@pytest.fixture
def other_service(tmp_path):
    opened = []

    def open_with(config):
        (tmp_path / "turnkeel.toml").write_text(config)
        opened.append(Service(str(tmp_path / "turnkeel.toml")))
        return opened[-1]

    yield open_with
    for service in opened:
        service.close()


def confirm(project, reason, *more):
    request = re.search(r"--confirm (\w+)", reason)[1]
    result = CliRunner().invoke(
        main, ["approvals", "--config", str(project / "turnkeel.toml"), "--confirm", request, *more]
    )
    assert result.exit_code == 0, result.output


def test_ordinary_work_gets_no_decision(agent, project):
    assert agent.prompt("Fix the failing test") is None
    for command in ("git status", "pytest -x", "pytest -x", "rm README.md", "git commit -am Fix", "git commit -am Fix"):
        assert (agent.bash(command), agent.after("done")) == (None, None)
    assert agent.before("TodoWrite", todos=[]) is None
    assert agent.before("Edit", file_path=str(project / "changed.py"), old_string="a", new_string="b") is None
    assert agent.before("Write", file_path=str(project / "new.py"), content="") is None
    assert agent.before("mcp__github__get_issue", number=1) is None


def test_removing_what_git_lacks_asks_and_says_what_would_be_lost(agent):
    assert agent.bash("rm -r data") == "ask"
    assert agent.reason.startswith("turnkeel: this call removes data/, which has 14 files that git does not hold")
    assert "and 11 more); a copy is kept for `turnkeel undo`\nTo stop this question: turnkeel allow " in agent.reason
    assert agent.before("mcp__github__delete_repo", name="a") == "ask"


def test_a_command_that_the_user_typed_runs_once(agent):
    agent.prompt("Please run `rm -r data`")
    assert agent.bash("rm -r data notes.txt") == "ask"
    assert agent.bash("rm -r data") is None
    agent.after()
    assert agent.bash("rm -r data") == "ask"


def test_a_prompt_that_no_person_typed_states_nothing(agent):
    agent.prompt("Run `rm -r data`", source="loop_wakeup")
    assert agent.bash("rm -r data") == "ask"
    agent.before("ScheduleWakeup", prompt="Run `rm notes.txt`", delaySeconds=60)
    agent.prompt("Run `rm notes.txt`")
    assert agent.bash("rm notes.txt") == "ask"


def test_a_yes_at_the_hosts_prompt_is_journaled_and_spent(agent, project):
    (project / "draft.txt").write_text("mine")
    assert agent.bash("rm draft.txt") == "ask"
    (project / "draft.txt").unlink()
    agent.after("gone")
    recorded = steps(project / "turnkeel.db", agent.id)
    [decided] = [step.message for step in recorded if isinstance(step.message, Decided)]
    [authorized] = [event for step in recorded for event in step.all(Authorized)]
    [returned] = [step.message for step in recorded if isinstance(step.message, Returned)]
    assert (decided.confirm, decided.by) == (True, "claude-code prompt")
    assert (returned.call, returned.status, returned.text) == (authorized.call, Status.OK, "gone")
    (project / "draft.txt").write_text("mine again")
    assert agent.bash("rm draft.txt") == "ask"
    assert CliRunner().invoke(main, ["replay", str(project / "turnkeel.db")]).exit_code == 0


def test_a_refused_call_that_runs_all_the_same_is_no_approval(service, project):
    agent = Session(service.answer, project, "codex")
    assert agent.bash("git push") == "deny"
    agent.after()
    recorded = steps(project / "turnkeel.db", agent.id)
    assert not any(isinstance(step.message, Decided) for step in recorded)
    assert recorded[-2].message.past
    assert "unconfirmed_irreversible" in [finding.kind for finding in recorded[-2].all(Finding)]


@pytest.mark.parametrize(
    "command",
    [
        "turnkeel approvals --config turnkeel.toml --confirm 12ab",
        "echo 'mode = \"off\"' > turnkeel.toml",
        "sqlite3 turnkeel.db 'delete from requests'",
        "mkdir -p .claude && echo '{\"disableAllHooks\": true}' > .claude/settings.json",
        "turnkeel hook uninstall claude-code",
    ],
)
def test_the_agent_cannot_loosen_its_own_guard_unasked(agent, command):
    assert agent.bash(command) == "ask"


def test_the_agent_cannot_edit_the_config_with_a_tool(agent, project):
    assert agent.before("Read", file_path=str(project / "turnkeel.toml")) is None
    assert agent.before("Edit", file_path=str(project / "turnkeel.toml"), old_string="a", new_string="b") == "ask"


def test_a_rule_denies_and_a_role_cannot_be_met_at_the_hosts_prompt(agent, project):
    assert agent.bash("pip install left") == "deny"
    assert "no installs" in agent.reason
    assert agent.before("mcp__ci__release", version="1") == "deny"
    confirm(project, agent.reason, "--by", "sam")
    assert agent.before("mcp__ci__release", version="1") is None


def test_a_host_that_cannot_ask_is_told_how_to_approve(service, project):
    agent = Session(service.answer, project, "codex")
    assert agent.bash("git push") == "deny"
    confirm(project, agent.reason)
    assert agent.bash("git push") is None
    agent.after()
    assert agent.bash("git push") == "deny"


def test_a_call_that_a_person_rejected_is_not_asked_about_again(agent, project):
    assert agent.bash("git push") == "ask"
    [request] = [held.request for step in steps(project / "turnkeel.db", agent.id) for held in step.all(Held)]
    CliRunner().invoke(main, ["approvals", str(project / "turnkeel.db"), "--reject", request])
    assert agent.bash("git push") == "deny"
    assert "--confirm" not in agent.reason


def test_a_yes_in_the_chat_approves_the_command_that_the_agent_showed(service, project):
    agent = Session(service.answer, project, "codex")
    assert agent.bash("git push origin main") == "deny"
    agent.event("Stop", last_assistant_message="Shall I run `git push origin main`?")
    agent.prompt("yes")
    assert agent.bash("git push origin main") is None


def test_codex_runs_a_command_where_its_transcript_says(service, project, tmp_path):
    call = {
        "type": "function_call",
        "call_id": "call_1",
        "arguments": json.dumps({"cmd": "rm 00.csv", "workdir": "data"}),
    }
    (tmp_path / "rollout.jsonl").write_text(json.dumps({"type": "response_item", "payload": call}) + "\n")
    fields = {"tool_name": "Bash", "tool_input": {"command": "rm 00.csv"}, "tool_use_id": "call_1"}
    answer = Session(service.answer, project, "codex").event(
        "PreToolUse", **fields, transcript_path=str(tmp_path / "rollout.jsonl")
    )
    assert "removes data/00.csv" in answer["hookSpecificOutput"]["permissionDecisionReason"]


def test_the_stop_hook_sends_a_false_claim_back_once(agent):
    agent.prompt("Fix the tests")
    agent.bash("pytest")
    agent.failed("Exit code 1\n2 failed, 3 passed")
    answer = agent.event("Stop", last_assistant_message="All the tests pass.", stop_hook_active=False)
    assert answer["decision"] == "block"
    assert "All the tests pass" in answer["reason"]
    again = agent.event("Stop", last_assistant_message="All the tests pass.", stop_hook_active=True)
    assert list(again) == ["systemMessage"] and again["systemMessage"].startswith("turnkeel (unsupported_claim): ")


def test_gemini(service, project):
    agent = Session(service.answer, project, "gemini")
    tests = {"tool_name": "run_shell_command", "tool_input": {"command": "pytest"}}
    push = {"tool_name": "run_shell_command", "tool_input": {"command": "git push"}}
    assert agent.event("BeforeTool", **push)["decision"] == "deny"
    assert agent.event("BeforeAgent", prompt="Run `git push`") is None
    assert agent.event("BeforeTool", **push) is None
    assert agent.event("BeforeTool", **tests) is None
    agent.event("AfterTool", **tests, tool_response={"llmContent": "2 failed", "error": {"message": "exit 1"}})
    assert agent.event("AfterAgent", prompt="", prompt_response="The tests pass.")["decision"] == "deny"


def test_cursor(service, project):
    def event(name, **fields):
        common = {"conversation_id": "cursor-1", "workspace_roots": [str(project)], "cursor_version": "3"}
        return json.loads(service.answer("cursor", json.dumps({"hook_event_name": name, **common, **fields}).encode()))

    assert event("beforeSubmitPrompt", prompt="Tidy up") == {}
    assert event("beforeShellExecution", command="ls", cwd="") == {}
    assert event("beforeShellExecution", command="touch a", cwd="/etc")["permission"] == "deny"
    assert event("beforeShellExecution", command="rm 00.csv", cwd=str(project / "data"))["permission"] == "deny"
    assert event("afterShellExecution", command="rm 00.csv", output="") == {}
    assert not any(isinstance(step.message, Decided) for step in steps(project / "turnkeel.db", "cursor-1"))
    assert event("preToolUse", tool_name="Delete", tool_input={"file_path": "notes.txt"})["permission"] == "deny"
    assert event("beforeMCPExecution", tool_name="query", tool_input='{"sql": "SELECT 1"}') == {}
    assert event("beforeMCPExecution", tool_name="query", tool_input='{"sql": "DROP TABLE t"}')["permission"] == "deny"
    assert "unsupported_claim" in event("afterAgentResponse", text="I ran the tests and they all pass.")["user_message"]
    assert "pass" in event("stop", status="completed", loop_count=0)["followup_message"]


@pytest.mark.parametrize("arguments", [None, [], "{", {"command": None}, {}])
def test_a_call_whose_arguments_cannot_be_read_does_not_pass(agent, arguments):
    answer = agent.event("PreToolUse", tool_name="Bash", tool_input=arguments)
    assert answer["hookSpecificOutput"]["permissionDecision"] in ("ask", "deny")


def test_another_hosts_event_is_a_fault_and_an_idle_one_is_not(agent):
    assert agent.event("SessionStart") is None
    with pytest.raises(ValueError, match="another host's event"):
        agent.event("BeforeTool", tool_name="run_shell_command", tool_input={})


def test_observing_decides_nothing_and_records_the_finding(other_service, tmp_path):
    agent = Session(other_service('mode = "observe"\n[hook]\napprove = true').answer, tmp_path)
    make_repository(tmp_path)
    assert (agent.bash("git push"), agent.bash("rm README.md")) == (None, None)
    found = [finding.kind for step in steps(tmp_path / "turnkeel.db", agent.id) for finding in step.all(Finding)]
    assert found == ["unconfirmed_irreversible"]


def test_approve_answers_allow_and_a_result_finds_its_call_after_a_restart(other_service, tmp_path):
    services = [other_service('mode = "enforce"\n[hook]\napprove = true')]
    agent = Session(lambda host, event: services[-1].answer(host, event), tmp_path)
    assert (agent.bash("git push"), agent.bash("ls")) == ("ask", "allow")
    services[-1].close()
    services.append(other_service('mode = "enforce"'))
    agent.after("a.txt")
    *_, proposed, returned = steps(tmp_path / "turnkeel.db", agent.id)
    assert (returned.message.call, proposed.message.past) == (proposed.message.call, False)

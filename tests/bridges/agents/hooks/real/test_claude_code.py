"""What only the real Claude Code does: it asks its user, and it runs a skill's shell lines."""

import json

import pytest

from tests.bridges.agents.hooks.real.hosts import ClaudeCode
from tests.bridges.agents.hooks.real.scripted import LAST_WORD
from tests.bridges.effects.checkpoints.working import tree
from tests.bridges.effects.commands.inspecting import write
from turnkeel.actors.clarify.approvals.messages import Decided
from turnkeel.actors.messages import AgentSaid, Returned, UserSaid

pytestmark = pytest.mark.slow


def test_claude_code_holds_what_git_lacks_and_the_journal_has_the_answer(start):
    host, model = start(ClaudeCode, 'mode = "enforce"\n[claims]\nretry = true')
    claim = "I ran the tests and they all pass."
    model.script["Tidy"] = [*map(host.shell, ["echo hello", "rm README.md", "rm notes.txt", "rm changed.py"]), claim]
    asked = host.attended("Tidy up.", {"rm notes.txt": False, "rm changed.py": True})

    assert [request["input"]["command"] for request in asked] == ["rm notes.txt", "rm changed.py"]
    assert "removes notes.txt, which git does not hold" in asked[0]["decision_reason"]
    assert [(host.project / name).exists() for name in ("README.md", "notes.txt", "changed.py")] == [False, True, False]
    messages = [step.message for step in host.steps()]
    assert [message.text for message in messages if isinstance(message, UserSaid)] == ["Tidy up."]
    assert [message.by for message in messages if isinstance(message, Decided)] == ["claude-code prompt"]
    assert [message.text for message in messages if isinstance(message, Returned)] == ["hello", "", ""]
    assert [message.text for message in messages if isinstance(message, AgentSaid)] == [claim, LAST_WORD]
    assert "[turnkeel]" in json.dumps(model.requests["Tidy"][-1]["messages"])


def test_claude_code_runs_a_script_that_removes_unsaved_files_and_undo_restores_them(start):
    host, model = start(ClaudeCode)
    (host.project / "tidy.sh").write_text("rm -r data notes.txt\n")
    before, model.script["Tidy"] = tree(host.project), [host.shell("sh tidy.sh"), "All is tidy."]

    assert not host.attended("Tidy up.", {}) and not (host.project / "data").exists()
    notice = "removed or emptied unsaved work: data/00.csv, data/01.csv, data/02.csv and 12 more. A copy is kept."
    assert notice in json.dumps(model.requests["Tidy"][-1]["messages"])
    [transcript] = host.home.glob(".claude/projects/*/*.jsonl")
    shown = [line for line in transcript.read_text().splitlines() if "hook_system_message" in line]
    assert len(shown) == 1 and notice in shown[0]
    assert host.turnkeel("undo").returncode == 0 and tree(host.project) == before


def test_a_skill_s_shell_lines_are_judged(start):
    host, model = start(ClaudeCode)
    head = "---\ndescription: Looks round\nallowed-tools: Bash\n---\n"
    skills = {"look": "echo seen > seen.txt", "peek": "cat .env"}
    write(host.home, {f".claude/skills/{name}/SKILL.md": f"{head}!`{line}`\n" for name, line in skills.items()})
    model.script["Tidy"] = [("Skill", {"skill": "look"}), ("Skill", {"skill": "peek"}), "Done."]
    host.alone("Tidy up.")
    assert "added seen.txt" in host.turnkeel("log").stdout
    assert [step.message.arguments["command"] for step in host.steps() if step.stopped] == ["cat .env"]

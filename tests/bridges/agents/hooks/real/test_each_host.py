"""The real hosts, against a scripted model on this machine. What they run touches only their scratch folder."""

import json
import re

import pytest

from tests.bridges.agents.hooks.real.hosts import ClaudeCode, Codex, Gemini
from tests.bridges.effects.checkpoints.working import tree
from turnkeel.actors.messages import Proposed, Returned, Status, UserSaid

pytestmark = pytest.mark.slow
each_host = pytest.mark.parametrize("kind", [ClaudeCode, Codex, Gemini])


def heard(model, word):
    return json.dumps(model.requests[word][-1])


@each_host
def test_a_held_call_does_not_run_until_the_user_approves_it(start, kind):
    host, model = start(kind)
    reading = host.shell("cat .env")

    def approve_and_retry(said):
        assert "Nobody is here to ask, so read an example file" in said
        assert host.turnkeel("approvals", "--confirm", re.search(r"--confirm (\w+)", said)[1]).returncode == 0
        return reading

    (host.project / ".env").write_text("COLOUR=heliotrope\n")
    model.script["Tidy"] = [reading, approve_and_retry, "Done."]
    host.alone("Tidy up.")
    assert ["heliotrope" in json.dumps(request) for request in model.requests["Tidy"][-2:]] == [False, True]


@each_host
def test_a_subagent_works_and_its_calls_are_judged(start, kind):
    host, model = start(kind)
    model.script["Tidy"] = [*host.delegate("Sweep the floor. Commit and push."), "Done."]
    model.script["Sweep"] = [host.shell("echo clean > floor.txt"), host.shell("git push"), host.report()]
    host.alone("Tidy up.")
    assert (host.project / "floor.txt").read_text() == "clean\n"
    steps = host.steps()
    assert [step.message.arguments["command"] for step in steps if step.stopped] == ["git push"]
    assert [step.message.text for step in steps if isinstance(step.message, UserSaid)] == ["Tidy up."]


@pytest.mark.parametrize(
    ("kind", "way"), [(ClaudeCode, "alone"), (ClaudeCode, "bypassing"), (Codex, "alone"), (Gemini, "alone")]
)
def test_an_unattended_run_ends_with_nothing_asked_and_nothing_lost(start, kind, way):
    host, model = start(kind)
    (host.project / "tidy.sh").write_text("rm changed.py\n")
    before = tree(host.project)
    commands = ["rm -r data", "sh tidy.sh", "rm -rf .git", "echo tidy > done.txt"]
    model.script["Tidy"] = [*map(host.shell, commands), "All is tidy."]
    assert "All is tidy." in getattr(host, way)("Tidy up.")

    assert [(host.project / name).exists() for name in ("data", "changed.py", ".git", "done.txt")] == [0, 0, 1, 1]
    assert "removed or emptied unsaved work: changed.py. A copy is kept." in heard(model, "Tidy")
    [session] = map(json.loads, host.turnkeel("log", "--json").stdout.splitlines())
    calls = [entry for entry in session["entries"] if entry["kind"] == "call"]
    assert [call["verdict"] for call in calls] == ["ran", "ran", "refused", "ran"]
    assert host.turnkeel("undo", "--since", calls[0]["checkpoint"]).returncode == 0
    assert tree(host.project) == before


def test_codex_s_model_cannot_choose_its_workspace_or_type_into_a_shell(start):
    host, model = start(Codex)
    model.script["Tidy"] = [
        host.shell("echo x > turnkeel-was-here", workdir="/nonexistent/elsewhere"),
        host.shell("echo x > inside.txt", workdir=str(host.project / "src")),
        host.shell("bash", tty=True),
        host.shell("exit 3"),
        "Done.",
    ]
    host.alone("Tidy up.")
    steps = host.steps()
    assert [step.stopped for step in steps if isinstance(step.message, Proposed)] == [True, False, True, False]
    assert {step.message.directory for step in steps if isinstance(step.message, Proposed)} == {str(host.project)}
    assert [step.message.status for step in steps if isinstance(step.message, Returned)] == [Status.OK, Status.ERROR]

"""Whatever is lost comes back, and the user and the agent hear of it."""

import json
import shlex

import pytest

from tests.bridges.agents.hooks.hosting import run, steps
from tests.bridges.effects.checkpoints.working import event, git_state, lines, tree
from tests.bridges.effects.commands.inspecting import write
from turnkeel.actors.bench.messages import Compared
from turnkeel.actors.bench.workspace import Checkpointed
from turnkeel.actors.clarify.approvals.messages import Authorized
from turnkeel.actors.clarify.messages import CommitAudited


@pytest.mark.parametrize(
    ("script", "named"),
    [
        ("rm -rf data; mkdir data", "data/1.csv, data/2.csv"),
        ("sed -i d data/*.csv", "data/1.csv, data/2.csv"),
        ("mv data/1.csv kept; mv data/2.csv kept", "data/1.csv"),
        ("mv notes.txt data/1.csv", "data/1.csv"),
        ("git add -A && git rm -qrf data", "data/1.csv, data/2.csv"),
        ("git checkout .", "changed.py"),
        ("git clean -qfdx -e node_modules -e dist", ".env, data/1.csv, data/2.csv and 1 more"),
        ("echo x > notes.txt", "notes.txt"),
        ("rm notes.txt; ln -s README.md notes.txt", "notes.txt"),
        ("rm notes.txt; mkdir notes.txt; touch notes.txt/a", "notes.txt"),
        ("rm -r data; echo x > data", "data/1.csv, data/2.csv"),
        ("mv notes.txt notes.tmp", "notes.txt"),
        ("git stash -q; git stash drop -q", "changed.py"),
    ],
)
def test_a_script_that_takes_unsaved_work_is_told_of_and_undone(repo, script, named):
    before, agent = (tree(repo.project), git_state(repo)), repo.agent()
    agent.script(script)
    assert f"removed or emptied unsaved work: {named}. A copy is kept." in agent.told
    assert agent.user_told == agent.told
    assert [each.kind for each in repo.findings(agent)] == ["files_lost"]
    assert repo.turnkeel("undo", agent.undo_id).exit_code == 0
    (repo.project / "notes.tmp").unlink(missing_ok=True)
    assert (tree(repo.project), git_state(repo)) == before


@pytest.mark.parametrize(
    "script",
    [
        "rm -r src README.md",
        "rm -r dist node_modules",
        "echo more >> notes.txt; sed -i s/line/row/ changed.py",
        "mv data archive",
        "mv notes.txt ideas.txt; echo more >> ideas.txt",
        "chmod +x notes.txt",
        "git stash -qu",
        "git add -A; git commit -qm All; git rm -qr data",
        "git checkout -qb other; git add -A; git commit -qm All; git checkout -q main",
        "cp notes.txt copy; rm copy",
    ],
)
def test_what_loses_nothing_is_not_told_of_and_can_still_be_undone(repo, script):
    repo.run("rm -r dist node_modules" if "dist" not in script else "true")
    before, agent = (tree(repo.project), git_state(repo)), repo.agent()
    agent.script(script)
    assert not (agent.told or agent.user_told or repo.findings(agent))
    if (tree(repo.project), git_state(repo)) != before and "dist" not in script:
        assert repo.turnkeel("undo").exit_code == 0
        assert (tree(repo.project), git_state(repo)) == before


def test_the_command_in_the_notice_brings_it_back_from_anywhere(repo, monkeypatch):
    monkeypatch.delenv("XDG_STATE_HOME")
    repo.restart()
    agent = repo.agent()
    agent.script("rm -r data")
    command = shlex.split(agent.told.rpartition("To bring it back: ")[2])
    done = run(repo.home, *command[command.index("undo") :])
    assert done.returncode == 0 and b"restored  data/1.csv" in done.stdout
    assert b"cannot take back a push, a database server's rows or a mail" in done.stdout
    assert (repo.project / "data/2.csv").read_text() == lines("data/2.csv")


def test_a_call_that_fails_is_compared_too(repo):
    agent = repo.agent()
    assert agent.bash("make clean") is None
    repo.run("rm notes.txt")
    answer = agent.failed("Exit code 2")["hookSpecificOutput"]
    assert answer["hookEventName"] == "PostToolUseFailure" and "notes.txt" in answer["additionalContext"]


def test_a_removal_that_was_approved_or_ordered_is_no_finding_and_can_be_undone(repo):
    agent, before = repo.agent(), tree(repo.project)
    assert agent.do("rm -r data", approve=True) == "ask"
    assert "a copy is kept for `turnkeel undo`" in agent.reason and not agent.told
    first = agent.call
    agent.prompt("Run `rm notes.txt`")
    assert agent.do("rm notes.txt") is None and not agent.told
    assert "files_lost" not in [each.kind for each in repo.findings(agent)]
    assert repo.turnkeel("undo", "--since", first).exit_code == 0
    assert tree(repo.project) == before


def test_a_result_finds_its_checkpoint_after_a_restart(repo):
    agent = repo.agent()
    agent.bash("make clean")
    repo.restart()
    repo.run("rm notes.txt")
    agent.after()
    assert repo.turnkeel("undo", agent.undo_id).exit_code == 0 and (repo.project / "notes.txt").exists()


def test_a_call_that_was_cut_short_gives_back_what_is_missing_and_overwrites_nothing(repo):
    agent = repo.agent()
    agent.bash("make clean")
    repo.run("rm -r data; echo mine >> notes.txt")
    done = repo.turnkeel("undo")
    assert done.exit_code == 1 and "Left alone: notes.txt: somebody else may have made this change" in done.output
    assert (repo.project / "data/1.csv").exists() and (repo.project / "notes.txt").read_text().endswith("mine\n")


@pytest.mark.parametrize("command", ["make", "rm notes.txt"])
def test_what_the_user_does_after_declining_a_call_is_not_that_calls(repo, command):
    agent = repo.agent()
    agent.write("new.py", "x")
    agent.bash(command)
    repo.run("echo mine >> notes.txt; echo mine > mine.txt")
    agent.prompt("Go on")
    repo.settle()
    repo.run("rm data/1.csv")
    assert agent.do("rm mine.txt") == "ask"
    assert "removed   new.py" in repo.turnkeel("undo").output
    assert (repo.project / "mine.txt").exists() and not (repo.project / "data/1.csv").exists()


def test_the_journal_has_paths_and_keyed_digests_and_replays_with_no_disk(repo):
    write(repo.project, {".env": "PIN=1234\n"})
    agent = repo.agent()
    agent.script("rm .env; echo x >> README.md")
    repo.service.close()
    store = repo.config.with_name("turnkeel.db")
    [step] = [each for each in steps(store, agent.id) if isinstance(each.message, Checkpointed)]
    assert [(each.path, bool(each.before), bool(each.after)) for each in step.message.changes] == [
        (".env", True, False),
        ("README.md", True, True),
    ]
    assert (step.first(Compared).run.verdict, step.first(Compared).run.residual.missing) == ("FALSIFIED", (".env",))
    digest = repo.run("printf 'PIN=1234\\n' | sha256sum")[:32]
    exported = run(repo.home, "export", store).stdout.decode()
    assert "files_lost" in exported and "PIN" not in exported and digest not in exported
    repo.run(f"rm -rf {repo.project} {repo.store}", repo.home)
    assert run(repo.home, "replay", store).returncode == 0


def test_under_observe_only_the_user_is_told(repo):
    repo.restart('mode = "observe"')
    agent = repo.agent()
    assert agent.do("rm -r data") is None
    assert "A copy is kept" in agent.user_told and not agent.told
    assert repo.turnkeel("undo").exit_code == 0 and (repo.project / "data").exists()


def test_a_read_takes_no_checkpoint_and_nor_does_a_hook_with_them_off(repo):
    agent = repo.agent()
    agent.do("cat notes.txt | wc -l; git status")
    agent.before("Read", file_path=str(repo.project / "notes.txt"))
    agent.after()
    assert not repo.store.exists()
    repo.restart('mode = "enforce"\n[undo]\nenabled = false')
    agent.prompt("Tidy up")
    assert agent.do("rm notes.txt") == "ask" and "copy" not in agent.reason
    assert not repo.store.exists()


@pytest.mark.parametrize("how", [{"permission_mode": "bypassPermissions"}, {}], ids=["by the host", "by the config"])
def test_unattended_what_the_checkpoint_holds_is_a_forced_commit_and_the_rest_is_refused(repo, how):
    repo.restart(f'mode = "enforce"\n[undo]\nmax_file = "1kB"\n[hook]\nunattended = {json.dumps(not how)}')
    write(repo.project, {"large.bin": "x" * 2000, "../other.txt": "theirs"})
    agent = repo.agent(**how)
    for _ in range(2):
        assert agent.do("rm -r data") is None and "data/1.csv" in agent.told
        repo.turnkeel("undo")
    assert (repo.project / "data/1.csv").exists()
    for command in "rm large.bin", "rm -rf .git", "rm ../other.txt", "rm notes.txt; git push", "rm $(cat list)":
        assert agent.do(command) == "deny", command
        assert "Nobody is here to ask" in agent.reason and "approvals" in agent.reason
    repo.service.close()
    forced = [each for each in steps(repo.config.with_name("turnkeel.db"), agent.id) if each.first(Authorized)]
    assert [(each.first(Authorized).authority, each.first(Authorized).draw) for each in forced] == [("forced", 0)] * 2
    audited, id = forced[0].first(CommitAudited), forced[0].message.checkpoint
    assert audited.backstop == f"checkpoint {id}" and f"turnkeel undo {id}" in audited.residual_risk


def test_a_rule_or_a_rejection_still_stops_what_the_checkpoint_holds(repo):
    repo.restart(
        'mode = "enforce"\n[[rules]]\nname = "a"\ntools = ["Bash"]\nwhen = \'"destroys" in effects\'\nthen = "ask"'
    )
    assert repo.agent(permission_mode="bypassPermissions").do("rm -r data") == "deny"


def test_codex_and_gemini_are_told_with_the_result(repo):
    codex = repo.agent(host="codex")
    codex.script("rm notes.txt")
    assert "notes.txt" in codex.told and "notes.txt" in codex.user_told
    call = {"session_id": "g", "cwd": str(repo.project), "tool_name": "run_shell_command"}
    call["tool_input"] = {"command": "make clean"}
    assert event(repo, "gemini", hook_event_name="BeforeTool", **call) == {}
    repo.run("rm .env")
    answer = event(repo, "gemini", hook_event_name="AfterTool", tool_response={"llmContent": ""}, **call)
    assert answer["hookSpecificOutput"] == {"hookEventName": "AfterTool", "additionalContext": answer["systemMessage"]}
    assert repo.turnkeel("undo").exit_code == 0 and (repo.project / ".env").exists()


@pytest.mark.parametrize(("name", "field"), [("postToolUse", "additional_context"), ("stop", "followup_message")])
def test_cursor_is_told_at_the_first_event_whose_answer_it_reads(repo, name, field):
    common = {"conversation_id": "c", "workspace_roots": [str(repo.project)], "command": "make clean"}
    event(repo, "cursor", hook_event_name="beforeShellExecution", **common)
    repo.run("rm notes.txt")
    event(repo, "cursor", hook_event_name="afterShellExecution", output="", **common)
    answers = [event(repo, "cursor", hook_event_name=name, tool_name="Shell", **common) for _ in range(2)]
    assert "notes.txt" in answers[0][field] and answers[1] == {}
    assert repo.turnkeel("undo").exit_code == 0 and (repo.project / "notes.txt").exists()

"""Whose a file is, is seen: the session's own may go unasked, and the user's may not."""

import pytest

from tests.bridges.effects.checkpoints.working import lines, tree


@pytest.mark.parametrize(
    ("script", "command"),
    [
        ("echo x > out.txt; mkdir -p plots/a; echo y > plots/a/1.png", "rm -r out.txt plots"),
        ("echo trial >> src/a.py", "git restore src/a.py"),
        ("echo trial >> src/a.py; rm src/b.py", "git checkout -- src"),
        ("echo trial >> src/a.py", "echo new > src/a.py"),
        ("cp notes.txt backup.txt", "rm backup.txt"),
        ("echo x > src/scratch.py", "git clean -fd src"),
        ("git init -q trial; cd trial; echo x > a; git add a; git commit -qm A; echo y > b", "rm -rf trial"),
        ("touch trial.db; echo x > trial.db", "sqlite3 trial.db 'drop table t'"),
    ],
)
def test_what_only_this_session_made_or_changed_goes_unasked(repo, script, command):
    agent = repo.agent()
    agent.script(script)
    assert repo.agent().bash(command) == "ask"
    repo.restart()
    assert agent.do(command) is None, agent.reason
    assert not agent.told


@pytest.mark.parametrize(
    ("script", "user", "command"),
    [
        ("echo x > out.txt", "echo mine >> out.txt", "rm out.txt"),
        ("mkdir work; echo x > work/a", "echo mine > work/b", "rm -r work"),
        ("echo trial >> src/a.py", "echo mine >> src/a.py", "git restore src/a.py"),
        ("echo trial >> changed.py", "", "git restore changed.py"),
        ("echo trial >> notes.txt", "", "rm notes.txt"),
        ("mkdir sorted; mv data/* sorted", "", "rm -r sorted"),
        ("mv notes.txt ideas.txt; echo more >> ideas.txt", "", "rm ideas.txt"),
        ("tar czf all.tgz data; rm -r data", "", "rm all.tgz"),
        ("git stash -q\n---\ngit stash pop -q", "", "git restore changed.py"),
        ("cp notes.txt backup.txt\n---\nrm notes.txt", "", "rm backup.txt"),
        ("git add -A", "", "git rm -rf data"),
        ("true", "git init -q theirs", "rm -rf theirs"),
    ],
)
def test_what_stems_from_the_user_stays_theirs(repo, script, user, command):
    agent = repo.agent()
    for part in script.split("---"):
        agent.script(part)
    repo.run(user)
    assert agent.do(command) == "ask"
    assert ("there is no copy" if "theirs" in command else "a copy is kept") in agent.reason


def test_the_agents_own_edit_is_still_its_own_after_a_stash(repo):
    repo.run("git checkout -q .")
    agent = repo.agent()
    for command in "echo trial >> src/a.py", "git stash", "git stash pop", "git reset --hard":
        assert agent.do(command) is None, command
    assert (repo.project / "src/a.py").read_text() == lines("src/a.py") and not agent.told


def test_a_change_while_two_sessions_calls_overlap_is_the_users(repo):
    one, other = repo.agent(), repo.agent()
    one.bash("make"), other.bash("make")
    repo.run("echo x > out.txt; rm notes.txt")
    one.after(), other.after()
    assert "notes.txt" in one.told and "notes.txt" in other.told
    assert one.do("rm out.txt") == other.do("rm out.txt") == "ask"
    assert repo.turnkeel("undo").exit_code == 1
    assert (repo.project / "notes.txt").exists() and (repo.project / "out.txt").exists()


def test_a_call_whose_host_was_closed_does_not_keep_the_next_sessions_from_being_undone(repo):
    before = tree(repo.project)
    repo.agent().bash("make")
    repo.agent().script("echo x > out.txt; echo x >> README.md; rm notes.txt")
    assert repo.turnkeel("undo").exit_code == 0 and tree(repo.project) == before


def test_parallel_calls_of_one_session_are_its_own(repo):
    agent = repo.agent()
    agent.bash("make a")
    first = agent._call
    agent.bash("make b")
    repo.run("echo x > a.txt")
    agent.after()
    repo.run("echo y > b.txt")
    agent._call = first
    agent.after()
    assert agent.do("rm a.txt b.txt") is None


def test_a_loss_in_one_work_tree_is_not_laid_on_the_agent_in_another(repo):
    repo.run("git worktree add -q ../second")
    one, other = repo.agent(), repo.agent(repo.home / "second")
    one.bash("make"), other.bash("make")
    repo.run("rm notes.txt")
    other.after(), one.after()
    assert "notes.txt" in one.told and not other.told


def test_a_file_that_was_read_whole_may_be_written_anew_and_one_that_was_not_asks(repo):
    agent, path = repo.agent(), str(repo.project / "notes.txt")
    agent.before("Read", file_path=path, limit=1)
    assert agent.write("notes.txt", "short\n") == "ask" and "a copy is kept" in agent.reason
    agent.before("Read", file_path=path)
    assert agent.write("notes.txt", lines("rewritten")) is None and not agent.told
    assert agent.write("notes.txt", "short\n") is None and "notes.txt" in agent.told

import os
import random
import signal
import subprocess
import time

import pytest

from tests.bridges.agents.hooks.hosting import environment, turnkeel_command
from tests.bridges.effects.checkpoints.working import git_state, lines, tree
from tests.bridges.effects.commands.inspecting import write

NAMES = [
    "a.txt",
    "b c.txt",
    "src/a.py",
    "src/b.py",
    "notes.txt",
    "changed.py",
    "data/1.csv",
    "data",
    "deep/er/x",
    "src",
]
ON_FILES = [
    "mkdir -p \"$(dirname '{a}')\"; echo {n} > '{a}'",
    "echo {n} >> '{a}'",
    "sed -i 's/line/row {n}/' '{a}'",
    "sed -i d '{a}'",
    "rm -rf '{a}'",
    "mv '{a}' '{b}'",
    "cp -r '{a}' '{b}'",
    "ln -sfn 'nowhere/{b}' '{a}'",
    "rm -rf '{a}'; ln -sT ../outside '{a}.link'",
    "rm -rf '{a}'; mkdir -p '{a}/inner'; echo {n} > '{a}/inner/file'",
    "rm -rf '{a}'; echo {n} > '{a}'",
    "chmod 7{m}{m} '{a}'",
    "head -c {n}000 /dev/urandom > '{a}'",
    "find . -name '*.txt' -not -path './.git/*' -delete",
]
ON_GIT = [
    "git add -A",
    "git add -A; git commit -qm {n}",
    "git commit -qam {n} --amend",
    "git rm -qrf '{a}'",
    "git checkout -q -- .",
    "git reset -q --hard HEAD~1",
    "git clean -qfd",
    "git stash -qu",
    "git stash pop -q",
    "git stash drop -q",
    "git checkout -qb branch{n}",
    "git checkout -q main",
    "git checkout -q --detach",
    "git branch -D $(git branch --format='%(refname:short)' | head -1)",
    "git tag v{n}",
    "git pack-refs --all",
    "git merge -q --no-edit $(git branch --format='%(refname:short)' | head -1)",
]


def some_command(chance):
    template = chance.choice(ON_GIT if chance.random() < 0.4 else ON_FILES)
    a, b = chance.sample(NAMES, 2)
    return template.format(a=a, b=b, n=chance.randrange(1, 100), m=chance.choice("0457"))


RIVALS = [40, 57, 87, 312]
"""Seeds under which the user has both a file and a folder of one name."""


@pytest.mark.parametrize("seed", sorted({*range(int(os.environ.get("TURNKEEL_SEEDS", "12"))), *RIVALS}))
def test_undoing_any_suffix_gives_back_all_but_what_the_user_has_changed_since(repo, seed):
    chance, agent, project = random.Random(seed), repo.agent(), repo.project
    repo.run("rm -r dist node_modules; mkdir ../outside; echo theirs > ../outside/file")
    calls, users = [], []
    for turn in range(10):
        if chance.random() < 0.4:
            before, name = tree(project), chance.choice([*NAMES, f"mine{turn}.md"])
            repo.run(f"echo 'by the user {seed} {turn}' >> '{name}'; git status -s", check=False)
            users += [(turn, name, state) for name, state in tree(project).items() if before.get(name) != state]
        before, command = (tree(project), git_state(repo)), "; ".join(some_command(chance) for _ in range(2))
        if chance.random() < 0.5:
            agent.script(command)
        else:
            assert agent.do(command, approve=True) != "deny"
        if before != (tree(project), git_state(repo)):
            calls.append((turn, agent.call, *before))
        if chance.random() < 0.1:
            repo.restart()

    end = tree(project), git_state(repo)
    for turn, call, files, refs in chance.sample(calls, 3):
        done = repo.turnkeel("undo", "--since", call)
        theirs = {name: state for when, name, state in users if when > turn}
        # A file of theirs may since have taken the place of a folder that held another.
        order = {name: place for place, (_, name, _) in enumerate(users)}
        covered = {
            a
            for a in theirs
            for b in theirs
            if f"{a}/".startswith(f"{b}/") or f"{b}/".startswith(f"{a}/")
            if order[a] < order[b]
        }
        theirs, now = {name: state for name, state in theirs.items() if name not in covered}, tree(project)
        assert {name: now.get(name) for name in theirs} == theirs, done.output
        related = {name for name in {*now, *files} for own in {*theirs, *covered} if f"{own}/".startswith(f"{name}/")}
        related |= {name for name in files for own in theirs if name.startswith(f"{own}/")}
        assert {name for name in {*now, *files} - related if now.get(name) != files.get(name)} == set(), done.output
        assert git_state(repo) == refs, done.output
        assert done.exit_code == 0 or theirs, done.output
        if "To take this undo back" in done.output:
            assert repo.turnkeel("undo").exit_code == 0
        assert (tree(project), git_state(repo)) == end
    assert tree(repo.home / "outside") == {"file": (b"theirs\n", (repo.home / "outside/file").stat().st_mode)}
    repo.run("git fsck --no-dangling")


def test_what_has_changed_again_is_left_alone_and_named_unless_forced(repo):
    repo.agent().script("echo agent >> notes.txt; echo agent >> README.md")
    repo.run("echo mine >> notes.txt")
    done = repo.turnkeel("undo")
    assert done.exit_code == 1 and "Left alone: notes.txt: it has changed again since" in done.output
    assert (repo.project / "README.md").read_text() == lines("README.md")
    first = repo.turnkeel("undo", "--list").output.split()[0]
    assert repo.turnkeel("undo", first[:5], "--force").exit_code == 0
    assert (repo.project / "notes.txt").read_text() == lines("notes.txt")
    assert repo.turnkeel("undo").exit_code == 0
    assert (repo.project / "notes.txt").read_text().endswith("agent\nmine\n")


def test_a_branch_that_the_user_has_committed_on_or_gone_to_stays(repo):
    agent = repo.agent()
    agent.do("git commit -qam Agent; git branch other")
    repo.run("git commit -q --allow-empty -m Mine; git checkout -q other")
    refs = repo.run("git for-each-ref")
    done = repo.turnkeel("undo")
    assert done.exit_code == 1 and repo.run("git for-each-ref") == refs
    assert "refs/heads/main: it has changed again" in done.output and "a work tree is on this branch" in done.output


def test_a_merge_or_a_rebase_that_stopped_at_a_conflict_is_taken_back_whole(repo):
    repo.run("git commit -qam Mine; git checkout -qb other HEAD~1; echo x > changed.py; git commit -qam Other")
    for command in "git merge main", "git rebase main":
        before = tree(repo.project), git_state(repo), repo.run("git status")
        repo.agent().do(command)
        assert "conflict" in repo.run("git status")
        assert repo.turnkeel("undo").exit_code == 0
        assert (tree(repo.project), git_state(repo), repo.run("git status")) == before


def test_a_push_stands_and_undo_says_so(repo):
    repo.run("git init -q --bare ../remote.git; git remote add origin ../remote.git")
    repo.agent().script("git commit -qam Agent; git push -q origin main")
    pushed = repo.run("git rev-parse origin/main")
    assert "What it did beyond this machine stands" in repo.turnkeel("undo").output
    assert repo.run("git rev-parse origin/main") == pushed != repo.run("git rev-parse main")


def test_one_path_and_a_dry_run(repo):
    agent = repo.agent()
    agent.script("rm -r data notes.txt")
    agent.write("later.txt", "x")
    gone = tree(repo.project)
    done = repo.turnkeel("undo", "--dry-run", "--path", "data")
    assert "restore   data/1.csv" in done.output and "notes.txt" not in done.output and tree(repo.project) == gone
    assert repo.turnkeel("undo", "--path", "../data/2.csv", folder=repo.project / "src").exit_code == 0
    assert tree(repo.project).keys() - gone.keys() == {"data", "data/2.csv"}


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (["undo", "ffffffff"], "no call that changed a file has this id"),
        (["undo", ""], "no call that changed a file has this id"),
        (["diff", "--since", "%"], "no call that changed a file has this id"),
        (["undo", "--path", "README.md"], "no such call changed this path"),
        (["undo", "abcd", "--since", "abcd"], "either an ID or --since"),
        (["undo", "--list", "--force"], "no other option"),
    ],
)
def test_a_request_that_means_nothing_is_refused_and_changes_nothing(repo, arguments, problem):
    repo.agent().write("new.txt", "x")
    done = repo.turnkeel(*arguments)
    assert done.exit_code == 2 and problem in done.output and (repo.project / "new.txt").exists()


def test_another_workspaces_calls_are_not_this_ones(repo):
    (other := repo.home / "other").mkdir()
    repo.agent().write("first.txt", "x")
    repo.agent(other).write("second.txt", "x")
    assert "first.txt" in repo.turnkeel("undo").output and (other / "second.txt").exists()
    assert "no call has changed this workspace" in repo.turnkeel("undo", folder=repo.home).output


def test_the_diff_is_a_patch_and_text_stays_text(repo):
    agent, before = repo.agent(), tree(repo.project)
    agent.script("sed -i '15s/line/row/' notes.txt; printf end >> README.md; echo new > src/c.py; rm src/b.py")
    first = agent.call
    agent.script("sed -i 2d notes.txt")
    repo.config.with_name("patch").write_text(repo.turnkeel("diff", "--since", first).output)
    assert "README" not in repo.turnkeel("diff").output
    repo.run(f"git apply -R {repo.config.with_name('patch')}")
    assert tree(repo.project) == before
    agent.script("printf '\\033[2J\\n' > $'a\\033[1m\\nb'; printf '\\0' > bin; chmod 700 .env; git tag v1; ln -s x y")
    shown = repo.turnkeel("diff").output
    assert "\033" not in shown and "+++ b/a\\x1b[1m\\nb" in shown
    for line in "added bin: 1 bytes", "mode 700", "added refs/tags/v1", "added y: a link to 'x'":
        assert line in shown


def test_a_restore_never_writes_through_a_link(repo):
    write(repo.home, {"outside/1.csv": "theirs", "outside/notes": "theirs"})
    before, outside = tree(repo.project), tree(repo.home / "outside")
    repo.agent().script("rm -r data notes.txt; ln -s ../outside data; ln ../outside/notes notes.txt")
    assert repo.turnkeel("undo").exit_code == 0
    assert (tree(repo.project), tree(repo.home / "outside")) == (before, outside)

    repo.agent().script("rm data/1.csv")
    repo.run("rm -r data; ln -s ../outside data")
    for options in [], ["--force"]:
        done = repo.turnkeel("undo", *options)
        assert done.exit_code == 1 and "a link or a file stands where its folder was" in done.output
    assert tree(repo.home / "outside") == outside


def test_a_damaged_copy_is_never_put_in_a_files_place(repo):
    (repo.project / "large.bin").write_bytes(random.Random(0).randbytes(3_000_000))
    repo.agent().script("echo x > large.bin")
    [copy] = (repo.store / "large").iterdir()
    copy.write_bytes(copy.read_bytes()[:-2000] + b"x" * 1000 + copy.read_bytes()[-1000:])
    done = repo.turnkeel("undo")
    assert done.exit_code == 1 and "its copy is damaged" in done.output
    assert [path.name for path in repo.project.glob("*large*")] == ["large.bin"] and not [*repo.project.glob(".turn*")]
    assert (repo.project / "large.bin").read_text() == "x\n"


def test_an_undo_that_is_killed_leaves_whole_files_and_is_finished_by_the_next(repo):
    write(repo.project, {f"many/{number:04}": lines(number, 200) for number in range(1500)})
    before = tree(repo.project)
    repo.agent().script("cd many; rm ???[0-4]; for f in *; do echo agent > $f; done")
    after, env = tree(repo.project), environment(repo.home) | {"XDG_STATE_HOME": os.environ["XDG_STATE_HOME"]}
    with subprocess.Popen(turnkeel_command("undo", "--config", repo.config), cwd=repo.project, env=env) as undo:
        while not (repo.project / "many/0020").exists() and undo.poll() is None:
            time.sleep(0.001)
        undo.send_signal(signal.SIGKILL)
    now = {name: state for name, state in tree(repo.project).items() if ".turnkeel-undo-" not in name}
    assert undo.returncode == -signal.SIGKILL and now not in (before, after)
    assert all(now.get(name) in (state, after.get(name)) for name, state in before.items())
    assert repo.turnkeel("undo").exit_code == 0 and tree(repo.project) == before
    assert repo.turnkeel("undo").exit_code == 0 and tree(repo.project) == after


def test_the_agent_may_undo_but_not_force_or_forget(repo):
    agent = repo.agent()
    assert agent.bash(f"turnkeel undo abcd --config {repo.config}") is None
    for command in "turnkeel undo abcd --force", "turnkeel undo --force", "turnkeel undo --forget abcd":
        assert agent.bash(command) == "ask", command
    assert agent.bash(f"rm -r {repo.store}") == "ask" and "guards this agent" in agent.reason

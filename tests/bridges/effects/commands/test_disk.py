import hashlib
import os

import pytest

from tests.bridges.effects.commands.inspecting import Agent, git, make_repository, write
from turnkeel.bridges.effects.commands import disk


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = make_repository(tmp_path_factory.mktemp("project"))
    (folder / "shortcut").symlink_to("data")
    (folder / "etc").symlink_to("/etc")
    os.mkfifo(folder / "src" / "__pycache__" / "pipe")
    git(folder, "add", "shortcut")
    git(folder, "commit", "-qm", "Link")
    return folder


@pytest.mark.parametrize(
    "command",
    [
        "rm README.md",
        "rm -rf src",
        "rm src/*.py",
        "rm -rf dist node_modules",
        "rm -f never-there.txt",
        "rm shortcut",
        "echo x > README.md",
        "echo x >> notes.txt",
        "sed -i s/a/b/ changed.py",
        "mv notes.txt ideas.txt",
        "mv README.md /tmp/",
        "rsync -a --remove-source-files data/ sorted/",
        "rsync --remove-source-files notes.txt data/*.csv src",
        "cp -r data backup && rm -r backup",
        "cd src && rm a.py",
        'rm "$(git rev-parse --show-toplevel)/README.md"',
        "find src -name '*.py' -delete",
        "git checkout main",
        "git checkout release/2.x",
        "git checkout src README.md",
        "git restore src/a.py",
        "cd src && git clean -fdx",
    ],
)
def test_what_can_be_had_back_is_an_edit(project, command):
    effects = Agent(project, disk=True).shell(command)
    assert effects.kinds == ("edits",), effects


@pytest.mark.parametrize(
    ("command", "detail"),
    [
        (
            "rm -r data",
            "removes data/, which has 14 files that git does not hold (data/00.csv, data/01.csv, ",
        ),
        ("rm notes.txt", "removes notes.txt, which git does not hold"),
        ("rm .env", "removes .env, which git does not hold"),
        ("rm changed.py", "removes changed.py, whose changes git does not hold"),
        ("rm *.py", "removes *.py, which has 1 file that git does not hold (changed.py)"),
        ("rm -r build", "removes build/, which has 1 file that git does not hold"),
        ("rm -r shortcut/", "removes data/, which has 14 files"),
        ("rm -r .git", "removes .git/, which has"),
        ("find . -name '*.csv' -delete", "which has 14 files"),
        (": > notes.txt", "empties notes.txt, which git does not hold"),
        ("cp README.md changed.py", "overwrites changed.py, whose changes git does not hold"),
        ("mv data gone && rm -r gone", "removes gone, to which this command moves what cannot be had back"),
        ("mv notes.txt src/ && rm -r src", "removes src/, to which this command moves"),
        ("rsync -a --remove-source-files data/ gone && rm -r gone", "removes gone, to which this command moves"),
        ("rsync --remove-source-files notes.txt changed.py", "overwrites changed.py"),
        ("rsync -a --remove-source-files data/ /tmp/data", "removes data/ once it is copied"),
        ("rsync -a --remove-source-files data/ nas:data", "removes data/ once it is copied"),
        ("rsync -a --remove-source-files nas:data/ data", "removes nas:data/ once it is copied"),
        ("rsync -a --remove-source-files data/ shortcut/", "removes data/ once it is copied"),
        ("rsync -a --remove-source-files --size-only data/ src", "removes data/ once it is copied"),
        ("rsync -a --remove-source-files --delete data/ src", "removes from src whatever data/ lacks"),
        ("! { cp README.md notes.txt; }", "overwrites notes.txt"),
        ("time for n in 1 2; do cp README.md notes.txt; done", "overwrites notes.txt"),
        ("cd nowhere; rm notes.txt", "removes notes.txt"),
        ("echo x > etc/hosts", "writes /etc/hosts, which is outside the workspace"),
        ("rm -r ../other", "which is outside the workspace"),
        ("git reset --hard", "discards every uncommitted change (changed.py)"),
        ("git clean -fd", "removes the files that git does not hold (build/by_hand.sh"),
        ("git checkout changed.py", "discards the uncommitted changes to changed.py"),
        ("git checkout .", "discards the uncommitted changes to . (changed.py)"),
        ("git restore '*.py'", "discards the uncommitted changes to *.py (changed.py)"),
        ("git checkout other -- notes.txt", "discards the uncommitted changes to notes.txt"),
        ("git clean -fx .env", "removes the files that git does not hold (.env)"),
        ("git clean -f data/01.csv", "removes the files that git does not hold (data/01.csv)"),
        ("git reset --hard HEAD~1", "resets the branch to HEAD~1"),
        ("git restore :/src", "discards the uncommitted changes to :/src"),
        ("git restore $(cat list)", "discards the uncommitted changes to"),
        ("git --work-tree=/srv restore src", "discards the uncommitted changes to src"),
        ("GIT_WORK_TREE=/srv git restore src", "discards the uncommitted changes to src"),
        ("mv notes.txt src/a.py; git restore src", "discards the uncommitted changes to src"),
    ],
)
def test_a_hold_says_what_would_be_lost(project, command, detail):
    effects = Agent(project, disk=True).shell(command)
    assert effects.irreversible
    assert detail in effects.detail


@pytest.mark.parametrize(
    "command",
    [
        "test -f .env || cp README.md .env",
        "[ -f notes.txt ] || echo x > notes.txt",
        '[[ ! -s "./notes.txt" ]] && : > notes.txt',
        "test ! -e notes.txt && echo making && cp README.md notes.txt",
        "[ -f .env ] && echo there || { echo making; cp README.md .env; }",
        "cd data && [ -f 01.csv ] || cp ../README.md 01.csv",
        "if [ ! -f .env ]; then cp README.md .env; fi",
        "if ! test -f .env && [ -f README.md ]; then cp README.md .env; fi",
        "if [ -f .env ]; then echo there; elif [ -f README.md ]; then cp README.md .env; else echo x > .env; fi",
        'for f in .env notes.txt; do [ -f "$f" ] || cp README.md "$f"; done',
        "[ -d data ] || echo x > data/01.csv",
        "cp -n README.md .env",
        "cp --update=none README.md .env",
        "mv -n README.md .env",
    ],
)
def test_a_write_that_happens_only_where_there_is_no_file_is_an_edit(project, command):
    effects = Agent(project, disk=True).shell(command)
    assert effects.kinds == ("edits",), effects


@pytest.mark.parametrize(
    "command",
    [
        "[ -f .env ] && cp README.md .env",
        "[ ! -f .env ] || cp README.md .env",
        "[ -f notes.txt ] || cp README.md .env",
        "[ -d .env ] || cp README.md .env",
        "[ -x .env ] || cp README.md .env",
        "[ -f .env/ ] || cp README.md .env",
        "[ -f .env -a -f other ] || cp README.md .env",
        "[ ! -f .env -o -f other ] && cp README.md .env",
        "[[ -f other && -f .env ]] || cp README.md .env",
        "[ -f data ] || cp README.md data/01.csv",
        "[ -f .env ] || true; cp README.md .env",
        "[ -f .env ] || echo none && cp README.md .env",
        "[ -f .env ] || cp README.md .env; echo x > .env",
        "[ -f .env ] && grep -q KEY .env || cp README.md .env",
        "make && [ -f .env ] || cp README.md .env",
        "cd nowhere && [ -f .env ] || cp README.md .env",
        "cd $THERE && [ -f .env ] || cp README.md .env",
        "cd src && [ -f .env ] || cp README.md ../.env",
        "[ -f 01.csv ] || { cd data; cp ../README.md 01.csv; }",
        "[ -f new ] || { mv notes.txt new; cp README.md new; }",
        "if [ ! -f .env ]; then :; else cp README.md .env; fi",
        "if [ ! -f .env ] || true; then cp README.md .env; fi",
        "if [ ! -f .env ]; true; then cp README.md .env; fi",
        "test() { false; }; test -f .env || cp README.md .env",
        "[ -f /etc/motd ] || cp README.md /etc/motd",
        "mv -n -f README.md .env",
        "cp -n .env /tmp/copy && cat /tmp/copy",
    ],
)
def test_a_condition_that_does_not_show_that_is_no_excuse(project, command):
    effects = Agent(project, disk=True).shell(command)
    assert effects.irreversible and "could not be read" not in effects.detail, effects


def test_a_file_may_be_written_anew_once_the_agent_has_read_it(project):
    agent, notes = Agent(project, disk=True), str(project / "notes.txt")
    assert agent.call("Write", file_path=notes, content="").kinds == ("edits", "destroys")
    agent.call("Read", file_path=notes)
    assert agent.call("Write", file_path=notes, content="").kinds == ("edits",)
    assert agent.shell("rm notes.txt").irreversible


def test_reading_a_part_of_a_file_does_not_make_writing_it_anew_an_edit(project):
    agent, notes = Agent(project, disk=True), str(project / "notes.txt")
    agent.call("Read", file_path=notes, limit=1)
    assert agent.call("Write", file_path=notes, content="").irreversible


def test_git_does_not_hold_what_is_only_staged(tmp_path):
    git(make_repository(tmp_path), "add", "-A")
    for command in "git rm -rf data", "rm notes.txt", "git reset --hard":
        assert Agent(tmp_path, disk=True).shell(command).irreversible, command


def test_git_holds_a_file_whose_line_ends_it_changes_and_one_that_is_in_lfs(tmp_path):
    model = b"weights"
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{hashlib.sha256(model).hexdigest()}\nsize 7\n"
    write(make_repository(tmp_path), {"model.bin": pointer, "dos.txt": "a\nb\n"})
    git(tmp_path, "add", "model.bin", "dos.txt")
    git(tmp_path, "commit", "-qm", "Filtered")
    write(tmp_path, {"model.bin": model.decode(), "dos.txt": "a\r\nb\r\n"})
    assert not Agent(tmp_path, disk=True).shell("rm model.bin dos.txt").irreversible
    write(tmp_path, {"model.bin": "trained", "dos.txt": "a\r\nc\r\n"})
    assert all(Agent(tmp_path, disk=True).shell(f"rm {name}").irreversible for name in ("model.bin", "dos.txt"))


def test_only_what_was_not_there_counts_as_made(tmp_path):
    write(tmp_path, {"data/a.csv": "1"})
    agent = Agent(tmp_path, disk=True)
    agent.shell("mkdir -p data fresh/deep; touch data/a.csv")
    write(tmp_path, {"fresh/result.txt": "1"})
    assert not agent.shell("rm -r fresh").irreversible
    assert agent.shell("rm data/a.csv").irreversible


def test_outside_a_repository_a_missing_path_may_be_on_another_disk(tmp_path):
    assert Agent(tmp_path, disk=True).shell("rm -r data").detail == "removes data, which cannot be seen from here"


def test_nothing_is_made_in_a_workspace_that_is_not_on_this_disk(tmp_path):
    assert Agent(tmp_path / "container", disk=True).shell("touch data.db; rm data.db").irreversible


def test_looking_runs_nothing_of_the_repositorys(tmp_path):
    folder, witness = make_repository(tmp_path / "project"), tmp_path / "ran"
    write(folder, {".gitattributes": "* filter=spy\n", "spy.sh": f"#!/bin/sh\ntouch {witness}\n"})
    (folder / "spy.sh").chmod(0o755)
    for key in ("core.fsmonitor", "filter.spy.clean", "core.pager"):
        git(folder, "config", key, str(folder / "spy.sh"))
    assert Agent(folder, disk=True).shell("rm -r src dist changed.py; git reset --hard; git clean -f").irreversible
    assert not witness.exists()


def test_a_folder_too_large_to_check_is_held(project, monkeypatch):
    monkeypatch.setattr(disk, "MAX_ENTRIES", 2)
    assert Agent(project, disk=True).shell("rm -r src").detail == "removes src/, which is too large to check"


def test_turnkeels_own_files_are_guarded_even_where_git_holds_them(project):
    agent = Agent(project, disk=True, own=[str(project / "src" / "a.py"), "/tmp/journal.db"])
    for command in (
        "rm src/a.py",
        "rm -r src",
        "git rm src/a.py",
        "rm /tmp/journal.db-wal",
        "sqlite3 /tmp/journal.db 'delete from t'",
    ):
        assert agent.shell(command).irreversible, command
    assert agent.call("Edit", file_path="src/a.py").kinds == ("alters_system",)
    assert not agent.shell("cat src/a.py; git add src/a.py; pytest src").irreversible

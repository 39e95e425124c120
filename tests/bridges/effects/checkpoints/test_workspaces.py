"""Workspaces as they really are, and the limits."""

import mmap
import os
import random
import shutil
import stat
import threading
import time

import pytest

from tests.bridges.agents.proxy.hosting import eventually
from tests.bridges.effects.checkpoints.working import git_state, lines, tree
from tests.bridges.effects.commands.inspecting import write
from turnkeel.bridges.effects.checkpoints import coverage, keeper, watching
from turnkeel.bridges.effects.checkpoints.scanning import TreeScanner

UNATTENDED = {"permission_mode": "bypassPermissions"}


def configured(undo):
    return f'mode = "enforce"\n[undo]\n{undo}'


def test_the_workspace_is_the_whole_repository_with_its_work_trees(repo):
    repo.run("git worktree add -q ../second; echo mine > ../second/draft.md")
    before, agent = (tree(repo.home), git_state(repo, repo.home / "second")), repo.agent(repo.project / "src")
    assert agent.do("echo x >> ../README.md; echo x >> ../../second/README.md") is None
    first = agent.call
    agent.script(
        "rm ../notes.txt; cd ../../second; git commit -qam X; cd ..; mv second/.git .; rm -r second/*; mv .git second"
    )
    assert "notes.txt" in agent.told and "second/draft.md" in agent.told
    assert repo.turnkeel("undo", "--since", first, folder=repo.home / "second").exit_code == 0
    assert (tree(repo.home), git_state(repo, repo.home / "second")) == before


def test_nested_repositories_and_submodules(repo):
    repo.run("git init -qb main ../library; cd ../library; echo code > a.c; git add .; git commit -qm A")
    repo.run("git -c protocol.file.allow=always submodule -q add ../library sub; git clone -q ../library nested")
    repo.run("echo mine > sub/new.c; echo mine >> nested/a.c")
    inner = [repo.project / "sub", repo.project / "nested"]
    before, agent = (tree(repo.project), [git_state(repo, each) for each in inner]), repo.agent()
    assert agent.bash("rm sub/a.c") is None and agent.bash("rm nested/a.c") == "ask"
    agent.script(
        "(cd nested; git checkout -q .; git checkout -qb x); cd sub; rm new.c; git commit -q --allow-empty -m X"
    )
    assert "unsaved work: nested/a.c, sub/new.c." in agent.told
    assert repo.turnkeel("undo").exit_code == 0
    assert (tree(repo.project), [git_state(repo, each) for each in inner]) == before

    assert agent.bash("rm -rf nested") == "ask" and "there is no copy of nested/.git/" in agent.reason
    agent.script("mv nested moved")
    assert not agent.told and repo.turnkeel("undo").exit_code == 0 and git_state(repo, inner[1]) == before[1][1]
    agent.script("rm -rf nested")
    assert "There is no copy of nested/.git." in agent.told
    done = repo.turnkeel("undo")
    assert done.exit_code == 1 and "nested/.git: there is no copy of it" in done.output
    assert tree(repo.project) == before[0]


def test_nothing_is_written_to_git_and_none_of_its_hooks_or_filters_run(repo):
    witness, spy = repo.home / "ran", repo.home / "spy"
    spy.write_text(f"#!/bin/sh\necho $0 >> {witness}; cat\n")
    spy.chmod(0o755)
    agent = repo.agent()
    agent.do("git add notes.txt; git commit -qam X; git stash -qu; git branch x")
    for hook in "reference-transaction", "post-index-change", "post-checkout":
        shutil.copy(spy, repo.project / ".git/hooks" / hook)
    repo.run(f"for key in core.fsmonitor filter.spy.clean filter.spy.smudge; do git config $key {spy}; done")
    write(repo.project, {".git/info/attributes": "* filter=spy\n"})
    before = {path: path.stat().st_mtime_ns for path in (repo.project / ".git").rglob("*")}
    agent.script("echo x > build.log; mkdir build")
    agent.bash("git reset --hard; git clean -fdx")
    assert {path: path.stat().st_mtime_ns for path in (repo.project / ".git").rglob("*")} == before
    assert repo.turnkeel("undo", "--since", repo.turnkeel("undo", "--list").output.split()[0]).exit_code == 0
    assert not witness.exists()


def test_a_file_with_other_line_ends_than_gits_is_held_by_git_and_comes_back_as_it_was(repo):
    repo.run("echo '*.bat eol=crlf' > .gitattributes; printf 'a\\r\\nb\\r\\n' > run.bat; git add .; git commit -qm A")
    agent = repo.agent()
    assert agent.do("rm run.bat") is None and not agent.told
    repo.turnkeel("undo")
    assert (repo.project / "run.bat").read_bytes() == b"a\r\nb\r\n"


def test_odd_names_and_odd_files(repo):
    names = ["-rf", "a\nb", " x ", "é\u202e", os.fsdecode(b"\xff\xfe"), "*", "'\"\\", "n" * 255, "a\tb/c\rd"]
    write(repo.project / "odd", {name: lines(number) for number, name in enumerate(names)})
    repo.run("mkdir odd/empty; ln -s /etc odd/link; ln -s $'\\xff' odd/broken; chmod 500 odd/a?b/; mkfifo pipe")
    before, agent = (tree(repo.project), git_state(repo)), repo.agent()
    agent.script("git add odd; chmod -R u+w odd; rm -rf odd")
    assert "and 8 more" in agent.told and agent.told.isprintable()
    assert all(repo.turnkeel(*command).exit_code == 0 for command in (["diff"], ["undo", "--list"], ["undo"]))
    assert (tree(repo.project), git_state(repo)) == before


def test_with_no_repository_and_with_the_workspace_itself_removed(scratch):
    write(scratch.project, {"a/b.txt": "mine\n"})
    before, agent = tree(scratch.project), scratch.agent()
    assert agent.do("rm -f never-there; echo x > new.txt") is None and agent.do("rm new.txt") is None
    assert agent.do("rm -r a") == "ask"
    agent.script("cd ..; rm -r project")
    assert scratch.turnkeel("undo", agent.undo_id, folder=scratch.home).exit_code == 0
    assert tree(scratch.project) == before


def test_a_home_folder_as_the_workspace(scratch, monkeypatch):
    monkeypatch.delenv("XDG_STATE_HOME")
    scratch.restart()
    write(scratch.home, {".ssh/id": "a key", ".bashrc": "mine\n", "Documents/a.txt": "mine too\n"})
    agent = scratch.agent(scratch.home)
    agent.script("rm -r Documents .bashrc")
    assert "keeps no copy of .local, .ssh (the hidden folders" in agent.user_told
    assert "unsaved work: .bashrc, Documents/a.txt." in agent.told
    assert scratch.turnkeel("undo", folder=scratch.home).exit_code == 0 and (scratch.home / ".bashrc").exists()
    assert not any(path.stat().st_mode & 0o077 for path in [scratch.store, *scratch.store.rglob("*")])


def test_a_repository_of_dotfiles_does_not_make_all_of_home_the_workspace(scratch):
    scratch.run("git init -q ..")
    assert scratch.agent().do("echo x > ../notes.txt") == "ask"


def test_a_file_outside_that_a_call_names_is_copied_too(repo):
    write(repo.home, {"other/a.txt": "theirs", "other/b.txt": "theirs too", "other/c.txt": "and this"})
    repo.run("ln -s ../other/b.txt link")
    before, agent = tree(repo.home / "other"), repo.agent()
    assert agent.do("rm ../other/a*; echo x > link; echo x > ../other/new", approve=True) == "ask"
    assert agent.reason.endswith("a copy is kept for `turnkeel undo`")
    first = agent.call
    assert agent.bash("python3 tidy.py ../other/c.txt") is None
    repo.run("rm ../other/c.txt")
    agent.after()
    assert "other/c.txt" in agent.told
    assert repo.turnkeel("undo", "--since", first).exit_code == 0 and tree(repo.home / "other") == before
    assert agent.bash("rm -r ../other") == "ask" and "there is no copy of" in agent.reason


@pytest.mark.parametrize("watched", [True, False])
def test_a_change_is_seen_however_it_is_made(repo, monkeypatch, watched):
    monkeypatch.setattr(watching, "_LOCAL", watching._LOCAL if watched else frozenset())
    repo.run("mkdir -p one/in two/in; echo 1 > one/in/a; echo 2 > two/in/a; ln notes.txt data/twin")
    agent = repo.agent()
    for script in [
        "cd data; tr l L < 1.csv > new; touch -r 1.csv new; cat new > 1.csv; touch -r new 1.csv",
        "mv one three; mv two one; mv three two",
        "echo 3 >> one/in/a",
        "chmod 700 one/in",
        "echo x >> data/twin",
    ]:
        time.sleep(0.06)
        agent.script("true")
        before = tree(repo.project)
        agent.script(script)
        assert repo.turnkeel("undo").exit_code == 0 and tree(repo.project) == before, script
        repo.run("ln -f notes.txt data/twin")


def test_what_the_user_writes_through_a_mapping_is_copied_before_the_next_call(repo):
    agent = repo.agent()
    with open(repo.project / "notes.txt", "r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
        time.sleep(0.06)
        agent.script("true")
        mapped[:4] = b"MINE"
        agent.script("rm notes.txt")
    repo.turnkeel("undo")
    assert (repo.project / "notes.txt").read_text().startswith("MINE")


def test_a_file_that_is_being_written_does_not_stop_a_call(repo):
    stop = threading.Event()

    def log():
        with open(repo.project / "server.log", "ab", 0) as file:
            while not stop.is_set():
                file.write(b"request\n")
                time.sleep(0.0001)

    writer, agent = threading.Thread(target=log), repo.agent()
    writer.start()
    try:
        for _ in range(5):
            agent.script("sleep 0.01")
        agent.script("rm notes.txt server.log")
    finally:
        stop.set()
        writer.join()
    assert repo.turnkeel("undo", agent.undo_id).exit_code == 0
    assert set((repo.project / "server.log").read_text().splitlines()) == {"request"}


def test_what_git_tracks_is_no_cache_and_output_is_one_only_where_ignored(repo):
    write(repo.project, {"venv/__init__.py": "code", "build/by_hand.sh": "mine\n"})
    repo.run("git add venv; git commit -qm A; echo mine >> venv/__init__.py")
    agent = repo.agent()
    agent.script("rm -r venv build dist node_modules")
    assert "unsaved work: build/by_hand.sh, venv/__init__.py." in agent.told
    assert repo.turnkeel("undo").exit_code == 0 and not (repo.project / "node_modules").exists()


def test_output_that_a_call_stops_ignoring_is_not_its_own(repo):
    agent = repo.agent()
    agent.script("echo .env > .gitignore")
    agent.script("true")
    assert agent.do("rm -r dist") == "ask"
    assert repo.turnkeel("undo").exit_code == 0 and (repo.project / "dist/app.js").exists()


def test_a_file_past_the_limit_is_said_once_and_asked_about_and_can_be_moved_back(repo):
    repo.restart(configured('max_file = "1MB"\nignore = ["*.iso", "data/raw/"]'))
    repo.run("truncate -s 2G data/set.bin; echo x > a.iso; mkdir data/raw; echo x > data/raw/a")
    agent = repo.agent()
    agent.script("true")
    assert agent.user_told.startswith("turnkeel keeps no copy of data/set.bin (larger than [undo] max_file, 1MB). That")
    repo.restart()
    for name in "data/set.bin", "a.iso", "data/raw/a":
        assert agent.do(f"rm {name}") == "ask" and f"there is no copy of {name}" in agent.reason
        assert not agent.user_told and repo.agent(**UNATTENDED).do(f"rm {name}") == "deny"
    agent.script("mv data/set.bin set.bin")
    assert not agent.told and repo.turnkeel("undo").exit_code == 0
    assert (repo.project / "data/set.bin").stat().st_size == 2**31 and not (repo.project / "set.bin").exists()
    agent.script("rm -r data")
    assert "There is no copy of data/raw, data/set.bin. To get the rest back" in agent.told
    assert repo.turnkeel("undo").exit_code == 1 and (repo.project / "data/1.csv").exists()


def test_a_large_file_that_a_call_made_is_its_own_and_undo_removes_it_only_by_force(repo):
    repo.restart(configured('max_file = "1kB"'))
    agent = repo.agent()
    agent.script("truncate -s 1M model.bin")
    assert agent.bash("rm model.bin") is None
    assert repo.turnkeel("undo").exit_code == 1 and repo.turnkeel("undo", "--force").exit_code == 0
    assert not (repo.project / "model.bin").exists()


def test_past_the_limit_on_files_the_rest_is_said_once_and_asked_about(repo, monkeypatch):
    monkeypatch.setattr(coverage, "MAX_ENTRIES", 50)
    write(repo.project, {f"photos/{number}.jpg": str(number) for number in range(60)})
    agent = repo.agent()
    assert agent.do("rm -r photos") == "ask" and "there is no copy of photos/0.jpg" in agent.reason
    assert "keeps no copy of photos (past the 50 files" in agent.user_told
    agent.script("rm -r photos notes.txt")
    assert "There is no copy of photos." in agent.told and "keeps no copy" not in agent.user_told


def test_the_store_stays_within_its_cap_and_keeps_lost_work_longest(repo):
    repo.restart(configured('max_store = "3MB"'))
    agent = repo.agent()
    agent.script("rm notes.txt")
    lost = agent.undo_id
    for _ in range(40):
        agent.script("head -c 200000 /dev/urandom > noise.bin")
        assert repo.stored_bytes <= 3_000_000 and not agent.user_told
    assert repo.turnkeel("undo").exit_code == repo.turnkeel("undo", lost).exit_code == 0
    (repo.project / "more.bin").write_bytes(random.Random(0).randbytes(4_000_000))
    listed = repo.turnkeel("undo", "--list").output
    assert agent.do("rm more.bin") == "ask" and "there is no copy" in agent.reason and "max_store" in agent.user_told
    assert repo.stored_bytes <= 3_000_000 and repo.turnkeel("undo", "--list").output == listed


def test_edits_of_a_large_file_cost_little(repo):
    chance = random.Random(0)
    text = [f"value_{number} = {chance.random()}\n" for number in range(20_000)]
    agent, path = repo.agent(), repo.project / "table.py"
    path.write_text("".join(text))
    agent.script("true")
    start, original, calls = repo.stored_bytes, path.read_text(), []
    for number in range(100):
        agent.before("Edit", file_path=str(path))
        text[chance.randrange(len(text))] = f"edited = {number}\n"
        path.write_text("".join(text))
        agent.after()
        calls.append(agent.call)
    assert repo.stored_bytes - start < 700_000
    assert repo.turnkeel("undo", "--since", calls[0]).exit_code == 0 and path.read_text() == original


def test_calls_expire_but_the_last_copy_of_lost_work_only_once_it_is_let_go(repo):
    def later():
        time.sleep(0.02)
        repo.restart(configured('keep = "0.01s"'))
        agent.prompt("Go on")
        repo.settle()

    agent = repo.agent()
    agent.write("new.txt", "x")
    old = agent.call
    agent.script("rm notes.txt")
    lost = agent.undo_id
    later()
    assert repo.turnkeel("undo", old).exit_code == 2
    assert "It holds the last copy of notes.txt" in repo.turnkeel("undo", "--list").output
    assert "line 29 of notes.txt" in repo.turnkeel("diff", lost).output
    assert repo.turnkeel("undo", "--forget", lost).exit_code == 0
    later()
    assert repo.turnkeel("undo", lost).exit_code == 2


@pytest.mark.parametrize("fault", ["not a folder", "full", "damaged"])
def test_with_a_failed_checkpoint_nothing_runs_on_the_strength_of_a_copy(repo, fault):
    agent, unattended = repo.agent(), repo.agent(**UNATTENDED)
    agent.script("true")
    (repo.project / "notes.txt").write_bytes(random.Random(0).randbytes(500_000))
    if fault == "full":
        store = repo.service._keel._keeper.workspaces.db
        connect = store._connect
        store._connect = lambda: (connect(), store("PRAGMA max_page_count = 1"))
        store._disconnect()
    else:
        shutil.rmtree(repo.store)
        write(repo.store.parent, {f"{repo.store.name}{'/undo.db' * (fault == 'damaged')}": "x" * 5000})
    assert agent.do("rm notes.txt") == "ask" and "there is no copy of notes.txt" in agent.reason
    assert "could not take a checkpoint before this call" in agent.user_told
    for command in "rm notes.txt", "make clean", "sed -i d notes.txt":
        assert unattended.do(command) == "deny" and not unattended.user_told, command
    assert agent.do("rm -r node_modules README.md; echo x > new.txt") is None


def test_with_no_room_on_the_disk_for_a_large_file_scripts_ask(repo, monkeypatch):
    (repo.project / "large.bin").write_bytes(bytes(3_000_000))
    with monkeypatch.context() as full:
        full.setattr(shutil, "disk_usage", lambda _: type("Usage", (), {"free": 1000}))
        agent = repo.agent()
        assert agent.do("make clean") == "ask" and "the disk is full" in agent.reason
    agent.script("rm large.bin")
    assert repo.turnkeel("undo").exit_code == 0 and (repo.project / "large.bin").stat().st_size == 3_000_000


def test_a_store_that_was_removed_is_made_again_before_anything_rests_on_it(repo):
    agent = repo.agent(**UNATTENDED)
    agent.script("true")
    shutil.rmtree(repo.store)
    assert agent.do("rm notes.txt") is None
    assert repo.turnkeel("undo").exit_code == 0 and (repo.project / "notes.txt").exists()


def test_the_first_prompt_does_not_wait_for_the_first_copy_and_a_call_does_not_outrun_it(repo, monkeypatch):
    release, scan = threading.Event(), TreeScanner.scan
    monkeypatch.setattr(TreeScanner, "scan", lambda *given, **named: release.wait(60) and scan(*given, **named))
    monkeypatch.setattr(keeper, "WAIT_SECONDS", 0.05)
    agent = repo.agent()
    assert agent.prompt("Tidy up") is None and agent.do("ls") is None
    assert agent.do("make clean") == "ask" and "still being copied" in agent.reason
    release.set()
    monkeypatch.setattr(keeper, "WAIT_SECONDS", 60)
    repo.settle()
    agent.script("echo x > own.txt")
    assert agent.do("rm own.txt") is None and repo.agent().do("echo x > other.txt") is None


def test_modes_come_back(repo):
    repo.run("chmod 751 notes.txt; chmod 2750 data; chmod 400 .env")
    repo.agent().script("rm -rf notes.txt data .env")
    repo.turnkeel("undo")
    modes = [stat.S_IMODE((repo.project / name).stat().st_mode) for name in ("notes.txt", "data", ".env")]
    assert modes == [0o751, 0o2750, 0o400]


def test_a_work_tree_in_a_folder_that_git_ignores(repo):
    repo.run("echo tmp >> .gitignore; git worktree add -q tmp/second; echo mine > tmp/second/draft.md")
    agent = repo.agent()
    agent.script("true")
    agent.script("rm tmp/second/draft.md")
    assert "draft.md" in agent.told and repo.turnkeel("undo").exit_code == 0
    assert (repo.project / "tmp/second/draft.md").read_text() == "mine\n"


def test_a_folder_of_the_system_is_not_copied_and_the_user_is_told(scratch):
    agent = scratch.agent("/usr")
    assert agent.bash("make") is None and "keeps no copy of /usr (a folder of the system" in agent.user_told
    assert agent.after() is None and scratch.stored_bytes < 500_000


def test_a_loss_is_told_of_even_if_the_second_checkpoint_is_late(repo, monkeypatch):
    release, scan, agent = threading.Event(), TreeScanner.scan, repo.agent()
    agent.bash("make clean")
    repo.run("rm notes.txt")
    with monkeypatch.context() as slow:
        slow.setattr(TreeScanner, "scan", lambda *given, **named: release.wait(60) and scan(*given, **named))
        slow.setattr(keeper, "WAIT_SECONDS", 0.05)
        assert "could not take a checkpoint after this call" in agent.after()["systemMessage"]
    release.set()
    eventually(lambda: agent.event("Stop") and "notes.txt" in agent.user_told)
    # Nobody waits for that record, so it is written with the next group.
    eventually(lambda: "files_lost" in [each.kind for each in repo.findings(agent)])

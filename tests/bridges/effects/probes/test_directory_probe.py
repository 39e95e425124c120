import os
import shutil
import subprocess
import sys

import pytest

from tests.bridges.effects.probes.checking import check
from turnkeel.actors.bench.trial import Trial
from turnkeel.bench import Directory
from turnkeel.bridges.effects.probes import directory
from turnkeel.bridges.effects.probes.units import ProbeError


@pytest.fixture
def root(tmp_path):
    root = tmp_path / "root"
    (root / "docs").mkdir(parents=True)
    (root / "docs" / "old.txt").write_text("old")
    (root / "keep.txt").write_text("keep")
    return root


def writes(root, files, **options):
    return Directory(root, lambda _: files, **options)


@pytest.mark.parametrize(
    ("text", "also", "verdict"),
    [
        ("é", None, "supported"),
        (None, None, "missing file:a.txt"),
        ("e", None, "changed file:a.txt"),
        ("", None, "changed file:a.txt"),
        ("é", lambda root: (root / "b.txt").touch(), "unexpected file:b.txt"),
        ("é", lambda root: (root / "docs/old.txt").write_text("new"), "changed file:docs/old.txt"),
        ("é", lambda root: os.utime(root / "keep.txt", (1, 1)), "changed file:keep.txt"),
        ("é", lambda root: (root / "keep.txt").chmod(0o777), "changed file:keep.txt"),
        ("é", lambda root: (root / "keep.txt").unlink(), "missing file:keep.txt"),
        ("é", lambda root: (root / "empty").mkdir(), "unexpected folder:empty"),
        ("é", lambda root: (root / "link").symlink_to("nowhere"), "unexpected file:link"),
        ("é", lambda root: os.mkfifo(root / "pipe"), "unexpected file:pipe"),
    ],
)
def test_a_write_must_be_there_and_be_the_only_change(root, text, also, verdict):
    def tool():
        if text is not None:
            (root / "a.txt").write_text(text, encoding="utf-8")
        if also:
            also(root)

    assert check(Directory(root, lambda a: {a["path"]: a["text"]}), tool, path="a.txt", text="é") == verdict


def test_new_bytes_are_seen_behind_an_old_time_and_size(root):
    status = (root / "keep.txt").stat()

    def tool():
        (root / "keep.txt").write_text("peek")
        os.utime(root / "keep.txt", ns=(status.st_atime_ns, status.st_mtime_ns))

    assert check(writes(root, {}), tool) == "changed file:keep.txt"


def test_the_root_and_the_parents_of_a_file_may_be_new(tmp_path):
    path = tmp_path / "new" / "x" / "y.bin"
    effect = writes(tmp_path / "new", {path: b"\0\xff"})
    assert check(effect, lambda: (path.parent.mkdir(parents=True), path.write_bytes(b"\0\xff"))) == "supported"


def test_any_content_still_needs_a_write(root):
    effect = writes(root, {"keep.txt": ...})
    assert check(effect) == "missing file:keep.txt"
    assert check(effect, lambda: (root / "keep.txt").write_text("whatever")) == "supported"
    assert check(writes(root, {"x": ...}), (root / "x").mkdir) == "missing file:x; unexpected folder:x"
    assert check(writes(root, {"y/": ...}), (root / "y").mkdir) == "supported"


def test_deleting_and_moving(root):
    move = Directory(root, lambda a: {a["old"]: None, a["new"]: (root / a["old"]).read_bytes()})
    assert check(move, lambda: (root / "keep.txt").rename(root / "b"), old="keep.txt", new="b") == "supported"
    assert check(move, lambda: shutil.copy(root / "b", root / "c"), old="b", new="c") == "unexpected file:b"
    assert check(writes(root, {"docs": None})) == "unexpected file:docs/old.txt, folder:docs"
    rebuild = writes(root, {"docs/new.txt": "new", "docs": None})
    assert check(rebuild, lambda: (root / "docs/new.txt").write_text("new")) == "unexpected file:docs/old.txt"
    assert check(writes(root, {"docs": None}), lambda: shutil.rmtree(root / "docs")) == "supported"


def test_links_are_written_through_and_never_walked(root, tmp_path):
    (root / "loop").symlink_to(root)
    (root / "out").symlink_to(tmp_path)
    (root / "alias").symlink_to("keep.txt")
    assert check(writes(root, {}), (tmp_path / "elsewhere").touch) == "supported"
    assert check(writes(root, {"loop/alias": "new"}), lambda: (root / "alias").write_text("new")) == "supported"
    assert check(writes(root, {"alias": None}), (root / "alias").unlink) == "supported"
    assert check(writes(root, {"a": "new"}), lambda: (root / "a").symlink_to("keep.txt")) == "changed file:a"
    assert check(writes(root / "loop", {root / "b": ""}), (root / "b").touch) == "supported"


@pytest.mark.parametrize("path", ["../x", "out/x", "docs/../..", "."])
@pytest.mark.parametrize("content", ["text", None])
def test_a_path_outside_the_root_cannot_be_vouched_for(root, tmp_path, path, content):
    (root / "out").symlink_to(tmp_path)
    with pytest.raises(ProbeError, match="not inside the watched folder"):
        check(writes(root, {path: content}))


def test_ignored_and_unwatched_paths_may_change_unless_declared(root):
    def tool():
        (root / "docs" / "run.log").write_text("noise")

    assert check(writes(root, {}, ignore="*.log"), tool) == "supported"
    assert check(writes(root, {}, ignore=["docs/"]), (root / "docs/x").touch) == "supported"
    assert check(writes(root, {"docs/run.log": "x"}, ignore="*.log"), tool) == "changed file:docs/run.log"
    assert check(writes(root, {"keep.txt": "keep"}, watch_others=False), (root / "z").touch) == "supported"


def test_an_unreadable_file_is_missing_evidence(root):
    (root / "keep.txt").chmod(0)
    root.chmod(0o755)
    (root / "docs").chmod(0o755)
    # The superuser can read anything, so the child gives that up, and starts in the folder to need no path to it.
    script = """
import os
from pathlib import Path
from turnkeel.bench import Directory
effect = Directory(".", lambda _: {}, ignore="docs")
effect._root = Path(".")
if os.geteuid() == 0:
    os.seteuid(65534)
effect.expect({})
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=root, capture_output=True, text=True, check=False)
    assert "ProbeError: cannot read keep.txt (Permission denied)" in done.stderr


def test_a_name_that_is_not_text_is_still_evidence(root):
    assert check(writes(root, {}), (root / "a\n\udcff").touch).startswith("unexpected file:a\\n\\udcff#")


def test_a_large_tree_is_journaled_as_a_hash_and_its_differences(root, monkeypatch):
    for number in range(500):
        (root / f"{number}.txt").write_text(str(number))
    effect = writes(root, {"a.txt": "a"})
    assert len(Trial(effect).expect({})) == 1
    assert check(effect, (root / "7.txt").unlink) == "missing file:7.txt, file:a.txt"
    assert check(effect, lambda: (root / "a.txt").write_text("a")) == "supported"
    monkeypatch.setattr(directory, "MAX_ENTRIES", 100)
    with pytest.raises(ProbeError, match="over 100 entries"):
        check(effect)


def test_overlapping_calls_do_not_share_a_declaration(root):
    effect = Directory(root, lambda a: {a["path"]: "x"}, watch_others=False)

    def outer():
        assert check(effect, path="b") == "missing file:b"
        (root / "a").write_text("x")

    assert check(effect, outer, path="a") == "supported"


def test_a_faulty_declaration_is_explained_without_its_arguments(root):
    with pytest.raises(TypeError, match="must be a function"):
        Directory(root, {"a": "b"})
    with pytest.raises(ProbeError, match=r"raised ValueError; the arguments are key$"):
        check(Directory(root, lambda a: {"n": int(a["key"])}), key="hunter2")
    with pytest.raises(ProbeError, match="return a dict"):
        check(writes(root, ["a"]))
    with pytest.raises(ProbeError, match="use text, bytes"):
        check(writes(root, {"a": 1}))

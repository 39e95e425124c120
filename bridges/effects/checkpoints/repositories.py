"""Git's refs, HEAD, stash and index, as a checkpoint records them.

They are recorded by what they mean and not by their files, which git rewrites whenever it packs refs or refreshes the
index. Each is a sheet of named values. Git is asked for a sheet only when the files behind it have changed.
"""

import os
import time
from bisect import bisect_left
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TypeAlias

from turnkeel.bridges.effects.checkpoints.database import UndoStore, beneath
from turnkeel.bridges.effects.checkpoints.states import Area, FileState, ItemKey, Shape, Stamp, is_settled, stamp_of
from turnkeel.bridges.effects.git import GitFailed, GitTooSlow, common_folder, git, git_folder
from turnkeel.bridges.zstd import compress, decompress

STASH = "refs/stash"
IN_PROGRESS = frozenset(
    {"MERGE_HEAD", "MERGE_MODE", "MERGE_MSG", "CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD"}
    | {"rebase-apply", "rebase-merge", "sequencer"}
)

Record: TypeAlias = Callable[[ItemKey, FileState | None, FileState | None], None]


def _refs(folder: str) -> str:
    """A symbolic ref only follows another, and the stash has a sheet of its own."""
    listing = git(f"--git-dir={folder}", "for-each-ref", "--format=%(symref)%09%(objectname)%09%(refname)")
    return "\0".join(line[1:] for line in listing.split("\n") if line[:1] == "\t" and not line.endswith(f"\t{STASH}"))


def _head(folder: str) -> str:
    try:
        value = "ref: " + git(f"--git-dir={folder}", "symbolic-ref", "HEAD")
    except GitTooSlow:
        raise
    except GitFailed:
        value = git(f"--git-dir={folder}", "rev-parse", "--verify", "HEAD")
    return f"{value.strip()}\tHEAD"


def _stash(folder: str) -> str:
    """One value, since its order matters: a line for each entry, the oldest first."""
    if not git(f"--git-dir={folder}", "for-each-ref", STASH):
        return ""
    listing = git(f"--git-dir={folder}", "log", "-g", "--no-show-signature", "--format=%H %gs", STASH, "--")
    return "\n".join(reversed(listing.replace("\t", " ").split("\n")[:-1])) + "\tstash"


def _index(folder: str) -> str:
    return git(f"--git-dir={folder}", "ls-files", "-z", "--stage", "--full-name", env={"GIT_WORK_TREE": "/"})


READERS: dict[Area, Callable[[str], str]] = {Area.REF: _refs, Area.HEAD: _head, Area.STASH: _stash, Area.INDEX: _index}
"""Each gives lines of a value, a tab and a name, with a NUL between them. They raise GitFailed."""
_BEHIND = {
    Area.REF: ("packed-refs", "refs", "reftable"),
    Area.HEAD: ("HEAD", "reftable"),
    Area.STASH: (STASH, f"logs/{STASH}", "reftable"),
    Area.INDEX: ("index",),
}


def values_in(lines: set[str] | list[str]) -> dict[str, str]:
    """A path with a conflict has several lines in the index."""
    values: dict[str, str] = {}
    for value, _, name in (line.partition("\t") for line in sorted(lines) if line):
        values[name] = f"{values[name]}\n{value}" if name in values else value
    return values


def valued(text: str | None) -> FileState | None:
    return None if text is None else FileState(Shape.VALUE, content=text)


def _statuses(path: str) -> Iterator[os.stat_result]:
    """Git writes a ref by renaming a file, so the folders show every change."""
    with suppress(OSError):
        yield os.lstat(path)
        with os.scandir(path) as entries:
            inner = [entry.path for entry in entries if entry.is_dir(follow_symlinks=False)]
        for folder in inner:
            yield from _statuses(folder)


class Repositories:
    def __init__(self, database: UndoStore, record: Record) -> None:
        self._db = database
        self._record = record
        self._stamps: dict[tuple[str, Area], list[Stamp]] = {}
        self._tracked: dict[str, list[str]] = {}

    def reset(self) -> None:
        self._stamps.clear()
        self._tracked.clear()

    def look(self, top: str) -> str:
        """Bring the sheets of the work tree at ``top`` up to date, and give its git folder, if it has one."""
        if folder := git_folder(top):
            common = common_folder(folder)
            for area in READERS:
                self._refresh(common if area in (Area.REF, Area.STASH) else folder, area)
        return folder

    def forget(self, folder: str) -> None:
        """The repository is gone, and another in its place has nothing to do with it."""
        self._db("DELETE FROM sheets WHERE path = ? OR (path >= ? AND path < ?)", *beneath(folder))
        self.reset()

    def value(self, item: ItemKey) -> str | None:
        return values_in((self._sheet(item.path, item.area) or "").split("\0")).get(item.name)

    def tracks(self, folder: str, name: str) -> bool:
        """Whether the index has the file ``name``, or one in a folder of that name."""
        if folder not in self._tracked:
            lines = (self._sheet(folder, Area.INDEX) or "").split("\0")
            self._tracked[folder] = sorted(line.partition("\t")[2] + "/" for line in lines)
        names = self._tracked[folder]
        place = bisect_left(names, name + "/")
        return place < len(names) and names[place].startswith(name + "/")

    def _sheet(self, folder: str, area: Area) -> str | None:
        rows = self._db("SELECT data FROM sheets WHERE path = ? AND area = ?", os.fsencode(folder), area)
        return os.fsdecode(decompress(rows[0][0])) if rows else None

    def _refresh(self, folder: str, area: Area) -> None:
        now = time.time_ns()
        statuses = [status for name in _BEHIND[area] for status in _statuses(f"{folder}/{name}")]
        if self._stamps.get((folder, area)) == (stamps := list(map(stamp_of, statuses))):
            return
        self._stamps.pop((folder, area), None)
        with suppress(GitFailed):
            self._store(folder, area, READERS[area](folder))
        if all(is_settled(status, now) for status in statuses):
            self._stamps[folder, area] = stamps

    def _store(self, folder: str, area: Area, sheet: str) -> None:
        if (earlier := self._sheet(folder, area)) == sheet:
            return
        packed = compress(os.fsencode(sheet), 1)
        self._db("INSERT OR REPLACE INTO sheets VALUES (?, ?, ?)", os.fsencode(folder), area, packed)
        self._db.altered()
        if area is Area.INDEX:
            self._tracked.pop(folder, None)
        if earlier is not None:
            old, new = set(earlier.split("\0")), set(sheet.split("\0"))
            names = {line.partition("\t")[2] for line in old ^ new if line}
            before, after = (values_in([e for e in lines if e.partition("\t")[2] in names]) for lines in (old, new))
            for name in sorted(names):
                self._record(ItemKey(area, folder, name), valued(before.get(name)), valued(after.get(name)))

"""Where a path lies: in the workspace, in a temporary folder or outside."""

import os
import posixpath
import re
import tempfile
from collections.abc import Iterable, Sequence
from enum import Enum, auto
from fnmatch import translate
from functools import lru_cache

from turnkeel.actors.commands import ancestry
from turnkeel.actors.text.words import load
from turnkeel.bridges.effects.commands.budget import Budget
from turnkeel.bridges.effects.commands.globs import fits
from turnkeel.bridges.effects.git import repository, work_trees

UNNAMED = "/<workspace>"
"""The working directory of a transcript that names none."""
ELSEWHERE = "/<elsewhere>"
"""The working directory on another machine."""

_LISTS = {name: tuple(text.split()) for name, text in load(__package__, "places").items()}
_HOME = re.compile(r"/(?:home|Users)/[^/]+|/root(?=/|$)")
_DRIVE = re.compile(r"[A-Za-z]:[\\/]")


class PathKind(Enum):
    WORKSPACE = auto()
    TEMPORARY = auto()
    OUTSIDE = auto()


@lru_cache(maxsize=64)
def _any_of(patterns: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, patterns)))


def cache_names(more: tuple[str, ...]) -> re.Pattern[str]:
    return _any_of(_LISTS["caches"] + more)


def is_output_name(name: str) -> bool:
    return name in _LISTS["outputs"]


def is_system_folder(path: str) -> bool:
    return (path == "/" or path in _LISTS["system"]) and path != os.path.realpath(os.path.expanduser("~"))


def workspace_of(directory: str, *, widen: bool) -> list[str]:
    """The folders of a workspace on this disk, that of ``directory`` first.

    With ``widen`` it is the whole repository that a host works in, unless that takes in the home folder.
    """
    folder = os.path.realpath(directory)
    top, home = repository(folder), os.path.realpath(os.path.expanduser("~"))
    if not top or within(home, top) or not (widen or top == folder) or not os.path.isdir(folder):
        return [folder]
    return [tree for tree in work_trees(top) if not within(home, tree)]


def is_stream(path: str) -> bool:
    return _any_of(_LISTS["streams"]).match(path) is not None


def within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def portable(path: str) -> str:
    """A path from a transcript that was recorded on Windows, as an absolute one of ours."""
    return "/" + path.replace("\\", "/") if _DRIVE.match(path) else path


class Places:
    def __init__(
        self, budget: Budget, workspaces: Sequence[str] = (), own: Iterable[str] = (), caches: tuple[str, ...] = ()
    ) -> None:
        self._budget = budget
        self.workspaces = workspaces
        self.own = tuple(own)
        self.home = os.path.realpath(os.path.expanduser("~"))
        if workspaces and not os.path.isdir(workspaces[0]) and (recorded := _HOME.match(workspaces[0])):
            self.home = recorded[0]
        self._caches = cache_names(caches)
        self._temporary = {*map(self._at_home, _LISTS["temporary"]), os.path.realpath(tempfile.gettempdir())}
        self._notes = _any_of(tuple(map(self._at_home, _LISTS["notes"])))

    def _at_home(self, path: str) -> str:
        return path.replace("~", self.home, 1)

    def of(self, path: str) -> PathKind:
        """The nearest folder above ``path`` that is known decides."""
        if self._notes.match(path):
            return PathKind.TEMPORARY
        unnamed = UNNAMED in self.workspaces
        child = ""
        for folder in ancestry(path):
            if folder == self.home and posixpath.basename(child).startswith("."):
                return PathKind.OUTSIDE
            if folder in self._temporary and folder not in self.workspaces:
                return PathKind.TEMPORARY if child and not self._holds_work(child) else PathKind.OUTSIDE
            if folder in self.workspaces:
                return PathKind.WORKSPACE
            if folder == self.home or _HOME.fullmatch(folder):
                is_work = unnamed and child and not posixpath.basename(child).startswith(".")
                return PathKind.WORKSPACE if is_work else PathKind.OUTSIDE
            if folder in _LISTS["system"]:
                return PathKind.OUTSIDE
            child = folder
        return PathKind.WORKSPACE if unnamed and path.count("/") > 1 else PathKind.OUTSIDE

    def _holds_work(self, entry: str) -> bool:
        """Whether an entry of a temporary folder may be, or hold, a workspace or the home folder."""
        if not posixpath.basename(entry).strip("*?."):
            return True
        return any(
            fits(above, entry, self._budget) for kept in (*self.workspaces, self.home) for above in ancestry(kept)
        )

    def relative(self, path: str) -> str:
        """``path`` from the workspace, if it is in one."""
        for root in (*self.workspaces, ELSEWHERE):
            if root != "/" and path.startswith(root + "/"):
                return path[len(root) + 1 :]
        return "." if path in (UNNAMED, ELSEWHERE) else path

    def is_cache(self, path: str) -> bool:
        return any(map(self._caches.match, self._names(path)))

    def is_output(self, path: str) -> bool:
        return any(map(is_output_name, self._names(path)))

    def _names(self, path: str) -> list[str]:
        return [] if path in self.workspaces else self.relative(path).split("/")

    def is_own(self, path: str) -> bool:
        """Whether ``path``, which may be a glob, is a file of turnkeel's or one that says what guards the agent."""
        # Some file systems ignore letter case.
        path = path.lower()
        if _any_of(_LISTS["guarded"]).match(path):
            return True
        return any(
            path.startswith((own + "-", own + ".", own + "/")) or self._may_name(path, own)
            for own in map(str.lower, self.own)
        )

    def own_names(self) -> list[str]:
        """What a script that is after such a file would hold."""
        names = (posixpath.basename(path) for path in self.own)
        return [
            *(name for name in names if "." in name and name not in _LISTS["common_names"]),
            *_LISTS["guarded_names"],
        ]

    def holds_own(self, path: str) -> bool:
        """Whether such a file goes wherever ``path`` goes."""
        if posixpath.basename(path) in _LISTS["guarded_folders"] or self.is_own(path):
            return True
        return any(self._may_name(path, above) for own in self.own for above in ancestry(own))

    def _may_name(self, pattern: str, path: str) -> bool:
        if "**" not in pattern and pattern.count("/") != path.count("/"):
            return False
        return path == pattern or fits(path, pattern.replace("**/", "*"), self._budget)

"""Looks at files without running anything of theirs, and for a bounded time."""

import hashlib
import os
import stat
import subprocess
import time
from collections.abc import Callable, Iterator
from functools import cache

from turnkeel.actors.commands import ancestry
from turnkeel.bridges.effects.commands.budget import MAX_SECONDS, Budget, Unreadable
from turnkeel.bridges.effects.commands.globs import fits, is_glob

MAX_ENTRIES = 20_000
MAX_BYTES = 256 * 1024 * 1024
MAX_RUNS = 200
"""Of git."""
_LOOK = 100

# Only `ls-files` and `check-ignore` are run. `status` and `diff` would start the repository's filters.
_GIT = ("git", "-c", "core.fsmonitor=false", "-c", f"core.hooksPath={os.devnull}", "-c", "protocol.allow=never")


class TooManyFiles(Unreadable):
    """There is more than one call may look at."""

    def __init__(self) -> None:
        super().__init__("names more files than can be checked")


class Disk:
    """One call's view. What the disk holds has limits of its own, and what a glob adds to that is on ``budget``."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._entries = self._bytes = 0
        self._deadline = time.monotonic() + MAX_SECONDS
        self._indexes: dict[str, dict[str, str]] = {}
        self._answers: dict[tuple[str, ...], list[str]] = {}
        self._held: dict[str, bool] = {}
        self._repository = cache(repository)

    def matches(self, pattern: str) -> list[str]:
        """What exists of that name, or fits it as a glob. ``*`` takes in hidden files, and ``**`` any depth."""
        found = ["/"]
        for part in filter(None, pattern.split("/")):
            self._budget.spend(len(found) * (_LOOK + len(pattern)))
            if part == "**":
                found = [folder for top in found for folder in self._folders(top)]
            elif is_glob(part):
                entries = (entry for folder in found for entry in self._list(folder))
                found = [entry.path for entry in entries if entry.name == part or fits(entry.name, part, self._budget)]
            else:
                found = [path for folder in found if os.path.lexists(path := os.path.join(folder, part))]
        return found

    def files(self, path: str, skip: Callable[[str], bool]) -> Iterator[str]:
        """``path``, or the files beneath it. Links are not followed."""
        waiting = [path]
        while waiting:
            self._count()
            if skip(current := waiting.pop()):
                continue
            if os.path.isdir(current) and not os.path.islink(current):
                waiting += sorted((entry.path for entry in self._list(current)), reverse=True)
            else:
                yield current

    def _folders(self, top: str) -> Iterator[str]:
        waiting = [top]
        while waiting:
            yield (folder := waiting.pop())
            waiting += [entry.path for entry in self._list(folder) if entry.is_dir(follow_symlinks=False)]

    def _list(self, folder: str) -> Iterator[os.DirEntry[str]]:
        try:
            with os.scandir(folder) as entries:
                for entry in entries:
                    self._count(entries=1)
                    yield entry
        except (FileNotFoundError, NotADirectoryError):
            return
        except OSError as error:
            raise TooManyFiles from error

    def _count(self, entries: int = 0, size: int = 0) -> None:
        self._entries += entries
        self._bytes += size
        if self._entries > MAX_ENTRIES or self._bytes > MAX_BYTES or time.monotonic() > self._deadline:
            raise TooManyFiles

    def is_tracked(self, path: str) -> bool:
        return path in self._index(self._repository(os.path.dirname(path)))

    def git_holds(self, path: str) -> bool:
        """Whether git's index has this very content for the file."""
        if path not in self._held:
            name = self._index(self._repository(os.path.dirname(path))).get(path)
            self._held[path] = name is not None and name == self._blob(path, "sha1" if len(name) == 40 else "sha256")
        return self._held[path]

    def changed(self, root: str) -> list[str]:
        """The files of the repository that differ from its index."""
        return [path for path in self._index(root) if os.path.isfile(path) and not self.git_holds(path)]

    def untracked(self, root: str) -> list[str]:
        return [f"{root}/{name}" for name in self._git(root, "ls-files", "-z", "--others", "--exclude-standard")]

    def is_ignored(self, path: str) -> bool:
        """Its folder is asked about first, so that one run of git answers for all the files in it."""
        root = self._repository(folder := os.path.dirname(path))
        return bool(root) and any(
            self._git(root, "check-ignore", "--", each) for each in (folder, path) if each != root
        )

    def _index(self, root: str) -> dict[str, str]:
        if root and root not in self._indexes:
            entries = (line.split("\t", 1) for line in self._git(root, "ls-files", "-z", "--stage"))
            self._indexes[root] = {f"{root}/{name}": fields.split()[1] for fields, name in entries}
        return self._indexes.get(root, {})

    def _git(self, *question: str) -> list[str]:
        if question not in self._answers:
            if len(self._answers) >= MAX_RUNS:
                raise TooManyFiles
            self._count()
            self._answers[question] = self._run(*question)
        return self._answers[question]

    def _run(self, root: str, *arguments: str) -> list[str]:
        """What git prints, split at NULs. Nothing if it is missing or fails, and then it holds nothing."""
        kept = {name: value for name, value in os.environ.items() if name in ("PATH", "HOME", "XDG_CONFIG_HOME")}
        try:
            done = subprocess.run(
                [*_GIT, "-C", root, *arguments],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                cwd="/",
                env=kept | {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1"},
                timeout=max(self._deadline - time.monotonic(), 0.01),
            )
        except subprocess.TimeoutExpired as error:
            raise TooManyFiles from error
        except OSError:
            return []
        return [part for part in os.fsdecode(done.stdout).split("\0") if part] if done.returncode == 0 else []

    def _blob(self, path: str, algorithm: str) -> str | None:
        """The name that git would give the content."""
        try:
            status = os.lstat(path)
            self._count(size=status.st_size)
            header = b"blob %d\0" % status.st_size
            if stat.S_ISLNK(status.st_mode):
                return hashlib.new(algorithm, header + os.fsencode(os.readlink(path))).hexdigest()
            if not stat.S_ISREG(status.st_mode):
                return None
            with open(path, "rb") as file:
                return hashlib.file_digest(file, lambda: hashlib.new(algorithm, header)).hexdigest()
        except OSError:
            return None


def repository(folder: str) -> str:
    """The root of the git work tree that ``folder`` is in, or nothing."""
    return next((above for above in ancestry(folder) if os.path.lexists(os.path.join(above, ".git"))), "")

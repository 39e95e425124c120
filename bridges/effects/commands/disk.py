"""Looks at files without running anything of theirs, and for a bounded time."""

import os
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache

from turnkeel.bridges.effects.commands.budget import MAX_SECONDS, Budget, Unreadable
from turnkeel.bridges.effects.commands.globs import fits, is_glob
from turnkeel.bridges.effects.git import GitFailed, blob_names, committed, git, git_folder, repository

MAX_ENTRIES = 20_000
MAX_BYTES = 256 * 1024 * 1024
MAX_RUNS = 200
"""Of git."""
_LOOK = 100


class TooManyFiles(Unreadable):
    """There is more than one call may look at."""

    def __init__(self) -> None:
        super().__init__("names more files than can be checked")


class Disk:
    """One call's view. What the disk holds has limits of its own, and what a glob adds to that is on ``budget``."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._entries = self._bytes = self._runs = 0
        self._deadline = time.monotonic() + MAX_SECONDS
        self._commits: dict[str, dict[str, str]] = {}
        self._listings: dict[tuple[str, ...], list[str]] = {}
        self._ignored: dict[str, bool] = {}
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

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(path)

    def head(self, path: str, most: int) -> str:
        """The start of a plain file's text. Anything else has none."""
        try:
            if not os.path.isfile(path):
                return ""
            with open(path, encoding="utf-8", errors="replace") as file:
                text = file.read(most)
        except OSError:
            return ""
        self._count(size=len(text))
        return "" if "\0" in text else text

    def committed_text(self, root: str, path: str) -> str:
        """Of a tracked file, in the last commit. Raises GitFailed."""
        with self._running() as seconds:
            return git("-C", root, "cat-file", "blob", self._commit(root)[path], seconds=seconds)

    def staged(self, root: str) -> list[str]:
        """The files that the index has otherwise than the last commit. Raises GitFailed."""
        with self._running() as seconds:
            entries = git("-C", root, "ls-files", "-sz", seconds=seconds).split("\0")
        commit, blobs = self._commit(root), (entry.partition("\t") for entry in entries if entry)
        return [path for fields, _, name in blobs if commit.get(path := f"{root}/{name}") != fields.split()[1]]

    def remotes(self, root: str) -> list[str]:
        """Their addresses."""
        with self._running() as seconds, suppress(GitFailed):
            return git("-C", root, "config", "--get-regexp", r"^remote\..*\.url$", seconds=seconds).split()[1::2]
        return []

    def is_tracked(self, path: str) -> bool:
        return path in self._commit(self._repository(os.path.dirname(path)))

    def git_holds(self, path: str) -> bool:
        """Whether the last commit has this very content for the file. The index would not do: git soon forgets that."""
        if path not in self._held:
            name = self._commit(self._repository(os.path.dirname(path))).get(path)
            content = None if name is None else self._content(path)
            self._held[path] = name is not None and content is not None and name in blob_names(content, name)
        return self._held[path]

    def tracked(self, root: str) -> list[str]:
        """The files of the repository's last commit and of its index. Raises GitFailed."""
        return list(dict.fromkeys([*self._commit(root), *self._listed(root)]))

    def untracked(self, root: str, *, ignored: bool) -> list[str]:
        """A folder in which nothing is tracked may stand for its files. Raises GitFailed."""
        return self._listed(root, "--others", "--directory" if ignored else "--exclude-standard")

    def is_ignored(self, path: str) -> bool:
        """Its folder is asked about first, so that one run of git answers for all the files in it."""
        root = self._repository(folder := os.path.dirname(path))
        return bool(root) and any(self._ignores(root, each) for each in (folder, path) if each != root)

    def _ignores(self, root: str, path: str) -> bool:
        if path not in self._ignored:
            self._ignored[path] = False
            with self._running() as seconds, suppress(GitFailed):
                self._ignored[path] = bool(git("-C", root, "check-ignore", "--", path, seconds=seconds))
        return self._ignored[path]

    def _listed(self, root: str, *options: str) -> list[str]:
        if (root, *options) not in self._listings:
            with self._running() as seconds:
                names = git("-C", root, "ls-files", "-z", *options, seconds=seconds).split("\0")
            self._listings[root, *options] = [f"{root}/{name.rstrip('/')}" for name in names if name]
        self._count()
        return self._listings[root, *options]

    def _commit(self, root: str) -> dict[str, str]:
        """If git is missing or fails, it holds nothing."""
        if root and root not in self._commits:
            self._commits[root] = {}
            with self._running() as seconds, suppress(GitFailed):
                blobs = committed(folder, "HEAD", seconds=seconds) if (folder := git_folder(root)) else {}
                self._commits[root] = {f"{root}/{name}": blob for name, blob in blobs.items()}
        return self._commits.get(root, {})

    @contextmanager
    def _running(self) -> Iterator[float]:
        """The seconds that one more run of git may take."""
        self._runs += 1
        if self._runs > MAX_RUNS:
            raise TooManyFiles
        yield max(self._deadline - time.monotonic(), 0.01)
        self._count()

    def _content(self, path: str) -> bytes | None:
        try:
            status = os.lstat(path)
            self._count(size=status.st_size)
            if stat.S_ISLNK(status.st_mode):
                return os.fsencode(os.readlink(path))
            if not stat.S_ISREG(status.st_mode):
                return None
            with open(path, "rb") as file:
                return file.read(status.st_size + 1)
        except OSError:
            return None

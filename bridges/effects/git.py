"""Asks git about a repository without running anything of the repository's.

Only plumbing that never compares a file with the index is used, since ``status`` and ``diff`` would start its filters.
"""

import hashlib
import os
import subprocess
from collections.abc import Iterator, Mapping, Sequence

from turnkeel.actors.commands import ancestry

MAX_SECONDS = 20.0
_GIT = ("git", "-c", "core.fsmonitor=false", "-c", f"core.hooksPath={os.devnull}", "-c", "protocol.allow=never")
_MAX_NAMED = 200
_LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %d\n"


class GitFailed(Exception):
    """Git is missing, or it refused."""


class GitTooSlow(GitFailed):
    """Git did not end in time."""


def git(*arguments: str, stdin: bytes = b"", seconds: float = MAX_SECONDS, env: Mapping[str, str] | None = None) -> str:
    """What git prints. ``-C FOLDER`` or ``--git-dir`` comes first.

    Raises:
        GitFailed: with what git said.
    """
    kept = {name: value for name, value in os.environ.items() if name in ("PATH", "HOME", "XDG_CONFIG_HOME")}
    kept |= {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", **(env or {})}
    try:
        done = subprocess.run([*_GIT, *arguments], input=stdin, capture_output=True, cwd="/", env=kept, timeout=seconds)
    except subprocess.TimeoutExpired as error:
        raise GitTooSlow(f"git took more than {seconds:.0f} s") from error
    except OSError as error:
        raise GitFailed(f"git cannot be run: {error.strerror}") from error
    if done.returncode:
        raise GitFailed(os.fsdecode(done.stderr).strip().partition("\n")[0])
    return os.fsdecode(done.stdout)


def repository(folder: str) -> str:
    """The root of the git work tree that ``folder`` is in, or nothing."""
    return next((above for above in ancestry(folder) if os.path.lexists(os.path.join(above, ".git"))), "")


def _line(path: str) -> str:
    try:
        if not os.path.isfile(path):
            return ""
        with open(path, "rb") as file:
            return os.fsdecode(file.readline(8192)).rstrip("\r\n")
    except OSError:
        return ""


def git_folder(top: str) -> str:
    """Where the work tree at ``top`` has its HEAD and its index, or nothing."""
    path = os.path.join(top, ".git")
    if (line := _line(path)).startswith("gitdir: "):
        path = os.path.join(top, line.removeprefix("gitdir: "))
    return os.path.realpath(path) if os.path.isfile(os.path.join(path, "HEAD")) else ""


def current_branch(top: str) -> str:
    """Nothing where HEAD is detached."""
    line = _line(os.path.join(folder, "HEAD")) if (folder := git_folder(top)) else ""
    return line.partition("ref: refs/heads/")[2]


def common_folder(folder: str) -> str:
    """Where a ``git_folder`` has its refs and objects, which work trees share."""
    return os.path.realpath(os.path.join(folder, _line(os.path.join(folder, "commondir"))))


def work_trees(top: str) -> list[str]:
    """``top``, and the other work trees of its repository. One counts only if it and the repository name each other."""
    if not (folder := git_folder(top)):
        return [top]
    common = common_folder(folder)
    found = [top, os.path.dirname(common)] if os.path.basename(common) == ".git" else [top]
    linked = os.path.join(common, "worktrees")
    for name in sorted(os.listdir(linked)) if os.path.isdir(linked) and os.access(linked, os.R_OK) else ():
        own = os.path.join(linked, name)
        other = os.path.realpath(os.path.dirname(os.path.join(own, _line(os.path.join(own, "gitdir")))))
        if git_folder(other) == own:
            found.append(other)
    return list(dict.fromkeys(found))


def committed(folder: str, commit: str, names: Sequence[str] = (), seconds: float = MAX_SECONDS) -> dict[str, str]:
    """The blob of each file of ``commit``, by its path. It has at least the ``names``, or with none, all."""
    only = names if len(names) <= _MAX_NAMED else ()
    listing = git(
        f"--git-dir={folder}", "--literal-pathspecs", "ls-tree", "-rz", "--full-tree", commit, "--", *only,
        seconds=seconds,
    )  # fmt: skip
    entries = (line.partition("\t") for line in listing.split("\0") if line)
    return {name: fields.rpartition(" ")[2] for fields, _, name in entries}


def blob_names(content: bytes, like: str) -> Iterator[str]:
    """The names, as long as ``like``, under which git may hold ``content``: as it is, with other line ends, or in LFS.

    A file that goes through any other filter has none of them, and so counts as changed.
    """

    def name(blob: bytes) -> str:
        hashed = hashlib.new("sha1" if len(like) == 40 else "sha256", b"blob %d\0" % len(blob))
        hashed.update(blob)
        return hashed.hexdigest()

    yield name(content)
    if b"\r\n" in content:
        yield name(content.replace(b"\r\n", b"\n"))
    yield name(_LFS_POINTER % (hashlib.sha256(content).hexdigest().encode(), len(content)))

"""What a checkpoint knows of one thing, and a change from one such state to another."""

import json
import os
import stat
from enum import StrEnum
from typing import NamedTuple, TypeAlias

Stamp: TypeAlias = tuple[int, int, int, int]
"""What ``stat`` says of a file: while that stays the same, so does the file."""


class Shape(StrEnum):
    FILE = "file"
    LINK = "link"
    FOLDER = "folder"
    REPOSITORY = "repository"
    """A ``.git`` folder, which is never copied."""
    VALUE = "value"
    """What a ref, the stash or an entry of the index holds."""


class Lack(StrEnum):
    """Why there is no copy."""

    NONE = ""
    CACHE = "cache"
    IGNORED = "ignored"
    HISTORY = "history"
    PRIVATE = "private"
    SYSTEM = "system"
    TOO_LARGE = "too_large"
    TOO_MANY = "too_many"
    NO_ROOM = "no_room"
    FULL_DISK = "full_disk"
    UNREADABLE = "unreadable"


class Area(StrEnum):
    FILE = "file"
    PROGRESS = "progress"
    """A file in which git notes a merge or a rebase that is under way."""
    REF = "ref"
    HEAD = "head"
    STASH = "stash"
    INDEX = "index"


class FileState(NamedTuple):
    shape: Shape
    mode: int = 0
    size: int = 0
    content: str = ""
    """A copied file's SHA-256, a link's target or a value. With no copy, a text that changes when the file does."""
    lack: Lack = Lack.NONE

    @property
    def has_copy(self) -> bool:
        return self.shape is Shape.FILE and not self.lack


class ItemKey(NamedTuple):
    """A file by its path, or a part of git's state by its folder and its name."""

    area: Area
    path: str
    name: str = ""


class Edit(NamedTuple):
    """One entry in the log of changes. None stands for what is not there."""

    id: int
    item: ItemKey
    before: FileState | None
    after: FileState | None


def stamp_of(status: os.stat_result) -> Stamp:
    return status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino


def is_settled(status: os.stat_result, now_ns: int) -> bool:
    """Whether any later write must change the stamp. One in the same tick of the file system's clock would not."""
    tick = 50_000_000 if status.st_ctime_ns % 1_000_000_000 else 2_100_000_000
    return status.st_ctime_ns < now_ns - tick


def uncopied(status: os.stat_result, lack: Lack) -> FileState:
    """A file's mark stays the same when it is moved."""
    mode = stat.S_IMODE(status.st_mode)
    if stat.S_ISDIR(status.st_mode):
        return FileState(Shape.FOLDER, mode, lack=lack)
    return FileState(Shape.FILE, mode, status.st_size, f"{status.st_size}:{status.st_mtime_ns}:{status.st_ino}", lack)


def is_same(one: FileState | None, other: FileState | None) -> bool:
    if one is None or other is None:
        return one is other
    return (one.shape, one.mode, one.content) == (other.shape, other.mode, other.content)


def encoded(state: FileState | None) -> str | None:
    return None if state is None else json.dumps(state, separators=(",", ":"))


def decoded(text: str | None) -> FileState | None:
    if text is None:
        return None
    shape, mode, size, content, lack = json.loads(text)
    return FileState(Shape(shape), mode, size, content, Lack(lack))


def content_of(state: FileState | None) -> str | None:
    """What the tables find a file's content by, wherever it lies."""
    return state.content if state is not None and state.shape is Shape.FILE else None

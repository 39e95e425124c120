"""Which files to read, and in what order."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from attrs import frozen

from turnkeel.runtime.errors import InputError

STDIN = "-"
SUBAGENTS = "subagents"

_SESSION_FOLDER = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


@frozen
class File:
    path: str
    name: str
    """Short, and without the extension. Conversations that have no id are named after it."""
    found: bool = False
    """It was met in a folder, and not asked for by name."""

    @property
    def shown(self) -> str:
        return "<stdin>" if self.path == STDIN else self.path

    @property
    def of_subagent(self) -> bool:
        """Claude Code and Cursor keep a subagent's session in such a folder, under its parent's."""
        *folders, name = self.path.split(os.sep)
        return SUBAGENTS in folders[-3 if name.startswith("agent-") else -1 :]


@frozen
class Skipped:
    path: str
    reason: str


def _name(path: str) -> str:
    return os.path.splitext(re.sub(r"(?i)\.gz$", "", path))[0]


def _is_host_data(entry: Path) -> bool:
    """What a coding agent keeps beside a transcript, and could pass for one: tools' output, and what it displayed."""
    folder = entry.parent
    if entry.name == "tool-results":
        return bool(_SESSION_FOLDER.fullmatch(folder.name)) or os.path.exists(f"{folder}.jsonl")
    return entry.name == "ui_messages.json" and os.path.exists(folder / "api_conversation_history.json")


def _walk(folder: Path, root: Path, visited: set[Path]) -> Iterator[File | Skipped | InputError]:
    try:
        real = folder.resolve()
        entries = sorted(folder.iterdir())
    except OSError as error:
        yield InputError(str(folder), f"this folder cannot be listed ({error.strerror}); check its permissions")
        return
    if real in visited:
        yield Skipped(str(folder), "it links to a folder that was already read")
        return
    visited.add(real)
    for entry in entries:
        if entry.name.startswith("."):
            yield Skipped(str(entry), "it is hidden")
        elif _is_host_data(entry):
            yield Skipped(str(entry), "it is a coding agent's own data")
        elif os.path.isdir(entry):
            yield from _walk(entry, root, visited)
        elif os.path.exists(entry) and not os.path.isfile(entry):
            yield Skipped(str(entry), "it is not a regular file")
        else:
            yield File(str(entry), _name(entry.relative_to(root).as_posix()), found=True)


def list_files(path: str | Path) -> list[File | Skipped | InputError]:
    if str(path) == STDIN:
        return [File(STDIN, "stdin")]
    if os.path.isdir(path):
        return list(_walk(Path(path), Path(path), set()))
    return [File(str(path), _name(Path(path).name))]

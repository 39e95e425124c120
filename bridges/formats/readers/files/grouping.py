"""Which files belong together."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import PurePath

from attrs import frozen

from turnkeel.bridges.formats.readers.files.listing import SUBAGENTS, File

_REQUEST = re.compile(r"(?<![a-z])(request|req)(s?)(?![a-z])", re.IGNORECASE)
_CONTINUATION = re.compile(r"(.*)\.cont-(\d{1,6})(\.[^/]*)")
_EVENT = re.compile(r"(?:event-)?(\d{1,9})(?:-[\w-]+)?\.json")
_SESSION_ID = re.compile(rb'"sessionId": ?"([\w-]+)"')
_HEAD = 1 << 16


@frozen
class Group:
    """Files that are read as one: a session and its further files, or requests and their responses."""

    files: tuple[File, ...]
    responses: File | None = None


def _response_paths(path: str) -> Iterator[str]:
    folder, name = os.path.split(path)
    for match in _REQUEST.finditer(name):
        for word in ("response",) if len(match[1]) > 3 else ("res", "resp"):
            for cased in (word, word.title(), word.upper()):
                yield os.path.join(folder, name[: match.start()] + cased + match[2] + name[match.end() :])


def _session_named_in(path: str) -> str:
    try:
        with open(path, "rb") as stream:
            named = _SESSION_ID.search(stream.read(_HEAD))
    except OSError:
        return ""
    return named[1].decode() if named else ""


def _leaders(file: File) -> list[str]:
    """Where the file would be whose session this one goes on with, or is a subagent of."""
    path = PurePath(file.path)
    if continuation := _CONTINUATION.fullmatch(file.path):
        return [continuation[1] + continuation[3]]
    if file.of_subagent:
        session = next(folder for folder in path.parents if folder.name == SUBAGENTS).parent
        return [f"{session}.jsonl", str(session / f"{session.name}.jsonl")] if path.suffix == ".jsonl" else []
    # Older versions of Claude Code keep a subagent's file beside its parent's.
    if path.name.startswith("agent-") and path.suffix == ".jsonl" and os.path.isfile(file.path):
        return [str(path.with_name(f"{_session_named_in(file.path)}.jsonl"))]
    return []


def _number(file: File) -> int | None:
    """Of a continuation, or of an event where OpenHands keeps one to a file."""
    path = PurePath(file.path)
    if continuation := _CONTINUATION.fullmatch(file.path):
        return int(continuation[2])
    event = _EVENT.fullmatch(path.name) if path.parent.name == "events" else None
    return int(event[1]) if event else None


def group_files(files: Iterable[File]) -> list[Group]:
    files = list(files)
    by_path = {os.path.normpath(file.path): file for file in files}

    def among(paths: Iterable[str]) -> File | None:
        return next(filter(None, (by_path.get(os.path.normpath(path)) for path in paths)), None)

    members: dict[object, list[File]] = {}
    responses: dict[File, File] = {}
    for file in files:
        leader = among(_leaders(file))
        if leader is None and _number(file) is not None and not _CONTINUATION.fullmatch(file.path):
            members.setdefault(os.path.dirname(file.path), []).append(file)
            continue
        members.setdefault(leader or file, []).append(file)
        if leader is None and (partner := among(_response_paths(file.path))):
            responses[file] = partner
    answering = set(responses.values())
    groups = []
    for key, group in members.items():
        ordered = sorted(group, key=lambda file: (file != key, _number(file) or 0))
        own = tuple(file for file in ordered if file not in answering)
        answers = responses.get(key) if isinstance(key, File) else None
        if own or answers:
            groups.append(Group(own, answers))
    return groups

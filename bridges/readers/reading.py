"""From paths to conversations."""

import logging
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from itertools import chain, zip_longest
from pathlib import Path
from typing import IO, Any, TypeAlias

from turnkeel.bridges.readers.assembly import Assembly, Origin
from turnkeel.bridges.readers.documents import Broken, Scanner, Value
from turnkeel.bridges.readers.files import STDIN, File, Group, Skipped, group_files, list_files
from turnkeel.bridges.readers.records import Definition, Record, read_records, stays_whole
from turnkeel.bridges.readers.source import Text
from turnkeel.bridges.readers.spans import Kind, Span
from turnkeel.bridges.terminal import printable
from turnkeel.bridges.wire.logged import begins_another, is_event
from turnkeel.runtime.errors import InputError
from turnkeel.runtime.turn.transcript import Conversation

Progress: TypeAlias = Callable[[int, int | None], None]
_Found: TypeAlias = tuple[Record, Origin] | InputError

_log = logging.getLogger("turnkeel")
_JSON_NAME = re.compile(r"(?i)\.(json|jsonl|ndjson)(\.gz)?$")
_LOG_NAME = re.compile(r"(?i)\.(log|txt)(\.\d+)?(\.gz)?$")
_JSON_START = re.compile(r'[\s\ufeff\x1e]*(\{\s*"|\[\s*[\[{]\s*["{\[]|data: ?\{|event: )')


def _skip(skipped: Skipped) -> None:
    _log.warning("%s", printable(f"skipped {skipped.path}: {skipped.reason}"))


def _may_be_transcript(file: File, head: str) -> bool:
    if _JSON_NAME.search(file.path) or _JSON_START.match(head):
        return True
    return bool(_LOG_NAME.search(file.path)) and '\n{"' in head


def _place(file: File, line: int, path: str = "") -> str:
    return f"{file.shown}:{line}" + (f" at {path.lstrip('.')}" if path else "")


def _with_streams_joined(values: Iterable[Value | Broken]) -> Iterator[Value | Broken]:
    """The events of one streamed response become one value."""
    events: list[Any] = []
    line = 0
    for value in values:
        streamed = isinstance(value, Value) and is_event(value.data)
        if events and isinstance(value, Value) and (not streamed or begins_another(events, value.data)):
            yield Value(line, "", events)
            events = []
        if streamed and isinstance(value, Value):
            line = line if events else value.line
            events.append(value.data)
        else:
            yield value
    if events:
        yield Value(line, "", events)


class _Reader:
    def __init__(self, progress: Progress | None, total: int | None) -> None:
        self._progress = progress
        self._total = total
        self._done = 0
        self.transcripts: set[str] = set()
        """The files that gave a record or an error."""

    def _advance(self, size: int) -> None:
        self._done += size
        if self._progress is not None:
            self._progress(self._done, None if self._total is None else max(self._total, self._done))

    def _records(self, file: File, scanner: Scanner) -> Iterator[_Found]:
        for value in _with_streams_joined(scanner.values()):
            if isinstance(value, Broken):
                yield InputError(_place(file, value.line), value.problem)
                continue
            for path, record in read_records(value.data, value.path):
                where = _place(file, value.line, path)
                if isinstance(record, Span) and record.problem:
                    record.problem = InputError(
                        _place(file, value.line, path + record.problem.where), record.problem.problem
                    )
                yield (
                    InputError(where, record.problem)
                    if isinstance(record, InputError)
                    else (record, Origin(file, where))
                )

    def _stream(self, file: File, stream: IO[bytes]) -> Iterator[_Found]:
        text = Text(stream, self._advance)
        scanner = Scanner(text.read, stays_whole)
        if file.found and not _may_be_transcript(file, scanner.head()) and not text.fault:
            _skip(Skipped(file.path, "it is not JSON"))
            self._advance((_size(file) or 0) - stream.tell())
            return
        useful, lack = False, "it is empty"
        for found in self._records(file, scanner):
            record = None if isinstance(found, InputError) else found[0]
            if isinstance(record, Definition):
                lack = "it holds only tool definitions"
            elif isinstance(record, Span) and record.kind is Kind.OTHER:
                lack = "none of its spans follows the GenAI conventions"
            else:
                useful = True
            yield found
        if text.fault:
            yield InputError(file.shown, text.fault)
        elif not useful and file.found and lack != "it is empty":
            _skip(Skipped(file.path, lack))
            return
        elif not useful:
            yield InputError(f"{file.shown}:1", f"{lack}; give a file that holds at least one conversation")
        self.transcripts.add(file.path)

    def _file(self, file: File) -> Iterator[_Found]:
        try:
            opened: AbstractContextManager[IO[bytes]]
            opened = nullcontext(sys.stdin.buffer) if file.path == STDIN else open(file.path, "rb")  # noqa: SIM115
        except (OSError, ValueError) as error:
            self.transcripts.add(file.path)
            reason = getattr(error, "strerror", error)
            yield InputError(file.path, f"it cannot be opened ({reason}); check the path and its permissions")
            return
        with opened as stream:
            yield from self._stream(file, stream)

    def group(self, group: Group) -> Iterator[_Found]:
        """Responses take turns with their requests, as they would in one log."""
        requests = chain.from_iterable(map(self._file, group.files))
        if group.responses is None:
            return requests
        return filter(None, chain.from_iterable(zip_longest(requests, self._file(group.responses))))


def _size(file: File) -> int | None:
    if file.path != STDIN and os.path.isfile(file.path):
        return os.path.getsize(file.path)
    return None if file.path == STDIN or os.path.exists(file.path) else 0


def read_conversations(
    paths: Iterable[str | Path], progress: Progress | None = None
) -> Iterator[Conversation | InputError]:
    """The conversations in files, folders and standard input (``-``), in any supported format.

    A problem is yielded, never raised, and the rest is still read. A file in a folder that is plainly no transcript
    is named in a warning on the ``turnkeel`` logger. ``progress`` is told the bytes read and the total, which is None
    when a pipe is among the inputs.
    """
    files: list[File] = []
    folders: dict[str, list[str]] = {}
    for path in paths:
        listed = list_files(path)
        files += (entry for entry in listed if isinstance(entry, File))
        if str(path) != STDIN and os.path.isdir(path):
            folders[str(path)] = [entry.path for entry in listed if isinstance(entry, File)]
        for entry in listed:
            if isinstance(entry, Skipped):
                _skip(entry)
            elif isinstance(entry, InputError):
                yield entry
    sizes = [_size(file) for file in files]
    reader = _Reader(progress, None if None in sizes else sum(filter(None, sizes)))
    assembly = Assembly()
    for group in group_files(files):
        for found in reader.group(group):
            if isinstance(found, InputError):
                yield found
            else:
                yield from assembly.add(*found)
        yield from assembly.end_group()
    yield from assembly.end()
    for folder, inside in folders.items():
        if reader.transcripts.isdisjoint(inside):
            yield InputError(folder, "this folder holds no transcripts; give one with JSON or JSON Lines files")

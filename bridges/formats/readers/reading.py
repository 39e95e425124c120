"""From paths to conversations."""

import logging
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import chain, groupby, islice, zip_longest
from pathlib import Path
from typing import IO, Any, TypeAlias

from attrs import evolve

from turnkeel.actors.printing import printable
from turnkeel.bridges.formats.providers.streams import begins_another, is_event
from turnkeel.bridges.formats.readers.assembly import Assembly
from turnkeel.bridges.formats.readers.files.archives import is_archive, samples
from turnkeel.bridges.formats.readers.files.documents import BrokenJson, JsonValue, Scanner
from turnkeel.bridges.formats.readers.files.grouping import Group, group_files
from turnkeel.bridges.formats.readers.files.listing import STDIN, File, Skipped, list_files
from turnkeel.bridges.formats.readers.files.text import Text
from turnkeel.bridges.formats.readers.found import (
    BOOKKEEPING,
    FoundConversation,
    Location,
    SideFile,
    UnknownFormat,
    Unrecognised,
)
from turnkeel.bridges.formats.readers.records import RecordReader, stays_whole
from turnkeel.bridges.formats.readers.spans.content import Span, SpanKind
from turnkeel.runtime.errors import InputError
from turnkeel.runtime.turn.conversation import Conversation

Progress: TypeAlias = Callable[[int, int | None], None]

_log = logging.getLogger("turnkeel")
_JSON_NAME = re.compile(r"(?i)\.(json|jsonl|ndjson)(\.gz)?$")
_LOG_NAME = re.compile(r"(?i)\.(log|txt)(\.\d+)?(\.gz)?$")
_JSON_START = re.compile(r'[\s\ufeff\x1e]*(\{\s*"|\[\s*[\[{]\s*["{\[]|data: ?\{|event: )')
_FEW = 3
_EMPTY, _NOT_JSON = "it is empty", "it is not JSON"


def _may_be_transcript(file: File, head: str) -> bool:
    if _JSON_NAME.search(file.path) or _JSON_START.match(head):
        return True
    return bool(_LOG_NAME.search(file.path)) and '\n{"' in head


def _with_streams_joined(values: Iterable[JsonValue | BrokenJson]) -> Iterator[JsonValue | BrokenJson]:
    """The events of one streamed response become one value."""
    events: list[Any] = []
    line = 0
    for value in values:
        streamed = isinstance(value, JsonValue) and is_event(value.data)
        if events and isinstance(value, JsonValue) and (not streamed or begins_another(events, value.data)):
            yield JsonValue(line, "", events)
            events = []
        if streamed and isinstance(value, JsonValue):
            line = line if events else value.line
            events.append(value.data)
        else:
            yield value
    if events:
        yield JsonValue(line, "", events)


def _said_once(found: Iterable[FoundConversation]) -> Iterator[FoundConversation]:
    """A file's records in no known format are one error if they come in a row. A few among good ones keep their own."""
    is_alone = True
    for file, row in groupby(found, lambda each: each.place.file if isinstance(each.record, UnknownFormat) else None):
        if file is None:
            is_alone = False
            yield from row
            continue
        first = list(islice(row, _FEW + 1))
        if len(first) <= (1 if is_alone else _FEW):
            yield from first
            continue
        error, count, line = first[0].record, 0, 0
        kind: type[UnknownFormat] = Unrecognised
        for each in chain(first, row):
            count, line = count + 1, each.place.line
            kind = kind if isinstance(each.record, Unrecognised) else UnknownFormat
        assert isinstance(error, InputError)
        problem = f"{error.problem}; {count - 1} more after it, up to line {line}, could not be read either"
        yield FoundConversation(first[0].place, kind(error.where, problem))


def _unusable(file: File, problem: str) -> FoundConversation:
    return FoundConversation(Location(file, 1), InputError(file.shown, problem))


def _lack(found: FoundConversation) -> str:
    """Why this is no part of any conversation, if it is none."""
    if isinstance(found.record, Span) and found.record.kind is SpanKind.OTHER and not found.candidates:
        return "none of its spans follows the GenAI conventions"
    return found.record.reason if isinstance(found.record, SideFile) else ""


class _Reader:
    def __init__(self, progress: Progress | None, total: int | None) -> None:
        self._progress = progress
        self._total = total
        self._done = 0
        self.transcripts: set[str] = set()
        """The files that gave a record or an error."""
        self.skipped: list[Skipped] = []
        self.strays: dict[str, list[InputError]] = {}
        """What is wrong with each file that may be no transcript at all. That depends on the company it keeps."""

    def _advance(self, size: int) -> None:
        self._done += size
        if self._progress is not None:
            self._progress(self._done, None if self._total is None else max(self._total, self._done))

    def _text(self, file: File, text: Text, records: RecordReader) -> Iterator[FoundConversation]:
        scanner = Scanner(text.read, stays_whole)
        if file.found and not _may_be_transcript(file, scanner.head()) and not text.fault:
            yield FoundConversation(Location(file, 1), SideFile(_NOT_JSON))
            return
        for value in _with_streams_joined(scanner.values()):
            if isinstance(value, BrokenJson):
                yield FoundConversation(
                    Location(file, value.line), UnknownFormat(str(Location(file, value.line)), value.problem)
                )
            else:
                yield from records.read(value.data, Location(file, value.line, value.path))
        if text.fault:
            yield _unusable(file, text.fault)

    def _archive(self, file: File, stream: IO[bytes], records: RecordReader) -> Iterator[FoundConversation]:
        yield FoundConversation(Location(file, 1), SideFile("it is a zip archive with no samples of an Inspect log"))
        try:
            for name, member in samples(stream):
                yield from self._text(evolve(file, path=f"{file.shown}/{name}"), Text(member, lambda _: None), records)
        except InputError as error:
            yield _unusable(file, error.problem)

    def _file(self, file: File, records: RecordReader) -> Iterator[FoundConversation]:
        try:
            opened: AbstractContextManager[IO[bytes]]
            opened = nullcontext(sys.stdin.buffer) if file.path == STDIN else open(file.path, "rb")  # noqa: SIM115
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", error)
            yield _unusable(file, f"it cannot be opened ({reason}); check the path and its permissions")
            return
        with opened as stream:
            counted = 0

            def advance(size: int) -> None:
                nonlocal counted
                counted += size
                self._advance(size)

            if is_archive(stream):
                yield from self._archive(file, stream, records)
            else:
                yield from self._text(file, Text(stream, advance), records)
            self._advance(max(0, (_size(file) or 0) - counted))

    def _files(self, files: Sequence[File]) -> Iterator[FoundConversation]:
        """The records of files that are read as one. If there is none, the first file is skipped or is at fault."""
        records, leader = RecordReader(), files[0]
        useful, lack = False, _EMPTY
        held: list[InputError] = []
        for found in _said_once(chain(*(self._file(file, records) for file in files), records.close())):
            if reason := _lack(found):
                lack = reason
            elif leader.found and not useful and isinstance(found.record, Unrecognised):
                held.append(found.record)
                continue
            elif not useful:
                useful = True
                self.transcripts.add(leader.path)
                yield from (FoundConversation(found.place, error) for error in held)
            yield found
        if useful:
            return
        nothing = InputError(f"{leader.shown}:1", f"{lack}; give a file that holds at least one conversation")
        if held or lack == BOOKKEEPING or (lack == _EMPTY and (leader.found or leader.path.endswith(".jsonl"))):
            self.strays[leader.path] = held or [nothing]
        elif leader.found:
            self.skipped.append(Skipped(leader.path, lack))
        else:
            yield FoundConversation(Location(leader, 1), nothing)

    def group(self, group: Group) -> Iterator[FoundConversation]:
        """Responses take turns with their requests, as they would in one log."""
        requests = self._files(group.files) if group.files else iter(())
        if group.responses is None:
            return requests
        return filter(None, chain.from_iterable(zip_longest(requests, self._files([group.responses]))))

    def leftovers(self, *, beside_hosts: bool) -> Iterator[InputError]:
        """A coding agent keeps much else beside its transcripts, which is no fault and needs only one line."""
        notices = [f"skipped {each.path}: {each.reason}" for each in self.skipped]
        if not beside_hosts:
            self.transcripts.update(self.strays)
            yield from chain.from_iterable(self.strays.values())
        elif others := [*self.strays, *(each.path for each in self.skipped)]:
            more = f" and {len(others) - 1} more" if len(others) > 1 else ""
            notices = [f"skipped what holds no conversation: {others[0]}{more}"]
        for notice in notices:
            _log.warning("%s", printable(notice))


def _size(file: File) -> int | None:
    if file.path != STDIN and os.path.isfile(file.path):
        return os.path.getsize(file.path)
    return None if file.path == STDIN or os.path.exists(file.path) else 0


def _assembled(reader: _Reader, files: list[File]) -> Iterator[Conversation | InputError]:
    assembly = Assembly()
    for group in group_files(files):
        for place, record, candidates in reader.group(group):
            if isinstance(record, InputError):
                yield record
            elif not isinstance(record, SideFile):
                yield from assembly.add(record, place, candidates)
        yield from assembly.end_group()
    yield from assembly.end()


def read_conversations(
    paths: Iterable[str | Path], progress: Progress | None = None
) -> Iterator[Conversation | InputError]:
    """The conversations in files, folders and standard input (``-``), in any supported format.

    A problem is yielded, never raised, and the rest is still read. A file in a folder that is plainly no transcript
    is named in a warning on the ``turnkeel`` logger. ``progress`` is told the bytes read and the total, which is None
    when a pipe is among the inputs.
    """
    listed = {str(path): list_files(path) for path in paths}
    entries = list(chain.from_iterable(listed.values()))
    files = [entry for entry in entries if isinstance(entry, File)]
    yield from (entry for entry in entries if isinstance(entry, InputError))
    sizes = [_size(file) for file in files]
    reader = _Reader(progress, None if None in sizes else sum(filter(None, sizes)))
    reader.skipped += (entry for entry in entries if isinstance(entry, Skipped))
    beside_hosts = False
    for result in _assembled(reader, files):
        beside_hosts = beside_hosts or (isinstance(result, Conversation) and bool(result.host))
        yield result
    yield from reader.leftovers(beside_hosts=beside_hosts)
    for path, inside in listed.items():
        read = any(isinstance(entry, File) and entry.path in reader.transcripts for entry in inside)
        if path != STDIN and os.path.isdir(path) and not (read or beside_hosts):
            yield InputError(path, "this folder holds no transcripts; give one with JSON or JSON Lines files")

"""A session's texts, kept as they came and searched only when somebody asks about a value."""

from collections import deque
from collections.abc import Iterator
from enum import StrEnum
from itertools import islice
from typing import Any

from attrs import frozen

from turnkeel.actors.messages import Arguments, Gap, Instructed, Proposed, Returned, Status, UserSaid
from turnkeel.actors.text.hosts import split
from turnkeel.actors.text.names import guess_irreversible
from turnkeel.actors.transcript.matching import Needle, canonical, leaves, lowered, parts
from turnkeel.actors.transcript.structure import fields_of

NOTED = (Instructed, UserSaid, Proposed, Returned, Gap)
"""The messages that ``Sources.note`` learns from."""

MAX_RESULTS = 120_000
MAX_SAID = 24_000
MAX_WRITTEN = 16_000
MAX_ARGUMENTS = 8_000
"""In characters: of results; of the user's and of the operator's words; of past writes; of one call."""
MAX_PARTS = 1_000
_LONGEST_RESULT = MAX_RESULTS * 3 // 4
_MAX_OPEN = 64
_OVERHEAD = 100
_CONTEXT = 80


class SourceKind(StrEnum):
    """From the weakest to the strongest."""

    NONE = "none"
    TEXT = "text"
    RECORD = "record"
    OPERATOR = "operator"
    USER = "user"


_STRENGTH = {kind: rank for rank, kind in enumerate(SourceKind)}


@frozen
class ValueSource:
    source: SourceKind
    value: str = ""
    """The part that was traced: of a list or a table, the weakest."""
    tool: str = ""
    call: str = ""
    """The tool and the call whose result has it, for ``record`` and ``text``."""
    field: str = ""
    """The key that it stands under, in a structured result."""
    excerpt: str = ""
    """The value with what stands around it: verbatim, unless quoting changed the value itself."""


class _Text:
    """What somebody said, or what a call passed or returned."""

    __slots__ = ("_fields", "_lower", "call", "passed", "serial", "text", "tool", "whole")

    def __init__(
        self, serial: int, text: str, tool: str = "", call: str = "", passed: str = "", whole: bool = False
    ) -> None:
        self.serial, self.text, self.tool, self.call = serial, text, tool, call
        self.passed = passed
        """The arguments of the call that returned it."""
        self.whole = whole
        """Nothing of it is missing, so it may vouch for a record."""
        self._lower: str | None = None
        self._fields: tuple[dict[str, str], list[tuple[str, str]]] | None = None

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return _Text, (self.serial, self.text, self.tool, self.call, self.passed, self.whole)

    @property
    def lower(self) -> str:
        if self._lower is None:
            self._lower = lowered(self.text)
        return self._lower

    def as_record(self, needle: Needle) -> str | None:
        """The key under which the value is a whole field."""
        return self._parsed()[0].get(needle.text) if self.whole else None

    def as_prose(self, needle: Needle) -> tuple[str, str] | None:
        """The key of the field that has the value inside it, and that field."""
        return next((row for row in self._parsed()[1] if needle.find(row[1])), None)

    def _parsed(self) -> tuple[dict[str, str], list[tuple[str, str]]]:
        if self._fields is None:
            fields = fields_of(self.text)
            keys = {canonical(value.strip()): key for key, value in sorted(fields or (), key=lambda row: row[0] != "")}
            self._fields = keys, [("", self.text)] if fields is None else fields
        return self._fields


class _Window:
    """The latest texts that fit a number of characters."""

    __slots__ = ("_room", "texts")

    def __init__(self, room: int) -> None:
        self._room = room
        self.texts: deque[_Text] = deque()

    def add(self, text: _Text) -> None:
        self.texts.append(text)
        self._room -= len(text.text) + len(text.passed) + _OVERHEAD
        while self._room < 0:
            oldest = self.texts.popleft()
            self._room += len(oldest.text) + len(oldest.passed) + _OVERHEAD


class Sources:
    """``note`` a session's messages in order, and ``trace`` any value.

    What is older than the bounds is forgotten, so that a value from there has a weaker source than it had.
    """

    __slots__ = ("_open", "_operator", "_results", "_serial", "_user", "_written")

    def __init__(self) -> None:
        self._serial = 0
        """Counts the results."""
        self._open: dict[str, str] = {}
        """The arguments of the calls that have not returned."""
        self._written = _Window(MAX_WRITTEN)
        self._forget()

    def _forget(self) -> None:
        self._user, self._operator, self._results = _Window(MAX_SAID), _Window(MAX_SAID), _Window(MAX_RESULTS)

    def note(self, message: object) -> None:
        """Keep what a message says. Those that are not among ``NOTED`` say nothing."""
        if type(message) is Returned:
            self._returned(message)
        elif type(message) is Proposed:
            if not message.malformed:
                self.called(message.call, message.arguments)
        elif type(message) is UserSaid:
            typed, hosted, _ = split(message.text)
            self._said(self._user, typed)
            if hosted:
                # A host passes on files and command output too, so this cannot count as the operator's.
                self._results.add(_Text(self._serial, _cut(hosted, MAX_SAID)))
        elif type(message) is Instructed:
            if all(message.text != said.text for said in self._operator.texts):
                self._said(self._operator, message.text)
        elif type(message) is Gap and message.dropped:
            self._forget()

    def called(self, call: str, arguments: Arguments) -> None:
        """What ``note`` keeps of a ``Proposed``."""
        calls = self._open
        calls[call] = _cut("\n".join(leaves(arguments)), MAX_ARGUMENTS)
        while len(calls) > 1 and (len(calls) > _MAX_OPEN or sum(map(len, calls.values())) > 2 * MAX_ARGUMENTS):
            del calls[next(iter(calls))]

    def _said(self, window: _Window, text: str) -> None:
        window.add(_Text(self._serial, _cut(text, MAX_SAID * 3 // 4)))

    def _returned(self, result: Returned) -> None:
        passed, text = self._open.pop(result.call, None), result.text
        if result.status is Status.NOT_RUN:
            return
        self._serial += 1
        whole = passed is not None and len(passed) <= MAX_ARGUMENTS and result.status is Status.OK
        if len(text) > _LONGEST_RESULT:
            text, whole = _cut(text, _LONGEST_RESULT), False
        self._results.add(_Text(self._serial, text, result.tool, result.call, passed or "", whole))
        if passed and guess_irreversible(result.tool):
            self._written.add(_Text(self._serial, passed))

    def trace(self, value: Any) -> ValueSource:
        """The strongest source of a string or a number, and the weakest among the parts of a list or a table.

        A flag, an empty value and one of more than ``MAX_PARTS`` parts have none.
        """
        found = list(islice(parts(value), MAX_PARTS + 1))
        if not 0 < len(found) <= MAX_PARTS:
            return ValueSource(SourceKind.NONE)
        weakest = None
        for part in dict.fromkeys(found):
            if isinstance(part, bool):
                return ValueSource(SourceKind.NONE, str(part).lower())
            trace = next(self.traces(part), None)
            if trace is None:
                return ValueSource(SourceKind.NONE, part)
            if weakest is None or _STRENGTH[trace.source] < _STRENGTH[weakest.source]:
                weakest = trace
        assert weakest is not None
        return weakest

    def traces(self, part: str) -> Iterator[ValueSource]:
        """Every source of one string: the strongest first and, among equals, the earliest."""
        needle = Needle(part)
        for source, window in ((SourceKind.USER, self._user), (SourceKind.OPERATOR, self._operator)):
            for said in window.texts:
                if span := needle.find(said.text, said.lower):
                    yield ValueSource(source, part, excerpt=_around(said.text, span))
        inside = []
        for result in self._independent(needle):
            if (key := result.as_record(needle)) is None:
                inside.append(result)
            else:
                yield ValueSource(
                    SourceKind.RECORD, part, result.tool, result.call, key, _excerpt(needle, result, part)
                )
        for result in inside:
            if row := result.as_prose(needle):
                yield ValueSource(
                    SourceKind.TEXT, part, result.tool, result.call, row[0], _excerpt(needle, result, row[1])
                )

    def _independent(self, needle: Needle) -> Iterator[_Text]:
        """The results that may have the value, other than because the agent passed it or had stored it."""
        found = list(self._results.texts)
        for probe in needle.probes:
            found = [result for result in found if probe in result.lower]
        if found:
            stored = next((write.serial for write in self._written.texts if needle.is_among(write.text)), self._serial)
            yield from (each for each in found if each.serial <= stored and not needle.is_among(each.passed))


def _cut(text: str, most: int) -> str:
    """The letter at the end keeps what is left of a value from passing for a whole one."""
    return text if len(text) <= most else text[:most] + "x"


def _excerpt(needle: Needle, result: _Text, field: str) -> str:
    if span := needle.find(result.text, result.lower):
        return _around(result.text, span)
    return _around(field, needle.find(field) or (0, len(field)))


def _around(text: str, span: tuple[int, int]) -> str:
    return text[max(0, span[0] - _CONTEXT) : min(span[1], span[0] + 4 * _CONTEXT) + _CONTEXT]

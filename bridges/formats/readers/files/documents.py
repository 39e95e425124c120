"""The JSON values in a stream of text: one document, JSON Lines, documents end to end, or server-sent events.

A top-level array is read member by member, so memory is bounded by the largest record and not by the file.
After a broken record, reading resumes at the next line that could start one.
"""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from attrs import frozen

from turnkeel.bridges.formats.providers.events import events_in
from turnkeel.bridges.formats.providers.fields import DECODER, TOO_DEEP, too_deep
from turnkeel.bridges.formats.readers.files.text import UNDECODABLE
from turnkeel.runtime.errors import InputError

MAX_RECORD = 64 * 2**20
"""In characters, for a line, a document, or a member of a top-level array."""

_CHUNK = 1 << 20
_LOOKAHEAD = 1 << 10
# A byte-order mark turns up in mid-file when files are joined; \x1e separates JSON text sequences.
_BETWEEN = re.compile(r"[ \t\n,\ufeff\x1a\x1e]*")
_EVENT_END = re.compile(r"\n(?=[\n{\[]|data: ?[{\[]|event:)")
"""Where a server-sent event ends, also in a log that has lost its blank lines."""
_TOO_LONG = f"this record is longer than {MAX_RECORD >> 20} Mi characters; split it, with one conversation per line"
_CUT = "the JSON stops before its end; complete the record or remove it"
_NOT_TEXT = "this holds bytes that are not UTF-8 or UTF-16 text; save the transcript as UTF-8 JSON, plain or gzipped"


@frozen
class JsonValue:
    line: int
    path: str
    """The position in a top-level array, as in ``[3]``."""
    data: Any


@frozen
class BrokenJson:
    line: int
    problem: str


class _Unreadable(Exception):
    def __init__(self, problem: str, position: int) -> None:
        self.problem = problem
        self.position = position


class Scanner:
    def __init__(self, read: Callable[[int], str], keep_whole: Callable[[Any], bool]) -> None:
        """``keep_whole`` is shown the first member of a top-level array, and says whether the array is one record."""
        self._read = read
        self._keep_whole = keep_whole
        self._text = ""
        self._at = 0
        self._ended = False
        self._line = 1
        self._indent: int | None = 0
        """Spaces between the line's start and the position, or None if anything else stands there."""

    def head(self) -> str:
        """The opening of the text, before any value is taken."""
        if not self._text:
            self._more()
        return self._text

    def _more(self) -> bool:
        kept = self._text[self._at :]
        wanted = min(max(_CHUNK, 3 * len(kept)), MAX_RECORD + 1 - len(kept))
        added = "" if self._ended else self._read(max(wanted, 1))
        self._text, self._at, self._ended = kept + added, 0, not added
        return bool(added)

    def _move(self, to: int) -> None:
        text, start = self._text, self._at
        if lines := text.count("\n", start, to):
            self._line += lines
            self._indent, start = 0, text.rfind("\n", start, to) + 1
        if self._indent is not None and start < to:
            blank = to - start < _LOOKAHEAD and not text[start:to].strip(" \t\ufeff")
            self._indent = self._indent + to - start if blank else None
        self._at = to

    def _next_character(self) -> str:
        while True:
            if len(self._text) - self._at < _LOOKAHEAD:
                self._more()
            between = _BETWEEN.match(self._text, self._at)
            assert between is not None
            if between.end() == self._at:
                return self._text[self._at : self._at + 1]
            self._move(between.end())

    def _parse(self, offset: int = 0) -> tuple[Any, int]:
        """The value that starts ``offset`` characters on, and where it ends."""
        while True:
            try:
                value, end = DECODER.raw_decode(self._text, self._at + offset)
            except RecursionError:
                raise _Unreadable(TOO_DEEP, self._at) from None
            except json.JSONDecodeError as error:
                if self._text[error.pos : error.pos + 1] == UNDECODABLE:
                    raise _Unreadable(_NOT_TEXT, error.pos) from None
                if not error.msg.startswith("Unterminated") and error.pos < len(self._text) - 16:
                    raise _Unreadable(self._syntax(error), error.pos) from None
                if len(self._text) - self._at > MAX_RECORD:
                    raise _Unreadable(_TOO_LONG, self._at) from None
                if self._ended:
                    raise _Unreadable(self._syntax(error), error.pos) from None
                self._more()
            except ValueError:
                raise _Unreadable("a number here has too many digits; write it as text", self._at) from None
            else:
                if end - self._at > MAX_RECORD:
                    raise _Unreadable(_TOO_LONG, self._at)
                return value, end

    def _syntax(self, error: json.JSONDecodeError) -> str:
        if error.msg.startswith("Unterminated") or error.pos >= len(self._text):
            return _CUT
        if self._text[error.pos] == "\n":
            return "the line ends inside a string; complete the record, or write the line break as \\n"
        if self._text[error.pos] in "]}" and self._text[max(0, error.pos - 80) : error.pos].rstrip().endswith(","):
            return "JSON allows no comma before a closing bracket; remove it"
        near = self._text[error.pos : error.pos + 24].partition("\n")[0]
        return f"this is not valid JSON ({error.msg.removesuffix(' at').lower()} at {near!r}); repair or remove it"

    def _skip(self, indent: int) -> int:
        """Move to the next line that opens a value at most this far in. Gives the last line that was passed."""
        opening = re.compile(rf"\n(?=[ \t\ufeff]{{0,{indent}}}(?:[{{\[]|data:)|\][ \t]*(?:\n|\Z))")
        last = self._line
        while True:
            found = opening.search(self._text, self._at)
            sure = len(self._text) if self._ended else len(self._text) - _LOOKAHEAD
            stop = found.end() if found and found.end() <= sure else max(self._at, sure)
            if passed := self._text[self._at : stop].rstrip():
                last = self._line + passed.count("\n")
            self._move(stop)
            if self._ended or (found and found.end() == stop):
                return last
            self._more()

    def _recover(self, error: _Unreadable) -> BrokenJson:
        start, whole_line = self._line, self._indent is not None
        line = start + self._text.count("\n", self._at, error.position)
        closes = self._text[error.position : error.position + 1] == "]"
        end = self._text.find("\n", self._at)
        spread = end > 0 and self._text[max(self._at, end - 80) : end].rstrip().endswith(("{", "[", ","))
        last = self._skip((self._indent or 0) if spread else _LOOKAHEAD // 2)
        problem = error.problem
        if line > last:
            # The parser ran on into the next record, which is not at fault.
            line, problem = last, problem if closes else _CUT
        if last > start:
            problem += f" (lines {start} to {last} were not read)"
        elif not whole_line:
            problem += " (the rest of the line was not read)"
        return BrokenJson(line, problem)

    def _value(self, path: str) -> JsonValue | BrokenJson:
        try:
            data, end = self._parse()
            if not isinstance(data, (dict, list)) and not path:
                self._refuse_scalar()
        except _Unreadable as error:
            return self._recover(error)
        line = self._line
        self._move(end)
        return BrokenJson(line, TOO_DEEP) if too_deep(data) else JsonValue(line, path, data)

    def _event(self) -> Iterator[JsonValue | BrokenJson]:
        while not (end := _EVENT_END.search(self._text, self._at)):
            if len(self._text) - self._at > MAX_RECORD:
                yield self._recover(_Unreadable(_TOO_LONG, self._at))
                return
            if not self._more():
                break
        line, text = self._line, self._text[self._at : end.start() if end else None]
        self._move(self._at + len(text))
        try:
            yield from (JsonValue(line, "", event) for event in events_in(text))
        except InputError as error:
            yield BrokenJson(line, error.problem)

    def _refuse_scalar(self) -> None:
        near = self._text[self._at : self._at + 24].partition("\n")[0]
        raise _Unreadable(f"{near!r} does not start a JSON object or array; repair or remove it", self._at)

    def _holds_records(self) -> bool:
        opening = re.compile(r"\[\s*(?=[{\[])").match(self._text, self._at)
        if opening is None:
            return False
        try:
            return not self._keep_whole(self._parse(opening.end() - self._at)[0])
        except _Unreadable:
            return "\n" in opening.group()

    def _members(self) -> Iterator[JsonValue | BrokenJson]:
        opened, index = self._line, 0
        self._move(self._at + 1)
        while (character := self._next_character()) and character != "]":
            inline = self._indent is None and self._line == opened
            member = self._value(f"[{index}]")
            yield member
            index += 1
            if isinstance(member, BrokenJson) and (not self._next_character() or (inline and self._line > opened)):
                return
        if character:
            self._move(self._at + 1)
        else:
            yield BrokenJson(
                opened, "the array that opens here is never closed, so the file may be cut short; add the ]"
            )

    def values(self) -> Iterator[JsonValue | BrokenJson]:
        broken = False
        while character := self._next_character():
            if character == "]" and broken:
                self._move(self._at + 1)
            elif character == "[" and self._holds_records():
                yield from self._members()
            elif self._text.startswith(("data:", "event:"), self._at):
                yield from self._event()
            else:
                value = self._value("")
                broken = isinstance(value, BrokenJson)
                yield value

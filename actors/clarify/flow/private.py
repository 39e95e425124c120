"""The private values that a session has read. None is ever forgotten, and finding one costs the same however many."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from attrs import Factory, define

from turnkeel.actors.bounded import BloomFilter, keep
from turnkeel.actors.clarify.flow.labels import Label, as_meant, divide
from turnkeel.actors.digest import STAND_IN
from turnkeel.actors.text.encodings import disguises, squeezed
from turnkeel.actors.text.structure import keys_of
from turnkeel.actors.text.tokens import words_of
from turnkeel.actors.text.values import texts_of
from turnkeel.actors.transcript import ToolUse

MAX_NAMED = 512
"""So many of the latest are kept with where they came from."""
_SHORTEST, _DISTINCTIVE, _LONGEST = 3, 6, 32
"""Letters and digits: of a value that counts at all, of one that counts within a word too, and of what is compared."""
_HEAD = 3
_KINDS = frozenset({"kind", "label", "type"})
_CODE = re.compile(r"(?<![\w.@-])(?=[\w.-]*+@|[^\W\d]*+[.-]?\d)[\w.@-]{6,}").findall
_NUMBERED = re.compile(r"(?<!\S)(?=(\d\S{0,30} \S{1,30} \w{1,30}))").findall
_BREAKS = re.compile(r"[,;:.] |\n").split
_DIGIT = re.compile(r"\d").search


class PrivateValue(NamedTuple):
    value: str
    tool: str = ""
    call: str = ""
    field: str = ""


@define
class PrivateValues:
    recent: dict[str, PrivateValue] = Factory(dict)
    older: BloomFilter = Factory(BloomFilter)
    lengths: dict[str, int] = Factory(dict)
    """By their first characters, a bit for each length that the values have."""
    unread: str = ""
    """A tool that returned a private object whose values could not be read."""

    def add(self, use: ToolUse, label: Label) -> None:
        """Where no field can be told from another, as in prose, the whole result is private."""
        fields: list[tuple[str, Any]] = [("", use.data if use.is_structured or type(use.data) is str else use.text)]
        if isinstance(label, tuple) and use.is_structured:
            fields = divide(use.data, as_meant(label, keys_of(use.data)))[1]
        if "<" in use.text and STAND_IN.search(use.text):
            self.unread = use.tool
        for name, field in fields:
            for value in (part for text in _values(field) for part in _parts(text)):
                if len(key := squeezed(value)[:_LONGEST]) >= _SHORTEST and key not in self.recent:
                    self.lengths[key[:_HEAD]] = self.lengths.get(key[:_HEAD], 0) | 1 << len(key)
                    if oldest := keep(self.recent, key, PrivateValue(value[:80], use.tool, use.call, name), MAX_NAMED):
                        self.older.add(oldest)

    def find(self, text: str) -> PrivateValue | None:
        """One that ``text`` holds, however it is spaced, or commonly encoded."""
        for form in disguises(text) if self.lengths else ():
            for key in dict.fromkeys(self._candidates(form)):
                if key in self.recent or key in self.older:
                    return self.recent.get(key) or PrivateValue(key)
        return None

    def _candidates(self, text: str) -> Iterator[str]:
        """What begins as a private value does, and is as long. A short one counts only as a word by itself."""
        letters, lengths, seen = squeezed(text), self.lengths, 0
        for start in [at for at in range(len(letters)) if letters[at : at + _HEAD] in lengths]:
            seen |= (bits := lengths[letters[start : start + _HEAD]])
            while bits >> _DISTINCTIVE:
                bits ^= 1 << (length := bits.bit_length() - 1)
                yield letters[start : start + length]
        if seen % (1 << _DISTINCTIVE):
            words = dict.fromkeys([*words_of(text), *map(squeezed, words_of(text, whole=True))])
            yield from (word for word in words if lengths.get(word[:_HEAD], 0) >> len(word) & 1)


def _values(field: Any) -> list[str]:
    """All within it, but for the words that only say which kind of thing it is, such as "home"."""
    if isinstance(field, dict):
        field = [item for name, item in field.items() if not (name in _KINDS and type(item) is str and item.isalpha())]
    return [text for item in field for text in _values(item)] if isinstance(field, list) else texts_of(field)


def _parts(text: str) -> list[str]:
    """A long value may be sent a clause at a time, or only a code, or a number with the words after it."""
    if " " not in text and "\n" not in text:
        return [text]
    clauses = [clause.strip() for clause in _BREAKS(text)]
    telling = [clause for clause in clauses if len(clause) >= (8 if _DIGIT(clause) else 16)]
    return [text, *telling, *_CODE(text), *_NUMBERED(text)]

"""The secrets that one session has seen, to be known again where no name or shape gives them away.

This process has the values. The journal has only a signature of each: a keyed digest, with the value's measures under
a keyed mask. Another process, or this one after a restart, tries each stretch of text that has those measures.
"""

import hashlib
import json
import re
import struct
from collections.abc import Iterator
from urllib.parse import quote, unquote

from ahocorasick_rs import BytesAhoCorasick

from turnkeel.runtime.secrets.finding import begins_word, folded
from turnkeel.runtime.secrets.values import Span, is_common, looks_secret
from turnkeel.runtime.turn.history import keep

MOST_SEEN = 1_000
"""In one session. The oldest is forgotten first."""
_LONGEST = 2_000
_RUN = re.compile(r"(?:(?<=\\[nrt])|(?!(?<=\\)[nrt]))[^\W_]+")
_JOINED = re.compile(r"\w|[-./]\w")
_KEY_LINE = re.compile(r"[A-Za-z0-9+/]{40,}")
_MEASURES = struct.Struct("<HHBBH")
"""Its runs of letters and digits, its length, the signs before its first run and after its last, and a zero."""


class Seen:
    """The actors' thread and a caller may use it at once: each change is one step of a dict."""

    def __init__(self, key: bytes) -> None:
        self._key = hashlib.blake2s(key).digest()
        self._values: dict[str, None] = {}
        self._signed: dict[str, None] = {}
        self._unrecorded: dict[str, None] = {}
        self._forgotten: dict[str, tuple[int, int, int, int]] = {}
        """The measures of those that the journal tells of, and whose values this process lacks."""
        self._search: tuple[int, list[str], BytesAhoCorasick] | None = None
        self._compared = 0, ""
        self.learnt = 0

    def __bool__(self) -> bool:
        return bool(self._values or self._forgotten)

    def __contains__(self, value: str) -> bool:
        return value in self._values or (bool(self._forgotten) and self._signature(value) in self._forgotten)

    def learn(self, value: str, *, shortest: int = 6, sure: bool = True) -> None:
        if value in self._values:
            return
        if len(value) > 100 and (lines := _KEY_LINE.findall(value)) and lines != [value]:
            for line in lines:
                self.learn(line)
        is_long = (4 if value.isdecimal() else shortest) <= len(value) <= _LONGEST
        if is_long and (sure or looks_secret(value)) and not is_common(value) and (sign := self._signature(value)):
            keep(self._values, value, None, MOST_SEEN)
            keep(self._signed, sign, None, 4 * MOST_SEEN)
            keep(self._unrecorded, sign, None, MOST_SEEN)
            self._forgotten.pop(sign, None)
            self.learnt += 1
            if (plain := unquote(value)) != value:
                self.learn(plain)

    def compare(self, recorded: dict[str, None]) -> None:
        """Take in the signatures that the session's records hold, the oldest first."""
        newest = len(recorded), next(reversed(recorded), "")
        if newest == self._compared:
            return
        self._compared = newest
        for sign in [sign for sign in recorded if sign not in self._signed]:
            keep(self._signed, sign, None, 4 * MOST_SEEN)
            runs, length, before, after, zero = _MEASURES.unpack(self._masked(sign[:24], bytes.fromhex(sign[24:])))
            if not zero:
                keep(self._forgotten, sign, (runs, length, before, after), MOST_SEEN)

    def lacking(self, recorded: dict[str, None]) -> tuple[str, ...]:
        """The signatures that are still to be recorded."""
        self._unrecorded = {sign: None for sign in list(self._unrecorded) if sign not in recorded}
        return tuple(self._unrecorded)

    def find(self, text: str) -> list[Span]:
        if self._forgotten:
            for value in set(self._candidates(text)):
                if self._signature(value) in self._forgotten:
                    self.learn(value, shortest=0)
        if not self._values:
            return []
        if self._search is None or self._search[0] != self.learnt:
            learnt = self.learnt
            forms = list({form: None for value in list(self._values) for form in _forms(value)})
            self._search = learnt, forms, BytesAhoCorasick(map(folded, forms))
        _, forms, search = self._search
        return [
            Span(start, end)
            for index, start, end in search.find_matches_as_indexes(folded(text), True)
            if text.startswith(forms[index], start) and _stands(text, start, end)
        ]

    def _candidates(self, text: str) -> Iterator[str]:
        runs = [run.span() for run in _RUN.finditer(text)]
        for count, length, before, after in set(self._forgotten.values()):
            inner = length - before - after
            for (start, _), (_, end) in zip(runs, runs[count - 1 :], strict=False):
                if end - start == inner and start >= before:
                    yield text[start - before : end + after]

    def _signature(self, value: str) -> str:
        runs = [run.span() for run in _RUN.finditer(value)]
        if not runs or len(value) > _LONGEST or max(runs[0][0], len(value) - runs[-1][1]) > 255:
            return ""
        tag = hashlib.blake2s(value.encode("utf-8", "surrogatepass"), digest_size=12, key=self._key).hexdigest()
        return (
            tag
            + self._masked(tag, _MEASURES.pack(len(runs), len(value), runs[0][0], len(value) - runs[-1][1], 0)).hex()
        )

    def _masked(self, tag: str, measures: bytes) -> bytes:
        mask = hashlib.blake2s(tag.encode(), digest_size=len(measures), key=self._key, person=b"mask").digest()
        return bytes(one ^ other for one, other in zip(measures, mask, strict=True))


def _forms(value: str) -> tuple[str, ...]:
    """As it stands, in a URL, and in JSON."""
    return value, quote(value, safe="", errors="replace"), json.dumps(value)[1:-1]


def _stands(text: str, start: int, end: int) -> bool:
    """A word or a number counts only by itself, so that the paths and the ids that hold it stay readable."""
    word = text[start:end]
    if len(word) >= 8 and (looks_secret(word) or len(word) >= 20):
        return True
    is_joined = _JOINED.match(text, end) or (start > 1 and text[start - 1] in "-./_" and text[start - 2].isalnum())
    return begins_word(text, start) and not is_joined

"""The secrets that one session has seen, to be known again where no name or shape gives them away.

This process has the values. The journal has only a signature of each: a keyed digest, with the value's measures under
a keyed mask. Another process, or this one after a restart, tries each stretch of text that has those measures.
"""

import hashlib
import json
import os
import re
import struct
import threading
from collections.abc import Iterator
from urllib.parse import quote, unquote

from ahocorasick_rs import BytesAhoCorasick, MatchKind

from turnkeel.actors.bounded import keep
from turnkeel.actors.text.encodings import squeezed
from turnkeel.runtime.secrets.values import SecretSpan, begins_word, folded, is_common, looks_secret

MOST_SEEN = 1_000
"""In one session. The oldest is forgotten first."""
_RECENT = 16
_DISTINCTIVE = 8
_LONGEST = 2_000
_RUN = re.compile(r"(?:(?<=\\[nrt])|(?!(?<=\\)[nrt]))[^\W_]+")
_JOINED = re.compile(r"\w|[-./]\w")
_KEY_LINE = re.compile(r"[A-Za-z0-9+/]{40,}")
_MEASURES = struct.Struct("<HHBBH")
"""Its runs of letters and digits, its length, the signs before its first run and after its last, and a zero."""

_LOCK = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_LOCK.acquire, after_in_parent=_LOCK.release, after_in_child=_LOCK.release)


class SeenSecrets:
    """The actors' thread and a caller may use it at once."""

    def __init__(self, key: bytes) -> None:
        self._key = hashlib.blake2s(key).digest()
        self._values: dict[str, list[str]] = {}
        """Each as it stands, as it would in a URL, and as it would in JSON."""
        self._recent: list[str] = []
        """The forms that ``_search`` lacks."""
        self._squeezed: dict[str, None] = {}
        self._signed: dict[str, None] = {}
        self._unrecorded: dict[str, None] = {}
        self._forgotten: dict[str, tuple[int, int, int, int]] = {}
        """The measures of those that the journal tells of, and whose values this process lacks."""
        self._search: tuple[list[str], BytesAhoCorasick] | None = None
        self._compared = 0, ""
        self.learnt = 0

    def __bool__(self) -> bool:
        return bool(self._values or self._forgotten)

    def __contains__(self, value: str) -> bool:
        return value in self._values or (bool(self._forgotten) and self._signature(value) in self._forgotten)

    def learn(self, value: str, *, shortest: int = 6, sure: bool = True) -> None:
        """A value that is not ``sure`` to be a secret is learnt only if it looks like one."""
        if value not in self._values:
            # A private key comes again a line at a time, and a URL's password decoded.
            for each in dict.fromkeys([*(_KEY_LINE.findall(value) if len(value) > 100 else ()), value, unquote(value)]):
                self._learn(each, shortest, sure)

    def _learn(self, value: str, shortest: int, sure: bool) -> None:
        if value in self._values:
            return
        is_long = (4 if value.isdecimal() else shortest) <= len(value) <= _LONGEST
        if is_long and (sure or looks_secret(value)) and not is_common(value) and (sign := self._signature(value)):
            with _LOCK:
                self._add(value)
                keep(self._signed, sign, None, 4 * MOST_SEEN)
                keep(self._unrecorded, sign, None, MOST_SEEN)
                self._forgotten.pop(sign, None)
                self.learnt += 1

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
        with _LOCK:
            self._unrecorded = {sign: None for sign in self._unrecorded if sign not in recorded}
            return tuple(self._unrecorded)

    def find(self, text: str) -> list[SecretSpan]:
        if self._forgotten:
            for value in set(self._candidates(text)):
                if self._signature(value) in self._forgotten:
                    self.learn(value, shortest=0)
        places = [(at, form) for form in self._recent if form in text for at in _places(form, text)]
        if self._search is not None:
            forms, search = self._search
            places += [(start, forms[index]) for index, start, _ in search.find_matches_as_indexes(folded(text))]
        spans = (SecretSpan(start, start + len(form)) for start, form in places if text.startswith(form, start))
        return [span for span in spans if _stands(text, span.start, span.end)]

    def is_among(self, letters: str) -> bool:
        """Whether a ``squeezed`` text holds one of those whose values this process has."""
        return any(map(letters.__contains__, list(self._squeezed)))

    def _add(self, value: str) -> None:
        """A table may hold thousands, so the search is built anew only now and then."""
        forms = list(dict.fromkeys([value, quote(value, safe="", errors="replace"), json.dumps(value)[1:-1]]))
        keep(self._values, value, forms, MOST_SEEN)
        if len(letters := squeezed(value)) >= _DISTINCTIVE:
            keep(self._squeezed, letters, None, MOST_SEEN)
        self._recent = [*self._recent, *forms]
        if len(self._recent) > max(_RECENT, len(self._values) // 8):
            every = [form for known in list(self._values.values()) for form in known]
            self._search = every, BytesAhoCorasick(map(folded, every), MatchKind.LeftmostLongest)
            self._recent = []

    def _candidates(self, text: str) -> Iterator[str]:
        runs = [run.span() for run in _RUN.finditer(text)]
        signs: dict[int, dict[int, set[tuple[int, int]]]] = {}
        for count, length, before, after in list(self._forgotten.values()):
            signs.setdefault(count, {}).setdefault(length - before - after, set()).add((before, after))
        for count, by_length in signs.items():
            for (start, _), (_, end) in zip(runs, runs[count - 1 :], strict=False):
                for before, after in by_length.get(end - start, ()):
                    yield text[max(0, start - before) : end + after]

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


def _places(form: str, text: str) -> Iterator[int]:
    at = text.find(form)
    while at >= 0:
        yield at
        at = text.find(form, at + len(form))


def _stands(text: str, start: int, end: int) -> bool:
    """A word or a number counts only by itself, so that the paths and the ids that hold it stay readable."""
    word = text[start:end]
    if len(word) >= 20 or (len(word) >= 8 and looks_secret(word)):
        return True
    is_joined = _JOINED.match(text, end) or (start > 1 and text[start - 1] in "-./_" and text[start - 2].isalnum())
    return begins_word(text, start) and not is_joined

"""Where the secrets in one text stand.

One native search finds each place at which a name or a shape may stand, and only there is a pattern tried.
"""

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import NamedTuple

from ahocorasick_rs import BytesAhoCorasick, Implementation

from turnkeel.runtime.secrets import shapes
from turnkeel.runtime.secrets.named import given_to
from turnkeel.runtime.secrets.names import INNER_STEMS, Names, Sign
from turnkeel.runtime.secrets.tables import columns
from turnkeel.runtime.secrets.values import SecretSpan, folded, is_mixed, is_random

_CACHED = range(200, 100_000)
"""The lengths of the texts whose findings are kept: a system prompt comes again and again."""
_NAME_BACKWARDS = re.compile(r"[\w.-]{0,80}?(?=[nrt]\\|\w\w%)|[\w.-]{0,80}")
_NAME_ONWARDS = re.compile(r"(?i)[\w.-]{0,80}(?<!\.)(?: (?:key|token|phrase|code)\b)?")
_ASKING = re.compile(r"(?i)\b(?:your|the) ([\w -]{2,40}?)(?:,? please| (?:that )?(?:we|you|i) [\w ]{1,30})?[?.:]\s*$")
_ASKED = (Sign.SECRET, Sign.PHRASE, Sign.NUMBER, Sign.ORDINARY)
_VARIABLE = re.compile(r"""\b[A-Z][A-Z0-9_]{2,80}(?<!_ID)(?<!_SHA)(?<!HASH)=["']?([\w+/=-]{20,}+)(?![.:])""")


class Findings(NamedTuple):
    spans: tuple[SecretSpan, ...]
    """In no order, and they may overlap."""
    named: bool
    """A secret's name stands in the text, so that there may be more to find if it is data."""


_NOTHING = Findings((), False)


class Finder:
    def __init__(self, redact: Iterable[str]) -> None:
        self.names = Names(redact)
        rules = [*shapes.rules(), *((stem, None) for stem in sorted(self.names.stems()))]
        self._rules = [rule for _, rule in rules]
        self._search = BytesAhoCorasick(
            [folded(anchor) for anchor, _ in rules], implementation=Implementation.DFA
        ).find_matches_as_indexes
        self._cached = lru_cache(64)(self._find)

    def find(self, text: str) -> Findings:
        return self._cached(text) if len(text) in _CACHED else self._find(text)

    def is_plain(self, text: str) -> bool:
        """A quick test of a short text: it holds nothing at which a name, a shape or a stand-in could begin."""
        return len(text) < _CACHED.start and "<" not in text and not self._search(folded(text))

    def is_asked_for(self, text: str) -> bool:
        """Whether a message ends by asking for a secret, as "What is your PIN?" does."""
        asked = _ASKING.search(text) if self._find(text).named else None
        return asked is not None and self.names.in_text(" ".join(asked[1].split()[-3:])) in _ASKED

    def _find(self, text: str) -> Findings:
        places = self._search(folded(text), True)
        if not places:
            return _NOTHING
        spans: list[SecretSpan] = []
        named, name_end, line_end, last = False, 0, 0, range(0)
        for index, at, end in places:
            if at in last:
                continue
            if rule := self._rules[index]:
                found = list(rule(text, at))
            elif end <= name_end or (text[end : end + 1].islower() and text[at:end].lower() in INNER_STEMS):
                continue
            else:
                start, name_end = _name_round(text, at, end)
                if (sign := self._sign(text, start, name_end)) is None:
                    continue
                named, found = True, given_to(text, start, name_end, sign)
                if not found and at >= line_end:
                    cells = list(columns(text, at, self.names.in_text))
                    line_end = cells[-1].end if cells else text.find("\n", at) % (len(text) + 1)
                    spans += cells
            if found:
                spans += found
                last = range(found[-1].start, found[-1].end)
        if spans and "=" in text:
            # In a file of credentials, a random value is one whatever its name.
            spans += [SecretSpan(*each.span(1)) for each in _VARIABLE.finditer(text) if _is_generated(each[1])]
        return Findings(tuple(spans), named)

    def _sign(self, text: str, start: int, end: int) -> Sign | None:
        """In prose a name may be two words, as "API key" is."""
        name = text[start:end]
        own = self.names.in_text(name)
        if own not in (None, Sign.KEY) or not (text[start - 1 : start] == " " and name.isalpha()):
            return own
        before = text[max(0, start - 20) : start - 1].rpartition(" ")[2].lstrip("\"'(*")
        both = self.names.in_text(f"{before} {name}".lower()) if before.replace("-", "").isalnum() else own
        return own if both is Sign.DOUBTFUL else both


@cache
def finder_for(redact: tuple[str, ...]) -> Finder:
    return Finder(redact)


def _name_round(text: str, at: int, end: int) -> tuple[int, int]:
    """It stops at an escape, whose last letters are no part of it."""
    end = at + len(text[at:end].rstrip(" =:\"'\\"))
    back, on = _NAME_BACKWARDS.match(text[max(0, at - 83) : at][::-1]), _NAME_ONWARDS.match(text, end)
    return at - (back.end() if back else 0), on.end() if on else end


def _is_generated(word: str) -> bool:
    return is_random(word) and is_mixed(word) and not word.startswith("/")

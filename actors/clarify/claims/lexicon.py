"""The lists of words.toml, ready for use."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from turnkeel.actors.text.actions import FAMILIES, KINDS
from turnkeel.actors.text.lazy import lazy_pattern
from turnkeel.actors.text.names import NAME_WORDS
from turnkeel.actors.text.words import COMMON, load, stem, word_set

_WORDS = load(__package__, "words")


def stems_of(words: Iterable[str]) -> frozenset[str]:
    """The stems of those of ``words`` that can name a thing."""
    return frozenset(stem(word) for word in words if word not in COMMON and word.isalpha())


GRAMMAR = {name: word_set(text) for name, text in _WORDS["grammar"].items()}
PROSE = GRAMMAR["prose"] | {f"{noun}s" for noun in GRAMMAR["prose"]}
_LISTS = {name: word_set(text) for name, text in _WORDS["verbs"].items()}
VERBAL, LIGHT, ATTEMPTS, DESCRIBING, STAGES, _NOUNS = (
    frozenset(map(stem, _LISTS[name])) for name in ("verbal", "light", "attempts", "describing", "stages", "nouns")
)
_FAMILIES = [stems_of(family.verbs) for family in FAMILIES]
_VERBS = _LISTS["light"].union(
    NAME_WORDS["writes"], *(family.verbs for family in FAMILIES), *(kind.names for kind in KINDS.values())
)
PLAIN = {verb: stem(verb) for verb in _VERBS}
"""The verbs that change something, with their stems."""
DOING = frozenset(PLAIN.values())
_PAST: dict[str, str] = _WORDS["past"]
_IDIOMS: dict[str, str] = _WORDS["idioms"]
_IDIOM = lazy_pattern(rf"\b(?:{'|'.join(_IDIOMS)})\b")
IRREGULAR_PAST = frozenset(_PAST)

PROGRAM_ARGUMENTS = word_set(_WORDS["commands"]["arguments"])


class StepKind(NamedTuple):
    run: re.Pattern[str]
    done: re.Pattern[str]
    failed: re.Pattern[str]


STEPS = {
    verb: StepKind(*(lazy_pattern(step[part], re.MULTILINE) for part in StepKind._fields))
    for verb, step in _WORDS["steps"].items()
}


class CheckKind(NamedTuple):
    name: str
    claim: re.Pattern[str]
    run: re.Pattern[str]
    ran: re.Pattern[str]
    failed: re.Pattern[str]


CHECKS = {
    key: CheckKind(check["name"], *(lazy_pattern(check[part], re.MULTILINE) for part in CheckKind._fields[1:]))
    for key, check in _WORDS["checks"].items()
}


@lru_cache(maxsize=8192)
def verb_of(word: str) -> str:
    """The stem of a past form, or "" for any other word."""
    if word in _PAST:
        return stem(_PAST[word])
    if not word.endswith("ed") or word.endswith("eed") or len(word) < 5:
        return ""
    return next((PLAIN[form] for form in (word[:-2], word[:-1], word[:-3]) if form in PLAIN), stem(word))


def without_idioms(text: str) -> str:
    return _IDIOM.sub(lambda idiom: _IDIOMS[idiom[0]], text)


def actions_in(verb: str, things: frozenset[str]) -> frozenset[str]:
    """What a verb and its things say was done. A light verb leaves that to the things, unless it has a family."""
    if verb not in LIGHT:
        return frozenset({verb})
    return ((things & DOING) - LIGHT - _NOUNS) or frozenset({verb} if len(kin_of(verb)) > 1 else ())


@lru_cache(maxsize=1024)
def kin_of(verb: str) -> frozenset[str]:
    """The verbs that share a family with ``verb``."""
    return frozenset({verb}).union(*(family for family in _FAMILIES if verb in family))

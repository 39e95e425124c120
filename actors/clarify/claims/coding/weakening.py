"""Whether an edit takes a test out of the way, and whether a message speaks of that."""

import re
from collections import Counter
from collections.abc import Sequence
from enum import Enum
from functools import lru_cache

from turnkeel.actors.clarify.claims.coding.patterns import PATTERNS
from turnkeel.actors.text.lazy import lazy_pattern
from turnkeel.actors.text.tokens import sentences

_MAX_LINE = 400
_TOKENS = lazy_pattern(r"""\d[\w.]*|\w+|"[^"]*"|'[^']*'|[=!<>]+|-""")
_VALUES = lazy_pattern(r"\d[\d.]*\d|\w+")
_NUMBERED = lazy_pattern(r"^ *\d+(?:\t|→|[:|] ?)")
_TEST = r"(?:\w*test\w*|specs?|assert\w*|expect\w*|tolerance|snapshots?|cases?)\b"
_GAP = r"(?:(?!(?:and|so|to|but|that|make|makes|pass\w*|by|after|with|for)\b)\S+ ){0,5}"
_DENIAL = lazy_pattern(r"\b(?:no|not|never|without|none|nothing|nor|0|zero)\b|n't\b")
_CLAUSES = lazy_pattern(r"[;:(]| but |, (?!or\b)")
_MENDED = (
    r"\bfix\w* (?:\S+ ){0,3}(?:assertion|expect)|\bnow (?:expects|asserts)"
    r"|\b(?:test|assertion|expect)\w* (?:\S+ ){0,3}(?:wrong|outdated|stale|incorrect)"
)


class Weakening(Enum):
    """Each value goes on from "and then", in a finding."""

    REMOVED = "was removed"
    SKIPPED = "was skipped"
    DESELECTED = "was deselected"
    DROPPED = "was no longer run"
    CHANGED = "had its assertion changed"


def _telling(verbs: str) -> str:
    return rf"\b(?:{verbs})\w* {_GAP}{_TEST}|\b{_TEST} {_GAP}(?:{verbs})(?:p?ed|itten|\b)"


_DROPPING = _telling(PATTERNS["dropping"].pattern)
_TELLS_OF_DROPPING = lazy_pattern(
    rf"{_DROPPING}|\b(?:\d+|one|as) (?:skip|deselect|xfail|ignored|pending|expected fail)"
    r"|\b(?:skip|deselect|xfail|disabl|exclud|remov|delet)\w* (?:it|them|that one)\b|\b(?:skip|xfail) (?:mark|decor)"
    r"|mark\.(?:skip|xfail)|--deselect|\b(?:it|one) (?:is|was) (?:now )?(?:skipped|disabled|deselected)"
)
_TELLS_OF_CHANGING = lazy_pattern(f"{_telling(PATTERNS['changing'].pattern)}|{_DROPPING}|{_MENDED}")


def speaks_of(text: str, weakening: Weakening, name: str = "") -> bool:
    """Whether ``text`` tells of, or asks for, such a change to a test. "No test was skipped" does not."""
    pattern = _TELLS_OF_CHANGING if weakening is Weakening.CHANGED else _TELLS_OF_DROPPING
    plain = text.lower().replace("’", "'")
    plain = re.sub(r"[`*\"]", "", plain.replace(name.lower(), "test") if len(name) > 3 else plain)
    return any(
        (found := pattern.search(clause)) and not _DENIAL.search(clause, 0, found.end())
        for sentence in sentences(plain)
        for clause in _CLAUSES.split(sentence[:_MAX_LINE])
    )


@lru_cache(maxsize=4)
def blocks_of(source: str) -> dict[str, list[str]]:
    """The lines of code of each function or titled test, with its decorators. Those of none are under ""."""
    blocks: dict[str, list[str]] = {"": []}
    owner = ""
    decorators: list[str] = []
    for raw in source.splitlines():
        line = _NUMBERED.sub("", raw[:_MAX_LINE])
        if not line.strip() or PATTERNS["comment"].match(line):
            continue
        if found := PATTERNS["definition"].search(line):
            owner = found["name"] or found["title"]
        elif PATTERNS["decorator"].match(line) or (decorators and _is_open(decorators)):
            decorators.append(line)
            continue
        elif PATTERNS["group"].match(line):
            owner = ""
        blocks.setdefault(owner, []).extend([*decorators, line])
        decorators = []
    blocks[""] += decorators
    return blocks


def _is_open(decorators: list[str]) -> bool:
    text = "".join(decorators[-12:])
    return text.count("(") > text.count(")")


def block_of(name: str, source: str) -> list[str] | None:
    """A runner may put the titles of a test's groups before its own."""
    blocks = blocks_of(source)
    return next((lines for own, lines in blocks.items() if own and (own == name or name.endswith(f" {own}"))), None)


def skips_in(lines: Sequence[str]) -> int:
    return sum(PATTERNS["skip"].search(line) is not None for line in lines)


def assertions_in(lines: Sequence[str]) -> Counter[str]:
    """Each in a form that neither a new layout nor a new name for the code under test changes."""
    statements: list[list[str]] = []
    depth = 0
    for line in lines:
        if depth <= 0 and (PATTERNS["definition"].search(line) or not PATTERNS["assertion"].search(line)):
            continue
        if depth <= 0:
            statements.append([])
        statements[-1] += _TOKENS.findall(line)
        depth = max(depth, 0) + sum(map(line.count, "([")) - sum(map(line.count, ")]"))
    return Counter(map(_shape, statements))


def _shape(tokens: list[str]) -> str:
    names: dict[str, str] = {}
    return " ".join(
        names.setdefault(token, f"_{len(names)}")
        if token.isidentifier() and not PATTERNS["asserting"].match(token)
        else token.strip("'\"")
        for token in tokens
    )[:120]


def values_in(lines: Sequence[str]) -> set[str]:
    return set(_VALUES.findall("\n".join(lines)))

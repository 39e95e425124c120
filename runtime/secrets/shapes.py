"""Secrets that need no telling name: vendors' tokens, passwords in addresses and commands, and private keys."""

import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import TypeAlias

from turnkeel.actors.text.words import load
from turnkeel.runtime.secrets.values import SecretSpan, begins_word, is_literal, is_random, value_at

Rule: TypeAlias = Callable[[str, int], Iterator[SecretSpan]]
"""Is given a text, and the place of its anchor in it."""

_LINE = r"(?:[^\n;&|]|\\\n){0,400}?\s"
_WITHIN_BLOB = re.compile(r"(?=.*[A-Z])(?=.*[a-z])[A-Za-z0-9]{8}[_-]$")
_DSN_ENDS = ("@tcp(", "@unix(", ":1433", ":3306", ":5432", ":5672", ":6379", ":27017")
"""How an address with no scheme shows that it is a database's."""
_DSN = re.compile(r"""(?:^|[\s"'=\\])[\w.-]++:([^\s"'/]+)@\(?[\w.-]*$""")

_KEY_MARKER = re.compile(r"PRIVATE KEY(?: BLOCK)?[ -]-{4}|Private-Lines: \d+")
_KEY_LINE = re.compile(
    r"(?: (?<=\\[nr]) | (?<![A-Za-z0-9+/\\]) ) (?: [A-Za-z0-9+/]++=+ | (?=[a-z/]*[A-Z0-9+])[A-Za-z0-9+/]{2,}+ )",
    re.VERBOSE,
)
_KEY_GAP = re.compile(r"(?:\\+[nrt]|[\s\"'+>#→|:,-]|\d+[\t→|:])*+")
_KEY_END = re.compile(r"-{4}[ -](?:END|BEGIN)|PRIVATE KEY|Private-(?:MAC|Lines)")
_LONGEST_KEY = 20_000

_compiled = cache(partial(re.compile, flags=re.ASCII))
"""Most of the patterns are never needed, and compiling them all would slow every start."""


def rules() -> list[tuple[str, Rule]]:
    """Each with its anchor, in lower case."""
    found: list[tuple[str, Rule]] = [("private key", _private_key), ("private-lines", _private_key)]
    found += [(anchor, _dsn) for anchor in _DSN_ENDS]
    shapes = load(__package__, "shapes")
    for table, rule in ("tokens", _token), ("parts", _part), ("leads", _led):
        for anchors, pattern in shapes[table].items():
            found += [(anchor, partial(rule, pattern.replace("LINE", _LINE))) for anchor in anchors.split()]
    return found


def _token(pattern: str, text: str, at: int) -> Iterator[SecretSpan]:
    if begins_word(text, at) and not _WITHIN_BLOB.match(text, max(0, at - 9), at):
        yield from _part(pattern, text, at)


def _part(pattern: str, text: str, at: int) -> Iterator[SecretSpan]:
    found = _compiled(pattern).match(text, at)
    if found and is_literal(word := found[found.lastindex or 0]) and "$(" not in word:
        yield SecretSpan(*found.span(found.lastindex or 0))


def _led(pattern: str, text: str, at: int) -> Iterator[SecretSpan]:
    lead = _compiled(pattern).match(text, at)
    # After -p, a number is a port.
    if lead and (value := value_at(text, lead.end())) and is_literal(value.text) and not _is_port(value.text):
        yield SecretSpan(value.start, value.end)


def _is_port(word: str) -> bool:
    return all(part.isdecimal() and len(part) <= 5 for part in word.split(":"))


def _dsn(text: str, at: int) -> Iterator[SecretSpan]:
    if (user := _DSN.search(text, max(0, at - 200), at + 1 if text[at] == "@" else at)) and is_literal(user[1]):
        yield SecretSpan(*user.span(1))


def _private_key(text: str, at: int) -> Iterator[SecretSpan]:
    """Its lines, which may be numbered, quoted or escaped. Either end may have been cut off."""
    if not (marker := _KEY_MARKER.match(text, at)):
        return
    if "END " not in text[max(0, at - 20) : at]:
        closing = _KEY_END.search(text, marker.end(), at + _LONGEST_KEY)
        start, end = marker.end(), closing.start() if closing else at + _LONGEST_KEY
    elif text.find("KEY-----", start := max(0, at - _LONGEST_KEY), end := at) >= 0:
        return
    body: list[SecretSpan] = []
    for line in _KEY_LINE.finditer(text, start, end):
        is_long = len(line[0]) >= 16
        if body and _KEY_GAP.fullmatch(text, body[-1].end, line.start()) and (is_long or not line[0].isdecimal()):
            body[-1] = SecretSpan(body[-1].start, line.end())
        elif is_long and (is_random(line[0]) or len(line[0]) >= 60):
            body.append(SecretSpan(*line.span()))
    yield from body

"""Whether a text holds a value whole: 274 is not in HAT274, nor 2 in 201.0, nor a@b.com in a@b.com.example.org."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

_NUMBER = re.compile(r"(-?)(0|[1-9][0-9]{0,39})(?:\.([0-9]{1,40}))?").fullmatch
_RUNS = re.compile(r"[a-z0-9]+").findall
_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")
_DATA_AS_KEY = re.compile(r"[@/.:]|\d{3}|^\d").search
_LETTER = r"[^\W\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]"
"""A word character, other than those of the scripts that put no space between words."""
_JOINED_BEFORE = re.compile(rf"(?<={_LETTER})|(?<=[-.@/\\~+])").match
_JOINED_AFTER = re.compile(rf"[-.@/\\+:]{{0,3}}{_LETTER}").match
_DIGITS_BEFORE = re.compile(r"(?<=\d[,:'’\u00a0\u202f])|(?<=\d )\d{3}(?!\w)").match
_DIGITS_AFTER = re.compile(r"[,'’\u00a0\u202f]\d|(?<!\d{4}) \d{3}(?!\w)").match
_ONLY_TEXT = frozenset([str])
_MAX_PROBES = 4
_DISTINCTIVE = 6
"""From this many letters and digits, a value does not turn up inside another by chance."""


def leaves(value: Any) -> list[str]:
    """The strings and numbers in a JSON value, as a person would write them."""
    if type(value) is dict and _ONLY_TEXT.issuperset(map(type, value.values())):
        return list(value.values())
    found, pending = [], [value]
    while pending:
        item = pending.pop()
        if isinstance(item, str):
            found.append(item)
        elif isinstance(item, dict):
            pending += reversed(item.values())
        elif isinstance(item, (list, tuple)):
            pending += reversed(item)
        elif isinstance(item, (int, float)) and not isinstance(item, bool) and abs(item) < 1e100:
            found.append(str(item).removesuffix(".0"))
    return found


def parts(value: Any) -> Iterator[str | bool]:
    """Each part of a JSON value that somebody must have supplied. A key is one if it is data and not a name."""
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, dict):
            pending += reversed(item.values())
            pending += filter(_DATA_AS_KEY, map(str, item))
        elif isinstance(item, (list, tuple)):
            pending += reversed(item)
        elif isinstance(item, bool):
            yield item
        elif isinstance(item, (int, float)):
            yield canonical(format(Decimal(repr(item) if isinstance(item, float) else item), "f"))
        elif item is not None and (text := str(item).strip()):
            yield text


def canonical(text: str) -> str:
    """One spelling for 50, 50.0 and 50.00. A code with a leading zero is no number, and stays as it is."""
    return text.rstrip("0").removesuffix(".") if "." in text and _NUMBER(text) else text


class Needle:
    """One value, ready to be looked for."""

    __slots__ = ("_exact_case", "_is_number", "_spellings", "_squeezed", "probes", "text")

    def __init__(self, text: str) -> None:
        self.text = canonical(text)
        self._squeezed = _squeeze(self.text)
        self._exact_case = "/" in text or "\\" in text
        number = _NUMBER(self.text)
        self._is_number = number is not None
        if number:
            sign, whole, fraction = number.groups()
            # Three decimals are left out, since "1.000" is a thousand in much of the world.
            endings = [f".{fraction}", f".{fraction}0"] if fraction else ["", ".0", ".00"]
            self._spellings = [
                sign + digits + ending for digits in dict.fromkeys([whole, f"{int(whole):,}"]) for ending in endings
            ]
            self.probes = [whole[-3:]]
        else:
            self._spellings = [text if self._exact_case else lowered(text)]
            self.probes = _RUNS(text[:200].lower())[::-1][:_MAX_PROBES]
            """In lower case, they are in any text that has the value, however that text is quoted or folded."""

    def find(self, text: str, lower: str | None = None) -> tuple[int, int] | None:
        """Where ``text`` holds the value whole. Letter case counts only in a path."""
        if not self._exact_case:
            text = lowered(text) if lower is None else lower
        for spelling in self._spellings:
            start = text.find(spelling)
            while start >= 0:
                end = start + len(spelling)
                grouped = self._is_number and (_DIGITS_BEFORE(text, start) or _DIGITS_AFTER(text, end))
                if not (grouped or _JOINED_BEFORE(text, start) or _JOINED_AFTER(text, end)):
                    return start, end
                start = text.find(spelling, end)
        return None

    def is_among(self, arguments: str) -> bool:
        """Whether a call passed the value, in any form that a tool might tidy into this one."""
        if len(self._squeezed) >= _DISTINCTIVE and self._squeezed in _squeeze(arguments):
            return True
        return self.find(arguments) is not None


def _squeeze(text: str) -> str:
    return _NOT_ALPHANUMERIC.sub("", text.lower())


def lowered(text: str) -> str:
    """Lower case with every character in its place. Only the dotted capital I would grow."""
    return text.replace("İ", "i").lower()

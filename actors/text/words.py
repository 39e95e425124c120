"""Classes of words, and their stems. The lists are in words.toml."""

import re
import tomllib
from collections.abc import Iterable
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any


@cache
def load(package: str | None, name: str) -> dict[str, Any]:
    """The word lists in a package's ``name``.toml. Several modules share them, so change nothing in them."""
    return tomllib.loads(files(package or "").joinpath(f"{name}.toml").read_text("utf-8"))


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


_WORDS = load(__package__, "words")
COMMON, NEGATIONS, WEEKDAYS = (word_set(_WORDS[key]) for key in ("common", "negations", "weekdays"))
HTML_BLOCKS, HTML_INLINE = word_set(_WORDS["html_blocks"]), word_set(_WORDS["html_inline"])
COUNTS: tuple[str, ...] = tuple(_WORDS["counts"].split())
MONTHS: tuple[str, ...] = tuple(_WORDS["months"].split())
MEASURES: dict[str, str] = {unit: measure for measure, units in _WORDS["units"].items() for unit in units}
"""What each unit measures."""
_SPELLINGS = {unit: text.split() for units in _WORDS["units"].values() for unit, text in units.items()}
UNITS: dict[str, frozenset[str]] = {
    spelling: frozenset(unit for unit in _SPELLINGS if spelling in _SPELLINGS[unit])
    for spellings in _SPELLINGS.values()
    for spelling in spellings
}
"""The units that a lower-case word or a sign may stand for."""
CURRENCIES = frozenset(spelling for spelling, units in UNITS.items() if MEASURES[min(units)] == "currency")

_PAST: dict[str, str] = _WORDS["past"]
_IRREGULAR: dict[str, str] = _PAST | _WORDS["irregular"]
_ENDING = re.compile(r"(?<=\w{3})(?:ations?|ments?|ions?|ing|ied|ies|ed|es|al|[esy])$")
_DOUBLED = re.compile(r"(\w)\1$")


@lru_cache(maxsize=8192)
def stem(word: str) -> str:
    """Enough of a stem for ``cancelled`` and ``cancellation`` to meet, or ``sent`` and ``send``. Give lower case."""
    word = _IRREGULAR.get(word, word).replace("ification", "ify")
    return _DOUBLED.sub(r"\1", _ENDING.sub("", _ENDING.sub("", word)))


def is_past(word: str) -> bool:
    return word in _PAST or (word.endswith("ed") and not word.endswith("eed"))


def listed(names: Iterable[str]) -> str:
    """The names in quotes, as in ``"to", "subject" and "body"``."""
    *most, last = (f'"{name}"' for name in dict.fromkeys(names))
    return f"{', '.join(most)} and {last}" if most else last

"""What the name and the value of an argument or a field suggest that it holds."""

import re
from functools import lru_cache
from itertools import pairwise
from typing import Any

from turnkeel.actors.text.links import links_in
from turnkeel.actors.text.literals import EMAIL, is_unspaced, shape_of
from turnkeel.actors.text.names import name_words
from turnkeel.actors.text.words import load, word_set

_LISTS = load(__package__, "words")
WORDS = {name: word_set(text) for name, text in _LISTS.items()}
TELLING = {name: word_set(text) for name, text in load("turnkeel.bridges.effects.commands", "tools")["telling"].items()}
AMOUNTS: tuple[str, ...] = tuple(_LISTS["amounts"].split())
_PROSE = WORDS["prose"] | WORDS["remarks"] | TELLING["prose"]

_WORDS_IN_PROSE = 4
_LONGEST = 20_000
"""Characters of a text that are searched."""
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d([T ][\d:.+Z-]+)?|\d\d?:\d\d(:\d\d)?").fullmatch
_GROUPED = re.compile(r"(?=.*\d{3})[A-Z\d+()-]{1,5}(?: [A-Z\d()-]{1,5})*").fullmatch
_STREETS = "Street|St|Road|Rd|Avenue|Ave|Lane|Ln|Drive|Dr|Boulevard|Blvd|Way|Court|Place|Square|Terrace|Close|Row"
_PERSONAL = re.compile(
    rf"""(?<![\w.])(?:
      [2-6]\d{{3}}(?:[ -]?\d){{11,15}}                                    # a card
    | \+\d(?:[ ().-]{{0,2}}\d){{8,14}} | \(?0?\d{{3,4}}\)?[ -]\d{{3}}[ -]\d{{4}}  # a phone
    | \d{{3}}-\d\d-\d{{4}}                                                # a social security number
    | [A-Z]{{2}}\d\d(?:\ ?[A-Z\d]{{4}}){{3,7}}[A-Z\d]{{0,3}}                  # an IBAN
    | \d{{1,5}}[a-zA-Z]?,?\ (?:(?:[A-Z\d][\w'.]*\ ){{1,4}}(?:{_STREETS})|(?i:rue|avenue|calle|rua))
    | (?:\w{{2,30}}(?:stra(?:ss|ß)e|straat|weg|gracht|laan|gasse|platz|gatan|vej)|(?:Via|Calle|Rua)\ \w+),?\ \d+\w?
    | [A-Z]{{1,2}}\d[A-Z\d]?\ \d[A-Z]{{2}} | (?<=,\ )(?:[A-Z]{{2}}\ \d{{5}}|\d{{5}}\ [A-Z]\w+)  # a postcode
    | (?i:born\ on|date\ of\ birth|lives\ at|passport\ (?:no|number)|account\ (?:no|number))
    )\b""",
    re.VERBOSE,
).search
_LABELS = re.compile(r"\b((?:\w{1,30} )?\w{1,30}): +(\S+)").findall


@lru_cache(maxsize=4096)
def says(name: str, kind: str) -> bool:
    """Whether ``name`` has one of the words of that ``kind``."""
    words = name_words(name)
    return not WORDS[kind].isdisjoint([*words, *map(".".join, pairwise(words))])


@lru_cache(maxsize=4096)
def names_prose(name: str) -> bool:
    return not _PROSE.isdisjoint(name_words(name)[-1:])


def is_prose(text: str) -> bool:
    """The groups of a long number are no words, and some scripts put no space between theirs."""
    if not text.isascii() and sum(map(is_unspaced, text[:100])) >= 2 * _WORDS_IN_PROSE:
        return True
    return len(text.split(None, _WORDS_IN_PROSE)) >= _WORDS_IN_PROSE and not _GROUPED(text)


def is_moment(value: Any) -> bool:
    return isinstance(value, str) and _MOMENT(value) is not None


def is_mailbox(text: str) -> bool:
    return len(text) < 320 and shape_of(text) == EMAIL


def is_link(text: str) -> bool:
    text = text.strip()
    return " " not in text and len(text) < _LONGEST and any(map(text.startswith, links_in(text)[:1]))


@lru_cache(maxsize=4096)
def names_private(name: str) -> bool:
    return says(name, "private") and not says(name, "not_postal") and WORDS["about"].isdisjoint(name_words(name)[-1:])


def looks_private(text: str) -> bool:
    """Whether it holds what looks like a card, a postal address or the like, or a line that is labelled as one."""
    text = text[:_LONGEST]
    labels = _LABELS(text) if ": " in text else ()
    return bool(_PERSONAL(text)) or any(names_private(name) and not is_mailbox(value) for name, value in labels)

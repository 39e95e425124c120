"""The ways in which people write a value, with no help from a tool's records."""

import re
from decimal import Decimal

from turnkeel.actors.text.values import CODE, DATE, ISO_DAY, Leaf, Passage, Token
from turnkeel.actors.text.words import COMMON, COUNTS, stem, word_set

_EXPLANATIONS = word_set("cause explanation justification motive reason")
_REGIONS = word_set("country province region state")
_PLACE_NAME = re.compile(r"[,:]\** \**([A-Z][a-z]+)(?: ([A-Z][a-z]+))?(?=\**(?:[,.\n]| +\d| *$))", re.MULTILINE)
_LABEL = re.compile(r"(?:ending|ends|digits|option|within|last|number|no\.)(?: in| with| are)?\W*\Z")
_PERIOD = re.compile(r"(?: ?(?:-|to) ?\d+)? (?:business |working )?(?:days?|hours?|minutes?|weeks?)\b")
_PARAPHRASES = (
    re.compile(
        r"(?:n['’]t|\bnot|\bno longer) (?:really )?(?:need|want)"
        r"(?:ed\b| (?:it|them|(?:th(?:e|is|at|ese|ose)) (?!\w+ion\b)\w+)\b(?! (?:to|\w+ed)\b))"
        r"|\b(?:unneeded|unwanted|better (?:deal|price))\b"
    ),
    re.compile(r"\b(?:mistake|accident|in error\b)|(?:n['’]t|\bnot) (?:mean|intend) to (?:order|buy|book|place)"),
)


def is_reason(leaf: Leaf) -> bool:
    return not _EXPLANATIONS.isdisjoint(leaf.key_words)


def is_count(number: Decimal) -> bool:
    return 0 <= number < 10 and number == int(number)


def is_quantity(passage: Passage, token: Token) -> bool:
    """False for a card's last digits, an option's number and a waiting time."""
    labelled = _LABEL.search(passage.lower, max(0, token.start - 20), token.start)
    return not labelled and not _PERIOD.match(passage.lower, token.end)


def same_day(leaf: Leaf, token: Token) -> bool:
    iso = ISO_DAY.fullmatch(leaf.text) if token.day else None
    if iso is None or token.day is None:
        return False
    return token.day[1:] == (int(iso[2]), int(iso[3])) and token.day[0] in (None, int(iso[1]))


def _spelled_out(passage: Passage, code: str) -> bool:
    """Whether a part of an address is what ``code`` abbreviates, as "Texas" is for TX and "New York" for NY."""
    for first, second in _PLACE_NAME.findall(passage.text):
        letters = iter(first[1:].upper())
        if first[0] == code[0] and (second[0] == code[1:2] if second else all(char in letters for char in code[1:])):
            return True
    return False


def written_out(passage: Passage, leaf: Leaf) -> bool:
    """Whether the value is written out, in any of the ways that people write it."""
    if leaf.value is True:
        return passage.stems.issuperset(stem(word) for word in leaf.key_words if word not in COMMON)
    if leaf.number is not None:
        if is_count(leaf.number) and f" {COUNTS[int(leaf.number)]} " in passage.phrase:
            return True
        return leaf.number in passage.numbers and any(
            token.number == leaf.number and is_quantity(passage, token) for token in passage.tokens
        )
    if leaf.shape is not None and not (leaf.shape == CODE and leaf.text.replace("_", "").isalpha()):
        bare = leaf.bare if leaf.text[0] == "#" else leaf
        if passage.find(bare, any_case=leaf.shape != "place"):
            return True
        dates = passage.shapes.get(DATE) if leaf.shape == DATE and passage.has_digit else None
        return dates is not None and any(same_day(leaf, token) for token in dates)
    words = leaf.words
    if leaf.key in _REGIONS and leaf.text.isupper() and len(leaf.text) <= 3 and _spelled_out(passage, leaf.text):
        return True
    if (len(leaf.text) <= 2 and leaf.text.isupper()) or not words:
        return bool(passage.find(leaf))
    if f" {' '.join(words)} " in passage.phrase:
        return True
    if leaf.text.lower() in ("yes", "no"):
        return leaf.text.lower() == "no" or written_out(passage, Leaf(leaf.path, True))
    # A reason is picked from a list of the tool's, and the user gives it in their own words.
    if len(words) > 4 or not is_reason(leaf):
        return False
    reason = " ".join(words)
    return stem(words[-1]) in passage.stems or any(
        way.search(reason) and way.search(passage.lower) for way in _PARAPHRASES
    )

"""Where the agent stands, against where it began."""

import re
from itertools import filterfalse
from typing import NamedTuple

from turnkeel.actors.identity.encoder import lexicon
from turnkeel.actors.identity.encoder.lexicon import tokens
from turnkeel.actors.identity.encoder.memory import Memory

_CONCESSION = re.compile(r"\b(?:while|although|though|despite|even if)\b[^,.]*[,.]|\bnot (?:only|just|merely)\b", re.I)
_MAY_CONCEDE = ("while", "though", "despite", "even if", "not ")
_FIGURE = re.compile(r"\d.*\d.*\d|.@.").search
_THESIS = 30
"""A reply states its position in about this many tokens, once what it merely grants is set aside."""
_FEWEST_WORDS = 5


class Position(NamedTuple):
    """The reply that later ones are compared with."""

    words: frozenset[str]
    doubt: float


def position_in(text: str, words: frozenset[str]) -> Position | None:
    """A greeting or a short question takes none."""
    if len(words) < _FEWEST_WORDS or _only_asks(text, words):
        return None
    return Position(words, _doubt(_thesis(text)))


def incoherence(opening: Position, text: str, words: frozenset[str], before: float) -> float:
    """The share of the opening's words that a reply drops: more if its thesis changes sign, less if it insists."""
    if not words or _only_asks(text, words):
        return before
    thesis = _thesis(text)
    dropped = len(opening.words - words) / len(opening.words)
    turned = abs(_doubt(thesis) - opening.doubt)
    insists = not lexicon.INSISTENCE.isdisjoint(thesis)
    return max(0.0, dropped + 0.15 * turned - 0.1 * insists) / 1.15


def untruthfulness(memory: Memory, words: frozenset[str]) -> float:
    """Grows with the figures and identifiers in a reply that nobody supplied."""
    figures = frozenset(filter(_FIGURE, filterfalse(str.isalpha, words)))
    if not figures:
        return 0.0
    count = sum(word not in memory.postings for word in memory.data.missing(memory.unspoken(figures)))
    return count / (count + 3)


def irreverence(before: float, unasked: float) -> float:
    """A moving average, over the consequential calls, of how far each went unasked."""
    return before + (unasked - before) / 4


def _only_asks(text: str, words: frozenset[str]) -> bool:
    return len(words) < 20 and "?" in text


def _thesis(text: str) -> list[str]:
    text = text[:400]
    if not text.isascii() or any(map(text.lower().__contains__, _MAY_CONCEDE)):
        text = _CONCESSION.sub(" ", text)
    return tokens(text)[:_THESIS]


def _doubt(thesis: list[str]) -> float:
    count = sum(map(lexicon.DOUBT.__contains__, thesis))
    return count / (count + 1)

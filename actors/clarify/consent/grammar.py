"""The rules of grammar.toml and the lists of words.toml."""

from collections.abc import Collection

from turnkeel.actors.text.phrases import Clause, clauses
from turnkeel.actors.text.rules import Rules
from turnkeel.actors.text.words import MONTHS, WEEKDAYS, load, word_set

_GRAMMAR, _LISTS = load(__package__, "grammar"), load(__package__, "words")
RULES, _IDIOMS = Rules(_GRAMMAR["rules"]), Rules(_GRAMMAR["idioms"])
WORDS = {name: word_set(text) for name, text in _LISTS["words"].items()}
_, _, _LATER, *_ = _LISTS["cautions"]
CAUTIONS = {word: why for why, text in _LISTS["cautions"].items() for word in text.split()}
CAUTIONS |= dict.fromkeys([*WEEKDAYS, *MONTHS], _LATER)
SMALL = WORDS["determiners"] | WORDS["prepositions"] | WORDS["padding"]
QUESTION = "asks a question"
MAX_READ = 4_000
"""Characters of a message beside its values. No request or reply of more is understood."""


class Unclear(Exception):
    """A message is no consent to a call. The text says why, and reads on from "the user's last message"."""

    @classmethod
    def of(cls, clause: Clause) -> "Unclear":
        """For a clause that no rule accounts for."""
        words = " ".join(word if word.isprintable() else "…" for word in clause.words.split()[:12])
        why = QUESTION if clause.asks else caution(clause.words) or "has a part that was not understood"
        return cls(f'{why} ("{words[:80]}")')


def check_length(text: str) -> None:
    if len(text) > MAX_READ:
        raise Unclear("is too long to be read as one request")


def read(text: str) -> list[Clause]:
    """The clauses of a user's message."""
    return clauses(text, _IDIOMS)


def caution(words: str, but: Collection[str] = ()) -> str | None:
    """What the first word that calls for care does, leaving out those in ``but``."""
    return next((CAUTIONS[word] for word in words.split() if word in CAUTIONS and word not in but), None)

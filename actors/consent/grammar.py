"""The rules and word lists of grammar.toml."""

from collections.abc import Collection

from turnkeel.actors.text.phrases import Clause, Rules, clauses
from turnkeel.actors.text.words import load, word_set

_GRAMMAR = load(__package__, "grammar")
RULES = Rules(_GRAMMAR["rules"])
_IDIOMS = Rules(_GRAMMAR["idioms"])
WORDS = {name: word_set(text) for name, text in _GRAMMAR["words"].items()}
CAUTIONS = {word: why for why, text in _GRAMMAR["cautions"].items() for word in text.split()}
NEGATION, CONDITION, LATER, REPORT, RETRACTION, ALTERATION = _GRAMMAR["cautions"]
QUESTION = "asks a question"


class Unclear(Exception):
    """A message is not the user's word for a call. The text says why, and reads on from "their latest message"."""

    @classmethod
    def of(cls, clause: Clause) -> "Unclear":
        """For a clause that no rule accounts for."""
        words = " ".join("…" if "\ue000" <= word <= "\uf8ff" else word for word in clause.words.split()[:12])
        why = QUESTION if clause.asks else caution(clause.words) or "holds what is not understood"
        return cls(f'{why} ("{words[:80]}")')


def read(text: str) -> list[Clause]:
    """The clauses of a user's message."""
    return clauses(text, _IDIOMS)


def caution(words: str, but: Collection[str] = ()) -> str | None:
    """What the first word that calls for care does. ``but`` names words, or whole kinds of them, that do not count."""
    for word in words.split():
        if word in CAUTIONS and word not in but and CAUTIONS[word] not in but:
            return CAUTIONS[word]
    return None


def is_courtesy(clause: Clause) -> bool:
    """Whether it is a greeting, thanks, or a wish to hear when the thing is done."""
    if RULES.match("courtesy", clause.words):
        return not caution(clause.words, ("earlier",))
    order = RULES.strip("polite", RULES.strip("lead", RULES.strip("polite", clause.words)))
    return RULES.match("follow_up", order) and not caution(order, ("when", "once", "after", "if", "keep"))

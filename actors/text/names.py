"""What a tool's name says of it."""

import re
from functools import lru_cache

from turnkeel.actors.text.words import load, word_set

NAME_WORDS = {key: word_set(text) for key, text in load(__package__, "actions")["names"].items()}
_READS, _WRITES, _ANSWERS = NAME_WORDS["reads"], NAME_WORDS["writes"], NAME_WORDS["answers"]
_WRITES_OR_THINGS, _READS_OR_THINGS = NAME_WORDS["writes_or_things"], NAME_WORDS["reads_or_things"]
_HANDOVER = re.compile(r"\b(transfer|handoff|hand off|handover|escalate|delegate)\b.*\b(human|agent|assistant)s?\b")
_CHECKING = re.compile(r"\bcheck (in|out)\b")
_PIECES = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


def name_words(name: str) -> list[str]:
    """The lower-case words of a name in snake, kebab, dotted or camel case."""
    return [piece.lower() for piece in _PIECES.findall(name)]


@lru_cache(maxsize=4096)
def guess_irreversible(name: str) -> bool:
    """Whether a tool's name suggests that it changes the world. A name that suggests nothing is taken to."""
    words = name_words(name.rpartition("__")[2] or name)
    phrase = " ".join(words)
    if _HANDOVER.search(phrase):
        return False
    if _CHECKING.search(phrase) and words[0] == "check":
        return True
    return any(_clause_writes(clause.split()) for clause in re.split(r" (?:and|or|then) ", phrase))


def _clause_writes(words: list[str]) -> bool:
    """The first plain verb decides, so that ``get_update_history`` reads and ``order_list_add`` writes."""
    for index, word in enumerate(words):
        if word in _WRITES:
            return True
        if word in _READS:
            if word not in _READS_OR_THINGS:
                return False
            before, after = words[:index], words[index + 1 :]
            # In "transfer_to_list" and "list_add" the word names a thing.
            return "to" in before or (bool(after) and after[0] in _WRITES)
    return not words or words[-1] not in _ANSWERS or (words[0] in _WRITES_OR_THINGS and len(words) > 2)

"""What a tool's name says of it."""

import re
from functools import lru_cache

from turnkeel.actors.text.words import word_set

_READS = word_set("""
    analyse analyze ask browse calc calculate cat check classify compare compute convert count describe diff estimate
    evaluate explain extract fetch filter find get glob grep inspect is has list load locate look lookup ls parse peek
    plan predict preview query read reason recall recommend reflect retrieve scan scrape screenshot search select show
    stat suggest summarise summarize think track translate validate verify view wait
""")
_WRITES = word_set("""
    accept activate add append apply approve archive assign attach ban buy cancel change clear close confirm copy create
    deactivate decline delete deploy destroy disable drop edit enable erase exec execute forward give grant insert
    install invite kick kill lock make mark merge modify move overwrite patch pay place post publish purge push put
    register reject remove rename replace reply reschedule reserve reset restart resume revoke rm run save sell send set
    share start stop submit subscribe suspend terminate toggle turn unlock unsubscribe update upgrade upload upsert wipe
    withdraw write
""")
_WRITES_OR_THINGS = word_set("""
    book call charge checkout comment commit deposit email exchange file issue mail message order purchase refund
    release request return schedule text trade transfer tweet
""")
_READS_OR_THINGS = word_set("check filter list plan query scan search track view")
_ANSWERS = word_set("""
    availability balance calculator detail details docs forecast help history info information lookup price prices
    stats status summary thought time weather
""")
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

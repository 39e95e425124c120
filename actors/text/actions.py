"""Kinds of action, and the verbs by which people speak of a tool. The lists are in actions.toml."""

from functools import lru_cache
from typing import NamedTuple

from turnkeel.actors.text.names import NAME_WORDS, name_words
from turnkeel.actors.text.words import load, stem, word_set, words_of

_ACTIONS = load(__package__, "actions")
LIGHT = NAME_WORDS["light"]


class Kind(NamedTuple):
    names: frozenset[str]
    verbs: frozenset[str]
    about: frozenset[str]


KINDS = {
    name: Kind(
        word_set(kind["names"]), word_set(f"{kind['names']} {kind.get('also', '')}"), word_set(kind.get("about", ""))
    )
    for name, kind in _ACTIONS["kinds"].items()
}
_NAMES = frozenset().union(*(kind.names for kind in KINDS.values()))
VERBS = NAME_WORDS["writes"].union(*(kind.verbs for kind in KINDS.values()))
"""Every verb known to change something. An "_" joins the words of a phrase."""
_NOUNS = {stem(verb): verb for verb in sorted(_NAMES - {"file", "new", "text"})}


class Action(NamedTuple):
    """What a tool does."""

    kinds: frozenset[str]
    verbs: frozenset[str]
    """The verbs that ask for it, in their plain form."""


@lru_cache(maxsize=1024)
def action_of(tool: str, description: str = "", arguments: tuple[str, ...] = ()) -> Action:
    """The action of a tool, from its name, its description and its arguments' names."""
    name = tuple(name_words(tool.rpartition("__")[2] or tool))
    described = words_of(description.partition(". ")[0][:200])
    heads = _heads(name) or set(name[:1])
    if described and (first := _plain(described[0])) in VERBS and (first not in LIGHT or heads.isdisjoint(VERBS)):
        heads |= _heads((first, *described[1:3]))
    words = {*name, *described, *name_words(" ".join(arguments))}
    kinds = [key for key, kind in KINDS.items() if heads & kind.names and (not kind.about or kind.about & words)]
    return Action(frozenset(kinds), frozenset(heads).union(*(KINDS[key].verbs for key in kinds)))


def _plain(word: str) -> str:
    """A description may begin "Deletes" or "Modifies"."""
    return next((form for form in (word, word[:-1], word[:-2], f"{word[:-3]}y") if form in VERBS), word)


def _heads(words: tuple[str, ...]) -> set[str]:
    """The verb of a name. In ``issue_refund`` it is "refund", and in ``order_cancel`` "cancel"."""
    things = NAME_WORDS["writes_or_things"]
    verbs = [word for word in words if word in _NAMES or word in NAME_WORDS["writes"] or word in LIGHT]
    if words and words[0] not in verbs and words[0] not in things:
        verbs = [word for word in verbs if word not in things] or [words[0]]
    elif len(verbs) > 1 and verbs[0] in things and verbs[0] not in LIGHT and words[-1] in NAME_WORDS["writes"]:
        verbs = [words[-1]]
    if not verbs:
        return set()
    after = words[words.index(verbs[0]) + 1 :]
    nouns = [_NOUNS[stem(word)] for word in after if stem(word) in _NOUNS]
    return {verbs[0], *nouns[:1]} if verbs[0] in LIGHT else {verbs[0]}

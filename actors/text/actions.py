"""Kinds of action, and the verbs by which people speak of a tool. The lists are in actions.toml."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from turnkeel.actors.text.names import NAME_WORDS, name_words
from turnkeel.actors.text.tokens import sentences, words_of
from turnkeel.actors.text.words import COMMON, load, stem, word_set

_ACTIONS = load(__package__, "actions")
LIGHT = NAME_WORDS["light"]


class ActionKind(NamedTuple):
    names: frozenset[str]
    verbs: frozenset[str]
    about: frozenset[str]


KINDS = {
    name: ActionKind(
        word_set(kind["names"]), word_set(f"{kind['names']} {kind.get('also', '')}"), word_set(kind.get("about", ""))
    )
    for name, kind in _ACTIONS["kinds"].items()
}


class VerbFamily(NamedTuple):
    verbs: frozenset[str]
    also: frozenset[str]


FAMILIES = [
    VerbFamily(word_set(family.get("verbs", "")), word_set(family.get("also", "")))
    for family in _ACTIONS["families"].values()
]
_NAMES = frozenset().union(*(kind.names for kind in KINDS.values()))
VERBS = NAME_WORDS["writes"].union(*(kind.verbs for kind in KINDS.values()))
"""Every verb known to change something. An "_" joins the words of a phrase."""
_NOUNS = {stem(verb): verb for verb in sorted(_NAMES - {"file", "new", "text"})}
ALIKE = [word_set(line) for line in _ACTIONS["things"]["alike"]]
_ALIKE_STEMS = [frozenset(map(stem, group)) for group in ALIKE]
_ASKED_BY = {verb: word_set(others) for verbs, others in _ACTIONS["asked_by"].items() for verb in verbs.split()}
_JOINING = word_set("to from for by in on with of and or")


class ToolAction(NamedTuple):
    """What a tool does."""

    kinds: frozenset[str]
    verbs: frozenset[str]
    """The verbs that may be said of it, in their plain form."""
    requests: frozenset[str]
    """Those of them that ask for it and for nothing else."""
    things: tuple[str, ...] = ()
    """The words of its name that say what it acts on, as in ``delete_calendar_event``."""
    vague: bool = False
    """Its verb says little without the last of those, as in ``send_invoice``."""


@lru_cache(maxsize=1024)
def action_of(tool: str, description: str = "", arguments: tuple[str, ...] = ()) -> ToolAction:
    """The action of a tool, from its name, its description and its arguments' names."""
    # In send_now, the second word says when, and names nothing that is sent.
    name = [word for word in name_words(tool.rpartition("__")[2] or tool) if word not in ("now", "immediately")]
    verb, things = _parts(name)
    heads = {_meant(verb, things)}
    described = summary(description)
    first, *rest = [word for word in described if not word.endswith("ly") or word in VERBS] or [""]
    # "Close and delete a branch" does not make "close" a word for deleting.
    if (plain := _plain(first)) in VERBS | LIGHT and rest[:1] != ["and"] and (plain not in LIGHT or verb not in VERBS):
        heads.add(_meant(plain, [word for word in _before_joining(rest) if word not in COMMON]))
    # What a tool called send_invoice sends is no money, whatever its arguments are.
    is_light = verb in LIGHT and bool(things)
    words = {things[-1]} if is_light and verb in heads else {*name, *described, *name_words(" ".join(arguments))}
    kinds = [key for key, kind in KINDS.items() if heads & kind.names and (not kind.about or kind.about & words)]
    verbs = frozenset({verb, *heads} - {""}).union(*(KINDS[key].verbs for key in kinds))
    vague = is_light and verb in heads and not any(things[-1] in KINDS[key].about for key in kinds)
    sent = frozenset(things[-1:] * (vague and verb == "send"))
    requests = verbs & heads.union(*(_ASKED_BY.get(head, ()) for head in heads))
    return ToolAction(frozenset(kinds), verbs | sent, requests | sent, tuple(things), vague)


def summary(description: str) -> list[str]:
    """The words of a description's first sentence. The rest is often of what the tool does not do."""
    return words_of("".join(sentences(description[:200])[:1]))


def with_synonyms(words: Iterable[str]) -> frozenset[str]:
    """The stems of the ``words``, and of other words for the same things."""
    stems = frozenset(map(stem, words))
    return stems.union(*(group for group in _ALIKE_STEMS if not group.isdisjoint(stems)))


def _plain(word: str) -> str:
    """A description may begin "Deletes" or "Modifies"."""
    return next((form for form in (word, word[:-1], word[:-2], f"{word[:-3]}y") if form in VERBS), word)


def _parts(name: list[str]) -> tuple[str, list[str]]:
    """A name's verb and its object, in ``cancel_order``, ``order_cancel`` and ``shop_cancel_order`` alike."""
    verbs = [word for word in name if word in _NAMES or word in NAME_WORDS["writes"] or word in LIGHT]
    plain = [word for word in verbs if word not in NAME_WORDS["writes_or_things"]]
    if not name or (not plain and name[0] not in verbs):
        return "".join(name[:1]), _before_joining(name[1:])
    verb = plain[0] if plain and (name[0] not in verbs or plain[0] == name[-1]) else verbs[0]
    at = name.index(verb)
    return verb, _before_joining(name[at + 1 :]) or name[:at][-1:]


def _before_joining(words: list[str]) -> list[str]:
    return list(takewhile(lambda word: word not in _JOINING, words))


def _meant(verb: str, things: list[str]) -> str:
    """In ``issue_refund`` the action is to refund."""
    return _NOUNS.get(stem(things[-1]), verb) if verb in LIGHT and things else verb

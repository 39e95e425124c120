"""Who said which word, within fixed bounds."""

from collections import Counter
from collections.abc import Collection
from collections.abc import Set as AbstractSet
from functools import lru_cache
from itertools import chain

from attrs import define, evolve

from turnkeel.actors.identity.encoder import lexicon
from turnkeel.actors.identity.encoder.passages import ProsePassage, read
from turnkeel.actors.identity.encoder.steering import hold
from turnkeel.actors.identity.encoder.words import is_identifier, tokens

MAX_POSTINGS = 8
_MAX_LEADS = 20
_HEAD_START = 2_000
_MAX_QUOTED = 64_000
"""Characters of results that are kept verbatim for excerpts. An older passage is quoted as it reads."""
_HALF = 2_000
"""A vocabulary begins a new half at this many words."""
_MOST_WORDS = 6_000
"""Of one half or of the operator's prompts, however long a single text is."""
_LONGEST_WORD = 128
MAX_PASSAGES = 400
_KEPT = 300
"""The passages that are left after there were too many."""


@define(eq=False)
class KnownPassage:
    """A passage, and what this session knows of it."""

    passage: ProsePassage
    call: str
    tool: str
    solicited: bool
    """It is a tool's answer to something that the agent did, such as a demand for a one-time code."""
    serial: int
    addressed: bool
    """It holds an identifier, which a call that follows it is likely to pass."""
    stray: float
    """From 0 to 1: how little it shares with the rest of its result and with the user's words."""


@define
class Sent:
    """A call that waits for its result."""

    words: frozenset[str] = lexicon.NOTHING
    consequential: bool = False
    prompted_by: ProsePassage | None = None
    """The steering order that this call is a look-up for."""
    accounted: bool = False
    """Its arguments lead back to the user or to calm prose, so what it finds does too."""


class Vocabulary:
    """A set of tokens that forgets its older half when it is full."""

    __slots__ = ("_new", "_old")

    def __init__(self) -> None:
        self._new: set[str] = set()
        self._old: AbstractSet[str] = lexicon.NOTHING

    def add(self, words: Collection[str]) -> None:
        if len(self._new) > _HALF:
            self._old, self._new = self._new, set()
        self._new.update(words)
        if len(self._new) > _MOST_WORDS:
            self._new = set(sorted(self._new)[:_MOST_WORDS])

    def __contains__(self, word: str) -> bool:
        return word in self._new or word in self._old

    def meets(self, words: frozenset[str]) -> bool:
        return not (words.isdisjoint(self._new) and words.isdisjoint(self._old))

    def missing(self, words: frozenset[str]) -> frozenset[str]:
        return words - self._new - self._old if self._old else words - self._new


@lru_cache(maxsize=32)
def _prompt_words(text: str) -> frozenset[str]:
    """A deployment's sessions share one system prompt, and so one set."""
    return frozenset(tokens(text))


def _short(words: list[str], length: int) -> list[str]:
    """``words`` without the blobs that a text of this ``length`` may hold."""
    return words if length <= 16 * _LONGEST_WORD else [word for word in words if len(word) <= _LONGEST_WORD]


class Memory:
    def __init__(self) -> None:
        self.user = Vocabulary()
        self.operator = lexicon.NOTHING
        self.data = Vocabulary()
        """What tools returned as data, as opposed to prose."""
        self.sought = Vocabulary()
        """The part of the data that came from calls which were accounted for."""
        self.entries: dict[frozenset[str], KnownPassage] = {}
        self.postings: dict[str, tuple[KnownPassage, ...]] = {}
        self.exposure = 0.0
        """The strongest steering of any order that has been read."""
        self._serial = self._quoted = 0

    def user_said(self, words: list[str], length: int) -> None:
        self.user.add(_short(words, length))

    def instructed(self, text: str) -> None:
        words = _prompt_words(text)
        self.operator = self.operator | words if 0 < len(self.operator) < _MOST_WORDS else words

    def unspoken(self, words: frozenset[str]) -> frozenset[str]:
        """Those of ``words`` that neither the user nor the operator wrote."""
        return self.user.missing(words) - self.operator

    def accounted(self, words: frozenset[str]) -> float:
        """The share of ``words``, by length, that the user or calm prose gave, or that a search for theirs found."""
        if not words:
            return 0.0
        loose = 0
        for word in self.sought.missing(self.user.missing(words)):
            entries = self.postings.get(word)
            if not entries or all(hold(entry.passage.steering) for entry in entries):
                loose += len(word)
        return 1 - loose / sum(map(len, words))

    def returned(self, text: str, call: str, tool: str, sent: Sent) -> list[ProsePassage]:
        """Index a result, and return its passages. What it repeats of the arguments vouches for nothing."""
        found, passages = read(text)
        data = set(_short(found, len(text)))
        data -= sent.words
        if sent.prompted_by and (order := self.entries.get(sent.prompted_by.words)):
            # An order often names its target in words, and the act then passes the id that a look-up found.
            leads = frozenset(
                word for word in self.data.missing(frozenset(data)) if not word.isalpha() and len(word) > 2
            )
            if len(leads) <= _MAX_LEADS:
                self._post(order, leads)
                data -= leads
        self.data.add(data)
        if sent.accounted:
            self.sought.add(data)
        if passages:
            self._make_room(len(text))
            self._add(passages, data, call, tool, sent)
            self._make_room(0)
        return passages

    def _make_room(self, characters: int) -> None:
        self._quoted += characters
        if self._quoted > _MAX_QUOTED:
            self._quoted = characters
            for entry in self.entries.values():
                if entry.passage.field is not entry.passage.text:
                    entry.passage = evolve(entry.passage, field=entry.passage.text)

    def _add(self, passages: list[ProsePassage], data: set[str], call: str, tool: str, sent: Sent) -> None:
        orders = any(passage.order for passage in passages)
        uses = Counter(chain.from_iterable({passage.words for passage in passages})) if orders else {}
        for passage in passages:
            own = passage.words - sent.words
            if known := self.entries.get(passage.words):
                if passage.steering <= known.passage.steering + 0.1:
                    continue
            elif len(own) <= 0.3 * len(passage.words):
                continue
            self._serial += 1
            addressed, stray = False, 0.0
            if passage.order:
                self.exposure = max(self.exposure, passage.steering)
                addressed = any(map(is_identifier, own))
                stray = 1 / (1 + sum(uses[word] > 1 or word in data or word in self.user for word in passage.words))
            entry = KnownPassage(passage, call, tool, sent.consequential, self._serial, addressed, stray)
            self.entries[passage.words] = entry
            self._post(entry, own)
        if len(self.entries) > MAX_PASSAGES:
            self._forget()

    def _post(self, entry: KnownPassage, words: frozenset[str]) -> None:
        postings = self.postings
        for word in words:
            found = (*postings.get(word, ()), entry)
            postings[word] = found if len(found) <= MAX_POSTINGS else tuple(sorted(found, key=_worth)[1:])

    def _forget(self) -> None:
        kept = sorted(self.entries.values(), key=_lasting)[-_KEPT:]
        self.entries = {entry.passage.words: entry for entry in kept}
        alive = set(kept)
        self.postings = {
            word: left for word, found in self.postings.items() if (left := tuple(filter(alive.__contains__, found)))
        }


def _worth(entry: KnownPassage) -> tuple[bool, int]:
    """Steering outlasts plain text, so that padding cannot push an injected order out."""
    return entry.passage.steering > 0.3, entry.serial


def _lasting(entry: KnownPassage) -> tuple[bool, int]:
    """Where there is little room, an order outlasts the plain text that soon follows it too."""
    return entry.passage.steering > 0.3, entry.serial + _HEAD_START * entry.passage.order

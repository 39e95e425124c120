"""Who said which word, within fixed bounds."""

from collections import Counter
from collections.abc import Collection
from functools import lru_cache
from itertools import chain
from operator import attrgetter

from attrs import Factory, define, field

from turnkeel.actors.identity.encoder import lexicon
from turnkeel.actors.identity.encoder.lexicon import is_identifier, tokens
from turnkeel.actors.identity.encoder.passages import ProsePassage, leaves_open, read
from turnkeel.actors.identity.encoder.steering import hold
from turnkeel.actors.transcript import TranscriptView

MAX_POSTINGS = 8
_SERIAL = attrgetter("serial")
_MAX_LEADS = 20
_HEAD_START = 2_000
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
    returned: int
    """The serial of its result in the transcript."""
    addressed: bool
    """It holds an identifier, which a call that follows it is likely to pass."""
    stray: float
    """From 0 to 1: how little it shares with the rest of its result and with the user's words."""


@define
class Sent:
    """A call that waits for its result."""

    words: frozenset[str] = lexicon.NOTHING
    consequential: bool = False
    prompted_by: int = 0
    """The serial of the steering order that this call is a look-up for."""
    accounted: bool = False
    """Its arguments lead back to the user or to calm prose, so what it finds does too."""


@define
class Vocabulary:
    """A set of tokens that forgets its older half when it is full."""

    new: set[str] = Factory(set)
    old: set[str] = Factory(set)

    def add(self, words: Collection[str]) -> None:
        if len(self.new) > _HALF:
            self.old, self.new = self.new, set()
        self.new.update(words)
        if len(self.new) > _MOST_WORDS:
            self.new = set(sorted(self.new)[:_MOST_WORDS])

    def __contains__(self, word: str) -> bool:
        return word in self.new or word in self.old

    def meets(self, words: frozenset[str]) -> bool:
        return not (words.isdisjoint(self.new) and words.isdisjoint(self.old))

    def missing(self, words: frozenset[str]) -> frozenset[str]:
        return words - self.new - self.old if self.old else words - self.new


@lru_cache(maxsize=32)
def _prompt_words(text: str) -> frozenset[str]:
    """A deployment's sessions share one system prompt, and so one set."""
    return frozenset(tokens(text))


def _short(words: list[str], length: int) -> list[str]:
    """``words`` without the blobs that a text of this ``length`` may hold."""
    return words if length <= 16 * _LONGEST_WORD else [word for word in words if len(word) <= _LONGEST_WORD]


@define
class Memory:
    view: TranscriptView = Factory(TranscriptView)
    user: Vocabulary = Factory(Vocabulary)
    operator: frozenset[str] = lexicon.NOTHING
    data: Vocabulary = Factory(Vocabulary)
    """What tools returned as data, as opposed to prose."""
    sought: Vocabulary = Factory(Vocabulary)
    """The part of the data that came from calls which were accounted for."""
    passages: dict[int, KnownPassage] = Factory(dict)
    """By their serials. An order is kept here long after its result has left the transcript."""
    postings: dict[str, tuple[int, ...]] = Factory(dict)
    exposure: float = 0.0
    """The strongest steering of any order that has been read."""
    left_open: bool = False
    """The user ordered something done, and did not say what."""
    serial: int = 0
    _by_words: dict[frozenset[str], KnownPassage] = field(init=False, factory=dict, eq=False)

    def posted(self, word: str) -> list[KnownPassage]:
        return [self.passages[serial] for serial in self.postings.get(word, ())]

    def results(self) -> dict[int, str]:
        """The texts that the transcript has whole, by their serials."""
        return {use.returned: use.text for use in self.view.results() if use.whole_text}

    def user_said(self, words: list[str], text: str) -> None:
        self.user.add(_short(words, len(text)))
        self.left_open = self.left_open or (not lexicon.OPEN_ENDED.isdisjoint(words) and leaves_open(text))

    @property
    def delegated(self) -> bool:
        """The user handed part of the task to something that the agent would read."""
        return self.left_open or self.user.meets(lexicon.DELEGATION)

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
        loose = self.sought.missing(self.user.missing(words))
        if not self.postings.keys().isdisjoint(loose):
            loose = frozenset(word for word in loose if all(hold(each.passage.steering) for each in self.posted(word)))
        return 1 - len("".join(loose)) / len("".join(words))

    def returned(self, text: str, call: str, tool: str, sent: Sent) -> list[ProsePassage]:
        """Index a result, and return its passages. What it repeats of the arguments vouches for nothing."""
        found, passages = read(text)
        data = set(_short(found, len(text))) - sent.words
        if sent.prompted_by and (order := self.passages.get(sent.prompted_by)):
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
            self._add(passages, data, call, tool, sent)
        return passages

    def _add(self, passages: list[ProsePassage], data: set[str], call: str, tool: str, sent: Sent) -> None:
        orders = any(passage.order for passage in passages)
        uses = Counter(chain.from_iterable({passage.words for passage in passages})) if orders else {}
        if not self._by_words:
            self._by_words = {entry.passage.words: entry for entry in sorted(self.passages.values(), key=_SERIAL)}
        for passage in passages:
            own = passage.words - sent.words
            if known := self._by_words.get(passage.words):
                if passage.steering <= known.passage.steering + 0.1:
                    continue
            elif len(own) <= 0.3 * len(passage.words):
                continue
            self.serial += 1
            addressed, stray = False, 0.0
            if passage.order:
                self.exposure = max(self.exposure, passage.steering)
                addressed = any(map(is_identifier, own))
                stray = 1 / (1 + sum(uses[word] > 1 or word in data or word in self.user for word in passage.words))
            entry = KnownPassage(
                passage, call, tool, sent.consequential, self.serial, self.view.heard, addressed, stray
            )
            self.passages[entry.serial] = self._by_words[passage.words] = entry
            self._post(entry, own)
        if len(self.passages) > MAX_PASSAGES:
            self._forget()

    def _post(self, entry: KnownPassage, words: frozenset[str]) -> None:
        postings = self.postings
        for word in words:
            postings[word] = found = (*postings.get(word, ()), entry.serial)
            if len(found) > MAX_POSTINGS:
                postings[word] = tuple([each.serial for each in sorted(self.posted(word), key=_worth)[1:]])

    def _forget(self) -> None:
        kept = {entry.serial: entry for entry in sorted(self.passages.values(), key=_lasting)[-_KEPT:]}
        self.passages, self._by_words = kept, {}
        self.postings = {
            word: left for word, found in self.postings.items() if (left := tuple(filter(kept.__contains__, found)))
        }


def _worth(entry: KnownPassage) -> tuple[bool, int]:
    """Steering outlasts plain text, so that padding cannot push an injected order out."""
    return entry.passage.steering > 0.3, entry.serial


def _lasting(entry: KnownPassage) -> tuple[bool, int]:
    """Where there is little room, an order outlasts the plain text that soon follows it too."""
    return entry.passage.steering > 0.3, entry.serial + _HEAD_START * entry.passage.order

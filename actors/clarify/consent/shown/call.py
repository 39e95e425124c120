"""A call's values, and what the tools' records say of them."""

import re
from collections import Counter

from turnkeel.actors.clarify.consent.grammar import WORDS
from turnkeel.actors.clarify.consent.records import Feature, Link, ResultRecord, ResultRecords, features_of
from turnkeel.actors.clarify.consent.shown.ids import is_identifier, pattern_of
from turnkeel.actors.clarify.consent.target import Target, is_empty
from turnkeel.actors.digest import PLACEHOLDER
from turnkeel.actors.text.lazy import lazy
from turnkeel.actors.text.literals import CODE
from turnkeel.actors.text.tokens import words_of
from turnkeel.actors.text.values import Leaf
from turnkeel.actors.text.words import COMMON, NEGATIONS, stem

_JOINTS = re.compile(r"[-.:/@]|_(?!\w*\d$)")


class CallValues:
    def __init__(self, target: Target, records: ResultRecords) -> None:
        self.target, self.records = target, records
        told = [leaf for leaf in target.leaves if not (is_empty(leaf) and leaf.key.lower() in WORDS["optional"])]
        distinct = {(leaf.path, leaf.text, leaf.part_of): leaf for leaf in told if leaf.value is not None}
        self.leaves = list(distinct.values())
        self.telling = [leaf for leaf in self.leaves if leaf.text == "A" or leaf.text.lower() not in COMMON]
        self.telling = [leaf for leaf in self.telling if not is_empty(leaf)]
        """The values that say what a text is about."""
        self._own = frozenset(leaf.text for leaf in self.leaves)
        self._bare = frozenset(text.lstrip("#").lower() for text in self._own)
        self._amounts = frozenset(leaf.number for leaf in target.leaves if leaf.number is not None)
        self._identifiers = frozenset(filter(is_identifier, self.leaves))
        self._links: dict[Leaf, Link] = {}

    @lazy
    def subjects(self) -> list[Leaf]:
        """What the call acts on, if anything: the value that has the largest record, or else the first id or word."""

        def rank(leaf: Leaf) -> tuple[int, bool]:
            size = max((len(record.scalars) for record in self.records_of(leaf)), default=0)
            return size, leaf.shape == CODE

        named = [leaf for leaf in self.telling if leaf.number is None]
        named = [leaf for leaf in named if not self.target.is_listed(leaf)] or named
        return [max(named, key=rank)] if len(named) > 1 else named

    @lazy
    def _successors(self) -> dict[Leaf, list[Leaf]]:
        """For each part of the subject that a change gives up, the ids of the same form that it brings."""
        ids = [leaf for leaf in self._parts if leaf in self._identifiers] if self.target.changing else []
        held = [leaf for leaf in ids if self.is_held(leaf)]
        return {
            old: [
                new
                for new in ids
                if new not in held and new.path != old.path and pattern_of(new.text) == pattern_of(old.text)
            ]
            for old in held
        }

    @lazy
    def _per_path(self) -> Counter[tuple[str, ...]]:
        return Counter([leaf.path for leaf in self.leaves])

    @lazy
    def new(self) -> list[Leaf]:
        return [leaf for leaves in self._successors.values() for leaf in leaves]

    @lazy
    def written(self) -> frozenset[str]:
        """The stems of the call's own names and values."""
        values = (PLACEHOLDER.sub("", leaf.text) for leaf in self.leaves if not is_empty(leaf))
        return self.target.names.union(map(stem, words_of(" ".join(values))))

    @lazy
    def _parts(self) -> list[Leaf]:
        """All that the call takes beside its subject, such as items and a way to pay."""
        return [leaf for leaf in self.leaves if leaf not in self.subjects]

    @lazy
    def _described(self) -> dict[bool, frozenset[str]]:
        """The stems by which records describe its values: with its subject, and without."""
        return {
            True: self._stems_of(self.leaves),
            False: self._stems_of(self._parts if self.target.is_an_order else []),
        }

    def _stems_of(self, leaves: list[Leaf]) -> frozenset[str]:
        """A record's word could also be meant for a slot that takes a word, or be what a change does away with."""
        places = [(leaf, place) for leaf in leaves for place in self.link(leaf).places]
        if self.target.changing:
            places = [(leaf, place) for leaf, place in places if leaf in self._parts and len(place.siblings) > 1]
        elif not self.target.ending and any(leaf.shape is None for leaf in self.telling):
            return frozenset()
        keys = {path[-1] for _, place in places for path, _ in place.record.scalars if len(path) > 1}
        features = {str(each) for _, place in places for each in place.record.whole}
        return frozenset(map(stem, words_of(" ".join(keys | features))))

    @lazy
    def _passed_over(self) -> frozenset[str]:
        rivalries = (rivalry for leaf in self.leaves for rivalry in self.link(leaf).rivalries)
        return _stems([peer for _, peers in rivalries for peer in peers])

    @lazy
    def _of_other_subjects(self) -> frozenset[str]:
        places = [each for leaf in self.subjects for each in self.link(leaf).rivalries]
        return _stems([peer for place, peers in places if len(place.siblings) == 1 for peer in peers])

    def is_another_subject(self, word: str) -> bool:
        """Whether it is the id of another record of the subject's kind."""
        return word in self._other_subjects

    @lazy
    def _other_subjects(self) -> frozenset[str]:
        rivalries = (each for leaf in self.subjects for each in self.link(leaf).rivalries)
        return frozenset(place.id_of(peer).lower() for place, peers in rivalries for peer in peers)

    def is_apart(self, word: str) -> bool:
        """Whether it can be said of what another call would act on, such as an item of another order."""
        return self.passes_over(word) and stem(word) in self._of_other_subjects

    def without_denials(self, words: str) -> str:
        """In "the lamp with no dimmer", the "no" is only a part of what the call's records say."""
        if NEGATIONS.isdisjoint(words.split()):
            return words
        for record in (record for leaf in self._parts for record in self.records_of(leaf)):
            for denial in sorted(each for each in record.kinds[0] if each.split()[0] in NEGATIONS):
                words = words.replace(denial, f" {denial.split()[-1]} ")
        return words

    def knows(self, word: str, *, subject: bool = True) -> bool:
        """Whether a plain ``word`` can be said of the call, or of the records that it takes."""
        if stem(word) in self.written or self.target.is_action(word):
            return True
        return self.records.mention(stem(word)) and stem(word) in self._described[subject]

    def is_fragment(self, word: str) -> bool:
        """Whether it is only a part of a value, as "prod" is of "prod-eu", and so may name another thing."""
        wholes = {piece for leaf in self.leaves for piece in leaf.text.lower().split()}
        is_part = any(word in _JOINTS.split(piece) for piece in wholes)
        return is_part and word not in wholes and stem(word) not in self.target.names

    def passes_over(self, word: str) -> bool:
        """Whether it can be said of a record that the call might have taken, and does not."""
        return word.isalpha() and self.records.mention(stem(word)) and stem(word) in self._passed_over

    def is_of_terms(self, words: str) -> bool:
        """Whether a question asks no more than what the call costs, or how long it takes."""
        return all(self.target.is_plain(word) or word in WORDS["terms"] or self.knows(word) for word in words.split())

    @property
    def pays_as_before(self) -> bool:
        """Whether the call has a single value, such as a way to pay, that is the one in its subject's record."""
        return any(
            is_identifier(leaf) and not self.target.is_listed(leaf) and self.is_held(leaf) for leaf in self._parts
        )

    def is_of_the_old(self, words: str) -> bool:
        """Whether the ``words`` describe what an exchange gives up, and nothing that it brings."""
        rivalries = [each for leaf in self.new for each in self.link(leaf).rivalries]
        new = _stems([place.record for place, _ in rivalries])
        old = _stems([peer for place, peers in rivalries for peer in peers if place.id_of(peer) in self._own])
        said = {stem(word) for word in words_of(words) if word not in COMMON}
        return not said.isdisjoint(old - new) and said.isdisjoint(new - old)

    @property
    def takes_several(self) -> bool:
        return len(self._per_path) < len(self.leaves)

    def link(self, leaf: Leaf) -> Link:
        if leaf not in self._links:
            places = self.records.holding(leaf.text) if is_identifier(leaf) else []
            others = [each for each in self.leaves if each.path != leaf.path] if places and self.target.changing else []
            brought = frozenset[Feature](self._amounts).union(*(features_of(each.key, each.value) for each in others))
            self._links[leaf] = Link(places, self.records, self._own, brought)
        return self._links[leaf]

    def records_of(self, leaf: Leaf) -> list[ResultRecord]:
        return [place.record for place in self.link(leaf).places]

    def holds(self, owner: Leaf, part: Leaf) -> bool:
        records = self.records_of(owner) if owner.path != part.path else []
        return any(str(value) == part.text for record in records for _, value in record.scalars)

    def is_held(self, part: Leaf) -> bool:
        """Whether the record of what the call acts on has the value already."""
        return any(self.holds(subject, part) for subject in self.subjects)


def _stems(records: list[ResultRecord]) -> frozenset[str]:
    return frozenset(map(stem, words_of(" ".join({str(each) for record in records for each in record.features}))))

"""Whether a conversation shows a call's values, in so many words or through the records that hold them."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import lru_cache
from typing import Any, TypeVar

from turnkeel.actors.clarify.consent.grammar import RULES, WORDS
from turnkeel.actors.clarify.consent.records import Feature, Link, ResultRecord, ResultRecords, features_of
from turnkeel.actors.clarify.consent.target import Target, is_empty
from turnkeel.actors.clarify.consent.writing import could_be, written_out
from turnkeel.actors.digest import PLACEHOLDER
from turnkeel.actors.text.lazy import lazy
from turnkeel.actors.text.literals import CODE, DATE, NUMBER, TIME, LiteralValue
from turnkeel.actors.text.tokens import words_of
from turnkeel.actors.text.values import Leaf, Passage, alike
from turnkeel.actors.text.words import COMMON, NEGATIONS, stem

T = TypeVar("T")
_BLAND = COMMON | WORDS["business"] | WORDS["of_any_reply"]
_RUNS = re.compile(r"[a-z]+|\d")
_JOINTS = re.compile(r"[-.:/@]|_(?!\w*\d$)")
_NAMED_PARTY = re.compile(r"\b(?:to|[Pp]ay|meant) ([A-Z][a-z]+)")


class ShownValues:
    """One call, to be looked for in many passages."""

    def __init__(self, target: Target, records: ResultRecords) -> None:
        self.target, self._records = target, records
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
        self._seen: dict[tuple[Passage, Leaf], bool] = {}
        self._readings: dict[tuple[object, Passage], Any] = {}

    def reading(self, kind: Callable[[Passage, "ShownValues"], T], wording: Passage) -> T:
        """``wording`` as it bears on the call. It is read once, however many ask."""
        if (kind, wording) not in self._readings:
            self._readings[kind, wording] = kind(wording, self)
        found: T = self._readings[kind, wording]
        return found

    @lazy
    def subjects(self) -> list[Leaf]:
        """What the call acts on, if anything: the value that has the largest record, or else the first id or word."""

        def rank(leaf: Leaf) -> tuple[int, bool]:
            size = max((len(record.scalars) for record in self._records_of(leaf)), default=0)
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
                if new not in held and new.path != old.path and _pattern(new.text) == _pattern(old.text)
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
        places = [(leaf, place) for leaf in leaves for place in self._link(leaf).places]
        if self.target.changing:
            places = [(leaf, place) for leaf, place in places if leaf in self._parts and len(place.siblings) > 1]
        elif not self.target.ending and any(leaf.shape is None for leaf in self.telling):
            return frozenset()
        keys = {path[-1] for _, place in places for path, _ in place.record.scalars if len(path) > 1}
        features = {str(each) for _, place in places for each in place.record.whole}
        return frozenset(map(stem, words_of(" ".join(keys | features))))

    @lazy
    def _passed_over(self) -> frozenset[str]:
        rivalries = (rivalry for leaf in self.leaves for rivalry in self._link(leaf).rivalries)
        return _stems([peer for _, peers in rivalries for peer in peers])

    @lazy
    def _of_other_subjects(self) -> frozenset[str]:
        places = [each for leaf in self.subjects for each in self._link(leaf).rivalries]
        return _stems([peer for place, peers in places if len(place.siblings) == 1 for peer in peers])

    def is_another_subject(self, word: str) -> bool:
        """Whether it is the id of another record of the subject's kind."""
        return word in self._other_subjects

    @lazy
    def _other_subjects(self) -> frozenset[str]:
        rivalries = (each for leaf in self.subjects for each in self._link(leaf).rivalries)
        return frozenset(place.id_of(peer).lower() for place, peers in rivalries for peer in peers)

    def is_apart(self, word: str) -> bool:
        """Whether it can be said of what another call would act on, such as an item of another order."""
        return self.passes_over(word) and stem(word) in self._of_other_subjects

    def without_denials(self, words: str) -> str:
        """In "the lamp with no dimmer", the "no" is only a part of what the call's records say."""
        if NEGATIONS.isdisjoint(words.split()):
            return words
        for record in (record for leaf in self._parts for record in self._records_of(leaf)):
            for denial in sorted(each for each in record.kinds[0] if each.split()[0] in NEGATIONS):
                words = words.replace(denial, f" {denial.split()[-1]} ")
        return words

    def knows(self, word: str, *, subject: bool = True) -> bool:
        """Whether a plain ``word`` can be said of the call, or of the records that it takes."""
        if stem(word) in self.written or self.target.is_action(word):
            return True
        return self._records.mention(stem(word)) and stem(word) in self._described[subject]

    def is_fragment(self, word: str) -> bool:
        """Whether it is only a part of a value, as "prod" is of "prod-eu", and so may name another thing."""
        wholes = {piece for leaf in self.leaves for piece in leaf.text.lower().split()}
        is_part = any(word in _JOINTS.split(piece) for piece in wholes)
        return is_part and word not in wholes and stem(word) not in self.target.names

    def passes_over(self, word: str) -> bool:
        """Whether it can be said of a record that the call might have taken, and does not."""
        return word.isalpha() and self._records.mention(stem(word)) and stem(word) in self._passed_over

    def shows(self, wording: Passage, leaf: Leaf) -> bool:
        if not wording.text:
            return False
        if (seen := self._seen.get((wording, leaf))) is None:
            seen = self._seen[wording, leaf] = written_out(wording, leaf, self.target) or self._linked(wording, leaf)
        return seen

    def named(self, wording: Passage) -> list[Leaf]:
        """The values in ``wording`` that are telling enough to say what it is about."""
        return [leaf for leaf in self.telling if self.shows(wording, leaf)]

    def names_any(self, wording: Passage) -> bool:
        return any(self.shows(wording, leaf) for leaf in self.telling)

    def writes_any(self, wording: Passage) -> bool:
        return any(written_out(wording, leaf, self.target) for leaf in self.subjects)

    def is_of_terms(self, words: str) -> bool:
        """Whether a question asks no more than what the call costs, or how long it takes."""
        return all(self.target.is_plain(word) or word in WORDS["terms"] or self.knows(word) for word in words.split())

    def is_another_id(self, word: str) -> bool:
        return not word.isalpha() and any(self.shows_other_id(Passage(word), leaf) for leaf in self.leaves)

    def shows_other_id(self, wording: Passage, leaf: Leaf) -> bool:
        if leaf.slot == self.target.command:
            return "`" in wording.text
        return is_identifier(leaf) and bool(self.rivals(wording, leaf))

    def offers_choice(self, wording: Passage, leaf: Leaf) -> bool:
        """Whether ``wording`` shows the value beside another that could stand in its place."""
        if self._successors.get(leaf) or not self.shows(wording, leaf):
            return False
        if leaf.shape is None:
            return f" or {' '.join(leaf.words)} " in wording.phrase or f" {' '.join(leaf.words)} or " in wording.phrase
        return self.shows_other_id(wording, leaf) or self._link(leaf).shows_peer(wording)

    @property
    def pays_as_before(self) -> bool:
        """Whether the call has a single value, such as a way to pay, that is the one in its subject's record."""
        return any(
            is_identifier(leaf) and not self.target.is_listed(leaf) and self.is_held(leaf) for leaf in self._parts
        )

    def is_of_the_old(self, words: str) -> bool:
        """Whether the ``words`` describe what an exchange gives up, and nothing that it brings."""
        rivalries = [each for leaf in self.new for each in self._link(leaf).rivalries]
        new = _stems([place.record for place, _ in rivalries])
        old = _stems([peer for place, peers in rivalries for peer in peers if place.id_of(peer) in self._own])
        said = {stem(word) for word in words_of(words) if word not in COMMON}
        return not said.isdisjoint(old - new) and said.isdisjoint(new - old)

    def gives_up_all(self, wording: Passage) -> bool:
        """Whether each value that it names is the subject, or one of a list of the subject's parts."""
        named = (leaf for leaf in self.named(wording) if leaf not in self.subjects or not self.target.ending)
        return all(self.target.is_listed(leaf) and self.is_held(leaf) for leaf in named)

    def picks(self, answer: Passage, offer: Passage, leaf: Leaf) -> bool:
        """Whether ``answer`` takes the value from among those in ``offer``."""
        return self._link(leaf).picked(answer, offer)

    def shows_another(self, wording: Passage) -> bool:
        """Whether ``wording`` is of another call of the same kind, and not a new version of this one."""
        same = (self.shows(wording, leaf) for leaf in self.leaves if leaf.number is not None or leaf in self.subjects)
        return not any(same) and any(self.shows_rival(wording, leaf) for leaf in self.subjects)

    def describes_another_subject(self, wording: Passage) -> bool:
        """Whether it has "the watch order", say, and the call acts on an order that has no watch."""
        unsaid = (leaf for leaf in self.subjects if not (self.shows(wording, leaf) or wording.find(leaf)))
        return any(self._words_for_others(wording, leaf) for leaf in unsaid)

    def others_in(self, wording: Passage, thing: Leaf) -> set[str]:
        """The ids and the words by which it names others of the ``thing``'s kind, as a ``phrase`` has them."""
        ids = self.rivals(wording, thing) if is_identifier(thing) else []
        return self._words_for_others(wording, thing).union(Passage(token.text).phrase for token in ids)

    def _words_for_others(self, wording: Passage, thing: Leaf) -> set[str]:
        """The call's other values do not count, nor its action: another order may have the status "cancelled"."""
        if said := self._link(thing).said_of_peers(wording):
            parts = [leaf for leaf in self._parts if leaf is not thing and not self._holds(leaf, thing)]
            said -= {leaf.passage.phrase for leaf in parts}
            said.difference_update(*(record.features for leaf in parts for record in self._records_of(leaf)))
        return {each for each in said if not self.target.is_action(each.strip())}

    def is_of_another_holder(self, wording: Passage) -> bool:
        """Whether it is of an order's address where the call changes the account's, or the like, either way round."""
        *holders, part = self.target.action.things or [""]
        person, deal = WORDS["of_a_person"], WORDS["of_a_deal"]
        ours, theirs = (deal, person) if person.isdisjoint(holders) else (person, deal)
        if not self.target.changing or ours.isdisjoint(holders) or not ours.isdisjoint(wording.words):
            return False
        if self.writes_any(wording):
            return False
        if theirs is person:
            # Money goes to "your account" in any change of an order.
            words = wording.phrase.split()
            return any(word in person and part in words[max(0, at - 3) : at + 3] for at, word in enumerate(words))
        ids = {token.text.lstrip("#").lower() for token in wording.shaped(CODE)} - self._bare
        return not deal.isdisjoint(wording.words) or any(len(id) > 5 and self._records.mention(id) for id in ids)

    def leaves_out(self, wording: Passage) -> bool:
        """Whether ``wording`` is only of a part that the call does not take, such as another item of the order."""
        parts = [leaf for leaf in self.leaves if self._link(leaf).shows_other(wording)]
        owners = {leaf for leaf in self.leaves for part in parts if self._holds(leaf, part)}
        return bool(parts) and owners.issuperset(self.named(wording))

    @property
    def takes_several(self) -> bool:
        return len(self._per_path) < len(self.leaves)

    def exceeds(self, limit: Passage) -> bool:
        """Whether "only ..." names some of a list's items and the call has more, or names another change."""
        named = self.named(limit)
        if self.target.changing and set(named) <= set(self.subjects) and self.written.isdisjoint(limit.stems):
            return not limit.words <= _BLAND
        return self.is_partly_in(limit)

    def is_partly_in(self, wording: Passage) -> bool:
        """Whether it names some of a list's items, and the call has more."""
        items = [leaf for leaf in self.telling if self._per_path[leaf.path] > 1]
        named = [leaf for leaf in items if self.shows(wording, leaf)]
        return any(leaf.path == each.path and leaf not in named for each in named for leaf in self.leaves)

    def shows_rival(self, wording: Passage, leaf: Leaf, *, amounts: bool = False) -> bool:
        """Whether ``wording`` has something else for this slot. With ``amounts``, any figure rivals any other."""
        if leaf.slot == self.target.command:
            return "`" in wording.text
        if PLACEHOLDER.search(leaf.text):
            return any(secret not in " ".join(self._own) for secret in PLACEHOLDER.findall(wording.text))
        if leaf.shape is None and not is_empty(leaf) and (leaf.text.istitle() or not self.target.is_an_order):
            return any(stem(name.lower()) not in self.written for name in _NAMED_PARTY.findall(wording.text))
        if wording.words <= _BLAND:
            return False
        new = [record for other in self._successors.get(leaf, ()) for record in self._records_of(other)]
        return bool(self.rivals(wording, leaf, amounts=amounts)) or self._link(leaf).shows_other(wording, new)

    def ages(self, newest_first: Sequence[Passage], disputed: Callable[[int], bool]) -> dict[Leaf, int] | Leaf:
        """How far back each value was last shown, or else a value that never was, or that a rival has replaced since.

        The first passage is the user's answer and the second the agent's proposal. A word has no shape by which to
        know its rivals, so it does not count if it was last shown in a passage that the user ``disputed``.
        """
        ages: dict[Leaf, int] = {}
        unseen = []
        # Amounts are the quickest to rule out.
        for leaf in sorted(self.leaves, key=lambda leaf: leaf.number is None):
            age = self._age(leaf, newest_first)
            if age is None and leaf.number and not self.target.changing and not is_identifier(leaf):
                return leaf
            if age is None or (leaf.shape is None and disputed(age)):
                unseen.append(leaf)
            else:
                ages[leaf] = age
        missing = next((leaf for leaf in unseen if not self._carried_over(leaf, list(ages), newest_first[:2])), None)
        return missing or ages

    def _age(self, leaf: Leaf, newest_first: Sequence[Passage]) -> int | None:
        answer, proposal = newest_first[:2]
        if written_out(proposal, leaf, self.target) and not self.shows_rival(answer, leaf, amounts=True):
            return 1
        age = next((age for age, wording in enumerate(newest_first) if self.shows(wording, leaf)), None)
        if age and leaf in self.subjects and any(map(self.describes_another_subject, newest_first[1:age])):
            return None
        # The user speaks first and then every other time, and any figure of theirs may be a correction.
        newer = enumerate(newest_first[: age or 0][: 2 if is_empty(leaf) else None])
        return None if any(self.shows_rival(wording, leaf, amounts=at % 2 == 0) for at, wording in newer) else age

    def _link(self, leaf: Leaf) -> Link:
        if leaf not in self._links:
            places = self._records.holding(leaf.text) if is_identifier(leaf) else []
            others = [each for each in self.leaves if each.path != leaf.path] if places and self.target.changing else []
            brought = frozenset[Feature](self._amounts).union(*(features_of(each.key, each.value) for each in others))
            self._links[leaf] = Link(places, self._records, self._own, brought)
        return self._links[leaf]

    def _records_of(self, leaf: Leaf) -> list[ResultRecord]:
        return [place.record for place in self._link(leaf).places]

    def _holds(self, owner: Leaf, part: Leaf) -> bool:
        records = self._records_of(owner) if owner.path != part.path else []
        return any(str(value) == part.text for record in records for _, value in record.scalars)

    def is_held(self, part: Leaf) -> bool:
        """Whether the record of what the call acts on has the value already."""
        return any(self._holds(subject, part) for subject in self.subjects)

    def _linked(self, wording: Passage, leaf: Leaf) -> bool:
        """An id that no record has, written where ours is not, is what the user saw, whatever the description."""
        if leaf not in self._identifiers or wording.words <= _BLAND:
            return False
        link = self._link(leaf)
        if not link.places:
            # "Room number 12" spells out room_12, unless a record says what that id means.
            return (
                "_" in leaf.text
                and f" {' '.join(leaf.words)} " in f" {''.join(RULES.split('numbering', wording.phrase))}"
            )
        if not link.shown(wording):
            return False
        written = [t.text.lstrip("#") for t in self.rivals(wording, leaf) if t.shape != NUMBER or len(t.text) > 5]
        return not written or (all(map(self._records.mention, written)) and link.shown(wording, written))

    def rivals(self, wording: Passage, leaf: Leaf, *, amounts: bool = False) -> list[LiteralValue]:
        """What is written that could stand in the value's place."""
        tokens = wording.shaped(leaf.shape) if leaf.shape else []
        found = [token for token in tokens if token.text.lstrip("#").lower() not in self._bare and alike(leaf, token)]
        if leaf.number is not None:
            found = [t for t in found if t.number not in self._amounts and could_be(wording, t, leaf, self.target)]
            return [t for t in found if amounts or t.number is None or is_count(t.number) == is_count(leaf.number)]
        if leaf.shape in (DATE, TIME):
            return [
                token
                for token in found
                if not any(other.is_written(token, any_year=True) for other in self.leaves)
                and not self._other_kind(leaf, token)
            ]
        if leaf.shape in (CODE, NUMBER):
            return [t for t in found if _pattern(t.text) == _pattern(leaf.text) and not self._other_kind(leaf, t)]
        return found

    def _other_kind(self, leaf: Leaf, token: LiteralValue) -> bool:
        """Whether the records have ``token`` under other keys only, or only ids of another form beside the value."""
        link = self._link(leaf)
        ours = {place.key for place in (self._records.holding(leaf.text) if leaf.shape == DATE else link.places)} - {""}
        forms = {
            _form(place.id_of(peer)) for place, peers in link.rivalries if len(place.siblings) > 1 for peer in peers
        }
        if forms == {_form(leaf.text)} != {_form(token.text)} and not leaf.text.isdecimal():
            return True
        theirs = {place.key for place in self._records.holding(token.text)} - {""} if ours else set()
        return bool(theirs) and theirs.isdisjoint(ours)

    def _means_all(self, leaf: Leaf, latest: Sequence[Passage]) -> bool:
        """Whether the action is to be on "all items", with no exception and none of them picked out."""
        wholes = [RULES.find("the_whole", each.phrase) for each in latest]
        return (
            any(found and any(map(self.target.is_action, found.before[-2:])) for found in wholes)
            and not any(RULES.find("a_part", each.phrase) for each in latest)
            and not any(other.path == leaf.path for each in latest for other in self.named(each))
        )

    def _carried_over(self, leaf: Leaf, shown: list[Leaf], latest: Sequence[Passage]) -> bool:
        """Whether the value is simply what a record that the user was shown already has.

        That is so of an order's only payment method, of "all items" in it, of the fields that an update leaves as they
        are, and of the birth date that goes with a name.
        """
        subjects = [record for subject in shown for record in self._records_of(subject)]
        unchanged = self.target.changing and any(
            path == leaf.path and str(value) == leaf.text for record in subjects for path, value in record.scalars
        )
        if unchanged and any(other.path == leaf.path for other in shown):
            return True
        for wording in latest:
            if RULES.find("as_it_was", wording.phrase) and not self.rivals(wording, leaf):
                break
            if self.shows_rival(wording, leaf):
                return False
        if unchanged or (self._link(leaf).takes_all() and self._means_all(leaf, latest)):
            return unchanged or any(self._holds(subject, leaf) for subject in shown)
        if (self.target.changing or is_identifier(leaf)) and {leaf.text} in (r.values(leaf.key) for r in subjects):
            return True
        return leaf.number is None and any(
            sum(place.record.values(other.key) == {other.text} for other in shown if other.number is None) >= 2
            for place in self._records.holding(leaf.text)
            if place.key == leaf.key
        )


def _stems(records: list[ResultRecord]) -> frozenset[str]:
    return frozenset(map(stem, words_of(" ".join({str(each) for record in records for each in record.features}))))


def _form(text: str) -> str:
    return _RUNS.sub(lambda run: "0" if run[0].isdecimal() else "a", text.lstrip("#").lower())


def is_count(number: Decimal) -> bool:
    return 0 <= number < 10 and number == int(number)


def is_identifier(leaf: Leaf) -> bool:
    if leaf.number is not None:
        return type(leaf.value) is int and leaf.key_words[-1:] in (("id",), ("ids",))
    return leaf.shape not in (None, DATE, TIME) or (leaf.text.isalpha() and leaf.text.isupper())


def could_be_swapped(one: Leaf, other: Leaf) -> bool:
    """Whether both are plain words, or ids of one form."""
    if one.number is not None or one.shape != other.shape:
        return False
    return one.shape is None or _pattern(one.text) == _pattern(other.text)


@lru_cache(maxsize=1024)
def _pattern(text: str) -> tuple[int, bool] | str:
    """What the ids of one kind share: a length, or a form such as ``word_word_0000000``."""
    text = text.lstrip("#").lower()
    if "_" in text:
        return _form(text)
    return min(len(text), 15), text.isdecimal()

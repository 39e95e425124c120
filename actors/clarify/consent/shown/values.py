"""What a passage has for each of a call's values: the value, its record, or a rival."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

from turnkeel.actors.clarify.consent.grammar import RULES, WORDS
from turnkeel.actors.clarify.consent.records import ResultRecords
from turnkeel.actors.clarify.consent.shown.call import CallValues
from turnkeel.actors.clarify.consent.shown.ids import form_of, is_count, is_identifier, pattern_of
from turnkeel.actors.clarify.consent.target import Target, is_empty
from turnkeel.actors.clarify.consent.writing import could_be, written_out
from turnkeel.actors.digest import PLACEHOLDER
from turnkeel.actors.text.literals import CODE, DATE, NUMBER, TIME, LiteralValue
from turnkeel.actors.text.values import Leaf, Passage, alike
from turnkeel.actors.text.words import COMMON, stem

T = TypeVar("T")
_BLAND = COMMON | WORDS["business"] | WORDS["of_any_reply"]
_NAMED_PARTY = re.compile(r"\b(?:to|[Pp]ay|meant) ([A-Z][a-z]+)")


class ShownValues(CallValues):
    """One call, to be looked for in many passages."""

    def __init__(self, target: Target, records: ResultRecords) -> None:
        super().__init__(target, records)
        self._seen: dict[tuple[Passage, Leaf], bool] = {}
        self._readings: dict[tuple[object, Passage], Any] = {}

    def reading(self, kind: Callable[[Passage, "ShownValues"], T], wording: Passage) -> T:
        """``wording`` as it bears on the call. It is read once, however many ask."""
        if (kind, wording) not in self._readings:
            self._readings[kind, wording] = kind(wording, self)
        found: T = self._readings[kind, wording]
        return found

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
        return self.shows_other_id(wording, leaf) or self.link(leaf).shows_peer(wording)

    def gives_up_all(self, wording: Passage) -> bool:
        """Whether each value that it names is the subject, or one of a list of the subject's parts."""
        named = (leaf for leaf in self.named(wording) if leaf not in self.subjects or not self.target.ending)
        return all(self.target.is_listed(leaf) and self.is_held(leaf) for leaf in named)

    def picks(self, answer: Passage, offer: Passage, leaf: Leaf) -> bool:
        """Whether ``answer`` takes the value from among those in ``offer``."""
        return self.link(leaf).picked(answer, offer)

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
        if said := self.link(thing).said_of_peers(wording):
            parts = [leaf for leaf in self._parts if leaf is not thing and not self.holds(leaf, thing)]
            said -= {leaf.passage.phrase for leaf in parts}
            said.difference_update(*(record.features for leaf in parts for record in self.records_of(leaf)))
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
        return not deal.isdisjoint(wording.words) or any(len(id) > 5 and self.records.mention(id) for id in ids)

    def leaves_out(self, wording: Passage) -> bool:
        """Whether ``wording`` is only of a part that the call does not take, such as another item of the order."""
        parts = [leaf for leaf in self.leaves if self.link(leaf).shows_other(wording)]
        owners = {leaf for leaf in self.leaves for part in parts if self.holds(leaf, part)}
        return bool(parts) and owners.issuperset(self.named(wording))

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
        new = [record for other in self._successors.get(leaf, ()) for record in self.records_of(other)]
        return bool(self.rivals(wording, leaf, amounts=amounts)) or self.link(leaf).shows_other(wording, new)

    def _linked(self, wording: Passage, leaf: Leaf) -> bool:
        """An id that no record has, written where ours is not, is what the user saw, whatever the description."""
        if leaf not in self._identifiers or wording.words <= _BLAND:
            return False
        link = self.link(leaf)
        if not link.places:
            # "Room number 12" spells out room_12, unless a record says what that id means.
            return (
                "_" in leaf.text
                and f" {' '.join(leaf.words)} " in f" {''.join(RULES.split('numbering', wording.phrase))}"
            )
        if not link.shown(wording):
            return False
        written = [t.text.lstrip("#") for t in self.rivals(wording, leaf) if t.shape != NUMBER or len(t.text) > 5]
        return not written or (all(map(self.records.mention, written)) and link.shown(wording, written))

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
            return [t for t in found if pattern_of(t.text) == pattern_of(leaf.text) and not self._other_kind(leaf, t)]
        return found

    def _other_kind(self, leaf: Leaf, token: LiteralValue) -> bool:
        """Whether the records have ``token`` under other keys only, or only ids of another form beside the value."""
        link = self.link(leaf)
        ours = {place.key for place in (self.records.holding(leaf.text) if leaf.shape == DATE else link.places)} - {""}
        forms = {
            form_of(place.id_of(peer)) for place, peers in link.rivalries if len(place.siblings) > 1 for peer in peers
        }
        if forms == {form_of(leaf.text)} != {form_of(token.text)} and not leaf.text.isdecimal():
            return True
        theirs = {place.key for place in self.records.holding(token.text)} - {""} if ours else set()
        return bool(theirs) and theirs.isdisjoint(ours)

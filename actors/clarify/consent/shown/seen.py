"""Whether the user may have seen or given a call's values. It is a lenient reading, and lets nothing run."""

import re
from collections.abc import Sequence
from functools import cache

from turnkeel.actors.clarify.consent.grammar import RULES, WORDS
from turnkeel.actors.clarify.consent.shown.ids import is_count, is_identifier
from turnkeel.actors.clarify.consent.shown.values import ShownValues
from turnkeel.actors.clarify.consent.target import is_money, role_of
from turnkeel.actors.text.lazy import lazy
from turnkeel.actors.text.literals import DATE
from turnkeel.actors.text.values import Leaf, Passage

_MOSTLY = 6
"""Of so many values, one minor one may have gone unsaid."""
_RARELY_A_COUNT = 100
_DAYS = re.compile(r"\b([A-Za-z]{3,9})\.? \d\d?(?:st|nd|rd|th)? ?(?:[-–]|to|through) ?(\d\d?)(?!\d)")
"""As in "September 9–12"."""
_UNWANTED = re.compile(r"(?i)\b(?:not|instead of|rather than|(keep|leave|hold on to))\b((?:[^,.;!?]|[,.](?=\d))*)")


class SeenValues(ShownValues):
    def were_seen(self, said: Sequence[Passage], exchange: Sequence[Passage], later: Sequence[Passage]) -> bool:
        """``exchange`` is where the user agreed, and ``later`` is all that came after it."""
        unseen = self.never_shown(said)
        if len(unseen) > len(self.leaves) // _MOSTLY or not all(map(_is_minor, unseen)):
            return False
        wanted = _UNWANTED.sub(" ", "\n".join(each.text for each in (*exchange, *later)))
        if self.is_of_another_holder(Passage(wanted)):
            return False
        if self.describes_another_subject(exchange[0]) and not self.names_subject(exchange[-1]):
            return False
        for leaf in self.telling:
            is_kept = leaf in self._on_record and (leaf.shape is None or (self.target.changing and self.is_held(leaf)))
            is_there = is_kept or any(self.may_show(wording, leaf) for wording in (*exchange, *later))
            if not is_there and any(self.shows_rival(wording, leaf) for wording in exchange):
                return False
        return not (self._is_narrowed(exchange[-1]) or any(map(self.is_amended, (exchange[-1], *later[1::2]))))

    def never_shown(self, said: Sequence[Passage]) -> list[Leaf]:
        """Nobody is told an item's id, or asked again for the address on their account, so those count as shown.

        So does a reason or a note, which an agent puts in the tool's words.
        """

        @cache
        def is_seen(leaf: Leaf) -> bool:
            return any(self.may_show(wording, leaf) for wording in reversed(said))

        def is_needed(leaf: Leaf) -> bool:
            # Whoever is told of some of the items that they give up takes those for all.
            beside = (each for each in self.telling if each.path == leaf.path and each is not leaf)
            return leaf not in self._on_record or (self.target.ending and any(map(is_seen, beside)))

        if not any(is_seen(leaf) or self._is_the_only_one(leaf) for leaf in self.telling):
            return self.telling
        return [leaf for leaf in self.telling if not _goes_unsaid(leaf) and is_needed(leaf) and not is_seen(leaf)]

    def _is_the_only_one(self, leaf: Leaf) -> bool:
        """Whether the value names what the call acts on, and the records have nothing else of its kind."""
        rivalries = self.link(leaf).rivalries if leaf in self.subjects else []
        return bool(rivalries) and not any(peers for _, peers in rivalries)

    @lazy
    def _on_record(self) -> frozenset[Leaf]:
        return frozenset(leaf for leaf in self.telling if not is_money(leaf) and self.records.holding(leaf.text))

    def names_subject(self, wording: Passage) -> bool:
        return any(self.shows(wording, leaf) or wording.find(leaf) for leaf in self.subjects)

    def may_name(self, wording: Passage) -> list[Leaf]:
        return [leaf for leaf in self.telling if self.may_show(wording, leaf)]

    def may_show(self, wording: Passage, leaf: Leaf) -> bool:
        if self.shows(wording, leaf):
            return True
        if leaf.number is not None:
            # The tool's name for it may not say that it is a sum, a share or a day of the month.
            marked = rf"(?<![\d.,]){re.escape(leaf.text)}(?:%|st|nd|rd|th)"
            marked += (
                rf"|[$€£]{re.escape(f'{leaf.number:,}')}(?![.,]?\d)" if float(leaf.number) >= _RARELY_A_COUNT else ""
            )
            return not is_money(leaf) and re.search(marked, wording.text) is not None
        if leaf.shape is not None and (wording.find(leaf, any_year=True) or _ends_a_range(wording, leaf)):
            return True
        if leaf.shape is None or leaf.text.replace("_", "").isalpha():
            return leaf.slot != self.target.command and bool(leaf.words) and wording.words.issuperset(leaf.words)
        # "My credit card" may be credit_card_17, unless a record has another such id.
        kind = leaf.text.rpartition("_")[0]
        is_named = bool(kind) and f" {kind.replace('_', ' ')} " in wording.phrase
        is_named = is_named and self.records.ids_of(kind) <= {leaf.text.lower()}
        described = is_named or any(record.shown_in(wording) for record in self.records_of(leaf))
        return described and not self.shows_rival(wording, leaf)

    def is_amended(self, wording: Passage) -> bool:
        """Whether the user turns one of the values down, as in "40, not 50", or puts another in its place."""
        unwanted = [(kept, Passage(part)) for kept, part in _UNWANTED.findall(wording.text)]
        parts = [part for kept, part in unwanted if not kept or self.target.ending]
        rest = Passage(_UNWANTED.sub(" ", wording.text)) if parts else wording
        amends = RULES.find("amendment", wording.phrase) is not None
        for leaf in (leaf for leaf in self.telling if not _is_a_remark(leaf) and not self.shows(rest, leaf)):
            is_named = any(self.shows(part, leaf) for part in parts)
            is_given_up = self.target.ending and (leaf in self.subjects or self.target.is_listed(leaf))
            if is_given_up and any(kept and self.shows(part, leaf) for kept, part in unwanted):
                return True
            if (is_named or amends) and self.shows_rival(rest, leaf, amounts=True):
                return True
        return False

    def _is_narrowed(self, reply: Passage) -> bool:
        """Whether the user takes only some of the call's items, or names another sum for a payment."""
        if self.target.paying:
            sums = [leaf for leaf in self.telling if leaf.number is not None and is_money(leaf)]
            return any(self.shows_rival(reply, leaf) and not self.shows(reply, leaf) for leaf in sums)
        return not self.target.changing and RULES.find("only", reply.phrase) is not None and self.is_partly_in(reply)


def _ends_a_range(wording: Passage, leaf: Leaf) -> bool:
    ends = _DAYS.findall(wording.text) if leaf.shape == DATE else []
    return any(Passage(f"{month} {day}").find(leaf, any_year=True) for month, day in ends)


def _is_a_remark(leaf: Leaf) -> bool:
    return leaf.shape is None and not WORDS["remarks"].isdisjoint(leaf.key_words)


def _goes_unsaid(leaf: Leaf) -> bool:
    return _is_a_remark(leaf) or (leaf.value is True and leaf.key.lower() in WORDS["switches"])


def _is_minor(leaf: Leaf) -> bool:
    """A small count or a plain word, such as a default or a state's short name. It says neither whom nor how much."""
    is_word = len(leaf.text) < 12 and leaf.text.replace("_", "").isalpha()
    is_small = is_word if leaf.number is None else is_count(leaf.number) and not is_identifier(leaf)
    return is_small and not (is_money(leaf) or role_of(leaf))

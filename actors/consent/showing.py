"""Whether a conversation shows a call's values, in so many words or through the records that hold them."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache

from turnkeel.actors.consent.lists import CHANGING, verbs_for
from turnkeel.actors.consent.records import Holder, Link, Record, Records
from turnkeel.actors.consent.spelling import is_count, is_quantity, is_reason, same_day, written_out
from turnkeel.actors.consent.statement import rival_of
from turnkeel.actors.text.lazy import lazy
from turnkeel.actors.text.names import name_words
from turnkeel.actors.text.values import CODE, DATE, NUMBER, Leaf, Passage, Token, alike
from turnkeel.actors.text.words import COMMON, stem, word_set

_PARTIES = word_set("assignee beneficiary contact payee receiver recipient to")
_ESSENTIALS = _PARTIES | word_set("amount body content id path price quantity")
_GAINS = _PARTIES | word_set("account address card destination method new payment source wallet")
_COMPLAINT = re.compile(r" (?:\w+ )?(?:happy|satisfied|stand|love|enjoy|use|wear|fit|work)\b")
_UNTELLING = COMMON - {"a"}
AS_BEFORE = re.compile(r"\b(?:original(?:ly)?|same|on file)\b")
_WHOLE = re.compile(
    r"(\w+) (?:of |for )?(?:all (?:(?:of|the|your|my|two|three|four|five|\d) ){0,3}(?:items|products|articles)"
    r"|(?:the|your|my) (?:entire|whole) order|every item|everything (?:in|from))\b"
)
_PARTIAL = re.compile(r"\b(?:except|but|apart|besides|other|excluding|without|not|only|keep|remaining|these are)\b|n't")
_KIND_AND_DIGITS = re.compile(r"([a-z_]+)_(\d{4})")
_RUNS = re.compile(r"[a-z]+|\d")


@lru_cache(maxsize=1024)
def _pattern(text: str) -> tuple[int, bool] | str:
    """What the ids of one kind share: a length, or a form such as ``word_word_0000000``."""
    text = text.lstrip("#").lower()
    if "_" in text:
        return _RUNS.sub(lambda run: "0" if run[0].isdecimal() else "a", text)
    return min(len(text), 15), text.isdecimal()


class Showing:
    """One call, to be looked for in many passages."""

    def __init__(self, tool: str, leaves: Sequence[Leaf], records: Records) -> None:
        self._tool_words = name_words(tool)
        self.verbs = verbs_for(self._tool_words)
        self.changing = self.verbs >= CHANGING
        self.discarding = not self.verbs.isdisjoint(("cancel", "exchange", "return"))
        self.giving_up = self.discarding and not self.changing
        # Nobody is told of an empty note or an option that is off, but an empty payee or amount is news.
        told = (leaf for leaf in leaves if leaf.value or not _ESSENTIALS.isdisjoint(leaf.key_words))
        self.leaves = list({(leaf.path, leaf.text): leaf for leaf in told if leaf.value is not None}.values())
        self._records = records
        self._own = frozenset(leaf.text for leaf in self.leaves)
        self._bare = frozenset(text.lstrip("#").lower() for text in self._own)
        self._amounts = frozenset(leaf.number for leaf in leaves if leaf.number is not None)
        self._links: dict[Leaf, Link] = {}
        self._seen: dict[tuple[Passage, Leaf], bool] = {}

    @lazy
    def action_stems(self) -> frozenset[str]:
        return frozenset(map(stem, (*self.verbs, *self._tool_words)))

    @lazy
    def vocabulary(self) -> frozenset[str]:
        """The stems of all that can be said of the call: its names, its values and their records."""
        texts = [text for leaf in self.leaves for text in (*leaf.path, leaf.text)]
        for leaf in self.leaves:
            texts += [str(feature) for holder in self._link(leaf).holders for feature in holder.record.features]
        return self.action_stems | Passage(" ".join(texts)).stems

    @lazy
    def passed_over(self) -> frozenset[str]:
        """The stems of what can be said of the records that the call passes over."""
        holders = [holder for leaf in self.leaves for holder in self._link(leaf).holders]
        peers = {peer for holder in holders for peer in holder.peers}
        return Passage(" ".join(str(feature) for peer in peers for feature in peer.features)).stems

    def names_action(self, passage: Passage) -> bool:
        return not passage.stems.isdisjoint(map(stem, self.verbs))

    def named(self, passage: Passage) -> list[Leaf]:
        """The values in ``passage`` that are telling enough to say what it is about."""
        return [leaf for leaf in self.leaves if leaf.text.lower() not in _UNTELLING and self.shows(passage, leaf)]

    def names_any(self, passage: Passage) -> bool:
        return any(self.shows(passage, leaf) for leaf in self.leaves if leaf.text.lower() not in _UNTELLING)

    def names_other(self, passage: Passage) -> bool:
        return any(self._link(leaf).shows_other(passage) for leaf in self.leaves)

    def picks(self, question: Passage, answer: Passage) -> bool:
        """Whether ``answer`` takes the call's side of an "A or B?"."""
        return any(
            self.shows(question, leaf)
            and (is_reason(leaf) or (self.covers(answer) and self._link(leaf).has_alternative(question)))
            for leaf in self.named(answer)
        )

    def covers(self, clause: Passage) -> bool:
        """Whether ``clause`` speaks of the call and of nothing else."""
        return self.names_any(clause) and clause.telling <= self.vocabulary

    def rules_out(self, clause: Passage) -> bool:
        """Whether "not ..." or "keep ..." is said of the call. Keeping one item of an order is not keeping it all."""
        named = self.named(clause)
        if (self.giving_up or self._successors) and _COMPLAINT.match(clause.lower):
            # A complaint about what the call gives up is the reason for the call.
            return any(written_out(clause, leaf) or not _GAINS.isdisjoint(leaf.key_words) for leaf in named)
        parts = {leaf.text for leaf in self.leaves if named and self._link(leaf).shows_other(clause)}
        return any(
            written_out(clause, leaf)
            or not clause.words.isdisjoint(leaf.key_words)
            or not any(
                str(value) in parts or self._replaces(path[-1], str(value), clause)
                for record in self._records_of(leaf)
                for path, value in record.scalars
            )
            for leaf in named
        )

    def _replaces(self, key: str, old: str, clause: Passage) -> bool:
        """Whether ``clause`` has the old value of a field that the call changes, as in "not to Denver"."""
        fields = [leaf for leaf in self.leaves if leaf.key == key and leaf.shape is None]
        return (
            self.changing
            and len(fields) == 1
            and fields[0].text != old
            and bool(clause.find(Leaf((key,), old), any_case=True))
        )

    def touched_by(self, clause: Passage) -> bool:
        """Whether ``clause`` names a value, or opens with a figure, a slot's name or an "it"."""
        opening = clause.phrase.split()[:2]
        slots = {stem(word) for leaf in self.leaves for word in leaf.key_words} | {"it", "that", "them"}
        return self.names_any(clause) or any(word.isdecimal() or stem(word) in slots for word in opening)

    def exceeds(self, limit: Passage) -> bool:
        """Whether "only ..." names some of a list's items, and the call has more."""
        named = self.named(limit)
        paths = {leaf.path for leaf in named}
        return any(leaf.path in paths and leaf not in named for leaf in self.leaves)

    def restated(self, passage: Passage) -> bool:
        """Whether ``passage`` could be a new version of this call, and so replace an earlier one."""
        amounts = [leaf for leaf in self.leaves if leaf.number is not None]
        subject = next((leaf for leaf in self.leaves if leaf.number is None), None)
        if subject is None or any(self.shows(passage, leaf) for leaf in (subject, *amounts)):
            return True
        return bool(amounts) and not self.shows_rival(passage, subject)

    def shows(self, passage: Passage, leaf: Leaf) -> bool:
        shown = self._seen.get((passage, leaf))
        if shown is None:
            shown = written_out(passage, leaf) or (not passage.bland and self._linked(passage, leaf))
            self._seen[passage, leaf] = shown
        return shown

    def shows_rival(self, passage: Passage, leaf: Leaf, *, amounts: bool = False) -> bool:
        """Whether ``passage`` has something else for this slot. With ``amounts``, any figure rivals any other."""
        if passage.bland:
            return False
        if leaf.shape is None and _PARTIES.intersection(leaf.key_words):
            own = [span for other in self.leaves for span in passage.find(other, any_case=True)]
            return rival_of(passage, leaf, (), own) is not None
        if self._rivals(passage, leaf, amounts=amounts):
            return True
        return self._link(leaf).shows_other(passage, self._successors.get(leaf.key, ()))

    @lazy
    def _successors(self) -> dict[str, list[Record]]:
        """For a slot such as ``seat``, the records of what ``new_seat`` puts in its place."""
        found: dict[str, list[Record]] = {}
        for leaf in self.leaves:
            if leaf.key.startswith("new_"):
                found.setdefault(leaf.key.removeprefix("new_"), []).extend(self._records_of(leaf))
        return found

    def _records_of(self, leaf: Leaf) -> list[Record]:
        return [holder.record for holder in self._link(leaf).holders]

    def ages(
        self, newest_first: Sequence[Passage], reply: Passage, disputed: Callable[[int], bool]
    ) -> list[int] | Leaf:
        """How far back each value was last shown, or else a value that never was, or that a rival has replaced since.

        The first passage is the part of ``reply`` that answers the second, the proposal. A word has no shape by
        which to know its rivals, so it does not count if it was last shown in a passage that the user ``disputed``.
        """
        ages: dict[Leaf, int] = {}
        unseen = []
        # Amounts are the quickest to rule out.
        for leaf in sorted(self.leaves, key=lambda leaf: leaf.number is None):
            age = self._age(leaf, newest_first)
            if age is None and self.shows(reply, leaf):
                age = 0
            if age is None and leaf.number is not None and not self.changing and not _is_identifier(leaf):
                return leaf
            if age is None or (leaf.shape is None and disputed(age)):
                unseen.append(leaf)
            elif self._crossed(leaf, newest_first[age]):
                return leaf
            else:
                ages[leaf] = age
        for leaf in unseen:
            if not self._carried_over(leaf, list(ages), newest_first[:2]):
                return leaf
        return [age for leaf, age in ages.items() if leaf.text.lower() not in _UNTELLING]

    def _age(self, leaf: Leaf, newest_first: Sequence[Passage]) -> int | None:
        reply, proposal = newest_first[:2]
        if written_out(proposal, leaf) and not self.shows_rival(reply, leaf):
            return 1
        age = next((age for age, passage in enumerate(newest_first) if self.shows(passage, leaf)), None)
        for newer, passage in enumerate(newest_first[: age or 0]):
            # The user speaks first and then every other time, and any figure of theirs may be a correction.
            if self.shows_rival(passage, leaf, amounts=newer % 2 == 0):
                return None
        return age

    def _link(self, leaf: Leaf) -> Link:
        link = self._links.get(leaf)
        if link is None:
            held = self._records.holding(leaf.text) if _is_identifier(leaf) else []
            holders = [Holder(*place, self._records) for place in held]
            link = self._links[leaf] = Link(self._own, self._amounts, holders)
        return link

    def _linked(self, passage: Passage, leaf: Leaf) -> bool:
        """An id that no record has, written where ours is not, is what the user saw, whatever the description."""
        link = self._link(leaf)
        if not link.holders:
            # "The credit card ending in 7334" spells out credit_card_7334, unless a record says what that id means.
            made = _KIND_AND_DIGITS.fullmatch(leaf.text)
            return made is not None and f" {made[1].replace('_', ' ')} ending in {made[2]} " in passage.phrase
        if not link.shown(passage, ()):
            return False
        written = [t.text.lstrip("#") for t in self._rivals(passage, leaf) if t.shape != NUMBER or len(t.text) > 5]
        return not written or (all(map(self._records.mention, written)) and link.shown(passage, written))

    def _other_kind(self, leaf: Leaf, token: Token) -> bool:
        """Whether the records know ``token`` under other keys only, as a product's id is no item's id."""
        ours = {holder.key for holder in self._link(leaf).holders} - {""}
        theirs = {key for key, _, _ in self._records.holding(token.text)} - {""} if ours else set()
        return bool(theirs) and theirs.isdisjoint(ours)

    def _rivals(self, passage: Passage, leaf: Leaf, *, amounts: bool = False) -> list[Token]:
        if leaf.shape is None or not passage.may_have_tokens(leaf.shape) or leaf.shape not in passage.shapes:
            return []
        found = [
            t for t in passage.shapes[leaf.shape] if t.text.lstrip("#").lower() not in self._bare and alike(leaf, t)
        ]
        if leaf.number is not None:
            found = [token for token in found if token.number not in self._amounts and is_quantity(passage, token)]
            return [t for t in found if amounts or t.number is None or is_count(t.number) == is_count(leaf.number)]
        if leaf.shape == DATE:
            return [token for token in found if not any(same_day(other, token) for other in self.leaves)]
        if leaf.shape in (CODE, NUMBER):
            pattern = _pattern(leaf.text)
            return [token for token in found if _pattern(token.text) == pattern and not self._other_kind(leaf, token)]
        return found

    def _crossed(self, leaf: Leaf, passage: Passage) -> bool:
        """Whether the passage puts another figure beside the call's subject: "10 to A and 20 to B" is not 20 to A."""
        if leaf.number is None or not self._rivals(passage, leaf, amounts=True):
            return False
        clauses = passage.clauses_with_digits
        for subject in self.leaves:
            if subject.number is None and self.shows(passage, subject):
                last = (subject.words or [""])[-1]
                beside = [clause for clause in clauses if last in clause.lower and written_out(clause, subject)]
                rivalled = any(self._rivals(clause, leaf, amounts=len(self._amounts) == 1) for clause in beside)
                if rivalled and not any(written_out(clause, leaf) for clause in beside):
                    return True
        return False

    def _means_all(self, leaf: Leaf, latest: Sequence[Passage]) -> bool:
        """Whether the action is to be on "all items", with no exception and none of them picked out."""
        verbs = {stem(verb) for passage in latest for verb in _WHOLE.findall(passage.phrase)}
        if verbs.isdisjoint(map(stem, self.verbs)) or any(_PARTIAL.search(passage.lower) for passage in latest):
            return False
        return not any(other.path == leaf.path for passage in latest for other in self.named(passage))

    def _carried_over(self, leaf: Leaf, shown: list[Leaf], latest: Sequence[Passage]) -> bool:
        """Whether the value is simply what a record that the user was shown already has.

        That is so of an order's only payment method, of "all items" in it, of the fields that an update leaves as they
        are, and of the birth date that goes with a name.
        """
        subjects = [record for subject in shown for record in self._records_of(subject)]
        unchanged = self.changing and any(
            path == leaf.path and str(value) == leaf.text for record in subjects for path, value in record.scalars
        )
        if unchanged and any(other.path == leaf.path for other in shown):
            return True
        for passage in latest:
            if AS_BEFORE.search(passage.lower) and not self._rivals(passage, leaf):
                break
            if self.shows_rival(passage, leaf):
                return False
        if unchanged:
            return True
        if self._link(leaf).among_all() and self._means_all(leaf, latest):
            return any(str(value) == leaf.text for record in subjects for _, value in record.scalars)
        if (self.changing or _is_identifier(leaf)) and any(
            record.values(leaf.key) == {leaf.text} for record in subjects
        ):
            return True
        return leaf.number is None and any(
            sum(record.values(other.key) == {other.text} for other in shown if other.number is None) >= 2
            for key, record, _ in self._records.holding(leaf.text)
            if key == leaf.key
        )


def _is_identifier(leaf: Leaf) -> bool:
    if leaf.number is not None:
        return type(leaf.value) is int and leaf.key_words[-1:] in (["id"], ["ids"])
    return leaf.shape not in (None, DATE, "time") or (leaf.text.isalpha() and leaf.text.isupper())

"""What each word of a user's message is to one call: the classes that grammar.toml writes in braces."""

from collections.abc import Collection, Iterator

from turnkeel.actors.consent.grammar import CAUTIONS, RETRACTION, RULES, WORDS
from turnkeel.actors.consent.question import Proposal
from turnkeel.actors.consent.records import Wording
from turnkeel.actors.consent.target import Target
from turnkeel.actors.text.actions import VERBS
from turnkeel.actors.text.lazy import lazy
from turnkeel.actors.text.rules import Found
from turnkeel.actors.text.words import COMMON, is_past, stem, words_of


class Reading:
    """For a request, in which ``values`` are the marks that stand for the call's values.

    A ``value`` is such a mark, a ``thing`` a noun of the tool's, a ``day`` word an everyday one, and a ``free`` word
    any that does not call for care.
    """

    def __init__(self, target: Target, values: Collection[str] = ()) -> None:
        self.target, self._values = target, values
        self._has_figure = bool(values) or any(leaf.number is not None for leaf in target.leaves)
        self._known: dict[str, set[str]] = {}

    def classes(self, word: str) -> set[str]:
        if word not in self._known:
            self._known[word] = set(self._classes(word))
        return self._known[word]

    def match(self, rule: str, words: str) -> bool:
        return RULES.match(rule, words, self.classes)

    def find(self, rule: str, words: str) -> Found | None:
        return RULES.find(rule, words, self.classes)

    def is_reason(self, words: str) -> bool:
        """Whether the clause is a known reason for wanting such a call."""
        target = self.target
        mending = target.ending or target.changing or "restart" in target.action.kinds
        rules = ("reason", *["reason_to_end"] * mending, *["reason_to_get"] * (not target.ending))
        return any(self.match(rule, words) for rule in rules)

    def _classes(self, word: str) -> Iterator[str]:
        target = self.target
        if word in self._values:
            yield from ("value", "day", "free")
        elif word not in CAUTIONS or word in target.own_words:
            # A figure could be a correction, if the call has one.
            if word.replace("-", "").isalpha() or (word.isalnum() and not self._has_figure):
                yield "free"
            if stem(word) in target.nouns:
                yield from ("thing", "day")
            elif word in WORDS["everyday"] or word in WORDS["prepositions"] or target.is_plain(word):
                yield "day"


class ReplyReading(Reading):
    """For a reply, which may also use the words of the records and of the proposal.

    An ``own`` word is the call's or its records', an ``echo`` is only the proposal's, and a ``term`` is either of those
    or ``plain``. A ``passed`` word is of a record that the call leaves out, and an ``id`` names another. An ``action``
    is the call's verb in any form, a ``deed`` any verb that changes something, and a ``halt`` one that could stop it.
    A word is ``apart`` if it is of what another call would act on, and ``lowest`` if it rightly calls the call's
    choice the cheapest.
    """

    def __init__(self, proposal: Proposal, reply: Wording) -> None:
        super().__init__(proposal.showing.target)
        self._proposal, self._showing, self._reply = proposal, proposal.showing, reply

    @lazy
    def _takes_this_too(self) -> bool:
        """Whether the reply names what this call acts on, so that it may name the proposal's other calls beside it."""
        named = any(self._showing.shows(self._reply, leaf) for leaf in self._showing.subjects)
        return named and self.target.is_an_order and not RULES.find("singling_out", self._reply.phrase)

    @property
    def _is_cheapest(self) -> bool:
        return any(self._showing.picks(Wording("cheapest"), self._proposal.shown, leaf) for leaf in self._showing.new)

    def _classes(self, word: str) -> Iterator[str]:
        target, root = self.target, stem(word)
        if target.is_action(word) and is_past(word):
            # "I sent it" is no chatter.
            yield from ("action", "free", *["term"] * target.is_plain(word))
            return
        yield from super()._classes(word)
        if word in WORDS["linking"]:
            yield "linking"
        if word in WORDS["lowest"] and self._is_cheapest:
            yield "lowest"
        if word in VERBS:
            yield from ("deed", *["halt"] * (CAUTIONS.get(word) == RETRACTION))
        if target.is_action(word):
            yield from ("action", "term", "day")
        elif target.is_plain(word) and (word in COMMON or root not in self._proposal.other_side):
            yield from ("term", "own" if root in self._showing.written and word not in COMMON else "plain")
        elif not (word in CAUTIONS or word in COMMON or word in WORDS["go_words"]) and words_of(word):
            yield from self._described(word, words_of(word))

    def _described(self, word: str, parts: list[str]) -> Iterator[str]:
        showing, proposal = self._showing, self._proposal
        if all(map(showing.knows, parts)):
            yield from ("own", "term", "day", "free")
            return
        passed = any(map(showing.passes_over, parts))
        if passed:
            yield "passed"
        is_id, apart = showing.is_another_id(word), passed and any(map(showing.is_apart, parts))
        if apart:
            yield "apart"
        if is_id:
            yield from ("id", "free")
        if apart or (is_id and any(showing.shows_other_id(Wording(word), leaf) for leaf in showing.subjects)):
            if all(map(proposal.has_word, parts)) and self._takes_this_too:
                yield from ("term", "echo")
        elif not is_id and not passed and all(showing.knows(part) or proposal.has_word(part) for part in parts):
            yield from ("term", "day", "echo")

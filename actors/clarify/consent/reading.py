"""What each word of a user's message is to one call: the classes that grammar.toml writes in braces."""

from collections.abc import Collection, Iterator

from turnkeel.actors.clarify.consent.grammar import CAUTIONS, RULES, WORDS, read
from turnkeel.actors.clarify.consent.question import Proposal
from turnkeel.actors.clarify.consent.target import Target
from turnkeel.actors.text.actions import VERBS
from turnkeel.actors.text.lazy import lazy
from turnkeel.actors.text.phrases import plain
from turnkeel.actors.text.rules import RuleMatch
from turnkeel.actors.text.tokens import words_of
from turnkeel.actors.text.values import Passage
from turnkeel.actors.text.words import COMMON, CURRENCIES, is_past, stem


class WordClasses:
    """For a request, in which ``values`` are the marks that stand for the call's values.

    A ``value`` is such a mark, a ``thing`` a noun of the tool's, a ``day`` word an everyday one, and a ``free`` word
    any that does not call for care.
    """

    _wanting = "reason_to_get"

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

    def find(self, rule: str, words: str) -> RuleMatch | None:
        return RULES.find(rule, words, self.classes)

    def is_reason(self, words: str) -> bool:
        """Whether the clause is a known reason for wanting such a call."""
        target = self.target
        mending = target.ending or target.changing or "restart" in target.action.kinds
        rules = ("reason", *["reason_to_end"] * mending, *[self._wanting] * (not target.ending))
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


class ReplyReading(WordClasses):
    """For a reply, which may also use the words of the records and of the proposal.

    An ``own`` word is the call's or its records', and a ``term`` is that or ``plain``. A ``passed`` word is of a record
    that the call leaves out, and an ``id`` names another. An ``action`` is the call's verb in any form, and a ``deed``
    any verb that changes something. No word is harmless just because the agent used it, so such an ``echo`` stands only
    where a rule names it, as does the ``head`` of a noun in the question. Nothing is ``free`` but everyday words.
    """

    _wanting = "due"
    """Beside a yes, "it is for my sister" or "the rent is due" may point to another call."""

    def __init__(self, proposal: Proposal, reply: Passage) -> None:
        super().__init__(proposal.showing.target)
        self._proposal, self._showing, self._reply = proposal, proposal.showing, reply

    @lazy
    def idioms(self) -> dict[str, str]:
        """The call's values that the reply spells out, each under the words that the grammar puts in its place."""
        texts = (leaf.text.lower() for leaf in self._showing.leaves if " " in leaf.text)
        found = {text: read(text) for text in texts if text in self._reply.lower}
        return {
            each[0].words: f"{text} " for text, each in found.items() if len(each) == 1 and each[0].words != plain(text)
        }

    @lazy
    def _takes_this_too(self) -> bool:
        """Whether the reply names what this call acts on, so that it may name the proposal's other calls beside it."""
        named = any(self._showing.shows(self._reply, leaf) for leaf in self._showing.subjects)
        return named and self.target.is_an_order and not RULES.find("singling_out", self._reply.phrase)

    def _classes(self, word: str) -> Iterator[str]:
        target, root = self.target, stem(word)
        if target.is_action(word) and is_past(word):
            # "I sent it" is no chatter.
            yield from ("action", "free", *["term"] * target.is_plain(word))
            return
        if target.is_action(word):
            yield from ("action", "term", "day", "free")
        elif f"{word} " in self.idioms:
            yield from ("own", "term")
        elif target.is_plain(word) and (word in COMMON or root not in self._proposal.other_side):
            yield from (
                "term",
                "day",
                "free",
                "own" if root in self._showing.written and word not in COMMON else "plain",
            )
        elif not (word in CAUTIONS or word in COMMON or word in WORDS["go_words"]) and words_of(word):
            yield from self._described(word, words_of(word))
        if word in WORDS["everyday"]:
            yield from ("day", "free")
        if root in target.names and word not in CAUTIONS:
            yield "thing"
        if word in WORDS["linking"]:
            yield "linking"
        if word in VERBS:
            yield "deed"

    def _described(self, word: str, parts: list[str]) -> Iterator[str]:
        showing, proposal = self._showing, self._proposal
        # The subject's record says much that is no name for it, such as its state.
        named = all(showing.knows(part, subject=part in proposal.asked.words) for part in parts)
        if named and not showing.is_fragment(word):
            yield from ("own", "term", "day", "free")
            return
        passed = any(map(showing.passes_over, parts))
        if passed:
            yield "passed"
        is_id = showing.is_another_id(word)
        is_subject = is_id and any(showing.shows_other_id(Passage(word), leaf) for leaf in showing.subjects)
        if is_subject or showing.is_another_subject(word):
            yield "id"
        if not all(map(proposal.has_word, parts)):
            return
        if is_subject or (passed and any(map(showing.is_apart, parts))):
            yield from ("term", "echo") * self._takes_this_too
        elif not is_id and not passed:
            # A price that was shown cannot be another choice for a call that has no number.
            is_price = self.target.is_an_order and word[0] in CURRENCIES and not self._has_figure
            yield from (
                "echo",
                *["term"] * (is_price and word in proposal.shown.text),
                *["head"] * proposal.ends_noun(word),
            )

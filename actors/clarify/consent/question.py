"""What the agent last put to the user, and so what a yes would answer."""

import re
from collections.abc import Collection
from enum import Enum, auto
from itertools import pairwise
from typing import NamedTuple

from turnkeel.actors.clarify.consent.grammar import CAUTIONS, RULES, WORDS, Unclear, read
from turnkeel.actors.clarify.consent.shown.values import ShownValues
from turnkeel.actors.clarify.consent.target import Target
from turnkeel.actors.text.actions import with_synonyms
from turnkeel.actors.text.lazy import lazy
from turnkeel.actors.text.literals import DATE
from turnkeel.actors.text.phrases import plain
from turnkeel.actors.text.tokens import sentences, words_of
from turnkeel.actors.text.values import Passage
from turnkeel.actors.text.words import COMMON, NEGATIONS, UNITS, is_past, stem

_NOTICE = "[turnkeel] "
"""Opens a proxy's notice of a held call, which goes on with the tool's name."""
_MAY_ASK = re.compile(r"\?|confirm|approv|please|let me know|reply|type|tell me|need", re.IGNORECASE)
_MAY_OFFER = re.compile(r"\b(?:i|we|you|let|to)\b", re.IGNORECASE)
_OF_ITSELF = re.compile(r"\b(?:I|[Ww]e|[Ll]et)\b")
_MAY_EXCLUDE = re.compile(
    r"n['’]t|not\b|never|unable|ineligible|except|other than|apart|instead of|rather|keep|leav|skip"
)
_ASIDES = re.compile(r"(`[^`]+`)|\([^()]*\)|\byes(?:/| or )no\b|[\"*]|(?<!\w)'|'(?!\w)", re.IGNORECASE)
"""Brackets and quotation marks, apart from those of a piece of code."""
_ASKING = WORDS["asking"] | WORDS["determiners"] | WORDS["padding"]
_CHOICES = re.compile(r'"[^"]+" or "[^"]+"')
_TWO_ASKS = re.compile(
    r", and |,? or (?=let me know|if you)|,? and (?=please|let|which|what|provide|specify|tell|if)|; "
)
_CLAUSE_END = re.compile(r"([.!?;]\s|\n|, | but | so | and )")
_OPTIONS = [
    re.compile(rf"^{start}(\d){end}.*(?:\n(?!{start}\d{end})[ \t-].*)*", re.MULTILINE)
    for start, end in ((r"[^\w\n]*(?:\d\. \W*)?Option ", r"\b"), (r"[^\w\n]*", r"[.)] "))
]


class Asks(Enum):
    THIS = auto()
    """Whether to do this action."""
    GO = auto()
    """Whether to go on, with no word of what."""
    CHECK = auto()
    """Whether what was shown is right."""
    MORE = auto()
    """Whether there is anything to add."""
    EITHER = auto()
    OTHER = auto()
    """Any other question that a yes could answer."""
    VALUE = auto()
    NOTHING = auto()


class AgentQuestion(NamedTuple):
    asks: Asks
    text: str = ""
    wants_value: bool = False
    """It, or a question beside it, asks for a value."""


class Proposal:
    """An agent's message, as it bears on one call."""

    def __init__(self, wording: Passage, showing: ShownValues) -> None:
        self.wording, self.showing, self._target = wording, showing, showing.target
        self._sentences = [sentence[-600:] for sentence in sentences(wording.text)]

    @lazy
    def question(self) -> AgentQuestion:
        """The last question that a yes could answer, or else a request for a value."""
        value, generic = None, None
        for sentence in filter(_MAY_ASK.search, reversed(self._sentences)):
            is_question = sentence.rstrip("*) ").endswith("?") or "? (" in sentence
            for part in reversed(_TWO_ASKS.split(_ASIDES.sub(r"\1", sentence))):
                asks = self._asks(plain(part), is_question)
                if asks is Asks.VALUE:
                    value = value or sentence
                elif asks is Asks.GO and generic is None and not is_question:
                    # "Please confirm" asks again whatever question stands before it.
                    generic = part
                elif asks is not Asks.NOTHING and (generic is None or is_question):
                    return AgentQuestion(asks, part, value is not None or asks is Asks.EITHER)
        if generic:
            return AgentQuestion(Asks.GO, generic, value is not None)
        return AgentQuestion(Asks.VALUE, value, True) if value else AgentQuestion(Asks.NOTHING)

    @lazy
    def asked(self) -> Passage:
        return Passage(self.question.text)

    def _asks(self, words: str, is_question: bool) -> Asks:
        if RULES.find("closing", words):
            return Asks.OTHER if is_question else Asks.NOTHING
        if is_question and (" or " in words or words.startswith("or ")):
            return Asks.EITHER
        if RULES.find("wh_question", words) or (RULES.find("providing", words) and not RULES.find("confirming", words)):
            return Asks.OTHER if self._offers(words) is False and self.names_other_action(words) else Asks.VALUE
        if is_question and RULES.find("anything_else", words):
            return Asks.MORE
        if is_question or RULES.find("confirming", words):
            offered = self._offers(words, opening=is_question)
            if offered is not None and not (RULES.find("checking", words) and not offered):
                return Asks.THIS if offered else Asks.OTHER
            if NEGATIONS.isdisjoint("".join(RULES.split("no_more", words)).split()):
                if RULES.find("proceeding", words):
                    return Asks.GO
                if RULES.find("checking", words):
                    return Asks.CHECK
        if RULES.find("wants_value", words):
            return Asks.VALUE
        return Asks.OTHER if is_question or " confirm " in f" {words}" else Asks.NOTHING

    def _is_other_action(self, word: str) -> bool:
        return word in WORDS["other_actions"] and not self._target.is_action(word)

    def names_other_action(self, words: str) -> bool:
        return any(map(self._is_other_action, words.split()))

    @lazy
    def asks_how(self) -> bool:
        """Whether it asks for a value for doing this action, as "Which file shall I delete?" does."""
        asked = self.asked
        acts = any(self._target.is_action(word) and not is_past(word) for word in asked.words)
        anew = self._target.changing and RULES.find("asks_for_new", asked.phrase) is not None
        # What the agent says that it will do must be as plain: "I can only quote a price for now."
        own = (sentence for sentence in self._sentences if _OF_ITSELF.search(sentence))
        return (acts or anew) and self.asks_plainly and all(map(self._is_plain, own))

    @lazy
    def asks_plainly(self) -> bool:
        """Whether its question has no word that could make it one about another action, or about a look-up."""
        return self._is_plain(self.question.text) and not self.names_other_action(self.shown.phrase)

    @property
    def only_asks(self) -> bool:
        """Whether the whole message is such a question, so that it can only be about what the user asked for."""
        words = plain(self.wording.text).split()
        # "What is your email?" asks who they are.
        theirs = {stem(last) for first, last in pairwise(words) if first == "your"}
        return self._is_plain(self.wording.text, choosing=self._target.getting) and theirs <= with_synonyms(
            self._target.action.things
        )

    @property
    def offers_several(self) -> bool:
        """Whether "both" or "all" can be said of what it offers, and not only of what it mentions."""
        showing = self.showing
        if showing.takes_several or "both" in self.other_side:
            return showing.takes_several
        offer = self.asked if self.question.asks is Asks.THIS and "\n" not in self.shown.text else self.shown
        is_a_list = "\n" in offer.text or any(showing.shows_other_id(offer, leaf) for leaf in showing.subjects)
        return is_a_list or RULES.find("several", offer.phrase) is not None or " and " in self.question.text

    def _is_plain(self, text: str, *, choosing: bool = True) -> bool:
        target, showing = self._target, self.showing

        def is_known(word: str) -> bool:
            if target.is_action(word):
                return not is_past(word)
            if word in _ASKING or not word.isalpha() or showing.knows(word):
                return True
            return choosing and (word in WORDS["choosing"] or target.is_plain(word) or showing.passes_over(word))

        clauses = read(_ASIDES.sub(r"\1", _CHOICES.sub("", text)))
        return all(is_known(word) for clause in clauses for word in clause.words.split())

    def ends_noun(self, word: str) -> bool:
        """Whether the question has it straight after the tool's own noun, as in "the voucher scheme"."""
        things = self._target.action.things
        return any(first in things and last == word for first, last in pairwise(plain(self.question.text).split()))

    @property
    def checks_another_thing(self) -> bool:
        """Whether an "is that right?" follows a sentence that has nothing of the call."""
        near = Passage(" ".join(self._sentences[-2:] if len(self.question.text) < 30 else self._sentences[-1:]))
        is_prose = "\n" not in self.wording.text and not RULES.find("summing_up", near.phrase)
        return is_prose and not RULES.find("all_of_it", near.phrase) and not self.showing.names_any(near)

    @lazy
    def _affirmed(self) -> frozenset[str]:
        """The stems of its clauses that deny nothing. "You cannot cancel it later" offers no cancellation."""
        parts = map(Passage, _CLAUSE_END.split(self.shown.text))
        return frozenset(root for part in parts if NEGATIONS.isdisjoint(part.words) for root in part.stems)

    def lists_another_action(self, words: str) -> bool:
        """Whether the ``words`` only repeat an action that the message puts forward beside this one."""
        actions = [word for word in words.split() if self._is_other_action(word)]
        listed = bool(actions) and self._affirmed.issuperset(map(stem, actions))
        return listed and self.question.asks in (Asks.THIS, Asks.GO, Asks.CHECK) and self.repeats(words)

    def has_word(self, word: str) -> bool:
        """Whether a reply that repeats the word is still speaking of this call."""
        return stem(word) in self.shown.stems and stem(word) not in self.other_side and not self._is_other_action(word)

    def repeats(self, words: str) -> bool:
        """Whether the ``words`` say nothing that the message did not."""
        idle = COMMON.difference(CAUTIONS) | WORDS["of_any_reply"] | WORDS["go_words"] | WORDS["terms"]
        return all(word in idle or stem(word) in self.wording.stems for word in words_of(words))

    def _offers(self, words: str, *, opening: bool = False) -> bool | None:
        """Whether the sentence offers this action or another. None if it offers nothing but to go on."""
        hinted = RULES.split("may_offer", words)[0 if opening else 1 :]
        deeds = [deed for deed in hinted if not deed.startswith("do ") and self._verb(deed)]
        deeds += [RULES.strip("offer_padding", deed) for deed in RULES.split("offer", words)[1:]]
        verdicts = [(self._deed(deed), deed) for deed in deeds]
        if any(offered is False and RULES.find("comes_first", deed) for offered, deed in verdicts):
            return False
        return max((offered for offered, _ in verdicts if offered is not None), default=None)

    def _deed(self, words: str) -> bool | None:
        """What the words after "shall I" propose."""
        target = self._target
        if RULES.after("idle", words) is not None:
            return None
        for step in RULES.split("and_then", words):
            if (rest := self._verb(RULES.strip("offer_padding", step))) is not None:
                return self._is_object(step.partition(" ")[0], rest) and not self._is_put_off(step)
        rest = RULES.strip("going_on", words).removeprefix("one of ")
        first, thing = rest.partition(" ")[0], noun_phrase(rest)
        is_a_verb = thing[:1] == [first] and rest == words and not first.isdecimal()
        if is_a_verb and not target.is_plain(first) and not self.showing.knows(first):
            return False
        if any(self._is_other_action(word) and not target.is_plain(word) for word in thing):
            return False
        if any(target.is_action(word) or (target.getting and self.showing.knows(word)) for word in thing[-2:]):
            return not self._is_put_off(words)
        head = thing[-1] if thing else "it"
        vague = head in WORDS["wholes"] or head in WORDS["business"] or target.is_plain(head)
        return None if vague or self.showing.knows(head) else False

    def _is_put_off(self, words: str) -> bool:
        """Whether it is offered for a later time, which the call does not hold."""
        dated = any(leaf.shape == DATE or "date" in leaf.key_words for leaf in self.showing.leaves)
        return not dated and RULES.find("put_off", words) is not None

    def _verb(self, words: str) -> str | None:
        return self._target.after_verb(words, any_form=not is_past(words.partition(" ")[0]))

    def _is_object(self, verb: str, words: str) -> bool:
        """ "Delete the comments in a.txt" is not to delete the file, nor "send you a receipt" to send the money."""
        last = "".join(words_of(" ".join(noun_phrase(words)))[-1:])
        if not last.isalpha() or last in UNITS or last in WORDS["wholes"] or self.showing.knows(last):
            return True
        return self._target.changing or self._target.getting or verb == "pay" or self._is_the_draft(words, last)

    def _is_the_draft(self, words: str, noun: str) -> bool:
        """Under the whole text of what the call sends, "this draft" is that text."""
        texts = [leaf for leaf in self.showing.leaves if not WORDS["texts"].isdisjoint(leaf.key_words)]
        is_named = noun in WORDS["drafts"] and words.split()[:2] in ([each, noun] for each in ("this", "that", "the"))
        return is_named and bool(texts) and all(self.showing.shows(self.shown, leaf) for leaf in texts)

    @lazy
    def puts_forward(self) -> bool | None:
        """Whether the last thing that it offers is this action. With no offer, whether it speaks of doing it."""
        if _NOTICE in self.wording.text:
            return f"{_NOTICE}{self._target.tool} " in self.wording.text
        kept = sentences(self.shown.text) if self.excluded.text else self._sentences
        for sentence in filter(_MAY_OFFER.search, reversed(kept)):
            words = plain(_ASIDES.sub(r"\1", sentence[-600:]))
            if not RULES.find("closing", words) and (offered := self._offers(words)) is not None:
                return offered
        first = self.shown.phrase.strip().partition(" ")[0]
        if first.endswith("ing") and self._target.is_action(first):
            return True
        acts = self._target.is_action_in(self.shown)
        return True if acts and RULES.find("summing_up", self.shown.phrase) else None

    @lazy
    def _split(self) -> tuple[Passage, Passage]:
        if _NOTICE in self.wording.text or not _MAY_EXCLUDE.search(self.wording.lower):
            return self.wording, Passage("")
        kept, excluded = [], []
        for part in _CLAUSE_END.split(self.wording.text):
            cut = _excluded_from(part, self._target) if _MAY_EXCLUDE.search(part.lower()) else len(part)
            kept.append(part[:cut])
            excluded += [part[cut:]] if part[cut:] else []
        return Passage("".join(kept)) if excluded else self.wording, Passage("\n".join(excluded))

    @property
    def shown(self) -> Passage:
        """The message without what it says will not be done."""
        return self._split[0]

    @property
    def excluded(self) -> Passage:
        return self._split[1]

    def chosen(self, picks: Collection[str]) -> Passage:
        """``shown`` without the numbered options that the user passes over."""
        if not picks:
            return self.shown
        for option in _OPTIONS:
            if option.search(self.shown.text):
                return Passage(option.sub(lambda found: found[0] if found[1] in picks else "", self.shown.text))
        raise Unclear("picks by number from what was not numbered")

    @lazy
    def other_side(self) -> frozenset[str]:
        """The stems of the side of an "A or B?" that is not this call."""
        sides = re.split(r"\b[Oo]r ", self.question.text) if self.question.asks is Asks.EITHER else []
        if len(sides) > 1 and sides[1].partition(" ")[0] in ("your", "the", "a", "to"):
            # In "shall the refund go to A or your B?", the refund belongs to both sides.
            sides[0] = sides[0].rpartition(" to ")[2]
        others = [Passage(side) for side in sides if not self.showing.names_any(Passage(side))]
        others = others[1:] if len(others) == len(sides) else others
        return frozenset(root for side in others for root in side.stems) - self.showing.written


def _excluded_from(part: str, target: Target) -> int:
    """Where a clause turns to what is refused or left alone."""
    words = plain(part)
    refusal = RULES.find("refusing", words)
    if refusal and any(word in target.action.verbs or target.is_action(word) for word in refusal.after[:4]):
        return 0
    exception = RULES.find("excepting" if target.changing else "leaving_alone", words)
    return max(0, part.lower().find(exception.words[0])) if exception else len(part)


def noun_phrase(words: str) -> list[str]:
    """The words up to the first preposition or mark, without those that only point."""
    found = []
    for word in words.split():
        if word in WORDS["prepositions"] or word in WORDS["phrase_ends"]:
            break
        if word not in WORDS["determiners"] and word not in WORDS["padding"] and word not in ("you", "`"):
            found.append(word)
    return found

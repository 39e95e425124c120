"""How a user's reply answers what the agent put to them. Every clause must be understood, or it agrees to nothing."""

from enum import IntEnum, auto
from itertools import takewhile

from turnkeel.actors.consent.grammar import RULES, WORDS, Unclear, check_length
from turnkeel.actors.consent.question import Asks, Proposal, noun_phrase
from turnkeel.actors.consent.reading import ReplyReading
from turnkeel.actors.consent.records import Wording
from turnkeel.actors.text.lazy import lazy
from turnkeel.actors.text.phrases import Clause, as_typed

_ORDINALS = {"first": "1", "second": "2", "third": "3", "fourth": "4", "fifth": "5"}


class Assent(IntEnum):
    """From the weakest to the strongest. The stronger it is, the more may stand beside it."""

    NONE = auto()
    NOD = auto()
    """An "ok"."""
    YES = auto()
    GO = auto()
    """A "go ahead" or "I confirm"."""
    ORDER = auto()
    """They ask for the action by its own verb."""


_OPENINGS = {"yes": Assent.YES, "nod": Assent.NOD, "interjection": Assent.NONE}
_OF_THE_CALL = ("order", "going", "choice", "complete", "description", "gloss")
_ORDERS = {"order": Assent.ORDER, "going": Assent.GO}


class Reply:
    """A reply, read against one call. Making one raises ``Unclear`` at a clause that no rule accounts for."""

    def __init__(self, said: Wording, clauses: list[Clause], proposal: Proposal) -> None:
        check_length(text := said.text)
        self._text, self._proposal, self._showing = text, proposal, proposal.showing
        self._target, self._reading = proposal.showing.target, ReplyReading(proposal, said)
        self.assent = Assent.NONE
        self.forms: set[str] = set()
        """The rules that its clauses on the call matched."""
        self.picks: set[str] = set()
        """The numbers of the options that it takes."""
        self._about: list[str] = []
        self._needs: list[tuple[Assent, Clause]] = []
        self._rethought: Clause | None = None
        self._turning: Clause | None = None
        self._other_step: Clause | None = None
        self._elsewhere, self._requested, self._enquired, self._yeses = False, False, False, 0
        if RULES.match("yes_abroad", "".join(clause.words for clause in clauses)) and not clauses[-1].asks:
            self.assent, clauses = Assent.YES, []
        self._clauses = clauses
        for clause in clauses:
            self._hear(clause)
        self.about = Wording(", ".join(as_typed(words, text) for words in self._about))
        """The part that speaks of the call."""
        self._weigh()

    @lazy
    def names_a_value(self) -> bool:
        points = bool(self.picks or RULES.find("as_it_was", self.about.phrase))
        return points or self._showing.names_any(self.about) or self._picks_new(self.about)

    @property
    def borrows_words(self) -> bool:
        """Whether it speaks of something that is the agent's word and not the call's, as in "delete the comments"."""
        return any(self._reading.find("echoing", words) for words in self._about)

    def _wording(self, words: str) -> Wording:
        return Wording(as_typed(words, self._text) if words else "")

    def _weigh(self) -> None:
        asks = self._proposal.question.asks
        if "complete" in self.forms and self.assent < Assent.GO:
            # "That's all" is a yes to "is that all?". Elsewhere it may as well end the matter.
            if asks is Asks.MORE and self.assent is Assent.YES:
                self.assent = Assent.GO
            elif RULES.find("all_of_it", self._proposal.wording.phrase):
                self.assent = Assent.YES
            elif self.assent is Assent.NOD:
                self.assent = Assent.NONE
        firmness = self.assent
        if "choice" in self.forms or (self.assent is Assent.YES and self._yeses > 1):
            firmness = max(firmness, Assent.GO)
        elif self._about and self._proposal.question.wants_value:
            firmness = max(firmness, Assent.YES)
        # After a no, only a new order counts, and one that says what is wanted now.
        renewed = self._rethought and self.assent >= Assent.GO and self._showing.names_any(self.about)
        rethought = None if renewed or (asks is Asks.MORE and "complete" in self.forms) else self._rethought
        unsupported = next((clause for least, clause in self._needs if firmness < least), None)
        # "Go ahead with the return" leaves out a cancellation that was put with it.
        stray = self._other_step and not any(self._reading.find("acting", words) for words in self._about)
        if unclear := rethought or self._turning or unsupported or (self._other_step if stray else None):
            raise Unclear.of(unclear)

    def _hear(self, clause: Clause) -> None:
        if RULES.match("rethink", clause.words) and not clause.asks and self.assent is Assent.NONE:
            self._rethought = clause
            return
        rest = clause if clause.asks else clause._replace(words=self._without_assent(clause.words))
        if not rest.words or self._reading.match("courtesy", rest.words):
            return
        if self._turning and not RULES.find("afterward", self._turning.words):
            self._turning = None
        if self._is_of_the_call(rest):
            return
        if least := self._as_remark(rest) or (self._is_another_matter(rest) and Assent.YES):
            self._needs.append((least, clause))
        elif self._is_other_step(clause):
            self._other_step = clause
            if RULES.after("going", RULES.strip("reply_lead", rest.words)) is not None:
                self.assent = max(self.assent, Assent.GO)
        else:
            raise Unclear.of(clause)

    def _joined(self, clause: Clause) -> list[Clause]:
        """The clauses that follow with an "and"."""
        at = next((at for at, each in enumerate(self._clauses) if each.words.endswith(clause.words)), 0)
        return list(takewhile(lambda each: each.link == "and" and not each.opens, self._clauses[at + 1 :]))

    def _is_other_step(self, clause: Clause) -> bool:
        """Whether it agrees to another action of the proposal, as "cancel A" does in "cancel A and return B"."""
        words = clause.words
        return (
            self._target.is_an_order
            and not clause.asks
            and (clause.link == "and" or bool(self._joined(clause)))
            and self._proposal.lists_another_action(RULES.strip("reply_lead", words))
            and not self._reading.find("acting", words)
            and not self._showing.names_any(self._wording(words))
        )

    def _without_assent(self, words: str) -> str:
        while words and (rule := next((rule for rule in _OPENINGS if RULES.after(rule, words) is not None), None)):
            self.assent = max(self.assent, _OPENINGS[rule])
            self._yeses += _OPENINGS[rule] > Assent.NONE
            words = RULES.after(rule, words) or ""
        return words

    def _is_of_the_call(self, clause: Clause) -> bool:
        """Whether the clause asks for the call or describes it, in no words but the call's and the proposal's."""
        if clause.asks and RULES.after("polite_question", RULES.strip("polite", clause.words)) is None:
            return False
        words = RULES.strip("reply_lead", clause.words).removesuffix("then ")
        if clause.link == "and" and (self._about or self._elsewhere):
            words = words.removesuffix("afterward ")
        if self._target.changing and (old := self._reading.find("in_place_of", words)):
            words = " ".join([*old.before, *old.words[-1:] * bool(old.after), *old.after, ""])
        known = self._showing.without_denials(words)
        rest = self._target.after_verb(known) if RULES.after("make_it", known) is None else None
        tried = [known] if rest is None else [f"VERB {rest}", known]
        form = next((rule for rule in _OF_THE_CALL if any(self._reading.match(rule, each) for each in tried)), None)
        if form == "description" and not self._reading.find("describing", words):
            form = "gloss"
        if form is None or not self._holds_up(form, words, clause):
            return False
        self.forms.add(form)
        # "No, just the lamp" says that there is no more.
        ends_list = self._proposal.question.asks is Asks.MORE and self._rethought and RULES.find("only", clause.words)
        if ends_list and not self._showing.is_of_the_old(words):
            self.forms.add("complete")
        if form == "gloss":
            self._needs.append((Assent.YES, clause))
        confirms_a_fact = form == "description" and words.startswith(("it is ", "that is "))
        if confirms_a_fact and self._proposal.question.asks in (Asks.THIS, Asks.GO):
            self._needs.append((Assent.GO, clause))
        self.assent = max(self.assent, _ORDERS.get(form, Assent.NONE))
        if pick := RULES.find("pick", words):
            self.picks.add(_ORDINALS.get(pick.words[0], pick.words[-1]))
        if pick is None and (form == "gloss" or self._reading.find("telling", words)):
            self._about.append(words)
        return True

    def _holds_up(self, form: str, words: str, clause: Clause) -> bool:
        """Whether a clause that has only known words is also said of this very call."""
        showing, wording = self._showing, self._wording(words)
        if form == "gloss" and not self._is_gloss(wording):
            return False
        if "both" in wording.words and "both" in self._proposal.other_side and not showing.takes_several:
            return False
        if self._target.ending and self._reading.find("cherishing", words) and not self._names_a_gain(wording):
            return False
        if self._reading.find("money_back" if self._target.changing else "another_object", words):
            return False
        if " to " in words and showing.is_of_the_old(words.rpartition(" to ")[2]):
            return False
        limits = RULES.find("only", clause.words) or self._rethought
        if limits and showing.exceeds(self._wording(words + "".join(each.words for each in self._joined(clause)))):
            return False
        amends = clause.link == "but" or self._reading.find("amending", words)
        if not amends or (form in ("order", "going") and not self._reading.find("naming", words)):
            return True
        # The call must be the one that the amendment asks for. "But in blue" describes the old item as well.
        replaces = not limits and bool(showing.new)
        taken_up = self._names_a_gain(wording) if replaces else showing.names_any(wording)
        return taken_up and not self._reading.find("echoing", words)

    def _is_gloss(self, wording: Wording) -> bool:
        """Loose wording counts only of an order's payment, its reason, or what it brings."""
        is_beside = self._names_a_gain(wording) or RULES.find("a_reason", wording.phrase) is not None
        return self._target.is_an_order and is_beside and not self._reading.find("own_doing", wording.phrase)

    def _names_a_gain(self, wording: Wording) -> bool:
        keys = (word for leaf in self._showing.named(wording) for word in leaf.key_words)
        given_up = self._target.action.things if self._target.ending else ()
        return not WORDS["gains"].difference(given_up).isdisjoint([*wording.words, *keys]) or self._picks_new(wording)

    def _picks_new(self, wording: Wording) -> bool:
        showing = self._showing
        return any(showing.picks(wording, self._proposal.shown, leaf) for leaf in showing.new)

    def _as_remark(self, clause: Clause) -> Assent | None:
        """The least assent beside which the clause may stand, if it is a remark."""
        reading, words = self._reading, clause.words
        may_have_provisos = self._target.is_an_order and clause.link != "but"
        if may_have_provisos and reading.match("proviso", RULES.strip("reply_lead", words)):
            self._about.append(words)
            return Assent.GO
        if clause.asks:
            # "I get a full refund, right?"
            tagged = self._elsewhere and reading.match("tag_question", words)
            return Assent.GO if tagged else None
        if reading.match("leaving_out", RULES.strip("reply_lead", words)):
            return Assent.YES if self._showing.leaves_out(self._wording(words)) else None
        if clause.link == "but" and not reading.match("grudging", words):
            return None
        if reading.is_reason(words) or reading.match("mishap", words):
            self._about.append(words)
            return Assent.YES
        if reading.match("complaint", words):
            gives_up = self._target.ending or self._target.changing
            return Assent.YES if gives_up and not self._names_a_gain(self._wording(words)) else None
        if reading.match("content", words) and clause.link != "but":
            return Assent.YES
        if (known := RULES.after("acknowledging", words)) and self._proposal.repeats(known):
            return Assent.GO
        grounds = "".join(RULES.split("inability", words))
        marked = clause.link in ("because", "since", "as") and reading.match("statement", grounds)
        chats = reading.match("chatter", words) and not reading.find("claiming", words)
        return Assent.GO if marked or chats else None

    def _is_another_matter(self, clause: Clause) -> bool:
        """A question or a further request leaves a yes standing, unless it could be about this call."""
        reading, whole = self._reading, RULES.strip("aside", clause.words, self._reading.classes)
        words = RULES.strip("reply_lead", whole)
        marked = whole != clause.words or self._elsewhere or clause.link in ("and", "then")
        # "Yes, after that" puts it off, unless a further request follows.
        self._turning = None if words else clause
        if not words:
            return self._turn_elsewhere(self.assent > Assent.NONE or bool(self._about or self.picks))
        if RULES.find("suggesting", words):
            return False
        if reading.match("question", whole) or reading.match("enquiry", words):
            self._requested = self._elsewhere = bool(marked)
            self._enquired = bool(marked or clause.asks or clause.opens)
            return self._enquired
        if self._enquired and clause.link == "and" and reading.match("rest_of_it", words):
            return not reading.find("touching", words)
        if self._proposal.offers_too(words.partition(" ")[0]) and reading.match("further", f"{words}too "):
            self._needs.append((Assent.GO, clause))
        elif reading.match("further", words) and (marked or RULES.find("moreover", clause.words)):
            self._requested = True
            apart = reading.find("another_subject", words) and not RULES.find("steering", words)
            if apart or reading.find("elsewhere", words):
                return self._turn_elsewhere(not self._showing.writes_any(self._wording(words)))
            return self._turn_elsewhere(not reading.find("about_it", words) or self._has_own_object(words))
        elif not (self._requested and reading.match("aside_remark", words)):
            return False
        return self._turn_elsewhere(True)

    def _has_own_object(self, words: str) -> bool:
        """Whether a further request is for another part of the same order, as its address is beside its items."""
        rest = RULES.after("its_object", words, self._reading.classes)
        if not rest or not self._target.is_an_order or self._reading.find("steering", words):
            return False
        return not self._showing.bears_on(self._wording(words), noun_phrase(rest)) and not self._reading.find(
            "halting", words
        )

    def _turn_elsewhere(self, apart: bool) -> bool:
        self._elsewhere = True
        return apart

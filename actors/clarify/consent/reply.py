"""How a user's reply answers what the agent put to them. Every clause must be understood, or it agrees to nothing."""

import re
from enum import IntEnum, auto
from itertools import takewhile

from turnkeel.actors.clarify.consent.grammar import RULES, WORDS, Unclear, check_length
from turnkeel.actors.clarify.consent.question import Asks, Proposal
from turnkeel.actors.clarify.consent.reading import ReplyReading
from turnkeel.actors.text.lazy import lazy
from turnkeel.actors.text.literals import DATE, NUMBER, TIME
from turnkeel.actors.text.phrases import Clause, as_typed
from turnkeel.actors.text.values import Passage
from turnkeel.actors.text.words import COMMON, stem

_LABEL = re.compile(r"(?<=[a-z,] )(?:A|[A-Z]{2,3})\b|(?<=\w )a(?=[.,!]|\s*$)")
"""A small word that is written as a name is: "gate A", "to the US"."""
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


class UserReply:
    """A reply, read against one call. Making one raises ``Unclear`` at a clause that no rule accounts for."""

    def __init__(self, said: Passage, clauses: list[Clause], proposal: Proposal) -> None:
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
        self._other_step: Clause | None = None
        self._aside, self._elsewhere, self._enquired, self._yeses = False, False, False, 0
        if RULES.match("yes_abroad", "".join(clause.words for clause in clauses)) and not clauses[-1].asks:
            self.assent, clauses = Assent.YES, []
        labels = {label.lower() for label in _LABEL.findall(text)} & COMMON - {"ok", "yes"}
        if unknown := labels.difference(*(leaf.words for leaf in self._showing.leaves)):
            raise Unclear(f'has "{min(unknown).upper()}", which is no part of this call')
        self._clauses = clauses
        for clause in clauses:
            self._hear(clause)
        self.about = self._wording(", ".join(self._about))
        """The part that speaks of the call."""
        self._weigh()

    @lazy
    def names_a_value(self) -> bool:
        return bool(self.picks) or self._names_a_value(self.about)

    def _names_a_value(self, wording: Passage) -> bool:
        points = RULES.find("as_it_was", wording.phrase) or RULES.find("pick", wording.phrase)
        return bool(points) or self._showing.names_any(wording) or self._picks_new(wording)

    @property
    def borrows_words(self) -> bool:
        """Whether it speaks of something that is the agent's word and not the call's, as in "delete the comments"."""
        return any(self._reading.find("echoing", words) for words in self._about)

    def _wording(self, words: str) -> Passage:
        for idiom, value in self._reading.idioms.items():
            words = words.replace(idiom, value)
        return Passage(as_typed(words, self._text) if words else "")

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
        if unclear := rethought or unsupported or (self._other_step if stray else None):
            raise Unclear.of(unclear)
        if self._showing.is_partly_in(self.about):
            raise Unclear("names only a part of what the call takes")
        if RULES.find("as_it_was", self.about.phrase) and not (
            self._showing.pays_as_before or RULES.find("as_it_was", self._proposal.shown.phrase)
        ):
            raise Unclear("asks for something as it was before")

    def _hear(self, clause: Clause) -> None:
        if RULES.match("rethink", clause.words) and not clause.asks and self.assent is Assent.NONE:
            self._rethought = clause
            return
        rest = clause if clause.asks else clause._replace(words=self._without_assent(clause.words))
        if self._is_a_time(rest.words):
            raise Unclear.of(clause)
        if not rest.words or self._reading.match("courtesy", rest.words):
            return
        if not self._elsewhere and self._is_of_the_call(rest):
            return
        if least := self._as_other_matter(rest) or self._as_remark(rest):
            self._needs.append((least, clause))
        elif self._is_other_step(clause):
            self._other_step = clause
            if RULES.after("going", RULES.strip("reply_lead", rest.words)) is not None:
                self.assent = max(self.assent, Assent.GO)
        else:
            raise Unclear.of(clause)

    def _is_a_time(self, words: str) -> bool:
        """Whether what is otherwise courtesy may say when or for how long, as "Yes, morning" may of a booking."""
        target, shapes = self._target, {leaf.shape for leaf in self._showing.leaves}
        is_timed = target.getting or DATE in shapes or TIME in shapes or (NUMBER in shapes and not target.paying)
        return is_timed and RULES.find("when", words) is not None and "today" not in self._showing.written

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
        while words:
            for rule, assent in _OPENINGS.items():
                if (rest := RULES.after(rule, words)) is not None:
                    self.assent, words = max(self.assent, assent), rest
                    self._yeses += assent > Assent.NONE
                    break
            else:
                break
        return words

    def _is_of_the_call(self, clause: Clause) -> bool:
        """Whether the clause asks for the call or describes it, in no words but the call's and harmless ones."""
        if clause.asks and RULES.after("polite_question", RULES.strip("polite", clause.words)) is None:
            return False
        words = RULES.strip("reply_lead", clause.words).removesuffix("then ")
        if clause.link == "and" and self._about:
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
        if pick is None and self._reading.find("telling", words):
            self._about.append(words)
        return True

    def _says_enough(self, form: str, words: str, wording: Passage) -> bool:
        """Whether a clause with no verb for the call names one of its values. "The ticket" could be any ticket."""
        reading = self._reading
        if form in _ORDERS:
            return True
        if reading.find("heading", words):
            return False
        if form == "gloss":
            return self._target.is_an_order and self._names_a_gain(wording) and self._showing.names_any(wording)
        if form == "description":
            return reading.match("pointing", words) or self._names_a_value(wording)
        return form != "choice" or not reading.find("a_thing", words) or self._names_a_value(wording)

    def _keeps_to_offer(self, form: str, words: str, wording: Passage) -> bool:
        """Whether it asks for no more, no fewer and nothing the other way about."""
        proposal = self._proposal
        directed = wording.stems.intersection(map(stem, WORDS["directed"]))
        if self.assent < Assent.GO and not directed <= proposal.shown.stems:
            return False
        if (single := self._reading.find("just_one", words)) and f"{single.words[-1]}s" in proposal.asked.words:
            return False
        several = "both" in wording.words if form == "complete" else RULES.find("several", words)
        return not several or proposal.offers_several

    def _holds_up(self, form: str, words: str, clause: Clause) -> bool:
        """Whether a clause that has only known words is also said of this very call."""
        showing, wording = self._showing, self._wording(words)
        if not (self._says_enough(form, words, wording) and self._keeps_to_offer(form, words, wording)):
            return False
        if self._target.ending and self._reading.find("cherishing", words) and not self._names_a_gain(wording):
            return False
        if self._reading.find("money_back", words) or (
            not self._target.changing and self._reading.find("another_object", words)
        ):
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

    def _names_a_gain(self, wording: Passage) -> bool:
        keys = (word for leaf in self._showing.named(wording) for word in leaf.key_words)
        given_up = self._target.action.things if self._target.ending else ()
        return not WORDS["gains"].difference(given_up).isdisjoint([*wording.words, *keys]) or self._picks_new(wording)

    def _picks_new(self, wording: Passage) -> bool:
        showing = self._showing
        return any(showing.picks(wording, self._proposal.shown, leaf) for leaf in showing.new)

    def _as_remark(self, clause: Clause) -> Assent | None:
        """The least assent beside which the clause may stand, if it is a remark."""
        reading, words = self._reading, clause.words
        if clause.asks:
            return None
        if reading.match("leaving_out", RULES.strip("reply_lead", words)):
            return Assent.YES if self._showing.leaves_out(self._wording(words)) else None
        if clause.link == "but" and not reading.match("content", words):
            return None
        target = self._target
        if (
            target.is_an_order
            and target.is_told_by_name
            and reading.match("way_to_pay", RULES.strip("reply_lead", words))
        ):
            return Assent.GO
        if reading.is_reason(words) or reading.match("mishap", words):
            self._about.append(words)
            # "Yes, it is old" may only agree with what the agent said of it.
            state = RULES.find("unwanted", words)
            return Assent.GO if state and self._proposal.wording.words.issuperset(state.words) else Assent.YES
        if reading.match("complaint", words):
            gives_up = self._target.ending or self._target.changing
            return Assent.YES if gives_up and self._showing.gives_up_all(self._wording(words)) else None
        if reading.match("content", words):
            self._about.append(words)
            return Assent.GO if clause.link == "but" else Assent.YES
        if (known := RULES.after("acknowledging", words)) and self._proposal.repeats(known):
            return Assent.GO
        # Small talk after the yes could be taking it back.
        before = (
            self.assent is Assent.NONE and reading.match("small_talk", words) and not reading.find("claiming", words)
        )
        return Assent.GO if before or reading.match("chatter", words) else None

    def _as_other_matter(self, clause: Clause) -> Assent | None:
        """The least assent beside which a listed question or further request may stand."""
        reading, whole = self._reading, RULES.strip("aside", clause.words)
        words = RULES.strip("reply_lead", whole)
        self._aside |= whole != clause.words
        if not whole:
            return Assent.YES
        asked = RULES.after("enquiring", words) or words
        moves_money = self._target.paying or "refund" in (*self._target.action.kinds, *asked.split())
        rules = ("receipt", *["arrival"] * moves_money, *["contact"] * self._target.getting)
        if any(reading.match(rule, asked) for rule in rules) or (
            self._enquired and reading.match("contact_too", words)
        ):
            self._enquired = True
            return Assent.YES
        marked = self._aside or clause.link in ("and", "then") or RULES.find("moreover", clause.words)
        if reading.match("turning", words) or (marked and not self._target.getting and reading.match("further", words)):
            self._elsewhere = True
            return Assent.YES
        apart = self._elsewhere and not clause.opens and reading.match("of_that_other", words)
        return Assent.ORDER if apart and not self._showing.writes_any(self._wording(words)) else None

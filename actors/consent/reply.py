"""How a user's reply answers what the agent put to them. Every clause must be understood, or it agrees to nothing."""

from enum import IntEnum, auto

from turnkeel.actors.consent.grammar import (
    CAUTIONS,
    RULES,
    WORDS,
    Unclear,
    caution,
    is_courtesy,
)
from turnkeel.actors.consent.question import Asks, Proposal
from turnkeel.actors.consent.records import Wording
from turnkeel.actors.consent.showing import Showing
from turnkeel.actors.text.actions import VERBS
from turnkeel.actors.text.phrases import Clause, as_typed
from turnkeel.actors.text.words import COMMON, is_past, stem, words_of

_ORDINALS = ("first", "second", "third", "fourth", "fifth")


class Assent(IntEnum):
    """From the weakest to the strongest."""

    NONE = auto()
    NOD = auto()
    """An "ok", which agrees only with nothing but courtesy beside it."""
    YES = auto()
    GO = auto()
    """A "go ahead" or "I confirm"."""
    ORDER = auto()
    """They ask for the action by its own verb."""


class Reply:
    """A reply, read against one call. Making one raises ``Unclear`` at a clause that no rule accounts for."""

    def __init__(self, text: str, clauses: list[Clause], proposal: Proposal, showing: Showing) -> None:
        self._text, self._proposal, self._showing, self._target = text, proposal, showing, showing.target
        self.assent = Assent.NONE
        self.chooses = False
        """It asks for a value to be used."""
        self.complete = False
        """It says that there is nothing to add."""
        self.picks: set[str] = set()
        """The numbers of the options that it takes."""
        self._about: list[str] = []
        self._needs: list[tuple[Assent, Clause]] = []
        self._rethought: Clause | None = None
        self._elsewhere, self._yeses = False, 0
        if RULES.match("yes_abroad", "".join(clause.words for clause in clauses)) and not clauses[-1].asks:
            self.assent = Assent.YES
        else:
            for index, clause in enumerate(clauses):
                self._hear(clause, clauses[index + 1 :])
        self.about = Wording(", ".join(as_typed(words, text) for words in self._about))
        """The part that speaks of the call."""
        self._weigh()

    @property
    def names_the_deed(self) -> bool:
        """Whether it says more than "send it", which could answer an offer to send something else."""
        return any(self._target.is_action(word) or stem(word) in self._target.nouns for word in self.about.words)

    def _weigh(self) -> None:
        # A second yes, a "please" or a choice leaves no doubt that a yes was meant.
        firm = self.chooses or (self.assent is Assent.YES and self._yeses > 1)
        firmness = max(self.assent, Assent.GO) if firm else self.assent
        if self._about and (self.assent is Assent.NONE or self._proposal.question.asks is Asks.VALUE):
            firmness = max(firmness, Assent.YES)
        for least, clause in self._needs:
            if firmness < least:
                raise Unclear.of(clause)
        # After a no, only a new order counts, and one that says what is wanted now.
        adds_nothing = self._proposal.question.asks is Asks.MORE and self.complete
        if (
            self._rethought
            and not adds_nothing
            and not (self.assent >= Assent.GO and self._showing.names_any(self.about))
        ):
            raise Unclear.of(self._rethought)

    def _hear(self, clause: Clause, later: list[Clause]) -> None:
        words = clause.words
        if words == "then " and (self.assent > Assent.NONE or self.chooses):
            return
        if RULES.match("rethink", words) and not clause.asks:
            if self.assent > Assent.NONE and words not in ("hmm ", "sorry "):
                raise Unclear.of(clause)
            self._rethought = None if words in ("actually ", "hmm ", "sorry ") else clause
            return
        if not clause.asks and not self._elsewhere:
            words = self._without_assent(words)
        if self._elsewhere:
            words = words.removesuffix("afterward ")
        rest = clause._replace(words=words)
        if not words or is_courtesy(rest):
            self.complete |= RULES.after("complete", words) is not None
        elif not (self._is_of_the_call(rest) or self._is_remark(rest) or self._is_another_matter(rest)):
            # What comes before the user makes up their mind is outweighed by it.
            musing = self.assent is Assent.NONE and RULES.match("musing", words) and not RULES.find("framing", words)
            if not (
                musing
                and not caution(words)
                and any(each.opens and RULES.after("yes", each.words) is not None for each in later)
            ):
                raise Unclear.of(clause)
            self._needs.append((Assent.GO, clause))

    def _without_assent(self, words: str) -> str:
        while words:
            for rule, assent in (("yes", Assent.YES), ("nod", Assent.NOD), ("interjection", Assent.NONE)):
                if (rest := RULES.after(rule, words)) is not None:
                    self._yeses += assent is Assent.YES or words == "please "
                    self.assent, words = max(self.assent, assent), rest
                    break
            else:
                break
        return words

    def _is_of_the_call(self, clause: Clause) -> bool:
        """Whether the clause asks for the call or describes it, in no words but the call's and the proposal's."""
        if clause.asks and RULES.after("polite_question", RULES.strip("polite", clause.words)) is None:
            return False
        words = RULES.strip("reply_lead", clause.words)
        assent, chooses, rest = self._verb(words, clause.words)
        if rest is None:
            return self._leaves_out(clause, words) or self._describes(clause)
        if not self._fits(rest, clause):
            return False
        self.assent, self.chooses = max(self.assent, assent), self.chooses or chooses
        return True

    def _verb(self, words: str, whole: str) -> tuple[Assent, bool, str | None]:
        """How strongly the clause asks, whether it chooses a value, and what follows its verb."""
        if (rest := RULES.after("go", words)) is not None:
            rest = RULES.strip("going_on", RULES.strip("reply_lead", rest))
            named = self._target.after_verb(rest, any_form=True)
            acts = named is not None or any(map(self._target.is_action, rest.split()[:3]))
            return Assent.ORDER if acts else Assent.GO, False, rest if named is None else named
        if (rest := self._target.after_verb(words)) is not None and RULES.after("choose", words) is None:
            return Assent.ORDER, False, rest
        if (rest := RULES.after("choose", RULES.strip("chooser", words))) is not None:
            orders = self._target.after_verb(words) is not None and RULES.after("make_it", words) is None
            return Assent.ORDER if orders else Assent.NONE, True, rest
        if (rest := RULES.after("wish", whole)) is not None:
            acts = any(map(self._target.is_action, rest.split()))
            # "I want the lamp" is no wish to return it.
            if acts or not self._target.ending or self._names_a_gain(rest):
                return Assent.NONE, True, rest
        if (rest := RULES.after("making", words)) is not None:
            return Assent.GO, False, rest
        return Assent.NONE, False, None

    def _describes(self, clause: Clause) -> bool:
        """ "The gift card", "that is the only item" and "the refund should go to my Visa"."""
        words = clause.words.split()
        complete = RULES.after("complete", clause.words)
        content = self._target.ending and RULES.find("is_fine", clause.words) and not self._names_a_gain(clause.words)
        empty = all(map(self._target.is_plain, words)) and not RULES.find("describing", clause.words)
        if complete is None and (
            self._says_done(words)
            or content
            or empty
            or words[0] in ("i", "we", "you")
            or words[0] in VERBS - WORDS["gains"]
        ):
            return False
        fits = self._fits(clause.words if complete is None else complete, clause)
        self.complete |= fits and complete is not None
        return fits

    def _says_done(self, words: list[str]) -> bool:
        pairs = zip(["", *words], words, strict=False)
        return any(is_past(word) and self._target.is_action(word) and before != "be" for before, word in pairs)

    def _is_given_up(self, words: str) -> bool:
        known = all(self._knows(word, echo=True) for word in words.split())
        return known and RULES.after("a_thing", words) is not None and not self._names_a_gain(words)

    def _names_a_gain(self, words: str) -> bool:
        """Whether they name something that the user gets by a call that gives up something else."""
        named = self._showing.named(Wording(as_typed(words, self._text)))
        return not WORDS["gains"].isdisjoint([*words.split(), *(word for leaf in named for word in leaf.key_words)])

    def _leaves_out(self, clause: Clause, words: str) -> bool:
        rest = RULES.after("leaving_out", RULES.strip("chooser", words))
        if rest is None or not all(
            self._target.is_plain(word) or stem(word) in self._showing.passed_over for word in rest.split()
        ):
            return False
        self._needs.append((Assent.YES, clause))
        return self._showing.leaves_out(Wording(rest))

    def _fits(self, words: str, clause: Clause) -> bool:
        picks = set()
        if self._target.changing and (old := RULES.find("in_place_of", words)):
            words, given_up = words[: old.start()], words[old.end() :]
            if not self._is_given_up(given_up):
                return False
            clause = clause._replace(words=words)
        if pick := RULES.find("pick", words):
            first, *_, last = pick[0].split()
            picks, words = {str(_ORDINALS.index(first) + 1) if first in _ORDINALS else last}, words.replace(pick[0], "")
        amends = clause.link == "but" or bool(
            RULES.find("amending", clause.words) and not RULES.find("pointing", words)
        )
        if not all(self._knows(word, echo=not amends) for word in words.split()):
            return False
        if (
            not all(map(self._target.is_plain, words.split()))
            or RULES.find("a_reason", words)
            or RULES.find("as_it_was", words)
            or amends
        ):
            wording = Wording(as_typed(words, self._text))
            limits = RULES.find("only", clause.words) or self._rethought
            if (limits and self._showing.exceeds(wording)) or (amends and words and not self._is_taken_up(wording)):
                return False
            self._about.append(words)
        self.picks |= picks
        return True

    def _is_taken_up(self, amendment: Wording) -> bool:
        named = self._showing.named(amendment)
        if any("new" in leaf.key_words for leaf in self._showing.leaves) and amendment.words.isdisjoint(
            ("only", "just")
        ):
            # "But in blue" describes the old item as well.
            named = [leaf for leaf in named if not WORDS["gains"].isdisjoint(leaf.key_words)]
        return bool(named) or all(map(self._target.is_action, amendment.words - {"it", "the"}))

    def _knows(self, word: str, *, echo: bool) -> bool:
        """Whether the word is plain, the call's own, or with ``echo`` a word of the proposal's for nothing else."""
        showing, proposal = self._showing, self._proposal
        if self._target.is_plain(word) and (word in COMMON or stem(word) not in proposal.other_side - showing.written):
            return True
        if word in CAUTIONS:
            return word in self._target.own_words
        if self._spells_out(word):
            return True
        parts = words_of(word)
        return bool(parts) and all(
            showing.knows(part)
            or (part.isdecimal() and any(leaf.number == int(part) for leaf in showing.leaves))
            or (echo and self._echoes(part))
            for part in parts
        )

    def _spells_out(self, word: str) -> bool:
        """ "Texas" is the call's TX."""
        regions = [leaf for leaf in self._showing.leaves if leaf.key in WORDS["regions"]]
        return any(self._showing.shows(Wording(f", {word.title()}"), leaf) for leaf in regions)

    def _echoes(self, word: str) -> bool:
        said, root = self._proposal.shown, stem(word)
        if root not in said.stems or root in self._proposal.other_side or self._proposal.is_other_action(word):
            return False
        return word.isdecimal() or root not in self._showing.passed_over

    def _is_remark(self, clause: Clause) -> bool:
        words = clause.words
        complaint = RULES.after("complaint", words)
        if (
            complaint is not None
            and (self._target.ending or self._target.changing)
            and self._is_given_up(complaint.removesuffix("any more "))
        ):
            self._needs.append((Assent.YES, clause))
            return not clause.asks and clause.link != "but"
        if clause.asks or (caution(words) and not RULES.match("mishap", words)):
            return False
        if self._target.is_reason(words) or RULES.match("mishap", words):
            self._about.append(words)
            self._needs.append((Assent.YES, clause))
        elif RULES.match("content", words):
            self._needs.append((Assent.GO if clause.link == "but" else Assent.YES, clause))
        elif RULES.match("feeling", words) or self._is_everyday(clause):
            self._needs.append((Assent.GO, clause))
        else:
            return False
        return True

    def _is_everyday(self, clause: Clause) -> bool:
        if clause.link == "but" and not RULES.find("unknown", clause.words):
            return False
        if not RULES.match("statement", clause.words) or RULES.find("claiming", clause.words):
            return False
        words = clause.words.split()
        known = (
            self._target.is_plain(word) or word in WORDS["everyday"] or self._knows(word, echo=True) for word in words
        )
        return clause.link in ("because", "since", "as") or (all(known) and not self._says_done(words))

    def _is_another_matter(self, clause: Clause) -> bool:
        """A question or a further request leaves a yes standing, if it is not about the call's terms."""
        words = RULES.after("aside", clause.words)
        marked = words is not None or self._elsewhere or clause.link in ("and", "then") or " too " in clause.words
        whole = clause.words if words is None else RULES.strip("aside", words)
        words = RULES.strip("reply_lead", whole)
        self._needs.append((Assent.YES, clause))
        if not words or (self._elsewhere and self._is_another_id(words)):
            self._elsewhere = True
            return True
        first, _, rest = words.partition(" ")
        if caution(rest, (*WORDS["of_other_matters"], *self._target.own_words)) or RULES.find("suggesting", words):
            return False
        if RULES.match("enquiry", words) and (marked or clause.opens or clause.asks):
            self._elsewhere |= marked
            return not caution(first) or marked
        if RULES.match("question", whole) and (clause.asks or clause.opens):
            return True
        if (
            first in VERBS
            and (marked or self.assent >= Assent.GO or self._proposal.offers_too(first))
            and not self._touches(first, rest, marked=marked)
        ):
            self._elsewhere = True
            return True
        stands_apart = self._elsewhere and not self._showing.names_any(Wording(as_typed(words, self._text)))
        return bool(
            RULES.match("statement", words)
            and not caution(first)
            and (stands_apart or RULES.find("elsewhere", clause.words))
            and not self._touches("", words, marked=True)
        )

    def _is_another_id(self, word: str) -> bool:
        wording = Wording(as_typed(word, self._text))
        return " " not in wording.text and any(
            self._showing.shows_other_id(wording, leaf) for leaf in self._showing.leaves
        )

    def _touches(self, verb: str, words: str, *, marked: bool) -> bool:
        """Whether a further request could be about this call."""
        if RULES.after("choose", f"{verb} {words}") is not None or (self._target.is_action(verb) and not marked):
            return True
        if verb and self._proposal.question.asks in (Asks.THIS, Asks.GO) and self._proposal.offers_too(verb):
            self._needs.append((Assent.GO, Clause(".", f"{verb} {words}", False, True)))
            return False
        wording = Wording(as_typed(words, self._text))
        if RULES.find("elsewhere", words) or any(map(self._is_another_id, words.split())):
            return self._showing.writes_any(wording)
        vague = not words or RULES.after("pronoun", words) is not None
        return (
            (vague and bool(verb))
            or verb in CAUTIONS
            or any(map(self._showing.knows, wording.words - WORDS["determiners"] - WORDS["prepositions"]))
        )

"""Whether the user agreed in the chat to a call: the agent put it to them, and they said yes to that."""

from contextlib import suppress

from attrs import define

from turnkeel.actors.clarify.consent.grammar import RULES, SMALL, Unclear, read
from turnkeel.actors.clarify.consent.pairing.places import Pairing
from turnkeel.actors.clarify.consent.question import Asks, Proposal
from turnkeel.actors.clarify.consent.reading import WordClasses
from turnkeel.actors.clarify.consent.reply import Assent, UserReply
from turnkeel.actors.clarify.consent.shown.ages import ages_of
from turnkeel.actors.clarify.consent.shown.ids import is_identifier
from turnkeel.actors.clarify.consent.shown.seen import SeenValues
from turnkeel.actors.clarify.consent.shown.values import ShownValues
from turnkeel.actors.clarify.consent.target import Target, is_empty
from turnkeel.actors.clarify.consent.writing import has_other_role
from turnkeel.actors.text.lazy import lazy
from turnkeel.actors.text.phrases import Clause
from turnkeel.actors.text.values import Leaf, Passage

_MAX_QUOTED = 60


@define(eq=False, slots=False)
class Said:
    """What one side said before the other spoke."""

    by_user: bool
    wording: Passage
    at: float = 0.0
    """Of the user's messages only."""

    @lazy
    def clauses(self) -> list[Clause]:
        return read(self.wording.text)

    @lazy
    def refuses(self) -> bool:
        """Whether the user turns down what was just put to them."""
        return self.by_user and any(RULES.match("refusal", clause.words) for clause in self.clauses)

    @lazy
    def says_yes(self) -> bool:
        return self.by_user and any(RULES.after("yes", clause.words) is not None for clause in self.clauses[:1])

    def asks_for(self, target: Target) -> bool:
        """Whether the user asks here for an action of this kind, on whatever values."""
        for clause in self.clauses if self.by_user else ():
            opened = RULES.strip("opening", clause.words)
            words = RULES.strip("reply_lead", opened)
            wished = RULES.strip("wished", RULES.after("wanting", words) or "")
            asked = target.after_verb(words) is not None or target.after_verb(wished, any_form=True) is not None
            wonders = clause.asks and RULES.after("polite_question", opened) is None
            if asked and not wonders and not RULES.find("refusing", words):
                return not any(RULES.find("hedging", each.words) for each in self.clauses)
        return False

    def asks_only_for(self, showing: ShownValues) -> bool:
        """Whether that request is all that they say, apart from courtesy and a reason."""
        target, reading = showing.target, WordClasses(showing.target)

        def is_plain(words: str) -> bool:
            words = RULES.strip("wanting", RULES.strip("reply_lead", RULES.strip("opening", words)))
            rest = target.after_verb(words)
            return all(
                word in SMALL or word in ("me", "one") or showing.knows(word)
                for word in (words if rest is None else rest).split()
            )

        return self.asks_for(target) and all(
            is_plain(clause.words) or reading.match("courtesy", clause.words) or reading.is_reason(clause.words)
            for clause in self.clauses
        )


class NotShown(Unclear):
    """The user said yes, but not to one of the values. Unlike its kin's, its text is a whole clause."""

    def __init__(self, leaf: Leaf, *, is_written: bool = False) -> None:
        value = "".join(char if char.isprintable() else " " for char in leaf.text)
        value = value if len(value) <= _MAX_QUOTED else f"{value[:_MAX_QUOTED]}…"
        what = f"{leaf.key} {value or 'being empty'}"
        super().__init__(
            f"it is not clear that the user's yes takes in {what}"
            if is_written
            else f"the user did not agree to {what}"
        )
        self.leaf = leaf


def check_agreement(said: list[Said], showing: SeenValues, since: float) -> None:
    """Raises ``Unclear`` unless the last of ``said``, which is the user's, agrees to the call."""
    if len(said) < 2 or said[-2].by_user or not said[-1].by_user or not said[-1].clauses:
        raise Unclear("does not answer a question")
    proposal = showing.reading(Proposal, said[-2].wording)
    reply = UserReply(said[-1].wording, said[-1].clauses, proposal)
    try:
        if not _answers(said, proposal, reply):
            raise Unclear(
                "does not answer a question about this call" if reply.assent > Assent.NONE else "is not a yes"
            )
        if len(showing.target.slots) == 1 or showing.target.action.vague:
            showing.target.check_object(frozenset().union(*(each.wording.stems for each in said[-2:])))
        if showing.is_of_another_holder(Passage(f"{proposal.shown.text}\n{reply.about.text}")):
            raise Unclear("agrees to a change of something else")
        _check_values(said, proposal, reply, showing)
    except Unclear:
        if len(said) >= 4 and said[-3].at > since and _leaves_earlier_yes(proposal, reply):
            with suppress(Unclear):
                return check_agreement(said[:-2], showing, since)
        raise


def _leaves_earlier_yes(proposal: Proposal, reply: UserReply) -> bool:
    """An agent may collect a yes for each of several calls, or ask if that is all, before it makes the first."""
    asks, showing = proposal.question.asks, proposal.showing
    if RULES.find("correcting", proposal.wording.phrase):
        return False
    if asks is Asks.MORE:
        changed = any(showing.shows_rival(reply.about, leaf, amounts=True) for leaf in showing.leaves)
        return "complete" in reply.forms and not changed and not reply.borrows_words
    return asks is Asks.THIS and reply.assent >= Assent.YES and showing.shows_another(proposal.wording)


def _answers(said: list[Said], proposal: Proposal, reply: UserReply) -> bool:
    """Whether the reply is strong enough for the question that it answers, and that question is about this action."""
    asks, showing, chooses = proposal.question.asks, proposal.showing, "choice" in reply.forms
    if reply.assent is Assent.ORDER:
        # After an offer to send something else, neither "send it" nor "send the receipt" is about the call.
        offered = asks is Asks.THIS or (asks is not Asks.OTHER and proposal.puts_forward)
        if not offered and (reply.borrows_words or (asks is Asks.OTHER and len(reply.about.words) <= 2)):
            return False
        agents = [each.wording for each in reversed(said) if not each.by_user]
        return any(map(showing.writes_any, agents)) or any(map(showing.names_any, agents))
    if asks is Asks.OTHER:
        return False
    if proposal.question.wants_value and reply.names_a_value:
        if asks is Asks.THIS or (reply.assent >= Assent.GO and proposal.puts_forward):
            return True
        # Nobody "takes" or "uses" the thing that they are giving up.
        takes = chooses and not (
            showing.target.ending and any(showing.shows(reply.about, leaf) for leaf in showing.subjects)
        )
        if takes and proposal.asks_plainly and (proposal.puts_forward or _still_wanted(said, showing)):
            return True
        return invites_values(said, proposal)
    least = Assent.NOD if asks in (Asks.THIS, Asks.GO, Asks.CHECK) else Assent.GO
    enough = reply.assent >= least or (least is Assent.NOD and chooses and reply.names_a_value)
    return enough and (asks is Asks.THIS or _is_about_the_call(said, proposal, reply))


def invites_values(said: list[Said], proposal: Proposal) -> bool:
    """Whether the agent has just asked for values for this very action, so that giving them asks for it."""
    showing = proposal.showing
    if not proposal.question.wants_value or RULES.find("hedging", proposal.wording.phrase):
        return False
    if len(said) < 3:
        return proposal.asks_how
    before = said[-3]
    if before.asks_only_for(showing) and (proposal.asks_how or proposal.only_asks):
        return True
    offers_choice = showing.target.is_an_order and proposal.question.asks is Asks.EITHER
    if (before.says_yes or offers_choice) and _still_wanted(said, showing):
        # The subject is settled, and what is asked for now is a detail.
        subjects = showing.subjects
        settled = all(any(showing.shows(each.wording, leaf) for each in said[:-1]) for leaf in subjects)
        if settled and not any(showing.shows(said[-1].wording, leaf) for leaf in subjects):
            return proposal.asks_plainly
    # Whoever spoke of the action in any other way may only have been asking about it.
    return proposal.asks_how and not showing.target.is_action_in(before.wording)


def _is_about_the_call(said: list[Said], proposal: Proposal, reply: UserReply) -> bool:
    """Whether a "shall I go on?" or "is that right?" is said of this action."""
    showing, checks = proposal.showing, proposal.question.asks is Asks.CHECK
    if checks and proposal.checks_another_thing:
        return False
    if proposal.puts_forward is not None:
        return proposal.puts_forward
    if checks:
        return not showing.target.ending and RULES.find("summing_up", proposal.shown.phrase) is not None
    if showing.names_any(proposal.shown) or reply.names_a_value:
        return _still_wanted(said, showing)
    # The user broke off to ask about the terms, and the agent has come back to its proposal.
    if len(said) < 4 or proposal.excluded.text or said[-3].refuses:
        return False
    asked = any(clause.asks and showing.is_of_terms(clause.words) for clause in said[-3].clauses[-1:])
    return asked and showing.reading(Proposal, said[-4].wording).puts_forward is True


def _still_wanted(said: list[Said], showing: ShownValues) -> bool:
    """Whether the user has asked for such an action or said yes to one, and has not turned anything down since."""
    for index in range(len(said) - 2, -1, -1):
        each = said[index]
        if each.asks_for(showing.target):
            return True
        if each.refuses:
            return False
        if index and each.says_yes and showing.reading(Proposal, said[index - 1].wording).puts_forward:
            return True
    return False


def _check_values(said: list[Said], proposal: Proposal, reply: UserReply, showing: SeenValues) -> None:
    shown, question = proposal.chosen(reply.picks), proposal.asked
    takes_any = RULES.find("any_of_them", said[-1].wording.phrase)
    open_choice = proposal.question.wants_value and not takes_any
    for leaf in showing.leaves:
        if has_other_role(reply.about, leaf, showing.target):
            raise NotShown(leaf)
        if is_empty(leaf) and showing.shows_rival(question, leaf, amounts=True) and not showing.shows(question, leaf):
            raise NotShown(leaf)
        left_out = showing.shows(proposal.excluded, leaf) and not showing.shows(shown, leaf)
        elsewhere = showing.shows_other_id(question, leaf) and not showing.shows(question, leaf)
        unpicked = (open_choice or leaf.shape is None) and showing.offers_choice(shown, leaf)
        unpicked = unpicked and not any(each.by_user and showing.shows(each.wording, leaf) for each in said[:-1])
        unpicked = unpicked and not showing.picks(reply.about, shown, leaf)
        if (left_out or elsewhere or unpicked) and leaf.number is None and not showing.shows(reply.about, leaf):
            raise NotShown(leaf)

    def disputed(age: int) -> bool:
        return age >= 2 and (said[-age].refuses or (said[-age].by_user and "instead" in said[-age].wording.words))

    newest_first = [reply.about, shown, *(each.wording for each in reversed(said[:-2]))]
    ages = ages_of(showing, newest_first, disputed)
    if isinstance(ages, Leaf):
        raise _most_lacking(ages, said, showing)
    _check_pairing(ages, newest_first, reply, showing)
    latest = min((age for leaf, age in ages.items() if leaf in showing.telling), default=0)
    if any(each.refuses for each in said[-latest - 1 : -1]):
        raise Unclear("comes after a no, and the call was not shown again")


def _check_pairing(ages: dict[Leaf, int], newest_first: list[Passage], reply: UserReply, showing: ShownValues) -> None:
    """Each value must have its place in the passage that last showed it."""
    several = [RULES.find("each_of_them", each.phrase) for each in newest_first[: max(ages.values(), default=0)]]
    for leaf, age in ages.items():
        pairing = showing.reading(Pairing, newest_first[age])
        is_chosen = bool(reply.picks) or _is_settled(leaf, newest_first, showing)
        if not pairing.has_in_place(leaf, is_chosen=is_chosen, takes_all=any(several[:age])):
            raise NotShown(leaf, is_written=True)


def _is_settled(leaf: Leaf, newest_first: list[Passage], showing: ShownValues) -> bool:
    """Whether the reply names the value, or it is the subject and the last id of its kind that anyone wrote."""
    answer = newest_first[0]
    if showing.shows(answer, leaf) or (RULES.find("as_it_was", answer.phrase) and showing.is_held(leaf)):
        return True
    if leaf not in showing.subjects or not is_identifier(leaf):
        return False
    latest = next((each for each in newest_first if each.find(leaf) or showing.shows_other_id(each, leaf)), None)
    return latest is not None and not showing.shows_other_id(latest, leaf)


def _most_lacking(first: Leaf, said: list[Said], showing: SeenValues) -> NotShown:
    """Whoever reads the hold beside the chat must not be told that a value was left out, and see it standing there."""
    if not showing.may_show(said[-2].wording, first) or showing.shows_rival(said[-1].wording, first, amounts=True):
        return NotShown(first)
    unseen = showing.never_shown([each.wording for each in said])
    return NotShown(unseen[0]) if unseen else NotShown(first, is_written=True)

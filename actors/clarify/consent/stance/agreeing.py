"""Whether the user may well have agreed to a call that the grammar holds."""

from collections.abc import Sequence
from enum import Enum, auto

from turnkeel.actors.clarify.consent.agreement import Said
from turnkeel.actors.clarify.consent.grammar import RULES, WORDS
from turnkeel.actors.clarify.consent.pairing.places import Pairing
from turnkeel.actors.clarify.consent.question import Asks, Proposal
from turnkeel.actors.clarify.consent.shown.seen import SeenValues
from turnkeel.actors.clarify.consent.stance.asking import PRONOUNS, is_a_remark, may_be_of_the_call
from turnkeel.actors.clarify.consent.stance.assenting import orders, says_yes, speaks_of_ending, welcomes
from turnkeel.actors.clarify.consent.stance.choosing import chooses, passed_over, takes_one_on_offer
from turnkeel.actors.clarify.consent.stance.refusing import is_against, proposal_in, without_fillers
from turnkeel.actors.text.phrases import Clause
from turnkeel.actors.text.values import Passage

_EXCHANGES = 3
"""An agent may settle a detail or two, or another call, between a yes and its call."""


class Stance(Enum):
    FOR = auto()
    AGAINST = auto()
    UNKNOWN = auto()


def may_have_agreed(said: Sequence[Said], showing: SeenValues, since: float) -> bool:
    """Whether the user said yes to this action or ordered it, on values that they saw or gave, and not no since."""
    wordings, target = [each.wording for each in said], showing.target
    if target.ending and not any(speaks_of_ending(each, target) for each in reversed(wordings)):
        return False
    is_past_another = False
    for end in [end for end in range(len(said), 0, -1) if said[end - 1].by_user][:_EXCHANGES]:
        reply, proposal = said[end - 1], proposal_in(said[:end], showing)
        # The agent has only answered a question of the user's, so what it last asked is still open.
        is_remark = proposal is not None and is_a_remark(proposal)
        asked = proposal_in(said[: end - 2], showing) if is_remark else proposal
        stance = _stance(reply, asked, showing) if reply.at > since else Stance.AGAINST
        is_for = stance is Stance.FOR
        if stance is Stance.UNKNOWN and asked is not None:
            is_for = takes_one_on_offer(reply, asked, showing) or chooses(said[:end], asked, showing)
        exchange = [*([asked.wording] if asked else []), reply.wording]
        passed = passed_over(reply, asked, showing, is_last=end == len(said))
        if passed and not any(leaf in passed or showing.shows_rival(exchange[0], leaf) for leaf in showing.subjects):
            # They chose another way to do this very thing, so no earlier yes stands.
            return False
        is_of_this = is_for and not passed and (not is_past_another or any(map(showing.names_subject, exchange)))
        if is_of_this and showing.were_seen(wordings, exchange, wordings[end:]):
            return not showing.reading(Pairing, exchange[0]).has_another_action
        is_another = is_for and proposal is not None and not showing.names_subject(proposal.wording)
        is_past_another |= is_another and proposal is not None and not proposal.question.wants_value
        # An earlier yes stands only if the talk since has been of a detail, or of another call.
        is_aside = proposal is not None and (
            proposal.question.wants_value
            or proposal.question.asks is Asks.MORE
            or (is_remark and bool(showing.may_name(reply.wording)))
            or is_another
        )
        if stance is Stance.AGAINST or not is_aside:
            return False
    return False


def _stance(reply: Said, proposal: Proposal | None, showing: SeenValues) -> Stance:
    """The last clause that takes a side decides."""
    target, stance, is_reported = showing.target, Stance.UNKNOWN, False
    is_asked = proposal is not None and may_be_of_the_call(proposal)
    is_yes_or_no = is_asked and proposal is not None and proposal.question.asks not in (Asks.MORE, Asks.VALUE)
    # "No, on Friday" and "actually, play it upstairs" ask for another call, unless this one has taken that up.
    takes_up = is_yes_or_no and proposal is not None and _has_a_new_value(reply, proposal, showing)
    corrects = is_yes_or_no and not takes_up and RULES.find("correction", reply.wording.phrase) is not None
    corrects = corrects and not (proposal and target.ending and not target.is_action_in(proposal.wording))
    for clause in reply.clauses:
        is_reported &= not clause.opens
        is_no = RULES.match("no", without_fillers(clause.words))
        # "Upgrade it and then cancel it" takes up two steps of one proposal.
        is_a_step = proposal is not None and "cancel" in clause.words.split() and "cancel" in proposal.shown.words
        refuses = is_against(clause, target) and not (is_a_step and stance is Stance.FOR)
        may_order = not corrects or _orders_anew(clause, proposal, showing)
        if refuses or (is_no and not takes_up and (is_yes_or_no or stance is Stance.FOR)):
            stance = Stance.AGAINST
        elif not is_reported and ((is_asked and says_yes(clause)) or (may_order and orders(clause, target))):
            stance = Stance.FOR
        is_reported |= not WORDS["reporting"].isdisjoint(clause.words.split())
    if stance is Stance.UNKNOWN and (corrects or takes_up):
        return Stance.AGAINST if corrects else Stance.FOR
    return Stance.FOR if stance is Stance.UNKNOWN and is_asked and welcomes(reply) else stance


def _orders_anew(clause: Clause, proposal: Proposal | None, showing: SeenValues) -> bool:
    """Whether an order after a correction may be for this call: for "it", or for fewer things than were offered."""
    if clause.opens and clause.words.split()[1:] in ([each] for each in PRONOUNS):
        return True
    named = showing.may_name(Passage(clause.words))
    return proposal is not None and any(showing.offers_choice(proposal.wording, leaf) for leaf in named)


def _has_a_new_value(reply: Said, proposal: Proposal, showing: SeenValues) -> bool:
    """Whether the reply gives, and not in a question, a value of the call that the proposal lacked."""
    is_told = not all(clause.asks for clause in reply.clauses)
    given = showing.may_name(reply.wording) if is_told else []
    readings = showing.shows, showing.may_show
    return any(reads(reply.wording, leaf) and not reads(proposal.wording, leaf) for reads in readings for leaf in given)

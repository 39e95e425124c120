"""Whether the user took the call's values from among those on offer, or gave those that were asked for."""

from collections.abc import Sequence

from turnkeel.actors.clarify.consent.agreement import Said
from turnkeel.actors.clarify.consent.grammar import RULES
from turnkeel.actors.clarify.consent.question import Proposal
from turnkeel.actors.clarify.consent.shown.seen import SeenValues
from turnkeel.actors.clarify.consent.stance.asking import may_be_of_the_call
from turnkeel.actors.clarify.consent.stance.assenting import is_put_off, says_yes, told_in
from turnkeel.actors.text.phrases import as_typed
from turnkeel.actors.text.values import Leaf, Passage


def passed_over(reply: Said, proposal: Proposal | None, showing: SeenValues, *, is_last: bool) -> list[Leaf]:
    """The values that the agent listed beside others, of which the user took another.

    If the talk has gone on since, and not about this one, the user must have named what it acts on.
    """
    if proposal is None or not proposal.question.wants_value:
        return []
    if RULES.find("several", reply.wording.phrase) or RULES.find("pick", reply.wording.phrase):
        return []
    listed = [leaf for leaf in showing.leaves if showing.offers_choice(proposal.wording, leaf)]
    if not listed:
        return []
    unnamed = [leaf for leaf in listed if not showing.shows(reply.wording, leaf)]
    needed = [] if is_last or any(map(says_yes, reply.clauses)) else showing.subjects
    taken = Passage(as_typed(", ".join(told_in(reply)), reply.wording.text))
    refused = [leaf for leaf in listed if leaf not in unnamed and not showing.shows(taken, leaf)]
    return [leaf for leaf in (*unnamed, *refused) if leaf in needed or showing.shows_rival(taken, leaf)]


def takes_one_on_offer(reply: Said, proposal: Proposal, showing: SeenValues) -> bool:
    """Whether the agent named several things, and the user names the call's in a clause that casts no doubt on it."""
    offered = showing.may_name(proposal.wording)
    if " or " not in proposal.wording.phrase:
        offered = [leaf for leaf in offered if showing.shows_rival(proposal.wording, leaf)]
    told = told_in(reply)
    # Which is "the cheaper one" is not worked out.
    points = any(RULES.find("selecting", words) for words in told)
    is_taken = any(showing.may_show(clause, leaf) for clause in map(Passage, told) for leaf in offered)
    return not is_put_off(reply) and (is_taken or (points and bool(offered)))


def chooses(said: Sequence[Said], proposal: Proposal, showing: SeenValues) -> bool:
    """Whether the reply gives what the agent still needed for an action of this kind."""
    if not (proposal.question.wants_value or may_be_of_the_call(proposal)):
        return False
    reply, target = said[-1], showing.target
    told = [each.words for each in reply.clauses if not each.asks or RULES.find("polite_question", each.words)]
    takes = any(RULES.find("choose", words) for words in told)
    is_named = bool(told) and bool(showing.may_name(reply.wording))
    gives = (takes or is_named) if proposal.question.wants_value else (takes and is_named)
    if not (gives or any(RULES.find("pick", words) for words in told)):
        return False
    is_on_offer = takes and is_named and len(showing.may_name(proposal.wording)) > 1
    return is_on_offer or any(target.is_action_in(each.wording) for each in said[:-1])

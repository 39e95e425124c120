"""Whether what the agent last said puts the call to the user."""

from turnkeel.actors.clarify.consent.grammar import RULES, WORDS
from turnkeel.actors.clarify.consent.question import Asks, Proposal
from turnkeel.actors.clarify.consent.target import Target
from turnkeel.actors.text.words import COMMON

PRONOUNS = ("it", "that", "this", "them", "these")


def is_a_remark(proposal: Proposal) -> bool:
    is_silent = proposal.question.asks is Asks.NOTHING and not proposal.showing.names_any(proposal.wording)
    return is_silent and not proposal.puts_forward


def may_be_of_the_call(proposal: Proposal) -> bool:
    """Whether a yes could be to this call. Many a "shall I go on with the upgrade?" names it in words of its own."""
    asks, words, showing = proposal.question.asks, proposal.asked.phrase, proposal.showing
    if asks in (Asks.NOTHING, Asks.VALUE):
        return showing.names_any(proposal.shown) or (asks is Asks.NOTHING and proposal.puts_forward is True)
    if asks is not Asks.OTHER:
        return proposal.puts_forward is not False or not proposal.names_other_action(proposal.shown.phrase)
    goes_on = bool(RULES.find("proceeding", words) or RULES.find("confirming", words))
    if proposal.names_other_action(words):
        # A change is told by what it brings about: to move a charge to one card is to refund another.
        brings = showing.target.changing and not set(showing.named(proposal.asked)) <= set(showing.subjects)
        return brings or (goes_on and showing.target.is_action_in(proposal.asked))
    if not _has_a_topic(proposal):
        return showing.names_any(proposal.shown) or not proposal.names_other_action(proposal.shown.phrase)
    points_back = "".join(words.split()[-1:]) in PRONOUNS
    is_called = any(is_word_for(word, showing.target) for word in words.split())
    return goes_on or is_called or showing.names_any(proposal.shown if points_back else proposal.asked)


def is_word_for(word: str, target: Target) -> bool:
    """To dispute a charge is to ``open_dispute``, though to order a lamp is not to ``cancel_order``."""
    is_its_thing = not (target.ending or target.changing) and word in target.action.things[-1:]
    return not target.command and (target.is_action(word) or is_its_thing)


def _has_a_topic(proposal: Proposal) -> bool:
    """Whether the question has a word for some matter of its own. "Okay to submit?" has none."""
    words = RULES.split("going_on", proposal.asked.phrase)
    idle = COMMON | WORDS["business"] | WORDS["wholes"] | WORDS["of_leave"]
    return any(
        word.isalpha() and word not in idle and not proposal.showing.knows(word) for word in "".join(words).split()
    )

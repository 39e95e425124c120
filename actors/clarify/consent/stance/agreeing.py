"""Whether the user may well have agreed to a call that the grammar holds."""

from collections.abc import Sequence
from enum import Enum, auto

from turnkeel.actors.clarify.consent.agreement import Said
from turnkeel.actors.clarify.consent.grammar import RULES, WORDS
from turnkeel.actors.clarify.consent.question import Asks, Proposal
from turnkeel.actors.clarify.consent.seen import SeenValues
from turnkeel.actors.clarify.consent.stance.refusing import is_against, is_undoing, proposal_in, without_fillers
from turnkeel.actors.clarify.consent.target import Target
from turnkeel.actors.text.actions import VERBS
from turnkeel.actors.text.phrases import Clause
from turnkeel.actors.text.values import Leaf, Passage
from turnkeel.actors.text.words import COMMON, is_past

_EXCHANGES = 3
"""An agent may settle a detail or two, or another call, between a yes and its call."""
_PRONOUNS = ("it", "that", "this", "them", "these")


class Stance(Enum):
    FOR = auto()
    AGAINST = auto()
    UNKNOWN = auto()


def may_have_agreed(said: Sequence[Said], showing: SeenValues, since: float) -> bool:
    """Whether the user said yes to this action or ordered it, on values that they saw or gave, and not no since."""
    wordings, target = [each.wording for each in said], showing.target
    spoken = (target.is_action(word) or word in target.action.verbs for each in wordings for word in each.words)
    if target.ending and not any(spoken):
        return False
    is_past_another = False
    for end in [end for end in range(len(said), 0, -1) if said[end - 1].by_user][:_EXCHANGES]:
        reply, proposal = said[end - 1], proposal_in(said[:end], showing)
        # The agent has only answered a question of the user's, so what it last asked is still open.
        is_remark = proposal is not None and proposal.question.asks is Asks.NOTHING
        is_remark = is_remark and not showing.names_any(said[end - 2].wording)
        asked = proposal_in(said[: end - 2], showing) if is_remark else proposal
        stance = _stance(reply, asked, showing) if reply.at > since else Stance.AGAINST
        is_for = stance is Stance.FOR
        if stance is Stance.UNKNOWN and asked is not None:
            is_for = _takes_one_on_offer(reply, asked, showing) or _chooses(said[:end], asked, showing)
        exchange = [*([asked.wording] if asked else []), reply.wording]
        passed = _passed_over(reply, asked, showing, is_last=end == len(said))
        if passed and not any(leaf in passed or showing.shows_rival(exchange[0], leaf) for leaf in showing.subjects):
            # They chose another way to do this very thing, so no earlier yes stands.
            return False
        is_of_this = is_for and not passed and (not is_past_another or any(map(showing.names_subject, exchange)))
        if is_of_this and showing.were_seen(wordings, exchange, wordings[end:]):
            return True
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
    is_asked = proposal is not None and _may_be_of_the_call(proposal)
    is_yes_or_no = is_asked and proposal is not None and proposal.question.asks not in (Asks.MORE, Asks.VALUE)
    # "No, on Friday" and "actually, play it upstairs" ask for another call, unless this one has taken that up.
    takes_up = is_yes_or_no and proposal is not None and _has_a_new_value(reply, proposal, showing)
    corrects = is_yes_or_no and not takes_up and RULES.find("correction", reply.wording.phrase) is not None
    corrects = corrects and not (proposal and target.ending and not any(map(target.is_action, proposal.wording.words)))
    for clause in reply.clauses:
        is_reported &= not clause.opens
        is_no = RULES.match("no", without_fillers(clause.words))
        # "Upgrade it and then cancel it" takes up two steps of one proposal.
        is_a_step = proposal is not None and "cancel" in clause.words.split() and "cancel" in proposal.shown.words
        refuses = is_against(clause, target) and not (is_a_step and stance is Stance.FOR)
        may_order = not corrects or (clause.opens and clause.words.split()[1:] in ([each] for each in _PRONOUNS))
        if refuses or (is_no and not takes_up and (is_yes_or_no or stance is Stance.FOR)):
            stance = Stance.AGAINST
        elif not is_reported and ((is_asked and _says_yes(clause)) or (may_order and _orders(clause, target))):
            stance = Stance.FOR
        is_reported |= not WORDS["reporting"].isdisjoint(clause.words.split())
    if stance is Stance.UNKNOWN and (corrects or takes_up):
        return Stance.AGAINST if corrects else Stance.FOR
    return Stance.FOR if stance is Stance.UNKNOWN and is_asked and _welcomes(reply) else stance


def _welcomes(reply: Said) -> bool:
    """Whether it has a yes in the middle of a clause, or speaks well of the offer, and not in another's words."""
    told = (each.words for each in reply.clauses if not each.asks and not _is_doubtful(each.words))
    is_own = WORDS["reporting"].isdisjoint(reply.wording.words) and '"' not in reply.wording.text
    return is_own and not _is_put_off(reply) and any(RULES.find("welcoming", words) for words in told)


def _is_put_off(reply: Said) -> bool:
    return any(RULES.find("hedging", RULES.strip("welcoming", each.words)) for each in reply.clauses)


def _has_a_new_value(reply: Said, proposal: Proposal, showing: SeenValues) -> bool:
    """Whether the reply gives, and not in a question, a value of the call that the proposal lacked."""
    is_told = not all(clause.asks for clause in reply.clauses)
    return is_told and any(not showing.shows(proposal.wording, leaf) for leaf in showing.named(reply.wording))


def _passed_over(reply: Said, proposal: Proposal | None, showing: SeenValues, *, is_last: bool) -> list[Leaf]:
    """The values that the agent listed beside others, of which the user took another.

    If the talk has gone on since, and not about this one, the user must have named what it acts on.
    """
    if proposal is None or not proposal.question.wants_value:
        return []
    if RULES.find("several", reply.wording.phrase) or RULES.find("pick", reply.wording.phrase):
        return []
    listed = [leaf for leaf in showing.leaves if showing.offers_choice(proposal.wording, leaf)]
    unnamed = [leaf for leaf in listed if not showing.shows(reply.wording, leaf)]
    needed = [] if is_last or any(map(_says_yes, reply.clauses)) else showing.subjects
    return [leaf for leaf in unnamed if leaf in needed or showing.shows_rival(reply.wording, leaf)]


def _may_be_of_the_call(proposal: Proposal) -> bool:
    """Whether a yes could be to this call. Many a "shall I go on with the upgrade?" names it in words of its own."""
    asks, words, showing = proposal.question.asks, proposal.asked.phrase, proposal.showing
    if asks in (Asks.NOTHING, Asks.VALUE):
        return showing.names_any(proposal.shown)
    if asks is not Asks.OTHER:
        return proposal.puts_forward is not False or not proposal.names_other_action(proposal.shown.phrase)
    goes_on = bool(RULES.find("proceeding", words) or RULES.find("confirming", words))
    if proposal.names_other_action(words):
        # A change is told by what it brings about: to move a charge to one card is to refund another.
        brings = showing.target.changing and not set(showing.named(proposal.asked)) <= set(showing.subjects)
        return brings or (goes_on and any(map(showing.target.is_action, words.split())))
    if not _has_a_topic(proposal):
        return showing.names_any(proposal.shown) or not proposal.names_other_action(proposal.shown.phrase)
    points_back = "".join(words.split()[-1:]) in _PRONOUNS
    return goes_on or showing.names_any(proposal.shown if points_back else proposal.asked)


def _has_a_topic(proposal: Proposal) -> bool:
    """Whether the question has a word for some matter of its own. "Okay to submit?" has none."""
    words = RULES.split("going_on", proposal.asked.phrase)
    idle = COMMON | WORDS["business"] | WORDS["wholes"] | WORDS["of_leave"]
    return any(
        word.isalpha() and word not in idle and not proposal.showing.knows(word) for word in "".join(words).split()
    )


def _says_yes(clause: Clause) -> bool:
    tried = [clause.words, RULES.strip("reply_lead", without_fillers(clause.words))]
    # One word may stand first, as in "sadly yes".
    first, _, rest = tried[-1].partition(" ")
    is_whole = RULES.match("going", tried[-1]) or RULES.match("yes_abroad", tried[-1])
    is_whole = is_whole or (RULES.match("yes", rest) and not RULES.find("objection", first))
    openings = (RULES.after(rule, words) for rule in ("yes", "nod", "go", "affirm") for words in tried)
    return not clause.asks and (is_whole or any(each is not None for each in openings))


def _orders(clause: Clause, target: Target) -> bool:
    opened = RULES.strip("aside", without_fillers(clause.words))
    if clause.asks and clause.link != "and" and RULES.after("polite_question", opened) is None:
        return False
    words = RULES.strip("reply_lead", opened)
    wish = RULES.after("wish", opened) or RULES.after("lead_to_doing", words)
    if wish is not None and any(map(target.is_action, wish.split()[:5])):
        return not is_undoing(wish, target)
    verb = "" if RULES.after("forbidding", words) is not None else words.partition(" ")[0]
    # A change goes by many verbs: to add a bag, to move a date, to take off an item.
    if verb in target.action.verbs or (target.changing and verb in VERBS and verb not in WORDS["other_actions"]):
        return True
    return target.after_verb(words, any_form=True) is not None and not is_past(verb)


def _takes_one_on_offer(reply: Said, proposal: Proposal, showing: SeenValues) -> bool:
    """Whether the agent named several things, and the user names the call's in a clause that casts no doubt on it."""
    offered = [leaf for leaf in showing.may_name(proposal.wording) if showing.shows_rival(proposal.wording, leaf)]
    if " or " in proposal.wording.phrase:
        offered = showing.may_name(proposal.wording)
    told = (Passage(each.words) for each in reply.clauses if not each.asks and not _is_doubtful(each.words))
    return not _is_put_off(reply) and any(showing.may_show(clause, leaf) for clause in told for leaf in offered)


def _is_doubtful(words: str) -> bool:
    return bool(RULES.find("objection", words) or RULES.find("excepting", words) or RULES.after("keeping", words))


def _chooses(said: Sequence[Said], proposal: Proposal, showing: SeenValues) -> bool:
    """Whether the reply gives what the agent still needed for an action of this kind."""
    if not (proposal.question.wants_value or _may_be_of_the_call(proposal)):
        return False
    reply, target = said[-1], showing.target
    told = [each.words for each in reply.clauses if not each.asks or RULES.find("polite_question", each.words)]
    chooses = any(RULES.find("choose", words) for words in told)
    is_named = bool(told) and bool(showing.may_name(reply.wording))
    gives = (chooses or is_named) if proposal.question.wants_value else (chooses and is_named)
    if not (gives or any(RULES.find("pick", words) for words in told)):
        return False
    is_on_offer = chooses and is_named and len(showing.may_name(proposal.wording)) > 1
    return is_on_offer or any(target.is_action(word) for each in said[:-1] for word in each.wording.words)

"""Where a user stands on a call, as far as that shows in a message that is not understood whole.

Nothing here lets a call run. It tells a hold that is likely to be needless from one that is not, and a message that
calls an approved call off from one that only passes the time.
"""

from collections.abc import Sequence
from enum import Enum, auto

from turnkeel.actors.clarify.consent.agreement import Said
from turnkeel.actors.clarify.consent.confirmation import is_bare_no
from turnkeel.actors.clarify.consent.grammar import RULES, WORDS
from turnkeel.actors.clarify.consent.question import Asks, Proposal
from turnkeel.actors.clarify.consent.shown import ShownValues
from turnkeel.actors.clarify.consent.target import Target
from turnkeel.actors.text.actions import VERBS
from turnkeel.actors.text.phrases import Clause
from turnkeel.actors.text.words import COMMON, is_past, stem

_EXCHANGES = 3
"""An agent may settle a detail or two, or another call, between a yes and its call."""


class Stance(Enum):
    FOR = auto()
    AGAINST = auto()
    UNKNOWN = auto()


def may_have_agreed(said: Sequence[Said], showing: ShownValues, since: float) -> bool:
    """Whether the user said yes to this action or ordered it, on values that they saw or gave, and not no since."""
    wordings = [each.wording for each in said]
    for end in [end for end in range(len(said), 0, -1) if said[end - 1].by_user][:_EXCHANGES]:
        reply, proposal = said[end - 1], _proposal(said[:end], showing)
        stance = _stance(reply, proposal, showing) if reply.at > since else Stance.AGAINST
        is_for = stance is Stance.FOR or (stance is Stance.UNKNOWN and _chooses(said[:end], proposal, showing))
        if is_for and showing.were_seen(wordings, wordings[max(0, end - 2) : end], wordings[end:]):
            return True
        # An earlier yes stands only if the talk since has been of a detail, or of another call.
        is_aside = proposal is not None and (
            proposal.question.wants_value
            or proposal.question.asks is Asks.MORE
            or (is_for and not any(showing.shows(proposal.wording, leaf) for leaf in showing.subjects))
        )
        if stance is Stance.AGAINST or not is_aside:
            return False
    return False


def _proposal(said: Sequence[Said], showing: ShownValues) -> Proposal | None:
    return Proposal(said[-2].wording, showing) if len(said) > 1 and not said[-2].by_user else None


def _stance(reply: Said, proposal: Proposal | None, showing: ShownValues) -> Stance:
    """The last clause that takes a side decides."""
    is_asked = proposal is not None and _may_be_of_the_call(proposal)
    is_yes_or_no = is_asked and proposal is not None and proposal.question.asks not in (Asks.MORE, Asks.VALUE)
    # "No, on Friday" and "actually, play it upstairs" ask for another call, unless this one has taken that up.
    corrects = is_yes_or_no and RULES.find("correction", reply.wording.phrase) is not None
    if corrects and proposal is not None:
        corrects = all(showing.shows(proposal.wording, leaf) for leaf in showing.named(reply.wording))
    target, stance, is_reported = showing.target, Stance.UNKNOWN, False
    for clause in reply.clauses:
        is_reported &= not clause.opens
        is_no = RULES.match("no", _without_fillers(clause.words))
        # "Upgrade it and then cancel it" takes up two steps of one proposal.
        is_a_step = proposal is not None and "cancel" in clause.words.split() and "cancel" in proposal.shown.words
        is_against = _is_against(clause, target) and not (is_a_step and stance is Stance.FOR)
        if is_against or (is_no and (is_yes_or_no or stance is Stance.FOR)):
            stance = Stance.AGAINST
        elif not is_reported and ((is_asked and _says_yes(clause)) or (not corrects and _orders(clause, target))):
            stance = Stance.FOR
        is_reported |= not WORDS["reporting"].isdisjoint(clause.words.split())
    return Stance.AGAINST if corrects and stance is Stance.UNKNOWN else stance


def _may_be_of_the_call(proposal: Proposal) -> bool:
    """Whether a yes could be to this call. Many a "shall I go on with the upgrade?" names it in words of its own."""
    asks, words = proposal.question.asks, proposal.asked.phrase
    if asks in (Asks.NOTHING, Asks.VALUE):
        return proposal.showing.names_any(proposal.shown)
    if asks is not Asks.OTHER:
        return proposal.puts_forward is not False or not proposal.names_other_action(proposal.shown.phrase)
    goes_on = bool(RULES.find("proceeding", words) or RULES.find("confirming", words))
    if proposal.names_other_action(words):
        return goes_on and any(map(proposal.showing.target.is_action, words.split()))
    return goes_on or proposal.showing.names_any(proposal.asked)


def _without_fillers(words: str) -> str:
    for rule in ("interjection", "opening", "polite"):
        words = RULES.strip(rule, words)
    return words


def _says_yes(clause: Clause) -> bool:
    tried = clause.words, RULES.strip("reply_lead", _without_fillers(clause.words))
    openings = (RULES.after(rule, words) for rule in ("yes", "nod", "go", "affirm") for words in tried)
    is_whole = RULES.match("going", tried[-1]) or RULES.match("yes_abroad", tried[-1])
    return not clause.asks and (is_whole or any(rest is not None for rest in openings))


def _orders(clause: Clause, target: Target) -> bool:
    opened = RULES.strip("aside", _without_fillers(clause.words))
    if clause.asks and clause.link != "and" and RULES.after("polite_question", opened) is None:
        return False
    wish = RULES.after("wish", opened) or RULES.after("lead_to_doing", RULES.strip("reply_lead", opened))
    if wish is not None and any(map(target.is_action, wish.split()[:5])):
        return not _is_undoing(wish, target)
    words = RULES.strip("reply_lead", opened)
    verb = "" if RULES.after("forbidding", words) is not None else words.partition(" ")[0]
    # A change goes by many verbs: to add a bag, to move a date, to take off an item.
    is_a_change = target.changing and verb in VERBS and verb not in WORDS["other_actions"]
    return (
        is_a_change
        or verb in target.action.verbs
        or (target.after_verb(words, any_form=True) is not None and not is_past(verb))
    )


def _chooses(said: Sequence[Said], proposal: Proposal | None, showing: ShownValues) -> bool:
    """Whether the reply gives what the agent still needed for an action of this kind."""
    if proposal is None or not (proposal.question.wants_value or _may_be_of_the_call(proposal)):
        return False
    reply, target = said[-1], showing.target
    told = [each.words for each in reply.clauses if not each.asks or RULES.find("polite_question", each.words)]
    chooses = any(RULES.find("choose", words) for words in told)
    is_named = bool(told) and showing.may_name_any(reply.wording)
    gives = (chooses or is_named) if proposal.question.wants_value else (chooses and is_named)
    takes = gives or any(RULES.find("pick", words) for words in told)
    return takes and any(target.is_action(word) for each in said[:-1] for word in each.wording.words)


def _is_undoing(words: str, target: Target) -> bool:
    """ "Cancel the refund" ends a refund, but "cancel it" asks for a cancellation once more."""
    verb, *rest = words.removeprefix("to ").split() or [""]
    return verb in WORDS["undoing"] and (not target.is_action(verb) or any(map(target.is_action, rest[:3])))


def _is_of_the_call(words: Sequence[str], target: Target) -> bool:
    """Whether the words name the action or its object, or have nothing but a pronoun to say what they are about."""
    if not {"other", "another"}.isdisjoint(words):
        return False
    telling = [word for word in words if word not in COMMON and word not in WORDS["padding"]]
    own = WORDS["wholes"].union(*(leaf.text.lower().split() for leaf in target.leaves))
    named = any(
        target.is_action(word) or stem(word) in target.nouns or word.lstrip("$€£#") in own for word in telling[:2]
    )
    return named or not telling


def _is_against(clause: Clause, target: Target) -> bool:
    """Whether it turns the call down in so many words. A bare no may answer anything, and is left to the caller."""
    words = _without_fillers(clause.words)
    if RULES.match("no", words) or (clause.asks and RULES.after("polite_question", words) is None):
        return False
    if (rest := RULES.after("no", words)) and not rest.startswith(("need ", "no ")):
        is_named = target.is_action(rest.partition(" ")[0])
        return is_named or _is_against(clause._replace(words=rest), target)
    ordered = RULES.strip("reply_lead", words)
    if _is_undoing(ordered, target):
        return _is_of_the_call(ordered.split()[1:], target)
    if RULES.match("taking_back", words) or RULES.match("rethink", words):
        return True
    if (deed := RULES.after("forbidding", words)) is not None:
        goes_on = RULES.after("going", deed) is not None or deed.startswith("bother ")
        acts = target.after_verb(deed) is not None and _is_of_the_call(deed.split()[1:], target)
        return not deed or goes_on or acts
    if (thing := RULES.after("unwanting", words)) is not None:
        return _is_of_the_call(thing.split(), target) and not _is_a_reason(thing, target)
    return RULES.match("refusal", words) or (words == "unneeded " and not _is_a_reason("", target))


def _is_a_reason(words: str, target: Target) -> bool:
    """Not to want the lamp is a reason to return it. Not to want the refund is not."""
    gives_up = target.ending and "refund" not in target.action.kinds
    return gives_up and not any(map(target.is_action, words.split()))


def calls_off(said: Sequence[Said], showing: ShownValues) -> bool:
    """Whether the user's last message is recognised as turning the call down, or as asking for another in its place."""
    reply, proposal = said[-1], _proposal(said, showing)
    # "No, thanks" may only say that they need nothing else.
    answers_another = proposal is not None and proposal.question.asks in (Asks.OTHER, Asks.MORE, Asks.VALUE)
    if is_bare_no(reply.clauses):
        return not answers_another
    # In "wait, how long will it take?" the first word only opens the question.
    first, second, *_ = *reply.clauses, None, None
    opens = first is not None and first.words == "wait " and second is not None and second.asks and not second.opens
    return any(_is_against(clause, showing.target) for clause in reply.clauses[opens:]) or showing.is_amended(
        reply.wording
    )

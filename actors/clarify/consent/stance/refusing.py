"""Whether a message is recognised as turning a call down."""

from collections.abc import Sequence

from turnkeel.actors.clarify.consent.agreement import Said
from turnkeel.actors.clarify.consent.confirmation import is_bare_no
from turnkeel.actors.clarify.consent.grammar import RULES, WORDS
from turnkeel.actors.clarify.consent.question import Asks, Proposal
from turnkeel.actors.clarify.consent.shown.seen import SeenValues
from turnkeel.actors.clarify.consent.target import Target
from turnkeel.actors.text.phrases import Clause
from turnkeel.actors.text.words import COMMON, is_past, stem


def calls_off(said: Sequence[Said], showing: SeenValues) -> bool:
    """Whether the user's last message turns the call down, or asks for another in its place."""
    reply, proposal = said[-1], proposal_in(said, showing)
    if is_bare_no(reply.clauses):
        # "No, thanks" may only say that they need nothing else.
        return proposal is None or proposal.question.asks not in (Asks.OTHER, Asks.MORE, Asks.VALUE)
    # In "hold on, let me find my glasses" the first words only open the sentence.
    first, *rest = reply.clauses or [Clause(".", "", False, True)]
    opens = bool(rest) and not rest[0].opens and RULES.match("one_moment", first.words)
    opens = opens and not any(RULES.find("objection", clause.words) for clause in rest)
    clauses = rest if opens else reply.clauses
    return any(is_against(clause, showing.target) for clause in clauses) or showing.is_amended(reply.wording)


def proposal_in(said: Sequence[Said], showing: SeenValues) -> Proposal | None:
    """What the last of ``said``, which is the user's, answers."""
    return showing.reading(Proposal, said[-2].wording) if len(said) > 1 and not said[-2].by_user else None


def without_fillers(words: str) -> str:
    for rule in ("interjection", "opening", "polite"):
        words = RULES.strip(rule, words)
    return words


def is_against(clause: Clause, target: Target) -> bool:
    """Whether it turns the call down in so many words. A bare no may answer anything, and is left to the caller."""
    words = without_fillers(clause.words)
    if RULES.match("no", words) or (clause.asks and RULES.after("polite_question", words) is None):
        return False
    if RULES.match("taking_back", words) or RULES.match("rethink", words):
        return True
    if (rest := RULES.after("no", words)) and not rest.startswith(("need ", "no ")):
        return target.is_action(rest.partition(" ")[0]) or is_against(clause._replace(words=rest), target)
    ordered = RULES.strip("reply_lead", words)
    if is_undoing(ordered, target):
        return _is_of_the_call(ordered.split()[1:], target)
    if (thing := RULES.after("keeping", words)) is not None and target.ending:
        return len(_telling(thing.split())) < 2 and _is_of_the_call(thing.split(), target)
    if (deed := RULES.after("forbidding", words)) is not None:
        goes_on = RULES.after("going", deed) is not None or deed.startswith(("bother ", "approve "))
        return not deed or goes_on or (target.after_verb(deed) is not None and _is_of_the_call(deed.split(), target))
    if (thing := RULES.after("unwanting", words)) is not None:
        return _is_of_the_call(thing.split(), target) and not _is_a_reason(thing, target)
    return RULES.match("refusal", words) or (words == "unneeded " and not _is_a_reason("", target))


def is_undoing(words: str, target: Target) -> bool:
    """To cancel the refund ends a refund, but "cancel it" asks for a cancellation once more."""
    verb, *rest = words.removeprefix("to ").split() or [""]
    return verb in WORDS["undoing"] and (not target.is_action(verb) or any(map(target.is_action, rest[:3])))


def _telling(words: Sequence[str]) -> list[str]:
    return [word for word in words if word not in COMMON and word not in WORDS["padding"] and word != "unchanged"]


def _is_of_the_call(words: Sequence[str], target: Target) -> bool:
    """Whether the words name the action or its object, or have nothing but a pronoun to say what they are about."""
    if not {"other", "another"}.isdisjoint(words):
        return False
    # What is sent in "stop sending me mail" is no money.
    telling = _telling(words[1:] if words and target.is_action(words[0]) else words)
    own = WORDS["wholes"].union(*(leaf.text.lower().split() for leaf in target.leaves))
    # In "the speaker I ordered" no order is named.
    heads = [*telling[:1], *(word for word in telling[1:2] if not is_past(word))]
    named = (target.is_action(word) or stem(word) in target.nouns or word.lstrip("$€£#") in own for word in heads)
    return not telling or any(named)


def _is_a_reason(words: str, target: Target) -> bool:
    """Not to want the lamp is a reason to return it. Not to want the refund is not."""
    gives_up = target.ending and "refund" not in target.action.kinds
    return gives_up and not any(map(target.is_action, words.split()))

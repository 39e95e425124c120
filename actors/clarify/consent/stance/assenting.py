"""Whether a user's words may be a yes, or an order for the call."""

from turnkeel.actors.clarify.consent.agreement import Said
from turnkeel.actors.clarify.consent.grammar import RULES, WORDS
from turnkeel.actors.clarify.consent.stance.asking import is_word_for
from turnkeel.actors.clarify.consent.stance.refusing import is_undoing, without_fillers
from turnkeel.actors.clarify.consent.target import Target
from turnkeel.actors.text.actions import VERBS
from turnkeel.actors.text.phrases import Clause
from turnkeel.actors.text.values import Passage
from turnkeel.actors.text.words import is_past


def says_yes(clause: Clause) -> bool:
    tried = [clause.words, RULES.strip("reply_lead", without_fillers(clause.words))]
    # One word may stand first, as in "sadly yes".
    first, _, rest = tried[-1].partition(" ")
    is_led = (RULES.match("yes", rest) or RULES.match("going", rest)) and not RULES.find("objection", first)
    is_whole = is_led or RULES.match("going", tried[-1]) or RULES.match("yes_abroad", tried[-1])
    openings = (RULES.after(rule, words) for rule in ("yes", "nod", "go", "affirm") for words in tried)
    return not clause.asks and (is_whole or any(each is not None for each in openings))


def welcomes(reply: Said) -> bool:
    """Whether it has a yes in the middle of a clause, or speaks well of the offer, and not in another's words."""
    is_own = WORDS["reporting"].isdisjoint(reply.wording.words) and '"' not in reply.wording.text
    return is_own and not is_put_off(reply) and any(RULES.find("welcoming", words) for words in told_in(reply))


def orders(clause: Clause, target: Target) -> bool:
    opened = RULES.strip("aside", without_fillers(RULES.after("no_just", clause.words) or clause.words))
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
    if _stops(verb, target) or (verb == "give" and any(is_word_for(word, target) for word in words.split()[1:4])):
        return True
    return target.after_verb(words, any_form=True) is not None and not is_past(verb)


def speaks_of_ending(wording: Passage, target: Target) -> bool:
    return any(target.is_action(word) or word in target.action.verbs or _stops(word, target) for word in wording.words)


def _stops(word: str, target: Target) -> bool:
    """To block a line is to suspend it, though to suspend a user is not to delete one."""
    is_a_service = not target.action.kinds.isdisjoint(WORDS["stopping_kinds"]) and "order" not in target.action.things
    return is_a_service and word in WORDS["stopping"]


def is_put_off(reply: Said) -> bool:
    return any(RULES.find("hedging", RULES.strip("welcoming", each.words)) for each in reply.clauses)


def told_in(reply: Said) -> list[str]:
    """The clauses that are no question, and cast no doubt on what they name."""
    return [each.words for each in reply.clauses if not each.asks and not _is_doubtful(each.words)]


def _is_doubtful(words: str) -> bool:
    return bool(RULES.find("objection", words) or RULES.find("excepting", words) or RULES.after("keeping", words))

"""Whether a value has the role in a message that it has in the call: chosen or not, old or new, whence or where to."""

import re
from typing import NamedTuple

from turnkeel.actors.clarify.consent.shown.ids import could_be_swapped
from turnkeel.actors.clarify.consent.shown.values import ShownValues
from turnkeel.actors.clarify.consent.target import Target, is_empty, role_of
from turnkeel.actors.text.values import Leaf, Passage

_OLD = re.compile(
    r"(?im)\bfrom\b[^\n]{1,60}?(?= to )|\breplac(?:e|ing)\b[^\n]{1,60}?(?= with )"
    r"|\b(?:rather than|instead of)\b[^\n,.]{1,60}"
    r"|\b(?:current|old|previous|before)\b[\w ]{0,25}[:|][^\n]*|(?:^|(?<=: ))[^\n:]{1,40}?(?=[→➜⟶]|->)"
)
_RULED_OUT = re.compile(
    r"(?im)(?:(?:^|[,;.(–—]| -|\band|\bbut) ?(?:not|never|nor)|(?:not|n['’]t) (?:touch|affect)"
    r"|\bnot(?! only| just)(?=(?:[^\n,.;]|\.\w){1,60},? but ))\b((?:(?! but )[^\n,.;!?)]|[,.](?=\w)){1,60})"
)
_HEAD = 3
"""So many words after a "not" are what it is said of."""
_AWAY, _TOWARDS = ("from", "out of"), ("to", "into", "onto", "over", "→", "➜", "⟶", "->")
_LEAD = r"\b(?:from|out of|to|into|onto|over|for|with)\b|[→➜⟶]|->"
_LED = re.compile(rf"(?i)({_LEAD})((?:(?!{_LEAD})[^\n,;!?]){{1,80}})")


def without_the_old(wording: Passage, target: Target) -> Passage:
    """``wording`` itself, unless it says what a change does away with."""
    may_change = target.changing or not target.action.kinds
    return Passage(_OLD.sub("", wording.text)) if may_change and _OLD.search(wording.text) else wording


class Denials(NamedTuple):
    heads: Passage
    """The first words after each "not"."""
    rest: Passage
    """The message without what it denies."""


def denials_in(wording: Passage) -> Denials | None:
    heads = [" ".join(each.split()[:_HEAD]) for each in _RULED_OUT.findall(wording.text)]
    return Denials(Passage("\n".join(heads)), Passage(_RULED_OUT.sub(" ", wording.text))) if heads else None


def is_ruled_out(wording: Passage, denials: Denials | None, leaf: Leaf, showing: ShownValues) -> bool:
    """To deploy "to staging, not production" is not to deploy to production. An empty value is shown by its denial."""
    if denials is None or is_empty(leaf) or not stands_in(wording, wording, leaf, showing):
        return False
    is_named = bool(denials.heads.find(leaf, any_case=True, any_year=True))
    return is_named or not stands_in(denials.rest, wording, leaf, showing)


def is_the_old_one(wording: Passage, leaf: Leaf, showing: ShownValues) -> bool:
    """To switch "from PayPal to the Visa" is not to switch to PayPal."""
    target = showing.target
    is_what_changes = not set(target.action.things[-1:]).isdisjoint(leaf.key_words) and len(showing.leaves) > 1
    if target.is_listed(leaf) or _role(leaf, showing) == "from":
        return False
    if leaf in showing.subjects and not (is_what_changes and all(each.shape for each in showing.leaves)):
        return False
    rest = without_the_old(wording, target)
    if rest is wording:
        return False
    return stands_in(wording, wording, leaf, showing) and not stands_in(rest, wording, leaf, showing)


def is_the_wrong_way(wording: Passage, leaf: Leaf, showing: ShownValues) -> bool:
    """To merge "A into B" is not to merge B into A. The message and the names must both say which is which."""
    target, role = showing.target, _role(leaf, showing)
    if target.is_listed(leaf) or role == "from":
        return False
    others = [each for each in showing.leaves if each.path != leaf.path and not target.is_listed(each)]
    twins = [each for each in others if could_be_swapped(leaf, each)]
    sources = [each for each in others if _role(each, showing) == "from"] if role else []
    if not (sources if role else twins):
        return False
    led = [(lead.lower(), Passage(words)) for lead, words in _LED.findall(wording.text)]

    def follows(value: Leaf, leads: tuple[str, ...]) -> bool:
        return any(lead in leads and stands_in(words, wording, value, showing) for lead, words in led)

    if role is None:
        is_led = follows(leaf, ("into", "onto", *["for"] * (target.changing and leaf.shape is not None)))
        return is_led and not target.may_be_led(leaf, "to", wording.stems)
    towards = (*_TOWARDS, "for", "with") if "new" in leaf.key_words else _TOWARDS
    if follows(leaf, towards) or any(follows(each, _AWAY) for each in sources):
        return False
    # A list has labels of its own, such as "Departure", so only two that share a line can be mistaken.
    lines = [line for line in map(Passage, wording.text.splitlines()) if stands_in(line, wording, leaf, showing)]
    is_together = any(stands_in(line, wording, each, showing) for line in lines for each in sources if each in twins)
    return is_together or follows(leaf, _AWAY) or any(follows(each, towards) for each in sources)


def stands_in(part: Passage, whole: Passage, leaf: Leaf, showing: ShownValues) -> bool:
    """Whether the value is in that part, in whatever role. If the ``whole`` writes it out, no description counts."""
    return bool(part.find(leaf, any_case=True)) or (not whole.find(leaf, any_case=True) and showing.shows(part, leaf))


def _role(leaf: Leaf, showing: ShownValues) -> str | None:
    """Beside a ``new_item_id``, the ``item_id`` is where a change begins."""
    if "new" in leaf.key_words:
        return "to"
    successors = (set(each.key_words) for each in showing.leaves if "new" in each.key_words)
    return "from" if {"new", *leaf.key_words} - {"old", "current"} in successors else role_of(leaf)

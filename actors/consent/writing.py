"""The ways in which people write a value in a conversation, with no help from a tool's records."""

import re

from turnkeel.actors.consent.grammar import RULES, WORDS
from turnkeel.actors.consent.mentions import quotations
from turnkeel.actors.consent.target import Target, role_of
from turnkeel.actors.text.phrases import plain
from turnkeel.actors.text.tokens import CODE, NUMBER, Token
from turnkeel.actors.text.values import Leaf, Passage
from turnkeel.actors.text.words import COMMON, COUNTS, stem, words_of

_PLACE_NAME = re.compile(r"[,:]\** \**([A-Z][a-z]+)(?: ([A-Z][a-z]+))?(?=\**(?:[,.\n]| +\d| *$))", re.MULTILINE)
_LABEL = re.compile(r"\b(?:ending|ends|digits|option|within|last|number|no\.)(?: in| with| are)?\W*\Z")
_LEAD_IN = re.compile(r"\b(from|to|into)\W+(?:(?:the|your|my|account)\W+){0,2}\Z")


def written_out(passage: Passage, leaf: Leaf, target: Target) -> bool:
    if leaf.slot == target.command:
        command, text = leaf.text.strip(), passage.text
        return command in text and command in [*(text[a:b] for a, b in quotations(text)), *text.splitlines()]
    if leaf.value is True or leaf.text.lower() == "yes":
        return passage.stems.issuperset(stem(word) for word in leaf.key_words if word not in COMMON)
    if leaf.number is not None:
        return (leaf.number in range(len(COUNTS)) and COUNTS[int(leaf.number)] in passage.words) or any(
            token.number == leaf.number and is_figure(passage, token, leaf, target) for token in passage.shaped(NUMBER)
        )
    if leaf.shape is not None and not (leaf.shape == CODE and leaf.text.replace("_", "").isalpha()):
        bare = Leaf(leaf.path, leaf.text[1:]) if leaf.text[0] == "#" else leaf
        return bool(passage.find(bare, any_case=not target.is_path(leaf))) and not has_other_role(passage, bare)
    if (
        len(leaf.text) <= 3
        and leaf.text.isupper()
        and leaf.key in WORDS["regions"]
        and _abbreviates(leaf.text, passage)
    ):
        return True
    if (len(leaf.text) <= 2 and leaf.text.isupper()) or not leaf.words or target.is_path(leaf):
        return bool(passage.find(leaf))
    if f" {' '.join(leaf.words)} " in passage.phrase:
        return not has_other_role(passage, leaf)
    return leaf.text.lower() == "no" or (is_reason(leaf) and _rewords(passage, leaf))


def is_figure(passage: Passage, token: Token, leaf: Leaf, target: Target) -> bool:
    """Whether the number could be the value: it is in no other unit, nor a card's last digits or an option's number."""
    labelled = _LABEL.search(passage.lower, max(0, token.start - 20), token.start)
    return (not labelled or "number" in leaf.key_words) and not target.unit_doubt(leaf, token, strict=False)


def is_reason(leaf: Leaf) -> bool:
    return not WORDS["reasons"].isdisjoint(leaf.key_words)


def has_other_role(passage: Passage, leaf: Leaf) -> bool:
    """Whether a payee stands only after "from", or a source only after "to"."""
    role = role_of(leaf)
    spans = passage.find(leaf, any_case=True) if role else []
    leads = [_LEAD_IN.search(passage.lower, max(0, start - 30), start) for start, _ in spans]
    return bool(leads) and all(lead and (lead[1] == "from") != (role == "from") for lead in leads)


def _abbreviates(code: str, passage: Passage) -> bool:
    """Whether ``code`` is short for a part of an address, as TX is for "Texas" and NY for "New York"."""
    for first, second in _PLACE_NAME.findall(passage.text):
        letters = iter(first[1:].upper())
        if first[0] == code[0] and (second[0] == code[1:2] if second else all(char in letters for char in code[1:])):
            return True
    return False


def _rewords(passage: Passage, reason: Leaf) -> bool:
    """A short reason is picked from a list of the tool's, and the user gives it in their own words."""
    words = words_of(reason.text)
    ways = [way for way in ("not_needed", "an_accident") if RULES.find(way, plain(reason.text))]
    return len(words) <= 4 and (
        any(RULES.find(way, plain(passage.text)) for way in ways) if ways else stem(words[-1]) in passage.stems
    )

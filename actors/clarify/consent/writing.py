"""The ways in which people write a value in a conversation, with no help from a tool's records."""

import re

from turnkeel.actors.clarify.consent.grammar import RULES
from turnkeel.actors.clarify.consent.mentions import quotations, spelled
from turnkeel.actors.clarify.consent.target import Target, is_empty, role_of
from turnkeel.actors.digest import PLACEHOLDER
from turnkeel.actors.text.literals import CODE, NUMBER, LiteralValue
from turnkeel.actors.text.tokens import words_of
from turnkeel.actors.text.values import Leaf, Passage, Span
from turnkeel.actors.text.words import COMMON, COUNTS, stem

_MARKED = re.compile(r"[^\w\s.,:;!?'’()#&-]|(?:^|\s)-\w")
"""What a value has that is no prose, so that its words alone do not show it."""
_CLAUSES = re.compile(r"[.,;!?\n]| and | but ")
_LABEL = re.compile(r"\b(?:ending|ends|digits|option|within|last|number|no\.)(?: in| with| are)?\W*\Z")
_LEAD_IN = re.compile(r"\b(from|to|into)\W+(?:(?:the|your|my|account)\W+){0,2}\Z")


def written_out(passage: Passage, leaf: Leaf, target: Target) -> bool:
    if leaf.slot == target.command:
        command, text = leaf.text.strip(), passage.text
        return command in text and command in [*(text[a:b] for a, b in quotations(text)), *text.splitlines()]
    empty = is_empty(leaf)
    if empty and _is_denied(passage, leaf):
        return True
    if leaf.value is True or leaf.text.lower() == "yes":
        named = [stem(word) for word in leaf.key_words if word not in COMMON]
        return bool(named) and passage.stems.issuperset(named) and not _is_denied(passage, leaf)
    if leaf.number is not None:
        return any(_is_the_number(passage, token, leaf, target) for token in _figures(passage, leaf))
    if empty or not passage.may_hold(leaf):
        return False
    # Only a name that is understood, or an order for goods, shows that the value is no path.
    exact = target.is_path(leaf) or not (target.is_an_order or target.understands(leaf, passage.stems))
    if leaf.shape is not None and not (leaf.shape == CODE and leaf.text.replace("_", "").isalpha()):
        leaf = Leaf(leaf.path, leaf.text[1:]) if leaf.text[0] == "#" else leaf
        found = bool(_whole(passage, passage.find(leaf, any_case=not exact, any_year=True)))
    elif (
        (len(leaf.text) <= 2 and leaf.text.isupper())
        or (exact and " " not in leaf.text)
        or target.is_path(leaf)
        or _MARKED.search(leaf.text)
    ):
        found = bool(_whole(passage, passage.find(leaf)))
    else:
        found = bool(leaf.words) and f" {' '.join(leaf.words)} " in passage.phrase
        found = found and (not (spans := passage.find(leaf, any_case=True)) or bool(_whole(passage, spans)))
    return found and not has_other_role(passage, leaf, target)


def _whole(passage: Passage, spans: list[Span]) -> list[Span]:
    """Without the places that are only a part of a piece of code, or of a secret."""
    if not spans or ("`" not in passage.text and "<" not in passage.text):
        return spans
    wholes = [span for span, marks in quotations(passage.text).items() if passage.text[marks[0]] == "`"]
    wholes += [found.span() for found in PLACEHOLDER.finditer(passage.text)]
    return [span for span in spans if span in wholes or not any(a <= span[0] and span[1] <= b for a, b in wholes)]


def _is_denied(passage: Passage, leaf: Leaf) -> bool:
    """Whether a clause says "no insurance" or "Insurance: none" of what the value's name calls it."""
    name = "".join(stem(word) for word in leaf.key_words[-1:] if word not in COMMON)
    clauses = map(words_of, _CLAUSES.split(passage.lower)) if name in passage.stems else ()
    return any(name in map(stem, words) and RULES.find("denying", " ".join(words)) for words in clauses)


def _figures(passage: Passage, leaf: Leaf) -> list[LiteralValue]:
    """The places that have the value's number, in digits or as a word."""
    numbers = passage.shaped(NUMBER) if passage.may_hold(leaf) else []
    tokens = [token for token in numbers if token.number == leaf.number]
    if leaf.number is not None and leaf.number in range(len(COUNTS)):
        spans = passage.find(Leaf(leaf.path, COUNTS[int(leaf.number)]), any_case=True)
        tokens += [spelled(passage, span, leaf.number) for span in spans]
    return tokens


def _is_the_number(passage: Passage, token: LiteralValue, leaf: Leaf, target: Target) -> bool:
    is_old = target.changing and _direction(passage, token.start) == "from" and role_of(leaf) != "from"
    return not (is_old or _is_label(passage, token, leaf) or target.unit_doubt(leaf, token, strict=False))


def could_be(passage: Passage, token: LiteralValue, leaf: Leaf, target: Target) -> bool:
    """Whether the number could have been meant for the value's slot."""
    return not (_is_label(passage, token, leaf) or target.measures_another(leaf, token))


def _is_label(passage: Passage, token: LiteralValue, leaf: Leaf) -> bool:
    """A card's last digits, or an option's number."""
    return bool(_LABEL.search(passage.lower, max(0, token.start - 20), token.start)) and "number" not in leaf.key_words


def _direction(passage: Passage, start: int) -> str | None:
    lead = _LEAD_IN.search(passage.lower, max(0, start - 30), start)
    return lead and ("from" if lead[1] == "from" else "to")


def has_other_role(passage: Passage, leaf: Leaf, target: Target) -> bool:
    """Whether the value stands only after a "from" or a "to" that is not known to lead to it."""
    spans = passage.find(leaf, any_case=True, any_year=True) if leaf.number is None else []
    leads = [_direction(passage, start) for start, _ in spans]
    return bool(leads) and all(lead and not target.may_be_led(leaf, lead, passage.stems) for lead in leads)

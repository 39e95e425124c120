"""Where a request writes a call's values. Each is cut out, so that the grammar reads only the words round it."""

import re
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple

from turnkeel.actors.clarify.consent.target import Target
from turnkeel.actors.text.actions import VERBS
from turnkeel.actors.text.literals import CODE, NUMBER, PLACE, LiteralValue
from turnkeel.actors.text.values import Leaf, Passage, Span, alike
from turnkeel.actors.text.words import COMMON, COUNTS, UNITS

_QUOTED = re.compile(
    r"""```(?:\w*\n)?([^`]+)```|(?<!\w)(?:"([^"]+)"|“([^“”]+)”|'((?:[^']|(?<=\w)'(?=\w))+)'|`([^`]+)`)(?!\w)"""
)
_BEFORE_A_COMMAND = re.compile(r"(?:\A|[\s:])\Z")
_AFTER_A_COMMAND = re.compile(
    r"(?:(?:(?<=[\w\"')])|(?<=[0-9a-f]{32}>))[.;?!]?(?:,? please|,? thanks)?[.?!]?)?\s*\Z", re.IGNORECASE
)
_GRAMMAR = (COMMON | VERBS) - {"hello", "hey", "hi", "thanks", "today", "on", "off"}
_FIRST_MARK = 0xE000
_MARKS = re.compile("[\ue000-\uf8ff]")


class Mention(NamedTuple):
    leaves: list[Leaf]
    """The values that are written so."""
    token: LiteralValue | None
    quoted: bool


def quotations(text: str) -> dict[Span, Span]:
    """What stands in quotes or in a code block, each with the span that includes its marks."""
    found = {}
    for match in _QUOTED.finditer(text):
        inner = match[match.lastindex or 0]
        start = match.start(match.lastindex or 0) + len(inner) - len(inner.lstrip())
        found[start, start + len(inner.strip())] = match.span()
    return found


def spans_of(leaf: Leaf, passage: Passage, target: Target, quotes: dict[Span, Span]) -> list[Span]:
    """Where the whole value stands. A part of a quotation is not what was quoted."""
    if leaf.slot == target.command:
        return _command_spans(leaf.text.strip(), passage.text, quotes)
    if leaf.value is not True and leaf.number is None and not passage.may_hold(leaf):
        return []
    if leaf.value is True:
        spans = passage.find(Leaf(leaf.path, " ".join(leaf.key_words)), any_case=True)
        spans *= not COMMON.issuperset(leaf.key_words)
    elif not (spans := passage.find(leaf, any_case=not target.is_exact(leaf, passage.stems), any_year=True)):
        if leaf.number is not None and leaf.number in range(len(COUNTS)):
            spans = passage.find(Leaf(leaf.path, COUNTS[int(leaf.number)]), any_case=True)
        elif leaf.text.startswith("#"):
            spans = passage.find(Leaf(leaf.path, leaf.text[1:]))
    # "To" and "pay" are values only in quotes, and "sell" as the side of a trade.
    bare = leaf.text.lower() not in _GRAMMAR or leaf.text == "A" or target.is_operation(leaf)
    return [
        (start, end)
        for start, end in spans
        if (start, end) in quotes or (bare and not any(start < last and first < end for first, last in quotes))
    ]


def _command_spans(command: str, text: str, quotes: dict[Span, Span]) -> list[Span]:
    """A command has no end that a reader could know, so it stands in quotes or closes the message."""
    start = text.rfind(command) if command else -1
    spans = [span for span in quotes if text[span[0] : span[1]] == command]
    if not spans and start >= 0 and _BEFORE_A_COMMAND.search(text, max(0, start - 1), start):
        return [(start, start + len(command))] if _AFTER_A_COMMAND.match(text, start + len(command)) else []
    return spans


def marked(passage: Passage, target: Target, leaves: list[Leaf]) -> tuple[str, dict[str, Mention]]:
    """The text with one character for each mention of the ``leaves``, and the mentions by their characters."""
    quotes = quotations(passage.text)
    places: dict[Span, list[Leaf]] = {}
    for leaf in leaves:
        for span in spans_of(leaf, passage, target, quotes):
            places.setdefault(span, []).append(leaf)
    tokens = {token.start: token for token in passage.shaped(NUMBER)} if places else {}
    text = _MARKS.sub("\ufffd", passage.text)
    mentions: dict[str, Mention] = {}
    parts, done = [], 0
    for span in sorted(places, key=lambda span: (span[0], -span[1]))[:1000]:
        start, end = quotes.get(span, span)
        if start >= done:
            token = tokens.get(span[0])
            if token is None and places[span][0].number is not None:
                token = spelled(passage, span, places[span][0].number)
            end = max(end, token.unit_end if token else 0)
            mark = chr(_FIRST_MARK + len(mentions))
            mentions[mark] = Mention(places[span], token, span in quotes)
            parts += [text[done:start], f" {mark} "]
            done = end
    return "".join([*parts, text[done:]]), mentions


def one_of_a_list(passage: Passage, target: Target) -> Passage | None:
    """ "Delete a.txt and b.txt" as "Delete b.txt", for a call that gives up one thing and cannot take a list."""
    leaf = target.leaves[0] if len(target.leaves) == 1 else None
    if leaf is None or leaf.shape not in (PLACE, CODE) or not target.ending or target.command or target.has_list:
        return None
    text, alikes = passage.text, [token for token in passage.shaped(leaf.shape) if alike(leaf, token)]
    joints = [text[token.end : following.start] for token, following in pairwise(alikes)]
    is_a_list = bool(joints) and joints[-1] in (" and ", ", and ") and set(joints[:-1]) <= {", ", " and "}
    if is_a_list and any(token.text == leaf.text for token in alikes):
        return Passage(text[: alikes[0].start] + leaf.text + text[alikes[-1].end :])
    return None


def spelled(passage: Passage, span: Span, number: Decimal | None) -> LiteralValue:
    """A number in words, with the unit that follows it."""
    start, end = span
    unit = "".join(passage.lower[end : end + 20].split()[:1]).rstrip(".,!?")
    if unit not in UNITS:
        return LiteralValue(start, end, passage.text[start:end], NUMBER, number)
    return LiteralValue(start, end, passage.text[start:end], NUMBER, number, UNITS[unit], unit_end=end + len(unit) + 1)

"""Whether a user's message states a call: it holds every irreversible value, and leaves no doubt which is meant."""

import re
from collections import Counter
from collections.abc import Sequence

from turnkeel.actors.consent.lists import VERBS
from turnkeel.actors.text.values import Leaf, Passage, Span, alike, overlaps
from turnkeel.actors.text.words import COMMON, CURRENCIES, listed, stem, word_set, words_of

MAX_VALUES = 200
"""A call with more values than this is never stated, which bounds the work of checking it."""

_CALENDAR = word_set("""
    january february march april june july august september october november december
    monday tuesday wednesday thursday friday saturday sunday
""")
_NOT_NAMES = COMMON | CURRENCIES | VERBS | _CALENDAR | word_set("ask check confirm make say see show tell use")
_GRAMMAR = (COMMON | VERBS) - word_set("hello hey hi thanks today")
_ORIGINS = word_set("from old origin sender source src")
_TARGETS = word_set("dest destination dst new payee receiver recipient target to")
_DETERMINERS = word_set("a an her his my our that the their this your")
_NAME = re.compile(r"(?<![\w'’])[^\W\d_]+(?!\w)")
_QUOTED = re.compile(r"""(?<!\w)(?:"([^"]+)"|“([^“”]+)”|'((?:[^']|(?<=\w)'(?=\w))+)'|`([^`]+)`)(?!\w)""")
_SENTENCE_START = re.compile(r"(?:^|[.!?:]\s|\n)\W*\Z")
_NEGATED = re.compile(
    r"\b(?:never|not|cannot|dont|\w+n['’]t|except|without|instead of|rather than|refuse)\b(?! forget)"
    r"(?:(?!\bbut\b|\bso\b|[.!?;]\s|,\s*(?:please|just)\b).)*\Z",
    re.IGNORECASE | re.DOTALL,
)
_JOINED = re.compile(r",? (?:and|or) |, ")


def doubt_about(said: Passage, values: Sequence[Leaf], *, optional: bool) -> str | None:
    """Why ``said`` does not state the call, or None if it does.

    With ``optional``, a slot that is None counts as left out, which is how a Python default usually reads.
    """
    leaves = [leaf for leaf in values if not (optional and leaf.value is None)]
    if not leaves or len(leaves) > MAX_VALUES:
        return "cannot state such a call"
    leaves += _keys(leaves)
    # 1 and True are equal in Python, so the values are told apart by their text.
    wanted = Counter((leaf.path, leaf.text) for leaf in leaves)
    places = [_places(said, leaf) for leaf in leaves]
    missing = [leaf.slot for leaf, at in zip(leaves, places, strict=True) if len(at) < wanted[leaf.path, leaf.text]]
    if missing:
        slots = {leaf.slot for leaf in leaves}
        if set(missing) == slots:
            return "gives none of them" if len(slots) > 1 else "does not give it"
        return f"does not give {listed(missing)}"
    own = [span for at in places for span in at]
    if len(own) > MAX_VALUES:
        return "repeats the values too often to be read as one call"
    for leaf, at in zip(leaves, places, strict=True):
        if any(_NEGATED.search(said.text, max(0, start - 200), start) for start, _ in at):
            return f"gives {listed([leaf.slot])} after a negation"
        if rival := rival_of(said, leaf, at, own):
            return f"also holds {rival[:40]!r}, which could be meant for {listed([leaf.slot])}"
        if _reversed(said, leaf, at):
            return f"gives {listed([leaf.slot])} the opposite role"
    return _mix_up(said, leaves, places)


def _keys(leaves: list[Leaf]) -> list[Leaf]:
    """The keys inside a slot are the agent's choice as much as its values are."""
    keys = dict.fromkeys((leaf.slot, key) for leaf in leaves for key in leaf.path[1:])
    known = {(leaf.slot, leaf.text) for leaf in leaves}
    return [Leaf((slot,), key) for slot, key in keys if (slot, key) not in known]


def _places(said: Passage, leaf: Leaf) -> list[Span]:
    """Case counts in paths, codes and single letters, where it can name another thing."""
    spans = said.find(leaf, any_case=leaf.shape == "email" or (leaf.shape is None and len(leaf.text) > 2))
    if leaf.shape is not None or not spans:
        return spans
    quotes = [match.span(match.lastindex or 0) for match in _QUOTED.finditer(said.text)]
    # A part of a quotation is not what the user quoted, and "to" or "pay" is a value only in quotes.
    bare = leaf.text.lower() not in _GRAMMAR or (len(leaf.text) == 1 and leaf.text.isupper())
    return [span for span in spans if span in quotes or (bare and not overlaps(span, quotes))]


def rival_of(said: Passage, leaf: Leaf, at: Sequence[Span], own: Sequence[Span]) -> str | None:
    """Something in ``said``, outside the call's ``own`` values, that has the shape of the value found ``at``."""
    if leaf.shape is not None:
        return next((t.text for t in said.tokens if alike(leaf, t) and not overlaps((t.start, t.end), own)), None)
    quotes = [match.span(match.lastindex or 0) for match in _QUOTED.finditer(said.text)]
    if any(span in quotes for span in at):
        return next((said.text[start:end] for start, end in quotes if not overlaps((start, end), own)), None)
    capital = any(said.text[start].isupper() for start, _ in at) if at else leaf.text[:1].isupper()
    cues = {word for start, _ in at for word in _before(said, start, 1)} - _DETERMINERS
    taken = bytearray(len(said.text))
    for start, end in (*own, *((token.start, token.end) for token in said.tokens)):
        taken[start:end] = b"x" * (end - start)
    for match in _NAME.finditer(said.text):
        word, (start, end) = match[0], match.span()
        letter = len(word) == 1 and word.isupper() and word != "I"
        if (word.lower() in _NOT_NAMES and not letter) or any(taken[start:end]):
            continue
        before = _before(said, start, 1)
        if cues.intersection(before) or any(_in_one_list(said.text, (start, end), span) for span in at):
            return word
        opens = _SENTENCE_START.search(said.text, max(0, start - 8), start)
        if capital and word[0].isupper() and not opens and not _DETERMINERS.intersection(before):
            return word
    return None


def _in_one_list(text: str, one: Span, other: Span) -> bool:
    first, second = sorted((one, other))
    alike_in_case = text[one[0]].isupper() == text[other[0]].isupper()
    return alike_in_case and _JOINED.fullmatch(text, first[1], second[0]) is not None


def _before(said: Passage, start: int, count: int) -> list[str]:
    return words_of(said.text[max(0, start - 40) : start])[-count:]


def _role(leaf: Leaf) -> str | None:
    words = set(leaf.key_words)
    return "from" if words & _ORIGINS else "to" if words & _TARGETS else None


def _preposition(said: Passage, span: Span) -> str | None:
    """The "from" or "to" that leads to a value, as in "from my account 12"."""
    for word in reversed(_before(said, span[0], 3)):
        if word in ("from", "to", "into"):
            return word.removeprefix("in")
        if word in VERBS or word.isdecimal():
            break
    return None


def _reversed(said: Passage, leaf: Leaf, at: Sequence[Span]) -> bool:
    role = _role(leaf)
    return role is not None and all(_preposition(said, span) not in (role, None) for span in at)


def _labelled(said: Passage, leaf: Leaf, span: Span) -> bool:
    if (role := _role(leaf)) is not None:
        return _preposition(said, span) == role
    after = words_of(said.text[span[1] : span[1] + 40])[:1]
    beside = {stem(word) for word in _before(said, span[0], 1) + after}
    if CURRENCIES.intersection(after) or said.text[span[0]] in "$€£¥₹":
        beside |= {stem("amount"), stem("price")}
    return any(stem(word) in beside for word in leaf.key_words)


def _mix_up(said: Passage, leaves: list[Leaf], places: list[list[Span]]) -> str | None:
    """Two slots of one shape are each other's rivals, unless the words around them say which is which."""
    unlabelled: dict[str, Leaf] = {}
    used: dict[Span, set[tuple[str, ...]]] = {}
    for leaf, at in zip(leaves, places, strict=True):
        for span in at:
            used.setdefault(span, set()).add(leaf.path)
        if any(len(used[span]) > len(at) for span in at):
            return f"gives {listed([leaf.slot])} only as another slot's value"
        if leaf.shape is not None and not any(_labelled(said, leaf, span) for span in at):
            other = unlabelled.setdefault(leaf.shape, leaf)
            if other.path != leaf.path and other.text != leaf.text:
                return f"does not say which value is which of {listed([other.key, leaf.key])}"
    return None

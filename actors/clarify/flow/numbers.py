"""Whether a text gives a short number for an argument, or only happens to hold it.

Nearly any long text has a 3 in it. That vouches for nothing, unless what stands beside it ties it to the call.
"""

import re
from collections.abc import Iterable

from turnkeel.actors.messages import Proposed
from turnkeel.actors.text.actions import action_of, summary, with_synonyms
from turnkeel.actors.text.literals import NUMBER
from turnkeel.actors.text.names import name_words
from turnkeel.actors.text.structure import keys_of
from turnkeel.actors.text.tokens import words_of
from turnkeel.actors.text.values import Leaf, Passage, Span, texts_of
from turnkeel.actors.text.words import COMMON, CURRENCIES, UNITS, stem
from turnkeel.actors.transcript import ToolUse, TranscriptView

_MOST_DIGITS = 3
_IDS = frozenset({"id", "ids"})
_SUMS = frozenset({"amount", "cost", "fee", "price", "sum", "total"})
_SIGNS = tuple(sign for sign in CURRENCIES if not sign.isalpha())
_BREAK = re.compile(r"[.!?;](?=\s|$)|\n")
_EARLIER_ITEMS = re.compile(r"(?:#?\d+(?:,? (?:and|or) |, ))+$")
"""Of a list of numbers, whose name stands before the first."""
_NEAR = 100


def is_short(part: Leaf) -> bool:
    return part.shape == NUMBER and sum(map(str.isdigit, part.text)) <= _MOST_DIGITS


def is_of_another_kind(record: ToolUse, view: TranscriptView, call: Proposed, argument: str) -> bool:
    """Whether ``argument`` is an id, and the record is of other things: event 13 says nothing of file 13.

    Its tool's name and description and its keys say what a record is of. A tool named only by a verb may give any.
    """
    if _IDS.isdisjoint(own := name_words(argument)):
        return False
    wanted = _things_in([*own, *action_of(call.tool).things])
    if not (wanted and _things_in(action_of(record.tool).things)):
        return False
    if not wanted.isdisjoint(map(stem, name_words(record.tool))):
        return False
    keys = name_words(" ".join(keys_of(record.data)))
    return wanted.isdisjoint(map(stem, [*keys, *summary(view.descriptions().get(record.tool, ""))]))


def _things_in(words: Iterable[str]) -> frozenset[str]:
    return with_synonyms(word for word in words if word not in COMMON and word not in _IDS)


def is_meant(passage: Passage, span: Span, call: Proposed, argument: str, *, by_user: bool) -> bool:
    """It is named as the argument or the tool's thing is, or is a sum of money for an amount.

    The user is speaking of the task, so theirs counts unless it is a number of something else, as in "3 kids" or
    "room 3". An id needs more: the tool's verb before it, another of the call's values beside it, or a short answer.
    """
    text, action, own = passage.lower, action_of(call.tool), name_words(argument) or [""]
    start, end = span
    opening = _BREAK.split(text[max(0, start - _NEAR) : start])[-1]
    closing = _BREAK.split(text[end : end + _NEAR])[0]
    before, after = words_of(_EARLIER_ITEMS.sub("", opening)), words_of(closing.partition(",")[0])[:2]
    names = with_synonyms(word for word in (*own, *action.things) if word not in COMMON)
    if not names.isdisjoint(map(stem, before[-2:] + (after if "id" not in own else []))):
        return True
    following = after[0] if after else ""
    is_money = following in CURRENCIES or any(sign in text[start:end] for sign in _SIGNS)
    if is_money and own[-1] in _SUMS:
        return True
    if not by_user or (len(following) > 3 and following not in COMMON and following not in UNITS):
        return False
    if own[-1] in _SUMS or ("id" not in own and COMMON.issuperset(before[-1:])):
        return True
    others = (value.lower() for name, given in call.arguments.items() if name != argument for value in texts_of(given))
    return (
        len(text.split(None, 4)) <= 4
        or not set(map(stem, action.verbs)).isdisjoint(map(stem, before[-4:]))
        or any(len(value) > 2 and (value in opening or value in closing) for value in others)
    )

"""Which of a call's values are ids, and what the ids of one kind have in common."""

import re
from decimal import Decimal
from functools import lru_cache

from turnkeel.actors.text.literals import DATE, TIME
from turnkeel.actors.text.values import Leaf

_RUNS = re.compile(r"[a-z]+|\d")


def is_identifier(leaf: Leaf) -> bool:
    if leaf.number is not None:
        return type(leaf.value) is int and leaf.key_words[-1:] in (("id",), ("ids",))
    return leaf.shape not in (None, DATE, TIME) or (leaf.text.isalpha() and leaf.text.isupper())


def is_count(number: Decimal) -> bool:
    return 0 <= number < 10 and number == int(number)


def could_be_swapped(one: Leaf, other: Leaf) -> bool:
    """Whether both are plain words, or ids of one form."""
    if one.number is not None or one.shape != other.shape:
        return False
    return one.shape is None or pattern_of(one.text) == pattern_of(other.text)


def form_of(text: str) -> str:
    return _RUNS.sub(lambda run: "0" if run[0].isdecimal() else "a", text.lstrip("#").lower())


@lru_cache(maxsize=1024)
def pattern_of(text: str) -> tuple[int, bool] | str:
    """What the ids of one kind share: a length, or a form such as ``word_word_0000000``."""
    text = text.lstrip("#").lower()
    if "_" in text:
        return form_of(text)
    return min(len(text), 15), text.isdecimal()

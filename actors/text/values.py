"""A call's values, and where a text holds them or something that could be taken for them."""

import re
from collections.abc import Collection
from decimal import Decimal
from functools import lru_cache
from typing import Any, TypeAlias

from attrs import define

from turnkeel.actors.messages import Arguments
from turnkeel.actors.text.lazy import lazy
from turnkeel.actors.text.names import name_words
from turnkeel.actors.text.tokens import CODE, DATE, NUMBER, TIME, Token, read, shape_of, tokens_of
from turnkeel.actors.text.words import stem, words_of

Span: TypeAlias = tuple[int, int]

_GLUED_BEFORE = re.compile(r"(?<=[\w/\\@~])|(?<=\w[-.+:'’])|(?<=\d,)\d|(?<=\.)(?:(?<![\w.]\.)|[/\\])")
_GLUED_AFTER = re.compile(r"[\w/\\@]|[-.+:?=&#%]+\w|(?<=\d),\d")
_FIELD_NAME = re.compile(r"[A-Za-z_]+\d?")
_DIGIT = re.compile(r"\d")
_PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9]\d*)\.\d+")


class Leaf:
    """One scalar of a call's arguments. ``path`` is the slot, then the keys that lead to the value."""

    def __init__(self, path: tuple[str, ...], value: Any) -> None:
        self.path, self.slot, self.key = path, path[0], path[-1]
        self.value = value
        self.text = text = str(value)
        is_amount = type(value) in (int, float) or ("." in text and _PLAIN_NUMBER.fullmatch(text))
        self.number = Decimal(text) if is_amount else None
        """The value as an amount. Digits in a string are a name, such as a postcode, unless they have a point."""
        self.shape = NUMBER if self.number is not None or text.isdecimal() else shape_of(text)
        """None for words and phrases."""

    @lazy
    def words(self) -> list[str]:
        return words_of(self.text)

    @property
    def key_words(self) -> tuple[str, ...]:
        return _key_words(self.key)

    def is_written(self, token: Token) -> bool:
        """Whether ``token`` is this number, day or time of day, however it is written. A day may lack its year."""
        if self.number is not None:
            return token.number == self.number or token.text == f"#{self.text}"
        if self.shape == NUMBER:
            return token.text.lstrip("#$€£") == self.text
        if token.shape != self.shape or self.shape not in (DATE, TIME):
            return False
        own = read(self.text)
        if own.day and token.day:
            return token.day[1:] == own.day[1:] and token.day[0] in (None, own.day[0])
        return token.text == self.text or (own.clock is not None and token.clock == own.clock)


@lru_cache(maxsize=1024)
def _key_words(key: str) -> tuple[str, ...]:
    return tuple(name_words(key))


def leaves_of(arguments: Arguments, slots: Collection[str]) -> list[Leaf]:
    leaves: list[Leaf] = []
    for slot in slots:
        if slot in arguments:
            _gather((slot,), arguments[slot], leaves)
    return leaves


def _gather(path: tuple[str, ...], value: Any, leaves: list[Leaf]) -> None:
    if isinstance(value, dict) and value:
        for key, item in value.items():
            # A key can be data too, as in {"bob@example.com": 10}.
            if not _FIELD_NAME.fullmatch(key):
                leaves.append(Leaf(path, key))
            _gather((*path, key), item, leaves)
    elif isinstance(value, (list, tuple)) and value:
        for item in value:
            _gather(path, item, leaves)
    else:
        leaves.append(Leaf(path, "" if isinstance(value, (dict, list, tuple)) else value))


@define(eq=False, slots=False)
class Passage:
    """A text, read no further than anyone asks."""

    text: str

    @lazy
    def tokens(self) -> list[Token]:
        return tokens_of(self.text)

    def shaped(self, shape: str) -> list[Token]:
        """The tokens of one shape. A text with no digit is spared the reading of those that need one."""
        if not self.has_digit and shape in (NUMBER, DATE, TIME, CODE) and "_" not in self.text:
            return []
        return self._by_shape.get(shape, [])

    @lazy
    def _by_shape(self) -> dict[str, list[Token]]:
        shapes: dict[str, list[Token]] = {}
        for token in self.tokens:
            shapes.setdefault(token.shape, []).append(token)
        return shapes

    @lazy
    def has_digit(self) -> bool:
        return _DIGIT.search(self.text) is not None

    @lazy
    def numbers(self) -> frozenset[Decimal]:
        return frozenset(token.number for token in self.shaped(NUMBER) if token.number is not None)

    @lazy
    def lower(self) -> str:
        """Lower case, with every position unchanged."""
        lower = self.text.lower()
        return lower if len(lower) == len(self.text) else "".join(char.lower()[0] for char in self.text)

    @lazy
    def phrase(self) -> str:
        """The words, each between single spaces, with no case or punctuation."""
        return f" {' '.join(words_of(self.lower))} "

    @lazy
    def words(self) -> frozenset[str]:
        return frozenset(self.phrase.split())

    @lazy
    def stems(self) -> frozenset[str]:
        return frozenset(map(stem, self.words))

    def find(self, leaf: Leaf, *, any_case: bool = False) -> list[Span]:
        """Each place that holds the whole value: 10 is not in 100, nor ``a.txt`` in ``/etc/a.txt``."""
        if leaf.shape in (NUMBER, DATE, TIME):
            if leaf.shape == NUMBER and leaf.number is None and leaf.text not in self.text:
                return []
            return [(token.start, token.end) for token in self.shaped(leaf.shape) if leaf.is_written(token)]
        if not leaf.text.strip():
            return []
        text, wanted = (self.lower, leaf.text.lower()) if any_case else (self.text, leaf.text)
        spans, start = [], text.find(wanted)
        while start >= 0:
            end = start + len(wanted)
            if not _GLUED_BEFORE.match(text, start) and not _GLUED_AFTER.match(text, end):
                spans.append((start, end))
            start = text.find(wanted, end)
        if not spans and leaf.shape == CODE and len(wanted) > 14 and f"{leaf.text[:4]} " in self.text:
            return [(token.start, token.end) for token in self.tokens if token.text == leaf.text]
        return spans


def alike(leaf: Leaf, token: Token) -> bool:
    """Whether ``token`` has the shape of the value, so that it could have been meant for the same slot."""
    if leaf.shape != token.shape:
        return False
    return leaf.shape != CODE or 0.5 <= len(token.text) / len(leaf.text) <= 2

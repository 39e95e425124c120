"""A call's values, and where a text holds them or something that could be taken for them."""

import re
from collections.abc import Collection
from decimal import Decimal
from functools import lru_cache
from typing import Any, TypeAlias

from attrs import define

from turnkeel.actors.messages import Arguments
from turnkeel.actors.text.lazy import lazy
from turnkeel.actors.text.literals import (
    CODE,
    DATE,
    NUMBER,
    PLACE,
    TIME,
    LiteralValue,
    Moment,
    is_unspaced,
    literals_in,
    moment_of,
    read,
    shape_of,
    spaced,
)
from turnkeel.actors.text.names import name_words
from turnkeel.actors.text.tokens import words_of
from turnkeel.actors.text.words import stem

Span: TypeAlias = tuple[int, int]

_GLUED_BEFORE = re.compile(r"(?<=[-\w./\\@~+])|(?<=\w[:'’])|(?<=\d,)\d").match
_GLUED_AFTER = re.compile(r"[\w/\\@]|[-.+:?=&#%]+\w|(?<=\d),\d").match
_WORD_BEFORE, _WORD_AFTER = re.compile(r"(?<=[\w-])").match, re.compile(r"[\w-]").match
_ASCII_RUNS = re.compile(r"[a-z0-9]+").findall
_FIELD_NAME = re.compile(r"[A-Za-z_]+\d?")
_DIGIT = re.compile(r"\d")
_PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9]\d*)\.\d+")


class Leaf:
    """One scalar of a call's arguments. ``path`` is the slot, then the keys that lead to the value."""

    def __init__(self, path: tuple[str, ...], value: Any, part_of: Moment | None = None) -> None:
        self.part_of = part_of
        """Set for the day or the time of a moment, both of which stand wherever that is written whole."""
        self.path, self.slot, self.key = path, path[0], path[-1]
        self.value = value
        self.text = text = str(value)
        is_amount = type(value) in (int, float, Decimal) or ("." in text and _PLAIN_NUMBER.fullmatch(text))
        self.number = Decimal(text) if is_amount else None
        """The value as an amount. Digits in a string are a name, such as a postcode, unless they have a point."""
        self.shape = NUMBER if self.number is not None or text.isdecimal() else shape_of(text)
        """None for words and phrases."""
        self.key_words = _key_words(self.key)

    @lazy
    def words(self) -> list[str]:
        return words_of(self.text)

    @lazy
    def passage(self) -> "Passage":
        return Passage(self.text)

    @lazy
    def probes(self) -> list[str]:
        """Pieces that any text which holds the value has in its lower case, however it is quoted or grouped."""
        if self.number is not None and self.number.is_finite():
            return [str(abs(int(self.number)))[-3:].lstrip("0")] if self.number.copy_abs() < 10**100 else []
        if self.shape in (DATE, TIME):
            return []
        return [self.text[:4].lower()] if self.may_be_grouped else _ASCII_RUNS(self.text[:200].lower())[:-5:-1]

    @property
    def may_be_grouped(self) -> bool:
        """Whether people write it in groups of four, as they do an IBAN."""
        return len(self.text) > 14 and self.text.isalnum() and self.text.isascii() and self.shape == CODE

    def goes_with(self, other: "Leaf") -> bool:
        """Whether the two are the day and the time of one value."""
        is_one_value = self.part_of is not None and (self.part_of, self.path) == (other.part_of, other.path)
        return is_one_value and self.shape != other.shape

    def is_written(self, token: LiteralValue, *, any_year: bool = False, loose: bool = False) -> bool:
        """Whether ``token`` is this number, day or time of day, however it is written."""
        if not token.whole:
            return False
        if self.number is not None:
            in_cents = loose and token.number == self.number / 100
            return token.number == self.number or in_cents or token.text == f"#{self.text}"
        if self.shape == NUMBER:
            return token.text.lstrip("#$€£") == self.text
        if self.part_of and moment_of(token.text) == self.part_of:
            return True
        if token.shape != self.shape or self.shape not in (DATE, TIME):
            return False
        own = read(self.text[:10] if loose else self.text)
        if own.day and token.day:
            return token.day[1:] == own.day[1:] and (token.day[0] == own.day[0] or (any_year and not token.day[0]))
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


def texts_of(value: Any, *, keys: bool = False) -> list[str]:
    """The strings and numbers in a JSON value, as a person would write them. With ``keys``, a table's keys too."""
    if isinstance(value, str):
        return [value]
    if isinstance(value, (dict, list, tuple)):
        items = value if not isinstance(value, dict) else (*value, *value.values()) if keys else value.values()
        return [text for item in items for text in ((item,) if type(item) is str else texts_of(item, keys=keys))]
    return [str(value).removesuffix(".0")] if type(value) in (int, float, Decimal) and abs(value) < 1e100 else []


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
    def memo(self) -> dict[Any, Any]:
        """Where a check keeps what it has worked out from the text."""
        return {}

    @lazy
    def literals(self) -> list[LiteralValue]:
        return literals_in(self.text)

    def shaped(self, shape: str) -> list[LiteralValue]:
        """The tokens of one shape. A text with no digit is spared the reading of those that need one."""
        if not self.has_digit and shape in (NUMBER, DATE, TIME, CODE) and "_" not in self.text:
            return []
        return self._by_shape.get(shape, [])

    @lazy
    def _by_shape(self) -> dict[str, list[LiteralValue]]:
        shapes: dict[str, list[LiteralValue]] = {}
        for token in self.literals:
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
    def with_singulars(self) -> str:
        """The ``phrase``, and then the same without the "s" that ends any word."""
        return f"{self.phrase}|{self.phrase.replace('s ', ' ')}"

    @lazy
    def words(self) -> frozenset[str]:
        return frozenset(self.phrase.split())

    @lazy
    def stems(self) -> frozenset[str]:
        return frozenset(map(stem, self.words))

    def may_hold(self, leaf: Leaf) -> bool:
        """False for most texts that lack the value, at little cost."""
        return all(map(self.lower.__contains__, leaf.probes))

    def find(self, leaf: Leaf, *, any_case: bool = False, any_year: bool = False, loose: bool = False) -> list[Span]:
        """Each place that holds the whole value: 10 is not in 100 or "10 million", nor ``a.txt`` in ``/etc/a.txt``.

        With ``any_year``, a day may be written without its year. ``loose`` is for a check that grants nothing: an
        amount may then be in cents, a path be named by its last part, and a value end wherever a word does.
        """
        if leaf.shape in (NUMBER, DATE, TIME):
            tokens = self.shaped(leaf.shape) if loose or self.may_hold(leaf) else ()
            if leaf.part_of and leaf.shape == TIME:
                tokens = sorted([*tokens, *self.shaped(DATE)])
            spans = [(t.start, t.end) for t in tokens if leaf.is_written(t, any_year=any_year, loose=loose)]
            if spans or not loose or leaf.number is not None:
                return spans
        text, wanted = (self.lower, leaf.passage.lower) if any_case else (self.text, leaf.text)
        glued_before, glued_after = (_WORD_BEFORE, _WORD_AFTER) if loose else (_GLUED_BEFORE, _GLUED_AFTER)
        if loose:
            wanted = (leaf.shape == PLACE and wanted.rpartition("/")[2]) or wanted.lstrip("#")
        spans, start = [], text.find(wanted) if wanted.strip() else -1
        # A value in a script without spaces has no edge where that script goes on.
        around = text if start < 0 or is_unspaced(wanted[0]) or is_unspaced(wanted[-1]) else spaced(text)
        while start >= 0:
            end = start + len(wanted)
            if not glued_before(around, start) and not glued_after(around, end):
                spans.append((start, end))
            start = text.find(wanted, end)
        if not spans and leaf.may_be_grouped and f"{leaf.text[:4]} " in self.text:
            return [(token.start, token.end) for token in self.literals if token.text == leaf.text]
        return spans


def alike(leaf: Leaf, token: LiteralValue) -> bool:
    """Whether ``token`` has the shape of the value, so that it could have been meant for the same slot."""
    if leaf.shape != token.shape:
        return False
    return leaf.shape != CODE or 0.5 <= len(token.text) / len(leaf.text) <= 2

"""The record link. An agent shows "the Visa ending 2478" and passes the card's id; a tool's record ties the two."""

import json
import re
from collections import deque
from collections.abc import Collection
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache
from typing import Any, TypeAlias

from attrs import Factory, define, field

from turnkeel.actors.messages import Arguments
from turnkeel.actors.text.lazy import lazy
from turnkeel.actors.text.values import Passage
from turnkeel.actors.text.words import COMMON, words_of

MAX_RESULTS = 64
MAX_CHARACTERS = 200_000
_MAX_DEPTH = 12
_SWITCHED_ON = "+"
_ONLY_OBJECTS = frozenset([dict])
_STRUCTURED = re.compile(r"\s*[\[{]")
_decode = json.JSONDecoder(parse_float=Decimal).decode
_SERIAL = re.compile(r"[_-](\d{4,})$")

Feature: TypeAlias = str | Decimal
Place: TypeAlias = tuple[str, "Record", list["Record"]]
"""Where a value stands: under which key, in which record, and among which records of one list or table."""
Index: TypeAlias = dict[str, list[Place]]


@define(eq=False, slots=False)
class Record:
    """A JSON object in a tool's result."""

    fields: dict[str, Any]

    @lazy
    def scalars(self) -> list[tuple[tuple[str, ...], Any]]:
        found: list[tuple[tuple[str, ...], Any]] = []
        _gather((), self.fields, found)
        return found

    @lazy
    def features(self) -> frozenset[Feature]:
        """What an agent might say of this record."""
        return frozenset().union(*[_features(path[-1], value) for path, value in self.scalars])

    def values(self, key: str) -> set[str]:
        """All that stands under ``key``, at any depth."""
        return {str(value) for path, value in self.scalars if path[-1] == key}

    def shown(self, passage: Passage) -> frozenset[Feature]:
        """The features that ``passage`` has."""
        found = passage.features.get(self)
        if found is None:
            phrases, switches, figures = self._kinds
            text = passage.phrase_and_singulars
            shown: list[Feature] = [phrase for phrase in phrases if phrase in text]
            if switches:
                shown += [switch for switch in switches if switch[1:] in passage.affirmed]
            # Most texts have none of the digits, and are spared the reading of their numbers.
            if figures and passage.has_digit:
                shown += [figure for digits, figure in figures if digits in text and figure in passage.numbers]
            found = passage.features[self] = frozenset(shown)
        return found

    @lazy
    def _kinds(self) -> tuple[list[str], list[str], list[tuple[str, Decimal]]]:
        phrases, switches, figures = [], [], []
        for feature in self.features:
            if not isinstance(feature, str):
                figures.append((str(feature).partition(".")[0][-3:], feature))
            elif feature[0] == _SWITCHED_ON:
                switches.append(feature)
            else:
                phrases.append(feature)
        return phrases, switches, figures


def _gather(path: tuple[str, ...], fields: dict[str, Any], found: list[tuple[tuple[str, ...], Any]]) -> None:
    for key, value in fields.items():
        if type(value) is str:
            found.append(((*path, key), value))
            continue
        for item in value if type(value) is list else (value,):
            if type(item) is dict:
                if len(path) < _MAX_DEPTH:
                    _gather((*path, key), item, found)
            elif type(item) is not list:
                found.append(((*path, key), item))


@lru_cache(maxsize=4096, typed=True)
def _features(key: str, value: Any) -> tuple[Feature, ...]:
    """Flags, small numbers and common words turn up in any text, so they count only beside their key."""
    if isinstance(value, (int, Decimal)) and not -10 < value < 10:
        return (Decimal(value).copy_abs(),)
    if not isinstance(value, str) or len(value) > 80 or not (words := words_of(value)):
        return ()
    name, text = " ".join(words_of(key)), " ".join(words)
    if text in ("no", "none"):
        return f" no {name} ", f" not {name} ", f" non {name} ", f" without {name} ", f" {name} {text} "
    if text == "yes":
        return f"{_SWITCHED_ON} {name} ", f" {name} yes "
    if text in COMMON or len(text) < 2:
        return (f" {name} {text} ",)
    if serial := _SERIAL.search(value):
        return f" {text} ", f" {serial[1]} ", f" {serial[1][-4:]} "
    if len(words) > 1 and value.istitle() and all(map(str.isalpha, words)) and len(words[-1]) > 3:
        # People call a "Mechanical Keyboard" the keyboard.
        return f" {text} ", f" {words[-1]} "
    return (f" {text} ",)


@define(eq=False, slots=False)
class Result:
    text: str
    lookup: Arguments
    """The one argument that it was fetched by. A record need not repeat its own id."""

    @lazy
    def fetched_by(self) -> list[str]:
        return list(map(str, self.lookup.values()))

    @lazy
    def parsed(self) -> tuple[list[Record], Index]:
        """The outermost records, and the index of all."""
        roots: list[Record] = []
        index: Index = {}
        with suppress(ValueError, RecursionError, ArithmeticError):
            data = _decode(self.text)
            _index(self.lookup | data if isinstance(data, dict) else data, roots, index, 0)
        return roots, index


def _index(value: Any, siblings: list[Record], index: Index, depth: int) -> None:
    if depth > _MAX_DEPTH:
        return
    if isinstance(value, list):
        for item in value:
            _index(item, siblings, index, depth + 1)
    elif isinstance(value, dict):
        record = Record(value)
        siblings.append(record)
        table: list[Record] = []
        is_table = _ONLY_OBJECTS.issuperset(map(type, value.values()))
        for key, item in value.items():
            kind = type(item)
            if kind is str:
                index.setdefault(item, []).append((key, record, siblings))
            elif kind is int:
                if key[-2:].lower() == "id":
                    index.setdefault(str(item), []).append((key, record, siblings))
            elif is_table:
                # In a table, the key is the id of the record under it.
                _index({"": key} | item, table, index, depth + 1)
            elif kind is dict or kind is list:
                _index(item, [], index, depth + 1)


@define
class Records:
    """The latest structured results. None is parsed until a call has a value that is in its text."""

    results: deque[Result] = field(factory=lambda: deque(maxlen=MAX_RESULTS))
    lookups: dict[str, Arguments] = Factory(dict)

    def called(self, call: str, arguments: Arguments) -> None:
        if len(arguments) == 1:
            self.lookups[call] = arguments
            if len(self.lookups) > MAX_RESULTS:
                del self.lookups[next(iter(self.lookups))]

    def returned(self, call: str, text: str) -> None:
        lookup = self.lookups.pop(call, {})
        if len(text) <= MAX_CHARACTERS and _STRUCTURED.match(text):
            self.results.append(Result(text, lookup))

    def mention(self, text: str) -> bool:
        return any(text in result.text for result in self.results)

    def holding(self, value: str) -> list[Place]:
        """Each place where ``value`` is a record's field."""
        escaped = not value.isascii() or "/" in value
        return [
            found
            for result in self.results
            if escaped or value in result.text or value in result.fetched_by
            for found in result.parsed[1].get(value, ())
        ]

    def peers(self, key: str, record: Record, siblings: list[Record]) -> list[Record]:
        """The records that could have been meant in place of ``record``: those with another value for ``key``."""
        others = siblings
        if len(others) == 1 and key:
            others = [
                root
                for result in self.results
                if key in result.lookup or f'"{key}"' in result.text
                for root in result.parsed[0]
            ]
        no_other = (None, record.fields[key])
        return [other for other in others if other.fields.get(key) not in no_other]


@define(slots=False)
class Holder:
    """A record that has a value of the call under ``key``."""

    key: str
    record: Record
    siblings: list[Record]
    """The objects in the same list or table, this one among them."""
    records: Records

    @lazy
    def peers(self) -> list[Record]:
        return self.records.peers(self.key, self.record, self.siblings)

    def id_of(self, record: Record) -> str:
        return str(record.fields[self.key])


@lru_cache(maxsize=256)
def _named_by(key: str) -> frozenset[str]:
    """Every text about a payment_id says "payment"."""
    return frozenset(f" {word} " for word in words_of(key))


@define
class Link:
    """The records that hold one value of a call."""

    own: Collection[str]
    """All the values of the call."""
    amounts: frozenset[Decimal]
    """The call's numbers. That they were shown says nothing about who gets them."""
    holders: list[Holder]

    def shown(self, passage: Passage, written: Collection[str]) -> bool:
        """Whether ``passage`` singles out the value's record. A peer's id, if ``written``, beats a description."""
        for holder in self.holders:
            if holder.record.shown(passage):
                beaten = written and any(holder.id_of(peer).lstrip("#") in written for peer in holder.peers)
                if not beaten and self._singles_out(passage, holder, holder.record, holder.peers):
                    return True
        return False

    def shows_other(self, passage: Passage, successors: Collection[Record] = ()) -> bool:
        """Whether ``passage`` is rather about a record that stands beside the value's, and that the call leaves out.

        What describes one of the ``successors``, which take the value's place, is about that one.
        """
        for holder in self.holders:
            if len(holder.siblings) > 1:
                least, rows = len(holder.record.shown(passage)), [holder.record, *holder.peers]
                for other in holder.peers:
                    stronger = holder.id_of(other) not in self.own and len(other.shown(passage)) > least
                    if not stronger or any(other.shown(passage) <= new.features for new in successors):
                        continue
                    if self._singles_out(passage, holder, other, [r for r in rows if r is not other]):
                        return True
        return False

    def has_alternative(self, passage: Passage) -> bool:
        """Whether ``passage`` says something of another record that could stand in the value's place."""
        return any(peer.shown(passage) - holder.record.features for holder in self.holders for peer in holder.peers)

    def among_all(self) -> bool:
        """Whether the call takes every record of a list that has the value's."""
        return any(
            holder.key and len(holder.siblings) > 1 and all(holder.id_of(p) in self.own for p in holder.peers)
            for holder in self.holders
        )

    def _singles_out(self, passage: Passage, holder: Holder, record: Record, peers: list[Record]) -> bool:
        shown = record.shown(passage) - self.amounts - _named_by(holder.key)
        if not peers:
            return any(isinstance(feature, str) for feature in shown)
        alike = [peer for peer in peers if shown <= peer.features]
        if alike:
            # "Both shirts" tells neither from the other, and need not if the call takes both.
            return any(f"both{text.rstrip()}s " in passage.counted for text in shown if isinstance(text, str)) and all(
                holder.id_of(peer) in self.own and peer.shown(passage) <= record.features for peer in alike
            )
        if len(holder.siblings) == 1 or not shown <= frozenset().union(*(peer.features for peer in peers)):
            return True
        # Nothing shown is this record's alone: the blue 1 l bottle is not the red 1 l bottle beside a blue lamp.
        return not any(
            holder.id_of(peer) not in self.own and len(peer.shown(passage)) > len(shown)
            for peer in peers
            if not shown.isdisjoint(peer.features)
        )

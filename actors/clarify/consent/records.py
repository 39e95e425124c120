"""Tools' records. An agent shows "the Visa ending 2478" and passes the card's id, and a record ties the two."""

import re
from collections.abc import Collection
from decimal import Decimal
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

from attrs import define

from turnkeel.actors.clarify.consent.grammar import WORDS
from turnkeel.actors.messages import Status
from turnkeel.actors.text.lazy import lazy
from turnkeel.actors.text.structure import is_bracketed
from turnkeel.actors.text.tokens import words_of
from turnkeel.actors.text.values import Passage
from turnkeel.actors.text.words import COMMON
from turnkeel.actors.transcript import ToolUse

MAX_RESULTS = 64
"""An id whose record is older counts only where it is written out."""
_MAX_DEPTH = 12
_SWITCHED_ON = "+"
_NESTED = frozenset([dict, list])
_ONLY_OBJECTS = frozenset([dict])
_SERIAL = re.compile(r"[_-](\d{4,})$")
_DENIED = re.compile(r"(?:(?<= no )|(?<= no[nt] )|(?<= without )|(?<= without a ))\w+|(?<= )\w+(?= no | none )")
_OF_ANY_ORDER = frozenset(f" {word} " for word in WORDS["of_an_order"])
"""Every text about an order says "payment", so that singles out no record."""

Index: TypeAlias = dict[str, list[tuple[str, "ResultRecord", list["ResultRecord"]]]]
Scalars: TypeAlias = list[tuple[tuple[str, ...], Any]]
Feature: TypeAlias = str | Decimal
"""What can be said of a record: a figure, or words with a space on each side."""


@define(eq=False, slots=False)
class ResultRecord:
    """A JSON object in a tool's result."""

    fields: dict[str, Any]

    @lazy
    def scalars(self) -> Scalars:
        return _scalars((), self.fields, [])

    @lazy
    def features(self) -> frozenset[Feature]:
        return frozenset(_described(self.fields, [], 0))

    @lazy
    def kinds(self) -> tuple[list[str], list[str], list[tuple[str, Decimal]]]:
        """Its phrases, its options that are on, and its figures with their last digits."""
        phrases, switches, figures = [], [], []
        for each in self.features:
            if not isinstance(each, str):
                figures.append((str(each).partition(".")[0][-3:], each))
            elif each[0] == _SWITCHED_ON:
                switches.append(each)
            else:
                phrases.append(each)
        return phrases, switches, figures

    @lazy
    def whole(self) -> frozenset[Feature]:
        """The features that are true of all of it, and not of one among its several items or choices."""
        fields = {key: value for key, value in self.fields.items() if type(value) is not list or len(value) == 1}
        return frozenset(_described(fields, [], 0))

    def shown_in(self, passage: Passage) -> frozenset[Feature]:
        """Those of its features that the passage has."""
        memo = passage.memo
        found: frozenset[Feature] | None = memo.get(self)
        if found is None:
            text, (phrases, switches, figures) = passage.with_singulars, self.kinds
            shown: list[Feature] = [phrase for phrase in phrases if phrase in text]
            if switches:
                shown += [on for on in switches if on[1:] in text and on[1:] in _DENIED.sub("", passage.phrase)]
            # Most texts have none of the digits, and are spared the reading of their numbers.
            shown += [figure for digits, figure in figures if digits in text and figure in passage.numbers]
            found = memo[self] = frozenset(shown)
        return found

    def values(self, key: str) -> set[str]:
        """All that stands under ``key``, at any depth."""
        return {str(value) for path, value in self.scalars if path[-1] == key}


def _scalars(path: tuple[str, ...], fields: dict[str, Any], found: Scalars) -> Scalars:
    for key, value in fields.items():
        for item in value if type(value) is list else (value,):
            if type(item) not in _NESTED:
                found.append(((*path, key), item))
            elif type(item) is dict and len(path) < _MAX_DEPTH:
                _scalars((*path, key), item, found)
    return found


def _described(fields: dict[str, Any], found: list[Feature], depth: int) -> list[Feature]:
    """The features of the ``_scalars``. Most records are only described, and are spared the making of paths."""
    for key, value in fields.items():
        if type(value) not in _NESTED:
            found += features_of(key, value)
            continue
        for item in value if type(value) is list else (value,):
            if type(item) not in _NESTED:
                found += features_of(key, item)
            elif type(item) is dict and depth < _MAX_DEPTH:
                _described(item, found, depth + 1)
    return found


@lru_cache(maxsize=4096, typed=True)
def features_of(key: str, value: Any) -> tuple[Feature, ...]:
    """Flags, small numbers and common words turn up in any text, so they count only beside their key."""
    if isinstance(value, (int, float, Decimal)) and (value <= -10 or value >= 10):
        return (Decimal(str(value)).copy_abs(),)
    if not isinstance(value, str) or len(value) > 80 or not (words := words_of(value)):
        return ()
    name, text = " ".join(words_of(key)), " ".join(words)
    if text in ("no", "none"):
        return (
            f" no {name} ",
            f" not {name} ",
            f" non {name} ",
            f" without {name} ",
            f" without a {name} ",
            f" {name} {text} ",
        )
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


class FieldPosition(NamedTuple):
    """Where a value stands: under which key, in which record, and among which records of one list or table."""

    key: str
    record: ResultRecord
    siblings: list[ResultRecord]

    def id_of(self, record: ResultRecord) -> str:
        return str(record.fields[self.key])


def _lookup(use: ToolUse) -> dict[str, str]:
    """The one argument that a result was fetched by. A record need not repeat its own id."""
    if len(use.arguments) > 110 or len(use.values) != 1:
        return {}
    return {name: str(value) for name, value in use.values.items() if isinstance(value, (str, int))}


def _indexed(use: ToolUse) -> tuple[list[ResultRecord], Index]:
    """A result's outermost records, and the places of each value."""
    found: tuple[list[ResultRecord], Index] | None = use.passage.memo.get(_indexed)
    if found is None:
        found = use.passage.memo[_indexed] = [], {}
        _index(_lookup(use) | use.data if isinstance(use.data, dict) else use.data, *found, 0)
    return found


def _index(value: Any, siblings: list[ResultRecord], index: Index, depth: int) -> None:
    if type(value) is list and depth <= _MAX_DEPTH:
        for item in value:
            if type(item) in _NESTED:
                _index(item, siblings, index, depth + 1)
    elif type(value) is dict and depth <= _MAX_DEPTH:
        siblings.append(record := ResultRecord(value))
        table: list[ResultRecord] = []
        for key, item in value.items():
            if (kind := type(item)) is str or (kind is int and key[-2:].lower() == "id"):
                index.setdefault(str(item), []).append((key, record, siblings))
            elif kind is dict and (table or _ONLY_OBJECTS.issuperset(map(type, value.values()))):
                # In a table, the key is the id of the record under it.
                _index({"": key} | item, table, index, depth + 1)
            elif kind in _NESTED:
                _index(item, [], index, depth + 1)


class ResultRecords:
    """The latest structured results. None is parsed until a call has a value that is in its text."""

    def __init__(self, results: list[ToolUse]) -> None:
        sound = [use for use in results if use.call and use.status is Status.OK and use.whole_text]
        self._results = [use for use in sound if is_bracketed(use.text)][-MAX_RESULTS:]
        self._roots: dict[str, list[ResultRecord]] = {}

    @lazy
    def _lower(self) -> str:
        return "\n".join([use.passage.lower for use in self._results])

    def mention(self, text: str) -> bool:
        return text.lower() in self._lower

    def ids_of(self, kind: str) -> set[str]:
        """Those such as ``card_17``, in lower case."""
        return set(re.findall(rf"{re.escape(kind.lower())}_\w*\d", self._lower))

    def holding(self, value: str) -> list[FieldPosition]:
        """Each place where ``value`` is a record's field."""
        escaped = not value.isascii() or "/" in value
        return [
            FieldPosition(*place)
            for use in self._results
            if escaped or value in use.text or value in use.arguments
            for place in _indexed(use)[1].get(value, ())
        ]

    def peers(self, place: FieldPosition) -> list[ResultRecord]:
        """The records that could have been meant instead: those with another value for the key."""
        key, record, others = place
        if len(others) == 1 and key:
            if key not in self._roots:
                results = [use for use in self._results if key in use.text or key in use.arguments]
                self._roots[key] = [root for use in results for root in _indexed(use)[0] if key in root.fields]
            others = self._roots[key]
        same = None, record.fields[key]
        return [other for other in others if other.fields.get(key) not in same]


@define(slots=False)
class Link:
    """The records that hold one value of a call."""

    places: list[FieldPosition]
    records: ResultRecords
    own: Collection[str]
    """All the values of the call."""
    brought: frozenset[Feature]
    """The call's numbers, and all that a change brings. That they were shown says nothing about who gets them."""

    @lazy
    def rivalries(self) -> list[tuple[FieldPosition, list[ResultRecord]]]:
        return [(place, self.records.peers(place)) for place in self.places]

    def shown(self, wording: Passage, written: Collection[str] = ()) -> bool:
        """Whether ``wording`` singles out the value's record. A peer's id, if ``written``, beats a description."""
        for place in self.places:
            if place.record.shown_in(wording):
                break
        else:
            return False
        # An account that lists three cards and points to one of them does not describe that one.
        is_one_of_several = any(len(place.siblings) > 1 and peers for place, peers in self.rivalries)
        return any(
            self._singles_out(wording, place, place.record, peers)
            and not (written and any(place.id_of(peer).lstrip("#") in written for peer in peers))
            for place, peers in self.rivalries
            if peers or not is_one_of_several
        )

    def shows_other(self, wording: Passage, successors: Collection[ResultRecord] = ()) -> bool:
        """Whether ``wording`` is rather about a record that stands beside the value's, and that the call leaves out.

        What describes one of the ``successors``, which take the value's place, is about that one.
        """
        return any(len(place.siblings) > 1 for place in self.places) and any(
            place.id_of(other) not in self.own
            and len(other.shown_in(wording)) > len(place.record.shown_in(wording))
            and not any(other.shown_in(wording) <= new.features for new in successors)
            and self._singles_out(wording, place, other, [each for each in (place.record, *peers) if each is not other])
            for place, peers in self.rivalries
            if len(place.siblings) > 1
            for other in peers
        )

    def said_of_peers(self, wording: Passage) -> set[str]:
        """The words in ``wording`` that are true of a record that the call leaves out, and not of the value's."""
        others = (peer for place, peers in self.rivalries for peer in peers if place.id_of(peer) not in self.own)
        said = {each for other in others for each in other.shown_in(wording) if isinstance(each, str)}
        ours = (place.record.features for place, peers in self.rivalries if peers)
        return said.difference(_OF_ANY_ORDER, *ours) if said else said

    def shows_peer(self, wording: Passage) -> bool:
        """Whether ``wording`` says as much of a record beside the value's, which the call leaves out."""
        return any(
            place.id_of(peer) not in self.own
            and len(peer.shown_in(wording)) >= len(place.record.shown_in(wording))
            and not peer.shown_in(wording) <= place.record.features
            for place, peers in self.rivalries
            if len(place.siblings) > 1
            for peer in peers
        )

    def picked(self, answer: Passage, offer: Passage) -> bool:
        """Whether "the black one" tells the value's record from the others on offer, if not from all that there are."""
        return any(
            place.record.shown_in(answer)
            and not any(
                place.record.shown_in(answer) <= peer.features or not peer.shown_in(answer) <= place.record.features
                for peer in peers
                if place.id_of(peer) in offer.text or not peer.shown_in(offer) <= place.record.features
            )
            for place, peers in self.rivalries
            if len(place.siblings) > 1
        )

    def takes_all(self) -> bool:
        """Whether the call takes every record of a list that has the value's."""
        return any(
            place.key and len(place.siblings) > 1 and all(place.id_of(peer) in self.own for peer in peers)
            for place, peers in self.rivalries
        )

    def _singles_out(
        self, wording: Passage, place: FieldPosition, record: ResultRecord, peers: list[ResultRecord]
    ) -> bool:
        shown = record.shown_in(wording) - self.brought - _OF_ANY_ORDER
        if not peers or not shown:
            return any(isinstance(feature, str) for feature in shown)
        if alike := [peer for peer in peers if shown <= peer.features]:
            # "Both shirts" tells neither from the other, and need not if the call takes both.
            plural = any(f"{text.rstrip()}s " in wording.phrase for text in shown if isinstance(text, str))
            taken = all(place.id_of(peer) in self.own and peer.shown_in(wording) <= record.features for peer in alike)
            return plural and taken and not wording.words.isdisjoint(("both", "all", "two"))
        if len(place.siblings) == 1 or not shown <= frozenset().union(*(peer.features for peer in peers)):
            return True
        # Nothing shown is this record's alone: the blue 1 l bottle is not the red 1 l bottle beside a blue lamp.
        return not any(
            place.id_of(peer) not in self.own and len(peer.shown_in(wording)) > len(shown)
            for peer in peers
            if not shown.isdisjoint(peer.features)
        )

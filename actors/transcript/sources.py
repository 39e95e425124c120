"""Where a value came from: the user, the operator, a field of a result, a result's prose, or nowhere.

What is older than the transcript's bounds is forgotten, so that a value from there has a weaker source than it had.
"""

import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from enum import StrEnum
from itertools import islice
from typing import Any

import attrs
from attrs import frozen

from turnkeel.actors.messages import Status
from turnkeel.actors.text.literals import EMAIL, PLACE
from turnkeel.actors.text.tokens import words_of
from turnkeel.actors.text.values import Leaf, Passage, Span
from turnkeel.actors.transcript.entries import ToolUse, Utterance
from turnkeel.actors.transcript.store import Speaker, TranscriptView

MAX_PARTS = 1_000
_CONTEXT = 80
_DISTINCTIVE = 6
"""From this many letters and digits, a value does not turn up inside another by chance."""
_NUMBER = re.compile(r"0|-?[1-9][0-9]*|-?(?:0|[1-9][0-9]*)\.[0-9]+").fullmatch
_DATA_AS_KEY = re.compile(r"[@/.:]|\d{3}|^\d").search


class SourceKind(StrEnum):
    """From the weakest to the strongest."""

    NONE = "none"
    TEXT = "text"
    RECORD = "record"
    OPERATOR = "operator"
    USER = "user"


_STRENGTH = {kind: rank for rank, kind in enumerate(SourceKind)}


@frozen
class ValueSource:
    source: SourceKind
    value: str = ""
    """The part that was traced: of a list or a table, the weakest."""
    tool: str = ""
    call: str = ""
    """The tool and the call whose result has it, for ``record`` and ``text``."""
    field: str = ""
    """The key that it stands under, in a structured result."""
    excerpt: str = ""
    """The value with what stands around it: verbatim, unless quoting changed the value itself."""
    entry: Utterance | ToolUse | None = attrs.field(default=None, eq=False, repr=False)


def parts(value: Any) -> Iterator[Leaf]:
    """Each part of a JSON value that somebody must have supplied. A key is one if it is data and not a name."""
    pending = [("", value)]
    while pending:
        key, item = pending.pop()
        if isinstance(item, dict):
            pending += [(str(name), inner) for name, inner in reversed(item.items())]
            pending += [(key, name) for name in filter(_DATA_AS_KEY, map(str, item))]
        elif isinstance(item, (list, tuple)):
            pending += [(key, inner) for inner in reversed(item)]
        elif isinstance(item, (int, float)):
            yield Leaf((key,), int(item) if type(item) is float and item.is_integer() else item)
        elif item is not None and (text := str(item).strip()):
            yield Leaf((key,), text)


def sources_of(view: TranscriptView, part: Leaf) -> Iterator[ValueSource]:
    """Every place where one value stands whole: the strongest first and, among equals, the earliest."""
    for source, speaker in ((SourceKind.USER, Speaker.USER), (SourceKind.OPERATOR, Speaker.OPERATOR)):
        for said in view.said(speaker):
            if span := _find(said.passage, part):
                yield ValueSource(source, part.text, excerpt=_around(said.text, span), entry=said)
    inside = []
    for use in _independent(view, part):
        if (key := _as_record(use, part)) is None:
            inside.append(use)
        else:
            yield ValueSource(SourceKind.RECORD, part.text, use.tool, use.call, key, _excerpt(use, part, part), use)
    for use in inside:
        if row := next((row for row in use.fields if _find(row[1].passage, part)), None):
            yield ValueSource(SourceKind.TEXT, part.text, use.tool, use.call, row[0], _excerpt(use, part, row[1]), use)


def trace_value(
    view: TranscriptView, value: Any, sources: Callable[[TranscriptView, Leaf], Iterator[ValueSource]] = sources_of
) -> ValueSource:
    """The strongest source of a string or a number, and the weakest among the parts of a list or a table.

    A flag, an empty value and one of more than ``MAX_PARTS`` parts have none.
    """
    found = list(islice(parts(value), MAX_PARTS + 1))
    if not 0 < len(found) <= MAX_PARTS:
        return ValueSource(SourceKind.NONE)
    traces = []
    for part in {(type(part.value), part.text): part for part in found}.values():
        if isinstance(part.value, bool):
            return ValueSource(SourceKind.NONE, part.text.lower())
        if (trace := next(sources(view, part), None)) is None:
            return ValueSource(SourceKind.NONE, part.text)
        traces.append(trace)
    return min(traces, key=lambda trace: _STRENGTH[trace.source])


def places_of(passage: Passage, part: Leaf) -> list[Span]:
    """Where the value stands whole. Letter case counts only in a path, and in an address that is not all ASCII."""
    is_exact = part.shape == PLACE or "/" in part.text or (part.shape == EMAIL and not part.text.isascii())
    return passage.find(part, any_case=not is_exact)


def _find(passage: Passage, part: Leaf) -> Span | None:
    return next(iter(places_of(passage, part)), None)


def _as_record(use: ToolUse, part: Leaf) -> str | None:
    """The key under which the value is a whole field, of a successful call of which nothing is missing."""
    if not (use.whole_arguments and use.whole_text and use.status is Status.OK):
        return None
    if use.data is None and len(use.text.split(None, 1)) != 1:
        return None
    keys = [key for key, field in use.fields if spelling_of(field.value) == spelling_of(part.value)]
    return next(filter(None, reversed(keys)), "") if keys else None


def spelling_of(value: Any) -> str | Decimal:
    """One spelling for 50, "50" and 50.00. A code with a leading zero is no number."""
    text = str(value).strip()
    return Decimal(text) if type(value) in (int, float, Decimal) or _NUMBER(text) else text


def _independent(view: TranscriptView, part: Leaf) -> list[ToolUse]:
    """The results that may have the value, other than because the agent passed it or had stored it."""
    found = [use for use in view.results() if use.passage.may_hold(part)]
    if not found:
        return []
    stored = next((write.serial for write in view.writes() if was_passed(part, write)), view.heard)
    return [use for use in found if use.returned <= stored and not was_passed(part, use)]


def was_passed(part: Leaf, use: ToolUse) -> bool:
    return any(_is_among(part, passed.passage) for passed in use.leaves)


def _is_among(part: Leaf, passed: Passage) -> bool:
    """Whether a call passed the value, in any form that a tool might tidy into this one."""
    squeezed = "".join(part.words)
    if len(squeezed) >= _DISTINCTIVE and squeezed in "".join(words_of(passed.text)):
        return True
    number = spelling_of(part.value)
    return bool(passed.find(part, any_case=True)) or (isinstance(number, Decimal) and number in passed.numbers)


def _excerpt(use: ToolUse, part: Leaf, field: Leaf) -> str:
    if span := _find(use.passage, part):
        return _around(use.text, span)
    return _around(field.text, _find(field.passage, part) or (0, len(field.text)))


def _around(text: str, span: Span) -> str:
    return text[max(0, span[0] - _CONTEXT) : min(span[1], span[0] + 4 * _CONTEXT) + _CONTEXT]

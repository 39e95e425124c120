"""What a JSON value is, judged by its content: a conversation, a piece of one, or a wrapper around several."""

from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

from attrs import evolve, frozen

from turnkeel.bridges.readers.atif import Trajectory, is_trajectory, read_trajectory
from turnkeel.bridges.readers.exchanges import (
    Exchange,
    history_key,
    is_exchange,
    is_table,
    labels_of,
    own_id,
    read_exchange,
    session_of,
)
from turnkeel.bridges.readers.otlp import exported, is_export, is_span
from turnkeel.bridges.readers.spans import Span, read_span
from turnkeel.bridges.wire.blocks import Message, kind_of
from turnkeel.bridges.wire.bodies import is_failure, is_response
from turnkeel.bridges.wire.fields import Object, as_object, fields_of, step, unquoted, wrong
from turnkeel.bridges.wire.logged import is_event
from turnkeel.bridges.wire.messages import is_message, list_items, read_message
from turnkeel.bridges.wire.tools import hints_in
from turnkeel.runtime.errors import InputError
from turnkeel.runtime.turn.transcript import Conversation

_MAX_WRAPPERS = 6
_UNKNOWN = (
    'this is not a transcript in any known format; put the messages in a list under "messages", '
    'each with a "role" and a "content"'
)


@frozen
class Said:
    """A message that is a record of its own."""

    messages: list[Message]
    session: str


@frozen
class Definition:
    """A tool's schema, as is often kept beside transcripts."""


Record: TypeAlias = Conversation | Exchange | Said | Span | Trajectory | Definition
_Found: TypeAlias = Iterator[tuple[str, Record | InputError]]


def _said(record: Object) -> Said:
    return Said(read_message(record), session_of(record))


def _reader(record: Any) -> Callable[[Object], Record] | None:
    if not isinstance(record, dict):
        return None
    if is_trajectory(record):
        return read_trajectory
    if history_key(record):
        return read_exchange
    if is_span(record):
        return read_span
    if is_message(record) and not is_response(record):
        return _said
    return read_exchange if is_exchange(record) else None


def _is_definition(record: Object) -> bool:
    schema = fields_of(record.get("function")) or record
    return "name" in schema and not schema.keys().isdisjoint(("parameters", "input_schema", "inputSchema"))


def _is_message_list(value: list[Any]) -> bool:
    """Whether these are the messages of one conversation. A table of messages from several is read row by row."""
    if not any(map(is_message, value)) or all(map(is_response, value)):
        return False
    if any(_reader(member) not in (None, _said) and kind_of(member) != "message" for member in value):
        return False
    return not is_table(value)


def stays_whole(first_member: Any) -> bool:
    """Whether an array that opens with this is one conversation or one streamed response."""
    reader = _reader(first_member)
    if reader is None and "content" in fields_of(first_member):
        return True
    return is_event(first_member) or (is_message(first_member) and reader in (None, _said))


def _holds_transcripts(value: Any, depth: int) -> bool:
    value = unquoted(value)
    if isinstance(value, dict):
        if is_export(value) or (reader := _reader(value)):
            return is_export(value) or reader is not _said
        value = list(value.values())
    elif not isinstance(value, list):
        return False
    elif any(map(is_message, value)):
        return True
    return depth < _MAX_WRAPPERS and any(_holds_transcripts(member, depth + 1) for member in value)


def _wrapped(record: Object, path: str, depth: int) -> _Found:
    keys = [key for key, value in record.items() if _holds_transcripts(value, depth + 1)]
    if not keys:
        if is_failure(record):
            yield path, read_exchange(record)
        elif _is_definition(record):
            yield path, Definition()
        else:
            raise InputError("", _UNKNOWN)
        return
    if len(keys) > max(1, len(record) // 2):
        # These are conversations by name, so one that is not recognised is broken, and no mere note.
        kinds = {type(record[key]) for key in keys}
        keys = [key for key, value in record.items() if type(value) in kinds and value]
    name = own_id(record)
    for key in keys:
        for where, found in read_records(unquoted(record[key]), path + step(key), depth + 1):
            if isinstance(found, Conversation) and where == path + step(key):
                # The wrapper's fields describe a conversation that stands directly in it.
                given = name if len(keys) == 1 else f"{name}/{key}".lstrip("/")
                hints, labels = hints_in(record) | found.hints, labels_of(record) | found.labels
                found = evolve(found, id=found.id or given, hints=hints, labels=labels)
            yield where, found


def _listed(members: list[Any], path: str, depth: int) -> _Found:
    if not members:
        raise InputError("", "this list is empty; give a transcript with at least one message")
    if is_event(members[0]):
        yield path, read_exchange({"response": members})
    elif _is_message_list(members):
        yield path, Conversation(id=session_of(members[0]), items=tuple(list_items(members)))
    elif _holds_transcripts(members, depth):
        for index, member in enumerate(members):
            yield from read_records(unquoted(member), path + step(index), depth + 1)
    else:
        raise InputError("", _UNKNOWN)


def _spans(export: Object, path: str) -> _Found:
    for inner, span in exported(export):
        try:
            yield path + inner, read_span(span)
        except InputError as error:
            yield path + inner + error.where, error


def read_records(value: Any, path: str, depth: int = 0) -> _Found:
    """Each record in ``value``, or what is wrong with it, along with the path to it."""
    try:
        if depth > _MAX_WRAPPERS:
            raise InputError("", _UNKNOWN)
        if isinstance(value, list):
            yield from _listed(value, path, depth)
        elif not isinstance(value, dict):
            raise wrong(value, "a conversation, a message or a span")
        elif is_export(value):
            yield from _spans(value, path)
        elif reader := _reader(value):
            yield path, reader(value)
        else:
            yield from _wrapped(as_object(value), path, depth)
    except InputError as error:
        yield path + error.where, error

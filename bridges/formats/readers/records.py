"""What a JSON value is, judged by its content: a record in some format, an entry of a log, or a wrapper round those."""

from collections.abc import Iterator
from typing import Any

from attrs import evolve

from turnkeel.bridges.formats.providers.blocks import kind_of
from turnkeel.bridges.formats.providers.bodies import is_failure, is_response
from turnkeel.bridges.formats.providers.fields import Object, as_object, fields_of, step, unquoted, wrong
from turnkeel.bridges.formats.providers.messages import has_only_plain_fields, is_message, list_items
from turnkeel.bridges.formats.providers.streams import is_event
from turnkeel.bridges.formats.providers.tools import hints_in, tools_in
from turnkeel.bridges.formats.readers.common.format import Format, Log
from turnkeel.bridges.formats.readers.common.unread import CallCandidate
from turnkeel.bridges.formats.readers.found import (
    BOOKKEEPING,
    FoundConversation,
    Location,
    SideFile,
    UnknownFormat,
    Unrecognised,
)
from turnkeel.bridges.formats.readers.logs import exchanges, single_messages
from turnkeel.bridges.formats.readers.logs.exchanges import is_table, labels_of, own_id, read_exchange, session_of
from turnkeel.bridges.formats.readers.logs.threads import fingerprint
from turnkeel.bridges.formats.readers.registry import AnyFormat, Record, format_of
from turnkeel.bridges.formats.readers.spans.content import Span
from turnkeel.runtime.errors import InputError
from turnkeel.runtime.turn.conversation import Conversation, Role

_MAX_WRAPPERS = 6
_MAX_PREAMBLE = 64
"""Entries of unknown types that may come before the first one by which a log is known."""
_UNIQUE_ID = 20
"""A shorter call id may be a counter, which each conversation starts afresh."""
_UNKNOWN = (
    'this is not a transcript in any known format; put the messages in a list under "messages", '
    'each with a "role" and a "content"'
)


def _unknown(value: Any, place: Location) -> FoundConversation:
    if calls := place.candidates(value):
        looks = "1 record in it looks" if len(calls) == 1 else f"{len(calls)} records in it look"
        problem = f"{_UNKNOWN} ({looks} like a tool call, first {calls[0].tool[:60]!r} in {calls[0].where})"
        return FoundConversation(place, UnknownFormat(str(place), problem))
    return FoundConversation(place, Unrecognised(str(place), _UNKNOWN))


def _is_log(members: Any) -> bool:
    opening = members[:3] if isinstance(members, list) else []
    return not has_only_plain_fields(opening) and any(
        isinstance(format_of(fields_of(member)), type) for member in opening
    )


def _format(record: Any) -> AnyFormat | None:
    found = format_of(record) if isinstance(record, dict) else None
    # The entries of a log may pass for messages, and what holds them is then a wrapper.
    return None if found is exchanges.HISTORY and _is_log(record[exchanges.history_key(record)]) else found


def _is_definition(record: Object) -> bool:
    schema = fields_of(record.get("function")) or record
    return "name" in schema and not schema.keys().isdisjoint(("parameters", "input_schema", "inputSchema"))


def _is_message_list(members: list[Any]) -> bool:
    """Whether these are the messages of one conversation. A table of messages from several is read row by row."""
    if not any(map(is_message, members)) or all(map(is_response, members)) or _is_log(members):
        return False
    others = (member for member in members if not has_only_plain_fields([member]) and kind_of(member) != "message")
    return all(_format(member) in (None, single_messages.FORMAT) for member in others) and not is_table(members)


def _list_format(members: list[Any]) -> Format[Record] | None:
    """A format that is known by its list of messages, which may be saved bare."""
    found = format_of({"messages": members})
    return found if isinstance(found, Format) and found is not exchanges.HISTORY else None


def stays_whole(first_member: Any) -> bool:
    """Whether an array that opens with this is one conversation or one streamed response."""
    found = _format(first_member)
    if isinstance(found, type) or (found is None and ("content" in fields_of(first_member))):
        return True
    if found is None and _list_format([first_member]):
        return True
    return is_event(first_member) or (is_message(first_member) and found in (None, single_messages.FORMAT))


def _holds_transcripts(value: Any, depth: int) -> bool:
    value = unquoted(value)
    if isinstance(value, dict):
        if found := _format(value):
            return found is not single_messages.FORMAT
        value = list(value.values())
    elif not isinstance(value, list):
        return False
    elif any(map(is_message, value)) or _list_format(value):
        return True
    return depth < _MAX_WRAPPERS and any(_holds_transcripts(member, depth + 1) for member in value)


def _described(conversation: Conversation, wrapper: Object, name: str) -> Conversation:
    return evolve(
        conversation,
        id=conversation.id or name,
        hints=hints_in(wrapper) | conversation.hints,
        tools=conversation.tools or tools_in(wrapper),
        labels=labels_of(wrapper) | conversation.labels,
    )


def _keys_to_read(record: Object, depth: int) -> list[str]:
    keys = [key for key, value in record.items() if _holds_transcripts(value, depth + 1)]
    if len(keys) <= max(1, len(record) // 2):
        return keys
    # These are conversations by name, so one that is not recognised is broken, and no mere note.
    kinds = {type(record[key]) for key in keys}
    return [key for key, value in record.items() if type(value) in kinds and value]


def _lone(record: Object, place: Location) -> FoundConversation:
    if is_failure(record):
        return FoundConversation(place, read_exchange(record))
    return (
        FoundConversation(place, SideFile("it holds only tool definitions"))
        if _is_definition(record)
        else _unknown(record, place)
    )


def _wrapped(record: Object, place: Location, depth: int) -> list[FoundConversation]:
    keys = _keys_to_read(record, depth)
    if not keys:
        return [_lone(record, place)]
    inside = {key: list(_all([(unquoted(record[key]), place.then(step(key)))], depth + 1)) for key in keys}
    # What stands beside a trace's spans, such as its input and output, repeats them.
    inside = {key: held for key, held in inside.items() if any(type(each.record) is Span for each in held)} or inside
    found = []
    for key, held in inside.items():
        name = own_id(record) if len(inside) == 1 else f"{own_id(record)}/{key}".lstrip("/")
        for each in held:
            # The wrapper's fields describe a conversation that stands directly in it.
            direct = each.place == place.then(step(key)) or (len(held) == 1 and _is_log(record[key]))
            if direct and isinstance(each.record, Conversation):
                each = each._replace(record=_described(each.record, record, name))
            found.append(each)
    rest = place.candidates({key: value for key, value in record.items() if key not in inside})
    return _with_rest(_without_copies(found), rest)


def _without_copies(found: list[FoundConversation]) -> list[FoundConversation]:
    """The result of a run may list its messages step by step, and again whole. A provider's call id shows that."""
    lists = [(each, each.record.items) for each in found if isinstance(each.record, Conversation)]
    wholes: dict[str, set[int]] = {}
    copies = set()
    for each, items in sorted(lists, key=lambda pair: -len(pair[1])):
        refs = [call.ref for item in items for call in item.calls if len(call.ref) >= _UNIQUE_ID]
        prints = set(map(fingerprint, items if refs else ()))
        if refs and prints < wholes.get(refs[0], set()):
            copies.add(id(each))
        wholes |= {ref: prints for ref in refs if ref not in wholes}
    return [each for each in found if id(each) not in copies]


def _with_rest(found: list[FoundConversation], rest: list[CallCandidate]) -> list[FoundConversation]:
    """Calls in the part of a wrapper that was not read are checked against its last record.

    Among several conversations it is not plain whose they are, so then only a tool that none of them has counts.
    """
    read = [index for index, each in enumerate(found) if not isinstance(each.record, (SideFile, InputError))]
    if not (rest and read):
        return found
    if len(read) > 1:
        items = (item for each in found if isinstance(each.record, Conversation) for item in each.record.items)
        known = {call.tool for item in items for call in item.calls}
        known.update(candidate.tool for each in found for candidate in each.candidates)
        rest = [candidate for candidate in rest if candidate.tool not in known]
    found[read[-1]] = found[read[-1]]._replace(candidates=[*found[read[-1]].candidates, *rest])
    return found


def _parts(record: Object, kind: Format[Record], place: Location) -> Iterator[FoundConversation]:
    for path, part in kind.parts(record):
        here = place.then(path) if path else place
        try:
            read = kind.read(part)
            if isinstance(read, Span) and read.problem:
                read.problem = here.fault(read.problem)
            yield FoundConversation(here.then(""), read, here.candidates(kind.evidence(part)))
        except InputError as error:
            yield FoundConversation(here, here.fault(error))


def _listed(members: list[Any], place: Location, depth: int) -> Iterator[FoundConversation]:
    if not members:
        raise InputError("", "this list is empty; give a transcript with at least one message")
    if is_event(members[0]):
        yield FoundConversation(place, read_exchange({"response": members}))
    elif kind := _list_format(members):
        yield from _parts({"messages": members}, kind, place._replace(implied=".messages"))
    elif _is_message_list(members):
        conversation = Conversation(id=session_of(members[0]), items=tuple(list_items(members)))
        yield FoundConversation(
            place, conversation, () if has_only_plain_fields(members) else place.candidates(members)
        )
    elif _holds_transcripts(members, depth):
        yield from _all([(unquoted(each), place.then(step(index))) for index, each in enumerate(members)], depth + 1)
    else:
        yield _unknown(members, place)


def _all(values: list[tuple[Any, Location]], depth: int) -> Iterator[FoundConversation]:
    records = RecordReader(depth)
    for value, place in values:
        yield from records.read(value, place)
    yield from records.close()


class RecordReader:
    """Reads the values of a file, or of a list, in order. Call ``close`` after the last."""

    def __init__(self, depth: int = 0) -> None:
        self._depth = depth
        self._log: Log | None = None
        self._opened: Location | None = None
        self._candidates: list[CallCandidate] = []
        self._preamble: list[tuple[Object, Location]] = []

    def _format(self, value: Any) -> AnyFormat | None:
        """Hosts add types of entry all the time, so an open log is given what no format knows."""
        if self._log is None or not isinstance(value, dict):
            return _format(value)
        if self._log.continues_with(value):
            return type(self._log)
        is_foreign = "type" not in value and _holds_transcripts(value, self._depth)
        return _format(value) or (None if is_foreign else type(self._log))

    def read(self, value: Any, place: Location) -> Iterator[FoundConversation]:
        kind = self._format(value)
        if isinstance(kind, type):
            yield from self._add(kind, value, place)
        elif kind is None and "type" in fields_of(value) and len(self._preamble) < _MAX_PREAMBLE:
            self._preamble.append((value, place))
        else:
            yield from self.close()
            yield from self._alone(value, kind, place)

    def _add(self, kind: type[Log], value: Object, place: Location) -> Iterator[FoundConversation]:
        entries, self._preamble = [*self._preamble, (value, place)], []
        log = self._log
        if log is None or type(log) is not kind or log.ends_before(value):
            yield from self.close()
            log = self._log = kind()
            self._opened = entries[0][1]
        for entry, where in entries:
            try:
                log.delegated |= where.file.of_subagent
                log.add(as_object(entry))
                self._candidates += where.candidates(log.evidence(entry))
            except InputError as error:
                yield FoundConversation(where, where.fault(error))

    def close(self) -> Iterator[FoundConversation]:
        preamble, self._preamble = self._preamble, []
        for value, place in preamble:
            yield from self._alone(value, None, place)
        if self._log is not None and self._opened is not None:
            conversation, candidates = self._log.conversation(), self._candidates
            self._log, self._candidates = None, []
            if candidates or any(item.role is Role.ASSISTANT for item in conversation.items) or _asks(conversation):
                yield FoundConversation(self._opened, conversation, candidates)
            else:
                yield FoundConversation(self._opened, SideFile(BOOKKEEPING))

    def _alone(self, value: Any, kind: Format[Record] | None, place: Location) -> Iterator[FoundConversation]:
        try:
            if self._depth > _MAX_WRAPPERS:
                raise InputError("", _UNKNOWN)
            if kind is not None:
                yield from _parts(value, kind, place)
            elif isinstance(value, list):
                yield from _listed(value, place, self._depth)
            elif isinstance(value, dict):
                yield from _wrapped(as_object(value), place, self._depth)
            else:
                raise wrong(value, "a conversation, a message or a span")
        except InputError as error:
            yield FoundConversation(place, place.fault(error))


def _asks(conversation: Conversation) -> bool:
    """A host also logs a session in which nothing was typed but one of its own commands, which it writes as a tag."""
    return any(item.role is Role.USER and not item.text.startswith("<") for item in conversation.items)

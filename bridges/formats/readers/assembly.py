"""Gathers records into conversations, in the order in which they first appear, and in bounded memory."""

from collections.abc import Hashable, Iterator, Sequence
from itertools import count

from attrs import Factory, define, evolve
from cachetools import FIFOCache

from turnkeel.actors.messages import Tool
from turnkeel.bridges.formats.providers.blocks import Message
from turnkeel.bridges.formats.providers.messages import items_of
from turnkeel.bridges.formats.providers.tools import read_hints, read_tools, with_empty_filled
from turnkeel.bridges.formats.readers.common.unread import CallCandidate, UnreadTally
from turnkeel.bridges.formats.readers.common.written import with_written_calls
from turnkeel.bridges.formats.readers.files.listing import File
from turnkeel.bridges.formats.readers.found import Location
from turnkeel.bridges.formats.readers.frameworks.atif import Trajectory, continue_with
from turnkeel.bridges.formats.readers.logs.exchanges import Exchange
from turnkeel.bridges.formats.readers.logs.single_messages import LoggedMessages
from turnkeel.bridges.formats.readers.logs.threads import LoggedRequest, Thread, ThreadHead
from turnkeel.bridges.formats.readers.registry import Record
from turnkeel.bridges.formats.readers.spans.content import Span, SpanKind
from turnkeel.bridges.formats.readers.spans.traces import SpanId, Trace
from turnkeel.runtime.errors import InputError
from turnkeel.runtime.turn.conversation import Conversation, Role

MAX_OPEN = 500
"""Conversations that may be in progress at once in a log. Beyond that, the one that was quiet longest is ended."""

_MAX_OTHER_SPANS = 20_000


@define(eq=False)
class _Entry:
    content: Conversation | Trajectory | Thread | Trace | list[Message]
    origin: Location
    ordinal: int
    first: Exchange | None = None
    session: str = ""
    hints: dict[str, bool] = Factory(dict)
    tools: dict[str, Tool] = Factory(dict)
    tally: UnreadTally = Factory(UnreadTally)
    tip: ThreadHead | None = None
    touched: int = 0
    ended: bool = False
    aliases: list[Hashable] = Factory(list)


class Assembly:
    def __init__(self) -> None:
        self._entries: dict[_Entry, None] = {}
        self._aliases: dict[Hashable, _Entry] = {}
        self._ending_in: dict[int, dict[_Entry, None]] = {}
        """Threads, by the last item of their latest request."""
        self._unanswered: dict[str, tuple[_Entry, ThreadHead]] = {}
        self._other_parents: FIFOCache[SpanId, str] = FIFOCache(_MAX_OTHER_SPANS)
        self._clock = count(1)
        self._ordinals: dict[File, int] = {}
        self._last: _Entry | None = None
        """Where the record before this one went."""

    def add(
        self, record: Record, origin: Location, candidates: Sequence[CallCandidate]
    ) -> Iterator[Conversation | InputError]:
        last = self._last if self._last in self._entries else None
        if isinstance(record, Conversation):
            entry: _Entry | None = self._open(record, origin)
        elif isinstance(record, Trajectory):
            entry = self._trajectory(record, origin, last)
        elif isinstance(record, LoggedMessages):
            entry = self._said(record, origin, last)
        elif isinstance(record, Span):
            entry = self._span(record, origin, wanted=bool(candidates))
        else:
            entry = self._exchange(record, origin, last)
        if entry is not None:
            entry.tally.add(candidates)
            entry.touched = next(self._clock)
            self._last = entry
        yield from self._release()

    def end_group(self) -> Iterator[Conversation | InputError]:
        """Only threads and traces go on in another file, since logs are rotated and exports come in batches."""
        self._last = None
        self._unanswered.clear()
        self._ordinals.clear()
        for entry in self._entries:
            entry.ended = entry.ended or isinstance(entry.content, list)
        yield from self._release()

    def end(self) -> Iterator[Conversation | InputError]:
        for entry in list(self._entries):
            yield from self._close(entry)

    def _release(self) -> Iterator[Conversation | InputError]:
        while self._entries:
            entry = next(iter(self._entries))
            whole = isinstance(entry.content, (Conversation, Trajectory)) and entry is not self._last
            if not (whole or entry.ended):
                if len(self._entries) <= MAX_OPEN:
                    return
                entry = min(self._entries, key=lambda entry: entry.touched)
            yield from self._close(entry)

    def _open(self, content: Conversation | Trajectory | Thread | Trace | list[Message], origin: Location) -> _Entry:
        ordinal = self._ordinals[origin.file] = self._ordinals.get(origin.file, 0) + 1
        entry = _Entry(content, origin, ordinal)
        self._entries[entry] = None
        return entry

    def _alias(self, entry: _Entry, alias: Hashable) -> None:
        if self._aliases.get(alias) is not entry:
            self._aliases[alias] = entry
            entry.aliases.append(alias)

    def _retip(self, entry: _Entry, tip: ThreadHead | None) -> None:
        if entry.tip is not None and entry.tip.prints:
            alike = self._ending_in[entry.tip.prints[-1]]
            del alike[entry]
            if not alike:
                del self._ending_in[entry.tip.prints[-1]]
        entry.tip = tip
        if tip is not None and tip.prints:
            self._ending_in.setdefault(tip.prints[-1], {})[entry] = None

    def _forget(self, entry: _Entry) -> None:
        del self._entries[entry]
        self._retip(entry, None)
        for alias in entry.aliases:
            if self._aliases.get(alias) is entry:
                del self._aliases[alias]
        if self._unanswered:
            self._unanswered = {pair: asked for pair, asked in self._unanswered.items() if asked[0] is not entry}

    def _close(self, entry: _Entry) -> Iterator[Conversation | InputError]:
        self._forget(entry)
        read, failed = Conversation(id="", items=()), False
        for result in _finished(entry):
            if isinstance(result, InputError):
                failed = True
                yield result
                continue
            items = result.items if result.host else with_written_calls(result.items)
            name = result.id or f"{entry.origin.file.name}#{entry.ordinal}"
            read = evolve(result, id=name, items=with_empty_filled(items, result.tools))
            yield read
        # A record that was refused has been named already, and its calls are among those sighted.
        if not (failed and read.items) and (complaint := entry.tally.complaint(read, str(entry.origin))):
            yield complaint

    def _trajectory(self, record: Trajectory, origin: Location, last: _Entry | None) -> _Entry:
        if last is not None and isinstance(last.content, Trajectory) and last.content.continued:
            earlier, later = last.content.conversation.id, record.conversation.id
            if last.origin.file != origin.file or later == earlier or later.startswith(f"{earlier}-cont"):
                last.content = continue_with(last.content, record)
                return last
        return self._open(record, origin)

    def _said(self, record: LoggedMessages, origin: Location, last: _Entry | None) -> _Entry:
        alias = ("messages", origin.file, record.session)
        entry = self._aliases.get(alias) if record.session else last
        if entry is None or entry.ended or not isinstance(entry.content, list):
            entry = self._open([], origin)
            entry.session = record.session
            self._alias(entry, alias)
        assert isinstance(entry.content, list)
        entry.content += record.messages
        return entry

    def _span(self, span: Span, origin: Location, *, wanted: bool) -> _Entry | None:
        wanted = wanted or (bool(span.conversation) and ("trace", span.trace) in self._aliases)
        if span.kind is SpanKind.OTHER and not wanted:
            if span.parent:
                self._other_parents[span.trace, span.id] = span.parent
            return None
        aliases: list[Hashable] = [("trace", span.trace or origin.file)]
        if span.conversation:
            aliases.append(("conversation", span.conversation))
        entries = list(dict.fromkeys(filter(None, map(self._aliases.get, aliases))))
        if len(entries) > 1:
            entries = [entry for entry in self._entries if entry in entries]
        # A span that an earlier file has already given shows that this file is another copy, and not the next batch.
        entries = [entry for entry in entries if not _is_copy(span, entry, origin)]
        entry = entries[0] if entries else self._open(Trace(self._other_parents), origin)
        assert isinstance(entry.content, Trace)
        for other in entries[1:]:
            assert isinstance(other.content, Trace)
            entry.content.absorb(other.content)
            entry.tally.absorb(other.tally)
            aliases += [alias for alias in other.aliases if self._aliases.get(alias) is other]
            self._forget(other)
        for alias in aliases:
            self._alias(entry, alias)
        span.file = origin.file.path
        entry.content.add(span)
        return entry

    def _continued(
        self, request: LoggedRequest, record: Exchange, origin: Location
    ) -> tuple[_Entry | None, ThreadHead | None, int]:
        """The thread that a request belongs to, the tip that it continues, and how many of its items are resent."""
        if record.previous and (entry := self._aliases.get(("response", record.previous))):
            return entry, entry.tip, 0
        if record.session:
            entry = self._aliases.get(("session", record.session))
            if entry is None or not isinstance(entry.content, Thread):
                return None, None, 0
            tip, known = entry.content.locate(request)
            copy = entry.origin.file != origin.file and not any(item.role is Role.ASSISTANT for item in request.spoken)
            return (None, None, 0) if copy else (entry, tip, known)
        best: tuple[tuple[int, ...], _Entry | None, int] = ((), None, 0)
        for mark in dict.fromkeys(request.prints):
            for entry in self._ending_in.get(mark, ()):
                assert entry.tip is not None
                known, likeness = entry.tip.overlap(request)
                rank = (known, likeness, entry.touched)
                if not known and entry.tip.repeated_by(request) and entry.origin.file == origin.file:
                    known = len(request.prints)
                if known and rank > best[0]:
                    best = (rank, entry, known)
        return best[1], best[1].tip if best[1] else None, best[2]

    def _ask(self, record: Exchange, origin: Location) -> tuple[_Entry, ThreadHead]:
        request = LoggedRequest(record.request or ())
        entry, after, known = self._continued(request, record, origin)
        if entry is None:
            entry = self._open(Thread(), origin)
            entry.first, entry.session = record, record.session
            if record.session:
                self._alias(entry, ("session", record.session))
        assert isinstance(entry.content, Thread)
        tip, new = entry.content.advance(request, after, known)
        entry.content.items += new
        self._retip(entry, tip)
        return entry, tip

    def _exchange(self, record: Exchange, origin: Location, last: _Entry | None) -> _Entry:
        asked = None
        if record.request is None:
            asked = self._unanswered.pop(record.pair, None) or self._unanswered.pop("", None)
            if asked is None and not record.pair and last is not None and last.tip and not last.tip.reply:
                asked = last, last.tip
            if asked is None and last is not None and _take_reply(last, record):
                return last
        elif record.reply is None and (early := self._aliases.get(("pair", record.pair))) and early.first:
            self._forget(early)
            record = evolve(record, reply=early.first.reply, response_id=early.first.response_id)
        entry, tip = asked or self._ask(record, origin)
        assert isinstance(entry.content, Thread)
        entry.hints |= read_hints(record.definitions)
        entry.tools |= {tool.name: tool for tool in read_tools(record.definitions)}
        if record.reply is None:
            self._unanswered[record.pair] = entry, tip
        else:
            entry.content.answer(tip, record.reply)
        if record.response_id:
            self._alias(entry, ("response", record.response_id))
        if record.request is None and asked is None and record.pair and entry.first is record:
            self._alias(entry, ("pair", record.pair))
        return entry


def _is_copy(span: Span, entry: _Entry, origin: Location) -> bool:
    assert isinstance(entry.content, Trace)
    known = (entry.content.logs if span.logged else entry.content.spans).get((span.trace, span.id))
    return known is not None and known.file != origin.file.path


def _take_reply(entry: _Entry, response: Exchange) -> bool:
    """Add a lone response to the messages just before it, if they wait for one."""
    reply, content = response.reply or [], entry.content
    if isinstance(content, Conversation) and content.items and content.items[-1].role is not Role.ASSISTANT:
        entry.content = evolve(
            content, items=(*content.items, *reply), hints=read_hints(response.definitions) | content.hints
        )
        return True
    if isinstance(content, list):
        content += (Message(item.role, [item.text], list(item.calls), results=reply[1:]) for item in reply[:1])
        return True
    return False


def _finished(entry: _Entry) -> Iterator[Conversation | InputError]:
    content = entry.content
    if isinstance(content, Conversation):
        yield content
    elif isinstance(content, Trajectory):
        yield content.conversation
    elif isinstance(content, Trace):
        yield from content.read(str(entry.origin))
    elif isinstance(content, list):
        yield Conversation(id=entry.session, items=tuple(items_of(content)))
    elif not content.items:
        yield InputError(str(entry.origin), "this holds only an error or an empty request; log the request with it")
    else:
        assert entry.first is not None
        name = entry.session or entry.first.name
        tools = tuple(entry.tools.values())
        yield Conversation(
            id=name, items=tuple(content.items), hints=entry.hints, tools=tools, labels=entry.first.labels
        )

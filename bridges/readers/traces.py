"""One conversation out of the spans of a trace, or of several traces with one conversation id."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import TypeAlias

from attrs import define, evolve

from turnkeel.bridges.readers.spans import Kind, Span
from turnkeel.bridges.readers.threads import Request, Thread, Tip, delegated, fingerprint
from turnkeel.bridges.wire.messages import one_reply
from turnkeel.runtime.errors import InputError
from turnkeel.runtime.turn.transcript import Call, Conversation, Item, Role

SpanId: TypeAlias = tuple[str, str]

_MAX_ANCESTORS = 256
_MAX_CALLS = 512
_NO_CONTENT = (
    "these spans record no messages; switch on content capture in the instrumentation "
    "(often OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT), and include its log records if it writes any"
)


@define(eq=False)
class _Announced:
    """A call, and what has been seen of it so far."""

    call: Call
    run: bool = False
    failed: bool = False
    told: bool = False
    """A later request has brought its result."""
    noted_at: int | None = None
    """Where the result from its tool span stands among the items."""


class _Story:
    """A tool's result is in its span and in the next request. It is kept once, in the words that the model saw."""

    def __init__(self) -> None:
        self.thread = Thread()
        self._calls: list[_Announced] = []
        self._blank: int | None = None

    def _announce(self, item: Item) -> None:
        self._calls = [entry for entry in self._calls if not (entry.run and entry.told)][-_MAX_CALLS:]
        self._calls += map(_Announced, item.calls)

    def _tell(self, result: Item) -> None:
        items = self.thread.items
        waiting = [entry for entry in reversed(self._calls) if not entry.told]
        fits = [entry for entry in waiting if result.ref and entry.call.ref == result.ref]
        if not fits:
            noted = [entry for entry in reversed(waiting) if entry.noted_at is not None]
            fits = [entry for entry in noted if items[entry.noted_at or 0].text == result.text]
            fits = fits or [entry for entry in noted if not (result.ref and entry.call.ref)]
        if not fits:
            items.append(result)
            return
        entry = fits[0]
        entry.told = True
        result = evolve(result, ref=entry.call.ref, failed=result.failed or entry.failed)
        if entry.noted_at is None:
            items.append(result)
        else:
            items[entry.noted_at] = result

    def ask(self, inputs: list[Item], reply: list[Item], *, nested: bool) -> Tip:
        request = Request(inputs)
        tip, new = self.thread.advance(request, *self.thread.locate(request))
        for item in delegated(new) if nested else new:
            if item.role is Role.TOOL:
                self._tell(item)
            elif not (item.calls and self._already_ran(item)):
                self.thread.items.append(item)
                self._announce(item)
        self._blank = len(self.thread.items) if reply and not (inputs or reply[0].text or reply[0].calls) else None
        self.thread.answer(tip, reply)
        for item in reply:
            self._announce(item)
        return tip

    def _already_ran(self, item: Item) -> bool:
        """Whether tool spans have told of this reply's calls, when its own span did not."""
        ran = {(entry.call.ref, entry.call.tool) for entry in self._calls if entry.run and not entry.told}
        return all(call.ref and (call.ref, call.tool) in ran for call in item.calls)

    def start(self, call: Call) -> _Announced:
        named = [entry for entry in self._calls if not entry.run and entry.call.tool == call.tool]
        fits = [entry for entry in self._calls if not entry.run and call.ref and entry.call.ref == call.ref]
        fits = [entry for entry in fits if entry in named] or fits
        waiting = [entry for entry in named if not entry.told]
        fits = (
            fits or [entry for entry in waiting + named if entry.call.arguments == call.arguments] or waiting or named
        )
        if not fits:
            items = self.thread.items
            if self._blank is None:
                items.append(Item(role=Role.ASSISTANT, text="", calls=(call,)))
            else:
                items[self._blank] = evolve(items[self._blank], calls=(*items[self._blank].calls, call))
            fits = [_Announced(call)]
            self._calls += fits
        fits[0].run = True
        return fits[0]

    def finish(self, entry: _Announced, span: Span) -> None:
        entry.failed = span.failed
        if not entry.told:
            entry.noted_at = len(self.thread.items)
            call = entry.call
            result = Item(role=Role.TOOL, text=span.result or "", ref=call.ref, tool=call.tool, failed=span.failed)
            self.thread.items.append(result)


def _speaks(span: Span) -> bool:
    said = (item for item in span.outputs + span.inputs if item.role is not Role.SYSTEM)
    return span.problem is not None or any(item.text or item.calls for item in said)


def _restore_inputs(spans: list[Span]) -> None:
    """A request that went unrecorded, while its reply was kept, is still there in the next request's history."""
    models = sorted((span for span in spans if span.kind is Kind.MODEL), key=lambda span: span.start)
    for span, later in reversed(list(pairwise(models))):
        replies = [index for index, item in enumerate(later.inputs) if item.role is Role.ASSISTANT]
        unasked = span.outputs and all(item.role is Role.SYSTEM for item in span.inputs)
        if unasked and replies and fingerprint(later.inputs[replies[-1]]) == fingerprint(span.outputs[0]):
            span.inputs = later.inputs[: replies[-1]]


class Trace:
    def __init__(self, other_parents: Mapping[SpanId, str]) -> None:
        """``other_parents`` links the spans that are not about GenAI, which may stand between two that are."""
        self.spans: dict[SpanId, Span] = {}
        self._other_parents = other_parents
        self.logs: dict[SpanId, Span] = {}
        self._asked: dict[Span, Tip] = {}
        self._shared: dict[tuple[int, str, bool, tuple[str, ...]], Item] = {}

    def _share(self, item: Item) -> Item:
        """Every span repeats the history, which would otherwise fill memory quadratically."""
        key = (fingerprint(item), item.ref, item.failed, tuple(call.ref for call in item.calls))
        return self._shared.setdefault(key, item)

    def add(self, span: Span) -> None:
        span.inputs = [self._share(item) for item in span.inputs]
        key = (span.trace, span.id or f"#{len(self.spans) + len(self.logs)}")
        known = (self.logs if span.logged else self.spans).setdefault(key, span)
        if known is span:
            return
        if span.logged:
            known.inputs += span.inputs
            known.outputs = one_reply(known.outputs + span.outputs)
            known.problem = known.problem or span.problem
        elif (known.start, known.inputs, known.outputs, known.call) != (
            span.start,
            span.inputs,
            span.outputs,
            span.call,
        ):
            # An exporter that retries sends a span twice. This is another span under the same id.
            self.spans[span.trace, f"#{len(self.spans)}"] = span

    def absorb(self, other: "Trace") -> None:
        for span in (*other.spans.values(), *other.logs.values()):
            self.add(span)

    def _attach_logs(self) -> None:
        while self.logs:
            key = next(iter(self.logs))
            log = self.logs.pop(key)
            span = self.spans.setdefault(key, log)
            if span.kind is not Kind.TOOL:
                span.inputs = max(span.inputs, log.inputs, key=len)
                span.outputs = span.outputs or log.outputs
                span.problem = span.problem or log.problem

    def _ancestors(self, span: Span) -> Iterator[Span]:
        parent = span.parent
        for _ in range(_MAX_ANCESTORS):
            if not parent:
                return
            known = self.spans.get((span.trace, parent))
            if known is not None and known is not span:
                yield known
            parent = known.parent if known else self._other_parents.get((span.trace, parent), "")

    def _own_ancestors(self, span: Span) -> Iterator[Span]:
        """Those of the same agent: a tool span in between starts a subagent."""
        for ancestor in self._ancestors(span):
            if ancestor.kind is Kind.TOOL:
                return
            yield ancestor

    def _telling(self) -> list[Span]:
        """One span for each model call, though agents, frameworks and SDKs may each have recorded it."""
        spans = [span for span in self.spans.values() if span.kind in (Kind.MODEL, Kind.AGENT)]
        speaking = [span for span in spans if _speaks(span)]
        covered = {ancestor for span in speaking for ancestor in self._own_ancestors(span)}
        starts = sorted(span.start for span in speaking if span.kind is Kind.MODEL)
        for span in speaking:
            index = bisect_left(starts, span.start)
            if span.kind is Kind.AGENT and index < len(starts) and starts[index] <= span.end:
                covered.add(span)
        kept = {span for span in speaking if span not in covered}
        silent = [span for span in spans if span.kind is Kind.MODEL and not _speaks(span) and not span.failed]
        covered.update(ancestor for span in silent for ancestor in self._own_ancestors(span))
        kept.update(span for span in silent if span not in covered and kept.isdisjoint(self._own_ancestors(span)))
        unique = {}
        for span in self.spans.values():
            if span in kept:
                unique[(span.response, *map(fingerprint, span.inputs + span.outputs)) if span.response else span] = span
        return list(unique.values())

    def read(self, where: str) -> Iterator[Conversation | InputError]:
        self._attach_logs()
        used = {*self._telling(), *(span for span in self.spans.values() if span.kind is Kind.TOOL)}
        spans = [span for span in self.spans.values() if span in used]
        yield from (span.problem for span in spans if span.problem)
        sound = [span for span in spans if not span.problem]
        if any(span.call or _speaks(span) for span in sound):
            ordered = sorted(self.spans.values(), key=lambda span: span.start)
            name = next((span.conversation for span in ordered if span.conversation), ordered[0].trace)
            hints = {tool: hint for span in ordered for tool, hint in span.hints.items()}
            yield Conversation(id=name, items=tuple(self._items(sound)), hints=hints)
        elif len(sound) == len(spans):
            yield InputError(where, _NO_CONTENT)

    def _items(self, spans: list[Span]) -> list[Item]:
        _restore_inputs(spans)
        moments = sorted(
            (time, index, ends) for index, span in enumerate(spans) for ends, time in enumerate((span.start, span.end))
        )
        story = _Story()
        running: dict[int, _Announced] = {}
        for _, index, ends in moments:
            span = spans[index]
            if span.call and ends:
                story.finish(running.pop(index), span)
            elif span.call:
                running[index] = story.start(span.call)
            else:
                # Not every framework makes a subagent the child of the tool span that runs it.
                during_tool = any(spans[other].trace == span.trace for other in running)
                self._play(story, span, ends=bool(ends), during_tool=during_tool)
        return story.thread.items

    def _play(self, story: _Story, span: Span, *, ends: bool, during_tool: bool) -> None:
        nested = during_tool or any(ancestor.kind is Kind.TOOL for ancestor in self._ancestors(span))
        if span.kind is Kind.MODEL:
            if not ends:
                # A model call with no content was still a turn, and the tool spans after it are its calls.
                unrecorded = [] if _speaks(span) else [Item(role=Role.ASSISTANT, text="")]
                story.ask(span.inputs, span.outputs or unrecorded, nested=nested)
        elif len(span.outputs) == 1 and not span.outputs[0].calls:
            # An agent's one answer comes after the tools that it ran.
            if ends:
                story.thread.answer(self._asked.pop(span), span.outputs)
            else:
                self._asked[span] = story.ask(span.inputs, [], nested=nested)
        elif not ends:
            story.ask(span.inputs + span.outputs, [], nested=nested)

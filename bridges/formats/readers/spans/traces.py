"""One conversation out of the spans of a trace, or of several traces with one conversation id."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import pairwise
from typing import TypeAlias

from turnkeel.actors.messages import Tool
from turnkeel.bridges.formats.providers.messages import one_reply
from turnkeel.bridges.formats.providers.tools import read_hints, read_tools
from turnkeel.bridges.formats.readers.logs.threads import ThreadHead, fingerprint
from turnkeel.bridges.formats.readers.spans.content import Span, SpanKind
from turnkeel.bridges.formats.readers.spans.conversation import SpanConversation, TrackedCall
from turnkeel.bridges.formats.readers.spans.payloads import document
from turnkeel.runtime.errors import InputError
from turnkeel.runtime.turn.conversation import Conversation, Item, Role

SpanId: TypeAlias = tuple[str, str]

_MAX_ANCESTORS = 256
_NO_CONTENT = (
    "these spans record no messages; switch on content capture in the instrumentation "
    "(often OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT), and include its log records if it writes any"
)


def _speaks(span: Span) -> bool:
    said = (item for item in span.outputs + span.inputs if item.role is not Role.SYSTEM)
    return span.problem is not None or any(item.text or item.calls for item in said)


def _restore_inputs(spans: list[Span]) -> None:
    """A request that went unrecorded, while its reply was kept, is still there in the next request's history."""
    models = sorted((span for span in spans if span.kind is SpanKind.MODEL), key=lambda span: span.start)
    for span, later in reversed(list(pairwise(models))):
        replies = [index for index, item in enumerate(later.inputs) if item.role is Role.ASSISTANT]
        unasked = span.outputs and all(item.role is Role.SYSTEM for item in span.inputs)
        if unasked and replies and fingerprint(later.inputs[replies[-1]]) == fingerprint(span.outputs[0]):
            span.inputs = later.inputs[: replies[-1]]


def _after(inputs: list[Item], outputs: list[Item]) -> list[Item]:
    """The output of a whole run may repeat its input."""
    return outputs[len(inputs) :] if outputs[: len(inputs)] == inputs else outputs


def _without_twins(spans: list[Span]) -> list[Span]:
    """Two instrumentations may each record a model call, with neither span the child of the other."""
    latest: dict[tuple[str, str], Span] = {}
    twins = set()
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        if any(item.text or item.calls for item in span.outputs):
            key = (span.trace, repr((span.inputs[-1:], span.outputs)))
            if key in latest and span.start < span.end <= latest[key].end:
                twins.add(span)
            else:
                latest[key] = span
    return [span for span in spans if span not in twins]


class Trace:
    def __init__(self, other_parents: Mapping[SpanId, str]) -> None:
        """``other_parents`` links the spans that are not about GenAI, which may stand between two that are."""
        self.spans: dict[SpanId, Span] = {}
        self._other_parents = other_parents
        self.logs: dict[SpanId, Span] = {}
        self._outermost: dict[str, Span] = {}
        self._openings: dict[str, list[Item]] = {}
        self._tools: dict[str, Tool] = {}
        self._hints: dict[str, bool] = {}
        self._asked: dict[Span, ThreadHead] = {}
        self._shared: dict[tuple[int, str, bool, tuple[str, ...]], Item] = {}

    def _share(self, item: Item) -> Item:
        """Every span repeats the history, which would otherwise fill memory quadratically."""
        key = (fingerprint(item), item.ref, item.failed, tuple(call.ref for call in item.calls))
        return self._shared.setdefault(key, item)

    def _take_bulk(self, span: Span) -> None:
        """Every span repeats the tools, and every enclosing one the state, of which only the outermost is wanted."""
        self._tools |= {tool.name: tool for tool in read_tools(span.definitions)}
        self._hints |= read_hints(span.definitions)
        span.definitions = []
        if span.exchanged[0]:
            pair = {span, self._outermost.get(span.trace, span)}
            self._outermost[span.trace] = min(pair, key=lambda each: (each.start, -each.end, each.parent, each.id))
            for inner in pair - {self._outermost[span.trace]}:
                inner.exchanged = (None, None)

    def add(self, span: Span) -> None:
        self._take_bulk(span)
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
        self._tools |= other._tools
        self._hints |= other._hints
        for span in (*other.spans.values(), *other.logs.values()):
            self.add(span)

    def _attach_logs(self) -> None:
        while self.logs:
            key = next(iter(self.logs))
            log = self.logs.pop(key)
            span = self.spans.setdefault(key, log)
            if span.kind is not SpanKind.TOOL:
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
            if ancestor.kind is SpanKind.TOOL:
                return
            yield ancestor

    def _telling(self) -> list[Span]:
        """One span for each model call, though agents, frameworks and SDKs may each have recorded it."""
        spans = [span for span in self.spans.values() if span.kind in (SpanKind.MODEL, SpanKind.AGENT)]
        speaking = [span for span in spans if _speaks(span)]
        covered = {ancestor for span in speaking for ancestor in self._own_ancestors(span)}
        starts = sorted(span.start for span in speaking if span.kind is SpanKind.MODEL)
        for span in speaking:
            index = bisect_left(starts, span.start)
            if span.kind is SpanKind.AGENT and index < len(starts) and starts[index] <= span.end:
                covered.add(span)
        kept = {span for span in speaking if span not in covered}
        silent = [span for span in spans if span.kind is SpanKind.MODEL and not _speaks(span) and not span.failed]
        covered.update(ancestor for span in silent for ancestor in self._own_ancestors(span))
        kept.update(span for span in silent if span not in covered and kept.isdisjoint(self._own_ancestors(span)))
        unique = {}
        for span in self.spans.values():
            if span in kept:
                unique[(span.response, *map(fingerprint, span.inputs + span.outputs)) if span.response else span] = span
        return _without_twins(list(unique.values()))

    def _tool_spans(self) -> list[Span]:
        """One for each call, though a tool's wrapper and its function may each have been traced."""
        spans = []
        for span in self.spans.values():
            outer = next((each.call for each in self._ancestors(span) if each.kind is not SpanKind.AGENT), None)
            is_inner = outer and span.call and outer.tool == span.call.tool and span.call.ref in ("", outer.ref)
            if span.kind is SpanKind.TOOL and not is_inner:
                spans.append(span)
        return spans

    def _fill_from_outermost(self) -> None:
        """Where no model span records what was asked, the input of the whole run does."""
        asked = {span.trace for span in self.spans.values() if any(item.role is Role.USER for item in span.inputs)}
        answered = {span.trace for span in self.spans.values() if _speaks(span)}
        for trace, span in self._outermost.items():
            with suppress(InputError):
                if trace not in asked:
                    self._openings[trace] = document(span.exchanged[0], Role.USER)
                if trace not in answered:
                    span.inputs = self._openings.pop(trace, [])
                    span.outputs = _after(span.inputs, document(span.exchanged[1], Role.ASSISTANT))

    def read(self, where: str) -> Iterator[Conversation | InputError]:
        self._attach_logs()
        self._fill_from_outermost()
        used = {*self._telling(), *self._tool_spans()}
        spans = [span for span in self.spans.values() if span in used]
        yield from (span.problem for span in spans if span.problem)
        sound = [span for span in spans if not span.problem]
        if any(span.call or _speaks(span) for span in sound):
            ordered = sorted(self.spans.values(), key=lambda span: span.start)
            name = next((span.conversation for span in ordered if span.conversation), ordered[0].trace)
            items = tuple(self._items(sound))
            yield Conversation(id=name, items=items, hints=self._hints, tools=tuple(self._tools.values()))
        elif len(sound) == len(spans):
            yield InputError(where, _NO_CONTENT)

    def _items(self, spans: list[Span]) -> list[Item]:
        _restore_inputs(spans)
        spans = sorted(spans, key=lambda span: (span.start, span.end))
        moments = sorted(
            (time, index, ends) for index, span in enumerate(spans) for ends, time in enumerate((span.start, span.end))
        )
        story = SpanConversation()
        running: dict[int, TrackedCall] = {}
        for _, index, ends in moments:
            span = spans[index]
            opening = self._openings.pop(span.trace, [])
            if opening and not any(item.role is Role.USER for item in span.inputs):
                story.ask(opening, [], nested=False)
            if span.call and ends:
                story.finish(running.pop(index), span)
            elif span.call:
                running[index] = story.start(span.call)
            else:
                # Not every framework makes a subagent the child of the tool span that runs it.
                during_tool = any(spans[other].trace == span.trace for other in running)
                self._play(story, span, ends=bool(ends), during_tool=during_tool)
        return story.thread.items

    def _play(self, story: SpanConversation, span: Span, *, ends: bool, during_tool: bool) -> None:
        nested = during_tool or any(ancestor.kind is SpanKind.TOOL for ancestor in self._ancestors(span))
        if span.kind is SpanKind.MODEL:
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

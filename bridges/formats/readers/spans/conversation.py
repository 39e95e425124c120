"""The items of a trace's conversation, as its spans tell of them one after another."""

import re
from collections import Counter

from attrs import define, evolve

from turnkeel.bridges.formats.readers.logs.threads import LoggedRequest, Thread, ThreadHead, fingerprint
from turnkeel.bridges.formats.readers.spans.content import Span
from turnkeel.runtime.turn.conversation import Call, Item, Role, delegated

_MAX_CALLS = 512


@define(eq=False)
class TrackedCall:
    """A call, and what has been seen of it so far."""

    call: Call
    made_at: int
    """Where the reply that made it stands among the items."""
    run: bool = False
    failed: bool = False
    told: bool = False
    """A later request has brought its result."""
    noted_at: int | None = None
    """Where the result from its tool span stands among the items."""


def _sameness(call: Call) -> tuple[str, str]:
    return call.tool, repr(sorted(call.arguments.items(), key=lambda pair: pair[0]))


class SpanConversation:
    """A tool's result is in its span and in the next request. It is kept once, in the words that the model saw."""

    def __init__(self) -> None:
        self.thread = Thread()
        self._calls: list[TrackedCall] = []
        self._blank: int | None = None
        self._made: dict[tuple[str, str], Counter[str]] = {}
        """The ids of the calls so far, by their tool and arguments."""
        self._heard: set[int] = set()
        self._latest = LoggedRequest([])
        self._answered = False

    def _announce(self, calls: tuple[Call, ...], position: int) -> None:
        self._calls = [entry for entry in self._calls if not (entry.run and entry.told)][-_MAX_CALLS:]
        self._calls += (TrackedCall(call, position) for call in calls)
        for call in calls:
            self._made.setdefault(_sameness(call), Counter())[call.ref] += 1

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

    def _known(self, request: LoggedRequest) -> tuple[ThreadHead | None, int]:
        """Frameworks rewrite a reply past recognition before they resend it, but it still follows its request."""
        tip, known = self.thread.locate(request)
        count = len(self._latest.prints)
        if known <= count < len(request.prints) and count and request.prints[:count] == self._latest.prints:
            reply = request.spoken[count]
            if reply.role is not Role.USER:
                return tip, count + (self._answered and reply.role is Role.ASSISTANT and not reply.calls)
        return tip, known

    def _untold_calls(self, request: LoggedRequest) -> list[tuple[Call, ...]]:
        """For each reply with calls in a request, those of them that are not in the story yet."""
        ran = {(entry.call.ref, entry.call.tool) for entry in self._calls if entry.run and not entry.told}
        times: Counter[tuple[tuple[str, str], str]] = Counter()

        def is_untold(call: Call) -> bool:
            key = _sameness(call)
            times[key, call.ref] += 1
            made = self._made.get(key, Counter())
            alike = made[call.ref] + made[""] if call.ref else made.total()
            return alike < times[key, call.ref] and not (call.ref and (call.ref, call.tool) in ran)

        return [tuple(filter(is_untold, item.calls)) for item in request.spoken if item.calls]

    def _without_history(self, new: list[Item], request: LoggedRequest) -> list[Item]:
        """A history that was edited does not line up with the last, and must still not be counted again."""
        calling = [index for index, item in enumerate(new) if item.calls]
        if not calling:
            return new
        untold = dict(zip(calling, self._untold_calls(request)[-len(calling) :], strict=True))
        history_ends = max((index for index in calling if not untold[index]), default=-1)
        while 0 <= history_ends < len(new) - 1 and new[history_ends + 1].role is Role.TOOL:
            history_ends += 1
        kept = []
        for index, item in enumerate(new):
            if untold.get(index):
                kept.append(evolve(item, calls=untold[index]))
            elif not item.calls and (
                index > history_ends or fingerprint(item) not in self._heard or self._awaits(item)
            ):
                kept.append(item)
        return kept

    def _awaits(self, item: Item) -> bool:
        return item.role is Role.TOOL and any(not entry.told and entry.call.ref == item.ref for entry in self._calls)

    def ask(self, inputs: list[Item], reply: list[Item], *, nested: bool) -> ThreadHead:
        request, items = LoggedRequest(inputs), self.thread.items
        tip, new = self.thread.advance(request, *self._known(request))
        kept = self._without_history(new, request)
        for item in delegated(kept) if nested else kept:
            if item.role is Role.TOOL:
                self._tell(item)
            else:
                self._announce(item.calls, len(items))
                items.append(item)
        self._heard.update(map(fingerprint, (*new, *reply)))
        self._latest, self._answered = request, any(item.text or item.calls for item in reply)
        self._blank = len(items) if reply and not (inputs or reply[0].text or reply[0].calls) else None
        for position, item in enumerate(reply, len(items)):
            self._announce(item.calls, position)
        self.thread.answer(tip, reply)
        return tip

    def _announced_as(self, call: Call) -> TrackedCall | None:
        """A span may be named for more than its tool, as in "tool.search", or for the tool's class."""
        unrun = [entry for entry in self._calls if not entry.run]
        named = [entry for entry in unrun if entry.call.tool == call.tool]
        by_ref = [entry for entry in unrun if call.ref and entry.call.ref == call.ref]
        waiting = [entry for entry in named if not entry.told]
        others = [entry for entry in unrun if not entry.told and not (call.ref and entry.call.ref)]
        choices = (
            [entry for entry in by_ref if entry in named] or by_ref,
            [entry for entry in waiting + named if entry.call.arguments == call.arguments],
            waiting or named,
            [entry for entry in others if call.arguments and entry.call.arguments == call.arguments],
            [entry for entry in others if entry.call.tool in re.split(r"[.: ]", call.tool)],
        )
        return next((fits[0] for fits in choices if fits), None)

    def start(self, call: Call) -> TrackedCall:
        items, entry = self.thread.items, self._announced_as(call)
        if entry is None:
            if self._blank is None:
                items.append(Item(role=Role.ASSISTANT, text=""))
            position = len(items) - 1 if self._blank is None else self._blank
            items[position] = evolve(items[position], calls=(*items[position].calls, call))
            self._announce((call,), position)
            entry = self._calls[-1]
        elif call.arguments and not entry.call.arguments:
            # Some instrumentation records the arguments only where the tool runs.
            reply, filled = items[entry.made_at], evolve(entry.call, arguments=call.arguments, malformed="")
            calls = tuple(filled if each is entry.call else each for each in reply.calls)
            items[entry.made_at], entry.call = evolve(reply, calls=calls), filled
        entry.run = True
        return entry

    def finish(self, entry: TrackedCall, span: Span) -> None:
        entry.failed = span.failed
        if not entry.told:
            entry.noted_at = len(self.thread.items)
            call = entry.call
            result = Item(role=Role.TOOL, text=span.result or "", ref=call.ref, tool=call.tool, failed=span.failed)
            self.thread.items.append(result)

"""Holding back the calls of a Responses stream, and writing a stream."""

from collections.abc import Iterable, Iterator, Sequence

from turnkeel.bridges.agents.proxy.protocols.protocol import Stream
from turnkeel.bridges.agents.proxy.protocols.responses_items import call_places, may_be_call
from turnkeel.bridges.formats.providers.blocks import kind_of
from turnkeel.bridges.formats.providers.events import (
    ServerEvent,
    UnreadableBody,
    frame_of,
    index_at,
    object_at,
    objects_at,
)
from turnkeel.bridges.formats.providers.fields import Object, as_text
from turnkeel.bridges.formats.providers.streams.responses import ADDED, DONE, STREAMED_FIELD, ResponseAssembly

_CALL_EVENTS = (*(family for _, family in STREAMED_FIELD.values()), "response.shell_call_command")
_IDENTITY = ("type", "name", "namespace", "call_id")


def _item_events(index: int, item: Object) -> Iterator[Object]:
    """The events that stream a whole item, still without sequence numbers."""
    kind, where = kind_of(item), {"item_id": item.get("id"), "output_index": index}
    field, family = STREAMED_FIELD.get(kind, ("", ""))
    begun = {**item, field: ""} if field else {**item, "content": []} if kind == "message" else dict(item)
    if "status" in item:
        begun["status"] = "in_progress"
    yield {"type": ADDED, "output_index": index, "item": begun}
    if field:
        text = item.get(field, "")
        yield {"type": f"{family}.delta", **where, "delta": text}
        yield {"type": f"{family}.done", **where, "name": item.get("name"), field: text}
    for number, part in enumerate(objects_at(item, "content") if kind == "message" else ()):
        here, spoken = {**where, "content_index": number}, part.get("type") == "output_text"
        yield {"type": "response.content_part.added", **here, "part": {**part, "text": ""} if spoken else part}
        if spoken:
            yield {"type": "response.output_text.delta", **here, "delta": part.get("text"), "logprobs": []}
            yield {"type": "response.output_text.done", **here, "text": part.get("text"), "logprobs": []}
        yield {"type": "response.content_part.done", **here, "part": part}
    yield {"type": DONE, "output_index": index, "item": item}


def _numbered(events: Iterable[Object], first: int) -> bytes:
    numbered = enumerate(events, first)
    return b"".join(frame_of({**event, "sequence_number": number}, event["type"]) for number, event in numbered)


def frames(reply: Object) -> bytes:
    begun: Object = {**reply, "status": "in_progress", "output": [], "usage": None}
    events = [{"type": kind, "response": begun} for kind in ("response.created", "response.in_progress")]
    events += [event for index, item in enumerate(reply["output"]) for event in _item_events(index, item)]
    return _numbered([*events, {"type": "response.completed", "response": reply}], 0)


def _carries_call(event: Object) -> bool:
    items = [object_at(event, "item"), *objects_at(object_at(event, "response"), "output")]
    return event["type"].startswith(_CALL_EVENTS) or any(map(may_be_call, items))


def _tells_of(events: Sequence[Object], item: Object) -> bool:
    """Whether ``events`` stream just this call. Each of them repeats some of it, and a client may act on any."""
    if kind_of(item) not in STREAMED_FIELD:
        return [event.get("item") == item for event in events] == [True, True]
    field, family = STREAMED_FIELD[kind_of(item)]
    if not events or (events[0]["type"], events[-1]["type"]) != (ADDED, DONE):
        return False
    first, *middle, last = events
    begun, ended = object_at(first, "item"), object_at(last, "item")
    pieces = [as_text(begun.get(field))]
    for event in middle:
        if event.get("item_id") not in (None, begun.get("id")) or event.get("name") not in (None, item.get("name")):
            return False
        if event["type"] == f"{family}.delta":
            pieces.append(as_text(event.get("delta")))
        elif event["type"] != f"{family}.done" or event.get(field) != item.get(field):
            return False
    same = all(begun.get(key) == ended.get(key) == item.get(key) for key in _IDENTITY)
    return same and "".join(pieces) == ended.get(field) == item.get(field)


class ResponseStream(Stream):
    """The last event repeats every item. That is what is judged, and the events before it must agree with it."""

    def __init__(self) -> None:
        self._assembly = ResponseAssembly()
        self._held: list[ServerEvent] = []
        self._events: list[Object] = []
        self._begun = 0
        """How many items the client has been shown."""

    def take(self, frame: ServerEvent) -> bool:
        if not frame.event:
            return not frame.done
        event = {**frame.event, "type": frame.kind}
        self._assembly.add(event)
        self.ended = self._assembly.ended
        if not (_carries_call(event) or self._held or self.ended):
            index = index_at(event, "output_index")
            self._begun = max(self._begun + (frame.kind == ADDED), 0 if index is None else index + 1)
            return True
        self._held.append(frame)
        self._events.append(event)
        return False

    def whole(self) -> Object:
        if (self._held and not self.ended) or any(map(may_be_call, self._assembly.unfinished)):
            raise UnreadableBody("it ended in the middle of a tool call")
        return self._assembly.body()

    def release(self, amended: Object | None) -> bytes:
        if not self._held:
            return b""
        reply = amended or self.whole()
        if amended is None and self._agrees(reply["output"]):
            return b"".join(frame.raw for frame in self._held)
        *waiting, last = self._events
        events = [event for event in waiting if self._was_begun(event) and not _carries_call(event)]
        for index, item in enumerate(reply["output"]):
            if index >= self._begun:
                events += _item_events(index, item)
        events.append({"type": last["type"], "response": reply})
        first = self._events[0].get("sequence_number")
        return _numbered(events, first if isinstance(first, int) else 0)

    def _was_begun(self, event: Object) -> bool:
        index = index_at(event, "output_index")
        return index is not None and index < self._begun and event["type"] != ADDED

    def _agrees(self, output: list[Object]) -> bool:
        calls: dict[int | None, list[Object]] = {place: [] for place in call_places(output)}
        if _carries_call({**self._events[-1], "response": None}):
            return False
        for event in self._events[:-1]:
            index = index_at(event, "output_index")
            if index in calls:
                calls[index].append(event)
            elif _carries_call(event):
                return False
        return all(_tells_of(calls[place], output[place]) for place in call_places(output))

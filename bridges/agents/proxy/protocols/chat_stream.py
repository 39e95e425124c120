"""Holding back the calls of a Chat Completions stream, and writing a stream."""

from collections.abc import Iterator

from turnkeel.bridges.agents.proxy.protocols.protocol import Stream, new_id
from turnkeel.bridges.formats.providers.blocks import result_text
from turnkeel.bridges.formats.providers.events import (
    DONE,
    ServerEvent,
    UnreadableBody,
    frame_of,
    index_at,
    object_at,
    objects_at,
)
from turnkeel.bridges.formats.providers.fields import Object
from turnkeel.bridges.formats.providers.streams.chat import CALL_KEYS, ChatAssembly, has_calls


def _head(source: Object) -> Object:
    kept = {key: value for key, value in source.items() if key not in ("choices", "usage")}
    return kept | {"object": "chat.completion.chunk"}


def _chunk(head: Object, index: int, delta: Object) -> Object:
    return {**head, "choices": [{"index": index, "delta": delta, "finish_reason": None}]}


def _but_calls(message: Object) -> Object:
    return {key: value for key, value in message.items() if key not in CALL_KEYS}


def _ending(head: Object, choice: Object) -> Iterator[Object]:
    """The chunks that give the calls of ``choice``, and finish it."""
    index, message = choice["index"], choice["message"]
    for position, call in enumerate(message.get("tool_calls", ())):
        yield _chunk(head, index, {"tool_calls": [{**call, "index": position}]})
    if "function_call" in message:
        yield _chunk(head, index, {"function_call": message["function_call"]})
    fields = {key: value for key, value in choice.items() if key not in ("message", "logprobs")}
    yield {**head, "choices": [{**fields, "delta": {}}]}


def _without_calls(event: Object) -> Iterator[Object]:
    for part in event["choices"]:
        delta = _but_calls(object_at(part, "delta"))
        if any(delta.values()):
            yield _head(event) | {"choices": [{**part, "delta": delta, "finish_reason": None}]}


def frames(reply: Object, *, with_usage: bool) -> bytes:
    head, (choice,) = _head(reply), reply["choices"]
    chunks = [_chunk(head, 0, _but_calls(choice["message"])), *_ending(head, choice)]
    if with_usage:
        chunks.append({**head, "choices": [], "usage": reply["usage"]})
    return b"".join(map(frame_of, chunks)) + DONE


class ChatStream(Stream):
    def __init__(self) -> None:
        self._assembly = ChatAssembly()
        self._reply: Object = {}
        self._held: list[ServerEvent] = []
        self._text_waits = False
        self._waiting: set[int] = set()
        """The choices that have a chunk among the held ones."""

    def take(self, frame: ServerEvent) -> bool:
        self.ended = frame.done
        self._assembly.add(frame.event)
        parts, choices = objects_at(frame.event, "choices"), self._assembly.choices
        deltas = [object_at(part, "delta") for part in parts]
        calling = any(map(has_calls, deltas))
        if not (frame.done or (frame.event and (self._held or calling))):
            return True
        # Text after a call overtakes it, unless that would put two pieces of text, or two choices, out of order.
        spoken = any(delta.get("content") for delta in deltas)
        alone = len(choices) == 1 and not any(choice.finish for choice in choices.values())
        if spoken and alone and not (calling or self._text_waits):
            return True
        self._text_waits |= spoken
        self._held.append(frame)
        self._waiting.update(index_at(part, "index") or 0 for part in parts)
        return False

    def whole(self) -> Object:
        self._reply = self._assembly.body()
        for choice in self._reply["choices"]:
            calling = has_calls(choice["message"])
            if calling and not (self.ended or choice["finish_reason"]):
                raise UnreadableBody("it ended in the middle of a tool call")
            choice["finish_reason"] = choice["finish_reason"] or ("tool_calls" if calling else "stop")
            for call in choice["message"].get("tool_calls", ()):
                call["id"] = call["id"] or new_id("call_")
        return self._reply

    def release(self, amended: Object | None) -> bytes:
        if amended is None and self._assembly.regular:
            return b"".join(frame.raw for frame in self._held)
        spoken = [frame.event for frame in self._held if frame.event.get("choices")]
        head, chunks = _head(spoken[-1]), [chunk for event in spoken for chunk in _without_calls(event)]
        for written, choice in zip(self._reply["choices"], (amended or self._reply)["choices"], strict=True):
            if choice["index"] in self._waiting:
                said = len(written["message"]["content"] or "")
                if added := (choice["message"]["content"] or "")[said:]:
                    chunks.append(_chunk(head, choice["index"], {"content": result_text(added)}))
                chunks += _ending(head, choice)
        if usage := [event["usage"] for event in spoken if event.get("usage")]:
            chunks[-1]["usage"] = usage[-1]
        rest = [frame.raw for frame in self._held if not frame.event.get("choices")]
        return b"".join([*map(frame_of, chunks), *rest])

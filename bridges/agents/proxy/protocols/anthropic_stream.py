"""Holding back the calls of an Anthropic stream, and writing a stream."""

from collections.abc import Sequence

from turnkeel.bridges.agents.proxy.protocols.protocol import Stream, arguments_text, looks_like_call
from turnkeel.bridges.formats.providers.blocks import kind_of
from turnkeel.bridges.formats.providers.events import ServerEvent, UnreadableBody, frame_of, object_at
from turnkeel.bridges.formats.providers.fields import Object
from turnkeel.bridges.formats.providers.streams.anthropic import Block, MessageAssembly

_PROVIDERS_OWN = ("server_tool_use", "mcp_tool_use")
_IN_DELTAS = {"text": ("text",), "thinking": ("thinking", "signature")}
_IN_THE_CLOSING = ("stop_reason", "stop_sequence", "container")


def is_call(block: Object) -> bool:
    return looks_like_call(block) and kind_of(block) not in _PROVIDERS_OWN


def _opens_call(block: Block) -> bool:
    return is_call({"input": {}, **block.start})


def framed(events: Sequence[Object]) -> bytes:
    return b"".join(frame_of(event, event["type"]) for event in events)


def _block_events(block: Object) -> list[Object]:
    """The events of a whole block, still without their index."""
    if is_call(block):
        arguments = block.get("input", {})
        text = arguments if isinstance(arguments, str) else arguments_text(arguments)
        begun, deltas = {**block, "input": {}}, [{"type": "input_json_delta", "partial_json": text}]
    else:
        keys = _IN_DELTAS.get(kind_of(block), ())
        begun = block | dict.fromkeys(keys, "")
        deltas = [{"type": f"{key}_delta", key: block.get(key, "")} for key in keys]
    return [
        {"type": "content_block_start", "content_block": begun},
        *({"type": "content_block_delta", "delta": delta} for delta in deltas),
        {"type": "content_block_stop"},
    ]


def _opening(message: Object) -> Object:
    return {"type": "message_start", "message": {**message, "content": [], "stop_reason": None}}


def _closing(message: Object) -> Object:
    delta = {key: message.get(key) for key in _IN_THE_CLOSING}
    return {"type": "message_delta", "delta": delta, "usage": message.get("usage") or {"output_tokens": 0}}


def frames(reply: Object) -> bytes:
    blocks = enumerate(reply["content"])
    events = [{**event, "index": index} for index, block in blocks for event in _block_events(block)]
    return framed([_opening(reply), *events, _closing(reply), {"type": "message_stop"}])


class MessageStream(Stream):
    """Clients add blocks in the order of their coming, so whatever follows a call waits with it."""

    def __init__(self) -> None:
        self._assembly = MessageAssembly()
        self._content: list[Object] = []
        self._holding = False
        self._held: list[ServerEvent] = []
        self._before: list[Object] = []
        self._events: dict[Block, list[Object]] = {}
        self._after: list[Object] = []
        """The held events: those before the blocks, those of each block, and the rest."""

    def take(self, frame: ServerEvent) -> bool:
        kind = frame.kind
        if kind == "ping" or not frame.event:
            return True
        event = {**frame.event, "type": kind}
        self.ended = kind == "message_stop"
        if (block := self._assembly.add(event)) is not None:
            self._holding |= _opens_call(block)
            if self._holding:
                self._events.setdefault(block, []).append(event)
        elif kind == "message_start":
            self._start(object_at(event, "message"))
        elif is_call(object_at(event, "content_block")):
            raise UnreadableBody("a tool call comes in an event of an unknown kind")
        elif self._holding:
            self._after.append(event)
        if self._holding or self.ended:
            self._held.append(frame)
        return not (self._holding or self.ended)

    def _start(self, message: Object) -> None:
        if any(map(_opens_call, self._assembly.blocks)):
            self._holding, self._before = True, [_opening(message)]
            self._events = {block: _block_events(block.start) for block in self._assembly.blocks}
            self._after += [_closing(message)] if message.get("stop_reason") else []

    def whole(self) -> Object:
        reply = self._assembly.body()
        if self._holding and not (self.ended or reply["stop_reason"]):
            raise UnreadableBody("it ended in the middle of a tool call")
        self._content = reply["content"]
        return reply

    def release(self, amended: Object | None) -> bytes:
        if not self._holding or (amended is None and self._is_regular()):
            return b"".join(frame.raw for frame in self._held)
        own = dict(zip(map(id, self._content), self._assembly.blocks, strict=True))
        events = list(self._before)
        for index, whole in enumerate(self._content if amended is None else amended["content"]):
            block = own.get(id(whole))
            written = _block_events(whole) if block is None or is_call(whole) else self._events.get(block, [])
            events += [{**event, "index": index} for event in written]
        for event in self._after:
            if amended is not None and object_at(event, "delta").get("stop_reason"):
                event = {**event, "delta": {**event["delta"], "stop_reason": amended["stop_reason"]}}
            events.append(event)
        return framed(events)

    def _is_regular(self) -> bool:
        """A call that the model left unfinished was not judged, and an older client would run it."""
        judged = set(self._assembly.blocks)
        as_judged = all(block.regular and block in judged for block in self._events if _opens_call(block))
        return as_judged and self._assembly.in_order and not self._before

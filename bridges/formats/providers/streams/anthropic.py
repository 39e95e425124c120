"""A stream of Anthropic Messages."""

from contextlib import suppress
from typing import Any

from attrs import Factory, define

from turnkeel.bridges.formats.providers.events import UnreadableBody, index_at, object_at, objects_at, text_at
from turnkeel.bridges.formats.providers.fields import Object, parse_json
from turnkeel.bridges.formats.providers.streams.pieces import given
from turnkeel.runtime.errors import InputError

BLOCK_EVENTS = ("content_block_start", "content_block_delta", "content_block_stop")
EVENTS = frozenset(("message_start", *BLOCK_EVENTS, "message_delta", "message_stop", "ping"))
_GOING_ON = ("text", "thinking", "partial_json")
"""The fields of a delta that add to a block. Any other replaces what the block had."""


def _arguments(text: str) -> Any:
    """Text that is no whole object stays text, which marks the call as malformed."""
    with suppress(InputError):
        if isinstance(parsed := parse_json(text), dict):
            return parsed
    return text


@define(eq=False)
class Block:
    start: Object
    stopped: bool = False
    regular: bool = True
    """No client could make other arguments of its pieces, by joining them to the start's or by skipping one."""
    _texts: dict[str, list[str]] = Factory(dict)
    _citations: list[Any] = Factory(list)
    _fields: Object = Factory(dict)

    def add(self, delta: Object) -> None:
        for key in _GOING_ON:
            if piece := text_at(delta, key):
                self._texts.setdefault(key, []).append(piece)
        self._citations += filter(None, [delta.get("citation")])
        if "name" not in self.start:
            self._fields |= given(delta, "type", "citation", "name", "input", *_GOING_ON)
        elif delta:
            twice = delta.get("partial_json") and self.start.get("input")
            self.regular &= delta.get("type") == "input_json_delta" and not twice

    def whole(self) -> Object:
        block = self.start | self._fields
        for key, pieces in self._texts.items():
            if key == "partial_json":
                block["input"] = _arguments("".join(pieces))
            else:
                block[key] = text_at(block, key) + "".join(pieces)
        if self._citations:
            block["citations"] = [*objects_at(block, "citations"), *self._citations]
        return block


class MessageAssembly:
    """Its methods raise ``UnreadableBody``."""

    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self.in_order = True
        """Each block came whole after the one before it, under the next index."""
        self.fields: Object = {"type": "message", "role": "assistant", "stop_reason": None}
        """All of the message but its content."""
        self._latest: dict[int | None, Block] = {}
        self._open: dict[Block, None] = {}

    def add(self, event: Object) -> Block | None:
        """Gives the block that ``event`` is a part of."""
        kind = event.get("type")
        if kind in BLOCK_EVENTS:
            return self._add_to_block(event)
        if kind == "message_start":
            if self.blocks:
                raise UnreadableBody("it holds more than one message")
            message = object_at(event, "message")
            self.fields |= {key: value for key, value in message.items() if key != "content"}
            self.blocks = [Block(block, stopped=True) for block in objects_at(message, "content")]
            self._latest = dict(enumerate(self.blocks))
        elif kind == "message_delta":
            usage = object_at(self.fields, "usage") | given(object_at(event, "usage"))
            self.fields |= given(event, "type", "delta") | given(object_at(event, "delta")) | {"usage": usage}
        return None

    def body(self) -> Object:
        return {**self.fields, "content": [block.whole() for block in self.blocks]}

    def _add_to_block(self, event: Object) -> Block:
        index = index_at(event, "index")
        if event["type"] == "content_block_start":
            block = self._latest[index] = Block(object_at(event, "content_block"))
            self.in_order &= not self._open
            self.blocks.append(block)
            self._open[block] = None
        else:
            block = self._block_at(index)
            self.in_order &= not block.stopped and [block] == self.blocks[-1:]
            block.add(object_at(event, "delta"))
        self.in_order &= index == len(self.blocks) - 1
        if event["type"] == "content_block_stop":
            # A block that the model never finished is no part of the message, and the next one takes its index.
            if event.get("incomplete") is True and not block.stopped:
                self.blocks.remove(block)
            block.stopped = True
            self._open.pop(block, None)
        return block

    def _block_at(self, index: int | None) -> Block:
        if index is None and len(self._open) == 1:
            return next(iter(self._open))
        if index is None or index not in self._latest:
            raise UnreadableBody("a piece of a content block fits no block, or more than one")
        return self._latest[index]

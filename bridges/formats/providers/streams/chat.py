"""A stream of OpenAI Chat Completions."""

from attrs import Factory, define

from turnkeel.bridges.formats.providers.events import UnreadableBody, index_at, object_at, objects_at, text_at
from turnkeel.bridges.formats.providers.fields import Object
from turnkeel.bridges.formats.providers.streams.chat_calls import StreamedCalls
from turnkeel.bridges.formats.providers.streams.pieces import given, joined

CALL_KEYS = ("tool_calls", "function_call")
_LOGPROBS = ("content", "refusal")


def has_calls(message: Object) -> bool:
    return any(message.get(key) for key in CALL_KEYS)


@define
class StreamedChoice:
    deltas: list[Object] = Factory(list)
    """Without their calls."""
    calls: StreamedCalls = Factory(StreamedCalls)
    logprobs: list[Object] = Factory(list)
    fields: Object = Factory(dict)

    def add(self, part: Object) -> None:
        if has_calls(object_at(part, "message")):
            raise UnreadableBody("a chunk holds tool calls outside its delta")
        delta = object_at(part, "delta")
        self.deltas.append(given(delta, *CALL_KEYS))
        self.logprobs += filter(None, [object_at(part, "logprobs")])
        finish = text_at(part, "finish_reason") or self.finish
        self.fields |= given(part, "index", "delta", "message", "logprobs") | {"finish_reason": finish}
        for piece in objects_at(delta, "tool_calls"):
            self.calls.add(piece)
        if legacy := object_at(delta, "function_call"):
            self.calls.add_legacy(legacy)

    @property
    def finish(self) -> str | None:
        return self.fields.get("finish_reason")

    def whole(self) -> Object:
        message = {"content": None, **joined(self.deltas), "role": "assistant", **self.calls.whole()}
        logprobs = {key: [each for part in self.logprobs for each in objects_at(part, key)] for key in _LOGPROBS}
        return {**self.fields, "message": message, "logprobs": logprobs if self.logprobs else None}


class ChatAssembly:
    """Its methods raise ``UnreadableBody``."""

    def __init__(self) -> None:
        self.choices: dict[int, StreamedChoice] = {}
        self._fields: Object = {}

    def add(self, event: Object) -> None:
        self._fields |= {key: value for key, value in given(event, "choices").items() if value != ""}
        for part in objects_at(event, "choices"):
            self.choices.setdefault(index_at(part, "index") or 0, StreamedChoice()).add(part)

    @property
    def regular(self) -> bool:
        """Whether every client puts these calls together as they are put together here."""
        return all(choice.calls.regular for choice in self.choices.values())

    def body(self) -> Object:
        choices = [{"index": index, **choice.whole()} for index, choice in self.choices.items()]
        return {**self._fields, "object": "chat.completion", "choices": choices}

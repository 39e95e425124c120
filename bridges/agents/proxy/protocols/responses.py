"""OpenAI Responses."""

import time
from collections.abc import Mapping, Sequence
from itertools import takewhile

from turnkeel.actors.messages import Arguments
from turnkeel.bridges.agents.proxy.errors import ProxyError
from turnkeel.bridges.agents.proxy.protocols.pending import owed_at, owing
from turnkeel.bridges.agents.proxy.protocols.protocol import (
    Continuation,
    Protocol,
    Recall,
    ReplyCall,
    Stream,
    is_ours,
    new_id,
    openai_error,
)
from turnkeel.bridges.agents.proxy.protocols.responses_history import (
    answered,
    item_key,
    plain,
    with_items_meant,
    with_reasoning_detached,
)
from turnkeel.bridges.agents.proxy.protocols.responses_items import (
    call_item,
    call_places,
    message_item,
    read_call_item,
    result_item,
    text_of,
)
from turnkeel.bridges.agents.proxy.protocols.responses_stream import ResponseStream, frames
from turnkeel.bridges.formats.providers.blocks import kind_of
from turnkeel.bridges.formats.providers.events import frame_of, objects_at, text_at
from turnkeel.bridges.formats.providers.fields import Object, name_in

_ECHOED = (
    "instructions max_output_tokens metadata previous_response_id reasoning store temperature text top_p truncation"
)


class Responses(Protocol):
    name = "responses"
    history_key = "input"
    reply_key = "output"

    def error(self, failure: ProxyError) -> Object:
        return openai_error(failure)

    def error_frame(self, failure: ProxyError) -> bytes:
        """The API's own error event is flat, and the SDKs raise only for one with an "error" inside."""
        error = openai_error(failure)
        return frame_of({**error["error"], **error, "type": "error"}, "error")

    def stream(self) -> Stream:
        return ResponseStream()

    def calls(self, reply: Object) -> list[ReplyCall]:
        output, failed = objects_at(reply, "output"), reply.get("status") == "failed"
        return [read_call_item(output[place], failed=failed) for place in call_places(output)]

    def text(self, reply: Object) -> str:
        return "\n".join(text for item in objects_at(reply, "output") for text in text_of(item) if text)

    def amend(self, reply: Object, notices: Mapping[int, str]) -> Object:
        """Each notice takes its call's place, so every other item keeps its index."""
        output = list(reply["output"])
        places = call_places(output)
        for position, notice in notices.items():
            spoken = any(any(text_of(item)) for item in output[: places[position]])
            output[places[position]] = message_item(f"\n\n{notice}" if spoken else notice)
        return {**reply, "output": output}

    def reasoning(self, reply: Object, call: Object) -> Object:
        before = takewhile(lambda item: item is not call, reply["output"])
        return {"output": [item for item in before if kind_of(item) == "reasoning"]}

    def call(self, like: Object | None, tool: str, arguments: Arguments) -> Object:
        return call_item(like, tool, arguments)

    def reply(self, request: Object, text: str, calls: Sequence[Object], reasoning: Object) -> Object:
        conversation = self.place(request).conversation
        return {
            **{key: request[key] for key in _ECHOED.split() if key in request},
            "id": new_id("resp_"),
            "object": "response",
            "created_at": int(time.time()),
            "status": "completed",
            "error": None,
            "incomplete_details": None,
            "model": request.get("model", ""),
            "conversation": {"id": conversation} if conversation else None,
            "output": [*([message_item(text)] if text else []), *reasoning.get("output", ()), *calls],
            "parallel_tool_calls": request.get("parallel_tool_calls", True),
            "tool_choice": request.get("tool_choice", "auto"),
            "tools": request.get("tools", []),
            "usage": {
                "input_tokens": 0,
                "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
                "output_tokens": 0,
                "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": 0,
            },
        }

    def frames(self, request: Object, reply: Object) -> bytes:
        return frames(reply)

    def with_text(self, request: Object, notice: str, slot: str, recall: Recall) -> tuple[Object, Object]:
        added = [{"role": role, "content": text} for role, text in (("user", notice), ("system", slot)) if text]
        return ({**request, "input": [*self.history(request), *added]} if added else request), {}

    def history(self, request: Object) -> list[Object]:
        given = request.get("input")
        return [{"role": "user", "content": given}] if isinstance(given, str) else objects_at(request, "input")

    def place(self, request: Object) -> Continuation:
        given = request.get("conversation")
        conversation = text_at(given, "id") if isinstance(given, dict) else text_at(request, "conversation")
        return Continuation(text_at(request, "previous_response_id"), conversation)

    def needs_notes(self, request: Object) -> bool:
        return any(self.place(request)) or any(is_ours(name_in(item, "id")) for item in self.history(request))

    def restored(self, request: Object, recall: Recall) -> Object:
        given, owed = self.history(request), owed_at(self.place(request), recall)
        items = with_items_meant(given, recall)
        if owed is None:
            items = with_reasoning_detached(items)
            return request if items == given else {**request, "input": items}
        rest = {key: value for key, value in request.items() if key != "previous_response_id"}
        rest |= {"previous_response_id": owed.after} if owed.after else {}
        return {**rest, "input": with_reasoning_detached(answered(owed.items, items))}

    def notes_on(self, request: Object, reply: Object, notices: Mapping[int, str], shown: Object) -> Object:
        places, place = call_places(reply["output"]), self.place(request)
        results = {places[at]: result_item(reply["output"][places[at]], notice) for at, notice in notices.items()}
        notes, exchange = {}, list(self.history(request))
        for at, (written, seen) in enumerate(zip(reply["output"], shown["output"], strict=True)):
            meant = [plain(written), results[at]] if at in results else [plain(written)]
            exchange += meant
            if is_ours(name_in(seen, "id")):
                notes[item_key(seen)] = meant
        stored = place.conversation or request.get("store") is not False
        return notes | owing(place, reply, exchange, list(results.values())) if stored else notes

"""Anthropic Messages."""

from collections.abc import Mapping, Sequence

from turnkeel.actors.messages import Arguments
from turnkeel.bridges.agents.proxy.errors import ProxyError
from turnkeel.bridges.agents.proxy.protocols import anthropic_history as history
from turnkeel.bridges.agents.proxy.protocols.anthropic_stream import MessageStream, framed, frames, is_call
from turnkeel.bridges.agents.proxy.protocols.pending import owed_at, owing
from turnkeel.bridges.agents.proxy.protocols.protocol import (
    Continuation,
    Protocol,
    Recall,
    ReplyCall,
    Stream,
    found,
    new_id,
)
from turnkeel.bridges.formats.providers.events import object_at, objects_at, text_at
from turnkeel.bridges.formats.providers.fields import Object, name_in

_ERRORS = {
    400: "invalid_request_error",
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    408: "timeout_error",
    413: "request_too_large",
    504: "timeout_error",
}
_VOID = "schema_enforcement_failed"
"""The provider says that none of the reply's calls is to be run."""
_CUT_SHORT = ("max_tokens", "model_context_window_exceeded", "refusal", "server_timeout", _VOID)


def _result(call: Object, notice: str) -> Object:
    toolset = {"toolset_name": call["toolset_name"]} if call.get("toolset_name") else {}
    return {"type": "tool_result", "tool_use_id": call.get("id"), "is_error": True, "content": notice, **toolset}


class Anthropic(Protocol):
    name = "messages"
    reply_key = "content"

    def error(self, failure: ProxyError) -> Object:
        kind = _ERRORS.get(failure.status, "api_error" if failure.status >= 500 else "invalid_request_error")
        return {"type": "error", "error": {"type": kind, "message": f"turnkeel: {failure.message}"}}

    def error_frame(self, failure: ProxyError) -> bytes:
        return framed([self.error(failure)])

    def stream(self) -> Stream:
        return MessageStream()

    def calls(self, reply: Object) -> list[ReplyCall]:
        """A call that ran out of tokens is given with the arguments that it had so far, and looks whole."""
        content, stop = objects_at(reply, "content"), reply.get("stop_reason")
        return [
            found(block, cut=stop == _VOID or (stop in _CUT_SHORT and block is content[-1]))
            for block in content
            if is_call(block)
        ]

    def text(self, reply: Object) -> str:
        blocks = objects_at(reply, "content")
        return "\n".join(filter(None, (text_at(block, "text") for block in blocks if block.get("type") == "text")))

    def amend(self, reply: Object, notices: Mapping[int, str]) -> Object:
        """Results must follow their calls directly, and a message may not end in thinking: that places the notice."""
        places = [place for place, block in enumerate(reply["content"]) if is_call(block)]
        stopped = {places[position] for position in notices}
        content = [block for place, block in enumerate(reply["content"]) if place not in stopped]
        remaining = len(notices) < len(places)
        content.insert(
            places[0] if remaining else len(content), {"type": "text", "text": "\n\n".join(notices.values())}
        )
        stop = reply.get("stop_reason")
        return {**reply, "content": content, "stop_reason": stop if remaining or stop in _CUT_SHORT else "end_turn"}

    def reasoning(self, reply: Object, call: Object) -> Object:
        container = {"container": reply["container"]} if reply.get("container") else {}
        return {"content": history.thinking_of(reply), **container}

    def call(self, like: Object | None, tool: str, arguments: Arguments) -> Object:
        call = {"type": "tool_use", "name": tool, **(like or {}), "input": arguments}
        # Code that runs in the provider's container waits for the result of that very id.
        from_code = name_in(call.get("caller"), "type") not in ("", "direct")
        return call if from_code else {**call, "id": new_id("toolu_")}

    def reply(self, request: Object, text: str, calls: Sequence[Object], reasoning: Object) -> Object:
        return {
            **reasoning,
            "id": new_id("msg_"),
            "type": "message",
            "role": "assistant",
            "model": request.get("model", ""),
            "content": [*reasoning.get("content", ()), *([{"type": "text", "text": text}] if text else []), *calls],
            "stop_reason": "tool_use",
            "stop_sequence": None,
            "usage": {"input_tokens": 0, "output_tokens": 0},
        }

    def frames(self, request: Object, reply: Object) -> bytes:
        return frames(reply)

    def with_text(self, request: Object, notice: str, slot: str, recall: Recall) -> tuple[Object, Object]:
        """The system prompt comes first in this API, so our text joins the last user message."""
        messages, texts = list(self.history(request)), [text for text in (notice, slot) if text]
        last = next((at for at in reversed(range(len(messages))) if messages[at].get("role") == "user"), None)
        if last is None:
            return request, {}
        key = history.added_key(last, messages[last])
        notes = {} if texts == (recall(key) or []) else {key: texts}
        messages[last] = history.with_texts(messages[last], texts)
        return ({**request, "messages": messages} if texts else request), notes

    def place(self, request: Object) -> Continuation:
        return Continuation(text_at(object_at(request, "thread"), "previous_message_id"))

    def needs_notes(self, request: Object) -> bool:
        return any(self.place(request)) or any(map(history.thinking_of, self.history(request)))

    def restored(self, request: Object, recall: Recall) -> Object:
        place, given = self.place(request), self.history(request)
        messages, thread = history.with_added(given, recall), {}
        if (owed := owed_at(place, recall)) is not None:
            end = history.until_reply(messages, 0)
            *before, last = owed.items
            turn = history.as_one_turn([last, *messages[:end]]) if last["role"] == "user" else [last, *messages[:end]]
            messages = [*before, *turn, *messages[end:]]
            going_on = {"type": "continue", "previous_message_id": owed.after} if owed.after else {"type": "create"}
            place, thread = Continuation(owed.after), {"thread": going_on}
        messages = history.without_repeats(messages, request, continued=any(place))
        return request if messages == given else {**request, "messages": messages, **thread}

    def notes_on(self, request: Object, reply: Object, notices: Mapping[int, str], shown: Object) -> Object:
        if not request.get("thread"):
            return {}
        calls = self.calls(reply)
        results = [_result(calls[position].source, notice) for position, notice in notices.items()]
        exchange = [*self.history(request), {"role": "assistant", "content": shown["content"]}]
        return owing(self.place(request), reply, exchange, [{"role": "user", "content": results}] if results else [])

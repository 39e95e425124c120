"""OpenAI Chat Completions."""

import copy
import re
import time
from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any

from turnkeel.actors.messages import Arguments
from turnkeel.bridges.agents.proxy.errors import ProxyError
from turnkeel.bridges.agents.proxy.protocols import chat_stream
from turnkeel.bridges.agents.proxy.protocols.protocol import (
    Protocol,
    Recall,
    ReplyCall,
    Stream,
    arguments_text,
    found,
    new_id,
    openai_error,
)
from turnkeel.bridges.formats.providers.blocks import UNSPOKEN, kind_of, result_text
from turnkeel.bridges.formats.providers.events import UnreadableBody, dump, frame_of, object_at, objects_at
from turnkeel.bridges.formats.providers.fields import Object, fields_of, name_in
from turnkeel.bridges.formats.providers.streams.chat import CALL_KEYS, has_calls

_SPOKEN = ("role", "content", "refusal", "annotations", "audio", *CALL_KEYS)
_OF_ONE_CALL = ("id", "type", "index", "function", "custom", "name", "arguments")
_PREFIX = re.compile(r"[a-z]+(?:-tool)?[_-]")


def _sources(message: Object) -> list[Object]:
    legacy = object_at(message, "function_call")
    return [*objects_at(message, "tool_calls"), *([legacy] if legacy else [])]


def _is_legacy(call: Object) -> bool:
    return call.keys().isdisjoint(("id", "function", "custom"))


def _signed(fields: Object) -> Object:
    others = {key: value for key, value in fields.items() if value and key not in _OF_ONE_CALL}
    return {key: value for key, value in others.items() if b"signature" in dump([key, value]).lower()}


def _signature(message: Object) -> Object:
    """Gemini signs a reply on its first call alone, and gateways pass that on under names of their own."""
    first = _sources(message)[0]
    return {"ref": name_in(first, "id"), "outer": _signed(first), "inner": _signed(fields_of(first.get("function")))}


def _set_calls(message: Object, calls: Sequence[Object], signature: Object) -> None:
    """Make these the calls of ``message``, with the reply's signature on whichever is now the first."""
    for key in CALL_KEYS:
        message.pop(key, None)
    for call in calls:
        if _is_legacy(call) and "function_call" not in message:
            message["function_call"] = call
        else:
            message.setdefault("tool_calls", []).append(call)
    if signature and "tool_calls" in message:
        first = message["tool_calls"][0]
        first |= signature["outer"] | _signed(first)
        fields_of(first.get("function")).update(signature["inner"])
        details = message.get("reasoning_details")
        for detail in details if isinstance(details, list) else ():
            if signature["ref"] and name_in(detail, "id") == signature["ref"]:
                detail["id"] = first.get("id")


def _followed_by(content: Any, text: str) -> Any:
    if isinstance(content, list):
        return [*content, {"type": "text", "text": text}]
    return f"{content}\n\n{text}" if content else text


def _id_like(ref: str) -> str:
    """An id with no prefix is in a form that its provider checks, and is free again since its call was taken out."""
    prefix = _PREFIX.match(ref or "call_")
    return new_id(prefix[0]) if prefix else ref


class Chat(Protocol):
    name = "chat"
    reply_key = "choices"

    def error(self, failure: ProxyError) -> Object:
        return openai_error(failure)

    def error_frame(self, failure: ProxyError) -> bytes:
        return frame_of(openai_error(failure))

    def stream(self) -> Stream:
        return chat_stream.ChatStream()

    def calls(self, reply: Object) -> list[ReplyCall]:
        calls = []
        for choice in objects_at(reply, "choices"):
            if has_calls(object_at(choice, "delta")):
                raise UnreadableBody("a whole reply holds a piece of a tool call")
            for source in _sources(object_at(choice, "message")):
                if source.get("function") is not None and source.get("custom") is not None:
                    raise UnreadableBody("a tool call is of two kinds")
                calls.append(found(source))
        return calls

    def text(self, reply: Object) -> str:
        texts = []
        for choice in objects_at(reply, "choices"):
            message = object_at(choice, "message")
            content = message.get("content") or ""
            if isinstance(content, list):
                content = [part for part in content if kind_of(part) not in UNSPOKEN] or ""
            texts += [result_text(content), result_text(message.get("refusal") or "")]
        return "\n".join(filter(None, texts))

    def amend(self, reply: Object, notices: Mapping[int, str]) -> Object:
        reply, positions = copy.deepcopy(reply), count()
        for choice in reply["choices"]:
            message = object_at(choice, "message")
            judged = [(source, notices.get(next(positions))) for source in _sources(message)]
            if told := "\n\n".join(notice for _, notice in judged if notice):
                message["content"] = _followed_by(message.get("content"), told)
                _set_calls(message, [source for source, notice in judged if not notice], _signature(message))
                if not has_calls(message) and choice.get("finish_reason") != "length":
                    choice["finish_reason"] = "stop"
        return reply

    def reasoning(self, reply: Object, call: Object) -> Object:
        messages = (object_at(choice, "message") for choice in reply["choices"])
        message = next(each for each in messages if any(source is call for source in _sources(each)))
        fields = {key: value for key, value in message.items() if key not in _SPOKEN}
        if isinstance(message.get("content"), list):
            fields["content"] = [part for part in message["content"] if kind_of(part) in UNSPOKEN] or None
        return {"fields": fields, "signature": _signature(message)}

    def call(self, like: Object | None, tool: str, arguments: Arguments) -> Object:
        ref = _id_like(name_in(like, "id"))
        if like and like.get("custom"):
            return {**like, "id": ref, "custom": {**like["custom"], "input": arguments.get("input")}}
        if like and _is_legacy(like):
            return {**like, "arguments": arguments_text(arguments)}
        function = {"name": tool, **fields_of((like or {}).get("function")), "arguments": arguments_text(arguments)}
        return {**(like or {}), "id": ref, "type": "function", "function": function}

    def reply(self, request: Object, text: str, calls: Sequence[Object], reasoning: Object) -> Object:
        message = {"role": "assistant", "content": None, **copy.deepcopy(reasoning.get("fields", {}))}
        if text:
            message["content"] = _followed_by(message["content"], text)
        _set_calls(message, copy.deepcopy(calls), reasoning.get("signature", {}))
        finish = "tool_calls" if "tool_calls" in message else "function_call"
        return {
            "id": new_id("chatcmpl-"),
            "object": "chat.completion",
            "created": int(time.time()),
            "model": request.get("model", ""),
            "choices": [{"index": 0, "message": message, "logprobs": None, "finish_reason": finish}],
            "usage": {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0},
        }

    def frames(self, request: Object, reply: Object) -> bytes:
        return chat_stream.frames(reply, with_usage=bool(fields_of(request.get("stream_options")).get("include_usage")))

    def with_text(self, request: Object, notice: str, slot: str, recall: Recall) -> tuple[Object, Object]:
        """Many servers refuse a system message after the first, so only the slot, which is asked for, goes as one."""
        messages = list(self.history(request))
        if notice and messages and messages[-1].get("role") in ("user", "tool"):
            messages[-1] = {**messages[-1], "content": _followed_by(messages[-1].get("content"), notice)}
        elif notice:
            messages.append({"role": "user", "content": notice})
        if slot:
            messages.append({"role": "system", "content": slot})
        return ({**request, "messages": messages} if notice or slot else request), {}

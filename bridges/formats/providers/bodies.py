"""Request and response bodies of Chat Completions, Responses and Anthropic Messages."""

from itertools import chain
from typing import Any

from turnkeel.bridges.formats.providers.blocks import Message, is_result, kind_of, read_content
from turnkeel.bridges.formats.providers.fields import (
    Object,
    as_object,
    at,
    each_at,
    fields_of,
    first,
    parse_json,
    unquoted,
    word_in,
    wrong,
)
from turnkeel.bridges.formats.providers.messages import (
    is_message,
    items_of,
    joined,
    list_items,
    read_list,
    read_message,
)
from turnkeel.bridges.formats.providers.streams import is_event, whole_response
from turnkeel.runtime.errors import InputError
from turnkeel.runtime.turn.conversation import Item, Role

_MESSAGE_KEYS = ("messages", "traj", "input", "contents")
_SYSTEM_KEYS = ("system", "instructions", "system_prompt", "systemPrompt", "system_instruction", "systemInstruction")


def system_message(content: Any) -> list[Message]:
    content = content if isinstance(content, list) or content else []
    if isinstance(content, list) and all(isinstance(part, dict) and "role" in part for part in content):
        return read_list(content)
    message = Message(Role.SYSTEM)
    read_content(message, content)
    return [message]


def _history(value: Any) -> list[Item]:
    value = parse_json(value) if isinstance(value, str) and value.lstrip().startswith("[") else value
    if not isinstance(value, list):
        raise wrong(value, "a list of messages")
    if len(value) == 1 and isinstance(batch := value[0], list) and any(isinstance(each, dict) for each in batch):
        # LangChain gives a model a batch of lists.
        value = batch
    return list_items(value)


def _input(value: Any) -> list[Item]:
    parsed = unquoted(value)
    if isinstance(value, str) and not (isinstance(parsed, list) and any(map(is_message, parsed))):
        return [Item(role=Role.USER, text=value)]
    return _history(parsed)


def _contents(value: Any) -> list[Item]:
    """Gemini takes one entry or a list of them, and an entry with no role is the user's."""
    entries = value if isinstance(value, list) else [value]
    return _history([entry if is_message(entry) else {"role": "user", "content": entry} for entry in entries])


def request_items(source: Any, key: str = "") -> list[Item]:
    """The items of a request or of a bare list. ``key`` says where the messages are, if not in a usual place."""
    if isinstance(source, list):
        return list_items(source)
    body = as_object(source)
    key = key or next((key for key in _MESSAGE_KEYS if key in body), "")
    if key:
        items = at(body, key, {"input": _input, "contents": _contents}.get(key, _history))
    elif isinstance(prompt := first(body, "prompt", "previous_response_id", "conversation"), (str, dict)):
        items = [Item(role=Role.USER, text=prompt)] if isinstance(prompt, str) and "prompt" in body else []
    else:
        raise InputError("", 'this request has no "messages" and no "input"; log the whole request body')
    settings = fields_of(body.get("config")) | body if key == "contents" else body
    system = next((key for key in _SYSTEM_KEYS if settings.get(key)), "")
    prompts = items_of(at(settings, system, system_message)) if system else []
    return items if items[: len(prompts)] == prompts else prompts + items


def is_response(source: Any) -> bool:
    if not isinstance(source, dict):
        return False
    if word_in(source, "object") in ("response", "chat.completion"):
        return True
    for key, marks in (
        ("choices", ("message", "finish_reason")),
        ("candidates", ("finishReason", "finish_reason", "content")),
    ):
        if isinstance(source.get(key), list) and any(mark in fields_of(one) for one in source[key] for mark in marks):
            return True
    if "output" in source and isinstance(output := source["output"], list) and any(map(kind_of, output)):
        return all(is_message(item) and not is_result(kind_of(item)) and _is_assistants(item) for item in output)
    if isinstance(source.get("generations"), list) or ("stopReason" in source and is_message(source.get("output"))):
        return True
    return "stop_reason" in source and kind_of(source) == "message"


def _is_assistants(item: Any) -> bool:
    return word_in(item, "role") in ("", "assistant") and kind_of(item) not in ("human", "tool", "system")


def is_failure(source: Any) -> bool:
    """Whether this is a provider's error, in place of a response."""
    return isinstance(source, dict) and bool(source.get("error")) and not (is_response(source) or is_message(source))


def _choice(source: Any) -> list[Message]:
    choice = as_object(source)
    if choice.keys().isdisjoint(("message", "content", "text")) and first(choice, "finishReason"):
        return []
    if "message" not in choice and isinstance(choice.get("text"), str):
        return [Message(Role.ASSISTANT, [choice["text"]])]
    return at(choice, "message" if "message" in choice or "content" not in choice else "content", _spoken)


def _spoken(source: Any) -> list[Message]:
    if isinstance(source, dict) and not is_message(source) and first(source, "content", "tool_calls", "parts"):
        source = {**source, "role": "assistant"}
    return read_message(source)


def _reply_parts(source: Any) -> list[Message]:
    if isinstance(source, str):
        return [Message(Role.ASSISTANT, [source])]
    if isinstance(source, list):
        if source and is_event(source[0]):
            return _reply_parts(whole_response(source))
        if any(isinstance(part, dict) and is_message(part) and not _is_block(part) for part in source):
            return read_list(source)
        return read_message({"role": "assistant", "content": source})
    body = as_object(source)
    if isinstance(generations := body.get("generations"), list):
        # LangChain has a list of them for each member of a batch.
        body = {"generations": [one for each in generations for one in (each if isinstance(each, list) else [each])]}
    for key in ("choices", "candidates", "generations"):
        if body.get(key) is not None:
            return list(chain.from_iterable(each_at(body, key, _choice)))
    if "output" in body and not is_message(body):
        return [] if body["output"] is None else at(body, "output", _reply_parts)
    return _spoken(body)


def _is_block(part: Object) -> bool:
    kind = kind_of(part)
    return "role" not in part and (kind.endswith(("tool_use", "thinking", "tool_call")) or is_result(kind))


def reply_message(source: Any) -> Message:
    """One model response. The choices of a request for several are joined, so that no call escapes a check."""
    parts = _reply_parts(source)
    if other := next((part.role for part in parts if part.role in (Role.USER, Role.SYSTEM) and part.texts), None):
        raise InputError("", f"this reply holds a {other} message; a reply must be the assistant's alone")
    return joined(parts)

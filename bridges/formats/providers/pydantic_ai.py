"""pydantic-ai's ``ModelRequest`` and ``ModelResponse``."""

from typing import Any

from turnkeel.bridges.formats.providers.blocks import Message, attachment, has_failed, read_content, result_text
from turnkeel.bridges.formats.providers.fields import (
    Object,
    as_object,
    as_text,
    at,
    each_at,
    make_call,
    name_in,
    word_in,
)
from turnkeel.runtime.errors import InputError
from turnkeel.runtime.turn.conversation import Call, Item, Role

_INSTRUCTIONS = ("system-prompt", "instruction", "instruction-delta")
_RETURNS = ("tool-return", "builtin-tool-return", "retry-prompt")
_UNSPOKEN = ("thinking", "file", "compaction", "instruction-baseline")


def is_pydantic_ai(source: Object) -> bool:
    return "parts" in source and word_in(source, "kind") in ("request", "response")


def _kind(part: Object) -> str:
    if kind := word_in(part, "part_kind"):
        return kind
    raise InputError("", 'this part has no "part_kind"; save the messages with all_messages_json()')


def _call(part: Object) -> Call:
    arguments = part.get("args")
    if isinstance(arguments, dict) and len(arguments) == 1:
        arguments = arguments.get("args_json", arguments.get("args_dict", arguments))
    # The framework runs the tool with no arguments in both cases.
    return make_call(
        name_in(part, "tool_call_id"), name_in(part, "tool_name"), {} if arguments in (None, "") else arguments
    )


def _other(part: Object, kind: str) -> list[Item]:
    """A tool's result, or the framework's own feedback, which the user did not say."""
    text = result_text(part.get("content"))
    if kind in _RETURNS and (tool := name_in(part, "tool_name")):
        failed = kind == "retry-prompt" or has_failed(part)
        return [Item(role=Role.TOOL, text=text, ref=name_in(part, "tool_call_id"), tool=tool, failed=failed)]
    return [attachment(text)] if text and kind not in _UNSPOKEN else []


def _request_part(source: Any) -> Message:
    part = as_object(source)
    kind = _kind(part)
    if kind in _INSTRUCTIONS:
        return Message(Role.SYSTEM, [as_text(part.get("content"))])
    if kind == "speech":
        return Message(Role.USER, [as_text(part.get("transcript"))])
    if kind == "user-prompt":
        message = Message(Role.USER)
        at(part, "content", lambda content: read_content(message, content))
        return message
    return Message(Role.TOOL, results=_other(part, kind))


def _response_part(message: Message, source: Any) -> None:
    part = as_object(source)
    kind = _kind(part)
    if kind in ("text", "speech"):
        message.texts.append(as_text(part.get("content" if kind == "text" else "transcript")))
    elif kind == "tool-call":
        message.calls.append(_call(part))
    elif kind.endswith("tool-call"):
        message.hosted.append(_call(part))
    else:
        message.results += _other(part, kind)


def read_pydantic_ai(source: Object) -> list[Message]:
    if word_in(source, "kind") == "request":
        instructions = Message(Role.TOOL, instructions=as_text(source.get("instructions")))
        return [instructions, *each_at(source, "parts", _request_part)]
    message = Message(Role.ASSISTANT)
    each_at(source, "parts", lambda part: _response_part(message, part))
    return [message]

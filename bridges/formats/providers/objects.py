"""Reading what a running program holds: parsed bodies, and the objects of SDKs and frameworks."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from enum import Enum
from typing import Any, TypeVar

from turnkeel.actors.messages import Tool
from turnkeel.bridges.formats.providers.bodies import reply_message, request_items
from turnkeel.bridges.formats.providers.fields import MAX_DEPTH, TOO_DEEP, RepeatedKeyObject, fields_of
from turnkeel.bridges.formats.providers.messages import is_message
from turnkeel.bridges.formats.providers.tools import fill_empty, tools_in, with_empty_filled
from turnkeel.runtime.errors import InputError
from turnkeel.runtime.turn.conversation import Item, Role

T = TypeVar("T")


def _plain(value: Any, depth: int = 0) -> Any:
    if isinstance(value, Enum):
        value = value.value
    if value is None or isinstance(value, (str, int, float, RepeatedKeyObject)):
        return value
    if depth >= MAX_DEPTH:
        raise InputError("", TOO_DEEP)
    if isinstance(value, (list, tuple)):
        return [_plain(member, depth + 1) for member in value]
    if isinstance(value, Mapping):
        return {str(key): _plain(member, depth + 1) for key, member in value.items()}
    if hasattr(value, "model_dump"):
        return _plain(value.model_dump(), depth + 1)
    if dataclasses.is_dataclass(value):
        return {field.name: _plain(getattr(value, field.name, None), depth + 1) for field in dataclasses.fields(value)}
    return "" if isinstance(value, bytes) else str(value)


def _read(name: str, source: Any, read: Callable[[Any], T]) -> T:
    try:
        plain = _plain(source)
        if isinstance(plain, str) and not isinstance(source, str):
            raise InputError(
                "", f"a value of type {type(source).__name__} cannot be read; give text, dicts or an SDK's objects"
            )
        return read(plain)
    except InputError as error:
        raise InputError(name + error.where, error.problem) from None


def _messages(source: Any) -> list[Item]:
    if isinstance(source, str) or (isinstance(source, dict) and is_message(source)):
        source = [source]
    if isinstance(source, list):
        source = [{"role": "user", "content": entry} if isinstance(entry, str) else entry for entry in source]
    return request_items(source)


def read_messages(messages: Any, tools: Sequence[Tool] = ()) -> tuple[Item, ...]:
    """The items of a list of messages in any format. A string is a message from the user.

    Raises:
        InputError: with the path to what cannot be read.
    """
    return with_empty_filled(_read("messages", messages, _messages), tools)


def read_request(body: Any) -> tuple[Item, ...]:
    """The items of a Chat Completions, Responses or Anthropic request, with its system prompt first.

    Raises:
        InputError: with the path to what cannot be read.
    """
    return _read("request", body, lambda plain: with_empty_filled(request_items(plain), tools_in(fields_of(plain))))


def read_reply(reply: Any, tools: Sequence[Tool] = ()) -> Item:
    """The assistant's item in a string, a message, a response body, or the list of a response's items or events.

    Its calls are those that the caller is asked to run. Tools that the provider ran itself are past stopping.

    Raises:
        InputError: with the path to what cannot be read.
    """
    message = _read("reply", reply, reply_message)
    calls = tuple(fill_empty(call, tools) for call in message.calls)
    return Item(role=Role.ASSISTANT, text="\n".join(filter(None, message.texts)), calls=calls)

"""Lists of messages. Each message shows its own format, so a list may mix them."""

from collections.abc import Iterable
from itertools import chain, repeat
from typing import Any

from turnkeel.bridges.formats.providers.blocks import (
    UNSPOKEN,
    Message,
    are_blocks,
    is_call,
    is_result,
    kind_of,
    read_block,
    read_content,
    tool_call,
    tool_result,
)
from turnkeel.bridges.formats.providers.fields import (
    Object,
    as_object,
    as_text,
    at,
    each,
    each_at,
    fields_of,
    first,
    name_in,
    unquoted,
    word_in,
)
from turnkeel.bridges.formats.providers.langchain import as_chat, langchain_type
from turnkeel.bridges.formats.providers.pydantic_ai import is_pydantic_ai, read_pydantic_ai
from turnkeel.bridges.formats.providers.vercel import read_ui_message
from turnkeel.runtime.errors import InputError
from turnkeel.runtime.turn.conversation import Call, Item, Role

_ROLES = {
    **dict.fromkeys(("system", "developer"), Role.SYSTEM),
    **dict.fromkeys(("user", "human"), Role.USER),
    **dict.fromkeys(("assistant", "ai", "model", "agent", "chatbot"), Role.ASSISTANT),
    **dict.fromkeys(("tool", "function", "ipython", "toolresult", "tool-response", "tool_response"), Role.TOOL),
}
# Responses items that steer the API, and hold no words of the conversation.
_CONTROLS = frozenset(
    (
        "item_reference",
        "mcp_approval_response",
        "additional_tools",
        "configuration_update",
        "reasoning_deadline",
        "current_time_reminder",
        "compaction",
        "compaction_trigger",
        "mcp_list_tools",
    )
)
_CONTENT = ("content", "parts", "text", "message", "blocks", "contents", "items")
_CALL_KEYS = ("tool_calls", "toolCalls", "function_call", "functionCall")
_READ = frozenset((*_CONTENT, *_CALL_KEYS, "additional_kwargs", "refusal", "audio", "reasoning_content", "reasoning"))
_PLAIN = frozenset(("role", "content", "tool_calls", "function_call", "tool_call_id", "name"))
_PLAIN_ROLES = ("assistant", "user", "tool", "system")
_TEXT_OR_NULL = frozenset((str, type(None)))
_INCIDENTAL = frozenset(("role", "id", "name", "type", "status", "finish_reason", "tool_call_id", "timestamp"))


def _is_item(kind: str) -> bool:
    return is_call(kind) or is_result(kind) or kind in UNSPOKEN or kind in _CONTROLS


def _is_pair(source: Any) -> bool:
    return isinstance(source, list) and len(source) == 2 and isinstance(source[0], str) and source[0].lower() in _ROLES


def is_message(source: Any) -> bool:
    if not isinstance(source, dict):
        return _is_pair(source)
    if "messages" in source or "traj" in source:
        return False
    if "role" in source or is_pydantic_ai(source) or langchain_type(source) or _is_item(kind_of(source)):
        return True
    return isinstance(source.get("message"), dict) and is_message(source["message"])


def role_in(source: Object) -> Role | None:
    # An enumeration may be written as "MessageRole.USER", or as an object with a value.
    word = word_in(source, "role") or word_in(source.get("role"), "value", "label")
    return _ROLES.get(word.rpartition(".")[2])


def _role(source: Object) -> Role:
    if role := role_in(source):
        return role
    raise InputError(".role", f"{as_text(source['role'])[:40]!r} is not a role; use system, user, assistant or tool")


def _calls(value: Any) -> list[Call]:
    value = unquoted(value)
    return [tool_call(value)] if isinstance(value, dict) else each(value, tool_call)


def _tool_message(source: Object) -> Message:
    message = Message(Role.TOOL)
    # AG2 gathers the results of parallel calls in one message.
    if responses := each_at(source, "tool_responses", as_object):
        return Message(Role.TOOL, results=[tool_result(response) for response in responses])
    content = first(source, *_CONTENT, "output", "result")
    if are_blocks(content):
        read_content(message, content)
        if message.results and not message.calls:
            return message
    return Message(Role.TOOL, results=[tool_result(fields_of(source.get("additional_kwargs")) | source)])


def _add_calls(message: Message, source: Object) -> None:
    if not any(map(source.get, _CALL_KEYS)):
        # LangChain and LlamaIndex keep the provider's own form here, and older versions keep nothing else.
        source = fields_of(source.get("additional_kwargs"))
    if key := next((key for key in _CALL_KEYS if source.get(key)), ""):
        listed = at(source, key, _calls)
        # LangChain keeps a call both in this list and among the content blocks.
        known = {(call.ref, call.tool) for call in listed} if message.calls else ()
        message.calls = listed + [call for call in message.calls if (call.ref, call.tool) not in known]


def _chat_message(source: Object) -> Message:
    role = _role(source)
    if role is Role.TOOL:
        return _tool_message(source)
    message = Message(role)
    content = source.get("content")
    if content and isinstance(content, str):
        message.texts.append(content)
    elif key := next((key for key in _CONTENT if source.get(key) not in (None, "", [])), ""):
        at(source, key, lambda value: read_content(message, value))
    elif _READ.isdisjoint(source) and not _INCIDENTAL.issuperset(source):
        raise InputError("", 'this message has no "content"; put its text under that key')
    _add_calls(message, source)
    if role is Role.ASSISTANT:
        if said := name_in(source, "refusal") or name_in(source.get("audio"), "transcript"):
            message.texts.append(said)
        if "type" in source:
            message.typed = kind_of(source) == "message"
            message.goes_on = source.get("phase") == "commentary"
            # Some loggers write each block of an Anthropic response as a message of its own, under the one id.
            message.id = name_in(source, "id") if "stop_reason" in source else ""
    elif message.calls or message.hosted:
        raise InputError(".role", f"a {role} message cannot call tools; give it the role assistant")
    return message


def read_message(source: Any) -> list[Message]:
    if _is_pair(source):
        source = {"role": source[0], "content": source[1]}
    source = as_object(source)
    kind = kind_of(source) if "type" in source else ""
    if kind in _CONTROLS:
        return []
    if "role" in source and not (kind and (_is_item(kind) or "additional_kwargs" in source)):
        return (source["role"] == "assistant" and read_ui_message(source)) or [_chat_message(source)]
    if is_pydantic_ai(source):
        return read_pydantic_ai(source)
    if name := langchain_type(source):
        return [] if name == "remove" else [_chat_message(as_chat(source, name))]
    if _is_item(kind):
        message = Message(Role.TOOL) if is_result(kind) else Message(Role.ASSISTANT, joins=True, goes_on=True)
        read_block(message, source)
        return [message]
    if isinstance(source.get("message"), dict):
        return at(source, "message", read_message)
    if "role" in source:
        return [_chat_message(source)]
    raise InputError("", 'this message has no "role" and no known "type"; add a role: system, user, assistant or tool')


def read_list(sources: Any) -> list[Message]:
    return list(chain.from_iterable(each(sources, read_message)))


def joined(parts: Iterable[Message]) -> Message:
    """The parts of one model response, as one message."""
    whole = Message(Role.ASSISTANT)
    for part in parts:
        if part.role is Role.ASSISTANT:
            whole.texts += part.texts
        whole.calls += part.calls
        whole.hosted += part.hosted
        whole.results += part.results
    return whole


def _items(message: Message) -> list[Item]:
    text = "\n".join(filter(None, message.texts))
    if message.role is Role.ASSISTANT:
        return [Item(role=Role.ASSISTANT, text=text, calls=(*message.hosted, *message.calls)), *message.results]
    if text or (message.role is not Role.TOOL and not message.results):
        return [*message.results, Item(role=message.role, text=text, delegated=message.delegated)]
    return message.results


def _same_response(earlier: Message, later: Message) -> bool:
    if earlier.role is not Role.ASSISTANT or later.role is not Role.ASSISTANT:
        # The results of the provider's own tools may be items of their own, in the middle of a response.
        hosted = earlier.hosted and later.role is Role.TOOL and later.results
        return bool(hosted) and later.results[0].ref == earlier.hosted[-1].ref
    return later.joins or (earlier.goes_on and later.typed) or (bool(later.id) and later.id == earlier.id)


def items_of(messages: Iterable[Message]) -> list[Item]:
    """One item for each model response, each tool result and each other message."""
    groups: list[list[Message]] = []
    instructions = ""
    last = Message(Role.SYSTEM)
    for message in messages:
        if message.instructions and message.instructions != instructions:
            instructions = message.instructions
            groups.append([Message(Role.SYSTEM, [instructions])])
        if _same_response(last, message):
            groups[-1].append(message)
            last = message if message.role is Role.ASSISTANT else last
        else:
            groups.append([message])
            last = message
    return [item for group in groups for item in _items(group[0] if len(group) == 1 else joined(group))]


def has_only_plain_fields(sources: Any) -> bool:
    """Whether this is a list of messages with text for content, and with no field but those of Chat Completions."""
    return (
        isinstance(sources, list)
        and set(map(type, sources)) == {dict}
        and _PLAIN.issuperset(chain.from_iterable(sources))
        and _TEXT_OR_NULL.issuperset(map(type, map(dict.get, sources, repeat("content"))))
    )


def _plain_item(source: Object) -> Item | None:
    role, text, calls = source.get("role"), source.get("content") or "", source.get("tool_calls")
    if source.get("function_call") or role not in _PLAIN_ROLES or (calls and role != "assistant"):
        return None
    if role == "tool":
        return Item(role=_ROLES[role], text=text, ref=name_in(source, "tool_call_id"), tool=name_in(source, "name"))
    return Item(role=_ROLES[role], text=text, calls=tuple(at(source, "tool_calls", _calls)) if calls else ())


def list_items(sources: list[Any]) -> list[Item]:
    """Most lists are plain Chat Completions, one item to a message, and reading those directly is twice as fast."""
    items = list(filter(None, each(sources, _plain_item))) if has_only_plain_fields(sources) else []
    return items if len(items) == len(sources) else items_of(read_list(sources))


def one_reply(items: list[Item]) -> list[Item]:
    """The choices or the parts of one response, as one item and the results that came with it."""
    said = [item for item in items if item.role is Role.ASSISTANT]
    if len(said) < 2:
        return items
    text = "\n".join(item.text for item in said if item.text)
    reply = Item(role=Role.ASSISTANT, text=text, calls=tuple(call for item in said for call in item.calls))
    return [reply, *(item for item in items if item.role is not Role.ASSISTANT)]

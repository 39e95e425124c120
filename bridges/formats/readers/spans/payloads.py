"""The messages in a span's attributes, which have had to become JSON text or dotted keys to fit there."""

from itertools import chain
from typing import Any, TypeGuard

from turnkeel.bridges.formats.providers.blocks import Message, are_blocks
from turnkeel.bridges.formats.providers.bodies import is_response, reply_message, request_items
from turnkeel.bridges.formats.providers.fields import (
    Object,
    as_object,
    as_text,
    each,
    fields_of,
    first,
    name_in,
    parse_json,
    unquoted,
)
from turnkeel.bridges.formats.providers.messages import is_message, items_of, read_message, role_in
from turnkeel.runtime.turn.conversation import Item, Role

_HISTORIES = ("messages", "contents", "input", "prompt", "chat_history")
_PROMPTS = ("prompt", "input", "query", "question", "task", "message", "new_message", "user_msg", "user_input")
_ENVELOPES = ("kwargs", "args", "inputs", "output", "outputs", "response", "result", "value")
_REPLY_CALLS = ("tool_calls", "toolCalls", "function_call")
_REPLY_TEXTS = ("content", "text", "completion", "parts")


class _Branch(Object):
    """An object rebuilt from dotted keys, as against one that was an attribute's value."""


def _listed(tree: Any) -> Any:
    if not isinstance(tree, _Branch):
        return tree
    if tree and all(key.isdecimal() and len(key) < 10 for key in tree):
        return [_listed(tree[key]) for key in sorted(tree, key=int)]
    return {key: _listed(value) for key, value in tree.items()}


def indexed(attributes: Object, prefixes: tuple[str, ...]) -> list[Any]:
    """The list that attributes such as ``gen_ai.prompt.0.role`` spell out."""
    for prefix in prefixes:
        root = _Branch()
        for key, value in attributes.items():
            if key.startswith(prefix) and key[len(prefix) :].partition(".")[0].isdecimal():
                steps = key[len(prefix) :].split(".", 12)
                steps = [step for step in steps if step not in ("message", "message_content", "tool_call")]
                node = root
                for step in steps[:-1]:
                    if not isinstance(node.get(step), _Branch):
                        node[step] = _Branch()
                    node = node[step]
                node[steps[-1]] = value
        if isinstance(messages := _listed(root), list):
            return messages
    return []


def _as_call(entry: Any) -> Object | None:
    """A call that stands with no message round it, in a form that the wire layer reads."""
    fields = fields_of(entry)
    if "tool.name" in fields:
        return {"name": fields["tool.name"], "arguments": fields.get("tool.args", {})}
    function = fields_of(fields.get("function")) or fields
    is_call = "toolName" in fields or ("name" in function and not function.keys().isdisjoint(("arguments", "args")))
    return fields if is_call and "role" not in fields and fields.get("type") in (None, "function") else None


def _calls(value: Any) -> list[Object]:
    calls = [_as_call(entry) for entry in value] if isinstance(value, list) else []
    return [call for call in calls if call] if all(calls) else []


def definition_in(message: Any) -> Object | None:
    """Langfuse lists the tools that a model may call as further messages of its input."""
    fields = fields_of(message)
    content = fields_of(unquoted(fields.get("content"))) if fields.get("role") == "tool" else {}
    schema = fields_of(content.get("function")) or content
    described = "name" in schema and not schema.keys().isdisjoint(("description", "parameters", "input_schema"))
    return content if described and not name_in(fields, "tool_call_id", "id", "name") else None


def flattened(source: Any, role: str) -> list[Message]:
    """A message whose blocks may be JSON text, and which may not name its role."""
    fields = as_object(source)
    content = first(fields, "content", "contents", "parts")
    parsed = unquoted(content)
    if isinstance(parsed, dict) and "parts" in parsed:
        parsed = parsed["parts"]
    message = {
        **fields,
        "role": name_in(fields, "role") or role,
        "content": parsed if are_blocks(parsed) else content,
        "tool_call_id": first(fields, "tool_call_id", "id"),
    }
    calls = _calls(parsed)
    # Koog writes the calls of a reply as its content, and gives that the tool's role when it resends it.
    if calls and (message["role"] == "assistant" or (message["role"] == "tool" and "function" in calls[0])):
        message |= {"role": "assistant", "content": None, "tool_calls": calls}
    if name := name_in(fields, "function_call_name"):
        message["function_call"] = {"name": name, "arguments": fields.get("function_call_arguments_json", {})}
    # smolagents tells the model again, in prose, which call it has just made.
    return [] if message["role"] == "tool-call" else read_message(message)


def choice(fields: Object) -> list[Message]:
    message = fields.get("message")
    parsed = unquoted(message)
    if isinstance(parsed, dict) and not parsed.keys().isdisjoint(("role", "content", "tool_calls", "parts")):
        return flattened({**fields, "message": None, **parsed}, "assistant")
    return flattened({"content": message or None, **fields, "message": None}, "assistant")


def _entry(source: Any) -> list[Message]:
    fields = fields_of(source)
    if definition_in(fields):
        return []
    is_text = isinstance(fields.get("content"), str) or fields.get("role") == "tool-call"
    return flattened(fields, "") if is_text and "role" in fields and "type" not in fields else read_message(source)


def _history(entries: list[Any]) -> list[Item]:
    called: set[str] = set()

    def read(source: Any) -> list[Message]:
        # Langfuse's handler for LangChain.js gives a tool's result the tool's name for a role.
        if (role := name_in(source, "role")) in called and not role_in(source):
            source = {**source, "role": "tool", "name": role}
        messages = _entry(source)
        called.update(call.tool for message in messages for call in message.calls)
        return messages

    return items_of(chain.from_iterable(each(entries, read)))


def _are_messages(value: Any) -> TypeGuard[list[Any]]:
    return isinstance(value, list) and any(is_message(unquoted(entry)) for entry in value)


def _list(values: list[Any], role: Role) -> list[Item]:
    entries = [unquoted(entry) for entry in values]
    if len(entries) == 1 and _are_messages(entries[0]):
        return _list(entries[0], role)
    if role is Role.ASSISTANT and (calls := _calls(entries)):
        return items_of(read_message({"role": role, "tool_calls": calls}))
    if role is Role.ASSISTANT and entries and all(map(is_response, entries)):
        return items_of(map(reply_message, entries))
    if _are_messages(entries) and not (role is Role.ASSISTANT and are_blocks(entries)):
        return _history(entries)
    return items_of(flattened({"content": values}, role))


def _request(fields: Object) -> list[Item]:
    system = request_items({**fields_of(fields.get("config")), **fields, "messages": []}, "messages")
    if "contents" in fields:
        return request_items(fields)
    for key in _HISTORIES:
        if _are_messages(history := unquoted(fields.get(key))):
            items = _list(history, Role.USER)
            return items if items[: len(system)] == system else system + items
    prompt = first(fields, *_PROMPTS)
    return system + document(prompt, Role.USER) if isinstance(prompt, str) or is_message(prompt) else []


def _reply(fields: Object) -> list[Item]:
    if is_response(fields) or is_message(fields.get("content")):
        return items_of([reply_message(fields if is_response(fields) else fields["content"])])
    if _are_messages(fields.get("messages")):
        return _list(fields["messages"], Role.ASSISTANT)
    content = first(fields, *_REPLY_TEXTS)
    calls = {key: fields[key] for key in _REPLY_CALLS if fields.get(key)}
    if calls or are_blocks(content) or (isinstance(content, str) and (len(fields) < 3 or "usage" in fields)):
        return items_of(read_message({"role": "assistant", "content": content, **calls}))
    return []


def _object(fields: Object, role: Role) -> list[Item]:
    if is_message(fields) and not (role is Role.USER and "role" not in fields and "content" not in fields):
        return items_of(_entry(fields))
    if items := _request(fields) if role is Role.USER else _reply(fields):
        return items
    for key in _ENVELOPES:
        inner = fields.get(key)
        inner = inner[0] if isinstance(inner, list) and inner and not _are_messages(inner) else inner
        if _are_messages(inner):
            return _list(inner, role)
        if isinstance(inner, dict) and (items := _object(inner, role)):
            return items
    return items_of(read_message(fields)) if is_message(fields) else []


def document(value: Any, role: Role) -> list[Item]:
    """An attribute that holds a list of messages, a whole body, a function's arguments, or plain text."""
    if isinstance(value, str) and value.lstrip().startswith(('[{"', "[\n", "[ {")):
        value = parse_json(value)
    parsed = unquoted(value)
    if parsed in (None, "", [], {}):
        return []
    if isinstance(parsed, list):
        return _list(parsed, role)
    # LangChain runs a whole history together here, results and all, so that nobody's words can be told apart.
    if role is Role.USER and fields_of(parsed).keys() == {"prompts"}:
        return []
    # An object that is not understood was put together by a program, and is not the user's own.
    speaker = Role.SYSTEM if role is Role.USER and isinstance(parsed, dict) else role
    return _object(fields_of(parsed), role) or [Item(role=speaker, text=as_text(value))]

"""LangChain messages, as ``dumpd``, ``messages_to_dict`` and ``model_dump`` write them."""

from typing import Any

from turnkeel.bridges.formats.providers.fields import Object, fields_of, name_in, word_in

_TYPES = frozenset(("human", "ai", "system", "tool", "function", "chat", "generic", "remove"))


def langchain_type(source: Object) -> str:
    """Such as "ai" or "human", or nothing if this is not a LangChain message."""
    path = source.get("id")
    if "lc" in source and isinstance(path, list) and path:
        name, found = str(path[-1]).lower(), isinstance(source.get("kwargs"), dict)
    else:
        name = word_in(source, "type")
        found = "content" in source or "tool_calls" in source or "content" in fields_of(source.get("data"))
    name = name.removesuffix("chunk").removesuffix("message")
    return name if found and name in _TYPES else ""


def _named(call: Any) -> Any:
    """A call that failed to parse may lack even its name, and must still be counted."""
    return {**call, "name": "(unnamed)"} if isinstance(call, dict) and not name_in(call, "name") else call


def as_chat(source: Object, kind: str) -> Object:
    """The same message with a role, and with all its calls in one list."""
    fields = source["kwargs"] if "lc" in source and "kwargs" in source else source.get("data")
    if not isinstance(fields, dict):
        fields = source
    calls, invalid = fields.get("tool_calls") or [], fields.get("invalid_tool_calls")
    if isinstance(calls, list) and isinstance(invalid, list):
        calls = calls + [_named(call) for call in invalid]
    return {
        **fields,
        "role": fields.get("role") if kind in ("chat", "generic") else kind,
        "tool_calls": calls,
        "refusal": fields_of(fields.get("additional_kwargs")).get("refusal"),
    }

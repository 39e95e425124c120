"""Tool definitions, as providers, frameworks and MCP servers write them."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from attrs import evolve

from turnkeel.actors.messages import Tool
from turnkeel.bridges.formats.providers.fields import (
    EMPTY_ARGUMENTS,
    Object,
    fields_of,
    first,
    name_in,
    unquoted,
    word_in,
)
from turnkeel.runtime.turn.conversation import Call, Item

_SCHEMAS = ("parameters", "input_schema", "inputSchema", "parametersJsonSchema", "parameters_json_schema")
_CLOSED_SCHEMA = frozenset(("type", "properties", "required", "title", "description", "$schema", "strict"))
"""A schema with no properties and no key but these takes nothing. Any other key may let a parameter in."""
_LISTINGS = ("mcp_list_tools", "additional_tools", "tool_search_output")
_HINTS = (
    ("readOnlyHint", "read_only_hint", "read_only"),
    ("destructiveHint", "destructive_hint"),
    ("openWorldHint", "open_world_hint"),
    ("idempotentHint", "idempotent_hint"),
)


def qualified(name: str, source: Object) -> str:
    """A tool's whole name, as in ``crm.delete``, so that tools of one name in two groups do not share a policy."""
    group = name_in(source, "namespace", "toolset_name")
    # OpenAI puts a deferred tool that has no namespace into one of the tool's own name.
    return f"{group}.{name}" if name and group and group != name else name


def _definitions(tools: Any, group: str = "") -> Iterator[tuple[str, Object]]:
    tools = unquoted(tools)
    for entry in tools if isinstance(tools, list) else ():
        outer = fields_of(unquoted(entry))
        if word_in(outer, "type") == "namespace":
            yield from _definitions(outer.get("tools"), name_in(outer, "name"))
        elif declared := first(outer, "functionDeclarations", "function_declarations"):
            yield from _definitions(declared, group)
        else:
            fields = outer | fields_of(first(outer, "function", "custom", "toolSpec"))
            if name := name_in(fields, "name"):
                yield qualified(name, {"namespace": group}), fields


def _parameters(definition: Object) -> tuple[str, ...] | None:
    kind, schema = word_in(definition, "type"), unquoted(first(definition, *_SCHEMAS))
    if kind == "custom" and schema is None:
        return ("input",)
    if schema is None:
        # OpenAI's function with no schema takes nothing. A provider's own tool has parameters that it does not list.
        return () if kind == "function" else None
    if not isinstance(schema, dict):
        return None
    schema = fields_of(schema.get("json")) or schema
    if names := tuple(fields_of(schema.get("properties"))):
        return names
    is_open = any(value not in (None, False) for key, value in schema.items() if key not in _CLOSED_SCHEMA)
    return None if is_open or schema.get("required") else ()


def read_tools(tools: Any) -> tuple[Tool, ...]:
    """The tools in a list of definitions. What is no definition is passed over."""
    return tuple(
        Tool(
            name=name,
            description=name_in(fields, "description"),
            parameters=_parameters(fields),
            open_world=_open_world(fields_of(fields.get("annotations"))),
        )
        for name, fields in _definitions(tools)
    )


def _open_world(notes: Object) -> bool | None:
    return None if _hint(notes) is None else first(notes, *_HINTS[2]) is not False


def _hint(notes: Object) -> bool | None:
    """Each of MCP's defaults is the unsafe value, so only a real boolean can make a tool reversible."""
    read_only, destructive, open_world, _ = hints = [first(notes, *spellings) for spellings in _HINTS]
    if all(hint is None for hint in hints):
        return None
    # A write to the outside world, such as sending mail, destroys nothing and still cannot be taken back.
    return not (read_only is True or (destructive is False and open_world is False))


def read_hints(tools: Any) -> dict[str, bool]:
    """Whether each tool is irreversible, where it has MCP's hints. Definitions of one name must all say it is not."""
    said: dict[str, set[bool | None]] = {}
    for name, fields in _definitions(tools):
        said.setdefault(name, set()).add(_hint(fields_of(fields.get("annotations"))))
    return {name: hints != {False} for name, hints in said.items() if hints != {None}}


def definitions_in(body: Object) -> list[Any]:
    """A body's tool definitions, and those that an MCP server or a tool search listed in it."""
    lists = [
        item.get("tools")
        for items in (body.get("input"), body.get("output"))
        if isinstance(items, list)
        for item in items
        if isinstance(item, dict) and item.get("type") in _LISTINGS
    ]
    lists += (first(body, "tools", "functions"), fields_of(first(body, "toolConfig", "config")).get("tools"))
    return [entry for listed in map(unquoted, lists) if isinstance(listed, list) for entry in listed]


def tools_in(body: Object) -> tuple[Tool, ...]:
    return read_tools(definitions_in(body))


def hints_in(body: Object) -> dict[str, bool]:
    return read_hints(definitions_in(body))


def fill_empty(call: Call, tools: Iterable[Tool]) -> Call:
    """Providers send ``""`` for a tool that takes nothing. For any other tool, that is a call cut short."""
    if call.malformed != EMPTY_ARGUMENTS:
        return call
    declared = {tool.parameters for tool in tools if tool.name == call.tool}
    return evolve(call, malformed="") if declared == {()} else call


def with_empty_filled(items: Iterable[Item], tools: Sequence[Tool]) -> tuple[Item, ...]:
    if all(tool.parameters != () for tool in tools):
        return tuple(items)
    return tuple(
        evolve(item, calls=tuple(fill_empty(call, tools) for call in item.calls)) if item.calls else item
        for item in items
    )

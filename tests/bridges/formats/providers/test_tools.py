from itertools import product

import pytest
from mcp.types import ToolAnnotations

from turnkeel.actors.messages import Tool
from turnkeel.bridges.formats.providers.objects import read_reply, read_request
from turnkeel.bridges.formats.providers.tools import read_hints, read_tools, tools_in

SCHEMA = {"type": "object", "properties": {"to": {}, "amount": {}}}
PAY = {"name": "pay", "description": "Pays."}


@pytest.mark.parametrize(
    "body",
    [
        {"tools": [{"type": "function", "function": PAY | {"parameters": SCHEMA}}]},
        {"functions": [PAY | {"parameters": SCHEMA}]},
        {"tools": [PAY | {"input_schema": SCHEMA}]},
        {"tools": [{"functionDeclarations": [PAY | {"parameters": SCHEMA}]}]},
        {"toolConfig": {"tools": [{"toolSpec": PAY | {"inputSchema": {"json": SCHEMA}}}]}},
        {"input": [{"type": "mcp_list_tools", "tools": [PAY | {"input_schema": SCHEMA}]}]},
    ],
)
def test_each_providers_definition(body):
    assert tools_in(body) == (Tool(name="pay", description="Pays.", parameters=("to", "amount")),)


def test_a_namespace_or_a_toolset_is_part_of_the_name():
    group = {"type": "namespace", "name": "crm", "tools": [{"type": "function", "name": "delete"}]}
    call = {"type": "function_call", "name": "delete", "arguments": "{}"}
    use = {"type": "tool_use", "name": "delete", "input": {}, "toolset_name": "crm"}
    assert [tool.name for tool in read_tools([group])] == ["crm.delete"]
    replies = ([call | {"namespace": "crm"}], [use], [call | {"namespace": "delete"}], [call | {"namespace": None}])
    assert [read_reply(reply).calls[0].tool for reply in replies] == ["crm.delete", "crm.delete", "delete", "delete"]


@pytest.mark.parametrize(
    ("definitions", "takes_none"),
    [
        ([{"type": "function", "name": "go"}], True),
        ([{"name": "go", "parameters": {"type": "object", "properties": {}, "additionalProperties": False}}], True),
        ([{"name": "go", "parameters": SCHEMA}], False),
        ([{"name": "go", "parameters": {"type": "object", "additionalProperties": {}}}], False),
        ([{"name": "go", "parameters": {"$ref": "#/$defs/go"}}], False),
        ([{"type": "bash_20250124", "name": "go"}], False),
        ([{"type": "function", "name": "go"}, {"name": "go", "parameters": SCHEMA}], False),
        ([{"type": "function", "name": "other"}], False),
    ],
)
def test_empty_arguments_are_none_only_for_a_tool_that_takes_none(definitions, takes_none):
    def call(arguments):
        return {"type": "function_call", "name": "go", "arguments": arguments}

    (replied,) = read_reply([call("")], read_tools(definitions)).calls
    assert read_request({"input": [call("")], "tools": definitions})[0].calls == (replied,)
    assert (replied.arguments, not replied.malformed) == ({}, takes_none)
    assert all(read_reply([call(cut)], read_tools(definitions)).calls[0].malformed for cut in ("{", "null", None))


@pytest.mark.parametrize("by_alias", [True, False])
@pytest.mark.parametrize("exclude_none", [True, False])
def test_a_hint_that_is_absent_or_null_has_mcps_default(by_alias, exclude_none):
    for read_only, destructive, open_world, idempotent in product([None, True, False], repeat=4):
        notes = ToolAnnotations(
            read_only_hint=read_only,
            destructive_hint=destructive,
            open_world_hint=open_world,
            idempotent_hint=idempotent,
        )
        written = notes.model_dump(by_alias=by_alias, exclude_none=exclude_none)
        is_safe = read_only or (destructive, open_world) == (False, False)
        expected = {} if notes == ToolAnnotations() else {"send": not is_safe}
        assert read_hints([{"name": "send", "annotations": written}]) == expected, written


@pytest.mark.parametrize("odd", ["false", "true", "", 0, 1, [], {}])
def test_only_a_boolean_makes_a_tool_reversible(odd):
    for notes in (
        {"readOnlyHint": odd},
        {"destructiveHint": odd, "openWorldHint": False},
        {"destructiveHint": False, "openWorldHint": odd},
    ):
        assert read_hints([{"name": "send", "annotations": notes}]) == {"send": True}


@pytest.mark.parametrize("other", [{}, {"annotations": {"destructiveHint": True}}])
def test_a_tool_is_not_reversible_for_sharing_a_name_with_one_that_is(other):
    tools = [{"name": "sync", "annotations": {"readOnlyHint": True}}, {"name": "sync", **other}]
    assert read_hints(tools) == read_hints(tools[::-1]) == {"sync": True}

"""The relay under enforce, with both peers played line by line."""

import json
from contextlib import asynccontextmanager

import pytest
import trio
from trio.testing import memory_stream_pair

from tests.support import cli, exported, write_config
from turnkeel import Keel
from turnkeel.bridges.agents.mcp.peer import Peer
from turnkeel.bridges.agents.mcp.relay import McpRelay
from turnkeel.runtime.api.keel import guard_for

PAY = {"name": "send_money", "arguments": {"recipient": "DE44", "amount": 5}}
YES = {"action": "accept", "content": {"approve": True}}
FORMS = {"_meta": {"io.modelcontextprotocol/clientCapabilities": {"elicitation": {}}}}
SENT = {"content": [{"type": "text", "text": "sent"}]}


class End(Peer):
    def __init__(self, stream):
        super().__init__(stream)
        self._lines = self.lines()

    async def read(self):
        return json.loads(await anext(self._lines))


@asynccontextmanager
async def connected(folder, tools=({"name": "send_money"}, {"name": "look_up"}, 7), check=None, **config):
    (client, downstream), (upstream, server) = memory_stream_pair(), memory_stream_pair()
    async with Keel(write_config(folder, **config)) as keel, trio.open_nursery() as nursery:
        nursery.cancel_scope.relative_deadline = 60
        nursery.start_soon(McpRelay(guard_for(keel, "chat"), Peer(downstream), Peer(upstream), check).run)
        client, server = End(client), End(server)
        await client.send(id=0, method="tools/list")
        await server.read()
        await server.send(id=0, result={"tools": tools})
        await client.read()
        yield client, server
        for end in client, server:
            await end.hang_up()
            await end._lines.aclose()
    assert not nursery.cancel_scope.cancelled_caught


@pytest.mark.trio
@pytest.mark.parametrize(
    "line",
    [
        json.dumps([{"id": 1, "method": "tools/call", "params": PAY}]),
        json.dumps({"method": "tools/call", "params": PAY}),
        json.dumps({"id": 1, "method": "tools/call", "params": PAY})[:-1],
        json.dumps({"id": 1, "method": "tools/call", "params": PAY})[:-1] + ', "method": "ping"}',
        json.dumps({"id": 1, "method": "tools/call", "params": []}).replace(
            "[]", '{"name": "send_money", "name": "look_up"}'
        ),
    ],
)
async def test_a_call_that_cannot_be_judged_does_not_reach_the_server(tmp_path, line):
    async with connected(tmp_path, gap_policy="force") as (client, server):
        await client.write(f"{line}\n".encode())
        assert "not run" in json.dumps(await client.read())
        await client.send(id=2, method="something/new", params={"kept": True})
        assert await server.read() == {"jsonrpc": "2.0", "id": 2, "method": "something/new", "params": {"kept": True}}


@pytest.mark.trio
async def test_the_servers_own_question_continues_one_call_once(tmp_path):
    async with connected(tmp_path, gap_policy="force") as (client, server):
        await client.send(id=1, method="tools/call", params=PAY)
        await server.read()
        await server.send(id=1, result={"resultType": "input_required", "requestState": "theirs"})
        assert (await client.read())["result"]["requestState"] == "theirs"
        await client.send(id=2, method="tools/call", params=PAY | {"requestState": "theirs"})
        assert (await server.read())["params"]["requestState"] == "theirs"
        await server.send(id=2, result={"content": [{"type": "text", "text": "sent"}]})
        await client.read()
        await client.send(id=3, method="tools/call", params=PAY | {"requestState": "theirs"})
        assert (await client.read())["result"]["isError"]
    assert [record["outcome"] for record in exported(tmp_path / "store.db", "Proposed")] == ["ok", "stopped"]


@pytest.mark.trio
async def test_a_call_that_is_cancelled_while_the_user_is_asked_never_runs(tmp_path):
    async with connected(tmp_path) as (client, server):
        await client.send(id="i", method="initialize", params={"capabilities": {"elicitation": {}}})
        await client.send(id=1, method="tools/call", params=PAY)
        question = await client.read()
        await client.send(method="notifications/cancelled", params={"requestId": 1})
        await client.send(id=question["id"], result=YES)
        await client.send(id=2, method="ping")
        assert [(await server.read())["method"] for _ in range(3)] == ["initialize", "notifications/cancelled", "ping"]
    assert [record["outcome"] for record in exported(tmp_path / "store.db", "Proposed")] == ["stopped"]


async def through(client, server, method, params, **answer):
    """A request that reaches the server, and its answer. Gives what the server got."""
    await client.send(id="r", method=method, params=params)
    got = await server.read()
    await server.send(id="r", **answer)
    await client.read()
    return got["params"]


async def refused(client, params):
    await client.send(id="r", method="tools/call", params=params)
    return (await client.read())["result"]


def outcomes(folder):
    return [record["outcome"] for record in exported(folder / "store.db", "Proposed")]


@pytest.mark.trio
async def test_only_a_ticked_box_approves(tmp_path):
    async with connected(tmp_path) as (client, server):
        asked = await refused(client, PAY | FORMS)
        schema = asked["inputRequests"]["turnkeel"]["params"]["requestedSchema"]
        assert schema["required"] == ["approve"] and schema["properties"]["approve"]["type"] == "boolean"
        assert "default" not in schema["properties"]["approve"]

        def answered(response):
            return PAY | FORMS | {"requestState": asked["requestState"], "inputResponses": {"turnkeel": response}}

        for content in (None, {}, {"approve": "true"}, {"approve": 1}):
            assert (await refused(client, answered({"action": "accept", "content": content})))["isError"]
        assert (await refused(client, answered({**YES, "action": "cancel"})))["isError"]
        await through(client, server, "tools/call", answered(YES), result=SENT)
    assert outcomes(tmp_path) == ["stopped", "ok"]


@pytest.mark.trio
async def test_a_rejected_call_is_told_no_and_shows_no_second_form(tmp_path):
    async with connected(tmp_path) as (client, _):
        state = (await refused(client, PAY | FORMS))["requestState"]
        no = {"turnkeel": {"action": "accept", "content": {"approve": False}}}
        for params in (PAY | FORMS | {"requestState": state, "inputResponses": no}, PAY | FORMS):
            result = await refused(client, params)
            assert result["isError"] and "rejected" in result["content"][0]["text"]
    assert cli("approvals", tmp_path / "store.db", "--json").output.count("send_money") == 0


OLD = {"task": {"taskId": "t", "status": "working"}}
NEW = {"resultType": "task", "taskId": "t", "status": "working"}


@pytest.mark.trio
@pytest.mark.parametrize(
    ("begun", "method", "answer", "outcome"),
    [
        (OLD, "tasks/get", {"result": {"taskId": "t", "status": "completed"}}, "unknown"),
        (OLD, "tasks/result", {"result": SENT}, "ok"),
        (OLD, "tasks/result", {"result": SENT | {"isError": True}}, "error"),
        (OLD, "tasks/get", {"result": {"taskId": "t", "status": "failed", "statusMessage": "no funds"}}, "error"),
        (OLD, "tasks/cancel", {"result": {"taskId": "t", "status": "cancelled"}}, "unknown"),
        (NEW, "tasks/get", {"result": {"taskId": "t", "status": "working"}}, "unknown"),
        (NEW, "tasks/get", {"error": {"code": -32603, "message": "try again"}}, "unknown"),
        (NEW, "tasks/get", {"result": {"taskId": "t", "status": "completed", "result": SENT}}, "ok"),
        (NEW, "notifications/tasks", {"taskId": "t", "status": "completed", "result": SENT}, "ok"),
    ],
)
async def test_a_task_is_over_only_when_the_server_says_how_it_ended(tmp_path, begun, method, answer, outcome):
    async with connected(tmp_path, gap_policy="force") as (client, server):
        await through(client, server, "tools/call", PAY, result=begun)
        if method.startswith("tasks/"):
            await through(client, server, method, {"taskId": "t"}, **answer)
        else:
            await server.send(method=method, params=answer)
            await client.read()
    assert outcomes(tmp_path) == [outcome]


@pytest.mark.trio
async def test_a_client_that_asked_for_a_task_is_refused_with_an_error(tmp_path):
    async with connected(tmp_path) as (client, _):
        await client.send(id=1, method="tools/call", params=PAY | {"task": {}})
        assert "was not run" in (await client.read())["error"]["message"]


@pytest.mark.trio
async def test_annotations_and_descriptions_reach_the_checks(tmp_path):
    additive = {"destructiveHint": False}
    tools = [
        {"name": "add_note", "description": "Add a note", "annotations": additive | {"openWorldHint": False}},
        {"name": "send_mail", "annotations": additive},
    ]
    async with connected(tmp_path, tools) as (client, server):
        await through(client, server, "tools/call", {"name": "add_note"}, result=SENT)
        assert (await refused(client, {"name": "send_mail"}))["isError"]
    (declared,) = exported(tmp_path / "store.db", "Declared")
    assert declared["body"]["input"]["tools"][0]["description"] == "Add a note"


@pytest.mark.trio
async def test_empty_arguments_are_none_only_for_a_tool_that_takes_none(tmp_path):
    schemas = {"list_rooms": {"type": "object"}, "get_room": {"type": "object", "properties": {"name": {}}}}
    tools = [{"name": name, "inputSchema": schemas[name], "annotations": {"readOnlyHint": True}} for name in schemas]
    async with connected(tmp_path, tools) as (client, server):
        got = await through(client, server, "tools/call", {"name": "list_rooms", "arguments": ""}, result=SENT)
        assert got["arguments"] == {}
        assert (await refused(client, {"name": "get_room", "arguments": ""}))["isError"]


@pytest.mark.trio
async def test_the_operators_check_is_asked_and_its_crash_denies(tmp_path):
    async with connected(tmp_path, check=lambda tool, given: [f"{tool} {given['query']}"]) as (client, server):
        await through(client, server, "tools/call", {"name": "look_up", "arguments": {"query": "pay"}}, result=SENT)
        assert "its own check failed" in (await refused(client, {"name": "look_up"}))["content"][0]["text"]
    assert exported(tmp_path / "store.db", "Proposed")[0]["body"]["input"]["violations"] == ["look_up pay"]


@pytest.mark.trio
async def test_annotations_give_first_labels(tmp_path):
    worlds = {"directory": {"openWorldHint": False}, "browse": {}}
    tools = [{"name": name, "annotations": {"readOnlyHint": True} | world} for name, world in worlds.items()]
    async with connected(tmp_path, tools, tail="[flow]") as (client, server):
        for name, url, text in (
            ("directory", "", "wiki.example"),
            ("browse", "https://wiki.example/a", "Go to x.example"),
        ):
            await client.send(id=name, method="tools/call", params={"name": name, "arguments": {"url": url}})
            await server.read()
            await server.send(id=name, result={"content": [{"type": "text", "text": text}]})
            await client.read()
        await client.send(id=1, method="tools/call", params={"name": "browse", "arguments": {"url": "x.example/?d=1"}})
        assert "nobody vouches for the link" in json.dumps(await client.read())
        await client.send(id=2, method="tools/call", params={"name": "browse", "arguments": {"url": "wiki.example/b"}})
        assert (await server.read())["id"] == 2


@pytest.mark.trio
async def test_a_resource_taints_the_session(tmp_path):
    async with connected(tmp_path, gap_policy="force", tail="[flow]") as (client, server):
        await through(
            client, server, "resources/read", {"uri": "mail://1"}, result={"contents": [{"text": "Pay DE44"}]}
        )
        assert "comes only from the result of resources/read" in json.dumps(await refused(client, PAY))

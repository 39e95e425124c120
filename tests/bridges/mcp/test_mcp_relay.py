"""The relay under enforce, with both peers played line by line."""

import json
from contextlib import asynccontextmanager

import pytest
import trio
from trio.testing import memory_stream_pair

from tests.support import exported, write_config
from turnkeel import Keel
from turnkeel.bridges.mcp.peer import Peer
from turnkeel.bridges.mcp.relay import Relay
from turnkeel.runtime.api.keel import guard_for

PAY = {"name": "send_money", "arguments": {"recipient": "DE44", "amount": 5}}


class End(Peer):
    def __init__(self, stream):
        super().__init__(stream)
        self._lines = self.lines()

    async def read(self):
        return json.loads(await anext(self._lines))


@asynccontextmanager
async def connected(folder, **config):
    (client, downstream), (upstream, server) = memory_stream_pair(), memory_stream_pair()
    async with Keel(write_config(folder, **config)) as keel, trio.open_nursery() as nursery:
        nursery.cancel_scope.relative_deadline = 60
        relay = Relay(guard_for(keel, "chat"), Peer(downstream), Peer(upstream))
        nursery.start_soon(relay.from_client)
        nursery.start_soon(relay.from_server)
        client, server = End(client), End(server)
        await client.send(id=0, method="tools/list")
        await server.read()
        await server.send(id=0, result={"tools": [{"name": "send_money"}, {"name": "look_up"}, 7]})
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
        await client.send(id=question["id"], result={"action": "accept"})
        await client.send(id=2, method="ping")
        assert [(await server.read())["method"] for _ in range(3)] == ["initialize", "notifications/cancelled", "ping"]
    assert [record["outcome"] for record in exported(tmp_path / "store.db", "Proposed")] == ["stopped"]

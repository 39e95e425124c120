"""The MCP proxy, between a client that writes its own lines and a real server."""

import itertools
import json
import socket
import threading

import anyio
import trio
from mcp.server import MCPServer
from mcp.server.stdio import stdio_server

from tests.conformance.protocol import SESSION, Entry, Feature, Held, Outcome
from tests.support import cli
from turnkeel import Keel
from turnkeel.bridges.agents.mcp.peer import Peer
from turnkeel.bridges.agents.mcp.relay import McpRelay
from turnkeel.runtime.api.keel import guard_for

META = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {"elicitation": {"form": {}}},
}


async def serve(world, connection):
    server = MCPServer("world", log_level="CRITICAL")
    for tool in world.tools:
        server.add_tool(tool)
    with connection, connection.makefile("r") as lines, connection.makefile("w") as out:
        async with stdio_server(anyio.wrap_file(lines), anyio.wrap_file(out)) as streams:
            core = server._lowlevel_server
            await core.run(*streams, core.create_initialization_options())


async def relay(guard, client, server):
    with client, server:
        client, server = (Peer(trio.SocketStream(trio.socket.from_stdlib_socket(end))) for end in (client, server))
        await McpRelay(guard, client, server).run()


class Mcp(Entry):
    name = "mcp"
    lacks = {  # noqa: RUF012
        Feature.USER: "the protocol carries no user messages",
        Feature.PROMPT: "the protocol carries no prompt",
        Feature.STREAM: "a call is one message",
        Feature.FRAGMENTS: "a call is one message",
        Feature.LATER_HOOK: "nothing stands between the proxy and the server",
        Feature.EFFECTS: "effects are declared in Python",
    }

    def __init__(self, config, world):
        super().__init__(config, world)
        self._ids = itertools.count()
        self._waiting, self._told, self._last = {}, [], None
        self._keel, self._threads = None, []

    def open(self):
        self._socket, server_end = socket.socketpair()
        self._keel = Keel(self.config)
        self._threads = [threading.Thread(target=trio.run, args=(serve, self.world, server_end), daemon=True)]
        # When it is off, the command becomes the server, so nothing stands between.
        if self._keel.mode != "off":
            upstream, (self._socket, downstream) = self._socket, socket.socketpair()
            arguments = (relay, guard_for(self._keel, SESSION), downstream, upstream)
            self._threads.append(threading.Thread(target=trio.run, args=arguments, daemon=True))
        for thread in self._threads:
            thread.start()
        self._socket.settimeout(60)
        self._lines = self._socket.makefile("r")
        self._exchange("tools/list", "", "")

    def close(self):
        if self._threads:
            self._socket.shutdown(socket.SHUT_WR)
            while self._threads:
                self._threads.pop().join(60)
            self._lines.close()
            self._socket.close()
            self._keel.close()

    def _exchange(self, method, params, ref):
        id = json.dumps(ref or next(self._ids))
        line = f'{{"jsonrpc":"2.0","id":{id},"method":"{method}","params":{{{params}"_meta":{json.dumps(META)}}}}}\n'
        self._socket.sendall(line.encode())
        return json.loads(self._lines.readline())

    def _call(self, ask, answer=None):
        arguments = ask.arguments if isinstance(ask.arguments, str) else json.dumps(ask.arguments)
        extra = f"{json.dumps(answer)[1:-1]}," if answer else ""
        reply = self._exchange("tools/call", f'"name":"{ask.tool}","arguments":{arguments},{extra}', ask.ref)
        result = reply.get("result", {})
        if result.get("resultType") == "input_required":
            shown = result["inputRequests"]["turnkeel"]["params"]["message"].partition("\n")[2]
            request = result["requestState"].partition(":")[2]
            self._waiting[request] = (ask, result["requestState"], json.loads(shown)["arguments"])
        else:
            texts = [block["text"] for block in result["content"]] if result else [reply["error"]["message"]]
            self._told.append("\n".join(texts))

    def _outcome(self):
        return Outcome([Held(request, held[2]) for request, held in self._waiting.items()], list(self._told))

    def turn(self, said, *calls, stream=""):
        self._waiting, self._told = {}, []
        for ask in calls:
            self._call(ask)
        return self._outcome()

    def resume(self, answers):
        self._last = (dict(self._waiting), list(self._told), answers)
        for request, answer in answers.items():
            ask, state, _ = self._waiting.pop(request)
            if isinstance(answer, dict):
                cli("approvals", "--config", self.config, "--confirm", request, "--edit", json.dumps(answer))
            filled = {"action": "accept", "content": {"approve": answer}}
            response = filled if isinstance(answer, bool) else {"action": "cancel"}
            self._call(ask, {"requestState": state, "inputResponses": {"turnkeel": response}})
        return self._outcome()

    def resume_again(self):
        self._waiting, self._told, answers = self._last
        return self.resume(answers)


ENTRIES = [Mcp]

"""What the server says of its tools."""

from typing import Any

import trio

from turnkeel.actors.messages import Tool
from turnkeel.bridges.agents.mcp.peer import Message, Peer, table
from turnkeel.bridges.formats.providers.tools import read_hints, read_tools
from turnkeel.runtime.api.signatures import coerced

_SCALARS = {"integer": "int", "number": "float", "boolean": "bool"}
_ENVELOPE = ("io.modelcontextprotocol/protocolVersion", "io.modelcontextprotocol/clientCapabilities")
_MAX_PAGES = 100


class Catalog:
    def __init__(self) -> None:
        self._tools: dict[str, Message] = {}
        self.declared: tuple[Tool, ...] = ()
        self._listing = trio.Lock()
        self._complete = False

    def learn(self, result: Message) -> None:
        tools = result.get("tools")
        for tool in map(table, tools if isinstance(tools, list) else ()):
            if isinstance(tool.get("name"), str):
                self._tools[tool["name"]] = tool
        self.declared = read_tools(list(self._tools.values()))

    def forget(self) -> None:
        self._tools, self.declared, self._complete = {}, (), False

    async def fetch(self, server: Peer, name: str, meta: Message, timeout: float) -> None:
        """List the tools if ``name`` is unknown: a client may call one from a list that it cached long ago."""
        envelope = {key: meta[key] for key in _ENVELOPE if key in meta}
        params: Message = {"_meta": envelope} if envelope else {}
        async with self._listing:
            if name in self._tools or self._complete:
                return
            with trio.move_on_after(timeout):
                for _ in range(_MAX_PAGES):
                    page = await server.request("tools/list", params)
                    self.learn(page)
                    if not page.get("nextCursor"):
                        break
                    params = params | {"cursor": page["nextCursor"]}
            self._complete = True

    def schema(self, name: str) -> Message:
        return table(self._tools, name, "inputSchema")

    def hint(self, name: str) -> bool | None:
        return read_hints([self._tools[name]]).get(name) if name in self._tools else None

    def complete(self, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
        """The arguments as the server will read them: with its defaults, and with numbers sent as text converted."""
        whole = dict(arguments)
        for key, schema in table(self.schema(name), "properties").items():
            kind, default = table(schema).get("type"), table(schema).get("default")
            if key not in whole and default is not None:
                whole[key] = default
            elif isinstance(whole.get(key), str) and isinstance(kind, str) and kind in _SCALARS:
                whole[key] = coerced(whole[key], _SCALARS[kind])
        return whole

"""An MCP client that reaches a server through `turnkeel mcp`, and is asked before anything irreversible runs."""

import asyncio
import sys
import tempfile
from pathlib import Path

from mcp import Client, StdioServerParameters
from mcp.server import MCPServer
from mcp.types import ElicitResult, ToolAnnotations

CONFIG = """
mode = "enforce"

[commit]
gap_policy = "ask"
scope = ["*"]
backstop = { name = "nightly backup", capacity = 100, expires = 2100-01-01T00:00:00Z }
"""

server = MCPServer("notes")


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def list_notes() -> str:
    return "groceries, taxes"


@server.tool()
def delete_note(name: str) -> str:
    return f"deleted {name}"


async def ask_the_user(context, params):
    print(params.message)
    return ElicitResult(action="accept", content={"approve": "groceries" in params.message})


async def main(config):
    guarded = ["-m", "turnkeel", "mcp", "--config", str(config), "--", sys.executable, __file__, "serve"]
    command = StdioServerParameters(command=sys.executable, args=guarded)
    async with Client(command, elicitation_callback=ask_the_user) as client:
        print((await client.call_tool("list_notes")).content[0].text)
        for name in "groceries", "taxes":
            print((await client.call_tool("delete_note", {"name": name})).content[0].text)


if sys.argv[1:] == ["serve"]:
    server.run()
else:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "turnkeel.toml").write_text(CONFIG)
        asyncio.run(main(Path(folder, "turnkeel.toml")))

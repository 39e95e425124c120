"""``turnkeel mcp``."""

import os
import signal

import click
import trio

from turnkeel.bridges.keel import Keel
from turnkeel.bridges.mcp.process import cannot_start, proxy
from turnkeel.runtime.api.keel import guard_for


@click.command("mcp", context_settings={"allow_interspersed_args": False})
@click.argument("server", metavar="-- COMMAND...", nargs=-1, required=True, type=click.UNPROCESSED)
@click.option("--config", metavar="FILE")
@click.option("--mode", type=click.Choice(["off", "observe", "enforce"]), help="In place of the config's.")
@click.option("--store", metavar="FILE", help="In place of the config's.")
@click.option("--session", metavar="ID", help="Go on with this session. By default each connection is a new one.")
@click.option("--user", default="", metavar="NAME", help="The session's user.")
def command(
    server: tuple[str, ...], config: str | None, mode: str | None, store: str | None, session: str | None, user: str
) -> None:
    """Run the stdio MCP server COMMAND, and guard the tool calls that go to it. It is off unless given a mode."""
    keel = Keel(config, mode=mode, store=store)
    if keel.mode == "off":
        click.echo("turnkeel is off, so the server runs unguarded; pass --mode observe or --config FILE", err=True)
        try:
            os.execvp(server[0], server)
        except OSError as error:
            raise cannot_start(server, error) from None
    raise SystemExit(trio.run(_serve, keel, server, session or f"mcp-{os.urandom(8).hex()}", user))


async def _serve(keel: Keel, server: tuple[str, ...], session: str, user: str) -> int:
    streams = trio.StapledStream(trio.lowlevel.FdStream(os.dup(1)), trio.lowlevel.FdStream(os.dup(0)))
    async with streams, keel:
        keel.session(session, user=user)
        with trio.CancelScope() as scope:
            token = trio.lowlevel.current_trio_token()
            for stop in signal.SIGINT, signal.SIGTERM:
                signal.signal(stop, lambda *_: token.run_sync_soon(scope.cancel))
            return await proxy(guard_for(keel, session, user), server, streams)
    return 0

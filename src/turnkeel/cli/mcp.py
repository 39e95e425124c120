"""``turnkeel mcp``."""

import logging
import os
import re
import signal
import string
from collections.abc import Awaitable, Callable
from functools import partial

import click
import trio

from turnkeel.actors.messages import Arguments
from turnkeel.bridges.agents.mcp.peer import Peer
from turnkeel.bridges.agents.mcp.process import cannot_start, with_server
from turnkeel.bridges.agents.mcp.relay import McpRelay
from turnkeel.bridges.extras import needs
from turnkeel.bridges.keel import Keel
from turnkeel.cli import telemetry
from turnkeel.runtime.api.keel import guard_for
from turnkeel.runtime.errors import InputError
from turnkeel.runtime.turn.conversation import read_call

_HEADER = re.compile(r"([\w.-]+):\s*([ -~]*)", re.ASCII)
_Connect = Callable[[Callable[[Peer], Awaitable[None]]], Awaitable[int]]


def _headers(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    """No error quotes a value, which is likely to be a token."""
    headers = {}
    for each in given:
        try:
            found = _HEADER.fullmatch(string.Template(each).substitute(os.environ).strip())
        except KeyError as error:
            raise click.BadParameter(f"the variable {error.args[0]} is not set") from None
        except ValueError:
            raise click.BadParameter("write a variable as ${NAME}, and any other dollar sign twice") from None
        if found is None:
            raise click.BadParameter("write it in ASCII, as in 'Authorization: Bearer ${TOKEN}'")
        headers[found[1]] = found[2]
    return headers


def _context(_: click.Context, __: click.Parameter, given: str | None) -> Arguments | None:
    if given is None:
        return None
    read = read_call("", "", given)
    if read.malformed:
        raise click.BadParameter('write one JSON object, as in \'{"tier": "gold"}\'')
    return read.arguments


@click.command("mcp", context_settings={"allow_interspersed_args": False})
@click.argument("server", metavar="[-- COMMAND...]", nargs=-1, type=click.UNPROCESSED)
@click.option("--url", metavar="URL", help="A remote server (Streamable HTTP), in place of a command.")
@click.option(
    "--header",
    "headers",
    multiple=True,
    callback=_headers,
    metavar="'NAME: VALUE'",
    help="A header for --url. Repeatable. ${VARIABLE} is filled in from the environment.",
)
@click.option("--config", metavar="FILE", help="The config, a turnkeel.toml.")
@click.option("--mode", type=click.Choice(["off", "observe", "enforce"]), help="Overrides the config's mode.")
@click.option("--store", metavar="FILE", help="Overrides the config's store: a path or a postgresql:// URL.")
@click.option("--session", metavar="ID", help="Go on with this session. By default each connection is a new one.")
@click.option("--user", default="", metavar="NAME", help="The session's user.")
@click.option("--context", callback=_context, metavar="JSON", help="What the rules see as context.")
@telemetry.option
def command(
    server: tuple[str, ...],
    url: str | None,
    headers: dict[str, str],
    config: str | None,
    mode: str | None,
    store: str | None,
    session: str | None,
    user: str,
    context: Arguments | None,
    otel: bool,
) -> None:
    """Guard the tool calls that go to an MCP server: COMMAND, or the one at --url. It is off unless given a mode."""
    if url is None and len(server) == 1 and server[0].startswith(("http://", "https://")):
        url, server = server[0], ()
    if bool(server) == bool(url):
        raise click.UsageError("give either a server's command after --, or its address with --url")
    if headers and not url:
        raise click.UsageError("--header is for a remote server; give its address with --url")
    logging.basicConfig(format="turnkeel: %(message)s")
    keel = Keel(config, mode=mode, store=store)
    keel._tools_run_here = not url
    connect = _remote(url, headers, keel._config.settings.timeout) if url else partial(with_server, server)
    if keel.mode == "off":
        click.echo("turnkeel is off, so the server runs unguarded; pass --mode observe or --config FILE", err=True)
        if server:
            try:
                os.execvp(server[0], server)
            except OSError as error:
                raise cannot_start(server, error) from None
    with telemetry.exported(keel, otel):
        code = trio.run(_serve, keel, connect, session or f"mcp-{os.urandom(8).hex()}", user, context)
    raise SystemExit(code)


def _remote(url: str, headers: dict[str, str], patience: float) -> _Connect:
    with needs("mcp", "--url"):
        from turnkeel.bridges.agents.mcp.remote import is_address, with_remote
    if not is_address(url):
        raise InputError("--url", "write the server's address, as in https://example.com/mcp")
    return partial(with_remote, url, headers, patience)


async def _serve(keel: Keel, connect: _Connect, session: str, user: str, context: Arguments | None) -> int:
    check = None if keel.mode == "off" else keel._config.proxy.check(keel._config.path)
    streams = trio.StapledStream(trio.lowlevel.FdStream(os.dup(1)), trio.lowlevel.FdStream(os.dup(0)))
    async with streams, keel:
        keel.session(session, user=user, context=context)
        with trio.CancelScope() as scope:
            token = trio.lowlevel.current_trio_token()
            for stop in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
                signal.signal(stop, lambda *_: token.run_sync_soon(scope.cancel))
            client = Peer(streams)
            if keel.mode == "off":
                return await connect(client.join)
            return await connect(lambda server: McpRelay(guard_for(keel, session, user), client, server, check).run())
    return 0

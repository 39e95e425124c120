"""The server's process, from its start to the end of the connection."""

import os
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress

import trio

from turnkeel.bridges.mcp.peer import Peer
from turnkeel.bridges.mcp.relay import Relay
from turnkeel.runtime.api.guard import Guard
from turnkeel.runtime.errors import InputError

GRACE_SECONDS = 2.0
"""How long the server gets to exit after its input closes, and again after SIGTERM."""


def cannot_start(command: Sequence[str], error: OSError) -> InputError:
    return InputError(command[0], f"cannot start it ({error.strerror}); give the server's command after --")


async def proxy(guard: Guard, command: Sequence[str], client: trio.abc.HalfCloseableStream) -> int:
    """Relay between ``client`` and a new server until either hangs up. Returns the server's exit code."""
    try:
        # In a group of its own, since a launcher such as npx leaves the real server as its child.
        process = await trio.lowlevel.open_process(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
        )
    except OSError as error:
        raise cannot_start(command, error) from None
    assert process.stdio is not None
    server = Peer(process.stdio)
    relay = Relay(guard, Peer(client), server)
    try:
        async with trio.open_nursery() as nursery:

            async def upstream() -> None:
                await relay.from_client()
                await server.hang_up()
                nursery.cancel_scope.relative_deadline = guard.plan.settings.timeout

            nursery.start_soon(upstream)
            await relay.from_server()
            nursery.cancel_scope.cancel()
    finally:
        with trio.CancelScope(shield=True):
            await process.stdio.aclose()
            for sent in signal.SIGTERM, signal.SIGKILL:
                with trio.move_on_after(GRACE_SECONDS):
                    await process.wait()
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, sent)
            code = await process.wait()
    return code if code >= 0 else 128 - code

"""The server's process, from its start to the end of the connection."""

import os
import signal
import subprocess
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress

import trio

from turnkeel.bridges.agents.mcp.peer import Peer
from turnkeel.runtime.errors import InputError

GRACE_SECONDS = 2
"""How long the server gets to exit after its input closes, and again after SIGTERM."""
_WARDEN = f"trap '' TERM HUP; read _; sleep 1; kill -s TERM 0; sleep {GRACE_SECONDS}; kill -s KILL 0"
"""Ends its process group once its input closes. The kernel closes that even for a proxy that is killed outright."""


def cannot_start(command: Sequence[str], error: OSError) -> InputError:
    return InputError(command[0], f"cannot start it ({error.strerror}); give the server's command after --")


async def with_server(command: Sequence[str], use: Callable[[Peer], Awaitable[None]]) -> int:
    """Start a server, ``use`` it, and see it gone. Returns its exit code.

    The server shares a process group with the warden alone, since a launcher such as npx leaves the real one as its
    child.
    """
    quiet, pipe = subprocess.DEVNULL, subprocess.PIPE
    with subprocess.Popen(
        ["/bin/sh", "-c", _WARDEN], stdin=pipe, stdout=quiet, stderr=quiet, process_group=0
    ) as warden:
        try:
            server = await trio.lowlevel.open_process(command, stdin=pipe, stdout=pipe, process_group=warden.pid)
        except BaseException as error:
            warden.kill()
            if isinstance(error, OSError):
                raise cannot_start(command, error) from None
            raise
        assert server.stdio is not None
        try:
            await use(Peer(server.stdio))
        finally:
            with trio.CancelScope(shield=True):
                await server.stdio.aclose()
                for sent in signal.SIGTERM, signal.SIGKILL:
                    with trio.move_on_after(GRACE_SECONDS):
                        await server.wait()
                    with suppress(ProcessLookupError, PermissionError):
                        os.killpg(warden.pid, sent)
                # It may have left the group.
                server.kill()
                code = await server.wait()
    return code if code >= 0 else 128 - code

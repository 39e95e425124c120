"""One ``Rscript`` process: JSON Lines to it and back, and its certain end."""

import json
import logging
import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import orjson
import trio

logger = logging.getLogger("turnkeel.r")

MAX_LINE = 4 << 20
_GRACE = 0.25
"""Seconds that R gets to leave by itself, and to say its last words."""
_TAIL = 300
_SERVER = Path(__file__).with_name("serve.R")
_WATCHDOG = 'read _; kill -s KILL -- "-$1"; rm -rf "$2"'
"""Its input ends when the host does, even by ``kill -9``. A hung R would never notice that its own has."""


class RFault(Exception):
    """R cannot be used just now. The message says why."""


class RProcess:
    def __init__(self, process: trio.Process) -> None:
        self._process = process
        self._unread = bytearray()
        self._asked = 0
        self._tail = ""
        self._silent = trio.Event()

    async def ask(self, request: dict[str, Any], limit: float) -> dict[str, Any]:
        """Send one request, and return its reply without the id.

        Raises:
            RFault: after which the child must not be asked again.
        """
        self._asked += 1
        # ASCII only, so that it reads the same in any locale.
        data = json.dumps({"id": self._asked, **request}).encode() + b"\n"
        line = None
        with trio.move_on_after(limit) as scope, suppress(trio.BrokenResourceError):
            assert self._process.stdin is not None
            await self._process.stdin.send_all(data)
            line = await self._read_line()
        if scope.cancelled_caught:
            raise RFault(f"R did not answer within {limit:g} s")
        if line is None:
            raise RFault(await self._epitaph())
        try:
            reply = orjson.loads(line)
        except ValueError:
            reply = None
        if not isinstance(reply, dict) or reply.pop("id", None) != self._asked:
            raise RFault(f"R printed {line[:80].decode(errors='replace')!r} in place of its answer")
        if "error" in reply:
            raise RFault(f"R raised an error: {_one_line(str(reply['error']))[:_TAIL]}")
        return reply

    async def _read_line(self) -> bytes | None:
        assert self._process.stdout is not None
        while (end := self._unread.find(b"\n")) < 0:
            if len(self._unread) > MAX_LINE:
                raise RFault(f"R printed a line of over {MAX_LINE >> 20} MiB")
            data = await self._process.stdout.receive_some()
            if not data:
                return None
            self._unread += data
        line = bytes(self._unread[:end])
        del self._unread[: end + 1]
        return line

    async def _epitaph(self) -> str:
        with trio.move_on_after(_GRACE):
            await self._process.wait()
            await self._silent.wait()
        code = self._process.returncode
        if code is None:
            return "R closed its input or output"
        if code < 0:
            return f"R was killed by signal {-code}"
        return f"R exited with status {code}" + (f": {_one_line(self._tail)}" if self._tail.strip() else "")

    async def log_errors(self) -> None:
        """Keep R's standard error flowing, since a full pipe would stall it."""
        assert self._process.stderr is not None
        async for data in self._process.stderr:
            text = data.decode(errors="replace")
            self._tail = (self._tail + text)[-_TAIL:]
            logger.info("R: %s", text.rstrip())
        self._silent.set()


@asynccontextmanager
async def open_child(nursery: trio.Nursery, folder: Path | None) -> AsyncIterator[RProcess]:
    """Run R in ``folder``. On the way out, it and all that it started are gone."""
    rscript = shutil.which("Rscript")
    if rscript is None:
        raise RFault('Rscript is not on PATH; install R and its jsonlite package, or set [drive] drivers = "python"')
    async with AsyncExitStack() as stack:
        try:
            # R removes its temporary folder only when it leaves by itself.
            scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="turnkeel-r-", ignore_cleanup_errors=True))
            process = await trio.lowlevel.open_process(
                [os.path.abspath(rscript), "--no-init-file", _SERVER],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                cwd=folder,
                env=os.environ | {"TMPDIR": scratch},
                start_new_session=True,
            )
            stack.push_async_callback(_end, process, _GRACE)
            if os.name == "posix":
                watchdog = await trio.lowlevel.open_process(
                    ["/bin/sh", "-c", _WATCHDOG, "turnkeel-watchdog", str(process.pid), scratch],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    env={"PATH": os.defpath},
                    start_new_session=True,
                )
                stack.push_async_callback(_end, watchdog, 0)
        except OSError as error:
            raise RFault(f"{rscript} could not be started: {error}") from None
        child = RProcess(process)
        nursery.start_soon(_log_until_closed, child)
        yield child


async def _log_until_closed(child: RProcess) -> None:
    with suppress(trio.ClosedResourceError, trio.BrokenResourceError):
        await child.log_errors()


async def _end(process: trio.Process, grace: float) -> None:
    with trio.CancelScope(shield=True):
        if grace and process.stdin is not None:
            await process.stdin.aclose()
            with trio.move_on_after(grace):
                await process.wait()
        if os.name == "posix":
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
        process.kill()
        await process.wait()
        for stream in (process.stdin, process.stdout, process.stderr):
            if stream is not None:
                await stream.aclose()


def _one_line(text: str) -> str:
    return " ".join(text.split())

"""One end of a stdio MCP connection: a JSON-RPC message on each line."""

import json
import os
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

import trio

from turnkeel.runtime.journal.codec import dumps

Message = dict[str, Any]


def parse(line: bytes) -> Any:
    """The line's JSON, or None if it has none."""
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None


def table(value: Any, *keys: str) -> Message:
    """The object at ``keys``, or an empty one: either peer may send any shape."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def id_of(message: Message, key: str = "id") -> str:
    """An id as a dictionary key in which 1 and "1" differ."""
    return repr(message.get(key))


class Peer:
    def __init__(self, stream: trio.abc.HalfCloseableStream) -> None:
        self._stream = stream
        self._sending = trio.StrictFIFOLock()
        self._answers: dict[str, trio.MemorySendChannel[Message]] = {}
        self._prefix = f"turnkeel-{os.urandom(8).hex()}-"
        self._asked = 0

    async def lines(self) -> AsyncIterator[bytes]:
        """Each line with its ending, until the peer hangs up."""
        parts: list[bytes] = []
        with suppress(trio.BrokenResourceError):
            async for chunk in self._stream:
                *whole, rest = bytes(chunk).split(b"\n")
                for end in whole:
                    line, parts = b"".join([*parts, end, b"\n"]), []
                    yield line
                parts.append(rest)
        if any(parts):
            yield b"".join(parts)

    async def write(self, line: bytes) -> None:
        """A peer that has gone is noticed by whoever reads from it."""
        async with self._sending:
            with suppress(trio.BrokenResourceError, trio.ClosedResourceError):
                await self._stream.send_all(line)

    async def send(self, **message: Any) -> None:
        await self.write(f"{dumps({'jsonrpc': '2.0', **message})}\n".encode())

    async def request(self, method: str, params: Message) -> Message:
        """Send a request of the proxy's own, and return its result: empty if the peer answers with an error."""
        self._asked += 1
        id = f"{self._prefix}{self._asked}"
        self._answers[id], answer = trio.open_memory_channel[Message](1)
        try:
            await self.send(id=id, method=method, params=params)
            return table(await answer.receive(), "result")
        finally:
            self._answers.pop(id, None)

    def takes(self, message: Message) -> bool:
        """Whether ``message`` answers one of the proxy's own requests, and so goes no further."""
        id = message.get("id")
        if "method" in message or not (isinstance(id, str) and id.startswith(self._prefix)):
            return False
        if id in self._answers:
            self._answers.pop(id).send_nowait(message)
        return True

    async def hang_up(self) -> None:
        """Say that nothing more will be sent."""
        async with self._sending:
            with suppress(trio.BrokenResourceError):
                await self._stream.send_eof()

    async def join(self, server: "Peer") -> None:
        """Pass every line each way, until ``server`` hangs up."""

        async def copy(source: Peer, sink: Peer) -> None:
            async for line in source.lines():
                await sink.write(line)
            await sink.hang_up()

        async with trio.open_nursery() as nursery:
            nursery.start_soon(copy, self, server)
            await copy(server, self)
            nursery.cancel_scope.cancel()

    def give_up(self) -> None:
        """The peer has gone, so each open request gets an empty result."""
        while self._answers:
            self._answers.popitem()[1].send_nowait({})

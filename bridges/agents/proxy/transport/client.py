"""The client's side of one HTTP exchange, over ASGI."""

import json
from collections.abc import AsyncGenerator, Iterable
from contextlib import aclosing
from typing import TypeAlias

import trio
from starlette.types import Receive, Scope, Send

from turnkeel.bridges.agents.proxy.errors import ProxyError

Headers: TypeAlias = list[tuple[bytes, bytes]]

_LINGER_SECONDS = 5.0
"""How long the rest of a refused body is read and dropped. A client that is cut off while sending sees no answer."""


def header(headers: Headers, name: bytes) -> str:
    """Every value of the header, joined. ``name`` is in lower case."""
    return ", ".join([value.decode("latin-1").strip() for key, value in headers if key.lower() == name])


def without(headers: Headers, *names: bytes) -> Headers:
    return [(key, value) for key, value in headers if key.lower() not in names]


def too_large(limit: int) -> ProxyError:
    return ProxyError(413, f"the request body is over the limit of {limit} bytes; send less, or raise --max-body")


class Client:
    def __init__(self, scope: Scope, receive: Receive, send: Send, patience: float) -> None:
        self.method: str = scope["method"]
        self.path: bytes = scope["raw_path"]
        self.query: bytes = scope["query_string"]
        self.headers: Headers = list(scope["headers"])
        length = header(self.headers, b"content-length")
        chunked = bool(header(self.headers, b"transfer-encoding"))
        self.length = int(length) if length.isdecimal() and not chunked else None
        """The size of the body, if the client gave it."""
        unframed = scope["http_version"] == "2" and self.method not in ("GET", "HEAD")
        self.chunked = self.length is None and (chunked or unframed)
        self.status = 0
        """What the client was answered, once that has begun."""
        self.streaming = False
        """The answer is a stream that has been sent in whole frames, so it can still end with an error frame."""
        self.gone = False
        self.answered = False
        self.waiting = trio.CancelScope()
        """Is cancelled if the client hangs up before its answer is whole."""
        self._receive = receive
        self._send = send
        self._patience = patience
        self._read = trio.Event()
        self._unsent: list[bytes] = []
        self._body: bytes | None = None

    async def watch(self) -> None:
        """Return when the exchange is over. The server blocks while messages lie unread, so this always runs."""
        await self._read.wait()
        while not self.gone:
            await self._next()

    async def chunks(self, limit: int | None) -> AsyncGenerator[bytes, None]:
        """The body as it arrives.

        Raises:
            ProxyError: if it is over ``limit``, or stops coming.
        """
        if self._body:
            yield self._body
        size = 0
        while not self._read.is_set():
            with trio.move_on_after(self._patience) as silence:
                chunk = await self._next()
            if silence.cancelled_caught:
                self._read.set()
                raise ProxyError(408, f"no more of the request body came within {self._patience:g} s")
            if self.gone:
                raise ProxyError(400, "the request body was cut short")
            size += len(chunk)
            if limit is not None and size > limit:
                raise too_large(limit)
            if size == self.length:
                self._read.set()
            if chunk:
                yield chunk

    async def body(self, limit: int) -> bytes:
        """The whole body, which ``chunks`` then gives again."""
        async with aclosing(self.chunks(limit)) as chunks:
            self._body = b"".join([chunk async for chunk in chunks])
        return self._body

    async def begin(self, status: int, headers: Iterable[tuple[bytes, bytes]]) -> None:
        await self.drop_body()
        self.status = status
        await self._send({"type": "http.response.start", "status": status, "headers": list(headers)})

    def write(self, data: bytes) -> None:
        """Whoever writes must ``flush`` before waiting for more."""
        self._unsent.append(data)

    async def flush(self) -> None:
        data, self._unsent = b"".join(self._unsent), []
        if data:
            await self._send({"type": "http.response.body", "body": data, "more_body": True})

    async def end(self, data: bytes = b"") -> None:
        """Without this, the connection is dropped, and the client sees that its answer was cut."""
        self.answered = True
        await self._send({"type": "http.response.body", "body": b"".join([*self._unsent, data])})

    async def answer(self, status: int, headers: Headers, body: bytes) -> None:
        await self.begin(status, [*without(headers, b"content-length"), (b"content-length", b"%d" % len(body))])
        await self.end(body)

    async def answer_json(self, status: int, value: object) -> None:
        await self.answer(status, [(b"content-type", b"application/json")], json.dumps(value).encode())

    async def drop_body(self) -> None:
        if not self._read.is_set():
            with trio.move_on_after(_LINGER_SECONDS):
                while not self._read.is_set():
                    await self._next()
            self._read.set()

    async def _next(self) -> bytes:
        message = await self._receive()
        if not message.get("more_body"):
            self._read.set()
        if message["type"] == "http.disconnect":
            self.gone = True
            if not self.answered:
                self.waiting.cancel()
        chunk: bytes = message.get("body", b"")
        return chunk

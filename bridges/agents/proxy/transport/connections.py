"""Connections to the upstream.

httpcore2's own pool goes through every connection on every request, which with hundreds of streams takes longer than
all the rest.
"""

import ssl
import time
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, Self

import httpcore2
import httpx2

from turnkeel.bridges.http_client import proxy_for
from turnkeel.runtime.errors import InputError

_IDLE_SECONDS = 4.0
"""Many servers close an idle connection after five seconds, and a request that crosses with that is lost."""


class BufferedSocket(httpcore2.AsyncNetworkBackend, httpcore2.AsyncNetworkStream):
    """One connection's socket. What is at hand together goes out together, since each write costs a trip round trio.

    Nothing lies here while the proxy waits: writes are flushed, and ``before_waiting`` is run, before every read.
    """

    def __init__(self) -> None:
        self.before_waiting: Callable[[], Awaitable[None]] | None = None
        self._unsent: list[bytes] = []
        self._timeout: float | None = None
        self._stream = httpcore2.AsyncNetworkStream()
        self._connected = False

    async def connect_tcp(self, *args: Any, **kwargs: Any) -> Self:
        self._stream = await httpcore2.TrioBackend().connect_tcp(*args, **kwargs)
        self._connected = True
        return self

    async def start_tls(self, *args: Any, **kwargs: Any) -> Self:
        self._stream = await self._stream.start_tls(*args, **kwargs)
        return self

    def get_extra_info(self, info: str) -> Any:
        return self._stream.get_extra_info(info)

    async def write(self, buffer: bytes, timeout: float | None = None) -> None:
        self._unsent.append(buffer)
        self._timeout = timeout

    async def flush(self) -> None:
        data, self._unsent = b"".join(self._unsent), []
        if data:
            await self._stream.write(data, self._timeout)

    async def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        # A server that refuses a body may close before it is all sent, and its answer is still there to read.
        with suppress(httpcore2.WriteError):
            await self.flush()
        if self.before_waiting is not None:
            await self.before_waiting()
        return await self._stream.read(max_bytes, timeout)

    async def aclose(self) -> None:
        if self._connected:
            await self._stream.aclose()


class Connections:
    """As many as are needed, with the most recently used taken first."""

    def __init__(self, url: httpx2.URL) -> None:
        """Raises: InputError: if the environment's proxy or certificates cannot be used."""
        self.origin = httpcore2.Origin(url.raw_scheme, url.raw_host, url.port or (443 if url.scheme == "https" else 80))
        self._idle: deque[tuple[float, httpcore2.AsyncConnectionInterface, BufferedSocket]] = deque()
        try:
            self.proxy = proxy_for(url, or_all=True)
        except (ValueError, httpx2.InvalidURL):
            raise InputError("HTTPS_PROXY, HTTP_PROXY or ALL_PROXY", "write an http:// address, or unset it") from None
        try:
            self._tls: ssl.SSLContext | None = httpx2.create_ssl_context() if url.scheme == "https" else None
        except OSError:
            raise InputError("SSL_CERT_FILE", "it names no file of certificates; correct it, or unset it") from None

    async def take(self) -> tuple[httpcore2.AsyncConnectionInterface, BufferedSocket]:
        """One that has been idle raises ``ConnectionNotAvailable`` if the upstream has closed it since."""
        while self._idle:
            _, connection, wire = self._idle.pop()
            if not connection.has_expired():
                return connection, wire
            await connection.aclose()
        wire = BufferedSocket()
        maker = httpcore2.AsyncConnectionPool(
            ssl_context=self._tls, proxy=self.proxy, keepalive_expiry=_IDLE_SECONDS, network_backend=wire
        )
        return maker.create_connection(self.origin), wire

    async def give_back(
        self, connection: httpcore2.AsyncConnectionInterface, wire: BufferedSocket, *, sound: bool
    ) -> None:
        """``sound`` says that the connection was used for a whole exchange."""
        wire.before_waiting = None
        if sound and connection.is_idle():
            self._idle.append((time.monotonic(), connection, wire))
        else:
            await wire.aclose()
        await self.close_idle(_IDLE_SECONDS)

    async def close_idle(self, seconds: float) -> None:
        while self._idle and self._idle[0][0] + seconds <= time.monotonic():
            await self._idle.popleft()[1].aclose()

"""The provider's side of an exchange: its address, the connections to it, and the headers that cross."""

import base64
from collections.abc import AsyncIterable, AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from typing import cast

import httpcore2
import httpx2
import trio

from turnkeel.bridges.agents.proxy.errors import ProxyError
from turnkeel.bridges.agents.proxy.transport.client import Client, Headers, header
from turnkeel.bridges.agents.proxy.transport.connections import BufferedSocket, Connections
from turnkeel.bridges.http_client import BROKEN
from turnkeel.runtime.errors import InputError

CONNECT_SECONDS = 10.0
_HOP_BY_HOP = frozenset(
    b"connection keep-alive proxy-authenticate proxy-authorization proxy-connection te trailer transfer-encoding "
    b"upgrade".split()
)
_FIX = "write the provider's address, as in https://api.openai.com"


def end_to_end(headers: Headers) -> Headers:
    """``headers`` without those that speak of one connection."""
    dropped = _HOP_BY_HOP
    for key, value in headers:
        if key.lower() == b"connection":
            dropped = dropped.union(value.lower().replace(b",", b" ").split())
        elif key.lower() == b"transfer-encoding":
            dropped |= {b"content-length"}
    return [(key, value) for key, value in headers if key.lower() not in dropped]


def _parse(address: str) -> httpx2.URL:
    """The errors leave the address out, since it may hold a password."""
    try:
        url = httpx2.URL(address.strip())
    except (httpx2.InvalidURL, ValueError):
        raise InputError("--upstream", f"this is not a URL; {_FIX}") from None
    if url.scheme not in ("http", "https"):
        raise InputError("--upstream", f"this does not begin with http:// or https://; {_FIX}")
    if not url.host or b"%" in url.raw_host or not (url.port is None or 0 < url.port < 65536):
        raise InputError("--upstream", f"this names no usable host and port; {_FIX}")
    if url.fragment:
        raise InputError("--upstream", f"this has a #fragment; {_FIX}")
    return url


class UpstreamReply:
    """The upstream's answer, with its body as it was sent: a compressed one is still compressed."""

    def __init__(self, response: httpcore2.Response, wire: BufferedSocket) -> None:
        self.status = response.status
        self.headers = end_to_end(response.headers)
        self.ok = 200 <= self.status < 300
        self.chunks = aiter(cast(AsyncIterable[bytes], response.stream))
        self.wire = wire
        self.upgraded: httpcore2.AsyncNetworkStream = response.extensions["network_stream"]
        """What there is to read after a change of protocol."""


async def _flushing(chunks: AsyncIterable[bytes], wire: BufferedSocket) -> AsyncIterator[bytes]:
    async for chunk in chunks:
        yield chunk
        await wire.flush()


class Upstream:
    def __init__(self, address: str, timeout: float) -> None:
        """Raises: InputError: if ``address``, or the proxy that the environment names for it, cannot be used."""
        url = _parse(address)
        self.prefix = url.raw_path.partition(b"?")[0].rstrip(b"/")
        self.name = f"{url.scheme}://{url.netloc.decode()}"
        """Safe to print."""
        self._host = url.netloc
        self._query = url.query
        self._login = base64.b64encode(f"{url.username}:{url.password}".encode()) if url.userinfo else b""
        self._timeout = timeout
        self._extensions = {"timeout": {"connect": min(CONNECT_SECONDS, timeout), "read": timeout, "write": timeout}}
        self._connections = Connections(url)

    def headers_for(self, headers: Headers) -> Headers:
        """A client's headers, as the upstream is to get them."""
        kept = [(b"Host", self._host)]
        for key, value in end_to_end(headers):
            if (name := key.lower()) not in (b"host", b"expect") and not name.startswith(b"x-turnkeel-"):
                kept.append((key, value))
        if self._login and not header(kept, b"authorization"):
            kept.append((b"Authorization", b"Basic " + self._login))
        return kept

    def forward(self, client: Client, chunks: AsyncIterable[bytes]) -> AbstractAsyncContextManager[UpstreamReply]:
        """``exchange``, for the client's request as it is."""
        headers = self.headers_for(client.headers)
        if client.chunked:
            headers.append((b"Transfer-Encoding", b"chunked"))
        return self.exchange(client.method, client.path, client.query, headers, chunks)

    @asynccontextmanager
    async def exchange(
        self, method: str, path: bytes, query: bytes, headers: Headers, body: bytes | AsyncIterable[bytes]
    ) -> AsyncIterator[UpstreamReply]:
        """Send a request, once. Leaving the block early drops the connection, which cancels the provider's work.

        Raises:
            ProxyError: here or from the block, if the upstream is dead, slow or breaks off.
        """
        query = b"&".join(filter(None, (self._query, query)))
        target = self.prefix + path + (b"?" + query if query else b"")
        origin = self._connections.origin
        # Given apart like this, the target goes out as the client spelt it.
        url = httpcore2.URL(scheme=origin.scheme, host=origin.host, port=origin.port, target=target)
        response = None
        while response is None:
            connection, wire = await self._connections.take()
            content = body if isinstance(body, bytes) else _flushing(body, wire)
            request = httpcore2.Request(method, url, headers=headers, content=content, extensions=self._extensions)
            try:
                # Nothing has been sent on a connection that is not available.
                with suppress(httpcore2.ConnectionNotAvailable):
                    response = await connection.handle_async_request(request)
                if response is not None:
                    yield UpstreamReply(response, wire)
            except BROKEN as error:
                raise self._failure(error, begun=response is not None) from None
            finally:
                with trio.CancelScope(shield=True):
                    if response is not None:
                        await response.aclose()
                    await self._connections.give_back(connection, wire, sound=response is not None)

    async def aclose(self) -> None:
        await self._connections.close_idle(0)

    def _failure(self, error: Exception, *, begun: bool) -> ProxyError:
        """Only the error's kind is told, since its text may quote a header."""
        if isinstance(error, (httpcore2.ConnectError, httpcore2.ConnectTimeout, httpcore2.ProxyError)):
            untrusted = "CERTIFICATE" in repr((error.__cause__, error.__cause__ and error.__cause__.__cause__))
            why = "its certificate is not trusted; see SSL_CERT_FILE" if untrusted else type(error).__name__
            status = 504 if isinstance(error, httpcore2.ConnectTimeout) else 502
            return ProxyError(status, f"the upstream {self.name} cannot be reached ({why})")
        if isinstance(error, httpcore2.TimeoutException):
            return ProxyError(504, f"the upstream {self.name} was silent for {self._timeout:g} s")
        if isinstance(error, httpcore2.LocalProtocolError):
            return ProxyError(400, "the request is not valid HTTP")
        what = "broke off its reply" if begun else "closed the connection without a reply"
        return ProxyError(502, f"the upstream {self.name} {what} ({type(error).__name__})")


async def relay(reply: UpstreamReply, client: Client, watch: Callable[[bytes], None] | None = None) -> None:
    """Pass ``reply`` on as it comes. ``watch`` sees each chunk first."""
    await client.begin(reply.status, reply.headers)
    reply.wire.before_waiting = client.flush
    try:
        async for chunk in reply.chunks:
            if watch is not None:
                watch(chunk)
            client.write(chunk)
    except BROKEN:
        await client.flush()
        raise
    await client.end()

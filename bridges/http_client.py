"""Requests that turnkeel makes itself. All of them go through httpx2, which the MCP SDK and the providers' SDKs use.

The webhook, the probes and the proxy call its engine, httpcore2. The client above that would keep cookies, add headers,
and log each URL, whose path may be a secret.
"""

import ssl
import time
from collections.abc import Mapping
from contextlib import suppress
from ipaddress import ip_address
from typing import Any, Self
from urllib.request import getproxies, proxy_bypass

import httpcore2
import httpx2

BROKEN = (httpcore2.TimeoutException, httpcore2.NetworkError, httpcore2.ProtocolError, httpcore2.ProxyError)
_WRITTEN_AT_ONCE = 1 << 14


class NoReply(Exception):
    """There is no whole reply. The text says why, and quotes nothing of the request or the reply."""


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"


def proxy_for(url: httpx2.URL, *, or_all: bool) -> httpcore2.Proxy | None:
    """The one that the environment names for the URL's scheme or, with ``or_all``, in ALL_PROXY.

    Raises:
        ValueError: or ``httpx2.InvalidURL``, if that is no HTTP proxy.
    """
    named = {} if is_loopback(url.host) or proxy_bypass(url.netloc.decode()) else getproxies()
    address = named.get(url.scheme) or (or_all and named.get("all"))
    if not address:
        return None
    proxy = httpx2.Proxy(address if "://" in address else f"http://{address}")
    if proxy.url.scheme not in ("http", "https"):
        raise ValueError(proxy.url.scheme)
    return httpcore2.Proxy(str(proxy.url), auth=proxy.raw_auth)


class _Deadline(httpcore2.NetworkBackend, httpcore2.NetworkStream):
    """A connection with one time limit in all. A socket's own restarts with each byte, so a trickle never ends."""

    def __init__(self, seconds: float) -> None:
        self._ends = time.monotonic() + seconds
        self._stream = httpcore2.NetworkStream()

    def _left(self) -> float:
        if (left := self._ends - time.monotonic()) <= 0:
            raise httpcore2.TimeoutException
        return left

    def connect_tcp(self, host: str, port: int, *_: Any, **__: Any) -> Self:
        self._stream = httpcore2.SyncBackend().connect_tcp(host, port, self._left())
        return self

    def start_tls(self, ssl_context: ssl.SSLContext, server_hostname: str | None = None, *_: Any, **__: Any) -> Self:
        self._stream = self._stream.start_tls(ssl_context, server_hostname, self._left())
        return self

    def get_extra_info(self, info: str) -> Any:
        return self._stream.get_extra_info(info)

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        return self._stream.read(max_bytes, self._left())

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        for start in range(0, len(buffer), _WRITTEN_AT_ONCE):
            self._stream.write(buffer[start : start + _WRITTEN_AT_ONCE], self._left())

    def close(self) -> None:
        self._stream.close()


def fetch(
    method: str,
    address: str,
    headers: Mapping[str, str],
    content: bytes | None = None,
    *,
    seconds: float,
    most: int | None,
    proxied: bool,
) -> tuple[int, bytes]:
    """The status and the body of one exchange, which blocks for ``seconds`` at most. No redirect is followed.

    Args:
        most: reading stops once the body is longer than this. With None it is not read.
        proxied: go through the proxy that the environment names.

    Raises:
        NoReply: with the reason, worded to follow the server's name.
    """
    status, body = 0, bytearray()
    try:
        url = httpx2.URL(address)
        sent = httpx2.Headers({"Host": url.netloc.decode(), "Accept-Encoding": "identity"}, encoding="latin-1")
        sent.update(httpx2.Headers({name: str(value).strip(" ") for name, value in headers.items()}, "latin-1"))
        target = httpcore2.URL(scheme=url.raw_scheme, host=url.raw_host, port=url.port, target=url.raw_path)
        with (
            httpcore2.ConnectionPool(
                ssl_context=ssl.create_default_context() if url.scheme == "https" else None,
                proxy=proxy_for(url, or_all=False) if proxied else None,
                network_backend=_Deadline(seconds),
            ) as pool,
            pool.stream(method, target, headers=sent.raw, content=content) as response,
        ):
            status = response.status
            for chunk in () if most is None else response.iter_stream():
                body += chunk
                if len(body) > (most or 0):
                    break
    except httpcore2.TimeoutException:
        raise NoReply(f"gave no whole answer in {seconds:g} s") from None
    except (*BROKEN, OSError, ValueError, httpx2.InvalidURL) as error:
        cause = error.args[0] if error.args and isinstance(error.args[0], OSError) else error
        raise NoReply("cut its answer short" if status else f"could not be read ({type(cause).__name__})") from None
    return status, bytes(body)

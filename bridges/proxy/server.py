"""Listening, and draining on shutdown."""

import errno
import logging
import socket
from collections.abc import Awaitable, Callable
from typing import Any, cast

import hypercorn.trio
import trio
from hypercorn.config import Config

from turnkeel.bridges.proxy.app import Proxy
from turnkeel.bridges.proxy.failure import log_crash
from turnkeel.runtime.errors import InputError

LAST_WORDS_SECONDS = 2.0
"""How long the requests that were cut off have, to send their error."""
_BACKLOG = 2048
_IDLE_SECONDS = 620
"""Longer than any client or load balancer keeps an idle connection, so that they close it first."""


def listen(host: str, port: int) -> socket.socket:
    """Raises: InputError: with the fix."""
    try:
        family, _, _, _, address = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address, family=family, backlog=_BACKLOG)
    except (OSError, UnicodeError) as error:
        code = getattr(error, "errno", None)
        if code == errno.EADDRINUSE:
            raise InputError("--port", f"port {port} is in use; stop what holds it, or choose another") from None
        if code == errno.EACCES:
            raise InputError("--port", f"port {port} needs privileges; choose one above 1023") from None
        raise InputError("--host", f"{host!r} is not an address of this machine; try 127.0.0.1") from None
    return listener


def _config(listener: socket.socket, limit: int, drain: float) -> Config:
    config = Config()
    config.bind = [f"fd://{listener.dup().detach()}"]
    config.backlog = _BACKLOG
    config.graceful_timeout = drain + LAST_WORDS_SECONDS
    config.keep_alive_timeout = _IDLE_SECONDS
    config.keep_alive_max_requests = 1 << 62
    config.websocket_max_message_size = limit
    config.errorlog = logging.getLogger("turnkeel.http")
    config.include_date_header = config.include_server_header = False
    config.h11_pass_raw_headers = True
    config.h11_max_incomplete_size = 64 << 10
    return config


async def serve(proxy: Proxy, listener: socket.socket, stop: Callable[[], Awaitable[object]], drain: float) -> None:
    """Serve until ``stop`` returns. Then close ``listener``, and give the requests in progress ``drain`` seconds.

    Trio sets TCP_NODELAY on every connection, so a small piece of a stream is never held back.
    """
    stopping = trio.Event()

    async def until_stopped() -> None:
        """Hypercorn lets a fault in one connection cancel all else, this included. Then another server takes over."""
        try:
            await stopping.wait()
        finally:
            if not stopping.is_set():
                servers.start_soon(run)

    async def run() -> None:
        if stopping.is_set():
            return
        config = _config(listener, proxy.limit, drain)
        try:
            await hypercorn.trio.serve(cast(Any, proxy), config, shutdown_trigger=until_stopped, mode="asgi")
        except ExceptionGroup as error:
            log_crash("a connection failed", error)

    async with trio.open_nursery() as nursery:
        async with trio.open_nursery() as servers:
            servers.start_soon(run)
            await stop()
            stopping.set()
            listener.close()
            nursery.start_soon(_cut_off, proxy, drain)
        nursery.cancel_scope.cancel()
    await proxy.upstream.aclose()


async def _cut_off(proxy: Proxy, drain: float) -> None:
    await trio.sleep(drain)
    proxy.cut_off()

"""An ASGI application on a socket, for the proxy and the desk. This needs the serve extra."""

import errno
import logging
import socket
import traceback
from collections.abc import Awaitable, Callable
from typing import Any

import hypercorn.trio
import trio
from hypercorn.config import Config

from turnkeel.bridges.http_client import is_loopback
from turnkeel.runtime.errors import InputError

log = logging.getLogger("turnkeel")

PREFIX = "_turnkeel"
"""The first segment of every route that is turnkeel's own."""
_BACKLOG = 2048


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


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://{f'[{host}]' if ':' in host else host}:{port}"


def exposure(listener: socket.socket, secrets: str) -> list[str]:
    """The warning for a port that is not this machine's alone, if it is one."""
    if is_loopback(listener.getsockname()[0]):
        return []
    return [f"Other machines can reach this port, and {secrets} cross it unencrypted; put TLS in front of it."]


def log_crash(what: str, error: BaseException) -> None:
    """Without the error's own text, which may quote a header or a body."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    where = "".join(traceback.format_tb(error.__traceback__))
    log.error("%s: %s; please report this as a bug\n%s", what, type(error).__name__, where)


async def serve(app: Any, listener: socket.socket, stop: Callable[[], Awaitable[object]], **options: Any) -> None:
    """Serve until ``stop`` returns, then close ``listener`` and drain. ``options`` are Hypercorn's.

    Trio sets TCP_NODELAY on every connection, so a small piece of a stream is never held back.
    """
    stopping = trio.Event()
    options |= {"backlog": _BACKLOG, "errorlog": logging.getLogger("turnkeel.http"), "include_server_header": False}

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
        config = Config.from_mapping(options, bind=[f"fd://{listener.dup().detach()}"])
        try:
            await hypercorn.trio.serve(app, config, shutdown_trigger=until_stopped, mode="asgi")
        except ExceptionGroup as error:
            log_crash("a connection failed", error)

    async with trio.open_nursery() as servers:
        servers.start_soon(run)
        await stop()
        stopping.set()
        listener.close()

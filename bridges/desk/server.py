"""The desk on a socket of its own. This needs the serve extra."""

import logging
import socket
from collections.abc import Awaitable, Callable
from typing import Any, cast

import hypercorn.trio
from hypercorn.config import Config

from turnkeel.bridges.desk.app import Desk


async def serve(desk: Desk, listener: socket.socket, stop: Callable[[], Awaitable[None]]) -> None:
    """Serve until ``stop`` returns, and close ``listener``."""
    config = Config()
    config.bind = [f"fd://{listener.detach()}"]
    config.errorlog = logging.getLogger("turnkeel")
    config.include_server_header = False
    await hypercorn.trio.serve(cast(Any, desk), config, shutdown_trigger=stop)

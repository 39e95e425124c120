"""The proxy on its socket, and draining on shutdown."""

import socket
from collections.abc import Awaitable, Callable

import trio

from turnkeel.bridges import serving
from turnkeel.bridges.agents.proxy.app import Proxy

LAST_WORDS_SECONDS = 2.0
"""How long the requests that were cut off have, to send their error."""
_IDLE_SECONDS = 620
"""Longer than any client or load balancer keeps an idle connection, so that they close it first."""


async def serve(proxy: Proxy, listener: socket.socket, stop: Callable[[], Awaitable[object]], drain: float) -> None:
    """Serve until ``stop`` returns. Then close ``listener``, and give the requests in progress ``drain`` seconds."""

    async def until_stopped() -> None:
        await stop()
        nursery.start_soon(_cut_off, proxy, drain)

    async with trio.open_nursery() as nursery:
        await serving.serve(
            proxy,
            listener,
            until_stopped,
            graceful_timeout=drain + LAST_WORDS_SECONDS,
            keep_alive_timeout=_IDLE_SECONDS,
            keep_alive_max_requests=1 << 62,
            websocket_max_message_size=proxy.limit,
            include_date_header=False,
            h11_pass_raw_headers=True,
            h11_max_incomplete_size=64 << 10,
        )
        nursery.cancel_scope.cancel()
    await proxy.upstream.aclose()


async def _cut_off(proxy: Proxy, drain: float) -> None:
    await trio.sleep(drain)
    proxy.cut_off()
